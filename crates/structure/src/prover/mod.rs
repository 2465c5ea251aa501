//! Proofs without search: what no solution of the state equation does, no run does.
//!
//! A [`Prover`] over-approximates the reachable markings by intervals, flows, pairs of places, the state equation
//! in integers, traps and causes. Floating point only suggests; each step of a proof is checked in integers.
//! Inhibitor arcs, capacities and priorities only forbid firings, and a reset arc is a leak, so all are allowed.
//!
//! ```
//! use netfold_model::net::ArcKind;
//! use netfold_model::{Formula, Linear, NetBuilder};
//! use netfold_structure::Effort;
//! use netfold_structure::prover::{Attempt, Prover};
//!
//! let mut builder = NetBuilder::new("stove");
//! let (fuel, ash, burn) = (builder.place("fuel", 2), builder.place("ash", 0), builder.transition("burn"));
//! builder.arc(ArcKind::Input, fuel, burn, 1);
//! builder.arc(ArcKind::Output, ash, burn, 1);
//! let net = builder.build().unwrap();
//! let attempt = Prover::new(&net).refute(&Formula::at_least(Linear::sum([ash]), 3), &mut Effort::of(100_000));
//! assert!(matches!(attempt, Ok(Attempt::Refuted(_))));
//! ```

mod backward;
mod goal;
mod liveness;
mod pairs;
mod ranges;
mod refine;
mod rewrite;
mod search;
mod shorten;
mod solver;
mod theory;
mod units;

use std::hash::BuildHasher;

use foldhash::HashMap;
use netfold_model::{Atom, Formula, Limit, Linear, Net, Semantics, TransitionId};

use self::goal::{Goal, Translator};
pub use self::ranges::Range;
pub use self::rewrite::{decisive_target, rewrite};
use self::search::Search;
use self::theory::Theory;
use crate::Effort;
use crate::linear::bounds::{Bound, Inequality, View};

/// The steps that the pairs get before the first question. Later they get as many as the questions took.
const FIRST_STUDY: u64 = 4_000_000;

/// How often a first attempt refines its solution, and the steps that it may spend on the further methods.
/// Each repetition doubles both.
const REFINEMENTS: u32 = 48;
const FURTHER_STEPS: u64 = 1_000_000;

/// What a proof rests on, from the simplest up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Technique {
    /// Bounds of places, weighted sums, and places that exclude one another.
    Invariants,
    /// The state equation, in integers.
    Equation,
    /// The same, with marked traps that stay marked.
    Traps,
    /// The same, with transitions that cannot fire before others have.
    Causality,
    /// The same, for the step that first enters the target.
    Induction,
    /// The same, for the markings from which the target can be reached.
    Backward,
    /// No firings of all transitions together can be repeated.
    Repetition,
    /// Commoner's theorem on free-choice nets.
    Siphons,
}

impl Technique {
    /// One word.
    pub fn name(self) -> &'static str {
        match self {
            Self::Invariants => "invariants",
            Self::Equation | Self::Causality | Self::Repetition => "equation",
            Self::Traps => "traps",
            Self::Induction | Self::Backward => "induction",
            Self::Siphons => "siphons",
        }
    }

    /// Why the answer holds, as a clause.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Invariants => "the net's invariants allow nothing else",
            Self::Equation => "the state equation allows nothing else",
            Self::Traps => "the state equation allows nothing else, since marked traps stay marked",
            Self::Causality => {
                "the state equation allows nothing else, since no transition fires before its causes"
            }
            Self::Induction => "no step that the state equation allows can be the first to say otherwise",
            Self::Backward => "the net's invariants cut off every way to a marking that would say otherwise",
            Self::Repetition => "some transition can fire only finitely often",
            Self::Siphons => "a free-choice net is live exactly if every siphon contains a marked trap",
        }
    }
}

/// Firings that would lead into a target if they could be put in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Candidate {
    /// Transitions with the same effect, and how often they fire in all. Those without effect are left out.
    pub firings: Vec<(Vec<TransitionId>, u64)>,
    /// The same in order, if they were replayed and do lead into the target.
    pub run: Option<Vec<TransitionId>>,
}

