//! Values, their order, and how they are written.

use std::cmp::Ordering;
use std::fmt::Write;
use std::sync::Arc;

use super::{Kind, Leaf, Type};

/// A value that a token carries. Its [`Type`] is known from where it stands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A leaf: an integer, a truth value (0 or 1), a character, an enumeration constant or an identifier.
    Int(i64),
    /// A structure, an array, or a buffer with its head or top first.
    List(Arc<[Value]>),
    /// A union: the position of the active component, and its value.
    Variant(u32, Arc<Value>),
}

impl Value {
    /// The integer of a leaf.
    ///
    /// # Panics
    /// If the value is no leaf, which a well-typed expression rules out.
    pub fn int(&self) -> i64 {
        match self {
            Self::Int(value) => *value,
            _ => panic!("a leaf value was expected"),
        }
    }

    /// The items of a structure, array or buffer; none for any other value.
    pub fn items(&self) -> &[Value] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// A union value.
    pub fn variant(tag: usize, payload: Self) -> Self {
        Self::Variant(tag as u32, Arc::new(payload))
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Int(truth.into())
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}

/// Shorter lists come first, and the last item weighs most. Unions are ordered by component.
impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        use Value::*;
        match (self, other) {
            (Int(a), Int(b)) => a.cmp(b),
            (List(a), List(b)) => a.len().cmp(&b.len()).then_with(|| a.iter().rev().cmp(b.iter().rev())),
            (Variant(a, x), Variant(b, y)) => (a, x).cmp(&(b, y)),
            (Int(_), _) | (List(_), Variant(..)) => Ordering::Less,
            _ => Ordering::Greater,
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A name as the `.pn` language spells it: in double quotes unless it is an identifier.
pub fn quote_name(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain { name.to_owned() } else { quoted(name.chars(), '"') }
}

fn quoted(text: impl IntoIterator<Item = char>, quote: char) -> String {
    let mut out = String::from(quote);
    for c in text {
        match c {
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            _ if c == '\\' || c == quote => out.extend(['\\', c]),
            _ if c.is_control() || (quote == '\'' && !c.is_ascii()) => {
                write!(out, "\\{:03o}", u32::from(c)).expect("strings accept all text");
            }
            _ => out.push(c),
        }
    }
    out.push(quote);
    out
}

impl Type {
    /// A value of this type as the `.pn` language writes it.
    pub fn show(&self, value: &Value) -> String {
        match (self.kind(), value) {
            (Kind::Leaf(Leaf::Pid), id) => super::threads::show(id),
            (Kind::Leaf(Leaf::Bool), Value::Int(truth)) => (*truth != 0).to_string(),
            (Kind::Leaf(Leaf::Char), &Value::Int(code @ 0..=255)) => quoted([char::from(code as u8)], '\''),
            (Kind::Leaf(Leaf::Enum(constants)), Value::Int(number)) => {
                let dense = constants.get(*number as usize).filter(|constant| constant.1 == *number);
                match dense.or_else(|| constants.iter().find(|constant| constant.1 == *number)) {
                    Some((name, _)) => quote_name(name),
                    None => number.to_string(),
                }
            }
            (_, Value::Int(number)) => number.to_string(),
            (_, Value::List(items)) => {
                let items: Vec<_> =
                    items.iter().enumerate().map(|(at, item)| self.part(at).show(item)).collect();
                format!("{{{}}}", items.join(","))
            }
            (_, Value::Variant(tag, payload)) => {
                let component = &self.components()[*tag as usize];
                format!("{}={}", quote_name(&component.name), component.ty.show(payload))
            }
        }
    }
}
