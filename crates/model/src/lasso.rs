//! The reference meaning of LTL, fluent LTL and fairness on one run, by which counterexamples are checked.

use crate::fairness::all_strengths;
use crate::{Ending, Event, FairSet, Formula, Semantics, Step, Strength, Trace, TransitionId};

/// The shape of a word: some positions, and what follows the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lasso {
    /// The number of positions: at least one.
    pub length: usize,
    /// The position that follows the last. `None` for a prefix, which may go on in any way.
    pub back_to: Option<usize>,
}

impl Lasso {
    /// Whether an LTL formula holds at the first position. On a prefix, `false` means that it fails however
    /// the word goes on.
    pub fn satisfies<A>(self, formula: &Formula<A>, holds: &mut impl FnMut(&A, usize) -> bool) -> bool {
        self.values(formula, true, holds)[0]
    }

    /// The value at each position, where `beyond` is that of any formula past the end of a prefix.
    fn values<A>(
        self,
        formula: &Formula<A>,
        beyond: bool,
        holds: &mut impl FnMut(&A, usize) -> bool,
    ) -> Vec<bool> {
        let mut inner = |part| self.values(part, beyond, holds);
        match formula {
            Formula::Const(value) => vec![*value; self.length],
            Formula::Atom(atom) => (0..self.length).map(|at| holds(atom, at)).collect(),
            Formula::Not(a) => self.values(a, !beyond, holds).into_iter().map(|value| !value).collect(),
            Formula::And(parts) | Formula::Or(parts) => {
                let neutral = matches!(formula, Formula::And(_));
                parts.iter().fold(vec![neutral; self.length], |sofar, part| {
                    let both = sofar.into_iter().zip(inner(part));
                    both.map(|(old, new)| if old == neutral { new } else { old }).collect()
                })
            }
            Formula::Next(a) => {
                let a = inner(a);
                (0..self.length).map(|at| self.after(&a, at, beyond)).collect()
            }
            Formula::Finally(a) => {
                let a = inner(a);
                self.fixpoint(false, beyond, |at, later| a[at] || later)
            }
            Formula::Globally(a) => {
                let a = inner(a);
                self.fixpoint(true, beyond, |at, later| a[at] && later)
            }
            Formula::Until(a, b) => {
                let (a, b) = (inner(a), inner(b));
                self.fixpoint(false, beyond, |at, later| b[at] || (a[at] && later))
            }
            // There is only one path.
            Formula::Exists(a) | Formula::All(a) => inner(a),
        }
    }

    fn after(self, values: &[bool], at: usize, beyond: bool) -> bool {
        if at + 1 < self.length { values[at + 1] } else { self.back_to.map_or(beyond, |to| values[to]) }
    }

    /// The first pass settles the start of the loop, and the second everything else.
    fn fixpoint(self, start: bool, beyond: bool, rule: impl Fn(usize, bool) -> bool) -> Vec<bool> {
        let mut values = vec![start; self.length];
        for at in (0..self.length).rev().chain((0..self.length).rev()) {
            values[at] = rule(at, self.after(&values, at, beyond));
        }
        values
    }
}

impl Event {
    /// The value before the first step.
    pub fn initially(&self) -> bool {
        matches!(self, Self::Fluent { initially: true, .. })
    }

    /// The value just after a transition fired, or after the silent event that follows the end of a run.
    pub fn after(&self, before: bool, fired: Option<TransitionId>) -> bool {
        match (self, fired) {
            (Self::Fired(transition), _) => fired == Some(*transition),
            (Self::Fluent { initiating, .. }, Some(fired)) if initiating.contains(&fired) => true,
            (Self::Fluent { terminating, .. }, Some(fired)) if terminating.contains(&fired) => false,
            (Self::Fluent { .. }, _) => before,
        }
    }
}

impl Trace {
    /// Checks that the trace is a fair run of the model on which an LTL formula fails, or a prefix after which
    /// it fails on every run. A marking without successors repeats for ever. The error says what is wrong.
    pub fn refutes_ltl<M: Semantics>(
        &self,
        model: &M,
        formula: &Formula,
        assumed: &[FairSet],
    ) -> Result<(), String> {
        let atoms = formula.atoms();
        let mut values = vec![Vec::new(); atoms.len()];
        let has_ended = self.replay_fairly(model, assumed, |marking| {
            for (atom, values) in atoms.iter().zip(&mut values) {
                // Readers guard an expression that can fail by a connective, which then decides alone.
                values.push(model.holds(marking, atom).unwrap_or(false));
            }
        })?;
        let steps = self.steps.len();
        let lasso = match self.ending {
            Ending::Loop(from) => Lasso { length: steps, back_to: Some(from) },
            _ => Lasso { length: steps + 1, back_to: has_ended.then_some(steps) },
        };
        refutes(lasso, formula, &values)
    }

