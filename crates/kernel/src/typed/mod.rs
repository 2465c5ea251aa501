//! The successor kernel of typed nets.
//!
//! Values are strings of bits (`coding`), and each place is a bit set, a row of counters or a sorted row of
//! slots, whichever suits what it has been seen to hold (`shelf`, `layout`). Each transition's binding plan is
//! lowered to nested loops over those bits (`lower`), in the language of a small word machine that is
//! interpreted at first and compiled when it is hot (`machine`).
//!
//! Lowered code knows only the usual case. At an evaluation error, a token that does not fit, or an operator
//! that it has no code for, it gives up, and the reference interpreter does that transition in that state
//! (`stepper`). So errors mean here exactly what they mean there, and edges come in the same order.

mod coding;
mod growth;
mod layout;
mod lower;
mod machine;
mod shelf;
mod stepper;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use layout::Layout;
pub use machine::Compile;
use machine::Routine;
use netfold_model::typed::{Node, Op, TypedNet};
use netfold_model::{Budget, Limit, Semantics};
use stepper::TypedStepper;

use crate::{Stepper, System, Widened};

/// How a [`typed_system`] works.
#[derive(Clone, Debug, Default)]
pub struct TypedOptions {
    /// What is compiled to machine code.
    pub compile: Compile,
    /// Raised when any search meets an evaluation error or a rejected state.
    pub alarm: Arc<AtomicBool>,
}

/// The system of a typed net. A state's edges are its [`instances`](TypedNet::instances) without errors, in
/// that order. The budget is polled while one state takes long.
pub fn typed_system(
    net: Arc<TypedNet>,
    options: TypedOptions,
    budget: &Budget,
) -> Result<Arc<dyn System>, Limit> {
    netfold_structure::expansion::require_finite_types(&net)?;
    let starts_valid = net.check_marking(&net.initial()).is_ok();
    Ok(TypedSystem::new(Layout::new(net)?, options, starts_valid, budget))
}

struct TypedSystem {
    layout: Layout,
    options: TypedOptions,
    /// Whether the initial marking keeps to its capacities and invariants. Lowered code relies on that: it
    /// checks only the places that it changes.
    starts_valid: bool,
    /// One for each [`lower::Job`].
    routines: Vec<Routine>,
    budget: Budget,
}

impl TypedSystem {
    fn new(layout: Layout, options: TypedOptions, starts_valid: bool, budget: &Budget) -> Arc<Self> {
        let routines = (0..lower::Job::count(&layout.net)).map(|_| Routine::default()).collect();
        Arc::new(Self { layout, options, starts_valid, routines, budget: budget.clone() })
    }

    fn repack(&self, states: &[u64], wider: &Self) -> Vec<u64> {
        let (old, new) = (self.layout.words, wider.layout.words);
        let (mut repacked, mut code) = (vec![0; states.len() / old * new], Vec::new());
        for (state, repacked) in states.chunks_exact(old).zip(repacked.chunks_exact_mut(new)) {
            self.layout.repack(state, &wider.layout, repacked, &mut code);
        }
        repacked
    }
}

impl System for TypedSystem {
    fn words(&self) -> usize {
        self.layout.words
    }

    fn initial(&self) -> Vec<u64> {
        let mut state = vec![0; self.layout.words];
        self.layout.encode(&self.layout.net.initial(), false, &mut state);
        state
    }

    fn stepper(self: Arc<Self>) -> Box<dyn Stepper> {
        Box::new(TypedStepper::new(self))
    }

    fn widen(self: Arc<Self>, states: &[u64]) -> Result<Widened, Limit> {
        let mut wider = self.clone();
        while let Some(demands) = TypedStepper::new(wider.clone()).shortage(&self.repack(states, &wider))? {
            wider = Self::new(
                wider.layout.grown(&demands)?,
                self.options.clone(),
                self.starts_valid,
                &self.budget,
            );
        }
        let (system, mut code) = (wider.clone(), Vec::new());
        let repack = move |state: &[u64], repacked: &mut [u64]| {
            self.layout.repack(state, &wider.layout, repacked, &mut code);
        };
        Ok(Widened { system, repack: Box::new(repack) })
    }

    fn may_be_unbounded(&self) -> bool {
        !growth::is_evidently_bounded(&self.layout.net)
    }

    fn may_end_search(&self) -> bool {
        let net = &self.layout.net;
        let assertions =
            net.rejects.iter().chain(&net.deadlocks).map(|assertion| Node::Expr(&assertion.test));
        let invariants = net.places.iter().filter_map(|place| place.invariant.as_ref()).map(Node::Bag);
        let transitions = net.transitions.iter().flat_map(|transition| {
            let flows = transition.inputs.iter().chain(&transition.reads).chain(&transition.outputs);
            let inhibitors = transition.inhibitors.iter().filter_map(|inhibitor| inhibitor.tokens.as_ref());
            let conditions = transition.choices.iter().filter_map(|choice| choice.condition.as_ref());
            let bags = flows.map(|flow| &flow.tokens).chain(inhibitors).map(Node::Bag);
            bags.chain(transition.gates.iter().chain(conditions).map(Node::Expr))
        });
        let mut nodes = assertions.chain(invariants).chain(transitions).flat_map(Node::descendants);
        nodes.any(|node| matches!(node, Node::Expr(expr) if *expr.op == Op::Fail { fatal: true }))
    }
}
