//! Markings as sorted lists of tokens, for nets with many places and few tokens.

use netfold_model::net::Touch;
use netfold_model::{PlaceId, Tokens};

use super::fields::bits_for;
use super::marking::Marking;
use crate::Outgrown;

/// Past this many tokens, firing on a list is slower than copying fields, however wide.
const MAX_SLOTS: Tokens = 256;

/// Each slot holds one token, as its place's index plus one. Empty slots come last.
pub struct TokenList {
    pub words: usize,
    pub slots: usize,
    slot_bits: u32,
}

impl TokenList {
    pub fn new(places: usize, tokens: Tokens) -> Option<Self> {
        let slot_bits = bits_for(places as Tokens);
        let per_word = (64 / slot_bits) as usize;
        let words = (tokens as usize).div_ceil(per_word).max(1);
        (tokens <= MAX_SLOTS).then(|| Self { words, slots: words * per_word, slot_bits })
    }

    pub fn pack(&self, marking: &Marking, state: &mut [u64]) {
        let mut places = marking.marked.clone();
        places.sort_unstable();
        let mut writer = self.writer(state);
        for place in places {
            (0..marking.get(place)).for_each(|_| writer.push(place));
        }
    }

    /// Sets `tokens` to the place of each token, ascending.
    #[inline]
    pub fn unpack(&self, state: &[u64], tokens: &mut Vec<PlaceId>) {
        tokens.clear();
        for &(mut word) in state {
            while word != 0 {
                tokens.push(PlaceId((word & ((1 << self.slot_bits) - 1)) as u32 - 1));
                word >>= self.slot_bits;
            }
        }
    }

    /// Fires an enabled transition on `marking`, whose list is `tokens`, and writes the result to zeroed words.
    #[inline]
    pub fn fire(
        &self,
        touches: &[Touch],
        marking: &Marking,
        tokens: &[PlaceId],
        state: &mut [u64],
    ) -> Result<(), Outgrown> {
        let changes = touches.iter().map(|touch| {
            let before = marking.get(touch.place);
            i128::from(touch.apply(before)) - i128::from(before)
        });
        if tokens.len() as i128 + changes.sum::<i128>() > self.slots as i128 {
            return Err(Outgrown);
        }
        let (mut writer, mut next) = (self.writer(state), 0);
        for touch in touches {
            while let Some(&place) = tokens.get(next).filter(|&&place| place < touch.place) {
                writer.push(place);
                next += 1;
            }
            let before = marking.get(touch.place);
            next += before as usize;
            (0..touch.apply(before)).for_each(|_| writer.push(touch.place));
        }
        tokens[next..].iter().for_each(|&place| writer.push(place));
        Ok(())
    }

    #[inline]
    fn writer<'a>(&self, state: &'a mut [u64]) -> Writer<'a> {
        Writer { state, slot_bits: self.slot_bits, word: 0, shift: 0 }
    }
}

struct Writer<'a> {
    state: &'a mut [u64],
    slot_bits: u32,
    word: usize,
    shift: u32,
}

impl Writer<'_> {
    #[inline]
    fn push(&mut self, place: PlaceId) {
        self.state[self.word] |= u64::from(place.0 + 1) << self.shift;
        let is_last = self.shift + 2 * self.slot_bits > 64;
        self.word += usize::from(is_last);
        self.shift = if is_last { 0 } else { self.shift + self.slot_bits };
    }
}
