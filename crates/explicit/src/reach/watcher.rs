//! One thread's look at the states of a search, on behalf of all open goals.

use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use netfold_kernel::{Batch, Explorer, IncidentKind, StateId};
use netfold_model::{Atom, Extent, Limit, Linear, Outcome, PlaceId, Tokens};

use super::goals::{Goal, Goals};
use super::random_run::random_run;
use super::tally::total_tokens;
use super::{Tally, Visitor};
use crate::stubborn::{Relations, Selector};

/// How many words of states a search that gives up on unbounded nets still stores, in case a deadlock is near.
const GRACE_WORDS: usize = 1 << 21;

/// Counts the batches of one thread, and looks at them for the open goals.
pub struct Watcher<'a> {
    goals: &'a Goals<'a>,
    tally: Tally,
    /// The open goals that token counts and edges decide. They share one reading of each state.
    counted: Vec<usize>,
    /// This thread's view of the record of each maximum.
    records: Vec<i128>,
    /// For each transition, the last state in which it was seen to fire; empty if no goal asks.
    fired_in: Vec<Option<StateId>>,
    /// The initially marked places that were not seen to change. Others show among the marked places.
    unchanged: Vec<PlaceId>,
    /// The most tokens in a state that was searched for a pump.
    heaviest: u128,
    selector: Option<Selector<'a>>,
    /// The states of the batch that lost edges to a stubborn set, which means that no open goal holds in them.
    reduced: Vec<bool>,
}

impl<'a> Watcher<'a> {
    pub(super) fn new(goals: &'a Goals<'a>, relations: Option<&'a Relations>) -> Self {
        let asks_fireable =
            goals.entries.iter().any(|entry| has_atom(&entry.goal, |atom| matches!(atom, Atom::Fireable(_))));
        Self {
            goals,
            tally: Tally::default(),
            counted: Vec::new(),
            records: vec![i128::MIN; goals.entries.len()],
            fired_in: vec![None; if asks_fireable { goals.task.transition_count } else { 0 }],
            unchanged: PlaceId::all(goals.initial.len())
                .filter(|place| goals.initial[place.index()] > 0)
                .collect(),
            heaviest: 0,
            selector: relations.map(Selector::reaching),
            reduced: Vec::new(),
        }
    }

    /// What it has counted.
    pub fn into_tally(self) -> Tally {
        self.tally
    }

    /// What it has counted since the last call.
    pub fn take_tally(&mut self) -> Tally {
        std::mem::take(&mut self.tally)
    }

    fn is_whole(&self, source: usize) -> bool {
        self.reduced.get(source) != Some(&true)
    }

    /// Goals that need no token counts, or more than those, take the whole batch one by one.
    fn watch_batch(&mut self, batch: &mut Batch<'_>) {
        let goals = self.goals;
        self.counted.clear();
        for (index, entry) in goals.open() {
            match &entry.goal {
                Goal::Pump => {}
                Goal::Firings => {
                    batch
                        .successors
                        .transitions
                        .iter()
                        .for_each(|transition| goals.fired.tick(transition.index()));
                    for incident in &batch.successors.incidents {
                        if let IncidentKind::Error(transition) = incident.kind {
                            goals.fired.tick(transition.index());
                        }
                    }
                    if goals.fired.is_done() {
                        goals.decide(index, Outcome::Verdict(true), |answer| {
                            answer.because("each one was seen to fire")
                        });
                    }
                }
                goal @ Goal::Marking(condition, verdict)
                    if !batch.successors.incidents.is_empty()
                        || has_atom(goal, |atom| matches!(atom, Atom::Test(_)))
                        || !has_atom(goal, |atom| *atom != Atom::Deadlock) =>
                {
                    for source in (0..batch.ids.len()).filter(|&source| self.is_whole(source)) {
                        match condition.evaluate(|atom| batch.holds(source, atom)) {
                            Ok(true) => goals.decide_at(
                                index,
                                Outcome::Verdict(*verdict),
                                goals.search.keep(batch.ids[source], batch.state(source)),
                            ),
                            Ok(false) => {}
                            Err(fault) => entry.note_fault(fault, || {
                                goals.search.keep(batch.ids[source], batch.state(source))
                            }),
                        }
                    }
                }
                _ => self.counted.push(index),
            }
        }
    }

