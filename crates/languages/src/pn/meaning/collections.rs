//! Structures, unions, arrays and buffers.

use netfold_model::typed::{Arith, Compare, Discipline, Expr, Kind, Op, Span, Type};

use super::operators::beside;
use super::{Elaborator, Term, Want, as_one};
use crate::pn::syntax::tree::{Name, Tree};
use crate::pn::{Error, Result};

/// A buffer, and the index written after it.
fn buffer_and_index(term: Term, span: Span) -> Result<(Expr, Expr)> {
    match term {
        Term::Position(buffer, index) => Ok((buffer, index)),
        term => match as_one(term, span)? {
            buffer if matches!(buffer.ty.kind(), Kind::Buffer { .. }) => Ok((buffer, Expr::unsigned(0))),
            other => Err(mismatch("a queue or stack", &other)),
        },
    }
}

fn mismatch(wanted: &str, found: &Expr) -> Error {
    Error::new(found.span, format!("expected {wanted}, found a value of type `{}`", found.ty))
}

impl Elaborator<'_> {
    fn component(&self, ty: &Type, name: &Name) -> Result<usize> {
        let names = || ty.components().iter().map(|component| component.name.as_str());
        names().position(|known| known == name.text).ok_or_else(|| {
            let error = self.scope.unknown("component", name, names());
            Error {
                message: format!("the type `{ty}` has no component `{}`", name.text),
                span: name.span,
                ..error
            }
        })
    }

    pub(super) fn braces(&mut self, items: &[(Option<Name>, Tree)], want: Want, span: Span) -> Result<Expr> {
        let Some(ty) = want.ty().filter(|ty| !matches!(ty.kind(), Kind::Leaf(_) | Kind::Union(_))) else {
            let context = want.ty().map(|ty| format!("; the context asks for `{ty}`")).unwrap_or_default();
            let error = Error::new(span, format!("the type of these braces is not known{context}"));
            return Err(error.help("name it, as in `is pair { 1, 2 }`"));
        };
        let is_buffer = matches!(ty.kind(), Kind::Buffer { .. });
        if items.len() > ty.length() || (items.len() < ty.length() && !is_buffer) {
            let most = if is_buffer { "at most " } else { "" };
            return Err(Error::new(
                span,
                format!("the type `{ty}` has {most}{} items, not {}", ty.length(), items.len()),
            ));
        }
        let mut values = Vec::with_capacity(items.len());
        for (at, (name, item)) in items.iter().enumerate() {
            if let Some(name) = name
                && self.component(ty, name)? != at
            {
                let error = Error::new(
                    name.span,
                    format!("expected the component `{}` here", ty.components()[at].name),
                );
                return Err(error.help("components come in the order of their declaration"));
            }
            values.push(self.one(item, Want::Exactly(ty.part(at)))?);
        }
        self.apply(ty.clone(), Op::Make(values), span)
    }

    pub(super) fn variant(&mut self, name: &Name, payload: &Tree, want: Want, span: Span) -> Result<Expr> {
        let Some(ty) = want.ty().filter(|ty| matches!(ty.kind(), Kind::Union(_))) else {
            let error = Error::new(span, "`=` makes a union, and the context does not ask for one");
            return Err(error.help("compare with `==`, or name the union, as in `is message (data = 1)`"));
        };
        let tag = self.component(ty, name)?;
        let payload = self.one(payload, Want::Exactly(ty.part(tag)))?;
        self.apply(ty.clone(), Op::Variant(tag, payload), span)
    }

    pub(super) fn is_active(&mut self, union: &Tree, name: &Name, want: Want, span: Span) -> Result<Expr> {
        let union = self.one(union, want)?;
        let Kind::Union(_) = union.ty.kind() else { return Err(mismatch("a union", &union)) };
        let wanted = Expr::unsigned(self.component(&union.ty, name)? as u32);
        let tag = self.apply(Type::unsigned(), Op::Tag(union), span)?;
        self.apply(Type::bool(), Op::Compare(Compare::Eq, tag, wanted), span)
    }

    pub(super) fn field(&mut self, whole: &Tree, name: &Name, want: Want, span: Span) -> Result<Expr> {
        let whole = self.one(whole, want)?;
        let at = self.component(&whole.ty, name)?;
        let ty = whole.ty.part(at).clone();
        let is_union = matches!(whole.ty.kind(), Kind::Union(_));
        self.apply(ty, if is_union { Op::Payload(whole, at) } else { Op::Field(whole, at) }, span)
    }

    pub(super) fn with_field(
        &mut self,
        whole: &Tree,
        name: &Name,
        value: &Tree,
        want: Want,
        span: Span,
    ) -> Result<Expr> {
        let whole = self.one(whole, want)?;
        let ty = &whole.ty;
        let Kind::Struct(_) = ty.kind() else { return Err(mismatch("a structure", &whole)) };
        let changed = self.component(ty, name)?;
        let field = |at: usize| match at == changed {
            true => self.one(value, Want::Exactly(ty.part(at))),
            false => self.apply(ty.part(at).clone(), Op::Field(whole.clone(), at), span),
        };
        let fields = (0..ty.length()).map(field).collect::<Result<_>>()?;
        self.apply(ty.clone(), Op::Make(fields), span)
    }

    fn array_position(&mut self, array: &Expr, index: &Tree) -> Result<Expr> {
        let Kind::Array { index: ty, .. } = array.ty.kind() else { return Err(mismatch("an array", array)) };
        let index = self.one(index, Want::Exactly(ty))?;
        self.rank(index)
    }

    pub(super) fn count(&mut self, tree: &Tree, want: Want) -> Result<Expr> {
        let count = self.one(tree, want)?;
        self.integer(count, false)
    }

    pub(super) fn index(&mut self, list: &Tree, index: &Tree, want: Want, span: Span) -> Result<Term> {
        let list = self.one(list, want)?;
        if let Kind::Buffer { .. } = list.ty.kind() {
            return Ok(Term::Position(list, self.count(index, want)?));
        }
        let position = self.array_position(&list, index)?;
        self.apply(list.ty.part(0).clone(), Op::Item(list, position), span).map(Term::One)
    }

    pub(super) fn with_item(
        &mut self,
        array: &Tree,
        index: &Tree,
        value: &Tree,
        want: Want,
        span: Span,
    ) -> Result<Expr> {
        let array = self.one(array, want)?;
        let position = self.array_position(&array, index)?;
        let value = self.one(value, Want::Exactly(array.ty.part(0)))?;
        self.apply(array.ty.clone(), Op::Replace(array, position, value), span)
    }

    pub(super) fn rotate(
        &mut self,
        array: Expr,
        amount: &Tree,
        is_left: bool,
        want: Want,
        span: Span,
    ) -> Result<Expr> {
        let mut amount = self.count(amount, want)?;
        if !is_left {
            let length = Expr::unsigned(array.ty.length() as u32);
            amount = self.apply(Type::unsigned(), Op::Arith(Arith::Rem, amount, length.clone()), span)?;
            amount = self.apply(Type::unsigned(), Op::Arith(Arith::Sub, length, amount), span)?;
        }
        self.apply(array.ty.clone(), Op::Rotate(array, amount), span)
    }

    /// `-q` removes, `*q` peeks, `/q` counts the items and `%q` the free room.
    pub(super) fn buffer_prefix(&mut self, operator: &str, operand: Term, span: Span) -> Result<Expr> {
        let (buffer, index) = buffer_and_index(operand, span)?;
        let ty = buffer.ty.clone();
        match operator {
            "-" => self.apply(ty, Op::Remove(buffer, index, Expr::unsigned(1)), span),
            "*" => self.apply(ty.part(0).clone(), Op::Item(buffer, index), span),
            "/" => self.apply(Type::unsigned(), Op::Length(buffer), span),
            _ => {
                let length = self.apply(Type::unsigned(), Op::Length(buffer), span)?;
                self.apply(
                    Type::unsigned(),
                    Op::Arith(Arith::Sub, Expr::unsigned(ty.length() as u32), length),
                    span,
                )
            }
        }
    }

    /// The index of a queue counts from its tail here.
    pub(super) fn insert(&mut self, buffer: Term, item: &Tree, want: Want, span: Span) -> Result<Expr> {
        let (buffer, mut position) = buffer_and_index(buffer, span)?;
        let ty = buffer.ty.clone();
        let item = self.one(item, beside(item, ty.part(0), want))?;
        let item = self.convert(item, ty.part(0))?;
        if let Kind::Buffer { discipline: Discipline::Queue, .. } = ty.kind() {
            let length = self.apply(Type::unsigned(), Op::Length(buffer.clone()), span)?;
            position = match position == Expr::unsigned(0) {
                true => length,
                false => self.apply(Type::int(), Op::Arith(Arith::Sub, length, position), span)?,
            };
        }
        self.apply(ty, Op::Insert(buffer, position, item), span)
    }

    pub(super) fn remove(&mut self, buffer: Term, count: &Tree, want: Want, span: Span) -> Result<Expr> {
        let (buffer, position) = buffer_and_index(buffer, span)?;
        let count = self.count(count, want)?;
        self.apply(buffer.ty.clone(), Op::Remove(buffer, position, count), span)
    }
}
