//! The questions and counts of a survey, for a search that stores its states in its own way.

use std::sync::Arc;

use netfold_kernel::{StateId, System};
use netfold_model::typed::Marking;
use netfold_model::{Limit, Trace};

use super::goals::Goals;
use super::{Coverage, Search, Tally, Task, Watcher};

/// A search, as far as answers need it.
pub trait Atlas: Sync {
    /// The system in its present packing.
    fn system(&self) -> Arc<dyn System>;

    /// A lasting name for a state that is being visited and may have to be shown. Names ascend with the levels.
    fn keep(&self, id: StateId, state: &[u64]) -> StateId;

    /// The marking of a typed net's state that was kept, for when there is no time for a trace.
    fn marking(&self, _kept: StateId) -> Option<Marking> {
        None
    }

    /// A run to a state that was kept.
    fn trace_to(&self, kept: StateId) -> Result<Trace, Limit>;
}

impl Atlas for Search {
    fn system(&self) -> Arc<dyn System> {
        self.space().system()
    }

    fn keep(&self, id: StateId, _: &[u64]) -> StateId {
        id
    }

    fn marking(&self, kept: StateId) -> Option<Marking> {
        let mut explorer = self.space().explorer();
        let (stepper, state) = explorer.visit(kept);
        stepper.marking(state)
    }

    fn trace_to(&self, kept: StateId) -> Result<Trace, Limit> {
        Search::trace_to(self, kept)
    }
}

/// The open questions of a [`Task`], shared by the threads of a search.
pub struct Inquiry<'a>(Goals<'a>);

impl<'a> Inquiry<'a> {
    /// Questions whose answers get their traces from `atlas`.
    pub fn new(atlas: &'a dyn Atlas, task: Task<'a>) -> Self {
        Self(Goals::new(atlas, task, None))
    }

    /// A [`Visitor`](super::Visitor) for one thread. Its batches need no targets, and any ids that it has not seen
    /// before; where pumps are looked for, these count the states so far. Seeing a state again only adds to the tally.
    pub fn watcher(&self) -> Watcher<'_> {
        Watcher::new(&self.0, None)
    }

    /// The kept states that open queries rest on: the record of each maximum, and where a formula had no value.
    pub fn witnesses(&self) -> Vec<StateId> {
        self.0.open().flat_map(|(_, entry)| entry.witnesses()).collect()
    }

    /// The transitions that were seen to fire and the places that were seen to change, if a query asks.
    pub fn ticked(&self) -> [Vec<usize>; 2] {
        [&self.0.fired, &self.0.changed].map(|list| list.ticked().collect())
    }

    /// Takes in what another inquiry has [ticked](Self::ticked). The next visit draws the conclusions.
    pub fn tick(&self, [fired, changed]: &[Vec<usize>; 2]) {
        fired.iter().for_each(|&transition| self.0.fired.tick(transition));
        changed.iter().for_each(|&place| self.0.changed.tick(place));
    }

    /// Answers the queries that are still open when the search is over.
    pub fn conclude(&self, coverage: &Result<Coverage, Limit>, tally: &Tally) {
        self.0.conclude(coverage, tally);
    }
}
