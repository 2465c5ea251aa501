//! Which process owns a state: a hash of some of its bits.
//!
//! An edge that changes none of those bits stays in its process. So they should change seldom, and yet tell the
//! states of a level apart well enough to share it out evenly. They are picked greedily from a sample, as in a
//! weighted set cover: pairs of states are to be told apart, and each edge that is cut is a cost.

use std::sync::Arc;

use netfold_kernel::{Successors, System};
use serde::{Deserialize, Serialize};

use crate::Share;

/// The states that all processes together put into the sample.
pub const SAMPLE_STATES: usize = 1024;
/// Each state of the sample is paired with this many others.
const PARTNERS: usize = 32;
const SAMPLE_EDGES: usize = 4096;
/// Wider states are hashed whole: the sample would be large, and sending them costs little beside making them.
const MAX_WORDS: usize = 128;

/// The classes of states for each process, at first.
const CLASSES: usize = if cfg!(test) { 1 } else { 64 };
/// After this many partitions that did not last, states are hashed whole.
const FITS: u32 = if cfg!(test) { 3 } else { 6 };
/// A level with fewer states for each process takes no longer for being lopsided.
const SMALL_SHARE: u64 = if cfg!(test) { 2 } else { 256 };
/// What fitting a partition costs, in states expanded.
const MOVE_STATES: u64 = if cfg!(test) { 0 } else { 1 << 13 };

/// The owners of the states of one packing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Partition {
    /// The words that count, each with its bits that do. By default there are none, and process 0 owns all.
    pub masks: Vec<(usize, u64)>,
    /// It differs from one partition to the next, so that an unlucky hash is not kept.
    salt: u64,
}

/// One step of the hash. It differs from the store's, whose buckets would else fill unevenly.
#[inline(always)]
pub fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word) * 0xa076_1d64_78bd_642f;
    product as u64 ^ (product >> 64) as u64
}

/// The hash of a state's bits under some masks.
#[inline(always)]
pub fn hash(seed: u64, masks: &[(usize, u64)], state: &[u64]) -> u64 {
    masks.iter().fold(seed, |hash, &(word, mask)| mix(hash, state[word] & mask))
}

const SPREAD: u64 = 0xe703_7ed1_a0b4_28db;

/// The process among `count` that a hash stands for.
#[inline(always)]
fn share(hash: u64, count: usize) -> usize {
    (((hash.wrapping_mul(SPREAD) >> 32) * count as u64) >> 32) as usize
}

/// A quicker test of whether a hash stands for this process among `count`.
pub fn is_share(process: usize, count: usize) -> impl Fn(u64) -> bool + Copy {
    let start = |process: usize| ((process as u64) << 32).div_ceil(count as u64) << 32;
    let (first, span) = (start(process), start(process + 1).wrapping_sub(start(process) + 1));
    move |hash| hash.wrapping_mul(SPREAD).wrapping_sub(first) <= span
}

impl Partition {
    /// Whether process 0 owns every state.
    pub fn is_all_in_one(&self) -> bool {
        *self == Self::default()
    }

    /// Where the hash starts.
    pub fn seed(&self) -> u64 {
        self.salt
    }

    pub fn owner(&self, state: &[u64], count: usize) -> usize {
        share(hash(self.salt, &self.masks, state), count)
    }

    /// A partition that hashes every bit.
    fn whole(words: usize) -> Self {
        Self { masks: (0..words).map(|word| (word, u64::MAX)).collect(), salt: mix(1, 0) }
    }

