//! The levels of a breadth-first search in one file that only grows: its queue, its means to find traces, and its
//! checkpoint.
//!
//! After a line of text come records: a checksum (8 bytes), the level (8), the length of the code (4), and the
//! [code](crate::codec) of some states. The checksum is XXH3 of the rest, seeded with the record's offset.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use netfold_model::Limit;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::file::Problem;
use crate::ledger::Ledger;
use crate::scratch::{read_at, write_at};
use crate::{FileError, POISONED, Scratch, codec};

pub const OPENING: &[u8] = b"netfold levels\n";
const HEADER: usize = 20;
/// No record is longer: a state has at most 8 MiB.
const MAX_CODE: usize = 32 << 20;

/// How far a journal reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub bytes: u64,
    pub states: u64,
    /// The sum of the checksums, which tells this journal from any other.
    digest: u64,
}

impl Extent {
    const EMPTY: Self = Self { bytes: OPENING.len() as u64, states: 0, digest: 0 };

    fn add(&mut self, record: &[u8], states: usize) {
        self.bytes += record.len() as u64;
        self.states += states as u64;
        self.digest = self.digest.wrapping_add(number(record, 0));
    }
}

fn number(record: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|byte| record[at + byte]))
}

pub struct Journal {
    file: File,
    /// For messages.
    path: PathBuf,
    words: usize,
    scratch: Arc<Scratch>,
    /// Where each closed level ends.
    ends: Ledger,
    closed: Extent,
    written: Mutex<Extent>,
}

impl Journal {
    /// A journal without levels, in an empty file.
    pub fn new(file: File, path: &Path, words: usize, scratch: Arc<Scratch>) -> Result<Self, FileError> {
        write_at(&file, OPENING, 0).map_err(|error| Problem::Unwritable(error).at(path))?;
        Ok(Self::over(file, path, words, scratch))
    }

    fn over(file: File, path: &Path, words: usize, scratch: Arc<Scratch>) -> Self {
        let (closed, written) = (Extent::EMPTY, Mutex::new(Extent::EMPTY));
        Self {
            file,
            path: path.to_owned(),
            words,
            ends: Ledger::new(scratch.clone()),
            scratch,
            closed,
            written,
        }
    }

    /// Checks every record of a stored journal up to `extent`, and drops what lies beyond.
    pub fn reopen(
        file: File,
        path: &Path,
        words: usize,
        scratch: Arc<Scratch>,
        extent: Extent,
        poll: impl Fn() -> Result<(), Limit>,
    ) -> Result<Result<Self, Limit>, FileError> {
        let mut journal = Self::over(file, path, words, scratch);
        let (mut seen, mut record, mut states) = (Extent::EMPTY, vec![0; OPENING.len()], Vec::new());
        journal.read(&mut record, 0)?;
        let mut is_intact = record == OPENING;
        while is_intact && seen.bytes < extent.bytes {
            if let Err(limit) = poll().and_then(|()| journal.ends.spill()) {
                return Ok(Err(limit));
            }
            journal.fetch(seen.bytes, &mut record)?;
            journal.decode(seen.bytes, &record, &mut states)?;
            seen.add(&record, states.len() / words);
            let level = number(&record, 8) as usize;
            if level.checked_add(1) == Some(journal.depth()) {
                journal.ends.pop();
            }
            is_intact = level == journal.depth();
            journal.ends.push(seen.bytes);
        }
        if !is_intact || seen != extent {
            return Err(Problem::Damaged.at(path));
        }
        journal.file.set_len(extent.bytes).map_err(|error| Problem::Unwritable(error).at(path))?;
        Ok(journal.scratch.claim(extent.bytes - Extent::EMPTY.bytes).map(|()| {
            (journal.closed, journal.written) = (extent, Mutex::new(extent));
            journal
        }))
    }

    /// An empty list under the same quota.
    pub fn new_ledger(&self) -> Ledger {
        Ledger::new(self.scratch.clone())
    }

    /// The number of closed levels.
    pub fn depth(&self) -> usize {
        self.ends.count()
    }

    /// That of the closed levels.
    pub fn extent(&self) -> Extent {
        self.closed
    }

