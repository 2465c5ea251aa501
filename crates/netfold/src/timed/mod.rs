//! Models with time: the firing times of their runs, and verdicts on their state classes.

mod classes;
mod flat;

use netfold_kernel::Interpreted;
use netfold_kernel::timed::{Cursor, schedule};
use netfold_model::net::Timing;
use netfold_model::{Budget, Ending, Net, ReplayError, Trace};

use crate::model::Kind;
use crate::{Error, Finding, Model, findings};
pub(crate) use classes::{answer_by_classes, count_classes};
pub(crate) use flat::Flat;

/// Whether a trace claims more than its stated times show.
fn needs_classes(trace: &Trace) -> bool {
    trace.times.is_empty() || matches!(trace.ending, Ending::Loop(_) | Ending::Pump(_))
}

impl Model {
    fn timings(&self) -> Vec<Timing> {
        match &self.kind {
            Kind::Net(net) => net.transitions().iter().map(|t| t.timing).collect(),
            Kind::Typed(net, ..) => net.transitions.iter().map(|t| t.timing).collect(),
        }
    }

    /// Whether the model says anything about time.
    pub fn has_timing(&self) -> bool {
        self.time_restricts_runs() || self.timings().iter().any(|&timing| timing != Timing::Untimed)
    }

    /// Whether time can forbid runs that the model has without it. Its states are then state classes.
    pub fn time_restricts_runs(&self) -> bool {
        self.as_net()
            .map_or_else(|| self.timings().iter().any(Timing::restricts_runs), Net::time_restricts_runs)
    }

    /// Refuses a model whose time constraints netfold cannot follow along this trace.
    pub fn check_timing(&self, trace: &Trace, budget: &Budget) -> Result<(), Error> {
        let flat = self.time_restricts_runs().then(|| Flat::new(self, budget)).transpose()?;
        if let Some(flat) = flat.filter(|_| needs_classes(trace)) {
            Cursor::new(flat.net())?;
        }
        Ok(())
    }

    /// What the model's own assertions and expressions report where a run ends, or first cannot go on.
    pub(crate) fn findings_on(&self, mut trace: Trace, budget: &Budget) -> Vec<Finding> {
        let Kind::Typed(net) = &self.kind else { return Vec::new() };
        let last = trace.replay(&**net, |_| ()).or_else(|error| {
            trace.steps.truncate(error.step);
            trace.times.truncate(error.step);
            trace.ending = Ending::Stop;
            trace.replay(&**net, |_| ())
        });
        let reference = Interpreted::new(net.clone(), None, budget);
        let problem =
            last.ok().and_then(|marking| findings::problems(&reference, &marking).into_iter().next());
        Vec::from_iter(problem.map(|seen| seen.finding(net, 1, Some(trace))))
    }

    /// Gives a witness its earliest times, where time restricts runs, or says why it has none.
    pub(crate) fn put_times(&self, witness: &mut Option<Trace>) -> Result<(), String> {
        let Some(trace) = witness.as_mut().filter(|_| self.time_restricts_runs()) else { return Ok(()) };
        trace.times = self.firing_times(trace).map_err(|error| error.reason)?;
        if trace.times.len() != trace.steps.len() {
            return Err("the run has no firing times".to_owned());
        }
        // Now that the trace states its times, this checks them by the reference rule.
        self.firing_times(trace).map(drop).map_err(|error| error.reason)
    }

    /// The firing times of a run that the model has without time: those that it states, once checked, or else
    /// the earliest ones where time restricts runs. Timing that [`Self::check_timing`] refuses is not checked.
    pub(crate) fn firing_times(&self, trace: &Trace) -> Result<Vec<f64>, ReplayError> {
        let (budget, is_restricted) = (Budget::default(), self.time_restricts_runs());
        let is_checked =
            !trace.steps.is_empty() && (is_restricted || !trace.times.is_empty() && self.has_timing());
        let Some(Ok(flat)) = is_checked.then(|| Flat::new(self, &budget)) else {
            return Ok(trace.times.clone());
        };
        let flaw = |step, reason: String| ReplayError { step, reason };
        let run = flat.expansion().map_or_else(|| Some(trace.clone()), |typed| typed.expanded_trace(trace));
        let run = run.ok_or_else(|| flaw(0, "the run passes a marking with an error".to_owned()))?;
        let net = flat.net();
        if is_restricted && needs_classes(&run) {
            let mut cursor = Cursor::new(net).map_err(|limit| flaw(0, limit.to_string()))?;
            if let Some(index) = run.steps.iter().position(|step| !cursor.fire(step.transition)) {
                let why = "the time of another transition runs out first";
                return Err(flaw(index, format!("step {} cannot fire: {why}", index + 1)));
            }
            if let Ending::Loop(from) | Ending::Pump(from) = run.ending
                && !cursor.repeats(&run.steps[from..])
            {
                return Err(flaw(
                    run.steps.len(),
                    "time is not shown to let the steps repeat for ever".to_owned(),
                ));
            }
        }
        if run.times.is_empty() {
            return Ok(schedule(net, &run, &budget).ok().flatten().unwrap_or_default());
        }
        net.check_times(&run).map(|()| run.times)
    }
}
