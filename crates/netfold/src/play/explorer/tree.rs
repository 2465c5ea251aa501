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
    /// What tells state classes with one marking apart.
    domain: Vec<i64>,
}

pub struct Tree<M: Semantics> {
    pub net: Arc<M>,
    nodes: Vec<Node<M>>,
    by_hash: HashMap<u64, Vec<State>>,
    hasher: RandomState,
}

impl<M: Semantics> Tree<M> {
    pub fn new(net: Arc<M>) -> Self {
        let (initial, hasher) = (net.initial(), RandomState::new());
        let by_hash = HashMap::from([(hasher.hash_one((&initial, Vec::<i64>::new())), vec![0])]);
        Self {
            net,
            nodes: vec![Node { origin: None, marking: Some(initial), domain: Vec::new() }],
            by_hash,
            hasher,
        }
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
    pub fn number(
        &mut self,
        from: State,
        step: &Step,
        marking: &M::Marking,
        domain: Vec<i64>,
    ) -> Result<State, Limit> {
        let hash = self.hasher.hash_one((marking, &domain));
        let is_it = |&state: &State| {
            self.nodes[state].origin.as_ref().is_some_and(|origin| (origin.0, &origin.1) == (from, step))
                || self.nodes[state].domain == domain && self.rebuild(state).as_ref() == Some(marking)
        };
        if let Some(known) = self.by_hash.get(&hash).and_then(|states| states.iter().copied().find(is_it)) {
            return Ok(known);
        } else if self.nodes.len() == MAX_STATES {
            return Err(Limit::Other(format!("the game remembers at most {MAX_STATES} states")));
        }
        self.by_hash.entry(hash).or_default().push(self.nodes.len());
        self.nodes.push(Node { origin: Some((from, step.clone())), marking: None, domain });
        Ok(self.nodes.len() - 1)
    }
}

#[cfg(test)]
mod tests {
    use netfold_model::Budget;
    use netfold_tester::{Graph, Shape, for_all, nets};

    use crate::explorer::{Explorer, Lack, Position};
    use crate::{LoadOptions, Model, examples};

    /// Every state's position, after some play has numbered states out of order.
    fn open_all(model: Model) -> Vec<Position> {
        let (mut explorer, budget, mut positions) = (Explorer::new(model), Budget::default(), Vec::new());
        explorer.play(0, 20, 1, &budget).unwrap();
        explorer.play_timed(0..20, 1, &budget).unwrap();
        while positions.len() < explorer.state_count() {
            positions.push(explorer.position(positions.len(), &budget).unwrap());
        }
        positions
    }

    fn counts(positions: &[Position]) -> [usize; 3] {
        let dead = positions.iter().filter(|position| position.is_dead).count();
        [positions.len(), positions.iter().map(|position| position.moves.len()).sum(), dead]
    }

    #[test]
    fn opening_every_state_gives_the_reference_graph_and_a_reason_for_each_idle_transition() {
        for_all(100, nets(Shape::EXTENDED), |net| {
            let Some(graph) = Graph::explore(&net, 200) else { return };
            let positions = open_all(net.clone().into());
            assert_eq!(counts(&positions), [graph.markings.len(), graph.edge_count(), graph.dead_count()]);
            assert!(positions.iter().flat_map(|at| &at.lacks).all(|idle| !idle.1.contains(&Lack::Time)));
        });
    }

    #[test]
    fn typed_nets_and_state_classes_have_their_graphs_too() {
        for (name, expected) in [("philosophers.pn", [34, 88, 1]), ("crossing.net", [6, 6, 0])] {
            let bytes = examples::named(name).unwrap().bytes.to_vec();
            assert_eq!(
                counts(&open_all(Model::read(name, bytes, &LoadOptions::default()).unwrap())),
                expected
            );
        }
    }
}
