//! Preimages within a constraint, and their saturation, after Zhao and Ciardo, "Symbolic CTL model checking of
//! asynchronous systems using constrained saturation".
//!
//! Events are never inverted: the recursion walks the constraint forwards and asks whether the successor is in
//! the target. So resets need no special case, and no unreachable marking is ever made.

use crate::Result;
use crate::forest::{EMPTY, Forest, Node, UNIT, Value};
use crate::relation::{NOTHING, Relation, Relations};

pub struct Backward<'a> {
    pub forest: &'a mut Forest,
    pub relations: &'a Relations,
    /// For each level, the events to saturate with; empty for plain preimages.
    pub by_top: &'a [Relation],
}

impl Backward<'_> {
    /// The tuples of `within` that the relation takes into `target`. When saturating, also all that reach those
    /// inside `within`.
    pub fn preimage(&mut self, level: u32, within: Node, target: Node, relation: Relation) -> Result<Node> {
        let saturates = !self.by_top.is_empty();
        if within == EMPTY || target == EMPTY || relation == NOTHING {
            return Ok(EMPTY);
        }
        if self.relations.fork(relation).level == 0 && (!saturates || within == UNIT || within == target) {
            return self.forest.intersection(within, target);
        }
        let key = (within, target, relation.0);
        if let Some(&known) = self.forest.caches.preimages[usize::from(saturates)].get(&key) {
            return Ok(known);
        }
        let arcs = self.forest.branches(within).to_vec();
        self.forest.spend(arcs.len())?;
        let mut found = Vec::with_capacity(arcs.len());
        for &(value, inside) in &arcs {
            let mut all = EMPTY;
            for (local, rest) in self.relations.steps(relation, level, value) {
                let after = Value::try_from(local.apply(value))
                    .map_or(EMPTY, |after| self.forest.child(target, after));
                let more = self.preimage(level - 1, inside, after, rest)?;
                all = self.forest.union(all, more)?;
            }
            found.push(all);
        }
        if saturates && self.by_top[level as usize] != NOTHING {
            self.close_under(level, &arcs, &mut found)?;
        }
        let base = self.forest.stack.len();
        arcs.iter().zip(found).for_each(|(arc, child)| self.forest.push(arc.0, child));
        let result = self.forest.close(base)?;
        self.forest.caches.preimages[usize::from(saturates)].insert(key, result);
        Ok(result)
    }

    /// Sweeps the values up and down in turn, since events may lead either way, until nothing is added.
    fn close_under(&mut self, level: u32, arcs: &[(Value, Node)], found: &mut [Node]) -> Result<()> {
        let mut order: Vec<_> = (0..arcs.len()).collect();
        let mut has_grown = found.iter().any(|&node| node != EMPTY);
        while std::mem::take(&mut has_grown) {
            self.forest.spend(arcs.len())?;
            for &at in &order {
                let (value, inside) = arcs[at];
                for (local, rest) in self.relations.steps(self.by_top[level as usize], level, value) {
                    if found[at] != inside
                        && let Ok(after) = arcs.binary_search_by_key(&local.apply(value), |arc| arc.0.into())
                    {
                        let more = self.preimage(level - 1, inside, found[after], rest)?;
                        let all = self.forest.union(found[at], more)?;
                        has_grown |= std::mem::replace(&mut found[at], all) != all;
                    }
                }
            }
            order.reverse();
        }
        Ok(())
    }
}
