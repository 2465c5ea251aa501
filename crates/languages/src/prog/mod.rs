//! The `.prog` language: threads over shared variables, and their nets with data.
//!
//! The net, with its control places, data places and read arcs, is that of Xu, Chen and Chen, "Analysis of
//! Concurrent Systems Based on Interval Order" (2023).
//!
//! ```
//! use netfold_languages::prog::{Lowering, read};
//! use netfold_model::{Semantics, Source};
//!
//! let text = "shared x = 0 in 0..1; thread T { set: store x, 1; }";
//! let net = read(Source::new("set.prog", text)).unwrap().lower(Lowering::default()).net;
//! assert_eq!(net.show_step(&net.steps(&net.initial())[0]), "T.set(x = 0)");
//! ```

mod draft;
mod expressions;
mod flow;
mod lexer;
mod lower;
mod numbers;
mod parser;

use std::path::Path;
use std::sync::Arc;

use netfold_model::typed::{Arith, Compare, SourceMap, Span};
use netfold_model::{InputError, Source};

pub use lower::{FAILING, Lowered, Lowering, Move, Storage};

/// A program whose names are resolved.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The stem of its file's name.
    pub name: String,
    /// The shared variables, mutexes and registers, in the order of their declarations.
    pub cells: Vec<Cell>,
    /// The threads.
    pub threads: Vec<Thread>,
    /// The cells that make up an outcome.
    pub observed: Vec<usize>,
    /// What must hold when every thread has ended.
    pub final_condition: Option<Condition>,
    /// The text that spans point into.
    pub sources: SourceMap,
}

/// Something that holds a value. A mutex holds 0 when it is free, else its owner's number, counted from 1.
#[derive(Clone, Debug)]
pub struct Cell {
    /// Its name, which for a register is `THREAD.REGISTER`.
    pub name: String,
    /// What it is.
    pub kind: CellKind,
    /// Its first value.
    pub initial: i64,
    /// Its least and greatest value.
    pub range: (i64, i64),
}

/// The kinds of [`Cell`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellKind {
    /// A shared variable.
    Variable,
    /// A mutex.
    Mutex,
    /// A register of this thread.
    Register(usize),
}

/// A thread. Its positions are those of its statements, then [`Thread::end`] and [`Thread::fail`].
#[derive(Clone, Debug, Default)]
pub struct Thread {
    /// Its name.
    pub name: String,
    /// Its statements, in the order of the text. It starts at position 0.
    pub statements: Vec<Statement>,
    /// The assertions of its proof outline, by ascending position.
    pub outline: Vec<(usize, Condition)>,
}

impl Thread {
    /// The position after the last statement.
    pub fn end(&self) -> usize {
        self.statements.len()
    }

    /// The position after a failure.
    pub fn fail(&self) -> usize {
        self.statements.len() + 1
    }

    /// A position's label, or else its number counted from 1, or `end` or `fail`.
    pub fn position_name(&self, position: usize) -> String {
        match self.statements.get(position) {
            Some(Statement { label: Some(label), .. }) if label != "end" && label != "fail" => label.clone(),
            Some(_) => (position + 1).to_string(),
            None => if position == self.end() { "end" } else { "fail" }.to_owned(),
        }
    }
}

/// One step of a thread.
#[derive(Clone, Debug)]
pub struct Statement {
    /// What it does.
    pub action: Action,
    /// The positions at which it may go on: for a test, where it holds and where it does not.
    pub targets: Vec<usize>,
    /// Its first label.
    pub label: Option<String>,
    /// Its text, on one line and without a block.
    pub text: String,
    /// Its line, counted from 1.
    pub line: usize,
    /// Where it was written.
    pub span: Span,
}

/// What a statement does. Numbers are positions in [`Program::cells`].
#[derive(Clone, Debug)]
pub enum Action {
    /// `r := e`.
    Assign(usize, Term),
    /// `r := load x`.
    Load(usize, usize),
    /// `store x, e`.
    Store(usize, Term),
    /// `r := cas x, a, b`.
    Cas(usize, usize, Term, Term),
    /// `lock m`.
    Lock(usize),
    /// `unlock m`.
    Unlock(usize),
    /// `fence`.
    Fence,
    /// `flush x`.
    Flush(usize),
    /// `goto` or `skip`.
    Jump,
    /// The test of an `if` or a `while`.
    Test(Term),
    /// `assert e`.
    Assert(Term),
    /// `assume e`.
    Assume(Term),
}

