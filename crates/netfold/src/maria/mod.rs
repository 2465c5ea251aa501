//! MARIA's query language, with the result lines that its scripts read.
//!
//! ```
//! use netfold::maria::{Output, Session};
//! use netfold::{Budget, Source};
//!
//! let mut lines = Vec::new();
//! let mut session = Session::new(Budget::default());
//! let mut keep = |output: Output| if let Output::Text(text) = output { lines.push(text.to_owned()) };
//! session.run(Source::new("script", "function unsigned twice (unsigned x) 2 * x; twice (21)"), &Budget::default(), &mut keep);
//! assert_eq!(lines, ["42"]);
//! ```

mod export;
mod graph;
mod searching;
mod showing;
mod stored;
mod structure;
mod together;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use netfold_languages::pn::script::Script;
pub use netfold_languages::pn::script::{Command, Statement, Subject, Target, is_unfinished};
use netfold_languages::pn::{self, Program};
use netfold_model::typed::{Modular, ModuleId, quote_name};
use netfold_model::{Budget, Diagnostic, Source};

pub use together::Connection;

use crate::{Error, Lossy};
use graph::StateGraph;
use stored::{Home, Origin};
use structure::Partition;

const HELP: &str = r#"model "FILE"                       load a model
graph "NAME"                       load a stored graph, with its model
breadth [@N], depth [@N]           generate the states reachable from one
[visual] [eval] [@N] FORMULA       evaluate an expression or a temporal formula
[visual] show [@N]...              show a state, or a path through states
[visual] succ[!] [@N], pred[!]     list the edges out of or into a state
[go] @N                            move to a state
hide [!] [PLACE, ...]              leave places out of states, or put them back
[visual] [@N] trans CLAUSES        fire a transition of your own
strong [@N] [CONDITION]            find the strongly connected components
terminal, [visual] components      list them
[visual] [show] @@N [CONDITION]    show one; succ and pred take one too
[visual] path TO [FROM] [, COND]   a shortest path; an end is @N, @@N or a condition
[visual] dump, [visual] dumpgraph  show the net, or the graph so far
unfold "[l|m|p|r][FILE]"           write the place/transition net
lsts ["FILE"]                      write a labelled transition system
subnet [PATH]                      move to a subnet's graph, under -R
function DEFINITION                define a function
stats, time, cd "DIR", log ["FILE"], prompt ['c'], help, exit"#;

/// What a session has to say.
#[derive(Clone, Copy, Debug)]
pub enum Output<'a> {
    /// A line or several of results, which MARIA writes to standard error.
    Text(&'a str),
    /// A file's contents, for standard output.
    Data(&'a str),
    /// An error or a warning.
    Problem(&'a Diagnostic),
}

/// What MARIA's options set. A change takes effect with the next model or search.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Symbols and include folders.
    pub preprocessor: pn::Options,
    /// `-R`: subnets are explored by themselves.
    pub is_modular: bool,
    /// `-L`: searches count states, and leave out those that are rejected.
    pub is_graphless: bool,
    /// Whom to search with.
    pub connection: Option<Connection>,
    /// `-M` and `-P`: searches that only count, and safety formulas, keep hashes of states.
    pub lossy: Option<Lossy>,
    /// Whether a model's graph is written to `NAME.rgn` when the session or the model is left.
    pub stores_graphs: bool,
    /// `-t`: a search ends after this many rejected states and deadlocks, unless it is zero.
    pub tolerance: u64,
    /// `-E`: a search reports its progress after this many edges, unless it is zero.
    pub edge_interval: u64,
}

/// A loaded model, its graph so far, and the state that the user is at.
pub struct Session {
    /// The options.
    pub settings: Settings,
    /// What `prompt` has asked to be shown, on a line of its own, before each prompt.
    pub prompt_mark: Option<char>,
    /// Whether `exit` has been given.
    pub has_exited: bool,
    /// The graphs grow under this, which outlives the interruption of any one command.
    budget: Budget,
    program: Program,
    loaded: Option<Loaded>,
    log: Option<File>,
    timed_at: Instant,
}

struct Loaded {
    origin: Origin,
    home: Option<Home>,
    modular: Option<Arc<Mutex<Modular>>>,
    /// The net that commands speak of, with its graph.
    module: ModuleId,
    graph: StateGraph,
    other_graphs: BTreeMap<ModuleId, StateGraph>,
    partition: Option<Partition>,
    current: u32,
    is_hidden: Vec<bool>,
    /// How many problems of subnets have been reported.
    reported: usize,
    /// How many of those are rejected markings and deadlocks.
    subnet_errors: u64,
    lsts: Option<String>,
    pictures: usize,
}

/// One statement at work on a loaded model.
struct Run<'a> {
    model: &'a mut Loaded,
    program: &'a Program,
    settings: &'a Settings,
    budget: &'a Budget,
    is_visual: bool,
    /// What MARIA puts before a verdict: the file and line of the statement.
    origin: String,
    out: &'a mut dyn FnMut(Output),
}

