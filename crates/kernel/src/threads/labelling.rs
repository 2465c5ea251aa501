//! The canonical form of any graph, by individualisation and refinement, as in B. McKay and A. Piperno, "Practical
//! graph isomorphism, II" (2014).
//!
//! Ids are coloured by what surrounds them. Where some stay alike, each is singled out in turn, and the form is the
//! least that any branch writes. Two branches that write the same reveal an automorphism, which prunes others.
//! Colours are hashes, but only guide the search: the form spells out the whole graph.

use netfold_model::{Budget, Limit};

use super::graph::{Graph, LONE, Links, NONE, Token};
use super::key::{Reader, put};
use super::shapes::{Shape, Shapes};
use crate::hash::mix;

/// The vertices that are recoloured between two looks at the budget.
const POLL_WORK: usize = 1 << 18;

/// What a colouring looks like under any renaming: the sum of its colours, and whether some are shared.
type Summary = (u64, bool);

/// The end of a branch.
#[derive(Default)]
struct Leaf {
    key: Vec<u8>,
    /// The vertex at each position.
    order: Vec<u32>,
    /// The vertices that were singled out.
    path: Vec<u32>,
}

impl Leaf {
    fn set(&mut self, other: &Self) {
        self.key.clone_from(&other.key);
        self.order.clone_from(&other.order);
        self.path.clone_from(&other.path);
    }
}

/// Working memory.
#[derive(Default)]
pub struct Labelling {
    /// The input without vanished vertices, and with equal tokens joined.
    graph: Graph,
    numbers: Vec<u32>,
    is_live: Vec<bool>,
    sorted: Vec<Token>,
    /// The colouring at each depth, side by side.
    colours: Vec<u64>,
    sums: Vec<u64>,
    ranked: Vec<(u64, u32)>,
    current: Leaf,
    first: Leaf,
    best: Leaf,
    /// The least summary at each depth. Only branches that have them all compete.
    least: Vec<Summary>,
    automorphisms: Vec<Vec<u32>>,
    work: usize,
}

impl Labelling {
    pub fn encode(
        &mut self,
        graph: &Graph,
        links: &Links,
        shapes: &[Shape],
        budget: Option<&Budget>,
    ) -> Result<&[u8], Limit> {
        self.compact(graph, links, shapes);
        self.colours.clear();
        self.colours.resize(self.graph.vertices.len(), 0);
        self.automorphisms.clear();
        self.current.path.clear();
        self.least.clear();
        self.search(links, budget)?;
        Ok(&self.best.key)
    }

    fn compact(&mut self, graph: &Graph, links: &Links, shapes: &[Shape]) {
        let Self { numbers, is_live, sorted, .. } = self;
        numbers.clear();
        numbers.resize(graph.vertices.len(), NONE);
        is_live.clear();
        is_live.resize(graph.vertices.len(), false);
        sorted.clear();
        sorted.extend(graph.tokens.iter().filter(|token| token.count > 0));
        for token in &*sorted {
            graph.ids_of(token).iter().for_each(|&id| numbers[id as usize] = 0);
            if shapes[token.shape as usize].is_control {
                is_live[graph.ids_of(token)[0] as usize] = true;
            }
        }
        numbers
            .iter_mut()
            .filter(|number| **number != NONE)
            .zip(0..)
            .for_each(|(number, next)| *number = next);
        self.graph.clear();
        for from in (0..numbers.len()).filter(|&from| numbers[from] != NONE) {
            let mut vertex = LONE;
            for &link in &links.0 {
                let to = graph.surviving_link(from, link, is_live[from], |id| numbers[id as usize] != NONE);
                vertex[link] = numbers.get(to as usize).copied().unwrap_or(NONE);
            }
            self.graph.vertices.push(vertex);
        }
        let content = |token: &Token| (token.shape, graph.ids_of(token));
        sorted.sort_unstable_by(|a, b| content(a).cmp(&content(b)));
        for alike in sorted.chunk_by(|a, b| content(a) == content(b)) {
            let ids = graph.ids_of(&alike[0]).iter().map(|&id| numbers[id as usize]);
            self.graph.add_token(alike[0].shape, alike.iter().map(|token| token.count).sum(), ids);
        }
    }

