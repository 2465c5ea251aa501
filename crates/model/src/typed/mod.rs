//! Typed nets: places hold multisets of values, and arcs and guards are expressions.

/// A value that a token carries.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    /// An integer.
    Int(i64),
}

/// An expression over a marking and a binding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// A constant.
    Const(Value),
}
