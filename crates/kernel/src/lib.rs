//! Packed states, the kernels that compute their successors, and the store that numbers them.

mod batch;
mod explorer;
pub mod graph;
pub mod hash;
mod interpreted;
mod memory;
mod pt;
mod space;
mod store;
mod system;
#[cfg(test)]
mod tests;
mod threads;
pub mod timed;
mod typed;
pub mod walker;

pub use batch::Batch;
pub use explorer::Explorer;
pub use interpreted::Interpreted;
pub use memory::prefetch;
pub use pt::{exclusive_sets, net_system};
pub use space::{Space, StateId};
pub use system::{Incident, IncidentKind, Outgrown, Reading, Stepper, Successors, System, Widened};
pub use threads::{Growth, ThreadOptions, thread_system};
pub use typed::{Compile, TypedOptions, typed_system};