impl Session {
    /// A session without a model. The budget limits the memory of its graphs.
    pub fn new(budget: Budget) -> Self {
        let (settings, program) = Default::default();
        Self {
            settings,
            prompt_mark: None,
            has_exited: false,
            budget,
            program,
            loaded: None,
            log: None,
            timed_at: Instant::now(),
        }
    }

    /// Whether a model is loaded.
    pub fn has_model(&self) -> bool {
        self.loaded.is_some()
    }

    /// The prompt: the subnet and the current state.
    pub fn prompt(&self) -> String {
        self.loaded.as_ref().map_or("$".to_owned(), |model| {
            format!("{}@{}$", model.subnet_path().trim_start_matches('/'), model.current)
        })
    }

    /// The words that a statement may use, for completion.
    pub fn vocabulary(&self) -> Vec<String> {
        self.program.vocabulary()
    }

    /// Carries out a script. An error is reported, and ends only its own statement; the end of the budget
    /// ends the script.
    pub fn run(&mut self, script: Source, budget: &Budget, out: &mut dyn FnMut(Output)) {
        let mut script = match Script::new(script, &mut self.settings.preprocessor) {
            Ok(script) => script,
            Err(error) => return report(error.into(), out),
        };
        while !self.has_exited && budget.check().is_ok() {
            let module = self.loaded.as_ref().map_or(ModuleId(0), |model| model.module);
            let Some(statement) = script.next(&mut self.program, module) else { return };
            match statement {
                Ok(statement) => self.perform(statement, budget, out),
                Err(error) => out(Output::Problem(&error)),
            }
        }
    }

    /// Carries out one statement.
    pub fn perform(&mut self, statement: Statement, budget: &Budget, out: &mut dyn FnMut(Output)) {
        let mut log = self.log.take();
        let mut redirected = |output: Output| match (output, &mut log) {
            (Output::Text(text), Some(file)) => {
                if let Err(error) = writeln!(file, "{text}") {
                    out(Output::Problem(&Diagnostic::new(format!("cannot write the log: {error}"))));
                }
            }
            _ => out(output),
        };
        let changes_log = matches!(statement.command, Command::Log(_));
        if let Err(error) = self.dispatch(statement, budget, &mut redirected) {
            report(error, &mut redirected);
        }
        if !changes_log {
            self.log = log;
        }
    }

    /// Writes what is still open. Call it at the end.
    pub fn close(&mut self, out: &mut dyn FnMut(Output)) {
        let Some(model) = &mut self.loaded else { return };
        for error in [model.close_lsts(), model.save(out)].into_iter().filter_map(Result::err) {
            report(error, out);
        }
    }

