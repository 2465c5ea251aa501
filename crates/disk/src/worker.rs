//! One thread's part of a level: it expands states, shows them to the goals, and gathers their successors.

use std::sync::Arc;

use netfold_explicit::reach::{Inquiry, Tally, Visitor};
use netfold_kernel::{Batch, StateId, Stepper, Successors, System};
use netfold_model::{Budget, Limit};

use crate::Plan;
use crate::codec::{self, by_width, width};
use crate::journal::{Journal, Records};
use crate::lossy::Table;
use crate::sorted::SortedSet;

/// A batch is sized so that its successors stay in the nearest caches.
const BATCH_WORDS: usize = 4096;
const BATCH_STATES: usize = 512;

/// Cuts states into batches, by the successors that the last one had.
#[derive(Default)]
pub struct Batches {
    states: usize,
}

impl Batches {
    /// Takes a batch off `states`, and empties `last` for its successors.
    pub fn next<'a>(
        &mut self,
        states: &mut &'a [u64],
        words: usize,
        last: &mut Successors,
    ) -> Option<&'a [u64]> {
        if !last.ends.is_empty() {
            self.states = BATCH_WORDS / (words + last.states.len() / last.ends.len());
        }
        last.clear();
        let batch = states.split_off(..states.len().min(self.states.clamp(1, BATCH_STATES) * words));
        batch.filter(|batch| !batch.is_empty())
    }
}

/// Where successors go.
#[derive(Clone, Copy)]
pub enum Sink<'a, 'b> {
    /// They are in the journal already.
    Nowhere,
    Exact(&'a SortedSet<'b>),
    /// Those that seem new go straight to the journal.
    Lossy(&'a Table, &'a Journal),
}

/// Why a thread left a level early.
pub enum Interruption {
    /// Every query is decided.
    Decided,
    /// The successors of these states do not fit the packing.
    Outgrown(Vec<u64>),
    /// The lossy table is too small.
    TableFull,
}

/// What one thread saw of a level.
#[derive(Default)]
pub struct Share {
    pub tally: Tally,
    pub has_fatal: bool,
    /// How many states were likely missed.
    pub missed: f64,
    pub interruption: Option<Interruption>,
}

pub struct Worker {
    system: Arc<dyn System>,
    stepper: Box<dyn Stepper>,
    plan: Plan,
    batches: Batches,
    successors: Successors,
    /// States that the set has or was offered, each at its hash. Most repeats end here.
    cache: Vec<u64>,
    /// Successors that no sink has yet. They are sorted at the end of a level.
    pub gathered: Vec<u64>,
}

impl Worker {
    pub fn new(system: &Arc<dyn System>, plan: Plan) -> Self {
        let (batches, successors, cache, gathered) = Default::default();
        Self {
            system: system.clone(),
            stepper: system.clone().stepper(),
            plan,
            batches,
            successors,
            cache,
            gathered,
        }
    }

    /// Takes records until none is left.
    pub fn visit(
        &mut self,
        records: &Records<'_>,
        inquiry: &Inquiry<'_>,
        sink: Sink<'_, '_>,
        budget: &Budget,
    ) -> Result<Share, Limit> {
        let (words, mut share) = (self.system.words(), Share::default());
        let (mut watcher, mut ids, mut next_id) = (inquiry.watcher(), Vec::new(), 0);
        records.drain(|mut states| {
            // A watcher must not see an id twice.
            if next_id > u32::MAX / 2 {
                let tally = std::mem::replace(&mut watcher, inquiry.watcher()).into_tally();
                (share.tally, next_id) = (tally.merged(std::mem::take(&mut share.tally)), 0);
            }
            while share.interruption.is_none()
                && let Some(states) = self.batches.next(&mut states, words, &mut self.successors)
            {
                budget.check()?;
                if self.stepper.expand(states, &mut self.successors).is_err() {
                    share.interruption = Some(Interruption::Outgrown(states.to_vec()));
                    break;
                }
                ids.clear();
                ids.extend((next_id..).take(states.len() / words).map(StateId));
                next_id += ids.len() as u32;
                let (successors, stepper) = (&self.successors, &mut *self.stepper);
                share.has_fatal |= successors.incidents.iter().any(|incident| incident.is_fatal);
                let flow = watcher.visit(&mut Batch {
                    ids: &ids,
                    successors,
                    targets: &[],
                    fresh: &[],
                    states,
                    stepper,
                });
                share.interruption = flow.is_break().then_some(Interruption::Decided);
                self.pass_on(sink, &mut share)?;
            }
            Ok(share.interruption.is_none())
        })?;
        self.flush(sink, false)?;
        Ok(Share { tally: watcher.into_tally().merged(share.tally), ..share })
    }

