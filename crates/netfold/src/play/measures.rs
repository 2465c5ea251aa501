//! The measures of a model, by simulation or from its Markov chain.

use std::ops::Range;
use std::sync::OnceLock;

use netfold_languages::property::{Counts, Dialect};
use netfold_model::{Budget, Diagnostic, Formula, Global, Limit, Outcome, Query, Source, Trace};
use netfold_simulation::{Experiment, Question, Report, Solution, Subject};

use crate::check::explicit::{Extras, survey};
use crate::model::with_semantics;
use crate::timed::Flat;
use crate::{Error, Finding, Model};

/// The outcome of [`simulate`].
#[derive(Clone, Debug)]
pub struct Simulation {
    /// The runs and their measures.
    pub report: Report,
    /// The evaluation error or failed assertion that ended them, if one did.
    pub findings: Vec<Finding>,
}

/// Runs a model at random: by its timing if it has any, and else as a walk in which each step that may fire is
/// as likely and takes one unit of time. The report's trace has been replayed.
///
/// ```
/// use netfold::simulation::Experiment;
/// use netfold::{Budget, LoadOptions, Model, simulate};
///
/// let net = "pl idle (1)\ntr start [3,3] idle -> busy\ntr stop [1,1] busy -> idle";
/// let model = Model::read("worker.net", net.into(), &LoadOptions::default())?;
/// let report = simulate(&model, &Experiment::default(), &Budget::default())?.report;
/// assert_eq!(report.throughput[0].mean, 0.25);
/// # Ok::<(), netfold::Error>(())
/// ```
pub fn simulate(model: &Model, experiment: &Experiment, budget: &Budget) -> Result<Simulation, Error> {
    let mut report = if model.has_timing() {
        let flat = Flat::new(model, budget)?;
        let mut experiment = experiment.clone();
        let flaws = flat.translate(&mut experiment.conditions, &mut experiment.until)?;
        let frame = flat.expansion().map(|expansion| Flat::frame(expansion, flaws));
        let subject =
            frame.as_ref().map_or(Subject::Race(flat.net()), |frame| Subject::Expansion(flat.net(), frame));
        let report = netfold_simulation::simulate(subject, &experiment, budget)?;
        Report { trace: report.trace.map(|trace| flat.trace(trace)), ..report }
    } else {
        let (places, transitions) = (model.place_count(), model.transition_count());
        if let Some(net) = model.as_net() {
            netfold_simulation::simulate(Subject::Walk(net), experiment, budget)?
        } else {
            let observed = model.preserving(experiment.conditions.iter().chain(&experiment.until));
            let system = observed.thread_system(true, budget).map_or_else(|| model.system(budget), Ok)?;
            let subject = Subject::System { system: system.clone(), places, transitions };
            let report = netfold_simulation::simulate(subject, experiment, budget)?;
            Report { trace: report.trace.map(|trace| system.realise(trace)), ..report }
        }
    };
    let mut findings = Vec::new();
    if report.incident.is_some() {
        findings = report.trace.take().map(|trace| model.findings_on(trace, budget)).unwrap_or_default();
        report.trace = findings.first().and_then(|finding| finding.trace.clone());
        report.limit =
            findings.is_empty().then(|| Limit::Other("a condition has an evaluation error".to_owned()));
    }
    let replay = |trace| with_semantics!(model, net => Trace::replay(trace, net, |_| ()).map(drop));
    if let Some(Err(flaw)) =
        report.trace.as_ref().map(|trace| replay(trace).and_then(|()| model.firing_times(trace)))
    {
        (report.trace, findings) = (None, Vec::new());
        report.limit = Some(Limit::Other(format!("a fault in netfold: a run fails its replay ({flaw})")));
    }
    Ok(Simulation { report, findings })
}

