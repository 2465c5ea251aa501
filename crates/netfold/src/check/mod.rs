//! Deciding properties: each goes to an engine that suits it, and each witness is replayed on the way back.

mod coloured;
pub(crate) mod evidence;
pub(crate) mod explicit;
mod on_net;
mod portfolio;
mod programs;
mod soundness;
mod symbolic;
mod temporal;
mod unfolding;

use std::sync::{Mutex, OnceLock};

use netfold_explicit::reach::Survey;
use netfold_explicit::stubborn::Relations;
use netfold_languages::property::Stated;
use netfold_model::{Answer, Budget, FairSet, Limit, Outcome, Query};
use netfold_portfolio::Interest;

use crate::model::with_semantics;
use crate::{Error, Finding, FindingKind, Model, findings};

/// Which technique answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// Whatever suits the model and the question.
    #[default]
    Auto,
    /// Markings are visited one by one.
    Explicit,
    /// A prefix of the unfolding is built, and a SAT solver searches it.
    Unfolding,
    /// All reachable markings are held in one decision diagram.
    Symbolic,
}

/// How [`check`] works.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// The technique.
    pub engine: Engine,
    /// What LTL assumes besides the fairness that the model declares. See [`Model::fair_sets`].
    pub fairness: Vec<FairSet>,
    /// Whether searches fire every enabled transition, even where a stubborn set would do.
    pub no_stubborn_sets: bool,
    /// Whether nobody will read the traces, so that techniques whose runs are long may start at once.
    pub verdicts_only: bool,
    /// The seed of random choices.
    pub seed: u64,
    /// Where the complete search keeps its states.
    pub storage: crate::Storage,
}

/// A property with its answer.
#[derive(Clone, Debug)]
pub struct Checked {
    /// What was asked.
    pub stated: Stated,
    /// What was found.
    pub answer: Answer,
}

/// The outcome of [`check`].
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// One for each property, in order.
    pub results: Vec<Checked>,
    /// The evaluation errors and rejected markings that were met, whatever the answers.
    pub findings: Vec<Finding>,
}

/// Decides properties of a model. With none given, it decides [`Model::standard_properties`], and does not
/// search an unbounded net until the budget ends.
pub fn check(
    model: &Model,
    properties: &[Stated],
    options: &CheckOptions,
    budget: &Budget,
) -> Result<Report, Error> {
    check_streaming(model, properties, options, budget, &|_, _| ())
}

/// Like [`check`], and also passes on each answer as soon as it is known, from any thread.
pub fn check_streaming(
    model: &Model,
    properties: &[Stated],
    options: &CheckOptions,
    budget: &Budget,
    on_answer: &(dyn Fn(&Stated, &Answer) + Sync),
) -> Result<Report, Error> {
    options.storage.validate(model, options.engine)?;
    if let Some(program) = &model.concurrent {
        return programs::check(model, program, properties, options, budget, on_answer);
    }
    let is_standard = properties.is_empty();
    let properties = if is_standard { &model.standard_properties() } else { properties };
    let model = &Model { alarm: Default::default(), ..model.preserving_all(properties) };
    let job = Job {
        model,
        options,
        relations: OnceLock::new(),
        findings: Mutex::default(),
        properties,
        budget,
        is_standard,
        on_answer,
        answers: Mutex::new(vec![None; properties.len()]),
        interests: properties.iter().map(|_| Interest::default()).collect(),
    };
    if model.time_restricts_runs() && matches!(options.engine, Engine::Auto | Engine::Explicit) {
        let found = crate::timed::answer_by_classes(&job)?;
        *job.findings.lock().expect(POISONED) = Some(found);
        return Ok(job.report());
    }
    model.require_untimed()?;
    temporal::refuse_fair_ctl(properties, &options.fairness)?;
    match options.engine {
        _ if options.storage.steers_search() => explicit::answer_stored(&job)?,
        Engine::Symbolic => symbolic::answer(&job),
        Engine::Unfolding => unfolding::answer(&job),
        Engine::Explicit => {
            temporal::answer_temporal(&job);
            explicit::answer_reachability(&job);
            soundness::answer_soundness(&job);
        }
        Engine::Auto => {
            job.on_faster_net(portfolio::answer);
            soundness::answer_soundness(&job);
        }
    }
    for (index, _) in job.open(|_| true) {
        job.answer(
            index,
            Answer::new(
                "none",
                Outcome::Unknown(Limit::Other("the engine does not decide this kind of property".into())),
            ),
        );
    }
    Ok(job.report())
}

const POISONED: &str = "an engine's thread panicked";

/// One call of [`check`], as the engines see it.
pub(crate) struct Job<'a> {
    pub model: &'a Model,
    pub properties: &'a [Stated],
    pub options: &'a CheckOptions,
    pub budget: &'a Budget,
    /// Whether the user asked for nothing in particular.
    pub is_standard: bool,
    on_answer: &'a (dyn Fn(&Stated, &Answer) + Sync),
    answers: Mutex<Vec<Option<Answer>>>,
    /// Each ends when its query is decided, here or in the job that this one works for.
    interests: Vec<Interest>,
    relations: OnceLock<Option<Relations>>,
    /// The findings, once a search has met some or has seen all that it can.
    findings: Mutex<Option<Vec<Finding>>>,
}

