//! Independent random runs on all cores.
//!
//! The seed and a run's number decide the run. Runs are summed in blocks whose size depends only on how many
//! there are, and blocks are merged in order, so the number of threads changes no bit of a report.

mod agenda;
mod lot;
mod meter;
mod player;
mod race;
mod tally;
mod urn;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use netfold_kernel::System;
use netfold_model::{Budget, Formula, Limit, Net, PlaceId, Trace};

use crate::Rules;
use meter::{End, Meter};
use player::{Halt, Player, Rambler, Stroller};
use race::{Race, Timetable};
use tally::Tally;
pub use tally::{Course, Endings, Report};

/// Runs are split into at most this many blocks.
const BLOCKS: u64 = 256;

/// What is simulated, and how its steps are picked.
#[derive(Clone)]
pub enum Subject<'a> {
    /// A net without regard to time. Each fireable transition is as likely, and a step takes one unit of time.
    Walk(&'a Net),
    /// A net by its timing. A transition that has none fires at rate 1.
    Race(&'a Net),
    /// The same for the expansion of a typed net, with the measures and the plot in the typed net's terms.
    Expansion(&'a Net, &'a Frame),
    /// Any model, walked like a net: each step is as likely.
    System {
        /// Its successors.
        system: Arc<dyn System>,
        /// Its number of places.
        places: usize,
        /// Its number of transitions.
        transitions: usize,
    },
}

/// How the nodes of a net make up those that are measured.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The places behind each measured place.
    pub places: Vec<Range<usize>>,
    /// The transitions behind each measured transition.
    pub transitions: Vec<Range<usize>>,
    /// A marking in which this holds ends the experiment, as a rejected one does.
    pub flaws: Formula,
}

impl Frame {
    fn plain(places: usize, transitions: usize) -> Self {
        let each = |count| (0..count).map(|node| node..node + 1).collect();
        Self { places: each(places), transitions: each(transitions), flaws: Formula::Const(false) }
    }
}

/// Which tokens to follow over time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The places.
    pub places: Vec<PlaceId>,
    /// The times, ascending.
    pub times: Vec<f64>,
}

/// How to run, and what to measure. A run ends at its first limit, at its goal or in a dead marking.
#[derive(Clone, Debug, PartialEq)]
pub struct Experiment {
    /// The same seed gives the same report.
    pub seed: u64,
    /// The number of runs.
    pub runs: u64,
    /// The most firings in a run.
    pub steps: Option<u64>,
    /// The most time in a run.
    pub time: Option<f64>,
    /// Averages leave out the time before this.
    pub warmup: f64,
    /// The level of the confidence intervals, between 0 and 1.
    pub confidence: f64,
    /// Propositional formulas whose share of the time is wanted.
    pub conditions: Vec<Formula>,
    /// The goal: a propositional formula.
    pub until: Option<Formula>,
    /// The tokens to follow over time.
    pub plot: Plan,
    /// The first run is kept unless it has more steps than this, or this is 0.
    pub keep_trace: u64,
}

impl Default for Experiment {
    /// One run of 10,000 steps.
    fn default() -> Self {
        Self {
            seed: 0,
            runs: 1,
            steps: Some(10_000),
            time: None,
            warmup: 0.0,
            confidence: 0.95,
            conditions: Vec::new(),
            until: None,
            plot: Plan::default(),
            keep_trace: 0,
        }
    }
}

/// Runs an experiment. If the budget ends it, the report has the runs up to there; an error means that the
/// net's timing cannot be followed.
pub fn simulate(subject: Subject, experiment: &Experiment, budget: &Budget) -> Result<Report, Limit> {
    let is_timed = matches!(subject, Subject::Race(_) | Subject::Expansion(..));
    let plain = |net: &Net| Frame::plain(net.places().len(), net.transitions().len());
    let race = |net, frame: &Frame| {
        let rules = Rules::new(net);
        Timetable::new(&rules).map(|table| replicate(|| Race::new(&table), frame, experiment, budget))
    };
    let tally = match subject {
        Subject::Walk(net) => {
            let rules = Rules::new(net);
            replicate(|| Stroller::new(&rules), &plain(net), experiment, budget)
        }
        Subject::Race(net) => race(net, &plain(net))?,
        Subject::Expansion(net, frame) => race(net, frame)?,
        Subject::System { system, places, transitions } => {
            replicate(|| Rambler::new(system.clone()), &Frame::plain(places, transitions), experiment, budget)
        }
    };
    let mut report = tally.report(experiment);
    if let Some(trace) = report.trace.as_mut().filter(|_| !is_timed) {
        trace.times = Vec::new();
    }
    Ok(report)
}

/// The blocks that are merged, and those that wait for an earlier one.
#[derive(Default)]
struct Ledger {
    total: Option<Tally>,
    merged: u64,
    waiting: BTreeMap<u64, Tally>,
}

impl Ledger {
    /// Takes a block, and says whether more are wanted.
    fn hand_in(&mut self, block: u64, tally: Tally) -> bool {
        self.waiting.insert(block, tally);
        while self.total.as_ref().is_none_or(|total| total.halt.is_none()) {
            let Some(next) = self.waiting.remove(&self.merged) else { return true };
            self.merged += 1;
            match &mut self.total {
                Some(total) => total.merge(next),
                None => self.total = Some(next),
            }
        }
        false
    }
}

fn replicate<P: Player>(
    player: impl Fn() -> P + Sync,
    frame: &Frame,
    experiment: &Experiment,
    budget: &Budget,
) -> Tally {
    let size = experiment.runs.div_ceil(BLOCKS).max(1);
    let blocks = experiment.runs.div_ceil(size);
    let (next_block, steps) = (AtomicU64::new(0), AtomicU64::new(0));
    let (ledger, budget) = (Mutex::new(Ledger::default()), &budget.child());
    let work = || {
        let (mut player, mut meter) = (player(), Meter::new(experiment, frame, &steps));
        while let block = next_block.fetch_add(1, Relaxed)
            && block < blocks
        {
            let mut tally = Tally::new(experiment, frame.places.len(), frame.transitions.len());
            for run in (block * size..experiment.runs).take(size as usize) {
                let mut trace = (run == 0 && experiment.keep_trace > 0).then(Trace::default);
                let end = meter.run(
                    &mut player,
                    run,
                    trace.as_mut().map(|trace| (trace, experiment.keep_trace)),
                    budget,
                );
                trace.take_if(|_| meter.steps > experiment.keep_trace);
                // A run that was cut short would spoil the averages, unless it is all there is.
                if run == 0 || !matches!(end, End::Halt(Halt::Limit(_))) {
                    meter.record(&end, player.tokens(), &mut tally);
                }
                if trace.is_none() && matches!(end, End::Halt(Halt::Incident(_))) {
                    let mut again = Trace::default();
                    trace = (meter.run(&mut player, run, Some((&mut again, u64::MAX)), budget) == end)
                        .then_some(again);
                }
                tally.trace = trace.or(tally.trace);

                if let End::Halt(halt) = end {
                    tally.halt = Some(halt);
                    break;
                }
            }
            if tally.halt.is_some() {
                next_block.store(blocks, Relaxed);
            }
            if !ledger.lock().expect("no worker panics").hand_in(block, tally) {
                budget.cancel();
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..blocks.min(budget.threads() as u64) {
            scope.spawn(work);
        }
        work();
    });
    ledger.into_inner().expect("no worker panics").total.unwrap_or_default()
}