    /// A partition for `count` processes under which the sample falls into about `classes` classes of equal size.
    fn fitted(system: &Arc<dyn System>, sample: &[u64], classes: usize, count: usize) -> Self {
        let words = system.words();
        let states: Vec<_> = sample.chunks_exact(words).collect();
        if words > MAX_WORDS || states.len() < 2 {
            return Self::whole(words);
        }
        let partner = |at: usize, nth: usize| {
            (at + 1 + share(mix(mix(7, at as u64), nth as u64), states.len() - 1)) % states.len()
        };
        let mut pairs = Differences::new(words, states.len() * PARTNERS);
        for (at, state) in states.iter().enumerate() {
            (0..PARTNERS).for_each(|nth| pairs.add(state, states[partner(at, nth)]));
        }
        let (mut edges, mut out) = (Differences::new(words, SAMPLE_EDGES), Successors::default());
        let (mut stepper, mut order) = (system.clone().stepper(), Vec::from_iter(0..states.len()));
        order.sort_by_key(|&at| mix(3, at as u64));
        for state in order.into_iter().map(|at| states[at]) {
            out.clear();
            if edges.len == SAMPLE_EDGES {
                break;
            } else if stepper.expand(state, &mut out).is_ok() {
                let targets = out.states.chunks_exact(words).take(SAMPLE_EDGES - edges.len);
                targets.for_each(|target| edges.add(state, target));
            }
        }
        let Some(masks) = cover(&mut pairs, &mut edges, classes) else { return Self::whole(words) };
        let masks: Vec<_> = masks.into_iter().enumerate().filter(|&(_, mask)| mask != 0).collect();
        // Of a few hashes, the one that shares the sample out best.
        let salted = (1..=8).map(|salt| Self { masks: masks.clone(), salt: mix(salt, classes as u64) });
        let heaviest = |partition: &Self| {
            let mut loads = vec![0; count];
            states.iter().for_each(|state| loads[partition.owner(state, count)] += 1);
            loads.into_iter().max()
        };
        salted.min_by_key(heaviest).expect("there are salts")
    }
}

/// Whether a level has states, but too few to share out among `count` processes.
pub fn is_small(states: u64, count: usize) -> bool {
    (1..SMALL_SHARE * count as u64).contains(&states)
}

/// Watches how evenly the work is shared, and says when new owners are worth the move.
#[derive(Default)]
pub struct Balance {
    /// The states that the busiest process has expanded beyond the average, since the last move.
    waited: u64,
    /// The number of states at the last move.
    moved: u64,
    moves: u32,
}

impl Balance {
    /// Takes note of each process's states in a level that is done. Small levels count only where memory does.
    pub fn is_lopsided(&mut self, in_level: &[u64], shares: &[Share], lacks_room: bool) -> bool {
        let excess = |loads: &[u64]| {
            let mean = loads.iter().sum::<u64>() / loads.len() as u64;
            (mean, loads.iter().max().map_or(0, |most| most - mean))
        };
        let ((level, waited), (held, surplus)) =
            (excess(in_level), excess(&Vec::from_iter(shares.iter().map(|share| share.states))));
        if level >= SMALL_SHARE {
            self.waited += waited;
        }
        // Moving a state takes a fraction of the time of expanding it, and pays on all that are still to come.
        let is_lopsided = (self.waited > held / 8 + MOVE_STATES
            || (lacks_room && surplus > held / 4 + MOVE_STATES))
            && held >= 2 * self.moved
            && self.moves <= FITS;
        if is_lopsided {
            *self = Self { waited: 0, moved: held, moves: self.moves + 1 };
        }
        is_lopsided
    }

    /// A partition for `count` processes. Each one that has failed makes the next finer.
    pub fn fit(&self, system: &Arc<dyn System>, sample: &[u64], count: usize) -> Partition {
        match self.moves {
            ..=FITS => Partition::fitted(system, sample, (CLASSES * count) << self.moves, count),
            _ => Partition::whole(system.words()),
        }
    }
}

/// For each word, the bits that leave at most one pair in `classes` alike, if there are such.
fn cover(pairs: &mut Differences, edges: &mut Differences, classes: usize) -> Option<Vec<u64>> {
    pairs.file();
    edges.file();
    let mut masks = vec![0; pairs.bits / 64];
    let (mut alike, mut candidates) = (pairs.len, Vec::from_iter(0..pairs.bits));
    // A bit that changes on no edge of the sample still does on some others.
    let least_cost = 1.0 + edges.len as f64 / 200.0;
    while alike > pairs.len / classes {
        let mut best: Option<(f64, usize, usize)> = None;
        candidates.retain(|&bit| {
            let parted = pairs.uncovered(bit);
            let gain = ((alike + 1) as f64 / (alike - parted + 1) as f64).ln();
            let worth = gain / (edges.uncovered(bit) as f64 + least_cost);
            if parted > 0 && best.is_none_or(|(best, ..)| worth > best) {
                best = Some((worth, bit, parted));
            }
            parted > 0
        });
        let (_, bit, parted) = best?;
        masks[bit / 64] |= 1 << (bit % 64);
        alike -= parted;
        pairs.cover(bit);
        edges.cover(bit);
    }
    Some(masks)
}

