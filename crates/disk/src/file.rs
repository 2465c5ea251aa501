//! The container of stored files: versioned, checksummed, tied to a model, and replaced whole or not at all.
//!
//! A file is the text `netfold\n`, the kind (8 bytes), the kind's version (4), the model's [`Fingerprint`] (16),
//! the body, and the XXH3 hash of all that (8). Numbers are little-endian.

use std::fmt;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use netfold_model::Limit;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::Fingerprint;

const MAGIC: &[u8; 8] = b"netfold\n";
const HEADER: usize = 36;

/// What a file holds, and in which layout.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// Tells it from other files of netfold.
    pub kind: [u8; 8],
    /// Changes whenever the body does.
    pub version: u32,
}

/// A file that cannot be used.
#[derive(Debug)]
pub struct FileError {
    /// The file or folder.
    pub path: PathBuf,
    /// What is wrong with it.
    pub problem: Problem,
}

/// The kinds of [`FileError`].
#[derive(Debug)]
pub enum Problem {
    /// The system refused to read it.
    Unreadable(io::Error),
    /// The system refused to write it, perhaps since the disk is full.
    Unwritable(io::Error),
    /// It is no file of this kind.
    Foreign,
    /// It has this format version, which is not the one that is read.
    Version(u32),
    /// It was cut short, or a checksum fails.
    Damaged,
    /// It has another fingerprint.
    OtherModel,
    /// Its states are packed in a way that this netfold does not reproduce.
    OtherPacking,
    /// Another process holds its lock.
    InUse,
}

impl Problem {
    /// This problem with a file.
    pub fn at(self, path: &Path) -> FileError {
        FileError { path: path.to_owned(), problem: self }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        match &self.problem {
            Problem::Unreadable(error) => write!(out, "cannot read {path}: {error}"),
            Problem::Unwritable(error) => write!(out, "cannot write {path}: {error}"),
            Problem::Foreign => write!(out, "{path} is damaged, or is not netfold's file of that name"),
            Problem::Version(version) => {
                write!(out, "{path} has format version {version}, which this netfold does not read")
            }
            Problem::Damaged => write!(out, "{path} is damaged or cut short"),
            Problem::OtherModel => {
                write!(out, "{path} belongs to another model, or to other options of this one")
            }
            Problem::OtherPacking => {
                write!(out, "{path} was written by a netfold that packs states differently")
            }
            Problem::InUse => write!(out, "{path} is in use by another process"),
        }
    }
}

impl std::error::Error for FileError {}

impl From<FileError> for Limit {
    fn from(error: FileError) -> Self {
        Self::Other(error.to_string())
    }
}

/// Replaces a file, durably. A killed process leaves at most `PATH.netfold-partial`, which the next write takes over.
/// A file of another kind is left alone.
pub fn write(path: &Path, format: Format, model: Fingerprint, body: &[u8]) -> Result<(), FileError> {
    let partial = path.with_added_extension("netfold-partial");
    let header = [&MAGIC[..], &format.kind, &format.version.to_le_bytes(), &model.0].concat();
    if !may_replace(path, &header[..16])? {
        return Err(Problem::Foreign.at(path));
    }
    let mut file = lock(&partial)?;
    let mut checksum = Xxh3::new();
    checksum.update(&header);
    checksum.update(body);
    let written = file.set_len(0).and_then(|()| {
        [&header, body, &checksum.digest().to_le_bytes()].iter().try_for_each(|part| file.write_all(part))?;
        file.sync_data()?;
        fs::rename(&partial, path)?;
        // The new name lasts only once its folder is synced, which not every system can do.
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        File::open(folder).and_then(|folder| folder.sync_all()).ok();
        Ok(())
    });
    written.map_err(|error| {
        fs::remove_file(&partial).ok();
        Problem::Unwritable(error).at(path)
    })
}

/// Whether there is no such file, or it starts like one of ours, however early it ends.
pub(crate) fn may_replace(path: &Path, opening: &[u8]) -> Result<bool, FileError> {
    let mut start = Vec::new();
    match File::open(path).and_then(|file| file.take(opening.len() as u64).read_to_end(&mut start)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Problem::Unreadable(error).at(path)),
        _ => Ok(opening.starts_with(&start)),
    }
}

/// The body of a file that passes every check; `None` if there is no file.
pub fn read(path: &Path, format: Format, model: Fingerprint) -> Result<Option<Vec<u8>>, FileError> {
    match read_any(path, format)? {
        Some((stored, _)) if stored != model => Err(Problem::OtherModel.at(path)),
        contents => Ok(contents.map(|(_, body)| body)),
    }
}

/// Like [`read`], whatever the model.
pub fn read_any(path: &Path, format: Format) -> Result<Option<(Fingerprint, Vec<u8>)>, FileError> {
    let mut bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes.map_err(|error| Problem::Unreadable(error).at(path))?,
    };
    if !bytes.starts_with(&[*MAGIC, format.kind].concat()) {
        return Err(Problem::Foreign.at(path));
    }
    let is_intact = |(contents, checksum): &(&[u8], &[u8; 8])| {
        contents.len() >= HEADER && xxh3_64(contents) == u64::from_le_bytes(**checksum)
    };
    let end = bytes.split_last_chunk().filter(is_intact).ok_or_else(|| Problem::Damaged.at(path))?.0.len();
    let version = u32::from_le_bytes(std::array::from_fn(|at| bytes[16 + at]));
    if version != format.version {
        return Err(Problem::Version(version).at(path));
    }
    let model = Fingerprint(std::array::from_fn(|at| bytes[20 + at]));
    bytes.truncate(end);
    bytes.drain(..HEADER);
    Ok(Some((model, bytes)))
}

/// Keeps other processes out for as long as the result is open, or this process lives. The file and its folder
/// are made if need be.
pub fn lock(path: &Path) -> Result<File, FileError> {
    let folder = path.parent().unwrap_or(path);
    let file = fs::create_dir_all(folder)
        .and_then(|()| File::options().append(true).create(true).open(path))
        .map_err(|error| Problem::Unwritable(error).at(folder))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Problem::InUse.at(folder)),
        Err(TryLockError::Error(error)) => Err(Problem::Unwritable(error).at(path)),
    }
}
