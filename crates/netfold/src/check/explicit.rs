//! Questions about single markings, on the breadth-first search.

use netfold_explicit::reach::{self, Survey, Task};
use netfold_explicit::stubborn::Relations;
use netfold_model::{Answer, Budget, Limit, Outcome, Query};

use super::Job;
use crate::Model;
use crate::model::with_semantics;

/// What a survey of a model is asked for, besides answers.
#[derive(Clone, Copy, Default)]
pub struct Extras<'a> {
    pub relations: Option<&'a Relations>,
    pub token_maxima: bool,
    pub gives_up_if_unbounded: bool,
}

/// Runs one search for all the queries.
pub fn survey(
    model: &Model,
    queries: &[Query],
    extras: Extras,
    budget: &Budget,
    on_answer: &(dyn Fn(usize, Answer) + Sync),
) -> Result<Survey, Limit> {
    let task = Task {
        queries,
        transition_count: model.transition_count(),
        pumps: Some(
            &|run, sum, effort| with_semantics!(model, net => reach::find_pump(net, run, sum, effort)),
        ),
        token_maxima: extras.token_maxima,
        gives_up_if_unbounded: extras.gives_up_if_unbounded,
        on_answer,
    };
    reach::survey_reduced(model.system(budget)?, task, extras.relations, budget)
}

/// Answers the job's open reachability, bound and standard queries.
pub fn answer_reachability(job: &Job<'_>) {
    let (indexes, queries): (Vec<_>, Vec<_>) = job.open(reach::accepts).into_iter().unzip();
    if queries.is_empty() {
        return;
    }
    let relations = queries.iter().any(|query| query.target().is_some()).then(|| job.relations()).flatten();
    let extras = Extras { relations, gives_up_if_unbounded: job.is_standard, ..Extras::default() };
    let survey =
        survey(job.model, &queries, extras, job.budget, &|at, answer| job.answer(indexes[at], answer));
    if let Err(limit) = survey.map(|survey| job.note_findings(&survey)) {
        for index in indexes {
            job.answer(index, Answer::new("explicit", Outcome::Unknown(limit.clone())));
        }
    }
}
