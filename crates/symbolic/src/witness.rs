//! A run from one marking into a set of reachable markings.
//!
//! Breadth-first layers give a shortest run, but their diagrams can be far larger than that of all markings.
//! When they grow too large on the way from the initial marking, one marking of the set is walked back instead,
//! best first, through the reachable set: no step can go astray there, since every marking in it has a way back.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use netfold_model::{Net, Semantics, Tokens, Trace, TransitionId};

use crate::Result;
use crate::forest::{EMPTY, Node, UNIT, Value};
use crate::reachable::Reachable;

/// The arcs that the layers may add to the forest.
const LAYER_ARCS: usize = if cfg!(test) { 24 } else { 1 << 20 };

/// A run from the initial marking, as it grows.
pub struct Walk {
    pub trace: Trace,
    pub end: Vec<Tokens>,
}

impl Walk {
    pub fn new(net: &Net) -> Self {
        Self { trace: Trace::default(), end: net.initial() }
    }
}

impl Reachable<'_> {
    /// Extends a walk through `within` into `target`. The caller knows that there is such a way.
    pub fn walk_into(&mut self, within: Node, target: Node, walk: &mut Walk) -> Result<()> {
        let from = self.only(&walk.end)?;
        let can_walk_back = from == self.initial && within == self.all && !self.net.features().resets;
        let allowance = if can_walk_back { self.forest.branches.len() + LAYER_ARCS } else { usize::MAX };
        let (mut layers, mut last, mut seen) = (Vec::new(), from, from);
        let (end, run) = loop {
            let hit = self.forest.intersection(last, target)?;
            if hit != EMPTY {
                let end = self.nearest(hit)?;
                break (self.marking(&end), self.back_through(&layers, end)?);
            }
            if self.forest.branches.len() > allowance {
                let end = self.marking(&self.nearest(target)?);
                break (end.clone(), self.walk_back(end)?);
            }
            let layer = self.forest.intersection(last, within)?;
            assert!(layer != EMPTY, "there is a way into the target");
            layers.push(layer);
            let next = self.successors(layer)?;
            last = self.forest.difference(next, seen)?;
            seen = self.forest.union(seen, next)?;
        };
        walk.trace.steps.extend(run.steps);
        walk.end = end;
        Ok(())
    }

    /// The set of one reachable marking.
    pub fn only(&mut self, marking: &[Tokens]) -> Result<Node> {
        self.forest.singleton(&self.encoding.values(marking)?)
    }

    /// A run with one step from each layer, which ends in these values.
    fn back_through(&mut self, layers: &[Node], mut values: Vec<Value>) -> Result<Trace> {
        let mut steps = Vec::new();
        for &layer in layers.iter().rev() {
            let reached = self.forest.singleton(&values)?;
            let earlier = self.predecessors(layer, reached)?;
            let after = self.marking(&std::mem::replace(&mut values, self.nearest(earlier)?));
            let before = self.marking(&values);
            let leads_there = |step: &_| {
                let mut marking = before.clone();
                self.net.fire(&mut marking, step).is_ok() && marking == after
            };
            steps.extend(self.net.steps(&before).into_iter().find(leads_there));
        }
        Ok(steps.into_iter().rev().collect())
    }

    fn walk_back(&mut self, end: Vec<Tokens>) -> Result<Trace> {
        let initial = self.net.initial();
        let touches = self.net.all_touches();
        // Markings with the step that leads on from each, and moves by the distance that they leave.
        let mut visited: Vec<(Vec<Tokens>, usize, TransitionId)> = Vec::new();
        let mut numbers = HashMap::default();
        let mut moves = BinaryHeap::new();
        let mut next = (end, 0, TransitionId(0));
        loop {
            let (marking, at) = (next.0.clone(), visited.len());
            visited.push(next);
            if marking == initial {
                let way =
                    std::iter::successors(Some(at), |&at| Some(visited[at].1)).take_while(|&at| at != 0);
                return Ok(way.map(|at| visited[at].2).collect());
            }
            self.forest.spend(marking.len() + touches.len())?;
            let distance: u64 = marking.iter().zip(&initial).map(|(own, start)| own.abs_diff(*start)).sum();
            for (transition, own) in self.net.transition_ids().zip(&touches) {
                let left = own.iter().try_fold(distance, |left, touch| {
                    let (after, start) = (marking[touch.place.index()], initial[touch.place.index()]);
                    let before =
                        after.checked_add_signed(-touch.change).filter(|&before| touch.admits(before))?;
                    (left - after.abs_diff(start)).checked_add(before.abs_diff(start))
                });
                moves.extend(left.map(|left| (Reverse(left), at, transition)));
            }
            numbers.insert(marking, at);
            next = loop {
                let (_, from, transition) = moves.pop().expect("a reachable marking has a way back");
                let mut before = visited[from].0.clone();
                self.forest.spend(before.len())?;
                for touch in &touches[transition.index()] {
                    before[touch.place.index()] =
                        before[touch.place.index()].wrapping_add_signed(-touch.change);
                }
                if !numbers.contains_key(&before)
                    && self.contains(self.all, &before)
                    && self.net.can_fire(&before, transition)
                {
                    break (before, from, transition);
                }
            };
        }
    }

    pub fn contains(&self, set: Node, marking: &[Tokens]) -> bool {
        self.encoding.values(marking).is_ok_and(|values| {
            values.iter().rev().fold(set, |node, &value| self.forest.child(node, value)) == UNIT
                && self.marking(&values) == marking
        })
    }

    /// A tuple of the set that keeps to the initial values as long as it can.
    fn nearest(&self, set: Node) -> Result<Vec<Value>> {
        let mut values = self.encoding.values(&self.net.initial())?;
        values.iter_mut().rev().fold(set, |node, value| {
            let closest = self.forest.branches(node).iter().min_by_key(|branch| branch.0.abs_diff(*value));
            let &(own, child) = closest.expect("the set is not empty");
            *value = own;
            child
        });
        Ok(values)
    }

    fn marking(&self, values: &[Value]) -> Vec<Tokens> {
        let mut marking = vec![0; self.net.places().len()];
        for (place, tokens) in
            values.iter().zip(1..).filter_map(|(&value, level)| self.encoding.meaning(level, value))
        {
            marking[place.index()] = tokens;
        }
        marking
    }
}
