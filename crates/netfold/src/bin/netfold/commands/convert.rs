//! `netfold convert`.

use std::path::PathBuf;

use netfold::{Converted, Diagnostic, Error, Format, Target};
use serde_json::json;

use crate::arguments::{Context, ModelFile, spare_inputs};
use crate::{Status, terminal};

#[derive(clap::Args)]
pub struct Convert {
    #[command(flatten)]
    model: ModelFile,
    /// The file to write: .pnml, .net, .lola, .ll_net, .apt, .pn, .prod, .svg, .tex or .dot [default: standard output]
    #[arg(short, long, value_name = "FILE", help_heading = None, required_unless_present = "to")]
    output: Option<PathBuf>,
    /// pnml, tina, lola, pep, apt, pn, prod, svg, tikz or dot [default: by the file's extension]
    #[arg(long, value_name = "NAME", help_heading = None)]
    to: Option<Target>,
    /// Draw the runs of this trace file, and not the net
    #[arg(long, value_name = "FILE", help_heading = None)]
    trace: Option<PathBuf>,
    /// Of a net with thread ids, draw the graph of the marking in which the first run ends
    #[arg(long, help_heading = None, requires = "trace")]
    marking: bool,
    /// Draw the net from left to right, whatever positions its file gives
    #[arg(long, help_heading = None, conflicts_with = "trace")]
    auto_layout: bool,
}

impl Convert {
    pub fn run(self, context: &Context) -> Result<Status, Error> {
        let target = self.target()?;
        let model = self.model.load(context)?;
        let Converted { text, warnings } = match (&self.trace, target) {
            (Some(path), Target::Picture(picture)) if self.marking => Converted {
                text: model.draw_marking(&model.load_traces(path)?[0].trace, picture)?,
                warnings: Vec::new(),
            },
            (Some(path), Target::Picture(picture)) => Converted {
                text: model.draw_traces(&model.load_traces(path)?, picture)?,
                warnings: Vec::new(),
            },
            _ => context.work(|budget| netfold::convert(&model, target, budget))?,
        };
        warnings.iter().for_each(terminal::report);
        if let Some(path) = &self.output {
            netfold::write_atomically(path, &text).map_err(|error| Error::file("write", path, error))?;
        }
        let warnings: Vec<_> = warnings.iter().map(|warning| &warning.message).collect();
        match (&self.output, context.json) {
            (Some(path), true) => {
                terminal::print_json(&json!({ "output": path.to_string_lossy(), "warnings": warnings }))
            }
            (None, true) => terminal::print_json(&json!({ "text": text, "warnings": warnings })),
            (None, false) => terminal::print(text.trim_end()),
            (Some(_), false) => {}
        }
        Ok(Status::Holds)
    }

    fn target(&self) -> Result<Target, Error> {
        let output = self.output.as_deref();
        output.iter().try_for_each(|path| spare_inputs(path, self.trace.iter().chain([&self.model.path])))?;
        let target = self.to.or_else(|| Target::of_path(output?)).ok_or_else(|| {
            Diagnostic::new("the output's extension names no format")
                .help("use .pnml, .net, .lola, .ll_net, .apt, .pn, .prod, .svg, .tex or .dot, or give --to")
        })?;
        match target {
            Target::Net(Format::Cuf) => {
                Err(Diagnostic::new("a .cuf file holds a prefix of the unfolding, and not a net")
                    .help("`netfold unfold MODEL -o FILE.cuf` writes one")
                    .into())
            }
            Target::Picture(picture) if self.auto_layout => Ok(Target::Rearranged(picture)),
            Target::Net(_) if self.auto_layout || self.trace.is_some() => {
                Err(Error::usage("--trace and --auto-layout are for pictures: .svg, .tex or .dot"))
            }
            _ => Ok(target),
        }
    }
}
