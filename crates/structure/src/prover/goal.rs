//! A set of markings as conjunctions and disjunctions of bounds.

use foldhash::HashMap;
use netfold_model::net::Touch;
use netfold_model::{Atom, Formula, Limit, Linear, Tokens, TransitionId};

use super::pairs::tokens_left;
use super::theory::Theory;
use crate::Effort;
use crate::linear::bounds::{Bound, View, common_divisor};

/// The most transitions above one whose priority is taken into account.
const MAX_OUTRANKING: usize = 64;

/// The most bounds in the copies of a goal that describe the marking before it.
const MAX_COPIED: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    Bound(Bound),
    All(Vec<Goal>),
    Any(Vec<Goal>),
}

impl Goal {
    pub const TRUE: Self = Self::All(Vec::new());
    pub const FALSE: Self = Self::Any(Vec::new());

    pub fn junction(is_all: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Self::All(inner) if is_all => flat.extend(inner),
                Self::Any(inner) if !is_all => flat.extend(inner),
                Self::All(ref inner) | Self::Any(ref inner) if inner.is_empty() => return part,
                part => flat.push(part),
            }
        }
        flat.sort_unstable();
        flat.dedup();
        match flat.len() {
            1 => flat.remove(0),
            _ if is_all => Self::All(flat),
            _ => Self::Any(flat),
        }
    }

    /// Adds bounds that pass the test and imply the goal, and says whether there are such.
    pub fn implicant(&self, holds: &impl Fn(Bound) -> bool, bounds: &mut Vec<Bound>) -> bool {
        let before = bounds.len();
        let is_implied = match self {
            Self::Bound(bound) => {
                bounds.push(*bound);
                holds(*bound)
            }
            Self::All(parts) => parts.iter().all(|part| part.implicant(holds, bounds)),
            Self::Any(parts) => parts.iter().any(|part| part.implicant(holds, bounds)),
        };
        if !is_implied {
            bounds.truncate(before);
        }
        is_implied
    }

    fn collect_bounds(&self, bounds: &mut Vec<Bound>) {
        match self {
            Self::Bound(bound) => bounds.push(*bound),
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|part| part.collect_bounds(bounds)),
        }
    }
}

/// Turns formulas into goals, before anything but invariants is given to the solver.
pub struct Translator<'t, 'a> {
    theory: &'t mut Theory<'a>,
    steps: usize,
    /// False once a part was too hard to express, and was taken for true.
    is_exact: bool,
}

impl<'t, 'a> Translator<'t, 'a> {
    pub fn new(theory: &'t mut Theory<'a>) -> Self {
        Self { theory, steps: 0, is_exact: true }
    }

    /// A goal that includes each reachable marking in which a propositional formula has this value.
    pub fn goal(&mut self, formula: &Formula, value: bool, effort: &mut Effort) -> Result<Goal, Limit> {
        effort.spend(16 + std::mem::take(&mut self.steps))?;
        Ok(match formula {
            Formula::Const(constant) => Goal::junction(*constant == value, []),
            Formula::Not(inner) => self.goal(inner, !value, effort)?,
            Formula::And(parts) | Formula::Or(parts) => {
                let goals = parts.iter().map(|part| self.goal(part, value, effort));
                Goal::junction(
                    matches!(formula, Formula::And(_)) == value,
                    goals.collect::<Result<Vec<_>, _>>()?,
                )
            }
            Formula::Atom(Atom::AtMost(sum, limit)) => self.comparison(sum, *limit, value),
            Formula::Atom(Atom::Deadlock) => {
                let transitions = self.theory.net.transition_ids();
                Goal::junction(value, transitions.map(|transition| self.enabled(transition, !value)))
            }
            Formula::Atom(Atom::Fireable(some)) => {
                let goals = some.iter().map(|&transition| {
                    effort.spend(std::mem::take(&mut self.steps)).map(|()| self.fireable(transition, value))
                });
                Goal::junction(!value, goals.collect::<Result<Vec<_>, _>>()?)
            }
            _ => self.unknown(),
        })
    }

    fn unknown(&mut self) -> Goal {
        self.is_exact = false;
        Goal::TRUE
    }

    /// `view >= least` has this value.
    fn bound(&mut self, view: View, least: i128, value: bool) -> Goal {
        self.steps += 64;
        let Some(bound) = Bound::new(view, least).map(|bound| if value { bound } else { !bound }) else {
            return self.unknown();
        };
        match (self.theory.solver.holds(bound), self.theory.solver.holds(!bound)) {
            (true, _) => Goal::TRUE,
            (_, true) => Goal::FALSE,
            _ => Goal::Bound(bound),
        }
    }

    /// A sum that has terms, as a view and a positive factor.
    pub fn view(&mut self, sum: &Linear) -> Option<(View, i128)> {
        let first = sum.terms().first()?;
        let factor = common_divisor(sum.terms().iter().map(|term| term.1.into()));
        let divisor = factor as i64 * first.1.signum();
        let variable = match sum.terms() {
            [_] => first.0.0,
            terms => {
                self.theory.sum(terms.iter().map(|term| (term.0.0, term.1 / divisor)).collect(), None)?
            }
        };
        self.steps += 256 * sum.terms().len();
        Some((View::signed(variable, divisor.into()), factor))
    }

