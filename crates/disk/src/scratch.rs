//! The folder and the quota of a search on disk. Its files have no name, so they go with the process, however it ends.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use netfold_model::Limit;

use crate::file::Problem;
use crate::{Checkpoint, FileError};

/// Where a search may write, and how much.
#[derive(Debug)]
pub struct Scratch {
    folder: PathBuf,
    quota: u64,
    used: AtomicU64,
    peak: AtomicU64,
}

impl Scratch {
    /// Up to `quota` bytes in a folder that can be written; by default half of what is free there.
    pub fn new(folder: &Path, quota: Option<u64>) -> Result<Self, FileError> {
        tempfile::tempfile_in(folder).map_err(|error| Problem::Unwritable(error.kind().into()).at(folder))?;
        let quota = quota.unwrap_or_else(|| system::free_bytes(folder) / 2);
        Ok(Self { folder: folder.to_owned(), quota, used: AtomicU64::new(0), peak: AtomicU64::new(0) })
    }

    /// Like [`Self::new`], in the first of `preferred` and the usual folders that does not live in memory.
    pub fn on_some_disk(preferred: Option<&Path>, quota: Option<u64>) -> Option<Self> {
        let cache = std::env::home_dir().map(|home| home.join(".cache"));
        let folders = [
            preferred.map(Path::to_owned),
            Some(std::env::temp_dir()),
            Some("/var/tmp".into()),
            cache,
            Some(".".into()),
        ];
        let mut on_disk = folders.into_iter().flatten().filter(|folder| !system::lives_in_memory(folder));
        on_disk.find_map(|folder| Self::new(&folder, quota).ok())
    }

    /// Lowers a default quota to half of what a checkpoint's folder has free, and adds what that holds already.
    pub fn shared_with(self, checkpoint: &Checkpoint) -> Self {
        let held = checkpoint.stored.as_ref().map_or(0, |manifest| manifest.journal.bytes);
        Self {
            quota: self.quota.min(system::free_bytes(&checkpoint.folder) / 2).saturating_add(held),
            ..self
        }
    }

    /// The most bytes that were in use at one time.
    pub fn peak_bytes(&self) -> u64 {
        self.peak.load(Relaxed)
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn file(&self) -> Result<File, FileError> {
        tempfile::tempfile_in(&self.folder).map_err(|error| Problem::Unwritable(error).at(&self.folder))
    }

    pub(crate) fn claim(&self, bytes: u64) -> Result<(), Limit> {
        let raise = |used: u64| Some(used + bytes).filter(|&used| used <= self.quota);
        let used = self.used.fetch_update(Relaxed, Relaxed, raise);
        let used =
            used.map_err(|_| Limit::Other(format!("the disk limit of {} bytes was reached", self.quota)))?;
        self.peak.fetch_max(used + bytes, Relaxed);
        Ok(())
    }

    pub(crate) fn release(&self, bytes: u64) {
        self.used.fetch_sub(bytes, Relaxed);
    }
}

pub(crate) use system::{read_at, write_at};

#[cfg(unix)]
mod system {
    use std::os::unix::fs::FileExt;

    use super::*;

    pub fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        file.read_exact_at(bytes, offset)
    }

    pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }

    pub fn free_bytes(folder: &Path) -> u64 {
        rustix::fs::statvfs(folder).map_or(0, |volume| volume.f_bavail.saturating_mul(volume.f_frsize))
    }

    pub fn lives_in_memory(folder: &Path) -> bool {
        const TMPFS_AND_RAMFS: [u32; 2] = [0x0102_1994, 0x8584_58f6];
        cfg!(target_os = "linux")
            && rustix::fs::statfs(folder)
                .is_ok_and(|volume| TMPFS_AND_RAMFS.contains(&(volume.f_type as u32)))
    }
}

#[cfg(not(unix))]
mod system {
    use std::io::{Read, Seek, SeekFrom, Write};
    use std::sync::Mutex;

    use super::*;

    static SEEKING: Mutex<()> = Mutex::new(());

    pub fn read_at(mut file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        let _turn = SEEKING.lock();
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(bytes))
    }

    pub fn write_at(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        let _turn = SEEKING.lock();
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.write_all(bytes))
    }

    /// Not known, so the quota must be given.
    pub fn free_bytes(_: &Path) -> u64 {
        0
    }

    pub fn lives_in_memory(_: &Path) -> bool {
        false
    }
}
