//! Slices stored side by side, numbered, and found again by content.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use hashbrown::HashTable;

/// A list of slices with an index over those that were interned.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table<T> {
    items: Vec<T>,
    ends: Vec<usize>,
    /// The hash and the number of each slice, so that growing reads no slice.
    index: HashTable<(u32, u32)>,
}

/// The hash under which a [`Table`] files a slice.
pub(crate) fn hash<T: Hash>(key: &[T]) -> u32 {
    (FixedState::default().hash_one(key) >> 32) as u32
}

/// The index takes its slot from the low bits and its tag from the high ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl<T: Copy + Eq> Table<T> {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, number: u32) -> &[T] {
        let number = number as usize;
        &self.items[number.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[number]]
    }

    pub fn find(&self, hash: u32, key: &[T]) -> Option<u32> {
        self.index
            .find(spread(hash), |entry| entry.0 == hash && self.get(entry.1) == key)
            .map(|entry| entry.1)
    }

    /// Adds a slice that nobody will look for.
    pub fn push(&mut self, key: &[T]) -> u32 {
        self.items.extend_from_slice(key);
        self.ends.push(self.items.len());
        self.ends.len() as u32 - 1
    }

    /// Adds a slice that [`Self::find`] did not find.
    pub fn intern(&mut self, hash: u32, key: &[T]) -> u32 {
        let number = self.push(key);
        self.index.insert_unique(spread(hash), (hash, number), |entry| spread(entry.0));
        number
    }
}
