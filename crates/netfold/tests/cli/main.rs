//! The command line, run as users run it.

mod analyze;
mod check;
mod cluster;
mod coloured;
mod convert;
mod harness;
mod hierarchy;
mod limits;
mod manual;
mod maria;
mod mcc;
mod pn;
mod portfolio;
mod programs;
mod replay;
mod runs;
mod simulate;
mod states;
mod storage;
mod studio;
mod symbolic;
mod temporal;
mod threads;
mod timed;
mod unfold;
