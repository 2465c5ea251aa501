//! The options that several commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use netfold::programs::{MemoryModel, ProgramOptions};
use netfold::{Budget, CheckOptions, Engine, Error, Format, LoadOptions, Model, PnOptions, ReadOptions};

use crate::{Status, terminal};

#[derive(clap::Args)]
pub struct Shared {
    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,
    /// Threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Give up after this long, and say what is known
    #[arg(long, global = true, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// Memory to stay under, such as 512M or 8G [default: 85% of what is free]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
    /// The technique to use
    #[arg(long, global = true, value_enum, default_value = "auto")]
    engine: EngineName,
    /// The seed of all random choices
    #[arg(long, global = true, value_name = "N", default_value_t = 1)]
    seed: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum EngineName {
    Auto,
    Explicit,
    Unfolding,
    Symbolic,
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("expected a number of seconds, such as 10 or 0.5")
}

pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    parse_size::Config::new()
        .with_binary()
        .parse_size(text)
        .map_err(|_| "expected a size, such as 512M or 8G")
}

/// The shared options, put to work.
#[derive(Clone)]
pub struct Context {
    pub json: bool,
    pub engine: Engine,

    pub seed: u64,
    pub budget: Budget,
    /// Whether the user has set the threads, and the memory.
    pub is_set: (bool, bool),
    /// The studio's model, which stands in for the file that a command names.
    pub given: Option<Model>,
}

impl Context {
    pub fn new(shared: Shared) -> Self {
        let mut budget = Budget::default();
        if let Some(threads) = shared.threads {
            budget = budget.with_threads(threads.into());
        }
        if let Some(timeout) = shared.timeout {
            budget = budget.with_timeout(timeout);
        }
        if let Some(bytes) = shared.memory {
            budget = budget.with_memory(bytes);
        }
        let engine = match shared.engine {
            EngineName::Auto => Engine::Auto,
            EngineName::Explicit => Engine::Explicit,
            EngineName::Symbolic => Engine::Symbolic,
            EngineName::Unfolding => Engine::Unfolding,
        };
        Self {
            json: shared.json,
            engine,
            seed: shared.seed,
            budget,
            is_set: (shared.threads.is_some(), shared.memory.is_some()),
            given: None,
        }
    }

    /// The budget of one of so many processes that share the cores, and of so many that share the memory. What
    /// the user has set holds for each.
    pub fn shared_among(&self, on_cores: usize, in_memory: usize) -> Budget {
        let (budget, (has_threads, has_memory)) = (self.budget.clone(), self.is_set);
        let threads = budget.threads() / if has_threads { 1 } else { on_cores };
        let memory = budget.memory_limit() / if has_memory { 1 } else { in_memory as u64 };
        budget.with_threads(threads).with_memory(memory)
    }

    /// What the shared options say about deciding properties.
    pub fn check_options(&self) -> CheckOptions {
        CheckOptions { engine: self.engine, seed: self.seed, ..CheckOptions::default() }
    }

    /// Does long work with a progress line. Ctrl-C ends it with what is known; a second one ends the program.
    pub fn work<T>(&self, work: impl FnOnce(&Budget) -> T) -> T {
        let (budget, mut was_asked) = (self.budget.clone(), false);
        let interrupt = move || {
            if std::mem::replace(&mut was_asked, true) {
                std::process::exit(Status::Unknown.code().into());
            }
            budget.cancel();
        };
        // This fails only if a handler is there already.
        ctrlc::set_handler(interrupt).ok();
        crate::progress::while_showing(&self.budget, || work(&self.budget))
    }
}