    fn dispatch(
        &mut self,
        statement: Statement,
        budget: &Budget,
        out: &mut dyn FnMut(Output),
    ) -> Result<(), Error> {
        let Statement { command, is_visual, location } = statement;
        match (command, &mut self.loaded) {
            (Command::Model(path), _) => {
                self.close(out);
                self.load(Origin::new(path, &self.settings.preprocessor, self.settings.is_modular))?;
            }
            (Command::Graph(name), _) => {
                self.close(out);
                self.reopen(&name)?;
            }
            (Command::Time, _) => {
                let seconds = std::mem::replace(&mut self.timed_at, Instant::now()).elapsed().as_secs_f64();
                out(Output::Text(&format!("{seconds:.6} real")));
            }
            (Command::Cd(folder), _) => {
                let folder = folder.map(Into::into).or_else(std::env::home_dir).unwrap_or_default();
                std::env::set_current_dir(&folder).map_err(|error| Error::file("enter", &folder, error))?;
            }
            (Command::Log(path), _) => {
                let open = |path: String| {
                    File::create(&path).map_err(|error| Error::file("write", path.as_ref(), error))
                };
                self.log = path.map(open).transpose()?;
            }
            (Command::Prompt(mark), _) => self.prompt_mark = mark.filter(|&mark| mark != '\0'),
            (Command::Help, _) => out(Output::Text(HELP)),
            (Command::Exit, _) => self.has_exited = true,
            (Command::Nothing, _) => {}
            (Command::Subnet(path), Some(model)) => model.enter(&path, &self.budget)?,
            (command, Some(model)) => {
                let origin = location.map(|at| format!("{}:{}:", at.file, at.line)).unwrap_or_default();
                Run {
                    model,
                    program: &self.program,
                    settings: &self.settings,
                    budget,
                    is_visual,
                    origin,
                    out,
                }
                .command(command)?;
            }
            (Command::Eval(None, subject), None) => {
                out(Output::Text(&showing::evaluate(&self.program.net, &subject, &[])?))
            }
            (_, None) => {
                return Err(Diagnostic::new("no model has been loaded")
                    .help("load one with `model \"FILE\"`")
                    .into());
            }
        }
        Ok(())
    }

    fn load(&mut self, origin: Origin) -> Result<&mut Loaded, Error> {
        (self.loaded, self.program) = Default::default();
        let (path, options) = origin.locate(&self.settings.preprocessor);
        let bytes = crate::load::read_file(&path)?;
        let program = pn::read(Source::decode(path.to_string_lossy(), &bytes), &options)?;
        crate::Model::new(crate::model::Kind::Typed(program.net.clone())).require_untimed()?;
        if program.net.threads.is_some() {
            return Err(Error::usage("MARIA has no thread ids; use `netfold check` or `netfold states`"));
        }
        let (net, module) = (&program.net, ModuleId(0));
        let is_modular = origin.is_modular && !net.subnets.is_empty();
        let modular = is_modular.then(|| crate::findings::modular(net)).transpose()?;
        let loaded = Loaded {
            graph: StateGraph::new(
                net.clone(),
                modular.clone().map(|modular| (modular, module)),
                &self.budget,
            )?,
            is_hidden: vec![false; net.places.len()],
            other_graphs: BTreeMap::new(),
            partition: None,
            lsts: None,
            current: 0,
            reported: 0,
            subnet_errors: 0,
            pictures: 0,
            home: (self.settings.stores_graphs && !self.settings.is_graphless).then(|| origin.home()),
            origin,
            modular,
            module,
        };
        self.program = program;
        Ok(self.loaded.insert(loaded))
    }
}

fn report(error: Error, out: &mut dyn FnMut(Output)) {
    match error {
        Error::Input(error) => error.0.iter().for_each(|diagnostic| out(Output::Problem(diagnostic))),
        Error::Limit(limit) => out(Output::Problem(&Diagnostic::new(limit.to_string()))),
    }
}

impl Loaded {
    fn children(&self, parent: ModuleId) -> impl Iterator<Item = ModuleId> {
        let subnets = &self.graph.net.subnets;
        (1..).map(ModuleId).zip(subnets).filter(move |entry| entry.1.parent == parent).map(|entry| entry.0)
    }

