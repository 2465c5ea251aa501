//! The explicit searches and the unfolding, as techniques of a case.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use netfold_explicit::ltl::{Checker, Options};
use netfold_explicit::stubborn::Relations;
use netfold_explicit::{ctl, reach};
use netfold_kernel::System;
use netfold_model::{Answer, Budget, Global, Limit, Outcome, Query};

use crate::{Case, Claim, Seat};

/// The weight of what all searches of a net wait for.
const PREPARING: f64 = 0.5;

/// A prefix that is not complete by then seldom becomes so.
const UNFOLDING_HALF_LIFE: Duration = Duration::from_millis(200);

/// What the searches of one net share. It is made when the first needs it.
#[derive(Default)]
pub struct Searches(OnceLock<Option<Prepared>>);

type Prepared = (Arc<dyn System>, Option<Relations>);

/// Passes on a lack of memory, which the scheduler can mend.
pub fn settle(case: &Case, at: usize, answer: Answer) -> Result<(), Limit> {
    if let Outcome::Unknown(limit) = answer.outcome {
        return Err(limit);
    }
    case.answer(at, answer);
    Ok(())
}

impl Searches {
    /// Nobody holds a seat while waiting for this.
    fn prepared(&self, case: &Case) -> Option<(Arc<dyn System>, Option<&Relations>)> {
        let prepared = self.0.get_or_init(|| {
            let seat = case.seat(case.claim(PREPARING, &case.open(|_| true)));
            let system = netfold_kernel::net_system(case.net, &seat.budget).ok()?;
            Some((system, case.setting.stubborn_sets.then(|| Relations::new(case.net)).flatten()))
        });
        prepared.as_ref().map(|(system, relations)| (system.clone(), relations.as_ref()))
    }

    /// One breadth-first search for all the questions about single markings, unless the caller runs it.
    pub fn together(&self, case: &Case, weight: f64) {
        if !case.is_searched {
            self.survey(case, &case.open(reach::accepts), weight, true);
        }
    }

    /// One graph for all the CTL formulas, unless the caller builds it.
    pub fn branching(&self, case: &Case, weight: f64) {
        let some = case.open(|query| matches!(query, Query::Ctl(_)) && !case.is_searched);
        self.exhaust(case, &some, &case.claim(weight, &some), |some, system, _, budget| {
            let formulas = some.iter().filter_map(|&at| {
                if let Query::Ctl(formula) = case.query(at) { Some(formula) } else { None }
            });
            let ended = OnceLock::new();
            ctl::check(system, &formulas.collect::<Vec<_>>(), budget, &|at, answer| {
                settle(case, some[at], answer).unwrap_or_else(|limit| drop(ended.set(limit)));
            });
            ended.into_inner().map_or(Ok(()), Err)
        });
    }

    /// A search for one question, where it sees less than one for all of them.
    pub fn alone(&self, case: &Case, at: usize, weight: f64) {
        let claim = &case.claim(weight, &[at]);
        match case.query(at) {
            Query::Ltl(formula) => self.exhaust(case, &[at], claim, |_, system, relations, budget| {
                let options = Options { relations, seed: case.setting.seed, ..Options::default() };
                settle(case, at, Checker { model: &**case.net, system, options }.ltl(formula, budget))
            }),
            Query::Global(Global::Live) if !case.is_searched => {
                self.exhaust(case, &[at], claim, |_, system, _, budget| {
                    settle(case, at, ctl::liveness(system, case.net.transitions().len(), budget))
                })
            }
            Query::Reachable(_) | Query::Invariant(_)
                if case.setting.stubborn_sets && case.open(reach::accepts).len() > 1 =>
            {
                self.survey(case, &[at], weight, false);
            }
            _ => {}
        }
    }

    /// Runs a search that stores what it visits, on those of some questions that are still open.
    fn exhaust(
        &self,
        case: &Case,
        some: &[usize],
        claim: &Claim,
        search: impl Fn(&[usize], Arc<dyn System>, Option<&Relations>, &Budget) -> Result<(), Limit>,
    ) {
        let open = || some.iter().copied().filter(|&at| case.is_open(at)).collect::<Vec<_>>();
        let Some((system, relations)) = open().first().and_then(|_| self.prepared(case)) else { return };
        let search = |seat: &Seat| search(&open(), system.clone(), relations, &seat.budget);
        case.setting.scheduler.hungry(case.setting.budget, claim, search).ok();
    }

    fn survey(&self, case: &Case, some: &[usize], weight: f64, is_wide: bool) {
        let threads = if is_wide { case.setting.budget.threads().div_ceil(2) } else { 1 };
        self.exhaust(
            case,
            some,
            &Claim { threads, ..case.claim(weight, some) },
            |some, system, relations, budget| {
                let task = reach::Task {
                    queries: &case.queries(some),
                    transition_count: case.net.transitions().len(),
                    pumps: Some(&|run, sum, effort| reach::find_pump(&**case.net, run, sum, effort)),
                    token_maxima: false,
                    gives_up_if_unbounded: false,
                    on_answer: &|at, answer| case.answer(some[at], answer),
                };
                reach::survey_reduced(system, task, relations, budget)?.coverage.map(drop)
            },
        );
    }
}

impl Case<'_> {
    /// Answers questions about single markings on a prefix of the unfolding.
    pub(crate) fn by_unfolding(&self, weight: f64) {
        let open = self.open(reach::accepts);
        let is_safe_at_first = self.net.places().iter().all(|place| place.initial <= 1);
        if open.is_empty() || !is_safe_at_first {
            return;
        }
        let claim = self.claim(weight, &open).fading(UNFOLDING_HALF_LIFE);
        let unfold = |seat: &Seat| {
            let report = &mut |at: usize, answer| self.answer(open[at], answer);
            netfold_unfolding::check(self.net, &self.queries(&open), &seat.budget, report);
            Ok(())
        };
        self.setting.scheduler.sharing(self.setting.budget, &claim, unfold).ok();
    }
}
