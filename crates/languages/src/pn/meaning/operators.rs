//! Arithmetic, comparison, logic and selection.

use netfold_model::typed::{Arith, Bag, Compare, Expr, Kind, Leaf, Op, Span, Type, Value};

use super::conversion::{common_type, is_numeric, is_signed};
use super::{Elaborator, Term, Want, as_many, as_one, build, names, temporal};
use crate::pn::syntax::tree::{Form, Name, Tree};
use crate::pn::{Error, Result};

/// Refuses a type with identifiers in it, which have no order.
pub fn require_order(ty: &Type, span: Span) -> Result<()> {
    fn is_ordered(ty: &Type) -> bool {
        match ty.kind() {
            Kind::Leaf(leaf) => !matches!(leaf, Leaf::Id | Leaf::Pid),
            Kind::Struct(parts) | Kind::Union(parts) => parts.iter().all(|part| is_ordered(&part.ty)),
            Kind::Array { item, .. } | Kind::Buffer { item, .. } => is_ordered(item),
        }
    }
    let error = || {
        Error::new(span, format!("the type `{ty}` has no order")).help(if ty.has_pids() {
            super::threads::OPAQUE
        } else {
            "identifiers are only compared with `==` and `!=`"
        })
    };
    if is_ordered(ty) { Ok(()) } else { Err(error()) }
}

/// Whether an expression takes its type from its context, so that the operand beside it can lend one.
pub fn lacks_type(tree: &Tree) -> bool {
    matches!(tree.form, Form::Name(_) | Form::Braces(_) | Form::Variant(..) | Form::Indexed { .. })
}

/// The context for an operand beside one of type `partner`.
pub fn beside<'a>(tree: &Tree, partner: &'a Type, want: Want<'a>) -> Want<'a> {
    let is_constant_of =
        |ty| matches!(&tree.form, Form::Name(name) if names::constants(ty).iter().any(|c| c.0 == name.text));
    let is_partners = lacks_type(tree) && (is_constant_of(Some(partner)) || !is_constant_of(want.ty()));
    if is_partners { Want::Hint(partner) } else { want }
}

