//! Garbage collection: mark from the roots, then sweep. Nodes keep their numbers, and their arcs close ranks.
//!
//! Dead nodes often come back through the caches, so nothing is collected until memory runs short.

use crate::forest::{Caches, Forest, Node, Span};

/// No forest is looked at before it has this many arcs.
const FIRST_LOOK: usize = if cfg!(test) { 16 } else { 1 << 16 };

/// Decides when to collect.
pub struct Collector {
    next_look: usize,
    /// The arcs that survived the last collection.
    survivors: usize,
}

impl Default for Collector {
    fn default() -> Self {
        Self { next_look: FIRST_LOOK, survivors: 0 }
    }
}

impl Collector {
    /// Whether the process has taken half its memory, and the forest has grown enough to repay a collection.
    #[inline]
    pub fn is_due(&mut self, forest: &Forest) -> bool {
        let arcs = forest.branches.len();
        if arcs < self.next_look {
            return false;
        }
        self.next_look = arcs + arcs / 8;
        cfg!(test)
            || (arcs > 2 * self.survivors && forest.budget.resident() > forest.budget.memory_limit() / 2)
    }

    /// Frees every node that neither the roots nor the forest's stack reach.
    #[cold]
    pub fn collect(&mut self, forest: &mut Forest, roots: impl Iterator<Item = Node>) {
        let mut is_live = vec![false; forest.spans.len()];
        is_live[..2].fill(true);
        let mut pending: Vec<_> = roots.chain(forest.stack.iter().map(|branch| branch.1)).collect();
        let mut live = Vec::new();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_live[node.index()], true) {
                live.push(node);
                pending.extend(
                    forest
                        .branches(node)
                        .iter()
                        .map(|branch| branch.1)
                        .filter(|child| !is_live[child.index()]),
                );
            }
        }
        let keep = |node: Node| is_live[node.index()];
        let Caches { sets, images, preimages } = &mut forest.caches;
        sets.iter_mut().for_each(|cache| cache.retain(|&(a, b), result| keep(a) && keep(b) && keep(*result)));
        images.iter_mut().for_each(|cache| cache.retain(|&(a, _), result| keep(a) && keep(*result)));
        preimages
            .iter_mut()
            .for_each(|cache| cache.retain(|&(a, b, _), result| keep(a) && keep(b) && keep(*result)));
        forest.reindex(forest.slots(), keep);
        forest.free = Node::all(is_live.len()).rev().filter(|&node| !keep(node)).collect();

        live.sort_unstable_by_key(|node| forest.spans[node.index()].start);
        let mut end = 0;
        for node in live {
            let Span { start, len } = forest.spans[node.index()];
            forest.branches.copy_within(start as usize..(start + len) as usize, end as usize);
            forest.spans[node.index()].start = end;
            end += len;
        }
        forest.branches.truncate(end as usize);
        self.survivors = end as usize;
        self.next_look = FIRST_LOOK.max(2 * self.survivors);
    }
}
