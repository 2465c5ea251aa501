//! The part of a reachability graph that a temporal search has seen, with its edges.
//!
//! The searches for cycles are depth-first and sequential, but computing successors is neither, and costs far
//! more. So all threads expand states in large batches into a shared [`PartialGraph`], and between two such
//! rounds each thread searches it through a [`View`], which can run ahead on its own.

mod expander;
mod rows;
mod table;
mod view;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use expander::Expander;
pub(crate) use expander::Labels;
use netfold_kernel::{Space, StateId};
use netfold_model::Limit;
pub(crate) use rows::{Row, Rows};
pub(crate) use table::Table;
pub(crate) use view::{View, shortest_path};

use crate::stubborn::Selector;

/// A thread is worth starting for this many full batches.
const BATCHES_PER_THREAD: usize = 4;

/// The expanded states of a space.
pub(crate) struct PartialGraph<'a> {
    space: &'a Space,
    labels: Labels<'a>,
    rows: Rows,
    selector: Option<Selector<'a>>,
    expanders: Vec<Expander<'a>>,
    claimed: Vec<StateId>,
    expanded: u64,
}

/// What threads can share of a [`PartialGraph`].
#[derive(Clone, Copy)]
pub(crate) struct Known<'a> {
    space: &'a Space,
    labels: Labels<'a>,
    rows: &'a Rows,
}

impl<'a> PartialGraph<'a> {
    /// With a selector, states keep the edges of a stubborn set only, but every cycle has a state with all.
    pub fn new(space: &'a Space, labels: Labels<'a>, selector: Option<Selector<'a>>) -> Self {
        let rows = Rows::new(labels.mask_words());
        Self { space, labels, rows, selector, expanders: Vec::new(), claimed: Vec::new(), expanded: 0 }
    }

    pub fn known(&self) -> Known<'_> {
        Known { space: self.space, labels: self.labels, rows: &self.rows }
    }

    /// The number of expanded states.
    pub fn expanded(&self) -> u64 {
        self.expanded
    }

    /// How many states to hand to [`Self::expand`] at once: few at first, so that small searches stay small.
    fn slice_size(&self) -> usize {
        (16 + self.expanded as usize / 8).min(self.space.budget().threads() << 14)
    }

    /// Expands those of the states that are new, on all threads. The calling one does `meanwhile` first.
    pub fn expand(
        &mut self,
        states: impl Iterator<Item = StateId>,
        meanwhile: impl FnOnce(&Rows),
    ) -> Result<(), Limit> {
        self.claimed.clear();
        self.claimed.extend(states.filter(|&state| self.rows.claim(state)));
        let batches =
            self.claimed.len() / self.expanders.first().map_or(usize::MAX, |first| first.batch_size);
        let threads = (batches / BATCHES_PER_THREAD).clamp(1, self.space.budget().threads());
        while self.expanders.len() < threads {
            let mut expander = Expander::new(self.space, self.labels);
            expander.selector = self.selector.clone();
            self.expanders.push(expander);
        }
        let (claimed, rows, taken) = (&self.claimed, &self.rows, AtomicUsize::new(0));
        let work = |expander: &mut Expander| loop {
            let from = taken.fetch_add(expander.batch_size, Relaxed);
            if from >= claimed.len() {
                return Ok(());
            }
            expander.expand(&claimed[from..claimed.len().min(from + expander.batch_size)], rows)?;
        };
        let (own, others) = self.expanders[..threads].split_first_mut().expect("there is a thread");
        let outcome = std::thread::scope(|scope| {
            let helpers: Vec<_> = others.iter_mut().map(|expander| scope.spawn(|| work(expander))).collect();
            meanwhile(rows);
            helpers.into_iter().fold(work(own), |outcome, helper| outcome.and(join(helper)))
        });
        for expander in &mut self.expanders {
            self.rows.adopt(&mut expander.block);
        }
        self.expanded += self.claimed.len() as u64;
        self.space.budget().report(self.expanded, "states");
        outcome
    }
}

/// The result of a thread, whose panic is passed on.
pub(crate) fn join<T>(thread: std::thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// A breadth-first search that fills a [`PartialGraph`], and can be resumed.
pub(crate) struct Filler<N> {
    queue: VecDeque<N>,
    /// Nodes whose states are expanded, and whose edges are not followed yet.
    expanded: Vec<N>,
    /// The nodes and edges followed so far.
    pub work: u64,
}

impl<N: Copy> Filler<N> {
    pub fn new(initial: N) -> Self {
        Self { queue: VecDeque::from([initial]), expanded: Vec::new(), work: 0 }
    }

    pub fn is_complete(&self) -> bool {
        self.queue.is_empty() && self.expanded.is_empty()
    }

    /// Expands the states of one slice of nodes, while `follow` queues the new successors of the slice before.
    pub fn advance(
        &mut self,
        graph: &mut PartialGraph,
        state_of: impl Fn(N) -> StateId,
        mut follow: impl FnMut(N, Row, &mut VecDeque<N>),
    ) -> Result<(), Limit> {
        graph.space.budget().check()?;
        let slice: Vec<_> = self.queue.drain(..self.queue.len().min(graph.slice_size())).collect();
        graph.expand(slice.iter().map(|&node| state_of(node)), |rows| {
            for &node in &self.expanded {
                let row = rows.get(state_of(node)).expect("the slice before was expanded");
                self.work += 1 + row.edge_count() as u64;
                follow(node, row, &mut self.queue);
            }
        })?;
        self.expanded = slice;
        Ok(())
    }
}
