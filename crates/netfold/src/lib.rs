//! netfold verifies Petri nets: can it deadlock, does this always hold, why not?
//!
//! # Load a model, and ask
//!
//! [`Model::open`] reads a file in any format, or one of the shipped [`examples`]. [`Model::ask`] decides a property
//! in CTL or LTL, or a bound.
//!
//! ```
//! use netfold::{Extent, Model};
//!
//! let model = Model::open("example:philosophers.net")?;
//! assert_eq!(model.ask("AG (eating1 + eating2 <= 1)")?.holds(), Some(true));
//! assert_eq!(model.ask("bound(fork1 + fork2)")?.bound(), Some(Extent::Finite(2)));
//! # Ok::<(), netfold::Error>(())
//! ```
//!
//! # Read the trace
//!
//! Where a run shows the answer, the [`Reply`] tells it in the model's own names. It has been replayed on the model.
//!
//! ```
//! let reply = netfold::Model::open("example:philosophers.net")?.ask("AG !deadlock")?;
//! assert_eq!(reply.holds(), Some(false));
//! let story = reply.story.expect("a run leads to the deadlock");
//! for step in &story.steps {
//!     println!("{}", step.label());
//! }
//! assert_eq!(story.last[0], ("waiting1".into(), "1".into()));
//! # Ok::<(), netfold::Error>(())
//! ```
//!
//! # Build a net
//!
//! ```
//! use netfold::net::{ArcKind, NetBuilder};
//! use netfold::{Error, Model};
//!
//! let mut builder = NetBuilder::new("stove");
//! let (fuel, ash, burn) = (builder.place("fuel", 2), builder.place("ash", 0), builder.transition("burn"));
//! builder.arc(ArcKind::Input, fuel, burn, 1);
//! builder.arc(ArcKind::Output, ash, burn, 1);
//! let model = Model::from(builder.build().map_err(Error::usage)?);
//! assert_eq!(model.ask("AF (ash == 2)")?.holds(), Some(true));
//! # Ok::<(), Error>(())
//! ```
//!
//! # Limit, watch and cancel
//!
//! A [`Budget`] holds the limits on time, memory and threads. Any thread may read its progress or cancel it, and
//! [`watch`] starts one that does. Work that is cut short gives [`Outcome::Unknown`], never a guess.
//!
//! ```
//! use std::time::Duration;
//! use netfold::{Budget, Model, Outcome, Progress, watch};
//!
//! let model = Model::open("example:window.pn")?;
//! let budget = Budget::default().with_timeout(Duration::from_secs(60)).with_threads(2);
//! let observer = |progress: Progress| {
//!     println!("{} {}", progress.count, progress.unit);
//!     if progress.count > 1_000_000 {
//!         budget.cancel();
//!     }
//! };
//! let reply = watch(&budget, Duration::from_millis(100), observer, || model.ask_within("AG !deadlock", &budget))?;
//! if let Outcome::Unknown(limit) = reply.answer.outcome {
//!     println!("unknown: {limit}");
//! }
//! # Ok::<(), netfold::Error>(())
//! ```
//!
//! # The other jobs
//!
//! | Job | Call | Its types |
//! |---|---|---|
//! | Several properties at once; an engine, fairness | [`check`] | [`property`] |
//! | Count the state space | [`states`](fn@states) | [`search`] |
//! | Bounds, liveness, invariants, soundness | [`analyze::Analyzer`], [`Model::soundness`] | [`analyze`] |
//! | A prefix of the unfolding | [`unfold`] | [`unfolding`] |
//! | Random runs and Markov chains | [`simulate`], [`solve`] | [`simulation`] |
//! | Another format, or a picture | [`convert`] | [`files`] |
//! | Save, load and replay runs | [`Model::save_traces`], [`Model::replay`] | [`traces`] |
//! | Any result as the command line's JSON | | [`json`] |