    /// Refines the deepest colouring, ranks the vertices by it, and gives the least colour that several share.
    fn refine(&mut self, links: &Links) -> Option<u64> {
        let Self { graph, sums, ranked, .. } = self;
        let start = self.colours.len() - graph.vertices.len();
        let (colours, mut classes) = (&mut self.colours[start..], 0);
        loop {
            sums.clear();
            sums.resize(colours.len(), 0);
            let mut add = |id: u32, term: u64| sums[id as usize] = sums[id as usize].wrapping_add(term);
            for token in &graph.tokens {
                let (ids, label) = (graph.ids_of(token), mix(token.shape.into(), token.count));
                let fact = ids.iter().fold(label, |fact, &id| mix(fact, colours[id as usize]));
                ids.iter().zip(0..).for_each(|(&id, position)| add(id, mix(fact, position)));
            }
            for (vertex, from) in graph.vertices.iter().zip(0..) {
                for &link in links.0.iter().filter(|&&link| vertex[link] != NONE) {
                    add(from, mix(colours[vertex[link] as usize], 2 * link as u64));
                    add(vertex[link], mix(colours[from as usize], 2 * link as u64 + 1));
                }
            }
            colours.iter_mut().zip(&*sums).for_each(|(colour, &sum)| *colour = mix(*colour, sum));
            self.work += colours.len();
            ranked.clear();
            ranked.extend(colours.iter().copied().zip(0..));
            ranked.sort_unstable_by_key(|entry| entry.0);
            let before = std::mem::replace(&mut classes, ranked.chunk_by(|a, b| a.0 == b.0).count());
            if classes == colours.len() || classes <= before {
                return ranked.windows(2).find(|pair| pair[0].0 == pair[1].0).map(|pair| pair[0].0);
            }
        }
    }

    /// Refines, and numbers the members of a class in any order for as long as they are twins.
    fn settle(&mut self, links: &Links, budget: Option<&Budget>) -> Result<(Option<u64>, Summary), Limit> {
        loop {
            if self.work > POLL_WORK {
                self.work = 0;
                budget.map_or(Ok(()), Budget::check)?;
            }
            let (shared, start) = (self.refine(links), self.colours.len() - self.graph.vertices.len());
            let Some(twins) = shared.filter(|&colour| self.are_twins(colour, links)) else {
                let sum = self.colours[start..].iter().fold(0u64, |sum, &colour| sum.wrapping_add(colour));
                return Ok((shared, (sum, shared.is_some())));
            };
            let members = self.colours[start..].iter_mut().filter(|colour| **colour == twins);
            members.zip(0..).for_each(|(colour, nth)| *colour = mix(twins, nth));
        }
    }

    /// Whether any two vertices of a colour can be exchanged while all others stay.
    fn are_twins(&mut self, colour: u64, links: &Links) -> bool {
        let Self { graph, sorted, .. } = self;
        let colours = &self.colours[self.colours.len() - graph.vertices.len()..];
        let is_member = |id: u32| colours.get(id as usize) == Some(&colour);
        let members =
            || graph.vertices.iter().zip(0..).filter(|vertex| is_member(vertex.1)).map(|vertex| vertex.0);
        let is_linked_to =
            graph.vertices.iter().any(|vertex| links.0.iter().any(|&link| is_member(vertex[link])));
        if is_linked_to || members().zip(members().skip(1)).any(|(one, next)| one != next) {
            return false;
        }
        sorted.clear();
        for token in &graph.tokens {
            let mut mentioned = graph.ids_of(token).iter().filter(|&&id| is_member(id));
            let Some(first) = mentioned.next() else { continue };
            if mentioned.any(|other| other != first) {
                return false;
            }
            sorted.push(*token);
        }
        let others =
            |token: &Token| graph.ids_of(token).iter().map(|&id| if is_member(id) { NONE } else { id });
        let order = |a: &Token, b: &Token| {
            (a.shape, a.count).cmp(&(b.shape, b.count)).then_with(|| others(a).cmp(others(b)))
        };
        sorted.sort_unstable_by(order);
        let size = members().count();
        sorted.chunk_by(|a, b| order(a, b).is_eq()).all(|alike| alike.len() == size)
    }

    /// Adds a colouring in which one vertex of the deepest one has a colour of its own.
    fn single_out(&mut self, vertex: usize) {
        let (end, size) = (self.colours.len(), self.graph.vertices.len());
        self.colours.extend_from_within(end - size..);
        self.colours[end + vertex] = mix(self.colours[end + vertex], end as u64);
    }

