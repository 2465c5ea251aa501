//! Quasi-reduced multi-valued decision diagrams with sparse nodes, so that no variable needs a bound.
//!
//! Invariants: every path from a node passes each level below it and ends in [`UNIT`]; a node's arcs ascend by
//! value and none leads to [`EMPTY`]; equal sets are the same node.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use netfold_model::Budget;

use crate::Result;

netfold_model::index_type! {
    /// A set of tuples over the levels from the node's own down to 1.
    pub Node
}

pub const EMPTY: Node = Node(0);
/// The set of the one tuple over no levels.
pub const UNIT: Node = Node(1);

/// The value of a variable.
pub type Value = u32;
pub type Branch = (Value, Node);

const FEW_TUPLES: f64 = if cfg!(test) { 4.0 } else { 1e4 };

/// The budget is polled after this many arcs were looked at.
const POLL_ARCS: usize = if cfg!(test) { 1 << 8 } else { 1 << 14 };

#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SetOp {
    Union,
    Intersection,
    Difference,
}

/// Results that are worth keeping. Losing one costs time only, but exponential time, so none is overwritten.
#[derive(Default)]
pub struct Caches {
    pub sets: [HashMap<(Node, Node), Node>; 3],
    /// By node and relation: plain images, and saturated ones.
    pub images: [HashMap<(Node, u32), Node>; 2],
    /// By constraint, target and relation: plain preimages, and saturated ones.
    pub preimages: [HashMap<(Node, Node, u32), Node>; 2],
}

pub struct Forest {
    pub spans: Vec<Span>,
    pub branches: Vec<Branch>,
    /// Open addressing over nodes, each with the high half of its hash; `EMPTY` marks a free slot.
    unique: Vec<(u32, Node)>,
    /// Node numbers that were collected.
    pub free: Vec<Node>,
    pub caches: Caches,
    pub budget: Budget,
    /// The nodes under construction in a recursion, one above the other.
    pub stack: Vec<Branch>,
    unpolled: usize,
}

impl Forest {
    pub fn new(budget: &Budget) -> Self {
        Self {
            spans: vec![Span::default(); 2],
            branches: Vec::new(),
            unique: vec![(0, EMPTY); 64],
            free: Vec::new(),
            caches: Caches::default(),
            budget: budget.clone(),
            stack: Vec::new(),
            unpolled: 0,
        }
    }

    #[inline]
    pub fn branches(&self, node: Node) -> &[Branch] {
        let span = self.spans[node.index()];
        &self.branches[span.start as usize..][..span.len as usize]
    }

    /// The positions of a node's arcs, for a loop that changes the forest.
    #[inline]
    pub fn positions(&self, node: Node) -> std::ops::Range<usize> {
        0..self.spans[node.index()].len as usize
    }

    #[inline]
    pub fn branch(&self, node: Node, position: usize) -> Branch {
        self.branches[self.spans[node.index()].start as usize + position]
    }

    #[inline]
    pub fn child(&self, node: Node, value: Value) -> Node {
        let branches = self.branches(node);
        branches.binary_search_by_key(&value, |branch| branch.0).map_or(EMPTY, |at| branches[at].1)
    }

    /// Counts work, and now and then asks the budget.
    #[inline]
    pub fn spend(&mut self, arcs: usize) -> Result<()> {
        self.unpolled += 1 + arcs;
        if self.unpolled < POLL_ARCS { Ok(()) } else { self.poll() }
    }

    #[cold]
    fn poll(&mut self) -> Result<()> {
        self.unpolled = 0;
        self.budget.report((self.spans.len() - self.free.len()) as u64, "nodes");
        self.budget.check()?;
        // A table that doubles needs twice its size at once.
        let Caches { sets, images, preimages } = &self.caches;
        let about_to_double =
            |len: usize, capacity: usize| if len + 2 * POLL_ARCS > capacity { capacity } else { 0 };
        let entries = (sets.iter().map(|cache| about_to_double(cache.len(), cache.capacity())))
            .chain(images.iter().map(|cache| about_to_double(cache.len(), cache.capacity())))
            .chain(preimages.iter().map(|cache| about_to_double(cache.len(), cache.capacity())));
        match entries.sum::<usize>() {
            entries if entries > 4 * POLL_ARCS => Ok(self.budget.admit(40 * entries)?),
            _ => Ok(()),
        }
    }

    /// Makes a node of the arcs on the stack from `base` on, and takes them off.
    pub fn close(&mut self, base: usize) -> Result<Node> {
        let own = &self.stack[base..];
        if own.is_empty() {
            return Ok(EMPTY);
        }
        let tag = tag_of(own);
        let mut slot = tag as usize & (self.unique.len() - 1);
        while let (other_tag, other) = self.unique[slot]
            && other != EMPTY
        {
            if other_tag == tag && self.branches(other) == own {
                self.stack.truncate(base);
                return Ok(other);
            }
            slot = (slot + 1) & (self.unique.len() - 1);
        }
        if self.branches.len() + own.len() > u32::MAX as usize {
            return Err(netfold_model::Limit::Memory.into());
        }
        let span = Span { start: self.branches.len() as u32, len: own.len() as u32 };
        self.branches.extend(self.stack.drain(base..));
        let node = self.free.pop().unwrap_or_else(|| {
            self.spans.push(span);
            Node::new(self.spans.len() - 1)
        });
        self.spans[node.index()] = span;
        self.unique[slot] = (tag, node);
        if 3 * self.spans.len() > 2 * self.unique.len() {
            if self.unique.len() > POLL_ARCS {
                self.budget.admit(16 * self.unique.len())?;
            }
            self.reindex(2 * self.unique.len(), |_| true);
        }
        Ok(node)
    }

