//! From a file to a [`Model`].

use std::path::Path;

use netfold_formats::{Contents, ReadOptions};
use netfold_languages::pn;
use netfold_model::{Budget, Diagnostic, InputError, Source};

use crate::programs::{Concurrent, ProgramOptions, is_program};
use crate::{Error, Model};

/// How a model is read.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// The format, and the choices that a file leaves open.
    pub read: ReadOptions,
    /// Drops intervals, delays and rates, and keeps priorities.
    pub untimed: bool,
    /// The symbols, constants and include folders of a `.pn` model.
    pub pn: pn::Options,
    /// The memory model of a `.prog` program.
    pub program: ProgramOptions,
}

impl Model {
    /// Reads a model from a file in any format, or a shipped [example](crate::examples) such as `example:mutex.net`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load(path, &LoadOptions::default(), &Budget::default())
    }

    /// Like [`Self::open`], with options and limits.
    pub fn load(path: impl AsRef<Path>, options: &LoadOptions, budget: &Budget) -> Result<Self, Error> {
        let path = path.as_ref();
        let size = std::fs::metadata(path).map_or(0, |file| file.len());
        // Asking for the machine's memory takes longer than reading a small file.
        if size > 1 << 20 {
            budget.admit(usize::try_from(size).unwrap_or(usize::MAX).saturating_mul(2))?;
        }
        Self::read_within(&path.to_string_lossy(), read_file(path)?, options, budget)
    }

    /// Reads a model from the bytes of a file. `name` is its path, for its extension and for messages.
    pub fn read(name: &str, bytes: Vec<u8>, options: &LoadOptions) -> Result<Self, Error> {
        Self::parse(name, bytes, options, None)
    }

    /// Like [`Self::read`], but gives up once a budget ends: a short `.pn` text can stand for a very large net.
    pub fn read_within(
        name: &str,
        bytes: Vec<u8>,
        options: &LoadOptions,
        budget: &Budget,
    ) -> Result<Self, Error> {
        Self::parse(name, bytes, options, Some(budget))
    }

    fn parse(
        name: &str,
        bytes: Vec<u8>,
        options: &LoadOptions,
        budget: Option<&Budget>,
    ) -> Result<Self, Error> {
        if options.read.format.is_none() && is_program(name) {
            return Ok(Concurrent::read(Source::decode(name, &bytes), options.program)?.into());
        } else if options.program != ProgramOptions::default() {
            return Err(Error::usage(format!("only a .prog program has a memory model, and {name} is none")));
        }
        let reading = netfold_formats::read(name, bytes, &options.read)?;
        if !reading.saved.errors.is_empty() {
            return Err(InputError([reading.saved.errors, reading.warnings].concat()).into());
        }
        let mut model = match reading.contents {
            Contents::Net(mut net) => {
                if options.untimed {
                    net.drop_time();
                }
                Self::from(net)
            }
            Contents::Symmetric(source) => {
                let (net, warnings) = netfold_formats::symmetric::read(&source, &options.read)?;
                Self { warnings, ..net.into() }
            }
            Contents::Maria(source) => {
                let mut program = pn::read_within(source, &options.pn, budget)??;
                if options.untimed {
                    std::sync::Arc::make_mut(&mut program.net).drop_time();
                }
                let is_blank = program.net.places.is_empty() && program.net.transitions.is_empty();
                let mut warnings = std::mem::take(&mut program.warnings);
                if is_blank {
                    warnings
                        .push(Diagnostic::new(format!("{name} has no place and no transition")).warning());
                }
                Self { warnings, ..program.into() }
            }
        };
        model.warnings.extend(reading.warnings);
        model.has_pages = reading.saved.hierarchy.is_some_and(|hierarchy| hierarchy.pages.len() > 1);
        let saved = Some(reading.saved.properties).filter(|text| !text.is_empty());
        model.saved = saved.map(|text| Source::new(format!("<properties of {name}>"), text).into());
        if !model.is_pn() && !options.pn.defines.is_empty() {
            model
                .warnings
                .push(Diagnostic::new(format!("`-D` has no effect: {name} is no .pn model")).warning());
        }
        Ok(model)
    }
}

/// The bytes of a file, or of the example that stands for it.
pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
    match crate::examples::at(path)? {
        Some((_, bytes)) => Ok(bytes.to_vec()),
        None => std::fs::read(path).map_err(|error| Error::file("read", path, error)),
    }
}

/// The text of a file, which may be XML with an encoding of its own.
pub(crate) fn read_source(path: &Path) -> Result<Source, Error> {
    Ok(netfold_formats::xml::decode(&path.to_string_lossy(), read_file(path)?)?)
}
