//! Breadth-first search whose states need not fit in memory.
//!
//! Each level is read from the [journal](crate::journal) and expanded on all threads, and its successors that are
//! new become the next. The journal is all that lasts. The set that tells what is new, [sorted runs](crate::sorted)
//! or a [lossy table](crate::lossy), is built from it: at the start, after a checkpoint, and when the packing or
//! the table is outgrown. The level in which that happened is then done again.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use netfold_explicit::reach::{Atlas, Coverage, Inquiry, Tally, Task};
use netfold_kernel::System;
use netfold_model::{Budget, Global, Limit, Query};

use crate::checkpoint::{Manifest, Progress};
use crate::file::Problem;
use crate::journal::Journal;
use crate::levels::{Levels, Stored};
use crate::lossy::Table;
use crate::sorted::{Shelf, SortedSet};
use crate::worker::{Interruption, Sink, Worker};
use crate::{Checkpoint, FileError, Lossy, Packing, Plan, Scratch, side_by_side};

/// A search that has stored the initial state, or all that a checkpoint held.
pub struct Search {
    levels: Levels,
    scratch: Arc<Scratch>,
    lossy: Option<Lossy>,
    checkpoint: Option<Checkpoint>,
    progress: Progress,
}

/// What [`Search::survey`] saw.
pub struct Surveyed {
    /// The states that were stored.
    pub states: u64,
    /// The counts over those that were visited. Its sightings name states of [`Search::atlas`].
    pub tally: Tally,
    /// How far the search went. A lossy one is never complete.
    pub coverage: Result<Coverage, Limit>,
    /// For a lossy search, an estimate of the chance that a state was mistaken for another.
    pub miss_chance: Option<f64>,
}

/// A survey under way.
struct Sweep<'a> {
    levels: &'a Levels,
    scratch: &'a Arc<Scratch>,
    checkpoint: &'a mut Option<Checkpoint>,
    progress: &'a mut Progress,
    inquiry: &'a Inquiry<'a>,
    /// The levels that were visited, and their counts.
    visited: usize,
    tally: Tally,
    missed: f64,
}

/// How a level was left early.
enum Turn {
    End(Coverage),
    Widen(Vec<u64>),
    GrowTable,
}

impl Search {
    /// A search that leaves nothing behind.
    pub fn new(
        system: Arc<dyn System>,
        lossy: Option<Lossy>,
        scratch: Scratch,
        plan: Plan,
        budget: &Budget,
    ) -> Result<Self, Limit> {
        let (packing, scratch) = (Packing::new(system), Arc::new(scratch));
        let journal = new_journal(&packing, None, &scratch)?;
        let levels = Levels::new(started(packing, journal)?, plan, budget);
        Ok(Self { levels, scratch, lossy, checkpoint: None, progress: Progress::default() })
    }

    /// A search that goes on from a checkpoint, all of which is checked first, and saves to it. The system is
    /// fresh from its model, and one that a [`Packing`] can reproduce.
    pub fn resume(
        system: Arc<dyn System>,
        checkpoint: Checkpoint,
        scratch: Scratch,
        plan: Plan,
        budget: &Budget,
    ) -> Result<Result<Self, Limit>, FileError> {
        let scratch = Arc::new(scratch);
        let stored = match &checkpoint.stored {
            None => {
                let packing = Packing::new(system);
                let journal = new_journal(&packing, Some(&checkpoint), &scratch)?;
                started(packing, journal)
            }
            Some(manifest) => match Packing::replay(system, &manifest.packing) {
                Ok(Some(packing)) => {
                    let (path, words) =
                        (checkpoint.journal_path(packing.generation()), packing.system().words());
                    let file = File::options().read(true).write(true).open(&path);
                    let file = file.map_err(|error| Problem::Unreadable(error).at(&path))?;
                    let journal =
                        Journal::reopen(file, &path, words, scratch.clone(), manifest.journal, || {
                            budget.check()
                        })?;
                    checkpoint.remove_journal(packing.generation() + 1)?;
                    journal.map(|journal| Stored { packing, journal })
                }
                Ok(None) => match budget.check() {
                    Ok(()) => return Err(Problem::OtherPacking.at(&checkpoint.path())),
                    Err(limit) => Err(limit),
                },
                Err(limit) => Err(limit),
            },
        };
        let progress = checkpoint.stored.as_ref().map(|manifest| manifest.progress).unwrap_or_default();
        let levels = stored.map(|stored| Levels::new(stored, plan, budget));
        Ok(levels.map(|levels| Self { levels, scratch, lossy: None, checkpoint: Some(checkpoint), progress }))
    }

    /// Gives the traces to the states of a survey's sightings.
    pub fn atlas(&self) -> &dyn Atlas {
        &self.levels
    }

