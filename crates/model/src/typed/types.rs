//! Types: finite sets of values, in the order of [`Value`] and numbered from zero in that order.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use super::{Value, quote_name};

/// How the integers of a leaf type are written, and which operators they have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Leaf {
    /// `false` is 0 and `true` is 1.
    Bool,
    /// Signed, in 32 bits.
    Int,
    /// Unsigned, in 32 bits.
    Unsigned,
    /// A byte.
    Char,
    /// Integers, some of which have names.
    Enum(Vec<(String, i64)>),
    /// Identifiers, which models compare for equality only.
    Id,
    /// Thread ids. They are no integers, and the type has no order and no count.
    Pid,
}

/// A named part of a structure or union.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Component {
    /// The name.
    pub name: String,
    /// The type.
    pub ty: Type,
}

/// Where a buffer adds items. Both remove them from the front.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Discipline {
    /// At the back.
    Queue,
    /// At the front.
    Stack,
}

/// The shape of a type's values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// [`Value::Int`].
    Leaf(Leaf),
    /// [`Value::List`] with one item for each component.
    Struct(Vec<Component>),
    /// [`Value::Variant`]. There is at least one component.
    Union(Vec<Component>),
    /// [`Value::List`] with one item for each value of the index type, in its order.
    Array {
        /// The type of the items.
        item: Type,
        /// The type of the indexes.
        index: Type,
    },
    /// [`Value::List`] of varying length.
    Buffer {
        /// The type of the items.
        item: Type,
        /// The greatest length.
        capacity: usize,
        /// Queue or stack.
        discipline: Discipline,
    },
}

/// A set of values, never empty. Cloning is cheap. Equality is structural; see also [`Type::is`].
#[derive(Clone, PartialEq, Eq)]
pub struct Type(Arc<Definition>);

#[derive(Clone, PartialEq, Eq)]
struct Definition {
    name: Option<String>,
    kind: Kind,
    ranges: Vec<(Value, Value)>,
    count: Option<u128>,
}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.count.hash(state);
    }
}

macro_rules! built_in {
    ($(#[$doc:meta] $function:ident: $name:literal, $leaf:ident, $low:expr, $high:expr;)*) => {$(
        #[$doc]
        pub fn $function() -> Self {
            static TYPE: LazyLock<Type> =
                LazyLock::new(|| Type::leaf(Leaf::$leaf, $low.into(), $high.into()).named($name));
            TYPE.clone()
        }
    )*};
}

impl Type {
    built_in! {
        /// The truth values.
        bool: "bool", Bool, 0, 1;
        /// Every signed integer of 32 bits.
        int: "int", Int, i32::MIN, i32::MAX;
        /// Every unsigned integer of 32 bits.
        unsigned: "unsigned", Unsigned, 0, u32::MAX;
        /// Every byte.
        char: "char", Char, 0, 255;
    }

    /// The thread ids.
    pub fn pid() -> Self {
        static TYPE: LazyLock<Type> = LazyLock::new(|| {
            let kind = Kind::Leaf(Leaf::Pid);
            Type(Arc::new(Definition { name: Some("pid".to_owned()), kind, ranges: Vec::new(), count: None }))
        });
        TYPE.clone()
    }

    /// Whether this is the type of thread ids.
    pub fn is_pid(&self) -> bool {
        matches!(self.kind(), Kind::Leaf(Leaf::Pid))
    }

    /// The integers from `low` to `high`, which is not less.
    pub fn leaf(leaf: Leaf, low: i64, high: i64) -> Self {
        Self::with_ranges(Kind::Leaf(leaf), vec![(Value::Int(low), Value::Int(high))])
    }

    /// Every value of a structure, union, array or buffer.
    pub fn composite(kind: Kind) -> Self {
        Self::with_ranges(kind, Vec::new())
    }

    fn with_ranges(kind: Kind, ranges: Vec<(Value, Value)>) -> Self {
        let mut ty = Self(Arc::new(Definition { name: None, kind, ranges, count: None }));
        let count = match ty.ranges() {
            [] => ty.shape_count(),
            ranges => ranges.iter().try_fold(0u128, |sum, range| sum.checked_add(ty.width(range)?)),
        };
        Arc::make_mut(&mut ty.0).count = count;
        ty
    }

    /// The same values under a name, as a type of its own.
    pub fn named(&self, name: impl Into<String>) -> Self {
        Self(Arc::new(Definition { name: Some(name.into()), ..(*self.0).clone() }))
    }

