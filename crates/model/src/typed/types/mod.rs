//! Types: finite sets of values, in the order of [`Value`] and numbered from zero in that order.

mod order;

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

    fn is_buffer(&self) -> bool {
        matches!(self.kind(), Kind::Buffer { .. })
    }

    fn range_of(&self, value: &Value) -> Option<usize> {
        let at = self.ranges().partition_point(|range| range.1 < *value);
        self.ranges().get(at).filter(|range| range.0 <= *value).map(|_| at)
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
