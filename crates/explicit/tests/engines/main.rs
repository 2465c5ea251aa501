//! Each search against the reference semantics.

mod automata;
mod ctl;
mod ltl;
mod reach;
mod stubborn;
mod typed_logics;
