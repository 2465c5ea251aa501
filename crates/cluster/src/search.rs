//! The course of a search, which is the same in every process.
//!
//! A level takes one round or more. Whatever changes the course is decided from everyone's reports on a round, and
//! never from what a process knows alone. When the packing must widen, or the work is shared out badly, states get
//! new owners: each process empties its store, all scatter their states, and the level starts again.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use netfold_disk::Packing;
use netfold_explicit::reach::{Coverage, Inquiry, Tally, Task};
use netfold_kernel::Space;
use netfold_model::{Answer, Budget, Limit};
use serde::{Deserialize, Serialize};

use crate::checkpoint::{Checkpoints, Standing, Start};
use crate::crew::Crew;
use crate::ledger::{Cabinet, Exhibit, Mark, News, lock};
use crate::levels::Levels;
use crate::mesh::{Mesh, Parcel};
use crate::partition::{Balance, SAMPLE_STATES, is_small};
use crate::pumps::Pumps;
use crate::trace::runs_to;
use crate::{Failure, Share, Survey};

/// How many words of states a search that gives up on unbounded nets still stores, in case a deadlock is near.
const GRACE_WORDS: u64 = 1 << 21;
/// A round ends after this long at the latest, so that limits, losses and checkpoints are attended to.
const ROUND_TIME: Duration = Duration::from_millis(200);
/// The most words that one process puts into a sample.
const SAMPLE_WORDS: usize = 1 << 16;

/// What a process tells the others at the end of a round.
#[derive(Serialize, Deserialize)]
struct Report {
    /// The level that it has come to. Only process 0 can be ahead, while it owns all.
    level: usize,
    /// Its states in that level.
    in_level: u64,
    /// Those up to and including the level at which the round began, unless it has failed to store one.
    up_to_level: Option<u64>,
    share: Share,
    has_more: bool,
    is_settled: bool,
    is_fatal: bool,
    wants_checkpoint: bool,
    lacks_room: bool,
    failure: Option<Failure>,
    outgrown: Option<Vec<u64>>,
    /// Some states that it has expanded, while it owns all.
    primer: Vec<u64>,
    news: News,
}

/// Why the search with one packing and one partition is over.
enum Turn {
    End(Coverage),
    /// States are to move. The packing is widened for the successors of these first, if there are any.
    Move(Vec<u64>),
}

struct Run<'a> {
    mesh: &'a mut Mesh,
    task: Task<'a>,
    budget: &'a Budget,
    packing: Packing,
    standing: Standing,
    /// Whether every state up to the mark is in its owner's store.
    is_whole: bool,
    /// The counts so far, which go past the mark's.
    tally: Tally,
    levels: Levels,
    shares: Vec<Share>,
    balance: Balance,
    pumps: Pumps,
    checkpoints: Option<Checkpoints>,
}

pub fn run<'a>(mesh: &'a mut Mesh, task: Task<'a>, start: Start, budget: &'a Budget) -> Survey {
    let Start { standing, packing, mut cargo, checkpoints } = start;
    let resumed = if standing.mark.level > 0 { standing.mark.states } else { 0 };
    let mut run = Run {
        shares: vec![Share::default(); mesh.count],
        pumps: Pumps::new(&task, packing.system().may_be_unbounded()),
        tally: standing.mark.tally.clone(),
        is_whole: false,
        levels: Levels::default(),
        balance: Balance::default(),
        mesh,
        task,
        budget,
        packing,
        standing,
        checkpoints,
    };
    let (space, coverage) = loop {
        let space = Space::new(run.packing.system().clone(), budget);
        let made = run.mesh.agree(space.as_ref().map(drop).map_err(|limit| limit.clone().into()));
        let space = match made.map_err(Limit::from).and(space) {
            Ok(space) => space,
            Err(limit) => break (None, Err(limit)),
        };
        cargo = match run.search(&space, cargo) {
            Ok(Turn::Move(outgrown)) => match run.unload(&space, &outgrown) {
                Ok(cargo) => cargo,
                Err(limit) => break (Some(space), Err(limit)),
            },
            Ok(Turn::End(coverage)) => break (Some(space), Ok(coverage)),
            Err(limit) => break (Some(space), Err(limit)),
        };
    };
    Survey { resumed, ..run.conclude(space.as_ref(), coverage) }
}

