//! Results as the JSON of the command line, whose keys `docs/commands.md` lists.
//!
//! Each function takes a result together with the model that it came from, and panics if one of its traces is
//! no run of that model.

mod analysis;

use std::fmt::Display;

pub use analysis::analysis;
use serde_json::json;
pub use serde_json::{Map, Value};

use crate::traces::Replayed;
use crate::unfolding::{End, Size};
use crate::{
    Checked, Ending, Finding, FindingKind, Model, Outcome, Report, StateSpace, Story, StoryStep, Trace,
    Unfolded, explanation,
};

/// What `check` prints.
pub fn report(model: &Model, report: &Report) -> Value {
    let results: Value = report.results.iter().map(|checked| answer(model, checked)).collect();
    let mut keys = Value::from_iter([("results", results)]);
    if model.is_pn() {
        keys["findings"] = findings(model, &report.findings);
    }
    keys
}

/// One item of the `results` of `check`.
pub fn answer(model: &Model, Checked { stated, answer }: &Checked) -> Value {
    let mut keys = Map::new();
    keys.insert("property".into(), json!(stated.property.name));
    keys.extend(stated.meaning.iter().map(|meaning| ("formula".into(), json!(meaning))));
    keys.extend([match &answer.outcome {
        Outcome::Verdict(verdict) => ("verdict".into(), json!(verdict.to_string())),
        Outcome::Bound(bound) => ("value".into(), number(bound)),
        Outcome::Unknown(_) => ("verdict".into(), json!("unknown")),
    }]);
    keys.insert("engine".into(), json!(answer.engine));
    keys.extend(explanation(model, stated, answer).map(|reason| ("reason".into(), json!(reason))));
    let subjects = model.subjects(answer).into_iter().filter(|(_, names)| !names.is_empty());
    keys.extend(subjects.map(|(kind, names)| (kind.into(), json!(names))));
    keys.extend(answer.trace.iter().flat_map(|trace| self::trace(model, trace)));
    keys.into()
}

/// What `states` prints.
pub fn state_space(model: &Model, space: &StateSpace) -> Value {
    let mut keys = json!({
        "places": model.place_count(),
        "transitions": model.transition_count(),
        "states": space.states.to_string(),
        "edges": space.edges.to_string(),
        "dead_states": space.dead_states.to_string(),
        "complete": space.limit.is_none(),
        "engine": space.engine,
    });
    if let Some(firings) = space.firings {
        keys["firings"] = json!(firings.to_string());
    }
    if let Some(markings) = space.markings {
        keys["markings"] = json!(markings.to_string());
    }
    if let Some(bytes) = space.disk_bytes {
        keys["disk_bytes"] = json!(bytes);
    }
    if let Some(chance) = space.miss_chance {
        keys["miss_chance"] = json!(chance);
    }
    if model.is_pn() {
        finding_counts(&space.findings).into_iter().for_each(|(key, count)| keys[key] = count);
        keys["findings"] = findings(model, &space.findings);
    }
    if let Some(limit) = &space.limit {
        keys["reason"] = json!(limit.to_string());
    }
    if let Some(pump) = &space.pump {
        (keys["states"], keys["edges"], keys["dead_states"]) =
            (json!("unbounded"), json!("inf"), Value::Null);
        add_trace(&mut keys, model, pump);
    }
    keys
}

/// What `unfold` prints.
pub fn prefix(model: &Model, unfolded: &Unfolded<'_>) -> Value {
    let Size { histories, events, conditions, cutoffs } = unfolded.prefix.size();
    let mut keys = json!({
        "histories": histories,
        "events": events,
        "conditions": conditions,
        "cutoffs": cutoffs,
        "complete": unfolded.end == End::Complete,
        "encoded": unfolded.prefix.is_encoded(),
    });
    match &unfolded.end {
        End::Complete => {}
        End::CutShort(limit) => keys["reason"] = json!(limit.to_string()),
        End::Unbounded(pump) => {
            keys["reason"] = json!(format!("the net is unbounded: {}", Unfolded::UNBOUNDED));
            add_trace(&mut keys, model, pump);
        }
    }
    keys
}

