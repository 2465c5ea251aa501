//! The canonical form of a graph whose links form a forest and whose tokens hold one id at most.
//!
//! A tree is written as its root's tokens followed by its subtrees, sorted by their own bytes, as in the test of
//! tree isomorphism by Aho, Hopcroft and Ullman. A common root above all trees owns the tokens without ids.

use std::ops::Range;

use super::graph::{Graph, LONE, Links, NONE};
use super::key::{Reader, put};

// A vertex starts with one number: its children, or else `MANY` and then their number; and above that, the shape
// of its only token plus one, or else zero and then a list of shapes and counts.
const CHILD_BITS: u32 = 2;
const MANY: u64 = (1 << CHILD_BITS) - 1;

#[derive(Clone, Copy)]
struct Node {
    first_token: u32,
    first_child: u32,
    sibling: u32,
    start: u32,
    end: u32,
}

const EMPTY: Node = Node { first_token: NONE, first_child: NONE, sibling: NONE, start: 0, end: 0 };

impl Node {
    fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Working memory.
#[derive(Default)]
pub struct Forest {
    /// The common root, and then each vertex.
    nodes: Vec<Node>,
    next_token: Vec<u32>,
    tokens: Vec<(u32, u64)>,
    /// The leading bytes and the span of each subtree.
    children: Vec<(u64, u32, u32)>,
    bytes: Vec<u8>,
    open: Vec<(u32, u64)>,
}

/// Subtrees are copied in blocks of this size, which may overshoot.
const BLOCK: usize = 16;

impl Forest {
    pub fn encode(&mut self, graph: &Graph, links: &Links) -> &[u8] {
        self.nodes.clear();
        self.nodes.resize(graph.vertices.len() + 1, EMPTY);
        self.next_token.resize(graph.tokens.len(), NONE);
        self.bytes.clear();
        for (at, token) in graph.tokens.iter().enumerate().filter(|token| token.1.count > 0) {
            let node = graph.ids_of(token).first().map_or(0, |&id| id as usize + 1);
            self.next_token[at] = std::mem::replace(&mut self.nodes[node].first_token, at as u32);
        }
        for vertex in (0..graph.vertices.len()).rev() {
            if self.nodes[vertex + 1].first_token != NONE {
                self.write(graph, vertex + 1);
                let occurs = |id: u32| self.nodes[id as usize + 1].first_token != NONE;
                let above =
                    links.0.first().map_or(NONE, |&link| graph.surviving_link(vertex, link, true, occurs));
                let first = &mut self.nodes[above.wrapping_add(1) as usize].first_child;
                self.nodes[vertex + 1].sibling = std::mem::replace(first, vertex as u32 + 1);
            }
        }
        self.write(graph, 0);
        &self.bytes[self.nodes[0].span()]
    }

    /// Writes a node whose subtrees are written.
    #[inline]
    fn write(&mut self, graph: &Graph, node: usize) {
        let Node { first_token, mut first_child, .. } = self.nodes[node];
        self.children.clear();
        while let Some(child) = self.nodes.get(first_child as usize) {
            let leading =
                self.bytes[child.span()].iter().take(8).fold(0, |sum, &byte| sum << 8 | u64::from(byte));
            self.children.push((leading, child.start, child.end));
            first_child = child.sibling;
        }
        let (start, children) = (self.bytes.len() as u32, self.children.len() as u64);
        let only = graph.tokens.get(first_token as usize);
        let only = only.filter(|token| token.count == 1 && self.next_token[first_token as usize] == NONE);
        let shape = only.map_or(0, |token| u64::from(token.shape) + 1);
        put(&mut self.bytes, shape << CHILD_BITS | children.min(MANY));
        if children >= MANY {
            put(&mut self.bytes, children);
        }
        if only.is_none() {
            self.write_tokens(graph, first_token);
        }
        let bytes = &mut self.bytes;
        if children > 1 {
            let of = |start: u32, end: u32| &bytes[start as usize..end as usize];
            self.children.sort_unstable_by(|a, b| {
                let length = a.2 - a.1;
                let rest =
                    || if length <= 8 { std::cmp::Ordering::Equal } else { of(a.1, a.2).cmp(of(b.1, b.2)) };
                (a.0, length).cmp(&(b.0, b.2 - b.1)).then_with(rest)
            });
        }
        for &(_, from, to) in &self.children {
            let (from, to, end) = (from as usize, to as usize, bytes.len());
            match bytes[from..].first_chunk::<BLOCK>().copied() {
                Some(block) if to - from <= BLOCK => {
                    bytes.extend_from_slice(&block);
                    bytes.truncate(end + to - from);
                }
                _ if to - from <= BLOCK => (from..to).for_each(|at| bytes.push(bytes[at])),
                _ => bytes.extend_from_within(from..to),
            }
        }
        (self.nodes[node].start, self.nodes[node].end) = (start, bytes.len() as u32);
    }

    fn write_tokens(&mut self, graph: &Graph, mut at: u32) {
        self.tokens.clear();
        while let Some(token) = graph.tokens.get(at as usize) {
            self.tokens.push((token.shape, token.count));
            at = self.next_token[at as usize];
        }
        self.tokens.sort_unstable();
        for alike in self.tokens.chunk_by(|a, b| a.0 == b.0) {
            put(&mut self.bytes, u64::from(alike[0].0) + 1);
            put(&mut self.bytes, alike.iter().map(|token| token.1).sum());
        }
        put(&mut self.bytes, 0);
    }

    pub fn decode(&mut self, mut key: Reader, links: &Links, graph: &mut Graph) {
        let mut vertex = NONE;
        self.open.clear();
        loop {
            let (head, id) = (key.number(), (vertex != NONE).then_some(vertex));
            self.open.push((vertex, if head & MANY == MANY { key.number() } else { head & MANY }));
            match (head >> CHILD_BITS).checked_sub(1) {
                Some(shape) => graph.add_token(shape as u32, 1, id),
                None => {
                    while let Some(shape) = key.number().checked_sub(1) {
                        graph.add_token(shape as u32, key.number(), id);
                    }
                }
            }
            while self.open.pop_if(|open| open.1 == 0).is_some() {}
            let Some((above, children_left)) = self.open.last_mut() else { return };
            *children_left -= 1;
            vertex = graph.vertices.len() as u32;
            graph.vertices.push(LONE);
            links.0.iter().for_each(|&link| graph.vertices[vertex as usize][link] = *above);
        }
    }
}
