//! Connectives and temporal operators, and the step from expressions to the atoms of a formula.

use std::sync::Arc;

use netfold_model::typed::{Arith, BagOp, Compare, Expr, Op, Span, Type};
use netfold_model::{Atom, Formula, Linear, PlaceId};

use super::scope::is_built_in;
use super::{Elaborator, Term, Want, build};
use crate::pn::Result;
use crate::pn::syntax::tree::Tree;

impl Elaborator<'_> {
    /// A whole formula.
    pub fn formula(&mut self, tree: &Tree) -> Result<Formula> {
        let term = self.condition(tree, Want::Anything)?;
        self.measure(&term, tree.span)?;
        Ok(lift(term))
    }
}

/// A condition as a formula. Comparisons of token counts become the atoms that every engine knows. Anything
/// else stays one test, whose operands are then evaluated only as far as they are needed.
pub(super) fn lift(condition: Term) -> Formula {
    match condition {
        Term::Temporal(formula) => formula,
        Term::One(test) => about_counts(&test).unwrap_or_else(|| Formula::Atom(Atom::Test(Arc::new(test)))),
        _ => unreachable!("a condition is a truth value or a formula"),
    }
}

fn about_counts(test: &Expr) -> Option<Formula> {
    let each = |parts: &[Expr]| parts.iter().map(about_counts).collect::<Option<_>>();
    Some(match &*test.op {
        Op::Const(truth) => Formula::Const(truth.int() != 0),
        Op::Not(inner) => !about_counts(inner)?,
        Op::And(parts) => Formula::And(each(parts)?),
        Op::Or(parts) => Formula::Or(each(parts)?),
        Op::Compare(relation, left, right) => {
            let mut terms = Vec::new();
            let limit = -add_counts(left, 1, &mut terms)?.checked_add(add_counts(right, -1, &mut terms)?)?;
            let sum = Linear::new(terms)?;
            let at_most = |limit| Formula::at_most(sum.clone(), limit);
            let limit = i128::from(limit);
            match relation {
                Compare::Le => at_most(limit),
                Compare::Lt => at_most(limit - 1),
                Compare::Gt => !at_most(limit),
                Compare::Ge => !at_most(limit - 1),
                Compare::Eq => Formula::And(vec![at_most(limit), !at_most(limit - 1)]),
                Compare::Ne => Formula::Or(vec![!at_most(limit), at_most(limit - 1)]),
            }
        }
        _ => return None,
    })
}

/// Adds the token counts of a linear expression, times a factor, to `terms`, and gives its constant part.
pub fn add_counts(expr: &Expr, factor: i64, terms: &mut Vec<(PlaceId, i64)>) -> Option<i64> {
    let number = |expr: &Expr| {
        expr.as_const().filter(|value| value.items().is_empty()).and_then(|value| match value {
            netfold_model::typed::Value::Int(number) => Some(*number),
            _ => None,
        })
    };
    match &*expr.op {
        Op::Const(_) => number(expr)?.checked_mul(factor).filter(|product| product.unsigned_abs() < 1 << 62),
        Op::Cardinality(tokens) if let BagOp::Place(place) = *tokens.op => {
            terms.push((place, factor));
            Some(0)
        }
        _ if !is_built_in(&expr.ty) || expr.ty.count() < Type::unsigned().count() => None,
        Op::Check(inner) => add_counts(inner, factor, terms),
        Op::Arith(Arith::Shl, inner, amount) if number(amount) == Some(0) => add_counts(inner, factor, terms),
        Op::Arith(op @ (Arith::Add | Arith::Sub), a, b) => {
            let sign = if *op == Arith::Add { 1 } else { -1 };
            add_counts(a, factor, terms)?.checked_add(add_counts(b, factor.checked_mul(sign)?, terms)?)
        }
        Op::Arith(Arith::Mul, a, b) => {
            let (weight, inner) =
                number(a).map(|weight| (weight, b)).or(number(b).map(|weight| (weight, a)))?;
            add_counts(inner, factor.checked_mul(weight)?, terms)
        }
        _ => None,
    }
}

/// Joins conditions with `&&` or `||`.
pub(super) fn connect(operator: &str, operands: Vec<Term>, span: Span) -> Term {
    let tests =
        operands.iter().map(|term| if let Term::One(test) = term { Some(test.clone()) } else { None });
    if let Some(tests) = tests.collect() {
        return Term::One(build::fold(
            Type::bool(),
            if operator == "&&" { Op::And(tests) } else { Op::Or(tests) },
            span,
        ));
    }
    let parts = operands.into_iter().map(lift).collect();
    Term::Temporal(if operator == "&&" { Formula::And(parts) } else { Formula::Or(parts) })
}

pub(super) fn prefix(operator: &str, operand: Formula) -> Formula {
    use Formula::*;
    match (operator, operand) {
        ("()" | "X", operand) => Next(Box::new(operand)),
        ("<>" | "F", operand) => Finally(Box::new(operand)),
        ("[]" | "G", operand) => Globally(Box::new(operand)),
        // A release is a negated until, and CTL wants its quantifier right above the until.
        ("E", Not(path)) => !All(path),
        ("A", Not(path)) => !Exists(path),
        ("E", path) => Exists(Box::new(path)),
        ("A", path) => All(Box::new(path)),
        (pair, operand) => prefix(&pair[..1], prefix(&pair[1..], operand)),
    }
}

pub(super) fn infix(operator: &str, left: Term, right: Term, span: Span) -> Term {
    use Formula::*;
    if let (Term::One(a), Term::One(b)) = (&left, &right) {
        let (a, b) = (a.clone(), b.clone());
        let op = match operator {
            "=>" | "->" => Some(Op::Or(vec![build::not(a), b])),
            "<=>" | "<->" => Some(Op::Compare(Compare::Eq, a, b)),
            "^^" => Some(Op::Compare(Compare::Ne, a, b)),
            _ => None,
        };
        if let Some(op) = op {
            return Term::One(build::fold(Type::bool(), op, span));
        }
    }
    let until = |a, b| Until(Box::new(a), Box::new(b));
    let same = |a: Formula, b: Formula| Or(vec![And(vec![a.clone(), b.clone()]), And(vec![!a, !b])]);
    let (a, b) = (lift(left), lift(right));
    Term::Temporal(match operator {
        "=>" | "->" => Or(vec![!a, b]),
        "<=>" | "<->" => same(a, b),
        "^^" => same(a, !b),
        "until" | "U" => until(a, b),
        "release" | "R" => !until(!a, !b),
        _ => !until(!b.clone(), And(vec![!a, !b])),
    })
}
