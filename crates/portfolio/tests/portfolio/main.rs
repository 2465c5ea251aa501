//! The portfolio against the reference, and the scheduler's promises.

mod answers;
mod scheduler;
