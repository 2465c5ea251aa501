//! From text to a syntax tree, by recursive descent.

mod declarations;
mod expressions;
pub mod lexer;
pub mod preprocessor;
pub mod tree;

use foldhash::HashSet;
use netfold_model::typed::Span;

use super::{Error, MAX_DEPTH, Result};
use lexer::{Kind, RESERVED, Token};
use tree::Name;

/// What a property's names stand for, where that decides how it is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Known {
    Type,
    Place,
    Value,
}

type Vocabulary<'a> = &'a dyn Fn(&str) -> Option<Known>;

pub struct Parser<'a> {
    tokens: Vec<Token>,
    at: usize,
    depth: usize,
    /// The type names declared so far.
    types: HashSet<String>,
    /// In a property, the model's names. They win over operators such as `F` that are spelt alike.
    model: Option<Vocabulary<'a>>,
    /// The errors that parsing has recovered from.
    pub errors: Vec<Error>,
}

impl<'a> Parser<'a> {
    /// The tokens end with [`Kind::End`].
    pub fn new(tokens: Vec<Token>, model: Option<Vocabulary<'a>>) -> Self {
        let types = ["bool", "int", "unsigned", "char"].map(String::from).into_iter().collect();
        Self { tokens, at: 0, depth: 0, types, model, errors: Vec::new() }
    }

    fn token(&self, ahead: usize) -> &Token {
        &self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self, ahead: usize) -> &Kind {
        &self.token(ahead).kind
    }

    pub fn span(&self) -> Span {
        self.token(0).span
    }

    fn previous_span(&self) -> Span {
        self.tokens[self.at.saturating_sub(1)].span
    }

    pub fn advance(&mut self) {
        self.at = (self.at + 1).min(self.tokens.len() - 1);
    }

    /// The punctuation or reserved word at a position, or else the empty string.
    pub fn symbol(&self, ahead: usize) -> &'static str {
        if let Kind::Symbol(symbol) = self.peek(ahead) { symbol } else { "" }
    }

    /// The unquoted name at a position, or else the empty string.
    pub fn word(&self, ahead: usize) -> &str {
        if let Kind::Name { text, is_quoted: false } = self.peek(ahead) { text } else { "" }
    }

    pub fn is_name(&self, ahead: usize) -> bool {
        matches!(self.peek(ahead), Kind::Name { .. })
    }

    /// Passes over this punctuation or word, if it is next.
    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.symbol(0) == text || self.word(0) == text;
        if is_next {
            self.advance();
        }
        is_next
    }

    pub fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match self.peek(0) {
            Kind::Symbol(symbol) => format!("`{symbol}`"),
            Kind::Name { text, .. } => format!("`{text}`"),
            Kind::Number(_) => "a number".into(),
            Kind::Real(_) => "a number with a fraction".into(),
            Kind::Character(_) => "a character".into(),
            Kind::State(_) => "a state".into(),
            Kind::Component(_) => "a component".into(),
            Kind::Directive => "a directive".into(),
            Kind::End => "the end of the text".into(),
        };
        // A missing semicolon belongs behind what it should end.
        let previous = self.previous_span();
        let span = if what == "`;`" { Span { start: previous.end, ..previous } } else { self.span() };
        Error::new(span, format!("expected {what}, found {found}"))
    }

    pub fn name(&mut self) -> Result<Name> {
        let Kind::Name { text, .. } = self.peek(0) else {
            let (error, word) = (self.expected("a name"), self.symbol(0));
            let help = format!("`{word}` is a reserved word; as a name, write \"{word}\"");
            return Err(if RESERVED.contains(&word) { error.help(help) } else { error });
        };
        let name = Name { text: text.clone(), span: self.span() };
        self.advance();
        Ok(name)
    }

    fn known(&self, ahead: usize) -> Option<Known> {
        let Kind::Name { text, .. } = self.peek(ahead) else { return None };
        if self.types.contains(text) { Some(Known::Type) } else { self.model?(text) }
    }

    /// One or more items with commas between them.
    pub fn commas<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Items up to a closing bracket, with a comma or semicolon between them and perhaps after the last.
    fn delimited<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.eat(";") && self.symbol(0) != close {
                return Err(self.expected(&format!("`,`, `;` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// Counts one more level of the tree that is being built.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Error::too_deep(self.span())) } else { Ok(()) }
    }

    /// Parses a part one level down.
    fn nested<T>(&mut self, part: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| part(self));
        self.depth = depth;
        result
    }
}
