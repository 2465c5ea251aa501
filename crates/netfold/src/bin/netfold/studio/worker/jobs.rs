//! Work that may take long, and has a process to itself. Its results are the JSON of the command line.

use std::collections::HashMap;
use std::time::Duration;

use clap::Parser;
use netfold::editing::MAX_DRAWN_NODES;
use netfold::hierarchy::Page;
use netfold::unfolding::{Cutoff, Options};
use netfold::{
    Answer, Budget, Checked, Error, Expanded, InputError, Model, NamedTrace, PlaceId, Progress, Source,
    Stated, Strength, Target, Trace, TransitionId,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::emit;
use super::game::PROPERTIES;
use crate::arguments::Context;
use crate::studio::failure::{Failure, Kind, Result, diagnostics};
use crate::studio::service::timeout;
use crate::{CommandLine, terminal};

const TICK: Duration = Duration::from_millis(200);
/// Lists that can explode end, as incomplete, when a report has this many bytes.
const MAX_REPORT: usize = 4 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    properties: String,
    weakly_fair: Vec<String>,
    strongly_fair: Vec<String>,
    only: Vec<String>,
    all: bool,
    max_events: Option<u64>,
    memory_model: Option<String>,
    count: bool,
    equivalence: Option<String>,
    format: String,
}

pub fn run(
    name: &str,
    request: Value,
    context: &Context,
    load: impl FnOnce(&Budget) -> Result<Model>,
) -> Result<Value> {
    let budget = timeout(&request).into_iter().fold(context.budget.clone(), Budget::with_timeout);
    let (request, context) =
        (serde_json::from_value(request)?, Context { json: true, budget, ..context.clone() });
    let budget = &context.budget;
    let tell = |Progress { count, unit }| {
        let seconds = budget.elapsed().as_secs_f64();
        let progress =
            json!({ "count": count, "unit": unit, "seconds": seconds, "bytes": budget.resident() });
        emit(&json!({ "progress": progress }));
    };
    netfold::watch(budget, TICK, tell, || {
        let model = load(budget)?;
        match name {
            "check" => check(&model, request, &context),
            "analyze" => analyze(&model, &request, &context),
            "unfold" => unfold(&model, &request, budget),
            "export" => export(&model, &request.format, budget),
            "confirm" => Ok(Value::Null),
            "runs" => runs(model, &request, &context),
            _ => command("states", [], model, &context),
        }
    })
}

/// What a command prints about a model that has been read already.
fn command(
    name: &str,
    options: impl IntoIterator<Item = String>,
    model: Model,
    context: &Context,
) -> Result<Value> {
    let words = ["netfold", name, "model"].map(String::from).into_iter().chain(options);
    let line = CommandLine::try_parse_from(words).map_err(|error| Kind::Input.because(error.to_string()))?;
    let context = Context { given: Some(model), ..context.clone() };
    let (status, printed) = terminal::capture(MAX_REPORT, &context.budget, || line.command.run(&context));
    status?;
    Ok(serde_json::from_str(&printed)?)
}

fn check(model: &Model, request: Request, context: &Context) -> Result<Value> {
    let (properties, errors) = model.read_properties(&Source::new(PROPERTIES, request.properties));
    if !errors.is_empty() {
        return Err(Failure::within(PROPERTIES, InputError(errors).into()));
    }
    let mut options = context.check_options();
    for (strength, sets) in [(Strength::Weak, request.weakly_fair), (Strength::Strong, request.strongly_fair)]
    {
        for names in sets {
            options.fairness.extend(model.fair_sets(strength, &names)?);
        }
    }
    let asked = if properties.is_empty() { &model.standard_properties() } else { &properties };
    emit(&json!({ "start": asked.iter().map(|stated| &stated.property.name).collect::<Vec<_>>() }));
    let with_file = |mut told: Value, trace: &Option<Trace>| {
        if let Some(trace) = trace.clone() {
            told["file"] = model.trace_text(&[NamedTrace { name: String::new(), trace }]).into();
        }
        told
    };
    let tell = |checked: &Checked| with_file(netfold::json::answer(model, checked), &checked.answer.trace);
    let on_answer = |stated: &Stated, answer: &Answer| {
        let told = tell(&Checked { stated: stated.clone(), answer: answer.clone() });
        for (index, _) in asked.iter().enumerate().filter(|(_, asked)| asked.property == stated.property) {
            emit(&json!({ "answer": told, "index": index }));
        }
    };
    let report = netfold::check_streaming(model, &properties, &options, &context.budget, &on_answer)?;
    let mut found = netfold::json::findings(model, &report.findings);
    for (told, finding) in found.as_array_mut().into_iter().flatten().zip(&report.findings) {
        *told = with_file(told.take(), &finding.trace);
    }
    Ok(Value::from_iter([("results", report.results.iter().map(tell).collect()), ("findings", found)]))
}

