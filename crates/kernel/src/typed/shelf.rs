//! How the tokens of one place lie in a state. Each shape has one way to hold a multiset, and gives its
//! values in ascending order.

use std::sync::Arc;

use netfold_model::typed::Multiset;

use super::coding::{Coding, field, put_field};
use super::machine::{bits_for, low_bits};

/// The most tokens of one value that a shelf holds. The product of two such counts fits a word.
pub const MAX_MULTIPLICITY: u64 = u32::MAX as u64;

/// Counters are much the faster shape, so they may take this many times the bits of slots.
const COUNTER_PREFERENCE: u64 = 3;

/// So few bits of counters are not worth saving.
const CHEAP_COUNTERS: u64 = 12;

/// The different values that a place with this capacity is expected to hold before long.
pub fn likely_distinct(most: u64) -> u64 {
    if most == u64::MAX { 2 } else { most.min(8) }
}

/// The form of a multiset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A counter for each value of the type, of a power of two bits. With one bit, that is a bit set.
    Counters,
    /// So many slots, each a count below a value's code, sorted by value. Unused ones are zero, and last.
    Slots(usize),
}

/// What a multiset needs room for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Demand {
    /// The different values that it holds at once.
    pub distinct: u64,
    /// The tokens of one value.
    pub multiplicity: u64,
}

impl Demand {
    pub fn of(tokens: &Multiset) -> Self {
        let multiplicity = tokens.entries().iter().map(|entry| entry.1).max().unwrap_or(0);
        Self { distinct: tokens.entries().len() as u64, multiplicity }
    }

    pub fn max(self, other: Self) -> Self {
        Self {
            distinct: self.distinct.max(other.distinct),
            multiplicity: self.multiplicity.max(other.multiplicity),
        }
    }
}

/// The bits that hold a multiset. They lie within one word, or start at the start of one.
#[derive(Clone, Debug)]
pub struct Shelf {
    pub coding: Arc<Coding>,
    pub shape: Shape,
    pub count_bits: usize,
    /// The position of the first bit.
    pub offset: usize,
}

impl Shelf {
    /// The shape that suits a demand, which may grow to `likely_distinct` values.
    pub fn new(coding: Arc<Coding>, demand: Demand, likely_distinct: u64) -> Self {
        let count_bits = bits_for(demand.multiplicity.clamp(1, MAX_MULTIPLICITY));
        let slots = demand.distinct.max(1);
        let slot_bits = slots.max(likely_distinct).saturating_mul((coding.width + count_bits) as u64);
        let allowance = match slots.max(likely_distinct) {
            1 => slot_bits,
            _ => slot_bits.saturating_mul(COUNTER_PREFERENCE).max(CHEAP_COUNTERS),
        };
        let lane = count_bits.next_power_of_two();
        match coding.counters {
            Some(size) if size * lane as u64 <= allowance => {
                Self { coding, shape: Shape::Counters, count_bits: lane, offset: 0 }
            }
            _ => Self { coding, shape: Shape::Slots(slots as usize), count_bits, offset: 0 },
        }
    }

    /// A shelf with room for all that this one can hold and for a demand, and some to spare. `most` is the
    /// place's capacity.
    pub fn grown(&self, demand: Demand, most: u64) -> Self {
        let room = self.room();
        let grow = |room: u64, needed: u64, spare: u64| {
            if needed > room { needed.max(spare.min(most)) } else { room }
        };
        let distinct = grow(room.distinct, demand.distinct, room.distinct + room.distinct / 2);
        let multiplicity = grow(room.multiplicity, demand.multiplicity, low_bits(self.count_bits * 3 / 2));
        Self::new(self.coding.clone(), Demand { distinct, multiplicity }, likely_distinct(most))
    }

    /// The number of counters or slots.
    pub fn cells(&self) -> usize {
        match self.shape {
            Shape::Counters => self.coding.counters.expect("the type is small") as usize,
            Shape::Slots(slots) => slots,
        }
    }

    /// The bits of one counter or slot.
    pub fn cell_bits(&self) -> usize {
        self.count_bits + if self.shape == Shape::Counters { 0 } else { self.coding.width }
    }

    pub fn bits(&self) -> usize {
        self.cells() * self.cell_bits()
    }

    pub fn words(&self) -> usize {
        self.bits().div_ceil(64)
    }

    /// The most that it holds.
    pub fn room(&self) -> Demand {
        Demand { distinct: self.cells() as u64, multiplicity: low_bits(self.count_bits) }
    }

    pub fn holds(&self, demand: Demand) -> bool {
        self.room().max(demand) == self.room()
    }

    /// Whether each multiset starts with the same bits on a shelf that has grown from this one.
    pub fn is_prefix_of(&self, grown: &Self) -> bool {
        self.count_bits == grown.count_bits
            && (self.shape == Shape::Counters) == (grown.shape == Shape::Counters)
    }

    /// Visits each value's code with its count. `code` is working memory.
    pub fn visit(&self, state: &[u64], code: &mut Vec<u64>, mut visit: impl FnMut(&[u64], u64)) {
        let (bits, count_bits) = (self.bits(), self.count_bits);
        if self.shape == Shape::Counters {
            for start in (0..bits).step_by(64) {
                let mut rest = field(state, self.offset + start, (bits - start).min(64));
                while rest != 0 {
                    let lane = rest.trailing_zeros() as usize & !(count_bits - 1);
                    let index = (start + lane) >> count_bits.trailing_zeros();
                    let value = self.coding.counter_order().map_or(index as u64, |order| order.codes[index]);
                    visit(&[value], rest >> lane & low_bits(count_bits));
                    rest &= !(low_bits(count_bits) << lane);
                }
            }
            return;
        }
        let width = self.coding.width;
        for start in (self.offset..self.offset + bits).step_by(self.cell_bits()) {
            let count = field(state, start, count_bits);
            if count == 0 {
                break;
            }
            code.clear();
            let parts = (0..width.max(1)).step_by(64);
            code.extend(parts.map(|at| field(state, start + count_bits + at, (width - at).min(64))));
            visit(code, count);
        }
    }

    /// Writes the `nth` smallest value of a multiset for which there is room, into bits that are zero.
    pub fn put(&self, state: &mut [u64], nth: usize, code: &[u64], count: u64) {
        let cell = match self.shape {
            Shape::Counters => {
                self.coding.counter_order().map_or(code[0], |order| order.ranks[code[0] as usize]) as usize
            }
            Shape::Slots(_) => nth,
        };
        let start = self.offset + cell * self.cell_bits();
        put_field(state, start, count);
        if self.shape != Shape::Counters {
            for (at, &word) in code.iter().enumerate() {
                put_field(state, start + self.count_bits + 64 * at, word);
            }
        }
    }
}
