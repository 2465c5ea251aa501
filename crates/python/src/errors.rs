//! The library's errors and warnings, as Python's.

use netfold::Error;
use netfold::files::Diagnostic;
use pyo3::prelude::*;

pyo3::import_exception!(netfold._errors, InputError);
pyo3::import_exception!(netfold._errors, LimitError);

/// The fields of Python's `Diagnostic`.
type Fields = (String, Option<String>, Option<usize>, Option<usize>, Option<String>);

fn fields(Diagnostic { message, location, help, .. }: Diagnostic) -> Fields {
    let (line, column) = location.as_ref().map(|at| (at.line, at.column)).unzip();
    (message, location.map(|at| at.file), line, column, help)
}

pub fn raise(error: impl Into<Error>) -> PyErr {
    match error.into() {
        Error::Input(error) => {
            InputError::new_err((error.to_string(), Vec::from_iter(error.0.into_iter().map(fields))))
        }
        Error::Limit(limit) => LimitError::new_err(limit.to_string()),
    }
}

/// The text of each warning, with its position.
pub fn texts(warnings: &[Diagnostic]) -> Vec<String> {
    let text = |warning: &Diagnostic| {
        let at = warning.location.as_ref().map(|at| format!("{at}: ")).unwrap_or_default();
        let help = warning.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
        format!("{at}{}{help}", warning.message)
    };
    warnings.iter().map(text).collect()
}

/// The value that a keyword argument names.
pub fn choose<T: Copy>(keyword: &str, name: &str, choices: &[(&str, T)]) -> Result<T, Error> {
    choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        Error::usage(format!("there is no {keyword} `{name}`; choose from {}", names.join(", ")))
    })
}
