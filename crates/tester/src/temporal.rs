//! Random temporal formulas and fairness assumptions.

use netfold_model::{Event, FairSet, Formula, Semantics, Strength, TransitionId};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::{FormulaPlan, propositions};

/// LTL formulas over the given leaves, nested up to `depth`.
pub fn ltl_over<A: Clone + std::fmt::Debug + 'static>(
    leaves: impl Strategy<Value = Formula<A>> + 'static,
    depth: u32,
) -> BoxedStrategy<Formula<A>> {
    temporal(leaves.boxed(), depth, |path, _| path)
}

/// LTL formulas over markings.
pub fn ltl_formulas() -> impl Strategy<Value = FormulaPlan> {
    ltl_over(propositions().prop_map(|plan| plan.0), 3).prop_map(FormulaPlan)
}

/// CTL formulas.
pub fn ctl_formulas() -> impl Strategy<Value = FormulaPlan> {
    let quantify =
        |path, all| if all { Formula::All(Box::new(path)) } else { Formula::Exists(Box::new(path)) };
    temporal(propositions().prop_map(|plan| plan.0).boxed(), 4, quantify).prop_map(FormulaPlan)
}

/// `wrap` gets each temporal operator, and a coin.
fn temporal<A: Clone + std::fmt::Debug + 'static>(
    leaves: BoxedStrategy<Formula<A>>,
    depth: u32,
    wrap: fn(Formula<A>, bool) -> Formula<A>,
) -> BoxedStrategy<Formula<A>> {
    if depth == 0 {
        return leaves;
    }
    let inner = temporal(leaves.clone(), depth - 1, wrap);
    let unary = (0..5, inner.clone(), any::<[bool; 2]>()).prop_map(move |(operator, a, [coin, negated])| {
        let operator = [Formula::Next, Formula::Finally, Formula::Globally][(operator as usize).div_ceil(2)];
        let formula = wrap(operator(Box::new(a)), coin);
        if negated { !formula } else { formula }
    });
    let binary =
        (0..4, inner.clone(), inner, any::<bool>()).prop_map(move |(operator, a, b, coin)| match operator {
            0 => Formula::And(vec![a, b]),
            1 => Formula::Or(vec![a, b]),
            2 => wrap(Formula::Until(Box::new(a), Box::new(b)), coin),
            _ => !wrap(Formula::Until(Box::new(a), Box::new(b)), coin),
        });
    prop_oneof![1 => leaves, 3 => unary, 2 => binary].boxed()
}

/// A formula of fluent LTL, waiting for a net. An atom without an initial value is a bare transition.
#[derive(Clone, Debug)]
pub struct FluentPlan(Formula<(Index, Vec<Index>, Option<bool>)>);

impl FluentPlan {
    /// The formula over the transitions of a model.
    pub fn on(&self, model: &impl Semantics) -> Formula<Event> {
        let transition = |at: &Index| TransitionId::new(at.index(model.transition_count()));
        self.0.substitute(&mut |(first, others, initially)| match *initially {
            _ if model.transition_count() == 0 => Formula::Const(false),
            None => Formula::Atom(Event::Fired(transition(first))),
            Some(initially) => Formula::Atom(Event::Fluent {
                initiating: vec![transition(first)],
                terminating: others.iter().map(transition).filter(|&t| t != transition(first)).collect(),
                initially,
            }),
        })
    }
}

/// Formulas of fluent LTL.
pub fn fluent_formulas() -> impl Strategy<Value = FluentPlan> {
    let atom = (any::<Index>(), vec(any::<Index>(), 0..=2), any::<Option<bool>>());
    ltl_over(atom.prop_map(Formula::Atom), 3).prop_map(FluentPlan)
}

/// Fairness assumptions, waiting for a net.
#[derive(Clone, Debug)]
pub struct FairnessPlan(Vec<(bool, Vec<Index>)>);

impl FairnessPlan {
    /// The sets over the transitions of a model.
    pub fn on(&self, model: &impl Semantics) -> Vec<FairSet> {
        let count = model.transition_count();
        let sets = self.0.iter().filter(|_| count > 0).map(|(is_strong, members)| FairSet {
            strength: if *is_strong { Strength::Strong } else { Strength::Weak },
            transitions: members.iter().map(|at| TransitionId::new(at.index(count))).collect(),
        });
        sets.collect()
    }
}

/// One to five weak and strong sets.
pub fn fairness() -> impl Strategy<Value = FairnessPlan> {
    vec((any::<bool>(), vec(any::<Index>(), 1..=2)), 1..=5).prop_map(FairnessPlan)
}
