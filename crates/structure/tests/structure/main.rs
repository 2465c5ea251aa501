//! Structural results against their definitions, on random nets.

mod flows;
mod linear;
mod sets;
