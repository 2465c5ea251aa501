//! A model, with one method for each job.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::PathBuf;

use netfold::analyze::{Analysis, AnalyzeOptions, Analyzer};
use netfold::files::{ReadOptions, Source, Target, write_atomically};
use netfold::net::{PlaceId, Tokens, TransitionId};
use netfold::programs::ProgramOptions;
use netfold::property::{PropertySource, Strength, loose_operand};
use netfold::search::StatesOptions;
use netfold::typed::{PnOptions, expanded, exported};
use netfold::unfolding::{self, PrefixFormat};
use netfold::{CheckOptions, Checked, Engine, Error, LoadOptions, json};
use pyo3::prelude::*;

use crate::errors::{choose, raise, texts};
use crate::limits::Limits;
use crate::trace::{Told, Trace, findings};
use crate::{measures, net};

/// The lists of an analysis end, as incomplete, at this many bytes of JSON: Python's objects take ten times as many.
const MAX_REPORT: usize = 128 << 20;

const ENGINES: [(&str, Engine); 4] = [
    ("auto", Engine::Auto),
    ("explicit", Engine::Explicit),
    ("unfolding", Engine::Unfolding),
    ("symbolic", Engine::Symbolic),
];

#[pyclass(frozen, module = "netfold._native")]
pub struct Model(netfold::Model);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Reading {
    format: Option<String>,
    net: Option<String>,
    untimed: bool,
    defines: Vec<String>,
    include: Vec<PathBuf>,
    memory_model: String,
}

