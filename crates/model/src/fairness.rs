//! Fairness: which endless runs count.
//!
//! A set of steps is enabled in a marking if one of them leads to a successor there. A run that ends is fair.

use crate::{Semantics, Step, TransitionId};

/// When a set of steps must be served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Strength {
    /// If it stays enabled for ever, it fires again and again.
    Weak,
    /// If it is enabled again and again, it fires again and again.
    Strong,
}

/// An assumption that the user adds to those that the model declares.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FairSet {
    /// When the set must be served.
    pub strength: Strength,
    /// Its members, under every binding. Any of them serves the set.
    pub transitions: Vec<TransitionId>,
}

/// The strength of every set: first the model's own, then the assumed ones.
pub fn all_strengths(model: &impl Semantics, assumed: &[FairSet]) -> Vec<Strength> {
    model.fairness().into_iter().chain(assumed.iter().map(|set| set.strength)).collect()
}

/// The sets that a step belongs to, as positions in [`all_strengths`].
pub fn all_fair_sets(model: &impl Semantics, assumed: &[FairSet], step: &Step) -> Vec<usize> {
    let numbered = (model.fairness().len()..).zip(assumed);
    let holding = numbered.filter(|(_, set)| set.transitions.contains(&step.transition));
    model.fair_sets(step).into_iter().chain(holding.map(|(number, _)| number)).collect()
}
