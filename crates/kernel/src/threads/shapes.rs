//! Shapes, which are tokens with their ids blanked, and the way between markings and graphs.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use netfold_model::typed::{Marking, Multiset, Value};
use netfold_model::{PlaceId, Tokens};

use super::Core;
use super::graph::{Graph, Token};
use crate::interpreted::lock;

#[derive(Clone)]
pub struct Shape {
    pub place: PlaceId,
    /// The number of ids.
    pub arity: u32,
    /// Whether the first id is the token's owner.
    pub is_control: bool,
    blank: Value,
}

/// The shapes that any thread has met.
#[derive(Default)]
pub struct Table {
    numbers: HashMap<(PlaceId, Value), u32>,
    shapes: Vec<Shape>,
}

/// How large the markings of searches have become, to tell what grows.
#[derive(Debug, Default)]
pub struct Growth(Mutex<Vec<(Tokens, u64)>>);

impl Growth {
    /// For each place, the most tokens that it held, and how many values it was seen with, ids apart.
    pub fn by_place(&self) -> Vec<(Tokens, u64)> {
        lock(&self.0).clone()
    }

    pub(super) fn record(&self, place: PlaceId, tokens: Tokens, new_values: u64) {
        let mut places = lock(&self.0);
        let count = places.len().max(place.index() + 1);
        places.resize(count, (0, 0));
        let (most, values) = places[place.index()];
        places[place.index()] = (most.max(tokens), values + new_values);
    }
}

/// One thread's copy of the [`Table`].
pub struct Shapes {
    core: Arc<Core>,
    pub known: Vec<Shape>,
}

impl Shapes {
    pub fn new(core: Arc<Core>) -> Self {
        Self { core, known: Vec::new() }
    }

    /// A shape that perhaps only another thread has met so far.
    #[inline]
    pub fn get(&mut self, shape: u32) -> &Shape {
        if shape as usize >= self.known.len() {
            self.known.extend_from_slice(&lock(&self.core.shapes).shapes[self.known.len()..]);
        }
        &self.known[shape as usize]
    }

    /// The shape and the ids of a token.
    pub fn split(&mut self, place: PlaceId, token: &Value) -> (u32, Vec<Value>) {
        let (blank, ids) = self.core.net.place(place).ty.take_pids(token);
        let shape = {
            let Table { numbers, shapes } = &mut *lock(&self.core.shapes);
            *numbers.entry((place, blank.clone())).or_insert_with(|| {
                let is_control = self.core.threads.is_control[place.index()];
                self.core.options.growth.record(place, 0, 1);
                shapes.push(Shape { place, arity: ids.len() as u32, is_control, blank });
                u32::try_from(shapes.len() - 1).expect("memory ends before 2^32 shapes")
            })
        };
        self.get(shape);
        (shape, ids)
    }

    /// Adds a marking's tokens to a graph.
    pub fn add_tokens(&mut self, marking: &Marking, vertex: impl Fn(&Value) -> u32, graph: &mut Graph) {
        for (place, tokens) in PlaceId::all(self.core.net.places.len()).zip(marking) {
            for (token, count) in tokens.entries() {
                let (shape, ids) = self.split(place, token);
                graph.add_token(shape, *count, ids.iter().map(&vertex));
            }
        }
    }

    /// The graph of a marking with real ids.
    pub fn graph_of(&mut self, marking: &Marking) -> Graph {
        let (net, mut graph, mut ids) = (&self.core.net, Graph::default(), BTreeSet::new());
        for (place, tokens) in net.places.iter().zip(marking) {
            ids.extend(tokens.entries().iter().flat_map(|entry| place.ty.take_pids(&entry.0).1));
        }
        let ids = Vec::from_iter(ids);
        graph.link_real_ids(&ids, marking[net.places.len()].entries().iter().map(|entry| &entry.0));
        self.add_tokens(marking, |id| ids.partition_point(|other| other < id) as u32, &mut graph);
        graph
    }

    /// Some tokens of a graph, as a marking with anonymous ids.
    pub fn marking(&self, graph: &Graph, tokens: impl Iterator<Item = Token>) -> Marking {
        let Core { net, threads, .. } = &*self.core;
        let mut entries = vec![Vec::new(); net.places.len()];
        for token in tokens {
            let (shape, mut ids) = (&self.known[token.shape as usize], graph.ids_of(&token).iter());
            let mut fill =
                |_: &Value| graph.value(&threads.relations, *ids.next().expect("an id for each blank"));
            let value = net.place(shape.place).ty.map_pids(&shape.blank, &mut fill);
            entries[shape.place.index()].push((value, token.count));
        }
        entries.into_iter().map(|entries| Multiset::new(entries).expect("the place held these")).collect()
    }
}
