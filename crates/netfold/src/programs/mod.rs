//! Concurrent programs: their outcomes and faults, their runs up to equivalence, and their proof outlines.
//!
//! Everything here fires the transitions of the program's net. Nothing interprets statements.
//!
//! ```
//! use netfold::programs::{Concurrent, MemoryModel, ProgramOptions};
//! use netfold::{Budget, Source};
//!
//! let text = "shared x = 0 in 0..2; thread A { store x, 1; } thread B { store x, 2; }";
//! let options = ProgramOptions { model: MemoryModel::Tso, ..ProgramOptions::default() };
//! let program = Concurrent::read(Source::new("race.prog", text), options)?;
//! let behaviour = program.explore(&Budget::default())?;
//! assert!(behaviour.outcomes.keys().eq(&[[1], [2]]));
//! # Ok::<(), netfold::Error>(())
//! ```

mod checking;
mod classes;
mod counts;
mod histories;
mod order;
mod outline;
mod pictures;
mod reads;
mod run;
mod search;
mod traces;

use std::collections::HashMap;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

pub use classes::{Class, Classes, Equivalence};
pub use counts::Figure;
use netfold_languages::prog::{self, FAILING};
pub use netfold_languages::prog::{
    Access, Action, Cell, CellKind, Condition, Lowered, Lowering, Move, Program, Statement, Storage, Term,
    Thread,
};
use netfold_model::typed::{Marking, TypedNet};
use netfold_model::{Diagnostic, Source, TransitionId};
pub use order::{Letter, Order, OrderClass};
pub use outline::Proof;
pub(crate) use pictures::draw_net;
pub(crate) use run::flawed;
pub use run::{Phase, Run, RunStep};
pub use search::Behaviour;

use crate::model::Kind;
use crate::{Error, Model, split};

/// The most entries that a store buffer can be given.
pub const MAX_BUFFER: usize = 64;

/// What a store means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MemoryModel {
    /// Sequential consistency: every statement is atomic.
    #[default]
    Sc,
    /// A store has a Begin and an End, between which its variable has no value.
    Interval,
    /// x86-TSO: a store waits in its thread's buffer.
    Tso,
    /// Sequential consistency, with a durable medium that lags behind memory.
    Crash,
}

impl MemoryModel {
    /// The name that the command line gives it.
    pub fn name(self) -> &'static str {
        ["sc", "interval", "tso", "crash"][self as usize]
    }
}

impl FromStr for MemoryModel {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let mut models = [Self::Sc, Self::Interval, Self::Tso, Self::Crash].into_iter();
        models.find(|model| model.name() == name).ok_or("choose from sc, interval, tso and crash")
    }
}

/// How a program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProgramOptions {
    /// The memory model.
    pub model: MemoryModel,
    /// The entries of a store buffer, from 1 to [`MAX_BUFFER`].
    pub buffer: usize,
}

impl Default for ProgramOptions {
    fn default() -> Self {
        Self { model: MemoryModel::Sc, buffer: 8 }
    }
}

/// A program under a memory model.
#[derive(Clone, Debug)]
pub struct Concurrent {
    program: Arc<Program>,
    options: ProgramOptions,
    lowered: Lowered,
    transitions: HashMap<Move, TransitionId>,
    /// The End of each transition that is a Begin.
    ends: HashMap<TransitionId, TransitionId>,
}

/// Whether a file's name says that it holds a program.
pub fn is_program(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("prog"))
}

impl Concurrent {
    /// Reads a program from a file.
    pub fn load(path: impl AsRef<Path>, options: ProgramOptions) -> Result<Self, Error> {
        let path = path.as_ref();
        if crate::Format::of_path(path).is_some() {
            let message = format!("{} is a net, and not a .prog program", path.display());
            return Err(crate::Diagnostic::new(message)
                .help("`check` and `simulate` show the runs of a net")
                .into());
        }
        let bytes = crate::load::read_file(path)?;
        Self::read(Source::decode(path.to_string_lossy(), &bytes), options)
    }

    /// Reads a program from its text.
    pub fn read(source: Source, options: ProgramOptions) -> Result<Self, Error> {
        if !(1..=MAX_BUFFER).contains(&options.buffer) {
            return Err(Error::usage(format!("a store buffer has from 1 to {MAX_BUFFER} entries")));
        }
        Ok(Self::new(Arc::new(prog::read(source)?), options))
    }

    fn new(program: Arc<Program>, options: ProgramOptions) -> Self {
        let mut lowered = program.lower(Lowering { storage: storage(options), ..Lowering::default() });
        let transitions: HashMap<_, _> =
            (lowered.moves.iter().zip(0..)).map(|(made, id)| (made[0], TransitionId(id))).collect();
        let mut ends = HashMap::new();
        if options.model == MemoryModel::Interval {
            for begin in TransitionId::all(lowered.moves.len()) {
                let made = lowered.moves[begin.index()].clone();
                if let Move::Execute { thread, position, way } = made[0]
                    && way != FAILING
                    && matches!(program.threads[thread].statements[position].action, prog::Action::Store(..))
                {
                    ends.insert(begin, split::split_typed(&mut lowered.net, begin));
                    lowered.moves.push(made);
                }
            }
        }
        Self { program, options, lowered, transitions, ends }
    }

    /// The same program under another memory model.
    pub fn under(&self, model: MemoryModel) -> Self {
        Self::new(self.program.clone(), ProgramOptions { model, ..self.options })
    }

    /// The program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// How it runs.
    pub fn options(&self) -> ProgramOptions {
        self.options
    }

    pub(crate) fn lowered(&self) -> &Lowered {
        &self.lowered
    }

    fn net(&self) -> &TypedNet {
        &self.lowered.net
    }

    /// Where a thread is, unless it is inside a store.
    fn position(&self, marking: &Marking, thread: usize) -> Option<usize> {
        self.lowered.control[thread].iter().position(|place| !marking[place.index()].is_empty())
    }
}

fn storage(options: ProgramOptions) -> Storage {
    match options.model {
        MemoryModel::Sc | MemoryModel::Interval => Storage::Direct,
        MemoryModel::Tso => Storage::Buffered(options.buffer),
        MemoryModel::Crash => Storage::Durable,
    }
}

/// The value on a data place, unless a store has taken it.
fn value_of(marking: &Marking, place: usize) -> Option<i64> {
    marking[place].entries().first().map(|token| token.0.int())
}

impl From<Concurrent> for Model {
    fn from(program: Concurrent) -> Self {
        let mut model = Self::new(Kind::Typed(Arc::new(program.net().clone())));
        if program.may_fill_a_buffer() {
            let message =
                format!("in this net a store waits while its thread has {} buffered", program.options.buffer);
            let help = "`check` and `runs` tell whether that ever happens, and `--buffer` gives more room";
            model.warnings.push(Diagnostic::new(message).help(help).warning());
        }
        model.concurrent = Some(Arc::new(program));
        model
    }
}
