//! The symbolic engine: sets of markings as multi-valued decision diagrams, built by saturation.
//!
//! A diagram stands or falls with its variable order, so try several of the [`orders`] side by side, and go on
//! with the first [`Diagram`] that is built. None is for an unbounded net: run a search for a pump beside them.

mod agenda;
mod backward;
mod census;
mod collect;
mod diagram;
mod encoding;
mod explain;
mod forest;
mod logic;
mod order;
mod queries;
mod reachable;
mod relation;
mod saturation;
#[cfg(test)]
mod tests;
mod witness;

pub use agenda::accepts;
pub use census::Census;
pub use dashu_int::UBig;
pub use diagram::{Diagram, Order, orders};

/// A limit is boxed so that the results of the recursions stay in registers.
type Result<T> = std::result::Result<T, Box<netfold_model::Limit>>;
