//! Tokens. Any text has some, so that patterns and files can be split whatever dialect they hold.

use std::borrow::Cow;

use super::Span;

/// Longer symbols stand before their prefixes.
const SYMBOLS: [&str; 11] = ["<->", "->", "<=", ">=", "==", "!=", "&&", "||", "<>", "[]", "//"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    Quoted,
    /// A quotation that its line does not close.
    Unclosed,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    /// As written, with any quotes.
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn span(&self) -> Span {
        self.start..self.end()
    }

    /// The name that a word or a quotation gives. A backslash escapes a quote or itself.
    pub fn name(&self) -> Option<Cow<'a, str>> {
        match self.kind {
            Kind::Word => Some(self.text.into()),
            Kind::Quoted => {
                let pieces = self.text[1..self.text.len() - 1].split("\\\\");
                Some(pieces.map(|piece| piece.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\").into())
            }
            _ => None,
        }
    }

    /// What the token adds to the number of open brackets.
    pub fn nesting(&self) -> isize {
        match self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

/// The token at the start of a span, after any white space.
pub fn first(text: &str, span: Span) -> Token<'_> {
    let rest = text[span.clone()].trim_start();
    let run = |belongs: fn(char) -> bool| rest.find(|c| !belongs(c)).unwrap_or(rest.len());
    let (kind, length) = match rest.chars().next() {
        None => return Token { kind: Kind::End, text: "", start: span.start },
        Some('0'..='9') => (Kind::Number, run(|c| c.is_alphanumeric() || c == '_')),
        Some(c) if c.is_alphabetic() || c == '_' => (Kind::Word, word_length(rest)),
        Some('"') => quotation(rest),
        // A character constant of a dialect may hold a bracket or a quote.
        Some('\'') if rest.as_bytes().get(2) == Some(&b'\'') => (Kind::Symbol, 3),
        Some(c) => {
            (Kind::Symbol, SYMBOLS.iter().find(|s| rest.starts_with(**s)).map_or(c.len_utf8(), |s| s.len()))
        }
    };
    Token { kind, text: &rest[..length], start: span.end - rest.len() }
}

/// A word goes on over a dot that stands right between two of its parts, as in `stage2.buffer`.
fn word_length(text: &str) -> usize {
    let is_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '\'');
    let ends = |&(at, c): &(usize, char)| !(is_part(c) || c == '.' && text[at + 1..].starts_with(is_part));
    text.char_indices().find(ends).map_or(text.len(), |end| end.0)
}

pub fn tokens(text: &str, mut span: Span) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        let token = first(text, span.clone());
        span.start = token.end();
        (token.kind != Kind::End).then_some(token)
    })
}

fn quotation(text: &str) -> (Kind, usize) {
    let mut escaped = false;
    for (at, byte) in text.bytes().enumerate().skip(1) {
        match byte {
            b'\n' | b'\r' => return (Kind::Unclosed, at),
            b'"' if !escaped => return (Kind::Quoted, at + 1),
            _ => escaped = byte == b'\\' && !escaped,
        }
    }
    (Kind::Unclosed, text.len())
}
