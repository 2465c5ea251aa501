//! One breadth-first search of a program's net, for its outcomes, failures and deadlocks.
//!
//! Failures and full buffers are transitions, and everything else happens in dead markings, so that hardly any
//! state is unpacked.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use netfold_explicit::reach::{Coverage, Search, Visitor};
use netfold_kernel::{Batch, StateId, TypedOptions, typed_system};
use netfold_languages::prog::{Action, FAILING, Lowered, Lowering, Move};
use netfold_model::typed::Marking;
use netfold_model::{Budget, Limit, Semantics, TransitionId};

use super::run::flawed;
use super::{Concurrent, MemoryModel, Run, storage, value_of};

/// What a program can do.
#[derive(Clone, Debug, Default)]
pub struct Behaviour {
    /// The states that were reached.
    pub states: u64,
    /// The observed values of the final states, each with a run that ends so, unless there are very many.
    pub outcomes: BTreeMap<Vec<i64>, Option<Run>>,
    /// Under [`MemoryModel::Crash`], the values of the shared variables that a crash can leave, likewise.
    pub crash_states: BTreeMap<Vec<i64>, Option<Run>>,
    /// A run that ends with a failure.
    pub failure: Option<Run>,
    /// A run into a deadlock.
    pub deadlock: Option<Run>,
    /// A run to a final state in which the final condition is false.
    pub violation: Option<Run>,
    /// Why there may be more than was found: the search was cut short, or a store buffer was full.
    pub limit: Option<Limit>,
}

/// So many outcomes, and so many crash states, come with a run.
const MAX_WITNESSES: usize = 1000;

/// The things that a search looks for, as bits.
pub(super) const FAILURE: u8 = 1;
pub(super) const DEADLOCK: u8 = 2;
pub(super) const VIOLATION: u8 = 4;
pub(super) const FULL_BUFFER: u8 = 8;
/// Never found, so that the search is complete.
const TUPLES: u8 = 16;

struct Quest<'a> {
    program: &'a Concurrent,
    wanted: u8,
    found: AtomicU8,
    /// What firing each transition shows.
    signs: Vec<u8>,
    holds_finally: &'a (dyn Fn(&Marking) -> bool + Sync),
}

/// What one thread has seen, each with the first state that shows it.
struct Lookout<'a> {
    quest: &'a Quest<'a>,
    outcomes: BTreeMap<Vec<i64>, StateId>,
    crash_states: BTreeMap<Vec<i64>, StateId>,
    /// With the transition that fails.
    sightings: Vec<(u8, StateId, Option<TransitionId>)>,
}

impl Lookout<'_> {
    fn note(&mut self, what: u8, state: StateId, transition: Option<TransitionId>) {
        if self.quest.found.load(Relaxed) & what == 0 {
            self.quest.found.fetch_or(what, Relaxed);
            self.sightings.push((what, state, transition));
        }
    }
}

impl Visitor for Lookout<'_> {
    fn visit(&mut self, batch: &mut Batch<'_>) -> ControlFlow<()> {
        let Quest { program, wanted, ref signs, .. } = *self.quest;
        let open = wanted & !self.quest.found.load(Relaxed);
        let shown = batch.successors.transitions.iter().fold(0, |shown, t| shown | signs[t.index()]) & open;
        let reads_durable = wanted & TUPLES != 0 && program.options.model == MemoryModel::Crash;
        for (source, &state) in batch.ids.iter().enumerate() {
            let transitions = batch.transitions_of(source);
            if shown != 0 {
                for &transition in transitions.iter().filter(|t| signs[t.index()] != 0) {
                    self.note(signs[transition.index()], state, Some(transition));
                }
            }
            let is_of_interest = transitions.is_empty() && open & (DEADLOCK | VIOLATION | TUPLES) != 0;
            if !is_of_interest && !reads_durable {
                continue;
            }
            let marking = batch.stepper.marking(batch.state(source)).expect("a program's net is typed");
            if reads_durable {
                self.crash_states.entry(program.durable_values(&marking)).or_insert(state);
            }
            if is_of_interest && program.has_ended(&marking) {
                if wanted & TUPLES != 0 {
                    self.outcomes.entry(program.observe(&marking)).or_insert(state);
                }
                if open & VIOLATION != 0 && !(self.quest.holds_finally)(&marking) {
                    self.note(VIOLATION, state, None);
                }
            } else if is_of_interest && program.waits_for_locks(&marking) {
                self.note(DEADLOCK, state, None);
            }
        }
        if wanted & !self.quest.found.load(Relaxed) & !FULL_BUFFER == 0
            && (wanted != FULL_BUFFER || open == 0)
        {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }
}

impl Concurrent {
    /// Visits every reachable state.
    pub fn explore(&self, budget: &Budget) -> Result<Behaviour, Limit> {
        let wanted = FAILURE | DEADLOCK | VIOLATION | FULL_BUFFER | TUPLES;
        if self.options.model == MemoryModel::Tso {
            self.search(&self.lower(false), wanted, budget)
        } else {
            self.search(&self.lowered, wanted, budget)
        }
    }

    /// Like [`Self::explore`], on a condensed net: only the number of states differs.
    pub fn explore_condensed(&self, budget: &Budget) -> Result<Behaviour, Limit> {
        self.look_for(FAILURE | DEADLOCK | VIOLATION | FULL_BUFFER | TUPLES, budget)
    }

