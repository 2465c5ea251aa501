//! `netfold simulate`.

mod exact;
mod game;
mod random;
mod sheet;

use std::path::PathBuf;

use netfold::simulation::Plan;
use netfold::{Error, Formula, Model, PlaceId, TransitionId};

use crate::Status;
use crate::arguments::{Context, ModelFile, spare_inputs};

const RUNS: &str = "Runs";
const MEASURES: &str = "Measures";
const EXACT: &str = "Exact solution";

/// The times in a plot, after time 0.
const PLOT_POINTS: u32 = 200;
/// The places in a picture, unless the user picks them.
const PICTURED_PLACES: usize = 14;
/// The same for a plot as CSV, of which each thread holds a copy.
const LISTED_PLACES: usize = 1000;

#[derive(clap::Args)]
pub struct Simulate {
    #[command(flatten)]
    model: ModelFile,

    /// End each run after this many firings [default without --time: 10000, or 1000000 with --until]
    #[arg(long, value_name = "N", help_heading = RUNS)]
    steps: Option<u64>,
    /// End each run at this time. In a net without timing, a step takes one unit
    #[arg(long, value_name = "T", value_parser = parse_time, help_heading = RUNS)]
    time: Option<f64>,
    /// How many independent runs [default: 1 for a plain walk, else 30]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1 << 48), help_heading = RUNS)]
    runs: Option<u64>,
    /// Save the first run, for `replay`
    #[arg(long, value_name = "FILE", help_heading = RUNS)]
    trace: Option<PathBuf>,
    /// Play the token game
    #[arg(short, long, help_heading = RUNS)]
    #[arg(conflicts_with_all = ["steps", "time", "runs", "exact", "probability", "until", "plot", "csv", "json"])]
    interactive: bool,

    /// Measure the probability of a condition, such as "queue >= 5"
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true, help_heading = MEASURES)]
    probability: Vec<String>,
    /// Stop where a condition first holds, and measure the time until then
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true, help_heading = MEASURES)]
    until: Option<String>,
    /// Show and plot only the places named so
    #[arg(long, value_name = "NAME", help_heading = MEASURES)]
    place: Vec<String>,
    /// Show only the transitions named so
    #[arg(long, value_name = "NAME", help_heading = MEASURES)]
    transition: Vec<String>,
    /// Leave the time before this out of the averages
    #[arg(long, value_name = "T", default_value_t = 0.0, value_parser = parse_time, help_heading = MEASURES)]
    warmup: f64,
    /// The level of the confidence intervals
    #[arg(long, value_name = "P", default_value_t = 0.95, value_parser = parse_share, help_heading = MEASURES)]
    confidence: f64,
    /// Plot the mean tokens over time: .svg or .csv
    #[arg(long, value_name = "FILE", help_heading = MEASURES)]
    plot: Option<PathBuf>,
    /// Print the measures as CSV
    #[arg(long, conflicts_with = "json", help_heading = MEASURES)]
    csv: bool,

    /// Solve the net's Markov chain: its steady state, or the way to --until
    #[arg(long, conflicts_with_all = ["steps", "runs", "trace", "warmup", "confidence"], help_heading = EXACT)]
    exact: bool,
    /// Solve for these times instead
    #[arg(long, value_name = "T", requires = "exact", value_parser = parse_time, help_heading = EXACT)]
    #[arg(value_delimiter = ',')]
    at: Vec<f64>,
    /// The residual at which iteration ends [default: 1e-11]
    #[arg(long, value_name = "E", requires = "exact", value_parser = parse_share, help_heading = EXACT)]
    tolerance: Option<f64>,
    /// Give iteration up after this many sweeps [default: 100000]
    #[arg(long, value_name = "N", requires = "exact", help_heading = EXACT)]
    max_sweeps: Option<u64>,
    /// Iterate even where elimination is cheaper
    #[arg(long, requires = "exact", help_heading = EXACT)]
    iterate: bool,
}

fn parse_time(text: &str) -> Result<f64, &'static str> {
    let time = text.parse().ok().filter(|time| (0.0..=1e100).contains(time));
    time.map(f64::abs).ok_or("expected a time from 0 to 1e100, such as 100 or 0.5")
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&share| share > 0.0 && share < 1.0).ok_or("expected a number between 0 and 1")
}

/// The options, in the model's terms.
struct Request<'a> {
    options: &'a Simulate,
    model: &'a Model,
    conditions: Vec<Formula>,
    until: Option<Formula>,
    /// What is shown, with its name.
    places: Vec<(PlaceId, &'a str)>,
    transitions: Vec<(TransitionId, &'a str)>,
}

impl Simulate {
    pub fn run(self, context: &Context) -> Result<Status, Error> {
        self.trace.iter().chain(&self.plot).try_for_each(|path| spare_inputs(path, [&self.model.path]))?;
        let model = self.model.load(context)?;
        if self.interactive {
            return game::play(&model, &self.model.path, self.trace.as_deref(), context);
        }
        let directory = model.directory();
        let places = self.place.iter().map(|name| directory.place(name));
        let transitions = self.transition.iter().map(|name| directory.transition(name));
        let mut places: Vec<_> = places.collect::<Result<_, _>>().map_err(Error::usage)?;
        let mut transitions: Vec<_> = transitions.collect::<Result<_, _>>().map_err(Error::usage)?;
        if places.is_empty() && transitions.is_empty() {
            places.extend(PlaceId::all(model.place_count()));
            transitions.extend(TransitionId::all(model.transition_count()));
        }
        let request = Request {
            options: &self,
            model: &model,
            conditions: self
                .probability
                .iter()
                .map(|text| model.condition(text))
                .collect::<Result<_, _>>()?,
            until: self.until.as_deref().map(|text| model.condition(text)).transpose()?,
            places: places.into_iter().map(|place| (place, directory.show_place(place))).collect(),
            transitions: transitions.into_iter().map(|t| (t, directory.show_transition(t))).collect(),
        };
        if self.exact { exact::run(&request, context) } else { random::run(&request, context) }
    }
}

impl Request<'_> {
    /// Whether the plot is a picture, if there is one.
    fn plots_picture(&self) -> Result<Option<bool>, Error> {
        let Some(path) = &self.options.plot else { return Ok(None) };
        match path.extension().map(|name| name.to_string_lossy().to_lowercase()).as_deref() {
            Some(kind @ ("svg" | "csv")) => Ok(Some(kind == "svg")),
            _ => Err(Error::usage(format!("{}: a plot's file ends in .svg or .csv", path.display()))),
        }
    }

    /// What to plot from time 0 to `end`.
    fn plan(&self, end: Option<f64>) -> Result<Plan, Error> {
        let Some(is_picture) = self.plots_picture()? else { return Ok(Plan::default()) };
        let end = end.ok_or(Error::usage("--plot needs --time, to know where the plot ends"))?;
        if self.places.is_empty() {
            return Err(Error::usage("there is no place to plot; name one with --place"));
        }
        let usual = if is_picture { PICTURED_PLACES } else { LISTED_PLACES };
        let most = if self.options.place.is_empty() { usual } else { usize::MAX };
        if self.places.len() > most {
            let message = format!("the plot shows the first {most} places; --place picks others");
            crate::terminal::report(&netfold::Diagnostic::new(message).warning());
        }
        Ok(Plan {
            places: self.places.iter().take(most).map(|place| place.0).collect(),
            times: (0..=PLOT_POINTS)
                .map(|at| (end * f64::from(at) / f64::from(PLOT_POINTS)).min(end))
                .collect(),
        })
    }
}
