//! The code that takes values apart, converts them between types, and numbers them.

use std::sync::Arc;

use netfold_model::typed::{Kind, Value};

use super::{MAX_VALUE_WIDTH, Scope};
use crate::typed::coding::{Coding, Order};
use crate::typed::machine::{Bits, Label, Word};

/// Leaves within these bounds cannot overflow a word unnoticed.
const LEAF_BOUNDS: (i64, i64) = (i32::MIN as i64, u32::MAX as i64);

/// Structures and arrays of more bits than this are numbered by arithmetic.
const PRODUCT_TABLE_WIDTH: usize = 10;

/// A value of a type.
#[derive(Clone, Debug)]
pub struct Typed {
    pub coding: Arc<Coding>,
    pub bits: Bits,
}

impl Typed {
    pub fn new(coding: &Arc<Coding>, bits: Bits) -> Self {
        Self { coding: coding.clone(), bits }
    }
}

/// The code of a value that has the coding's shape.
pub fn constant_bits(coding: &Coding, value: &Value) -> Bits {
    let code = coding.encode(value);
    Bits::new(coding.width, |at| code[at].into())
}

fn leaf_ranges(coding: &Coding) -> impl Iterator<Item = (i64, i64)> {
    coding.ty.ranges().iter().map(|(low, high)| (low.int(), high.int()))
}

/// Whether the values are all the combinations of their parts' values.
fn is_product(coding: &Coding) -> bool {
    matches!(coding.ty.kind(), Kind::Struct(_) | Kind::Array { .. }) && coding.ty.ranges().is_empty()
}

/// The tables that number a type's values, unless arithmetic is cheaper than making them.
fn table_of(coding: &Coding) -> Option<&Order> {
    if is_product(coding) && coding.width > PRODUCT_TABLE_WIDTH { None } else { coding.order() }
}

