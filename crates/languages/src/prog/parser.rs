//! Declarations and statements.
//!
//! A name may be used before its declaration, so the text is read twice: the first pass collects the names,
//! and the second resolves them.

use std::ops::Range;

use foldhash::HashMap;
use netfold_model::typed::Span;
use netfold_model::{Diagnostic, InputError, Source, nearest};

use super::expressions::Scope;
use super::lexer::{Token, tokens};
use super::{Action, Cell, CellKind, Condition, Program, Statement, Thread};

const MAX_ERRORS: usize = 20;

/// How deep blocks and expressions may nest.
pub const MAX_DEPTH: usize = 200;

/// The most threads, and the most variables, mutexes and registers together.
const MAX_THREADS: usize = 64;
const MAX_CELLS: usize = 4096;

pub type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Variable,
    Mutex,
    Thread,
    Register,
    Label,
}

impl Kind {
    fn noun(self) -> &'static str {
        ["shared variable", "mutex", "thread", "register", "label"][self as usize]
    }

    fn space(self, thread: usize) -> Space {
        match self {
            Self::Register => Space::Registers(thread),
            Self::Label => Space::Labels(thread),
            _ => Space::Global,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Global,
    Registers(usize),
    Labels(usize),
}

#[derive(Clone, Copy)]
pub struct Declaration {
    pub kind: Kind,
    pub number: usize,
    start: usize,
}

pub struct Parser<'a> {
    pub source: &'a Source,
    tokens: Vec<Token<'a>>,
    at: usize,
    pub depth: usize,
    pub names: HashMap<(Space, &'a str), Declaration>,
    /// The end position of each thread.
    pub ends: Vec<usize>,
    /// `None` in the first pass.
    errors: Option<Vec<Diagnostic>>,
    program: Program,
    thread: Thread,
    /// The targets, as a statement and a slot, that lead to whatever comes next.
    exits: Vec<(usize, usize)>,
}

pub fn parse(source: &Source) -> std::result::Result<Program, InputError> {
    let (names, ends, program, thread, exits) = Default::default();
    let tokens = tokens(source)?;
    let mut parser =
        Parser { source, tokens, at: 0, depth: 0, names, ends, errors: None, program, thread, exits };
    parser.items()?;
    parser.ends = parser.program.threads.iter().map(Thread::end).collect();
    (parser.at, parser.errors, parser.program) = (0, Some(Vec::new()), Program::default());
    parser.items()?;
    if let Some(errors) = parser.errors.filter(|errors| !errors.is_empty()) {
        return Err(InputError(errors));
    }
    let mut program = parser.program;
    if program.threads.is_empty() {
        return Err(source
            .error(0..0, "this program has no thread")
            .help("write `thread NAME { … }`")
            .into());
    }
    if program.observed.is_empty() {
        program.observed = program.variables().collect();
    }
    let owners = (0, program.threads.len() as i64);
    program.cells.iter_mut().filter(|cell| cell.kind == CellKind::Mutex).for_each(|cell| cell.range = owners);
    Ok(program)
}

fn span(range: Range<usize>) -> Span {
    Span { file: 1, start: range.start as u32, end: range.end as u32 }
}

impl<'a> Parser<'a> {
    pub fn peek(&self, ahead: usize) -> Token<'a> {
        self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    pub fn advance(&mut self) -> Token<'a> {
        self.at += 1;
        self.tokens[self.at - 1]
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek(0).text == text;
        self.at += usize::from(is_next);
        is_next
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = self.peek(0);
        let text =
            if found.text.is_empty() { "the end of the file".into() } else { format!("`{}`", found.text) };
        self.source.error(found.range(), format!("expected {what}, and found {text}"))
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        match self.eat(text) {
            true => Ok(()),
            false if text == ";" && self.peek(0).line > self.tokens[self.at - 1].line => {
                Err(self.source.error(self.tokens[self.at - 1].range(), "expected `;` after this"))
            }
            false => Err(self.expected(&format!("`{text}`"))),
        }
    }

    pub fn name(&mut self) -> Result<Token<'a>> {
        if self.peek(0).is_name() { Ok(self.advance()) } else { Err(self.expected("a name")) }
    }

    /// The bytes from a token to the last one that was read.
    fn since(&self, first: usize) -> Range<usize> {
        self.tokens[first].start..self.tokens[self.at - 1].range().end
    }

    /// Notes an error after which reading goes on.
    pub fn report(&mut self, error: impl FnOnce(&Self) -> Diagnostic) {
        if self.errors.as_ref().is_some_and(|errors| errors.len() < MAX_ERRORS) {
            let error = error(self);
            self.errors.get_or_insert_default().push(error);
        }
    }

    pub fn too_deep(&self) -> Diagnostic {
        self.source.error(self.peek(0).range(), format!("this nests more than {MAX_DEPTH} deep"))
    }

    /// The number of the thread that is being read.
    pub fn current(&self) -> usize {
        self.program.threads.len()
    }

    fn declare(&mut self, kind: Kind, number: usize) -> Result<Token<'a>> {
        let (name, space) = (self.name()?, kind.space(self.current()));
        let first =
            *self.names.entry((space, name.text)).or_insert(Declaration { kind, number, start: name.start });
        if first.start != name.start {
            let message = format!("there is already a {} `{}`", first.kind.noun(), name.text);
            self.report(|parser| parser.source.error(name.range(), message));
        }
        Ok(name)
    }

    /// The number of what a name stands for. Registers and labels are those of `thread`.
    pub fn resolve(&mut self, name: Token<'a>, kind: Kind, thread: usize) -> usize {
        let space = kind.space(thread);
        match self.names.get(&(space, name.text)) {
            Some(found) if found.kind == kind => return found.number,
            _ => self.report(|parser| parser.unresolved(name, kind, thread)),
        }
        0
    }

    fn unresolved(&self, name: Token<'a>, kind: Kind, thread: usize) -> Diagnostic {
        let spaces = [Space::Global, Space::Registers(thread), Space::Labels(thread)];
        let text = name.text;
        if let Some(other) = spaces.into_iter().find_map(|space| self.names.get(&(space, text))) {
            let message =
                format!("`{text}` is a {}, and a {} is needed here", other.kind.noun(), kind.noun());
            let error = self.source.error(name.range(), message);
            return match (other.kind, kind) {
                (Kind::Variable, Kind::Register) => error
                    .help(format!("read it with `r := load {text};`, and write it with `store {text}, …;`")),
                _ => error,
            };
        }
        let fitting =
            self.names.iter().filter(|(key, found)| key.0 == kind.space(thread) && found.kind == kind);
        let mut known: Vec<_> = fitting.map(|(key, _)| key.1).collect();
        known.sort_unstable();
        let error = self.source.error(name.range(), format!("there is no {} `{text}`", kind.noun()));
        Diagnostic { help: nearest(text, known).map(|near| format!("did you mean `{near}`?")), ..error }
    }

    fn named(&mut self, kind: Kind) -> Result<usize> {
        let name = self.name()?;
        Ok(self.resolve(name, kind, self.current()))
    }

    fn items(&mut self) -> Result<()> {
        while !self.peek(0).text.is_empty() {
            let keyword = self.peek(0);
            let mut is_repeated = false;
            if self.eat("thread") {
                self.thread()?;
                continue;
            } else if self.eat("shared") {
                self.cell(Kind::Variable, CellKind::Variable)?;
            } else if self.eat("mutex") {
                self.cell(Kind::Mutex, CellKind::Mutex)?;
            } else if self.eat("observe") {
                is_repeated = !self.program.observed.is_empty();
                self.program.observed = self.list(Self::reference)?;
            } else if self.eat("final") {
                let condition = self.condition(Scope::Final)?;
                is_repeated = self.program.final_condition.replace(condition).is_some();
            } else {
                return Err(self.expected("`shared`, `mutex`, `thread`, `observe` or `final`"));
            }
            if is_repeated {
                let message = format!("a program has at most one `{}`", keyword.text);
                self.report(|parser| parser.source.error(keyword.range(), message));
            }
            self.expect(";")?;
        }
        Ok(())
    }

    fn list(&mut self, item: fn(&mut Self) -> Result<usize>) -> Result<Vec<usize>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn condition(&mut self, scope: Scope) -> Result<Condition> {
        let first = self.at;
        Ok(Condition { term: self.expression(scope)?, span: span(self.since(first)) })
    }

    fn cell(&mut self, noun: Kind, kind: CellKind) -> Result<()> {
        let token = self.declare(noun, self.program.cells.len())?;
        if self.program.cells.len() == MAX_CELLS {
            let message = format!("a program has at most {MAX_CELLS} variables, mutexes and registers");
            return Err(self.source.error(token.range(), message));
        }
        let name = match kind {
            CellKind::Register(_) => format!("{}.{}", self.thread.name, token.text),
            _ => token.text.to_owned(),
        };
        let mut cell = Cell { name, kind, initial: 0, range: (0, 0) };
        if kind != CellKind::Mutex {
            self.expect("=")?;
            let first = self.at;
            cell.initial = self.integer()?;
            self.expect("in")?;
            let low = self.integer()?;
            self.expect("..")?;
            cell.range = (low, self.integer()?);
            if !(low..=cell.range.1).contains(&cell.initial) {
                let message =
                    format!("the initial value {} is outside {low}..{}", cell.initial, cell.range.1);
                self.report(|parser| parser.source.error(parser.since(first), message));
            }
        }
        self.program.cells.push(cell);
        Ok(())
    }

    fn thread(&mut self) -> Result<()> {
        let name = self.declare(Kind::Thread, self.current())?;
        if self.current() == MAX_THREADS {
            return Err(self
                .source
                .error(name.range(), format!("a program has at most {MAX_THREADS} threads")));
        }
        self.thread.name = name.text.to_owned();
        self.expect("{")?;
        while self.eat("reg") {
            self.cell(Kind::Register, CellKind::Register(self.current()))?;
            self.expect(";")?;
        }
        self.statements()?;
        self.connect(self.thread.end());
        self.program.threads.push(std::mem::take(&mut self.thread));
        Ok(())
    }

    fn connect(&mut self, target: usize) {
        for (statement, slot) in self.exits.drain(..) {
            self.thread.statements[statement].targets[slot] = target;
        }
    }

    /// Reads up to and including a closing brace.
    fn statements(&mut self) -> Result<()> {
        while !self.eat("}") {
            let (position, mut label) = (self.thread.end(), None);
            loop {
                if self.peek(1).text == ":" && self.peek(0).is_name() {
                    let name = self.declare(Kind::Label, position)?;
                    label.get_or_insert_with(|| name.text.to_owned());
                    self.advance();
                } else if self.eat("{") {
                    let assertion = self.condition(Scope::Outline)?;
                    self.thread.outline.push((position, assertion));
                    self.expect("}")?;
                } else {
                    break;
                }
            }
            let is_postcondition = self.depth == 0 && label.is_none() && self.peek(0).text == "}";
            if !is_postcondition {
                self.connect(position);
                self.statement(label)?;
            }
        }
        Ok(())
    }

    fn block(&mut self, entry: (usize, usize)) -> Result<()> {
        if self.depth == MAX_DEPTH {
            return Err(self.too_deep());
        }
        self.expect("{")?;
        self.exits.push(entry);
        self.depth += 1;
        self.statements()?;
        self.depth -= 1;
        Ok(())
    }

    fn statement(&mut self, label: Option<String>) -> Result<()> {
        let (first, keyword, position) = (self.at, self.peek(0), self.thread.end());
        let (action, targets) = if self.eat("if") || self.eat("while") {
            (Action::Test(self.expression(Scope::Thread)?), vec![0, 0])
        } else if self.eat("goto") {
            let mut targets = self.list(|parser| parser.named(Kind::Label))?;
            targets.sort_unstable();
            targets.dedup();
            (Action::Jump, targets)
        } else {
            self.exits.push((position, 0));
            (self.action()?, vec![0])
        };
        let (range, mut text) = (self.since(first), keyword.text.to_owned());
        for pair in self.tokens[first..self.at].windows(2) {
            text.extend([if pair[0].range().end < pair[1].start { " " } else { "" }, pair[1].text]);
        }
        self.thread.statements.push(Statement {
            action,
            targets,
            label,
            text,
            line: keyword.line,
            span: span(range),
        });
        match keyword.text {
            "if" => {
                self.block((position, 0))?;
                let exits = std::mem::take(&mut self.exits);
                if self.eat("else") {
                    self.block((position, 1))?
                } else {
                    self.exits.push((position, 1))
                }
                self.exits.extend(exits);
            }
            "while" => {
                self.block((position, 0))?;
                self.connect(position);
                self.exits.push((position, 1));
            }
            _ => self.expect(";")?,
        }
        Ok(())
    }

    fn operand(&mut self) -> Result<super::Term> {
        self.expect(",")?;
        self.expression(Scope::Thread)
    }

    fn action(&mut self) -> Result<Action> {
        Ok(if self.peek(0).is_name() {
            let register = self.named(Kind::Register)?;
            self.expect(":=")?;
            if self.eat("load") {
                Action::Load(register, self.named(Kind::Variable)?)
            } else if self.eat("cas") {
                Action::Cas(register, self.named(Kind::Variable)?, self.operand()?, self.operand()?)
            } else {
                Action::Assign(register, self.expression(Scope::Thread)?)
            }
        } else if self.eat("store") {
            Action::Store(self.named(Kind::Variable)?, self.operand()?)
        } else if self.eat("lock") {
            Action::Lock(self.named(Kind::Mutex)?)
        } else if self.eat("unlock") {
            Action::Unlock(self.named(Kind::Mutex)?)
        } else if self.eat("flush") {
            Action::Flush(self.named(Kind::Variable)?)
        } else if self.eat("assert") {
            Action::Assert(self.expression(Scope::Thread)?)
        } else if self.eat("assume") {
            Action::Assume(self.expression(Scope::Thread)?)
        } else if self.eat("fence") {
            Action::Fence
        } else if self.eat("skip") {
            Action::Jump
        } else if self.peek(0).text == "reg" {
            return Err(self.expected("a statement").help("a thread declares its registers first"));
        } else {
            return Err(self.expected("a statement"));
        })
    }
}
