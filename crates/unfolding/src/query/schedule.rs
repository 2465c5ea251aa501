//! Putting a set of events in an order in which they fire.
//!
//! An event comes after the producers of its conditions, and after the readers of those that it takes. The
//! second kind of edge, asymmetric conflict, can close a cycle, and then the set is no configuration.

use std::collections::VecDeque;

use foldhash::{HashMap, HashMapExt};

use crate::{EventId, Prefix};

/// The most cycles that are sought in one set.
const CYCLES: usize = 64;

#[derive(Clone, Copy, Debug)]
struct Edge {
    node: usize,
    is_conflict: bool,
}

/// Events by their position in the set.
struct Graph {
    earlier: Vec<Vec<Edge>>,
    later: Vec<Vec<usize>>,
    is_done: Vec<bool>,
}

/// Orders ascending events that hold their causes and take no condition twice. Otherwise gives sets of them
/// that cannot occur together: the readers on some cycles, whose causes make up the rest of each cycle.
pub(super) fn order(prefix: &Prefix, events: &[EventId]) -> Result<Vec<EventId>, Vec<Vec<EventId>>> {
    let mut graph = Graph::new(prefix, events);
    let mut waiting: Vec<_> = graph.earlier.iter().map(Vec::len).collect();
    let mut ready: Vec<_> = (0..events.len()).rev().filter(|&node| waiting[node] == 0).collect();
    let (mut sequence, mut cycles) = (Vec::new(), Vec::new());
    while sequence.len() < events.len() && cycles.len() < CYCLES {
        let node = ready.pop().unwrap_or_else(|| {
            // Letting one node of the cycle through brings the next cycle to light.
            let node = graph.node_on_cycle();
            cycles.push(graph.readers_on_cycle(node).into_iter().map(|reader| events[reader]).collect());
            node
        });
        graph.is_done[node] = true;
        sequence.push(events[node]);
        for &next in &graph.later[node] {
            waiting[next] -= 1;
            if waiting[next] == 0 && !graph.is_done[next] {
                ready.push(next);
            }
        }
    }
    if cycles.is_empty() { Ok(sequence) } else { Err(cycles) }
}

impl Graph {
    fn new(prefix: &Prefix, events: &[EventId]) -> Self {
        let count = events.len();
        let mut graph = Self {
            earlier: vec![Vec::new(); count],
            later: vec![Vec::new(); count],
            is_done: vec![false; count],
        };
        let mut link = |from: usize, to: usize, is_conflict| {
            graph.earlier[to].push(Edge { node: from, is_conflict });
            graph.later[from].push(to);
        };
        let mut takers = HashMap::new();
        for (node, &event) in events.iter().enumerate() {
            takers.extend(prefix.event(event).inputs().map(|condition| (condition, node)));
        }
        for (node, &event) in events.iter().enumerate() {
            let event = prefix.event(event);
            for cause in event.inputs().chain(event.reads()).filter_map(|c| prefix.condition(c).producer) {
                link(events.binary_search(&cause).expect("the set holds its causes"), node, false);
            }
            event
                .reads()
                .filter_map(|condition| takers.get(&condition))
                .for_each(|&taker| link(node, taker, true));
        }
        graph
    }

    fn open_edges(&self, node: usize) -> impl Iterator<Item = Edge> {
        self.earlier[node].iter().copied().filter(|edge| !self.is_done[edge.node])
    }

    /// Walks back until a node repeats. Every node that is not done waits for another.
    fn node_on_cycle(&self) -> usize {
        let mut is_seen = vec![false; self.is_done.len()];
        let mut node = self.is_done.iter().position(|done| !done).expect("a node is left");
        while !std::mem::replace(&mut is_seen[node], true) {
            node = self.open_edges(node).next().expect("the node waits").node;
        }
        node
    }

    /// The readers on a cycle through `start` that has the fewest of them.
    fn readers_on_cycle(&self, start: usize) -> Vec<usize> {
        let mut successors: HashMap<usize, Edge> = HashMap::new();
        let mut queue = VecDeque::new();
        let mut node = start;
        loop {
            for edge in self.open_edges(node) {
                if edge.is_conflict { queue.push_back((edge, node)) } else { queue.push_front((edge, node)) }
            }
            let mut arrivals = std::iter::from_fn(|| queue.pop_front());
            let (edge, from) =
                arrivals.find(|(edge, _)| !successors.contains_key(&edge.node)).expect("a cycle");
            node = edge.node;
            successors.insert(node, Edge { node: from, ..edge });
            if node == start {
                break;
            }
        }
        let mut readers = Vec::new();
        loop {
            let next = successors[&node];
            readers.extend(next.is_conflict.then_some(node));
            node = next.node;
            if node == start {
                return readers;
            }
        }
    }
}
