//! How a search on disk shares out its memory.

use netfold_model::Budget;

/// The sizes of a search's buffers. None of them changes an exact result.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The threads.
    pub threads: usize,
    /// The words of successors that a thread gathers before it sorts them.
    pub gathered_words: usize,
    /// The words of each thread's cache of recent successors.
    pub cache_words: usize,
    /// The bytes of sorted runs that stay in memory.
    pub resident_bytes: usize,
    /// The bytes of a page of a sorted run, if a block fits.
    pub page_bytes: usize,
    /// The states in a block, which is the least that a look-up decodes.
    pub block_states: usize,
    /// The most words in a record of the journal, and in a chunk of a merge.
    pub chunk_words: usize,
    /// The most runs that are merged at once.
    pub fan_in: usize,
    /// Work on fewer words than this is done on one thread.
    pub solo_words: u64,
    /// The most bytes in the table of a lossy search.
    pub table_bytes: usize,
}

/// What is left to stacks, steppers, merges and the allocator, in all and for each thread.
const RESERVE: usize = 1 << 20;
/// A record as code and as states, the new states, and their code, with room to grow.
const LOSSY_CHUNKS: usize = 8;

impl Plan {
    /// A plan for the memory that the budget has left.
    pub fn within(budget: &Budget) -> Self {
        let free =
            usize::try_from(budget.memory_limit().saturating_sub(budget.resident())).unwrap_or(usize::MAX);
        let threads = budget.threads().min(free / (4 * RESERVE)).max(1);
        let free = free.saturating_sub((threads + 1) * RESERVE).max(RESERVE / 2);
        let words_each = free / 8 / threads;
        let chunk_words = (words_each / 128).clamp(1 << 10, 1 << 14);
        Self {
            threads,
            gathered_words: (words_each / 3).min(1 << 22),
            cache_words: (words_each / 6).min(1 << 19),
            resident_bytes: free / 4,
            page_bytes: 1 << 13,
            block_states: 32,
            chunk_words,
            fan_in: (words_each >> 15).clamp(8, 64),
            solo_words: 4096,
            // A lossy search has no runs and no cache: beside its table, each thread holds only a few chunks.
            table_bytes: free - free / 32 - (threads * LOSSY_CHUNKS * 8 * chunk_words).min(free / 3),
        }
    }
}
