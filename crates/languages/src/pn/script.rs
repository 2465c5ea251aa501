//! MARIA's query language. A script is read one statement at a time, since each may load another model.

use netfold_model::typed::{Bag, Expr, ModuleId, SourceMap, Span, Transition};
use netfold_model::{Diagnostic, InputError, Location, PlaceId, Query, Source};

use super::meaning::draft::Draft;
use super::meaning::scope::Function;
use super::meaning::{Elaborator, Term, Want, as_one};
use super::properties::classify;
use super::syntax::lexer::{Kind, Lexer, NEVER_CLOSED, RESERVED, Token};
use super::syntax::tree::Name;
use super::syntax::{Parser, preprocessor};
use super::{Error, Options, Program, Result, on_large_stack};

/// The words that open a statement.
const COMMANDS: [&str; 32] = [
    "breadth",
    "cd",
    "compiledir",
    "components",
    "depth",
    "dump",
    "dumpgraph",
    "eval",
    "exit",
    "function",
    "go",
    "graph",
    "help",
    "hide",
    "log",
    "lsts",
    "model",
    "path",
    "pred",
    "prompt",
    "quit",
    "show",
    "stats",
    "strong",
    "subnet",
    "succ",
    "terminal",
    "time",
    "trans",
    "translator",
    "unfold",
    "visual",
];

/// Added to the file numbers of a script, to tell its spans from those of the model.
const SCRIPT_FILES: u32 = 1 << 31;

/// One end of a path, or what a command looks at.
#[derive(Clone, Debug)]
pub enum Target {
    /// `@n`.
    State(u32),
    /// `@@n`.
    Component(u32),
    /// The states in which this holds.
    Condition(Expr),
}

/// What `eval` is given.
#[derive(Clone, Debug)]
pub enum Subject {
    /// An expression with one value.
    Value(Expr),
    /// A multiset expression.
    Tokens(Bag),
    /// A temporal formula.
    Formula(Query),
}

/// A statement. Where a state is optional, the default is the current one.
#[derive(Clone, Debug)]
pub enum Command {
    /// `model`.
    Model(String),
    /// `graph`.
    Graph(String),
    /// `dump`.
    Dump,
    /// `dumpgraph`.
    DumpGraph,
    /// `unfold`, with its format and file.
    Unfold(String),
    /// `lsts`.
    Lsts(Option<String>),
    /// `breadth`, from a state.
    Breadth(Option<u32>),
    /// `depth`, from a state.
    Depth(Option<u32>),
    /// `eval` in a state, and `breadth` or `depth` with a formula.
    Eval(Option<u32>, Subject),
    /// `show`, with no state, one, or a path.
    Show(Vec<u32>),
    /// `show @@n`, with a condition on the states to list.
    ShowComponent(u32, Option<Expr>),
    /// `hide` if true, else `hide !`.
    Hide(bool, Vec<PlaceId>),
    /// `succ` or `pred`.
    Neighbours {
        /// Whether it is `succ`.
        is_forward: bool,
        /// Whether it has `!`, and follows a chain.
        follows: bool,
        /// The state or component.
        of: Option<Target>,
    },
    /// `go`.
    Go(u32),
    /// An anonymous transition, to fire in a state.
    Fire(Option<u32>, Box<Transition>),
    /// `strong`, from a state, within a condition.
    Strong(Option<u32>, Option<Expr>),
    /// `terminal`.
    Terminal,
    /// `components`.
    Components,
    /// `path`, with its ends as written, within a condition.
    Path(Vec<Target>, Option<Expr>),
    /// `subnet`, with the parts of its path; `/` is the root.
    Subnet(Vec<String>),
    /// `stats`.
    Stats,
    /// `time`.
    Time,
    /// `cd`.
    Cd(Option<String>),
    /// `log`.
    Log(Option<String>),
    /// `prompt`.
    Prompt(Option<char>),
    /// `help`.
    Help,
    /// `exit`.
    Exit,
    /// `function`, which reading has carried out, or the needless `translator` and `compiledir`.
    Nothing,
}

