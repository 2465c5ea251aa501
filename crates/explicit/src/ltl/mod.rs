//! LTL and fluent LTL under weak and strong fairness, on the fly.
//!
//! The negated formula becomes an [`Automaton`], and a fair accepting cycle in its product with the model is a
//! counterexample. A marking without successors repeats for ever.

mod automaton;
mod counterexample;
mod cycles;
pub(crate) mod dive;
mod fairness;
mod guide;
mod product;
mod propositions;
mod search;

use std::sync::Arc;

pub use automaton::{Automaton, MAX_PROPOSITIONS};
use counterexample::Run;
use fairness::Fairness;
pub use guide::Order;
use netfold_kernel::{Space, System};
use netfold_model::fairness::all_strengths;
use netfold_model::{
    Answer, Atom, Budget, Ending, Event, FairSet, Formula, Limit, Outcome, Semantics, Trace, TransitionId,
};
use product::{Monitor, Switches};
use propositions::{Numbering, halves};
use search::{Conclusion, Task};

use crate::ENGINE;
use crate::partial::Labels;
use crate::stubborn::{Relations, Selector};

/// How formulas are checked.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Assumptions besides those that the model declares.
    pub fairness: &'a [FairSet],
    /// The model's relations, if stubborn sets are wanted. They are used for LTL without `X` and fairness.
    pub relations: Option<&'a Relations>,
    /// The orders in which depth-first searches take turns: at least one.
    pub orders: &'a [Order],
    /// For [`Order::Random`].
    pub seed: u64,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            fairness: &[],
            relations: None,
            orders: &[Order::Named, Order::Random, Order::LeastFired],
            seed: 0,
        }
    }
}

/// Checks formulas on one model. Every counterexample is checked by the model's reference semantics.
pub struct Checker<'a, M> {
    /// The model.
    pub model: &'a M,
    /// Its successors.
    pub system: Arc<dyn System>,
    /// How to search.
    pub options: Options<'a>,
}

/// What the letters of an automaton are made of: propositions about markings, or else switches.
#[derive(Default)]
struct Alphabet<'a> {
    propositions: &'a [Formula],
    /// Stubborn sets that keep the order in which the propositions change.
    selector: Option<Selector<'a>>,
    switches: Option<&'a Switches>,
}

