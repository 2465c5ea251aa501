//! Breadth-first search on all threads, with shortest traces.
//!
//! No parent is stored. The frontier remembers which batch found which states, and a trace is recovered by
//! expanding one batch again for each step.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use netfold_kernel::{Batch, Explorer, Space, StateId, System};
use netfold_model::{Budget, Limit, Trace};

use super::frontier::Frontier;

/// A batch is sized so that its successors stay in the nearest caches.
const BATCH_WORDS: usize = 4096;
const BATCH_STATES: usize = 512;
/// Other threads start only after this long, so that a small net does not pay for them.
const SOLO_TIME: Duration = Duration::from_micros(200);

/// How far a search went, if no limit cut it short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Every reachable state was visited.
    Complete,
    /// A visitor ended the search.
    Stopped,
    /// The model's `fatal` ended the search.
    Fatal,
}

/// What one thread does with the states that it expands.
pub trait Visitor: Send {
    /// Sees each state once, with its edges.
    fn visit(&mut self, batch: &mut Batch<'_>) -> ControlFlow<()>;

    /// Makes the batch. A reduction makes it with fewer edges.
    fn expand<'b>(&mut self, explorer: &'b mut Explorer<'_>, ids: &'b [StateId]) -> Result<Batch<'b>, Limit> {
        explorer.expand(ids)
    }
}

impl Visitor for () {
    fn visit(&mut self, _: &mut Batch<'_>) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// Both see each batch, and the first makes it.
impl<A: Visitor, B: Visitor> Visitor for (A, B) {
    fn visit(&mut self, batch: &mut Batch<'_>) -> ControlFlow<()> {
        self.1.visit(batch)?;
        self.0.visit(batch)
    }

    fn expand<'b>(&mut self, explorer: &'b mut Explorer<'_>, ids: &'b [StateId]) -> Result<Batch<'b>, Limit> {
        self.0.expand(explorer, ids)
    }
}

/// A breadth-first search, before, during and after its one sweep.
pub struct Search {
    space: Space,
    frontier: Frontier,
    is_sequential: bool,
}

impl Search {
    /// A search that has stored the initial state.
    pub fn new(system: Arc<dyn System>, budget: &Budget) -> Result<Self, Limit> {
        let is_sequential = system.may_end_search();
        Ok(Self {
            space: Space::new(system, budget)?,
            frontier: Frontier::new(budget.threads()),
            is_sequential,
        })
    }

    /// The states found.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The states found, without the means to trace them.
    pub fn into_space(self) -> Space {
        self.space
    }

    /// Visits the reachable states, with a new visitor on each thread, and gives the visitors back.
    pub fn sweep<V: Visitor>(&self, new_visitor: impl Fn() -> V + Sync) -> (Vec<V>, Result<Coverage, Limit>) {
        let run = |thread, recruit: &mut dyn FnMut()| {
            let mut visitor = new_visitor();
            self.work(thread, &mut visitor, recruit);
            visitor
        };
        let others = if self.is_sequential { 0 } else { self.space.budget().threads() - 1 };
        let visitors = std::thread::scope(|scope| {
            let mut threads = Vec::new();
            // A thread that the system refuses is done without.
            let run = &run;
            let spawn = |thread| {
                std::thread::Builder::new().spawn_scoped(scope, move || run(thread, &mut || ())).ok()
            };
            let own = run(0, &mut || threads.extend((1..=others).map_while(spawn)));
            let joined = threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.chain([own]).collect()
        });
        (visitors, self.frontier.end())
    }

    fn work(&self, thread: usize, visitor: &mut dyn Visitor, recruit: &mut dyn FnMut()) {
        /// Releases the other threads if this one panics.
        struct Closer<'a>(&'a Frontier);
        impl Drop for Closer<'_> {
            fn drop(&mut self) {
                self.0.close(Err(Limit::Cancelled));
            }
        }
        let _closer = Closer(&self.frontier);
        let mut solo_until = Some(Instant::now() + SOLO_TIME);
        let mut explorer = self.space.explorer().ending_at_fatal();
        let mut ids = Vec::new();
        let mut next = self.frontier.exchange(thread, None, 1);
        while let Some((range, found)) = next {
            if thread == 0 {
                self.space.budget().report(found, "states");
            }
            ids.clear();
            ids.extend(range.clone().map(StateId));
            let mut batch = match visitor.expand(&mut explorer, &ids) {
                Ok(batch) => batch,
                Err(limit) => return self.frontier.close(Err(limit)),
            };
            let flow = visitor.visit(&mut batch);
            if batch.successors.incidents.iter().any(|incident| incident.is_fatal) {
                return self.frontier.close(Ok(Coverage::Fatal));
            }
            if flow.is_break() {
                return self.frontier.close(Ok(Coverage::Stopped));
            }
            if solo_until.take_if(|until| Instant::now() >= *until).is_some() {
                recruit();
            }
            let words_each = (batch.states.len() + batch.successors.states.len()).div_ceil(ids.len());
            let most = (BATCH_WORDS / words_each).clamp(1, BATCH_STATES);
            next = self.frontier.exchange(thread, Some((range, batch.fresh)), most);
        }
    }

    /// A shortest run to a state that was visited.
    pub fn trace_to(&self, mut id: StateId) -> Result<Trace, Limit> {
        let mut explorer = self.space.explorer();
        let (mut steps, mut before) = (Vec::new(), usize::MAX);
        while id != Space::INITIAL {
            let batch: Vec<_> = self.frontier.origin(id, &mut before).map(StateId).collect();
            let mut edges =
                batch.chunks(64).filter_map(|sources| explorer.step_into(sources, id).transpose());
            let (parent, step) = edges.next().expect("a state has a parent in the batch that found it")?;
            steps.push(step);
            id = parent;
        }
        Ok(self.space.system().realise(steps.into_iter().rev().collect()))
    }
}
