//! A revised dual simplex with bounded variables, in floating point, whose refutations are checked exactly.
//!
//! Each row defines a variable as its origin plus a weighted sum of the columns' variables. Only bounds change
//! between calls, so each starts from the last basis. The objective merely keeps solutions short and breaks
//! ties: a reduced cost that no longer suits its variable's bounds is dropped, so there is no first phase.

use netfold_model::Limit;

use super::bounds::{Inequality, MAX_WEIGHT, UNBOUNDED, View};
use super::factor::{Factor, PIVOT, Sparse};
use crate::Effort;
use crate::algebra::Matrix;

const NONE: u32 = u32::MAX;

/// How far a value may lie outside its bounds.
pub const TOLERANCE: f64 = 1e-6;

/// The pivots between two fresh factorisations.
const UPDATES: usize = 80;

/// Past this many pivots the method is taken to cycle.
const PIVOTS_PER_VARIABLE: usize = 100;

pub enum Outcome {
    Feasible,
    /// This follows from the rows, and the bounds violate it.
    Infeasible(Inequality),
    /// Rounding errors won.
    Unclear,
}

struct Row {
    variable: u32,
    origin: i64,
    entries: Vec<(u32, i64)>,
}

/// The variables of the first rows come first, then those of the columns, then any others.
#[derive(Default)]
pub struct Simplex {
    rows: Vec<Row>,
    columns: Vec<Vec<(u32, i64)>>,
    first_column: u32,
    /// The row that defines each variable.
    definitions: Vec<u32>,
    pub values: Vec<f64>,
    ranges: Vec<(f64, f64)>,
    costs: Vec<f64>,
    is_basic: Vec<bool>,
    basis: Vec<u32>,
    /// The Devex weight of each position in the basis.
    weights: Vec<f64>,
    /// Includes each position whose variable is out of bounds.
    suspects: Sparse,
    factor: Factor,
    updates: usize,
    multipliers: Sparse,
    pivot_row: Sparse,
    pivot_column: Sparse,
}

impl Simplex {
    /// The system whose columns are the rows of `effects`.
    pub fn new(effects: &Matrix, origins: impl Iterator<Item = i64>) -> Self {
        let transposed = effects.transposed();
        let rows = (0..).zip(origins).zip(transposed.rows());
        let mut this = Self {
            rows: rows
                .map(|((variable, origin), row)| Row { variable, origin, entries: row.to_vec() })
                .collect(),
            columns: effects.rows().map(<[_]>::to_vec).collect(),
            first_column: effects.width() as u32,
            ..Self::default()
        };
        this.reset(0);
        this
    }

    /// Drops the added rows, and returns to the origin with costs that the seed picks.
    pub fn reset(&mut self, seed: u64) {
        for row in self.rows.drain(self.first_column as usize..) {
            row.entries.iter().for_each(|entry| _ = self.columns[entry.0 as usize].pop());
        }
        self.resize(self.first_column as usize + self.columns.len());
        (0..self.first_column).for_each(|row| self.definitions[row as usize] = row);
        self.restart(seed);
    }

    /// Returns to the origin.
    pub fn restart(&mut self, seed: u64) {
        let spread = if seed == 0 { 0.25 } else { 4.0 };
        for variable in self.first_column as usize..self.first_column as usize + self.columns.len() {
            (self.values[variable], self.is_basic[variable]) = (0.0, false);
            self.costs[variable] = 1.0 + spread * noise(seed, variable as u64);
        }
        self.basis.clear();
        for row in &self.rows {
            let variable = row.variable as usize;
            (self.values[variable], self.is_basic[variable]) = (row.origin as f64, true);
            self.basis.push(row.variable);
        }
        self.factor.clear();
        self.updates = 0;
    }

    fn resize(&mut self, variables: usize) {
        self.definitions.resize(variables, NONE);
        self.values.resize(variables, 0.0);
        self.ranges.resize(variables, (0.0, 0.0));
        self.costs.resize(variables, 0.0);
        self.is_basic.resize(variables, false);
    }

