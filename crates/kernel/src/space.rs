//! A state space as far as it is known, shared by the threads of a search.
//!
//! Searches see state numbers only. The store grows and is repacked beneath them, between two batches.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crossbeam_utils::CachePadded;
use crossbeam_utils::sync::{ShardedLock, ShardedLockReadGuard};
use netfold_model::{Budget, Limit};

use crate::store::{Store, Writer};
use crate::{Explorer, System};

netfold_model::index_type! {
    /// The number of a state in its [`Space`]. It never changes.
    pub StateId
}

const POISONED: &str = "another thread of this search panicked";

/// The states found so far, and the system that gives their successors.
pub struct Space {
    generation: ShardedLock<Generation>,
    leases: Mutex<Vec<Arc<Lease>>>,
    budget: Budget,
}

/// A system, and the states in its packing.
pub(crate) struct Generation {
    pub number: u32,
    pub system: Arc<dyn System>,
    pub store: Store,
}

/// The numbers that an explorer holds unused, as of its last batch.
#[derive(Default)]
pub(crate) struct Lease(CachePadded<AtomicU64>);

impl Lease {
    pub fn get(&self) -> Range<u32> {
        let ends = self.0.load(Relaxed);
        ends as u32..(ends >> 32) as u32
    }

    pub fn set(&self, ids: &Range<u32>) {
        self.0.store(u64::from(ids.start) | u64::from(ids.end) << 32, Relaxed);
    }
}

impl Space {
    /// The number of the initial state.
    pub const INITIAL: StateId = StateId(0);

    /// A space that holds the initial state.
    pub fn new(system: Arc<dyn System>, budget: &Budget) -> Result<Self, Limit> {
        let store = Store::new(system.words())?;
        let mut writer = Writer::default();
        let stored = writer.intern(&store, &system.initial(), &mut Vec::new());
        assert!(stored.is_ok(), "a new store has room");
        let lease = Lease::default();
        lease.set(&writer.lease);
        Ok(Self {
            generation: ShardedLock::new(Generation { number: 0, system, store }),
            leases: Mutex::new(vec![Arc::new(lease)]),
            budget: budget.clone(),
        })
    }

    /// A handle for one thread.
    pub fn explorer(&self) -> Explorer<'_> {
        let mut leases = self.leases.lock().expect(POISONED);
        let idle = leases.iter().position(|lease| Arc::strong_count(lease) == 1).unwrap_or_else(|| {
            leases.push(Arc::default());
            leases.len() - 1
        });
        let lease = leases[idle].clone();
        drop(leases);
        Explorer::new(self, lease)
    }

    /// The budget under which the space grows.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// The system in its present packing.
    pub fn system(&self) -> Arc<dyn System> {
        self.read().system.clone()
    }

    /// Every state's number is below this. It passes the count by a few hundred for each explorer at most.
    pub fn id_bound(&self) -> usize {
        self.read().store.id_bound() as usize
    }

    /// The numbers in use, ascending. Exact while no explorer is expanding.
    pub fn ids(&self) -> Vec<Range<u32>> {
        self.used_below(self.id_bound() as u32)
    }

    /// The number of states. Exact while no explorer is expanding.
    pub fn count(&self) -> u64 {
        self.ids().iter().map(|ids| ids.len() as u64).sum()
    }

    /// A function from state numbers onto `0..count`, keeping their order, for a space that is complete.
    pub fn dense_numbering(&self) -> impl Fn(StateId) -> u32 + Send + Sync + use<> {
        let mut end = 0;
        let gaps =
            self.ids().into_iter().map(|ids| (ids.start, ids.start - std::mem::replace(&mut end, ids.end)));
        let gaps: Vec<_> = gaps.collect();
        move |id| id.0 - gaps.iter().map(|&(after, size)| if id.0 >= after { size } else { 0 }).sum::<u32>()
    }

    fn used_below(&self, bound: u32) -> Vec<Range<u32>> {
        let mut gaps: Vec<_> = self.leases.lock().expect(POISONED).iter().map(|lease| lease.get()).collect();
        gaps.retain(|gap| !gap.is_empty() && gap.end <= bound);
        gaps.push(bound..bound);
        gaps.sort_unstable_by_key(|gap| gap.start);
        let mut start = 0;
        let used = gaps.into_iter().map(|gap| std::mem::replace(&mut start, gap.end)..gap.start);
        used.filter(|ids| !ids.is_empty()).collect()
    }

    pub(crate) fn read(&self) -> ShardedLockReadGuard<'_, Generation> {
        self.generation.read().expect(POISONED)
    }

    /// Makes room, unless another thread just did.
    pub(crate) fn grow(&self) -> Result<(), Limit> {
        let store = &mut self.generation.write().expect(POISONED).store;
        if store.is_full() { store.grow(&self.budget) } else { Ok(()) }
    }

    /// Moves to a packing with room for the successors of `states`, unless their generation is past.
    pub(crate) fn widen(&self, outgrown: u32, states: &[u64]) -> Result<(), Limit> {
        let generation = &mut *self.generation.write().expect(POISONED);
        if generation.number == outgrown {
            let wider = generation.system.clone().widen(states)?;
            let used = self.used_below(generation.store.id_bound());
            generation.store.repack(wider.system.words(), wider.repack, &used, &self.budget)?;
            generation.system = wider.system;
            generation.number += 1;
        }
        Ok(())
    }
}
