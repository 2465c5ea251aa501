//! The order in which a transition's variables are bound, fixed ahead of time.
//!
//! Input arcs are split into single tokens. A token whose variables are all known is looked up at once, and a
//! gate is tested as soon as its variables are known, in the order written. Otherwise the token with the
//! fewest candidates binds more variables. The idea is that of M. Mäkelä, "Optimising enabling tests and
//! unfoldings of algebraic system nets" (2001); the order here is greedy where his is an exhaustive search.

use super::{Arith, Bag, BagOp, Compare, Expr, Node, Op, Place, Transition, Type, VarId};
use crate::PlaceId;

/// The nested loops that find a transition's enabled instances. After the last stage come its inhibitors,
/// its choices and its firing. An evaluation error in a stage drops that partial binding alone.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The type of each variable: the transition's own, then those that hold parts of tokens until the
    /// expressions that they must equal can be evaluated.
    pub slots: Vec<Type>,
    /// The stages, outermost first.
    pub stages: Vec<Stage>,
}

/// One step of a [`Plan`]. What a stage takes is not there for later stages that take, nor what it reads for
/// later ones that read.
#[derive(Clone, Debug)]
pub enum Stage {
    /// Evaluates `count`. If it is zero, goes on and binds nothing. Otherwise goes on for each distinct value,
    /// ascending, of which that many are left and which matches the pattern.
    Match {
        /// The place.
        place: PlaceId,
        /// Whether the tokens are read and not taken.
        is_read: bool,
        /// How many tokens of one value; a leaf, which is not negative.
        count: Expr,
        /// What the value must look like.
        pattern: Pattern,
    },
    /// Goes on if all these tokens are left.
    Require {
        /// The place.
        place: PlaceId,
        /// Whether the tokens are read and not taken.
        is_read: bool,
        /// The tokens.
        tokens: Bag,
    },
    /// Goes on for each value of the variable's type, ascending.
    Enumerate(VarId),
    /// Goes on if a Boolean expression is true.
    Test(Expr),
}

/// What a token must look like. Parts are matched from left to right, up to the first that differs.
#[derive(Clone, Debug)]
pub enum Pattern {
    /// Any value of the variable's type, to which the variable, so far unbound, is bound.
    Bind(VarId),
    /// The variable's value; or, if tokens of multiplicity zero have left it unbound, as [`Self::Bind`].
    Unify(VarId),
    /// The value of an expression, which mentions no variable that this stage binds.
    Equal(Expr),
    /// A structure, array or buffer with exactly these items.
    Items(Vec<Pattern>),
    /// A union with this component active.
    Variant(usize, Box<Pattern>),
}

/// What becomes of a variable that no input token binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unbound {
    /// It is an error, as in `.pn` models.
    Refuse,
    /// It takes every value of its type, as in symmetric nets.
    Enumerate,
}