impl Candidate {
    fn of_run(run: Vec<TransitionId>) -> Self {
        let mut sorted = run.clone();
        sorted.sort_unstable();
        let firings = sorted.chunk_by(|a, b| a == b).map(|same| (vec![same[0]], same.len() as u64)).collect();
        Self { firings, run: Some(run) }
    }

    /// The number of firings.
    pub fn length(&self) -> u64 {
        self.firings.iter().fold(0, |length, firing| length.saturating_add(firing.1))
    }
}

/// What came of an attempt to rule out some markings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attempt {
    /// None of them is reachable.
    Refuted(Technique),
    /// These firings may lead to one.
    Candidate(Candidate),
    /// Neither.
    Open,
}

/// What is known of the largest value of a sum.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ceiling {
    /// No reachable marking has more.
    pub proved: Option<(i128, Technique)>,
    /// Firings that may lead past the value that was reached, and as far as possible.
    pub candidate: Option<Candidate>,
}

/// Answers questions about one net, and keeps the invariants that it finds for the next.
pub struct Prover<'a> {
    net: &'a Net,
    theory: Option<Theory<'a>>,
    /// For the hash of each target, how many attempts began, and how many came to an end.
    attempts: HashMap<u64, (u32, u32)>,
    constants: HashMap<Formula, bool>,
    ceilings: HashMap<Linear, (i128, Technique)>,
    study_credit: u64,
}

fn leads_into(net: &Net, run: &[TransitionId], target: &Formula) -> bool {
    let mut marking = net.initial();
    run.iter().all(|&step| net.fire(&mut marking, &step.into()).is_ok())
        && net.satisfies(&marking, target) == Ok(true)
}

/// The ways to go about a target that the initial marking is not in.
#[derive(Clone, Copy)]
enum Method {
    Direct,
    Inductive,
    Backward,
}

impl Method {
    fn apply(
        self,
        theory: &mut Theory,
        target: &Formula,
        seed: u64,
        refinements: u32,
        effort: &mut Effort,
    ) -> Result<Attempt, Limit> {
        let mut translator = Translator::new(theory);
        let goal = translator.goal(target, true, effort)?;
        let entry = match self {
            Self::Direct => Some(Goal::TRUE),
            Self::Inductive => translator.entry(&goal, effort)?,
            Self::Backward => return backward::regress(Search::new(theory, seed), &goal, effort),
        };
        let Some(entry) = entry else { return Ok(Attempt::Open) };
        let mut search = Search::new(theory, seed);
        search.require(&entry, effort)?;
        search.require(&goal, effort)?;
        match (self, search.run(&[], refinements, effort)) {
            (Self::Inductive, Ok(Attempt::Refuted(_))) => Ok(Attempt::Refuted(Technique::Induction)),
            (_, attempt) => attempt.or_else(|limit| search.candidate.map(Attempt::Candidate).ok_or(limit)),
        }
    }
}

impl<'a> Prover<'a> {
    /// Does no work yet.
    pub fn new(net: &'a Net) -> Self {
        let (attempts, constants, ceilings) = Default::default();
        Self { net, theory: None, attempts, constants, ceilings, study_credit: FIRST_STUDY }
    }

