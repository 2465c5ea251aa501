//! Random well-typed nets. Every decision is read from a tape of numbers, where zero is the plainest choice,
//! so that shrinking the tape shrinks the net.

mod exprs;
mod types;

use std::ops::ControlFlow;

use netfold_model::net::Timing;
use netfold_model::typed::{
    Assertion, Bag, BagOp, Choice, Evaluator, Expr, Flow, Inhibitor, InstanceSet, Marking, Multiset, Op,
    Place, Transition, Type, TypedNet, Unbound, VarId, Variable,
};
use netfold_model::{PlaceId, Semantics, Strength, TransitionId};
use proptest::collection::vec;
use proptest::prelude::*;

/// The numbers on a tape; zeros follow them.
const TAPE: usize = 2500;

/// How many transitions are tried for each one that is kept.
const TRIES: usize = 5;

/// What random typed nets may look like. Each feature is left out of many nets.
#[derive(Clone, Copy, Debug)]
pub struct TypedShape {
    /// The most places. There is at least one.
    pub places: usize,
    /// The most transitions. There is at least one.
    pub transitions: usize,
    /// Evaluation errors, with capacities, constant and redundant places, and outputs of varying size,
    /// which make some nets unbounded.
    pub errors: bool,
    /// Read, inhibitor and reset arcs.
    pub arc_kinds: bool,
    /// Priority classes and immediate transitions.
    pub priorities: bool,
    /// `reject` and `deadlock` formulas, and with `errors` also `fatal`.
    pub assertions: bool,
    /// Fairness sets.
    pub fairness: bool,
    /// Types with far too many values to list.
    pub wide_types: bool,
}

impl TypedShape {
    /// Small bounded nets over small types, without errors.
    pub const PLAIN: Self = Self {
        places: 4,
        transitions: 5,
        errors: false,
        arc_kinds: false,
        priorities: false,
        assertions: false,
        fairness: false,
        wide_types: false,
    };

    /// Everything.
    pub const FULL: Self = Self {
        errors: true,
        arc_kinds: true,
        priorities: true,
        assertions: true,
        fairness: true,
        wide_types: true,
        ..Self::PLAIN
    };
}

/// Typed nets of a shape, with places `p0`, `p1`, … and transitions `t0`, `t1`, … Each has two
/// `propositions`, for formulas to speak of.
pub fn typed_nets(shape: TypedShape) -> impl Strategy<Value = TypedNet> {
    vec(any::<u16>(), TAPE).prop_map(move |tape| {
        let (net, types, variables, usable, locals) = Default::default();
        Maker { tape: tape.into_iter(), shape, net, types, variables, usable, locals, sees_places: false }
            .net()
    })
}

struct Maker {
    tape: std::vec::IntoIter<u16>,
    shape: TypedShape,
    net: TypedNet,
    types: Vec<Type>,
    /// Those of the transition being made.
    variables: Vec<Variable>,
    /// The variables that expressions may mention.
    usable: Vec<Expr>,
    /// The number of enclosing local variables.
    locals: u32,
    sees_places: bool,
}

impl Maker {
    fn below(&mut self, limit: usize) -> usize {
        (usize::from(self.tape.next().unwrap_or(0)) * limit) >> 16
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        options.get(self.below(options.len())).cloned()
    }

    fn any_place(&mut self) -> (PlaceId, Type) {
        let place = PlaceId::new(self.below(self.net.places.len()));
        (place, self.net.place(place).ty.clone())
    }

