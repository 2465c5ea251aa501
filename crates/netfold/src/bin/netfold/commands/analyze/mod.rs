//! `netfold analyze`.

mod json;
mod text;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use netfold::analyze::{
    Analysis, AnalysisReport, AnalyzeOptions, Analyzer, CoverGraph, Item, Listing, Side, Vector,
};
use netfold::{Directory, Error, Limit, Model, PlaceId, TransitionId};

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

/// Writes the report and then the lists, in one syntax.
trait Printer {
    fn report(&mut self, report: &AnalysisReport);
    /// A list that makes no sense for this net.
    fn omit(&mut self, listing: Listing, why: &str);
    fn open(&mut self, listing: Listing);
    fn item(&mut self, item: Item<'_>);
    fn close(&mut self, listing: Listing, ending: &Result<(), Limit>);
    fn finish(&mut self);
    fn output(&mut self) -> &mut Output;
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
        let names = Names::new(net.model());
        let printer: &mut dyn Printer =
            if context.json { &mut json::Json::new(&names) } else { &mut text::Text::new(&names, is_brief) };
        printer.report(&report);
        let mut is_complete = is_complete(&report);
        for listing in analyzer.listings() {
            if let Some(why) = analyzer.objection(listing) {
                printer.omit(listing, why);
                continue;
            }
            printer.open(listing);
            printer.output().items = 0;
            printer.output().flush();
            let ending = analyzer.list(listing, &mut |item| {
                printer.item(item);
                printer.output().flush_if_due()
            });
            printer.close(listing, &ending);
            is_complete &= ending.is_ok();
        }
        printer.finish();
        printer.output().flush();
        // The process ends next, and freeing a large net piece by piece takes as long as its flows.
        std::mem::forget((report, analyzer, net.model().clone()));
        Ok(if is_complete { Status::Holds } else { Status::Unknown })
    }
}

fn is_complete(report: &AnalysisReport) -> bool {
    let mut verdicts = report.behaviour.iter().chain(&report.structure).chain(&report.workflow);
    verdicts.all(|verdict| !verdict.applies || verdict.finding.verdict.is_ok())
        && report.levels.iter().flatten().all(|level| level.at_least == level.at_most)
        && report.flows.iter().all(|flows| flows.1.is_ok())
        && !matches!(report.bounds, Some(Err(_)))
        && !matches!(report.cover_sizes, Some(Err(_)))
}

/// The net that results speak of, and its names.
struct Names<'a> {
    model: &'a Model,
    directory: Directory<'a>,
}

impl<'a> Names<'a> {
    fn new(model: &'a Model) -> Self {
        Self { model, directory: model.directory() }
    }

    fn of(&self, side: Side, node: u32) -> &'a str {
        match side {
            Side::Places => self.directory.show_place(PlaceId(node)),
            Side::Transitions => self.directory.show_transition(TransitionId(node)),
        }
    }

    /// Every name of one side.
    fn all(&self, side: Side) -> impl Iterator<Item = &'a str> {
        let count =
            if side == Side::Places { self.model.place_count() } else { self.model.transition_count() };
        (0..count as u32).map(move |node| self.of(side, node))
    }

    /// The value of a weighted sum of places in the initial marking.
    fn initial_value(&self, sum: &Vector) -> netfold::analyze::Int {
        let net = self.model.as_net().expect("analyses run on place/transition nets");
        sum.dot(|place| net[PlaceId(place)].initial.into())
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
