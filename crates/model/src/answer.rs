//! What engines give back.

use std::fmt;

use crate::{Limit, PlaceId, Trace, TransitionId};

/// A number that may have no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Extent {
    /// Exactly this.
    Finite(i128),
    /// Larger than every number.
    Infinite,
}

impl fmt::Display for Extent {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finite(value) => value.fmt(out),
            Self::Infinite => out.pad("inf"),
        }
    }
}

/// The result of a query. Work that was cut short gives [`Outcome::Unknown`], never a guess.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The property is true, or false.
    Verdict(bool),
    /// The value of a bound.
    Bound(Extent),
    /// Not decided, for this reason.
    Unknown(Limit),
}

/// An outcome with its evidence.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// The result.
    pub outcome: Outcome,
    /// The engine that gave it, in one lower-case word.
    pub engine: &'static str,
    /// The run that shows it, where one does.
    pub trace: Option<Trace>,
    /// Why it is so, in a clause such as "all 243 reachable markings were searched".
    pub reason: Option<String>,
    /// The places that the answer is about, such as the stable ones.
    pub places: Vec<PlaceId>,
    /// The transitions that the answer is about, such as the dead ones.
    pub transitions: Vec<TransitionId>,
}

impl Answer {
    /// An answer without evidence.
    pub fn new(engine: &'static str, outcome: Outcome) -> Self {
        Self { outcome, engine, trace: None, reason: None, places: Vec::new(), transitions: Vec::new() }
    }

    /// Adds the run that shows the outcome.
    pub fn with_trace(self, trace: Trace) -> Self {
        Self { trace: Some(trace), ..self }
    }

    /// Adds the reason.
    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }

    /// Whether the outcome is known.
    pub fn is_decided(&self) -> bool {
        !matches!(self.outcome, Outcome::Unknown(_))
    }
}
