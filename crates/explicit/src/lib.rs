//! Searches that visit markings one by one, on place/transition and typed nets alike.

pub mod ctl;
pub mod ltl;
mod partial;
pub mod reach;
pub mod stubborn;

pub use partial::Findings;

/// The name under which these searches answer.
pub const ENGINE: &str = "explicit";