    /// Rebuilds the unique table with the nodes to keep.
    pub fn reindex(&mut self, slots: usize, keep: impl Fn(Node) -> bool) {
        let old = std::mem::replace(&mut self.unique, vec![(0, EMPTY); slots]);
        for (tag, node) in old.into_iter().filter(|&(_, node)| node != EMPTY && keep(node)) {
            let mut slot = tag as usize & (slots - 1);
            while self.unique[slot].1 != EMPTY {
                slot = (slot + 1) & (slots - 1);
            }
            self.unique[slot] = (tag, node);
        }
    }

    pub fn slots(&self) -> usize {
        self.unique.len()
    }

    /// Puts an arc on the stack, unless it leads nowhere.
    #[inline]
    pub fn push(&mut self, value: Value, child: Node) {
        if child != EMPTY {
            self.stack.push((value, child));
        }
    }

    /// The set of one tuple, given from level 1 up.
    pub fn singleton(&mut self, values: &[Value]) -> Result<Node> {
        values.iter().try_fold(UNIT, |below, &value| {
            self.stack.push((value, below));
            self.close(self.stack.len() - 1)
        })
    }

    #[inline]
    pub fn union(&mut self, a: Node, b: Node) -> Result<Node> {
        match () {
            _ if a == EMPTY || a == b => Ok(b),
            _ if b == EMPTY => Ok(a),
            _ => self.merge(SetOp::Union, a.min(b), a.max(b)),
        }
    }

    pub fn intersection(&mut self, a: Node, b: Node) -> Result<Node> {
        if a == b || a.min(b) == EMPTY {
            Ok(a.min(b))
        } else {
            self.merge(SetOp::Intersection, a.min(b), a.max(b))
        }
    }

    pub fn difference(&mut self, a: Node, b: Node) -> Result<Node> {
        match () {
            _ if a == EMPTY || a == b => Ok(EMPTY),
            _ if b == EMPTY => Ok(a),
            _ => self.merge(SetOp::Difference, a, b),
        }
    }

    fn merge(&mut self, op: SetOp, a: Node, b: Node) -> Result<Node> {
        if let Some(&known) = self.caches.sets[op as usize].get(&(a, b)) {
            return Ok(known);
        }
        let (left, right) = (self.spans[a.index()], self.spans[b.index()]);
        self.spend((left.len + right.len) as usize)?;
        let (base, mut i, mut j) = (self.stack.len(), 0, 0);
        while i < left.len || j < right.len {
            let next = |span: Span, at| {
                if at < span.len { self.branches[(span.start + at) as usize] } else { (Value::MAX, EMPTY) }
            };
            let (from_a, from_b) = (next(left, i), next(right, j));
            let value = from_a.0.min(from_b.0);
            let (x, y) = (
                if from_a.0 == value { from_a.1 } else { EMPTY },
                if from_b.0 == value { from_b.1 } else { EMPTY },
            );
            (i, j) = (i + u32::from(from_a.0 == value), j + u32::from(from_b.0 == value));
            let child = match op {
                SetOp::Union => self.union(x, y)?,
                SetOp::Intersection => self.intersection(x, y)?,
                SetOp::Difference => self.difference(x, y)?,
            };
            self.push(value, child);
        }
        let node = self.close(base)?;
        self.caches.sets[op as usize].insert((a, b), node);
        Ok(node)
    }

    /// The nodes under a root that is not empty, by level, from the root's down to level 0.
    pub fn layers(&self, root: Node) -> Vec<Vec<Node>> {
        let (mut layers, mut is_seen) = (vec![vec![root]], vec![false; self.spans.len()]);
        while let Some(layer) = layers.last().filter(|layer| layer[0] != UNIT) {
            let children = layer.iter().flat_map(|&node| self.branches(node)).map(|branch| branch.1);
            layers.push(
                children.filter(|child| !std::mem::replace(&mut is_seen[child.index()], true)).collect(),
            );
        }
        layers
    }

    /// Whether a set that is not empty has so few tuples that working on it alone beats working on all.
    pub fn has_few_tuples(&mut self, root: Node) -> Result<bool> {
        let sizes = self.fold(root, 1.0, |_, arcs| arcs.map(|arc| arc.1).sum::<f64>())?;
        Ok(sizes[&root] < FEW_TUPLES)
    }

    /// Folds a set that is not empty from the bottom up: `each` gets a node's level and its arcs' results.
    pub fn fold<T: Clone>(
        &mut self,
        root: Node,
        unit: T,
        mut each: impl FnMut(usize, &mut dyn Iterator<Item = (Value, &T)>) -> T,
    ) -> Result<HashMap<Node, T>> {
        let mut results = HashMap::from_iter([(UNIT, unit)]);
        for (level, layer) in self.layers(root).iter().rev().enumerate().skip(1) {
            for &node in layer {
                self.spend(8 * self.branches(node).len())?;
                let result = each(
                    level,
                    &mut self.branches(node).iter().map(|(value, child)| (*value, &results[child])),
                );
                results.insert(node, result);
            }
        }
        Ok(results)
    }
}

fn tag_of(branches: &[Branch]) -> u32 {
    let mixed = branches.iter().fold(0u64, |hash, &(value, child)| {
        (hash.rotate_left(23) ^ (u64::from(value) << 32 | u64::from(child.0)))
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
    });
    (FixedState::default().hash_one(mixed) >> 32) as u32
}
