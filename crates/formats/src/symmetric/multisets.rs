//! Terms that give multisets, and tuples, which give one if a component does.

use netfold_model::typed::{Bag, BagOp, Compare, Evaluator, Expr, LocalId, Multiset, Node, Op, Type, Value};

use super::sorts;
use super::terms::{Term, Terms, operands};
use crate::Result;
use crate::xml::Element;

/// A tuple of constant multisets and variables is spelt out token by token up to this size, since only single
/// tokens bind variables. A larger one stays a loop.
const MAX_SPELT_OUT: usize = 1024;

/// Each of these values once.
pub fn values_once(ty: &Type, values: impl Iterator<Item = Value>) -> Bag {
    let tokens = Multiset::new(values.map(|value| (value, 1))).expect("single tokens do not overflow");
    Bag::new(ty.clone(), BagOp::Const(tokens))
}

impl<'a> Terms<'a> {
    /// The inscription of an arc.
    pub fn tokens(&mut self, element: &'a Element<'a>, sort: &Type) -> Result<Bag> {
        let tokens = self.bag(element, Some(sort))?;
        if Node::Bag(&tokens).variables().is_empty() {
            return Ok(Bag::new(sort.clone(), BagOp::Const(evaluate(element, &tokens)?)));
        }
        Ok(tokens)
    }

    /// An initial marking.
    pub fn constant_tokens(mut self, element: &'a Element<'a>, sort: &Type) -> Result<Multiset> {
        let tokens = self.bag(element, Some(sort))?;
        match self.into_variables().first() {
            Some(variable) => {
                Err(element.error(format!("a marking cannot hold the variable `{}`", variable.name)))
            }
            None => evaluate(element, &tokens),
        }
    }

    fn bag(&mut self, element: &'a Element<'a>, sort: Option<&Type>) -> Result<Bag> {
        self.term(element, sort).map(Term::into_bag)
    }

    /// The sum of some terms, which are of one sort.
    fn sum(&mut self, terms: &[&'a Element<'a>], sort: Option<&Type>) -> Result<Bag> {
        let first = self.bag(terms[0], sort)?;
        if terms.len() == 1 {
            return Ok(first);
        }
        let (sort, mut parts) = (first.ty.clone(), vec![first]);
        for term in &terms[1..] {
            parts.push(self.bag(term, Some(&sort))?);
        }
        Ok(Bag::new(sort, BagOp::Sum(parts)))
    }

    pub fn multiset(&mut self, element: &'a Element<'a>, sort: Option<&Type>) -> Result<Bag> {
        match element.name {
            "all" | "empty" => {
                let ty = self.declarations.sort(element.only_child()?)?;
                let count = if element.name == "all" { size(&ty) } else { 0 };
                self.grow(element, count)?;
                Ok(values_once(&ty, ty.values().take(count)))
            }
            "add" => self.sum(&operands(element, 1..)?, sort),
            "subtract" => {
                let operands = operands(element, 2..)?;
                let whole = self.bag(operands[0], sort)?;
                let removed = self.sum(&operands[1..], Some(&whole.ty))?;
                Ok(Bag::new(whole.ty.clone(), BagOp::Minus(whole, removed)))
            }
            // Some contest models leave out a multiplicity of one, or give several terms one multiplicity.
            _ => match &operands(element, 1..)?[..] {
                [only] => self.bag(only, sort),
                operands => {
                    let (count, tokens) = (self.number(operands[0])?, self.sum(&operands[1..], sort)?);
                    Ok(if count == Expr::unsigned(1) { tokens } else { tokens.times(count) })
                }
            },
        }
    }

    /// An operator that takes a multiset and gives a number or a truth value.
    pub fn measure(&mut self, element: &'a Element<'a>) -> Result<Expr> {
        let operands = operands(element, if element.name == "cardinality" { 1..=1 } else { 2..=2 })?;
        let whole = self.bag(operands[0], None)?;
        let count = |tokens| Expr::new(Type::unsigned(), Op::Cardinality(tokens));
        Ok(match element.name {
            "cardinality" => count(whole),
            "contains" => Expr::new(Type::bool(), Op::Subset(self.bag(operands[1], Some(&whole.ty))?, whole)),
            _ => {
                let wanted = self.value(operands[1], Some(&whole.ty))?;
                count(for_each(whole, 0, |value| {
                    Bag::token(value.clone()).times(Expr::compare(Compare::Eq, value, wanted))
                }))
            }
        })
    }