    /// Such as `/plant/0`; empty for the outermost net.
    fn subnet_path(&self) -> String {
        let (mut module, mut path) = (self.module, String::new());
        while let Some(subnet) = module.index().checked_sub(1).map(|at| &self.graph.net.subnets[at]) {
            let number = self.children(subnet.parent).take_while(|&child| child != module).count();
            let name = if subnet.name.is_empty() { number.to_string() } else { quote_name(&subnet.name) };
            (module, path) = (subnet.parent, format!("/{name}{path}"));
        }
        path
    }

    /// Moves to a subnet's graph, which gets the markings of it that have been met.
    fn enter(&mut self, path: &[String], budget: &Budget) -> Result<(), Error> {
        let modular = self.modular.clone().ok_or_else(|| Error::usage("modular analysis not specified"))?;
        let (net, mut module) = (self.graph.net.clone(), self.module);
        for part in path {
            let name = |child: &ModuleId| &net.subnets[child.index() - 1].name;
            let next = match part.as_str() {
                "/" => Some(ModuleId(0)),
                ".." => module.index().checked_sub(1).map(|at| net.subnets[at].parent),
                _ => self
                    .children(module)
                    .find(|child| name(child) == part)
                    .or_else(|| self.children(module).nth(part.parse().ok()?)),
            };
            module = next.ok_or_else(|| Error::usage(format!("no such net: `{part}`")))?;
        }
        if module != self.module {
            let fresh = || StateGraph::new(net, Some((modular.clone(), module)), budget);
            let graph = self.other_graphs.remove(&module).map_or_else(fresh, Ok)?;
            self.other_graphs.insert(
                std::mem::replace(&mut self.module, module),
                std::mem::replace(&mut self.graph, graph),
            );
            let met = modular.lock().expect("no search is under way").markings_of(module);
            let states = self.graph.add(&met)?;
            self.graph.grow(|grower| grower.process(&states))?;
        }
        (self.current, self.partition) = (0, None);
        Ok(())
    }
}

impl Run<'_> {
    fn say(&mut self, text: impl AsRef<str>) {
        (self.out)(Output::Text(text.as_ref()));
    }

    /// The state of this number, or else the current one.
    fn state(&self, state: Option<u32>) -> Result<u32, Error> {
        let (state, count) = (state.unwrap_or(self.model.current), self.model.graph.nodes.len());
        if (state as usize) < count {
            Ok(state)
        } else {
            Err(Error::usage(format!("the graph only has {count} states")))
        }
    }

    fn command(&mut self, command: Command) -> Result<(), Error> {
        match command {
            Command::Dump if self.is_visual => self.draw_net()?,
            Command::Dump => self.say(self.program.to_string().trim_end()),
            Command::DumpGraph => self.dump_graph()?,
            Command::Unfold(argument) => self.unfold(&argument)?,
            Command::Lsts(path) => {
                self.model.close_lsts()?;
                self.model.lsts = path;
            }
            Command::Breadth(state) => self.search(self.state(state)?, false)?,
            Command::Depth(state) => self.search(self.state(state)?, true)?,
            Command::Eval(state, subject) => self.eval(self.state(state)?, subject)?,
            Command::Show(states) => self.show(&states)?,
            Command::ShowComponent(component, condition) => {
                self.show_component(component, condition.as_ref())?
            }
            Command::Hide(is_hidden, places) => {
                places.iter().for_each(|place| self.model.is_hidden[place.index()] = is_hidden)
            }
            Command::Neighbours { is_forward, follows, of } => self.neighbours(is_forward, follows, of)?,
            Command::Go(state) => self.model.current = self.state(Some(state))?,
            Command::Fire(state, transition) => self.fire(self.state(state)?, *transition)?,
            Command::Strong(state, condition) => self.strong(self.state(state)?, condition.as_ref())?,
            Command::Terminal => self.list_components(true)?,
            Command::Components => self.list_components(false)?,
            Command::Path(ends, condition) => self.path(&ends, condition.as_ref())?,
            Command::Stats => self.stats(),
            _ => unreachable!("the session carries out the commands that need no graph"),
        }
        Ok(())
    }
}
