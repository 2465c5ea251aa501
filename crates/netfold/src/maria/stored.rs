//! The file `NAME.rgn`, which keeps the graph of the model `NAME.pn` from one session to the next.

use std::path::{Path, PathBuf};

use netfold_disk::file::{self, Format, Problem};
use netfold_disk::{FileError, Fingerprint};
use netfold_languages::pn;
use netfold_model::Diagnostic;
use netfold_model::typed::ModuleId;
use serde::{Deserialize, Serialize};

use super::graph::{Flaw, StateGraph, put_section, take_section};
use super::{Loaded, Output, Session};
use crate::Error;

const FORMAT: Format = Format { kind: *b"graph\n\0\0", version: 1 };
const EXTENSION: &str = "rgn";
/// The progress of a graph that has only its initial state.
const UNTOUCHED: (usize, usize) = (1, 0);

/// How a model was read.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    /// As it was given.
    pub path: String,
    /// Where relative paths start.
    folder: String,
    defines: Vec<(String, Option<i64>)>,
    include_folders: Vec<String>,
    pub is_modular: bool,
}

/// What a file says of its graph, before the graph itself.
#[derive(Serialize, Deserialize)]
struct Label {
    origin: Origin,
    /// Its states, and how many of them are processed.
    progress: (usize, usize),
}

impl Label {
    fn take(body: &mut &[u8]) -> Option<Self> {
        serde_json::from_slice(take_section(body)?).ok()
    }
}

/// Where a graph is kept, and its states and processed states as they are there.
pub struct Home {
    file: PathBuf,
    saved: Option<(usize, usize)>,
}

impl Origin {
    pub fn new(path: String, options: &pn::Options, is_modular: bool) -> Self {
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let (folder, defines) = (text(&std::env::current_dir().unwrap_or_default()), options.defines.clone());
        Self {
            path,
            folder,
            defines,
            include_folders: options.include_folders.iter().map(text).collect(),
            is_modular,
        }
    }

    /// The model's file and the options for it. A path that leads nowhere from here starts where it once did.
    pub fn locate(&self, session: &pn::Options) -> (PathBuf, pn::Options) {
        let find = |path: &String| match Path::new(&self.folder).join(path) {
            earlier if !Path::new(path).exists() && earlier.exists() => earlier,
            _ => path.into(),
        };
        let include_folders = self.include_folders.iter().map(find).collect();
        (find(&self.path), pn::Options { defines: self.defines.clone(), include_folders, ..session.clone() })
    }

    /// Whether both read the same file with the same options.
    fn reads_like(&self, other: &Self) -> bool {
        let file = |origin: &Self| Path::new(&origin.folder).join(&origin.path).canonicalize().ok();
        file(self).is_some_and(|own| Some(own) == file(other))
            && (&self.defines, &self.include_folders, self.is_modular)
                == (&other.defines, &other.include_folders, other.is_modular)
    }

    /// The model's name, in the current folder.
    pub fn home(&self) -> Home {
        let name = Path::new(&self.path).file_stem().unwrap_or_default();
        Home { file: Path::new(&self.folder).join(name).with_added_extension(EXTENSION), saved: None }
    }
}

/// What becomes of a file that is in a graph's way.
enum Fate {
    /// It holds nothing that the new graph lacks.
    Replaced,
    /// It is of a text that the model's file no longer has.
    Outdated,
    /// It holds more work than the new graph.
    Kept,
    /// It holds other work, and gets another name.
    Moved,
}

impl Home {
    fn fate_of_file(&self, model: Fingerprint, new: &Label) -> Result<Fate, FileError> {
        let stored = match file::read_any(&self.file, FORMAT) {
            Ok(None) => return Ok(Fate::Replaced),
            Ok(Some((model, body))) => Label::take(&mut &body[..]).map(|label| (model, label)),
            Err(FileError { problem: Problem::Damaged | Problem::Version(_), .. }) => None,
            Err(error) => return Err(error),
        };
        let is_same_model = |(its_model, old): &(Fingerprint, Label)| {
            *its_model == model && old.origin.is_modular == new.origin.is_modular
        };
        let (states, processed) = new.progress;
        Ok(match stored {
            Some((_, old)) if old.progress == UNTOUCHED => Fate::Replaced,
            _ if new.progress == UNTOUCHED => Fate::Kept,
            Some(stored) if is_same_model(&stored) => match stored.1.progress {
                old if Some(old) == self.saved || (states == processed && states >= old.0) => Fate::Replaced,
                old if old.1 >= processed => Fate::Kept,
                _ => Fate::Moved,
            },
            Some((_, old)) if old.origin.reads_like(&new.origin) => Fate::Outdated,
            _ => Fate::Moved,
        })
    }

