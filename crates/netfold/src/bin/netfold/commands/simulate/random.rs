//! Random runs and their statistics.

use netfold::simulation::{Endings, Experiment, Report};
use netfold::{Diagnostic, Error, NamedTrace, Simulation};
use serde_json::{Value, json};

use super::Request;
use super::sheet::{self, Sheet, number};
use crate::arguments::Context;
use crate::terminal::{self, STRONG, counted, grouped};
use crate::{Status, findings, traces};

pub fn run(request: &Request, context: &Context) -> Result<Status, Error> {
    let (options, model) = (request.options, request.model);
    let experiment = experiment(request, context)?;
    let Simulation { report, findings } =
        context.work(|budget| netfold::simulate(model, &experiment, budget))?;
    if let (Some(path), Some(trace)) = (&options.trace, &report.trace) {
        let name = format!("simulation with seed {}", context.seed);
        model.save_traces(path, &[NamedTrace { name, trace: trace.clone() }])?;
    }
    request.save_plot(&report.course, if model.has_timing() { "time" } else { "steps" })?;

    let mut sheet = Sheet::new(request, None);
    if report.incident.is_none() {
        if report.measured > 0 {
            sheet.averages(request, [&report.throughput, &report.tokens, &report.conditions]);
        }
        sheet.passage(request, report.reached, report.time_to_goal);
    }
    let is_told = findings.is_empty() && experiment.runs == 1 && report.steps <= traces::BRIEF_STEPS as u64;
    let story = report.trace.as_ref().filter(|_| is_told).map(|trace| traces::told(model, trace));
    if context.json {
        let mut keys = summary_json(&experiment, &report);
        keys["timed"] = json!(model.has_timing());
        let failures =
            model.is_pn().then(|| ("findings".to_owned(), netfold::json::findings(model, &findings)));
        let more =
            failures.into_iter().chain(sheet.json()).chain(story.iter().flat_map(netfold::json::story));
        more.for_each(|(key, value)| keys[key] = value);
        terminal::print_json(&keys);
    } else if options.csv {
        terminal::print(sheet::csv(&[sheet]));
        findings.iter().for_each(|finding| terminal::report(&finding.diagnostic));
    } else {
        let run = story.map(|story| format!("\n{}", traces::text(&story, "  ", traces::BRIEF_STEPS)));
        let (summary, table) = (summary(&experiment, &report), sheet.table(experiment.confidence));
        let has_unit = model.has_timing() || table.is_empty();
        let unit = if has_unit { "" } else { "\nthe model has no timing, so a step is the unit of time" };
        terminal::print(summary + &run.unwrap_or_default() + unit + &table);
        findings::print(model, &findings);
    }
    if report.measured == 0 && report.incident.is_none() && report.limit.is_none() {
        terminal::report(&Diagnostic::new("there are no averages: no time was measured").warning());
    }
    match report.limit {
        Some(limit) => {
            terminal::report_error(&limit.into());
            Ok(Status::Unknown)
        }
        None => Ok(findings::status(&findings)),
    }
}

fn experiment(request: &Request, context: &Context) -> Result<Experiment, Error> {
    let (options, is_timed) = (request.options, request.model.has_timing());
    if options.time.is_some_and(|time| options.warmup > 0.0 && options.warmup >= time) {
        return Err(Error::usage("--warmup must end before --time"));
    }
    let usual = request.model.experiment(request.conditions.clone(), request.until.clone(), options.time);
    let (steps, runs) = (options.steps.or(usual.steps), options.runs.unwrap_or(usual.runs));
    Ok(Experiment {
        seed: context.seed,
        runs,
        steps,
        warmup: options.warmup,
        confidence: options.confidence,
        plot: request.plan(options.time.or(steps.filter(|_| !is_timed).map(|steps| steps as f64)))?,
        keep_trace: match options.trace {
            Some(_) => u64::MAX,
            None if runs == 1 => traces::BRIEF_STEPS as u64,
            None => 0,
        },
        ..usual
    })
}

fn summary(experiment: &Experiment, report: &Report) -> String {
    let Endings { limit, dead, goal } = report.endings;
    let limits = [
        experiment.steps.map(|steps| counted(steps, "step")),
        experiment.time.map(|time| format!("time {}", number(time, 17))),
    ];
    let limits = format!("at the limit of {}", limits.into_iter().flatten().collect::<Vec<_>>().join(" or "));
    let ways = [(goal, "where the condition holds"), (dead, "in a dead marking"), (limit, &limits)];
    let ways = ways.iter().filter(|way| way.0 > 0).map(|&(count, way)| match count == report.runs {
        true => format!("\n{} ended {way}", if count == 1 { "it" } else { "all" }),
        false => format!("\n{} ended {way}", grouped(count)),
    });
    let size = format!("{}, {}", counted(report.runs, "run"), counted(report.steps, "step"));
    format!("{STRONG}{size}{STRONG:#}, seed {}{}", experiment.seed, ways.collect::<String>())
}

fn summary_json(experiment: &Experiment, report: &Report) -> Value {
    let Endings { limit, dead, goal } = report.endings;
    let mut keys = json!({
        "seed": experiment.seed.to_string(),
        "runs": report.runs,
        "steps": report.steps.to_string(),
        "ended": { "limit": limit, "dead": dead, "until": goal },
        "confidence": experiment.confidence,
        "complete": report.limit.is_none() && report.incident.is_none(),
    });
    if let Some(limit) = &report.limit {
        keys["reason"] = json!(limit.to_string());
    }
    keys
}