    fn watch_state(&mut self, batch: &mut Batch<'_>, source: usize) {
        let (goals, id, fired) = (self.goals, batch.ids[source], batch.transitions_of(source));
        if !self.is_whole(source) {
            return;
        }
        if !self.fired_in.is_empty() {
            fired.iter().for_each(|transition| self.fired_in[transition.index()] = Some(id));
        }
        let state = batch.state(source);
        let keep = || goals.search.keep(id, state);
        let reading = batch.read(source);
        let tokens = |place: PlaceId| -> Tokens { reading.tokens[place.index()] };
        for &index in &self.counted {
            let entry = &goals.entries[index];
            match &entry.goal {
                Goal::Marking(condition, verdict) => {
                    let Ok::<_, Infallible>(is_found) = condition.evaluate(|atom| {
                        Ok(match atom {
                            Atom::AtMost(sum, constant) => sum.value(tokens) <= *constant,
                            Atom::Fireable(wanted) => {
                                wanted.iter().any(|t| self.fired_in[t.index()] == Some(id))
                            }
                            Atom::Deadlock => fired.is_empty(),
                            Atom::Test(_) => unreachable!("tests are evaluated by the batch"),
                        })
                    });
                    if is_found {
                        goals.decide_at(index, Outcome::Verdict(*verdict), keep());
                    }
                }
                Goal::Maximum(sum) => {
                    let value = sum.value(tokens);
                    if value > self.records[index] {
                        self.records[index] = entry.raise(value, keep);
                    }
                }
                Goal::Crowding if reading.marked.iter().any(|&place| tokens(place) > 1) => {
                    goals.decide_at(index, Outcome::Verdict(false), keep());
                }
                Goal::Changes => {
                    let has_changed = |place: PlaceId| tokens(place) != goals.initial[place.index()];
                    let changed = self.unchanged.extract_if(.., |place| has_changed(*place));
                    let filled = reading.marked.iter().copied().filter(|&place| has_changed(place));
                    changed.chain(filled).for_each(|place| goals.changed.tick(place.index()));
                    if goals.changed.is_done() {
                        goals.decide(index, Outcome::Verdict(false), |answer| {
                            answer.because("each place was seen to change")
                        });
                    }
                }
                _ => {}
            }
        }
    }

    /// Each time the number of states doubles, looks along the runs to the richest states at hand.
    fn look_for_pumps(&mut self, batch: &mut Batch<'_>) {
        let goals = self.goals;
        let (Some(find), due) = (goals.task.pumps, goals.next_look.load(Relaxed)) else { return };
        if u64::from(batch.ids[0].0) < due
            || goals.next_look.compare_exchange(due, 2 * due, Relaxed, Relaxed).is_err()
        {
            return;
        }
        if !goals.search.system().may_be_unbounded() {
            return;
        }
        let effort = 20_000 + due as usize / 16;
        let pump_to = |id, sum: Option<&Linear>| find(&goals.search.trace_to(id).ok()?, sum, effort);
        for (index, entry) in goals.open() {
            let (outcome, pump) = match (&entry.goal, entry.record()) {
                (Goal::Maximum(sum), Some((_, id))) if u64::from(id.0) >= due / 4 => {
                    (Outcome::Bound(Extent::Infinite), pump_to(id, Some(sum)))
                }
                (Goal::Pump, _) => {
                    let weighed = (0..batch.ids.len()).map(|source| (total_tokens(batch, source), source));
                    let (tokens, source) = weighed.max().expect("a batch has a state");
                    let id = goals.search.keep(batch.ids[source], batch.state(source));
                    // Bounded nets soon stop setting records, and are then left alone most of the time.
                    let is_promising = tokens > self.heaviest || due.ilog2() % 4 == 0;
                    self.heaviest = self.heaviest.max(tokens);
                    (
                        Outcome::Verdict(false),
                        is_promising.then(|| pump_to(id, None)).flatten().or_else(|| {
                            // A pump may lie deeper than the levels that fit in memory.
                            find(
                                &random_run(goals.search.system(), 2 * due.isqrt() as usize, due),
                                None,
                                effort,
                            )
                        }),
                    )
                }
                _ => continue,
            };
            if let Some(pump) = pump {
                goals.is_unbounded.store(true, Relaxed);
                goals.decide(index, outcome, |answer| answer.with_trace(pump));
            }
        }
    }
}

impl Visitor for Watcher<'_> {
    fn expand<'b>(&mut self, explorer: &'b mut Explorer<'_>, ids: &'b [StateId]) -> Result<Batch<'b>, Limit> {
        let targets = self.goals.open().map(|(_, entry)| entry.target.as_ref()).collect();
        let (Some(selector), Some(targets)) = (&mut self.selector, targets) else {
            return explorer.expand(ids);
        };
        selector.aim_at(targets);
        let batch = explorer.expand_selected(ids, |stepper, states, out| {
            stepper.expand(states, out)?;
            self.reduced.clear();
            selector.thin(stepper, states, out, &mut self.reduced);
            Ok(())
        });
        if !self.goals.is_reduced.load(Relaxed) && self.reduced.contains(&true) {
            self.goals.is_reduced.store(true, Relaxed);
        }
        batch
    }

    fn visit(&mut self, batch: &mut Batch<'_>) -> ControlFlow<()> {
        let goals = self.goals;
        self.tally.count(batch, goals.search);
        if goals.task.token_maxima {
            self.tally.weigh(batch);
        }
        self.watch_batch(batch);
        if !self.counted.is_empty() {
            (0..batch.ids.len()).for_each(|source| self.watch_state(batch, source));
        }
        self.look_for_pumps(batch);
        let gives_up = goals.task.gives_up_if_unbounded
            && goals.is_unbounded.load(Relaxed)
            && batch.ids[0].index() * batch.state(0).len() > GRACE_WORDS;
        if goals.all_decided() || gives_up { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

fn has_atom(goal: &Goal, test: impl FnMut(&Atom) -> bool) -> bool {
    matches!(goal, Goal::Marking(condition, _) if condition.atoms().any(test))
}
