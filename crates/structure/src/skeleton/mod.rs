//! The skeleton of a typed net: the place/transition net that counts tokens and forgets their values.
//!
//! After Wallner and Wolf, "Skeleton abstraction for universal temporal properties". Each run of the typed net is
//! a run of the skeleton, so what holds on all of those carries over. A transition is *full* if the counts alone
//! decide whether it is enabled. One that is not may leave the typed net dead where the skeleton is not, so it gets
//! an idle copy that lets the skeleton stay there, unless a full transition is enabled whenever it is. If all are
//! full the two nets are bisimilar, and every answer carries over.

mod arcs;

use std::ops::ControlFlow;
use std::sync::Arc;

use netfold_model::net::{ArcKind, Touch};
use netfold_model::typed::{Marking, Transition, TypedNet};
use netfold_model::{
    Atom, Ending, Formula, Global, Limit, Net, NetBuilder, Query, Semantics, Step, Trace, TransitionId,
};

use crate::Effort;
use crate::reduction::fold::rewritten;
use crate::reduction::touches::{add_arcs, implies};

/// How often a loop or a pump is repeated, at most, for the values of its tokens to come round too.
const MAX_ROUNDS: usize = 256;

/// What the answer to a question about the skeleton says of the typed net.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carries {
    /// The answer is the same.
    Answer,
    /// This verdict carries over, and the other says nothing.
    Verdict(bool),
    /// The bound of the typed net is at most this one.
    UpperBound,
}

/// A typed net without its values.
#[derive(Clone, Debug)]
pub struct Skeleton {
    /// The places and transitions of the typed net under their ids, and then the idle transitions.
    pub net: Arc<Net>,
    is_full: Vec<bool>,
    has_priorities: bool,
    has_fairness: bool,
}

fn declined(reason: &str) -> Limit {
    Limit::Other(format!("the net has no skeleton: {reason}"))
}

impl Skeleton {
    /// The skeleton, or why there is none: an arc moves a varying number of tokens, or the net may meet an
    /// evaluation error or an assertion, which the skeleton would hide.
    pub fn new(typed: &TypedNet, effort: &mut Effort) -> Result<Self, Limit> {
        let is_restricted = |place: &netfold_model::typed::Place| {
            !place.capacity.is_empty() || place.is_constant || place.invariant.is_some()
        };
        if typed.threads.is_some() || !typed.rejects.is_empty() || !typed.deadlocks.is_empty() {
            return Err(declined("it has thread ids or assertions"));
        }
        if typed.places.iter().any(is_restricted) {
            return Err(declined("a firing may break the rules of a place"));
        }
        let mut builder = NetBuilder::new(typed.name.clone());
        for place in &typed.places {
            builder.place(place.name.clone(), place.initial.total());
        }
        for transition in &typed.transitions {
            add_transition(&mut builder, transition, effort)?;
        }
        let net = builder.build().map_err(Limit::Other)?;
        let is_full: Vec<_> = typed.transitions.iter().map(|own| arcs::is_full(typed, own)).collect();
        let net = Arc::new(with_idle_copies(net, &is_full, effort)?);
        Ok(Self {
            net,
            is_full,
            has_priorities: typed.has_priorities(),
            has_fairness: !typed.fairness.is_empty(),
        })
    }

    /// Whether the skeleton is bisimilar to the typed net.
    pub fn is_exact(&self) -> bool {
        !self.has_priorities && !self.is_full.contains(&false)
    }

    /// The questions about the skeleton that can settle a query about the typed net: none, one or two.
    pub fn questions(&self, query: &Query) -> Vec<(Query, Carries)> {
        let one_way = |sort: fn(Formula) -> Query, formula: &Formula, verdict: bool| {
            let query = sort(self.approximation(formula, verdict));
            let query = rewritten(&query, &mut |atom, _| Formula::Atom(atom.clone()));
            let is_futile = query.formula() == Some(&Formula::Const(!verdict));
            (!is_futile).then_some((query, Carries::Verdict(verdict)))
        };
        let sees_values = |part: &Formula| matches!(part, Formula::Atom(Atom::Test(_)));
        let questions = match query {
            Query::FluentLtl(_) | Query::Global(Global::Sound) => [None, None],
            _ if query.formula().is_some_and(|formula| formula.contains(&sees_values)) => [None, None],
            Query::Ltl(formula) if self.has_fairness => [one_way(Query::Ltl, formula, true), None],
            _ if self.is_exact() => [Some((query.clone(), Carries::Answer)), None],
            Query::Reachable(body) => [one_way(Query::Reachable, body, false), None],
            Query::Invariant(body) => [one_way(Query::Invariant, body, true), None],
            Query::Ltl(formula) => [one_way(Query::Ltl, formula, true), None],
            Query::Ctl(formula) => [true, false].map(|verdict| one_way(Query::Ctl, formula, verdict)),
            Query::Bound(_) => [Some((query.clone(), Carries::UpperBound)), None],
            // An idle copy is dead only if its original is.
            Query::Global(Global::QuasiLive) => [Some((query.clone(), Carries::Verdict(false))), None],
            Query::Global(Global::Live) => [None, None],
            Query::Global(_) => [Some((query.clone(), Carries::Verdict(true))), None],
        };
        questions.into_iter().flatten().collect()
    }

