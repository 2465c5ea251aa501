//! Making and rewriting IR, with constants folded.

use netfold_model::PlaceId;
use netfold_model::typed::{Bag, BagOp, EvalError, Evaluator, Expr, Multiset, Node, Op, Span, Type};

/// An expression with what is constant in it worked out. If that fails, the error is left for run time.
pub fn fold(ty: Type, op: Op, span: Span) -> Expr {
    try_fold(ty, op, span).unwrap_or_else(|failure| failure.0)
}

/// As [`fold`], but tells of an operator that fails on constants.
pub fn try_fold(ty: Type, op: Op, span: Span) -> Result<Expr, Box<(Expr, EvalError)>> {
    let op = match op {
        Op::And(parts) => return Ok(connect(parts, false, span)),
        Op::Or(parts) => return Ok(connect(parts, true, span)),
        Op::Select(ref selector, ref branches) if let Some(at) = selector.as_const() => {
            return Ok(branches[at.int() as usize].clone());
        }
        Op::Field(ref whole, at)
            if let Op::Make(items) = &*whole.op
                && whole.ty.ranges().is_empty()
                && items.iter().all(is_leaf) =>
        {
            return Ok(items[at].clone());
        }
        op => op,
    };
    let expr = Expr::new(ty, op).at(span);
    let operands = Node::Expr(&expr).operands();
    let has_bags = operands.iter().any(|operand| matches!(operand, Node::Bag(_)));
    let is_constant =
        operands.iter().all(|operand| matches!(operand, Node::Expr(e) if e.as_const().is_some()));
    if is_leaf(&expr) || matches!(*expr.op, Op::Fail { .. }) || !(is_constant || has_bags) {
        return Ok(expr);
    }
    match Evaluator::default().value(&expr) {
        Ok(value) => Ok(Expr::constant(expr.ty, value).at(span)),
        Err(error) if is_constant => Err(Box::new((expr, error))),
        Err(_) => Ok(expr),
    }
}

fn is_leaf(expr: &Expr) -> bool {
    matches!(*expr.op, Op::Const(_) | Op::Var(_) | Op::Local(_))
}

/// A disjunction if `decisive` is true, else a conjunction.
fn connect(operands: Vec<Expr>, decisive: bool, span: Span) -> Expr {
    let mut parts = Vec::new();
    for operand in operands {
        match operand.as_const().map(|value| value.int() != 0) {
            Some(truth) if truth != decisive => {}
            Some(_) => {
                parts.push(operand);
                break;
            }
            None => parts.push(operand),
        }
    }
    match &parts[..] {
        [] => Expr::truth(!decisive).at(span),
        // A lone conjunction under a disjunction is how `atom` keeps a gate in one piece.
        [only] if !(decisive && matches!(*only.op, Op::And(_))) => only.clone(),
        _ => Expr::new(Type::bool(), if decisive { Op::Or(parts) } else { Op::And(parts) }).at(span),
    }
}

pub fn not(operand: Expr) -> Expr {
    let span = operand.span;
    fold(Type::bool(), Op::Not(operand), span)
}

pub fn empty(ty: Type) -> Bag {
    Bag::new(ty, BagOp::Const(Multiset::default()))
}

pub fn is_empty(bag: &Bag) -> bool {
    matches!(&*bag.op, BagOp::Const(tokens) if tokens.is_empty())
}

pub fn sum(ty: Type, mut parts: Vec<Bag>) -> Bag {
    parts.retain(|part| !is_empty(part));
    match parts.len() {
        0 => empty(ty),
        1 => parts.remove(0),
        _ => Bag::new(ty, BagOp::Sum(parts)),
    }
}

pub fn scale(count: Expr, tokens: Bag) -> Bag {
    match count.as_const().map(|count| count.int()) {
        Some(0) => empty(tokens.ty),
        Some(1) => tokens,
        _ => tokens.times(count),
    }
}

/// Replaces variables, and perhaps markings, throughout an expression.
pub struct Rewrite<'a> {
    /// The replacement of an [`Op::Var`] or [`Op::Local`].
    pub variable: &'a dyn Fn(&Op) -> Option<Expr>,
    pub place: &'a dyn Fn(PlaceId) -> Option<Bag>,
}

impl<'a> Rewrite<'a> {
    pub fn variables(variable: &'a dyn Fn(&Op) -> Option<Expr>) -> Self {
        Self { variable, place: &|_| None }
    }

    pub fn expr(&self, expr: &Expr) -> Expr {
        use Op::*;
        let (one, many) = (|part| self.expr(part), |part| self.bag(part));
        let each = |parts: &[Expr]| parts.iter().map(|part| self.expr(part)).collect();
        let op = match &*expr.op {
            Const(_) | Fail { .. } => return expr.clone(),
            Var(_) | Local(_) => {
                let placed = |new: Expr| if is_leaf(&new) { new.at(expr.span) } else { new };
                return (self.variable)(&expr.op).map_or_else(|| expr.clone(), placed);
            }
            Not(a) => Not(one(a)),
            And(parts) => And(each(parts)),
            Or(parts) => Or(each(parts)),
            Arith(op, a, b) => Arith(*op, one(a), one(b)),
            Compare(relation, a, b) => Compare(*relation, one(a), one(b)),
            Related(relation, a, b) => Related(*relation, one(a), one(b)),
            Select(a, branches) => Select(one(a), each(branches)),
            Successor(a) => Successor(one(a)),
            Predecessor(a) => Predecessor(one(a)),
            Rank(a) => Rank(one(a)),
            Check(a) => Check(one(a)),
            Make(parts) => Make(each(parts)),
            Field(a, at) => Field(one(a), *at),
            Item(a, b) => Item(one(a), one(b)),
            Replace(a, b, c) => Replace(one(a), one(b), one(c)),
            Rotate(a, b) => Rotate(one(a), one(b)),
            Length(a) => Length(one(a)),
            Insert(a, b, c) => Insert(one(a), one(b), one(c)),
            Remove(a, b, c) => Remove(one(a), one(b), one(c)),
            Variant(tag, a) => Variant(*tag, one(a)),
            Tag(a) => Tag(one(a)),
            Payload(a, tag) => Payload(one(a), *tag),
            Cardinality(a) => Cardinality(many(a)),
            LeastCount(a) => LeastCount(many(a)),
            GreatestCount(a) => GreatestCount(many(a)),
            Subset(a, b) => Subset(many(a), many(b)),
            SameTokens(a, b) => SameTokens(many(a), many(b)),
        };
        fold(expr.ty.clone(), op, expr.span)
    }

    pub fn bag(&self, bag: &Bag) -> Bag {
        use BagOp::*;
        let op = match &*bag.op {
            Const(_) => return bag.clone(),
            Place(place) => return (self.place)(*place).unwrap_or_else(|| bag.clone()),
            Sum(parts) => return sum(bag.ty.clone(), parts.iter().map(|part| self.bag(part)).collect()),
            Scale(count, tokens) => return scale(self.expr(count), self.bag(tokens)),
            Token(token) => Token(self.expr(token)),
            Minus(a, b) => Minus(self.bag(a), self.bag(b)),
            Intersect(a, b) => Intersect(self.bag(a), self.bag(b)),
            ForEach { source, value, count, body } => {
                ForEach { source: self.bag(source), value: *value, count: *count, body: self.bag(body) }
            }
        };
        Bag::new(bag.ty.clone(), op)
    }
}
