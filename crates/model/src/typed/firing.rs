//! Which instances a marking of a typed net enables, what its assertions say, and the words for errors.

use std::ops::ControlFlow;

use super::{Assertion, EvalError, Evaluator, InstanceSet, Marking, Multiset, TypedNet};
use crate::{Diagnostic, Fault, Semantics, Step, TransitionId};

/// An enabled instance of a transition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    /// The transition and its binding, which an error may have left partial.
    pub step: Step,
    /// The marking that firing gives.
    pub result: Result<Marking, EvalError>,
}

/// What the `reject` or the `deadlock` formulas say of a marking. The first that does not pass decides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// None holds.
    Passes,
    /// One holds. Evaluating `fatal` counts as holding.
    Holds {
        /// Where it was written.
        span: super::Span,
        /// Whether it evaluated `fatal`, which ends the search.
        is_fatal: bool,
    },
    /// One cannot be evaluated. This ends the search.
    Error(EvalError),
}

impl Judgement {
    /// Evaluates the formulas in order.
    pub fn of<'a>(assertions: impl IntoIterator<Item = &'a Assertion>, marking: &[Multiset]) -> Self {
        for Assertion { test, .. } in assertions {
            match Evaluator::new(&[], marking).holds(test) {
                Ok(false) => {}
                Ok(true) => return Self::Holds { span: test.span, is_fatal: false },
                Err(error) if error.is_fatal => return Self::Holds { span: test.span, is_fatal: true },
                Err(error) => return Self::Error(EvalError { is_fatal: true, ..error }),
            }
        }
        Self::Passes
    }
}

impl InstanceSet {
    /// Whether a step is a member. It is not if the condition has no value under its binding.
    pub fn contains(&self, step: &Step) -> bool {
        self.members.iter().any(|(transition, condition)| {
            *transition == step.transition && Evaluator::new(&step.binding, &[]).holds(condition) == Ok(true)
        })
    }
}

impl TypedNet {
    /// Whether a marking is left unexplored: a `reject` formula holds there, or cannot be evaluated.
    pub fn is_rejected(&self, marking: &Marking) -> bool {
        Judgement::of(&self.rejects, marking) != Judgement::Passes
    }

    /// Every instance that may fire, in the order of search, up to the first fatal error. Priorities are
    /// applied; `reject` formulas are not.
    pub fn instances(&self, marking: &Marking) -> Vec<Instance> {
        self.instances_among(&self.trial_order(), marking)
    }

    /// As [`Self::instances`], for a net with only these transitions, which are in trial order.
    pub fn instances_among(&self, transitions: &[TransitionId], marking: &Marking) -> Vec<Instance> {
        let mut found: Vec<Instance> = Vec::new();
        for &transition in transitions {
            if found.last().is_some_and(|last| self.blocks(last.step.transition, transition)) {
                continue;
            }
            let flow = self.visit_instances(transition, marking, None, &mut |instance| {
                let is_fatal = instance.result.as_ref().is_err_and(|error| error.is_fatal);
                found.push(instance);
                if is_fatal { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            if flow.is_break() {
                break;
            }
        }
        found
    }

    pub(super) fn is_enabled(&self, transition: TransitionId, marking: &Marking) -> bool {
        self.visit_instances(transition, marking, None, &mut |_| ControlFlow::Break(())).is_break()
    }

    /// The enabled transition that keeps this one from being tried.
    pub(super) fn blocker(&self, transition: TransitionId, marking: &Marking) -> Option<TransitionId> {
        let mut last_enabled = None;
        if self.has_priorities() {
            for earlier in self.trial_order().into_iter().take_while(|&earlier| earlier != transition) {
                if last_enabled.is_none_or(|last| !self.blocks(last, earlier))
                    && self.is_enabled(earlier, marking)
                {
                    last_enabled = Some(earlier);
                }
            }
        }
        last_enabled.filter(|&last| self.blocks(last, transition))
    }

    /// Whether each place keeps to its capacity, its constancy and its invariant.
    pub fn check_marking(&self, marking: &Marking) -> Result<(), EvalError> {
        for (place, tokens) in self.places.iter().zip(marking) {
            let flaw = if !place.allows(tokens.total()) {
                format!("its capacity does not allow a total of {}", tokens.total())
            } else if place.is_constant && *tokens != place.initial {
                "it is constant".to_owned()
            } else if let Some(invariant) = &place.invariant
                && let due = Evaluator::new(&[], marking).tokens(invariant)?
                && due != *tokens
            {
                format!("its invariant asks for {}", due.show(&place.ty))
            } else {
                continue;
            };
            let message =
                format!("place `{}` would hold {}, but {flaw}", place.name.id, tokens.show(&place.ty));
            return Err(EvalError::new(place.span, message));
        }
        Ok(())
    }

    /// A step as `name(x = 1, y = 2)`.
    pub fn show_step(&self, step: &Step) -> String {
        let name = &self.transition(step.transition).name.id;
        let pairs: Vec<_> =
            self.show_binding(step).iter().map(|(name, value)| format!("{name} = {value}")).collect();
        if pairs.is_empty() { name.clone() } else { format!("{name}({})", pairs.join(", ")) }
    }

    /// The message for an evaluation error of a step, or of a formula, pointing at the expression.
    pub fn explain(&self, step: Option<&Step>, error: &EvalError) -> Diagnostic {
        let Some(step) = step else { return self.sources.error(error.span, &error.message) };
        let span = if error.span.file == 0 { self.transition(step.transition).span } else { error.span };
        self.sources.error(span, format!("transition `{}` fails: {}", self.show_step(step), error.message))
    }

    /// [`Self::explain`] in one line.
    pub fn fault(&self, step: Option<&Step>, error: &EvalError) -> Fault {
        let Diagnostic { message, location, .. } = self.explain(step, error);
        let text = self.sources.text(error.span).and_then(|text| text.lines().next());
        let text = text.map(|text| format!(", in `{text}`")).unwrap_or_default();
        Fault(format!("{message}{text}{}", location.map(|at| format!(" at {at}")).unwrap_or_default()))
    }
}