/// Solves a bounded model as a Markov chain. A transition without timing, or each instance of one, has rate 1.
pub fn solve(model: &Model, question: &Question, budget: &Budget) -> Result<Solution, Error> {
    let flat = Flat::new(model, budget)?;
    if let Some(t) = flat.net().transitions().iter().find(|t| t.timing.restricts_runs()) {
        let message = format!("transition `{}` has the interval {}", t.name.id, t.timing.interval());
        let help =
            "only immediate and exponential transitions make a Markov chain; simulate this net instead";
        return Err(Diagnostic::new(message).help(help).into());
    }
    let mut question = question.clone();
    let flaws = flat.translate(&mut question.conditions, &mut question.until)?;

    // A goal may cut an infinite chain down to a finite one.
    let bounded = (Query::Global(Global::Bounded), "the net is unbounded, so its Markov chain is infinite");
    let flawless =
        (Query::Invariant(!flaws.clone()), "the model reaches an error or a rejected marking: see `check`");
    let demands =
        [question.until.is_none().then_some(bounded), (flaws != Formula::Const(false)).then_some(flawless)];
    for (query, failure) in demands.into_iter().flatten() {
        let (net, found) = (Model::from(flat.net().clone()), OnceLock::new());
        survey(&net, &[query], Extras::default(), budget, &|_, answer| drop(found.set(answer.outcome)))?;
        match found.into_inner() {
            Some(Outcome::Verdict(true)) => {}
            Some(Outcome::Unknown(limit)) => return Err(limit.into()),
            _ => return Err(Limit::Other(failure.to_owned()).into()),
        }
    }

    let mut solution = netfold_simulation::solve(flat.net(), &question, budget)?;
    if let Some(frame) = flat.expansion().map(|expansion| Flat::frame(expansion, flaws)) {
        let summed = |values: &[f64], parts: &[Range<usize>]| {
            parts.iter().map(|part| values[part.clone()].iter().fold(0.0, |sum, value| sum + value)).collect()
        };
        for values in solution.steady.iter_mut().chain(&mut solution.transient) {
            values.tokens = summed(&values.tokens, &frame.places);
            values.throughput = summed(&values.throughput, &frame.transitions);
        }
    }
    Ok(solution)
}

impl Model {
    /// The usual runs for these measures: one for a plain walk and else 30, each until `time`, or else of 10,000
    /// steps, or of a million where they wait for a condition.
    pub fn experiment(
        &self,
        conditions: Vec<Formula>,
        until: Option<Formula>,
        time: Option<f64>,
    ) -> Experiment {
        let steps = time.is_none().then_some(if until.is_some() { 1_000_000 } else { 10_000 });
        let is_plain_walk = !self.has_timing() && conditions.is_empty() && until.is_none();
        Experiment {
            runs: if is_plain_walk { 1 } else { 30 },
            steps,
            time,
            conditions,
            until,
            ..Experiment::default()
        }
    }

    /// Reads a condition on one marking, in the language of this model's properties.
    pub fn condition(&self, text: &str) -> Result<Formula, Error> {
        let (source, span, directory) = (Source::new("<condition>", text), 0..text.len(), self.directory());
        let formula = match &self.program {
            Some(program) => program.formula(&source, span.clone()),
            None => with_semantics!(self, net => Counts::new(net, &directory).formula(&source, span.clone())),
        }?;
        if !formula.is_propositional() {
            return Err(source
                .error(span, "a condition speaks of one marking, without temporal operators")
                .into());
        }
        Ok(formula)
    }
}

impl Flat<'_> {
    /// Puts the conditions of measures in the net's terms, and gives the flaws that go with them.
    fn translate(&self, conditions: &mut [Formula], until: &mut Option<Formula>) -> Result<Formula, Error> {
        let mut queries = Vec::new();
        for condition in conditions.iter_mut().chain(until) {
            queries.push(Query::Reachable(std::mem::replace(condition, self.formula(condition)?)));
        }
        Ok(self.flaws(&queries)?)
    }
}
