//! Numbers for the markings of a token game, exact and at a cost that follows what a firing changes.
//!
//! A marking is a string of bits: for each place, its tokens XOR its initial ones. A place gets a field when it
//! first changes, and a further one for the higher bits when it outgrows those it has. Fields are only appended, so a
//! stored string stays valid with zeros after its end, and no bounds need to be known. The hash is linear in the
//! tokens, so that of a successor is known without firing.

use netfold_kernel::StateId;
use netfold_kernel::hash::scramble;
use netfold_model::net::Touch;
use netfold_model::{Limit, PlaceId, Tokens};

const FIRST_SLOTS: usize = 1 << 10;

#[derive(Clone, Copy, Default)]
struct Field {
    word: u32,
    /// The field of the higher bits, or 0.
    higher: u32,
    shift: u8,
    /// 0 until it is needed.
    width: u8,
}

/// The present marking, and all that were stored.
pub(super) struct Markings {
    /// One for each place, and then those for higher bits.
    fields: Vec<Field>,
    free_bits: u32,
    present: Vec<u64>,
    hash: u64,
    words: Vec<u64>,
    /// Where each marking starts in `words`, and where the last ends.
    starts: Vec<usize>,
    /// A tag above a number plus one, or 0.
    slots: Vec<u64>,
}

#[inline]
fn hash_change(place: PlaceId, before: Tokens, after: Tokens) -> u64 {
    (scramble(place.0.into()) | 1).wrapping_mul(after.wrapping_sub(before))
}

impl Markings {
    /// Stands at the initial marking, which has number 0.
    pub fn new(places: usize) -> Self {
        let (present, words, starts, slots) = Default::default();
        let fields = vec![Field::default(); places];
        let mut markings = Self { fields, free_bits: 0, present, hash: 0, words, starts, slots };
        markings.forget();
        markings
    }

    /// Goes back to the initial marking.
    pub fn restart(&mut self) {
        self.present.fill(0);
        self.hash = 0;
    }

    /// Goes back to the initial marking, and keeps no other.
    pub fn forget(&mut self) {
        self.restart();
        (self.words, self.starts, self.slots) = (Vec::new(), vec![0], vec![0; FIRST_SLOTS]);
        self.store().expect("an empty table has room");
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The words of a marking that is stored now.
    pub fn width(&self) -> usize {
        self.present.len()
    }

    pub fn bytes(&self) -> usize {
        8 * (self.words.len() + self.starts.len() + self.slots.len())
    }

    #[inline]
    pub fn change(&mut self, place: PlaceId, before: Tokens, after: Tokens) {
        self.hash = self.hash.wrapping_add(hash_change(place, before, after));
        self.flip(place, before ^ after);
    }

    #[inline]
    fn flip(&mut self, place: PlaceId, mut bits: u64) {
        let mut at = place.index();
        loop {
            let Field { word, higher, shift, width } = self.fields[at];
            if width > 0 {
                self.present[word as usize] ^= (bits & ((1 << width) - 1)) << shift;
                bits >>= width;
            }
            if bits == 0 {
                return;
            }
            at = if higher == 0 { self.extend(at, bits) } else { higher as usize };
        }
    }

    /// Makes a field for bits that the one at `full` has no room for, and gives its position.
    #[cold]
    fn extend(&mut self, full: usize, bits: u64) -> usize {
        let lower = self.fields[full].width;
        let width = (bits.ilog2() + 1).max(2 * u32::from(lower)).min(32);
        if width > self.free_bits {
            self.present.push(0);
            self.free_bits = 64;
        }
        let (word, shift) = (self.present.len() as u32 - 1, (64 - self.free_bits) as u8);
        let field = Field { word, higher: 0, shift, width: width as u8 };
        self.free_bits -= width;
        if lower == 0 {
            self.fields[full] = field;
            return full;
        }
        self.fields[full].higher = self.fields.len() as u32;
        self.fields.push(field);
        self.fields.len() - 1
    }

    /// The number of the marking that these changes lead to, if it is stored.
    #[inline]
    pub fn find_after(&mut self, writes: &[Touch], tokens: &[Tokens]) -> Option<StateId> {
        let changes = writes.iter().map(|touch| {
            let before = tokens[touch.place.index()];
            (touch.place, before, touch.apply(before))
        });
        let hash = changes.clone().fold(self.hash, |hash, (place, before, after)| {
            hash.wrapping_add(hash_change(place, before, after))
        });
        let flip_all = |this: &mut Self| changes.clone().for_each(|(place, a, b)| this.flip(place, a ^ b));
        let is_it = |this: &mut Self, id| {
            flip_all(this);
            let is_equal = this.is_present(id);
            flip_all(this);
            is_equal
        };
        self.probe(tag_of(hash), is_it).ok()
    }

    /// The number of the present marking.
    #[inline]
    pub fn store(&mut self) -> Result<StateId, Limit> {
        let tag = tag_of(self.hash);
        let free = match self.probe(tag, |this, id| this.is_present(id)) {
            Ok(id) => return Ok(id),
            Err(free) => free,
        };
        let id = u32::try_from(self.count()).ok().filter(|&id| id < 1 << 30).ok_or(Limit::Memory)?;
        self.slots[free] = tag << 32 | u64::from(id + 1);
        self.words.extend_from_slice(&self.present);
        self.starts.push(self.words.len());
        if 2 * self.count() > self.slots.len() {
            self.grow();
        }
        Ok(StateId(id))
    }

    /// The marking with this tag that passes the test, or else the free slot for it.
    #[inline]
    fn probe(&mut self, tag: u64, is_it: impl Fn(&mut Self, StateId) -> bool) -> Result<StateId, usize> {
        let mut at = self.home(tag);
        loop {
            let slot = self.slots[at];
            let id = StateId((slot as u32).checked_sub(1).ok_or(at)?);
            if slot >> 32 == tag && is_it(self, id) {
                return Ok(id);
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }

    #[inline]
    fn home(&self, tag: u64) -> usize {
        ((tag * self.slots.len() as u64) >> 32) as usize
    }

    #[inline]
    fn is_present(&self, id: StateId) -> bool {
        let stored = &self.words[self.starts[id.index()]..self.starts[id.index() + 1]];
        let (old, new) = self.present.split_at(stored.len());
        old.iter().zip(stored).fold(0, |any, (a, b)| any | a ^ b) == 0 && new.iter().all(|&word| word == 0)
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![0; 2 * self.slots.len()];
        for slot in std::mem::replace(&mut self.slots, larger).into_iter().filter(|&slot| slot != 0) {
            let free = self.probe(slot >> 32, |_, _| false).expect_err("nothing passes");
            self.slots[free] = slot;
        }
    }
}

#[inline]
fn tag_of(hash: u64) -> u64 {
    scramble(hash) >> 32
}
