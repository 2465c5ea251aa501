//! One breadth-first search that counts the state space and answers any number of questions about single
//! markings, stopping once all are decided.

mod breadth;
mod condition;
mod frontier;
mod goals;
mod inquiry;
mod random_run;
mod tally;
mod wander;
mod watcher;

use std::sync::Arc;

use netfold_kernel::System;
use netfold_model::{Answer, Budget, Limit, Query};

pub use breadth::{Coverage, Search, Visitor};
pub use inquiry::{Atlas, Inquiry};
pub use netfold_model::{PumpFinder, find_pump};
pub use random_run::random_run;
pub use tally::{Sighting, Tally};
pub use wander::wander;
pub use watcher::Watcher;

use crate::stubborn::Relations;
use goals::Goals;

/// What a [`survey`] is to find out.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    /// The questions, each of which passes [`accepts`].
    pub queries: &'a [Query],
    /// The number of transitions of the model.
    pub transition_count: usize,
    /// Looks for a pump in a run. Without it no net is found unbounded.
    pub pumps: Option<&'a PumpFinder<'a>>,
    /// Whether to find the most tokens on a place and in a marking.
    pub token_maxima: bool,
    /// Whether to give up on the other questions soon after the net is found unbounded.
    pub gives_up_if_unbounded: bool,
    /// Receives the answer to each query once, by its position, as soon as it is known.
    pub on_answer: &'a (dyn Fn(usize, Answer) + Sync),
}

/// What a [`survey`] saw.
pub struct Survey {
    /// The search, which can still give traces.
    pub search: Search,
    /// The counts so far.
    pub tally: Tally,
    /// How far the search went.
    pub coverage: Result<Coverage, Limit>,
}

/// Whether [`survey`] can answer the query.
pub fn accepts(query: &Query) -> bool {
    goals::Goal::of(query).is_some()
}

/// Searches until every query is decided, or the state space or the budget ends.
pub fn survey(system: Arc<dyn System>, task: Task<'_>, budget: &Budget) -> Result<Survey, Limit> {
    survey_reduced(system, task, None, budget)
}

/// Like [`survey`]. Given the net's relations, it uses stubborn sets whenever all open queries ask for a marking,
/// and the tally then counts only what was visited.
pub fn survey_reduced(
    system: Arc<dyn System>,
    task: Task<'_>,
    relations: Option<&Relations>,
    budget: &Budget,
) -> Result<Survey, Limit> {
    Ok(survey_with(system, task, relations, budget, || ())?.0)
}

/// Like [`survey_reduced`], with one more visitor on each thread, and gives those visitors back.
pub(crate) fn survey_with<V: Visitor>(
    system: Arc<dyn System>,
    task: Task<'_>,
    relations: Option<&Relations>,
    budget: &Budget,
    new_visitor: impl Fn() -> V + Sync,
) -> Result<(Survey, Vec<V>), Limit> {
    let search = Search::new(system, budget)?;
    let goals = Goals::new(&search, task, relations);
    let (pairs, coverage) = search.sweep(|| (Watcher::new(&goals, relations), new_visitor()));
    let (watchers, visitors): (Vec<_>, _) = pairs.into_iter().unzip();
    let tally = watchers.into_iter().map(Watcher::into_tally).fold(Tally::default(), Tally::merged);
    goals.conclude(&coverage, &tally);
    Ok((Survey { search, tally, coverage }, visitors))
}
