//! A quick proof that a typed net is bounded, which spares the search its looks for a pump.

use netfold_model::typed::{Bag, BagOp, Flow, TypedNet};

/// Whether no transition can add to the tokens on the places that have no capacity.
pub fn is_evidently_bounded(net: &TypedNet) -> bool {
    let sizes = |flows: &[Flow]| {
        let unlimited = flows.iter().filter(|flow| net.place(flow.place).most_tokens().is_none());
        sum(unlimited.map(|flow| &flow.tokens))
    };
    net.transitions.iter().all(|transition| {
        let (taken, given) = (sizes(&transition.inputs).0, sizes(&transition.outputs).1);
        given <= taken && given < u64::MAX
    })
}

fn sum<'a>(bags: impl Iterator<Item = &'a Bag>) -> (u64, u64) {
    bags.map(size).fold((0, 0), |sum, size| (sum.0.saturating_add(size.0), sum.1.saturating_add(size.1)))
}

/// The fewest and the most tokens that an expression gives.
fn size(bag: &Bag) -> (u64, u64) {
    match &*bag.op {
        BagOp::Const(tokens) => (tokens.total(), tokens.total()),
        BagOp::Token(_) => (1, 1),
        BagOp::Sum(parts) => sum(parts.iter()),
        BagOp::Scale(times, tokens) => {
            let bounds = times
                .as_const()
                .map_or_else(|| [times.ty.first(), times.ty.last()], |n| [n.clone(), n.clone()]);
            let ([low, high], (fewest, most)) = (bounds.map(|bound| bound.int().max(0) as u64), size(tokens));
            (fewest.saturating_mul(low), most.saturating_mul(high))
        }
        BagOp::Place(_) => (0, u64::MAX),
        BagOp::Minus(a, _) | BagOp::Intersect(a, _) => (0, size(a).1),
        BagOp::ForEach { source, body, .. } => (0, size(source).1.saturating_mul(size(body).1)),
    }
}