fn analyze(model: &Model, request: &Request, context: &Context) -> Result<Value> {
    let net = netfold::expanded(model, &context.budget)?;
    let only = request.only.iter().map(|name| format!("--only={name}"));
    let options = only.chain(request.all.then(|| "--all".to_owned()));
    let mut report = command("analyze", options, net.model().clone(), context)?;
    if model.as_net().is_none() {
        let (names, [places, transitions]) = (net.model().directory(), origins(model, &net));
        let places = PlaceId::all(places.len()).map(|id| names.show_place(id)).zip(places);
        let transitions =
            TransitionId::all(transitions.len()).map(|id| names.show_transition(id)).zip(transitions);
        report["origins"] =
            Value::from_iter([("places", places.collect::<Value>()), ("transitions", transitions.collect())]);
    }
    Ok(report)
}

/// For each place and each transition of an expansion, the name of the one in the model that it comes from.
fn origins<'a>(model: &'a Model, net: &Expanded<'_>) -> [Vec<Option<&'a str>>; 2] {
    let (names, (places, transitions)) = (model.directory(), net.origins());
    [
        places.into_iter().map(|origin| Some(names.show_place(origin?))).collect(),
        transitions.into_iter().map(|origin| Some(names.show_transition(origin?))).collect(),
    ]
}

fn unfold(model: &Model, request: &Request, budget: &Budget) -> Result<Value> {
    let unfolded =
        netfold::unfold(model, &Options { max_events: request.max_events, ..Options::default() }, budget)?;
    let (mut told, prefix) = (netfold::json::prefix(model, &unfolded), &unfolded.prefix);
    let (mut named, mut cutoffs) = (HashMap::new(), Vec::new());
    if prefix.conditions().len() + prefix.events().count() <= MAX_DRAWN_NODES {
        let (page, [places, transitions]) =
            (Page::of_net(&prefix.to_net(unfolded.net())), origins(model, unfolded.expanded()));
        for ((_, condition), place) in prefix.conditions().zip(&page.places) {
            named.extend(places[condition.place.index()].map(|name| (place.node.id.clone(), name)));
        }
        for ((_, event), transition) in prefix.events().zip(&page.transitions) {
            named
                .extend(transitions[event.transition.index()].map(|name| (transition.node.id.clone(), name)));
            cutoffs.extend((event.cutoff == Cutoff::Always).then(|| transition.node.id.clone()));
        }
        told["drawing"] = json!(page);
    }
    (told["origins"], told["cutoffEvents"]) = (json!(named), cutoffs.into());
    Ok(told)
}

fn runs(model: Model, request: &Request, context: &Context) -> Result<Value> {
    if model.as_program().is_none() {
        return Err(Kind::Input.because("only a program has runs and outcomes"));
    }
    let options = (request.memory_model.iter().map(|name| format!("--model={name}")))
        .chain(request.equivalence.iter().map(|name| format!("--equivalence={name}")))
        .chain(request.count.then(|| "--count".to_owned()));
    command("runs", options, model, context)
}

fn export(model: &Model, format: &str, budget: &Budget) -> Result<Value> {
    let converted = netfold::convert(model, format.parse::<Target>().map_err(Error::usage)?, budget)?;
    let extension = match format {
        "tikz" => "tex",
        "tina" => "net",
        "pep" => "ll_net",
        same => same,
    };
    Ok(
        json!({ "text": converted.text, "extension": extension, "warnings": diagnostics("", &converted.warnings) }),
    )
}
