//! Printing what a model's own assertions and expressions report.

use netfold::{Finding, FindingKind, Model};
use serde_json::{Value, json};

use crate::terminal::{self, FAINT, counted};
use crate::{Status, traces};

/// A transition that fails everywhere has one finding, but a model may have thousands of transitions.
const MOST_SHOWN: usize = 10;

pub fn status(findings: &[Finding]) -> Status {
    if findings.is_empty() { Status::Holds } else { Status::False }
}

pub fn print(model: &Model, findings: &[Finding]) {
    for finding in findings.iter().take(MOST_SHOWN) {
        terminal::print(format_args!("\n{}", finding.diagnostic.render(true)));
        terminal::print(format_args!("  {FAINT}seen in {}{FAINT:#}", counted(finding.count, "state")));
        if let Some(trace) = &finding.trace {
            terminal::print(traces::brief(model, trace, "  ", traces::BRIEF_STEPS));
        }
    }
    if findings.len() > MOST_SHOWN {
        terminal::print(format_args!("\nand {} more; `--json` lists them all", findings.len() - MOST_SHOWN));
    }
}

pub fn json(model: &Model, findings: &[Finding]) -> Value {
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
        let run = trace.iter().flat_map(|trace| traces::json(&traces::told(model, trace)));
        run.for_each(|(key, value)| keys[key] = value);
        keys
    };
    findings.iter().map(one).collect()
}

/// The keys `deadlocks`, `rejects` and `errors`.
pub fn counts(findings: &[Finding]) -> [(&'static str, Value); 3] {
    [("deadlocks", FindingKind::Deadlock), ("rejects", FindingKind::Reject), ("errors", FindingKind::Error)]
        .map(|(key, kind)| {
            let count: u64 =
                findings.iter().filter(|finding| finding.kind == kind).map(|finding| finding.count).sum();
            (key, json!(count.to_string()))
        })
}
