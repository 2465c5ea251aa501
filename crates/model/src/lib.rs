//! What every part of netfold agrees on: nets, properties, answers, budgets and diagnostics.
//!
//! The [`Semantics`] of each model is the reference: plain code that shares nothing with the engines' fast
//! paths, and on which every witness is replayed before a user sees it.

mod answer;
mod budget;
mod diagnostic;
pub mod fairness;
mod ids;
mod lasso;
mod names;
pub mod net;
mod property;
mod pump;
mod semantics;
mod trace;
mod turn;
pub mod typed;

pub use answer::{Answer, Extent, Outcome};
pub use budget::{Budget, Limit, Progress};
pub use diagnostic::{Diagnostic, InputError, Location, Source};
pub use fairness::{FairSet, Strength};
pub use ids::{PlaceId, TransitionId};
pub use lasso::Lasso;
pub use names::{Directory, Name, nearest};
pub use net::{MAX_TOKENS, Net, NetBuilder, Tokens};
pub use property::{Atom, Event, Formula, Global, Linear, MAX_FORMULA_DEPTH, Property, Query};
pub use pump::{PumpFinder, find_pump};
pub use semantics::{Fault, Misfire, Semantics};
pub use trace::{Ending, ReplayError, Step, Trace};
pub use turn::Turn;
