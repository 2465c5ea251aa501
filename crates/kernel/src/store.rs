//! The set of visited states: a lock-free hash table that gives each state a number.
//!
//! States lie side by side in an arena, at their numbers. The table holds only the numbers, in 32-bit slots
//! whose spare high bits carry part of the hash, so it is small enough to stay in the cache for long and can
//! be rebuilt from the arena without a second copy.
//!
//! Invariants: a slot is zero or final; a bucket fills from its first slot; a state's words are written
//! before its slot is published. Threads lease numbers in chunks, so the numbers in use have a few gaps.

use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicU64};

use crossbeam_utils::CachePadded;
use netfold_model::{Budget, Limit};

use crate::StateId;
use crate::memory::{Block, prefetch};
use crate::system::Repack;

const BUCKET_SLOTS: usize = 8;
type Bucket = [AtomicU32; BUCKET_SLOTS];

/// How many numbers a thread leases at once.
const CHUNK: u32 = if cfg!(test) { 4 } else { 512 };
const FIRST_SLOT_BITS: u32 = if cfg!(test) { 4 } else { 12 };
/// One bit of a slot is always left for the hash, so that no entry is zero.
const LAST_SLOT_BITS: u32 = 31;
/// Up to this size the table grows fourfold: rebuilding costs more than the memory does.
const SMALL_SLOT_BITS: u32 = 22;
/// How many look-ups ahead a bucket is prefetched.
const LOOKAHEAD: usize = 24;

/// No number is left: the store must grow.
pub struct Full;

/// One thread's side of the store.
#[derive(Default)]
pub struct Writer {
    /// The numbers that it has leased and not used.
    pub lease: Range<u32>,
    /// The numbers that it gave to new states, since the caller last emptied this.
    pub fresh: Vec<Range<u32>>,
    hashes: Vec<u64>,
}

pub struct Store {
    words: usize,
    arena: Block<AtomicU64>,
    buckets: Block<Bucket>,
    slot_bits: u32,
    leased: CachePadded<AtomicU32>,
}

impl Store {
    pub fn new(words: usize) -> Result<Self, Limit> {
        Ok(Self {
            words,
            arena: Block::zeroed(capacity(FIRST_SLOT_BITS) * words)?,
            buckets: Block::zeroed((1 << FIRST_SLOT_BITS) / BUCKET_SLOTS)?,
            slot_bits: FIRST_SLOT_BITS,
            leased: CachePadded::default(),
        })
    }

    /// Every number in use is below this.
    pub fn id_bound(&self) -> u32 {
        self.leased.load(Relaxed)
    }

    /// Whether no further chunk can be leased.
    pub fn is_full(&self) -> bool {
        (self.id_bound() + CHUNK) as usize > capacity(self.slot_bits)
    }

    /// Appends the words of these states to `out`.
    pub fn copy(&self, ids: &[StateId], out: &mut Vec<u64>) {
        if self.words == 1 {
            out.extend(ids.iter().map(|id| self.arena[id.index()].load(Relaxed)));
        } else {
            for id in ids {
                out.extend(
                    self.arena[id.index() * self.words..][..self.words].iter().map(|word| word.load(Relaxed)),
                );
            }
        }
    }

    /// Sets `ids` to the numbers of `states`, adding the states that are new.
    pub fn intern(&self, states: &[u64], writer: &mut Writer, ids: &mut Vec<StateId>) -> Result<(), Full> {
        ids.resize(states.len() / self.words, StateId(0));
        match self.words {
            1 => self.intern_sized(1, states, writer, ids),
            2 => self.intern_sized(2, states, writer, ids),
            3 => self.intern_sized(3, states, writer, ids),
            words => self.intern_sized(words, states, writer, ids),
        }
    }

