//! The successor interface, at which models and searches meet.
//!
//! A state is a fixed number of 64-bit words, equal exactly when the markings are. An encoding whose length
//! varies is padded with zeros. No model declares its bounds: when a successor does not fit, the kernel says
//! [`Outgrown`], and the store asks for a wider system and repacks its states, which keep their numbers.

use std::sync::Arc;

use netfold_model::{Fault, Limit, PlaceId, Step, Tokens, Trace, TransitionId, typed};

/// A model with one packing of its markings, shared by all threads.
pub trait System: Send + Sync {
    /// The words in a state: at least one.
    fn words(&self) -> usize;

    /// The initial state.
    fn initial(&self) -> Vec<u64>;

    /// The working memory for one thread.
    fn stepper(self: Arc<Self>) -> Box<dyn Stepper>;

    /// A system with room for the successors of `states`, which were [`Outgrown`] in this one. Each call
    /// costs a pass over the store, so it should leave room to spare.
    fn widen(self: Arc<Self>, states: &[u64]) -> Result<Widened, Limit>;

    /// False if the model is known to have finitely many markings.
    fn may_be_unbounded(&self) -> bool {
        true
    }

    /// Whether an incident can be fatal. The counts up to there depend on the order of search, so states are
    /// then expanded on one thread.
    fn may_end_search(&self) -> bool {
        false
    }

    /// The run of the model that a path of steps from the initial state stands for. They differ only where a state
    /// is a class of markings.
    fn realise(&self, trace: Trace) -> Trace {
        trace
    }
}

/// A successor does not fit the packing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outgrown;

/// Writes a state of the old packing into the zeroed words of the new one.
pub type Repack = Box<dyn FnMut(&[u64], &mut [u64])>;

/// A roomier system, and the way into it.
pub struct Widened {
    /// The same model, giving the same successors in the same order.
    pub system: Arc<dyn System>,
    /// Converts the stored states.
    pub repack: Repack,
}

/// Computes successors and reads states, on one thread.
pub trait Stepper: Send {
    /// Appends the successors of each of `states`, which lie side by side, to an empty `out`. The order of a
    /// state's successors never varies.
    fn expand(&mut self, states: &[u64], out: &mut Successors) -> Result<(), Outgrown>;

    /// The step that gives the `nth` successor of a state, whose transition is known.
    fn step(&mut self, _state: &[u64], _nth: usize, transition: TransitionId) -> Step {
        transition.into()
    }

    /// How many tokens each place holds.
    fn read(&mut self, state: &[u64]) -> Reading<'_>;

    /// The most tokens of one value on one place.
    fn largest_multiplicity(&mut self, state: &[u64]) -> Tokens {
        let reading = self.read(state);
        reading.marked.iter().map(|place| reading.tokens[place.index()]).max().unwrap_or(0)
    }

    /// The value of a Boolean expression of a typed net.
    fn test(&mut self, _state: &[u64], _test: &Arc<typed::Expr>) -> Result<bool, Fault> {
        Err(Fault("a place/transition net has no typed expressions".to_owned()))
    }

    /// The marking of a typed net; `None` for any other model.
    fn marking(&mut self, _state: &[u64]) -> Option<typed::Marking> {
        None
    }
}

/// The token counts of one state.
#[derive(Clone, Copy, Debug)]
pub struct Reading<'a> {
    /// The count of every place.
    pub tokens: &'a [Tokens],
    /// The places whose count is not zero, each once.
    pub marked: &'a [PlaceId],
}

/// The edges out of a batch of states.
#[derive(Clone, Debug, Default)]
pub struct Successors {
    /// The target of each edge, side by side.
    pub states: Vec<u64>,
    /// The transition of each edge.
    pub transitions: Vec<TransitionId>,
    /// The [fairness sets](netfold_model::Semantics::fair_sets) of each edge, side by side: a bit for each
    /// set that the model declares, in as few words as hold them all.
    pub fairness: Vec<u64>,
    /// For each source state, the number of edges up to and including its own.
    pub ends: Vec<u32>,
    /// What else happened, by ascending source.
    pub incidents: Vec<Incident>,
    /// The firings that have no edge, since another one of their source has the same transition and target.
    pub merged: u64,
}

impl Successors {
    /// Empties the batch and keeps its memory.
    pub fn clear(&mut self) {
        self.states.clear();
        self.transitions.clear();
        self.fairness.clear();
        self.ends.clear();
        self.incidents.clear();
        self.merged = 0;
    }

    /// Drops the sources after the first one with a fatal incident.
    pub(crate) fn end_at_fatal(&mut self) {
        let Some(&Incident { source, .. }) = self.incidents.iter().find(|incident| incident.is_fatal) else {
            return;
        };
        let (kept, all) = (self.ends[source as usize] as usize, self.transitions.len().max(1));
        self.states.truncate(self.states.len() / all * kept);
        self.fairness.truncate(self.fairness.len() / all * kept);
        self.transitions.truncate(kept);
        self.ends.truncate(source as usize + 1);
        self.incidents.retain(|incident| incident.source <= source);
    }

    /// Ends the edges of one source state.
    #[inline]
    pub fn close_source(&mut self) {
        self.ends.push(self.transitions.len() as u32);
    }

    /// The edges of the source at this position in the batch.
    #[inline]
    pub fn edges_of(&self, source: usize) -> std::ops::Range<usize> {
        source.checked_sub(1).map_or(0, |previous| self.ends[previous] as usize)..self.ends[source] as usize
    }
}

/// Something that a typed net's own assertions or expressions report about a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Incident {
    /// The position of the state in the batch.
    pub source: u32,
    /// What happened.
    pub kind: IncidentKind,
    /// Whether the model asks for the search to end here.
    pub is_fatal: bool,
}

impl Incident {
    /// What a judgement reports, where a formula that holds is an incident of this kind.
    pub(crate) fn of(judgement: typed::Judgement, source: u32, kind: IncidentKind) -> Option<Self> {
        match judgement {
            typed::Judgement::Passes => None,
            typed::Judgement::Holds { is_fatal, .. } => Some(Self { source, kind, is_fatal }),
            typed::Judgement::Error(_) => {
                Some(Self { source, kind: IncidentKind::AssertionError, is_fatal: true })
            }
        }
    }
}

/// The kinds of [`Incident`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IncidentKind {
    /// An instance of this transition has an evaluation error. It gives no edge, but counts as enabled.
    Error(TransitionId),
    /// A `reject` or `deadlock` formula has an evaluation error.
    AssertionError,
    /// A `reject` formula holds. The state has no edges, and is not dead.
    Rejected,
    /// The state is dead and a `deadlock` formula holds.
    Deadlock,
}