impl Scope<'_> {
    /// Gives up, and stands in for the value that was asked for.
    pub(super) fn no_value(&self, coding: &Arc<Coding>) -> Typed {
        self.code.jump(self.give_up);
        Typed::new(coding, Bits::zero(coding.width.min(MAX_VALUE_WIDTH)))
    }

    /// The integer of a leaf.
    pub(super) fn number_of(&self, value: &Typed) -> Word {
        match value.coding.bounds {
            Some((low, high)) if LEAF_BOUNDS.0 <= low && high <= LEAF_BOUNDS.1 => {
                self.code.add(value.bits.word(0).within(0, high - low), low)
            }
            _ => self.no_value(&value.coding).bits.word(0),
        }
    }

    /// An integer as a leaf. Jumps to `outside` if the type lacks it.
    pub(super) fn leaf(&self, coding: &Arc<Coding>, number: Word, outside: Label) -> Typed {
        let code = self.code;
        let Some((low, high)) = coding.bounds.filter(|b| LEAF_BOUNDS.0 <= b.0 && b.1 <= LEAF_BOUNDS.1) else {
            return self.no_value(coding);
        };
        let inside = leaf_ranges(coding).map(|(low, high)| code.is_between(number, low, high));
        code.jump_unless(inside.fold(0.into(), |any, inside| code.or(any, inside)), outside);
        Typed::new(coding, Bits::of(coding.width, code.sub(number.within(low, high), low)))
    }

    /// A composite value with valid parts. Jumps to `outside` if the type's ranges lack it.
    pub(super) fn composite(&self, coding: &Arc<Coding>, bits: Bits, outside: Label) -> Typed {
        let code = self.code;
        let misses = coding.ty.ranges().iter().map(|(low, high)| {
            let (low, high) = (constant_bits(coding, low), constant_bits(coding, high));
            code.or(code.precedes(&bits, &low), code.precedes(&high, &bits))
        });
        code.jump_if(misses.reduce(|all, misses| code.and(all, misses)).unwrap_or(0.into()), outside);
        Typed::new(coding, bits)
    }

    /// The part at a fixed position, whatever the length or tag.
    pub(super) fn part(&self, value: &Typed, position: usize) -> Typed {
        let (coding, offset) = value.coding.part(position);
        Typed::new(coding, self.code.extract(&value.bits, offset, coding.width))
    }

    /// The active component of a union, or the length of a list.
    pub(super) fn tag(&self, value: &Typed) -> Word {
        let Coding { ty, width, body_width, .. } = &*value.coding;
        let tag = || self.code.extract(&value.bits, *body_width, width - body_width).word(0);
        match ty.kind() {
            Kind::Union(components) => tag().at_most(components.len() as u64 - 1),
            Kind::Buffer { capacity, .. } => tag().at_most(*capacity as u64),
            _ => ty.length().into(),
        }
    }

    /// The code of a composite value, from all its bits but the length or tag, if it has one.
    pub(super) fn tagged(&self, coding: &Coding, body: &Bits, tag: Word) -> Bits {
        let whole = Bits::new(coding.width, |at| body.word(at));
        self.code.deposit(&whole, &Bits::of(coding.width - coding.body_width, tag), coding.body_width)
    }

    /// The code of a list, from each of its items in the coding of its position.
    pub(super) fn list(
        &self,
        coding: &Coding,
        length: usize,
        item: &dyn Fn(usize, &Arc<Coding>) -> Bits,
    ) -> Bits {
        let body = (0..length).fold(Bits::zero(coding.body_width), |body, position| {
            let (part, offset) = coding.part(position);
            self.code.deposit(&body, &item(position, part), offset)
        });
        self.tagged(coding, &body, length.into())
    }

    /// The same value in another type. Jumps to `outside` if that lacks it.
    pub(super) fn convert(&self, value: &Typed, to: &Arc<Coding>, outside: Label) -> Typed {
        let (from, is_fixed) =
            (&value.coding, |ty: &Kind| matches!(ty, Kind::Struct(_) | Kind::Array { .. }));
        if from.is_like(to) {
            Typed::new(to, value.bits.clone())
        } else if to.bounds.is_some() {
            self.leaf(to, self.number_of(value), outside)
        } else if to.has_parts_of(from) {
            self.composite(to, value.bits.clone(), outside)
        } else if is_fixed(from.ty.kind()) && is_fixed(to.ty.kind()) && from.ty.length() == to.ty.length() {
            let part = |position, part: &_| self.convert(&self.part(value, position), part, outside).bits;
            self.composite(to, self.list(to, to.ty.length(), &part), outside)
        } else {
            self.no_value(to)
        }
    }

    /// Whether `a` is less than `b`, or else whether they are equal.
    pub(super) fn compare(&self, a: &Typed, b: &Typed, is_less: bool) -> Word {
        let code = self.code;
        let by_code = |b: &Bits| if is_less { code.precedes(&a.bits, b) } else { code.same(&a.bits, b) };
        match (a.coding.bounds, b.coding.bounds) {
            (Some(x), Some(y)) if x.0 != y.0 || a.coding.width == 0 => {
                let (a, b) = (self.number_of(a), self.number_of(b));
                if is_less { code.less(a, b) } else { code.equal(a, b) }
            }
            (Some(_), Some(_)) => by_code(&b.bits),
            _ if a.coding.has_parts_of(&b.coding) => by_code(&b.bits),
            _ => by_code(&self.convert(b, &a.coding, self.give_up).bits),
        }
    }

    /// How many values of the type are less.
    pub(super) fn rank(&self, value: &Typed) -> Word {
        let (code, coding) = (self.code, &value.coding);
        let Some(count) = coding.count() else { return self.no_value(coding).bits.word(0) };
        let rank = if coding.bounds.is_some() {
            let (word, low) = (value.bits.word(0), coding.ty.first().int());
            gaps(coding).fold(word, |rank, (start, length)| {
                code.sub(rank, code.select(code.less(word, start - low), 0, length))
            })
        } else if let Some(order) = table_of(coding) {
            code.lookup(&order.ranks, value.bits.word(0))
        } else if is_product(coding) {
            (0..coding.ty.length()).rev().map(|at| self.part(value, at)).fold(0.into(), |rank, part| {
                code.add(code.mul(rank, part.coding.count().unwrap_or(0)), self.rank(&part))
            })
        } else {
            self.no_value(coding).bits.word(0)
        };
        rank.at_most(count - 1)
    }

    /// The value of a rank, which is less than the type's count.
    pub(super) fn unrank(&self, coding: &Arc<Coding>, rank: Word) -> Typed {
        let code = self.code;
        let Some(count) = coding.count() else { return self.no_value(coding) };
        let rank = rank.at_most(count - 1);
        let bits = if let Some((low, _)) = coding.bounds {
            let word = gaps(coding).fold(rank, |word, (start, length)| {
                code.add(word, code.select(code.less(word, start - low), 0, length))
            });
            Bits::of(coding.width, word)
        } else if let Some(order) = table_of(coding) {
            Bits::of(coding.width, code.lookup(&order.codes, rank))
        } else if is_product(coding) {
            let count = |position| coding.part(position).0.count().unwrap_or(1);
            self.list(coding, coding.ty.length(), &|position, part| {
                let weight: u64 = (0..position).map(count).product();
                self.unrank(part, code.rem(code.div(rank, weight), count(position))).bits
            })
        } else {
            return self.no_value(coding);
        };
        Typed::new(coding, bits)
    }

    /// Runs `body` for each value of a type, ascending.
    pub(super) fn each_value(&self, coding: &Arc<Coding>, body: &mut dyn FnMut(Typed)) {
        self.require(coding.count().is_some().into());
        self.code.for_range(coding.count().unwrap_or(0), 1, &mut |rank| body(self.unrank(coding, rank)));
    }
}

/// The first number and the length of each gap between a leaf type's ranges.
fn gaps(coding: &Coding) -> impl Iterator<Item = (i64, i64)> {
    leaf_ranges(coding)
        .zip(leaf_ranges(coding).skip(1))
        .map(|((_, end), (start, _))| (end + 1, start - end - 1))
}
