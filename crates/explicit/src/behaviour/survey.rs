//! What one pass over the markings collects without storing their edges.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

use netfold_kernel::{Batch, StateId, System};
use netfold_model::{Answer, Atom, Budget, Formula, Global, Limit, Net, Query, Tokens, Trace};

use super::{Reach, Size};
use crate::coverability::Coverability;
use crate::reach::{self, Coverage, Task, Visitor, find_pump};

/// The facts about the markings that were visited.
pub struct Survey {
    pub size: Size,
    /// The most tokens on each place.
    pub peaks: Vec<Tokens>,
    /// Whether each transition fired.
    pub fired: Vec<bool>,
    /// Each marking that has a successor, with its earliest.
    pub hints: Vec<Vec<(StateId, StateId)>>,
    /// A shortest run to a dead marking, if the full search met one.
    pub deadlock: Option<Trace>,
}

/// Hints are kept in blocks of this many, so that none is ever copied.
const HINTS_PER_BLOCK: usize = 1 << 16;

impl Visitor for Survey {
    fn visit(&mut self, batch: &mut Batch<'_>) -> ControlFlow<()> {
        if self.hints.last().is_none_or(|block| block.len() + batch.ids.len() > block.capacity()) {
            self.hints
                .push(Vec::with_capacity((self.size.states as usize + batch.ids.len()).min(HINTS_PER_BLOCK)));
        }
        let hints = self.hints.last_mut().expect("a block was just added");
        self.size.states += batch.ids.len() as u64;
        self.size.edges += batch.targets.len() as u64;
        batch.successors.transitions.iter().for_each(|transition| self.fired[transition.index()] = true);
        for (source, &id) in batch.ids.iter().enumerate() {
            match batch.targets_of(source).iter().min() {
                Some(&earliest) => hints.push((id, earliest)),
                None => self.size.dead_states += 1,
            }
            let reading = batch.read(source);
            for place in reading.marked {
                self.peaks[place.index()] = self.peaks[place.index()].max(reading.tokens[place.index()]);
            }
        }
        ControlFlow::Continue(())
    }
}

impl Survey {
    pub fn new(net: &Net) -> Self {
        let (peaks, fired) = (vec![0; net.places().len()], vec![false; net.transitions().len()]);
        Self { size: Size::default(), peaks, fired, hints: Vec::new(), deadlock: None }
    }

    /// Searches all markings, from the start, or until the net is found unbounded.
    pub(super) fn complete<'a>(
        &mut self,
        net: &'a Net,
        system: Arc<dyn System>,
        budget: &Budget,
    ) -> Reach<'a> {
        let queries = [Query::Global(Global::Bounded), Query::Reachable(Formula::Atom(Atom::Deadlock))];
        let (traces, searching) = ([OnceLock::new(), OnceLock::new()], budget.child());
        let task = Task {
            queries: &queries,
            transition_count: net.transitions().len(),
            pumps: Some(&|run, sum, effort| find_pump(net, run, sum, effort)),
            token_maxima: false,
            gives_up_if_unbounded: false,
            on_answer: &|index, answer: Answer| {
                _ = answer.trace.map(|trace| traces[index].set(trace));
                if traces[0].get().is_some() {
                    searching.cancel();
                }
            },
        };
        let ending = reach::survey_with(system, task, None, &searching, || Self::new(net)).and_then(
            |(survey, parts)| {
                (self.size, self.hints) = Default::default();
                parts.into_iter().for_each(|part| self.merge(part));
                match survey.coverage? {
                    Coverage::Complete => Ok(survey.search.into_space()),
                    _ => Err(Limit::Cancelled),
                }
            },
        );
        let [pump, deadlock] = traces.map(OnceLock::into_inner);
        self.deadlock = deadlock;
        if ending.is_err() {
            self.hints = Vec::new();
        }
        match (ending, pump) {
            (Ok(space), _) => Reach::Bounded(Arc::new(space)),
            (Err(_), Some(pump)) => Reach::Unbounded(pump, Box::new(Coverability::new(net, budget))),
            (Err(limit), None) => Reach::Unknown(limit),
        }
    }

    fn merge(&mut self, part: Self) {
        self.size.states += part.size.states;
        self.size.edges += part.size.edges;
        self.size.dead_states += part.size.dead_states;
        self.peaks.iter_mut().zip(part.peaks).for_each(|(peak, theirs)| *peak = theirs.max(*peak));
        self.fired.iter_mut().zip(part.fired).for_each(|(fired, theirs)| *fired |= theirs);
        self.hints.extend(part.hints);
    }
}
