//! When transitions fire.

use std::fmt;

use super::{Net, Priorities};

/// The largest number of ticks in a unit of time, and in a bound. Sums of such numbers are exact in an `f64`.
const MAX_TICKS: f64 = (1u64 << 40) as f64;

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

impl Interval {
    /// From zero on, without a deadline.
    pub const ANY: Self = Self { earliest: 0.0, latest: f64::INFINITY, open_start: false, open_end: true };

    /// From `earliest` to `latest`, with both ends.
    pub fn closed(earliest: f64, latest: f64) -> Self {
        Self { earliest, latest, open_start: false, open_end: latest.is_infinite() }
    }

    /// Whether a transition with this interval may fire as soon as it is enabled.
    pub fn starts_at_once(&self) -> bool {
        self.earliest == 0.0 && !self.open_start
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = if self.open_start { '(' } else { '[' };
        let end = if self.open_end || self.latest.is_infinite() { ')' } else { ']' };
        write!(out, "{start}{}, {}{end}", self.earliest, self.latest)
    }
}

impl Timing {
    /// Whether this can forbid a run that priorities alone allow.
    pub fn restricts_runs(&self) -> bool {
        match self {
            Self::Untimed | Self::Immediate { .. } | Self::Exponential { .. } => false,
            Self::Delay(_) => true,
            Self::Interval(span) => !span.starts_at_once() || span.latest.is_finite(),
        }
    }

    /// The waiting times that are possible.
    pub fn interval(&self) -> Interval {
        match *self {
            Self::Untimed | Self::Exponential { .. } => Interval::ANY,
            Self::Immediate { .. } => Interval::closed(0.0, 0.0),
            Self::Delay(delay) => Interval::closed(delay, delay),
            Self::Interval(span) => span,
        }
    }

    /// Says what is wrong with the numbers, if anything is.
    pub fn check(&self) -> Result<(), String> {
        let positive = |what, value: f64| match (1e-100..=1e100).contains(&value) {
            true => Ok(()),
            false => {
                Err(format!("a {what} must be positive, from 1e-100 to 1e100, and this one is {value:?}"))
            }
        };
        let span = self.interval();
        let is_point = span.earliest == span.latest && !span.open_start && !span.open_end;
        match *self {
            Self::Immediate { weight } => positive("weight", weight),
            Self::Exponential { servers: Servers::Finite(0), .. } => {
                Err("there must be at least one server".to_owned())
            }
            Self::Exponential { rate, .. } => positive("rate", rate),
            _ if !(0.0..f64::INFINITY).contains(&span.earliest) => {
                Err(format!("a delay must be finite and not negative, and this one is {}", span.earliest))
            }
            _ if span.earliest < span.latest || is_point => Ok(()),
            _ => Err(format!("the interval {span} is empty")),
        }
    }
}

impl Net {
    /// Whether any transition has a timing.
    pub fn has_timing(&self) -> bool {
        self.transitions.iter().any(|t| t.timing != Timing::Untimed)
    }

    /// Says why engines cannot follow the time of this net, if they cannot.
    ///
    /// Tools disagree on whether a transition that must still wait holds back those below it. A net in which
    /// that matters is declined.
    pub fn check_timing(&self) -> Result<(), String> {
        if let Some(what) = &self.unfollowed_time {
            return Err(format!("the net has time constraints that netfold does not follow: {what}"));
        }
        for t in &self.transitions {
            t.timing.check().map_err(|why| format!("transition `{}`: {why}", t.name.id))?;
        }
        let waits = |t: &crate::TransitionId| !self[*t].timing.interval().starts_at_once();
        let waiting_superior = match &self.priorities {
            Priorities::None => None,
            Priorities::Levels(levels) => self.transition_ids().filter(waits).find(|t| levels[t.index()] > 0),
            Priorities::Order(above) => above.iter().flatten().copied().find(waits),
        };
        waiting_superior.map_or(Ok(()), |t| {
            Err(format!(
                "transition `{}` outranks another and has the interval {}; under time, netfold follows only \
                 the priority of transitions that may fire at once",
                self[t].name.id,
                self[t].timing.interval()
            ))
        })
    }

    /// The fewest ticks in a unit of time that make every bound a whole number of them, reading each bound
    /// as a fraction: 0.1 is 1/10. `None` if that takes more than 2^40 ticks.
    pub fn ticks_per_unit(&self) -> Option<f64> {
        let spans = self.transitions.iter().map(|t| t.timing.interval());
        let bounds = spans.flat_map(|span| [span.earliest, span.latest]).filter(|bound| bound.is_finite());
        let (mut ticks, mut largest) = (1u128, 1.0f64);
        for bound in bounds {
            let denominator = denominator(bound)?;
            let (mut divisor, mut rest) = (ticks, denominator);
            while rest != 0 {
                (divisor, rest) = (rest, divisor % rest);
            }
            ticks = ticks / divisor * denominator;
            largest = largest.max(bound);
            if ticks as f64 * largest > MAX_TICKS {
                return None;
            }
        }
        Some(ticks as f64)
    }
}

/// The denominator of the first convergent of the value's continued fraction that rounds to the value.
fn denominator(value: f64) -> Option<u128> {
    const ONE: u128 = 1 << 100;
    let (mut dividend, mut divisor) = (ONE, (value.fract() * ONE as f64) as u128);
    let (mut previous, mut current) = (0u128, 1u128);
    while (value * current as f64).round() / current as f64 != value {
        (previous, current) = (current, dividend.checked_div(divisor)? * current + previous);
        (dividend, divisor) = (divisor, dividend % divisor);
        if current as f64 > MAX_TICKS {
            return None;
        }
    }
    Some(current)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_are_read_as_fractions() {
        let values = [0.0, 7.0, 0.1, 2.5, 1.0 / 3.0, 1234.567, 1e-9, 1e-300];
        let expected = [1, 1, 10, 2, 3, 1000, 1_000_000_000].map(Some);
        assert_eq!(values.map(denominator)[..7], expected);
        assert_eq!(denominator(values[7]), None);
    }

    #[test]
    fn senseless_numbers_are_refused() {
        let half_open = Interval { open_end: true, ..Interval::closed(2.0, 2.0) };
        for timing in [
            Timing::Delay(-1.0),
            Timing::Delay(f64::NAN),
            Timing::Interval(half_open),
            Timing::Interval(Interval::closed(3.0, 2.0)),
            Timing::Immediate { weight: 0.0 },
            Timing::Exponential { rate: f64::INFINITY, servers: Servers::Infinite },
            Timing::Exponential { rate: 1.0, servers: Servers::Finite(0) },
        ] {
            assert!(timing.check().is_err(), "{timing:?}");
        }
        assert_eq!(Timing::Delay(0.0).check(), Ok(()));
    }
}
