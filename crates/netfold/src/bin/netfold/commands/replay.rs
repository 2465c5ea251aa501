//! `netfold replay`.

use std::path::PathBuf;

use netfold::Error;
use netfold::traces::Replayed;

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
        let traces = model.load_traces(&self.trace)?.into_iter();
        let runs = traces.map(|trace| model.replay(trace, &context.budget)).collect::<Result<Vec<_>, _>>()?;
        if context.json {
            terminal::print_json(&netfold::json::replays(&runs));
        } else {
            runs.iter().map(run_text).for_each(terminal::print);
        }
        Ok(if runs.iter().all(|run| run.failure.is_none()) { Status::Holds } else { Status::False })
    }
}

fn run_text(Replayed { name, story, failure, .. }: &Replayed) -> String {
    let title = if name.is_empty() { String::new() } else { format!("{}\n", plain(name)) };
    let verdict = match failure {
        None => format!("{GOOD}valid{GOOD:#}"),
        Some(failure) => format!("{BAD}invalid{BAD:#}: {}", plain(&failure.reason)),
    };
    let start = traces::marking(&story.initial, usize::MAX);
    format!("{title}  starts at: {start}\n{}\n{verdict}", traces::text(story, "  ", usize::MAX))
}