/// What `replay` prints.
pub fn replays(runs: &[Replayed]) -> Value {
    let one = |run: &Replayed| {
        let mut keys = Map::from_iter([
            ("name".into(), json!(run.name)),
            ("valid".into(), json!(run.failure.is_none())),
        ]);
        keys.extend(run.failure.iter().map(|failure| ("reason".into(), json!(failure.reason))));
        keys.extend(story(&run.story));
        keys
    };
    let is_valid = runs.iter().all(|run| run.failure.is_none());
    Value::from_iter([("valid", json!(is_valid)), ("runs", runs.iter().map(one).collect())])
}

/// Each with `kind`, `states`, `message`, `location`, and the keys of its trace.
pub fn findings(model: &Model, findings: &[Finding]) -> Value {
    let one = |finding: &Finding| {
        let Finding { kind, count, diagnostic, trace } = finding;
        let mut keys = json!({
            "kind": match kind {
                FindingKind::Error => "error",
                FindingKind::Reject => "reject",
                FindingKind::Deadlock => "deadlock",
            },
            "states": count.to_string(),
            "message": diagnostic.message,
            "location": diagnostic.location.as_ref().map(ToString::to_string),
        });
        trace.iter().for_each(|run| add_trace(&mut keys, model, run));
        keys
    };
    findings.iter().map(one).collect()
}

/// The keys `deadlocks`, `rejects` and `errors`.
fn finding_counts(findings: &[Finding]) -> [(&'static str, Value); 3] {
    [("deadlocks", FindingKind::Deadlock), ("rejects", FindingKind::Reject), ("errors", FindingKind::Error)]
        .map(|(key, kind)| {
            let count: u64 =
                findings.iter().filter(|finding| finding.kind == kind).map(|finding| finding.count).sum();
            (key, json!(count.to_string()))
        })
}

fn add_trace(keys: &mut Value, model: &Model, run: &Trace) {
    trace(model, run).into_iter().for_each(|(key, value)| keys[key] = value);
}

/// The keys of the [`story`] of a trace.
pub fn trace(model: &Model, trace: &Trace) -> Map<String, Value> {
    story(&model.story(trace).expect("the library replays a trace before it gives it out"))
}

/// The keys `trace`, `marking`, and one of `dead`, `loop_from` and `pump_from` where it applies.
pub fn story(story: &Story) -> Map<String, Value> {
    let mut keys = Map::new();
    keys.insert("trace".into(), story.steps.iter().map(step_json).collect());
    keys.extend(match story.ending {
        Ending::Stop => None,
        Ending::Dead => Some(("dead".into(), json!(true))),
        Ending::Loop(from) => Some(("loop_from".into(), json!(from))),
        Ending::Pump(from) => Some(("pump_from".into(), json!(from))),
    });
    keys.insert("marking".into(), story.last.iter().map(|(place, tokens)| (place, number(tokens))).collect());
    keys
}

fn step_json(step: &StoryStep) -> Value {
    let mut keys = json!({ "transition": step.transition });
    if !step.binding.is_empty() {
        keys["binding"] = step.binding.iter().map(|(variable, value)| (variable, value.as_str())).collect();
    }
    if let Some(time) = step.time {
        keys["time"] = json!(time);
    }
    let changes = step.changes.iter().map(|c| (&c.place, json!([number(&c.before), number(&c.after)])));
    keys["changes"] = changes.collect();
    keys
}

/// An integer that every JSON reader holds exactly as a number, and anything else as a string.
pub fn number(value: impl Display) -> Value {
    let text = value.to_string();
    text.parse::<i64>()
        .ok()
        .filter(|number| number.unsigned_abs() <= 1 << 53)
        .map_or_else(|| text.into(), Value::from)
}
