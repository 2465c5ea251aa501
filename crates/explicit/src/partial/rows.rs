//! The stored edges of expanded states.
//!
//! A row is a run of 32-bit words: the number of edges with two flags, the letter, the targets, the transitions,
//! and the edges' fairness masks. A search that needs only the letter and the targets reads one cache line.

use netfold_kernel::{Batch, StateId};
use netfold_model::TransitionId;

use super::Table;

const HAS_INCIDENTS: u32 = 1 << 31;
const IS_REDUCED: u32 = 1 << 30;
const HEADER: usize = 3;

/// An address holds the number of a block above this many bits of offset.
const OFFSET_BITS: u32 = 36;
const CLAIMED: u64 = u64::MAX;

/// Blocks below this many words are copied into one.
const SMALL_BLOCK: usize = 1 << 12;

/// One expanded state.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    words: &'a [u32],
    mask_words: usize,
}

impl<'a> Row<'a> {
    /// Which of the graph's propositions hold, a bit for each.
    #[inline]
    pub fn letter(self) -> u64 {
        u64::from(self.words[1]) | u64::from(self.words[2]) << 32
    }

    #[inline]
    pub fn edge_count(self) -> usize {
        (self.words[0] & (IS_REDUCED - 1)) as usize
    }

    /// Whether the edges are those of a stubborn set.
    pub fn is_reduced(self) -> bool {
        self.words[0] & IS_REDUCED != 0
    }

    pub fn has_incidents(self) -> bool {
        self.words[0] & HAS_INCIDENTS != 0
    }

    #[inline]
    pub fn targets(self) -> impl DoubleEndedIterator<Item = StateId> + ExactSizeIterator + 'a {
        self.words[HEADER..][..self.edge_count()].iter().map(|&target| StateId(target))
    }

    #[inline]
    pub fn transitions(self) -> impl ExactSizeIterator<Item = TransitionId> + 'a {
        self.words[HEADER + self.edge_count()..][..self.edge_count()].iter().map(|&t| TransitionId(t))
    }

    #[inline]
    pub fn transition(self, nth: usize) -> TransitionId {
        TransitionId(self.words[HEADER + self.edge_count() + nth])
    }

    /// The declared fairness sets of an edge, as a bit mask.
    #[inline]
    pub fn fairness(self, nth: usize) -> &'a [u32] {
        &self.words[HEADER + 2 * self.edge_count() + nth * self.mask_words..][..self.mask_words]
    }
}

/// Rows that one thread has written, before they join the others.
#[derive(Default)]
pub(crate) struct Block {
    words: Vec<u32>,
    offsets: Vec<(StateId, usize)>,
}

impl Block {
    pub fn push(&mut self, batch: &Batch, source: usize, letter: u64, is_reduced: bool, mask_words: usize) {
        let (edges, has_incidents) =
            (batch.successors.edges_of(source), !batch.incidents_of(source).is_empty());
        let flags = if is_reduced { IS_REDUCED } else { 0 } | if has_incidents { HAS_INCIDENTS } else { 0 };
        self.offsets.push((batch.ids[source], self.words.len()));
        self.words.extend([edges.len() as u32 | flags, letter as u32, (letter >> 32) as u32]);
        self.words.extend(batch.targets[edges.clone()].iter().map(|target| target.0));
        self.words.extend(batch.successors.transitions[edges.clone()].iter().map(|transition| transition.0));
        if mask_words > 0 {
            for mask in edges.map(|edge| &batch.successors.fairness[edge * mask_words.div_ceil(2)..]) {
                self.words.extend((0..mask_words).map(|half| (mask[half / 2] >> (half % 2 * 32)) as u32));
            }
        }
    }
}

/// The rows of some states.
pub(crate) struct Rows {
    /// Zero for a state that was not claimed.
    addresses: Table<u64>,
    /// The first gathers the small ones, and starts with an unused word.
    blocks: Vec<Vec<u32>>,
    mask_words: usize,
}

impl Rows {
    /// For edges with fairness masks of this many words.
    pub fn new(mask_words: usize) -> Self {
        Self { addresses: Table::default(), blocks: vec![vec![0]], mask_words }
    }

    #[inline]
    pub fn get(&self, state: StateId) -> Option<Row<'_>> {
        let address = self.addresses.get(state.0);
        let block = self.blocks.get((address >> OFFSET_BITS) as usize).filter(|_| address != 0)?;
        Some(Row { words: &block[(address % (1 << OFFSET_BITS)) as usize..], mask_words: self.mask_words })
    }

    /// Notes that a state is about to be expanded. False if it was claimed before.
    #[inline]
    pub fn claim(&mut self, state: StateId) -> bool {
        let address = self.addresses.entry(state.0);
        let is_new = *address == 0;
        if is_new {
            *address = CLAIMED;
        }
        is_new
    }

    /// Whether `target` comes no later than the claimed `source`, in an order of all states that never changes:
    /// by the time of the claim, then by number. Every cycle has such an edge.
    pub fn leads_back(&self, source: StateId, target: StateId) -> bool {
        match self.addresses.get(target.0) {
            0 => false,
            CLAIMED => target <= source,
            _ => true,
        }
    }

    /// Takes the rows of a block, which is left empty.
    pub fn adopt(&mut self, block: &mut Block) {
        let base = if block.words.len() < SMALL_BLOCK {
            let base = self.blocks[0].len() as u64;
            self.blocks[0].append(&mut block.words);
            base
        } else {
            let next = Vec::with_capacity(block.words.len());
            let mut words = std::mem::replace(&mut block.words, next);
            words.shrink_to_fit();
            self.blocks.push(words);
            (self.blocks.len() as u64 - 1) << OFFSET_BITS
        };
        for (state, offset) in block.offsets.drain(..) {
            *self.addresses.entry(state.0) = base + offset as u64;
        }
    }
}
