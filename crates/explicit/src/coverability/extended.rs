//! Coverability graphs to look at. The extended one, after Harie and Wasaki's HiPS, tells for each ω whether the
//! last firing filled the place, drained it or left it alone. No verdict rests on it.

use std::cmp::Ordering;
use std::fmt;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use netfold_kernel::graph::Graph;
use netfold_model::{Budget, Limit, Tokens};
use netfold_structure::Effort;

use super::{Coverability, OMEGA};

/// What a node shows for one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Count {
    /// Exactly this many tokens.
    Finite(Tokens),
    /// Any number, written `ω`.
    Omega,
    /// Any number, and just grown: `Nu`.
    Up,
    /// Any number, and unchanged: `Nc`.
    Constant,
    /// Any number, and just shrunk: `Nd`.
    Down,
}

impl From<Tokens> for Count {
    fn from(tokens: Tokens) -> Self {
        if tokens == OMEGA { Self::Omega } else { Self::Finite(tokens) }
    }
}

impl fmt::Display for Count {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finite(tokens) => tokens.fmt(out),
            Self::Omega => out.pad("ω"),
            Self::Up => out.pad("Nu"),
            Self::Constant => out.pad("Nc"),
            Self::Down => out.pad("Nd"),
        }
    }
}

/// A graph with a count for each node and place.
#[derive(Clone, Debug)]
pub struct DisplayGraph {
    /// The edges. Node 0 is the initial marking.
    pub graph: Graph,
    /// The counts of each node.
    pub nodes: Vec<Vec<Count>>,
}

impl Coverability<'_> {
    /// The tokens of a node, to be shown.
    pub fn counts(&self, node: u32) -> Vec<Count> {
        self.marking(node).iter().map(|&tokens| tokens.into()).collect()
    }

    /// The graph as it is.
    pub fn plain(&self, budget: &Budget) -> Result<DisplayGraph, Limit> {
        budget.admit(size_of::<Count>() * self.marking(0).len() * self.graph.node_count())?;
        let nodes = self.graph.nodes().map(|node| self.counts(node)).collect();
        Ok(DisplayGraph { graph: self.graph.clone(), nodes })
    }

    /// The extended coverability graph.
    pub fn extended(&self, budget: &Budget) -> Result<DisplayGraph, Limit> {
        let mut nodes: IndexSet<_, RandomState> = IndexSet::from_iter([(0, self.counts(0))]);
        let (mut graph, mut effort) = (Graph::default(), Effort::within(budget));
        while let Some(&(source, _)) = nodes.get_index(graph.node_count()) {
            for (transition, target) in self.graph.edges(source) {
                let touches = &self.rules.touches[transition.index()];
                let mut counts = self.counts(target);
                for (place, count) in counts.iter_mut().enumerate().filter(|entry| *entry.1 == Count::Omega) {
                    let change = touches
                        .iter()
                        .find(|touch| touch.place.index() == place)
                        .map_or(0, |touch| touch.change);
                    *count = match change.cmp(&0) {
                        Ordering::Equal if self.marking(source)[place] == OMEGA => Count::Constant,
                        Ordering::Less if self.marking(source)[place] == OMEGA => Count::Down,
                        _ => Count::Up,
                    };
                }
                effort.spend(64 + counts.len())?;
                graph.push_edge(transition, nodes.insert_full((target, counts)).0 as u32);
            }
            graph.close_node();
        }
        Ok(DisplayGraph { graph, nodes: nodes.into_iter().map(|node| node.1).collect() })
    }
}
