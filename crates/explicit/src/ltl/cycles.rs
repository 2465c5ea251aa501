//! The depth-first search for a fair accepting cycle.
//!
//! Components are found along the path, and the search stops as soon as the part of one seen so far puts no
//! eventuality off for ever (Couvreur, 1999). Under fairness it waits for the component's end: one that starves a
//! weak set has no fair cycle, and one that starves a strong set is searched again without the nodes that enable
//! it (Latvala and Heljanko, "Coping with strong fairness", 2000).

use netfold_model::{Limit, Strength};

use super::fairness::{Fairness, Tally};
use super::guide::Guide;
use super::product::{Monitor, Move, Node, NodeTable};
use crate::partial::View;

const UNSEEN: u32 = 0;
/// To be searched again, though the allowance is spent.
const RETRY: u32 = 1;
const FINISHED: u32 = 2;
/// The mark of the first live node. The others follow.
const LIVE: u32 = 3;

/// How far a search goes.
pub(super) enum Scope<'a> {
    /// Over the expanded states, along edges that the automaton has on accepting cycles.
    Sweep,
    /// Along all edges in the guide's order, until this many nodes and edges were seen.
    Dive(Guide<'a>, u64),
}

/// The first node of a component so far.
struct Root {
    position: u32,
    /// The promises on all edges within the component.
    common: u64,
    /// The promises of the edge into it.
    entry: u64,
}

pub(super) struct CycleSearch<'a> {
    pub view: View<'a>,
    pub monitor: Monitor<'a>,
    pub tally: Tally<'a>,
    /// A node that a dive met, past which the formula fails whatever happens.
    pub doomed: Option<Node>,
    is_fair: bool,
    scope: Scope<'a>,
    marks: NodeTable<u32>,
    /// The nodes whose components are not complete.
    live: Vec<Node>,
    roots: Vec<Root>,
    /// For each node of the path, its position among the live ones and where its edges start in `pending`.
    path: Vec<(u32, usize)>,
    pending: Vec<(Node, u64)>,
    retries: Vec<Node>,
    moves: Vec<Move>,
}

impl<'a> CycleSearch<'a> {
    pub fn new(view: View<'a>, monitor: Monitor<'a>, fairness: &'a Fairness, scope: Scope<'a>) -> Self {
        let (marks, live, roots, path, pending, retries, moves) = Default::default();
        let (tally, is_fair) = (Tally::new(fairness), !fairness.is_empty());
        Self {
            view,
            monitor,
            tally,
            doomed: None,
            is_fair,
            scope,
            marks,
            live,
            roots,
            path,
            pending,
            retries,
            moves,
        }
    }

    /// Searches from each start, and gives strongly connected nodes that hold a fair accepting cycle.
    pub fn run(&mut self, starts: impl Iterator<Item = Node>) -> Result<Option<Vec<Node>>, Limit> {
        for start in starts {
            if self.search(start)? {
                return Ok(Some(self.top_component()));
            }
        }
        while !self.retries.is_empty() {
            let retries = std::mem::take(&mut self.retries);
            retries.iter().for_each(|&node| *self.marks.entry(node) = RETRY);
            for start in retries {
                if self.search(start)? {
                    return Ok(Some(self.top_component()));
                }
            }
        }
        Ok(None)
    }

    fn top_component(&mut self) -> Vec<Node> {
        self.live.split_off(self.roots.last().map_or(0, |root| root.position as usize))
    }

    fn search(&mut self, start: Node) -> Result<bool, Limit> {
        if self.follow(start, u64::MAX)? {
            return Ok(true);
        }
        while let Some(&(position, first_edge)) = self.path.last() {
            let is_found = if self.pending.len() > first_edge {
                let (target, promises) = self.pending.pop().expect("an edge is pending");
                self.follow(target, promises)?
            } else {
                self.path.pop();
                self.roots.last().is_some_and(|root| root.position == position) && self.finish_component()?
            };
            if is_found {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    fn follow(&mut self, target: Node, promises: u64) -> Result<bool, Limit> {
        match self.marks.get(target) {
            FINISHED => Ok(false),
            UNSEEN if matches!(self.scope, Scope::Dive(_, 0)) => Ok(false),
            UNSEEN | RETRY => self.enter(target, promises),
            mark => Ok(self.merge(mark - LIVE, promises)),
        }
    }

    fn enter(&mut self, node: Node, entry: u64) -> Result<bool, Limit> {
        let Some(row) = self.view.fetch(node.state)? else { return Ok(false) };
        self.monitor.moves(node, row, &mut self.moves);
        if let Scope::Dive(guide, allowance) = &mut self.scope {
            *allowance = allowance.saturating_sub(1 + self.moves.len() as u64);
            guide.sort(&mut self.moves, row, &self.monitor);
            if self.doomed.is_none() && self.monitor.is_doomed(node) {
                self.doomed = Some(node);
            }
        }
        let position =
            u32::try_from(self.live.len()).ok().filter(|&at| at < u32::MAX - LIVE).ok_or(Limit::Memory)?;
        *self.marks.entry(node) = LIVE + position;
        self.live.push(node);
        self.roots.push(Root { position, common: u64::MAX, entry });
        self.path.push((position, self.pending.len()));
        // Edges back into the path come first: they are the ones that close cycles.
        let is_sweep = matches!(self.scope, Scope::Sweep);
        for at in (0..self.moves.len()).rev() {
            let Move { target, promises, .. } = self.moves[at];
            if is_sweep && promises == u64::MAX {
                continue;
            }
            match self.marks.get(target) {
                FINISHED => {}
                UNSEEN | RETRY => self.pending.push((target, promises)),
                mark if self.merge(mark - LIVE, promises) => return Ok(true),
                _ => {}
            }
        }
        Ok(false)
    }

    /// Joins the components on a cycle that an edge to a live node closes, and tells whether the search is over.
    #[inline]
    fn merge(&mut self, position: u32, mut common: u64) -> bool {
        while let Some(root) = self.roots.pop_if(|root| root.position > position) {
            common &= root.common & root.entry;
        }
        let root = self.roots.last_mut().expect("a live node has a root");
        root.common &= common;
        root.common == 0 && !self.is_fair
    }

    /// Tells whether the topmost component is fair and accepting, and else removes it.
    fn finish_component(&mut self) -> Result<bool, Limit> {
        let &Root { position, common, .. } = self.roots.last().expect("a component has a root");
        if common == 0 && self.is_fair_component(position)? {
            return Ok(true);
        }
        self.roots.pop();
        for node in self.live.drain(position as usize..) {
            *self.marks.entry(node) = FINISHED;
        }
        Ok(false)
    }

    /// If it is not, the nodes that may still lie on a fair cycle are kept for another search.
    fn is_fair_component(&mut self, position: u32) -> Result<bool, Limit> {
        let nodes = &self.live[position as usize..];
        self.tally.clear();
        for &node in nodes {
            self.view.poll()?;
            let row = self.view.row(node.state).expect("live nodes are expanded");
            self.tally.add_node(row);
            self.monitor.moves(node, row, &mut self.moves);
            for inner in self.moves.iter().filter(|edge| self.marks.get(edge.target) >= LIVE + position) {
                self.tally.add_edge(row, inner.nth);
            }
        }
        if self.tally.starves(Strength::Weak) {
            return Ok(false);
        }
        if !self.tally.starves(Strength::Strong) {
            return Ok(true);
        }
        let is_safe = |node: &&Node| self.view.row(node.state).is_some_and(|row| !self.tally.tempts(row));
        self.retries.extend(nodes.iter().filter(is_safe));
        Ok(false)
    }
}
