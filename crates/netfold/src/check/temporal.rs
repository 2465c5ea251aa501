//! LTL, fluent LTL, CTL and liveness, on the explicit searches.

use std::sync::Arc;
use std::time::Duration;

use netfold_explicit::ltl::{Checker, Options};
use netfold_explicit::{ENGINE, ctl};
use netfold_kernel::System;
use netfold_model::{
    Answer, Budget, Diagnostic, FairSet, Global, Limit, Outcome, Query, Semantics, Strength, TransitionId,
};

use super::Job;
use crate::model::with_semantics;
use crate::{Error, Model, Stated};

/// Of several questions, each first gets this long, so that a hard one does not hold up the easy ones.
const FIRST_TRY: Duration = Duration::from_millis(50);

impl Model {
    /// The fairness sets that a text names: one of the transitions in a list with commas, or for `*` one for each
    /// transition.
    pub fn fair_sets(&self, strength: Strength, names: &str) -> Result<Vec<FairSet>, Error> {
        let (directory, set) = (self.directory(), |transitions| FairSet { strength, transitions });
        if directory.has_transition(names) {
            return Ok(vec![set(vec![directory.transition(names).map_err(Diagnostic::new)?])]);
        }
        if names == "*" {
            return Ok(TransitionId::all(self.transition_count()).map(|each| set(vec![each])).collect());
        }
        let members: Result<_, _> = names.split(',').map(|name| directory.transition(name.trim())).collect();
        Ok(vec![set(members.map_err(|why| Diagnostic::new(format!("in a fairness set: {why}")))?)])
    }
}

/// Fairness would change what a CTL formula means, and is not followed there.
pub fn refuse_fair_ctl(properties: &[Stated], fairness: &[FairSet]) -> Result<(), Error> {
    let is_ctl = |stated: &&Stated| matches!(stated.property.query, Query::Ctl(_));
    match properties.iter().find(is_ctl) {
        Some(stated) if !fairness.is_empty() => {
            let message = format!("fairness applies to LTL only, and `{}` is CTL", stated.property.name);
            Err(Diagnostic::new(message).help("LTL has no `A` or `E`: write `G F a` for `AG AF a`").into())
        }
        _ => Ok(()),
    }
}

/// Says so where the answer to a CTL formula leaves out the fairness that the model declares.
pub fn with_fairness_caveat(model: &Model, query: &Query, answer: Answer) -> Answer {
    if matches!(query, Query::Ctl(_)) && with_semantics!(model, model => !model.fairness().is_empty()) {
        return answer.because("CTL does not follow the model's fairness");
    }
    answer
}

fn is_temporal(query: &Query) -> bool {
    matches!(query, Query::Ltl(_) | Query::FluentLtl(_) | Query::Ctl(_) | Query::Global(Global::Live))
}

/// Answers the job's open temporal queries. Under a time limit each gets its share, and what one leaves goes to
/// the next.
pub fn answer_temporal(job: &Job<'_>) {
    let open = job.open(is_temporal);
    if open.is_empty() {
        return;
    }
    let system = match job.model.system(job.budget) {
        Ok(system) => system,
        Err(limit) => {
            let unknown = Answer::new(ENGINE, Outcome::Unknown(limit));
            return open.into_iter().for_each(|(index, _)| job.answer(index, unknown.clone()));
        }
    };
    let turn = |share: &dyn Fn(usize, usize) -> Option<Duration>, is_last: bool| {
        // The CTL formulas search one graph together.
        let (branching, others): (Vec<_>, Vec<_>) =
            job.open(is_temporal).into_iter().partition(|open| matches!(open.1, Query::Ctl(_)));
        let mut waiting = job.open(|_| true).len();
        for group in others.chunks(1).chain([&branching[..]]).filter(|group| !group.is_empty()) {
            let time = share(group.len(), waiting).unwrap_or(Duration::MAX);
            waiting -= group.len();
            decide(job, group, &system, &job.budget.clone().with_timeout(time), &|index, answer| {
                if is_last || answer.outcome != Outcome::Unknown(Limit::Time) {
                    job.answer(index, answer);
                }
            });
        }
    };
    let fair_share = |count, waiting| Some(job.budget.remaining()?.mul_f64(count as f64 / waiting as f64));
    if open.iter().filter(|open| !matches!(open.1, Query::Ctl(_))).count() > 1 {
        turn(&|_, _| Some(FIRST_TRY), false);
        turn(&fair_share, false);
    }
    turn(&fair_share, true);
}

/// Decides one query, or any number of CTL formulas.
fn decide(
    job: &Job<'_>,
    group: &[(usize, Query)],
    system: &Arc<dyn System>,
    budget: &Budget,
    on_answer: &(dyn Fn(usize, Answer) + Sync),
) {
    let system = system.clone();
    let (fairness, seed) = (&job.options.fairness[..], job.options.seed);
    let options = Options { fairness, seed, ..Options::default() };
    let answer = match &group[0].1 {
        Query::Ltl(formula) => {
            let options = Options { relations: job.relations(), ..options };
            with_semantics!(job.model, model => Checker { model, system, options }.ltl(formula, budget))
        }
        Query::FluentLtl(formula) => with_semantics!(job.model, model => {
            Checker { model, system, options }.fluent_ltl(formula, budget)
        }),
        Query::Ctl(_) => {
            let formulas = group
                .iter()
                .filter_map(|open| if let Query::Ctl(formula) = &open.1 { Some(formula) } else { None });
            return ctl::check(system, &formulas.collect::<Vec<_>>(), budget, &|at, answer| {
                on_answer(group[at].0, with_fairness_caveat(job.model, &group[at].1, answer));
            });
        }
        _ => ctl::liveness(system, job.model.transition_count(), budget),
    };
    on_answer(group[0].0, answer);
}
