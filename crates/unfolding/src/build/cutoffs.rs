//! Which extensions are cut-offs.
//!
//! Every order compares sizes first, so the rest of it matters only between extensions of one size with one
//! marking, and nothing is ever sorted by it. Each comparison is between multisets of transitions: the smaller
//! comes first, and of two equally large the one with more of the first transition in which they differ. That
//! survives adding the same events to both sides, which makes the orders adequate, and lets a comparison skip the
//! causes that both sides share. The dictionary's order would not: it has `a` before `ab`, but `abc` before `ac`.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::histories::Histories;
use crate::table::Table;
use crate::{NONE, Order};

/// An extension that waits for its size to come up.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub parent: u32,
    /// The position of its record.
    pub record: u32,
    pub marking: u32,
}

#[derive(Clone, Copy, Debug)]
struct Best {
    size: u32,
    /// The record of the least extension, once that size has come up.
    record: u32,
}

/// The markings that extensions reach, each with the least extension to reach it.
#[derive(Debug)]
pub(super) struct Markings {
    order: Order,
    keys: Table<u8>,
    best: Vec<Best>,
    comparison: Comparison,
}

impl Markings {
    pub fn new(order: Order) -> Self {
        Self { order, keys: Table::default(), best: Vec::new(), comparison: Comparison::default() }
    }

    pub fn find(&self, hash: u32, key: &[u8]) -> Option<u32> {
        self.keys.find(hash, key)
    }

    /// The number of a marking, which is added if it is new.
    pub fn intern(&mut self, hash: u32, key: &[u8]) -> u32 {
        self.find(hash, key).unwrap_or_else(|| {
            self.best.push(Best { size: u32::MAX, record: NONE });
            self.keys.intern(hash, key)
        })
    }

    /// Whether an extension of this size is a cut-off for its size alone.
    #[inline]
    pub fn beats(&self, marking: u32, size: u32) -> bool {
        self.order != Order::None && self.best[marking as usize].size < size
    }

    /// Notes that an extension of this size reaches a marking.
    pub fn reach(&mut self, marking: u32, size: u32) {
        let best = &mut self.best[marking as usize].size;
        *best = size.min(*best);
    }

    /// Lets a candidate compete for its marking. All of one size compete before any is judged.
    pub fn compete(&mut self, histories: &Histories, candidate: Candidate, size: u32) {
        if matches!(self.order, Order::None | Order::McMillan) || self.beats(candidate.marking, size) {
            return;
        }
        let best = &mut self.best[candidate.marking as usize].record;
        if *best == NONE || self.comparison.run(self.order, histories, candidate.record, *best).is_lt() {
            *best = candidate.record;
        }
    }

    pub fn is_cutoff(&mut self, histories: &Histories, candidate: Candidate, size: u32) -> bool {
        let best = self.best[candidate.marking as usize].record;
        self.beats(candidate.marking, size)
            || match self.order {
                Order::None | Order::McMillan => false,
                Order::Erv => best != candidate.record,
                Order::Parikh => self.comparison.run(self.order, histories, best, candidate.record).is_lt(),
            }
    }
}

/// An event that only one of two histories has.
#[derive(Clone, Copy, Debug)]
struct Surplus {
    depth: u32,
    rule: u32,
    /// 1 for the left history, -1 for the right.
    side: i32,
}

#[derive(Debug, Default)]
struct Comparison {
    /// For each history in `frontier`, a bit for each side that has it.
    sides: Vec<u8>,
    frontier: BinaryHeap<u32>,
    surplus: Vec<Surplus>,
}

const BOTH: u8 = 3;

impl Comparison {
    /// Compares two extensions of one size, given by the positions of their records.
    fn run(&mut self, order: Order, histories: &Histories, left: u32, right: u32) -> Ordering {
        self.find_surplus(histories, left, right);
        let parikh = compare_multisets(&mut self.surplus);
        if parikh.is_ne() || order == Order::Parikh {
            return parikh;
        }
        self.surplus.sort_unstable_by_key(|event| event.depth);
        let levels = self.surplus.chunk_by_mut(|a, b| a.depth == b.depth);
        levels.map(compare_multisets).find(|level| level.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// Walks back from both extensions, newest cause first, until only shared causes are left.
    fn find_surplus(&mut self, histories: &Histories, left: u32, right: u32) {
        self.sides.resize(histories.all.len(), 0);
        self.surplus.clear();
        let mut unshared = 0;
        let mut starts = [(left, 1), (right, 2)].into_iter();
        loop {
            let (record, side, depth) = if let Some((position, side)) = starts.next() {
                let record = histories.record_at(position);
                (record, side, histories.depth(record))
            } else if unshared > 0 {
                let history = self.frontier.pop().expect("an unshared cause is left");
                let side = std::mem::take(&mut self.sides[history as usize]);
                unshared -= usize::from(side != BOTH);
                (histories.record(history), side, histories.all[history as usize].depth)
            } else {
                break;
            };
            if side != BOTH {
                self.surplus.push(Surplus { depth, rule: record.rule, side: if side == 1 { 1 } else { -1 } });
            }
            for cause in histories.causes(record).filter(|&cause| cause != 0) {
                let before = self.sides[cause as usize];
                self.sides[cause as usize] |= side;
                if before == 0 {
                    self.frontier.push(cause);
                    unshared += usize::from(side != BOTH);
                } else if before != BOTH && before | side == BOTH {
                    unshared -= 1;
                }
            }
        }
        self.frontier.drain().for_each(|history| self.sides[history as usize] = 0);
    }
}

fn balance(events: &[Surplus]) -> i32 {
    events.iter().map(|event| event.side).sum()
}

fn compare_multisets(events: &mut [Surplus]) -> Ordering {
    events.sort_unstable_by_key(|event| event.rule);
    let first = events.chunk_by(|a, b| a.rule == b.rule).map(balance).find(|&balance| balance != 0);
    balance(events).cmp(&0).then(0.cmp(&first.unwrap_or(0)))
}