    /// Adds states to the level after the closed ones.
    pub fn append(&self, states: &[u64]) -> Result<(), Limit> {
        if states.is_empty() {
            return Ok(());
        }
        let mut record = vec![0; HEADER];
        codec::encode(states, self.words, &mut record);
        let code = (record.len() - HEADER) as u32;
        record[8..16].copy_from_slice(&(self.depth() as u64).to_le_bytes());
        record[16..HEADER].copy_from_slice(&code.to_le_bytes());
        self.scratch.claim(record.len() as u64)?;
        let offset = {
            let mut written = self.written.lock().expect(POISONED);
            let (offset, checksum) = (written.bytes, xxh3_64_with_seed(&record[8..], written.bytes));
            record[..8].copy_from_slice(&checksum.to_le_bytes());
            written.add(&record, states.len() / self.words);
            offset
        };
        Ok(write_at(&self.file, &record, offset)
            .map_err(|error| Problem::Unwritable(error).at(&self.path))?)
    }

    /// Closes the level that was appended to, unless it is empty.
    pub fn close_level(&mut self) -> Result<(), Limit> {
        let written = *self.written.get_mut().expect(POISONED);
        if self.closed != written {
            self.ends.spill()?;
            self.ends.push(written.bytes);
            self.closed = written;
        }
        Ok(())
    }

    /// Forgets what was appended since the last level was closed.
    pub fn drop_open_level(&mut self) {
        let written = std::mem::replace(self.written.get_mut().expect(POISONED), self.closed);
        self.scratch.release(written.bytes - self.closed.bytes);
        // This gives a full disk the room for a checkpoint, and nothing rests on it.
        self.file.set_len(self.closed.bytes).ok();
    }

    pub fn sync(&self) -> Result<(), FileError> {
        self.file.sync_data().map_err(|error| Problem::Unwritable(error).at(&self.path))
    }

    /// The records of some closed levels.
    pub fn records(&self, levels: Range<usize>) -> Result<Records<'_>, Limit> {
        let start = |level: usize| {
            level.checked_sub(1).map_or(Ok(Extent::EMPTY.bytes), |before| self.ends.get(before))
        };
        Ok(Records { journal: self, left: Mutex::new(start(levels.start)?..start(levels.end)?) })
    }

    fn read(&self, bytes: &mut [u8], offset: u64) -> Result<(), FileError> {
        read_at(&self.file, bytes, offset).map_err(|error| match error.kind() {
            std::io::ErrorKind::UnexpectedEof => Problem::Damaged.at(&self.path),
            _ => Problem::Unreadable(error).at(&self.path),
        })
    }

    fn fetch(&self, offset: u64, record: &mut Vec<u8>) -> Result<(), FileError> {
        let mut header = [0; HEADER];
        self.read(&mut header, offset)?;
        let code = (number(&header, 12) >> 32) as usize;
        if code > MAX_CODE {
            return Err(Problem::Damaged.at(&self.path));
        }
        record.resize(HEADER + code, 0);
        self.read(record, offset)
    }

    fn decode(&self, offset: u64, record: &[u8], states: &mut Vec<u64>) -> Result<(), FileError> {
        states.clear();
        (number(record, 0) == xxh3_64_with_seed(&record[8..], offset))
            .then(|| codec::decode(&record[HEADER..], self.words, states))
            .flatten()
            .ok_or_else(|| Problem::Damaged.at(&self.path))
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        let written = self.written.get_mut().map_or(Extent::EMPTY, |written| *written);
        self.scratch.release(written.bytes - Extent::EMPTY.bytes);
    }
}

/// Records that threads take in turn.
pub struct Records<'a> {
    journal: &'a Journal,
    left: Mutex<Range<u64>>,
}

impl Records<'_> {
    /// The bytes of those that are left.
    pub fn bytes(&self) -> u64 {
        let left = self.left.lock().expect(POISONED);
        left.end - left.start
    }

    /// Gives `visit` the states of one record after another. If it says false or fails, no thread gets any more.
    pub fn drain(&self, mut visit: impl FnMut(&[u64]) -> Result<bool, Limit>) -> Result<(), Limit> {
        let (mut record, mut states) = (Vec::new(), Vec::new());
        let mut visit_next = || {
            let mut left = self.left.lock().expect(POISONED);
            let Some(offset) = left.clone().next() else { return Ok(false) };
            self.journal.fetch(offset, &mut record)?;
            left.start += record.len() as u64;
            drop(left);
            self.journal.decode(offset, &record, &mut states)?;
            visit(&states)
        };
        let last = std::iter::repeat_with(&mut visit_next).find(|outcome| *outcome != Ok(true));
        *self.left.lock().expect(POISONED) = 0..0;
        last.map_or(Ok(()), |outcome| outcome.map(drop))
    }
}
