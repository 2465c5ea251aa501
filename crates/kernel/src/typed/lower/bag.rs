//! The code that reads and changes a multiset in the machine's memory.

use std::sync::Arc;

use crate::typed::machine::{Bits, Builder, Label, Word, low_bits};
use crate::typed::shelf::{Shape, Shelf};

/// Loops over at most this many words or slots are written out.
const UNROLLED: u64 = 4;

/// Receives each value of a multiset with a count that is not zero.
pub type Sink<'s> = &'s mut dyn FnMut(&Bits, Word);

/// The counters that a loop need visit: a table with a row of masks, one for each word, and the row.
pub type Selection = (Arc<[u64]>, Word);

/// A shelf at an address.
#[derive(Clone)]
pub struct Bag<'a> {
    pub code: &'a Builder,
    pub shelf: Shelf,
    /// The address of the shelf's first word.
    pub base: Word,
}

/// Where a value is among the slots, or would be.
struct Spot {
    offset: Word,
    count: Word,
}

impl Bag<'_> {
    fn shift(&self) -> usize {
        self.shelf.offset % 64
    }

    fn largest_count(&self) -> u64 {
        low_bits(self.shelf.count_bits)
    }

    /// Runs `body` for the position of each word.
    fn each_word(&self, unrolled: u64, body: &mut dyn FnMut(Word)) {
        self.code.for_range(self.shelf.words() as u64, unrolled, body);
    }

    /// The shelf's bits in one of its words, shifted down.
    pub fn word(&self, at: Word) -> Word {
        let (code, last) = (self.code, self.shelf.words() - 1);
        let mask = code.select(code.equal(at, last), low_bits(self.shelf.bits() - 64 * last), u64::MAX);
        code.and(code.shr(code.load(code.add(self.base, at), 0), self.shift()), mask)
    }

    pub fn set_word(&self, at: Word, value: Word) {
        let (code, last) = (self.code, self.shelf.words() - 1);
        let others = !(low_bits(self.shelf.bits() - 64 * last) << self.shift());
        let address = code.add(self.base, at);
        let kept = code.and(code.load(address, 0), code.select(code.equal(at, last), others, 0));
        code.store(address, 0, code.or(kept, code.shl(value, self.shift())));
    }

    pub fn clear(&self) {
        self.each_word(UNROLLED, &mut |at| self.set_word(at, 0.into()));
    }

    /// Takes the content of a bag of the same shape.
    pub fn copy_from(&self, other: &Self) {
        self.each_word(UNROLLED, &mut |at| self.set_word(at, other.word(at)));
    }

    /// Whether it holds what a bag of the same shape does.
    pub fn same_as(&self, other: &Self) -> Word {
        let code = self.code;
        let difference = code.variable(0);
        self.each_word(UNROLLED, &mut |at| {
            code.set(difference, code.or(code.get(difference), code.xor(self.word(at), other.word(at))));
        });
        code.equal(code.get(difference), 0)
    }

    fn is_aligned(&self) -> bool {
        self.shelf.words() == 1 || self.shelf.cell_bits().is_power_of_two() && self.shelf.cell_bits() <= 64
    }

    fn read(&self, offset: Word, width: usize) -> Bits {
        match self.shelf.words() {
            1 => Bits::of(width, self.code.and(self.code.shr(self.word(0.into()), offset), low_bits(width))),
            _ => self.code.read(self.base, offset, width, self.is_aligned()),
        }
    }

    fn flip(&self, offset: Word, change: &Bits) {
        let code = self.code;
        let offset =
            if self.shelf.words() == 1 { code.add(offset, self.shift()).at_most(63) } else { offset };
        code.flip(self.base, offset, change, self.is_aligned());
    }

    /// The value and the count of the slot at an offset.
    fn slot(&self, offset: Word) -> (Bits, Word) {
        let (code, count_bits) = (self.code, self.shelf.count_bits);
        let slot = self.read(offset, self.shelf.cell_bits());
        (code.extract(&slot, count_bits, self.shelf.coding.width), code.extract(&slot, 0, count_bits).word(0))
    }

    /// The position of a value's counter.
    pub fn index(&self, value: &Bits) -> Word {
        let table = self.shelf.coding.counter_order();
        let index = table.map_or(value.word(0), |order| self.code.lookup(&order.ranks, value.word(0)));
        index.at_most(self.shelf.cells() as u64 - 1)
    }

    fn value_at(&self, index: Word) -> Bits {
        let (coding, index) = (&self.shelf.coding, index.at_most(self.shelf.cells() as u64 - 1));
        Bits::of(
            coding.width,
            coding.counter_order().map_or(index, |order| self.code.lookup(&order.codes, index)),
        )
    }

    fn find(&self, value: &Bits) -> Spot {
        let (code, cell_bits, last) = (self.code, self.shelf.cell_bits(), self.shelf.cells() as u64 - 1);
        if self.shelf.shape == Shape::Counters {
            let offset = code.mul(self.index(value), cell_bits);
            return Spot { offset, count: self.read(offset, cell_bits).word(0) };
        }
        let is_before = |offset| {
            let (held, count) = self.slot(offset);
            code.and(code.unequal(count, 0), code.precedes(&held, value))
        };
        let end = last * cell_bits as u64;
        let offset = if last <= UNROLLED {
            let before = (0..last).map(|slot| is_before((slot * cell_bits as u64).into()));
            code.mul(before.fold(0.into(), |sum, is_before| code.add(sum, is_before)), cell_bits)
        } else {
            let (cursor, found) = (code.variable(0), code.label());
            code.repeat(|| {
                let offset = code.get(cursor).at_most(end);
                code.jump_unless(is_before(offset), found);
                let next = code.add(offset, cell_bits);
                code.set(cursor, next);
                code.below(next, end)
            });
            code.mark(found);
            code.get(cursor).at_most(end)
        };
        let (held, count) = self.slot(offset);
        Spot { offset, count: code.select(code.same(&held, value), count, 0) }
    }

    /// How many tokens have this value.
    pub fn count(&self, value: &Bits) -> Word {
        self.row().map_or_else(|| self.find(value).count, |row| row.contains(value))
    }

    /// How many tokens there are.
    pub fn total(&self) -> Word {
        let (code, count_bits) = (self.code, self.shelf.count_bits);
        let total = code.variable(0);
        let add = |count| code.set(total, code.add(code.get(total), count));
        if self.shelf.cells() == 1 {
            return self.read(0.into(), count_bits).word(0);
        } else if self.is_aligned() && count_bits <= 4 {
            // Each bit of the counts is added up over all cells of a word at once.
            let lowest = (0..64).step_by(self.shelf.cell_bits()).fold(0u64, |mask, lane| mask | 1 << lane);
            self.each_word(UNROLLED, &mut |at| {
                for bit in 0..count_bits {
                    add(code.shl(code.count_ones(code.and(self.word(at), lowest << bit)), bit));
                }
            });
        } else {
            self.each(None, &mut |_, count| add(count));
        }
        code.get(total).at_most(self.largest_count().saturating_mul(self.shelf.cells() as u64))
    }

    /// The most tokens of one value.
    pub fn greatest_count(&self) -> Word {
        let (code, most) = (self.code, self.code.variable(0));
        if self.shelf.count_bits == 1 {
            return code.unequal(self.total(), 0);
        }
        self.each(None, &mut |_, count| code.set(most, code.max(code.get(most), count)));
        code.get(most)
    }

    /// Visits the values in ascending order. The code that `sink` writes is written once.
    pub fn each(&self, selection: Option<&Selection>, sink: Sink) {
        let (code, largest, cell_bits) = (self.code, self.largest_count(), self.shelf.cell_bits());
        if self.shelf.shape != Shape::Counters {
            let end = code.label();
            code.for_range(self.shelf.cells() as u64, 1, &mut |slot| {
                let (value, count) = self.slot(code.mul(slot, cell_bits));
                code.jump_unless(count, end);
                sink(&value, count.within(1, largest as i64));
            });
            return code.mark(end);
        }
        self.each_word(1, &mut |at| {
            let wanted = selection.map_or(u64::MAX.into(), |(table, row)| {
                code.lookup(table, code.add(code.mul(*row, self.shelf.words()), at))
            });
            let first = code.and(self.word(at), wanted);
            let rest = code.variable(first);
            code.when(first, || {
                code.repeat(|| {
                    let word = code.get(rest);
                    let lane = code.and(code.trailing_zeros(word).at_most(63), !(cell_bits as u64 - 1));
                    let others = if cell_bits == 1 {
                        code.sub(word, 1)
                    } else {
                        code.xor(code.shl(largest, lane), -1)
                    };
                    let next = code.and(word, others);
                    code.set(rest, next);
                    let index = code.shr(code.add(code.shl(at, 6), lane), cell_bits.ilog2());
                    let count = code.and(code.shr(word, lane), largest).within(1, largest as i64);
                    sink(&self.value_at(index), count);
                    next
                });
            });
        });
    }

    /// Adds tokens, or jumps to `overflow` if there is no room for them.
    pub fn add(&self, value: &Bits, count: Word, overflow: Label) {
        let (code, largest, cell_bits) = (self.code, self.largest_count(), self.shelf.cell_bits());
        code.when(count, || {
            let count = count.within(1, i64::MAX);
            if let Some(row) = self.row() {
                code.jump_if(code.less(1, count), overflow);
                return row.insert(value, overflow);
            }
            let spot = self.find(value);
            let done = code.label();
            let raise = |held: Word| {
                let sum = code.add(held, count);
                code.jump_if(code.less(largest, sum), overflow);
                let change = code.xor(held.at_most(largest - 1), sum.at_most(largest));
                self.flip(spot.offset, &Bits::of(self.shelf.count_bits, change));
            };
            let Shape::Slots(slots) = self.shelf.shape else { return raise(spot.count) };
            if slots > 1 || largest > 1 {
                code.when(spot.count, || {
                    raise(spot.count.within(1, i64::MAX));
                    code.jump(done);
                });
            }
            code.jump_if(self.slot(((slots - 1) * cell_bits).into()).1, overflow);
            code.jump_if(code.less(largest, count), overflow);
            if slots > 1 {
                self.move_tail(spot.offset, true);
            }
            let slot =
                code.deposit(&Bits::of(cell_bits, count.at_most(largest)), value, self.shelf.count_bits);
            self.flip(spot.offset, &slot);
            code.mark(done);
        });
    }

    /// Removes tokens that are there.
    pub fn remove(&self, value: &Bits, count: Word) {
        let (code, largest) = (self.code, self.largest_count() as i64);
        code.when(count, || {
            if let Some(row) = self.row() {
                return row.remove(value);
            }
            let spot = self.find(value);
            let held = spot.count.within(1, largest);
            let left = code.sub(held, count.within(1, largest)).within(0, largest);
            let lower = || self.flip(spot.offset, &Bits::of(self.shelf.count_bits, code.xor(held, left)));
            if self.shelf.shape == Shape::Counters {
                return lower();
            }
            code.when(left, lower);
            code.when(code.equal(left, 0), || match self.shelf.cells() {
                1 => self.clear(),
                _ => self.move_tail(spot.offset, false),
            });
        });
    }

    /// Opens a gap of one slot at an offset, or closes it, a word at a time.
    fn move_tail(&self, offset: Word, opens: bool) {
        let (code, cell_bits, last) = (self.code, self.shelf.cell_bits(), self.shelf.words() - 1);
        for distance in (0..cell_bits).step_by(63).map(|moved| (cell_bits - moved).min(63)) {
            let carry = code.variable(0);
            self.each_word(UNROLLED, &mut |at| {
                let word = self.word(at);
                let stays = code.ones(code.sub(offset, code.shl(at, 6)));
                let moves = code.xor(stays, -1);
                let moved = if opens {
                    let (moving, carried) = (code.and(word, moves), code.get(carry));
                    code.set(carry, code.shr(moving, 64 - distance));
                    code.or(code.shl(moving, distance), carried)
                } else {
                    let next =
                        code.select(code.equal(at, last), 0, self.word(code.min(code.add(at, 1), last)));
                    code.and(code.or(code.shr(word, distance), code.shl(next, 64 - distance)), moves)
                };
                self.set_word(at, code.or(code.and(word, stays), moved));
            });
        }
    }
}
