//! Expressions over a typed marking, as formulas over the token counts of the expansion.
//!
//! An expression is evaluated symbolically: a multiset has a piecewise linear multiplicity for each value that
//! it may hold. What does not mention the marking goes to the reference evaluator.

use std::collections::BTreeMap;

use netfold_model::typed::{Arith, Bag, BagOp, Compare, Evaluator, Expr, Kind, LocalId, Node, Op, Value};
use netfold_model::{Formula, Limit};

use super::Expansion;
use super::piecewise::{Affine, Number, all, any, too_large};
use crate::Effort;

type Counts = BTreeMap<Value, Number>;

/// The steps allowed for one translation. Quantifiers over markings nest, and each multiplies the work.
const STEPS: u64 = 20_000_000;

pub struct Translator<'a> {
    expansion: &'a Expansion<'a>,
    effort: Effort<'static>,
    /// The enclosing loops: the locals that hold their value and its multiplicity, and what those are.
    loops: Vec<(LocalId, Value, LocalId, Number)>,
    /// What holds wherever the part at hand is evaluated.
    path: Vec<Formula>,
    /// Where an evaluation fails. The results of the translation mean nothing there.
    errors: Vec<Formula>,
}

impl<'a> Translator<'a> {
    pub fn new(expansion: &'a Expansion<'a>) -> Self {
        Self { expansion, effort: Effort::of(STEPS), loops: Vec::new(), path: Vec::new(), errors: Vec::new() }
    }

    /// Where one of the evaluations so far fails.
    pub fn into_errors(self) -> Formula {
        any(self.errors)
    }