    /// Its folder and quota.
    pub fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    /// Searches until every query is decided, or the state space, the disk or the budget ends. No pump is looked for.
    pub fn survey(&mut self, task: Task<'_>) -> Surveyed {
        let Self { levels, scratch, lossy, checkpoint, progress } = self;
        let inquiry = &Inquiry::new(levels, Task { pumps: None, ..task });
        // A checkpoint has the counts. For anything else its levels are visited again, without storing.
        let only_counts =
            task.queries == [Query::Global(Global::Bounded)] && !task.token_maxima && !progress.has_incidents;
        let Progress { levels: visited, states, edges, dead_states, .. } =
            if only_counts { *progress } else { Progress::default() };
        let tally = Tally { visited: states, edges, dead_states, ..Tally::default() };
        let mut sweep = Sweep { levels, scratch, checkpoint, progress, inquiry, visited, tally, missed: 0.0 };
        let coverage = sweep.save().and_then(|()| sweep.run(*lossy));
        levels.write().journal.drop_open_level();
        let saved = sweep.save();
        let miss_chance = lossy.map(|_| -(-sweep.missed).exp_m1());
        let coverage = match (coverage.and_then(|coverage| saved.map(|()| coverage)), miss_chance) {
            (Ok(Coverage::Complete), Some(chance)) => Err(lossy_limit(chance, sweep.missed)),
            (coverage, _) => coverage,
        };
        inquiry.conclude(&coverage, &sweep.tally);
        Surveyed { states: levels.read().journal.extent().states, tally: sweep.tally, coverage, miss_chance }
    }
}

fn lossy_limit(chance: f64, missed: f64) -> Limit {
    Limit::Other(match chance {
        0.99.. => format!(
            "the storage is lossy, and has almost surely missed states: about {missed:.0}, and what only they lead to"
        ),
        0.001.. => {
            format!("the storage is lossy, and the chance that it missed a state is about {chance:.3}")
        }
        _ => format!("the storage is lossy, and the chance that it missed a state is about {chance:.1e}"),
    })
}

fn new_journal(
    packing: &Packing,
    checkpoint: Option<&Checkpoint>,
    scratch: &Arc<Scratch>,
) -> Result<Journal, FileError> {
    let words = packing.system().words();
    match checkpoint {
        Some(checkpoint) => checkpoint.new_journal(packing.generation(), words, scratch.clone()),
        None => Journal::new(scratch.file()?, scratch.folder(), words, scratch.clone()),
    }
}

fn started(packing: Packing, mut journal: Journal) -> Result<Stored, Limit> {
    journal.append(&packing.system().initial())?;
    journal.close_level()?;
    Ok(Stored { packing, journal })
}

