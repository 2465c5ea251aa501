//! The sums over runs, and the report that they make.

use netfold_kernel::IncidentKind;
use netfold_model::{Limit, Trace};

use super::Experiment;
use super::meter::End;
use super::player::Halt;
use crate::Estimate;
use crate::statistics::{Confidence, Moments, Ratio};

/// How many runs ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Endings {
    /// At the limit on steps or time.
    pub limit: u64,
    /// In a dead marking.
    pub dead: u64,
    /// Where [`Experiment::until`] holds.
    pub goal: u64,
}

/// The mean tokens of some places over time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Course {
    /// The times of the plan that some run reached.
    pub times: Vec<f64>,
    /// For each place of the plan, its tokens at each of those times.
    pub tokens: Vec<Vec<Estimate>>,
}

/// What the runs showed. An average is over the time of all runs together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// The number of runs that count.
    pub runs: u64,
    /// How they ended. One that met `limit` or `incident` is in none of these counts.
    pub endings: Endings,
    /// Their firings in all.
    pub steps: u64,
    /// How many lasted beyond the warm-up. If none did, the three lists of averages are empty.
    pub measured: u64,
    /// The firings of each transition in a unit of time.
    pub throughput: Vec<Estimate>,
    /// The mean tokens on each place.
    pub tokens: Vec<Estimate>,
    /// The share of the time in which each condition held.
    pub conditions: Vec<Estimate>,

    /// The share of the runs that reached the goal, if there is one.
    pub reached: Option<Estimate>,
    /// The time that those runs took, if there are any.
    pub time_to_goal: Option<Estimate>,
    /// The plot.
    pub course: Course,
    /// The run that met `incident`; else the first one, if it was asked for.
    pub trace: Option<Trace>,
    /// What a typed net's own assertions or expressions reported in the last run.
    pub incident: Option<IncidentKind>,
    /// Why there are fewer runs, or shorter ones, than were asked for.
    pub limit: Option<Limit>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub runs: u64,
    endings: Endings,
    steps: u64,
    time_to_goal: Moments,
    pub measured: u64,
    pub throughput: Vec<Ratio>,
    pub tokens: Vec<Ratio>,
    pub conditions: Vec<Ratio>,
    pub samples: Vec<Moments>,

    pub trace: Option<Trace>,
    pub halt: Option<Halt>,
}

impl Tally {
    pub fn new(experiment: &Experiment, places: usize, transitions: usize) -> Self {
        let ratios = |count| vec![Ratio::default(); count];
        Self {
            throughput: ratios(transitions),
            tokens: ratios(places),
            conditions: ratios(experiment.conditions.len()),
            samples: vec![Moments::default(); experiment.plot.times.len() * experiment.plot.places.len()],

            ..Self::default()
        }
    }

    pub fn count_run(&mut self, end: &End, steps: u64, time: f64) {
        self.runs += 1;
        self.steps += steps;
        match end {
            End::Steps | End::Time => self.endings.limit += 1,
            End::Dead => self.endings.dead += 1,
            End::Goal => {
                self.endings.goal += 1;
                self.time_to_goal.add(time);
            }
            End::Halt(_) => {}
        }
    }

    /// Adds the runs that follow this tally's.
    pub fn merge(&mut self, later: Self) {
        self.runs += later.runs;
        self.steps += later.steps;
        self.measured += later.measured;
        self.endings.limit += later.endings.limit;
        self.endings.dead += later.endings.dead;
        self.endings.goal += later.endings.goal;
        self.time_to_goal.merge(&later.time_to_goal);
        for (sums, more) in [
            (&mut self.throughput, later.throughput),
            (&mut self.tokens, later.tokens),
            (&mut self.conditions, later.conditions),
        ] {
            sums.iter_mut().zip(&more).for_each(|(sum, more)| sum.merge(more));
        }

        self.samples.iter_mut().zip(&later.samples).for_each(|(sum, more)| sum.merge(more));
        self.trace = later.trace.or(self.trace.take());
        self.halt = later.halt;
    }

    pub fn report(self, experiment: &Experiment) -> Report {
        let mut confidence = Confidence::new(experiment.confidence);
        let mut course = Course { times: Vec::new(), tokens: vec![Vec::new(); experiment.plot.places.len()] };
        for (&time, sums) in experiment.plot.times.iter().zip(self.samples.chunks(course.tokens.len().max(1)))
        {
            if sums[0].count > 0 {
                course.times.push(time);
                let curves = course.tokens.iter_mut().zip(sums);
                curves.for_each(|(curve, sum)| curve.push(confidence.mean(sum, f64::INFINITY)));
            }
        }
        let mut means = |sums: &[Ratio], most| -> Vec<_> {
            sums.iter().filter_map(Ratio::moments).map(|sum| confidence.mean(&sum, most)).collect()
        };
        let (incident, limit) = match self.halt {
            Some(Halt::Incident(kind)) => (Some(kind), None),
            Some(Halt::Limit(limit)) => (None, Some(limit)),
            None => (None, None),
        };
        Report {
            runs: self.runs,
            endings: self.endings,
            steps: self.steps,
            measured: self.measured,
            throughput: means(&self.throughput, f64::INFINITY),
            tokens: means(&self.tokens, f64::INFINITY),
            conditions: means(&self.conditions, 1.0),

            time_to_goal: (self.endings.goal > 0).then(|| confidence.mean(&self.time_to_goal, f64::INFINITY)),
            reached: experiment.until.as_ref().map(|_| confidence.share(self.endings.goal, self.runs)),
            course,
            trace: self.trace,
            incident,
            limit,
        }
    }
}
