//! `netfold replay`.

use std::path::PathBuf;

use netfold::{Ending, Error, Model, NamedTrace, ReplayError, Story, Trace};
use serde_json::{Value, json};

use crate::arguments::{Context, ModelFile};
use crate::terminal::{self, BAD, GOOD, plain};
use crate::{Status, traces};

#[derive(clap::Args)]
pub struct Replay {
    #[command(flatten)]
    model: ModelFile,
    /// A file that `--trace` saved, or one transition on each line
    #[arg(value_name = "TRACE", help_heading = None)]
    trace: PathBuf,
}

impl Replay {
    pub fn run(self, context: &Context) -> Result<Status, Error> {
        let model = self.model.load(context)?;

        let (mut status, mut runs) = (Status::Holds, Vec::new());
        for NamedTrace { name, trace } in model.load_traces(&self.trace)? {
            model.check_timing(&trace, &context.budget)?;
            let (story, failure) = as_far_as_it_goes(&model, trace);
            if failure.is_some() {
                status = Status::False;
            }
            if context.json {
                let mut keys = serde_json::Map::from_iter([
                    ("name".into(), json!(name)),
                    ("valid".into(), json!(failure.is_none())),
                ]);
                keys.extend(failure.map(|failure| ("reason".into(), json!(failure.reason))));
                runs.push(Value::from_iter(keys.into_iter().chain(traces::json(&story))));
            } else {
                terminal::print(run_text(&name, &story, failure));
            }
        }
        if context.json {
            terminal::print_json(&json!({ "valid": status == Status::Holds, "runs": runs }));
        }
        Ok(status)
    }
}

/// The story of the whole trace, or of the steps before the one that fails.
fn as_far_as_it_goes(model: &Model, mut trace: Trace) -> (Story, Option<ReplayError>) {
    let mut earliest = None;
    loop {
        match model.story(&trace) {
            Ok(story) => return (story, earliest),
            Err(failure) => {
                trace.steps.truncate(failure.step);
                trace.times.truncate(failure.step);
                trace.ending = Ending::Stop;
                earliest = Some(failure);
            }
        }
    }
}

fn run_text(name: &str, story: &Story, failure: Option<ReplayError>) -> String {
    let title = if name.is_empty() { String::new() } else { format!("{}\n", plain(name)) };
    let verdict = match failure {
        None => format!("{GOOD}valid{GOOD:#}"),
        Some(failure) => format!("{BAD}invalid{BAD:#}: {}", plain(&failure.reason)),
    };
    let start = traces::marking(&story.initial, usize::MAX);
    format!("{title}  starts at: {start}\n{}\n{verdict}", traces::text(story, "  ", usize::MAX))
}
