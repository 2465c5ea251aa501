//! Removing states from a chain, by the elimination of Grassmann, Taksar and Heyman (1985).
//!
//! The flow into a removed state is passed on to its successors. Nothing is ever subtracted, so rates that
//! differ by many orders of magnitude lose no digits. Removing the vanishing states leaves the tangible chain,
//! and removing all states but one solves a chain. Rows are reduced one after another, in a dense work row.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use netfold_model::{Budget, Limit};

use super::matrix::{Matrix, Pace};

/// What brings removed states back.
#[derive(Debug, Default)]
pub(super) struct Removal {
    /// The rate from each state into each removed one, when that was removed.
    inflows: Matrix,
    /// The rate out of each removed state, when it was removed.
    outflows: Vec<f64>,
}

/// Removes the first `count` of `size` states, each of which must lead to a later one. The chain that is left
/// has its states numbered from 0, no loops and no parallel edges.
pub(super) fn eliminate<I: Iterator<Item = (u32, f64)>>(
    size: u32,
    count: u32,
    row: impl Fn(u32) -> I,
    budget: &Budget,
) -> Result<(Matrix, Removal), Limit> {
    let (mut left, mut exits, mut removal) = (Matrix::default(), Matrix::default(), Removal::default());
    let mut work = WorkRow { rates: vec![-1.0; size as usize], ..WorkRow::default() };
    let mut pace = Pace::new(budget);
    for state in 0..size {
        work.removed = state.min(count);
        row(state).for_each(|(target, rate)| work.add(target, rate));
        while let Some(Reverse(removed)) = work.earlier.pop() {
            let rate = work.take(removed);
            removal.inflows.push(removed, rate);
            exits.row(removed).for_each(|(target, chance)| work.add(target, rate * chance));
            pace.spend(exits.span(removed).len())?;
        }
        removal.inflows.close_row();
        pace.spend(work.later.len())?;
        work.take(state);
        work.later.retain(|&target| target != state);
        let (matrix, first, total) = if state < count {
            let total: f64 = work.later.iter().map(|&target| work.rates[target as usize]).sum();
            if !total.is_normal() {
                return Err(Limit::Other("a probability is too small to compute with".to_owned()));
            }
            removal.outflows.push(total);
            (&mut exits, 0, total)
        } else {
            (&mut left, count, 1.0)
        };
        for target in work.later.drain(..) {
            matrix.push(target - first, std::mem::replace(&mut work.rates[target as usize], -1.0) / total);
        }
        matrix.close_row();
    }
    Ok((left, removal))
}

#[derive(Default)]
struct WorkRow {
    /// Negative where there is no entry.
    rates: Vec<f64>,
    removed: u32,
    /// The entries below `removed`, and the others.
    earlier: BinaryHeap<Reverse<u32>>,
    later: Vec<u32>,
}

impl WorkRow {
    #[inline]
    fn add(&mut self, target: u32, rate: f64) {
        let entry = &mut self.rates[target as usize];
        if *entry >= 0.0 {
            *entry += rate;
            return;
        }
        *entry = rate;
        if target < self.removed { self.earlier.push(Reverse(target)) } else { self.later.push(target) }
    }

    fn take(&mut self, target: u32) -> f64 {
        std::mem::replace(&mut self.rates[target as usize], -1.0)
    }
}

impl Removal {
    /// Given the weights of the states that are left, those of the removed ones that balance their flows.
    pub fn restore(&self, left: &[f64]) -> Vec<Wide> {
        let count = self.outflows.len();
        let mut weights = vec![Wide::ZERO; count];
        for state in (0..count + left.len()).rev() {
            let weight = match weights.get_mut(state) {
                Some(weight) => {
                    *weight = weight.times(1.0 / self.outflows[state]);
                    *weight
                }
                None => Wide::ONE.times(left[state - count]),
            };
            for (removed, rate) in self.inflows.row(state as u32) {
                weights[removed as usize] = weights[removed as usize].plus(weight.times(rate));
            }
        }
        weights
    }
}

/// A number that is not negative, with an exponent of its own: a long queue's weights pass any `f64`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) struct Wide {
    exponent: i64,
    /// From 1 to 2, or 0.
    mantissa: f64,
}

impl Wide {
    const ZERO: Self = Self { exponent: i64::MIN / 2, mantissa: 0.0 };
    pub const ONE: Self = Self { exponent: 0, mantissa: 1.0 };

    fn new(value: f64, exponent: i64) -> Self {
        if value < f64::MIN_POSITIVE {
            return Self::ZERO;
        }
        let mantissa = f64::from_bits(value.to_bits() & ((1 << 52) - 1) | 1023 << 52);
        Self { exponent: exponent + (value.to_bits() >> 52) as i64 - 1023, mantissa }
    }

    fn times(self, factor: f64) -> Self {
        Self::new(self.mantissa * factor, self.exponent)
    }

    fn plus(self, other: Self) -> Self {
        let exponent = self.exponent.max(other.exponent);
        let unit = Self { exponent, mantissa: 1.0 };
        Self::new(self.over(unit) + other.over(unit), exponent)
    }

    /// The quotient, rounded to zero or to infinity if it must be.
    pub fn over(self, other: Self) -> f64 {
        let biased = (self.exponent - other.exponent + 1023).clamp(0, 2047);
        self.mantissa / other.mantissa * f64::from_bits((biased as u64) << 52)
    }
}

/// Upper bounds on the operations and the entries of a full elimination, from the envelope of the matrix. The
/// last column may be dense: it adds one entry to a row.
pub(super) fn cost(matrix: &Matrix) -> (f64, f64) {
    let (mut reach, mut operations, mut entries) = (0, 0.0, 0.0);
    let mut widths = vec![0.0];
    for state in 0..matrix.size() {
        let first = matrix.columns(state).fold(state, u32::min);
        reach = matrix.columns(state).filter(|&to| to + 1 < matrix.size()).fold(reach.max(state), u32::max);
        operations += widths[state as usize] - widths[first as usize];
        entries += f64::from(reach - first + 1);
        widths.push(widths[state as usize] + f64::from(reach - state + 1));
    }
    (operations, entries)
}
