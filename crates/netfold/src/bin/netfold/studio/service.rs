//! What each request does.

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use axum::body::Bytes;
use netfold::{Source, examples};
use serde::Deserialize;
use serde_json::{Value, json};

use super::drafts::Drafts;
use super::failure::{Failure, Kind, Result, severity, without_nulls};
use super::folder::{Folder, digest};
use super::lock;
use super::process::{Desk, Form, Launcher, Order, PATIENCE, Recipe};
use super::saving::{OnDisk, neighbouring_properties};
use super::shelf::Shelf;

const MAX_JOBS: usize = 8;
/// A job that has passed its timeout by this much has stopped polling it.
const GRACE: Duration = Duration::from_secs(10);

pub struct Service {
    pub(super) folder: Folder,
    /// The model that the command line named.
    first: Option<String>,
    drafts: Drafts,
    launcher: Launcher,
    /// Opens, writes and lays out, so that a slow model never holds up a save.
    pub(super) files: Desk,
    /// Holds compiled models and their games.
    games: Desk,
    /// The bytes of fixed documents, by digest.
    contents: Mutex<Shelf<Bytes>>,
    /// What each handle was compiled from, for jobs.
    recipes: Mutex<Shelf<(Recipe, Bytes)>>,
    handles: AtomicU64,
    jobs: AtomicUsize,
    /// Held from a save's look at the disk to its last write.
    pub(super) saving: Mutex<()>,
}

/// The server's view of a document. Only workers look into a drawing.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Document {
    Net {},
    Text { language: Language, text: String, properties: String },
    Fixed { name: String, content: String, properties: String },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Pn,
    Prog,
}

impl Document {
    pub fn of(document: &Value) -> Result<Self> {
        Ok(if document["kind"] == "net" { Self::Net {} } else { Self::deserialize(document)? })
    }

    /// The extension of its file.
    pub fn extension(&self) -> &str {
        match self {
            Self::Net {} => "pnml",
            Self::Text { language: Language::Pn, .. } => "pn",
            Self::Text { language: Language::Prog, .. } => "prog",
            Self::Fixed { name, .. } => split_extension(name).1,
        }
    }
}

pub fn text<'a>(request: &'a Value, key: &str) -> Result<&'a str> {
    request[key].as_str().ok_or_else(|| Kind::Input.because(format!("the request lacks the text `{key}`")))
}

pub fn split_extension(path: &str) -> (&str, &str) {
    let extension = Path::new(path).extension().and_then(|extension| extension.to_str());
    extension.and_then(|_| path.rsplit_once('.')).unwrap_or((path, ""))
}

fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or("untitled")
}

impl Service {
    pub fn new(folder: Folder, first: Option<String>) -> std::io::Result<Self> {
        let launcher = Launcher::new(&folder.root)?;
        Ok(Self {
            drafts: Drafts::of(&folder.root),
            folder,
            first,
            files: Desk::new(launcher.clone()),
            games: Desk::new(launcher.clone()),
            launcher,
            contents: Mutex::new(Shelf::new(64, 1 << 30)),
            recipes: Mutex::new(Shelf::new(64, 1 << 30)),
            handles: AtomicU64::default(),
            jobs: AtomicUsize::default(),
            saving: Mutex::default(),
        })
    }

    pub fn call(&self, name: &str, request: Value) -> Result<Value> {
        match name {
            "session" => Ok(self.session()),
            "list" => self.folder.list(text(&request, "path")?),
            "open" => self.open(text(&request, "path")?),
            "example" => {
                let example = examples::named(text(&request, "name")?);
                let example = example.ok_or_else(|| Kind::Input.because("there is no such example"))?;
                self.import(file_name(example.name), Bytes::from_static(example.bytes), example.properties)
            }
            "save" => self.save(serde_json::from_value(request)?),
            "drafts" => Ok(self.drafts.list()),
            "draft" => {
                let (mut draft, _) = self.drafts.load(text(&request, "id")?)?;
                draft["lacksModel"] = self.content_of(&draft).is_err().into();
                Ok(draft)
            }
            "keep-draft" => {
                // Its properties are worth keeping even if the model is nowhere any more.
                let content = self.content_of(&request).unwrap_or_default();
                self.drafts.keep(text(&request, "id")?, &request, &content).map(Value::from)
            }
            "drop-draft" => self.drafts.discard(text(&request, "id")?).map(Value::from),
            "compile" => self.compile(&request),
            "layout" => self.files.ask(Order::new(name, request), &[]),
            "export" | "confirm" => self.apart(name, request, Some(PATIENCE), &|_| true),
            "lint" | "position" | "play" | "play-timed" | "replay" => {
                self.games.ask(Order::new(name, request), &[])
            }
            _ => Err(Kind::Input.because(format!("there is no call `{name}`"))),
        }
    }

    pub fn upload(&self, name: &str, bytes: Bytes) -> Result<Value> {
        self.import(file_name(name), bytes, "")
    }

    pub fn job(&self, name: &str, request: Value, on_event: &dyn Fn(Value) -> bool) -> Result<Value> {
        if !["check", "analyze", "states", "unfold", "runs"].contains(&name) {
            return Err(Kind::Input.because(format!("there is no job `{name}`")));
        }
        let patience = timeout(&request).map(|timeout| timeout.saturating_add(GRACE));
        self.apart(name, request, patience, on_event)
    }