    fn net(mut self) -> TypedNet {
        self.shape.errors &= !self.one_in(4);
        self.shape.priorities &= self.one_in(3);
        self.shape.wide_types &= self.one_in(3);
        self.make_types();
        (0..=self.below(self.shape.places)).for_each(|_| self.add_place());
        let mut reached = vec![self.net.initial()];
        let transitions = self.below(self.shape.transitions).max(self.below(self.shape.transitions));
        (0..=transitions).for_each(|_| self.add_lively_transition(&mut reached));
        self.usable.clear();
        self.sees_places = true;
        for name in ["a", "b"] {
            let test = self.marking_test();
            self.net.propositions.push((name.to_owned(), test));
        }
        if self.shape.assertions && self.one_in(4) {
            let test = self.marking_test();
            self.net.rejects.push(Assertion { test, module: <_>::default() });
            if self.net.is_rejected(&self.net.initial()) {
                self.net.rejects.clear();
            }
        }
        if self.shape.assertions && self.one_in(2) {
            let test = self.expr(&Type::bool(), 2);
            self.net.deadlocks.push(Assertion { test, module: <_>::default() });
        }
        self.net
    }

    fn add_place(&mut self) {
        let ty = self.any_type();
        let mut place = Place::new(format!("p{}", self.net.places.len()), ty.clone(), Multiset::default());
        let most = if self.one_in(8) { 12 } else { 4 };
        let tokens = (1 + self.below(most)) % most + usize::from(self.net.places.is_empty());
        place.initial = self.multiset(&ty, tokens);
        match if self.shape.errors { self.below(12) } else { 0 } {
            8 => place.capacity = vec![(0, place.initial.total() + self.below(3) as u64)],
            9 => {
                place.capacity =
                    vec![(place.initial.total(), place.initial.total()), (place.initial.total() + 2, 30)]
            }
            10 => place.is_constant = true,
            11 if !self.net.places.is_empty() => {
                self.sees_places = true;
                let invariant = self.bag(&ty, 2);
                self.sees_places = false;
                if let Ok(tokens) = Evaluator::new(&[], &self.net.initial()).tokens(&invariant)
                    && tokens.total() < 100
                {
                    (place.initial, place.invariant) = (tokens, Some(invariant));
                }
            }
            _ => {}
        }
        self.net.places.push(place);
    }

    /// Tries a few transitions for one that leads from a reached marking to a new one: most do not.
    fn add_lively_transition(&mut self, reached: &mut Vec<Marking>) {
        let (id, fairness) = (TransitionId::new(self.net.transitions.len()), self.net.fairness.clone());
        let known = reached.len();
        for _ in 0..TRIES {
            self.net.transitions.truncate(id.index());
            self.net.fairness.clone_from(&fairness);
            self.add_transition();
            for marking in reached.clone() {
                let _ = self.net.visit_instances(id, &marking, None, &mut |instance| {
                    reached.extend(instance.result.ok().filter(|target| !reached.contains(target)));
                    if reached.len() > known + 1 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                });
                if reached.len() > known {
                    return;
                }
            }
        }
    }

    fn add_transition(&mut self) {
        let mut transition =
            Transition { name: format!("t{}", self.net.transitions.len()).into(), ..<_>::default() };
        self.usable.clear();
        let mut taken = Vec::new();
        for _ in 0..[1, 1, 1, 2, 2, 3][self.below(6)] {
            let ((place, ty), copies) = (self.any_place(), 1 + u32::from(self.one_in(8)));
            let mut tokens = Bag::token(self.pattern(&ty));
            if self.shape.errors && self.one_in(6) {
                let usable = self.usable.clone();
                tokens = if self.one_in(2) {
                    tokens.times(self.small_count(&transition))
                } else {
                    self.bag(&ty, 2)
                };
                self.usable = usable;
            }
            taken.push(Flow { place, tokens: copied(tokens, copies) });
            transition.inputs.push(taken[taken.len() - 1].clone());
        }
        if self.shape.arc_kinds {
            self.add_special_arcs(&mut transition);
        }
        if self.one_in(8) {
            let ty = self.small_type();
            self.fresh_variable(&ty);
        }
        transition.gates = (0..self.below(5) / 2).map(|_| self.expr(&Type::bool(), 2)).collect();
        if self.shape.fairness && self.one_in(4) {
            self.join_fairness_set();
        }
        while self.one_in(6) && transition.choices.len() < 2 {
            let (ty, variable) = (self.small_type(), VarId::new(self.variables.len()));
            self.fresh_variable(&ty);
            let condition = (self.shape.errors && self.one_in(2)).then(|| self.expr(&Type::bool(), 1));
            transition.choices.push(Choice { variable, condition });
        }
        transition.outputs = taken.into_iter().filter_map(|input| self.output(input)).collect();
        match if self.shape.priorities { self.below(6) } else { 0 } {
            class @ (3 | 4) => transition.priority = class as u32,
            5 => transition.timing = Timing::Immediate { weight: 1.0 },
            _ => {}
        }
        transition.variables = std::mem::take(&mut self.variables);
        let is_listable = |variable: &Variable| types::is_small(&variable.ty);
        let unbound =
            if transition.variables.iter().all(is_listable) { Unbound::Enumerate } else { Unbound::Refuse };
        if transition.make_plan(&self.net.places, unbound).is_err() {
            transition =
                Transition { name: transition.name, gates: vec![Expr::truth(false)], ..<_>::default() };
            transition.make_plan(&self.net.places, unbound).expect("there are no variables");
        }
        self.net.transitions.push(transition);
    }

