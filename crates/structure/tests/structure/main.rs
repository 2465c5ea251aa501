//! Structural results against their definitions, on random nets.

mod expansion;
mod flows;
mod linear;
mod prover;
mod reduction;
mod rewrite;
mod sets;
mod skeleton;
