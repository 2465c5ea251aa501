//! Conversions between types, spelt out in the IR's operators.

use std::mem::discriminant;

use netfold_model::typed::{Arith, Bag, BagOp, Compare, Expr, Kind, Leaf, Op, Span, Type, Value};

use super::scope::is_built_in;
use super::{Elaborator, Term, Want, build, threads};
use crate::pn::syntax::tree::Tree;
use crate::pn::{Error, Result};

/// Whether the type is a leaf that converts to and from integers.
pub fn is_numeric(ty: &Type) -> bool {
    matches!(ty.kind(), Kind::Leaf(leaf) if !matches!(leaf, Leaf::Id | Leaf::Pid))
}

pub fn is_signed(ty: &Type) -> bool {
    *ty.kind() == Kind::Leaf(Leaf::Int)
}

/// Whether some values may convert. To pick a union's component, leaves must be `alike`: of one sort, with a
/// value in common.
fn converts(from: &Type, to: &Type, alike: bool) -> bool {
    let pairwise = || {
        let (sources, targets) = (from.components(), to.components());
        sources.len() == targets.len()
            && sources.iter().zip(targets).all(|(a, b)| converts(&a.ty, &b.ty, alike))
    };
    match (from.kind(), to.kind()) {
        _ if from.is(to) => true,
        (Kind::Leaf(_), Kind::Leaf(_)) if from.is_pid() || to.is_pid() => false,
        (Kind::Leaf(a), Kind::Leaf(b)) if alike || *a == Leaf::Id || *b == Leaf::Id => {
            discriminant(a) == discriminant(b) && to.constrained(from.ranges()).is_some()
        }
        (Kind::Leaf(_), Kind::Leaf(_)) => true,
        (Kind::Struct(_), Kind::Struct(_)) => pairwise(),
        (Kind::Array { .. }, Kind::Array { .. }) => {
            from.length() == to.length() && converts(from.part(0), to.part(0), alike)
        }
        (Kind::Buffer { .. }, Kind::Buffer { .. }) => converts(from.part(0), to.part(0), alike),
        (Kind::Union(_), Kind::Union(_)) if pairwise() => true,
        _ => component_for(from, to).is_some() || component_to(from, to).is_some(),
    }
}

/// The component of the union `to` that takes a value of `from`.
fn component_for(from: &Type, to: &Type) -> Option<usize> {
    let Kind::Union(components) = to.kind() else { return None };
    components.iter().rposition(|component| converts(from, &component.ty, true))
}

/// A component of the union `from` that converts.
fn component_to(from: &Type, to: &Type) -> Option<usize> {
    let Kind::Union(components) = from.kind() else { return None };
    components.iter().position(|component| converts(&component.ty, to, true))
}

/// Whether the values differ at most in the outermost ranges.
fn has_same_parts(from: &Type, to: &Type) -> bool {
    from.kind() == to.kind() || matches!((from.kind(), to.kind()), (Kind::Leaf(_), Kind::Leaf(_)))
}