    /// A multiplicity that the transition's inputs so far decide, and that is often zero.
    fn small_count(&mut self, transition: &Transition) -> Expr {
        let nodes = transition.inputs.iter().map(|flow| netfold_model::typed::Node::Bag(&flow.tokens));
        let known: Vec<_> = nodes.flat_map(|node| node.variables()).collect();
        self.usable.retain(|expr| matches!(*expr.op, Op::Var(variable) if known.contains(&variable)));
        self.expr(&Type::bool(), 1)
    }

    fn add_special_arcs(&mut self, transition: &mut Transition) {
        if self.one_in(5) {
            let (place, ty) = self.any_place();
            transition.reads.push(Flow { place, tokens: Bag::token(self.pattern(&ty)) });
        }
        if self.one_in(6) {
            let (place, ty) = self.any_place();
            let tokens = (!self.one_in(3)).then(|| self.bag(&ty, 1));
            transition.inhibitors.push(Inhibitor { place, tokens });
        }
        if self.one_in(10) {
            transition.resets.push(self.any_place().0);
        }
    }

    fn join_fairness_set(&mut self) {
        if self.net.fairness.is_empty() || !self.one_in(3) {
            let strength = if self.one_in(2) { Strength::Strong } else { Strength::Weak };
            self.net.fairness.push((strength, InstanceSet { members: Vec::new() }));
        }
        let member = (TransitionId::new(self.net.transitions.len()), self.expr(&Type::bool(), 1));
        self.net.fairness.last_mut().expect("there is a set").1.members.push(member);
    }

    /// What is given for an input. Without errors, that is at most one token for each one taken.
    fn output(&mut self, input: Flow) -> Option<Flow> {
        let (place, ty) =
            if self.one_in(2) { self.any_place() } else { (input.place, input.tokens.ty.clone()) };
        let tokens = match self.below(12) {
            8 | 9 => return Some(input),
            10 => return None,
            11 if self.shape.errors => self.bag(&ty, 2),
            _ => Bag::token(self.expr(&ty, 3)),
        };
        let is_double = matches!(&*input.tokens.op, BagOp::Scale(times, _) if *times == Expr::unsigned(2));
        Some(Flow { place, tokens: copied(tokens, 1 + u32::from(is_double)) })
    }

    fn fresh_variable(&mut self, ty: &Type) -> Expr {
        let variable = Expr::new(ty.clone(), Op::Var(VarId::new(self.variables.len())));
        self.variables.push(Variable::new(format!("v{}", self.variables.len()), ty.clone()));
        self.usable.push(variable.clone());
        variable
    }
}

fn copied(tokens: Bag, copies: u32) -> Bag {
    if copies == 1 { tokens } else { tokens.times(Expr::unsigned(copies)) }
}
