//! Explicit graphs whose edges are labelled with transitions, and their strongly connected components.

mod filling;

use std::ops::Range;

use netfold_model::{Budget, Limit, TransitionId};
pub use netfold_structure::Components;

/// The nodes that a pass over a graph visits between two looks at the budget.
pub const NODES_PER_POLL: u32 = 1 << 14;

/// Nodes numbered from 0, each with its edges side by side.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    starts: Vec<usize>,
    targets: Vec<u32>,
    labels: Vec<TransitionId>,
}

impl Default for Graph {
    fn default() -> Self {
        Self { starts: vec![0], targets: Vec::new(), labels: Vec::new() }
    }
}

impl Graph {
    /// Adds an edge out of the node that is not closed yet.
    #[inline]
    pub fn push_edge(&mut self, label: TransitionId, target: u32) {
        self.labels.push(label);
        self.targets.push(target);
    }

    /// Ends the edges of one node.
    #[inline]
    pub fn close_node(&mut self) {
        self.starts.push(self.targets.len());
    }

    /// The number of closed nodes.
    pub fn node_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.targets.len()
    }

    /// Every node.
    pub fn nodes(&self) -> Range<u32> {
        0..self.node_count() as u32
    }

    #[inline]
    fn span(&self, node: u32) -> Range<usize> {
        self.starts[node as usize]..self.starts[node as usize + 1]
    }

    /// The target of each edge out of a node.
    #[inline]
    pub fn targets(&self, node: u32) -> &[u32] {
        &self.targets[self.span(node)]
    }

    /// The label of each edge out of a node.
    #[inline]
    pub fn labels(&self, node: u32) -> &[TransitionId] {
        &self.labels[self.span(node)]
    }

    /// The label and target of each edge out of a node.
    #[inline]
    pub fn edges(&self, node: u32) -> impl Iterator<Item = (TransitionId, u32)> + Clone + '_ {
        self.labels(node).iter().copied().zip(self.targets(node).iter().copied())
    }

    /// The same graph with every edge turned round.
    pub fn reversed(&self, budget: &Budget) -> Result<Self, Limit> {
        budget.admit(8 * (self.node_count() + self.edge_count()))?;
        let mut starts = vec![0; self.node_count() + 1];
        for &target in &self.targets {
            starts[target as usize] += 1;
        }
        for node in 1..starts.len() {
            starts[node] += starts[node - 1];
        }
        let (mut targets, mut labels) = (vec![0; self.edge_count()], self.labels.clone());
        for node in self.nodes().rev() {
            if node % NODES_PER_POLL == 0 {
                budget.check()?;
            }
            for (label, target) in self.edges(node) {
                let slot = &mut starts[target as usize];
                *slot -= 1;
                (targets[*slot], labels[*slot]) = (node, label);
            }
        }
        Ok(Self { starts, targets, labels })
    }

    /// A shortest path to a goal along the edges that `allows` (source, label, target), as the label and target
    /// of each edge. It is empty if `from` is a goal.
    pub fn shortest_path(
        &self,
        from: u32,
        allows: impl Fn(u32, TransitionId, u32) -> bool,
        is_goal: impl Fn(u32) -> bool,
        budget: &Budget,
    ) -> Result<Option<Vec<(TransitionId, u32)>>, Limit> {
        let mut seen = vec![false; self.node_count()];
        seen[from as usize] = true;
        // Each entry holds a node, the edge into it, and the position of the entry that the edge leaves.
        let mut queue = vec![(from, TransitionId(0), 0)];
        let mut at = 0;
        while let Some(&(node, ..)) = queue.get(at as usize) {
            if is_goal(node) {
                let mut path = Vec::new();
                while at != 0 {
                    let (node, label, parent) = queue[at as usize];
                    path.push((label, node));
                    at = parent;
                }
                path.reverse();
                return Ok(Some(path));
            }
            if at % NODES_PER_POLL == 0 {
                budget.check()?;
            }
            for (label, target) in self.edges(node) {
                if !seen[target as usize] && allows(node, label, target) {
                    seen[target as usize] = true;
                    queue.push((target, label, at));
                }
            }
            at += 1;
        }
        Ok(None)
    }

    /// The strongly connected components.
    pub fn components(&self, budget: &Budget) -> Result<Components, Limit> {
        Components::new(self.node_count(), |node| self.targets(node).iter().copied(), budget)
    }
}

#[cfg(test)]
mod tests {
    use netfold_model::{Budget, TransitionId};
    use netfold_tester::for_all;
    use netfold_tester::proptest::collection::vec;

    use crate::graph::Graph;

    #[test]
    fn nodes_share_a_component_when_each_reaches_the_other() {
        for_all(500, vec(vec(0..9u32, 0..3), 9), |rows| {
            let (mut graph, budget) = (Graph::default(), Budget::default());
            for row in rows {
                row.into_iter().for_each(|target| graph.push_edge(TransitionId(0), target));
                graph.close_node();
            }
            let (components, reversed) =
                (graph.components(&budget).unwrap(), graph.reversed(&budget).unwrap());
            let bottoms = components.bottoms(|node| graph.targets(node).iter().copied());
            let reaches = |graph: &Graph, from, to| {
                graph.shortest_path(from, |_, _, _| true, |node| node == to, &budget).unwrap().is_some()
            };
            for a in graph.nodes() {
                assert!(components.members(components.of(a)).contains(&a));
                let always_returns = graph.nodes().all(|b| !reaches(&graph, a, b) || reaches(&graph, b, a));
                assert_eq!(bottoms.contains(&components.of(a)), always_returns);
                for b in graph.nodes() {
                    let (there, back) = (reaches(&graph, a, b), reaches(&reversed, a, b));
                    assert_eq!(components.of(a) == components.of(b), there && back);
                    assert!(!there || components.of(a) >= components.of(b));
                }
            }
        });
    }
}
