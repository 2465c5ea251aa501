//! Why a request failed, as the page learns it.

use netfold::{Diagnostic, Error, Location};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Input,
    Conflict,
    Imported,
    Gone,
    Forbidden,
    Limit,
    Failed,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    pub kind: Kind,
    pub message: String,
    pub diagnostics: Vec<Value>,
}

impl Kind {
    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure { kind: self, message: message.into(), diagnostics: Vec::new() }
    }
}

impl Failure {
    pub fn file(verb: &str, path: &str, error: std::io::Error) -> Self {
        Error::file(verb, path.as_ref(), error).into()
    }

    pub fn unknown_model() -> Self {
        Kind::Gone.because("the server no longer has this model")
    }

    /// An error whose positions in the file `own` are given without that name.
    pub fn within(own: &str, error: Error) -> Self {
        match error {
            Error::Limit(limit) => Kind::Limit.because(limit.to_string()),
            Error::Input(input) => Self {
                diagnostics: diagnostics(own, &input.0),
                ..Kind::Input.because(input.0.first().map_or("", |first| &first.message))
            },
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::within("", error)
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Kind::Input.because(format!("the request is malformed: {error}"))
    }
}

pub fn diagnostics(own: &str, all: &[Diagnostic]) -> Vec<Value> {
    let one = |Diagnostic { message, location, help, is_warning }: &Diagnostic| {
        let at: Option<&Location> = location.as_deref();
        without_nulls(json!({
            "severity": severity(*is_warning),
            "message": message,
            "help": help,
            "file": at.map(|at| &at.file).filter(|&file| file != own),
            "line": at.map(|at| at.line),
            "column": at.map(|at| at.column),
        }))
    };
    all.iter().map(one).collect()
}

pub fn severity(is_warning: bool) -> &'static str {
    if is_warning { "warning" } else { "error" }
}

/// The page's types leave out what has no value.
pub fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
    object
}
