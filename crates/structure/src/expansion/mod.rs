//! Expansion of a typed net into a place/transition net: a place for each value that a typed place may hold,
//! and a transition for each instance that those values may enable.
//!
//! The result has no auxiliary nodes. It keeps read, inhibitor and reset arcs, priorities and timing, and it
//! has the typed net's runs, step for step, up to the first marking that satisfies [`Expansion::flaws`]: one
//! that is rejected, that breaks a rule of a place, or in which an instance meets an evaluation error. So the
//! expansion is exact if and only if it reaches no such marking, and whoever uses it must establish that.

mod assemble;
mod conditions;
mod ground;
mod patterns;
mod piecewise;
mod properties;

use std::ops::Range;
use std::sync::Arc;

use netfold_model::typed::{Multiset, TypedNet, Value};
use netfold_model::{Formula, Limit, Net, PlaceId, Step, Tokens, Trace, TransitionId};

use crate::Effort;

/// The most places and transitions of an expansion, in all.
pub const MAX_NODES: usize = 20_000_000;

/// Expands a typed net, or says why not: it is too large, or its priorities are no partial order.
pub fn expand<'a>(typed: &'a TypedNet, effort: &mut Effort) -> Result<Expansion<'a>, Limit> {
    expand_within(typed, &|_, _| true, effort)
}

/// As [`expand`], for a caller who knows more about which values the places come to hold, as after a search.
/// `can_occur` must accept every value that an instance which may fire in a reachable marking produces.
pub fn expand_within<'a>(
    typed: &'a TypedNet,
    can_occur: &dyn Fn(PlaceId, &Value) -> bool,
    effort: &mut Effort,
) -> Result<Expansion<'a>, Limit> {
    require_finite_types(typed)?;
    let (tokens, instances) = ground::ground(typed, can_occur, effort)?;
    assemble::assemble(typed, tokens, instances, effort)
}

/// Refuses a net with thread ids, which has no finite expansion.
pub fn require_finite_types(typed: &TypedNet) -> Result<(), Limit> {
    let reason = "a net with thread ids has no place/transition expansion, which this needs; the explicit engine checks and counts it";
    typed.threads.is_none().then_some(()).ok_or_else(|| Limit::Other(reason.to_owned()))
}

/// A place/transition net with the way back to the typed net that it came from.
pub struct Expansion<'a> {
    /// The net. Its nodes are named `place(value)` and `transition(x=value,y=value)`.
    pub net: Arc<Net>,
    typed: &'a TypedNet,
    /// The value of each place. Those of one typed place are adjacent and ascending.
    values: Vec<Value>,
    /// Where the places of each typed place start, and where the last end.
    first_places: Vec<u32>,
    /// The same for transitions.
    first_transitions: Vec<u32>,
    /// For each typed transition, the variables of one instance after another.
    bindings: Vec<Vec<Option<Value>>>,
    /// Where an instance that fails would be enabled and not outranked.
    failing: Formula,
}

impl<'a> Expansion<'a> {
    /// The net that was expanded.
    pub fn typed(&self) -> &'a TypedNet {
        self.typed
    }

    /// The places that stand for a typed place, by ascending value.
    pub fn places_of(&self, place: PlaceId) -> impl ExactSizeIterator<Item = PlaceId> + Clone + use<> {
        part(&self.first_places, place.index()).map(PlaceId)
    }

    /// The instances of a typed transition.
    pub fn transitions_of(
        &self,
        typed: TransitionId,
    ) -> impl ExactSizeIterator<Item = TransitionId> + Clone + use<> {
        part(&self.first_transitions, typed.index()).map(TransitionId)
    }

    /// The typed place and the value that a place stands for.
    pub fn token(&self, place: PlaceId) -> (PlaceId, &Value) {
        (PlaceId::new(owner(&self.first_places, place.0)), &self.values[place.index()])
    }

    /// The step of the typed net that a transition stands for.
    pub fn step(&self, transition: TransitionId) -> Step {
        let (typed, binding) = self.instance(transition);
        Step { transition: typed, binding: binding.to_vec() }
    }

    fn instance(&self, transition: TransitionId) -> (TransitionId, &[Option<Value>]) {
        let typed = owner(&self.first_transitions, transition.0);
        let width = self.typed.transitions[typed].variables.len();
        let start = (transition.0 - self.first_transitions[typed]) as usize * width;
        (TransitionId::new(typed), &self.bindings[typed][start..start + width])
    }

    /// The transition that stands for a step of the typed net, if that step can ever fire.
    pub fn transition(&self, step: &Step) -> Option<TransitionId> {
        self.transitions_of(step.transition).find(|&candidate| self.instance(candidate).1 == step.binding)
    }

    /// A run of the expansion, as a run of the typed net.
    pub fn typed_trace(&self, trace: &Trace) -> Trace {
        let steps = trace.steps.iter().map(|step| self.step(step.transition)).collect();
        Trace { steps, ending: trace.ending, times: trace.times.clone() }
    }

    /// A run of the typed net, as a run of the expansion. `None` if one of its steps can never fire.
    pub fn expanded_trace(&self, trace: &Trace) -> Option<Trace> {
        let steps = trace.steps.iter().map(|step| self.transition(step).map(Step::from));
        Some(Trace { steps: steps.collect::<Option<_>>()?, ending: trace.ending, times: trace.times.clone() })
    }

    /// A marking of the expansion, as one of the typed net. `None` if a typed place would hold too many tokens.
    pub fn typed_marking(&self, marking: &[Tokens]) -> Option<Vec<Multiset>> {
        let entry = |place: PlaceId| (self.values[place.index()].clone(), marking[place.index()]);
        PlaceId::all(self.typed.places.len())
            .map(|place| Multiset::new(self.places_of(place).map(entry)))
            .collect()
    }
}

fn part(starts: &[u32], index: usize) -> Range<u32> {
    starts[index]..starts[index + 1]
}

fn owner(starts: &[u32], member: u32) -> usize {
    starts.partition_point(|&start| start <= member) - 1
}