    /// Like [`Trace::refutes_ltl`], for a formula over events.
    pub fn refutes_fluent_ltl<M: Semantics>(
        &self,
        model: &M,
        formula: &Formula<Event>,
        assumed: &[FairSet],
    ) -> Result<(), String> {
        let has_ended = self.replay_fairly(model, assumed, |_| ())?;
        let mut events: Vec<_> = self.steps.iter().map(|step| Some(step.transition)).collect();
        let back_to = (has_ended || matches!(self.ending, Ending::Loop(_))).then_some(events.len());
        match self.ending {
            // Fluents can differ in the first round, but are alike in all later ones.
            Ending::Loop(from) => events.extend_from_within(from..),
            _ if has_ended => events.push(None),
            _ if events.is_empty() => return Err("the trace has no event".to_owned()),
            _ => {}
        }
        let history = |event: &Event| {
            let mut value = event.initially();
            let values = events.iter().map(|&fired| {
                value = event.after(value, fired);
                value
            });
            values.collect()
        };
        let values: Vec<_> = formula.atoms().into_iter().map(history).collect();
        refutes(Lasso { length: events.len(), back_to }, formula, &values)
    }

    /// Replays the trace, checks that its loop is fair, and tells whether its last marking has no successor.
    fn replay_fairly<M: Semantics>(
        &self,
        model: &M,
        assumed: &[FairSet],
        mut visit: impl FnMut(&M::Marking),
    ) -> Result<bool, String> {
        let strengths = all_strengths(model, assumed);
        let looping = if let Ending::Loop(from) = self.ending { from..self.steps.len() } else { 0..0 };
        let declared = strengths.len() - assumed.len();
        let mut memberships = vec![Vec::new(); model.transition_count()];
        for (number, set) in (declared..).zip(assumed) {
            set.transitions.iter().for_each(|member| memberships[member.index()].push(number));
        }
        let sets_of =
            |step: &Step| [&model.fair_sets(step)[..], &memberships[step.transition.index()]].concat();
        let mut is_owed = vec![!looping.is_empty(); strengths.len()];
        self.steps[looping.clone()].iter().flat_map(sets_of).for_each(|set| is_owed[set] = false);
        // Listing all steps in each marking of a long loop is slow, and matters only where an owed set is enabled.
        let owes_declared = is_owed[..declared].contains(&true);
        let owed_members: Vec<_> = TransitionId::all(memberships.len())
            .filter(|member| memberships[member.index()].iter().any(|&set| is_owed[set]))
            .collect();
        let (mut position, mut times_enabled) = (0, vec![0; strengths.len()]);
        let last = self.replay(model, |marking| {
            visit(marking);
            if looping.contains(&position)
                && (owes_declared || owed_members.iter().any(|&member| model.can_fire(marking, member)))
            {
                let steps = steps_with_successor(model, marking);
                let mut sets: Vec<_> = steps.flat_map(|step| sets_of(&step)).collect();
                sets.sort_unstable();
                sets.dedup();
                sets.into_iter().filter(|&set| is_owed[set]).for_each(|set| times_enabled[set] += 1);
            }
            position += 1;
        });
        let last = last.map_err(|error| error.reason)?;
        let is_starved = |(&strength, &times): (&Strength, &usize)| {
            times > 0 && (strength == Strength::Strong || times == looping.len())
        };
        match strengths.iter().zip(&times_enabled).position(is_starved) {
            Some(set) => Err(format!("the loop is unfair to fairness set {}", set + 1)),
            None => Ok(steps_with_successor(model, &last).next().is_none()),
        }
    }
}

fn steps_with_successor<M: Semantics>(model: &M, marking: &M::Marking) -> impl Iterator<Item = Step> {
    model.steps(marking).into_iter().filter(|step| model.fire(&mut marking.clone(), step).is_ok())
}

/// `values` has a row for each occurrence of an atom, from left to right.
fn refutes<A>(lasso: Lasso, formula: &Formula<A>, values: &[Vec<bool>]) -> Result<(), String> {
    let mut rows = values.iter();
    let by_row = formula.substitute(&mut |_| Formula::Atom(rows.next().expect("a row for each atom")));
    if lasso.satisfies(&by_row, &mut |row, at| row[at]) {
        return Err("the formula does not fail on the run".to_owned());
    }
    Ok(())
}