/// Pairs of states, and for each bit the set of those that differ in it.
struct Differences {
    bits: usize,
    len: usize,
    rows: Vec<u64>,
    /// For each word, how the latest pairs differ in it. They go into the rows 64 at a time.
    unfiled: Vec<[u64; 64]>,
    /// The pairs that differ in a bit that was picked.
    covered: Vec<u64>,
}

impl Differences {
    fn new(words: usize, room: usize) -> Self {
        let (bits, row) = (64 * words, room.div_ceil(64));
        Self { bits, len: 0, rows: vec![0; bits * row], unfiled: vec![[0; 64]; words], covered: vec![0; row] }
    }

    fn add(&mut self, one: &[u64], other: &[u64]) {
        for (unfiled, (one, other)) in self.unfiled.iter_mut().zip(one.iter().zip(other)) {
            unfiled[self.len % 64] = one ^ other;
        }
        self.len += 1;
        if self.len.is_multiple_of(64) {
            self.file();
        }
    }

    fn file(&mut self) {
        let Some(last) = self.len.checked_sub(1) else { return };
        let bits =
            self.unfiled.iter_mut().flat_map(|unfiled| transposed(std::mem::replace(unfiled, [0; 64])));
        self.rows
            .chunks_exact_mut(self.covered.len())
            .zip(bits)
            .for_each(|(row, bits)| row[last / 64] |= bits);
    }

    fn uncovered(&self, bit: usize) -> usize {
        let row = &self.rows[bit * self.covered.len()..];
        self.covered.iter().zip(row).map(|(covered, row)| (row & !covered).count_ones() as usize).sum()
    }

    fn cover(&mut self, bit: usize) {
        let row = &self.rows[bit * self.covered.len()..];
        self.covered.iter_mut().zip(row).for_each(|(covered, row)| *covered |= row);
    }
}

/// Mirrors a square of bits, by swapping ever smaller blocks across its diagonal.
fn transposed(mut square: [u64; 64]) -> [u64; 64] {
    for size in [32, 16, 8, 4, 2, 1] {
        let low_halves = u64::MAX / ((1 << size) + 1);
        for block in square.chunks_exact_mut(2 * size) {
            let (upper, lower) = block.split_at_mut(size);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let swapped = (*upper >> size ^ *lower) & low_halves;
                (*upper, *lower) = (*upper ^ swapped << size, *lower ^ swapped);
            }
        }
    }
    square
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_test_names_the_owner() {
        // Newton's iteration gives the inverse of the multiplier, and so the hashes at the borders.
        let step = |x: u64, _| x.wrapping_mul(2u64.wrapping_sub(SPREAD.wrapping_mul(x)));
        let inverse = (0..6).fold(1, step);
        for count in [1, 2, 3, 7, 64, 511] {
            let borders = (0..count as u64).map(|process| (process << 32) / count as u64);
            for spread in borders.flat_map(|border| [border << 32, (border + 1) << 32]) {
                for hash in [spread, spread.wrapping_sub(1)].map(|spread| spread.wrapping_mul(inverse)) {
                    let owners = Vec::from_iter((0..count).filter(|&process| is_share(process, count)(hash)));
                    assert_eq!(owners, [share(hash, count)]);
                }
            }
        }
    }

    #[test]
    fn differences_are_counted_for_each_bit() {
        let states = Vec::from_iter((0..150).map(|at| [mix(1, at), mix(2, at)]));
        let mut pairs = Differences::new(2, states.len());
        states.iter().for_each(|state| pairs.add(state, &[0, 0]));
        pairs.file();
        pairs.cover(3);
        for bit in 0..128 {
            let differs = |state: &&[u64; 2]| state[0] & 8 == 0 && state[bit / 64] >> (bit % 64) & 1 == 1;
            assert_eq!(pairs.uncovered(bit), states.iter().filter(differs).count());
        }
    }
}
