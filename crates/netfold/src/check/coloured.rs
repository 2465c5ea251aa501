//! What runs beside the search of a typed net: its skeleton, walks on the net itself, and its expansion.

use std::time::Duration;

use netfold_explicit::reach;
use netfold_model::typed::TypedNet;
use netfold_model::{Answer, Extent, Outcome, Query};
use netfold_portfolio::{Case, Claim, Interest, Question, Scheduler, Seat, spawn};
use netfold_structure::Effort;
use netfold_structure::skeleton::{Carries, Skeleton};

use super::{Job, evidence, portfolio, temporal};
use crate::expanded::Expanded;

/// The weights, for each open query.
const SKELETON: f64 = 0.3;
const WALKS: f64 = 0.3;
const EXPANSION: f64 = 1.0;

/// Walks mostly succeed early or never, and so does an expansion.
const HALF_LIFE: Duration = Duration::from_millis(300);

/// Works until no query is open or the budget ends.
pub fn beside_search(job: &Job<'_>, typed: &TypedNet, scheduler: &Scheduler) {
    std::thread::scope(|scope| {
        spawn(scope, typed.places.len(), job.budget, || by_skeleton(job, typed, scheduler));
        spawn(scope, typed.places.len(), job.budget, || by_walks(job, scheduler));
        let claim = job.claim(if job.model.is_pn() { EXPANSION / 8.0 } else { EXPANSION }).fading(HALF_LIFE);
        let expand = |seat: &Seat| Ok(Expanded::proved(job.model, &seat.budget)?.under(job.budget));
        if let Ok(expanded) = scheduler.sharing(job.budget, &claim, expand) {
            let solve = |job: &Job<'_>| portfolio::beside_search(job, scheduler, false);
            job.on_expansion(&expanded, |query| job.suits_portfolio(query), solve);
        }
    });
}

fn by_skeleton(job: &Job<'_>, typed: &TypedNet, scheduler: &Scheduler) {
    let seat = scheduler.seat(job.budget, job.claim(SKELETON));
    let Ok(skeleton) = Skeleton::new(typed, &mut Effort::within(&seat.budget)) else { return };
    drop(seat);
    let (mut owners, mut questions) = (Vec::new(), Vec::new());
    for (index, query) in job.open(|query| job.suits_portfolio(query)) {
        for (query, carries) in skeleton.questions(&query) {
            owners.push((index, carries));
            questions.push(Question { query, interest: Interest::of_any([&job.interests[index]]) });
        }
    }
    let report = |at: usize, answer: Answer| {
        let (index, carries) = owners[at];
        let query = &job.properties[index].property.query;
        let trace = answer.trace.as_ref().and_then(|trace| skeleton.typed_trace(typed, trace));
        let mut answer = Answer { trace, engine: "skeleton", ..answer };
        answer.transitions.retain(|transition| transition.index() < typed.transitions.len());
        if !answer.transitions.is_empty() && !skeleton.is_exact() {
            answer = answer.because("counting tokens proves it, and there may be more");
        }
        let is_shown = answer.trace.is_some() && shows(typed, query, &mut answer);
        answer.trace = answer.trace.filter(|_| is_shown);
        let is_carried = match (carries, &answer.outcome) {
            (Carries::Answer, _) => true,
            (Carries::Verdict(verdict), outcome) if *outcome == Outcome::Verdict(verdict) => true,
            // A run of the typed net speaks for itself, and shows that it reaches the skeleton's bound.
            (_, Outcome::Bound(Extent::Finite(_) | Extent::Infinite)) => is_shown,
            _ => is_shown && query.target().is_some(),
        };
        if is_carried {
            job.answer(index, temporal::with_fairness_caveat(job.model, query, answer));
        }
    };
    let setting = job.setting(scheduler);
    Case {
        net: &skeleton.net,
        questions: &questions,
        report: &report,
        setting,
        importance: SKELETON,
        is_searched: false,
    }
    .solve();
}

fn shows(typed: &TypedNet, query: &Query, answer: &mut Answer) -> bool {
    match (query, &answer.trace) {
        (Query::Ltl(formula), Some(trace)) => trace.refutes_ltl(typed, formula, &[]).is_ok(),
        _ => evidence::confirm(typed, query, answer).is_ok(),
    }
}

fn by_walks(job: &Job<'_>, scheduler: &Scheduler) {
    let sought = job.open(|_| true).into_iter().filter_map(|(index, query)| Some((index, query.target()?)));
    let (indexes, (targets, verdicts)): (Vec<_>, (Vec<_>, Vec<_>)) = sought.unzip();
    if indexes.is_empty() {
        return;
    }
    let claim = Claim::new(WALKS, indexes.iter().map(|&index| job.interests[index].clone()).collect());
    let Seat { budget, .. } = &scheduler.seat(job.budget, claim.fading(HALF_LIFE));
    let Ok(system) = job.model.system(budget) else { return };
    let on_run = |at: usize, run| {
        job.answer(indexes[at], Answer::new("walk", Outcome::Verdict(verdicts[at])).with_trace(run))
    };
    reach::wander(
        system,
        &targets,
        &|at| job.interests[indexes[at]].is_open(),
        job.options.seed,
        budget,
        &on_run,
    )
    .ok();
}
