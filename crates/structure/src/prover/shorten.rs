//! Temporal operators that the net's behaviour makes needless.
//!
//! If no step leads into a set of markings, it is reached only from within. If every run ends, whatever holds
//! at the end of a run holds finally, and whatever finally holds for good holds at the end.

use netfold_model::{Formula, Query};

use super::rewrite::{
    DEADLOCK, Paths, as_formula, holds_earlier, junction, negated, operator, sorted, when_dead,
};
use super::{Attempt, Method, Prover, REFINEMENTS, rewrite};
use crate::Effort;

impl Prover<'_> {
    /// A query with the same answer and fewer temporal operators, as far as the effort is enough to prove it.
    pub fn shorten(&mut self, query: &Query, effort: &mut Effort) -> Query {
        let Some(formula) = as_formula(query).filter(|_| query.target().is_none()) else {
            return query.clone();
        };
        let always_ends = self.briefly(effort, Self::always_ends) == Ok(Some(true));
        let shorter = match (Shortener { prover: self, always_ends, effort }).shorten(&formula) {
            Formula::Finally(goal)
                if always_ends && matches!(&*goal, Formula::And(all) if all.contains(&DEADLOCK)) =>
            {
                Formula::Globally(Box::new(junction(false, vec![!DEADLOCK, when_dead(&goal)])))
            }
            shorter => shorter,
        };
        rewrite(&sorted(query, shorter), self.net, |_| None)
    }
}

struct Shortener<'s, 'a, 'e> {
    prover: &'s mut Prover<'a>,
    always_ends: bool,
    effort: &'s mut Effort<'e>,
}

impl Shortener<'_, '_, '_> {
    fn shorten(&mut self, formula: &Formula) -> Formula {
        match (formula, operator(formula)) {
            (Formula::Not(inner), _) => negated(&self.shorten(inner)),
            (Formula::And(parts) | Formula::Or(parts), _) => junction(
                matches!(formula, Formula::And(_)),
                parts.iter().map(|part| self.shorten(part)).collect(),
            ),
            (_, Some((paths, Formula::Next(a)))) => paths.over(Formula::Next(Box::new(self.shorten(a)))),
            (_, Some((paths, Formula::Finally(a)))) => {
                let goal = self.shorten(a);
                self.finally(paths, goal)
            }
            (_, Some((paths, Formula::Globally(a)))) => {
                let goal = negated(&self.shorten(a));
                negated(&self.finally(paths.dual(), goal))
            }
            (_, Some((paths, Formula::Until(a, b)))) => match self.shorten(b) {
                goal if self.is_never_entered(&goal) => goal,
                goal => paths.over(Formula::Until(Box::new(self.shorten(a)), Box::new(goal))),
            },
            _ => formula.clone(),
        }
    }

    fn finally(&mut self, paths: Paths, goal: Formula) -> Formula {
        if self.is_never_entered(&goal) {
            return goal;
        }
        if self.always_ends {
            let at_the_end = when_dead(&goal);
            let ends_well = junction(false, vec![!DEADLOCK, at_the_end.clone()]);
            if self.prover.constant(&ends_well, self.effort) == Ok(Some(true)) {
                return Formula::Const(true);
            }
            let lasts = !goal.is_propositional() && holds_earlier(&negated(&goal));
            match (paths, operator(&goal)) {
                (Paths::All | Paths::Linear, _) if lasts => {
                    return paths.over(Formula::Globally(Box::new(ends_well)));
                }
                (Paths::Exists, inner) if lasts || matches!(inner, Some((_, Formula::Globally(_)))) => {
                    return paths
                        .over(Formula::Finally(Box::new(junction(true, vec![DEADLOCK, at_the_end]))));
                }
                _ => {}
            }
        }
        paths.over(Formula::Finally(Box::new(goal)))
    }

    fn is_never_entered(&mut self, formula: &Formula) -> bool {
        let enter = |prover: &mut Prover, effort: &mut Effort| {
            Method::Inductive.apply(prover.studied(0, effort)?, formula, 0, REFINEMENTS / 8, effort)
        };
        formula.is_propositional()
            && matches!(self.prover.briefly(self.effort, enter), Ok(Some(Attempt::Refuted(_))))
    }
}