    /// An evaluator for a part that does not depend on the marking.
    fn evaluator(&mut self, part: Node) -> Result<Option<Evaluator<'static>>, Limit> {
        for node in part.descendants() {
            self.effort.spend(1)?;
            match node {
                Node::Bag(bag) if matches!(*bag.op, BagOp::Place(_)) => return Ok(None),
                Node::Expr(expr) if self.multiplicity(expr).is_some() => return Ok(None),
                _ => {}
            }
        }
        let locals = self.loops.iter().map(|(local, value, ..)| (*local, value.clone()));
        Ok(Some(Evaluator::with_locals(locals.collect())))
    }

    /// The multiplicity that an expression names, if it is the counting local of an enclosing loop.
    fn multiplicity(&self, expr: &Expr) -> Option<&Number> {
        let Op::Local(local) = *expr.op else { return None };
        let (_, _, count, number) = self.loops.iter().rfind(|entry| entry.0 == local || entry.2 == local)?;
        (*count == local).then_some(number)
    }

    fn fail_if(&mut self, condition: Formula) -> Result<(), Limit> {
        if condition != Formula::Const(false) {
            self.effort.spend(self.path.iter().map(|part| part.atoms().len()).sum())?;
            self.errors.push(all(self.path.iter().cloned().chain([condition])));
        }
        Ok(())
    }

    /// Translates a part that is evaluated only where a condition holds.
    fn under<T: Default>(
        &mut self,
        condition: &Formula,
        translate: impl FnOnce(&mut Self) -> Result<T, Limit>,
    ) -> Result<T, Limit> {
        if *condition == Formula::Const(false) {
            return Ok(T::default());
        }
        self.path.push(condition.clone());
        let result = translate(self);
        self.path.pop();
        result
    }

    pub fn truth(&mut self, expr: &Expr) -> Result<Formula, Limit> {
        match &*expr.op {
            _ if self.evaluator(Node::Expr(expr))?.is_some() => self.number(expr)?.is_positive(),
            Op::Not(inner) => Ok(!self.truth(inner)?),
            Op::And(parts) => self.unanimous(parts, true),
            Op::Or(parts) => Ok(!self.unanimous(parts, false)?),
            Op::Compare(relation, left, right) => self.number(left)?.compare(*relation, &self.number(right)?),
            Op::Subset(left, right) => self.compare_counts(Compare::Le, left, right),
            Op::SameTokens(left, right) => self.compare_counts(Compare::Eq, left, right),
            _ => self.number(expr)?.is_positive(),
        }
    }

    /// Whether all the parts have this value; evaluation stops at the first that has not.
    fn unanimous(&mut self, parts: &[Expr], value: bool) -> Result<Formula, Limit> {
        let start = self.path.len();
        for part in parts {
            let truth = self.truth(part)?;
            self.path.push(if value { truth } else { !truth });
            if self.path.last() == Some(&Formula::Const(false)) {
                break;
            }
        }
        Ok(all(self.path.split_off(start)))
    }

    pub fn compare_counts(&mut self, relation: Compare, left: &Bag, right: &Bag) -> Result<Formula, Limit> {
        let pairs = self.pair(left, right)?.into_iter();
        Ok(all(pairs
            .map(|(_, left, right)| left.compare(relation, &right))
            .collect::<Result<Vec<_>, _>>()?))
    }

    /// Each value that either multiset may hold, with both multiplicities.
    fn pair(&mut self, left: &Bag, right: &Bag) -> Result<Vec<(Value, Number, Number)>, Limit> {
        let (left, mut right) = (self.counts(left)?, self.counts(right)?);
        let both = |(value, count)| (right.remove(&value).unwrap_or_default(), value, count);
        let mut pairs: Vec<_> =
            left.into_iter().map(both).map(|(theirs, value, own)| (value, own, theirs)).collect();
        pairs.extend(right.into_iter().map(|(value, count)| (value, Number::default(), count)));
        Ok(pairs)
    }

    fn number(&mut self, expr: &Expr) -> Result<Number, Limit> {
        if !matches!(expr.ty.kind(), Kind::Leaf(_)) {
            return Err(not_linear());
        }
        if let Some(mut evaluator) = self.evaluator(Node::Expr(expr))? {
            let value = evaluator.int(expr);
            self.fail_if(Formula::Const(value.is_err()))?;
            return Ok(value.unwrap_or(0).into());
        }
        let number = match &*expr.op {
            _ if let Some(number) = self.multiplicity(expr) => return Ok(number.clone()),
            Op::Not(_) | Op::And(_) | Op::Or(_) | Op::Compare(..) | Op::Subset(..) | Op::SameTokens(..) => {
                return Number::choose(self.truth(expr)?, 1.into(), 0.into());
            }
            Op::Select(selector, branches) => {
                let selector = self.number(selector)?;
                self.fail_if(!selector.is_within([(0, branches.len() as i64 - 1)])?)?;
                let mut cases = Vec::new();
                for (at, branch) in (0..).zip(branches) {
                    let is_chosen = selector.compare(Compare::Eq, &at.into())?;
                    cases.push((is_chosen.clone(), self.under(&is_chosen, |this| this.number(branch))?));
                }
                return Number::cases(cases);
            }
            Op::Check(inner) => self.number(inner)?,
            Op::Arith(Arith::Add, a, b) => self.number(a)?.plus(1, &self.number(b)?)?,
            Op::Arith(Arith::Sub, a, b) => self.number(a)?.plus(-1, &self.number(b)?)?,
            Op::Arith(Arith::Mul, a, b) => self.number(a)?.times(&self.number(b)?)?,
            Op::Cardinality(bag) => self.total(bag)?,
            _ => return Err(not_linear()),
        };
        let ranges = expr.ty.ranges().iter().map(|(low, high)| (low.int(), high.int()));
        self.fail_if(!number.is_within(ranges)?)?;
        Ok(number)
    }

    pub fn total(&mut self, bag: &Bag) -> Result<Number, Limit> {
        self.counts(bag)?.values().try_fold(Number::default(), |sum, count| sum.plus(1, count))
    }

    fn counts(&mut self, bag: &Bag) -> Result<Counts, Limit> {
        let mut counts = Counts::new();
        if let Some(mut evaluator) = self.evaluator(Node::Bag(bag))? {
            let tokens = evaluator.tokens(bag);
            self.fail_if(Formula::Const(tokens.is_err()))?;
            for (value, count) in tokens.unwrap_or_default().entries() {
                counts.insert(value.clone(), i64::try_from(*count).map_err(|_| too_large())?.into());
            }
            return Ok(counts);
        }
        match &*bag.op {
            BagOp::Place(place) => counts.extend(self.expansion.places_of(*place).map(|place| {
                (
                    self.expansion.token(place).1.clone(),
                    Affine { terms: vec![(place, 1)], constant: 0 }.into(),
                )
            })),
            BagOp::Sum(parts) => parts.iter().try_for_each(|part| add(&mut counts, self.counts(part)?))?,
            BagOp::Scale(times, inner) => {
                let times = self.number(times)?;
                self.fail_if(times.compare(Compare::Lt, &0.into())?)?;
                for (value, count) in self.under(&times.is_positive()?, |this| this.counts(inner))? {
                    counts.insert(value, count.times(&times)?);
                }
            }
            BagOp::Minus(left, right) | BagOp::Intersect(left, right) => {
                for (value, left, right) in self.pair(left, right)? {
                    let has_enough = left.compare(Compare::Ge, &right)?;
                    let (then, otherwise) = match *bag.op {
                        BagOp::Minus(..) => (left.plus(-1, &right)?, 0.into()),
                        _ => (right, left),
                    };
                    counts.insert(value, Number::choose(has_enough, then, otherwise)?);
                }
            }
            BagOp::ForEach { source, value, count, body } => {
                for (item, times) in self.counts(source)? {
                    let is_there = times.is_positive()?;
                    self.loops.push((*value, item, *count, times.clone()));
                    let mut part = self.under(&is_there, |this| this.counts(body))?;
                    self.loops.pop();
                    for number in part.values_mut().filter(|number| !vanishes_with(number, &times)) {
                        *number = Number::choose(is_there.clone(), std::mem::take(number), 0.into())?;
                    }
                    add(&mut counts, part)?;
                }
            }
            BagOp::Const(_) | BagOp::Token(_) => return Err(not_linear()),
        }
        self.effort.spend(counts.len())?;
        Ok(counts)
    }
}

fn add(sum: &mut Counts, more: Counts) -> Result<(), Limit> {
    for (value, count) in more {
        let held = sum.entry(value).or_default();
        *held = std::mem::take(held).plus(1, &count)?;
    }
    Ok(())
}

/// Whether a number is zero wherever a multiplicity is, so that it needs no case for an absent value.
fn vanishes_with(number: &Number, multiplicity: &Number) -> bool {
    number == multiplicity
        || number.as_affine().zip(multiplicity.as_affine()).is_some_and(|(number, multiplicity)| {
            let is_counted = |place| multiplicity.terms.iter().any(|term| term.0 == place);
            (number.constant, multiplicity.constant) == (0, 0)
                && multiplicity.terms.iter().all(|term| term.1 > 0)
                && number.terms.iter().all(|term| is_counted(term.0))
        })
}

fn not_linear() -> Limit {
    Limit::Other("a condition on markings is not a linear comparison of token counts".to_owned())
}
