//! A list of numbers that grows with the depth of a search. That can be as great as its states are many, so only
//! the latest numbers stay in memory.

use std::fs::File;
use std::sync::Arc;

use netfold_model::Limit;

use crate::Scratch;
use crate::file::Problem;
use crate::scratch::{read_at, write_at};

/// So many numbers go to the file at once.
const PAGE: usize = 512;

pub struct Ledger {
    scratch: Arc<Scratch>,
    /// A nameless file with the first `spilled` numbers.
    file: Option<File>,
    spilled: usize,
    latest: Vec<u64>,
}

impl Ledger {
    pub fn new(scratch: Arc<Scratch>) -> Self {
        Self { scratch, file: None, spilled: 0, latest: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.spilled + self.latest.len()
    }

    /// Moves the older numbers to the file. A limit loses none.
    pub fn spill(&mut self) -> Result<(), Limit> {
        while self.latest.len() >= 2 * PAGE {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(self.scratch.file()?),
            };
            let bytes = Vec::from_iter(self.latest[..PAGE].iter().flat_map(|number| number.to_ne_bytes()));
            write_at(file, &bytes, 8 * self.spilled as u64)
                .map_err(|error| Problem::Unwritable(error).at(self.scratch.folder()))?;
            self.scratch.claim(bytes.len() as u64)?;
            self.latest.drain(..PAGE);
            self.spilled += PAGE;
        }
        Ok(())
    }

    pub fn push(&mut self, number: u64) {
        self.latest.push(number);
    }

    /// Takes back the number that was just pushed.
    pub fn pop(&mut self) {
        self.latest.pop();
    }

    pub fn get(&self, at: usize) -> Result<u64, Limit> {
        let Some(file) = self.file.as_ref().filter(|_| at < self.spilled) else {
            return Ok(self.latest[at - self.spilled]);
        };
        let mut bytes = [0; 8];
        read_at(file, &mut bytes, 8 * at as u64)
            .map_err(|error| Problem::Unreadable(error).at(self.scratch.folder()))?;
        Ok(u64::from_ne_bytes(bytes))
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        self.scratch.release(8 * self.spilled as u64);
    }
}
