//! `netfold runs`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use netfold::programs::{Behaviour, Concurrent, Equivalence, MemoryModel, Phase, Proof, Run};
use netfold::{Error, Limit, Model, NamedTrace, Picture};
use serde_json::{Map, Value, json};

use crate::Status;
use crate::arguments::{Context, Running, spare_inputs};
use crate::terminal::{self, BAD, FAINT, GOOD, STRONG, UNSURE, counted, grouped};

/// So many outcomes or crash states are printed with their runs.
const SHOWN_RUNS: usize = 16;

#[derive(clap::Args)]
pub struct Runs {
    /// A .prog file
    #[arg(value_name = "PROGRAM")]
    path: PathBuf,
    /// Count the runs, orders and classes too
    #[arg(long, help_heading = None)]
    count: bool,
    /// List one run for each class, and visit no states: traces, rf, rvf or value
    #[arg(long, value_name = "NAME", help_heading = None)]
    equivalence: Option<Equivalence>,
    /// Count and list only runs that execute no statement more often
    #[arg(long, value_name = "K", default_value_t = 2, help_heading = None)]
    bound: u32,
    /// List at most so many classes
    #[arg(long, value_name = "N", default_value_t = 10_000, help_heading = None, requires = "equivalence")]
    most: usize,
    /// Check the proof outline, and visit no states
    #[arg(long, help_heading = None, conflicts_with_all = ["count", "equivalence", "timeline", "hasse"])]
    outline: bool,
    /// Draw the runs as timelines: .svg
    #[arg(long, value_name = "FILE", help_heading = None)]
    timeline: Option<PathBuf>,
    /// Draw the runs' causal orders as Hasse diagrams: .svg, .tex or .dot
    #[arg(long, value_name = "FILE", help_heading = None)]
    hasse: Option<PathBuf>,
    #[command(flatten)]
    running: Running,
}

/// The results so far, as text and as JSON.
struct Page<'a> {
    program: &'a Concurrent,
    /// For the studio, which plays runs on the net.
    net: Option<Model>,
    lines: Vec<String>,
    keys: Map<String, Value>,
    witnesses: Vec<Value>,
    /// The runs that the text shows, with their titles.
    shown: Vec<(String, Run)>,
    status: Status,
}

impl Runs {
    pub fn run(self, context: &Context) -> Result<Status, Error> {
        let options = self.running.options();
        if self.count && matches!(options.model, MemoryModel::Tso | MemoryModel::Crash) {
            return Err(Error::usage("runs are counted under the models `sc` and `interval`"));
        } else if self.timeline.as_deref().is_some_and(|path| Picture::of_path(path) != Some(Picture::Svg)) {
            return Err(Error::usage("a timeline is written to an .svg file"));
        }
        self.timeline.iter().chain(&self.hasse).try_for_each(|path| spare_inputs(path, [&self.path]))?;
        let hasse = self.hasse.as_deref().map(|path| {
            Picture::of_path(path)
                .map(|picture| (path, picture))
                .ok_or_else(|| Error::usage("a Hasse diagram is written to an .svg, .tex or .dot file"))
        });
        let (hasse, given) = (hasse.transpose()?, context.given.as_ref().and_then(Model::as_program));
        let program = &given
            .map_or_else(|| Concurrent::load(&self.path, options), |given| Ok(given.under(options.model)))?;
        let net = given.map(|_| program.clone().into());
        let (lines, keys, witnesses, shown) = Default::default();
        let mut page = Page { program, net, lines, keys, witnesses, shown, status: Status::Holds };
        page.keys.insert("model".into(), json!(options.model.name()));
        if self.outline {
            page.proof(context.work(|budget| program.prove(budget))?, context);
        } else if let Some(equivalence) = self.equivalence {
            page.classes(
                context.work(|budget| program.classes(equivalence, self.bound, self.most, budget))?,
                self.bound,
            );
        } else {
            page.behaviour(&context.work(|budget| program.explore(budget))?, context);
        }
        if self.count {
            let figures = context.work(|budget| program.count(self.bound, budget));
            match figures {
                Err(Error::Limit(limit)) => page.limit(&limit),
                figures => page.figures(figures?, self.bound),
            }
        }
        if context.json {
            page.keys
                .extend((!page.witnesses.is_empty()).then(|| ("witnesses".into(), json!(page.witnesses))));
            terminal::print_json(&page.keys.into());
        } else if !page.lines.is_empty() {
            terminal::print(page.lines.join("\n"));
        }
        let runs: Vec<_> = page.shown.iter().map(|(title, run)| (title.clone(), run)).collect();
        let write = |path: &Path, text: String| {
            netfold::write_atomically(path, &text).map_err(|error| Error::file("write", path, error))
        };
        if let Some(path) = &self.timeline {
            write(path, program.draw_timelines(&runs))?;
        }
        if let Some((path, picture)) = hasse {
            write(path, program.draw_orders(&runs, picture)?)?;
        }
        Ok(page.status)
    }
}