impl<M: Semantics> Checker<'_, M> {
    /// Whether an LTL formula holds on every fair run.
    pub fn ltl(&self, formula: &Formula, budget: &Budget) -> Answer {
        let mut propositions = Numbering::new();
        let negated = !propositions.abstracted(formula);
        let automaton = match translate(&negated, propositions.values.len(), budget) {
            Ok(automaton) => automaton,
            Err(limit) => return by_halves(formula, limit, |half| self.ltl(half, budget)),
        };
        let is_unfair = self.options.fairness.is_empty() && self.model.fairness().is_empty();
        let selector =
            self.options.relations.filter(|_| is_unfair).and_then(|r| Selector::for_ltl(r, formula));
        let refutes = |trace: &Trace| trace.refutes_ltl(self.model, formula, self.options.fairness);
        let alphabet = Alphabet { propositions: &propositions.values, selector, switches: None };
        self.decide(&automaton, alphabet, &self.named_by(formula), &refutes, budget)
    }

    /// Whether a formula of fluent LTL holds on every fair run.
    pub fn fluent_ltl(&self, formula: &Formula<Event>, budget: &Budget) -> Answer {
        let mut events = Numbering::new();
        let negated = !formula.substitute(&mut |event| events.atom(event.clone()));
        let automaton = match translate(&negated, events.values.len(), budget) {
            Ok(automaton) => automaton,
            Err(limit) => return by_halves(formula, limit, |half| self.fluent_ltl(half, budget)),
        };
        let switches = Switches::new(&events.values, self.model.transition_count());
        let named: Vec<_> =
            TransitionId::all(self.model.transition_count()).map(|t| switches.mentions(t)).collect();
        let refutes = |trace: &Trace| trace.refutes_fluent_ltl(self.model, formula, self.options.fairness);
        let alphabet = Alphabet { switches: Some(&switches), ..Alphabet::default() };
        self.decide(&automaton, alphabet, &named, &refutes, budget)
    }

    /// For each transition, whether the formula names it or counts tokens that it moves.
    fn named_by(&self, formula: &Formula) -> Vec<bool> {
        let (mut named, mut counted) =
            (vec![false; self.model.transition_count()], vec![false; self.model.place_count()]);
        for atom in formula.atoms() {
            match atom {
                Atom::AtMost(sum, _) => sum.terms().iter().for_each(|term| counted[term.0.index()] = true),
                Atom::Fireable(transitions) => transitions.iter().for_each(|t| named[t.index()] = true),
                Atom::Deadlock | Atom::Test(_) => {}
            }
        }
        if counted.contains(&true) {
            for (transition, named) in TransitionId::all(named.len()).zip(&mut named) {
                *named |= self.model.written_places(transition).iter().any(|place| counted[place.index()]);
            }
        }
        named
    }

    fn decide(
        &self,
        automaton: &Automaton,
        alphabet: Alphabet,
        named: &[bool],
        refutes: &dyn Fn(&Trace) -> Result<(), String>,
        budget: &Budget,
    ) -> Answer {
        if automaton.is_empty() {
            return Answer::new(ENGINE, Outcome::Verdict(true))
                .because("the formula holds on any run of any model");
        }
        let Alphabet { propositions, selector, switches } = alphabet;
        let Options { fairness: assumed, orders, seed, .. } = self.options;
        let fairness = Fairness::new(&all_strengths(self.model, assumed), assumed, named.len());
        let labels = Labels { propositions, declared_sets: self.model.fairness().len() };
        let monitor = Monitor::new(automaton, switches);
        let task = Task { monitor, labels, fairness: &fairness, named, orders, seed };
        let run = if fairness.is_empty() { "run" } else { "fair run" };
        let with = if selector.is_some() { ", with stubborn sets" } else { "" };
        let refutes = &|trace: &Trace| refutes(&self.system.realise(trace.clone()));
        let is_refuting = |trace: &Trace| refutes(trace).is_ok();
        let space = Space::new(self.system.clone(), budget);
        match space.and_then(|space| task.decide(&space, selector, &is_refuting)) {
            Ok(Conclusion::Holds(states)) => Answer::new(ENGINE, Outcome::Verdict(true))
                .because(format!("no {run} violates it: {states} markings were searched{with}")),
            Ok(Conclusion::Fails(found)) => self.violation(found, true, run, refutes, budget),
            Ok(Conclusion::Doomed(found)) => self.violation(found, false, run, refutes, budget),
            Err(limit) => unknown(limit),
        }
    }

    /// A run that `is_whole` loops or ends; any other is a prefix.
    fn violation(
        &self,
        found: Run,
        is_whole: bool,
        run: &str,
        refutes: &dyn Fn(&Trace) -> Result<(), String>,
        budget: &Budget,
    ) -> Answer {
        let is_refuting = |trace: &Trace| budget.check().is_ok() && refutes(trace).is_ok();
        let mut trace = self.system.realise(found.shorten(is_refuting).trace());
        if let Err(flaw) = refutes(&trace) {
            return unknown(Limit::Other(format!("a counterexample failed its check: {flaw}")));
        }
        let is_dead = || trace.replay(self.model, |_| ()).is_ok_and(|last| self.model.is_dead(&last));
        let by = settled_by(&trace, is_refuting).unwrap_or_default();
        let reason = match trace.ending {
            Ending::Loop(_) => format!("this endless {run} violates it{by}"),
            _ if is_dead() => {
                trace.ending = Ending::Dead;
                format!("this run into a dead marking violates it{by}")
            }
            _ if is_whole => format!("this run into an error or a rejected marking violates it{by}"),
            _ => "every run that starts like this violates it".to_owned(),
        };
        Answer::new(ENGINE, Outcome::Verdict(false)).with_trace(trace).because(reason)
    }
}

/// Names the step from which on the formula fails whatever follows, since the rest is then no use to a reader.
fn settled_by(trace: &Trace, refutes: impl Fn(&Trace) -> bool) -> Option<String> {
    let is_open = |&length: &usize| !refutes(&trace.steps[..length].iter().cloned().collect());
    let lengths = Vec::from_iter(0..trace.steps.len() + usize::from(trace.ending != Ending::Stop));
    if lengths.last().is_none_or(is_open) {
        return None;
    }
    Some(match lengths.partition_point(is_open) {
        0 => ", already in the initial marking".to_owned(),
        length => format!(", already at step {}", length.min(trace.steps.len())),
    })
}

fn translate(formula: &Formula<u32>, propositions: usize, budget: &Budget) -> Result<Automaton, Limit> {
    if propositions > MAX_PROPOSITIONS {
        return Err(automaton::too_large(&format!("more than {MAX_PROPOSITIONS} different propositions")));
    }
    Automaton::new(formula, budget)
}

/// Checks a conjunction that is too large to translate half by half.
fn by_halves<A: Clone>(formula: &Formula<A>, limit: Limit, check: impl Fn(&Formula<A>) -> Answer) -> Answer {
    let Some([first, second]) = halves(formula).filter(|_| matches!(limit, Limit::Other(_))) else {
        return unknown(limit);
    };
    let first = check(&first);
    if first.outcome == Outcome::Verdict(false) {
        return first;
    }
    match check(&second) {
        second if second.outcome != Outcome::Verdict(true) => second,
        _ if first.is_decided() => first.because("each part of the conjunction holds"),
        _ => first,
    }
}

fn unknown(limit: Limit) -> Answer {
    Answer::new(ENGINE, Outcome::Unknown(limit))
}