/// How an event touches its location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// The shared variable or mutex.
    pub location: usize,
    /// Whether it is a `load`, `cas` or `lock`.
    pub reads: bool,
    /// Whether it is anything but a `load`.
    pub writes: bool,
    /// Whether it is a `store`.
    pub is_store: bool,
}

impl Access {
    /// Whether the order of two events of different threads matters.
    pub fn conflicts_with(self, other: Self) -> bool {
        self.location == other.location && (self.writes || other.writes)
    }
}

impl Action {
    /// What it touches, if it is an event.
    pub fn access(&self) -> Option<Access> {
        let (location, reads, writes) = match *self {
            Self::Load(_, location) => (location, true, false),
            Self::Store(location, _) | Self::Unlock(location) => (location, false, true),
            Self::Cas(_, location, ..) | Self::Lock(location) => (location, true, true),
            _ => return None,
        };
        Some(Access { location, reads, writes, is_store: matches!(self, Self::Store(..)) })
    }

    /// The register that it writes.
    pub fn register(&self) -> Option<usize> {
        match *self {
            Self::Assign(register, _) | Self::Load(register, _) | Self::Cas(register, ..) => Some(register),
            _ => None,
        }
    }

    /// The registers in its expressions.
    pub fn operands(&self) -> Vec<usize> {
        match self {
            Self::Assign(_, e) | Self::Store(_, e) | Self::Test(e) | Self::Assert(e) | Self::Assume(e) => {
                e.cells()
            }
            Self::Cas(_, _, a, b) => [a.cells(), b.cells()].concat(),
            _ => Vec::new(),
        }
    }
}

/// An expression that is asserted, with where it was written.
#[derive(Clone, Debug)]
pub struct Condition {
    /// The expression.
    pub term: Term,
    /// Where it was written.
    pub span: Span,
}

/// An expression. Zero is false.
#[derive(Clone, Debug)]
pub enum Term {
    /// An integer.
    Number(i64),
    /// The value of a cell.
    Cell(usize),
    /// Whether a thread is at a position. Only assertions and properties have this.
    At(usize, usize),
    /// `!a`.
    Not(Box<Term>),
    /// `a + b`, `a - b` or `a * b`.
    Arith(Arith, Box<[Term; 2]>),
    /// A comparison.
    Compare(Compare, Box<[Term; 2]>),
    /// `a && b && …`.
    And(Vec<Term>),
    /// `a || b || …`.
    Or(Vec<Term>),
}

impl Term {
    /// The cells that it mentions, ascending.
    pub fn cells(&self) -> Vec<usize> {
        self.collect(|term| if let Self::Cell(cell) = *term { Some(cell) } else { None })
    }

    /// The threads whose positions it mentions, ascending.
    pub fn threads(&self) -> Vec<usize> {
        self.collect(|term| if let Self::At(thread, _) = *term { Some(thread) } else { None })
    }

    fn collect(&self, pick: fn(&Self) -> Option<usize>) -> Vec<usize> {
        let (mut found, mut pending) = (Vec::new(), vec![self]);
        while let Some(term) = pending.pop() {
            found.extend(pick(term));
            match term {
                Self::Number(_) | Self::Cell(_) | Self::At(..) => {}
                Self::Not(inner) => pending.push(inner),
                Self::Arith(_, pair) | Self::Compare(_, pair) => pending.extend(&**pair),
                Self::And(parts) | Self::Or(parts) => pending.extend(parts),
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

impl Program {
    /// The shared variables, in the order of their declarations.
    pub fn variables(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.cells.len()).filter(|&cell| self.cells[cell].kind == CellKind::Variable)
    }

    /// The cells that `observe` or `final` mentions, ascending.
    pub fn cells_read_at_end(&self) -> Vec<usize> {
        let mut cells = self.observed.clone();
        cells.extend(self.final_condition.iter().flat_map(|condition| condition.term.cells()));
        cells.sort_unstable();
        cells.dedup();
        cells
    }
}

/// Reads a program.
pub fn read(source: Source) -> Result<Program, InputError> {
    let mut program = parser::parse(&source)?;
    program.name = Path::new(&source.name).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    program.sources.add(Arc::new(source));
    Ok(program)
}