    /// Searches below the current path, and gives the depth at which the search goes on.
    fn search(&mut self, links: &Links, budget: Option<&Budget>) -> Result<usize, Limit> {
        let (depth, size) = (self.current.path.len(), self.graph.vertices.len());
        let (shared, summary) = self.settle(links, budget)?;
        match self.least.get(depth) {
            Some(&least) if summary > least => return Ok(depth),
            Some(&least) if summary == least => {}
            _ => {
                self.least.truncate(depth);
                self.least.push(summary);
                self.first.key.clear();
            }
        }
        let Some(shared) = shared else { return Ok(self.visit_leaf(links)) };
        let end = self.colours.len();
        let members = Vec::from_iter((0..size).filter(|vertex| self.colours[end - size + vertex] == shared));
        if self.least.len() == depth + 1 {
            // Looking ahead keeps the search out of branches that a later one would beat.
            let mut least = (u64::MAX, true);
            for &vertex in &members {
                self.single_out(vertex);
                least = least.min(self.settle(links, budget)?.1);
                self.colours.truncate(end);
            }
            self.least.push(least);
        }
        // Each orbit is known by its least vertex, which is the one that gets tried.
        let (mut orbits, mut joined) = (Vec::from_iter(0..size), 0);
        for &vertex in &members {
            while let Some(map) = self.automorphisms.get(joined).filter(|_| vertex != members[0]) {
                if self.current.path.iter().all(|&fixed| map[fixed as usize] == fixed) {
                    members.iter().for_each(|&from| join(&mut orbits, from, map[from] as usize));
                }
                joined += 1;
            }
            if orbits[vertex] != vertex {
                continue;
            }
            self.single_out(vertex);
            self.current.path.push(vertex as u32);
            let resume = self.search(links, budget)?;
            self.current.path.pop();
            self.colours.truncate(end);
            if resume < depth {
                return Ok(resume);
            }
        }
        Ok(depth)
    }

    fn visit_leaf(&mut self, links: &Links) -> usize {
        self.write(links);
        let Self { current, first, best, .. } = self;
        if first.key.is_empty() {
            first.set(current);
            best.set(current);
        } else if let Some(twin) = [&*first, &*best].into_iter().find(|leaf| leaf.key == current.key) {
            let mut map = vec![0; current.order.len()];
            current.order.iter().zip(&twin.order).for_each(|(&from, &to)| map[from as usize] = to);
            let pairs = || current.path.iter().zip(&twin.path);
            let fork = pairs().take_while(|(own, other)| own == other).count();
            // All below the fork mirrors a branch that was searched, if the map takes one into the other.
            let mirrors = pairs().take(fork + 1).all(|(&own, &other)| map[own as usize] == other);
            self.automorphisms.push(map);
            if mirrors {
                return fork;
            }
        } else if current.key < best.key {
            best.set(current);
        }
        current.path.len()
    }

    /// Writes the graph with its vertices numbered by rank.
    fn write(&mut self, links: &Links) {
        let Self { graph, numbers, sorted, current: Leaf { key, order, .. }, .. } = self;
        order.clear();
        order.extend(self.ranked.iter().map(|entry| entry.1));
        order.iter().zip(0..).for_each(|(&vertex, rank)| numbers[vertex as usize] = rank);
        key.clear();
        put(key, order.len() as u64);
        for &vertex in &*order {
            for &link in &links.0 {
                let to = graph.vertices[vertex as usize][link];
                put(key, numbers.get(to as usize).map_or(0, |&rank| u64::from(rank) + 1));
            }
        }
        let ranks = |token: &Token| graph.ids_of(token).iter().map(|&id| numbers[id as usize]);
        sorted.clone_from(&graph.tokens);
        sorted.sort_unstable_by(|a, b| a.shape.cmp(&b.shape).then_with(|| ranks(a).cmp(ranks(b))));
        put(key, sorted.len() as u64);
        for token in &*sorted {
            put(key, u64::from(token.shape) << 1 | u64::from(token.count > 1));
            if token.count > 1 {
                put(key, token.count);
            }
            ranks(token).for_each(|rank| put(key, rank.into()));
        }
    }
}

fn join(orbits: &mut [usize], mut a: usize, mut b: usize) {
    while orbits[a] != a || orbits[b] != b {
        (a, b) = (orbits[a], orbits[b]);
    }
    orbits[a.max(b)] = a.min(b);
}

pub fn decode(mut key: Reader, links: &Links, shapes: &mut Shapes, graph: &mut Graph) {
    for _ in 0..key.number() {
        let mut vertex = LONE;
        links.0.iter().for_each(|&link| vertex[link] = (key.number() as u32).wrapping_sub(1));
        graph.vertices.push(vertex);
    }
    for _ in 0..key.number() {
        let head = key.number();
        let (shape, count) = ((head >> 1) as u32, if head & 1 == 1 { key.number() } else { 1 });
        graph.add_token(shape, count, (0..shapes.get(shape).arity).map(|_| key.number() as u32));
    }
}