    /// Inlined, so that the common widths become constants.
    #[inline(always)]
    fn intern_sized(
        &self,
        words: usize,
        states: &[u64],
        writer: &mut Writer,
        ids: &mut [StateId],
    ) -> Result<(), Full> {
        let table = self.table();
        let arena = &*self.arena;
        let Writer { lease, fresh, hashes } = writer;
        hashes.clear();
        hashes.extend(states.chunks_exact(words).map(|state| hash(state.iter().copied())));
        hashes.iter().take(LOOKAHEAD).for_each(|&hash| prefetch(table.buckets, table.home(hash)));
        hashes.extend([0; LOOKAHEAD]);
        let mut first_fresh = lease.start;
        let mut outcome = Ok(());
        for ((state, id), (&hash, &ahead)) in
            states.chunks_exact(words).zip(ids).zip(hashes.iter().zip(&hashes[LOOKAHEAD..]))
        {
            prefetch(table.buckets, table.home(ahead));
            let is_at = |id: u32| {
                let stored = &arena[id as usize * words..][..words];
                stored
                    .iter()
                    .zip(state)
                    .fold(0, |differ, (stored, word)| differ | (stored.load(Relaxed) ^ word))
                    == 0
            };
            let likely = table.likely(hash);
            if likely <= table.id_mask && is_at(likely) {
                *id = StateId(likely);
                continue;
            }
            if lease.start == lease.end {
                note(fresh, first_fresh..lease.start);
                outcome = self.renew(lease);
                first_fresh = lease.start;
                if outcome.is_err() {
                    break;
                }
            }
            for (stored, &word) in arena[lease.start as usize * words..][..words].iter().zip(state) {
                stored.store(word, Relaxed);
            }
            *id = StateId(table.insert(hash, lease.start, is_at));
            lease.start += u32::from(id.0 == lease.start);
        }
        note(fresh, first_fresh..lease.start);
        outcome
    }

    #[cold]
    fn renew(&self, lease: &mut Range<u32>) -> Result<(), Full> {
        let capacity = capacity(self.slot_bits) as u32;
        let extend = |leased| (leased + CHUNK <= capacity).then_some(leased + CHUNK);
        let start = self.leased.fetch_update(Relaxed, Relaxed, extend).map_err(|_| Full)?;
        *lease = start..start + CHUNK;
        Ok(())
    }

    /// Makes room for more states. `used` are the numbers in use.
    pub fn grow(&mut self, used: &[Range<u32>], budget: &Budget) -> Result<(), Limit> {
        if self.slot_bits == LAST_SLOT_BITS {
            return Err(Limit::Other(format!("the store is full at {} states", self.id_bound())));
        }
        let is_small = self.slot_bits + 2 <= SMALL_SLOT_BITS && !cfg!(test);
        let slot_bits = self.slot_bits + if is_small { 2 } else { 1 };
        budget.admit((4 << slot_bits) - (4 << self.slot_bits))?;
        self.arena.grow(capacity(slot_bits) * self.words)?;
        self.buckets = Block::zeroed((1 << slot_bits) / BUCKET_SLOTS)?;
        self.slot_bits = slot_bits;
        self.rebuild(used, budget);
        Ok(())
    }

    /// Rewrites every state in `words` words, under the same number.
    pub fn repack(
        &mut self,
        words: usize,
        mut repack: Repack,
        used: &[Range<u32>],
        budget: &Budget,
    ) -> Result<(), Limit> {
        budget.admit(self.id_bound() as usize * words * 8)?;
        let arena = Block::<AtomicU64>::zeroed(capacity(self.slot_bits) * words)?;
        let (mut old, mut new) = (Vec::new(), vec![0; words]);
        for id in used.iter().cloned().flatten() {
            if id % 4096 == 0 {
                budget.check()?;
            }
            old.clear();
            new.fill(0);
            self.copy(&[StateId(id)], &mut old);
            repack(&old, &mut new);
            arena[id as usize * words..]
                .iter()
                .zip(&new)
                .for_each(|(stored, &word)| stored.store(word, Relaxed));
        }
        self.buckets = Block::zeroed(self.buckets.len())?;
        (self.arena, self.words) = (arena, words);
        self.rebuild(used, budget);
        Ok(())
    }

