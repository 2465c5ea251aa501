//! The open questions of a search, shared by its threads, and how each is finally answered.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use netfold_kernel::StateId;
use netfold_model::{
    Answer, Extent, Fault, Global, Limit, Linear, Outcome, PlaceId, Query, Tokens, TransitionId,
};

use super::condition::Condition;
use super::{Atlas, Coverage, Tally, Task};
use crate::{ENGINE, stubborn};

const POISONED: &str = "another thread of this search panicked";

/// What is looked for on behalf of a query.
pub enum Goal {
    /// A marking, which gives this verdict.
    Marking(Condition, bool),
    Maximum(Linear),
    Pump,
    /// A place with two tokens.
    Crowding,
    /// A firing of every transition.
    Firings,
    /// A change on every place.
    Changes,
}

impl Goal {
    pub fn of(query: &Query) -> Option<Self> {
        Some(match query {
            Query::Bound(sum) => Self::Maximum(sum.clone()),
            Query::Global(Global::Bounded) => Self::Pump,
            Query::Global(Global::Safe) => Self::Crowding,
            Query::Global(Global::QuasiLive) => Self::Firings,
            Query::Global(Global::StablePlace) => Self::Changes,
            _ => query.target().map(|(target, verdict)| Self::Marking(Condition::new(&target), verdict))?,
        })
    }
}

pub struct Entry {
    pub goal: Goal,
    /// The goal as stubborn sets see it, if they are wanted and can serve it.
    pub target: Option<stubborn::Goal>,
    is_decided: AtomicBool,
    /// For a maximum, the best so far.
    record: Mutex<Option<(i128, StateId)>>,
    /// A state in which the goal's formula had no value.
    fault: Mutex<Option<(Fault, StateId)>>,
}

impl Entry {
    pub fn is_open(&self) -> bool {
        !self.is_decided.load(Relaxed)
    }

    /// Offers a value of a maximum, and gives the record.
    pub fn raise(&self, value: i128, id: impl FnOnce() -> StateId) -> i128 {
        let mut record = self.record.lock().expect(POISONED);
        record.take_if(|(best, _)| *best < value);
        record.get_or_insert_with(|| (value, id())).0
    }

    pub fn record(&self) -> Option<(i128, StateId)> {
        *self.record.lock().expect(POISONED)
    }

    pub fn witnesses(&self) -> impl Iterator<Item = StateId> {
        let fault = self.fault.lock().expect(POISONED).as_ref().map(|fault| fault.1);
        self.record().map(|record| record.1).into_iter().chain(fault)
    }

    pub fn note_fault(&self, fault: Fault, id: impl FnOnce() -> StateId) {
        self.fault.lock().expect(POISONED).get_or_insert_with(|| (fault, id()));
    }
}

/// Flags that threads tick off.
pub struct Checklist {
    ticked: Vec<AtomicBool>,
    left: AtomicUsize,
}

impl Checklist {
    fn new(len: usize) -> Self {
        Self { ticked: (0..len).map(|_| AtomicBool::new(false)).collect(), left: AtomicUsize::new(len) }
    }

    #[inline]
    pub fn tick(&self, item: usize) {
        if !self.ticked[item].load(Relaxed) && !self.ticked[item].swap(true, Relaxed) {
            self.left.fetch_sub(1, Relaxed);
        }
    }

    pub fn is_done(&self) -> bool {
        self.left.load(Relaxed) == 0
    }

    pub fn ticked(&self) -> impl Iterator<Item = usize> {
        let count = self.ticked.len() - self.left.load(Relaxed);
        (0..self.ticked.len()).filter(|&item| self.ticked[item].load(Relaxed)).take(count)
    }

    fn unticked(&self) -> impl Iterator<Item = usize> {
        (0..self.ticked.len()).filter(|&item| !self.ticked[item].load(Relaxed))
    }
}

pub struct Goals<'a> {
    pub search: &'a dyn Atlas,
    pub task: Task<'a>,
    pub entries: Vec<Entry>,
    pub initial: Vec<Tokens>,
    pub fired: Checklist,
    pub changed: Checklist,
    /// The state number at which to look for a pump again.
    pub next_look: AtomicU64,
    pub is_unbounded: AtomicBool,
    /// Whether stubborn sets have dropped an edge.
    pub is_reduced: AtomicBool,
    open: AtomicUsize,
}