    pub fn tuple(&mut self, element: &'a Element<'a>, sort: Option<&Type>) -> Result<Term> {
        let operands = operands(element, ..=sorts::MAX_WIDTH)?;
        if let [only] = operands[..] {
            return self.term(only, sort);
        }
        let sort = sort.filter(|sort| sort.components().len() == operands.len());
        let mut parts = Vec::new();
        for (at, operand) in operands.into_iter().enumerate() {
            parts.push(self.bag(operand, sort.map(|sort| sort.part(at)))?);
        }
        let ty = sort
            .cloned()
            .unwrap_or_else(|| sorts::product(parts.iter().map(|part| part.ty.clone()).collect()));
        let size = parts.iter().map(most_values).fold(1, usize::saturating_mul);
        self.grow(element, size)?;
        let has_variables = parts.iter().any(|part| !Node::Bag(part).variables().is_empty());
        let product = Product { ty, parts: &parts, spells_out: has_variables && size <= MAX_SPELT_OUT };
        let tokens = product.after(&[]);
        Ok(match &*tokens.op {
            BagOp::Token(token) => Term::One(token.clone()),
            _ => Term::Many(tokens),
        })
    }
}

fn size(ty: &Type) -> usize {
    ty.count().and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX)
}

fn most_values(bag: &Bag) -> usize {
    match &*bag.op {
        BagOp::Const(tokens) => tokens.entries().len(),
        BagOp::Sum(parts) => parts.iter().map(most_values).fold(0, usize::saturating_add),
        BagOp::Scale(_, inner) | BagOp::Minus(inner, _) => most_values(inner),
        BagOp::ForEach { source, body, .. } => most_values(source).saturating_mul(most_values(body)),
        _ => 1,
    }
}

fn evaluate(element: &Element, tokens: &Bag) -> Result<Multiset> {
    Evaluator::default().tokens(tokens).map_err(|error| element.error(error.message))
}

/// The sum of `body` over the tokens of `source`. Loops that nest need different levels.
fn for_each(source: Bag, level: usize, body: impl FnOnce(Expr) -> Bag) -> Bag {
    let (value, count) = (LocalId::new(2 * level), LocalId::new(2 * level + 1));
    let body = body(Expr::new(source.ty.clone(), Op::Local(value)));
    let body = body.times(Expr::new(Type::unsigned(), Op::Local(count)));
    Bag::new(body.ty.clone(), BagOp::ForEach { source, value, count, body })
}

/// The Cartesian product of multisets.
struct Product<'a> {
    ty: Type,
    parts: &'a [Bag],
    spells_out: bool,
}

impl Product<'_> {
    /// The tuples that start with these components.
    fn after(&self, start: &[Expr]) -> Bag {
        match self.parts.get(start.len()) {
            None => Bag::token(Expr::new(self.ty.clone(), Op::Make(start.to_vec()))),
            Some(next) => self.through(start, next),
        }
    }

    fn through(&self, start: &[Expr], next: &Bag) -> Bag {
        let with = |component| self.after(&[start, &[component]].concat());
        let parts = match &*next.op {
            BagOp::Token(token) => return with(token.clone()),
            BagOp::Scale(count, inner) => return self.through(start, inner).times(count.clone()),
            BagOp::Sum(parts) => parts.iter().map(|part| self.through(start, part)).collect(),
            BagOp::Const(tokens) if self.spells_out && tokens.entries().iter().all(|entry| entry.1 == 1) => {
                tokens
                    .entries()
                    .iter()
                    .map(|(value, _)| with(Expr::constant(next.ty.clone(), value.clone())))
                    .collect()
            }
            _ => return for_each(next.clone(), start.len(), with),
        };
        Bag::new(self.ty.clone(), BagOp::Sum(parts))
    }
}
