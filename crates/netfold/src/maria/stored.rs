//! The file `NAME.rgn`, which keeps the graph of the model `NAME.pn` from one session to the next.

use std::path::{Path, PathBuf};

use netfold_disk::Fingerprint;
use netfold_disk::file::{self, Format, Problem};
use netfold_languages::pn;
use netfold_model::Diagnostic;
use netfold_model::typed::ModuleId;
use serde::{Deserialize, Serialize};

use super::graph::{Flaw, put_section, take_section};
use super::{Loaded, Session};
use crate::Error;

const FORMAT: Format = Format { kind: *b"graph\n\0\0", version: 1 };
const EXTENSION: &str = "rgn";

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

    /// The model's name, in the current folder.
    pub fn home(&self) -> Home {
        let name = Path::new(&self.path).file_stem().unwrap_or_default();
        Home { file: Path::new(&self.folder).join(name).with_added_extension(EXTENSION), saved: None }
    }
}

impl Loaded {
    /// Writes the outermost net's graph, if it has a home and has changed.
    pub(super) fn save(&mut self) -> Result<(), Error> {
        let graph = self.other_graphs.get(&ModuleId(0)).unwrap_or(&self.graph);
        let Some(home) = self.home.as_mut().filter(|home| home.saved != Some(graph.progress())) else {
            return Ok(());
        };
        let mut body = Vec::new();
        put_section(&mut body, |out| {
            serde_json::to_writer(out, &self.origin).expect("an origin is plain data")
        });
        graph.encode(&mut body);
        home.saved = Some(graph.progress());
        file::write(&home.file, FORMAT, Fingerprint::of_typed(&graph.net), &body)
            .map_err(|error| Diagnostic::new(format!("the graph is not stored: {error}")).into())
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
        let origin = take_section(&mut body).and_then(|origin| serde_json::from_slice(origin).ok());
        let model = self.load(origin.ok_or_else(|| Problem::Damaged.at(&file))?)?;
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
