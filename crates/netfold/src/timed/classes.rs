//! Verdicts on the state classes of a model whose time restricts its runs.
//!
//! Classes keep markings and firing sequences, and so reachability and LTL. They do not keep branching.

use std::sync::OnceLock;

use netfold_explicit::ltl;
use netfold_explicit::reach::{self, Survey, Task};
use netfold_kernel::StateId;
use netfold_kernel::timed::{class_system, find_pump};
use netfold_model::typed::Judgement;
use netfold_model::{
    Answer, Atom, Budget, Formula, Global, Limit, Linear, Net, Outcome, PlaceId, Query, Trace, TransitionId,
};

use super::Flat;
use crate::check::Job;
use crate::check::explicit::Extras;
use crate::{Error, Finding, Model};

const ENGINE: &str = "classes";
const FLAWED: &str = "state classes are not followed past an evaluation error or a rejected marking";

/// Runs one search of the classes for all the queries.
fn survey_classes(
    net: &Net,
    queries: &[Query],
    extras: Extras,
    budget: &Budget,
    on_answer: &(dyn Fn(usize, Answer) + Sync),
) -> Result<Survey, Limit> {
    let reworded = |at, answer: Answer| {
        let reason = answer.reason.map(|reason| {
            let reason = reason.replace("reachable marking", "marking").replace("markings", "state classes");
            reason.replace("only marking", "only state class")
        });
        on_answer(at, Answer { engine: ENGINE, reason, ..answer });
    };
    let task = Task {
        queries,
        transition_count: net.transitions().len(),
        pumps: Some(&|run, sum, effort| find_pump(net, run, sum, effort)),
        token_maxima: extras.token_maxima,
        gives_up_if_unbounded: extras.gives_up_if_unbounded,
        on_answer: &reworded,
    };
    reach::survey(class_system(net, budget)?, task, budget)
}

/// The search that counts a model's classes, and what the model's own assertions report.
pub fn count_classes(
    model: &Model,
    flat: &Flat,
    extras: Extras,
    budget: &Budget,
    on_bounded: &(dyn Fn(usize, Answer) + Sync),
) -> Result<(Survey, Vec<Finding>), Limit> {
    if let Some((survey, trace)) = flat.run_to_flaw(&[], budget)? {
        let survey = Survey { coverage: Err(Limit::Other(FLAWED.to_owned())), ..survey };
        return Ok((survey, model.findings_on(trace, budget)));
    }
    let query = Query::Global(Global::Bounded);
    let on_answer = |at, answer| on_bounded(at, flat.answer(&query, answer));
    let survey = survey_classes(flat.net(), std::slice::from_ref(&query), extras, budget, &on_answer)?;
    let mut findings: Vec<Finding> = Vec::new();
    if let Some(expansion) = flat.expansion().filter(|expansion| !expansion.typed().deadlocks.is_empty()) {
        let (space, asserted) = (survey.search.space(), &expansion.typed().deadlocks);
        let mut explorer = space.explorer();
        for id in space.ids().into_iter().flatten().map(StateId) {
            let ids = [id];
            let Ok(mut batch) = explorer.peek(&ids) else { break };
            let marking = batch.is_dead(0).then(|| expansion.typed_marking(batch.read(0).tokens)).flatten();
            if marking.is_some_and(|marking| !matches!(Judgement::of(asserted, &marking), Judgement::Passes))
            {
                match findings.first_mut() {
                    Some(first) => first.count += 1,
                    None => findings = model.findings_on(flat.trace(survey.search.trace_to(id)?), budget),
                }
            }
        }
    }
    Ok((survey, findings))
}

