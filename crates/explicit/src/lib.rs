//! Searches that visit markings one by one, on place/transition and typed nets alike.

pub mod ltl;
pub mod reach;
