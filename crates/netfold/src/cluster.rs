//! Counting states and checking safety properties in several processes, on one host or many.
//!
//! Every process makes the same call with its own [`Cluster`], and gets the same result.
//!
//! ```
//! use netfold::cluster::{Cluster, Host, states};
//! use netfold::{Budget, LoadOptions, Model, StatesOptions};
//!
//! let model = Model::read("stove.net", "pl fuel (2)\ntr burn fuel -> ash".into(), &LoadOptions::default())?;
//! let first = Cluster::leading(&Host { name: "127.0.0.1".into(), port: None }, Some(2), "stove")?;
//! let second = Cluster::joining(first.address().expect("it listens"), None, "stove");
//! let count = |cluster| states(&model, &StatesOptions::default(), cluster, &Budget::default());
//! let (space, run) = std::thread::scope(|scope| {
//!     scope.spawn(|| count(second));
//!     count(first)
//! })?;
//! assert_eq!((space.states.to_string(), run.shares.len()), ("3".to_owned(), 2));
//! # Ok::<(), netfold::Error>(())
//! ```

use std::sync::OnceLock;

pub use netfold_cluster::{Cluster, DEFAULT_PORT, Failure, Host, Hosts, MAX_PROCESSES, Share};
use netfold_cluster::{Job, Survey};
use netfold_explicit::ENGINE;
use netfold_explicit::reach::{self, Task};
use netfold_model::{Answer, Budget, Diagnostic, Global, Limit, Outcome, Query};

use crate::model::with_semantics;
use crate::{
    CheckOptions, Checked, Engine, Error, FindingKind, Model, Report, StateSpace, Stated, StatesOptions,
    Storage, findings,
};

/// How a run of several processes went.
#[derive(Clone, Debug)]
pub struct Run {
    /// Each process's part.
    pub shares: Vec<Share>,
    /// The states that were read from a checkpoint.
    pub resumed: u64,
    /// What cut the search short, such as the loss of a process.
    pub limit: Option<Limit>,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(reason) => Self::usage(reason),
            Failure::Limit(limit) => limit.into(),
        }
    }
}

/// Like [`states`](crate::states()) with the explicit engine.
pub fn states(
    model: &Model,
    options: &StatesOptions,
    cluster: Cluster,
    budget: &Budget,
) -> Result<(StateSpace, Run), Error> {
    refuse_the_undistributed(model, options.engine, &options.storage)?;
    if options.output.is_some() || options.modular {
        return Err(Error::usage("a cluster neither writes a graph nor counts by modules"));
    }
    let queries = [Query::Global(Global::Bounded)];
    let (mut answers, survey) =
        search(model, &queries, (options.token_maxima, false), &options.storage, cluster, budget)?;
    let pump = answers.pop().and_then(|bounded| bounded.trace);
    let counts = crate::states::counts(model, options, survey.states, &survey.tally, &survey.coverage);
    let space = StateSpace {
        findings: findings::of_traces(model, &*survey.atlas, &survey.tally.sightings, budget),
        limit: counts.limit.filter(|_| pump.is_none()),
        pump,
        ..counts
    };
    Ok((space, Run::of(survey)))
}

/// Like [`check`](crate::check()) with the explicit engine and without stubborn sets. With no property, it
/// decides those of [`check_all`](crate::check_all). One that is not about single markings is unknown.
pub fn check(
    model: &Model,
    properties: &[Stated],
    options: &CheckOptions,
    cluster: Cluster,
    budget: &Budget,
) -> Result<(Report, Run), Error> {
    refuse_the_undistributed(model, options.engine, &options.storage)?;
    let saved = if properties.is_empty() { model.saved_properties()? } else { Vec::new() };
    let is_standard = properties.is_empty() && saved.is_empty();
    let properties =
        if properties.is_empty() { &[model.standard_properties(), saved].concat() } else { properties };
    let queries = properties.iter().map(|stated| stated.property.query.clone());
    let queries: Vec<_> = queries.filter(reach::accepts).collect();
    let (answers, survey) = search(model, &queries, (false, is_standard), &options.storage, cluster, budget)?;
    let mut answers = answers.into_iter();
    let checked = |stated: &Stated| {
        let query = &stated.property.query;
        let Some(mut answer) = reach::accepts(query).then(|| answers.next()).flatten() else {
            let reason = "a cluster decides only questions about single markings; ask this in one process";
            return Answer::new("none", Outcome::Unknown(Limit::Other(reason.to_owned())));
        };
        match with_semantics!(model, net => crate::check::evidence::confirm(net, query, &mut answer)) {
            Ok(()) => answer,
            Err(flaw) => Answer::new(ENGINE, Outcome::Unknown(crate::programs::flawed(flaw))),
        }
    };
    let results = properties.iter().map(checked).zip(properties);
    let results = results.map(|(answer, stated)| Checked { stated: stated.clone(), answer }).collect();
    let mut findings = findings::of_traces(model, &*survey.atlas, &survey.tally.sightings, budget);
    findings.retain(|finding| finding.kind != FindingKind::Deadlock);
    Ok((Report { results, findings }, Run::of(survey)))
}

impl Run {
    fn of(Survey { shares, resumed, coverage, .. }: Survey) -> Self {
        Self { shares, resumed, limit: coverage.err() }
    }
}

fn refuse_the_undistributed(model: &Model, engine: Engine, storage: &Storage) -> Result<(), Error> {
    let refusal = if !matches!(engine, Engine::Auto | Engine::Explicit) {
        Diagnostic::new("only the explicit engine runs on a cluster")
    } else if storage.lossy.is_some()
        || storage.spill_dir.is_some()
        || storage.disk.is_some_and(|bytes| bytes > 0)
    {
        Diagnostic::new("a cluster keeps its states whole and in memory: it has no lossy or disk storage")
    } else if model.concurrent.is_some() {
        Diagnostic::new("a cluster does not search .prog programs")
    } else if model.has_threads() {
        Diagnostic::new("a cluster does not search nets with thread ids")
    } else if model.time_restricts_runs() {
        Diagnostic::new("a cluster does not search state classes")
            .help("`--untimed` analyses the net without its time constraints")
    } else {
        return model.require_untimed();
    };
    Err(refusal.into())
}

/// One search for all the queries, with their answers in order.
fn search(
    model: &Model,
    queries: &[Query],
    (token_maxima, gives_up_if_unbounded): (bool, bool),
    storage: &Storage,
    cluster: Cluster,
    budget: &Budget,
) -> Result<(Vec<Answer>, Survey), Error> {
    let answers: Vec<_> = queries.iter().map(|_| OnceLock::new()).collect();
    let task = Task {
        queries,
        transition_count: model.transition_count(),
        pumps: Some(
            &|run, sum, effort| with_semantics!(model, net => reach::find_pump(net, run, sum, effort)),
        ),
        token_maxima,
        gives_up_if_unbounded,
        on_answer: &|index, answer| drop(answers[index].set(answer)),
    };
    let checkpoints = storage.checkpoint.as_deref().map(|folder| (folder, storage.checkpoint_interval));
    let job = Job { system: model.system(budget)?, model: model.fingerprint(), task, checkpoints };
    let survey = netfold_cluster::survey(cluster, job, budget)?;
    let answered = |answer: OnceLock<_>| answer.into_inner().expect("a survey answers every query");
    Ok((answers.into_iter().map(answered).collect(), survey))
}