impl Elaborator<'_> {
    /// `is to operand`. As in MARIA, every positive number casts to `true`.
    pub(super) fn cast(&mut self, operand: &Tree, to: &Type) -> Result<Term> {
        if *to.kind() != Kind::Leaf(Leaf::Bool) {
            return self.term(operand, Want::Exactly(to));
        }
        let term = match self.term(operand, Want::Hint(to))? {
            Term::One(number) if is_numeric(&number.ty) && number.ty.kind() != to.kind() => {
                let test = Op::Compare(Compare::Ne, self.integer(number, false)?, Expr::unsigned(0));
                Term::One(self.apply(Type::bool(), test, operand.span)?)
            }
            term => term,
        };
        self.converted(term, Want::Exactly(to), operand.span)
    }

    pub fn convert(&mut self, expr: Expr, to: &Type) -> Result<Expr> {
        if expr.ty.is(to) {
            return Ok(expr);
        }
        if let Op::Fail { .. } = *expr.op {
            return Ok(Expr { ty: to.clone(), ..expr });
        }
        if !converts(&expr.ty, to, false) {
            let error = Error::new(
                expr.span,
                format!("expected a value of type `{to}`, found one of type `{}`", expr.ty),
            );
            return Err(match () {
                _ if to.is_pid() && is_numeric(&expr.ty) => error.help(threads::NO_LITERALS),
                _ if expr.ty.is_pid() && is_numeric(to) => error.help(threads::OPAQUE),
                _ => error,
            });
        }
        self.charge(1, expr.span)?;
        let (from, span) = (expr.ty.clone(), expr.span);
        let part = |ty: &Type, op: Op| build::fold(ty.clone(), op, span);
        let number = |at: usize| Expr::unsigned(at as u32);
        let op = match (from.kind(), to.kind()) {
            // As in C, the upper half of `unsigned` becomes the negative integers.
            (Kind::Leaf(Leaf::Unsigned), Kind::Leaf(Leaf::Int)) if from.last() > Type::int().last() => {
                Op::Check(part(&Type::int(), Op::Arith(Arith::Shl, expr, number(0))))
            }
            _ if has_same_parts(&from, to) => Op::Check(expr),
            (Kind::Struct(_), Kind::Struct(_)) => {
                let fields = (0..from.length())
                    .map(|at| self.convert(part(from.part(at), Op::Field(expr.clone(), at)), to.part(at)));
                Op::Make(fields.collect::<Result<_>>()?)
            }
            (Kind::Array { .. }, Kind::Array { .. }) => {
                Op::Make(self.convert_items(&expr, from.length(), to)?)
            }
            (Kind::Buffer { .. }, Kind::Buffer { .. }) => {
                let mut branches = Vec::new();
                let items = self.convert_items(&expr, from.length().min(to.length()), to)?;
                for length in 0..=from.length() {
                    self.charge(length, span)?;
                    let op = items
                        .get(..length)
                        .map_or(Op::Fail { fatal: false }, |items| Op::Make(items.to_vec()));
                    branches.push(part(to, op));
                }
                Op::Select(part(&Type::unsigned(), Op::Length(expr)), branches)
            }
            _ if let Some(tag) = component_for(&from, to) => {
                Op::Variant(tag, self.convert(expr, to.part(tag))?)
            }
            _ => {
                let fallback = component_to(&from, to);
                let mut branches = Vec::new();
                for tag in 0..from.components().len() {
                    // Asking for an inactive component gives the error for one that does not convert.
                    let tag = fallback.filter(|_| !converts(from.part(tag), to, true)).unwrap_or(tag);
                    let payload = part(from.part(tag), Op::Payload(expr.clone(), tag));
                    branches.push(match fallback {
                        Some(_) => self.convert(payload, to)?,
                        None => part(to, Op::Variant(tag, self.convert(payload, to.part(tag))?)),
                    });
                }
                Op::Select(part(&Type::unsigned(), Op::Tag(expr)), branches)
            }
        };
        self.apply(to.clone(), op, span)
    }

    fn convert_items(&mut self, list: &Expr, count: usize, to: &Type) -> Result<Vec<Expr>> {
        let item =
            |at| build::fold(list.ty.part(0).clone(), Op::Item(list.clone(), Expr::unsigned(at)), list.span);
        (0..count as u32).map(|at| self.convert(item(at), to.part(0))).collect()
    }

    pub(super) fn convert_tokens(&mut self, bag: &Bag, to: &Type, span: Span) -> Result<Bag> {
        Ok(match &*bag.op {
            _ if bag.ty.is(to) => bag.clone(),
            _ if build::is_empty(bag) => build::empty(to.clone()),
            BagOp::Token(token) => Bag::token(self.convert(token.clone(), to)?),
            BagOp::Scale(count, tokens) => self.convert_tokens(tokens, to, span)?.times(count.clone()),
            BagOp::Sum(parts) => build::sum(
                to.clone(),
                parts.iter().map(|part| self.convert_tokens(part, to, span)).collect::<Result<_>>()?,
            ),
            _ => {
                let (value, count) = (self.scope.fresh_local(), self.scope.fresh_local());
                let token = self.convert(Expr::new(bag.ty.clone(), Op::Local(value)).at(span), to)?;
                let body = Bag::token(token).times(Expr::new(Type::unsigned(), Op::Local(count)));
                Bag::new(to.clone(), BagOp::ForEach { source: bag.clone(), value, count, body })
            }
        })
    }

    /// The operand of an integer operator: `signed` or not, and otherwise of its own type.
    pub(super) fn integer(&mut self, expr: Expr, signed: bool) -> Result<Expr> {
        match expr.ty.kind() {
            Kind::Leaf(Leaf::Int) if signed => Ok(expr),
            Kind::Leaf(Leaf::Unsigned) if !signed => Ok(expr),
            _ if is_numeric(&expr.ty) || matches!(*expr.op, Op::Fail { .. }) => {
                self.convert(expr, &if signed { Type::int() } else { Type::unsigned() })
            }
            Kind::Leaf(Leaf::Pid) => self.convert(expr, &Type::unsigned()),
            _ => Err(Error::new(
                expr.span,
                format!("expected an integer, found a value of type `{}`", expr.ty),
            )),
        }
    }

    /// The position of a value among those of its type.
    pub(super) fn rank(&self, expr: Expr) -> Result<Expr> {
        let span = expr.span;
        match expr.ty.ranges() {
            [(Value::Int(0), _)] => Ok(expr),
            _ => self.apply(Type::unsigned(), Op::Rank(expr), span),
        }
    }
}

/// The type in which values of several types meet when their context names none. A declared type wins over
/// a built-in one, unless that would lose a value.
pub fn common_type<'a>(parts: impl Iterator<Item = (&'a Type, Option<&'a Value>)> + Clone) -> Option<Type> {
    let types = || parts.clone().map(|part| part.0);
    let best = types().find(|ty| !is_built_in(ty)).or(types().next())?;
    let fits = |(ty, constant): (&Type, Option<&Value>)| {
        ty.is(best) || constant.is_some_and(|value| best.contains(value))
    };
    Some(match types().all(is_numeric) && !parts.clone().all(fits) {
        true if types().any(is_signed) => Type::int(),
        true => Type::unsigned(),
        false => best.clone(),
    })
}
