//! From text to tokens.

use std::ops::Range;

use netfold_model::typed::Span;

use crate::pn::{Error, Result};

/// The words that are names only in double quotes.
pub const RESERVED: [&str; 39] = [
    "atom",
    "cardinality",
    "const",
    "deadlock",
    "empty",
    "enabled",
    "enum",
    "equals",
    "false",
    "fatal",
    "gate",
    "hide",
    "id",
    "in",
    "infinite",
    "intersect",
    "is",
    "map",
    "max",
    "min",
    "minus",
    "out",
    "place",
    "prop",
    "queue",
    "reject",
    "release",
    "stack",
    "strongly_fair",
    "struct",
    "subnet",
    "subset",
    "trans",
    "true",
    "typedef",
    "undefined",
    "union",
    "until",
    "weakly_fair",
];

/// Each comes before those that it starts with.
const PUNCTUATION: [&str; 41] = [
    "<=>", "<->", "->", "..", "()", "[]", "<>", "<<", ">>", "<=", ">=", "==", "!=", "=>", "&&", "||", "^^",
    "(", ")", "[", "]", "{", "}", "<", ">", "=", "!", "&", "|", "^", "+", "-", "*", "/", "%", "~", "#", "?",
    ":", ";", ",",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// Punctuation or a reserved word.
    Symbol(&'static str),
    Name {
        text: String,
        is_quoted: bool,
    },
    Number(u32),
    /// A number with a fraction or an exponent, as timings have.
    Real(f64),
    Character(u8),
    /// `@n`, a state in the query language.
    State(u32),
    /// `@@n`, a strongly connected component in the query language.
    Component(u32),
    /// A `#` in the first column.
    Directive,
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

pub struct Lexer<'a> {
    text: &'a str,
    pub at: usize,
    pub file: u32,
    /// A query has the arrows `->` and `<->`, and no directives.
    is_query: bool,
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl<'a> Lexer<'a> {
    pub fn for_model(text: &'a str, file: u32) -> Self {
        Self { text, at: 0, file, is_query: false }
    }

    pub fn for_query(text: &'a str, range: Range<usize>, file: u32) -> Self {
        Self { text: &text[..range.end], at: range.start, file, is_query: true }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn span_from(&self, start: usize) -> Span {
        Span { file: self.file, start: start as u32, end: self.at as u32 }
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let is_there = self.rest().starts_with(prefix);
        self.at += if is_there { prefix.len() } else { 0 };
        is_there
    }

    fn take_while(&mut self, most: usize, test: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.chars().take(most).take_while(|&c| test(c)).map(char::len_utf8).sum();
        self.at += length;
        &rest[..length]
    }

    fn bump(&mut self) -> Option<char> {
        let c = self.rest().chars().next()?;
        self.at += c.len_utf8();
        Some(c)
    }

    pub fn skip_line(&mut self) {
        self.take_while(usize::MAX, |c| c != '\n' && c != '\r');
    }

    /// Skips blanks and comments, and says whether the line ends there.
    pub fn reaches_end_of_line(&mut self) -> Result<bool> {
        loop {
            self.take_while(usize::MAX, |c| matches!(c, ' ' | '\t' | '\x0b' | '\x0c'));
            let start = self.at;
            if self.eat("//") {
                self.skip_line();
            } else if self.eat("/*") {
                let error = Error::new(self.span_from(start), format!("this comment {NEVER_CLOSED}"));
                let end = self.rest().find("*/");
                self.at += end.map_or(self.rest().len(), |end| end + 2);
                end.ok_or(error)?;
            } else {
                return Ok(self.rest().is_empty() || self.rest().starts_with(['\n', '\r']));
            }
        }
    }

    /// The next token. After an error, the lexer stands behind the flaw.
    pub fn token(&mut self) -> Result<Token> {
        while self.reaches_end_of_line()? && self.bump().is_some() {}
        let start = self.at;
        let kind = self.kind().map_err(|message| Error::new(self.span_from(start), message))?;
        Ok(Token { kind, span: self.span_from(start) })
    }

    fn kind(&mut self) -> Result<Kind, String> {
        let Some(first) = self.rest().chars().next() else { return Ok(Kind::End) };
        let starts_line = self.at == 0 || self.text[..self.at].ends_with(['\n', '\r']);
        match first {
            '#' if starts_line && !self.is_query => {
                self.at += 1;
                Ok(Kind::Directive)
            }
            '@' if self.eat("@@") => self.integer().map(Kind::Component),
            '@' if self.eat("@") => self.integer().map(Kind::State),
            '0'..='9' => {
                self.real().map_or_else(|| self.integer().map(Kind::Number), |real| Ok(Kind::Real(real)))
            }
            '"' => Ok(Kind::Name { text: self.quoted('"')?, is_quoted: true }),
            '\'' => match self.quoted('\'')?.chars().map(u8::try_from).collect::<Vec<_>>()[..] {
                [Ok(code)] => Ok(Kind::Character(code)),
                _ => Err("a character constant holds one character, with a code below 256".into()),
            },
            _ if is_word_character(first) || first == '\\' => self.word(),
            _ => {
                let mut known =
                    PUNCTUATION.iter().chain(&["."]).filter(|s| self.is_query || !s.ends_with("->"));
                let symbol = known.find(|symbol| self.rest().starts_with(**symbol));
                self.at += symbol.map_or(first.len_utf8(), |symbol| symbol.len());
                symbol.map(|symbol| Kind::Symbol(symbol)).ok_or_else(|| match first {
                    char::REPLACEMENT_CHARACTER => NOT_UTF8.into(),
                    _ if first.is_alphabetic() => format!("a name with `{first}` goes in double quotes"),
                    _ => format!("unexpected character {first:?}"),
                })
            }
        }
    }

    fn real(&mut self) -> Option<f64> {
        let start = self.at;
        let mut is_real = false;
        self.take_while(usize::MAX, |c| c.is_ascii_digit());
        for mark in [".", "e-", "e+", "e"] {
            if self
                .rest()
                .strip_prefix(mark)
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
            {
                self.at += mark.len();
                self.take_while(usize::MAX, |c| c.is_ascii_digit());
                is_real = true;
            }
        }
        let real = self.text[start..self.at].parse().ok().filter(|_| is_real);
        self.at = if real.is_some() { self.at } else { start };
        real
    }

    fn integer(&mut self) -> Result<u32, String> {
        let is_hexadecimal = self.eat("0x") || self.eat("0X");
        let radix = if is_hexadecimal {
            16
        } else if self.rest().starts_with('0') {
            8
        } else {
            10
        };
        let digits = self.take_while(usize::MAX, |c| c.is_digit(radix.max(10)));
        u32::from_str_radix(digits, radix).map_err(|error| match error.kind() {
            std::num::IntErrorKind::PosOverflow => "this number does not fit in 32 bits".into(),
            std::num::IntErrorKind::Empty => "expected digits".into(),
            _ => "a number that starts with 0 is octal, and has no digit 8 or 9".into(),
        })
    }

    fn word(&mut self) -> Result<Kind, String> {
        let (mut text, mut is_quoted) = (String::new(), false);
        loop {
            text.push_str(self.take_while(usize::MAX, is_word_character));
            if !self.eat("\\") {
                break;
            }
            is_quoted = true;
            if !self.skips_line_break() {
                text.extend(self.bump());
            }
        }
        match RESERVED.iter().find(|word| **word == text && !is_quoted) {
            Some(word) => Ok(Kind::Symbol(word)),
            None if text.is_empty() => Err("a backslash continues a name, and there is none here".into()),
            None => Ok(Kind::Name { text: decoded(text)?, is_quoted }),
        }
    }

    /// After a backslash, skips a line break and the blanks that follow it.
    fn skips_line_break(&mut self) -> bool {
        let is_break = self.eat("\r\n") || self.eat("\n") || self.eat("\r");
        if is_break {
            self.take_while(usize::MAX, |c| c == ' ' || c == '\t');
        }
        is_break
    }

    fn quoted(&mut self, quote: char) -> Result<String, String> {
        self.at += 1;
        let (start, mut text) = (self.at, String::new());
        loop {
            match self.bump() {
                None => {
                    self.at = start;
                    self.skip_line();
                    return Err(format!("this {quote} {NEVER_CLOSED}"));
                }
                Some(c) if c == quote && quote == '"' && text.contains('\0') => {
                    return Err("a name cannot hold the NUL character".into());
                }
                Some(c) if c == quote => return decoded(text),
                Some('\\') if self.skips_line_break() => {}
                Some('\\') => text.extend(self.escape()),
                Some('\r') if self.rest().starts_with('\n') => {}
                Some(c) => text.push(c),
            }
        }
    }

    fn escape(&mut self) -> Option<char> {
        let is_hexadecimal = self
            .rest()
            .strip_prefix('x')
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_hexdigit()));
        let (most, radix) = if is_hexadecimal && self.eat("x") { (2, 16) } else { (3, 8) };
        if let Ok(code) = u32::from_str_radix(self.take_while(most, |c| c.is_digit(radix)), radix) {
            return Some(char::from(code as u8));
        }
        let letter = self.bump()?;
        Some("abtnvfr".find(letter).map_or(letter, |at| char::from(7 + at as u8)))
    }
}

pub const NEVER_CLOSED: &str = "is never closed";
const NOT_UTF8: &str = "this text is not in the UTF-8 encoding; it may be Latin-1, so save the file as UTF-8";

fn decoded(text: String) -> Result<String, String> {
    if text.contains(char::REPLACEMENT_CHARACTER) { Err(NOT_UTF8.into()) } else { Ok(text) }
}
