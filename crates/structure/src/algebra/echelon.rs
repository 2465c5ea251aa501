//! Exact sparse elimination: all solutions of `A x = 0`.
//!
//! This is Gauss-Jordan elimination made lazy, in the way of union-find. Each equation, shortest first, is
//! rewritten over the variables that are still free, and if anything is left it defines one of them by the
//! others. Older definitions that mention that variable are not touched: one is brought up to date when it is
//! next used, and stays so (path compression). The variable to define is the one that is mentioned least
//! (union by size, and Markowitz's rule). So a redundant equation, as most are in a large net, costs about its
//! own length, and a long one is rewritten once and not once for each of its variables.

use netfold_model::Limit;

use super::vector::remove_common_divisor;
use super::{Int, Matrix, Vector};
use crate::Effort;

/// Marks a variable that has no definition.
const FREE: u32 = u32::MAX;

/// `divisor * variable = sum of terms`, where the divisor is positive.
#[derive(Clone, Debug)]
struct Definition {
    variable: u32,
    divisor: Int,
    terms: Vec<(u32, Int)>,
    /// The number of definitions that there were when the terms last held only free variables.
    fresh_at: usize,
}

/// A homogeneous system, solved for as many variables as its rank in terms of the others.
#[derive(Clone, Debug)]
pub struct Echelon {
    definitions: Vec<Definition>,
    definition_of: Vec<u32>,
}

/// A dense vector that remembers where it was written.
struct Accumulator {
    values: Vec<Int>,
    written: Vec<u32>,
}

impl Accumulator {
    #[inline]
    fn add(&mut self, index: u32, value: &Int) {
        let sum = &mut self.values[index as usize];
        if sum.is_zero() {
            self.written.push(index);
        }
        *sum += value;
    }

    fn drain_into(&mut self, terms: &mut Vec<(u32, Int)>) {
        terms.clear();
        let taken = self.written.drain(..).map(|at| (at, std::mem::take(&mut self.values[at as usize])));
        terms.extend(taken.filter(|term| !term.1.is_zero()));
    }
}

impl Echelon {
    /// Solves the system whose equations are the rows of a matrix. Where there is a choice, variables of high
    /// `priority` are left free.
    pub fn new(
        equations: &Matrix,
        priority: impl Fn(u32) -> u32,
        effort: &mut Effort,
    ) -> Result<Self, Limit> {
        let width = equations.width();
        let mut this = Self { definitions: Vec::new(), definition_of: vec![FREE; width] };
        let mut sum = Accumulator { values: vec![Int::ZERO; width], written: Vec::new() };
        let mut mentions = vec![0u32; width];
        for &(variable, _) in equations.rows().flatten() {
            mentions[variable as usize] += 1;
        }
        let mut order: Vec<u32> = (0..equations.height() as u32).collect();
        order.sort_by_key(|&row| equations.row(row as usize).len());
        let (mut terms, mut pending) = (Vec::new(), Vec::new());
        for row in order {
            let row = equations.row(row as usize);
            terms.clear();
            terms.extend(row.iter().map(|&(variable, value)| (variable, Int::from(value))));
            pending.extend(this.stale_among(&terms));
            this.refresh(&mut pending, &mut sum, effort)?;
            this.substitute(&mut terms, &mut sum, effort)?;
            remove_common_divisor(&mut terms, Int::ZERO);
            // A small coefficient keeps the solutions integral and their entries small.
            let rank = |(variable, value): &(u32, Int)| {
                (value.abs(), priority(*variable), mentions[*variable as usize])
            };
            let Some(at) = (0..terms.len()).min_by_key(|&at| rank(&terms[at])) else { continue };
            let (variable, coefficient) = terms.swap_remove(at);
            let inherited = mentions[variable as usize].saturating_sub(1);
            for (other, value) in &mut terms {
                mentions[*other as usize] = mentions[*other as usize].saturating_add(inherited);
                if coefficient.is_positive() {
                    *value = -&*value;
                }
            }
            this.definition_of[variable as usize] = this.rank() as u32;
            let (divisor, fresh_at) = (coefficient.abs(), this.rank() + 1);
            this.definitions.push(Definition { variable, divisor, terms: terms.clone(), fresh_at });
        }
        pending.extend(0..this.rank() as u32);
        this.refresh(&mut pending, &mut sum, effort)?;
        Ok(this)
    }

    /// The number of independent equations.
    pub fn rank(&self) -> usize {
        self.definitions.len()
    }