impl Reading {
    fn options(self) -> Result<LoadOptions, Error> {
        let format = self.format.map(|name| name.parse().map_err(Error::usage)).transpose()?;
        let mut pn = PnOptions { include_folders: self.include, ..PnOptions::default() };
        self.defines.iter().try_for_each(|definition| pn.define(definition))?;
        Ok(LoadOptions {
            read: ReadOptions { format, net: self.net, ..ReadOptions::default() },
            untimed: self.untimed,
            pn,
            program: ProgramOptions {
                model: self.memory_model.parse().map_err(Error::usage)?,
                ..Default::default()
            },
        })
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Asking {
    formulas: Vec<String>,
    files: Vec<PathBuf>,
    fluent: Vec<String>,
    engine: String,
    weakly_fair: Vec<String>,
    strongly_fair: Vec<String>,
    seed: u64,
}

type Warnings = Vec<String>;

#[pymethods]
impl Model {
    /// Reads the bytes under the name of the path, or else the file.
    #[staticmethod]
    fn load(
        py: Python<'_>,
        path: PathBuf,
        bytes: Option<&[u8]>,
        reading: Reading,
        limits: &Limits,
    ) -> PyResult<(Self, Warnings)> {
        limits.run(py, |budget| {
            let options = &reading.options()?;
            let model = match bytes {
                Some(bytes) => {
                    netfold::Model::read_within(&path.to_string_lossy(), bytes.to_vec(), options, budget)
                }
                None => netfold::Model::load(&path, options, budget),
            }?;
            let warnings = texts(model.warnings());
            Ok((Self(model), warnings))
        })
    }

    #[staticmethod]
    fn build(
        py: Python<'_>,
        name: &str,
        places: Vec<net::Place>,
        transitions: Vec<net::Transition>,
        finals: Vec<HashMap<String, Tokens>>,
    ) -> PyResult<Self> {
        py.detach(|| net::build(name, &places, &transitions, &finals))
            .map(|net| Self(net.into()))
            .map_err(raise)
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn size(&self) -> (usize, usize) {
        (self.0.place_count(), self.0.transition_count())
    }

    fn nodes(&self) -> (Vec<&str>, Vec<&str>) {
        let (names, (places, transitions)) = (self.0.directory(), self.size());
        (
            PlaceId::all(places).map(|id| names.show_place(id)).collect(),
            TransitionId::all(transitions).map(|id| names.show_transition(id)).collect(),
        )
    }

    fn is_workflow_net(&self, py: Python<'_>) -> bool {
        py.detach(|| self.0.is_workflow_net())
    }

    fn parts(&self, py: Python<'_>, limits: &Limits) -> PyResult<(net::Parts, Warnings)> {
        limits.run(py, |budget| {
            let (net, warnings) = exported(&self.0, budget)?;
            Ok((net::parts(&net)?, texts(&warnings)))
        })
    }

    fn check(
        &self,
        py: Python<'_>,
        asking: Asking,
        limits: &Limits,
    ) -> PyResult<(Vec<Told>, Vec<Told>, Warnings)> {
        let (model, formulas) = (&self.0, asking.formulas.len());
        limits.run(py, |budget| {
            let sources: Vec<_> = (asking.formulas.into_iter().map(PropertySource::Text))
                .chain(asking.files.into_iter().map(PropertySource::File))
                .chain(asking.fluent.into_iter().map(PropertySource::Fluent))
                .collect();
            let properties = model.properties(&sources)?;
            let warnings: Vec<_> = properties.iter().take(formulas).filter_map(loose_operand).collect();
            let engine = choose("engine", &asking.engine, &ENGINES)?;
            let mut options = CheckOptions { engine, seed: asking.seed, ..CheckOptions::default() };
            for (strength, sets) in
                [(Strength::Weak, asking.weakly_fair), (Strength::Strong, asking.strongly_fair)]
            {
                for names in sets {
                    options.fairness.extend(model.fair_sets(strength, &names)?);
                }
            }
            let report = match properties.is_empty() {
                true => netfold::check_all(model, &options, budget),
                false => netfold::check(model, &properties, &options, budget),
            }?;
            let tell = |mut checked: Checked| {
                let trace = checked
                    .answer
                    .trace
                    .take()
                    .map(|run| Trace::new(model, &checked.stated.property.name, run));
                (json::answer(model, &checked).to_string(), trace)
            };
            Ok((
                report.results.into_iter().map(tell).collect(),
                findings(model, report.findings),
                texts(&warnings),
            ))
        })
    }

    fn soundness(&self, py: Python<'_>, limits: &Limits) -> PyResult<(Option<bool>, String, Option<Trace>)> {
        limits.run(py, |budget| {
            let verdict = self.0.soundness(budget)?;
            let (model, finding) = (verdict.restarted.as_ref().unwrap_or(&self.0), verdict.finding);
            let trace = finding.traces.into_iter().next().map(|trace| Trace::new(model, "sound", trace));
            Ok((finding.verdict.ok(), finding.reason, trace))
        })
    }

    fn states(
        &self,
        py: Python<'_>,
        engine: &str,
        output: Option<PathBuf>,
        limits: &Limits,
    ) -> PyResult<(Told, Vec<Told>)> {
        limits.run(py, |budget| {
            let options =
                StatesOptions { engine: choose("engine", engine, &ENGINES)?, output, ..Default::default() };
            let mut space = netfold::states(&self.0, &options, budget)?;
            let found = findings(&self.0, std::mem::take(&mut space.findings));
            let told = json::state_space(&self.0, &space).to_string();
            Ok(((told, space.pump.map(|pump| Trace::new(&self.0, "unbounded", pump))), found))
        })
    }

    fn analyze(
        &self,
        py: Python<'_>,
        names: Vec<String>,
        reach: Vec<String>,
        cover: Vec<String>,
        limits: &Limits,
    ) -> PyResult<String> {
        limits.run(py, |budget| {
            let analyses = if names.iter().any(|name| name == "all") {
                Analysis::NAMED.map(|named| named.1).to_vec()
            } else if names.is_empty() && reach.is_empty() && cover.is_empty() {
                AnalyzeOptions::default().analyses
            } else {
                names
                    .iter()
                    .map(|name| choose("analysis", name, &Analysis::NAMED))
                    .collect::<Result<_, _>>()?
            };
            let (net, options) = (expanded(&self.0, budget)?, AnalyzeOptions { analyses, reach, cover });
            let (analyzer, mut text) = (Analyzer::new(&net, &options, budget), String::new());
            json::analysis(&analyzer, &analyzer.report()?, &mut |more| {
                text.push_str(more);
                if text.len() > MAX_REPORT {
                    budget.cancel();
                }
                ControlFlow::Continue(())
            });
            Ok(text)
        })
    }

    fn unfold(
        &self,
        py: Python<'_>,
        max_events: Option<u64>,
        output: Option<PathBuf>,
        limits: &Limits,
    ) -> PyResult<(String, Warnings)> {
        limits.run(py, |budget| {
            let file =
                output.map(|path| PrefixFormat::of_path(&path).map(|format| (path, format))).transpose()?;
            let unfolded =
                netfold::unfold(&self.0, &unfolding::Options { max_events, ..Default::default() }, budget)?;
            let warnings = file.map(|(path, format)| unfolded.write(&path, format)).transpose()?;
            Ok((json::prefix(&self.0, &unfolded).to_string(), texts(&warnings.unwrap_or_default())))
        })
    }

    fn simulate(
        &self,
        py: Python<'_>,
        wanted: measures::Wanted,
        runs: measures::Runs,
        limits: &Limits,
    ) -> PyResult<measures::Simulated> {
        limits.run(py, |budget| measures::simulate(&self.0, &wanted, &runs, budget))
    }

    fn solve(
        &self,
        py: Python<'_>,
        wanted: measures::Wanted,
        at: Option<f64>,
        limits: &Limits,
    ) -> PyResult<measures::Solved> {
        limits.run(py, |budget| measures::solve(&self.0, &wanted, at, budget))
    }

    /// Gives the text in the format of this name, or else in that of the path, to which it is also written.
    fn convert(
        &self,
        py: Python<'_>,
        to: Option<&str>,
        path: Option<PathBuf>,
        limits: &Limits,
    ) -> PyResult<(String, Warnings)> {
        limits.run(py, |budget| {
            let target = to
                .map(str::parse)
                .transpose()
                .map_err(Error::usage)?
                .or_else(|| Target::of_path(path.as_ref()?));
            let target =
                target.ok_or_else(|| Error::usage("the file's extension names no format; give `format`"))?;
            let converted = netfold::convert(&self.0, target, budget)?;
            if let Some(path) = &path {
                write_atomically(path, &converted.text).map_err(|error| Error::file("write", path, error))?;
            }
            Ok((converted.text, texts(&converted.warnings)))
        })
    }

    /// Replays the text under the name of the path, or else the file. Gives each run's name, why it fails, and its steps up to there.
    fn replay(
        &self,
        py: Python<'_>,
        path: PathBuf,
        text: Option<&str>,
        limits: &Limits,
    ) -> PyResult<Vec<(String, Option<String>, Trace)>> {
        limits.run(py, |budget| {
            let traces = match text {
                Some(text) => self.0.read_traces(&Source::new(path.to_string_lossy(), text)),
                None => self.0.load_traces(&path),
            }?;
            let replay = |trace| {
                let run = self.0.replay(trace, budget)?;
                let trace = Trace::new(&self.0, &run.name, run.trace);
                Ok((run.name, run.failure.map(|failure| failure.reason), trace))
            };
            traces.into_iter().map(replay).collect()
        })
    }
}