/// A command as it was written.
#[derive(Clone, Debug)]
pub struct Statement {
    /// What to do.
    pub command: Command,
    /// Whether `visual` asks for a picture.
    pub is_visual: bool,
    /// Where it starts.
    pub location: Option<Location>,
}

/// The statements of a script that have not been read yet.
pub struct Script {
    tokens: std::vec::IntoIter<Token>,
    sources: SourceMap,
}

impl Script {
    /// Preprocesses a script. The options keep the symbols that it defines.
    pub fn new(source: Source, options: &mut Options) -> Result<Self, InputError> {
        let (mut sources, mut errors) = (SourceMap::default(), Vec::new());
        let mut tokens = preprocessor::tokens(source, options, &mut sources, &mut errors);
        if !errors.is_empty() {
            return Err(InputError(errors.into_iter().map(|error| error.render(&sources)).collect()));
        }
        tokens.iter_mut().for_each(|token| token.span.file += SCRIPT_FILES);
        Ok(Self { tokens: tokens.into_iter(), sources })
    }

    /// Reads the next statement, with the names of one net of a model.
    pub fn next(&mut self, program: &mut Program, module: ModuleId) -> Option<Result<Statement, Diagnostic>> {
        let tokens = self.statement_tokens()?;
        let own = |span: Span| Some(Span { file: span.file.checked_sub(SCRIPT_FILES)?, ..span });
        let location = own(tokens[0].span).and_then(|span| self.sources.locate(span));
        let read = on_large_stack(|| {
            let known = |name: &str| program.known(name);
            let mut reader =
                Reader { parser: Parser::new(tokens, Some(&known)), program, module, function: None };
            let is_visual = std::iter::from_fn(|| reader.parser.eat("visual").then_some(())).count() > 0;
            let command = reader.command()?;
            if !reader.is_at_end() {
                return Err(reader.parser.expected("the end of the statement"));
            }
            Ok((Statement { command, is_visual, location }, reader.function))
        });
        Some(match read {
            Ok((statement, function)) => {
                program.scope.modules[module.index()].functions.extend(function);
                Ok(statement)
            }
            Err(error) => Err(match own(error.span) {
                Some(span) => Error { span, ..error }.render(&self.sources),
                None => error.render(&program.net.sources),
            }),
        })
    }

    /// The tokens up to a semicolon outside all brackets.
    fn statement_tokens(&mut self) -> Option<Vec<Token>> {
        let (mut tokens, mut depth) = (Vec::new(), 0usize);
        for token in self.tokens.by_ref() {
            match token.kind {
                Kind::Symbol("{" | "(") => depth += 1,
                Kind::Symbol("}" | ")") => depth = depth.saturating_sub(1),
                Kind::Symbol(";") | Kind::End if tokens.is_empty() => continue,
                Kind::Symbol(";") | Kind::End if depth == 0 || token.kind == Kind::End => {
                    tokens.push(Token { kind: Kind::End, ..token });
                    return Some(tokens);
                }
                _ => {}
            }
            tokens.push(token);
        }
        None
    }
}

/// Whether a line leaves a brace, a quotation or a comment open, so that the next line belongs to it.
pub fn is_unfinished(text: &str) -> bool {
    let (mut lexer, mut depth) = (Lexer::for_query(text, 0..text.len(), 0), 0usize);
    loop {
        match lexer.token().map(|token| token.kind) {
            Ok(Kind::End) => return depth > 0,
            Ok(Kind::Symbol("{")) => depth += 1,
            Ok(Kind::Symbol("}")) => depth = depth.saturating_sub(1),
            Ok(_) => {}
            Err(error) => return error.message.ends_with(NEVER_CLOSED),
        }
    }
}

