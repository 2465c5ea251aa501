//! Random runs and Markov chains, as lists in the order of the model's nodes.

use netfold::property::Formula;
use netfold::simulation::{Estimate, Experiment, Question, Simulation};
use netfold::{Budget, Error, Model};
use pyo3::prelude::*;

use crate::trace::{Told, Trace, findings};

/// The conditions whose probabilities are wanted, and the one to wait for.
pub type Wanted = (Vec<String>, Option<String>);

fn read(model: &Model, (conditions, until): &Wanted) -> Result<(Vec<Formula>, Option<Formula>), Error> {
    let conditions = conditions.iter().map(|text| model.condition(text)).collect::<Result<_, _>>()?;
    Ok((conditions, until.as_deref().map(|text| model.condition(text)).transpose()?))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Runs {
    steps: Option<u64>,
    time: Option<f64>,
    runs: Option<u64>,
    warmup: f64,
    confidence: f64,
    seed: u64,
    trace: bool,
}

/// A mean with the ends of its interval.
type Spread = (f64, Option<f64>, Option<f64>);

fn spread(Estimate { mean, interval }: Estimate) -> Spread {
    let (low, high) = interval.unzip();
    (mean, low, high)
}

#[derive(IntoPyObject)]
pub struct Simulated {
    runs: u64,
    steps: u64,
    dead: u64,
    /// Of throughputs, tokens and conditions; empty if no time was measured.
    averages: [Vec<Spread>; 3],
    passage: [Option<Spread>; 2],
    trace: Option<Trace>,
    findings: Vec<Told>,
    reason: Option<String>,
}

pub fn simulate(model: &Model, wanted: &Wanted, runs: &Runs, budget: &Budget) -> Result<Simulated, Error> {
    let (conditions, until) = read(model, wanted)?;
    let usual = model.experiment(conditions, until, runs.time);
    let experiment = Experiment {
        seed: runs.seed,
        runs: runs.runs.unwrap_or(usual.runs),
        steps: runs.steps.or(usual.steps),
        warmup: runs.warmup,
        confidence: runs.confidence,
        keep_trace: if runs.trace { u64::MAX } else { 0 },
        ..usual
    };
    let Simulation { report, findings: found } = netfold::simulate(model, &experiment, budget)?;
    let (is_whole, is_measured) = (report.incident.is_none(), report.measured > 0);
    let spreads = |list: Vec<_>| list.into_iter().filter(|_| is_whole && is_measured).map(spread).collect();
    Ok(Simulated {
        runs: report.runs,
        steps: report.steps,
        dead: report.endings.dead,
        averages: [report.throughput, report.tokens, report.conditions].map(spreads),
        passage: [report.reached, report.time_to_goal].map(|one| one.filter(|_| is_whole).map(spread)),
        trace: report.trace.filter(|_| runs.trace).map(|trace| Trace::new(model, "simulation", trace)),
        findings: findings(model, found),
        reason: report.limit.map(|limit| limit.to_string()),
    })
}

#[derive(IntoPyObject)]
pub struct Solved {
    states: usize,
    closed_classes: usize,
    averages: [Vec<f64>; 3],
    passage: [Option<f64>; 2],
}

pub fn solve(model: &Model, wanted: &Wanted, at: Option<f64>, budget: &Budget) -> Result<Solved, Error> {
    let (conditions, until) = read(model, wanted)?;
    let question = Question {
        conditions,
        until,
        long_run: at.is_none(),
        times: Vec::from_iter(at),
        ..Question::default()
    };
    let mut solution = netfold::solve(model, &question, budget)?;
    let values = solution.transient.pop().or(solution.steady);
    let by_then = values.as_ref().filter(|_| question.until.is_some()).map(|values| values.reached);
    Ok(Solved {
        states: solution.tangible,
        closed_classes: solution.closed_classes,
        averages: values
            .map(|values| [values.throughput, values.tokens, values.conditions])
            .unwrap_or_default(),
        passage: solution
            .passage
            .map_or([by_then, None], |passage| [passage.probability, passage.mean_time].map(Some)),
    })
}
