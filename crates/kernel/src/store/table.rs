//! The lock-free hash table from states to their numbers.
//!
//! A slot is 32 bits: the hash bits that follow those of the bucket's index, a flag for an entry outside its
//! home bucket, and the number plus one. When the table doubles, the index takes one bit from the hash just as
//! the numbers need one more, so it is split in place, in order, and without looking at the states.
//!
//! Invariants: a slot is zero or final; a bucket fills from its first slot; an entry is outside its home only
//! if every bucket before it on its way is full.

use std::hint::select_unpredictable;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use netfold_model::Limit;

use super::in_parallel;
use crate::memory::{Block, prefetch_to_write};

const BUCKET_SLOTS: usize = 8;
type Bucket = [AtomicU32; BUCKET_SLOTS];

pub const FIRST_SLOT_BITS: u32 = if cfg!(test) { 4 } else { 11 };
pub const LAST_SLOT_BITS: u32 = 31;

pub struct Table {
    buckets: Block<Bucket>,
    pub slot_bits: u32,
}

impl Table {
    pub fn new(slot_bits: u32) -> Result<Self, Limit> {
        Ok(Self { buckets: Block::zeroed((1 << slot_bits) / BUCKET_SLOTS)?, slot_bits })
    }

    /// How many entries fit: it is at most three quarters full.
    pub fn capacity(&self) -> usize {
        3 << (self.slot_bits - 2)
    }

    pub fn bytes(&self) -> usize {
        size_of::<AtomicU32>() << self.slot_bits
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        View { buckets: &self.buckets, index_bits: self.buckets.len().ilog2(), away: 1 << self.slot_bits }
    }

    /// Doubles the table, and gives the numbers that were outside their home, to be entered again.
    pub fn double(&mut self, threads: usize) -> Result<Vec<u32>, Limit> {
        let (mut end, away) = (self.buckets.len(), 1u32 << self.slot_bits);
        self.buckets.grow(2 * end)?;
        self.slot_bits += 1;
        let buckets = &*self.buckets;
        let split = |old: std::ops::Range<usize>, strays: &mut Vec<u32>| {
            for index in old {
                // Two more rows take the strays and the empty slots, so that nothing branches.
                let (mut rows, mut lengths) = ([[0; BUCKET_SLOTS]; 4], [0; 4]);
                for slot in &buckets[index] {
                    let slot = slot.load(Relaxed);
                    let row = select_unpredictable(slot & away != 0, 2, slot as usize >> 31)
                        + 3 * usize::from(slot == 0);
                    rows[row % 4][lengths[row % 4] % BUCKET_SLOTS] =
                        (slot & !(2 * away - 1)) << 1 | slot & (away - 1);
                    lengths[row % 4] += 1;
                }
                for (bucket, row) in buckets[2 * index..][..2].iter().zip(rows) {
                    bucket.iter().zip(row).for_each(|(slot, entry)| slot.store(entry, Relaxed));
                }
                if lengths[2] > 0 {
                    strays.extend(rows[2][..lengths[2]].iter().map(|entry| (entry & (away - 1)) - 1));
                }
            }
        };
        // The upper half of what is left is written where nothing is left to read.
        let mut strays = Vec::new();
        while end > 0 {
            strays.extend(in_parallel(end / 2..end, threads, split).into_iter().flatten());
            end /= 2;
        }
        Ok(strays)
    }
}

/// The table with its derived sizes, to keep in registers.
#[derive(Clone, Copy)]
pub struct View<'a> {
    buckets: &'a [Bucket],
    index_bits: u32,
    /// The flag of an entry outside its home. The bits below it hold the number.
    away: u32,
}

impl View<'_> {
    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (hash >> (64 - self.index_bits)) as usize
    }

    #[inline(always)]
    fn tag(&self, hash: u64) -> u32 {
        (hash << self.index_bits >> 32) as u32 & !(self.away | (self.away - 1))
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        prefetch_to_write(self.buckets, self.home(hash));
    }

    /// The number that a state with this hash most likely has, if it is there. It takes no branch.
    #[inline(always)]
    pub fn guess(&self, hash: u64) -> Option<u32> {
        let tag = self.tag(hash);
        let ids = self.buckets[self.home(hash)].iter().map(|slot| (slot.load(Acquire) ^ tag).wrapping_sub(1));
        Some(ids.fold(u32::MAX, u32::min)).filter(|&id| id < self.away - 1)
    }

    /// Enters `id`, unless `is_at` finds the state under another number, and gives the number that stands.
    #[inline(always)]
    pub fn insert(&self, hash: u64, id: u32, is_at: impl Fn(u32) -> bool) -> u32 {
        let (home, mut tag) = (self.home(hash), self.tag(hash));
        let mut probe = 0;
        loop {
            // The second bucket tried shares the cache line of the first.
            let bucket = &self.buckets[(home ^ probe) & (self.buckets.len() - 1)];
            let slots: [u32; BUCKET_SLOTS] = std::array::from_fn(|at| bucket[at].load(Acquire));
            let others = slots.map(|slot| (slot ^ tag).wrapping_sub(1));
            if others.into_iter().fold(u32::MAX, u32::min) < self.away - 1
                && let Some(other) = others.into_iter().find(|&other| other < self.away - 1 && is_at(other))
            {
                return other;
            }
            let first_empty = (0..BUCKET_SLOTS)
                .rev()
                .fold(BUCKET_SLOTS, |first, at| select_unpredictable(slots[at] == 0, at, first));
            match bucket.get(first_empty) {
                Some(free) if free.compare_exchange(0, tag | (id + 1), AcqRel, Acquire).is_ok() => return id,
                Some(_) => {}
                None => (probe, tag) = (probe + 1, tag | self.away),
            }
        }
    }
}
