//! The search for a solution of the state equation within a goal.
//!
//! The solver picks a part of each disjunction, and only then is the simplex asked. A refutation from it becomes
//! a conflict; a solution is refined until it is integral and looks like a run.

use netfold_model::Limit;

use super::goal::Goal;
use super::solver::Lattice;
use super::theory::Theory;
use super::{Attempt, Candidate, Technique};
use crate::Effort;
use crate::linear::bounds::{Bound, Inequality, View};
use crate::linear::revised::{Outcome, TOLERANCE, noise};

/// The conflicts before the first restart.
const FIRST_RESTART: usize = 100;

/// A disjunction: if the switch is on, one of the options holds. Those of switches come with a guess at how far
/// they are from the initial marking.
struct Choice {
    switch: Option<Bound>,
    options: Vec<(Bound, f64)>,
}

pub struct Search<'t, 'a> {
    pub theory: &'t mut Theory<'a>,
    /// Each comes before those inside its options.
    choices: Vec<Choice>,
    /// For each level of decisions, a number of choices that are all made.
    made: Vec<usize>,
    seed: u64,
    technique: Technique,
    /// The latest solution.
    pub candidate: Option<Candidate>,
}

impl<'t, 'a> Search<'t, 'a> {
    pub fn new(theory: &'t mut Theory<'a>, seed: u64) -> Self {
        Self {
            theory,
            choices: Vec::new(),
            made: Vec::new(),
            seed,
            technique: Technique::Invariants,
            candidate: None,
        }
    }

    pub fn require(&mut self, goal: &Goal, effort: &mut Effort) -> Result<(), Limit> {
        self.made.clear();
        self.encode(None, goal, effort).map(drop)
    }

    /// Requires a goal if a switch is on, and gives its distance from the last solution.
    fn encode(&mut self, switch: Option<Bound>, goal: &Goal, effort: &mut Effort) -> Result<f64, Limit> {
        let off = switch.map(|switch| !switch);
        effort.spend(128)?;
        match goal {
            Goal::Bound(bound) => {
                let distance = self.theory.solver.distance(*bound);
                self.theory.solver.add_clause(off.into_iter().chain([*bound]).collect());
                Ok(distance)
            }
            Goal::All(parts) => parts.iter().map(|part| self.encode(switch, part, effort)).sum(),
            Goal::Any(parts) => {
                let at = self.choices.len();
                self.choices.push(Choice { switch, options: Vec::new() });
                let options =
                    parts.iter().map(|part| self.option(part, effort)).collect::<Result<Vec<_>, _>>()?;
                self.theory.solver.add_clause(options.iter().map(|option| option.0).chain(off).collect());
                let distance = options.iter().map(|&option| self.cost(option)).fold(f64::INFINITY, f64::min);
                self.choices[at].options = options;
                Ok(distance)
            }
        }
    }

    /// A bound that implies the goal, and what a unit of distance from it counts as.
    pub fn option(&mut self, goal: &Goal, effort: &mut Effort) -> Result<(Bound, f64), Limit> {
        if let Goal::Bound(bound) = goal {
            return Ok((*bound, 1.0));
        }
        let switch = Bound::positive(self.theory.solver.variable(Lattice::INTEGERS));
        Ok((switch, self.encode(Some(switch), goal, effort)?))
    }

    fn cost(&self, (bound, scale): (Bound, f64)) -> f64 {
        let chance = noise(self.seed, bound.view.index() as u64);
        let distance = self.theory.solver.distance(bound) * scale;
        if self.seed == 0 { distance + 0.01 * chance } else { (distance + 1.0) * (0.1 + chance) }
    }

    /// The nearest option of the first choice that is still to be made.
    fn next_choice(&mut self, effort: &mut Effort) -> Result<Option<Bound>, Limit> {
        let solver = &self.theory.solver;
        let first = self.made.last().copied().unwrap_or(0);
        let is_open = |choice: &Choice| {
            choice.switch.is_none_or(|switch| solver.holds(switch))
                && !choice.options.iter().any(|option| solver.holds(option.0))
        };
        let at = first + self.choices[first..].iter().take_while(|choice| !is_open(choice)).count();
        self.made.resize(solver.level(), first);
        self.made.push(at);
        let options = self.choices.get(at).map_or(&[][..], |choice| &choice.options);
        effort.spend(4 * (at - first + options.len()))?;
        let possible = options.iter().filter(|option| !solver.holds(!option.0));
        Ok(possible.min_by_key(|&&option| self.cost(option).to_bits()).map(|option| option.0))
    }

    /// Takes back all decisions, and makes these. False if propagation refutes them.
    pub fn assume(&mut self, assumed: &[Bound], effort: &mut Effort) -> Result<bool, Limit> {
        self.theory.solver.backtrack(0);
        self.made.clear();
        self.settle(assumed, effort)
    }

