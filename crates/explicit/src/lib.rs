//! Searches that visit markings one by one, on place/transition and typed nets alike.

pub mod behaviour;
pub mod coverability;
pub mod ctl;
pub mod dive;
pub mod ltl;
mod partial;
pub mod reach;
pub mod stubborn;

/// The name under which these searches answer.
pub const ENGINE: &str = "explicit";