    /// The weights of the columns in a variable that a row defines.
    pub fn definition(&self, variable: u32) -> &[(u32, i64)] {
        &self.rows[self.definitions[variable as usize] as usize].entries
    }

    /// The origin and the weights of the columns in a weighted sum of rows.
    pub fn combination(&self, rows: &[(u32, i64)]) -> (i128, Vec<(u32, i128)>) {
        let (mut origin, mut weights) = (0, foldhash::HashMap::<u32, i128>::default());
        for &(row, weight) in rows {
            let row = &self.rows[row as usize];
            origin += i128::from(weight) * i128::from(row.origin);
            for &(column, value) in &row.entries {
                *weights.entry(column).or_default() += i128::from(weight) * i128::from(value);
            }
        }
        let mut weights: Vec<_> = weights.into_iter().filter(|entry| entry.1 != 0).collect();
        weights.sort_unstable();
        (origin, weights)
    }

    /// Defines a variable, whose number is above all so far.
    pub fn add_row(&mut self, variable: u32, origin: i64, entries: Vec<(u32, i64)>) {
        let row = self.rows.len() as u32;
        self.resize(variable as usize + 1);
        (self.definitions[variable as usize], self.is_basic[variable as usize]) = (row, true);
        entries.iter().for_each(|&(column, value)| self.columns[column as usize].push((row, value)));
        self.rows.push(Row { variable, origin, entries });
        self.basis.push(variable);
        if self.factor.size() > 0 {
            self.updates = UPDATES;
        }
    }

