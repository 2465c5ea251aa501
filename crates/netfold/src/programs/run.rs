//! Runs of a program's net, told in the terms of its source.

use std::collections::HashMap;

use netfold_languages::prog::{Action, FAILING, Move};
use netfold_model::typed::{Marking, Value};
use netfold_model::{Limit, Semantics, Trace, TransitionId};

use super::{Access, Concurrent, MemoryModel, Order, value_of};

/// A run that the reference semantics has replayed.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    /// Its steps.
    pub steps: Vec<RunStep>,
    /// The same run on the net.
    pub trace: Trace,
    pub(super) last: Marking,
}

/// One step of a [`Run`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunStep {
    /// The thread's number. A step to the durable medium has none.
    pub thread: Option<usize>,
    /// The statement's line. A later phase of a store has that of the store.
    pub line: Option<usize>,
    /// The statement's text.
    pub statement: String,
    /// Which part of the statement this is.
    pub phase: Phase,
    /// What the statement touches, if it is an event that did not fail.
    pub access: Option<Access>,
    /// The value that it read from its location.
    pub read: Option<i64>,
    /// The value that it wrote to its location, or to its register if it has no location.
    pub written: Option<i64>,
    /// For the test of an `if` or a `while`, whether it held.
    pub test: Option<bool>,
    /// For the End or the drain of a store, the index of the step that began it.
    pub completes: Option<usize>,
}

/// Which part of a statement a step is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// All of it.
    Whole,
    /// It fails.
    Failure,
    /// A store takes its variable's token.
    Begin,
    /// A store returns that token.
    End,
    /// A store enters the buffer.
    Buffered,
    /// A store leaves the buffer for memory.
    Drain,
    /// A variable reaches the durable medium.
    Persist,
}

impl Phase {
    /// Its name, in one lower-case word.
    pub fn name(self) -> &'static str {
        ["whole", "fails", "begin", "end", "buffered", "drain", "persist"][self as usize]
    }
}

impl Run {
    /// For each event, the indexes of its first and its last step. A store that is not complete lasts until
    /// after the last step.
    pub fn events(&self) -> Vec<(usize, usize)> {
        let ends: HashMap<_, _> =
            self.steps.iter().zip(0..).filter_map(|(step, at)| Some((step.completes?, at))).collect();
        let firsts =
            self.steps.iter().zip(0..).filter(|(step, _)| step.access.is_some() && step.completes.is_none());
        let span = |(step, at): (&RunStep, usize)| match step.phase {
            Phase::Whole => (at, at),
            _ => (at, ends.get(&at).copied().unwrap_or(self.steps.len())),
        };
        firsts.map(span).collect()
    }

    /// The transitive closure of "earlier and conflicting" on the [events](Self::events). A run with store
    /// buffers has none.
    pub fn causal_order(&self) -> Option<Order> {
        let steps = self.events().into_iter().map(|(first, _)| &self.steps[first]);
        let events = steps.map(|step| step.thread.zip(step.access).filter(|_| step.phase != Phase::Buffered));
        Some(super::traces::causal_order(&events.collect::<Option<Vec<_>>>()?))
    }

    /// The order "ends before the other begins" on the [events](Self::events).
    pub fn observed_order(&self) -> Order {
        Order::of_intervals(&self.events())
    }
}

pub(crate) fn flawed(why: impl std::fmt::Display) -> Limit {
    Limit::Other(format!("a fault in netfold: a witness fails its replay ({why})"))
}

impl Concurrent {
    /// The run that makes these moves, with the End of each store right after its Begin.
    pub(super) fn run_of(&self, moves: impl IntoIterator<Item = Move>) -> Result<Run, Limit> {
        let mut transitions = Vec::new();
        for made in moves.into_iter().filter(|&made| made != Move::Wait) {
            let transition = self.transitions.get(&made).ok_or_else(|| flawed("a move has no transition"))?;
            transitions.push(*transition);
            transitions.extend(self.ends.get(transition));
        }
        self.replay(transitions)
    }

