//! What a model's own assertions and expressions report: evaluation errors, rejected markings and deadlocks.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use netfold_explicit::reach::{self, Search, Sighting, Survey, Task, Visitor};
use netfold_kernel::{Batch, IncidentKind, Interpreted};
use netfold_model::typed::{Instance, Judgement, Marking, Modular, ModuleId, Problem, TypedNet};
use netfold_model::{Budget, Diagnostic, Global, Query, Trace};

use crate::model::Kind;
use crate::{Error, Model};

/// The sorts of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingKind {
    /// An expression cannot be evaluated, or a firing breaks a place's capacity, constancy or invariant.
    Error,
    /// A `reject` formula holds.
    Reject,
    /// A `deadlock` formula holds in a dead marking.
    Deadlock,
}

/// One way in which a model fails its own assertions. Each transition's errors are one finding.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What sort it is.
    pub kind: FindingKind,
    /// In how many of the markings that were searched it occurs.
    pub count: u64,
    /// An early occurrence: the transition, its binding, and the expression or formula.
    pub diagnostic: Diagnostic,
    /// A shortest run to the marking of that occurrence. Modular analysis gives none.
    pub trace: Option<Trace>,
}

impl Finding {
    pub(crate) fn new(net: &TypedNet, problem: &Problem, count: u64) -> Self {
        let kind = match problem {
            Problem::Error(..) => FindingKind::Error,
            Problem::Rejected(_) => FindingKind::Reject,
            Problem::Deadlock(_) => FindingKind::Deadlock,
        };
        Self { kind, count, diagnostic: problem.explain(net), trace: None }
    }
}

/// The problems in a marking by the reference semantics, each with the incident that a kernel makes of it.
pub(crate) fn problems(system: &Interpreted, marking: &Marking) -> Vec<(IncidentKind, Problem)> {
    let judged = |judgement: Judgement, kind, problem: fn(_) -> Problem| {
        let kind = if let Judgement::Error(_) = judgement { IncidentKind::AssertionError } else { kind };
        Vec::from_iter(Problem::of(judgement, problem).map(|found| (kind, found.0)))
    };
    let rejection = judged(system.judge(marking, false), IncidentKind::Rejected, Problem::Rejected);
    if !rejection.is_empty() {
        return rejection;
    }
    let error = |Instance { step, result }| {
        Some((IncidentKind::Error(step.transition), Problem::Error(Some(step), result.err()?)))
    };
    match system.instances(marking).unwrap_or_default() {
        none if none.is_empty() => {
            judged(system.judge(marking, true), IncidentKind::Deadlock, Problem::Deadlock)
        }
        instances => instances.into_iter().filter_map(error).collect(),
    }
}

fn explain(
    net: &TypedNet,
    reference: &Interpreted,
    search: &Search,
    sighting: &Sighting,
    is_flat: bool,
) -> Finding {
    let trace = is_flat.then(|| search.trace_to(sighting.first).ok()).flatten();
    let marking = match &trace {
        Some(trace) => trace.replay(net, |_| ()).ok(),
        None => {
            let mut explorer = search.space().explorer();
            let (stepper, state) = explorer.visit(sighting.first);
            stepper.marking(state)
        }
    };
    let problems = marking.map(|marking| problems(reference, &marking)).unwrap_or_default();
    match problems.iter().find(|problem| problem.0 == sighting.kind) {
        Some((_, problem)) => Finding { trace, ..Finding::new(net, problem, sighting.count) },
        None => {
            let diagnostic = Diagnostic::new(
                "a fault in netfold: the search reports a problem that its replay does not show",
            );
            Finding { kind: FindingKind::Error, count: sighting.count, diagnostic, trace: None }
        }
    }
}

/// The findings of a search of the flat model.
pub(crate) fn of_sightings(model: &Model, search: &Search, sightings: &[Sighting]) -> Vec<Finding> {
    let Kind::Typed(net) = &model.kind else { return Vec::new() };
    let reference = Interpreted::new(net.clone(), None, search.space().budget());
    let mut findings: Vec<_> =
        sightings.iter().map(|sighting| explain(net, &reference, search, sighting, true)).collect();
    findings.sort_by_cached_key(|found| {
        (found.kind, found.diagnostic.location.as_ref().map(|at| (at.line, at.column)))
    });
    findings
}

/// Searches for the nearest evaluation error or rejected marking. `None` if the budget ends first.
pub(crate) fn nearest(model: &Model, budget: &Budget) -> Option<Vec<Finding>> {
    struct Lookout(Option<Sighting>);
    impl Visitor for Lookout {
        fn visit(&mut self, batch: &mut Batch<'_>) -> ControlFlow<()> {
            let mut incidents = batch.successors.incidents.iter();
            let Some(incident) = incidents.find(|incident| incident.kind != IncidentKind::Deadlock) else {
                return ControlFlow::Continue(());
            };
            self.0 =
                Some(Sighting { kind: incident.kind, count: 1, first: batch.ids[incident.source as usize] });
            ControlFlow::Break(())
        }
    }
    let search = Search::new(model.system(budget).ok()?, budget).ok()?;
    let (lookouts, coverage) = search.sweep(|| Lookout(None));
    let first = lookouts.into_iter().filter_map(|lookout| lookout.0).min_by_key(|sighting| sighting.first);
    (first.is_some() || coverage.is_ok()).then(|| of_sightings(model, &search, first.as_slice()))
}

/// Explores the graph of the outermost net's own steps and synchronisations.
pub(crate) fn modular_survey(net: &Arc<TypedNet>, budget: &Budget) -> Result<(Survey, Vec<Finding>), Error> {
    let modular = Arc::new(Mutex::new(Modular::new(net.clone())?));
    let system = Interpreted::new(net.clone(), Some((modular.clone(), ModuleId(0))), budget);
    let task = Task {
        // Nothing but a complete search answers this, since no pump is looked for.
        queries: &[Query::Global(Global::Bounded)],
        transition_count: net.transitions.len(),
        pumps: None,
        token_maxima: false,
        gives_up_if_unbounded: false,
        on_answer: &|_, _| (),
    };
    let survey = reach::survey(system.clone(), task, budget)?;
    let explain = |sighting| explain(net, &system, &survey.search, sighting, false);
    let mut findings: Vec<_> = survey.tally.sightings.iter().map(explain).collect();
    let mut keys = Vec::new();
    let own = findings.len();
    for local in &modular.lock().expect("the search is over").problems {
        let transition =
            if let Problem::Error(Some(step), _) = &local.problem { Some(step.transition) } else { None };
        let key = (local.module, std::mem::discriminant(&local.problem), transition);
        match keys.iter().position(|known| *known == key) {
            Some(at) => findings[own + at].count += 1,
            None => {
                keys.push(key);
                findings.push(Finding::new(net, &local.problem, 1));
            }
        }
    }
    Ok((survey, findings))
}
