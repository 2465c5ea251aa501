//! Synchronic distances: how far the firing counts of two transitions can drift apart, from any reachable marking.
//!
//! Weigh one transition's edges +1 and the other's -1. The distance is finite when every cycle weighs 0. Then each
//! component has a potential, read off a spanning tree, and the heaviest path follows from one pass over the
//! components. Most pairs never get that far: a random circulation that uses the two unequally proves that some
//! cycle does.

use std::num::Wrapping;

use netfold_kernel::graph::{Components, Graph, NODES_PER_POLL};
use netfold_model::{Budget, Extent, Limit, TransitionId};

/// Answers for pairs of transitions, on a reachability or coverability graph.
pub struct Distances<'a> {
    graph: &'a Graph,
    components: &'a Components,
    /// The edges (source, label, target) of a tree in each component, each after the one into its source.
    tree: Vec<(u32, TransitionId, u32)>,
    /// How much of the circulation passes each transition.
    usage: Vec<Wrapping<u64>>,
    budget: &'a Budget,
}

impl<'a> Distances<'a> {
    pub(super) fn new(
        graph: &'a Graph,
        components: &'a Components,
        transitions: usize,
        budget: &'a Budget,
    ) -> Result<Self, Limit> {
        budget.admit(40 * graph.node_count())?;
        let (mut tree, mut is_spanned) = (Vec::new(), vec![false; graph.node_count()]);
        let (mut usage, mut surplus) =
            (vec![Wrapping(0); transitions], vec![Wrapping(0); graph.node_count()]);
        let (mut random, mut grown) = (fastrand::Rng::with_seed(1), 0);
        for component in 0..components.count() {
            let mut next = components.members(component).first().copied();
            while let Some(node) = next {
                if node % NODES_PER_POLL == 0 {
                    budget.check()?;
                }
                is_spanned[node as usize] = true;
                for (label, target) in graph.edges(node).filter(|edge| components.of(edge.1) == component) {
                    let amount = Wrapping(random.u64(..));
                    usage[label.index()] += amount;
                    surplus[node as usize] -= amount;
                    surplus[target as usize] += amount;
                    if !std::mem::replace(&mut is_spanned[target as usize], true) {
                        tree.push((node, label, target));
                    }
                }
                next = tree.get(grown).map(|edge| edge.2);
                grown += usize::from(next.is_some());
            }
        }
        for &(source, label, target) in tree.iter().rev() {
            let amount = surplus[target as usize];
            usage[label.index()] -= amount;
            surplus[source as usize] += amount;
        }
        Ok(Self { graph, components, tree, usage, budget })
    }

    /// The distance of two transitions.
    pub fn between(&self, first: TransitionId, second: TransitionId) -> Result<Extent, Limit> {
        let Self { graph, components, .. } = self;
        if self.usage[first.index()] != self.usage[second.index()] {
            return Ok(Extent::Infinite);
        }
        let weight = |label| i64::from(label == first) - i64::from(label == second);
        let mut potential = vec![0; graph.node_count()];
        for &(source, label, target) in &self.tree {
            potential[target as usize] = potential[source as usize] + weight(label);
        }
        // For each component, the least and the most that a path from a node of potential 0 could weigh.
        let mut ranges: Vec<(i64, i64)> = Vec::with_capacity(components.count() as usize);
        let mut distance = 0;
        for component in 0..components.count() {
            let (mut least, mut most) = (0, 0);
            for &node in components.members(component) {
                if node % NODES_PER_POLL == 0 {
                    self.budget.check()?;
                }
                let here = potential[node as usize];
                (least, most) = (least.min(here), most.max(here));
                for (label, target) in graph.edges(node) {
                    let offset = here + weight(label) - potential[target as usize];
                    match ranges.get(components.of(target) as usize) {
                        Some(later) => {
                            (least, most) = (least.min(offset + later.0), most.max(offset + later.1))
                        }
                        None if offset != 0 => return Ok(Extent::Infinite),
                        None => {}
                    }
                }
            }
            let starts = components.members(component).iter().map(|&node| potential[node as usize]);
            distance = starts.fold(distance, |distance, start| distance.max(most - start).max(start - least));
            ranges.push((least, most));
        }
        Ok(Extent::Finite(distance.into()))
    }
}
