//! Where the pages of sorted runs lie: in memory while they fit, else in the slots of one nameless file.

use std::fs::File;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use netfold_model::Limit;

use crate::file::Problem;
use crate::scratch::{read_at, write_at};
use crate::{POISONED, Plan, Scratch};

pub enum Page {
    Resident(Box<[u8]>),
    Spilled { slot: u64, bytes: u32 },
}

pub struct Shelf<'a> {
    pub words: usize,
    /// With blocks and pages that suit states of this width.
    pub plan: Plan,
    scratch: &'a Scratch,
    file: File,
    slots: Mutex<Slots>,
    resident_bytes: AtomicUsize,
}

#[derive(Default)]
struct Slots {
    count: u64,
    free: Vec<u64>,
}

impl<'a> Shelf<'a> {
    pub fn new(words: usize, mut plan: Plan, scratch: &'a Scratch) -> Result<Self, Limit> {
        plan.block_states = plan.block_states.min((4096 / words).max(4));
        // A block takes at most nine bytes a word, and eight to say where it ends.
        plan.page_bytes = (9 * words * plan.block_states + 16).next_multiple_of(plan.page_bytes);
        let (slots, resident_bytes) = Default::default();
        Ok(Self { words, plan, scratch, file: scratch.file()?, slots, resident_bytes })
    }

    /// Whether a run of so many words should stay in memory. Small runs are read the most, so they come first.
    pub fn has_room_for(&self, words: u64) -> bool {
        4 * words <= self.plan.resident_bytes as u64
    }

    pub fn put(&self, page: &[u8], may_stay: bool) -> Result<Page, Limit> {
        let raise =
            |bytes: usize| Some(bytes + page.len()).filter(|&bytes| bytes <= self.plan.resident_bytes);
        if may_stay && self.resident_bytes.fetch_update(Relaxed, Relaxed, raise).is_ok() {
            return Ok(Page::Resident(page.into()));
        }
        let slot = self.free_slot()?;
        write_at(&self.file, page, slot * self.plan.page_bytes as u64)
            .map_err(|error| Problem::Unwritable(error).at(self.scratch.folder()))?;
        Ok(Page::Spilled { slot, bytes: page.len() as u32 })
    }

    fn free_slot(&self) -> Result<u64, Limit> {
        let mut slots = self.slots.lock().expect(POISONED);
        if let Some(slot) = slots.free.pop() {
            return Ok(slot);
        }
        self.scratch.claim(self.plan.page_bytes as u64)?;
        slots.count += 1;
        Ok(slots.count - 1)
    }

    /// Reads a page into `buffer`, unless it is resident.
    pub fn fetch(&self, page: &Page, buffer: &mut Vec<u8>) -> Result<(), Limit> {
        let &Page::Spilled { slot, bytes } = page else { return Ok(()) };
        buffer.resize(bytes as usize, 0);
        read_at(&self.file, buffer, slot * self.plan.page_bytes as u64)
            .map_err(|error| Problem::Unreadable(error).at(self.scratch.folder()).into())
    }

    pub fn discard(&self, pages: &[Page]) {
        // In reverse, so that the next run gets ascending slots.
        for page in pages.iter().rev() {
            match page {
                Page::Resident(bytes) => _ = self.resident_bytes.fetch_sub(bytes.len(), Relaxed),
                Page::Spilled { slot, .. } => self.slots.lock().expect(POISONED).free.push(*slot),
            }
        }
    }
}

impl Drop for Shelf<'_> {
    fn drop(&mut self) {
        let slots = self.slots.get_mut().map_or(0, |slots| slots.count);
        self.scratch.release(slots * self.plan.page_bytes as u64);
    }
}
