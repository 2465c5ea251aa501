//! Runs, which are told only when someone looks at them.

use std::path::PathBuf;

use netfold::files::Picture;
use netfold::search::Finding;
use netfold::traces::NamedTrace;
use netfold::{Error, Model, json};
use pyo3::prelude::*;

use crate::errors::raise;

/// A run that has been replayed on its model.
#[pyclass(frozen, module = "netfold._native")]
pub struct Trace {
    model: Model,
    run: [NamedTrace; 1],
}

/// A result's JSON, and the trace that was taken out of it.
pub type Told = (String, Option<Trace>);

impl Trace {
    pub fn new(model: &Model, name: &str, trace: netfold::traces::Trace) -> Self {
        Self { model: model.clone(), run: [NamedTrace { name: name.to_owned(), trace }] }
    }
}

pub fn findings(model: &Model, findings: Vec<Finding>) -> Vec<Told> {
    let tell = |mut finding: Finding| {
        let trace = finding.trace.take().map(|trace| Trace::new(model, &finding.diagnostic.message, trace));
        (json::findings(model, &[finding])[0].to_string(), trace)
    };
    findings.into_iter().map(tell).collect()
}

#[pymethods]
impl Trace {
    fn __len__(&self) -> usize {
        self.run[0].trace.steps.len()
    }

    /// The JSON of the run, without its middle if it has more than `most` steps.
    fn story(&self, py: Python<'_>, most: usize) -> PyResult<String> {
        let story = || self.model.outline(&self.run[0].trace, most);
        let told = py.detach(|| story().map(|story| json::Value::from(json::story(&story)).to_string()));
        told.map_err(|failure| raise(Error::usage(failure.reason)))
    }

    fn text(&self, py: Python<'_>) -> String {
        py.detach(|| self.model.trace_text(&self.run))
    }

    fn svg(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| self.model.draw_traces(&self.run, Picture::Svg)).map_err(raise)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.model.save_traces(&path, &self.run)).map_err(raise)
    }
}