    /// The variables of the rows and columns.
    pub fn variables(&self) -> impl Iterator<Item = u32> + '_ {
        let added = self.rows[self.first_column as usize..].iter().map(|row| row.variable);
        (0..self.first_column + self.columns.len() as u32).chain(added)
    }

    /// Looks for values within the bounds, which are given as the lower bound of each view.
    pub fn solve(&mut self, lower: &[i64], effort: &mut Effort) -> Result<Outcome, Limit> {
        let float = |least: i64| if least == UNBOUNDED { f64::NEG_INFINITY } else { least as f64 };
        for (range, &[least, opposite]) in self.ranges.iter_mut().zip(lower.as_chunks().0) {
            *range = (float(least), -float(opposite));
        }
        self.refresh(effort)?;
        let mut failures = 0;
        for _ in 0..PIVOTS_PER_VARIABLE * (self.values.len() + 10) {
            let Some(position) = self.worst_position() else { return Ok(Outcome::Feasible) };
            let leaving = self.basis[position as usize] as usize;
            let direction = if self.values[leaving] < self.ranges[leaving].0 { 1.0 } else { -1.0 };
            let steps = self.compute_row(position);
            effort.spend(steps + self.suspects.support.len() + 2 * self.factor.size())?;
            let entering = self.entering(direction);
            if entering.is_none()
                && let Some(proof) = self.certificate(direction).filter(|proof| proof.is_violated(lower))
            {
                effort.spend(8 * steps)?;
                return Ok(Outcome::Infeasible(proof));
            }
            if !entering.is_some_and(|entering| self.pivot(position, entering, direction)) {
                failures += 1;
                match failures {
                    1 => self.updates = UPDATES,
                    2 => self.restart(1),
                    _ => return Ok(Outcome::Unclear),
                }
                self.refresh(effort)?;
            } else if self.updates >= UPDATES {
                self.refresh(effort)?;
            }
        }
        Ok(Outcome::Unclear)
    }

    /// Factorises if that is due, moves each variable outside the basis to its bound, and computes the others.
    fn refresh(&mut self, effort: &mut Effort) -> Result<(), Limit> {
        effort.spend(2 * self.values.len() + 4 * self.factor.size())?;
        if self.updates >= UPDATES && self.factorise().is_none() {
            self.restart(1);
        }
        let sums = &mut self.pivot_column;
        sums.clear(self.rows.len());
        let mut place = |variable: usize| {
            let ((least, most), cost) = (self.ranges[variable], &mut self.costs[variable]);
            let wanted = if *cost > 0.0 { least } else { most };
            if *cost == 0.0 || wanted.is_infinite() {
                *cost = 0.0;
                self.values[variable] = self.values[variable].max(least).min(most);
            } else {
                self.values[variable] = wanted;
            }
            self.values[variable]
        };
        for (variable, column) in (self.first_column as usize..).zip(&self.columns) {
            let value = if self.is_basic[variable] { 0.0 } else { place(variable) };
            if value != 0.0 {
                column.iter().for_each(|&(row, weight)| sums.add(row, weight as f64 * value));
            }
        }
        for (at, row) in (0..).zip(&self.rows) {
            let value = if self.is_basic[row.variable as usize] { 0.0 } else { place(row.variable as usize) };
            if row.origin as f64 != value {
                sums.add(at, row.origin as f64 - value);
            }
        }
        self.factor.forward(sums);
        self.weights.clear();
        self.weights.resize(self.rows.len(), 1.0);
        self.suspects.clear(self.rows.len());
        for position in 0..self.rows.len() as u32 {
            self.values[self.basis[position as usize] as usize] = self.pivot_column.values[position as usize];
            self.note(position);
        }
        Ok(())
    }

    fn factorise(&mut self) -> Option<()> {
        self.updates = 0;
        let mut basic = self.basis.clone();
        basic.retain(|&variable| self.definitions[variable as usize] == NONE);
        let columns: Vec<_> =
            basic.iter().map(|v| &self.columns[(v - self.first_column) as usize][..]).collect();
        let is_open = self.rows.iter().map(|row| !self.is_basic[row.variable as usize]).collect();
        let positions = self.factor.rebuild(&columns, is_open)?;
        self.basis.iter_mut().zip(&self.rows).for_each(|(basic, row)| *basic = row.variable);
        positions.into_iter().zip(basic).for_each(|(position, basic)| self.basis[position as usize] = basic);
        Some(())
    }

    fn excess(&self, position: u32) -> f64 {
        let variable = self.basis[position as usize] as usize;
        let ((least, most), value) = (self.ranges[variable], self.values[variable]);
        (least - value).max(value - most)
    }

    fn note(&mut self, position: u32) {
        if self.excess(position) > TOLERANCE {
            self.suspects.add(position, 0.0);
        }
    }

    fn worst_position(&self) -> Option<u32> {
        let violated =
            self.suspects.support.iter().map(|&at| (at, self.excess(at))).filter(|e| e.1 > TOLERANCE);
        let score = |&(at, excess): &(u32, f64)| (excess * excess / self.weights[at as usize]).to_bits();
        violated.max_by_key(score).map(|worst| worst.0)
    }

    /// Computes one row of the tableau, and gives the steps that it took.
    fn compute_row(&mut self, position: u32) -> usize {
        self.multipliers.clear(self.rows.len());
        self.multipliers.add(position, 1.0);
        self.factor.backward(&mut self.multipliers);
        self.pivot_row.clear(self.values.len());
        let mut steps = 16;
        for (row, multiplier) in self.multipliers.entries() {
            let row = &self.rows[row as usize];
            self.pivot_row.add(row.variable, multiplier);
            for &(column, weight) in &row.entries {
                self.pivot_row.add(self.first_column + column, -multiplier * weight as f64);
            }
            steps += 1 + 2 * row.entries.len();
        }
        steps + 4 * self.pivot_row.support.len()
    }

    /// Harris's ratio test: of the variables that about tie for the least ratio, that with the largest pivot.
    fn entering(&self, direction: f64) -> Option<u32> {
        let mut eligible = Vec::new();
        let mut longest = f64::INFINITY;
        for (variable, entry) in self.pivot_row.entries() {
            let (at, slope) = (variable as usize, -direction * entry);
            let has_room = if slope > 0.0 {
                self.values[at] < self.ranges[at].1
            } else {
                self.values[at] > self.ranges[at].0
            };
            if has_room && !self.is_basic[at] && slope.abs() > PIVOT {
                let ratio = (self.costs[at] / slope).max(0.0);
                if ratio <= longest {
                    longest = longest.min(ratio + 1e-9 / slope.abs());
                    eligible.push((variable, ratio, slope.abs()));
                }
            }
        }
        eligible.into_iter().filter(|e| e.1 <= longest).max_by_key(|e| e.2.to_bits()).map(|best| best.0)
    }

    /// Exchanges a variable of the basis, unless the factors have become too inexact.
    fn pivot(&mut self, position: u32, entering: u32, direction: f64) -> bool {
        let mut column = std::mem::take(&mut self.pivot_column);
        column.clear(self.rows.len());
        match self.definitions[entering as usize] {
            NONE => (self.columns[(entering - self.first_column) as usize].iter())
                .for_each(|&(row, weight)| column.add(row, -weight as f64)),
            row => column.add(row, 1.0),
        }
        self.factor.forward(&mut column);
        let (entering, leaving) = (entering as usize, self.basis[position as usize] as usize);
        let pivot = column.values[position as usize];
        let is_sound = (pivot - self.pivot_row.values[entering]).abs() < 1e-6 * pivot.abs();
        if is_sound {
            let step = (self.costs[entering] / (-direction * pivot)).max(0.0);
            for (variable, entry) in self.pivot_row.entries() {
                self.costs[variable as usize] += step * direction * entry;
            }
            self.costs[leaving] =
                direction * step.max(1e-7 * (1.0 + noise(self.updates as u64, leaving as u64)));
            let target = if direction > 0.0 { self.ranges[leaving].0 } else { self.ranges[leaving].1 };
            let (change, weight) = ((self.values[leaving] - target) / pivot, self.weights[position as usize]);
            for (at, entry) in column.entries() {
                self.values[self.basis[at as usize] as usize] -= change * entry;
                self.weights[at as usize] = self.weights[at as usize].max(weight * (entry / pivot).powi(2));
                self.note(at);
            }
            self.weights[position as usize] = (weight / (pivot * pivot)).max(1.0);
            (self.values[leaving], self.is_basic[leaving]) = (target, false);
            (self.values[entering], self.is_basic[entering]) = (self.values[entering] + change, true);
            self.basis[position as usize] = entering as u32;
            self.note(position);
            self.factor.push(position, column.entries());
            self.updates += 1;
        }
        self.pivot_column = column;
        is_sound
    }

    /// The rows, added up exactly with integers close to the multipliers.
    fn certificate(&self, direction: f64) -> Option<Inequality> {
        let mut scale = direction;
        for (_, multiplier) in self.multipliers.entries() {
            scale *= denominator(multiplier * scale)?;
        }
        let mut rows = Vec::new();
        for (row, multiplier) in self.multipliers.entries() {
            let weight =
                Some((multiplier * scale).round()).filter(|weight| weight.abs() <= MAX_WEIGHT as f64)?;
            rows.push((row, weight as i64));
        }
        let (origin, columns) = self.combination(&rows);
        let rows = rows.iter().map(|&(row, weight)| (self.rows[row as usize].variable, weight.into()));
        Inequality::new(
            rows.chain(columns.iter().map(|&(at, weight)| (self.first_column + at, -weight))),
            origin,
        )
    }

    /// Whether the view's variable is a column's.
    pub fn is_column(&self, view: View) -> bool {
        (self.first_column..self.first_column + self.columns.len() as u32).contains(&view.variable())
    }
}

/// The least factor that makes the value about an integer, by continued fractions.
fn denominator(value: f64) -> Option<f64> {
    let (mut rest, mut previous, mut factor) = (value - value.floor(), 0.0, 1.0);
    while factor < 1e7 {
        let product = value * factor;
        if (product - product.round()).abs() < 1e-7 + 1e-11 * product.abs() {
            return Some(factor);
        }
        rest = rest.recip();
        (previous, factor) = (factor, rest.floor() * factor + previous);
        rest -= rest.floor();
    }
    None
}

/// A number between 0 and 1 that looks random.
pub fn noise(seed: u64, index: u64) -> f64 {
    let mixed = (index ^ seed << 32).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93) >> 40) as f64 / f64::from(1 << 24)
}