    /// The values that lie in one of these closed ranges, or `None` if there is none. The bounds have this
    /// type's shape, and valid parts.
    pub fn constrained(&self, ranges: &[(Value, Value)]) -> Option<Self> {
        let whole = [(self.first(), self.last())];
        let own = if self.ranges().is_empty() { &whole } else { self.ranges() };
        let mut pieces: Vec<_> = own
            .iter()
            .flat_map(|a| ranges.iter().map(move |b| ((&a.0).max(&b.0), (&a.1).min(&b.1))))
            .filter(|(low, high)| low <= high)
            .collect();
        pieces.sort();
        let mut merged: Vec<(Value, Value)> = Vec::new();
        for (low, high) in pieces {
            match merged.last_mut() {
                Some((_, end)) if self.shape_step(end, true).is_none_or(|next| *low <= next) => {
                    *end = high.max(end).clone();
                }
                _ => merged.push((low.clone(), high.clone())),
            }
        }
        (!merged.is_empty()).then(|| Self::with_ranges(self.kind().clone(), merged))
    }

    /// Whether both come from one definition, and are not merely equal.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// The shape of the values.
    pub fn kind(&self) -> &Kind {
        &self.0.kind
    }

    /// The closed ranges that hold the values: ascending, and neither overlapping nor touching. A leaf type
    /// has at least one; a composite type has none unless it is constrained.
    pub fn ranges(&self) -> &[(Value, Value)] {
        &self.0.ranges
    }

    /// The components of a structure or union; none for other types.
    pub fn components(&self) -> &[Component] {
        match self.kind() {
            Kind::Struct(components) | Kind::Union(components) => components,
            _ => &[],
        }
    }

    /// The type of the item or component at a position of a composite type.
    pub fn part(&self, position: usize) -> &Self {
        match self.kind() {
            Kind::Array { item, .. } | Kind::Buffer { item, .. } => item,
            _ => &self.components()[position].ty,
        }
    }

    /// The number of items in a structure or array, or the most in a buffer; zero for other types.
    pub fn length(&self) -> usize {
        match self.kind() {
            Kind::Struct(components) => components.len(),
            Kind::Array { index, .. } => index.count().map_or(usize::MAX, |count| count as usize),
            Kind::Buffer { capacity, .. } => *capacity,
            Kind::Leaf(_) | Kind::Union(_) => 0,
        }
    }

    /// The number of values, or `None` if numbering them takes more than 128 bits.
    pub fn count(&self) -> Option<u128> {
        self.0.count
    }

    /// Whether a value of this type's shape, with valid parts, lies in its ranges.
    pub fn admits(&self, value: &Value) -> bool {
        self.ranges().is_empty() || self.range_of(value).is_some()
    }

    /// Whether this is one of the type's values.
    pub fn contains(&self, value: &Value) -> bool {
        let has_shape = match (self.kind(), value) {
            (Kind::Leaf(Leaf::Pid), _) | (Kind::Leaf(_), Value::Int(_)) => true,
            (Kind::Union(components), Value::Variant(tag, payload)) => {
                components.get(*tag as usize).is_some_and(|component| component.ty.contains(payload))
            }
            (Kind::Struct(_) | Kind::Array { .. } | Kind::Buffer { .. }, Value::List(items)) => {
                (items.len() == self.length() || (self.is_buffer() && items.len() < self.length()))
                    && items.iter().enumerate().all(|(at, item)| self.part(at).contains(item))
            }
            _ => false,
        };
        has_shape && self.admits(value)
    }

    /// The least value.
    pub fn first(&self) -> Value {
        self.end(true)
    }

    /// The greatest value.
    pub fn last(&self) -> Value {
        self.end(false)
    }

    /// The next value; after the greatest comes the least.
    pub fn successor(&self, value: &Value) -> Value {
        self.step(value, true).unwrap_or_else(|| self.first())
    }

    /// The previous value; before the least comes the greatest.
    pub fn predecessor(&self, value: &Value) -> Value {
        self.step(value, false).unwrap_or_else(|| self.last())
    }

