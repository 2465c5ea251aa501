//! Runs of a model, played by a user or by chance, and their measures.

pub mod explorer;
mod game;
mod measures;

pub use game::Game;
pub use measures::{Simulation, simulate, solve};
