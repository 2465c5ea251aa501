//! The command line, run as users run it.

mod analyze;
mod check;
mod coloured;
mod convert;
mod harness;
mod limits;
mod mcc;
mod replay;
mod simulate;
mod states;
mod timed;
mod unfold;
