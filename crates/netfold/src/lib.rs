//! netfold as a library: load a model, ask, and get answers whose evidence was checked.
//!
//! ```
//! use netfold::{Budget, CheckOptions, LoadOptions, Model, Outcome, PropertySource, check};
//!
//! let net = "pl fuel (2)\ntr burn fuel -> ash";
//! let model = Model::read("stove.net", net.into(), &LoadOptions::default())?;
//! let asked = model.properties(&[PropertySource::Text("AG !deadlock".into())])?;
//! let report = check(&model, &asked, &CheckOptions::default(), &Budget::default())?;
//! let answer = &report.results[0].answer;
//! assert_eq!(answer.outcome, Outcome::Verdict(false));
//! assert_eq!(answer.trace.as_ref().map(|trace| trace.steps.len()), Some(2));
//! # Ok::<(), netfold::Error>(())
//! ```

pub mod analyze;
mod check;
pub mod cluster;
mod convert;
pub mod editing;
mod error;
pub mod examples;
mod expanded;
mod findings;
mod graph_file;
mod load;
pub mod maria;
mod mcc;
mod model;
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

pub use check::{CheckOptions, Checked, Engine, Report, check, check_streaming};
pub use convert::{Converted, Target, convert};
pub use error::Error;
pub use expanded::{Expanded, expanded, exported};
pub use findings::{Finding, FindingKind};
pub use load::LoadOptions;
pub use mcc::{Examination, examine};
pub use model::Model;
pub use netfold_disk::Lossy;
pub use netfold_formats::picture::Picture;
pub use netfold_formats::{Format, ReadOptions, hierarchy, write_atomically};
pub use netfold_languages::pn::Options as PnOptions;
pub use netfold_languages::property::Stated;
pub use netfold_model::Location;
pub use netfold_model::{
    Answer, Budget, Diagnostic, Directory, Ending, Extent, FairSet, Formula, Global, InputError, Limit,
    Linear, Net, NetBuilder, Outcome, PlaceId, Progress, Property, Query, ReplayError, Source, Step,
    Strength, Trace, TransitionId, net,
};
pub use properties::PropertySource;
pub use saved::check_all;
pub use states::{Count, StateSpace, StatesOptions, states};
pub use storage::Storage;
pub use story::{Change, NamedTrace, Story, StoryStep};
pub use threads::ThreadIds;
pub use timed::{Game, Simulation, explorer, simulate, solve};
pub use unfold::{PrefixFormat, Unfolded, unfold};

/// What [`unfold`] takes and gives.
pub mod unfolding {
    pub use netfold_formats::picture::Picture;
    pub use netfold_unfolding::{
        Condition, ConditionId, Cutoff, End, Event, EventId, Options, Order, Prefix, ReadArcs, Size,
    };
}

/// What [`simulate`] and [`solve`] take and give, and the chart that plots it.
pub mod simulation {
    pub use netfold_formats::picture::{Chart, Curve};
    pub use netfold_simulation::{
        Course, Endings, Estimate, Experiment, Method, Passage, Plan, Question, Report, Solution, Values,
    };
}