impl Sweep<'_> {
    fn run(&mut self, lossy: Option<Lossy>) -> Result<Coverage, Limit> {
        let mut table_slots = self.levels.plan.chunk_words * 64;
        loop {
            let system = self.levels.system();
            let mut workers: Vec<_> =
                (0..self.levels.plan.threads).map(|_| Worker::new(&system, self.levels.plan)).collect();
            let turn = match (self.revisit(&mut workers)?, lossy) {
                (Some(turn), _) => turn,
                (None, Some(lossy)) => self.search_lossily(lossy, &mut table_slots, &mut workers)?,
                (None, None) => self.search_exactly(system.words(), &mut workers)?,
            };
            drop(workers);
            self.levels.write().journal.drop_open_level();
            match turn {
                Turn::End(coverage) => return Ok(coverage),
                Turn::Widen(outgrown) => self.widen(&outgrown)?,
                Turn::GrowTable => {}
            }
        }
    }

    /// Visits the levels whose successors are stored already.
    fn revisit(&mut self, workers: &mut [Worker]) -> Result<Option<Turn>, Limit> {
        while self.visited < self.progress.levels {
            if let Some(turn) = self.visit(workers, Sink::Nowhere)? {
                return Ok(Some(turn));
            }
        }
        Ok(self.is_complete().then_some(Turn::End(Coverage::Complete)))
    }

    fn is_complete(&self) -> bool {
        self.visited == self.levels.read().journal.depth()
    }

    fn search_exactly(&mut self, words: usize, workers: &mut [Worker]) -> Result<Turn, Limit> {
        let (levels, budget) = (self.levels, &self.levels.budget);
        let shelf = Shelf::new(words, levels.plan, self.scratch)?;
        let mut set = SortedSet::new(&shelf, budget);
        let settle = |set: &mut SortedSet<'_>, workers: &mut [Worker], are_new: bool| {
            let (journal, gathered) =
                (&levels.read().journal, Vec::from_iter(workers.iter().map(|worker| &worker.gathered[..])));
            set.settle(&gathered, &|states| if are_new { journal.append(states) } else { Ok(()) })?;
            workers.iter_mut().for_each(|worker| worker.gathered.clear());
            Ok::<_, Limit>(())
        };
        {
            let journal = &levels.read().journal;
            let records = journal.records(0..journal.depth())?;
            side_by_side(&mut workers[..levels.threads_for(&records)], |worker| {
                worker.restore(&records, &set, budget)
            })?;
        }
        settle(&mut set, workers, false)?;
        while !self.is_complete() {
            if let Some(turn) = self.visit(workers, Sink::Exact(&set))? {
                return Ok(turn);
            }
            settle(&mut set, workers, true)?;
            self.close_level()?;
        }
        Ok(Turn::End(Coverage::Complete))
    }

    fn search_lossily(
        &mut self,
        lossy: Lossy,
        table_slots: &mut usize,
        workers: &mut [Worker],
    ) -> Result<Turn, Limit> {
        let (levels, most_slots) = (self.levels, (self.levels.plan.table_bytes / 8).max(1));
        let is_largest = *table_slots >= most_slots;
        let table = Table::new(lossy, *table_slots, most_slots);
        {
            let (Stored { journal, packing }, mut new) = (&*levels.read(), Vec::new());
            journal.records(0..journal.depth())?.drain(|states| {
                new.clear();
                table.sift(states, packing.system().words(), &mut new).ok_or(Limit::Memory)?;
                levels.budget.check().map(|()| true)
            })?;
        }
        while !self.is_complete() {
            let turn = self.visit(workers, Sink::Lossy(&table, &levels.read().journal))?;
            match turn {
                Some(Turn::GrowTable) if is_largest => return Err(Limit::Memory),
                Some(Turn::GrowTable) => {
                    *table_slots *= 4;
                    return Ok(Turn::GrowTable);
                }
                Some(turn) => return Ok(turn),
                None => self.close_level()?,
            }
        }
        Ok(Turn::End(Coverage::Complete))
    }

    /// Visits the next level. Its counts are dropped if it has to be done again.
    fn visit(&mut self, workers: &mut [Worker], sink: Sink<'_, '_>) -> Result<Option<Turn>, Limit> {
        let (levels, inquiry, journal) = (self.levels, self.inquiry, &self.levels.read().journal);
        levels.budget.report(journal.extent().states, "states");
        levels.current.store(self.visited, Relaxed);
        let records = journal.records(self.visited..self.visited + 1)?;
        let workers = &mut workers[..levels.threads_for(&records)];
        let shares = side_by_side(workers, |worker| worker.visit(&records, inquiry, sink, &levels.budget))?;
        let is_decided = shares.iter().any(|share| matches!(share.interruption, Some(Interruption::Decided)));
        let (mut tally, mut missed, mut has_fatal) = (Tally::default(), 0.0, false);
        for share in shares {
            match share.interruption {
                Some(Interruption::Outgrown(states)) if !is_decided => return Ok(Some(Turn::Widen(states))),
                Some(Interruption::TableFull) if !is_decided => return Ok(Some(Turn::GrowTable)),
                _ => {
                    (tally, missed, has_fatal) =
                        (tally.merged(share.tally), missed + share.missed, has_fatal || share.has_fatal)
                }
            }
        }
        self.tally = std::mem::take(&mut self.tally).merged(tally);
        self.missed += missed;
        self.visited += 1;
        // The level of a `fatal` is finished, so that nothing depends on the order within it.
        Ok(has_fatal.then_some(Coverage::Fatal).or(is_decided.then_some(Coverage::Stopped)).map(Turn::End))
    }

    fn close_level(&mut self) -> Result<(), Limit> {
        self.levels.write().journal.close_level()?;
        let Tally { visited: states, edges, dead_states, ref sightings, .. } = self.tally;
        *self.progress = Progress {
            levels: self.visited,
            states,
            edges,
            dead_states,
            has_incidents: !sightings.is_empty(),
        };
        if self.checkpoint.as_ref().is_some_and(Checkpoint::is_due) { self.save() } else { Ok(()) }
    }

    fn widen(&mut self, outgrown: &[u64]) -> Result<(), Limit> {
        let generation = self.levels.read().packing.generation();
        self.levels
            .widen(outgrown, |wider| Ok(new_journal(wider, self.checkpoint.as_ref(), self.scratch)?))?;
        self.save()?;
        Ok(self.checkpoint.iter().try_for_each(|checkpoint| checkpoint.remove_journal(generation))?)
    }

    fn save(&mut self) -> Result<(), Limit> {
        let Some(checkpoint) = self.checkpoint else { return Ok(()) };
        let Stored { packing, journal } = &*self.levels.read();
        let packing = match checkpoint.stored.as_ref().map(|manifest| &manifest.packing) {
            Some(history) if history.generation() == packing.generation() => history.clone(),
            _ => {
                let history = packing.history();
                self.levels.budget.check()?;
                history
            }
        };
        let manifest = Manifest { packing, journal: journal.extent(), progress: *self.progress };
        Ok(checkpoint.save(journal, manifest)?)
    }
}
