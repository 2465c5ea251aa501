//! The layout of a property file: comments, statements and their names.

use netfold_model::Source;

use super::Span;
use super::lexer::{self, Kind};

pub enum Statement {
    /// `fluent NAME = BODY`, with the name's position.
    Fluent { name: String, at: Span, body: Span },
    /// `[NAME:] BODY`.
    Markings { name: Option<String>, body: Span },
    /// `[NAME:] fltl BODY`.
    Events { name: Option<String>, body: Span },
}

impl Statement {
    pub fn read(source: &Source, mut span: Span) -> Self {
        let text = &source.text;
        span.end = span.start + text[span.clone()].trim_end().trim_end_matches(';').len();
        let after = |end: usize| lexer::first(text, end..span.end);
        let first = after(span.start);
        let second = after(first.end());
        if let ("fluent", Some(name), "=") = (first.text, second.name(), after(second.end()).text) {
            return Self::Fluent {
                name: name.into(),
                at: second.span(),
                body: after(second.end()).end()..span.end,
            };
        }
        let (name, start) = match Self::label(text, span.clone()) {
            Some((name, end)) => (Some(name), after(end)),
            None => (None, first),
        };
        match start.text {
            "fltl" => Self::Events { name, body: after(start.end()).start..span.end },
            _ => Self::Markings { name, body: start.start..span.end },
        }
    }

    /// The name before a colon, and where the colon ends. Unquoted, it may hold digits, hyphens and dots.
    fn label(text: &str, span: Span) -> Option<(String, usize)> {
        let first = lexer::first(text, span.clone());
        let (name, end) = if first.kind == Kind::Quoted {
            (first.name()?.into_owned(), first.end())
        } else {
            let rest = &text[first.start..span.end];
            let length = rest.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c))?;
            (rest[..length].to_owned(), first.start + length)
        };
        let colon = lexer::first(text, end..span.end);
        (colon.text == ":" && !name.is_empty()).then(|| (name, colon.end()))
    }
}

/// The same text with spaces for its comments, so that positions stay.
pub fn without_comments(source: &Source, hash_is_operator: bool) -> Source {
    let mut text = String::with_capacity(source.text.len());
    for line in source.text.split_inclusive(['\n', '\r']) {
        let length = line.trim_end_matches(['\n', '\r']).len();
        let comment = lexer::tokens(line, 0..length).enumerate().find(|(index, token)| {
            token.text == "//" || token.text == "#" && (*index == 0 || !hash_is_operator)
        });
        let start = comment.map_or(length, |(_, token)| token.start);
        text.extend([&line[..start], &" ".repeat(length - start), &line[length..]]);
    }
    Source::new(&source.name, text)
}

/// A statement goes on while a bracket is open, and over lines that are indented further than its first.
pub fn statements(text: &str) -> Vec<Span> {
    let mut statements: Vec<Span> = Vec::new();
    let (mut end, mut open, mut margin) = (0, 0, 0);
    for line in text.split_inclusive(['\n', '\r']) {
        let start = end;
        end += line.len();
        let indent = line.len() - line.trim_start().len();
        if indent == line.len() {
            continue;
        }
        let is_named = open <= 0 && Statement::label(text, start..end).is_some();
        match statements.last_mut() {
            Some(last) if open > 0 || indent > margin && !is_named => last.end = end,
            _ => {
                statements.push(start + indent..end);
                (open, margin) = (0, indent);
            }
        }
        open += lexer::tokens(text, start..end).map(|token| token.nesting()).sum::<isize>();
    }
    statements
}
