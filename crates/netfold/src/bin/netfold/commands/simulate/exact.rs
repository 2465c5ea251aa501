//! The solved Markov chain.

use netfold::Error;
use netfold::simulation::{Course, Method, Question, Solution, Values};
use serde_json::{Value, json};

use super::Request;
use super::sheet::{self, Sheet, number, point};
use crate::Status;
use crate::arguments::Context;
use crate::terminal::{self, STRONG, UNSURE, counted, grouped};

pub fn run(request: &Request, context: &Context) -> Result<Status, Error> {
    let (options, usual) = (request.options, Question::default());
    if options.time.is_some() && options.plot.is_none() {
        return Err(Error::usage(
            "with --exact, --time only says where --plot ends; --at T solves for a time",
        ));
    }
    let plan = request.plan(options.time)?;
    let mut times = [&options.at[..], &plan.times].concat();
    times.sort_by(f64::total_cmp);
    times.dedup();
    let question = Question {
        conditions: request.conditions.clone(),
        until: request.until.clone(),
        long_run: options.at.is_empty(),
        times,
        tolerance: options.tolerance.unwrap_or(usual.tolerance),
        max_sweeps: options.max_sweeps.unwrap_or(usual.max_sweeps),
        may_eliminate: !options.iterate,
    };
    let solution = context.work(|budget| netfold::solve(request.model, &question, budget))?;
    let at = |time: f64| &solution.transient[question.times.partition_point(|&earlier| earlier < time)];

    let curve = |place: usize| plan.times.iter().map(|&time| point(at(time).tokens[place])).collect();
    let tokens = plan.places.iter().map(|place| curve(place.index())).collect();
    request.save_plot(&Course { times: plan.times.clone(), tokens }, "time")?;

    let mut sheets: Vec<_> = options.at.iter().map(|&time| sheet(request, Some(time), at(time))).collect();
    sheets.extend(solution.steady.iter().map(|values| sheet(request, None, values)));
    if let Some(passage) = solution.passage {
        let sheet = sheets.push_mut(Sheet::new(request, None));
        sheet.passage(request, Some(point(passage.probability)), Some(point(passage.mean_time)));
    }
    if context.json {
        terminal::print_json(&solution_json(&solution, &sheets));
    } else if options.csv {
        terminal::print(sheet::csv(&sheets));
        let doubt = several_ends(&solution).map(|doubt| netfold::Diagnostic::new(doubt).warning());
        doubt.iter().for_each(terminal::report);
    } else {
        terminal::print(solution_text(&solution, &sheets, request.model.has_timing()));
    }
    Ok(Status::Holds)
}

fn sheet<'a>(request: &Request<'a>, time: Option<f64>, values: &Values) -> Sheet<'a> {
    let lists = [&values.throughput, &values.tokens, &values.conditions];
    let lists = lists.map(|list| list.iter().copied().map(point).collect::<Vec<_>>());
    let mut sheet = Sheet::new(request, time);
    sheet.averages(request, lists.each_ref().map(Vec::as_slice));
    sheet.passage(request, Some(point(values.reached)), None);
    sheet
}

fn several_ends(solution: &Solution) -> Option<String> {
    (solution.steady.is_some() && solution.closed_classes > 1).then(|| {
        format!(
            "there is no single steady state: a run ends up in one of {} sets of markings that it cannot leave, \
             and the measures average over them",
            grouped(solution.closed_classes)
        )
    })
}

fn solution_text(solution: &Solution, sheets: &[Sheet], has_timing: bool) -> String {
    let mut text = format!(
        "{STRONG}{}{STRONG:#}, {} removed, {}",
        counted(solution.tangible, "tangible marking"),
        counted(solution.vanishing, "vanishing marking"),
        counted(solution.edges, "edge")
    );
    if !has_timing {
        text += "\nthe model has no timing, so each transition has rate 1";
    }
    let method = match solution.method {
        Method::Elimination => "elimination".to_owned(),
        Method::GaussSeidel { sweeps } => counted(sweeps, "Gauss-Seidel sweep"),
    };
    for sheet in sheets {
        let how = format!("by {method}, with residual {}", number(solution.residual, 2));
        text += &match (sheet.time, several_ends(solution)) {
            (Some(time), _) => format!("\n\n{STRONG}at time {}{STRONG:#}", number(time, 17)),
            (None, Some(doubt)) => format!("\n{UNSURE}{doubt}{UNSURE:#}\nlong run {how}"),
            (None, None) => {
                format!("\n{} {how}", if solution.steady.is_some() { "steady state" } else { "solved" })
            }
        };
        text += &sheet.table(0.0);
    }
    text
}

fn solution_json(solution: &Solution, sheets: &[Sheet]) -> Value {
    let mut keys = json!({
        "complete": true,
        "tangible": solution.tangible,
        "vanishing": solution.vanishing,
        "edges": solution.edges,
    });
    let Some(long_run) = sheets.iter().find(|sheet| sheet.time.is_none()) else {
        keys["transient"] = sheets.iter().map(Sheet::json).collect();
        return keys;
    };
    if solution.steady.is_some() {
        keys["single_steady_state"] = json!(solution.closed_classes == 1);
        keys["closed_classes"] = json!(solution.closed_classes);
    }
    (keys["method"], keys["sweeps"]) = match solution.method {
        Method::Elimination => (json!("elimination"), json!(0)),
        Method::GaussSeidel { sweeps } => (json!("gauss-seidel"), json!(sweeps)),
    };
    keys["residual"] = json!(solution.residual);
    long_run.json().into_iter().for_each(|(key, value)| keys[key] = value);
    keys
}
