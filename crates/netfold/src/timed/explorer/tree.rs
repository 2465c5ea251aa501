//! Numbered states, each as the step from the state in which it was first met.
//!
//! Invariant: no state that has been visited is more than [`STRIDE`] steps from one that keeps its marking.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use netfold_model::{Limit, Semantics, Step};

use super::State;
use crate::Error;

const STRIDE: usize = if cfg!(test) { 2 } else { 32 };
const MAX_STATES: usize = 4_000_000;

struct Node<M: Semantics> {
    /// `None` for the initial state.
    origin: Option<(State, Step)>,
    marking: Option<M::Marking>,
}

pub struct Tree<M: Semantics> {
    pub net: Arc<M>,
    /// Whether runs to equal markings reach the same state.
    pub merges: bool,
    nodes: Vec<Node<M>>,
    by_hash: HashMap<u64, Vec<State>>,
    hasher: RandomState,
}

impl<M: Semantics> Tree<M> {
    pub fn new(net: Arc<M>, merges: bool) -> Self {
        let (initial, hasher) = (net.initial(), RandomState::new());
        let by_hash = HashMap::from([(hasher.hash_one(&initial), vec![0])]);
        Self { net, merges, nodes: vec![Node { origin: None, marking: Some(initial) }], by_hash, hasher }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// The state and those before it, back to the initial one.
    fn lineage(&self, state: State) -> impl Iterator<Item = &Node<M>> {
        std::iter::successors(self.nodes.get(state), |node| Some(&self.nodes[node.origin.as_ref()?.0]))
    }

    /// The steps by which a state was first met.
    pub fn run_to(&self, state: State) -> Vec<&Step> {
        let mut steps: Vec<_> =
            self.lineage(state).filter_map(|node| Some(&node.origin.as_ref()?.1)).collect();
        steps.reverse();
        steps
    }

    fn rebuild(&self, state: State) -> Option<M::Marking> {
        let mut steps = Vec::new();
        let mut marking = self.lineage(state).find_map(|node| {
            steps.extend(node.origin.iter().filter(|_| node.marking.is_none()).map(|origin| &origin.1));
            node.marking.clone()
        })?;
        steps.into_iter().rev().try_for_each(|step| self.net.fire(&mut marking, step)).ok()?;
        Some(marking)
    }

    /// Visits a state.
    pub fn marking(&mut self, state: State) -> Result<M::Marking, Error> {
        let marking =
            self.rebuild(state).ok_or_else(|| Error::usage(format!("there is no state {state}")))?;
        self.visit(state, &marking);
        Ok(marking)
    }

    /// Notes that a run goes on from this state, which has this marking.
    pub fn visit(&mut self, state: State, marking: &M::Marking) {
        if self.lineage(state).take(STRIDE).all(|node| node.marking.is_none()) {
            self.nodes[state].marking = Some(marking.clone());
        }
    }

    /// The number of the state with this marking, to which a step leads.
    pub fn number(&mut self, from: State, step: &Step, marking: &M::Marking) -> Result<State, Limit> {
        let hash =
            if self.merges { self.hasher.hash_one(marking) } else { self.hasher.hash_one((from, step)) };
        let is_it = |&state: &State| {
            self.nodes[state].origin.as_ref().is_some_and(|origin| (origin.0, &origin.1) == (from, step))
                || self.merges && self.rebuild(state).as_ref() == Some(marking)
        };
        if let Some(known) = self.by_hash.get(&hash).and_then(|states| states.iter().copied().find(is_it)) {
            return Ok(known);
        } else if self.nodes.len() == MAX_STATES {
            return Err(Limit::Other(format!("the game remembers at most {MAX_STATES} states")));
        }
        self.by_hash.entry(hash).or_default().push(self.nodes.len());
        self.nodes.push(Node { origin: Some((from, step.clone())), marking: None });
        Ok(self.nodes.len() - 1)
    }
}

#[cfg(test)]
mod tests {
    use netfold_model::Budget;
    use netfold_tester::{Graph, Shape, for_all, nets};

    use crate::explorer::Explorer;

    #[test]
    fn opening_every_state_gives_the_reference_graph_and_a_reason_for_each_idle_transition() {
        for_all(100, nets(Shape::EXTENDED), |net| {
            let Some(graph) = Graph::explore(&net, 200) else { return };
            let mut explorer = Explorer::new(net.clone().into());
            explorer.play(0, 20, 1, &Budget::default()).unwrap();
            let (mut state, mut edges, mut dead) = (0, 0, 0);
            while state < explorer.state_count() {
                let position = explorer.position(state, &Budget::default()).unwrap();
                assert!(
                    position
                        .lacks
                        .iter()
                        .flat_map(|idle| &idle.1)
                        .all(|&lack| lack != crate::explorer::Lack::Time)
                );
                (state, edges, dead) =
                    (state + 1, edges + position.moves.len(), dead + usize::from(position.is_dead));
            }
            assert_eq!((state, edges, dead), (graph.markings.len(), graph.edge_count(), graph.dead_count()));
        });
    }
}
