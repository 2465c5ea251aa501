//! Images and saturation, after Ciardo, Marmorstein and Siminiceanu, "The saturation algorithm for symbolic
//! state-space exploration".
//!
//! A node is saturated when it is closed under all events that touch nothing above its level. Each node is
//! saturated as it is made, from the bottom up, so the diagrams on the way stay close to the final one.

use std::collections::VecDeque;

use crate::Result;
use crate::collect::Collector;
use crate::encoding::{MAX_VALUE, too_many_tokens};
use crate::forest::{EMPTY, Forest, Node, UNIT, Value};
use crate::relation::{NOTHING, Relation, Relations};

/// A node under construction, to which arcs come in any order.
#[derive(Default)]
struct Draft {
    children: Vec<Node>,
    is_pending: Vec<bool>,
    values: Vec<Value>,
    /// The values whose child has grown since events last fired from them.
    pending: VecDeque<Value>,
}

pub struct Forward<'a> {
    forest: &'a mut Forest,
    relations: &'a Relations,
    /// For each level, the events to saturate with; empty for plain images.
    by_top: &'a [Relation],
    /// A recursion has at most one draft on each level, and these reach all that it still needs.
    drafts: Vec<Draft>,
    collector: Collector,
}

impl<'a> Forward<'a> {
    /// For plain images. They collect no garbage.
    pub fn new(forest: &'a mut Forest, relations: &'a Relations, levels: u32) -> Self {
        let drafts = (0..=levels).map(|_| Draft::default()).collect();
        Self { forest, relations, by_top: &[], drafts, collector: Collector::default() }
    }

    pub fn forest(&mut self) -> &mut Forest {
        self.forest
    }

    /// All that the events reach from one tuple. Every other node of the forest may be collected.
    pub fn saturate(mut self, by_top: &'a [Relation], initial: &[Value]) -> Result<Node> {
        self.by_top = by_top;
        initial.iter().zip(1..).try_fold(UNIT, |below, (&value, level)| {
            self.add(level, value.into(), below)?;
            self.finish(level)
        })
    }

    /// The successors of a set on `level` under a relation.
    #[inline]
    pub fn image(&mut self, level: u32, node: Node, relation: Relation) -> Result<Node> {
        if self.relations.fork(relation).level == 0 {
            return Ok(if relation == NOTHING { EMPTY } else { node });
        }
        match self.forest.caches.images[usize::from(!self.by_top.is_empty())].get(&(node, relation.0)) {
            Some(&known) => Ok(known),
            None => self.new_image(level, node, relation),
        }
    }

    fn new_image(&mut self, level: u32, node: Node, relation: Relation) -> Result<Node> {
        self.forest.spend(self.forest.positions(node).len())?;
        for position in self.forest.positions(node) {
            let (value, child) = self.forest.branch(node, position);
            for (local, rest) in self.relations.steps(relation, level, value) {
                let below = self.image(level - 1, child, rest)?;
                self.add(level, local.apply(value), below)?;
            }
        }
        let result = self.finish(level)?;
        self.forest.caches.images[usize::from(!self.by_top.is_empty())].insert((node, relation.0), result);
        Ok(result)
    }

    #[inline]
    fn add(&mut self, level: u32, value: i64, below: Node) -> Result<()> {
        if below == EMPTY {
            return Ok(());
        }
        let (draft, at) = (&mut self.drafts[level as usize], value as usize);
        if at >= draft.children.len() {
            if value >= MAX_VALUE.into() {
                return Err(too_many_tokens().into());
            }
            draft.children.resize(at + 1, EMPTY);
            draft.is_pending.resize(at + 1, false);
        }
        let before = draft.children[at];
        let after = self.forest.union(before, below)?;
        if after != before {
            draft.children[at] = after;
            draft.values.extend((before == EMPTY).then_some(value as Value));
            if !std::mem::replace(&mut draft.is_pending[at], true) {
                draft.pending.push_back(value as Value);
            }
        }
        Ok(())
    }

    /// Saturates the draft of a level, and makes it a node.
    fn finish(&mut self, level: u32) -> Result<Node> {
        let events = self.by_top.get(level as usize).copied().unwrap_or(NOTHING);
        while let Some(value) = self.drafts[level as usize].pending.pop_front() {
            self.drafts[level as usize].is_pending[value as usize] = false;
            if events == NOTHING {
                continue;
            }
            if self.collector.is_due(self.forest) {
                let roots = self
                    .drafts
                    .iter()
                    .flat_map(|draft| draft.values.iter().map(|&at| draft.children[at as usize]));
                self.collector.collect(self.forest, roots);
            }
            self.forest.spend(1)?;
            for (local, rest) in self.relations.steps(events, level, value) {
                let below =
                    self.image(level - 1, self.drafts[level as usize].children[value as usize], rest)?;
                self.add(level, local.apply(value), below)?;
            }
        }
        let (Draft { children, values, .. }, base) =
            (&mut self.drafts[level as usize], self.forest.stack.len());
        values.sort_unstable();
        let taken =
            values.drain(..).map(|value| (value, std::mem::replace(&mut children[value as usize], EMPTY)));
        self.forest.stack.extend(taken);
        self.forest.close(base)
    }
}