    /// Enters the states into an empty table.
    fn rebuild(&self, used: &[Range<u32>], budget: &Budget) {
        const PIECE: u32 = 1 << 14;
        let pieces = used
            .iter()
            .flat_map(|ids| ids.clone().step_by(PIECE as usize).map(|at| at..ids.end.min(at + PIECE)));
        let pieces: Vec<_> = pieces.collect();
        let next = AtomicU32::new(0);
        let work = || {
            let (table, mut hashes) = (self.table(), Vec::new());
            while let Some(ids) = pieces.get(next.fetch_add(1, Relaxed) as usize) {
                let states = &self.arena[ids.start as usize * self.words..ids.end as usize * self.words];
                hashes.clear();
                hashes.extend(
                    states.chunks_exact(self.words).map(|state| hash(state.iter().map(|w| w.load(Relaxed)))),
                );
                hashes.extend([0; LOOKAHEAD]);
                for (id, (&hash, &ahead)) in ids.clone().zip(hashes.iter().zip(&hashes[LOOKAHEAD..])) {
                    prefetch(table.buckets, table.home(ahead));
                    table.insert(hash, id, |_| false);
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..budget.threads().min((self.id_bound() / (2 * PIECE)) as usize) {
                scope.spawn(work);
            }
            work();
        });
    }

    #[inline]
    fn table(&self) -> Table<'_> {
        Table {
            buckets: &self.buckets,
            id_mask: (1 << self.slot_bits) - 1,
            shift: 64 - self.buckets.len().ilog2(),
        }
    }
}

/// The table is at most three quarters full.
fn capacity(slot_bits: u32) -> usize {
    3 << (slot_bits - 2)
}

fn note(fresh: &mut Vec<Range<u32>>, ids: Range<u32>) {
    match fresh.last_mut() {
        _ if ids.is_empty() => {}
        Some(last) if last.end == ids.start => last.end = ids.end,
        _ => fresh.push(ids),
    }
}

/// Folded multiplication. Packed markings differ in few bits, so a last multiplication spreads them again.
#[inline(always)]
fn hash(words: impl Iterator<Item = u64>) -> u64 {
    let fold = |hash: u64, word: u64| {
        let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    words.fold(0x2545_f491_4f6c_dd1d, fold).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

#[derive(Clone, Copy)]
struct Table<'a> {
    buckets: &'a [Bucket],
    id_mask: u32,
    shift: u32,
}

impl Table<'_> {
    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (hash >> self.shift) as usize
    }

    /// The high bits of the slot of a state with this hash; never zero.
    #[inline(always)]
    fn tag(&self, hash: u64) -> u32 {
        (hash as u32).max(self.id_mask + 1) & !self.id_mask
    }

    /// A number in the home bucket whose tag matches, else something above `id_mask`. It takes no branch.
    #[inline(always)]
    fn likely(&self, hash: u64) -> u32 {
        let tag = self.tag(hash);
        self.buckets[self.home(hash)].iter().fold(u32::MAX, |least, slot| least.min(slot.load(Acquire) ^ tag))
    }

    /// Enters `id`, unless an equal state is there, and gives the number that stands.
    #[inline(always)]
    fn insert(&self, hash: u64, id: u32, is_at: impl Fn(u32) -> bool) -> u32 {
        let (home, tag) = (self.home(hash), self.tag(hash));
        let mut probe = 0;
        loop {
            // The second bucket tried shares the cache line of the first.
            let bucket = &self.buckets[(home ^ probe) & (self.buckets.len() - 1)];
            let slots: [u32; BUCKET_SLOTS] = std::array::from_fn(|at| bucket[at].load(Acquire));
            let (mut matching, mut filled) = (0u32, 0u32);
            for (at, slot) in slots.into_iter().enumerate() {
                matching |= u32::from(slot ^ tag <= self.id_mask) << at;
                filled |= u32::from(slot != 0) << at;
            }
            while matching != 0 {
                let other = slots[matching.trailing_zeros() as usize % BUCKET_SLOTS] ^ tag;
                if is_at(other) {
                    return other;
                }
                matching &= matching - 1;
            }
            match bucket.get(filled.trailing_ones() as usize) {
                Some(free) if free.compare_exchange(0, tag | id, AcqRel, Acquire).is_ok() => return id,
                Some(_) => {}
                None => probe += 1,
            }
        }
    }
}
