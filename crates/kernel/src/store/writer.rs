//! One thread's side of the store: numbering a batch of states.
//!
//! Memory latency is the whole cost, so most duplicates are caught in a small private cache of recent states,
//! and the rest pass through a pipeline in which each bucket, and then each state to compare with, is
//! prefetched well before it is needed.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::{Full, LOOKAHEAD, Store};
use crate::StateId;
use crate::hash::hash;
use crate::memory::prefetch;

/// The cache fills about half of a core's second-level cache.
const CACHE_WORDS: usize = if cfg!(test) { 16 } else { 1 << 16 };
/// In place of a number: that of the state at this position in the batch, which is not known yet.
const PENDING: u32 = 1 << 31;
const VACANT: u64 = u64::MAX;

#[derive(Default)]
pub struct Writer {
    /// The numbers that it has leased and not used.
    pub lease: Range<u32>,
    /// The numbers that it gave to new states, since the caller last emptied this.
    pub fresh: Vec<Range<u32>>,
    /// Direct-mapped entries, each a number and then a state.
    cache: Vec<u64>,
    cache_entries: usize,
    misses: Vec<Miss>,
}

/// A state of the batch that the cache does not hold.
#[derive(Clone, Copy, Default)]
struct Miss {
    hash: u64,
    position: u32,
    guess: u32,
}

impl Writer {
    /// Empties the cache, as a new packing needs.
    pub fn forget(&mut self) {
        self.cache_entries = 0;
    }

    /// Sets `ids` to the numbers of `states`, adding the states that are new.
    pub fn intern(&mut self, store: &Store, states: &[u64], ids: &mut Vec<StateId>) -> Result<(), Full> {
        let entries = 1 << (CACHE_WORDS / (store.words + 1)).min(store.table.capacity() / 8).max(1).ilog2();
        if entries != self.cache_entries {
            self.cache = vec![VACANT; entries * (store.words + 1)];
            self.cache_entries = entries;
        }
        ids.resize(states.len() / store.words, StateId(0));
        if self.misses.len() < ids.len() + 2 * LOOKAHEAD {
            self.misses.resize(ids.len() + 2 * LOOKAHEAD, Miss::default());
        }
        let outcome = match store.words {
            1 => self.intern_sized::<1>(store, states, ids),
            2 => self.intern_sized::<2>(store, states, ids),
            3 => self.intern_sized::<3>(store, states, ids),
            _ => self.intern_sized::<0>(store, states, ids),
        };
        outcome.inspect_err(|_| self.forget())
    }

    /// `WORDS` makes the common widths constants; 0 stands for any.
    #[inline(never)]
    fn intern_sized<const WORDS: usize>(
        &mut self,
        store: &Store,
        states: &[u64],
        ids: &mut [StateId],
    ) -> Result<(), Full> {
        let words = if WORDS == 0 { store.words } else { WORDS };
        let (cache, misses) = (&mut self.cache[..], &mut self.misses[..]);
        let cache_mask = self.cache_entries - 1;
        let cached_at = |hash: u64| ((hash >> 32) as usize & cache_mask) * (words + 1);
        let mut count = 0;
        for ((state, id), position) in states.chunks_exact(words).zip(&mut *ids).zip(0..) {
            let hash = hash(state.iter().copied());
            let entry = &mut cache[cached_at(hash)..][..words + 1];
            let differs = entry[1..]
                .iter()
                .zip(state)
                .fold(entry[0] >> 32, |differs, (old, new)| differs | (old ^ new))
                != 0;
            id.0 = select_unpredictable(differs, PENDING | position, entry[0] as u32);
            entry[0] = id.0.into();
            entry[1..].copy_from_slice(state);
            misses[count] = Miss { hash, position, guess: 0 };
            count += usize::from(differs);
        }

        let (table, arena) = (store.table.view(), &*store.arena);
        let (mut lease, fresh) = (self.lease.clone(), &mut self.fresh);
        let mut first_fresh = lease.start;
        let mut outcome = Ok(());
        for next in 0..count + 2 * LOOKAHEAD {
            if next < count {
                table.prefetch(misses[next].hash);
            }
            if let Some(miss) = misses[..count].get_mut(next.wrapping_sub(LOOKAHEAD)) {
                let guess = table.guess(miss.hash);
                prefetch(arena, guess.unwrap_or(0) as usize * words);
                miss.guess = guess.unwrap_or(PENDING);
            }
            let Some(&Miss { hash, position, guess }) = misses[..count].get(next.wrapping_sub(2 * LOOKAHEAD))
            else {
                continue;
            };
            let state = &states[position as usize * words..][..words];
            let is_at = |id: u32| {
                let stored = &arena[id as usize * words..][..words];
                stored
                    .iter()
                    .zip(state)
                    .fold(0, |differs, (stored, word)| differs | (stored.load(Relaxed) ^ word))
                    == 0
            };
            let mut id = guess;
            if guess == PENDING || !is_at(guess) {
                if lease.start == lease.end {
                    note(fresh, first_fresh..lease.start);
                    outcome = store.renew(&mut lease);
                    first_fresh = lease.start;
                    if outcome.is_err() {
                        break;
                    }
                }
                // The words are written before the slot that publishes them.
                for (stored, &word) in arena[lease.start as usize * words..][..words].iter().zip(state) {
                    stored.store(word, Relaxed);
                }
                id = table.insert(hash, lease.start, is_at);
                lease.start += u32::from(id == lease.start);
            }
            ids[position as usize] = StateId(id);
            let cached = &mut cache[cached_at(hash)];
            *cached = select_unpredictable(*cached == u64::from(PENDING | position), id.into(), *cached);
        }
        note(fresh, first_fresh..lease.start);
        self.lease = lease;

        for position in 0..ids.len() {
            let id = ids[position].0;
            ids[position] = ids[select_unpredictable(id >= PENDING, (id ^ PENDING) as usize, position)];
        }
        outcome
    }
}

fn note(fresh: &mut Vec<Range<u32>>, ids: Range<u32>) {
    match fresh.last_mut() {
        _ if ids.is_empty() => {}
        Some(last) if last.end == ids.start => last.end = ids.end,
        _ => fresh.push(ids),
    }
}
