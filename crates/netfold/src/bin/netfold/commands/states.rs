//! `netfold states`.

use std::path::PathBuf;

use netfold::{Diagnostic, Error, Model, StateSpace, StatesOptions};

use crate::arguments::{Context, ModelFile, spare_inputs};
use crate::clustering::Clustering;
use crate::storage::Storing;
use crate::terminal::{self, STRONG, UNSURE, counted, plain};
use crate::{Status, findings, traces};

#[derive(clap::Args)]
pub struct States {
    #[command(flatten)]
    model: ModelFile,
    /// Write the graph: .aut (Aldebaran), .dot, .svg or .tex
    #[arg(short, long, value_name = "FILE", help_heading = None)]
    output: Option<PathBuf>,
    #[command(flatten)]
    storage: Storing,
    #[command(flatten)]
    clustering: Clustering,
}

impl States {
    pub fn run(self, context: &Context) -> Result<Status, Error> {
        self.output.iter().try_for_each(|path| spare_inputs(path, [&self.model.path]))?;
        let member = self.clustering.enter([&self.model.path], context)?;
        let model = self.model.load(context)?;
        let options = StatesOptions {
            engine: context.engine,
            output: self.output,
            modular: self.model.modular,
            storage: self.storage.options(),
            ..StatesOptions::default()
        };
        let (space, cluster) = match member {
            Some(member) => member.work(context, |cluster, budget| {
                netfold::cluster::states(&model, &options, cluster, budget)
            })?,
            None => (context.work(|budget| netfold::states(&model, &options, budget))?, None),
        };
        if context.json {
            let mut keys = netfold::json::state_space(&model, &space);
            cluster.into_iter().for_each(|cluster| keys["cluster"] = cluster);
            terminal::print_json(&keys);
        } else {
            terminal::print(space_text(&model, &space));
            findings::print(&model, &space.findings);
        }
        if let Some(path) = options.output.filter(|_| !space.is_complete()) {
            let message = format!("{} was not written: the graph is not complete", path.display());
            terminal::report(&Diagnostic::new(message).warning());
        }
        Ok(findings::status(&space.findings).max(if space.limit.is_some() {
            Status::Unknown
        } else {
            Status::Holds
        }))
    }
}

fn space_text(model: &Model, space: &StateSpace) -> String {
    let size = format!(
        "{}, {}",
        counted(model.place_count(), "place"),
        counted(model.transition_count(), "transition")
    );
    let counts = [(&space.states, "state"), (&space.edges, "edge"), (&space.dead_states, "dead state")];
    let counts = counts.map(|(count, noun)| counted(count, noun)).join(", ");
    let counts = match space.firings {
        Some(firings) => format!("{counts}, {}", counted(firings, "firing")),
        None => counts,
    };
    let counts = match space.markings {
        Some(markings) => format!(
            "{counts}\nthe states are classes of timed states, with {}",
            counted(markings, "distinct marking")
        ),
        None => counts,
    };
    match (&space.pump, &space.limit) {
        (Some(pump), _) => {
            let run =
                traces::brief_with_hint(model, pump, "  ", traces::BRIEF_STEPS, "--json shows them all");
            format!("{size}\n{STRONG}unbounded{STRONG:#}: there are infinitely many states\n{run}")
        }
        (None, Some(limit)) => {
            let so_far = if space.states.is_zero() { String::new() } else { format!("\nso far: {counts}") };
            format!("{size}\n{UNSURE}incomplete{UNSURE:#}: {}{so_far}", plain(&limit.to_string()))
        }
        (None, None) => format!("{size}\n{STRONG}{counts}{STRONG:#}"),
    }
}