    /// A formula that has this value in the skeleton only where the given one has it in the typed net.
    fn approximation(&self, formula: &Formula, value: bool) -> Formula {
        use Formula::*;
        let inner = |part: &Formula| Box::new(self.approximation(part, value));
        match formula {
            Const(_) => formula.clone(),
            Atom(atom) => self.atom(atom, value),
            Not(a) => !self.approximation(a, !value),
            And(parts) => And(parts.iter().map(|part| *inner(part)).collect()),
            Or(parts) => Or(parts.iter().map(|part| *inner(part)).collect()),
            Next(a) => Next(inner(a)),
            Finally(a) => Finally(inner(a)),
            Globally(a) => Globally(inner(a)),
            Until(a, b) => Until(inner(a), inner(b)),
            All(path) if value => All(inner(path)),
            Exists(path) if !value => Exists(inner(path)),
            // A path of the skeleton may be none of the typed net.
            All(_) | Exists(_) => Const(!value),
        }
    }

    fn atom(&self, atom: &Atom, value: bool) -> Formula {
        let fireable = |some: Vec<TransitionId>| {
            if some.is_empty() { Formula::Const(false) } else { Formula::Atom(Atom::Fireable(some)) }
        };
        let is_full = |transition: &TransitionId| self.is_full[transition.index()];
        match atom {
            Atom::Fireable(_) if value && self.has_priorities => Formula::Const(false),
            Atom::Fireable(some) if value => fireable(some.iter().copied().filter(is_full).collect()),
            Atom::Deadlock if !value && self.net.transitions().len() > self.is_full.len() => {
                !fireable(TransitionId::all(self.is_full.len()).filter(is_full).collect())
            }
            _ => Formula::Atom(atom.clone()),
        }
    }

    /// A run of the skeleton as a run of the typed net, with the first binding that fits each step. It can fail
    /// where the skeleton is not exact, and for a loop whose values take very long to come round.
    pub fn typed_trace(&self, typed: &TypedNet, trace: &Trace) -> Option<Trace> {
        let (mut marking, mut steps) = (typed.initial(), Vec::new());
        let follow = |part: &[Step], marking: &mut Marking, steps: &mut Vec<Step>| {
            part.iter().try_for_each(|step| {
                (step.transition.index() < self.is_full.len()).then_some(())?;
                let mut first = None;
                let _ = typed.visit_instances(step.transition, marking, None, &mut |instance| {
                    first = Some(instance.step);
                    ControlFlow::Break(())
                });
                typed.fire(marking, first.as_ref()?).ok()?;
                steps.extend(first);
                Some(())
            })
        };
        let (Ending::Loop(from) | Ending::Pump(from)) = trace.ending else {
            follow(&trace.steps, &mut marking, &mut steps)?;
            return Some(Trace::from_iter(steps).ending(trace.ending));
        };
        follow(&trace.steps[..from], &mut marking, &mut steps)?;
        let mut rounds = Vec::new();
        for _ in 0..MAX_ROUNDS {
            rounds.push((steps.len(), marking.clone()));
            follow(&trace.steps[from..], &mut marking, &mut steps)?;
            let ending = rounds.iter().find_map(|(from, before)| match trace.ending {
                Ending::Loop(_) => (*before == marking).then_some(Ending::Loop(*from)),
                _ => typed.pumps(before, &steps[*from..], &marking).then_some(Ending::Pump(*from)),
            });
            if let Some(ending) = ending {
                return Some(Trace::from_iter(steps).ending(ending));
            }
        }
        None
    }
}

fn add_transition(builder: &mut NetBuilder, typed: &Transition, effort: &mut Effort) -> Result<(), Limit> {
    arcs::require_no_error(typed, effort)?;
    let transition = builder.transition(typed.name.clone());
    for (kind, flows) in [(ArcKind::Input, &typed.inputs), (ArcKind::Output, &typed.outputs)] {
        for flow in flows {
            builder.arc(kind, flow.place, transition, arcs::size(typed, &flow.tokens, effort)?);
        }
    }
    // Reads of one place add up in a typed net.
    let mut reads = std::collections::BTreeMap::new();
    for flow in &typed.reads {
        let total: &mut u64 = reads.entry(flow.place).or_default();
        *total = total.saturating_add(arcs::size(typed, &flow.tokens, effort)?);
    }
    reads.into_iter().for_each(|(place, weight)| builder.arc(ArcKind::Read, place, transition, weight));
    for inhibitor in typed.inhibitors.iter().filter(|inhibitor| inhibitor.tokens.is_none()) {
        builder.arc(ArcKind::Inhibitor, inhibitor.place, transition, 1);
    }
    typed.resets.iter().for_each(|&place| builder.arc(ArcKind::Reset, place, transition, 1));
    Ok(())
}

fn with_idle_copies(net: Net, is_full: &[bool], effort: &mut Effort) -> Result<Net, Limit> {
    let touches = net.all_touches();
    let full: Vec<_> =
        touches.iter().zip(is_full).filter_map(|(own, &is_full)| is_full.then_some(own)).collect();
    let mut builder = NetBuilder::from(net);
    for (original, own) in TransitionId::all(touches.len()).zip(&touches) {
        effort.spend(full.len())?;
        if !is_full[original.index()] && !full.iter().any(|other| implies(own, other)) {
            let name = format!("{} (idle)", builder.transition_mut(original).name.id);
            let idle = builder.transition(name);
            for touch in own {
                add_arcs(&mut builder, idle, &Touch { reset: false, change: 0, ..*touch }, false);
            }
        }
    }
    builder.build().map_err(Limit::Other)
}
