//! The set of visited states, which gives each a number.
//!
//! States lie side by side in an arena, at their numbers, and a [`table`] of 32-bit slots finds them. Threads
//! lease numbers in chunks, so the numbers in use have a few gaps.

mod table;
mod writer;

use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};

use crossbeam_utils::CachePadded;
use netfold_model::{Budget, Limit};

use crate::StateId;
use crate::hash::hash;
use crate::memory::{Block, prefetch};
use crate::system::Repack;
use table::{FIRST_SLOT_BITS, LAST_SLOT_BITS, Table};
pub use writer::Writer;

/// How many numbers a thread leases at once.
const CHUNK: u32 = if cfg!(test) { 4 } else { 512 };
/// How many look-ups ahead memory is prefetched.
const LOOKAHEAD: usize = 16;

/// No number is left: the store must grow.
pub struct Full;

pub struct Store {
    words: usize,
    arena: Block<AtomicU64>,
    table: Table,
    leased: CachePadded<AtomicU32>,
}

impl Store {
    pub fn new(words: usize) -> Result<Self, Limit> {
        let table = Table::new(FIRST_SLOT_BITS)?;
        Ok(Self {
            words,
            arena: Block::zeroed(table.capacity() * words)?,
            table,
            leased: CachePadded::default(),
        })
    }

    /// Every number in use is below this.
    pub fn id_bound(&self) -> u32 {
        self.leased.load(Relaxed)
    }

    /// Whether no further chunk can be leased.
    pub fn is_full(&self) -> bool {
        (self.id_bound() + CHUNK) as usize > self.table.capacity()
    }

    /// Appends the words of these states to `out`.
    pub fn copy(&self, ids: &[StateId], out: &mut Vec<u64>) {
        if self.words == 1 {
            out.extend(ids.iter().map(|id| self.arena[id.index()].load(Relaxed)));
        } else {
            ids.iter().for_each(|id| out.extend(self.words_of(id.0)));
        }
    }

    #[inline]
    fn words_of(&self, id: u32) -> impl Iterator<Item = u64> {
        self.arena[id as usize * self.words..][..self.words].iter().map(|word| word.load(Relaxed))
    }

    #[cold]
    fn renew(&self, lease: &mut Range<u32>) -> Result<(), Full> {
        let extend = |leased| (leased + CHUNK <= self.table.capacity() as u32).then_some(leased + CHUNK);
        let start = self.leased.fetch_update(Relaxed, Relaxed, extend).map_err(|_| Full)?;
        *lease = start..start + CHUNK;
        Ok(())
    }

    /// Makes room for twice as many states.
    pub fn grow(&mut self, budget: &Budget) -> Result<(), Limit> {
        if self.table.slot_bits == LAST_SLOT_BITS {
            return Err(Limit::Other(format!("the store is full at {} states", self.table.capacity())));
        }
        if self.table.bytes() >= 1 << 20 {
            budget.admit(self.table.bytes() + self.table.bytes() / 8)?;
        }
        self.arena.grow(2 * self.table.capacity() * self.words)?;
        let strays = self.table.double(budget.threads())?;
        in_parallel(0..strays.len(), budget.threads(), |some, (): &mut ()| self.enter(&strays[some]));
        Ok(())
    }

    /// Rewrites every state in `words` words, under the same number. `used` are the numbers in use.
    pub fn repack(
        &mut self,
        words: usize,
        mut repack: Repack,
        used: &[Range<u32>],
        budget: &Budget,
    ) -> Result<(), Limit> {
        budget.admit(self.id_bound() as usize * words * 8)?;
        let arena = Block::<AtomicU64>::zeroed(self.table.capacity() * words)?;
        let (mut old, mut new) = (Vec::new(), vec![0; words]);
        for id in used.iter().cloned().flatten() {
            if id % 4096 == 4095 {
                budget.check()?;
            }
            old.clear();
            old.extend(self.words_of(id));
            new.fill(0);
            repack(&old, &mut new);
            arena[id as usize * words..]
                .iter()
                .zip(&new)
                .for_each(|(stored, &word)| stored.store(word, Relaxed));
        }
        self.table = Table::new(self.table.slot_bits)?;
        (self.arena, self.words) = (arena, words);
        for ids in used {
            in_parallel(
                ids.start as usize..ids.end as usize,
                budget.threads(),
                |some, listed: &mut Vec<u32>| {
                    listed.clear();
                    listed.extend(some.start as u32..some.end as u32);
                    self.enter(listed);
                },
            );
        }
        Ok(())
    }

    /// Enters stored states that the table lacks.
    fn enter(&self, ids: &[u32]) {
        let table = self.table.view();
        let hash_of = |(at, &id): (usize, &u32)| {
            prefetch(&self.arena, ids.get(at + LOOKAHEAD).map_or(0, |&later| later as usize * self.words));
            hash(self.words_of(id))
        };
        let hashes: Vec<_> = ids.iter().enumerate().map(hash_of).collect();
        for (at, (&id, &hash)) in ids.iter().zip(&hashes).enumerate() {
            table.prefetch(hashes.get(at + LOOKAHEAD).copied().unwrap_or(hash));
            table.insert(hash, id, |_| false);
        }
    }
}

/// Shares a range out in pieces, and gives what each thread gathered.
fn in_parallel<T: Default + Send>(
    range: Range<usize>,
    threads: usize,
    work: impl Fn(Range<usize>, &mut T) + Sync,
) -> Vec<T> {
    const PIECE: usize = if cfg!(test) { 64 } else { 1 << 13 };
    let next = AtomicUsize::new(range.start);
    let run = || {
        let mut gathered = T::default();
        while let start = next.fetch_add(PIECE, Relaxed)
            && start < range.end
        {
            work(start..range.end.min(start + PIECE), &mut gathered);
        }
        gathered
    };
    std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, run).ok();
        let others: Vec<_> = (1..threads.min(range.len() / PIECE)).map_while(spawn).collect();
        let own = run();
        others
            .into_iter()
            .map(|thread| thread.join().expect("rebuilding does not panic"))
            .chain([own])
            .collect()
    })
}
