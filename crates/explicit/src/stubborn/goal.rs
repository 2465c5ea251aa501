//! The transitions without which a formula cannot become true (Schmidt, "Stubborn sets for standard
//! properties", 1999; Bønneland and others, "Stubborn versus structural reductions for Petri nets", 2019).

use netfold_model::{Atom, Formula, Linear, TransitionId};

use super::closure::{Closure, Situation};
use super::relations::Relations;

/// A propositional formula in negation normal form, with what can make each atom true.
#[derive(Clone, Debug)]
pub(crate) struct Goal(pub(super) Kind);

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// A sum is at most the constant, or above it if not `wanted`.
    AtMost {
        sum: Linear,
        constant: i128,
        wanted: bool,
        helpers: Vec<TransitionId>,
    },
    Fireable {
        transitions: Vec<TransitionId>,
        wanted: bool,
    },
    Deadlock {
        wanted: bool,
    },
    Junction {
        all: bool,
        parts: Vec<Goal>,
    },
}

impl Goal {
    /// `None` if the formula is not propositional, or tests typed tokens.
    pub fn new(formula: &Formula, relations: &Relations) -> Option<Self> {
        Self::signed(formula, true, relations)
    }

    fn signed(formula: &Formula, wanted: bool, relations: &Relations) -> Option<Self> {
        Some(Self(match formula {
            Formula::Const(value) => Kind::Junction { all: *value == wanted, parts: Vec::new() },
            Formula::Not(inner) => return Self::signed(inner, !wanted, relations),
            Formula::And(parts) | Formula::Or(parts) => Kind::Junction {
                all: matches!(formula, Formula::And(_)) == wanted,
                parts: parts
                    .iter()
                    .map(|part| Self::signed(part, wanted, relations))
                    .collect::<Option<_>>()?,
            },
            Formula::Atom(Atom::AtMost(sum, constant)) => {
                let helpers =
                    relations.changes_of(sum).filter(|change| change.1 != wanted).map(|change| change.0);
                Kind::AtMost { sum: sum.clone(), constant: *constant, wanted, helpers: helpers.collect() }
            }
            Formula::Atom(Atom::Fireable(transitions)) => {
                Kind::Fireable { transitions: transitions.clone(), wanted }
            }
            Formula::Atom(Atom::Deadlock) => Kind::Deadlock { wanted },
            _ => return None,
        }))
    }

    /// `None` if the goal holds, and else a guess at how many transitions [`Self::seed`] adds.
    pub(super) fn cost(&self, at: Situation, closure: &mut Closure) -> Option<usize> {
        closure.work += 2;
        let (holds, cost) = match &self.0 {
            Kind::AtMost { sum, constant, wanted, helpers } => {
                closure.work += sum.terms().len();
                ((sum.value(|place| at.tokens[place.index()]) <= *constant) == *wanted, helpers.len())
            }
            Kind::Fireable { transitions, wanted } => {
                closure.work += transitions.len();
                let is_fireable = transitions.iter().any(|&transition| closure.may_fire(transition));
                (is_fireable == *wanted, 2 * if *wanted { transitions.len() } else { 1 })
            }
            Kind::Deadlock { wanted } => (at.fireable.is_empty() == *wanted, 2),
            Kind::Junction { all: true, parts } => {
                return parts.iter().filter_map(|part| part.cost(at, closure)).min();
            }
            Kind::Junction { all: false, parts } => {
                return parts.iter().map(|part| part.cost(at, closure)).sum();
            }
        };
        (!holds).then_some(cost)
    }

    /// Adds transitions of which one must fire before the goal, which is false, can hold. Where any transition
    /// that may fire would do as the one to stop, it is `key`. Tells whether `key` was used.
    pub(super) fn seed(&self, at: Situation, key: TransitionId, closure: &mut Closure) -> bool {
        match &self.0 {
            Kind::AtMost { helpers, .. } => closure.add_all(helpers),
            Kind::Fireable { transitions, wanted: true } => {
                transitions.iter().for_each(|&transition| closure.keep_blocked(at, transition));
            }
            Kind::Fireable { transitions, wanted: false } => {
                let fireable = transitions.iter().find(|&&transition| closure.may_fire(transition));
                closure.keep_fireable(at, *fireable.expect("the goal is false"));
            }
            Kind::Deadlock { .. } => {
                closure.keep_fireable(at, key);
                return true;
            }
            Kind::Junction { all: true, parts } => {
                let costs = parts.iter().filter_map(|part| Some((part.cost(at, closure)?, part)));
                let (_, cheapest) = costs.min_by_key(|costed| costed.0).expect("the goal is false");
                return cheapest.seed(at, key, closure);
            }
            Kind::Junction { all: false, parts } => {
                return parts.iter().fold(false, |used, part| part.seed(at, key, closure) | used);
            }
        }
        false
    }
}
