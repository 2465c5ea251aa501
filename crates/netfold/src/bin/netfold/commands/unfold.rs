//! `netfold unfold`.

use std::path::PathBuf;

use netfold::unfolding::{Cutoff, End, Options, Order, ReadArcs, Size};
use netfold::{Error, Format, Model, PrefixFormat, Unfolded};
use serde_json::json;

use crate::arguments::{Context, ModelFile, spare_inputs};
use crate::terminal::{self, STRONG, UNSURE, counted, grouped, plain};
use crate::{Status, traces};

#[derive(clap::Args)]
pub struct Unfold {
    #[command(flatten)]
    model: ModelFile,
    #[command(flatten)]
    shape: Shape,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The prefix")]
struct Shape {
    /// Write it: .cuf (Cunf), .pnml or another net format, or a picture as .dot, .svg or .tex
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write it in Cunf's format, whatever the file's name
    #[arg(short, long, value_name = "FILE")]
    save_unf: Option<PathBuf>,
    /// What makes a history a cut-off
    #[arg(short, long, value_enum, value_name = "RULE", default_value = "erv")]
    cutoff: Rule,
    /// Unfold read arcs as take-and-return loops
    #[arg(long)]
    reads_as_loops: bool,
    /// Unfold take-and-return loops as read arcs, as `check` does
    #[arg(long, conflicts_with = "reads_as_loops")]
    loops_as_reads: bool,
    /// Leave out deeper histories; an event that is enabled at the start has depth 1
    #[arg(long, value_name = "N")]
    max_depth: Option<u64>,
    /// Stop at this many events
    #[arg(long, value_name = "N")]
    max_events: Option<u64>,
    /// Stop at this many conditions
    #[arg(long, value_name = "N")]
    max_conditions: Option<u64>,
    /// Stop at this many histories
    #[arg(long, value_name = "N")]
    max_histories: Option<u64>,
    /// Also show the kinds of events, their arcs, and the time taken
    #[arg(short = 'i', long)]
    stats: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Rule {
    /// Size, Parikh vector, Foata normal form: a total order, and the smallest prefixes
    Erv,
    /// Another name for erv
    Mole,
    /// Size, then Parikh vector
    Parikh,
    /// Size alone, after McMillan
    Mcm,
    /// Nothing: the whole unfolding, which mostly needs a limit
    None,
}

impl Shape {
    fn options(&self) -> Options {
        let Self { max_depth, max_events, max_conditions, max_histories, .. } = *self;
        let order = match self.cutoff {
            Rule::Erv | Rule::Mole => Order::Erv,
            Rule::Parikh => Order::Parikh,
            Rule::Mcm => Order::McMillan,
            Rule::None => Order::None,
        };
        let read_arcs = match (self.reads_as_loops, self.loops_as_reads) {
            (true, _) => ReadArcs::AsLoops,
            (_, true) => ReadArcs::FromLoops,
            _ => ReadArcs::AsWritten,
        };
        Options { order, read_arcs, max_depth, max_events, max_conditions, max_histories }
    }
}

impl Unfold {
    pub fn run(self, context: &Context) -> Result<Status, Error> {
        let mut files =
            Vec::from_iter(self.shape.save_unf.iter().map(|path| (path, PrefixFormat::Net(Format::Cuf))));
        if let Some(path) = &self.shape.output {
            files.push((path, PrefixFormat::of_path(path)?));
        }
        files.iter().try_for_each(|(path, _)| spare_inputs(path, [&self.model.path]))?;
        let model = self.model.load(context)?;
        let unfolded = context.work(|budget| netfold::unfold(&model, &self.shape.options(), budget))?;
        let statistics = if self.shape.stats { statistics(&unfolded, context) } else { Vec::new() };
        if context.json {
            let mut keys = netfold::json::prefix(&model, &unfolded);
            statistics.into_iter().for_each(|(key, _, value)| keys[key] = json!(value));
            terminal::print_json(&keys);
        } else {
            terminal::print(prefix_text(&model, &unfolded));
            for (_, meaning, value) in statistics {
                terminal::print(format!("{:>13}  {meaning}", grouped(value)));
            }
        }
        for (path, format) in files {
            unfolded.write(path, format)?.iter().for_each(terminal::report);
        }
        Ok(if unfolded.end == End::Complete { Status::Holds } else { Status::Unknown })
    }
}

fn prefix_text(model: &Model, unfolded: &Unfolded<'_>) -> String {
    let Size { histories, events, conditions, cutoffs } = unfolded.prefix.size();
    let histories =
        format!("{} {}", grouped(histories), if histories == 1 { "history" } else { "histories" });
    let (events, conditions) = (counted(events, "event"), counted(conditions, "condition"));
    let counts = format!("{events}, {conditions}, {histories}, {}", counted(cutoffs, "cut-off"));
    let net = unfolded.net();
    let size = format!(
        "{}, {}{}",
        counted(net.places().len(), "place"),
        counted(net.transitions().len(), "transition"),
        if unfolded.prefix.is_encoded() { ", encoded as a safe net" } else { "" }
    );
    match &unfolded.end {
        End::Complete => format!("{size}\n{STRONG}{counts}{STRONG:#}"),
        End::CutShort(limit) => {
            format!("{size}\n{UNSURE}incomplete{UNSURE:#}: {}\nso far: {counts}", plain(&limit.to_string()))
        }
        End::Unbounded(pump) => {
            let run =
                traces::brief_with_hint(model, pump, "  ", traces::BRIEF_STEPS, "--json shows them all");
            format!("{size}\n{UNSURE}unbounded{UNSURE:#}: {}\n{run}", Unfolded::UNBOUNDED)
        }
    }
}

/// Each figure with its JSON key and its meaning.
fn statistics(unfolded: &Unfolded<'_>, context: &Context) -> Vec<(&'static str, &'static str, usize)> {
    let events = || unfolded.prefix.events().map(|(_, event)| event);
    let of_kind = |kind| events().filter(|event| event.cutoff == kind).count();
    vec![
        ("white_events", "white events: no history is a cut-off", of_kind(Cutoff::Never)),
        ("gray_events", "gray events: some are", of_kind(Cutoff::Sometimes)),
        ("black_events", "black events: all are", of_kind(Cutoff::Always)),
        ("input_arcs", "input arcs", events().map(|event| event.inputs().count()).sum()),
        ("read_arcs", "read arcs", events().map(|event| event.reads().count()).sum()),
        ("output_arcs", "output arcs", events().map(|event| event.outputs().count()).sum()),
        ("milliseconds", "milliseconds", context.budget.elapsed().as_millis() as usize),
    ]
}
