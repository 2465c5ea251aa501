//! Real markings with their edges: the whole reachability graph, or its first nodes in breadth-first order.

use std::sync::Arc;

use netfold_kernel::graph::{Graph, NODES_PER_POLL};
use netfold_kernel::{Space, StateId};
use netfold_model::{Budget, Limit, Tokens, Trace};

use super::Survey;
use crate::reach::Visitor;

/// The markings that a sample holds together with all their successors.
pub const SAMPLE: u32 = 1024;

/// A sample ends at this many edges, in a net where markings have very many.
const MAX_SAMPLE_EDGES: usize = 1 << 18;

const BATCH: u32 = 64;

pub struct Stored {
    pub space: Arc<Space>,
    pub graph: Graph,
    /// The nodes from this one on lack their edges.
    pub expanded: u32,
}

impl Stored {
    /// Expands the first markings of a new space, and then their successors.
    pub fn sample(space: Space, markings: u32, survey: &mut Survey) -> Result<Self, Limit> {
        // With a single explorer, the numbers of states have no gaps.
        let (mut explorer, mut graph) = (space.explorer(), Graph::default());
        let (mut found, mut wanted) = (1, markings);
        loop {
            let next = graph.node_count() as u32;
            if next == markings {
                wanted = found;
            }
            let ids: Vec<_> = (next..found.min(wanted).min(next + BATCH)).map(StateId).collect();
            if ids.is_empty() || (next >= markings && graph.edge_count() > MAX_SAMPLE_EDGES) {
                break;
            }
            let mut batch = explorer.expand(&ids)?;
            found += batch.fresh.iter().map(|ids| ids.len() as u32).sum::<u32>();
            graph.push_batch(&batch, |id| id.0);
            _ = survey.visit(&mut batch);
        }
        let expanded = graph.node_count() as u32;
        (expanded..found).for_each(|_| graph.close_node());
        drop(explorer);
        Ok(Self { space: Arc::new(space), graph, expanded })
    }

    /// The graph of a space that is complete.
    pub fn complete(space: Arc<Space>, edges: u64) -> Result<Self, Limit> {
        let graph = Graph::of_space(&space, edges)?;
        Ok(Self { expanded: graph.node_count() as u32, space, graph })
    }

    pub fn is_complete(&self) -> bool {
        self.expanded as usize == self.graph.node_count()
    }

    /// The expanded nodes without edges.
    pub fn dead_nodes(&self) -> impl Iterator<Item = u32> {
        (0..self.expanded).filter(|&node| self.graph.targets(node).is_empty())
    }

    /// The nodes whose markings pass a test, ascending.
    pub fn select(&self, mut test: impl FnMut(&[Tokens]) -> bool) -> Result<Vec<u32>, Limit> {
        let (mut explorer, mut selected) = (self.space.explorer(), Vec::new());
        for (node, id) in self.graph.nodes().zip(self.space.ids().into_iter().flatten()) {
            if node % NODES_PER_POLL == NODES_PER_POLL - 1 {
                self.space.budget().check()?;
            }
            let (stepper, state) = explorer.visit(StateId(id));
            if test(stepper.read(state).tokens) {
                selected.push(node);
            }
        }
        Ok(selected)
    }

    /// A shortest run to a goal, and that node. The budget is not polled, so that what was found in time is shown.
    pub fn run_until(&self, is_goal: impl Fn(u32) -> bool) -> Option<(Trace, u32)> {
        let path = self.graph.shortest_path(0, |_, _, _| true, is_goal, &Budget::default()).ok()??;
        Some((path.iter().map(|edge| edge.0).collect(), path.last().map_or(0, |edge| edge.1)))
    }

    /// A shortest run to a node.
    pub fn run_to(&self, node: u32) -> Option<Trace> {
        Some(self.run_until(|other| other == node)?.0)
    }

    /// A shortest run to one of these ascending nodes.
    pub fn run_into(&self, nodes: &[u32]) -> Option<Trace> {
        nodes.first().and_then(|_| Some(self.run_until(|node| nodes.binary_search(&node).is_ok())?.0))
    }
}
