//! Values as strings of bits.
//!
//! A leaf is its distance from the least value. The parts of a composite value lie side by side, the first one
//! lowest, and a buffer's length or a union's tag lies above them. Unused bits are zero. So codes compare as
//! unsigned numbers just as their values do, and a part is a shift and a mask away.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use netfold_model::typed::{Kind, Type, Value};

use super::machine::{bits_for, low_bits};

/// The widest codes that are numbered through tables.
const TABLE_WIDTH: usize = 18;

/// The widest codes that may have a counter each.
const COUNTER_WIDTH: usize = 24;

/// The codes of one type.
#[derive(Debug)]
pub struct Coding {
    pub ty: Type,
    /// The bits of a code.
    pub width: usize,
    /// The bits below the length or tag.
    pub body_width: usize,
    /// For a leaf, the least and the greatest value.
    pub bounds: Option<(i64, i64)>,
    /// How many counters a multiset needs, unless that is far too many.
    pub counters: Option<u64>,
    /// Whether so few codes are unused that a code is the position of its counter.
    is_dense: bool,
    /// The coding and offset of each component, or of the first item.
    parts: Vec<(Arc<Coding>, usize)>,
    order: OnceLock<Order>,
}

/// The numbering of a small type's values.
#[derive(Debug)]
pub struct Order {
    /// The rank of each code.
    pub ranks: Arc<[u64]>,
    /// The code of each rank.
    pub codes: Arc<[u64]>,
}

/// The codings made so far.
#[derive(Default)]
pub struct Codings(Mutex<HashMap<Type, Arc<Coding>>>);

impl Codings {
    pub fn of(&self, ty: &Type) -> Arc<Coding> {
        let known = || self.0.lock().expect("nothing panics under this lock");
        if let Some(coding) = known().get(ty) {
            return coding.clone();
        }
        let coding = Arc::new(self.make(ty));
        known().entry(ty.clone()).or_insert(coding).clone()
    }

    fn make(&self, ty: &Type) -> Coding {
        let (mut parts, mut bounds) = (Vec::new(), None);
        let mut body_width = 0usize;
        let largest_tag = match ty.kind() {
            Kind::Leaf(_) => {
                let (low, high) = *bounds.insert((ty.first().int(), ty.last().int()));
                body_width = bits_for(high.abs_diff(low));
                0
            }
            Kind::Struct(components) => {
                for coding in components.iter().map(|component| self.of(&component.ty)) {
                    parts.push((coding.clone(), body_width));
                    body_width = body_width.saturating_add(coding.width);
                }
                0
            }
            Kind::Union(components) => {
                parts.extend(components.iter().map(|component| (self.of(&component.ty), 0)));
                body_width = parts.iter().map(|part| part.0.width).max().unwrap_or(0);
                components.len() - 1
            }
            Kind::Array { item, .. } | Kind::Buffer { item, .. } => {
                parts.push((self.of(item), 0));
                body_width = parts[0].0.width.saturating_mul(ty.length());
                if matches!(ty.kind(), Kind::Buffer { .. }) { ty.length() } else { 0 }
            }
        };
        // Far above the limit on states, and far below overflow.
        body_width = body_width.min(1 << 30);
        let width = body_width + bits_for(largest_tag as u64);
        let (counters, order) = Default::default();
        let mut coding =
            Coding { ty: ty.clone(), width, body_width, bounds, counters, is_dense: false, parts, order };
        if width <= COUNTER_WIDTH {
            let (span, count) =
                (coding.encode(&ty.last())[0] + 1, coding.count().expect("the type is small"));
            coding.is_dense = span <= count + count / 8;
            coding.counters =
                if coding.is_dense { Some(span) } else { (width <= TABLE_WIDTH).then_some(count) };
        }
        coding
    }
}

impl Coding {
    /// The number of values, if that is at most 2^32.
    pub fn count(&self) -> Option<u64> {
        self.ty.count().filter(|&count| count <= 1 << 32).map(|count| count as u64)
    }

    /// The coding and the offset of the part at a position.
    pub fn part(&self, position: usize) -> (&Arc<Coding>, usize) {
        match self.ty.kind() {
            Kind::Array { .. } | Kind::Buffer { .. } => (&self.parts[0].0, position * self.parts[0].0.width),
            _ => (&self.parts[position].0, self.parts[position].1),
        }
    }

