//! Properties as text: formulas, specification patterns, fluent LTL and property files.
//!
//! A [`Reader`] knows patterns, fluents and the layout of a file. Formulas about markings it leaves to a
//! [`Dialect`], so that a modelling language can bring its own expressions; [`Counts`] suits every model.
//!
//! ```
//! use netfold_languages::property::{Counts, Reader};
//! use netfold_model::{Directory, NetBuilder, Query, Source};
//!
//! let mut builder = NetBuilder::new("lamp");
//! builder.place("on", 0);
//! let net = builder.build().unwrap();
//! let directory = Directory::new(&net);
//! let dialect = Counts::new(&net, &directory);
//! let stated = Reader::new(&directory, &dialect).property(&Source::new("argument", "never on > 1")).unwrap();
//! assert!(matches!(stated.property.query, Query::Invariant(_)));
//! assert_eq!(stated.meaning.unwrap(), "G !(on > 1)");
//! ```

mod counts;
mod file;
mod fluents;
mod lexer;
mod logic;
mod patterns;
mod syntax;
#[cfg(test)]
mod tests;
mod values;

use std::ops::Range;

use netfold_model::{Diagnostic, Directory, Formula, InputError, Property, Query, Source};

pub use counts::Counts;
use file::Statement;
use fluents::Fluents;
use patterns::Sentence;

/// A range of bytes of a [`Source`].
pub type Span = Range<usize>;

/// A language of formulas about markings.
pub trait Dialect {
    /// Reads a whole property.
    fn query(&self, source: &Source, span: Span) -> Result<Query, Diagnostic>;

    /// Reads an operand of a pattern, which needs no temporal operator.
    fn formula(&self, source: &Source, span: Span) -> Result<Formula, Diagnostic>;

    /// Whether `#` is an operator, and so opens a comment only at the start of a line.
    fn uses_hash(&self) -> bool {
        false
    }
}

/// A property as the user stated it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stated {
    /// The question and its name.
    pub property: Property,
    /// For a pattern, the formula that it stands for.
    pub meaning: Option<String>,
}

/// Reads the properties of one model. Fluents that a file declares stay known to later formulas.
pub struct Reader<'a> {
    dialect: &'a dyn Dialect,
    fluents: Fluents<'a>,
}

impl<'a> Reader<'a> {
    /// A reader for the model that the directory indexes.
    pub fn new(directory: &'a Directory<'a>, dialect: &'a dyn Dialect) -> Self {
        Self { dialect, fluents: Fluents::new(directory) }
    }

    /// Reads one formula or pattern about markings.
    pub fn property(&self, source: &Source) -> Result<Stated, Diagnostic> {
        self.about_markings(source, 0..source.text.len())
    }

    /// Reads one formula or pattern of fluent LTL.
    pub fn fluent_property(&self, source: &Source) -> Result<Stated, Diagnostic> {
        self.about_events(source, 0..source.text.len())
    }

    /// Reads a property file, and reports every statement that is wrong.
    pub fn file(&mut self, source: &Source) -> Result<Vec<Stated>, InputError> {
        let (properties, mut errors) = self.statements(source);
        if properties.is_empty() && errors.is_empty() {
            errors.push(source.error(0..0, "this file states no property"));
        }
        if errors.is_empty() { Ok(properties) } else { Err(InputError(errors)) }
    }

    /// The properties of a file that can be read, which may be none, and what is wrong with the others.
    pub fn statements(&mut self, source: &Source) -> (Vec<Stated>, Vec<Diagnostic>) {
        const MAX_ERRORS: usize = 20;
        let source = &file::without_comments(source, self.dialect.uses_hash());
        let (mut properties, mut errors) = (Vec::new(), Vec::new());
        for span in file::statements(&source.text) {
            match self.statement(source, span) {
                Ok(stated) => properties.extend(stated),
                Err(error) => errors.push(error),
            }
            if errors.len() == MAX_ERRORS {
                break;
            }
        }
        (properties, errors)
    }

    fn statement(&mut self, source: &Source, span: Span) -> Result<Option<Stated>, Diagnostic> {
        source.check_encoding(span.clone())?;
        let (name, mut stated) = match Statement::read(source, span) {
            Statement::Fluent { name, at, body } => {
                return self.fluents.declare(source, name, at, body).map(|()| None);
            }
            Statement::Markings { name, body } => (name, self.about_markings(source, body)?),
            Statement::Events { name, body } => (name, self.about_events(source, body)?),
        };
        stated.property.name = name.unwrap_or(stated.property.name);
        Ok(Some(stated))
    }

    fn about_markings(&self, source: &Source, span: Span) -> Result<Stated, Diagnostic> {
        state(source, span.clone(), self.dialect.query(source, span), |sentence| {
            let formula = sentence.formula(source, |operand| self.dialect.formula(source, operand))?;
            Ok(Query::linear_time(formula).expect("the operands of a pattern have no quantifier"))
        })
    }

    fn about_events(&self, source: &Source, span: Span) -> Result<Stated, Diagnostic> {
        state(source, span.clone(), self.fluents.formula(source, span).map(Query::FluentLtl), |sentence| {
            sentence.formula(source, |operand| self.fluents.formula(source, operand)).map(Query::FluentLtl)
        })
    }
}

/// Only text that is no formula is tried as a pattern, so that the words of patterns stay free as names.
fn state(
    source: &Source,
    span: Span,
    as_formula: Result<Query, Diagnostic>,
    as_pattern: impl FnOnce(&Sentence) -> Result<Query, Diagnostic>,
) -> Result<Stated, Diagnostic> {
    let (query, meaning) = match as_formula {
        Ok(query) => (query, None),
        Err(error) => {
            let sentence = Sentence::read(source, span.clone()).ok_or(error)??;
            (as_pattern(&sentence)?, Some(sentence.meaning(source)))
        }
    };
    Ok(Stated { property: Property { name: one_line(&source.text[span]), query }, meaning })
}

fn one_line(text: &str) -> String {
    let lines: Vec<_> = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).collect();
    lines.join(" ")
}
