//! Questions about single markings, on the breadth-first search.

use std::sync::Mutex;

use netfold_explicit::ENGINE;
use netfold_explicit::reach::{self, Survey, Task};
use netfold_explicit::stubborn::Relations;
use netfold_model::{Answer, Budget, Limit, Outcome, Query};

use super::{Job, POISONED};
use crate::model::{Kind, with_semantics};
use crate::{Error, Model, storage};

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

/// Answers the job's open reachability, bound and standard queries: in memory, and past its limit on disk.
pub fn answer_reachability(job: &Job<'_>) {
    let storage = &job.options.storage;
    let is_asked_for = storage.disk.is_some() || storage.spill_dir.is_some();
    if !storage.may_spill(job.model) || (job.is_standard && !is_asked_for && may_hide_pumps(job.model)) {
        return answer_reachability_in_memory(job);
    }
    let doubts = Mutex::new(Vec::new());
    search_memory(job, &storage::with_headroom(job.budget), &|index, answer| match answer.outcome {
        Outcome::Unknown(Limit::Memory) => doubts.lock().expect(POISONED).push((index, answer)),
        _ => job.answer(index, answer),
    });
    let doubts = doubts.into_inner().expect(POISONED);
    let asked = |&(index, _): &(usize, Answer)| (index, job.properties[index].property.query.clone());
    let queries: Vec<_> = doubts.iter().map(asked).collect();
    if queries.is_empty() || storage::pump(job.model, job.budget).is_some() {
        return doubts.into_iter().for_each(|(index, doubt)| job.answer(index, doubt));
    }
    if let Err(error) = search_disk(job, &queries) {
        give_up(job, &queries, &Limit::Other(error.to_string()));
    }
}

/// Like [`answer_reachability`], for a search that is one of several: it never goes to disk.
pub fn answer_reachability_in_memory(job: &Job<'_>) {
    search_memory(job, job.budget, &|index, answer| job.answer(index, answer));
}

/// Answers all the job's queries with a checkpoint or with lossy storage.
pub fn answer_stored(job: &Job<'_>) -> Result<(), Error> {
    let other = "checkpoints and lossy storage serve only questions about single markings";
    give_up(job, &job.open(|query| !reach::accepts(query)), &Limit::Other(other.to_owned()));
    let mut queries = job.open(reach::accepts);
    // Only a search in memory can show that something grows for ever, so a short one goes first.
    if !queries.is_empty() && storage::pump(job.model, job.budget).is_some() {
        let decided = Mutex::new(Vec::new());
        search_memory(job, &storage::for_pumps(job.budget), &|index, answer| {
            if !matches!(answer.outcome, Outcome::Unknown(_)) {
                decided.lock().expect(POISONED).push(index);
                job.answer(index, answer);
            }
        });
        let decided = decided.into_inner().expect(POISONED);
        queries.retain(|(index, _)| !decided.contains(index));
    }
    if queries.is_empty() { Ok(()) } else { search_disk(job, &queries) }
}

/// Whether the net can be unbounded without a run that shows it.
fn may_hide_pumps(model: &Model) -> bool {
    match &model.kind {
        Kind::Net(net) => {
            let features = net.features();
            features.inhibitors || features.resets || features.priorities
        }
        Kind::Typed(net) => {
            net.has_priorities()
                || net.transitions.iter().any(|t| !t.inhibitors.is_empty() || !t.resets.is_empty())
        }
    }
}

/// `on_answer` gets the positions of the job's properties.
fn search_memory(job: &Job<'_>, budget: &Budget, on_answer: &(dyn Fn(usize, Answer) + Sync)) {
    let (indexes, queries): (Vec<_>, Vec<_>) = job.open(reach::accepts).into_iter().unzip();
    if queries.is_empty() {
        return;
    }
    let relations = queries.iter().any(|query| query.target().is_some()).then(|| job.relations()).flatten();
    let extras = Extras { relations, gives_up_if_unbounded: job.is_standard, ..Extras::default() };
    let survey = survey(job.model, &queries, extras, budget, &|at, answer| on_answer(indexes[at], answer));
    if let Err(limit) = survey.map(|survey| job.note_findings(&survey)) {
        for index in indexes {
            on_answer(index, Answer::new(ENGINE, Outcome::Unknown(limit.clone())));
        }
    }
}

/// Answers every one of these queries, unless a file cannot be used.
fn search_disk(job: &Job<'_>, open: &[(usize, Query)]) -> Result<(), Error> {
    let queries: Vec<_> = open.iter().map(|(_, query)| query.clone()).collect();
    let on_answer = |at: usize, answer| job.answer(open[at].0, answer);
    match job.options.storage.survey(job.model, &queries, false, job.budget, &on_answer) {
        // A search that was cut short may have met less than the one in memory before it.
        Ok(searched) if searched.findings.is_empty() && searched.surveyed.coverage.is_err() => {}
        Ok(searched) => job.note(searched.findings),
        Err(Error::Limit(limit)) => give_up(job, open, &limit),
        Err(error) => return Err(error),
    }
    Ok(())
}

fn give_up(job: &Job<'_>, open: &[(usize, Query)], limit: &Limit) {
    open.iter()
        .for_each(|&(index, _)| job.answer(index, Answer::new(ENGINE, Outcome::Unknown(limit.clone()))));
}
