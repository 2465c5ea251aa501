//! Where an expression was written.

use std::sync::Arc;

use crate::{Diagnostic, Location, Source};

/// A range of bytes in a file of a [`SourceMap`]. The default is nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The number that [`SourceMap::add`] gave.
    pub file: u32,
    /// The first byte.
    pub start: u32,
    /// The byte after the last.
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of a later one, if they are in one file.
    pub fn to(self, last: Self) -> Self {
        if self.file == last.file { Self { end: self.end.max(last.end), ..self } } else { self }
    }
}

/// The texts that a model was read from.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    files: Vec<File>,
}

#[derive(Clone, Debug)]
struct File {
    source: Arc<Source>,
    shown_name: String,
    line_shift: isize,
}

impl SourceMap {
    /// Adds a text, and gives its number.
    pub fn add(&mut self, source: Arc<Source>) -> u32 {
        let name = source.name.clone();
        self.add_renamed(source, name, 0)
    }

    /// Adds a text that messages show under another name and with other line numbers, as `#line` asks.
    pub fn add_renamed(&mut self, source: Arc<Source>, shown_name: String, line_shift: isize) -> u32 {
        self.files.push(File { source, shown_name, line_shift });
        self.files.len() as u32
    }

    fn file(&self, span: Span) -> Option<&File> {
        self.files.get((span.file as usize).checked_sub(1)?)
    }

    /// The text of a span.
    pub fn text(&self, span: Span) -> Option<&str> {
        self.file(span)?.source.text.get(span.start as usize..span.end as usize)
    }

    /// The position of a span.
    pub fn locate(&self, span: Span) -> Option<Location> {
        let file = self.file(span)?;
        let mut location =
            Location::new(&file.shown_name, &file.source.text, span.start as usize..span.end as usize);
        location.line = location.line.saturating_add_signed(file.line_shift);
        Some(location)
    }

    /// An error at a span.
    pub fn error(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { location: self.locate(span).map(Box::new), ..Diagnostic::new(message) }
    }
}
