//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// A buffered file that takes its name on [`Self::commit`]. Dropped before that, it leaves no trace.
#[derive(Debug)]
pub struct AtomicFile {
    out: BufWriter<File>,
    /// The temporary and the final name; `None` for a device or pipe, which is written directly.
    renaming: Option<(TempPath, PathBuf)>,
}

impl AtomicFile {
    /// Starts to write `path`. A file that is replaced keeps its permissions, and a link is followed.
    pub fn create(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Ok(Self { out: BufWriter::new(File::create(path)?), renaming: None });
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".netfold")
            .make_in(folder, |name| File::create_new(name))?
            .into_parts();
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        Ok(Self { out: BufWriter::with_capacity(1 << 16, file), renaming: Some((temporary, target)) })
    }

    /// Puts the finished file in place.
    pub fn commit(mut self) -> io::Result<()> {
        self.out.flush()?;
        if let Some((temporary, target)) = self.renaming {
            self.out.get_ref().sync_data()?;
            temporary.persist(target)?;
        }
        Ok(())
    }
}

impl Write for AtomicFile {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl Seek for AtomicFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.out.seek(position)
    }
}

/// Writes a whole file through an [`AtomicFile`].
pub fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write_all(contents.as_ref())?;
    file.commit()
}
