//! Sets that keep a hash of each state, and so may take a new state for one that was visited.
//!
//! Hash compaction (Wolper and Leroy, 1993) keeps 64 bits of each. Bit-state hashing (Holzmann, 1988) sets a few
//! bits, here all in one word, so that one atomic operation tests and sets them. With each new state, either also
//! gives the odds that it had of being missed: their sum estimates how many were.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use netfold_kernel::prefetch;

/// The bits that a state sets.
const BITS: u32 = 4;
/// How many look-ups ahead memory is prefetched.
const LOOKAHEAD: usize = 16;

/// A way to store states that can miss some.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lossy {
    /// Eight bytes for each state. It hardly ever misses one, and ends when the memory is full.
    HashCompaction,
    /// A few bits for each state. It never runs out of memory, and misses more as that fills.
    BitState,
}

pub(crate) struct Table {
    kind: Lossy,
    slots: Vec<AtomicU64>,
    /// The states that it may take, and those that it has.
    capacity: u64,
    states: AtomicU64,
}

impl Table {
    /// A table of at most `most_slots`. One of fewer is full in time to be replaced.
    pub fn new(kind: Lossy, wanted: usize, most_slots: usize) -> Self {
        // Every table reserves the same, so the allocator reuses the last one's memory. Only what is written counts.
        let mut slots = Vec::with_capacity(most_slots);
        slots.resize_with(wanted.min(most_slots), AtomicU64::default);
        let capacity = match (kind, slots.len() as u64) {
            (Lossy::BitState, _) if wanted >= most_slots => u64::MAX,
            (Lossy::BitState, slots) => slots / 2,
            (Lossy::HashCompaction, slots) => slots - slots.div_ceil(8),
        };
        Self { kind, slots, capacity, states: AtomicU64::new(0) }
    }

    /// Appends the states that seem new to `new`, and gives how many were likely missed. `None` if it is full.
    pub fn sift(&self, states: &[u64], words: usize, new: &mut Vec<u64>) -> Option<f64> {
        let hashes: Vec<_> = states.chunks_exact(words).map(hash).collect();
        let home = |hash: [u64; 2]| ((u128::from(hash[0]) * self.slots.len() as u128) >> 64) as usize;
        // A state that finds its word empty ran a risk too, that of meeting one other.
        let load = ((self.states.load(Relaxed) + 1) as f64 / self.slots.len() as f64).min(1.0);
        let least_odds = load * (f64::from(BITS) / 64.0).powi(BITS as i32);
        let (mut missed, mut added) = (0.0, 0);
        for (at, (state, &hash)) in states.chunks_exact(words).zip(&hashes).enumerate() {
            prefetch(&self.slots, home(hashes.get(at + LOOKAHEAD).copied().unwrap_or(hash)));
            let odds = match self.kind {
                Lossy::HashCompaction => self.enter(home(hash), hash[1].max(1))?,
                Lossy::BitState => self.mark(home(hash), hash[1]).map(|odds| odds.max(least_odds)),
            };
            if let Some(odds) = odds {
                new.extend_from_slice(state);
                (missed, added) = (missed + odds, added + 1);
            }
        }
        (self.states.fetch_add(added, Relaxed) + added <= self.capacity).then_some(missed)
    }

    fn enter(&self, home: usize, hash: u64) -> Option<Option<f64>> {
        for (passed, slot) in self.slots[home..].iter().chain(&self.slots[..home]).enumerate() {
            let held = match slot.load(Relaxed) {
                0 => slot.compare_exchange(0, hash, Relaxed, Relaxed).unwrap_or_else(|held| held),
                held => held,
            };
            if held == 0 || held == hash {
                return Some((held == 0).then_some((passed + 1) as f64 / u64::MAX as f64));
            }
        }
        None
    }

    fn mark(&self, home: usize, hash: u64) -> Option<f64> {
        let (slot, bits) =
            (&self.slots[home], (0..BITS).fold(0, |bits, nth| bits | 1 << (hash >> (6 * nth) & 63)));
        let held = Some(slot.load(Relaxed)).filter(|held| held & bits == bits);
        let held = held.unwrap_or_else(|| slot.fetch_or(bits, Relaxed));
        let chance = (f64::from(held.count_ones()) / 64.0).powi(BITS as i32);
        (held & bits != bits).then(|| chance / (1.0 - chance))
    }
}

/// Two independent hashes: one says where to look, and the other what for.
fn hash(state: &[u64]) -> [u64; 2] {
    let mix = |mut bits: u64| {
        bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ bits >> 31
    };
    let seeds = [0x9e37_79b9_7f4a_7c15_u64, 0x2545_f491_4f6c_dd1d];
    state.iter().fold(seeds, |[a, b], &word| [mix(a ^ word), mix(b.wrapping_add(word).rotate_left(23))])
}
