//! The opened folder. Every path that a request names passes through here, and stays inside.

use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use axum::body::Bytes;
use netfold::Format;
use netfold::programs::is_program;
use serde_json::{Value, json};

use super::failure::{Failure, Kind, Result};

const MAX_FILE: u64 = 1 << 30;
const MAX_ENTRIES: usize = 10_000;

pub struct Folder {
    /// Canonical.
    pub root: PathBuf,
}

impl Folder {
    /// A folder itself, or the folder of a file and that file's name.
    pub fn around(path: &Path) -> io::Result<(Self, Option<String>)> {
        let mut root = path.canonicalize()?;
        if root.is_dir() {
            return Ok((Self { root }, None));
        }
        let name = root.file_name().map(|name| name.to_string_lossy().into_owned());
        root.pop();
        Ok((Self { root }, name))
    }

    /// Where a relative path leads once links are followed. Its last parts need not exist.
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        let outside = || Kind::Forbidden.because(format!("{path} is outside the opened folder"));
        let mut real = self.root.clone();
        for component in Path::new(path).components() {
            match component {
                Component::CurDir => {}
                Component::Normal(name) => real.push(name),
                _ => return Err(outside()),
            }
            // A link to nothing may lead anywhere once it is written through.
            if real.symlink_metadata().is_ok() {
                real = real
                    .canonicalize()
                    .ok()
                    .filter(|real| real.starts_with(&self.root))
                    .ok_or_else(outside)?;
            }
        }
        Ok(real)
    }

    /// The bytes of a file, if it exists.
    pub fn read(&self, path: &str) -> Result<Option<Bytes>> {
        let (real, failed) = (self.resolve(path)?, |error| Failure::file("read", path, error));
        match real.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(failed(error)),
            Ok(file) if !file.is_file() => Err(Kind::Input.because(format!("{path} is no plain file"))),
            Ok(file) if file.len() > MAX_FILE => {
                Err(Kind::Limit.because(format!("{path} is larger than 1 GiB; the command line takes it")))
            }
            Ok(_) => Ok(Some(fs::read(real).map_err(failed)?.into())),
        }
    }

    /// Whether a file exists that its owner or the system protects. A rename would replace it all the same.
    pub fn is_protected(&self, path: &str) -> Result<bool> {
        let real = self.resolve(path)?;
        let opened = fs::OpenOptions::new().write(true).open(&real);
        Ok(opened.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
            || real.metadata().is_ok_and(|file| file.permissions().readonly()))
    }

    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        netfold::write_atomically(&self.resolve(path)?, bytes)
            .map_err(|error| Failure::file("write", path, error))
    }

    /// The first of `STEM.EXTENSION`, `STEM-2.EXTENSION` and so on that names nothing.
    pub fn free_path(&self, stem: &str, extension: &str) -> String {
        let numbered = (2..).map(|number: u64| format!("{stem}-{number}.{extension}"));
        let mut paths = [format!("{stem}.{extension}")].into_iter().chain(numbered);
        paths.find(|path| self.root.join(path).symlink_metadata().is_err()).expect("the numbers never end")
    }

    /// The folders in a folder, and then its models. Hidden ones are left out, and so are links that lead outside.
    pub fn list(&self, path: &str) -> Result<Value> {
        let entries =
            fs::read_dir(self.resolve(path)?).map_err(|error| Failure::file("list", path, error))?;
        let describe = |entry: io::Result<fs::DirEntry>| {
            let name = entry.ok()?.file_name().into_string().ok().filter(|name| !name.starts_with('.'))?;
            let path = format!("{path}/{name}").trim_start_matches('/').to_owned();
            let file = self.resolve(&path).ok()?.metadata().ok()?;
            (file.is_dir() || file.is_file() && is_model(&name)).then_some((name, path, file))
        };
        let mut entries: Vec<_> = entries.filter_map(describe).collect();
        entries.sort_by_cached_key(|(name, _, file)| (file.is_file(), name.to_lowercase()));
        let entries = entries.into_iter().take(MAX_ENTRIES).map(|(name, path, file)| {
            json!({ "name": name, "path": path, "isFolder": file.is_dir(), "bytes": file.len(), "modified": modified(&file) })
        });
        Ok(entries.collect())
    }
}

/// Whether a name has the extension of a model.
pub fn is_model(name: &str) -> bool {
    is_program(name) || Format::of_path(Path::new(name)).is_some()
}

/// In milliseconds since 1970.
pub fn modified(file: &Metadata) -> u64 {
    let age = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    age.map_or(0, |age| age.as_millis() as u64)
}

/// Stands for a content, the same in every launch.
pub fn digest(content: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
