//! The order in which a dive tries the edges of a node. It only reorders, so no verdict depends on it.

use super::product::{Monitor, Move, SILENT};
use crate::partial::Row;

/// How edges are ranked that bring the automaton equally near to acceptance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// In the order of the file, whatever the automaton does.
    File,
    /// First the transitions that the formula speaks of, least fired first; then the others in the order of the file.
    Named,
    /// First the transitions that have fired least.
    LeastFired,
    /// By chance.
    Random,
}

pub(super) struct Guide<'a> {
    order: Order,
    /// For each transition, whether the formula speaks of it.
    named: &'a [bool],
    firings: Vec<u32>,
    random: fastrand::Rng,
}

impl<'a> Guide<'a> {
    pub fn new(order: Order, named: &'a [bool], seed: u64) -> Self {
        let firings = vec![0; named.len()];
        Self { order, named, firings, random: fastrand::Rng::with_seed(seed) }
    }

    /// Puts the most promising edges first.
    pub fn sort(&mut self, moves: &mut [Move], row: Row, monitor: &Monitor) {
        let transition =
            |edge: &Move| (edge.nth != SILENT).then(|| row.transition(edge.nth as usize).index());
        match self.order {
            Order::File => {}
            Order::Random => {
                self.random.shuffle(moves);
                moves.sort_by_key(|edge| monitor.distance(edge.target));
            }
            Order::Named | Order::LeastFired => {
                moves.sort_by_key(|edge| {
                    let ranked =
                        transition(edge).filter(|&t| self.named[t] || self.order == Order::LeastFired);
                    (monitor.distance(edge.target), ranked.map_or(u32::MAX, |t| self.firings[t]))
                });
                if let Some(first) = moves.first().and_then(transition) {
                    self.firings[first] = self.firings[first].saturating_add(1);
                }
            }
        }
    }
}
