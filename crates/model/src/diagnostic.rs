//! Input text, and messages that point into it.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// An excerpt shows this many characters on each side: XML files may be one enormous line.
const EXCERPT_REACH: usize = 70;

/// A named text: a file, or an argument of the command line.
#[derive(Clone, Debug)]
pub struct Source {
    /// The name that messages give.
    pub name: String,
    /// The text, without a byte-order mark.
    pub text: String,
}

impl Source {
    /// Names a text.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// Reads UTF-8, or UTF-16 with a byte-order mark. Other bytes become U+FFFD, which is harmless in a
    /// comment; readers pass names through [`Self::check_encoding`].
    pub fn decode(name: impl Into<String>, bytes: &[u8]) -> Self {
        Self::new(name, encoding_rs::UTF_8.decode(bytes).0)
    }

    /// Refuses a span with bytes that could not be decoded, since different names might read as one.
    pub fn check_encoding(&self, span: Range<usize>) -> Result<(), Diagnostic> {
        match self.text[span.clone()].find(char::REPLACEMENT_CHARACTER) {
            None => Ok(()),
            Some(at) => Err(self
                .error(span.start + at..span.start + at, "this text is not in the UTF-8 encoding")
                .help("it may be Latin-1 or another code page; save the file as UTF-8")),
        }
    }

    /// An error at a range of bytes.
    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(Location::new(&self.name, &self.text, span))
    }
}

/// A position in a file, with the text around it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The file's name.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
    excerpt: String,
    marked: Range<usize>,
}

impl Location {
    /// Locates a range of bytes in `text`. This scans the text, so call it only to report.
    pub fn new(file: &str, text: &str, span: Range<usize>) -> Self {
        let (before, after) = text.split_at(text.floor_char_boundary(span.start));
        let left = &before[before.rfind(['\n', '\r']).map_or(0, |at| at + 1)..];
        let right = &after[..after.find(['\n', '\r']).unwrap_or(after.len())];
        let line = 1 + before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        let column = 1 + left.chars().count();
        let left = &left[left.floor_char_boundary(left.len().saturating_sub(EXCERPT_REACH))..];
        let right = &right[..right.floor_char_boundary(EXCERPT_REACH)];
        let marked = left.len()..left.len() + right.floor_char_boundary(span.len());
        Self { file: file.to_owned(), line, column, excerpt: [left, right].concat(), marked }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// One message about the input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// Where it is wrong.
    pub location: Option<Box<Location>>,
    /// What the user can do about it.
    pub help: Option<String>,
    /// Whether the input is usable all the same.
    pub is_warning: bool,
}

impl Diagnostic {
    /// An error without a position.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), location: None, help: None, is_warning: false }
    }

    /// Adds the position.
    pub fn at(self, location: Location) -> Self {
        Self { location: Some(Box::new(location)), ..self }
    }

    /// Adds advice.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Turns the error into a warning.
    pub fn warning(self) -> Self {
        Self { is_warning: true, ..self }
    }

    /// The message with its excerpt, as a compiler prints it.
    pub fn render(&self, colour: bool) -> String {
        let level = if self.is_warning { Level::WARNING } else { Level::ERROR };
        let mut group = Group::with_title(level.primary_title(&self.message));
        if let Some(at) = &self.location {
            let snippet = Snippet::source(&at.excerpt).path(&at.file).line_start(at.line);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(at.marked.clone())));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        let text = (if colour { Renderer::styled() } else { Renderer::plain() }).render(&[group]);
        let Some(at) = &self.location else { return text };
        // The renderer counts the column in the excerpt, which may be clipped.
        let shown = 1 + at.excerpt[..at.marked.start].chars().count();
        text.replacen(&format!(":{}:{shown}\n", at.line), &format!(":{}:{}\n", at.line, at.column), 1)
    }
}

/// Input that was refused, with every reason found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputError(pub Vec<Diagnostic>);

impl From<Diagnostic> for InputError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let messages: Vec<_> = self.0.iter().map(|diagnostic| diagnostic.render(false)).collect();
        out.write_str(&messages.join("\n\n"))
    }
}

impl std::error::Error for InputError {}
