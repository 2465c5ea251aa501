//! The transitions that some infinite run fires infinitely often: those on a closed walk of the coverability graph
//! whose total effect is nowhere negative (Kosaraju and Sullivan, "Detecting cycles in dynamic graphs in polynomial
//! time", 1988).
//!
//! If a circulation that uses every edge of a component drains no place, one walk follows it. If there is none, the
//! refutation names edges that no such circulation uses. They are dropped, and the components are found again.

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use netfold_kernel::graph::Graph;
use netfold_model::{Budget, Limit, PlaceId, TransitionId};
use netfold_structure::Effort;
use netfold_structure::linear::{Domain, Feasibility, Relation, System};

use super::{Coverability, OMEGA};

/// Source, label and target.
type Edge = (u32, TransitionId, u32);

impl Coverability<'_> {
    /// For each transition, whether an infinite run can fire it infinitely often while it fires `avoided` only
    /// finitely often.
    pub fn repeatable(&self, avoided: Option<TransitionId>, budget: &Budget) -> Result<Vec<bool>, Limit> {
        let edges = self
            .graph
            .nodes()
            .flat_map(|node| self.graph.edges(node).map(move |(label, to)| (node, label, to)));
        let mut pending = split(edges.filter(|edge| Some(edge.1) != avoided).collect(), budget)?;
        let mut is_repeatable = vec![false; self.rules.touches.len()];
        while let Some(mut edges) = pending.pop() {
            if edges.iter().all(|edge| is_repeatable[edge.1.index()]) {
                continue;
            }
            let useless = self.useless(&edges, budget)?;
            if useless.is_empty() {
                edges.iter().for_each(|edge| is_repeatable[edge.1.index()] = true);
            } else {
                useless.into_iter().rev().for_each(|at| _ = edges.swap_remove(at as usize));
                pending.extend(split(edges, budget)?);
            }
        }
        Ok(is_repeatable)
    }

    /// The positions, ascending, of some edges of a component that are on no walk that can go on for ever.
    fn useless(&self, edges: &[Edge], budget: &Budget) -> Result<Vec<u32>, Limit> {
        // The other places are back where they were after any closed walk.
        let marking = self.marking(edges[0].0);
        let mut effects: IndexMap<PlaceId, Vec<(u32, i64)>, RandomState> = IndexMap::default();
        for (at, edge) in (0..).zip(edges) {
            for touch in &self.rules.touches[edge.1.index()] {
                if touch.change != 0 && marking[touch.place.index()] == OMEGA {
                    effects.entry(touch.place).or_default().push((at, touch.change));
                }
            }
        }
        effects.retain(|_, row| row.iter().any(|entry| entry.1 < 0));
        if effects.is_empty() {
            return Ok(Vec::new());
        }
        if let Some(drained) = effects.values().find(|row| row.iter().all(|entry| entry.1 < 0)) {
            return Ok(drained.iter().map(|entry| entry.0).collect());
        }
        let mut system = System::new(vec![Domain::NonNegative; edges.len()]);
        let mut balances: IndexMap<u32, Vec<(u32, i64)>, RandomState> = IndexMap::default();
        for (at, &(source, _, target)) in (0..).zip(edges) {
            system.require([(at, 1)], Relation::AtLeast, 1);
            balances.entry(source).or_default().push((at, -1));
            balances.entry(target).or_default().push((at, 1));
        }
        balances.into_values().for_each(|row| _ = system.require(row, Relation::Equal, 0));
        effects.into_values().for_each(|row| _ = system.require(row, Relation::AtLeast, 0));
        Ok(match system.solve(&mut Effort::within(budget))? {
            Feasibility::Solved(_) => Vec::new(),
            Feasibility::Refuted(weights) => {
                weights.support().filter(|&row| (row as usize) < edges.len()).collect()
            }
        })
    }
}

/// The edges inside each strongly connected component that has any.
fn split(mut edges: Vec<Edge>, budget: &Budget) -> Result<Vec<Vec<Edge>>, Limit> {
    edges.sort_unstable();
    let sources: IndexSet<u32, RandomState> = edges.iter().map(|edge| edge.0).collect();
    let local = |node: u32| sources.get_index_of(&node).map(|at| at as u32);
    let mut graph = Graph::default();
    for leaving in edges.chunk_by(|a, b| a.0 == b.0) {
        leaving
            .iter()
            .filter_map(|edge| Some((edge.1, local(edge.2)?)))
            .for_each(|(label, to)| graph.push_edge(label, to));
        graph.close_node();
    }
    let components = graph.components(budget)?;
    let mut parts = vec![Vec::new(); components.count() as usize];
    for node in graph.nodes() {
        let inner = graph.edges(node).filter(|edge| components.of(edge.1) == components.of(node));
        let edges = inner.map(|(label, target)| (sources[node as usize], label, sources[target as usize]));
        parts[components.of(node) as usize].extend(edges);
    }
    parts.retain(|part| !part.is_empty());
    Ok(parts)
}