    /// Fires transitions, each of which has one instance at most, by the reference semantics.
    pub(super) fn replay(&self, transitions: impl IntoIterator<Item = TransitionId>) -> Result<Run, Limit> {
        let mut run = Run { steps: Vec::new(), trace: Trace::default(), last: self.net().initial() };
        let mut open = vec![std::collections::VecDeque::new(); self.program.threads.len()];
        for transition in transitions {
            let instance = self.net().instances_among(&[transition], &run.last).pop();
            let instance = instance.ok_or_else(|| flawed("a step is not enabled"))?;
            let after = instance.result.map_err(|error| flawed(error.message))?;
            let mut step = self.tell(transition, &run.last, &after);
            match (step.phase, step.thread) {
                (Phase::Begin | Phase::Buffered, Some(thread)) => open[thread].push_back(run.steps.len()),
                (Phase::End | Phase::Drain, Some(thread)) => {
                    let first = open[thread].pop_front().ok_or_else(|| flawed("a store did not begin"))?;
                    run.steps[first].written = step.written;
                    step = RunStep { phase: step.phase, completes: Some(first), ..run.steps[first].clone() };
                }
                _ => {}
            }
            run.steps.push(step);
            run.trace.steps.push(instance.step);
            run.last = after;
        }
        Ok(run)
    }

    fn tell(&self, transition: TransitionId, before: &Marking, after: &Marking) -> RunStep {
        let (thread, line, statement, access, read, written, test, completes) = Default::default();
        let blank =
            RunStep { thread, line, statement, phase: Phase::Whole, access, read, written, test, completes };
        let (thread, position, way) = match self.lowered.moves[transition.index()][0] {
            Move::Execute { thread, position, way } => (thread, position, way),
            Move::Drain(thread, variable) => {
                return RunStep {
                    thread: Some(thread),
                    phase: Phase::Drain,
                    written: value_of(after, variable),
                    ..blank
                };
            }
            Move::Persist(variable) => {
                let (statement, written) =
                    (self.program.cells[variable].name.clone(), value_of(after, variable));
                return RunStep { statement, phase: Phase::Persist, written, ..blank };
            }
            Move::Wait => return blank,
        };
        let source = &self.program.threads[thread].statements[position];
        let mut step = RunStep {
            thread: Some(thread),
            line: Some(source.line),
            statement: source.text.clone(),
            ..blank
        };
        if way == FAILING {
            return RunStep { phase: Phase::Failure, ..step };
        }
        step.access = source.action.access();
        match source.action {
            Action::Test(_) => step.test = Some(way == 0),
            Action::Assign(register, _) => step.written = value_of(after, register),
            Action::Load(register, _) => step.read = value_of(after, register),
            Action::Cas(_, variable, ..) => {
                (step.read, step.written) = (value_of(before, variable), value_of(after, variable))
            }
            Action::Store(..) if let Some(buffer) = self.lowered.buffers[thread] => {
                let newest = after[buffer.index()].entries()[0].0.items().last();
                (step.phase, step.written) = (Phase::Buffered, newest.map(|entry| entry.items()[1].int()));
            }
            Action::Store(variable, _) => {
                step.written = value_of(after, variable);
                if self.options.model == MemoryModel::Interval {
                    step.phase = if self.ends.contains_key(&transition) { Phase::Begin } else { Phase::End };
                }
            }
            _ => {}
        }
        step
    }

    /// The observed values at the end of a run.
    pub fn outcome(&self, run: &Run) -> Vec<i64> {
        self.observe(&run.last)
    }

    pub(super) fn observe(&self, marking: &Marking) -> Vec<i64> {
        self.program.observed.iter().filter_map(|&cell| value_of(marking, cell)).collect()
    }

    /// A test of whether the final condition holds in a marking.
    pub(super) fn final_test(&self) -> impl Fn(&Marking) -> bool + Sync + use<> {
        let test =
            self.program.final_condition.as_ref().map(|condition| self.program.tester(&condition.term));
        let cells = self.program.cells.len();
        move |marking| {
            let values =
                || (0..cells).map(|cell| value_of(marking, cell).map(Value::Int)).collect::<Vec<_>>();
            test.as_ref().is_none_or(|test| test(&values()))
        }
    }

    /// What a step did, in a few words such as `reads 1, writes 2`.
    pub fn describe(step: &RunStep) -> String {
        let verb = match step.phase {
            Phase::Failure => return "fails".to_owned(),
            Phase::Whole if step.access.is_none() => "gives",
            Phase::Whole => "writes",
            Phase::Begin => return "begins".to_owned(),
            Phase::End => "ends, writes",
            Phase::Buffered => "buffers",
            Phase::Drain => "drains",
            Phase::Persist => "persists",
        };
        let parts = [
            step.read.map(|value| format!("reads {value}")),
            step.written.map(|value| format!("{verb} {value}")),
            step.test.map(|test| test.to_string()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
