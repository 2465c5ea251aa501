//! How fast, how often, how long: random runs of a net with their statistics, and its Markov chain.
//!
//! A [`Walker`] is the token game at a constant cost for each step. [`simulate`] drives one by chance or by
//! time, many times over, and [`solve`] computes the same measures exactly.

mod hunt;
mod markov;
mod rate;
mod runs;
mod statistics;

pub use hunt::{Hunt, Quarry};
pub use markov::{Method, Passage, Question, Solution, Values, solve};
pub use netfold_kernel::walker::{Observer, Rules, Walker};
pub use runs::{Course, Endings, Experiment, Frame, Plan, Report, Subject, simulate};
pub use statistics::Estimate;