    fn comparison(&mut self, sum: &Linear, limit: i128, value: bool) -> Goal {
        match self.view(sum) {
            Some((view, factor)) => self.bound(view, limit.div_euclid(factor).saturating_add(1), !value),
            None if sum.terms().is_empty() => Goal::junction((limit >= 0) == value, []),
            None => self.unknown(),
        }
    }

    /// `least <= tokens < below` has this value.
    fn within(&mut self, touch: &Touch, least: Tokens, below: Tokens, value: bool) -> Goal {
        let view = View::of(touch.place.0);
        let least = self.bound(view, least.into(), value);
        if below == Tokens::MAX {
            least
        } else {
            Goal::junction(value, [least, self.bound(view, below.into(), !value)])
        }
    }

    fn enabled(&mut self, transition: TransitionId, value: bool) -> Goal {
        if self.theory.is_dead[transition.index()] {
            return Goal::junction(!value, []);
        }
        let tests = (0..self.theory.touches[transition.index()].len()).map(|at| {
            let touch = self.theory.touches[transition.index()][at];
            self.within(&touch, touch.at_least, touch.below, value)
        });
        Goal::junction(value, tests)
    }

    fn fireable(&mut self, transition: TransitionId, value: bool) -> Goal {
        let above = self.theory.net.priorities().above(transition);
        self.steps += above.len();
        let mut parts = vec![self.enabled(transition, value)];
        if above.len() > MAX_OUTRANKING {
            parts.push(self.unknown());
        } else {
            parts.extend(above.into_iter().map(|higher| self.enabled(higher, !value)));
        }
        Goal::junction(value, parts)
    }

    /// What holds in the first marking of a run that is in the goal, unless that is the initial one: a
    /// transition has just fired, and the marking before it was outside the goal.
    pub fn entry(&mut self, goal: &Goal, effort: &mut Effort) -> Result<Option<Goal>, Limit> {
        if !self.is_exact {
            return Ok(None);
        }
        let mut bounds = Vec::new();
        goal.collect_bounds(&mut bounds);
        let mut views: Vec<_> = bounds.iter().map(|bound| bound.view).collect();
        views.sort_unstable();
        views.dedup();
        let mut changes = vec![Vec::new(); self.theory.effects.height()];
        for &view in &views {
            for &(column, weight) in self.theory.simplex.definition(view.variable()) {
                changes[column as usize].push((view, weight * view.sign()));
            }
        }
        // The columns that lead towards the goal, by what they do to its variables, if that is known.
        let (mut groups, mut group_of) = (Vec::new(), HashMap::default());
        for (column, change) in changes.iter().enumerate().take(self.theory.members.len()) {
            let resets = self.theory.resetting_columns.binary_search(&(column as u32)).is_ok();
            if resets || change.iter().any(|entry| entry.1 > 0) {
                let change = Some(&change[..]).filter(|_| !resets);
                let group = *group_of.entry(change).or_insert(groups.len());
                if group == groups.len() {
                    groups.push((change, Vec::new()));
                }
                groups[group].1.push(column);
            }
        }
        let is_small = groups.len() * bounds.len() <= MAX_COPIED;
        let mut options = Vec::new();
        for (change, columns) in groups {
            let before = change.filter(|_| is_small).map_or(Goal::TRUE, |change| self.outside(goal, change));
            let fired = Goal::junction(false, columns.into_iter().map(|column| self.just_fired(column)));
            options.push(Goal::junction(true, [before, fired]));
            effort.spend(std::mem::take(&mut self.steps))?;
        }
        Ok(Some(Goal::junction(false, options)))
    }

    /// The goal was missed before its views changed by so much.
    fn outside(&mut self, goal: &Goal, change: &[(View, i64)]) -> Goal {
        match goal {
            Goal::Bound(Bound { view, least }) => {
                let change = change.binary_search_by_key(view, |entry| entry.0).map_or(0, |at| change[at].1);
                self.bound(*view, i128::from(*least) + i128::from(change), false)
            }
            Goal::All(parts) | Goal::Any(parts) => Goal::junction(
                matches!(goal, Goal::Any(_)),
                parts.iter().map(|part| self.outside(part, change)),
            ),
        }
    }

    fn just_fired(&mut self, column: usize) -> Goal {
        let counted = self.bound(View::of(self.theory.firings(column)), 1, true);
        let members = self.theory.members[column].clone().into_iter().map(|transition| {
            let traces = self.theory.touches[transition.index()].clone().into_iter().map(|touch| {
                let is_open = !touch.is_inhibited() && !touch.reset;
                let below = if is_open { Tokens::MAX } else { touch.apply(touch.below - 1) + 1 };
                self.within(&touch, tokens_left(&touch), below, true)
            });
            Goal::junction(true, traces)
        });
        Goal::junction(true, [counted, Goal::junction(false, members)])
    }
}
