//! Why a request was not carried out.

use std::fmt;
use std::path::Path;

use netfold_model::{Diagnostic, InputError, Limit};

/// A request that gave no result at all. One that was cut short on the way gives "unknown" instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The input or the request is wrong.
    Input(InputError),
    /// The budget ended before there was anything to report.
    Limit(Limit),
}

impl Error {
    /// A wrong request, with no position.
    pub fn usage(message: impl Into<String>) -> Self {
        Diagnostic::new(message).into()
    }

    /// A file that cannot be read or written, as `verb` says.
    pub fn file(verb: &str, path: &Path, error: std::io::Error) -> Self {
        Self::usage(format!("cannot {verb} {}: {error}", path.display()))
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        Self::Input(error)
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Input(diagnostic.into())
    }
}

impl From<Limit> for Error {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(error) => error.fmt(out),
            Self::Limit(limit) => limit.fmt(out),
        }
    }
}

impl std::error::Error for Error {}
