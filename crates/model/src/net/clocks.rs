//! The reference rule of time.
//!
//! A transition's clock starts when the tokens enable it. The clock is dropped when the transition fires, and
//! when it is disabled, even if only between the taking and the producing of another firing. A transition
//! fires with its clock in its interval, and no clock passes the end of its interval.

use super::Net;
use crate::{Misfire, ReplayError, Semantics, Trace, TransitionId};

/// The life of one clock. Moment 0 is the start of the run, and moment `n` its `n`th firing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    /// The transition that waits.
    pub transition: TransitionId,
    /// The moment at which the clock starts.
    pub from: usize,
    /// The moment at which it is dropped, or the last one of the run.
    pub until: usize,
    /// Whether the wait ends with the transition's own firing.
    pub fires: bool,
}

impl Net {
    /// The clocks of a run, in the order in which they end.
    pub fn waits(&self, trace: &Trace) -> Result<Vec<Wait>, ReplayError> {
        let mut neighbours = vec![Vec::new(); self.places.len()];
        for t in self.transition_ids() {
            self.touches(t).iter().for_each(|touch| neighbours[touch.place.index()].push(t));
        }
        let mut marking = self.initial();
        let mut started: Vec<_> =
            self.transition_ids().map(|t| self.is_enabled(&marking, t).then_some(0)).collect();
        let mut waits = Vec::new();
        for (index, step) in trace.steps.iter().enumerate() {
            let (fired, until) = (step.transition, index + 1);
            let written = self.written_places(fired);
            let affected = || written.iter().flat_map(|place| &neighbours[place.index()]).chain([&fired]);
            let mut drop_clocks = |marking: &[u64]| {
                for &transition in affected().filter(|&&t| t == fired || !self.is_enabled(marking, t)) {
                    if let Some(from) = started[transition.index()].take() {
                        waits.push(Wait { transition, from, until, fires: transition == fired });
                    }
                }
            };
            let before: Vec<_> = written.iter().map(|place| marking[place.index()]).collect();
            if self.is_enabled(&marking, fired) {
                self[fired].inputs.iter().for_each(|arc| marking[arc.place.index()] -= arc.weight);
                self[fired].resets.iter().for_each(|place| marking[place.index()] = 0);
                drop_clocks(&marking);
                written.iter().zip(before).for_each(|(place, tokens)| marking[place.index()] = tokens);
            }
            self.fire(&mut marking, step).map_err(|misfire| {
                let (Misfire::Disabled(why) | Misfire::Fault(crate::Fault(why))) = misfire;
                ReplayError { step: index, reason: format!("step {until} cannot fire: {why}") }
            })?;
            drop_clocks(&marking);
            for &t in affected().filter(|&&t| self.is_enabled(&marking, t)) {
                started[t.index()].get_or_insert(until);
            }
        }
        let until = trace.steps.len();
        waits.extend(
            self.transition_ids()
                .zip(started)
                .filter_map(|(transition, from)| Some(Wait { transition, from: from?, until, fires: false })),
        );
        Ok(waits)
    }

    /// Checks the firing times of a trace. Times that differ only by the rounding of an `f64` count as equal.
    pub fn check_times(&self, trace: &Trace) -> Result<(), ReplayError> {
        let flaw = |step: usize, why| ReplayError { step, reason: format!("step {} {why}", step + 1) };
        if trace.times.len() != trace.steps.len() {
            return Err(flaw(trace.times.len().min(trace.steps.len()), "has no time".to_owned()));
        }
        let times: Vec<_> = [0.0].into_iter().chain(trace.times.iter().copied()).collect();
        if let Some(step) = times.windows(2).position(|pair| !(pair[0]..f64::INFINITY).contains(&pair[1])) {
            return Err(flaw(step, format!("is at time {}, after time {}", times[step + 1], times[step])));
        }
        let flaws = self.waits(trace)?.into_iter().filter_map(|Wait { transition, from, until, fires }| {
            let (span, name) = (self[transition].timing.interval(), &self[transition].name.id);
            let compare = |now: f64, bound: f64| {
                let excess = now - times[from] - bound;
                if excess.abs() <= 4.0 * f64::EPSILON * now { 0.0 } else { excess }
            };
            let is_late =
                |now| compare(now, span.latest) > 0.0 || span.open_end && compare(now, span.latest) == 0.0;
            let margin = compare(times[until], span.earliest);
            let (moment, how) = if is_late(times[until]) {
                (from + times[from..=until].partition_point(|&now| !is_late(now)), "late")
            } else if fires && (margin < 0.0 || span.open_start && margin == 0.0) {
                (until, "early")
            } else {
                return None;
            };
            let (now, since) = (times[moment], times[from]);
            let why = format!("`{name}` is enabled since time {since} and has the interval {span}");
            Some(flaw(moment.saturating_sub(1), format!("comes too {how} at time {now}: {why}")))
        });
        flaws.min_by_key(|flaw| flaw.step).map_or(Ok(()), Err)
    }
}