    /// Offers a set the states of records, and leaves the last of them gathered.
    pub fn restore(
        &mut self,
        records: &Records<'_>,
        set: &SortedSet<'_>,
        budget: &Budget,
    ) -> Result<(), Limit> {
        records.drain(|states| {
            self.make_room(states.len(), set)?;
            self.gathered.extend_from_slice(states);
            budget.check().map(|()| true)
        })?;
        self.flush(Sink::Exact(set), false)
    }

    fn pass_on(&mut self, sink: Sink<'_, '_>, share: &mut Share) -> Result<(), Limit> {
        let words = self.system.words();
        match sink {
            Sink::Nowhere => {}
            Sink::Exact(set) => {
                self.make_room(self.successors.states.len(), set)?;
                if self.cache.is_empty() {
                    self.cache = self.system.initial().repeat((self.plan.cache_words / words).max(1));
                }
                by_width!(words, gather(&self.successors.states, words, &mut self.cache, &mut self.gathered));
            }
            Sink::Lossy(table, _) => {
                match table.sift(&self.successors.states, words, &mut self.gathered) {
                    Some(missed) => share.missed += missed,
                    None => _ = share.interruption.get_or_insert(Interruption::TableFull),
                }
                if self.gathered.len() >= self.plan.chunk_words {
                    self.flush(sink, true)?;
                }
            }
        }
        Ok(())
    }

    fn make_room(&mut self, words: usize, set: &SortedSet<'_>) -> Result<(), Limit> {
        if self.gathered.len() + words > self.plan.gathered_words {
            self.flush(Sink::Exact(set), true)?;
        }
        // Growing by steps would hold two copies at once. Pages that are never written cost nothing.
        self.gathered.reserve_exact(self.plan.gathered_words.saturating_sub(self.gathered.len()));
        Ok(())
    }

    /// Sorts what was gathered, and hands it over if the level goes on or the sink takes no loose states.
    fn flush(&mut self, sink: Sink<'_, '_>, goes_on: bool) -> Result<(), Limit> {
        let words = self.system.words();
        codec::sort(&mut self.gathered, words);
        match sink {
            Sink::Exact(set) if goes_on => set.offer(&self.gathered)?,
            Sink::Lossy(_, journal) => {
                let mut chunks = self.gathered.chunks(self.plan.chunk_words.next_multiple_of(words));
                chunks.try_for_each(|states| journal.append(states))?;
            }
            _ => return Ok(()),
        }
        self.gathered.clear();
        Ok(())
    }
}

/// Appends the states that the cache lacks, and puts them there. No branch depends on a load, so the loads overlap.
fn gather<const N: usize>(states: &[u64], words: usize, cache: &mut [u64], gathered: &mut Vec<u64>) {
    let words = width::<N>(words);
    let (slots, mut end) = ((cache.len() / words) as u64, gathered.len());
    gathered.resize(end + states.len(), 0);
    for state in states.chunks_exact(words) {
        let mix = |hash: u64, word: &u64| {
            (hash.rotate_left(29) ^ word ^ word >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let slot = ((state.iter().fold(0, mix) >> 32) * slots) >> 32;
        let cached = &mut cache[slot as usize * words..][..words];
        let differences = cached.iter().zip(state).fold(0, |bits, (a, b)| bits | a ^ b);
        cached.copy_from_slice(state);
        gathered[end..][..words].copy_from_slice(state);
        end += usize::from(differences != 0) * words;
    }
    gathered.truncate(end);
}