impl Elaborator<'_> {
    pub(super) fn type_constant(&self, operator: &str, name: &Name) -> Result<Expr> {
        let ty = self.scope.ty(self.module, name)?;
        if operator == "#" {
            let count = ty.count().and_then(|count| u32::try_from(count).ok());
            return count.map(Expr::unsigned).ok_or_else(|| {
                Error::new(name.span, format!("`{ty}` has too many values to count in 32 bits"))
            });
        }
        require_order(&ty, name.span)?;
        let value = if operator == "<" { ty.first() } else { ty.last() };
        Ok(Expr::constant(ty, value))
    }

    pub(super) fn prefix(&mut self, operator: &str, tree: &Tree, want: Want, span: Span) -> Result<Term> {
        let (ty, op) = match operator {
            "!" => {
                return Ok(match self.condition(tree, want)? {
                    Term::One(operand) => Term::One(build::not(operand).at(span)),
                    formula => Term::Temporal(!temporal::lift(formula)),
                });
            }
            "atom" => match self.term(tree, want)? {
                Term::One(operand) if matches!(*operand.op, Op::And(_)) => {
                    (Type::bool(), Op::Or(vec![operand]))
                }
                term => return Ok(term),
            },
            "cardinality" => (Type::unsigned(), Op::Cardinality(self.many(tree, want)?)),
            "min" => (Type::unsigned(), Op::LeastCount(self.many(tree, want)?)),
            "max" => (Type::unsigned(), Op::GreatestCount(self.many(tree, want)?)),
            "+" | "|" => {
                let operand = self.one(tree, want)?;
                require_order(&operand.ty, tree.span)?;
                (
                    operand.ty.clone(),
                    if operator == "+" { Op::Successor(operand) } else { Op::Predecessor(operand) },
                )
            }
            "~" => {
                let operand = self.one(tree, want)?;
                let signed = is_signed(&operand.ty);
                let ones = if signed {
                    Expr::constant(Type::int(), Value::Int(-1))
                } else {
                    Expr::unsigned(u32::MAX)
                };
                let operand = self.integer(operand, signed)?;
                (operand.ty.clone(), Op::Arith(Arith::Sub, ones, operand))
            }
            "-" | "*" | "/" | "%" => match self.term(tree, want)? {
                Term::One(operand) if operator == "-" && is_numeric(&operand.ty) => {
                    (Type::int(), Op::Arith(Arith::Sub, Expr::constant(Type::int(), Value::Int(0)), operand))
                }
                buffer => return self.buffer_prefix(operator, buffer, span).map(Term::One),
            },
            _ => {
                return Ok(Term::Temporal(temporal::prefix(
                    operator,
                    temporal::lift(self.condition(tree, want)?),
                )));
            }
        };
        self.apply(ty, op, span).map(Term::One)
    }

    pub(super) fn infix(
        &mut self,
        operator: &str,
        left: &Tree,
        right: &Tree,
        want: Want,
        span: Span,
    ) -> Result<Term> {
        let arith = match operator {
            "==" => return self.comparison(Compare::Eq, left, right, want, span),
            "!=" => return self.comparison(Compare::Ne, left, right, want, span),
            "<" => return self.comparison(Compare::Lt, left, right, want, span),
            "<=" => return self.comparison(Compare::Le, left, right, want, span),
            ">" => return self.comparison(Compare::Gt, left, right, want, span),
            ">=" => return self.comparison(Compare::Ge, left, right, want, span),
            "subset" | "equals" | "minus" | "intersect" => {
                return self.set_operator(operator, left, right, want, span);
            }
            "+" => Arith::Add,
            "-" => Arith::Sub,
            "*" => Arith::Mul,
            "/" => Arith::Div,
            "%" => Arith::Rem,
            "&" => Arith::And,
            "|" => Arith::Or,
            "^" => Arith::Xor,
            "<<" => Arith::Shl,
            ">>" => Arith::Shr,
            _ => {
                let term = temporal::infix(
                    operator,
                    self.condition(left, want)?,
                    self.condition(right, want)?,
                    span,
                );
                // Some operators copy their operands.
                if matches!(term, Term::Temporal(_)) {
                    self.measure(&term, span)?;
                }
                return Ok(term);
            }
        };
        let expr = match self.term(left, want)? {
            Term::One(array)
                if matches!((array.ty.kind(), arith), (Kind::Array { .. }, Arith::Shl | Arith::Shr)) =>
            {
                self.rotate(array, right, arith == Arith::Shl, want, span)?
            }
            Term::One(left)
                if !matches!((left.ty.kind(), arith), (Kind::Buffer { .. }, Arith::Add | Arith::Sub)) =>
            {
                let signed = is_signed(&left.ty);
                let ty = if signed { Type::int() } else { Type::unsigned() };
                let (left, right) = (self.integer(left, signed)?, self.one(right, want)?);
                let right = self.integer(right, signed)?;
                self.apply(ty, Op::Arith(arith, left, right), span)?
            }
            buffer if arith == Arith::Add => self.insert(buffer, right, want, span)?,
            buffer if arith == Arith::Sub => self.remove(buffer, right, want, span)?,
            other => as_one(other, left.span)?,
        };
        Ok(Term::One(expr))
    }

    fn comparison(
        &mut self,
        relation: Compare,
        left: &Tree,
        right: &Tree,
        want: Want,
        span: Span,
    ) -> Result<Term> {
        let mut a = self.one(left, want)?;
        let is_literal = matches!(left.form, Form::Number(_));
        let mut b = self.one(right, if is_literal { want } else { beside(right, &a.ty, want) })?;
        let is_open = |expr: &Expr| matches!(*expr.op, Op::Const(_) | Op::Fail { .. });
        let are_numbers = is_numeric(&a.ty) && is_numeric(&b.ty);
        let is_either_open = is_open(&a) || is_open(&b);
        if are_numbers
            && (self.is_property || (is_open(&a) && is_open(&b)) || (is_either_open && self.is_expanding()))
        {
            // The integers are compared as they are.
        } else if is_open(&b) {
            b = self.convert(b, &a.ty)?;
        } else if is_open(&a) {
            a = self.convert(a, &b.ty)?;
        } else if !a.ty.is(&b.ty) {
            let error = Error::new(
                span,
                format!("cannot compare a value of type `{}` with one of type `{}`", a.ty, b.ty),
            );
            return Err(error.help(match are_numbers {
                true => "arithmetic gives plain `int` or `unsigned`; convert one side, as in `is unsigned x`",
                false => "convert one side with `is TYPE value`",
            }));
        }
        if !matches!(relation, Compare::Eq | Compare::Ne) {
            require_order(&a.ty, span)?;
        }
        self.apply(Type::bool(), Op::Compare(relation, a, b), span).map(Term::One)
    }

    /// The branches are written from the selector's greatest value down.
    pub(super) fn select(
        &mut self,
        selector: &Tree,
        branches: &[Tree],
        want: Want,
        span: Span,
    ) -> Result<Term> {
        let selector = self.one(selector, want.loosely())?;
        if selector.ty.count() != Some(branches.len() as u128) {
            let count = selector.ty.count().map_or("too many".to_owned(), |count| count.to_string());
            let message = format!(
                "the type `{}` has {count} values, but there are {} branches",
                selector.ty,
                branches.len()
            );
            return Err(
                Error::new(span, message).help("`?` needs one branch for each value, from the greatest down")
            );
        }
        let position = self.rank(selector)?;
        let was_branch = std::mem::replace(&mut self.is_branch, true);
        let terms = branches.iter().map(|branch| self.term(branch, want)).collect::<Result<Vec<_>>>();
        self.is_branch = was_branch;
        let mut terms = terms?;
        terms.reverse();
        if terms.iter().any(|term| matches!(term, Term::Many(_))) {
            let chosen = |(at, term)| -> Result<Bag> {
                let test = Op::Compare(Compare::Eq, position.clone(), Expr::unsigned(at));
                Ok(build::scale(build::fold(Type::bool(), test, span), as_many(term, span)?))
            };
            return self
                .sum((0..).zip(terms).map(chosen).collect::<Result<_>>()?, want, span)
                .map(Term::Many);
        }
        let values = terms.into_iter().map(|term| as_one(term, span)).collect::<Result<Vec<_>>>()?;
        let typed = values.iter().filter(|value| !matches!(*value.op, Op::Fail { .. }));
        let ty = common_type(typed.map(|value| (&value.ty, value.as_const())))
            .unwrap_or_else(|| values[0].ty.clone());
        let values = values.into_iter().map(|value| self.convert(value, &ty)).collect::<Result<_>>()?;
        self.apply(ty, Op::Select(position, values), span).map(Term::One)
    }
}
