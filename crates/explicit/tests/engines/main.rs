//! Each search against the reference semantics.

mod automata;
mod reach;