impl Job<'_> {
    /// The same queries for one of several contenders, whose answers go elsewhere.
    fn racing<'b>(&'b self, budget: &'b Budget, on_answer: &'b (dyn Fn(&Stated, &Answer) + Sync)) -> Job<'b> {
        Job {
            budget,
            on_answer,
            answers: Mutex::new(self.answers.lock().expect(POISONED).clone()),
            interests: self.interests.iter().map(|interest| Interest::of_any([interest])).collect(),
            relations: OnceLock::new(),
            findings: Mutex::default(),
            ..*self
        }
    }

    /// Takes over what a contender's search has met.
    fn adopt_findings(&self, contender: Job<'_>) {
        if let found @ Some(_) = contender.findings.into_inner().expect(POISONED) {
            *self.findings.lock().expect(POISONED) = found;
        }
    }

    /// The outcome, once every query is answered.
    fn report(self) -> Report {
        let findings = self.findings();
        let answers = self.answers.into_inner().expect(POISONED).into_iter().flatten();
        let results = self
            .properties
            .iter()
            .zip(answers)
            .map(|(stated, answer)| Checked { stated: stated.clone(), answer });
        Report { results: results.collect(), findings }
    }

    /// Keeps what a breadth-first search has met. A forbidden deadlock is left to the properties.
    pub fn note_findings(&self, survey: &Survey) {
        self.note(findings::of_sightings(self.model, &survey.search, &survey.tally.sightings));
    }

    fn note(&self, mut found: Vec<Finding>) {
        found.retain(|finding| finding.kind != FindingKind::Deadlock);
        if !found.is_empty() || self.is_standard {
            *self.findings.lock().expect(POISONED) = Some(found);
        }
    }

    /// What any engine has met. The other engines only raise the alarm, so its cause is searched for here.
    fn findings(&self) -> Vec<Finding> {
        let is_raised = self.model.alarm.load(std::sync::atomic::Ordering::Relaxed);
        let noted = self.findings.lock().expect(POISONED).take();
        let is_due = match &noted {
            Some(found) => found.is_empty() && is_raised,
            None => is_raised || (self.is_standard && self.model.is_pn()),
        };
        if !is_due {
            return noted.unwrap_or_default();
        }
        findings::nearest(self.model, self.budget).unwrap_or_else(|| {
            let message = "an evaluation error or a rejected marking was met, and the limit came before a run to it was found";
            let diagnostic = netfold_model::Diagnostic::new(message);
            Vec::from_iter(is_raised.then_some(Finding { kind: FindingKind::Error, count: 1, diagnostic, trace: None }))
        })
    }

    /// What stubborn sets are built from, if they are wanted and suit the model.
    pub fn relations(&self) -> Option<&Relations> {
        let net = self.model.as_net().filter(|_| !self.options.no_stubborn_sets)?;
        self.relations.get_or_init(|| Relations::new(net)).as_ref()
    }

    /// The unanswered queries that pass a test, with their positions.
    pub fn open(&self, wanted: impl Fn(&Query) -> bool) -> Vec<(usize, Query)> {
        let answers = self.answers.lock().expect(POISONED);
        let queries = self.properties.iter().map(|stated| &stated.property.query).enumerate();
        queries
            .filter(|&(index, query)| {
                answers[index].is_none() && self.interests[index].is_open() && wanted(query)
            })
            .map(|(i, q)| (i, q.clone()))
            .collect()
    }

    /// Records the final answer to a query, once its evidence has passed the reference semantics.
    pub fn answer(&self, index: usize, mut answer: Answer) {
        let stated = &self.properties[index];
        if let Err(flaw) =
            with_semantics!(self.model, net => evidence::confirm(net, &stated.property.query, &mut answer))
                .and_then(|()| self.model.put_times(&mut answer.trace))
        {
            answer = evidence::failed(answer.engine, &flaw);
        }
        if let Outcome::Unknown(limit) = answer.outcome {
            answer.outcome = Outcome::Unknown(self.model.with_growth_hint(limit));
        }
        self.record(index, answer);
    }

    /// Like [`Self::answer`], for an answer to a simpler question or on a smaller net.
    fn answer_shortcut(&self, index: usize, mut answer: Answer) {
        if let (Some(net), Query::Ltl(formula)) =
            (self.model.as_net(), &self.properties[index].property.query)
        {
            answer = evidence::with_lasso(net, formula, answer, !self.options.verdicts_only);
        }
        self.answer(index, answer);
    }

    /// Records an answer whose evidence has been confirmed, unless the query is decided already.
    fn record(&self, index: usize, answer: Answer) {
        let interest = &self.interests[index];
        if !(if answer.is_decided() { interest.close() } else { interest.is_open() }) {
            return;
        }
        (self.on_answer)(&self.properties[index], &answer);
        self.answers.lock().expect(POISONED)[index] = Some(answer);
    }
}
