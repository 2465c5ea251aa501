//! One thread's sorting of successors: those that stay, and parcels for the other processes.
//!
//! Most edges lead to a state that was seen a moment ago, so a cache of what was sent saves most of the traffic.

use crate::mesh::Parcel;
use crate::partition::{Partition, hash, is_share, mix};

/// The words in a full parcel.
pub const PARCEL_WORDS: usize = if cfg!(test) { 4 } else { 1 << 13 };
const CACHE_WORDS: usize = if cfg!(test) { 8 } else { 1 << 15 };

pub struct Router<'a> {
    partition: &'a Partition,
    own: usize,
    words: usize,
    /// Direct-mapped states that need not be sent. At first all are the initial one, which its owner has.
    cache: Vec<u64>,
    leaving: Vec<u64>,
    /// For each process, the states of `level` that wait for more.
    waiting: Vec<Vec<u64>>,
    level: usize,
    /// The parcels to be sent, with their addressees.
    pub ready: Vec<(usize, Parcel)>,
}

impl<'a> Router<'a> {
    pub fn new(partition: &'a Partition, initial: &[u64], own: usize, count: usize) -> Self {
        let words = initial.len();
        let cache = initial.repeat(1 << (CACHE_WORDS / words).max(2).ilog2());
        let waiting = vec![Vec::new(); count];
        Self { partition, own, words, cache, leaving: Vec::new(), waiting, level: 0, ready: Vec::new() }
    }

    /// Takes the states that others own out of `states`, which are of this level.
    pub fn route(&mut self, level: usize, states: &mut Vec<u64>) {
        if level != self.level {
            self.flush();
            self.level = level;
        }
        match self.words {
            1 => self.route_sized::<1>(states),
            2 => self.route_sized::<2>(states),
            3 => self.route_sized::<3>(states),
            4 => self.route_sized::<4>(states),
            _ => self.route_sized::<0>(states),
        }
    }

    /// `WORDS` makes the common widths constants; 0 stands for any.
    #[inline(never)]
    fn route_sized<const WORDS: usize>(&mut self, states: &mut Vec<u64>) {
        let words = if WORDS == 0 { self.words } else { WORDS };
        let (partition, own, count) = (self.partition, self.own, self.waiting.len());
        if self.leaving.len() < states.len() {
            self.leaving.resize(states.len(), 0);
        }
        let leaving = &mut self.leaving[..states.len()];
        let (seed, stays) = (partition.seed(), is_share(own, count));
        // The usual numbers of masks get loops of their own, with the masks in registers.
        let left = match partition.masks[..] {
            [] if stays(seed) => return,
            [a] => split(states, leaving, words, |state| stays(hash(seed, &[a], state))),
            [a, b] => split(states, leaving, words, |state| stays(hash(seed, &[a, b], state))),
            [a, b, c] => split(states, leaving, words, |state| stays(hash(seed, &[a, b, c], state))),
            _ => split(states, leaving, words, |state| stays(hash(seed, &partition.masks, state))),
        };
        states.truncate(states.len() - left);

        let (cache, mut unsent) = (&mut self.cache[..], 0);
        let shift = 64 - (cache.len() / words).ilog2();
        for at in (0..left).step_by(words) {
            let state = &leaving[at..][..words];
            let hash =
                state.iter().fold(0, |hash, &word| mix(hash, word)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let entry = &mut cache[(hash >> shift) as usize * words..][..words];
            let differs = entry.iter().zip(state).fold(0, |differs, (old, new)| differs | (old ^ new)) != 0;
            entry.copy_from_slice(state);
            leaving.copy_within(at..at + words, unsent);
            unsent += words * usize::from(differs);
        }

        if count == 2 {
            self.waiting[1 - own].extend_from_slice(&leaving[..unsent]);
        } else {
            for state in leaving[..unsent].chunks_exact(words) {
                self.waiting[partition.owner(state, count)].extend_from_slice(state);
            }
        }
        self.wrap(PARCEL_WORDS);
    }

    /// Makes parcels of all states that wait.
    pub fn flush(&mut self) {
        self.wrap(1);
    }

    fn wrap(&mut self, least: usize) {
        for (to, states) in self.waiting.iter_mut().enumerate().filter(|(_, states)| states.len() >= least) {
            self.ready.push((to, Parcel { level: self.level, states: states.clone() }));
            states.clear();
        }
    }
}

/// Moves the states that do not stay to `leaving`, fills their gaps from the end, and gives the words that left.
/// Most states stay and are only read. They are judged 64 at a time, since a branch on each would be mispredicted.
#[inline(always)]
fn split(states: &mut [u64], leaving: &mut [u64], words: usize, stays: impl Fn(&[u64]) -> bool) -> usize {
    let (all, mut left) = (states.len(), 0);
    let mut end = all;
    while end > 0 {
        let block = states[end.saturating_sub(64 * words)..end].chunks_exact(words);
        let mut leavers = block.fold(0, |leavers: u64, state| 2 * leavers + u64::from(!stays(state)));
        while leavers != 0 {
            let at = end - (leavers.trailing_zeros() as usize + 1) * words;
            leaving[left..][..words].copy_from_slice(&states[at..][..words]);
            left += words;
            states.copy_within(all - left..all - left + words, at);
            leavers &= leavers - 1;
        }
        end = end.saturating_sub(64 * words);
    }
    left
}
