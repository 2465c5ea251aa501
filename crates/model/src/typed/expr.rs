//! The expression IR. Front ends build it well typed; nothing here checks that.
//!
//! Operands are evaluated from left to right, all of them unless an operator says otherwise. An expression
//! gives a value of its own type or an evaluation error: an operator that computes a new value ([`Op::Arith`],
//! [`Op::Check`], [`Op::Make`], [`Op::Replace`], [`Op::Rotate`], [`Op::Insert`], [`Op::Remove`],
//! [`Op::Variant`] and the counts of a multiset) fails if the result is outside the ranges of that type.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Multiset, Relation, Span, Type, Value};
use crate::{PlaceId, index_type};

index_type! {
    /// A variable of a transition, by its position in [`Plan::slots`](super::Plan::slots).
    pub VarId
}

index_type! {
    /// A variable of [`BagOp::ForEach`]. An inner one hides an outer one of the same number.
    pub LocalId
}

/// An expression that gives one value. Cloning is cheap, and equality ignores where it was written.
#[derive(Clone, Debug)]
pub struct Expr {
    /// The type of the value.
    pub ty: Type,
    /// How it is computed.
    pub op: Arc<Op>,
    /// Where it was written.
    pub span: Span,
}

/// An operator on integers. The result is exact, and an error if the expression's type lacks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arith {
    /// The sum.
    Add,
    /// The difference.
    Sub,
    /// The product.
    Mul,
    /// The quotient, rounded towards zero. An error for a divisor of zero.
    Div,
    /// The remainder, with the sign of the dividend. An error for a divisor of zero.
    Rem,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// A left shift by 0 to 31, else an error. It keeps the low 32 bits, as signed if the type is `Leaf::Int`.
    Shl,
    /// An arithmetic right shift by 0 to 31, else an error.
    Shr,
}

/// A comparison in the order of [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    /// `==`.
    Eq,
    /// `!=`.
    Ne,
    /// `<`.
    Lt,
    /// `<=`.
    Le,
    /// `>`.
    Gt,
    /// `>=`.
    Ge,
}

/// The operators of [`Expr`]. A position is an integer counted from zero, and an error if there is no such.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A constant.
    Const(Value),
    /// A variable of the transition. An error if a token of multiplicity zero left it unbound.
    Var(VarId),
    /// A variable of an enclosing [`BagOp::ForEach`].
    Local(LocalId),
    /// An error: `undefined`, or `fatal`, which also ends the search.
    Fail {
        /// Whether the search ends.
        fatal: bool,
    },
    /// Negation.
    Not(Expr),
    /// Conjunction, which stops at the first false operand.
    And(Vec<Expr>),
    /// Disjunction, which stops at the first true operand.
    Or(Vec<Expr>),
    /// Integer arithmetic.
    Arith(Arith, Expr, Expr),
    /// A comparison of two values of one shape.
    Compare(Compare, Expr, Expr),
    /// Whether two thread ids stand in a relation.
    Related(Relation, Expr, Expr),
    /// The branch at the position that a leaf gives, so `[else, then]` for a truth value. Only that branch is
    /// evaluated.
    Select(Expr, Vec<Expr>),
    /// The next value of the type, wrapping around.
    Successor(Expr),
    /// The previous value of the type, wrapping around.
    Predecessor(Expr),
    /// The number of a value in its type, which has at most 2^32 values.
    Rank(Expr),
    /// The same value in another type of the same shape, whose parts have the same values: only the
    /// outermost ranges are tested.
    Check(Expr),
    /// A structure, array or buffer of these items.
    Make(Vec<Expr>),
    /// A component of a structure.
    Field(Expr, usize),
    /// The item of an array or buffer at a position.
    Item(Expr, Expr),
    /// An array with the item at a position replaced by a value.
    Replace(Expr, Expr, Expr),
    /// An array whose item `i` is the operand's item `(i + amount) % length`; the amount is not negative.
    Rotate(Expr, Expr),
    /// The number of items in a buffer.
    Length(Expr),
    /// A buffer with a value inserted before a position, which may be the length. An error if it is full.
    Insert(Expr, Expr, Expr),
    /// A buffer without the items from a position on, this many of them. An error if it has fewer.
    Remove(Expr, Expr, Expr),
    /// A union with this component active.
    Variant(usize, Expr),
    /// The position of a union's active component.
    Tag(Expr),
    /// A component of a union. An error unless it is active.
    Payload(Expr, usize),
    /// The number of tokens.
    Cardinality(Bag),
    /// The least multiplicity, or 2^32 - 1 if there is no token.
    LeastCount(Bag),
    /// The greatest multiplicity, or 0 if there is no token.
    GreatestCount(Bag),
    /// Whether the second has each value at least as often as the first.
    Subset(Bag, Bag),
    /// Whether two multisets are equal.
    SameTokens(Bag, Bag),
}

/// An expression that gives a multiset. More than `MAX_TOKENS` tokens are an error.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bag {
    /// The type of the tokens.
    pub ty: Type,
    /// How they are computed.
    pub op: Arc<BagOp>,
}