/// The model, and how to read it.
#[derive(clap::Args)]
pub struct ModelFile {
    /// The net, in any format that netfold reads, or example:NAME
    #[arg(value_name = "MODEL")]
    pub path: PathBuf,
    /// The model's format [default: told by content and extension]
    #[arg(long, value_name = "NAME", help_heading = "Reading the model", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Format::names()).try_map(|name| name.parse::<Format>()))]
    format: Option<Format>,
    /// Which net to take from a file that holds several
    #[arg(long, value_name = "NAME", help_heading = "Reading the model")]
    net: Option<String>,
    /// Take PIPE's inhibitor arcs for read arcs, as Cunf does
    #[arg(long, help_heading = "Reading the model")]
    inhibitors_as_reads: bool,
    /// Drop intervals, delays and rates, and keep priorities
    #[arg(long, help_heading = "Reading the model")]
    untimed: bool,
    /// Define a preprocessor symbol; with a value, an integer constant too
    #[arg(short = 'D', value_name = "NAME[=VALUE]", help_heading = PN)]
    define: Vec<String>,
    /// Take back a `-D`
    #[arg(short = 'U', value_name = "NAME", help_heading = PN)]
    undefine: Vec<String>,
    /// Look for included files here too
    #[arg(short = 'I', value_name = "DIR", help_heading = PN)]
    include: Vec<PathBuf>,
    /// Count only the steps of the outermost net; verdicts are those of the flat net
    #[arg(long, help_heading = PN)]
    pub modular: bool,
    /// Split these transitions into a Begin and an End: 't,u', or '*' for all
    #[arg(long, value_name = "TRANSITIONS", value_delimiter = ',', help_heading = "Reading the model")]
    split: Vec<String>,
    #[command(flatten)]
    running: Running,
    /// What a renaming of thread ids must keep
    #[arg(long, value_enum, value_name = "WHAT", default_value = "used", help_heading = PN)]
    thread_ids: Kept,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kept {
    Used,
    All,
    Exact,
}

/// How a program runs.
#[derive(clap::Args)]
pub struct Running {
    /// The memory model: sc, interval, tso or crash
    #[arg(long = "model", value_name = "NAME", default_value = "sc", help_heading = PROG)]
    memory_model: MemoryModel,
    /// Under tso, the stores that a thread can have buffered
    #[arg(long, value_name = "N", default_value_t = ProgramOptions::default().buffer, help_heading = PROG)]
    buffer: usize,
}

impl Running {
    pub fn options(&self) -> ProgramOptions {
        ProgramOptions { model: self.memory_model, buffer: self.buffer }
    }
}

const PROG: &str = "Running a .prog program";

const PN: &str = "Reading a .pn model";

/// Refuses to write over one of the command's own inputs.
pub fn spare_inputs<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Error> {
    let Ok(existing) = output.canonicalize() else { return Ok(()) };
    match inputs.into_iter().find(|input| input.canonicalize().is_ok_and(|input| input == existing)) {
        Some(input) => Err(Error::usage(format!("the output would replace the input {}", input.display()))),
        None => Ok(()),
    }
}

impl ModelFile {
    /// Loads the model, and prints its warnings.
    pub fn load(&self, context: &Context) -> Result<Model, Error> {
        if let Some(model) = &context.given {
            return Ok(model.clone());
        }
        let read = ReadOptions {
            format: self.format,
            net: self.net.clone(),
            inhibitors_as_reads: self.inhibitors_as_reads,
        };
        let mut pn = PnOptions { include_folders: self.include.clone(), ..PnOptions::default() };
        self.define.iter().try_for_each(|definition| pn.define(definition))?;
        self.undefine.iter().for_each(|name| pn.undefine(name));
        let options = LoadOptions { read, untimed: self.untimed, pn, program: self.running.options() };
        let model = context.work(|budget| Model::load(&self.path, &options, budget))?;
        model.warnings().iter().for_each(terminal::report);
        let model = if self.split.is_empty() { model } else { model.split(&self.split)? };
        Ok(model.keeping(match self.thread_ids {
            Kept::Used => netfold::ThreadIds::Used,
            Kept::All => netfold::ThreadIds::All,
            Kept::Exact => netfold::ThreadIds::Exact,
        }))
    }
}
