//! A short row of slots that holds no value twice, changed in registers and without a branch.

use super::bag::Bag;
use crate::typed::machine::{Bits, Label, Word};
use crate::typed::shelf::Shape;

/// A longer row is better searched and moved in memory.
const MAX_SLOTS: usize = 10;

/// The slots of a bag as keys: a value's code, doubled, or all ones for an unused slot. So keys ascend.
pub struct Row<'b> {
    bag: &'b Bag<'b>,
    keys: Vec<Word>,
}

impl Bag<'_> {
    /// The bag in registers, if it suits that.
    pub(super) fn row(&self) -> Option<Row<'_>> {
        let (code, shelf, cell_bits) = (self.code, &self.shelf, self.shelf.cell_bits());
        let suits =
            matches!(shelf.shape, Shape::Slots(2..=MAX_SLOTS)) && shelf.count_bits == 1 && cell_bits <= 64;
        suits.then(|| {
            let whole = Bits::new(shelf.bits(), |at| self.word(at.into()));
            let key = |slot| code.sub(code.extract(&whole, slot * cell_bits, cell_bits).word(0), 1);
            Row { bag: self, keys: (0..shelf.cells()).map(key).collect() }
        })
    }
}

impl Row<'_> {
    fn key(&self, value: &Bits) -> Word {
        self.bag.code.shl(value.word(0), 1)
    }

    pub fn contains(&self, value: &Bits) -> Word {
        let (code, key) = (self.bag.code, self.key(value));
        self.keys.iter().fold(0.into(), |any, &held| code.or(any, code.equal(held, key)))
    }

    /// Adds a value, or jumps to `overflow` if it is there or the row is full.
    pub fn insert(&self, value: &Bits, overflow: Label) {
        let (code, key, keys) = (self.bag.code, self.key(value), &self.keys);
        code.jump_if(code.or(self.contains(value), code.unequal(keys[keys.len() - 1], u64::MAX)), overflow);
        self.write(|at| {
            let moved = at
                .checked_sub(1)
                .map_or(key, |left| code.select(code.below(keys[left], key), key, keys[left]));
            code.select(code.below(keys[at], key), keys[at], moved)
        });
    }

    /// Removes a value that is there.
    pub fn remove(&self, value: &Bits) {
        let (code, key, keys) = (self.bag.code, self.key(value), &self.keys);
        self.write(|at| match keys.get(at + 1) {
            Some(&right) => code.select(code.below(keys[at], key), keys[at], right),
            None => u64::MAX.into(),
        });
    }

    fn write(&self, key: impl Fn(usize) -> Word) {
        let (code, shelf) = (self.bag.code, &self.bag.shelf);
        let whole = (0..shelf.cells()).fold(Bits::zero(shelf.bits()), |whole, at| {
            code.deposit(&whole, &Bits::of(shelf.cell_bits(), code.add(key(at), 1)), at * shelf.cell_bits())
        });
        whole.words.iter().enumerate().for_each(|(at, &word)| self.bag.set_word(at.into(), word));
    }
}