    /// The variables that can take any values, ascending.
    pub fn free_variables(&self) -> impl Iterator<Item = u32> + '_ {
        (0..).zip(&self.definition_of).filter(|&(_, &at)| at == FREE).map(|(variable, _)| variable)
    }

    /// A basis of the solutions: for each of [`Self::free_variables`] the least integer solution in which that
    /// one is positive and the other free ones are zero.
    pub fn basis(&self) -> Vec<Vector> {
        let width = self.definition_of.len();
        let (mut scales, mut lengths) = (vec![Int::ONE; width], vec![1u32; width]);
        for Definition { divisor, terms, .. } in &self.definitions {
            for (free, value) in terms {
                lengths[*free as usize] += 1;
                if !divisor.is_one() {
                    scales[*free as usize] = scales[*free as usize].lcm(&(divisor / &divisor.gcd(value)));
                }
            }
        }
        let (mut basis, mut position) = (Vec::with_capacity(width - self.rank()), vec![0; width]);
        for free in self.free_variables() {
            position[free as usize] = basis.len();
            basis.push(Vector(Vec::with_capacity(lengths[free as usize] as usize)));
        }
        for variable in 0..width as u32 {
            let Some(Definition { divisor, terms, .. }) = self.definition(variable) else {
                basis[position[variable as usize]].0.push((variable, scales[variable as usize].clone()));
                continue;
            };
            for (free, value) in terms {
                let scaled = value * &scales[*free as usize];
                let value = if divisor.is_one() { scaled } else { &scaled / divisor };
                basis[position[*free as usize]].0.push((variable, value));
            }
        }
        basis
    }

    /// A positive multiple of the solution in which the free variables have the given values.
    pub fn solution(&self, value_of_free: impl Fn(u32) -> Int) -> Vector {
        let scale = self.definitions.iter().fold(Int::ONE, |scale, known| scale.lcm(&known.divisor));
        let defined = self.definitions.iter().map(|Definition { variable, divisor, terms, .. }| {
            let sum: Int = terms.iter().map(|(free, value)| value * &value_of_free(*free)).sum();
            (*variable, &sum * &(&scale / divisor))
        });
        let free = self.free_variables().map(|free| (free, &value_of_free(free) * &scale));
        defined.chain(free).collect::<Vector>().primitive()
    }

    #[inline]
    fn definition(&self, variable: u32) -> Option<&Definition> {
        self.definitions.get(self.definition_of[variable as usize] as usize)
    }

    /// The definitions of these variables that may mention a variable which is no longer free.
    fn stale_among<'a>(&'a self, terms: &'a [(u32, Int)]) -> impl Iterator<Item = u32> + 'a {
        let used = terms.iter().map(|term| self.definition_of[term.0 as usize]);
        used.filter(|&at| at != FREE && self.definitions[at as usize].fresh_at != self.rank())
    }

    /// Rewrites the pending definitions, and those that they use, over the free variables.
    fn refresh(
        &mut self,
        pending: &mut Vec<u32>,
        sum: &mut Accumulator,
        effort: &mut Effort,
    ) -> Result<(), Limit> {
        let now = self.rank();
        while let Some(&at) = pending.last() {
            let (at, waiting) = (at as usize, pending.len());
            let Definition { terms, fresh_at, .. } = &self.definitions[at];
            if *fresh_at != now {
                effort.spend(terms.len())?;
                if terms.iter().any(|term| self.definition_of[term.0 as usize] != FREE) {
                    pending.extend(self.stale_among(terms));
                    if pending.len() > waiting {
                        continue;
                    }
                    let mut terms = std::mem::take(&mut self.definitions[at].terms);
                    let divisor = &self.substitute(&mut terms, sum, effort)? * &self.definitions[at].divisor;
                    self.definitions[at].divisor = remove_common_divisor(&mut terms, divisor);
                    self.definitions[at].terms = terms;
                }
                self.definitions[at].fresh_at = now;
            }
            pending.pop();
        }
        Ok(())
    }

    /// Replaces each defined variable by its definition, and gives the factor by which the sum was multiplied
    /// to keep it integral.
    fn substitute(
        &self,
        terms: &mut Vec<(u32, Int)>,
        sum: &mut Accumulator,
        effort: &mut Effort,
    ) -> Result<Int, Limit> {
        let used = terms.iter().filter_map(|term| self.definition(term.0));
        let scale = used.fold(Int::ONE, |scale, definition| scale.lcm(&definition.divisor));
        for (variable, value) in &*terms {
            let value = value * &scale;
            let Some(definition) = self.definition(*variable) else {
                sum.add(*variable, &value);
                continue;
            };
            let factor = if scale.is_one() { value } else { &value / &definition.divisor };
            for (free, weight) in &definition.terms {
                sum.add(*free, &(weight * &factor));
            }
            effort.spend(definition.terms.len())?;
        }
        effort.spend(terms.len())?;
        sum.drain_into(terms);
        Ok(scale)
    }
}
