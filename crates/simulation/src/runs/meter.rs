//! One run and its measures. A place's tokens are integrated over time only when they change.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrand::Rng;
use netfold_kernel::{IncidentKind, prefetch};
use netfold_model::{Budget, Ending, Formula, Limit, PlaceId, Tokens, Trace, TransitionId};

use super::player::{Halt, Player};
use super::tally::Tally;
use super::{Experiment, Frame};
use crate::Observer;

const STEPS_PER_REPORT: u64 = 1 << 14;

/// A run in which time stands still for this many firings is given up.
const MAX_INSTANT_STEPS: u64 = 50_000_000;

/// So is a run that spends this many, and half of all that it may take, on its last instant.
const SUSPECT_INSTANT_STEPS: u64 = 5_000;

/// The memory that a step of a kept run needs later, to be replayed and saved.
const BYTES_PER_KEPT_STEP: usize = 128;

/// Why a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum End {
    Steps,
    Time,
    Dead,
    Goal,
    Halt(Halt),
}

#[derive(Clone, Copy, Debug, Default)]
struct Gauge {
    area: f64,
    since: f64,
}

pub(super) struct Meter<'a> {
    experiment: &'a Experiment,
    frame: &'a Frame,
    /// The steps of all threads, and those that this one has yet to add.
    progress: &'a AtomicU64,
    unreported: u64,
    /// The time of the last firing, but not before the end of the warm-up.
    clock: f64,
    gauges: Vec<Gauge>,
    firings: Vec<u64>,
    /// For each condition, how long it has held, and whether it holds now.
    conditions: Vec<(f64, bool)>,
    /// The tokens of the plotted places at each time of the plot that has passed.
    samples: Vec<f64>,
    sampled: usize,
    pub steps: u64,
    now: f64,
}

impl Observer for Meter<'_> {
    #[inline]
    fn tokens(&mut self, place: PlaceId, before: Tokens, _: Tokens) {
        let gauge = &mut self.gauges[place.index()];
        gauge.area += before as i64 as f64 * (self.clock - gauge.since);
        gauge.since = self.clock;
    }

    #[inline]
    fn expect_place(&self, place: PlaceId) {
        prefetch(&self.gauges, place.index());
    }

    #[inline]
    fn expect_transition(&self, transition: TransitionId) {
        prefetch(&self.firings, transition.index());
    }
}

impl<'a> Meter<'a> {
    pub fn new(experiment: &'a Experiment, frame: &'a Frame, progress: &'a AtomicU64) -> Self {
        Self {
            progress,
            unreported: 0,
            frame,
            experiment,
            clock: 0.0,
            gauges: Vec::new(),
            firings: vec![0; frame.transitions.last().map_or(0, |last| last.end)],
            conditions: vec![(0.0, false); experiment.conditions.len()],
            samples: Vec::new(),
            sampled: 0,
            steps: 0,
            now: 0.0,
        }
    }

    /// Plays the run of this number, which with the seed decides all of it. A trace gets at most so many steps.
    pub fn run<P: Player>(
        &mut self,
        player: &mut P,
        run: u64,
        trace: Option<(&mut Trace, u64)>,
        budget: &Budget,
    ) -> End {
        let mut rng = Rng::with_seed(Rng::with_seed(self.experiment.seed).u64(..).wrapping_add(run)).fork();
        let restarted = player.restart(&mut rng).and_then(|()| budget.check());
        (self.clock, self.now, self.steps, self.sampled) = (self.experiment.warmup, 0.0, 0, 0);
        self.gauges.clear();
        self.gauges.resize(player.tokens().len(), Gauge { area: 0.0, since: self.clock });
        self.firings.fill(0);
        self.conditions.fill((0.0, false));
        self.samples.clear();
        let end = restarted.map_err(Halt::from).and_then(|()| self.play(player, rng, trace, budget));
        let end = end.unwrap_or_else(End::Halt);
        self.note_progress(self.steps % P::STEPS_PER_POLL, budget);
        if let (End::Time | End::Dead, Some(horizon)) = (&end, self.experiment.time) {
            self.elapse(horizon);
        }
        self.sample(if end == End::Dead { f64::INFINITY } else { self.now.next_up() }, player.tokens());
        end
    }

