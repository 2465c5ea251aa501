//! `netfold check`.

use std::path::PathBuf;

use netfold::{Answer, Checked, Diagnostic, Error, Model, NamedTrace, Outcome, PropertySource};

use crate::arguments::{Context, ModelFile, spare_inputs};
use crate::clustering::Clustering;
use crate::searching::Searching;
use crate::storage::Storing;
use crate::terminal::{self, BAD, FAINT, GOOD, STRONG, UNSURE, listed, plain};
use crate::{Status, findings, traces};

const INDENT: &str = "         ";

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    model: ModelFile,
    /// Such as 'AG (a + b <= 1)', 'EF deadlock' or 'bound(p)' [default: deadlock, boundedness, dead transitions, and those saved in the file]
    #[arg(value_name = "PROPERTY", help_heading = None)]
    formulas: Vec<String>,
    /// Read properties from a file: text, or the contest's XML
    #[arg(long, value_name = "FILE", help_heading = None)]
    properties: Vec<PathBuf>,
    /// A formula of fluent LTL, over the names of transitions
    #[arg(long, value_name = "FORMULA", help_heading = None)]
    fltl: Vec<String>,
    /// Save the runs that show the answers, for `replay`
    #[arg(long, value_name = "FILE", help_heading = None)]
    trace: Option<PathBuf>,
    #[command(flatten)]
    searching: Searching,
    #[command(flatten)]
    storage: Storing,
    #[command(flatten)]
    clustering: Clustering,
}

impl Check {
    pub fn run(self, context: &Context) -> Result<Status, Error> {
        if let Some(path) = &self.trace {
            spare_inputs(path, self.properties.iter().chain([&self.model.path]))?;
        }
        let member = self.clustering.enter(self.properties.iter().chain([&self.model.path]), context)?;
        let model = self.model.load(context)?;
        let formulas = self.formulas.clone();
        let sources: Vec<_> = (self.formulas.into_iter().map(PropertySource::Text))
            .chain(self.properties.into_iter().map(PropertySource::File))
            .chain(self.fltl.into_iter().map(PropertySource::Fluent))
            .collect();
        let properties = model.properties(&sources).map_err(|error| as_misplaced_file(&formulas, error))?;
        properties
            .iter()
            .take(formulas.len())
            .filter_map(netfold::property::loose_operand)
            .for_each(|warning| terminal::report(&warning));
        let mut options = self.searching.options(&model, context)?;
        options.storage = self.storage.options();
        let alone = |budget: &_| match properties.is_empty() {
            true => netfold::check_all(&model, &options, budget),
            false => netfold::check(&model, &properties, &options, budget),
        };
        let (report, cluster) = match member {
            Some(member) => member.work(context, |cluster, budget| {
                netfold::cluster::check(&model, &properties, &options, cluster, budget)
            })?,
            None => (context.work(alone)?, None),
        };
        if context.json {
            let mut keys = netfold::json::report(&model, &report);
            cluster.into_iter().for_each(|cluster| keys["cluster"] = cluster);
            terminal::print_json(&keys);
        } else {
            report.results.iter().for_each(|checked| terminal::print(result_text(&model, checked)));
            findings::print(&model, &report.findings);
        }
        if let Some(path) = self.trace.filter(|_| !terminal::is_muted()) {
            save_traces(&model, &report, &path)?;
        }
        Ok(report
            .results
            .iter()
            .map(|checked| status(&checked.answer))
            .fold(findings::status(&report.findings), Status::max))
    }
}

/// Says so if a formula that cannot be read is the name of a file.
fn as_misplaced_file(formulas: &[String], error: Error) -> Error {
    let is_file = |text: &&String| text.contains(['.', '/']) && std::path::Path::new(text).is_file();
    formulas.iter().find(is_file).map_or(error, |name| {
        Diagnostic::new(format!("`{name}` is a file, and not a formula"))
            .help(format!("`--properties {name}` reads the properties in it"))
            .into()
    })
}

fn status(answer: &Answer) -> Status {
    match answer.outcome {
        Outcome::Verdict(false) => Status::False,
        Outcome::Unknown(_) => Status::Unknown,
        Outcome::Verdict(true) | Outcome::Bound(_) => Status::Holds,
    }
}

fn save_traces(model: &Model, report: &netfold::Report, path: &std::path::Path) -> Result<(), Error> {
    let named = |checked: &Checked| {
        Some(NamedTrace { name: checked.stated.property.name.clone(), trace: checked.answer.trace.clone()? })
    };
    let found = |finding: &netfold::Finding| {
        Some(NamedTrace { name: finding.diagnostic.message.clone(), trace: finding.trace.clone()? })
    };
    let traces = report.results.iter().filter_map(named).chain(report.findings.iter().filter_map(found));
    let traces: Vec<_> = traces.collect();
    if traces.is_empty() {
        terminal::report(
            &Diagnostic::new(format!("no answer has a run to save in {}", path.display())).warning(),
        );
        return Ok(());
    }
    model.save_traces(path, &traces)
}

fn result_text(model: &Model, Checked { stated, answer }: &Checked) -> String {
    let (style, word) = match &answer.outcome {
        Outcome::Verdict(true) => (GOOD, "true".to_owned()),
        Outcome::Verdict(false) => (BAD, "false".to_owned()),
        Outcome::Bound(bound) => (STRONG, bound.to_string()),
        Outcome::Unknown(_) => (UNSURE, "unknown".to_owned()),
    };
    let reason = netfold::explanation(model, stated, answer)
        .map(|reason| format!("  {FAINT}({}){FAINT:#}", plain(&reason)))
        .unwrap_or_default();
    let mut lines = vec![format!("{style}{word:<8}{style:#} {}{reason}", plain(&stated.property.name))];
    lines.extend(stated.meaning.iter().map(|meaning| format!("{INDENT}that is: {}", plain(meaning))));
    for (kind, names) in model.subjects(answer).into_iter().filter(|(_, names)| !names.is_empty()) {
        lines.push(format!("{INDENT}{kind}: {}", listed(names.iter(), 24)));
    }
    lines.extend(answer.trace.iter().map(|trace| traces::brief(model, trace, INDENT, traces::BRIEF_STEPS)));
    lines.join("\n")
}