    /// Renames the file to the first free one of `NAME.1.rgn`, `NAME.2.rgn` and so on.
    fn move_file(&self) -> Result<PathBuf, FileError> {
        let mut names = (1u64..).map(|number| self.file.with_extension(format!("{number}.{EXTENSION}")));
        let free = names.find(|name| name.symlink_metadata().is_err()).expect("some number is free");
        std::fs::rename(&self.file, &free).map_err(|error| Problem::Unwritable(error).at(&free))?;
        Ok(free)
    }

    fn store(
        &self,
        graph: &StateGraph,
        label: &Label,
        warn: &mut dyn FnMut(String),
    ) -> Result<(), FileError> {
        let shown = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
        let (model, name) = (Fingerprint::of_typed(&graph.net), shown(&self.file));
        match self.fate_of_file(model, label)? {
            Fate::Replaced => {}
            Fate::Outdated => {
                warn(format!("{} has changed, so its earlier graph in {name} is replaced", label.origin.path))
            }
            Fate::Kept if label.progress == UNTOUCHED => return Ok(()),
            Fate::Kept => {
                warn(format!(
                    "this graph is not stored, since {name} holds at least as much of the same model"
                ));
                return Ok(());
            }
            Fate::Moved => {
                warn(format!("{name} held another graph, which is now {}", shown(&self.move_file()?)))
            }
        }
        let mut body = Vec::new();
        put_section(&mut body, |out| serde_json::to_writer(out, label).expect("a label is plain data"));
        graph.encode(&mut body);
        file::write(&self.file, FORMAT, model, &body)
    }
}

impl Loaded {
    /// Writes the outermost net's graph, if it has a home and has changed. No stored work is lost without a word.
    pub(super) fn save(&mut self, out: &mut dyn FnMut(Output)) -> Result<(), Error> {
        let graph = self.other_graphs.get(&ModuleId(0)).unwrap_or(&self.graph);
        let Some(home) = self.home.as_mut().filter(|home| home.saved != Some(graph.progress())) else {
            return Ok(());
        };
        let label = Label { origin: self.origin.clone(), progress: graph.progress() };
        let mut warn = |message: String| out(Output::Problem(&Diagnostic::new(message).warning()));
        let stored = home.store(graph, &label, &mut warn);
        home.saved = Some(label.progress);
        stored.map_err(|error| Diagnostic::new(format!("the graph is not stored: {error}")).into())
    }
}

impl Session {
    /// Loads a stored graph with its model, or else leaves the session without one.
    pub(super) fn reopen(&mut self, name: &str) -> Result<(), Error> {
        let reopened = self.read_graph(name);
        if reopened.is_err() {
            (self.loaded, self.program) = Default::default();
        }
        reopened
    }

    fn read_graph(&mut self, name: &str) -> Result<(), Error> {
        let file = PathBuf::from(format!("{}.{EXTENSION}", name.strip_suffix(".rgn").unwrap_or(name)));
        let Some((fingerprint, body)) = file::read_any(&file, FORMAT)? else {
            let help = "`-m`, `-b` and `-d` store a graph; MARIA's own .rgh files are not read";
            return Err(Diagnostic::new(format!("there is no graph {}", file.display())).help(help).into());
        };
        let mut body = &body[..];
        let model = self.load(Label::take(&mut body).ok_or_else(|| Problem::Damaged.at(&file))?.origin)?;
        if Fingerprint::of_typed(&model.graph.net) != fingerprint {
            let message =
                format!("{} belongs to another model: {} has changed", file.display(), model.origin.path);
            return Err(Diagnostic::new(message).help("`-b` generates the graph again").into());
        }
        model.graph.decode(body).map_err(|flaw| match flaw {
            Flaw::Damaged => Problem::Damaged.at(&file).into(),
            Flaw::OtherPacking => Problem::OtherPacking.at(&file).into(),
            Flaw::Limit(limit) => Error::Limit(limit),
        })?;
        let saved = Some(model.graph.progress());
        model.home =
            model.home.take().map(|_| Home { file: std::path::absolute(&file).unwrap_or(file), saved });
        Ok(())
    }
}
