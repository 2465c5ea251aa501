//! LTL and fluent LTL.

mod automaton;

pub use automaton::{Automaton, Cube, Edge, MAX_PROPOSITIONS};
