//! Type definitions.

use foldhash::HashSet;
use netfold_model::typed::{Component, Evaluator, Kind, Leaf, Span, Type, Value};

use super::conversion::is_numeric;
use super::operators::require_order;
use super::{Elaborator, Want, as_one};
use crate::pn::syntax::tree::{Constraint, Name, Range, Tree, TypeForm, TypeTree};
use crate::pn::{Error, Result};

/// The most leaves in one value of a type.
const MAX_WIDTH: usize = 1 << 20;
const MAX_TYPE_DEPTH: usize = 100;

/// The parts in the largest value of a type. Stops early once a limit is passed.
fn width(ty: &Type, depth: usize) -> usize {
    let mut sum = 1usize;
    match ty.kind() {
        _ if depth > MAX_TYPE_DEPTH => return usize::MAX,
        Kind::Leaf(_) => {}
        Kind::Array { item, .. } | Kind::Buffer { item, .. } => {
            sum = width(item, depth + 1).saturating_mul(ty.length())
        }
        Kind::Struct(parts) | Kind::Union(parts) => {
            for part in parts {
                sum = if sum > MAX_WIDTH { sum } else { sum.saturating_add(width(&part.ty, depth + 1)) };
            }
        }
    }
    sum
}

fn too_large(span: Span) -> Error {
    Error::new(
        span,
        format!(
            "a value of this type has more than {MAX_WIDTH} parts, or nests more than {MAX_TYPE_DEPTH} deep"
        ),
    )
}

fn require_distinct<'a>(what: &str, mut names: impl Iterator<Item = &'a Name>) -> Result<()> {
    let mut seen = HashSet::default();
    names.find(|name| !seen.insert(&name.text)).map_or(Ok(()), |name| Err(Error::declared_twice(what, name)))
}

impl Elaborator<'_> {
    pub(super) fn ty(&mut self, tree: &TypeTree) -> Result<Type> {
        let kind = match &tree.form {
            TypeForm::Named(name) => return self.scope.ty(self.module, name),
            TypeForm::Id(size) => return Ok(Type::leaf(Leaf::Id, 0, self.size(size)? - 1)),
            TypeForm::Enum(items) => return self.enumeration(items, tree.span),
            TypeForm::Constrained(base, constraint) => {
                let base = self.ty(base)?;
                return self.constrain(&base, constraint);
            }
            TypeForm::Union(parts) if parts.is_empty() => {
                return Err(Error::new(tree.span, "a union needs a component"));
            }
            TypeForm::Union(parts) => Kind::Union(self.components(parts)?),
            TypeForm::Struct(parts) => Kind::Struct(self.components(parts)?),
            TypeForm::Array(item, index) => {
                let (item, index) = (self.ty(item)?, self.ty(index)?);
                index
                    .count()
                    .filter(|&count| count <= MAX_WIDTH as u128)
                    .ok_or_else(|| too_large(tree.span))?;
                Kind::Array { item, index }
            }
            TypeForm::Buffer(item, discipline, capacity) => {
                let (item, capacity) = (self.ty(item)?, self.size(capacity)? as usize);
                if capacity > MAX_WIDTH {
                    return Err(too_large(tree.span));
                }
                Kind::Buffer { item, capacity, discipline: *discipline }
            }
        };
        let ty = Type::composite(kind);
        if width(&ty, 0) > MAX_WIDTH { Err(too_large(tree.span)) } else { Ok(ty) }
    }

    fn components(&mut self, parts: &[(TypeTree, Name)]) -> Result<Vec<Component>> {
        require_distinct("component", parts.iter().map(|part| &part.1))?;
        parts.iter().map(|(ty, name)| Ok(Component { name: name.text.clone(), ty: self.ty(ty)? })).collect()
    }

    /// An enumeration has every integer from its least constant to its greatest.
    fn enumeration(&mut self, items: &[(Name, Option<Tree>)], span: Span) -> Result<Type> {
        require_distinct("constant", items.iter().map(|item| &item.0))?;
        let mut constants: Vec<(String, i64)> = Vec::new();
        for (name, number) in items {
            let next = constants.last().map_or(0, |last| last.1 + 1);
            constants
                .push((name.text.clone(), number.as_ref().map_or(Ok(next), |number| self.number(number))?));
        }
        let numbers = || constants.iter().map(|constant| constant.1);
        let (low, high) = numbers()
            .min()
            .zip(numbers().max())
            .ok_or(Error::new(span, "an enumeration needs a constant"))?;
        Ok(Type::leaf(Leaf::Enum(constants), low, high))
    }

    pub(super) fn constrain(&mut self, base: &Type, constraint: &Constraint) -> Result<Type> {
        require_order(base, constraint.span)?;
        // A bound need not be a value of a leaf type that is already constrained.
        let whole = match base.kind() {
            Kind::Leaf(Leaf::Int) => Type::int(),
            Kind::Leaf(leaf) => Type::leaf(leaf.clone(), base.first().int().min(0), u32::MAX.into()),
            _ => base.clone(),
        };
        let whole = if *base.kind() == Kind::Leaf(Leaf::Unsigned) { Type::unsigned() } else { whole };
        let mut ranges = Vec::new();
        for range in &constraint.ranges {
            let mut bound = |tree: &Tree| Ok::<_, Error>(self.constant(tree, Want::Exactly(&whole))?.0);
            ranges.push(match range {
                Range::One(only) => bound(only).map(|value| (value.clone(), value))?,
                Range::Between(low, high) => {
                    let low = low.as_ref().map_or(Ok(whole.first()), &mut bound)?;
                    let high = high.as_ref().map_or(Ok(whole.last()), &mut bound)?;
                    if low <= high { (low, high) } else { (high, low) }
                }
            });
        }
        base.constrained(&ranges)
            .ok_or_else(|| Error::new(constraint.span, "this constraint leaves no value"))
    }

    fn constant(&mut self, tree: &Tree, want: Want) -> Result<(Value, Type)> {
        let expr = as_one(self.whole(tree, want)?, tree.span)?;
        let value =
            Evaluator::default().value(&expr).map_err(|_| Error::new(tree.span, "expected a constant"))?;
        Ok((value, expr.ty))
    }

    fn number(&mut self, tree: &Tree) -> Result<i64> {
        match self.constant(tree, Want::Anything)? {
            (value, ty) if is_numeric(&ty) => Ok(value.int()),
            (_, ty) => Err(Error::new(tree.span, format!("expected a number, found a value of type `{ty}`"))),
        }
    }

    fn size(&mut self, tree: &Tree) -> Result<i64> {
        Some(self.number(tree)?)
            .filter(|&size| size > 0)
            .ok_or_else(|| Error::new(tree.span, "this size must be at least 1"))
    }
}
