//! What a model's own assertions and expressions report: evaluation errors, rejected markings and deadlocks.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use netfold_explicit::reach::{self, Atlas, Search, Sighting, Survey, Task, Visitor};
use netfold_kernel::{Batch, IncidentKind, Interpreted};
use netfold_model::typed::{Instance, Judgement, Marking, Modular, ModuleId, Problem, Transition, TypedNet};
use netfold_model::{Budget, Diagnostic, Global, Query, Trace};

use crate::model::Kind;
use crate::{Error, Model};

/// The sorts of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingKind {
    /// An expression cannot be evaluated, or a firing breaks a place's capacity, constancy or invariant.
    Error,
    /// A `reject` formula holds, or cannot be evaluated.
    Reject,
    /// In a dead marking, a `deadlock` formula holds or cannot be evaluated.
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

/// A problem in one marking, by the reference semantics.
pub(crate) struct Observed {
    /// What a kernel reports for it.
    pub incident: IncidentKind,
    pub kind: FindingKind,
    pub problem: Problem,
    pub is_fatal: bool,
}

impl Observed {
    pub fn finding(&self, net: &TypedNet, count: u64, trace: Option<Trace>) -> Finding {
        Finding { kind: self.kind, count, diagnostic: self.problem.explain(net), trace }
    }
}

/// As in MARIA, a formula that cannot be evaluated counts as one that holds, and ends the search.
pub(crate) fn problems(system: &Interpreted, marking: &Marking) -> Vec<Observed> {
    let judged = |judgement: Judgement, incident, kind, problem: fn(_) -> Problem| {
        let incident =
            if let Judgement::Error(_) = judgement { IncidentKind::AssertionError } else { incident };
        Vec::from_iter(Problem::of(judgement, problem).map(|(problem, is_fatal)| Observed {
            incident,
            kind,
            problem,
            is_fatal,
        }))
    };
    let rejection =
        judged(system.judge(marking, false), IncidentKind::Rejected, FindingKind::Reject, Problem::Rejected);
    if !rejection.is_empty() {
        return rejection;
    }
    let error = |Instance { step, result }| {
        let (incident, error) = (IncidentKind::Error(step.transition), result.err()?);
        Some(Observed {
            incident,
            kind: FindingKind::Error,
            is_fatal: error.is_fatal,
            problem: Problem::Error(Some(step), error),
        })
    };
    match system.instances(marking).unwrap_or_default() {
        none if none.is_empty() => judged(
            system.judge(marking, true),
            IncidentKind::Deadlock,
            FindingKind::Deadlock,
            Problem::Deadlock,
        ),
        instances => instances.into_iter().filter_map(error).collect(),
    }
}

/// The finding for a sighting, given its marking.
fn explain(
    net: &TypedNet,
    reference: &Interpreted,
    sighting: &Sighting,
    marking: Option<Marking>,
    trace: Option<Trace>,
) -> Finding {
    let problems = marking.map(|marking| problems(reference, &marking)).unwrap_or_default();
    match problems.iter().find(|problem| problem.incident == sighting.kind) {
        Some(seen) => seen.finding(net, sighting.count, trace),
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
    of_traces(model, search, sightings, search.space().budget())
}

/// Like [`of_sightings`], for any search that gives traces.
pub(crate) fn of_traces(
    model: &Model,
    atlas: &dyn Atlas,
    sightings: &[Sighting],
    budget: &Budget,
) -> Vec<Finding> {
    let Kind::Typed(net) = &model.kind else { return Vec::new() };
    let reference = Interpreted::new(net.clone(), None, budget);
    let explain = |sighting: &Sighting| match atlas.trace_to(sighting.first) {
        Ok(trace) => explain(net, &reference, sighting, trace.replay(&**net, |_| ()).ok(), Some(trace)),
        Err(_) => explain(net, &reference, sighting, atlas.marking(sighting.first), None),
    };
    let mut findings: Vec<_> = sightings.iter().map(explain).collect();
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

/// The modular firing rule. It lets a subnet synchronise from every marking that it reaches, which priorities in
/// the subnet could forbid.
pub(crate) fn modular(net: &Arc<TypedNet>) -> Result<Arc<Mutex<Modular>>, Error> {
    let is_inner = |t: &&Transition| t.module != ModuleId(0) || !t.participants.is_empty();
    let ranked = net.transitions.iter().filter(is_inner).find(|t| t.priority != 0 || t.is_immediate());
    if let Some(transition) = ranked.filter(|_| net.transitions.iter().any(|t| !t.participants.is_empty())) {
        let message =
            format!("modular counting does not follow the priority of `{}`, in a subnet", transition.name.id);
        return Err(Diagnostic::new(message).help("the flat net does: leave out `--modular` or `-R`").into());
    }
    Ok(Arc::new(Mutex::new(Modular::new(net.clone())?)))
}

/// Explores the graph of the outermost net's own steps and synchronisations.
pub(crate) fn modular_survey(net: &Arc<TypedNet>, budget: &Budget) -> Result<(Survey, Vec<Finding>), Error> {
    let modular = modular(net)?;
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
    let explain =
        |sighting: &Sighting| explain(net, &system, sighting, survey.search.marking(sighting.first), None);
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
                let kind = match local.problem {
                    Problem::Error(..) => FindingKind::Error,
                    Problem::Rejected(_) => FindingKind::Reject,
                    Problem::Deadlock(_) => FindingKind::Deadlock,
                };
                findings.push(Finding {
                    kind,
                    count: 1,
                    diagnostic: local.problem.explain(net),
                    trace: None,
                });
            }
        }
    }
    Ok((survey, findings))
}
