//! The symbolic engine: sets of markings as multi-valued decision diagrams, built by saturation.
//!
//! A diagram stands or falls with its variable order, so [`count`] and [`check`] try several on the threads
//! that they have, and go on with the first that finishes. They do not end on an unbounded net, except by the
//! budget: run a search for a pump beside them.

mod agenda;
mod backward;
mod census;
mod collect;
mod encoding;
mod explain;
mod forest;
mod logic;
mod order;
mod queries;
mod race;
mod reachable;
mod relation;
mod saturation;
#[cfg(test)]
mod tests;
mod witness;

pub use agenda::{accepts, check};
pub use census::{Census, count};
pub use dashu_int::UBig;

/// A limit is boxed so that the results of the recursions stay in registers.
type Result<T> = std::result::Result<T, Box<netfold_model::Limit>>;