    /// The theory, without a question.
    fn studied(&mut self, steps: u64, effort: &mut Effort) -> Result<&mut Theory<'a>, Limit> {
        effort.spend(1)?;
        let theory = self.theory.get_or_insert_with(|| Theory::new(self.net, effort));
        theory.clear(0, effort)?;
        theory.study(steps.max(std::mem::take(&mut self.study_credit)), effort)?;
        Ok(theory)
    }

    /// Does some work if it takes no longer than a few hundred passes over the net.
    fn briefly<T>(
        &mut self,
        effort: &mut Effort,
        work: impl FnOnce(&mut Self, &mut Effort) -> Result<T, Limit>,
    ) -> Result<Option<T>, Limit> {
        let size = match &self.theory {
            Some(theory) => theory.size,
            None => self.studied(0, effort)?.size,
        };
        effort.portion(2_000_000 + 200 * size as u64, |effort| work(self, effort))
    }

    /// Tries to prove that no reachable marking satisfies a propositional formula. Each repetition tries harder,
    /// and leans to another candidate.
    pub fn refute(&mut self, target: &Formula, effort: &mut Effort) -> Result<Attempt, Limit> {
        let key = self.constants.hasher().hash_one(target);
        let (begun, ended) = self.attempts.get(&key).copied().unwrap_or_default();
        let (seed, doubled) = (u64::from(begun), ended.min(20));
        let steps = FURTHER_STEPS << doubled;
        self.study_credit += if ended > 0 { steps } else { 0 };
        let mut attempt = self.attempt(target, Method::Direct, seed, REFINEMENTS << doubled, effort);
        let further = [(Method::Inductive, steps / 2), (Method::Backward, steps / 2)];
        for (method, steps) in further {
            if !matches!(attempt, Ok(Attempt::Open | Attempt::Candidate(Candidate { run: None, .. }))) {
                break;
            }
            match effort
                .portion(steps, |effort| self.attempt(target, method, 0, REFINEMENTS << doubled, effort))
            {
                Ok(Some(
                    settled @ (Attempt::Refuted(_) | Attempt::Candidate(Candidate { run: Some(_), .. })),
                )) => {
                    attempt = Ok(settled);
                }
                Ok(_) => {}
                Err(_) => break,
            }
        }
        let has_ended = attempt.is_ok() && effort.budget().is_none_or(|budget| budget.check().is_ok());
        self.attempts.insert(key, (begun.wrapping_add(1), ended + u32::from(has_ended)));
        attempt
    }

    /// Searches backwards from a target until it is refuted or the effort ends, or gives a candidate. That has a
    /// run, unless priorities or reset arcs forbid it. [`Self::refute`] does a little of this.
    pub fn search_backwards(&mut self, target: &Formula, effort: &mut Effort) -> Result<Attempt, Limit> {
        self.studied(8 * FIRST_STUDY, effort)?;
        self.attempt(target, Method::Backward, 0, 0, effort)
    }

    fn attempt(
        &mut self,
        target: &Formula,
        method: Method,
        seed: u64,
        refinements: u32,
        effort: &mut Effort,
    ) -> Result<Attempt, Limit> {
        let theory = self.studied(0, effort)?;
        match theory.net.satisfies(&theory.initial, target) {
            Ok(false) => {}
            Ok(true) => return Ok(Attempt::Candidate(Candidate::of_run(Vec::new()))),
            Err(_) => return Ok(Attempt::Open),
        }
        if seed > 0 {
            theory.simplex.restart(seed);
        }
        let before = effort.remaining();
        let mut attempt = method.apply(theory, target, seed, refinements, effort);
        self.study_credit += before - effort.remaining();
        if let Ok(Attempt::Candidate(candidate)) = &mut attempt {
            candidate.run.take_if(|run| !leads_into(self.net, run, target));
        }
        attempt
    }

    /// Bounds a sum that is known to reach a value. That value is the maximum if it is the bound.
    pub fn upper_bound(
        &mut self,
        sum: &Linear,
        reached: i128,
        effort: &mut Effort,
    ) -> Result<Ceiling, Limit> {
        let theory = self.studied(0, effort)?;
        let viewed = Translator::new(theory).view(sum);
        let obvious = viewed.and_then(|(view, factor)| Some(i128::from(theory.solver.most(view)?) * factor));
        let known = obvious.map(|most| (most, Technique::Invariants)).into_iter();
        let mut ceiling =
            Ceiling { proved: known.chain(self.ceilings.get(sum).copied()).min(), candidate: None };
        // The least value that has no candidate yet is tried first, then the greatest, then those between.
        let (mut allowed, mut tried) = (reached, 0);
        while let most = ceiling.proved.map(|proved| proved.0)
            && most.map_or(tried < 4, |most| most > allowed)
        {
            let value = match (tried, most) {
                (0, _) => allowed + 1,
                (1, Some(most)) => most,
                (_, Some(most)) => most - (most - allowed) / 2,
                (_, None) => allowed + (allowed.abs().min(1 << 60) + 1) * 16,
            };
            let target = Formula::at_least(sum.clone(), value);
            let attempt = match tried {
                0 => self.refute(&target, effort),
                _ => self.attempt(&target, Method::Direct, 0, REFINEMENTS / 4, effort),
            };
            match attempt {
                Ok(Attempt::Refuted(technique)) => ceiling.proved = Some((value - 1, technique)),
                Ok(Attempt::Candidate(candidate)) => (allowed, ceiling.candidate) = (value, Some(candidate)),
                Err(limit) if tried == 0 => return Err(limit),
                Ok(Attempt::Open) | Err(_) => break,
            }
            tried += 1;
        }
        self.ceilings.extend(ceiling.proved.map(|proved| (sum.clone(), proved)));
        Ok(ceiling)
    }

    /// The value of a propositional formula, if a brief attempt proves it the same in every reachable marking.
    pub fn constant(&mut self, formula: &Formula, effort: &mut Effort) -> Result<Option<bool>, Limit> {
        if let Some(&value) = self.constants.get(formula) {
            return Ok(Some(value));
        }
        let theory = self.studied(0, effort)?;
        let Ok(value) = theory.net.satisfies(&theory.initial, formula) else { return Ok(None) };

        let other = if value { !formula.clone() } else { formula.clone() };
        let attempt = self.briefly(effort, |this, effort| {
            this.attempt(&other, Method::Direct, 0, REFINEMENTS / 4, effort)
        })?;
        let is_proved = matches!(attempt, Some(Attempt::Refuted(_)));
        self.constants.extend(is_proved.then(|| (formula.clone(), value)));
        Ok(is_proved.then_some(value))
    }

    /// Bounds for all places at once, from the invariants that are cheap or already known.
    pub fn ranges(&mut self, effort: &mut Effort) -> Result<Vec<Range>, Limit> {
        let theory = self.studied(8 * FIRST_STUDY, effort)?;
        theory.tighten(effort)?;
        Ok(theory.ranges.clone())
    }

    /// Whether it is proved that no place ever holds two tokens.
    pub fn prove_safe(&mut self, effort: &mut Effort) -> Result<bool, Limit> {
        let ranges = self.ranges(effort)?;
        for place in
            self.net.place_ids().filter(|place| ranges[place.index()].most.is_none_or(|most| most > 1))
        {
            // Each proof leaves an invariant behind, which bounds more places than the one that it was for.
            let crowded = Bound { view: View::of(place.0), least: 2 };
            if self.theory.as_ref().is_some_and(|theory| theory.solver.holds(!crowded)) {
                continue;
            }
            if !matches!(
                self.refute(&Formula::at_least(Linear::sum([place]), 2), effort)?,
                Attempt::Refuted(_)
            ) {
                return Ok(false);
            }
            let theory = self.studied(0, effort)?;
            theory.remember(Inequality::new([(place.0, 1)], 1));
            theory.clear(0, effort)?;
        }
        Ok(true)
    }

    /// All transitions that are proved never to fire, ascending. The cheap proofs cover the whole net, and each
    /// suspect then gets an attempt of its own while the effort lasts.
    pub fn dead_transitions(&mut self, suspects: &[TransitionId], effort: &mut Effort) -> Vec<TransitionId> {
        // What was proved before the effort ran out stands.
        _ = self.prove_dead(suspects, effort);
        let is_dead =
            |transition: &TransitionId| self.theory.as_ref().is_some_and(|t| t.is_dead[transition.index()]);
        self.net.transition_ids().filter(is_dead).collect()
    }

    fn prove_dead(&mut self, suspects: &[TransitionId], effort: &mut Effort) -> Result<(), Limit> {
        self.ranges(effort)?;
        let mut proved = 0u32;
        for &suspect in suspects {
            if !self.theory.as_ref().is_some_and(|theory| theory.is_dead[suspect.index()])
                && self.constant(&Formula::Atom(Atom::Fireable(vec![suspect])), effort)? == Some(false)
            {
                let theory = self.studied(0, effort)?;
                theory.is_dead[suspect.index()] = true;
                proved += 1;
                if proved.is_power_of_two() {
                    theory.tighten(effort)?;
                }
            }
        }
        self.ranges(effort).map(drop)
    }
}