    /// Gives an order about a model to a process of its own.
    fn apart(
        &self,
        name: &str,
        request: Value,
        patience: Option<Duration>,
        on_event: &dyn Fn(Value) -> bool,
    ) -> Result<Value> {
        let known = lock(&self.recipes).get(text(&request, "model")?).cloned();
        let (recipe, bytes) = known.ok_or_else(Failure::unknown_model)?;
        let result = if self.jobs.fetch_add(1, Relaxed) < MAX_JOBS {
            let order = Order::new(name, request).on(recipe);
            self.launcher.start().and_then(|mut process| process.ask(order, &bytes, patience, on_event))
        } else {
            Err(Kind::Limit.because(format!("{MAX_JOBS} analyses are running already")))
        };
        self.jobs.fetch_sub(1, Relaxed);
        result
    }

    fn session(&self) -> Value {
        let examples = examples::ALL.iter();
        let examples =
            examples.map(|one| json!({ "name": one.name, "title": one.title, "summary": one.summary }));
        without_nulls(json!({
            "version": env!("CARGO_PKG_VERSION"),
            "folder": self.folder.root.to_string_lossy(),
            "path": self.first,
            "examples": examples.collect::<Value>(),
        }))
    }

    /// The bytes of a fixed document. After a restart, they are looked for in its file, the examples and the drafts.
    pub(super) fn content(&self, handle: &str, path: Option<&str>) -> Result<Bytes> {
        if let Some(content) = lock(&self.contents).get(handle) {
            return Ok(content.clone());
        }
        let file = path.and_then(|path| self.folder.read(path).ok()?);
        let examples = examples::ALL.iter().map(|example| Bytes::from_static(example.bytes));
        let content = (file.into_iter().chain(examples).find(|bytes| digest(bytes) == handle))
            .or_else(|| self.drafts.content(handle).map(Bytes::from))
            .ok_or_else(|| Kind::Gone.because("the server no longer has this file: open it again"))?;
        lock(&self.contents).put(handle, content.len(), content.clone());
        Ok(content)
    }

    /// The bytes that a draft needs besides its document.
    fn content_of(&self, draft: &Value) -> Result<Bytes> {
        let handle = draft["document"]["content"].as_str();
        handle.map_or(Ok(Bytes::new()), |handle| self.content(handle, draft["path"].as_str()))
    }

    fn open(&self, path: &str) -> Result<Value> {
        let model = self.folder.read(path)?;
        let model = model.ok_or_else(|| Kind::Input.because(format!("there is no file {path}")))?;
        let mut opened = self.import(path, model.clone(), "")?;
        let document = Document::of(&opened["document"])?;
        let on_disk = OnDisk::beside(&self.folder, path, &document, Some(model))?;
        if let Some(properties) = &on_disk.properties {
            opened["document"]["properties"] = Source::decode("", properties).text.into();
        } else if opened["document"]["properties"] == ""
            // A drawing that the studio saved holds all the properties that it has.
            && (opened["isImported"] == true || !matches!(document, Document::Net {}))
            && let Some((beside, properties)) = neighbouring_properties(&self.folder, path)
        {
            opened["document"]["properties"] = properties.into();
            let note = json!({ "severity": severity(true), "message": format!("the properties are taken from `{beside}`") });
            opened["warnings"].as_array_mut().into_iter().for_each(|warnings| warnings.push(note.clone()));
        }
        (opened["path"], opened["stamp"]) = (path.into(), on_disk.stamp().into());
        Ok(opened)
    }

    /// The document that a file's bytes hold.
    pub(super) fn import(&self, path: &str, bytes: Bytes, properties: &str) -> Result<Value> {
        let mut opened = self.files.ask(Order::new("open", json!({ "name": path })), &bytes)?;
        let document = &mut opened["document"];
        if document["properties"].as_str().is_none_or(str::is_empty) {
            document["properties"] = properties.into();
        }
        if document["kind"] == "fixed" {
            let handle = digest(&bytes);
            lock(&self.contents).put(&handle, bytes.len(), bytes);
            (document["name"], document["content"]) = (file_name(path).into(), handle.into());
        }
        let (document, (stem, extension)) = (Document::of(document)?, split_extension(path));
        if !extension.eq_ignore_ascii_case(document.extension()) {
            opened["isImported"] = true.into();
        }
        opened["name"] = file_name(path).into();
        opened["saveAs"] = self.folder.free_path(stem, document.extension()).into();
        Ok(opened)
    }

    fn compile(&self, request: &Value) -> Result<Value> {
        let document = Document::of(&request["document"])?;
        let path = request["path"].as_str().unwrap_or("untitled");
        self.folder.resolve(path)?;
        let own = self.folder.root.join(format!("{}.{}", split_extension(path).0, document.extension()));
        let own = own.to_string_lossy().into_owned();
        let (form, file, bytes) = match document {
            Document::Net {} => (Form::Drawing, own, request["document"].to_string().into()),
            Document::Text { language: Language::Pn, text, .. } => (Form::Pn, own, text.into()),
            Document::Text { language: Language::Prog, text, .. } => (Form::Program, own, text.into()),
            Document::Fixed { content, .. } => (Form::File, own, self.content(&content, Some(path))?),
        };
        let memory_model = request["memoryModel"].as_str().map(str::to_owned);
        let mut recipe =
            Recipe { form, file, untimed: request["untimed"] == true, memory_model, includes: None };
        let handle = format!("m{}", self.handles.fetch_add(1, Relaxed));
        let compiled =
            self.games.ask(Order::new("compile", json!({ "model": handle })).on(recipe.clone()), &bytes)?;
        if compiled.get("model").is_some() {
            recipe.includes = compiled["includes"].as_str().map(str::to_owned);
            lock(&self.recipes).put(&handle, bytes.len(), (recipe, bytes));
        }
        Ok(compiled)
    }
}

/// How long a job may take.
pub fn timeout(request: &Value) -> Option<Duration> {
    Duration::try_from_secs_f64(request["timeout"].as_f64()?).ok()
}