    /// Every value, ascending.
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        std::iter::successors(Some(self.first()), |value| self.step(value, true))
    }

    /// How many values are less than this one, or `None` if the type has no [`count`](Self::count).
    pub fn rank(&self, value: &Value) -> Option<u128> {
        self.count()?;
        let Some(at) = self.range_of(value) else { return self.shape_rank(value) };
        let before: Option<u128> = self.ranges()[..at].iter().map(|range| self.width(range)).sum();
        Some(before? + (self.shape_rank(value)? - self.shape_rank(&self.ranges()[at].0)?))
    }

    /// The value of a [`rank`](Self::rank), if there is one.
    pub fn unrank(&self, mut rank: u128) -> Option<Value> {
        if rank >= self.count()? {
            return None;
        }
        for range in self.ranges() {
            match rank.checked_sub(self.width(range)?) {
                Some(rest) => rank = rest,
                None => return self.shape_unrank(self.shape_rank(&range.0)? + rank),
            }
        }
        self.shape_unrank(rank)
    }

    fn is_buffer(&self) -> bool {
        matches!(self.kind(), Kind::Buffer { .. })
    }

    fn range_of(&self, value: &Value) -> Option<usize> {
        let at = self.ranges().partition_point(|range| range.1 < *value);
        self.ranges().get(at).filter(|range| range.0 <= *value).map(|_| at)
    }

    fn width(&self, (low, high): &(Value, Value)) -> Option<u128> {
        (self.shape_rank(high)? - self.shape_rank(low)?).checked_add(1)
    }

    /// The end at which a walk `up` or down the values starts.
    fn end(&self, up: bool) -> Value {
        match (self.ranges(), self.kind()) {
            ([(low, _), ..], _) if up => low.clone(),
            ([.., (_, high)], _) => high.clone(),
            (_, Kind::Union(components)) => {
                let tag = if up { 0 } else { components.len() - 1 };
                Value::variant(tag, self.part(tag).end(up))
            }
            _ => self.filled(if up && self.is_buffer() { 0 } else { self.length() }, up),
        }
    }

    fn filled(&self, length: usize, up: bool) -> Value {
        (0..length).map(|at| self.part(at).end(up)).collect()
    }

    fn step(&self, value: &Value, up: bool) -> Option<Value> {
        let ranges = self.ranges();
        match self.range_of(value) {
            Some(at) if up && ranges[at].1 == *value => Some(ranges.get(at + 1)?.0.clone()),
            Some(at) if !up && ranges[at].0 == *value => Some(ranges[at.checked_sub(1)?].1.clone()),
            _ => self.shape_step(value, up),
        }
    }

    // The `shape_` functions ignore the type's own ranges, but not those of its parts.

    fn shape_step(&self, value: &Value, up: bool) -> Option<Value> {
        let delta: isize = if up { 1 } else { -1 };
        match value {
            Value::Int(number) => number.checked_add(delta as i64).map(Value::Int),
            Value::Variant(tag, payload) => {
                let tag = *tag as usize;
                if let Some(payload) = self.part(tag).step(payload, up) {
                    return Some(Value::variant(tag, payload));
                }
                let tag = tag.checked_add_signed(delta)?;
                Some(Value::variant(tag, self.components().get(tag)?.ty.end(up)))
            }
            Value::List(items) => {
                let mut items = items.to_vec();
                for at in 0..items.len() {
                    if let Some(item) = self.part(at).step(&items[at], up) {
                        items[at] = item;
                        return Some(Value::List(items.into()));
                    }
                    items[at] = self.part(at).end(up);
                }
                let length = items.len().checked_add_signed(delta)?;
                (self.is_buffer() && length <= self.length()).then(|| self.filled(length, up))
            }
        }
    }

    /// The number of values whose tag, or for a buffer whose length, is less than `limit`.
    fn count_below(&self, limit: usize) -> Option<u128> {
        (0..limit).try_fold(0u128, |sum, at| sum.checked_add(self.group_size(at)?))
    }

    fn group_size(&self, at: usize) -> Option<u128> {
        let count = self.part(at).count();
        if self.is_buffer() { if at == 0 { Some(1) } else { count?.checked_pow(at as u32) } } else { count }
    }

    fn shape_count(&self) -> Option<u128> {
        match self.kind() {
            Kind::Union(components) => self.count_below(components.len()),
            Kind::Buffer { capacity, .. } => self.count_below(capacity + 1),
            _ => {
                (0..self.length()).try_fold(1u128, |product, at| product.checked_mul(self.part(at).count()?))
            }
        }
    }

    fn shape_rank(&self, value: &Value) -> Option<u128> {
        match value {
            Value::Int(number) => Some(number.abs_diff(i64::MIN).into()),
            Value::Variant(tag, payload) => {
                self.count_below(*tag as usize)?.checked_add(self.part(*tag as usize).rank(payload)?)
            }
            Value::List(items) => {
                let within = items.iter().enumerate().rev().try_fold(0u128, |rank, (at, item)| {
                    rank.checked_mul(self.part(at).count()?)?.checked_add(self.part(at).rank(item)?)
                })?;
                within.checked_add(if self.is_buffer() { self.count_below(items.len())? } else { 0 })
            }
        }
    }

    fn shape_unrank(&self, mut rank: u128) -> Option<Value> {
        let mut group = 0;
        match self.kind() {
            Kind::Leaf(_) => return Some(Value::Int(i64::MIN.wrapping_add_unsigned(rank as u64))),
            Kind::Struct(_) | Kind::Array { .. } => group = self.length(),
            Kind::Union(_) | Kind::Buffer { .. } => {
                while let Some(rest) = self.group_size(group).and_then(|size| rank.checked_sub(size)) {
                    (rank, group) = (rest, group + 1);
                }
            }
        }
        if matches!(self.kind(), Kind::Union(_)) {
            return Some(Value::variant(group, self.part(group).unrank(rank)?));
        }
        (0..group)
            .map(|at| {
                let count = self.part(at).count()?;
                let digit = rank % count;
                rank /= count;
                self.part(at).unrank(digit)
            })
            .collect()
    }

    /// The definition in the `.pn` language, whether or not the type has a name.
    pub fn definition(&self) -> String {
        let list = |components: &[Component]| -> String {
            components.iter().map(|part| format!(" {} {};", part.ty, quote_name(&part.name))).collect()
        };
        let (shape, whole) = match self.kind() {
            Kind::Leaf(Leaf::Bool) => ("bool".to_owned(), Some(Self::bool())),
            Kind::Leaf(Leaf::Int) => ("int".to_owned(), Some(Self::int())),
            Kind::Leaf(Leaf::Unsigned) => ("unsigned".to_owned(), Some(Self::unsigned())),
            Kind::Leaf(Leaf::Char) => ("char".to_owned(), Some(Self::char())),
            Kind::Leaf(Leaf::Pid) => return "pid".to_owned(),
            Kind::Leaf(Leaf::Id) => return format!("id[{}]", self.last().int() + 1),
            Kind::Leaf(Leaf::Enum(constants)) => {
                let items: Vec<_> =
                    constants.iter().map(|(name, n)| format!("{} = {n}", quote_name(name))).collect();
                let numbers = || constants.iter().map(|constant| constant.1);
                let whole =
                    numbers().min().zip(numbers().max()).map(|(low, high)| Self::leaf(Leaf::Int, low, high));
                (format!("enum {{ {} }}", items.join(", ")), whole)
            }
            Kind::Struct(components) if components.is_empty() => ("struct {}".to_owned(), None),
            Kind::Struct(components) => (format!("struct {{{} }}", list(components)), None),
            Kind::Union(components) => (format!("union {{{} }}", list(components)), None),
            Kind::Array { item, index } => (format!("{item}[{index}]"), None),
            Kind::Buffer { item, capacity, discipline } => {
                let word = if *discipline == Discipline::Queue { "queue" } else { "stack" };
                (format!("{item}[{word} {capacity}]"), None)
            }
        };
        if self.ranges() == whole.as_ref().map_or(&[][..], Self::ranges) {
            return shape;
        }
        let show = |(low, high): &(Value, Value)| {
            if low == high { self.show(low) } else { format!("{}..{}", self.show(low), self.show(high)) }
        };
        format!("{shape} ({})", self.ranges().iter().map(show).collect::<Vec<_>>().join(", "))
    }
}

