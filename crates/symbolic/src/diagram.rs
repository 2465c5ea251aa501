//! The reachable markings of a net, as the other crates see them.

use netfold_model::{Budget, Limit, Net};

use crate::encoding::Variable;
use crate::order;
use crate::reachable::Reachable;

/// The variables of a diagram, from the bottom up.
#[derive(Clone, Debug)]
pub struct Order(Vec<Variable>);

/// The orders worth trying on a net, the most promising first. There is at least one.
pub fn orders(net: &Net, budget: &Budget) -> Result<Vec<Order>, Limit> {
    Ok(order::candidates(net, budget)?.into_iter().map(Order).collect())
}

/// All reachable markings of a net, whose time constraints are ignored.
pub struct Diagram<'a>(pub(crate) Reachable<'a>);

impl<'a> Diagram<'a> {
    /// Builds it. This and all later work recurse once for each place, and need 4 KiB of stack for each.
    pub fn new(net: &'a Net, order: &Order, budget: &Budget) -> Result<Self, Limit> {
        Reachable::new(net, order.0.clone(), budget).map(Self).map_err(|limit| *limit)
    }
}
