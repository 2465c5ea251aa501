//! Images and saturation, after Ciardo, Marmorstein and Siminiceanu, "The saturation algorithm for symbolic
//! state-space exploration".
//!
//! A node is saturated when it is closed under all events that touch nothing above its level. Each node is
//! saturated as it is made, from the bottom up, so the diagrams on the way stay close to the final one.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::Result;
use crate::collect::Collector;
use crate::encoding::{MAX_VALUE, too_many_tokens};
use crate::forest::{EMPTY, Forest, Node, UNIT, Value};
use crate::relation::{NOTHING, Relation, Relations};

/// A draft finds the arcs of values below this in an array, and those of the others by hashing.
const DENSE_VALUES: Value = if cfg!(test) { 2 } else { 1 << 12 };

#[derive(Clone, Copy)]
struct Slot {
    child: Node,
    is_pending: bool,
}

const VACANT: Slot = Slot { child: EMPTY, is_pending: false };

/// A node under construction, to which arcs come in any order.
#[derive(Default)]
struct Draft {
    dense: Vec<Slot>,
    sparse: Option<HashMap<Value, Slot>>,
    values: Vec<Value>,
    /// The values whose child has grown since events last fired from them.
    pending: VecDeque<Value>,
}

impl Draft {
    #[inline]
    fn slot(&mut self, value: Value) -> &mut Slot {
        if (value as usize) < self.dense.len() {
            &mut self.dense[value as usize]
        } else {
            self.far_slot(value)
        }
    }

    #[cold]
    fn far_slot(&mut self, value: Value) -> &mut Slot {
        if value >= DENSE_VALUES {
            return self.sparse.get_or_insert_default().entry(value).or_insert(VACANT);
        }
        self.dense.resize(value as usize + 1, VACANT);
        &mut self.dense[value as usize]
    }

    fn children(&self) -> impl Iterator<Item = Node> {
        let child = |&value: &Value| match &self.sparse {
            Some(sparse) if value >= DENSE_VALUES => sparse[&value].child,
            _ => self.dense[value as usize].child,
        };
        self.values.iter().map(child)
    }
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
        let Some(value) = Value::try_from(value).ok().filter(|&value| value < MAX_VALUE) else {
            return Err(too_many_tokens().into());
        };
        let draft = &mut self.drafts[level as usize];
        let slot = draft.slot(value);
        let after = self.forest.union(slot.child, below)?;
        if after != slot.child {
            let before = std::mem::replace(slot, Slot { child: after, is_pending: true });
            draft.values.extend((before.child == EMPTY).then_some(value));
            if !before.is_pending {
                draft.pending.push_back(value);
            }
        }
        Ok(())
    }

    /// Saturates the draft of a level, and makes it a node.
    fn finish(&mut self, level: u32) -> Result<Node> {
        let events = self.by_top.get(level as usize).copied().unwrap_or(NOTHING);
        while let Some(value) = self.drafts[level as usize].pending.pop_front() {
            self.drafts[level as usize].slot(value).is_pending = false;
            if events == NOTHING {
                continue;
            }
            if self.collector.is_due(self.forest) {
                self.collector.collect(self.forest, self.drafts.iter().flat_map(Draft::children));
            }
            self.forest.spend(1)?;
            for (local, rest) in self.relations.steps(events, level, value) {
                let child = self.drafts[level as usize].slot(value).child;
                let below = self.image(level - 1, child, rest)?;
                self.add(level, local.apply(value), below)?;
            }
        }
        let (draft, base) = (&mut self.drafts[level as usize], self.forest.stack.len());
        draft.values.sort_unstable();
        for at in 0..draft.values.len() {
            let value = draft.values[at];
            self.forest.stack.push((value, std::mem::replace(draft.slot(value), VACANT).child));
        }
        draft.values.clear();
        draft.sparse = None;
        self.forest.close(base)
    }
}
