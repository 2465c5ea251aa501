//! Simulation and the solver, against closed forms, the reference semantics and each other.

mod exact;
mod hunt;
mod nets;
mod runs;