impl Flat<'_> {
    /// A run, within time, to a marking where the expansion stops being exact, and the search that found it.
    fn run_to_flaw(&self, queries: &[Query], budget: &Budget) -> Result<Option<(Survey, Trace)>, Limit> {
        let flaws = self.flaws(queries)?;
        if flaws == Formula::Const(false) {
            return Ok(None);
        }
        let (query, found) = (Query::Reachable(by_tokens(self.net(), &flaws)), OnceLock::new());
        let extras = Extras { gives_up_if_unbounded: true, ..Extras::default() };
        let survey =
            survey_classes(self.net(), &[query], extras, budget, &|_, answer| drop(found.set(answer)))?;
        match found.into_inner().expect("every query is answered") {
            Answer { outcome: Outcome::Unknown(limit), .. } => Err(limit),
            answer => Ok(answer.trace.map(|trace| (survey, self.trace(trace)))),
        }
    }

    /// The question to put to the classes, unless they cannot answer it.
    fn class_query(&self, query: &Query) -> Result<Query, Limit> {
        let query = match (self.expansion(), query) {
            (Some(expansion), Query::Global(Global::Safe)) => {
                let places = PlaceId::all(expansion.typed().places.len());
                let safe = places.map(|place| Formula::at_most(Linear::sum(expansion.places_of(place)), 1));
                Query::Invariant(Formula::And(safe.collect()))
            }
            (None, _) | (_, Query::Global(Global::QuasiLive)) => query.clone(),
            (Some(expansion), _) => expansion.query(query)?,
        };
        match query {
            Query::Reachable(body) => Ok(Query::Reachable(by_tokens(self.net(), &body))),
            Query::Invariant(body) => Ok(Query::Invariant(by_tokens(self.net(), &body))),
            Query::Ltl(formula) => Ok(Query::Ltl(by_tokens(self.net(), &formula))),
            Query::FluentLtl(_) => Ok(query),
            _ if reach::accepts(&query) => Ok(query),
            _ => Err(Limit::Other(
                "state classes do not keep the branching of a timed net; ask in LTL, or use `--untimed`"
                    .to_owned(),
            )),
        }
    }

    /// An answer about the net, as one about the model.
    fn answer(&self, query: &Query, mut answer: Answer) -> Answer {
        answer.engine = ENGINE;
        answer.trace = answer.trace.map(|trace| self.trace(trace));
        if let (Some(expansion), Query::Global(Global::QuasiLive), Outcome::Verdict(_)) =
            (self.expansion(), query, &answer.outcome)
        {
            let is_dead = |t: TransitionId| answer.transitions.binary_search(&t).is_ok();
            let typed = TransitionId::all(expansion.typed().transitions.len());
            answer.transitions = typed.filter(|&t| expansion.transitions_of(t).all(is_dead)).collect();
            answer.outcome = Outcome::Verdict(answer.transitions.is_empty());
        }
        answer
    }
}

/// Spells `enabled` out. A search reads it off the edges, and a class lacks those that cannot come first.
fn by_tokens(net: &Net, formula: &Formula) -> Formula {
    let enabled = |&t: &TransitionId| {
        let superiors = net.priorities().above(t).into_iter().map(|higher| !net.enabling_condition(higher));
        Formula::And([net.enabling_condition(t)].into_iter().chain(superiors).collect())
    };
    formula.substitute(&mut |atom| match atom {
        Atom::Fireable(transitions) => Formula::Or(transitions.iter().map(enabled).collect()),
        _ => Formula::Atom(atom.clone()),
    })
}

/// Answers all the job's open queries, and gives what the model's own assertions report.
pub fn answer_by_classes(job: &Job<'_>) -> Result<Vec<Finding>, Error> {
    let (flat, budget) = (Flat::new(job.model, job.budget)?, job.budget);
    let (net, system) = (flat.net(), class_system(flat.net(), budget)?);
    let is_fair = !job.options.fairness.is_empty();
    let give_up = |index, limit| job.answer(index, Answer::new(ENGINE, Outcome::Unknown(limit)));
    let (mut asked, mut about_markings, mut about_runs) = (Vec::new(), Vec::new(), Vec::new());
    for (index, query) in job.open(|_| true) {
        match flat.class_query(&query) {
            Ok(translated) if reach::accepts(&translated) => about_markings.push((index, translated)),
            Ok(_) if is_fair => {
                give_up(index, Limit::Other("state classes do not follow fairness".to_owned()))
            }
            Ok(translated) => about_runs.push((index, translated)),
            Err(limit) => give_up(index, limit),
        }
        asked.extend(Some(query).filter(|query| !matches!(query, Query::Global(_))));
    }
    let answer =
        |index: usize, found| job.answer(index, flat.answer(&job.properties[index].property.query, found));
    let mut findings = Vec::new();
    let outcome = flat.run_to_flaw(&asked, budget).and_then(|flaw| {
        if let Some((_, trace)) = flaw {
            findings = job.model.findings_on(trace, budget);
            return Err(Limit::Other(FLAWED.to_owned()));
        }
        let (indexes, queries): (Vec<_>, Vec<_>) = about_markings.into_iter().unzip();
        if !queries.is_empty() {
            let extras = Extras { gives_up_if_unbounded: job.is_standard, ..Extras::default() };
            survey_classes(net, &queries, extras, budget, &|at, found| answer(indexes[at], found))?;
        }
        let checker = ltl::Checker { model: net, system, options: Default::default() };
        for (index, query) in about_runs {
            match query {
                Query::Ltl(formula) => answer(index, checker.ltl(&formula, budget)),
                Query::FluentLtl(formula) => answer(index, checker.fluent_ltl(&formula, budget)),
                _ => unreachable!("classes are asked nothing else"),
            }
        }
        Ok(())
    });
    if let Err(limit) = outcome {
        job.open(|_| true).into_iter().for_each(|(index, _)| give_up(index, limit.clone()));
    }
    Ok(findings)
}