impl<'a> Goals<'a> {
    pub fn new(search: &'a dyn Atlas, task: Task<'a>, relations: Option<&stubborn::Relations>) -> Self {
        let entry = |query: &Query| Entry {
            target: relations.and_then(|relations| stubborn::Goal::new(&query.target()?.0, relations)),
            goal: Goal::of(query).expect("the query was accepted"),
            is_decided: AtomicBool::new(false),
            record: Mutex::default(),
            fault: Mutex::default(),
        };
        let system = search.system();
        let initial = system.clone().stepper().read(&system.initial()).tokens.to_vec();
        Self {
            search,
            task,
            entries: task.queries.iter().map(entry).collect(),
            fired: Checklist::new(task.transition_count),
            changed: Checklist::new(initial.len()),
            initial,
            next_look: AtomicU64::new(32),
            is_unbounded: AtomicBool::new(false),
            is_reduced: AtomicBool::new(false),
            open: AtomicUsize::new(task.queries.len()),
        }
    }

    pub fn open(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.entries.iter().enumerate().filter(|(_, entry)| entry.is_open())
    }

    pub fn all_decided(&self) -> bool {
        self.open.load(Relaxed) == 0
    }

    /// Answers a query, unless another thread just did.
    pub fn decide(&self, index: usize, outcome: Outcome, explain: impl FnOnce(Answer) -> Answer) {
        if !self.entries[index].is_decided.swap(true, Relaxed) {
            self.open.fetch_sub(1, Relaxed);
            (self.task.on_answer)(index, explain(Answer::new(ENGINE, outcome)));
        }
    }

    /// Answers a query with the run to a state.
    pub fn decide_at(&self, index: usize, outcome: Outcome, id: StateId) {
        self.decide(index, outcome, |answer| match self.search.trace_to(id) {
            Ok(trace) => answer.with_trace(trace),
            Err(limit) => Answer::new(ENGINE, Outcome::Unknown(limit)),
        });
    }

    /// Answers the queries that are still open when the search is over.
    pub fn conclude(&self, coverage: &Result<Coverage, Limit>, tally: &Tally) {
        let limit = match coverage {
            Ok(Coverage::Complete) => {
                return self.open().for_each(|(index, _)| self.conclude_complete(index, tally));
            }
            Ok(Coverage::Fatal) => Limit::Other("the model's `fatal` ended the search".to_owned()),
            Ok(Coverage::Stopped) => Limit::Other("the net is unbounded, so no search of it ends".to_owned()),
            Err(limit) => limit.clone(),
        };
        for (index, entry) in self.open() {
            let so_far = entry.record().map(|(value, _)| format!(", the largest value so far being {value}"));
            let reason = format!("searched {} markings{}", tally.visited, so_far.unwrap_or_default());
            self.decide(index, Outcome::Unknown(limit.clone()), |answer| answer.because(reason));
        }
    }

    fn conclude_complete(&self, index: usize, tally: &Tally) {
        let entry = &self.entries[index];
        if let Some((fault, id)) = entry.fault.lock().expect(POISONED).take() {
            let limit = Limit::Other(format!("the property has no value in a reachable marking: {fault}"));
            return self.decide_at(index, Outcome::Unknown(limit), id);
        }
        let verdict = match &entry.goal {
            Goal::Maximum(_) => {
                let (value, id) = entry.record().expect("the initial state was visited");
                return self.decide_at(index, Outcome::Bound(Extent::Finite(value)), id);
            }
            Goal::Marking(_, verdict) => !verdict,
            Goal::Pump | Goal::Crowding => true,
            Goal::Firings => self.fired.is_done(),
            Goal::Changes => !self.changed.is_done(),
        };
        self.decide(index, Outcome::Verdict(verdict), |mut answer| {
            match entry.goal {
                Goal::Firings => answer.transitions = self.fired.unticked().map(TransitionId::new).collect(),
                Goal::Changes => answer.places = self.changed.unticked().map(PlaceId::new).collect(),
                _ => {}
            }
            answer.because(match tally.visited {
                count if self.is_reduced.load(Relaxed) => {
                    format!("searched all the markings that stubborn sets leave: {count}")
                }
                1 => "searched the only reachable marking".to_owned(),
                count => format!("searched all {count} reachable markings"),
            })
        });
    }
}
