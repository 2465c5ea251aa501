//! Random formulas. A plan names places and transitions by proportion, so it fits any net and shrinks
//! independently of it.

use netfold_model::{Atom, Formula, Linear, PlaceId, Semantics, TransitionId};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

/// A weighted sum of places, waiting for a net.
#[derive(Clone, Debug)]
pub struct SumPlan(Vec<(Index, i64)>);

impl SumPlan {
    /// The sum over the places of a model that has at least one.
    pub fn on(&self, model: &impl Semantics) -> Linear {
        let terms = self.0.iter().map(|&(at, weight)| (PlaceId::new(at.index(model.place_count())), weight));
        Linear::new(terms).expect("small weights")
    }
}

/// An atom, waiting for a net.
#[derive(Clone, Debug)]
pub enum AtomPlan {
    AtMost(SumPlan, i128),
    Fireable(Vec<Index>),
    Deadlock,
}

/// A formula, waiting for a net.
#[derive(Clone, Debug)]
pub struct FormulaPlan(pub Formula<AtomPlan>);

impl FormulaPlan {
    /// The formula over the nodes of a model.
    pub fn on(&self, model: &impl Semantics) -> Formula {
        let transitions = model.transition_count();
        self.0.substitute(&mut |atom| match atom {
            AtomPlan::AtMost(sum, constant) => Formula::at_most(sum.on(model), *constant),
            AtomPlan::Fireable(_) if transitions == 0 => Formula::Const(false),
            AtomPlan::Fireable(some) => Formula::Atom(Atom::Fireable(
                some.iter().map(|at| TransitionId::new(at.index(transitions))).collect(),
            )),
            AtomPlan::Deadlock => Formula::Atom(Atom::Deadlock),
        })
    }
}

/// Sums of a few places, mostly with weight 1.
pub fn sums() -> impl Strategy<Value = SumPlan> {
    vec((any::<Index>(), prop_oneof![3 => Just(1), 1 => -2..=2i64]), 1..=3).prop_map(SumPlan)
}

/// Propositional formulas over every kind of atom that all models have.
pub fn propositions() -> impl Strategy<Value = FormulaPlan> {
    let atom = prop_oneof![
        6 => (sums(), -1..=4i128).prop_map(|(sum, constant)| AtomPlan::AtMost(sum, constant)),
        3 => vec(any::<Index>(), 1..=2).prop_map(AtomPlan::Fireable),
        1 => Just(AtomPlan::Deadlock),
    ];
    let literal = (atom.prop_map(Formula::Atom), any::<bool>())
        .prop_map(|(atom, negated)| if negated { !atom } else { atom });
    let formula = literal.prop_recursive(2, 6, 3, |inner| {
        prop_oneof![
            inner.clone().prop_map(|formula| !formula),
            vec(inner.clone(), 2..=3).prop_map(Formula::And),
            vec(inner, 2..=3).prop_map(Formula::Or),
        ]
    });
    formula.prop_map(FormulaPlan)
}