    fn play<P: Player>(
        &mut self,
        player: &mut P,
        mut rng: Rng,
        mut trace: Option<(&mut Trace, u64)>,
        budget: &Budget,
    ) -> Result<End, Halt> {
        let Experiment { steps, time, warmup, conditions, until, .. } = self.experiment;
        let (most_steps, horizon) = (steps.unwrap_or(u64::MAX), time.unwrap_or(f64::INFINITY));
        let (mut next_sample, mut instant_began) = (0.0, 0);
        let flaws = Some(&self.frame.flaws).filter(|flaws| !matches!(flaws, Formula::Const(false)));
        loop {
            if let Some(flaws) = flaws
                && player.satisfies(flaws)?
            {
                return Err(Halt::Incident(IncidentKind::Rejected));
            }
            if let Some(incident) = player.incident() {
                return Err(Halt::Incident(incident));
            }
            for (condition, (_, holds)) in conditions.iter().zip(&mut self.conditions) {
                *holds = player.satisfies(condition)?;
            }
            if let Some(goal) = until
                && player.satisfies(goal)?
            {
                return Ok(End::Goal);
            }
            let Some((transition, time)) = player.choose(self.steps, &mut rng) else {
                trace.into_iter().for_each(|(trace, _)| trace.ending = Ending::Dead);
                return Ok(End::Dead);
            };
            if time > horizon {
                return Ok(End::Time);
            }
            if self.steps == most_steps || (self.steps + 1).is_multiple_of(P::STEPS_PER_POLL) {
                let (instant, is_last) = (self.steps - instant_began, self.steps == most_steps);
                let is_suspect = is_last && instant >= SUSPECT_INSTANT_STEPS.max(most_steps / 2);
                if time == self.now && (instant >= MAX_INSTANT_STEPS || is_suspect) {
                    let reason = format!(
                        "time stands still at {time} for {instant} firings: transitions without delay may loop \
                         for ever"
                    );
                    return Err(Limit::Other(reason).into());
                } else if is_last {
                    return Ok(End::Steps);
                }
                budget.check()?;
                if let Some((trace, most)) = &trace
                    && self.steps < *most
                    && (self.steps + 1).is_multiple_of(STEPS_PER_REPORT)
                {
                    budget.admit(trace.steps.len() * BYTES_PER_KEPT_STEP)?;
                }
                self.note_progress(P::STEPS_PER_POLL, budget);
            }
            instant_began = if time > self.now { self.steps } else { instant_began };
            if time > next_sample {
                next_sample = self.sample(time, player.tokens());
            }
            let step = trace.as_ref().filter(|(_, most)| self.steps < *most).map(|_| player.step(transition));
            self.elapse(time);
            player.fire(transition, &mut rng, self)?;
            self.steps += 1;
            self.firings[transition.index()] += u64::from(time > *warmup || *warmup == 0.0);
            if let (Some((trace, _)), Some(step)) = (&mut trace, step) {
                trace.steps.push(step);
                trace.times.push(time);
            }
        }
    }

    fn note_progress(&mut self, steps: u64, budget: &Budget) {
        self.unreported += steps;
        if self.unreported >= STEPS_PER_REPORT {
            let steps = std::mem::take(&mut self.unreported);
            budget.report(self.progress.fetch_add(steps, Relaxed) + steps, "steps");
        }
    }

    #[inline]
    fn elapse(&mut self, now: f64) {
        let clock = if now > self.clock { now } else { self.clock };
        for (held, holds) in &mut self.conditions {
            *held += if *holds { clock - self.clock } else { 0.0 };
        }
        (self.now, self.clock) = (now, clock);
    }

    /// Notes the tokens for the times of the plot that lie before `time`, and gives the next such time.
    fn sample(&mut self, time: f64, tokens: &[Tokens]) -> f64 {
        let plan = &self.experiment.plot;
        while plan.times.get(self.sampled).is_some_and(|&next| next < time) {
            let parts = plan.places.iter().map(|place| &tokens[self.frame.places[place.index()].clone()]);
            self.samples.extend(parts.map(|part| part.iter().map(|&tokens| tokens as f64).sum::<f64>()));
            self.sampled += 1;
        }
        plan.times.get(self.sampled).copied().unwrap_or(f64::INFINITY)
    }

    /// Adds the run that has just ended in the marking `tokens`.
    pub fn record(&self, end: &End, tokens: &[Tokens], tally: &mut Tally) {
        tally.count_run(end, self.steps, self.now);
        tally.samples.iter_mut().zip(&self.samples).for_each(|(sum, &tokens)| sum.add(tokens));

        let span = self.clock - self.experiment.warmup;
        tally.measured += u64::from(span > 0.0);
        let area = |place: usize| {
            let Gauge { area, since } = self.gauges[place];
            area + tokens[place] as f64 * (self.clock - since)
        };
        for (sum, part) in tally.tokens.iter_mut().zip(&self.frame.places) {
            sum.add(part.clone().map(area).sum(), span);
        }
        for (sum, part) in tally.throughput.iter_mut().zip(&self.frame.transitions) {
            sum.add(self.firings[part.clone()].iter().sum::<u64>() as f64, span);
        }
        tally.conditions.iter_mut().zip(&self.conditions).for_each(|(sum, held)| sum.add(held.0, span));
    }
}
