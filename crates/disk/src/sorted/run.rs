//! Sorted, distinct states in compressed pages.
//!
//! A page holds the code of some blocks, then their directory, then their number. For each block the directory has
//! the first state, which is not coded, and the end of the code. These are words in the machine's byte order.

use netfold_model::Limit;

use super::shelf::{Page, Shelf};
use crate::codec::{by_width, encode_after};

pub struct Run<'a> {
    pub shelf: &'a Shelf<'a>,
    pub pages: Vec<Page>,
    /// The first state of each page.
    pub firsts: Vec<u64>,
    pub states: u64,
}

impl<'a> Run<'a> {
    /// One run of several, each of which lies before the next.
    pub fn joined(shelf: &'a Shelf<'a>, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut whole = Self { shelf, pages: Vec::new(), firsts: Vec::new(), states: 0 };
        for mut part in parts {
            whole.pages.append(&mut part.pages);
            whole.firsts.append(&mut part.firsts);
            whole.states += part.states;
        }
        whole
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.shelf.discard(&self.pages);
    }
}

pub struct Writer<'a> {
    run: Run<'a>,
    may_stay: bool,
    code: Vec<u8>,
    directory: Vec<u64>,
}

impl<'a> Writer<'a> {
    /// A writer of a run, or a part of one, that has at most so many words.
    pub fn new(shelf: &'a Shelf<'a>, words: u64) -> Self {
        Self {
            run: Run::joined(shelf, []),
            may_stay: shelf.has_room_for(words),
            code: Vec::new(),
            directory: Vec::new(),
        }
    }

    /// Appends states that lie after all so far.
    pub fn push(&mut self, states: &[u64]) -> Result<(), Limit> {
        let Shelf { words, plan, .. } = self.run.shelf;
        for block in states.chunks(plan.block_states * words) {
            let ((first, rest), start) = (block.split_at(*words), self.code.len());
            by_width!(*words, encode_after(first, rest, &mut self.code));
            if self.code.len() + 8 * (self.directory.len() + words + 2) > plan.page_bytes {
                let carried = self.code.split_off(start);
                self.close_page()?;
                self.code.extend(carried);
            }
            self.directory.extend_from_slice(first);
            self.directory.push(self.code.len() as u64);
        }
        self.run.states += (states.len() / words) as u64;
        Ok(())
    }

    fn close_page(&mut self) -> Result<(), Limit> {
        let words = self.run.shelf.words;
        self.run.firsts.extend_from_slice(&self.directory[..words]);
        self.directory.push((self.directory.len() / (words + 1)) as u64);
        self.code.extend(self.directory.drain(..).flat_map(u64::to_ne_bytes));
        self.run.pages.push(self.run.shelf.put(&self.code, self.may_stay)?);
        self.code.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Run<'a>, Limit> {
        if !self.directory.is_empty() {
            self.close_page()?;
        }
        Ok(self.run)
    }
}
