//! Each search against the reference semantics.

mod automata;
mod behaviour;
mod ctl;
mod dive;
mod ltl;
mod reach;
mod stubborn;
mod typed_logics;
