//! A folder from which a search resumes.
//!
//! It holds the search's [journal](crate::journal), and a small [file](crate::file) that says how much of the journal
//! is on disk for sure and how its states are packed. That file is replaced only after the journal is synced, so
//! the two agree whenever the process is killed. A repacked journal is written beside the old one.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::file::{self, Format, Problem};
use crate::journal::{self, Extent, Journal};
use crate::{FileError, Fingerprint, History, Scratch};

const FORMAT: Format = Format { kind: *b"search\n\0", version: 1 };

/// A locked folder, with the progress that it held when it was opened.
pub struct Checkpoint {
    pub(crate) folder: PathBuf,
    model: Fingerprint,
    interval: Duration,
    saved_at: Instant,
    pub(crate) stored: Option<Manifest>,
    _lock: File,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub packing: History,
    pub journal: Extent,
    pub progress: Progress,
}

/// What is known of the levels whose successors are all in the journal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub levels: usize,
    pub states: u64,
    pub edges: u64,
    pub dead_states: u64,
    pub has_incidents: bool,
}

impl Checkpoint {
    /// Opens or makes a folder, for a search that saves at the first end of a level after each `interval`.
    pub fn open(folder: &Path, model: Fingerprint, interval: Duration) -> Result<Self, FileError> {
        let _lock = file::lock(&folder.join("search.lock"))?;
        let path = folder.join("search.checkpoint");
        let parse = |body: Vec<u8>| serde_json::from_slice(&body).map_err(|_| Problem::Damaged.at(&path));
        let stored = file::read(&path, FORMAT, model)?.map(parse).transpose()?;
        Ok(Self { folder: folder.to_owned(), model, interval, saved_at: Instant::now(), stored, _lock })
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.folder.join("search.checkpoint")
    }

    pub(crate) fn journal_path(&self, generation: usize) -> PathBuf {
        self.folder.join(format!("search.levels-{}", generation % 2))
    }

    /// Removes a journal that the manifest does not name. Another's file of that name is an error.
    pub(crate) fn remove_journal(&self, generation: usize) -> Result<(), FileError> {
        let path = self.journal_path(generation);
        if !file::may_replace(&path, journal::OPENING)? {
            return Err(Problem::Foreign.at(&path));
        }
        match std::fs::remove_file(&path) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                Err(Problem::Unwritable(error).at(&path))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn new_journal(
        &self,
        generation: usize,
        words: usize,
        scratch: Arc<Scratch>,
    ) -> Result<Journal, FileError> {
        self.remove_journal(generation)?;
        let path = self.journal_path(generation);
        let file = File::create_new(&path).map_err(|error| Problem::Unwritable(error).at(&path))?;
        Journal::new(file, &path, words, scratch)
    }

    pub(crate) fn is_due(&self) -> bool {
        self.saved_at.elapsed() >= self.interval
    }

    pub(crate) fn save(&mut self, journal: &Journal, manifest: Manifest) -> Result<(), FileError> {
        if self.stored.as_ref() != Some(&manifest) {
            journal.sync()?;
            let body = serde_json::to_vec(&manifest).expect("a manifest is plain data");
            file::write(&self.path(), FORMAT, self.model, &body)?;
            self.stored = Some(manifest);
        }
        self.saved_at = Instant::now();
        Ok(())
    }
}