pub mod analyze;
mod ask;
mod check;
pub mod cluster;
mod convert;
pub mod editing;
mod error;
pub mod examples;
mod expanded;
mod findings;
mod graph_file;
pub mod json;
mod load;
pub mod maria;
mod mcc;
mod model;
mod play;
pub mod programs;
mod properties;
mod race;
mod saved;
mod split;
mod states;
mod storage;
mod story;
mod threads;
mod timed;
mod unfold;

pub use ask::{Reply, explanation, watch};
pub use check::{CheckOptions, Checked, Engine, Report, check, check_streaming};
pub use convert::convert;
pub use error::Error;
pub use load::LoadOptions;
pub use model::Model;
pub use netfold_model::{Answer, Budget, Extent, Limit, Outcome, Progress};
pub use play::{simulate, solve};
pub use saved::check_all;
pub use states::states;
pub use unfold::unfold;
// The short paths of items that are documented in their modules.
#[doc(hidden)]
pub use {
    contest::*,
    files::*,
    net::{Directory, Net, NetBuilder, PlaceId, TransitionId},
    property::*,
    search::*,
    simulation::{Game, Simulation, explorer},
    traces::*,
    typed::{Expanded, PnOptions, ThreadIds, expanded, exported},
    unfolding::{PrefixFormat, Unfolded},
};

/// Place/transition nets: building them, their parts and names, and the firing rule.
pub mod net {
    pub use netfold_model::net::*;
    pub use netfold_model::{Directory, Fault, Misfire, Name, PlaceId, Semantics, TransitionId};
}

/// Nets whose tokens have values: their types and expressions, the `.pn` language, and their expansion.
pub mod typed {
    pub use netfold_languages::pn::{Options as PnOptions, Printer, Program};
    pub use netfold_model::typed::*;

    pub use crate::expanded::{Expanded, expanded, exported};
    pub use crate::threads::ThreadIds;
}

/// Properties: where they come from, their formulas, and fairness.
pub mod property {
    pub use netfold_languages::property::{Dialect, Stated};
    pub use netfold_model::{Atom, Event, FairSet, Formula, Global, Linear, Property, Query, Strength};

    pub use crate::properties::{PropertySource, loose_operand};
}

/// Runs of a model, as engines give them and as users read them.
pub mod traces {
    pub use netfold_model::{Ending, Lasso, ReplayError, Step, Trace};

    pub use crate::story::{Change, NamedTrace, Replayed, Story, StoryStep};
}

/// Formats and pictures, and messages that point into a file.
pub mod files {
    pub use netfold_formats::picture::Picture;
    pub use netfold_formats::{AtomicFile, Format, ReadOptions, hierarchy, write_atomically};
    pub use netfold_model::{Diagnostic, InputError, Location, Source};

    pub use crate::convert::{Converted, Target};
}

/// What [`states`](fn@states) takes and gives, where searches keep their states, and what they meet.
pub mod search {
    pub use netfold_disk::Lossy;
    pub use netfold_disk::file::FileError;
    pub use netfold_kernel::IncidentKind;
    pub use netfold_model::Turn;

    pub use crate::findings::{Finding, FindingKind};
    pub use crate::states::{Count, StateSpace, StatesOptions};
    pub use crate::storage::Storage;
}

/// What [`unfold`] takes and gives.
pub mod unfolding {
    pub use netfold_formats::picture::Picture;
    pub use netfold_unfolding::{
        Condition, ConditionId, Cutoff, End, Event, EventId, Options, Order, Prefix, ReadArcs, Size,
    };

    pub use crate::unfold::{PrefixFormat, Unfolded};
}

/// What [`simulate`] and [`solve`] take and give, the chart that plots it, and the token game.
pub mod simulation {
    pub use netfold_formats::picture::{Chart, Curve};
    pub use netfold_simulation::{
        Course, Endings, Estimate, Experiment, Method, Passage, Plan, Question, Report, Solution, Values,
    };

    pub use crate::play::{Game, Simulation, explorer};
}

/// The examinations of the Model Checking Contest.
pub mod contest {
    pub use crate::mcc::{Examination, examine};
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;
