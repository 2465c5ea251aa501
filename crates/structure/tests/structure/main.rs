//! Structural results against their definitions, on random nets.

mod expansion;
mod flows;
mod linear;
mod prover;
mod rewrite;
mod sets;
mod state_equation;