impl Program {
    /// Every word that a query may use, for completion: reserved words and the model's names.
    pub fn vocabulary(&self) -> Vec<String> {
        let declared = self.scope.modules.iter().flat_map(|names| {
            names
                .types
                .keys()
                .chain(names.functions.keys())
                .chain(names.places.keys())
                .chain(names.propositions.keys())
        });
        let mut words: Vec<_> = declared.map(|name| netfold_model::typed::quote_name(name)).collect();
        words.extend(COMMANDS.into_iter().chain(RESERVED).map(String::from));
        words.sort();
        words.dedup();
        words
    }
}

struct Reader<'a> {
    parser: Parser<'a>,
    program: &'a Program,
    module: ModuleId,
    /// The function that the statement defines.
    function: Option<(String, Function)>,
}

impl Reader<'_> {
    fn is_at_end(&self) -> bool {
        *self.parser.peek(0) == Kind::End
    }

    fn elaborator(&self) -> Elaborator<'_> {
        self.program.elaborator(self.module)
    }

    /// Passes over the next token if `pick` makes something of it.
    fn take<T>(&mut self, pick: fn(&Kind) -> Option<T>) -> Option<T> {
        let taken = pick(self.parser.peek(0))?;
        self.parser.advance();
        Some(taken)
    }

    fn state(&mut self) -> Option<u32> {
        self.take(|kind| if let Kind::State(state) = kind { Some(*state) } else { None })
    }

    fn component(&mut self) -> Option<u32> {
        self.take(|kind| if let Kind::Component(component) = kind { Some(*component) } else { None })
    }

    fn numbered(&mut self) -> Option<Target> {
        self.state().map(Target::State).or_else(|| self.component().map(Target::Component))
    }

    fn optional_name(&mut self) -> Result<Option<String>> {
        (!self.is_at_end()).then(|| Ok(self.parser.name()?.text)).transpose()
    }

    fn condition(&mut self) -> Result<Expr> {
        let tree = self.parser.expression()?;
        self.elaborator().test(&tree)
    }

    fn optional_condition(&mut self) -> Result<Option<Expr>> {
        (!self.is_at_end()).then(|| self.condition()).transpose()
    }

    fn command(&mut self) -> Result<Command> {
        let is_next = |word: &&str| *word == self.parser.word(0) || *word == self.parser.symbol(0);
        let Some(word) = COMMANDS.into_iter().find(is_next) else { return self.unworded() };
        self.parser.advance();
        Ok(match word {
            "model" => Command::Model(self.parser.name()?.text),
            "graph" => Command::Graph(self.parser.name()?.text),
            "dump" => Command::Dump,
            "dumpgraph" => Command::DumpGraph,
            "unfold" => Command::Unfold(self.optional_name()?.unwrap_or_default()),
            "lsts" => Command::Lsts(self.optional_name()?),
            "breadth" | "depth" => match self.state() {
                state if self.is_at_end() && word == "depth" => Command::Depth(state),
                state if self.is_at_end() => Command::Breadth(state),
                state => {
                    let tree = self.parser.expression()?;
                    Command::Eval(
                        state.or(Some(0)),
                        Subject::Formula(classify(self.elaborator().formula(&tree)?, &tree)?),
                    )
                }
            },
            "eval" => Command::Eval(self.state(), self.subject()?),
            "show" => match self.component() {
                Some(component) => Command::ShowComponent(component, self.optional_condition()?),
                None => Command::Show(std::iter::from_fn(|| self.state()).collect()),
            },
            "hide" => Command::Hide(!self.parser.eat("!"), self.places()?),
            "succ" | "pred" => Command::Neighbours {
                is_forward: word == "succ",
                follows: self.parser.eat("!"),
                of: self.numbered(),
            },
            "go" => self.state().map_or(Command::Nothing, Command::Go),
            "trans" => Command::Fire(None, self.transition()?),
            "strong" => {
                let state = self.state();
                let condition = self.optional_condition()?;
                Command::Strong(state.or(self.state()), condition)
            }
            "terminal" => Command::Terminal,
            "components" => Command::Components,
            "path" => self.path()?,
            "subnet" => Command::Subnet(self.subnet_path()?),
            "function" => {
                let tree = self.parser.function()?;
                self.function = Some((tree.name.text.clone(), self.elaborator().function(&tree)?));
                Command::Nothing
            }
            "stats" => Command::Stats,
            "time" => Command::Time,
            "cd" => Command::Cd(self.optional_name()?),
            "log" => Command::Log(self.optional_name()?),
            "prompt" => Command::Prompt(self.take(|kind| match kind {
                Kind::Character(code) => Some(char::from(*code)),
                _ => None,
            })),
            "help" => Command::Help,
            "exit" | "quit" => Command::Exit,
            _ => self.optional_name().map(|_| Command::Nothing)?,
        })
    }

    /// The statements whose word may be left out.
    fn unworded(&mut self) -> Result<Command> {
        if let Some(component) = self.component() {
            return Ok(Command::ShowComponent(component, self.optional_condition()?));
        }
        let misspelt =
            netfold_model::nearest(self.parser.word(0), COMMANDS).filter(|_| self.parser.word(0).len() > 2);
        Ok(match self.state() {
            Some(state) if self.is_at_end() => Command::Go(state),
            state if self.parser.eat("trans") => Command::Fire(state, self.transition()?),
            state => {
                self.parser.eat("eval");
                let hinted = |error: Error| match misspelt.filter(|_| error.help.is_none()) {
                    Some(near) => error.help(format!("did you mean the command `{near}`?")),
                    None => error,
                };
                Command::Eval(state, self.subject().map_err(hinted)?)
            }
        })
    }

    fn subject(&mut self) -> Result<Subject> {
        let tree = self.parser.expression()?;
        Ok(match self.elaborator().whole(&tree, Want::Anything)? {
            Term::Many(tokens) => Subject::Tokens(tokens),
            Term::Temporal(formula) => Subject::Formula(classify(formula, &tree)?),
            term => Subject::Value(as_one(term, tree.span)?),
        })
    }

    fn places(&mut self) -> Result<Vec<PlaceId>> {
        if self.is_at_end() {
            return Ok(PlaceId::all(self.program.net.places.len()).collect());
        }
        let names = self.parser.commas(|parser| {
            parser.eat("place");
            parser.name()
        })?;
        names.iter().map(|name| self.elaborator().place(name)).collect()
    }

    fn transition(&mut self) -> Result<Box<Transition>> {
        let mut draft =
            Draft::new(&Name { text: "trans".into(), span: self.parser.span() }, self.module, false);
        for clause in self.parser.clauses()? {
            Elaborator::new(&self.program.scope, &self.program.net, self.module)
                .within(&mut draft)
                .clause(&clause)?;
        }
        draft.finish(&self.program.net.places)?;
        Ok(Box::new(draft.transition))
    }

    fn path(&mut self) -> Result<Command> {
        let mut ends = Vec::new();
        while ends.is_empty() || !(self.is_at_end() || self.parser.symbol(0) == ",") {
            ends.push(self.numbered().map_or_else(|| self.condition().map(Target::Condition), Ok)?);
        }
        Ok(Command::Path(ends, self.parser.eat(",").then(|| self.condition()).transpose()?))
    }

    fn subnet_path(&mut self) -> Result<Vec<String>> {
        let mut parts = Vec::from_iter((self.is_at_end() || self.parser.eat("/")).then(|| "/".to_owned()));
        while !self.is_at_end() {
            if self.parser.eat("..") {
                parts.push("..".to_owned());
            } else if let Some(number) =
                self.take(|kind| if let Kind::Number(n) = kind { Some(*n) } else { None })
            {
                parts.push(number.to_string());
            } else if !self.parser.eat("/") && !self.parser.eat(".") {
                parts.push(self.parser.name()?.text);
            }
        }
        Ok(parts)
    }
}
