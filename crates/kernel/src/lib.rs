//! Packed states, the kernels that compute their successors, and the store that numbers them.

pub mod graph;
mod system;

pub use system::{Incident, IncidentKind, Outgrown, Reading, Stepper, Successors, System, Widened};
