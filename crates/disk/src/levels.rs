//! The levels of a search with the packing that reads them, and the traces that they give.
//!
//! No parent is stored. A trace expands each earlier level again, until a state leads to the one in hand.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, RwLock, RwLockReadGuard, RwLockWriteGuard};

use netfold_explicit::reach::Atlas;
use netfold_kernel::{StateId, Successors, System};
use netfold_model::typed::Marking;
use netfold_model::{Budget, Limit, Trace};

use crate::journal::{Journal, Records};
use crate::ledger::Ledger;
use crate::worker::Batches;
use crate::{POISONED, Packing, Plan, codec, side_by_side};

pub struct Stored {
    pub packing: Packing,
    pub journal: Journal,
}

pub struct Levels {
    /// It is written only while no other thread runs.
    stored: RwLock<Stored>,
    /// The level that is being visited.
    pub current: AtomicUsize,
    /// The states that answers may show, with their levels. A bound can set a record in every level.
    kept: Mutex<Kept>,
    pub plan: Plan,
    pub budget: Budget,
}

/// States of one width, each after its level.
struct Kept {
    words: usize,
    numbers: Ledger,
}

impl Kept {
    fn new(stored: &Stored) -> Self {
        Self { words: stored.packing.system().words(), numbers: stored.journal.new_ledger() }
    }

    fn count(&self) -> usize {
        self.numbers.count() / (self.words + 1)
    }

    fn push(&mut self, level: usize, state: &[u64]) {
        self.numbers.push(level as u64);
        state.iter().for_each(|&word| self.numbers.push(word));
        // What the disk refuses stays in memory, and the journal meets the same limit.
        self.numbers.spill().ok();
    }

    fn get(&self, nth: usize) -> Result<(usize, Vec<u64>), Limit> {
        let start = nth * (self.words + 1);
        let state = (1..=self.words).map(|at| self.numbers.get(start + at)).collect::<Result<_, _>>()?;
        Ok((self.numbers.get(start)? as usize, state))
    }
}

impl Levels {
    pub fn new(stored: Stored, plan: Plan, budget: &Budget) -> Self {
        let (current, kept) = (AtomicUsize::new(0), Mutex::new(Kept::new(&stored)));
        Self { stored: RwLock::new(stored), current, kept, plan, budget: budget.clone() }
    }

    pub fn read(&self) -> RwLockReadGuard<'_, Stored> {
        self.stored.read().expect(POISONED)
    }

    pub fn write(&self) -> RwLockWriteGuard<'_, Stored> {
        self.stored.write().expect(POISONED)
    }

    /// How many threads these records are worth.
    pub fn threads_for(&self, records: &Records<'_>) -> usize {
        if records.bytes() < self.plan.solo_words { 1 } else { self.plan.threads }
    }

    /// Moves to a packing with room for the successors of `outgrown`, in a new journal. A limit changes nothing.
    pub fn widen(
        &self,
        outgrown: &[u64],
        new_journal: impl FnOnce(&Packing) -> Result<Journal, Limit>,
    ) -> Result<(), Limit> {
        let mut stored = self.write();
        let mut packing = stored.packing.clone();
        let mut repack = packing.widen(outgrown)?.repack;
        let (old, new) = (stored.packing.system().words(), packing.system().words());
        let mut repacked = |states: &[u64]| {
            let mut wider = vec![0; states.len() / old * new];
            states
                .chunks_exact(old)
                .zip(wider.chunks_exact_mut(new))
                .for_each(|(state, wider)| repack(state, wider));
            codec::sort(&mut wider, new);
            wider
        };
        let mut journal = new_journal(&packing)?;
        for level in 0..stored.journal.depth() {
            stored.journal.records(level..level + 1)?.drain(|states| {
                self.budget.check()?;
                let mut chunks = states.chunks(self.plan.chunk_words.div_ceil(new) * old);
                chunks.try_for_each(|states| journal.append(&repacked(states))).map(|()| true)
            })?;
            journal.close_level()?;
        }
        let wider = Stored { packing, journal };
        let (mut kept, mut wider_kept) = (self.kept.lock().expect(POISONED), Kept::new(&wider));
        for nth in 0..kept.count() {
            self.budget.check()?;
            let (level, state) = kept.get(nth)?;
            wider_kept.push(level, &repacked(&state));
        }
        (*stored, *kept) = (wider, wider_kept);
        Ok(())
    }
}

impl Atlas for Levels {
    fn system(&self) -> Arc<dyn System> {
        self.read().packing.system().clone()
    }

    fn keep(&self, _: StateId, state: &[u64]) -> StateId {
        let mut kept = self.kept.lock().expect(POISONED);
        kept.push(self.current.load(Relaxed), state);
        StateId::new(kept.count() - 1)
    }

    fn marking(&self, kept: StateId) -> Option<Marking> {
        let (_, state) = self.kept.lock().expect(POISONED).get(kept.index()).ok()?;
        self.system().stepper().marking(&state)
    }

    fn trace_to(&self, kept: StateId) -> Result<Trace, Limit> {
        let (depth, mut target) = self.kept.lock().expect(POISONED).get(kept.index())?;
        let (stored, words, mut steps) = (self.read(), target.len(), Vec::new());
        let mut steppers: Vec<_> =
            (0..self.plan.threads).map(|_| stored.packing.system().clone().stepper()).collect();
        for level in (0..depth).rev() {
            let (records, found) = (stored.journal.records(level..level + 1)?, OnceLock::new());
            side_by_side(&mut steppers[..self.threads_for(&records)], |stepper| {
                let (mut batches, mut out) = (Batches::default(), Successors::default());
                records.drain(|mut states| {
                    while let Some(batch) = batches.next(&mut states, words, &mut out) {
                        self.budget.check()?;
                        // These successors have fitted before, so only a limit can keep them from it.
                        stepper
                            .expand(batch, &mut out)
                            .map_err(|_| self.budget.check().err().unwrap_or(Limit::Memory))?;
                        let is_target = |state: &[u64]| state[0] == target[0] && *state == *target;
                        if let Some(edge) = out.states.chunks_exact(words).position(is_target) {
                            let source = out.ends.partition_point(|&end| end as usize <= edge);
                            let (parent, nth) =
                                (&batch[source * words..][..words], edge - out.edges_of(source).start);
                            found.get_or_init(|| {
                                (parent.to_vec(), stepper.step(parent, nth, out.transitions[edge]))
                            });
                            return Ok(false);
                        }
                    }
                    Ok(true)
                })
            })?;
            let step;
            (target, step) = found.into_inner().expect("a state has a parent in the level before it");
            steps.push(step);
        }
        Ok(stored.packing.system().realise(steps.into_iter().rev().collect()))
    }
}