impl Page<'_> {
    fn set(&mut self, key: &str, value: Value) {
        self.keys.insert(key.to_owned(), value);
    }

    fn limit(&mut self, limit: &Limit) {
        self.lines.push(format!("{UNSURE}incomplete{UNSURE:#}: {limit}"));
        self.set("complete", json!(false));
        self.set("reason", json!(limit.to_string()));
        self.status = self.status.max(Status::Unknown);
    }

    fn thread_name(&self, thread: Option<usize>) -> Option<&str> {
        thread.map(|thread| &*self.program.program().threads[thread].name)
    }

    /// The values of cells, as in `x = 1, T.r = 0`.
    fn tuple(&self, cells: &[usize], values: &[i64]) -> String {
        let pairs = cells
            .iter()
            .zip(values)
            .map(|(&cell, value)| format!("{} = {value}", self.program.program().cells[cell].name));
        pairs.reduce(|all, pair| format!("{all}, {pair}")).unwrap_or_else(|| "the program ends".to_owned())
    }

    fn run_json(&self, run: &Run) -> Value {
        let steps = run.steps.iter().map(|step| {
            let mut keys = Map::new();
            let phase = Some(step.phase).filter(|&phase| phase != Phase::Whole).map(Phase::name);
            let all = [
                ("thread", json!(self.thread_name(step.thread))),
                ("line", json!(step.line)),
                ("statement", json!(step.statement)),
                ("phase", json!(phase)),
                ("read", json!(step.read)),
                ("written", json!(step.written)),
                ("test", json!(step.test)),
            ];
            let drawn = self.net.iter().flat_map(|_| {
                [
                    ("effect", json!(Concurrent::describe(step))),
                    ("completes", json!(step.completes)),
                    ("isEvent", json!(step.access.is_some())),
                    ("writes", json!(step.access.map(|access| access.writes))),
                ]
            });
            keys.extend(
                all.into_iter()
                    .chain(drawn)
                    .filter(|pair| !pair.1.is_null())
                    .map(|(key, value)| (key.to_owned(), value)),
            );
            Value::from(keys)
        });
        steps.collect()
    }

    /// Adds a run to what is said of it.
    fn with_run(&self, mut keys: Value, run: &Run) -> Value {
        keys["run"] = self.run_json(run);
        if let Some(net) = &self.net {
            keys["file"] =
                net.trace_text(&[NamedTrace { name: String::new(), trace: run.trace.clone() }]).into();
        }
        keys
    }

    fn show(&mut self, title: String, run: &Run) {
        let row = |step: &netfold::programs::RunStep| {
            let line = step.line.map(|line| format!("line {line}")).unwrap_or_default();
            [
                self.thread_name(step.thread).unwrap_or_default().to_owned(),
                line,
                step.statement.clone(),
                Concurrent::describe(step),
            ]
        };
        let rows: Vec<_> = run.steps.iter().map(row).collect();
        let [a, b, c] =
            [0, 1, 2].map(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0).min(48));
        let lines = rows.iter().map(|[thread, line, statement, effect]| {
            format!("      {thread:a$}  {FAINT}{line:b$}{FAINT:#}  {statement:c$}  {effect}")
                .trim_end()
                .to_owned()
        });
        self.lines.extend(lines);
        self.shown.push((title, run.clone()));
    }

    fn behaviour(&mut self, found: &Behaviour, context: &Context) {
        let (source, model) = (self.program.program(), self.program.options().model);
        let usual = matches!(model, MemoryModel::Tso | MemoryModel::Crash).then(|| {
            context.work(|budget| self.program.under(MemoryModel::Sc).explore_condensed(budget)).ok()
        });
        let usual = usual.flatten().filter(|usual| usual.limit.is_none());
        let is_complete = found.limit.is_none();
        if model != MemoryModel::Crash {
            let at_least = if is_complete { "" } else { "at least " };
            self.lines.push(format!("{at_least}{} under {}", counted(found.states, "state"), model.name()));
            self.set("states", json!(found.states.to_string()));
        }
        self.set("complete", json!(is_complete));
        let usual = usual.as_ref().filter(|_| model == MemoryModel::Tso);
        let added: Vec<_> = found
            .outcomes
            .keys()
            .filter(|o| usual.is_some_and(|usual| !usual.outcomes.contains_key(*o)))
            .collect();
        self.set("observed", source.observed.iter().map(|&cell| json!(source.cells[cell].name)).collect());
        self.tuples("outcome", &source.observed, &found.outcomes, &added, model != MemoryModel::Crash);
        if model == MemoryModel::Crash {
            self.tuples(
                "crash state",
                &source.variables().collect::<Vec<_>>(),
                &found.crash_states,
                &[],
                true,
            );
        }
        let mut additions = json!({ "outcomes": added });
        let faults =
            |found: &'_ Behaviour| [found.failure.clone(), found.deadlock.clone(), found.violation.clone()];
        let kinds = [
            ("failure", "no failure", "failure"),
            ("deadlock", "no deadlock", "deadlock"),
            ("final", "the final condition holds", "the final condition is violated"),
        ];
        for (at, ((key, good, bad), run)) in kinds.into_iter().zip(faults(found)).enumerate() {
            if key == "final" && source.final_condition.is_none() {
                continue;
            }
            self.set(key, json!((is_complete || run.is_some()).then_some(run.is_some() != (key == "final"))));
            let Some(run) = run else {
                let so_far = format!("{UNSURE}unknown{UNSURE:#}: {good} so far");
                self.lines.push(if is_complete { format!("{GOOD}{good}{GOOD:#}") } else { so_far });
                continue;
            };
            let is_added = usual.is_some_and(|usual| faults(usual)[at].is_none());
            additions[key] = json!(is_added);
            self.lines.push(format!("{BAD}{bad}{BAD:#}{}", if is_added { "  (not under sc)" } else { "" }));
            self.show(bad.to_owned(), &run);
            for (thread, line, text) in
                self.program.unfinished(&run).into_iter().filter(|_| key == "deadlock")
            {
                self.lines.push(format!("      {thread} waits at `{text}` on line {line}"));
            }
            self.witnesses.push(self.with_run(json!({ "of": key }), &run));
            self.status = Status::False;
        }
        self.keys.extend(usual.map(|_| ("added_to_sc".into(), additions)));
        found.limit.iter().for_each(|limit| self.limit(limit));
    }

    fn tuples(
        &mut self,
        noun: &str,
        cells: &[usize],
        found: &BTreeMap<Vec<i64>, Option<Run>>,
        added: &[&Vec<i64>],
        with_runs: bool,
    ) {
        self.lines.push(format!("{STRONG}{}{STRONG:#}", counted(found.len(), noun)));
        let key = noun.replace(' ', "_");
        self.set(&format!("{key}s"), found.keys().map(|tuple| json!(tuple)).collect());
        for (nth, (values, run)) in found.iter().enumerate() {
            let (title, is_added) = (self.tuple(cells, values), added.binary_search(&values).is_ok());
            self.lines.push(format!("  {title}{}", if is_added { "  (not under sc)" } else { "" }));
            let Some(run) = run else { continue };
            self.witnesses.push(self.with_run(json!({ "of": key, "values": values }), run));
            if with_runs && (nth < SHOWN_RUNS || added.first() == Some(&values)) {
                self.show(title, run);
            }
        }
    }

    fn classes(&mut self, found: netfold::programs::Classes, bound: u32) {
        let (count, mut list) = (found.classes.len(), Vec::new());
        let noun = if count == 1 { "class" } else { "classes" };
        self.lines.push(format!(
            "{STRONG}{} {noun}{STRONG:#} of runs that end, with the bound {bound}",
            grouped(count)
        ));
        if count == 0 && found.limit.is_none() {
            self.lines.push(
                "  a run that executes a statement more often is left out; `--bound` allows more".to_owned(),
            );
        }
        for (class, number) in found.classes.iter().zip(1..) {
            let run = &class.runs[class.violation.unwrap_or(0)];
            let mut outcomes: Vec<_> = class.runs.iter().map(|run| self.program.outcome(run)).collect();
            outcomes.sort_unstable();
            outcomes.dedup();
            let (own, observed) = (self.program.outcome(run), &self.program.program().observed);
            let order = run.causal_order().map_or("", |order| order.class().name());
            let title = format!("{number}: {}", self.tuple(observed, &own));
            self.lines.push(format!("  {title}  {FAINT}({order} order){FAINT:#}"));
            self.show(title, run);
            for other in outcomes.iter().filter(|&other| *other != own) {
                self.lines
                    .push(format!("    other runs of this class end with {}", self.tuple(observed, other)));
            }
            if class.violation.is_some() {
                self.lines.push(format!("    {BAD}the final condition is violated{BAD:#}"));
                self.status = Status::False;
            }
            let violates = class.violation.is_some();
            list.push(
                self.with_run(
                    json!({ "outcomes": outcomes, "violates_final": violates, "order": order }),
                    run,
                ),
            );
        }
        self.set("complete", json!(true));
        self.set("classes", list.into());
        found.limit.iter().for_each(|limit| self.limit(limit));
    }

    fn figures(&mut self, figures: Vec<netfold::programs::Figure>, bound: u32) {
        self.lines.push(format!("{STRONG}counts{STRONG:#} over the runs that end, with the bound {bound}"));
        for (name, count) in &figures {
            self.lines.push(format!("  {name:<18} {}", count.as_ref().map_or("unknown".to_owned(), grouped)));
            self.set(name, json!(count.as_ref().ok().map(u128::to_string)));
        }
        figures
            .iter()
            .filter_map(|figure| figure.1.as_ref().err())
            .take(1)
            .for_each(|limit| self.limit(limit));
    }

    fn proof(&mut self, proof: Proof, context: &Context) {
        self.set("outline", json!(matches!(proof, Proof::Valid { .. })));
        match proof {
            Proof::Valid { obligations } => {
                self.lines.push(format!(
                    "{GOOD}the proof outline is valid{GOOD:#}: {}",
                    counted(obligations, "obligation")
                ));
                self.set("obligations", json!(obligations));
            }
            Proof::Broken(flaw) => {
                self.lines.extend((!context.json).then(|| flaw.render(true)));
                self.set("reason", json!(flaw.message));
                self.set("position", json!(flaw.location.map(|location| location.to_string())));
                self.status = Status::False;
            }
        }
    }
}
