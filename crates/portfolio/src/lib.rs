//! The portfolio: walks, proofs, reductions and the engines, sharing the threads and the memory.
//!
//! A [`Case`] holds questions about one place/transition net, and [`Case::solve`] answers them by whatever technique
//! gets there first. The [`Scheduler`] lets each technique run as if it were alone.

mod case;
mod diagrams;
mod dives;
mod interest;
mod lemmas;
mod pantry;
mod parts;
mod reduced;
mod scheduler;
mod searches;
mod shortcuts;
mod strategy;
mod threads;

pub use case::{Case, Question, Setting};
pub use diagrams::count;
pub use interest::Interest;
pub use scheduler::{Claim, Scheduler, Seat};
pub use strategy::accepts;
pub use threads::spawn;
