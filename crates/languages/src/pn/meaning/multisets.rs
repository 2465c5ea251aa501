//! Operations on multisets.

use netfold_model::typed::{Bag, BagOp, Expr, Kind, Leaf, Op, Span, Type};

use super::conversion::common_type;
use super::operators::{beside, lacks_type};
use super::scope::is_built_in;
use super::{Elaborator, Term, Want, as_many, build};
use crate::pn::syntax::tree::{Form, Name, Tree};
use crate::pn::{Error, Result};

impl Elaborator<'_> {
    pub(super) fn add_up(&mut self, items: &[Tree], want: Want, span: Span) -> Result<Bag> {
        let parts = items.iter().map(|item| self.many(item, want)).collect::<Result<_>>()?;
        self.sum(parts, want, span)
    }

    pub(super) fn sum(&mut self, parts: Vec<Bag>, want: Want, span: Span) -> Result<Bag> {
        fn constant(part: &Bag) -> Option<&netfold_model::typed::Value> {
            match &*part.op {
                BagOp::Token(token) => token.as_const(),
                BagOp::Scale(_, tokens) => constant(tokens),
                _ => None,
            }
        }
        let typed = parts.iter().filter(|part| !build::is_empty(part)).map(|part| (&part.ty, constant(part)));
        let ty = common_type(typed).or(want.ty().cloned()).unwrap_or_else(Type::bool);
        let parts = parts.iter().map(|part| self.convert_tokens(part, &ty, span)).collect::<Result<_>>()?;
        Ok(build::sum(ty, parts))
    }

    /// `count#tokens`.
    pub(super) fn multiple(&mut self, count: &Tree, tokens: &Tree, want: Want) -> Result<Bag> {
        if let Form::Number(0) = count.form {
            return Err(Error::new(count.span, "a multiplicity of zero gives no token").help("write `empty`"));
        }
        let count = match self.one(count, want.loosely())? {
            truth if *truth.ty.kind() == Kind::Leaf(Leaf::Bool) => truth,
            number => self.integer(number, false)?,
        };
        Ok(build::scale(count, self.many(tokens, want)?))
    }

    pub(super) fn set_operator(
        &mut self,
        operator: &str,
        left: &Tree,
        right: &Tree,
        want: Want,
        span: Span,
    ) -> Result<Term> {
        let is_swapped = lacks_type(left) && !lacks_type(right);
        let (first, second) = if is_swapped { (right, left) } else { (left, right) };
        let first = self.term(first, want)?;
        let is_first_set = matches!(first, Term::Many(_));
        let first = as_many(first, span)?;
        let is_typed = is_first_set && !build::is_empty(&first);
        let hint = if is_typed && want.ty().is_none_or(is_built_in) { Want::Hint(&first.ty) } else { want };
        let second = self.term(second, if is_typed { beside(second, &first.ty, hint) } else { want })?;
        let is_second_set = matches!(second, Term::Many(_));
        let second = as_many(second, span)?;
        // The side that says most about its type gives it to the other.
        let firmness = |bag: &Bag, is_set| {
            (!build::is_empty(bag), matches!(*bag.op, BagOp::Place(_)), !is_built_in(&bag.ty), is_set)
        };
        let ty = if firmness(&first, is_first_set) > firmness(&second, is_second_set) {
            &first.ty
        } else {
            &second.ty
        };
        let (first, second) =
            (self.convert_tokens(&first, ty, span)?, self.convert_tokens(&second, ty, span)?);
        let (a, b) = if is_swapped { (second, first) } else { (first, second) };
        Ok(match operator {
            "minus" => Term::Many(Bag::new(a.ty.clone(), BagOp::Minus(a, b))),
            "intersect" => Term::Many(Bag::new(a.ty.clone(), BagOp::Intersect(a, b))),
            "subset" => Term::One(self.apply(Type::bool(), Op::Subset(a, b), span)?),
            _ => Term::One(self.apply(Type::bool(), Op::SameTokens(a, b), span)?),
        })
    }

    /// `subset` and both forms of `map`. Unless the multiplicity has a name, it carries over.
    pub(super) fn for_each(
        &mut self,
        is_filter: bool,
        count_name: Option<&Name>,
        value_name: &Name,
        source: &Tree,
        body: &Tree,
        want: Want,
    ) -> Result<Bag> {
        let source = self.many(source, want.loosely())?;
        let outer = self.locals.len();
        let count = match count_name {
            Some(name) => self.bind_local(name, Type::unsigned()),
            None => self.scope.fresh_local(),
        };
        let value = self.bind_local(value_name, source.ty.clone());
        let body = match is_filter {
            true => (self.truth(body, want.loosely()))
                .map(|test| build::scale(test, Bag::token(Expr::new(source.ty.clone(), Op::Local(value))))),
            false => self.many(body, want),
        };
        self.locals.truncate(outer);
        let body = if count_name.is_some() {
            body?
        } else {
            body?.times(Expr::new(Type::unsigned(), Op::Local(count)))
        };
        Ok(Bag::new(body.ty.clone(), BagOp::ForEach { source, value, count, body }))
    }
}
