//! Unsaved work, in the user's state folder: one file for each draft.
//!
//! A file's first line is JSON that says which folder and file the draft is of. The second is its document, and the
//! rest are the bytes of a model that is not edited, which might have been an upload.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::failure::{Failure, Kind, Result, without_nulls};
use super::folder::{digest, modified};

const EXTENSION: &str = "draft";

pub struct Drafts {
    /// `None` if the user has no home.
    store: Option<PathBuf>,
    /// The opened folder.
    folder: String,
}

impl Drafts {
    pub fn of(root: &Path) -> Self {
        let state = dirs::state_dir().or_else(dirs::data_local_dir);
        Self {
            store: state.map(|state| state.join("netfold/drafts")),
            folder: root.to_string_lossy().into_owned(),
        }
    }

    fn store(&self) -> Result<&Path> {
        self.store.as_deref().ok_or_else(|| Kind::Failed.because("there is no home folder to keep drafts in"))
    }

    /// The file of a draft, unless it belongs to another folder.
    fn file(&self, id: &str) -> Result<PathBuf> {
        if !(1..=64).contains(&id.len())
            || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        {
            return Err(Kind::Input.because("the id of a draft has up to 64 letters, digits and hyphens"));
        }
        let file = self.store()?.join(id).with_extension(EXTENSION);
        match heading(&file) {
            Some(heading) if heading["folder"] != self.folder => {
                Err(Kind::Forbidden.because("this draft belongs to another folder"))
            }
            _ => Ok(file),
        }
    }

    /// Newest first.
    pub fn list(&self) -> Value {
        let entries = self.store.iter().filter_map(|store| fs::read_dir(store).ok()).flatten();
        let describe = |entry: io::Result<fs::DirEntry>| {
            let file =
                Some(entry.ok()?.path()).filter(|file| file.extension() == Some(EXTENSION.as_ref()))?;
            let mut heading = heading(&file).filter(|heading| heading["folder"] == self.folder)?;
            heading["modified"] = modified(&file.metadata().ok()?).into();
            Some(heading)
        };
        let mut drafts: Vec<_> = entries.filter_map(describe).collect();
        drafts.sort_by_key(|draft| Reverse(draft["modified"].as_u64()));
        drafts.into()
    }

    pub fn keep(&self, id: &str, draft: &Value, content: &[u8]) -> Result<()> {
        let file = self.file(id)?;
        let [name, path, stamp] = ["name", "path", "stamp"].map(|key| &draft[key]);
        let heading = json!({ "version": 1, "folder": self.folder, "id": id, "name": name, "path": path, "stamp": stamp });
        let lines = format!("{}\n{}\n", without_nulls(heading), draft["document"]);
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        (folder.recursive(true).create(self.store()?))
            .and_then(|()| netfold::write_atomically(&file, [lines.as_bytes(), content].concat()))
            .map_err(|error| Failure::file("write", &file.to_string_lossy(), error))
    }

    /// A draft, and the bytes that were kept with it.
    pub fn load(&self, id: &str) -> Result<(Value, Vec<u8>)> {
        let bytes = fs::read(self.file(id)?).map_err(|_| Kind::Gone.because("there is no such draft"))?;
        let mut parts = bytes.splitn(3, |&byte| byte == b'\n');
        let mut draft: serde_json::Map<_, _> = serde_json::from_slice(parts.next().unwrap_or_default())?;
        draft.insert("document".to_owned(), serde_json::from_slice(parts.next().unwrap_or_default())?);
        Ok((draft.into(), parts.next().unwrap_or_default().to_vec()))
    }

    /// The bytes of a fixed document, if one of the drafts has them.
    pub fn content(&self, handle: &str) -> Option<Vec<u8>> {
        let drafts = self.list();
        let loaded = drafts.as_array()?.iter().filter_map(|draft| self.load(draft["id"].as_str()?).ok());
        loaded.map(|(_, bytes)| bytes).find(|bytes| digest(bytes) == handle)
    }

    pub fn discard(&self, id: &str) -> Result<()> {
        match fs::remove_file(self.file(id)?) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(Failure::file("remove", "the draft", error))
            }
            _ => Ok(()),
        }
    }
}

fn heading(file: &Path) -> Option<Value> {
    serde_json::from_str(&BufReader::new(File::open(file).ok()?).lines().next()?.ok()?).ok()
}