/// The operators of [`Bag`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BagOp {
    /// A constant.
    Const(Multiset),
    /// One token.
    Token(Expr),
    /// All the tokens of these.
    Sum(Vec<Bag>),
    /// The tokens, as many times as a leaf says, which is not negative. They are not evaluated if it is zero.
    Scale(Expr, Bag),
    /// The marking of a place. Only assertions, invariants and properties have this; transitions do not.
    Place(PlaceId),
    /// What is left of the first after removing as much of the second as there is.
    Minus(Bag, Bag),
    /// Each value with the lesser of its multiplicities.
    Intersect(Bag, Bag),
    /// The sum of `body` over the distinct values of `source`, ascending.
    ForEach {
        /// The tokens to go through.
        source: Bag,
        /// Holds the value.
        value: LocalId,
        /// Holds its multiplicity, as `unsigned`.
        count: LocalId,
        /// What each value contributes.
        body: Bag,
    },
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.op == other.op && self.ty == other.ty
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.op.hash(state);
    }
}

impl Expr {
    /// An expression without a position in a file.
    pub fn new(ty: Type, op: Op) -> Self {
        Self { ty, op: Arc::new(op), span: Span::default() }
    }

    /// The same expression, written here.
    pub fn at(self, span: Span) -> Self {
        Self { span, ..self }
    }

    /// A constant.
    pub fn constant(ty: Type, value: Value) -> Self {
        Self::new(ty, Op::Const(value))
    }

    /// `true` or `false`.
    pub fn truth(truth: bool) -> Self {
        Self::constant(Type::bool(), truth.into())
    }

    /// An `unsigned` constant.
    pub fn unsigned(number: u32) -> Self {
        Self::constant(Type::unsigned(), Value::Int(number.into()))
    }

    /// A comparison.
    pub fn compare(relation: Compare, left: Self, right: Self) -> Self {
        Self::new(Type::bool(), Op::Compare(relation, left, right))
    }

    /// The value, if this is a constant.
    pub fn as_const(&self) -> Option<&Value> {
        match &*self.op {
            Op::Const(value) => Some(value),
            _ => None,
        }
    }
}

impl Bag {
    /// A multiset expression with tokens of this type.
    pub fn new(ty: Type, op: BagOp) -> Self {
        Self { ty, op: Arc::new(op) }
    }

    /// One token.
    pub fn token(token: Expr) -> Self {
        Self::new(token.ty.clone(), BagOp::Token(token))
    }

    /// The tokens, `count` times.
    pub fn times(self, count: Expr) -> Self {
        Self::new(self.ty.clone(), BagOp::Scale(count, self))
    }
}

/// An expression of either sort, for walking through one.
#[derive(Clone, Copy, Debug)]
pub enum Node<'a> {
    /// One that gives a value.
    Expr(&'a Expr),
    /// One that gives a multiset.
    Bag(&'a Bag),
}

impl<'a> Node<'a> {
    /// The operands, from left to right.
    pub fn operands(self) -> Vec<Self> {
        use Op::*;
        let (one, many) = (Self::Expr, Self::Bag);
        match self {
            Self::Expr(expr) => match &*expr.op {
                Const(_) | Var(_) | Local(_) | Fail { .. } => Vec::new(),
                Not(a)
                | Successor(a)
                | Predecessor(a)
                | Rank(a)
                | Check(a)
                | Field(a, _)
                | Length(a)
                | Variant(_, a)
                | Tag(a)
                | Payload(a, _) => vec![one(a)],
                And(parts) | Or(parts) | Make(parts) => parts.iter().map(one).collect(),
                Arith(_, a, b) | Compare(_, a, b) | Related(_, a, b) | Item(a, b) | Rotate(a, b) => {
                    vec![one(a), one(b)]
                }
                Replace(a, b, c) | Insert(a, b, c) | Remove(a, b, c) => vec![one(a), one(b), one(c)],
                Select(a, branches) => std::iter::once(a).chain(branches).map(one).collect(),
                Cardinality(a) | LeastCount(a) | GreatestCount(a) => vec![many(a)],
                Subset(a, b) | SameTokens(a, b) => vec![many(a), many(b)],
            },
            Self::Bag(bag) => match &*bag.op {
                BagOp::Const(_) | BagOp::Place(_) => Vec::new(),
                BagOp::Token(a) => vec![one(a)],
                BagOp::Sum(parts) => parts.iter().map(many).collect(),
                BagOp::Scale(count, a) => vec![one(count), many(a)],
                BagOp::Minus(a, b) | BagOp::Intersect(a, b) | BagOp::ForEach { source: a, body: b, .. } => {
                    vec![many(a), many(b)]
                }
            },
        }
    }

    /// This node and all below it.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.operands().into_iter().rev());
            Some(node)
        })
    }

    /// The variables of the transition that occur, ascending.
    pub fn variables(self) -> Vec<VarId> {
        self.collect(|node| match node {
            Self::Expr(expr) if let Op::Var(variable) = *expr.op => Some(variable),
            _ => None,
        })
    }

    /// The places whose markings occur, ascending.
    pub fn places(self) -> Vec<PlaceId> {
        self.collect(|node| match node {
            Self::Bag(bag) if let BagOp::Place(place) = *bag.op => Some(place),
            _ => None,
        })
    }

    fn collect<T: Ord>(self, pick: fn(Self) -> Option<T>) -> Vec<T> {
        let mut found: Vec<_> = self.descendants().filter_map(pick).collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}
