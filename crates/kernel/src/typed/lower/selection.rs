//! Tables of the tokens that are worth trying.
//!
//! Most tokens of a place fail a stage's pattern or the gates right after it, each at the price of a branch
//! that cannot be predicted. Where those depend on few values of earlier variables, they are tried ahead of
//! time for every combination. The loop then masks the place's counters with a row of the table, and meets
//! only tokens that pass or that have an error to report.

use netfold_model::Budget;
use netfold_model::typed::{Expr, Node, Pattern, Stage, VarId};

use super::bag::{Bag, Selection};
use super::stages::Search;
use super::value::Typed;
use super::{Scope, write};
use crate::typed::coding::Coding;
use crate::typed::machine::{Bits, Compile, Routine, Runner, Tier, low_bits};
use crate::typed::shelf::Shape;

/// The most combinations of earlier variables and a token that are tried for one table.
const MAX_TRIALS: u64 = 1 << 17;

/// The most words in one table, so that it stays in the cache.
const MAX_TABLE_WORDS: u64 = 1 << 15;

/// More trials than this pay for compiling them.
const INTERPRETED_TRIALS: u64 = 1 << 13;

impl Search<'_> {
    /// The tokens of a bag that can get past a pattern and the gates that follow it.
    pub(super) fn select(&self, bag: &Bag, pattern: &Pattern, rest: &[Stage]) -> Option<Selection> {
        let (scope, code, shelf) = (&self.scope, self.scope.code, &bag.shelf);
        if scope.tier == Tier::Draft
            || shelf.shape != Shape::Counters
            || !is_numbered(&shelf.coding)
            || code.is_dead()
        {
            return None;
        }
        let limit = (MAX_TRIALS / shelf.cells() as u64).min(MAX_TABLE_WORDS / shelf.words() as u64);
        let mut keys = Vec::new();
        mentioned(pattern, &mut keys);
        let mut rows = self.combinations(&mut keys, limit)?;
        let mut tests = Vec::new();
        while let Some(Stage::Test(test)) = rest.get(tests.len())
            && let mut more = [&keys[..], &Node::Expr(test).variables()].concat()
            && let Some(more_rows) = self.combinations(&mut more, limit)
        {
            (keys, rows) = (more, more_rows);
            tests.push(test);
        }
        if tests.is_empty() && is_irrefutable(pattern) {
            return None;
        }
        let keys: Vec<_> =
            keys.into_iter().filter_map(|key| Some((key, scope.variables[key.index()].as_ref()?))).collect();
        let row = keys
            .iter()
            .rev()
            .fold(0.into(), |row, (_, value)| code.add(code.mul(row, count(value)), scope.rank(value)));
        Some((self.tabulate(bag, pattern, &tests, &keys, rows).into(), row))
    }

    /// Keeps each bound variable once, and gives the number of their combinations unless it passes the limit.
    fn combinations(&self, variables: &mut Vec<VarId>, limit: u64) -> Option<u64> {
        variables.sort_unstable();
        variables.dedup();
        let mut values =
            variables.iter().filter_map(|variable| self.scope.variables[variable.index()].as_ref());
        let product = values.try_fold(1u64, |product, value| {
            is_numbered(&value.coding).then_some(())?;
            product.checked_mul(value.coding.count()?)
        });
        product.filter(|&product| product <= limit)
    }

    fn tabulate(
        &self,
        bag: &Bag,
        pattern: &Pattern,
        tests: &[&Expr],
        keys: &[(VarId, &Typed)],
        rows: u64,
    ) -> Vec<u64> {
        let (layout, shelf) = (self.scope.layout, &bag.shelf);
        let fill = |outer: Scope| {
            let code = outer.code;
            code.for_range(rows, 1, &mut |row| {
                let (mut variables, mut digits) = (vec![None; self.scope.variables.len()], row);
                for (key, value) in keys {
                    variables[key.index()] =
                        Some(outer.unrank(&value.coding, code.rem(digits, count(value))));
                    digits = code.div(digits, count(value));
                }
                let base = code.add(code.mul(row, shelf.words()), layout.labels);
                outer.each_value(&shelf.coding, &mut |token| {
                    let (keep, drop) = (code.label(), code.label());
                    let mut scope = Scope { give_up: keep, variables: variables.clone(), ..outer.clone() };
                    scope.unify(&self.transition.plan.slots, pattern, &token, drop);
                    tests.iter().for_each(|test| scope.test(test, drop));
                    code.mark(keep);
                    let index = Bag { code, shelf: shelf.clone(), base }.index(&token.bits);
                    let lane = Bits::of(shelf.count_bits, low_bits(shelf.count_bits).into());
                    code.flip(base, code.mul(index, shelf.count_bits), &lane, true);
                    code.mark(drop);
                });
            });
            0.into()
        };
        let is_long = rows * shelf.cells() as u64 > INTERPRETED_TRIALS;
        let mut runner =
            Runner::new(if is_long { Compile::Always } else { Compile::Never }, &Budget::default());
        let mut memory = vec![0; layout.labels + rows as usize * shelf.words()];
        runner.run(&Routine::default(), &mut 0, &mut memory, &|_| write(layout, Tier::Draft, &fill));
        memory.split_off(layout.labels)
    }
}

fn count(value: &Typed) -> u64 {
    value.coding.count().expect("keys have few values")
}

/// Whether there is code for the rank of a value, and for the value of a rank.
fn is_numbered(coding: &Coding) -> bool {
    coding.bounds.is_some() || coding.has_order()
}

/// Adds the variables whose values a pattern may compare with.
fn mentioned(pattern: &Pattern, variables: &mut Vec<VarId>) {
    match pattern {
        Pattern::Bind(_) => {}
        Pattern::Unify(variable) => variables.push(*variable),
        Pattern::Equal(expr) => variables.extend(Node::Expr(expr).variables()),
        Pattern::Items(items) => items.iter().for_each(|item| mentioned(item, variables)),
        Pattern::Variant(_, payload) => mentioned(payload, variables),
    }
}

/// Whether a pattern does nothing but bind.
fn is_irrefutable(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Bind(_) => true,
        Pattern::Items(items) => items.iter().all(is_irrefutable),
        _ => false,
    }
}