/// The name, or else the definition.
impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name().map_or_else(|| self.definition(), quote_name))
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.definition())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbering_stepping_and_order_agree() {
        let range = |low, high| (Value::Int(low), Value::Int(high));
        let holes = Type::int().constrained(&[range(3, 4), range(-2, -1), range(4, 5)]).unwrap();
        let queue =
            Type::composite(Kind::Buffer { item: Type::bool(), capacity: 2, discipline: Discipline::Queue });
        let parts = vec![
            Component { name: "a".into(), ty: holes.clone() },
            Component { name: "b".into(), ty: queue },
        ];
        let pair = Type::composite(Kind::Struct(parts.clone()));
        let band = pair.constrained(&[(pair.unrank(3).unwrap(), pair.unrank(11).unwrap())]).unwrap();
        let array = Type::composite(Kind::Array { item: holes, index: Type::bool() });
        for (ty, count) in [(pair, 35), (band, 9), (Type::composite(Kind::Union(parts)), 12), (array, 25)] {
            let values: Vec<_> = ty.values().collect();
            assert_eq!((ty.count(), values.len()), (Some(count as u128), count), "{ty}");
            assert!(values.is_sorted());
            for (rank, value) in values.iter().enumerate() {
                assert!(ty.contains(value));
                assert_eq!(ty.rank(value), Some(rank as u128));
                assert_eq!(ty.unrank(rank as u128).as_ref(), Some(value));
                assert_eq!(ty.predecessor(value), values[(rank + count - 1) % count]);
            }
        }
    }
}
