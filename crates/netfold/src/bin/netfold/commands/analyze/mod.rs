//! `netfold analyze`.

mod text;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use netfold::Error;
use netfold::analyze::{Analysis, AnalyzeOptions, Analyzer, CoverGraph};

use crate::arguments::{Context, ModelFile, spare_inputs};
use crate::{Status, terminal};

#[derive(clap::Args)]
pub struct Analyze {
    #[command(flatten)]
    model: ModelFile,
    /// Add the analyses whose cost or output can explode, and shorten no list
    #[arg(long, conflicts_with = "only", help_heading = None)]
    all: bool,
    /// Run only these analyses, and shorten no list
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = analysis_names(), help_heading = None)]
    only: Vec<Analysis>,
    /// Leave out these analyses
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = analysis_names(), help_heading = None)]
    #[arg(hide_possible_values = true)]
    skip: Vec<Analysis>,
    /// Can this marking be reached? A sum such as '2*p + q'
    #[arg(long, value_name = "MARKING", help_heading = None)]
    reach: Vec<String>,
    /// Can a marking with at least these tokens be reached?
    #[arg(long, value_name = "MARKING", help_heading = None)]
    cover: Vec<String>,
    /// Write the coverability graph: .aut, .dot, .svg or .tex
    #[arg(long, value_name = "FILE", help_heading = None)]
    coverability_graph: Option<PathBuf>,
    /// Write the extended coverability graph, which shows what fills and drains each unbounded place
    #[arg(long, value_name = "FILE", help_heading = None)]
    extended_graph: Option<PathBuf>,
}

fn analysis_names() -> impl TypedValueParser<Value = Analysis> {
    PossibleValuesParser::new(Analysis::NAMED.map(|named| named.0)).try_map(|name| {
        Analysis::NAMED.iter().find(|named| named.0 == name).map(|named| named.1).ok_or("unknown")
    })
}

impl Analyze {
    pub fn run(self, context: &Context) -> Result<Status, Error> {
        let mut outputs = self.coverability_graph.iter().chain(&self.extended_graph);
        outputs.try_for_each(|path| spare_inputs(path, [&self.model.path]))?;
        let model = self.model.load(context)?;
        let exports =
            [(CoverGraph::Plain, self.coverability_graph), (CoverGraph::Extended, self.extended_graph)];
        let is_pointed = !(self.reach.is_empty() && self.cover.is_empty())
            || exports.iter().any(|export| export.1.is_some());
        let is_brief = !self.all && self.only.is_empty();
        let mut analyses = match () {
            _ if self.all => Analysis::NAMED.map(|named| named.1).to_vec(),
            _ if is_brief && !is_pointed => AnalyzeOptions::default().analyses,
            _ => self.only,
        };
        analyses.retain(|analysis| !self.skip.contains(analysis));
        let options = AnalyzeOptions { analyses, reach: self.reach, cover: self.cover };
        let net = context.work(|budget| netfold::expanded(&model, budget))?;
        let analyzer = Analyzer::new(&net, &options, &context.budget);
        for (kind, path) in exports.into_iter().filter_map(|(kind, path)| Some((kind, path?))) {
            context.work(|_| analyzer.export(kind, &path))?;
        }
        let report = context.work(|_| analyzer.report())?;
        let has_whole_lists = if context.json {
            let mut output = Output::new();
            let is_whole = netfold::json::analysis(&analyzer, &report, &mut |text| {
                output.text.push_str(text);
                output.flush_if_due()
            });
            output.flush();
            is_whole
        } else {
            text::Text::new(&analyzer.names(), is_brief).print(&analyzer, &report)
        };
        let is_complete = has_whole_lists && report.is_complete();
        // The process ends next, and freeing a large net piece by piece takes as long as its flows.
        std::mem::forget((report, analyzer, net.model().clone()));
        Ok(if is_complete { Status::Holds } else { Status::Unknown })
    }
}

/// Lines on their way to standard output. Those that come slowly are shown at once, and a flood in blocks.
struct Output {
    text: String,
    flushed_at: Instant,
    is_open: bool,
    /// The items of the present list so far.
    items: u64,
}

impl Output {
    const BLOCK: usize = 1 << 16;
    const FIRST_ITEMS: u64 = 1000;
    const PAUSE: Duration = Duration::from_millis(5);

    fn new() -> Self {
        Self { text: String::new(), flushed_at: Instant::now(), is_open: true, items: 0 }
    }

    fn flush(&mut self) {
        self.is_open = terminal::write(&self.text);
        self.text.clear();
        self.flushed_at = Instant::now();
    }

    /// Breaks once nobody reads any more.
    fn flush_if_due(&mut self) -> ControlFlow<()> {
        self.items += 1;
        if self.items <= Self::FIRST_ITEMS
            || self.text.len() > Self::BLOCK
            || self.flushed_at.elapsed() > Self::PAUSE
        {
            self.flush();
        }
        if self.is_open { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn flush_if_full(&mut self) {
        if self.text.len() > Self::BLOCK {
            self.flush();
        }
    }
}
