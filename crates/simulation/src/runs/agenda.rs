//! The times at which clocks ring, in a radix heap (Ahuja, Mehlhorn, Orlin and Tarjan, 1990) with a byte for a
//! digit. An entry is filed under the first byte in which its time differs from the present, and so moves at
//! most eight times, however many there are. Entries for the present lie together, which makes a tie a fair draw.
//!
//! A cancelled entry stays until it is met, or until such entries outnumber the others.

use fastrand::Rng;
use netfold_kernel::prefetch;
use netfold_model::TransitionId;

use super::lot::{CROWD, Expected, Lot};
use netfold_kernel::walker::FORESIGHT;

const BUCKETS: usize = 8 * 256;

#[derive(Clone, Copy, Debug)]
struct Entry {
    /// The bits of a time that is not negative, which sort as the times do.
    key: u64,
    transition: TransitionId,
    stamp: u32,
}

pub(super) struct Agenda {
    present: u64,
    due: Vec<Entry>,
    lot: Lot,
    /// The least key of each bucket, and its entries.
    buckets: Vec<(u64, Vec<Entry>)>,
    /// A bit for each bucket that has entries, and one for each of these words that is not zero.
    filled: [u64; BUCKETS / 64],
    filled_words: u32,
    /// Odd while the transition's clock runs.
    stamps: Vec<u32>,
    running: usize,
    cancelled: usize,
    /// A key in the last bucket that was named as expected, and about how many entries lie before its end.
    foreseen: (u64, usize),
}

impl Agenda {
    pub fn new(transitions: usize) -> Self {
        Self {
            present: 0,
            due: Vec::new(),
            lot: Lot::default(),
            buckets: vec![(u64::MAX, Vec::new()); BUCKETS],
            filled: [0; _],
            filled_words: 0,
            stamps: vec![0; transitions],
            running: 0,
            cancelled: 0,
            foreseen: (0, 0),
        }
    }

    pub fn clear(&mut self) {
        self.drain();
        self.stamps.fill(0);
        self.lot = Lot::default();
        (self.present, self.running, self.cancelled, self.foreseen) = (0, 0, 0, (0, 0));
    }

    pub fn is_running(&self, transition: TransitionId) -> bool {
        self.stamps[transition.index()] % 2 == 1
    }

    /// Starts a clock that does not run.
    #[inline]
    pub fn start(&mut self, transition: TransitionId, time: f64) {
        let stamp = &mut self.stamps[transition.index()];
        *stamp = stamp.wrapping_add(1);
        self.running += 1;
        let entry = Entry { key: time.to_bits(), transition, stamp: *stamp };
        self.file(entry);
    }

    /// Drops a clock, if it runs.
    #[inline]
    pub fn cancel(&mut self, transition: TransitionId) {
        if self.is_running(transition) {
            self.stop(transition);
            self.cancelled += 1;
            if self.cancelled > 2 * self.running + 64 {
                self.sweep();
            }
        }
    }

    /// No clock rings before this time, which is infinite if none runs.
    #[inline]
    pub fn next_time(&self) -> f64 {
        match self.running {
            0 => f64::INFINITY,
            _ if !self.due.is_empty() => f64::from_bits(self.present),
            _ => f64::from_bits(self.buckets[self.first_bucket()].0),
        }
    }

    #[inline]
    pub fn expect(&self, transition: TransitionId) {
        prefetch(&self.stamps, transition.index());
    }

    /// Moves on to [`Self::next_time`], and takes a random one of the clocks that ring then. Clocks that will
    /// ring soon are added to `expected`.
    #[inline]
    pub fn ring(&mut self, rng: &mut Rng, expected: &mut Expected) -> Option<TransitionId> {
        if self.due.is_empty() {
            let bucket = self.first_bucket();
            self.present = self.buckets[bucket].0;
            let mut entries = self.take(bucket);

            entries.drain(..).for_each(|entry| self.file(entry));
            // Large buckets take turns at being full, so they do not each keep their memory.
            if entries.capacity() <= 1024 {
                self.buckets[bucket].1 = entries;
            }
        }
        if self.running >= CROWD {
            self.look_ahead(expected);
        }
        while !self.due.is_empty() {
            let drawn = self.lot.draw(&self.due, rng, expected, |entry| entry.transition);
            let entry = self.due.swap_remove(drawn);
            if entry.stamp == self.stamps[entry.transition.index()] {
                self.stop(entry.transition);
                return Some(entry.transition);
            }
            self.cancelled -= 1;
        }
        None
    }

    fn look_ahead(&mut self, expected: &mut Expected) {
        let (key, lead) = self.foreseen;
        self.foreseen.1 = lead.saturating_sub(1);
        if lead < 5 * FORESIGHT {
            let from = self.bucket_of(key.max(self.present)).map_or(0, |bucket| bucket + 1);
            if let Some((least, entries)) = self.filled_from(from).map(|bucket| &self.buckets[bucket])
                && entries.len() < CROWD
            {
                expected.extend(entries.iter().map(|entry| entry.transition));
                self.foreseen = (*least, self.foreseen.1 + entries.len());
            }
        }
    }

    fn filled_from(&self, bucket: usize) -> Option<usize> {
        let bits = self.filled.get(bucket / 64)? >> (bucket % 64);
        if bits != 0 {
            return Some(bucket + bits.trailing_zeros() as usize);
        }
        let word = (self.filled_words & !1 << (bucket / 64)).trailing_zeros() as usize;
        Some(word * 64 + self.filled.get(word)?.trailing_zeros() as usize)
    }

    /// `None` for the present.
    #[inline]
    fn bucket_of(&self, key: u64) -> Option<usize> {
        let byte = (key ^ self.present).checked_ilog2()? as usize / 8;
        Some(byte * 256 + (key >> (byte * 8)) as u8 as usize)
    }

    fn stop(&mut self, transition: TransitionId) {
        self.stamps[transition.index()] = self.stamps[transition.index()].wrapping_add(1);
        self.running -= 1;
    }

    #[inline]
    fn file(&mut self, entry: Entry) {
        let Some(bucket) = self.bucket_of(entry.key) else { return self.due.push(entry) };
        let (least, entries) = &mut self.buckets[bucket];
        *least = entry.key.min(*least);
        entries.push(entry);
        self.filled[bucket / 64] |= 1 << (bucket % 64);
        self.filled_words |= 1 << (bucket / 64);
    }

    fn first_bucket(&self) -> usize {
        let word = self.filled_words.trailing_zeros() as usize;
        word * 64 + self.filled[word].trailing_zeros() as usize
    }

    fn take(&mut self, bucket: usize) -> Vec<Entry> {
        self.filled[bucket / 64] &= !(1 << (bucket % 64));
        self.filled_words &= !(u32::from(self.filled[bucket / 64] == 0) << (bucket / 64));
        std::mem::replace(&mut self.buckets[bucket], (u64::MAX, Vec::new())).1
    }

    fn drain(&mut self) -> Vec<Entry> {
        let mut entries = std::mem::take(&mut self.due);
        while self.filled_words != 0 {
            entries.append(&mut self.take(self.first_bucket()));
        }
        entries
    }

    #[cold]
    fn sweep(&mut self) {
        for entry in self.drain() {
            if entry.stamp == self.stamps[entry.transition.index()] {
                self.file(entry);
            }
        }
        self.cancelled = 0;
    }
}