    /// Propagates, and makes again the assumptions that a conflict took back.
    fn settle(&mut self, assumed: &[Bound], effort: &mut Effort) -> Result<bool, Limit> {
        while self.theory.solver.settle(effort)? {
            let solver = &mut self.theory.solver;
            self.made.truncate(solver.level() + 1);
            effort.spend(assumed.len())?;
            if assumed.iter().any(|&bound| solver.holds(!bound)) {
                break;
            }
            let Some(&open) = assumed.iter().find(|&&bound| !solver.holds(bound)) else { return Ok(true) };
            solver.decide(open);
        }
        Ok(false)
    }

    /// Searches until the goal is refuted, or a solution is flawless or was refined this many times.
    /// No decision stands but those of [`Self::assume`].
    pub fn run(
        &mut self,
        assumed: &[Bound],
        mut refinements: u32,
        effort: &mut Effort,
    ) -> Result<Attempt, Limit> {
        let mut restart_at = self.theory.solver.learnt_clauses() + FIRST_RESTART;
        while self.settle(assumed, effort)? {
            if self.theory.solver.learnt_clauses() >= restart_at {
                restart_at += FIRST_RESTART + restart_at / 8;
                self.theory.solver.backtrack(0);
                continue;
            }

            if let Some(choice) = self.next_choice(effort)? {
                let mut steps = 16;
                let decision = self.theory.solver.suggestion(&mut steps).unwrap_or(choice);
                effort.spend(steps)?;
                self.theory.solver.decide(decision);
                continue;
            }
            self.technique = self.technique.max(Technique::Equation);
            match self.theory.simplex.solve(self.theory.solver.lower_bounds(), effort)? {
                Outcome::Unclear => {
                    return Ok(self.candidate.clone().map_or(Attempt::Open, Attempt::Candidate));
                }
                Outcome::Infeasible(proof) => {
                    let conflict = self.theory.solver.violation(&proof);
                    effort.spend(self.theory.solver.learn(conflict) + 32 * proof.terms.len())?;
                    self.theory.generalise(&proof);
                }
                Outcome::Feasible => {
                    let Theory { simplex, solver, .. } = &mut *self.theory;
                    simplex
                        .variables()
                        .for_each(|at| solver.hints[at as usize] = simplex.values[at as usize]);
                    let candidate = self.theory.candidate();
                    self.candidate = Some(candidate.clone());
                    if refinements == 0 || !self.refine(effort)? {
                        return Ok(Attempt::Candidate(candidate));
                    }
                    refinements -= 1;
                }
            }
        }
        Ok(Attempt::Refuted(self.technique))
    }

    /// Rules out the simplex's solution, if it has a flaw.
    fn refine(&mut self, effort: &mut Effort) -> Result<bool, Limit> {
        effort.spend(4 * self.theory.size)?;
        let mut has_trap = false;
        for trap in self.theory.emptied_traps() {
            let marked =
                Inequality::new(trap.iter().map(|&place| (place, -1)), -1).expect("the weights are small");
            if self.theory.sum(trap.into_iter().map(|place| (place, 1)).collect(), Some(1)).is_some() {
                self.theory.remember(Some(marked.clone()));
                self.theory.solver.add_inequality(marked);
                (self.technique, has_trap) = (self.technique.max(Technique::Traps), true);
            }
        }
        if has_trap {
            return Ok(true);
        }
        if let Some(branch) = self.theory.clashing_place().map(Bound::positive).or_else(|| self.fraction()) {
            let is_open = !self.theory.solver.holds(branch) && !self.theory.solver.holds(!branch);
            if is_open {
                self.theory.solver.decide(branch);
            }
            return Ok(is_open);
        }
        let Some((waiters, starters)) = self.theory.missing_cause() else { return Ok(false) };
        let fires = |column: usize| Bound::positive(self.theory.firings(column));
        let idle = Goal::junction(true, waiters.into_iter().map(|column| Goal::Bound(!fires(column))));
        let started = starters.into_iter().map(|column| Goal::Bound(fires(column)));
        let goal = Goal::junction(false, started.chain([idle]));
        self.technique = self.technique.max(Technique::Causality);
        self.require(&goal, effort)?;
        Ok(true)
    }

    /// A bound that cuts off a value which is no integer: a place's if there is one, else a column's.
    fn fraction(&self) -> Option<Bound> {
        let values = &self.theory.simplex.values;
        let gap = |variable: u32| (values[variable as usize] - values[variable as usize].round()).abs();
        let fractional = self.theory.simplex.variables().filter(|&variable| gap(variable) > 10.0 * TOLERANCE);
        let variable = fractional.max_by_key(|&at| (at < self.theory.places(), gap(at).to_bits()))?;
        let value = values[variable as usize];
        let up = Bound::new(View::of(variable), value.ceil() as i128)?;
        Some(if value.round() > value { up } else { !up })
    }
}
