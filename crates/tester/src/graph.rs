//! The reachability graph, built by the reference semantics in the plainest way.

use std::collections::HashMap;

use netfold_model::{Formula, Linear, Semantics, Step};

/// A complete reachability graph. State 0 is the initial marking, and states are in breadth-first order.
pub struct Graph<'a, M: Semantics> {
    /// The model.
    pub model: &'a M,
    /// The marking of each state.
    pub markings: Vec<M::Marking>,
    /// The edges out of each state. A step whose firing is a fault has none.
    pub edges: Vec<Vec<(Step, usize)>>,
    /// The length of the shortest run to each state.
    pub depths: Vec<usize>,
}

impl<'a, M: Semantics> Graph<'a, M> {
    /// The graph, unless it has more than `limit` states.
    pub fn explore(model: &'a M, limit: usize) -> Option<Self> {
        let mut graph = Self { model, markings: vec![model.initial()], edges: Vec::new(), depths: vec![0] };
        let mut numbers = HashMap::from([(model.initial(), 0)]);
        while let Some(marking) = graph.markings.get(graph.edges.len()).cloned() {
            let mut edges = Vec::new();
            for step in model.steps(&marking) {
                let mut next = marking.clone();
                if model.fire(&mut next, &step).is_ok() {
                    let target = *numbers.entry(next).or_insert_with_key(|next| {
                        graph.markings.push(next.clone());
                        graph.depths.push(graph.depths[graph.edges.len()] + 1);
                        graph.markings.len() - 1
                    });
                    edges.push((step, target));
                }
            }
            graph.edges.push(edges);
            if graph.markings.len() > limit {
                return None;
            }
        }
        Some(graph)
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.edges.iter().map(Vec::len).sum()
    }

    /// The number of states in which nothing is enabled.
    pub fn dead_count(&self) -> usize {
        self.markings.iter().filter(|marking| self.model.is_dead(marking)).count()
    }

    /// The length of the shortest run to a marking that satisfies a propositional formula.
    pub fn distance_to(&self, target: &Formula) -> Option<usize> {
        let found =
            self.markings.iter().position(|marking| self.model.satisfies(marking, target) == Ok(true));
        found.map(|state| self.depths[state])
    }

    /// The largest value of a sum.
    pub fn bound(&self, sum: &Linear) -> i128 {
        let values = self.markings.iter().map(|marking| sum.value(|place| self.model.tokens(marking, place)));
        values.max().expect("there is an initial marking")
    }
}