    /// Searches the condensed net until all that is wanted has been found.
    pub(super) fn look_for(&self, wanted: u8, budget: &Budget) -> Result<Behaviour, Limit> {
        self.search(&self.lower(true), wanted, budget)
    }

    fn lower(&self, is_condensed: bool) -> Lowered {
        self.program.lower(Lowering { storage: storage(self.options), is_condensed, shows_waiting: true })
    }

    fn search(&self, lowered: &Lowered, wanted: u8, budget: &Budget) -> Result<Behaviour, Limit> {
        let sign = |moves: &Vec<Move>| match moves.last() {
            Some(Move::Execute { way: FAILING, .. }) => FAILURE,
            Some(Move::Wait) => FULL_BUFFER,
            _ => 0,
        };
        let (signs, holds_finally) = (lowered.moves.iter().map(sign).collect(), &self.final_test());
        let quest = Quest { program: self, wanted, found: 0.into(), signs, holds_finally };
        let options = TypedOptions::default();
        let alarm = options.alarm.clone();
        let search = Search::new(typed_system(Arc::new(lowered.net.clone()), options, budget)?, budget)?;
        let (lookouts, coverage) = search.sweep(|| {
            let (outcomes, crash_states, sightings) = Default::default();
            Lookout { quest: &quest, outcomes, crash_states, sightings }
        });
        if alarm.load(Relaxed) {
            return Err(Limit::Other("a fault in netfold: the program's net has an evaluation error".into()));
        }
        let run_to = |state, last: Option<TransitionId>| {
            let transitions =
                search.trace_to(state)?.steps.into_iter().map(|step| step.transition).chain(last);
            if std::ptr::eq(lowered, &self.lowered) {
                self.replay(transitions)
            } else {
                self.run_of(transitions.flat_map(|transition| lowered.moves[transition.index()].clone()))
            }
        };
        let mut behaviour = Behaviour { states: search.space().count(), ..Behaviour::default() };
        let (mut outcomes, mut crash_states) = (BTreeMap::new(), BTreeMap::new());
        for mut lookout in lookouts {
            outcomes.append(&mut lookout.outcomes);
            crash_states.append(&mut lookout.crash_states);
            for (what, state, last) in
                lookout.sightings.into_iter().filter(|sighting| sighting.0 != FULL_BUFFER)
            {
                let run = run_to(state, last)?;
                let (is_shown, slot) = match what {
                    FAILURE => (self.has_failed(&run.last), &mut behaviour.failure),
                    DEADLOCK => (
                        self.net().is_dead(&run.last) && self.waits_for_locks(&run.last),
                        &mut behaviour.deadlock,
                    ),
                    _ => (self.has_ended(&run.last) && !holds_finally(&run.last), &mut behaviour.violation),
                };
                *slot =
                    Some(is_shown.then_some(run).ok_or_else(|| flawed("the run does not show the fault"))?);
            }
        }
        let witnessed = |tuples: BTreeMap<Vec<i64>, StateId>, read: fn(&Self, &Marking) -> Vec<i64>| {
            let witness = |(nth, (tuple, state))| match (nth < MAX_WITNESSES)
                .then(|| run_to(state, None))
                .transpose()?
            {
                Some(run) if read(self, &run.last) != tuple => Err(flawed("the run ends with other values")),
                run => Ok((tuple, run)),
            };
            tuples.into_iter().enumerate().map(witness).collect::<Result<_, Limit>>()
        };
        behaviour.outcomes = witnessed(outcomes, Self::observe)?;
        behaviour.crash_states = witnessed(crash_states, Self::durable_values)?;
        behaviour.limit = match coverage {
            Err(limit) => Some(limit),
            Ok(_) if quest.found.load(Relaxed) & FULL_BUFFER != 0 => Some(Limit::Other(format!(
                "a store found its buffer full, and a larger `--buffer` than {} may allow more",
                self.options.buffer
            ))),
            Ok(Coverage::Complete | Coverage::Stopped | Coverage::Fatal) => None,
        };
        Ok(behaviour)
    }

    fn durable_values(&self, marking: &Marking) -> Vec<i64> {
        self.lowered.durable.iter().flatten().filter_map(|copy| value_of(marking, copy.index())).collect()
    }

    fn has_failed(&self, marking: &Marking) -> bool {
        let mut threads = self.program.threads.iter().zip(&self.lowered.control);
        threads.any(|(thread, control)| !marking[control[thread.fail()].index()].is_empty())
    }

    fn has_ended(&self, marking: &Marking) -> bool {
        let mut threads = self.program.threads.iter().zip(&self.lowered.control);
        threads.all(|(thread, control)| !marking[control[thread.end()].index()].is_empty())
    }

    /// Whether some thread is at a `lock`, and every other one is too or has ended.
    fn waits_for_locks(&self, marking: &Marking) -> bool {
        let mut threads = self.program.threads.iter().enumerate();
        !self.has_ended(marking)
            && threads.all(|(number, thread)| {
                self.position(marking, number).is_some_and(|at| match thread.statements.get(at) {
                    Some(statement) => matches!(statement.action, Action::Lock(_)),
                    None => at == thread.end(),
                })
            })
    }

    /// The threads that have a statement left at the end of a run, each with its line and text.
    pub fn unfinished(&self, run: &Run) -> Vec<(&str, usize, &str)> {
        let threads = self.program.threads.iter().enumerate();
        let next = threads.filter_map(|(number, thread)| {
            let statement = thread.statements.get(self.position(&run.last, number)?)?;
            Some((&*thread.name, statement.line, &*statement.text))
        });
        next.collect()
    }
}
