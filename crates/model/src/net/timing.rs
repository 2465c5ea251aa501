//! When transitions fire.

/// The time that a transition waits once it is enabled.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Timing {
    /// Nothing is said.
    #[default]
    Untimed,
    /// No time: it outranks every transition that is not immediate.
    Immediate {
        /// Its share of the chance among immediate transitions that may fire.
        weight: f64,
    },
    /// Exactly this long.
    Delay(f64),
    /// Any time in an interval.
    Interval(Interval),
    /// An exponentially distributed time.
    Exponential {
        /// Firings in a unit of time, for each busy server.
        rate: f64,
        /// How many firings can be under way at once.
        servers: Servers,
    },
}

/// An interval of waiting times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The lower end.
    pub earliest: f64,
    /// The upper end, which may be infinite.
    pub latest: f64,
    /// Whether the lower end is left out.
    pub open_start: bool,
    /// Whether the upper end is left out.
    pub open_end: bool,
}

/// How many firings of one transition can be under way at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Servers {
    /// At most this many.
    Finite(u32),
    /// As many as the marking enables.
    Infinite,
}

impl Timing {
    /// Whether this can forbid a run that priorities alone allow.
    pub fn restricts_runs(&self) -> bool {
        match self {
            Self::Untimed | Self::Immediate { .. } | Self::Exponential { .. } => false,
            Self::Delay(_) => true,
            Self::Interval(span) => span.earliest > 0.0 || span.open_start || span.latest.is_finite(),
        }
    }
}
