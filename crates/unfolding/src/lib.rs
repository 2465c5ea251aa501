//! Unfoldings: the runs of a net as one partial order, and questions about it.
//!
//! [`unfold`] builds a complete finite prefix of the unfolding of a bounded net with read arcs. [`check`]
//! answers reachability questions by SAT on such a prefix while it grows.
//!
//! ```
//! use netfold_model::{Budget, NetBuilder, net::ArcKind};
//! use netfold_unfolding::{End, Options, unfold};
//!
//! // Forty lamps have 2^40 markings, and a prefix of forty events.
//! let mut builder = NetBuilder::new("lamps");
//! for lamp in 0..40 {
//!     let (off, on) = (builder.place(format!("off{lamp}"), 1), builder.place(format!("on{lamp}"), 0));
//!     let switch = builder.transition(format!("switch{lamp}"));
//!     builder.arc(ArcKind::Input, off, switch, 1);
//!     builder.arc(ArcKind::Output, on, switch, 1);
//! }
//! let unfolding = unfold(&builder.build().unwrap(), &Options::default(), &Budget::default()).unwrap();
//! assert_eq!((unfolding.prefix.size().events, unfolding.end), (40, End::Complete));
//! ```

mod build;
mod encoding;
mod options;
mod prefix;
mod query;
mod table;
#[cfg(test)]
mod tests;

pub use build::{End, Unfolding, unfold};
pub use options::{Options, Order, ReadArcs};
pub use prefix::{Condition, ConditionId, Cutoff, Event, EventId, Prefix, Size};
pub use query::check;

/// An index that stands for nothing.
const NONE: u32 = u32::MAX;
