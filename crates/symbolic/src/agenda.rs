//! Many queries on one diagram, so that a hard one does not hold up the easy ones.
//!
//! The open queries take turns in slices of time that grow. Little is lost at the end of a slice, since the
//! forest's caches outlive it. The search for a run has a limit of its own, and its failure costs no verdict.

use std::collections::VecDeque;
use std::time::Duration;

use netfold_model::{Answer, Budget, Formula, Global, Limit, Outcome, Query};

use crate::forest::Node;
use crate::reachable::Reachable;
use crate::witness::Walk;
use crate::{Diagram, Result};

const FIRST_SLICE: Duration = Duration::from_micros(if cfg!(test) { 1 } else { 30_000 });
const SLICE_GROWTH: u32 = 3;

/// Without a time limit, a run is looked for this long, or as long as all work before it took.
const RUN_PATIENCE: Duration = Duration::from_secs(20);

/// What a run could show about an answer.
pub enum Lead<'a> {
    Nothing,
    /// That a marking of this set is reachable.
    Into(Node),
    /// Why this formula of CTL has its value.
    Along(&'a Formula),
}

/// Whether [`Diagram::check`] can answer the query: all but LTL and soundness.
pub fn accepts(query: &Query) -> bool {
    !matches!(query, Query::Ltl(_) | Query::FluentLtl(_) | Query::Global(Global::Sound))
}

impl Diagram<'_> {
    /// Answers the queries, each of which passes [`accepts`], for as long as each is wanted. Each answer is passed
    /// on with the query's position as soon as it is known; those that the limit leaves open are not.
    pub fn check(
        &mut self,
        queries: &[Query],
        is_wanted: &dyn Fn(usize) -> bool,
        with_runs: bool,
        budget: &Budget,
        on_answer: &dyn Fn(usize, Answer),
    ) -> std::result::Result<(), Limit> {
        let reachable = &mut self.0;
        // Fixpoints can take long, so the other queries go first.
        let mut open: Vec<_> = (0..queries.len()).collect();
        open.sort_by_key(|&at| matches!(queries[at], Query::Ctl(_) | Query::Global(Global::Live)));
        let (mut open, mut outcome) =
            (VecDeque::from_iter(open.into_iter().map(|at| (at, FIRST_SLICE))), Ok(()));
        while let Some((at, slice)) = {
            open.retain(|&(at, _)| is_wanted(at));
            open.pop_front()
        } {
            reachable.forest.budget =
                budget.clone().with_timeout(if open.is_empty() { Duration::MAX } else { slice });
            match reachable.answer(&queries[at]) {
                Ok((answer, _)) if !with_runs => on_answer(at, answer),
                Ok((answer, lead)) => {
                    reachable.forest.budget =
                        budget.clone().with_timeout(time_for_run(budget, open.len() + 1));
                    on_answer(at, reachable.with_run(answer, lead));
                }
                Err(limit) if *limit == Limit::Memory => {
                    reachable.shed();
                    outcome = Err(*limit);
                }
                Err(limit) if *limit == Limit::Time && !budget.has_ended() => {
                    open.push_back((at, slice.saturating_mul(SLICE_GROWTH)));
                }
                Err(limit) => return Err(*limit),
            }
            reachable.release();
        }
        outcome
    }
}

/// The last query gets what is left, and any other half of an equal share.
fn time_for_run(budget: &Budget, waiting: usize) -> Duration {
    let share = |left: Duration| left.div_f64((2 * waiting - 1) as f64);
    budget.remaining().map_or(RUN_PATIENCE.max(budget.elapsed()), share)
}

impl Reachable<'_> {
    fn with_run(&mut self, answer: Answer, lead: Lead) -> Answer {
        let run: Result<_> = match lead {
            Lead::Nothing => Ok(None),
            Lead::Into(set) => {
                let mut walk = Walk::new(self.net);
                self.walk_into(self.all, set, &mut walk).map(|()| Some(walk.trace))
            }
            Lead::Along(formula) => self.explain(formula, answer.outcome == Outcome::Verdict(true)),
        };
        match run {
            Ok(None) => answer,
            // A run speaks for itself, unless the reason tells what it does to some transitions.
            Ok(Some(run)) if answer.transitions.is_empty() => {
                Answer { reason: None, ..answer.with_trace(run) }
            }
            Ok(Some(run)) => answer.with_trace(run).because("after this run, a transition never fires again"),
            Err(limit) => {
                if *limit == Limit::Memory {
                    self.shed();
                }
                answer.because("decided on the diagram, but no run that shows it was found within the limits")
            }
        }
    }
}
