//! Trace files, format 1: one step on each line, and directives in brackets. `docs/traces.md` describes them.

use std::path::Path;

use netfold_model::{Diagnostic, Directory, Ending, Semantics, Source, Step, Trace};

use super::binding_text;
use crate::load::read_source;
use crate::model::with_semantics;
use crate::{Error, Model};

const HEADER: &str = "netfold trace";
const VERSION: &str = "1";

/// A trace with the name of what it shows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NamedTrace {
    /// The property, or nothing.
    pub name: String,
    /// The run.
    pub trace: Trace,
}

impl Model {
    /// The text of a trace file.
    pub fn trace_text(&self, traces: &[NamedTrace]) -> String {
        let directory = self.directory();
        let mut lines = vec![format!("[{HEADER} {VERSION}]")];
        for NamedTrace { name, trace } in traces {
            lines.push(format!("\n[run {}]", serde_json::Value::from(name.as_str())));
            for (index, step) in trace.steps.iter().enumerate() {
                match trace.ending {
                    Ending::Loop(from) if from == index => lines.push("[loop]".to_owned()),
                    Ending::Pump(from) if from == index => lines.push("[pump]".to_owned()),
                    _ => {}
                }
                let binding = binding_text(&with_semantics!(self, net => net.show_binding(step)));
                let time = trace.times.get(index).map(|time| format!(" @ {time}")).unwrap_or_default();
                lines.push(quoted(directory.show_transition(step.transition)) + &binding + &time);
            }
            lines.extend((trace.ending == Ending::Dead).then(|| "[dead]".to_owned()));
        }
        lines.join("\n") + "\n"
    }

    /// Writes a trace file, atomically, or a picture of the runs if the extension names one.
    pub fn save_traces(&self, path: &Path, traces: &[NamedTrace]) -> Result<(), Error> {
        let text = match crate::Picture::of_path(path) {
            Some(picture) => self.draw_traces(traces, picture)?,
            None => self.trace_text(traces),
        };
        crate::write_atomically(path, text).map_err(|error| Error::file("write", path, error))
    }

    /// Reads a trace file. Whether its runs can fire is for [`Model::story`] to say.
    pub fn load_traces(&self, path: &Path) -> Result<Vec<NamedTrace>, Error> {
        self.read_traces(&read_source(path)?)
    }

    /// Reads the text of a trace file.
    pub fn read_traces(&self, source: &Source) -> Result<Vec<NamedTrace>, Error> {
        Ok(with_semantics!(self, net => read(net, source))?)
    }
}

fn is_plain(character: char) -> bool {
    !character.is_whitespace() && !character.is_control() && !"\"#[(@".contains(character)
}

fn quoted(name: &str) -> String {
    if !name.is_empty() && name.chars().all(is_plain) {
        name.to_owned()
    } else {
        serde_json::Value::from(name).to_string()
    }
}

/// The name at the start of `text`, and the rest.
fn split_name(text: &str) -> Result<(String, &str), String> {
    if !text.starts_with('"') {
        let (name, rest) = text.split_at(text.find(|character| !is_plain(character)).unwrap_or(text.len()));
        return Ok((name.to_owned(), rest));
    }
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    let name =
        strings.next().and_then(Result::ok).ok_or("this quoted name is not closed, or has a bad escape")?;
    Ok((name, &text[strings.byte_offset()..]))
}

struct Reader<'a, M: Semantics> {
    model: &'a M,
    directory: Directory<'a>,
    runs: Vec<NamedTrace>,
    /// Where the last run has arrived, which tells its bindings; `None` once a step has not fired.
    marking: Option<M::Marking>,
}

fn read<M: Semantics>(model: &M, source: &Source) -> Result<Vec<NamedTrace>, Diagnostic> {
    let mut reader = Reader { model, directory: Directory::new(model), runs: Vec::new(), marking: None };
    let mut offset = 0;
    for raw in source.text.split_inclusive(['\n', '\r']) {
        let (start, line) = (offset + raw.len() - raw.trim_start().len(), raw.trim());
        offset += raw.len();
        if !line.is_empty() && !line.starts_with('#') {
            let span = start..start + line.len();
            source.check_encoding(span.clone())?;
            let read = match line.strip_prefix('[') {
                Some(directive) => reader.directive(directive.strip_suffix(']').unwrap_or(line).trim()),
                None => reader.step(line),
            };
            read.map_err(|message| source.error(span, message))?;
        }
    }
    if reader.runs.is_empty() {
        return Err(source.error(0..0, "this file holds no run"));
    }
    Ok(reader.runs)
}