impl Transition {
    /// Fixes the binding order, or gives a variable that nothing binds.
    pub fn make_plan(&mut self, places: &[Place], unbound: Unbound) -> Result<(), VarId> {
        let mut planner = Planner {
            plan: Plan { slots: self.variables.iter().map(|v| v.ty.clone()).collect(), stages: Vec::new() },
            status: vec![Status::Free; self.variables.len()],
            ..Planner::default()
        };
        for (flows, is_read) in [(&self.inputs, false), (&self.reads, true)] {
            for flow in flows {
                planner.split(flow.place, is_read, Expr::unsigned(1), &flow.tokens);
            }
        }
        // A gate without variables is an assertion such as `undefined`, which speaks of enabled instances.
        let (assertions, gates): (Vec<_>, Vec<_>) = (self.gates.iter().cloned().map(Gate::new))
            .partition(|gate| gate.variables.is_empty() && gate.test.as_const().is_none());
        planner.gates = gates;
        let mut is_chosen = vec![false; self.variables.len()];
        self.choices.iter().for_each(|choice| is_chosen[choice.variable.index()] = true);
        loop {
            planner.settle();
            if let Some(best) = planner.best_binder(places) {
                let demand = planner.demands.remove(best);
                planner.emit(demand);
                continue;
            }
            // What tokens mention comes first, so that they prune the rest.
            let wanted = planner.demands.iter().flat_map(|demand| demand.variables.iter().copied());
            let mut wanted = wanted.chain(VarId::all(self.variables.len()));
            let free = wanted.find(|v| planner.status[v.index()] == Status::Free && !is_chosen[v.index()]);
            match free {
                Some(variable) if unbound == Unbound::Refuse => return Err(variable),
                Some(variable) => {
                    planner.status[variable.index()] = Status::Bound;
                    planner.plan.stages.push(Stage::Enumerate(variable));
                }
                None => break,
            }
        }
        for demand in std::mem::take(&mut planner.demands) {
            planner.emit(demand);
        }
        planner
            .plan
            .stages
            .extend(planner.gates.into_iter().chain(assertions).map(|gate| Stage::Test(gate.test)));
        self.plan = planner.plan;
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Free,
    /// Bound unless a multiplicity was zero.
    Perhaps,
    Bound,
}

struct Gate {
    test: Expr,
    variables: Vec<VarId>,
}

impl Gate {
    fn new(test: Expr) -> Self {
        Self { variables: Node::Expr(&test).variables(), test }
    }
}

/// Tokens that a place must hold.
struct Demand {
    place: PlaceId,
    is_read: bool,
    count: Expr,
    tokens: Bag,
    variables: Vec<VarId>,
    count_variables: Vec<VarId>,
    bindable: Vec<VarId>,
}

#[derive(Default)]
struct Planner {
    plan: Plan,
    status: Vec<Status>,
    demands: Vec<Demand>,
    gates: Vec<Gate>,
}

impl Planner {
    fn split(&mut self, place: PlaceId, is_read: bool, count: Expr, tokens: &Bag) {
        let mut bindable = Vec::new();
        match &*tokens.op {
            _ if count.as_const().is_some_and(|count| count.int() == 0) => return,
            BagOp::Sum(parts) => {
                return parts.iter().for_each(|part| self.split(place, is_read, count.clone(), part));
            }
            BagOp::Scale(times, inner) => return self.split(place, is_read, product(count, times), inner),
            BagOp::Token(token) => find_bindable(token, &mut bindable),
            _ => {}
        }
        bindable.sort_unstable();
        bindable.dedup();
        let count_variables = Node::Expr(&count).variables();
        let variables = [&count_variables[..], &Node::Bag(tokens).variables()].concat();
        let tokens = tokens.clone();
        self.demands.push(Demand { place, is_read, count, tokens, variables, count_variables, bindable });
    }

    /// Whether the variables have the values that they will keep.
    fn are_final(&self, variables: &[VarId]) -> bool {
        variables.iter().all(|variable| match self.status[variable.index()] {
            Status::Free => false,
            Status::Perhaps => !self.demands.iter().any(|demand| demand.bindable.contains(variable)),
            Status::Bound => true,
        })
    }

    /// Emits every gate and token that binds nothing.
    fn settle(&mut self) {
        for gate in std::mem::take(&mut self.gates) {
            if self.are_final(&gate.variables) {
                self.plan.stages.push(Stage::Test(gate.test));
            } else {
                self.gates.push(gate);
            }
        }
        let is_ready: Vec<_> = self.demands.iter().map(|demand| self.are_final(&demand.variables)).collect();
        let mut is_ready = is_ready.into_iter();
        let mut ready: Vec<_> = self.demands.extract_if(.., |_| is_ready.next() == Some(true)).collect();
        // Those that cannot fail go first, so that a disabled instance reports no error.
        ready.sort_by_cached_key(|demand| {
            let parts =
                Node::Expr(&demand.count).descendants().chain(Node::Bag(&demand.tokens).descendants());
            parts.into_iter().any(|node| matches!(node, Node::Expr(expr) if !is_harmless(expr)))
        });
        ready.into_iter().for_each(|demand| self.emit(demand));
    }

    fn best_binder(&self, places: &[Place]) -> Option<usize> {
        let cost = |demand: &Demand| {
            let unknown = || demand.bindable.iter().filter(|v| self.status[v.index()] != Status::Bound);
            unknown().next().filter(|_| self.are_final(&demand.count_variables))?;
            let sizes = unknown().map(|v| self.plan.slots[v.index()].count().unwrap_or(u128::MAX));
            let most = places[demand.place.index()].most_tokens().map_or(u128::MAX, u128::from);
            let is_blind = unknown().count() == demand.bindable.len() && most > 1;
            // A part that cannot be evaluated yet matches anything, so it filters nothing.
            let is_early = |v: &VarId| self.status[v.index()] == Status::Free && !demand.bindable.contains(v);
            let defers = most > 1 && demand.variables.iter().any(is_early);
            Some((
                demand.count.as_const().is_none(),
                is_blind,
                defers,
                sizes.fold(1, u128::saturating_mul).min(most),
            ))
        };
        self.demands
            .iter()
            .enumerate()
            .filter_map(|(at, demand)| Some((cost(demand)?, at)))
            .min()
            .map(|best| best.1)
    }

