//! What firings do to a graph, worked out by the reference interpreter and then remembered.
//!
//! Most transitions take a few tokens and look at nothing else. What they do then depends only on the shapes of
//! those tokens and on how their ids are related, and the same few situations come up again and again.

use netfold_model::typed::{
    Bag, BagOp, Evaluator, Expr, FIRST_CHILD, Instance, Node, Op, Stage, Transition, TypedNet, Value,
};
use netfold_model::{MAX_TOKENS, PlaceId, Semantics, TransitionId};

use super::graph::Graph;
use super::shapes::Shapes;

/// With more tokens than this, trying every selection costs more than the interpreter's plan.
const MAX_TAKEN: usize = 4;

/// The place of each token that a transition takes, ascending.
pub struct Demand(pub Vec<PlaceId>);

impl Demand {
    /// For each transition its demand, if nothing but the tokens taken bears on it.
    pub fn of_transitions(net: &TypedNet) -> Vec<Option<Self>> {
        let are_free = |place: &netfold_model::typed::Place| {
            place.capacity.is_empty() && !place.is_constant && place.invariant.is_none()
        };
        let is_plain = !net.has_priorities() && net.places.iter().all(are_free);
        net.transitions.iter().map(|transition| Self::of(transition).filter(|_| is_plain)).collect()
    }

    fn of(transition: &Transition) -> Option<Self> {
        // An error in a test would be reported even where the other tokens are missing.
        let is_safe = |stage: &Stage| !matches!(stage, Stage::Test(test) if can_fail(test));
        let is_local =
            transition.reads.is_empty() && transition.inhibitors.is_empty() && transition.resets.is_empty();
        let mut places = Vec::new();
        for flow in &transition.inputs {
            places.extend(std::iter::repeat_n(flow.place, single_tokens(&flow.tokens)?));
        }
        places.sort_unstable();
        let is_small =
            places.len() <= MAX_TAKEN && transition.outputs.iter().all(|flow| !is_scaled(&flow.tokens));
        (is_local && is_small && transition.plan.stages.iter().all(is_safe)).then_some(Self(places))
    }
}

fn single_tokens(bag: &Bag) -> Option<usize> {
    match &*bag.op {
        BagOp::Token(token) if !can_fail(token) => Some(1),
        BagOp::Sum(parts) => parts.iter().map(single_tokens).sum(),
        _ => None,
    }
}

/// Whether a firing may add so many tokens that a place could come to overflow.
fn is_scaled(bag: &Bag) -> bool {
    let is_small = |count: &Expr| count.ty.count() == Some(2) && count.ty.last().int() == 1;
    Node::Bag(bag).descendants().any(|node| {
        matches!(node, Node::Bag(bag) if matches!(&*bag.op, BagOp::Scale(count, _) if !is_small(count)))
    })
}

fn can_fail(expr: &Expr) -> bool {
    Node::Expr(expr).descendants().any(|node| match node {
        Node::Bag(_) => true,
        Node::Expr(expr) => match *expr.op {
            Op::Const(_)
            | Op::Var(_)
            | Op::Not(_)
            | Op::And(_)
            | Op::Or(_)
            | Op::Compare(..)
            | Op::Related(..) => false,
            Op::Field(..) | Op::Successor(_) | Op::Predecessor(_) => false,
            Op::Make(_) | Op::Variant(..) => !expr.ty.ranges().is_empty(),
            _ => true,
        },
    })
}

/// A place with more tokens than this is left to the interpreter, which checks for overflow.
pub const SAFE_TOKENS: u64 = MAX_TOKENS / 2;

/// A firing. Its ids are positions in a list of vertices that is followed by the new children.
pub struct Effect {
    pub transition: TransitionId,
    /// The parent of each child.
    pub parents: Vec<u32>,
    /// The tokens that it leaves behind.
    pub left: Graph,
    /// Its fairness sets, as bits.
    pub fairness: Vec<u64>,
}

impl Effect {
    /// What an instance over anonymous ids does, or its transition if it has an error. `position` finds a vertex
    /// among the `known` ones.
    pub fn of(
        net: &TypedNet,
        Instance { step, result }: Instance,
        (known, position): (usize, &dyn Fn(u32) -> u32),
        shapes: &mut Shapes,
    ) -> Result<Self, TransitionId> {
        let (transition, mut left) = (step.transition, Graph::default());
        let locate = |id: &Value| match *id {
            Value::Variant(id, _) => {
                id.checked_sub(FIRST_CHILD).map_or_else(|| position(id), |nth| known as u32 + nth)
            }
            _ => unreachable!("no expression names a real id"),
        };
        shapes.add_tokens(&result.map_err(|_| transition)?, locate, &mut left);
        let parent = |(_, parent)| Evaluator::new(&step.binding, &[]).value(parent).map(|id| locate(&id));
        let parents = net.transition(transition).births().map(parent).collect::<Result<_, _>>();
        let fairness = fairness_bits(net, &step);
        Ok(Self { transition, parents: parents.map_err(|_| transition)?, left, fairness })
    }
}

pub fn fairness_bits(net: &TypedNet, step: &netfold_model::Step) -> Vec<u64> {
    let mut bits = vec![0; net.fairness.len().div_ceil(64)];
    net.fair_sets(step).into_iter().for_each(|set| bits[set / 64] |= 1 << (set % 64));
    bits
}