    /// Whether the codes are alike but for the types' outermost ranges. Leaves' are not.
    pub fn has_parts_of(&self, other: &Self) -> bool {
        self.bounds.is_none()
            && std::mem::discriminant(self.ty.kind()) == std::mem::discriminant(other.ty.kind())
            && (self.ty.length(), self.parts.len()) == (other.ty.length(), other.parts.len())
            && self.parts.iter().zip(&other.parts).all(|(a, b)| a.0.is_like(&b.0))
    }

    /// Whether both have the same values, and so the same codes.
    pub fn is_like(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || self.ty.ranges() == other.ty.ranges() && (self.bounds.is_some() || self.has_parts_of(other))
    }

    /// Whether [`Self::order`] gives tables.
    pub fn has_order(&self) -> bool {
        self.width <= TABLE_WIDTH
    }

    /// The numbering of the values, if they are few.
    pub fn order(&self) -> Option<&Order> {
        self.has_order().then(|| {
            self.order.get_or_init(|| {
                let codes: Arc<[u64]> = self.ty.values().map(|value| self.encode(&value)[0]).collect();
                let mut ranks = vec![0; 1 << self.width];
                (0..).zip(codes.iter()).for_each(|(rank, &code)| ranks[code as usize] = rank);
                Order { ranks: ranks.into(), codes }
            })
        })
    }

    /// The numbering of counters, unless they are numbered by code.
    pub fn counter_order(&self) -> Option<&Order> {
        if self.is_dense { None } else { self.order() }
    }

    /// The code of one of the type's values, in at least one word.
    pub fn encode(&self, value: &Value) -> Vec<u64> {
        let mut code = vec![0; self.width.div_ceil(64).max(1)];
        self.write(value, &mut code, 0);
        code
    }

    fn write(&self, value: &Value, code: &mut [u64], offset: usize) {
        let mut write_part = |position, value| {
            let (coding, start) = self.part(position);
            coding.write(value, code, offset + start);
        };
        match value {
            Value::Int(number) => {
                put_field(code, offset, number.abs_diff(self.bounds.map_or(0, |bounds| bounds.0)))
            }
            Value::Variant(tag, payload) => {
                write_part(*tag as usize, payload);
                put_field(code, offset + self.body_width, (*tag).into());
            }
            Value::List(items) => {
                items.iter().enumerate().for_each(|(position, item)| write_part(position, item));
                if self.width > self.body_width {
                    put_field(code, offset + self.body_width, items.len() as u64);
                }
            }
        }
    }

    /// The value whose code starts at an offset.
    pub fn decode(&self, code: &[u64], offset: usize) -> Value {
        if let Some((low, _)) = self.bounds {
            return Value::Int(low.wrapping_add_unsigned(field(code, offset, self.width)));
        }
        let tag = field(code, offset + self.body_width, self.width - self.body_width) as usize;
        let part = |position| {
            let (coding, start) = self.part(position);
            coding.decode(code, offset + start)
        };
        match self.ty.kind() {
            Kind::Union(_) => Value::variant(tag, part(tag)),
            Kind::Buffer { .. } => (0..tag).map(part).collect(),
            _ => (0..self.ty.length()).map(part).collect(),
        }
    }
}

/// Up to 64 bits, from any offset.
#[inline]
pub fn field(words: &[u64], offset: usize, width: usize) -> u64 {
    let (at, shift) = (offset / 64, offset % 64);
    match width {
        0 => 0,
        _ if shift + width <= 64 => words[at] >> shift & low_bits(width),
        _ => (words[at] >> shift | words[at + 1] << (64 - shift)) & low_bits(width),
    }
}

/// Writes a number into bits that are zero.
#[inline]
pub fn put_field(words: &mut [u64], offset: usize, number: u64) {
    let wide = u128::from(number) << (offset % 64);
    for (at, part) in [(offset / 64, wide as u64), (offset / 64 + 1, (wide >> 64) as u64)] {
        if part != 0 {
            words[at] |= part;
        }
    }
}