    fn emit(&mut self, demand: Demand) {
        let Demand { place, is_read, count, tokens, bindable, .. } = demand;
        let BagOp::Token(token) = &*tokens.op else {
            let tokens = if count == Expr::unsigned(1) { tokens } else { tokens.times(count) };
            return self.plan.stages.push(Stage::Require { place, is_read, tokens });
        };
        let unknown: Vec<_> =
            bindable.into_iter().filter(|v| self.status[v.index()] != Status::Bound).collect();
        let pattern = self.pattern(token, &count, &unknown, &mut Vec::new());
        let status = if count.as_const().is_some() { Status::Bound } else { Status::Perhaps };
        unknown.iter().for_each(|variable| self.status[variable.index()] = status);
        self.plan.stages.push(Stage::Match { place, is_read, count, pattern });
    }

    fn pattern(&mut self, token: &Expr, count: &Expr, unknown: &[VarId], seen: &mut Vec<VarId>) -> Pattern {
        let variables = Node::Expr(token).variables();
        if self.are_final(&variables) && !variables.iter().any(|variable| unknown.contains(variable)) {
            return Pattern::Equal(token.clone());
        }
        match &*token.op {
            Op::Var(variable) if !seen.contains(variable) => {
                seen.push(*variable);
                let is_free = self.status[variable.index()] == Status::Free;
                if is_free { Pattern::Bind(*variable) } else { Pattern::Unify(*variable) }
            }
            Op::Make(items) => {
                Pattern::Items(items.iter().map(|item| self.pattern(item, count, unknown, seen)).collect())
            }
            Op::Variant(tag, payload) => {
                Pattern::Variant(*tag, Box::new(self.pattern(payload, count, unknown, seen)))
            }
            _ => {
                let slot = VarId::new(self.plan.slots.len());
                self.plan.slots.push(token.ty.clone());
                let mut test =
                    Expr::compare(Compare::Eq, Expr::new(token.ty.clone(), Op::Var(slot)), token.clone());
                if count.as_const().is_none() {
                    let is_skipped = Expr::compare(Compare::Eq, count.clone(), Expr::unsigned(0));
                    test = Expr::new(Type::bool(), Op::Or(vec![is_skipped, test]));
                }
                self.gates.push(Gate { test, variables });
                Pattern::Bind(slot)
            }
        }
    }
}

fn find_bindable(token: &Expr, found: &mut Vec<VarId>) {
    match &*token.op {
        Op::Var(variable) => found.push(*variable),
        Op::Make(items) => items.iter().for_each(|item| find_bindable(item, found)),
        Op::Variant(_, payload) => find_bindable(payload, found),
        _ => {}
    }
}

fn is_harmless(expr: &Expr) -> bool {
    matches!(
        *expr.op,
        Op::Const(_) | Op::Var(_) | Op::Make(_) | Op::Variant(..) | Op::Successor(_) | Op::Predecessor(_)
    )
}

/// The multiplicity of `outer#(inner#token)`, in which `inner` is evaluated only if `outer` is not zero.
fn product(outer: Expr, inner: &Expr) -> Expr {
    let number = |expr: &Expr| expr.as_const().and_then(|value| u32::try_from(value.int()).ok());
    if number(&outer) == Some(1) {
        return inner.clone();
    }
    if let Some(product) = number(&outer).zip(number(inner)).and_then(|(a, b)| a.checked_mul(b)) {
        return Expr::unsigned(product);
    }
    let product =
        Expr::new(Type::unsigned(), Op::Arith(Arith::Mul, outer.clone(), inner.clone())).at(inner.span);
    let is_needed = Expr::compare(Compare::Ne, outer, Expr::unsigned(0));
    Expr::new(Type::unsigned(), Op::Select(is_needed, vec![Expr::unsigned(0), product]))
}
