//! The command line, run as users run it.

mod check;
mod harness;
mod limits;
mod mcc;
mod replay;
mod states;
