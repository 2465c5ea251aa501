//! Where the questions about a model come from.

use std::path::PathBuf;

use netfold_formats::xml;
use netfold_languages::cunf;
use netfold_languages::property::{Counts, Reader, Stated};
use netfold_model::{Atom, Diagnostic, Directory, Formula, Global, InputError, Property, Query, Source};
use netfold_structure::Topology;

use crate::analyze::workflow::Process;
use crate::load::read_source;
use crate::model::with_semantics;
use crate::{Error, Model};

const NO_DEADLOCK: &str = "no deadlock";

/// One or more properties, as a user gives them.
#[derive(Clone, Debug)]
pub enum PropertySource {
    /// A formula or a pattern.
    Text(String),
    /// A formula or a pattern of fluent LTL.
    Fluent(String),
    /// A property file: text, or the contest's XML.
    File(PathBuf),
}

impl Model {
    /// Reads properties of this model, in order, and reports every one that is wrong.
    pub fn properties(&self, sources: &[PropertySource]) -> Result<Vec<Stated>, Error> {
        self.with_reader(|reader, directory| read_all(sources, reader, directory))
    }

    /// Reads the text of a property file: the properties that are right, which may be none, and what is wrong with
    /// the others.
    pub fn read_properties(&self, source: &Source) -> (Vec<Stated>, Vec<Diagnostic>) {
        self.with_reader(|reader, _| reader.statements(source))
    }

    fn with_reader<T>(&self, read: impl FnOnce(&mut Reader<'_>, &Directory<'_>) -> T) -> T {
        let directory = self.directory();
        if let Some(program) = &self.program {
            return read(&mut Reader::new(&directory, &**program), &directory);
        }
        if let Some(program) = &self.concurrent {
            let dialect = Counts::of_program(program.lowered(), &directory);
            return read(&mut Reader::new(&directory, &dialect), &directory);
        }
        with_semantics!(self, net => {
            let dialect = Counts::new(net, &directory);
            read(&mut Reader::new(&directory, &dialect), &directory)
        })
    }

    /// What a plain `check` asks: no deadlock, boundedness, and no dead transitions. Of a workflow net, or one with
    /// final markings, it also asks for soundness, and a final marking is then no deadlock.
    /// Of a program it asks for no failure, no deadlock at locks, and the final condition.
    pub fn standard_properties(&self) -> Vec<Stated> {
        if let Some(program) = &self.concurrent {
            return program.standard_properties();
        }
        let process = self.as_net().and_then(Process::of);
        let mut goes_on = !Formula::Atom(Atom::Deadlock);
        if let Some(process) = process.as_ref().filter(|process| process.restarted.is_none()) {
            goes_on = Formula::Or(vec![goes_on, process.has_ended()]);
        }
        let mut properties = vec![
            stated(NO_DEADLOCK, Query::Invariant(goes_on)),
            stated("bounded", Query::Global(Global::Bounded)),
            stated("no dead transitions", Query::Global(Global::QuasiLive)),
        ];
        if process.is_some() && !self.time_restricts_runs() {
            properties.push(stated("sound", Query::Global(Global::Sound)));
        }
        properties
    }

    /// What one of the [standard properties](Self::standard_properties) lets pass although its name does not say so.
    pub(crate) fn exemption(&self, stated: &Stated) -> Option<String> {
        let Property { name, query: Query::Invariant(Formula::Or(_)) } = &stated.property else {
            return None;
        };
        let net = self.as_net().filter(|_| name == NO_DEADLOCK && self.concurrent.is_none())?;
        if !net.final_markings.is_empty() {
            return Some("the net's final markings do not count as deadlocks".to_owned());
        }
        let sink = Topology::new(net).workflow().ok()?.sink;
        let sink = self.directory().show_place(sink);
        Some(format!("this is a workflow net, so its final marking, one token on `{sink}`, does not count"))
    }
}

/// A warning about a formula such as `EF a && b`, which is `(EF a) && b` and seldom what is meant.
pub fn loose_operand(stated: &Stated) -> Option<Diagnostic> {
    let (Query::Ctl(formula) | Query::Ltl(formula)) = &stated.property.query else { return None };
    let (Formula::And(operands) | Formula::Or(operands)) = formula else { return None };
    let mut later = operands.iter().skip_while(|operand| operand.is_propositional());
    (stated.meaning.is_none() && later.any(Formula::is_propositional)).then(|| {
        Diagnostic::new(format!("a part of `{}` speaks only of the initial marking", stated.property.name))
            .help("a temporal operator binds tighter than `&&`, `||` and `->`; bracket its operand, as in `EF (a && b)`")
            .warning()
    })
}

pub(crate) fn stated(name: &str, query: Query) -> Stated {
    Stated { property: Property { name: name.to_owned(), query }, meaning: None }
}

fn as_stated(read: Result<Vec<Property>, Diagnostic>) -> Result<Vec<Stated>, InputError> {
    Ok(read?.into_iter().map(|property| Stated { property, meaning: None }).collect())
}

fn read_all(
    sources: &[PropertySource],
    reader: &mut Reader<'_>,
    directory: &Directory<'_>,
) -> Result<Vec<Stated>, Error> {
    // Files go first, so that the fluents they declare are known to the other sources.
    let mut order: Vec<_> = (0..sources.len()).collect();
    order.sort_by_key(|&at| !matches!(sources[at], PropertySource::File(_)));
    let (mut properties, mut errors) = (vec![Vec::new(); sources.len()], Vec::new());
    for at in order {
        let argument = |text: &str| Source::new(format!("<property {}>", at + 1), text);
        let read: Result<_, InputError> = match &sources[at] {
            PropertySource::Text(text) => {
                reader.property(&argument(text)).map(|one| vec![one]).map_err(Into::into)
            }
            PropertySource::Fluent(text) => {
                reader.fluent_property(&argument(text)).map(|one| vec![one]).map_err(Into::into)
            }
            PropertySource::File(path) => match read_source(path)? {
                source if xml::is_xml(&source) => {
                    as_stated(netfold_formats::read_properties(&source, directory))
                }
                source if cunf::is_specification(&source) => as_stated(cunf::read(&source, directory)),
                source => reader.file(&source),
            },
        };
        match read {
            Ok(read) => properties[at] = read,
            Err(InputError(more)) => errors.extend(more),
        }
    }
    if errors.is_empty() { Ok(properties.concat()) } else { Err(InputError(errors).into()) }
}