impl Run<'_> {
    fn states(&self) -> u64 {
        self.shares.iter().map(|share| share.states).sum::<u64>().max(self.standing.mark.states)
    }

    /// Takes the cargo to its owners, and searches on from the mark.
    fn search(&mut self, space: &Space, cargo: Vec<Parcel>) -> Result<Turn, Limit> {
        let (system, partition) = (space.system(), self.standing.partition.clone());
        let (cabinet, decided) =
            (Cabinet::new(system.clone(), Err(Limit::Cancelled)), Mutex::new(BTreeSet::new()));
        let on_answer = |index, _| _ = lock(&decided).insert(index);
        let inquiry = Inquiry::new(&cabinet, Task { pumps: None, on_answer: &on_answer, ..self.task });
        let mut crew = Crew::new(space, &inquiry, &partition, self.mesh, cargo);
        crew.desk().limit = self.standing.ledger.brief(&inquiry, &cabinet).err();
        if partition.owner(&system.initial(), self.mesh.count) == self.mesh.index {
            self.levels.add(0, 0..1);
        }
        self.scatter(&mut crew)?;

        let mut level = self.standing.mark.level;
        self.tally = self.standing.mark.tally.clone();
        crew.start(level, &self.levels);
        // The counts before this level, until all are known to have stored the level.
        let mut before = Some(self.tally.clone());
        loop {
            let stored = self.levels.total() - self.levels.size(level + 1);
            let up_to_level = crew.desk().limit.is_none().then_some(stored);
            lock(&decided).extend(self.pumps.answers.keys());
            let is_settled = || lock(&decided).len() == self.task.queries.len();
            let (until, mut own) = (Instant::now() + ROUND_TIME, level);
            loop {
                cabinet.level.store(own, Relaxed);
                crew.work(self.mesh, &mut self.levels, until);
                // Process 0 does the small levels of a search that is all its own without the others.
                let goes_on = partition.is_all_in_one()
                    && is_small(self.levels.size(own + 1), self.mesh.count)
                    && !(crew.desk().is_urgent() || is_settled() || self.pumps.is_due(self.levels.total()))
                    && Instant::now() < until;
                if !goes_on {
                    break;
                }
                own += 1;
                crew.advance(own);
            }
            let is_settled = is_settled();
            let news = self.standing.ledger.news(&inquiry, &cabinet, crew.take_tally());
            let mut reports = self.close(&mut crew, own, up_to_level, is_settled, news)?;

            let news = reports.iter_mut().map(|report| std::mem::take(&mut report.news));
            if let Err(limit) = self.standing.ledger.enter(news, &mut self.tally, &inquiry, &cabinet) {
                crew.desk().limit.get_or_insert(limit);
            }
            if let Some(states) = reports.iter().map(|report| report.up_to_level).sum()
                && let Some(tally) = before.take()
            {
                self.mark(Mark { level, states, tally })?;
            }
            level = reports[0].level;
            if let Some(turn) = self.turn(&reports)? {
                return Ok(turn);
            }
            if reports.iter().any(|report| report.wants_checkpoint) {
                self.save(space)?;
            }
            if reports.iter().any(|report| report.has_more) {
                continue;
            }
            if self.pumps.is_due(self.states()) {
                let (sample, states) = (self.sample(space, level)?, self.states());
                self.pumps.look(&self.task, (&sample, states), self.mesh, space, &self.levels)?;
            }
            let in_level = Vec::from_iter(reports.iter().map(|report| report.in_level));
            (level, before) = (level + 1, Some(self.tally.clone()));
            let lacks_room = reports.iter().any(|report| report.lacks_room);
            if self.balance.is_lopsided(&in_level, &self.shares, lacks_room) {
                let own = crew.desk().limit.take().map_or(Ok(self.levels.total()), |limit| Err(limit.into()));
                let states = self.mesh.agree(own)?.into_iter().sum();
                self.mark(Mark { level, states, tally: self.tally.clone() })?;
                return Ok(Turn::Move(Vec::new()));
            }
            crew.advance(level);
        }
    }

    fn scatter(&mut self, crew: &mut Crew<'_>) -> Result<(), Limit> {
        let mut has_more = self.standing.mark.level > 0;
        while has_more {
            crew.work(self.mesh, &mut self.levels, Instant::now() + ROUND_TIME);
            let desk = crew.desk();
            let (own, is_urgent) =
                ((desk.has_more(), desk.limit.clone().map(Failure::from)), desk.is_urgent());
            let all =
                self.mesh.close(&own, is_urgent, &mut |parcels| crew.receive(parcels, &mut self.levels))?;
            has_more = all.iter().any(|own| own.0);
            all.into_iter().find_map(|own| own.1).map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// Closes a round of a level, and gives everyone's report.
    fn close(
        &mut self,
        crew: &mut Crew<'_>,
        level: usize,
        up_to_level: Option<u64>,
        is_settled: bool,
        news: News,
    ) -> Result<Vec<Report>, Limit> {
        let (desk, states) = (crew.desk(), self.levels.total());
        let (is_urgent, old) = (desk.is_urgent() || is_settled, self.shares[self.mesh.index]);
        // Asking the system for the resident size takes as long as a small round.
        let memory =
            if states >> 14 == old.states >> 14 && old.memory > 0 { 0 } else { self.budget.resident() };
        let is_alone = self.mesh.index == 0 && self.standing.partition.is_all_in_one() && !is_urgent;
        let report = Report {
            level,
            lacks_room: memory.max(old.memory) > self.budget.memory_limit() / 3,
            in_level: self.levels.size(level),
            up_to_level,
            share: Share { states, bytes_sent: self.mesh.sent(), memory: memory.max(old.memory) },
            has_more: desk.has_more(),
            is_settled,
            is_fatal: desk.is_fatal,
            wants_checkpoint: self.checkpoints.as_ref().is_some_and(|saving| saving.is_due(self.budget)),
            failure: desk.limit.clone().or_else(|| self.budget.check().err()).map(Failure::from),
            outgrown: desk.outgrown.take(),
            primer: if is_alone { crew.primer(level, &self.levels) } else { Vec::new() },
            news,
        };
        let mut reports =
            self.mesh.close(&report, is_urgent, &mut |parcels| crew.receive(parcels, &mut self.levels))?;
        self.shares = reports.iter().map(|report| report.share).collect();
        if self.mesh.index > 0 {
            crew.prime(std::mem::take(&mut reports[0].primer), self.states());
        }
        self.budget.report(self.states(), "states");
        Ok(reports)
    }

    /// Moves the mark. States that were moved or read from a checkpoint are counted again on the way.
    fn mark(&mut self, mark: Mark) -> Result<(), Limit> {
        let Mark { level, states, .. } = self.standing.mark;
        if mark.level == level && mark.states != states {
            return Err(Limit::Other(format!("{} states were restored in place of {states}", mark.states)));
        }
        (self.standing.mark, self.is_whole) = (mark, true);
        Ok(())
    }

    /// What the reports call for, other than going on.
    fn turn(&self, reports: &[Report]) -> Result<Option<Turn>, Limit> {
        let words = self.states().saturating_mul(self.packing.system().words() as u64);
        let gives_up =
            self.task.gives_up_if_unbounded && !self.pumps.answers.is_empty() && words > GRACE_WORDS;
        let outgrown = reports.iter().find_map(|report| report.outgrown.clone());
        Ok(if reports.iter().any(|report| report.is_fatal) {
            Some(Turn::End(Coverage::Fatal))
        } else if gives_up || reports.iter().any(|report| report.is_settled) {
            Some(Turn::End(Coverage::Stopped))
        } else if reports.iter().all(|report| report.in_level == 0 && report.up_to_level.is_some()) {
            Some(Turn::End(Coverage::Complete))
        } else if let Some(failure) = reports.iter().find_map(|report| report.failure.clone()) {
            return Err(failure.into());
        } else {
            outgrown.map(Turn::Move)
        })
    }

    fn save(&mut self, space: &Space) -> Result<(), Limit> {
        match self.checkpoints.as_mut().filter(|_| self.is_whole && !self.mesh.is_broken()) {
            Some(checkpoints) => {
                checkpoints.save(&self.standing, &self.packing, self.mesh, space, &self.levels)
            }
            None => Ok(()),
        }
    }

    /// Some of the latest states up to a level, from each process in proportion to what it holds.
    fn sample(&mut self, space: &Space, level: usize) -> Result<Vec<Parcel>, Limit> {
        let count = (SAMPLE_STATES as u64 * self.shares[self.mesh.index].states).div_ceil(self.states());
        let count = (count as usize).min(SAMPLE_WORDS.div_ceil(space.system().words()));
        let own = self.levels.sample(&mut space.explorer(), level, count);
        Ok(self.mesh.gather(&own)?.into_iter().flatten().collect())
    }

    /// Agrees on the next packing and partition, and gives this process's states up to the mark in that packing.
    fn unload(&mut self, space: &Space, outgrown: &[u64]) -> Result<Vec<Parcel>, Limit> {
        let (mut packing, words) = (self.packing.clone(), space.system().words());
        let is_spread = outgrown.is_empty() || !self.standing.partition.is_all_in_one();
        let sample = if is_spread { self.sample(space, self.standing.mark.level)? } else { Vec::new() };
        let wider = (!outgrown.is_empty()).then(|| packing.widen(outgrown)).transpose();
        let new_words = packing.system().words();
        let (mut wider, fits) = match wider {
            Ok(wider) => (wider, self.budget.admit(self.levels.total() as usize * new_words * 8)),
            Err(limit) => (None, Err(limit)),
        };
        let mut repack = |states: Vec<u64>| {
            let Some(wider) = &mut wider else { return states };
            let mut repacked = vec![0; states.len() / words * new_words];
            let pairs = states.chunks_exact(words).zip(repacked.chunks_exact_mut(new_words));
            pairs.for_each(|(old, new)| (wider.repack)(old, new));
            repacked
        };
        let own = fits.map(|()| {
            let sample = (is_spread && self.mesh.index == 0)
                .then(|| sample.into_iter().flat_map(|parcel| parcel.states));
            let fit =
                |sample| self.balance.fit(packing.system(), &repack(Vec::from_iter(sample)), self.mesh.count);
            (crate::digest(&packing.history()), sample.map(fit).unwrap_or_default())
        });
        let mut all = self.mesh.agree(own.map_err(Failure::from))?;
        if all.iter().any(|(packing, _)| *packing != all[0].0) {
            return Err(Limit::Other("a fault in netfold: the processes pack states differently".to_owned()));
        }
        self.standing.partition = all.swap_remove(0).1;
        for Exhibit { state, .. } in &mut self.standing.ledger.exhibits {
            *state = repack(std::mem::take(state));
        }
        let (levels, mut explorer) = (std::mem::take(&mut self.levels), space.explorer());
        let cargo = levels.parcels(&mut explorer, 1..self.standing.mark.level + 1, words);
        let mut cargo =
            Vec::from_iter(cargo.map(|parcel| Parcel { states: repack(parcel.states), ..parcel }));
        cargo.reverse();
        (self.packing, self.is_whole) = (packing, false);
        Ok(cargo)
    }

    /// Answers the queries, with the runs that the answers and the sightings need.
    fn conclude(mut self, space: Option<&Space>, mut coverage: Result<Coverage, Limit>) -> Survey {
        if let (Some(space), Err(limit)) = (space, &coverage)
            && let Err(unsaved) = self.save(space)
            && unsaved != *limit
        {
            coverage = Err(Limit::Other(format!(
                "{limit}, and the checkpoint was not brought up to date: {unsaved}"
            )));
        }
        let (ledger, system) = (&self.standing.ledger, self.packing.system());
        let answer = |runs, on_answer: &(dyn Fn(usize, Answer) + Sync)| {
            let cabinet = Cabinet::new(system.clone(), runs);
            let inquiry = Inquiry::new(&cabinet, Task { pumps: None, on_answer, ..self.task });
            let briefed = ledger.brief(&inquiry, &cabinet);
            inquiry.conclude(&coverage.clone().and_then(|coverage| briefed.map(|()| coverage)), &self.tally);
            drop(inquiry);
            cabinet
        };
        // A rehearsal shows which runs are needed.
        let mut wanted = answer(Err(Limit::Cancelled), &|_, _| ()).asked();
        let sighted = self.tally.sightings.iter().map(|sighting| &ledger.exhibits[sighting.first.index()]);
        wanted.extend(sighted.cloned());
        let runs = self.mesh.gather(&wanted).and_then(|wanted| {
            let space = space.ok_or(Limit::Memory)?;
            runs_to(&wanted.into_iter().flatten().collect(), self.mesh, space, &self.levels)
        });
        let pumps = &self.pumps.answers;
        let cabinet =
            answer(runs.map_err(|late| coverage.clone().err().unwrap_or(late)), &|index, answer| {
                (self.task.on_answer)(index, pumps.get(&index).cloned().unwrap_or(answer));
            });
        for sighting in &mut self.tally.sightings {
            sighting.first = cabinet.add(ledger.exhibits[sighting.first.index()].clone());
        }
        Survey {
            states: self.states(),
            atlas: Box::new(cabinet),
            tally: self.tally,
            coverage,
            shares: self.shares,
            resumed: 0,
        }
    }
}
