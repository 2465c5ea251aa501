//! Printing what a model's own assertions and expressions report.

use netfold::{Finding, Model};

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
            terminal::print(traces::brief_with_hint(
                model,
                trace,
                "  ",
                traces::BRIEF_STEPS,
                "--json shows them all",
            ));
        }
    }
    if findings.len() > MOST_SHOWN {
        terminal::print(format_args!("\nand {} more; `--json` lists them all", findings.len() - MOST_SHOWN));
    }
}