impl<M: Semantics> Reader<'_, M> {
    fn begin(&mut self, name: String) {
        self.runs.push(NamedTrace { name, ..NamedTrace::default() });
        self.marking = Some(self.model.initial());
    }

    fn trace(&mut self) -> &mut Trace {
        if self.runs.is_empty() {
            self.begin(String::new());
        }
        &mut self.runs.last_mut().expect("a run has begun").trace
    }

    fn directive(&mut self, directive: &str) -> Result<(), String> {
        if let Some(version) = directive.strip_prefix(HEADER).map(str::trim) {
            let is_known = version == VERSION;
            return is_known.then_some(()).ok_or(format!("trace format {version} needs a newer netfold"));
        }
        if let Some(name) = directive.strip_prefix("run") {
            self.begin(split_name(name.trim())?.0);
            return Ok(());
        }
        let trace = self.trace();
        let ending = match directive {
            "loop" => Ending::Loop(trace.steps.len()),
            "pump" => Ending::Pump(trace.steps.len()),
            "dead" => Ending::Dead,
            _ => return Err("a directive is one of [run \"name\"], [loop], [pump] and [dead]".to_owned()),
        };
        match std::mem::replace(&mut trace.ending, ending) {
            Ending::Stop => Ok(()),
            _ => Err("a run has only one of [loop], [pump] and [dead]".to_owned()),
        }
    }

    fn step(&mut self, line: &str) -> Result<(), String> {
        if self.trace().ending == Ending::Dead {
            return Err("no step can follow [dead]".to_owned());
        }
        let (name, rest) = split_name(line)?;
        let mut step = Step::from(self.directory.transition(&name)?);
        let (binding, time) = match rest.rsplit_once('@').filter(|_| !rest.ends_with(')')) {
            Some((binding, time)) => {
                let time = time.trim().parse::<f64>().ok().filter(|time| time.is_finite() && *time >= 0.0);
                (binding.trim(), Some(time.ok_or("a time is a number that is not negative")?))
            }
            None => (rest.trim(), None),
        };
        if !binding.is_empty() && !binding.starts_with('(') {
            return Err("a line holds one step; a name with spaces goes in double quotes".to_owned());
        }
        if !binding.is_empty() && !binding.ends_with(')') {
            return Err("this binding is not closed with `)`".to_owned());
        }
        if let Some(mut marking) = self.marking.take() {
            let is_bare = binding.is_empty() && self.model.fire(&mut marking, &step).is_ok();
            if is_bare || self.bind(&mut step, binding, &mut marking)? {
                self.marking = Some(marking);
            }
        }
        let trace = self.trace();
        trace.steps.push(step);
        trace.times.extend(time);
        let is_even = trace.times.is_empty() || trace.times.len() == trace.steps.len();
        is_even.then_some(()).ok_or("either every step of a run has a time, or none has".to_owned())
    }

    /// Gives the step the binding that is written so, or else the only one that it has, and fires it.
    fn bind(&self, step: &mut Step, written: &str, marking: &mut M::Marking) -> Result<bool, String> {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        let shown = |step: &Step| binding_text(&self.model.show_binding(step));
        let mut steps = self.model.steps(marking);
        steps.retain(|other| {
            other.transition == step.transition
                && (written.is_empty() || squeezed(&shown(other)) == squeezed(written))
        });
        if let ([first, second, ..], "") = (&steps[..], written)
            && steps.iter().all(|other| !shown(other).is_empty())
        {
            let (count, first, second) = (steps.len(), shown(first), shown(second));
            return Err(format!(
                "this step can fire with {count} bindings; write one, such as `{first}` or `{second}`"
            ));
        }
        let best = steps.iter().find(|other| shown(other) == written).or(steps.first());
        Ok(best.is_some_and(|best| {
            step.clone_from(best);
            self.model.fire(marking, step).is_ok()
        }))
    }
}
