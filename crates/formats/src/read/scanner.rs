//! A cursor over text, for the formats that are not XML.

use std::ops::Range;

use netfold_model::{Diagnostic, Source, Tokens};

use super::numbers;
use crate::Result;

/// Whether a character is a letter, digit or underscore. Beyond ASCII all but blanks count, such as accents that
/// are characters of their own.
pub fn is_word_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !(c.is_ascii() || c.is_whitespace())
}

/// A name with the place where it stands.
#[derive(Clone, Debug)]
pub struct Word<'a> {
    pub text: std::borrow::Cow<'a, str>,
    pub span: Range<usize>,
}

/// Invariant: the cursor rests on a token or at the end, never on a blank or a whole comment.
#[derive(Clone)]
pub struct Scanner<'a> {
    source: &'a Source,
    /// How comments open and close.
    comments: &'static [(&'static str, &'static str)],
    at: usize,
    /// Where the token before the cursor stands.
    last: Range<usize>,
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a Source, comments: &'static [(&'static str, &'static str)]) -> Self {
        let mut scanner = Self { source, comments, at: 0, last: 0..0 };
        scanner.advance(0);
        scanner
    }

    pub fn rest(&self) -> &'a str {
        &self.source.text[self.at..]
    }

    pub fn is_at_end(&self) -> bool {
        self.at == self.source.text.len()
    }

    /// Whether the line of the last token holds no further one.
    pub fn is_past_line(&self) -> bool {
        self.is_at_end() || self.source.text[self.last.end..self.at].contains(['\n', '\r'])
    }

    /// Takes a token of this many bytes.
    pub fn advance(&mut self, length: usize) -> &'a str {
        let token = &self.rest()[..length];
        self.last = self.at..self.at + length;
        // DOS editors end a file with Ctrl-Z.
        let trim = |text: &'a str| text.trim_start_matches(|c: char| c.is_whitespace() || c == '\x1a');
        let mut rest = trim(&self.rest()[length..]);
        while let Some((open, close)) = self.comments.iter().find(|(open, _)| rest.starts_with(open)) {
            let body = &rest[open.len()..];
            rest = match *close {
                "\n" => trim(&body[body.find(['\n', '\r']).unwrap_or(body.len())..]),
                _ => match body.split_once(close) {
                    Some((_, after)) => trim(after),
                    None => break,
                },
            };
        }
        self.at = self.source.text.len() - rest.len();
        token
    }

    /// The token that [`Self::take_while`] would take.
    pub fn peek_while(&self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        &rest[..rest.find(|c| !belongs(c)).unwrap_or(rest.len())]
    }

    pub fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        match self.peek_while(belongs).len() {
            0 => "",
            length => self.advance(length),
        }
    }

    /// Takes what is left of the last token's line.
    pub fn rest_of_line(&mut self) -> &'a str {
        if self.is_past_line() { "" } else { self.take_while(|c| !matches!(c, '\n' | '\r')).trim_end() }
    }

    /// Takes a symbol if it comes next.
    pub fn eat(&mut self, symbol: &str) -> bool {
        self.rest().starts_with(symbol) && !self.advance(symbol.len()).is_empty()
    }

    pub fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    /// Takes a name made of the given characters.
    pub fn word(&mut self, what: &str, belongs: impl Fn(char) -> bool) -> Result<Word<'a>> {
        let text = self.peek_while(|c| belongs(c) || c == char::REPLACEMENT_CHARACTER);
        if text.is_empty() || self.is_at_open_comment() {
            return Err(self.expected(what));
        }
        self.advance(text.len());
        self.source.check_encoding(self.last.clone())?;
        Ok(Word { text: text.into(), span: self.last.clone() })
    }

    /// Takes text from a one-byte opening mark up to `close`. A backslash protects the characters in `escaped`.
    pub fn quoted(&mut self, close: char, escaped: &[char]) -> Result<Word<'a>> {
        let mut text = String::new();
        let mut characters = self.rest().char_indices().skip(1).peekable();
        while let Some((at, c)) = characters.next() {
            if c == close {
                self.advance(at + 1);
                return Ok(Word { text: text.into(), span: self.last.clone() });
            }
            let protected = characters.next_if(|(_, next)| c == '\\' && escaped.contains(next));
            text.push(protected.map_or(c, |(_, next)| next));
        }
        Err(self.source.error(self.at..self.at + 1, format!("this text lacks its closing `{close}`")))
    }

    /// Takes items with commas between them, and the symbol that closes the list.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Takes a number of tokens.
    pub fn count(&mut self) -> Result<Tokens> {
        match self.take_while(|c| c.is_ascii_digit()) {
            "" => Err(self.expected("a number")),
            digits => numbers::count(digits).map_err(|why| self.error(why)),
        }
    }

    fn is_at_open_comment(&self) -> bool {
        self.comments.iter().any(|(open, _)| self.rest().starts_with(open))
    }

    /// An error at the last token.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.source.error(self.last.clone(), message)
    }

    /// An error at the next token, which is not what the grammar needs.
    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = self.peek_while(|c| !c.is_whitespace());
        let found = &found[..found.floor_char_boundary(40)];
        if self.is_at_end() {
            self.source
                .error(self.last.end..self.last.end, format!("expected {what}, but the file ends here"))
        } else if self.is_at_open_comment() {
            self.source.error(self.at..self.at + 1, "this comment is never closed")
        } else {
            self.source.error(self.at..self.at + found.len(), format!("expected {what}, and found `{found}`"))
        }
    }
}
