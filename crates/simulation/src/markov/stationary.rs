//! The stationary distribution of an irreducible chain.
//!
//! Elimination is exact up to rounding, and is used where it is cheap. Other chains get Gauss-Seidel sweeps
//! until those have cost as much as elimination would. A small residual proves little in a chain whose parts
//! seldom exchange mass, so two different starts are swept side by side, and must also come to agree.

use netfold_model::{Budget, Limit};

use super::elimination::{Wide, cost, eliminate};
use super::matrix::{Matrix, Pace};
use super::{Method, Question};

/// Elimination is used at once below this many operations,
const CHEAP: f64 = 4e8;
/// and as a last resort below this many.
const BEARABLE: f64 = 1e11;
const SWEEPS_PER_TEST: u64 = 10;

/// Solves the chains of one question, and keeps the worst of what it met.
pub(super) struct Solver<'a> {
    question: &'a Question,
    pub budget: &'a Budget,
    pub method: Method,
    pub residual: f64,
}

impl<'a> Solver<'a> {
    pub fn new(question: &'a Question, budget: &'a Budget) -> Self {
        Self { question, budget, method: Method::Elimination, residual: 0.0 }
    }

    /// The distribution of a chain without loops. With `exact_last`, the last state's share is right to its
    /// own leading digits, however small it is.
    pub fn stationary(&mut self, chain: &Matrix, exact_last: bool) -> Result<Vec<f64>, Limit> {
        let Question { tolerance, max_sweeps, .. } = *self.question;
        let (operations, entries) = cost(chain);
        let fits = self.budget.admit((24.0 * entries) as usize).is_ok();
        let mut may_eliminate = fits && operations <= BEARABLE && self.question.may_eliminate;
        let mut iteration = None;
        let mut backwards = self.backwards(chain, operations);
        let distribution = loop {
            if let Some(distribution) = backwards.take() {
                break distribution;
            }
            let sweeps = iteration.as_ref().map_or(0, |iteration: &Iteration| iteration.sweeps);
            let is_worth_it = operations <= CHEAP + sweeps as f64 * chain.entries() as f64;
            if may_eliminate && (is_worth_it || sweeps >= max_sweeps) {
                may_eliminate = false;
                match by_elimination(chain, self.budget) {
                    Err(Limit::Other(_)) => {}
                    result => break result?,
                }
            }
            let iteration = match &mut iteration {
                Some(iteration) => iteration,
                None => iteration.insert(Iteration::new(chain, self.budget)?),
            };
            let gap = iteration.advance(SWEEPS_PER_TEST.min(max_sweeps - sweeps), exact_last, self.budget)?;
            if gap <= tolerance && residual(chain, &iteration.result()) <= tolerance {
                self.method = self.method.max(Method::GaussSeidel { sweeps: iteration.sweeps });
                break iteration.result();
            } else if iteration.sweeps >= max_sweeps && !may_eliminate {
                return Err(Limit::Other(format!(
                    "the iteration did not converge in {max_sweeps} sweeps: its residual is {:.1e}, and two \
                     starts still differ by {gap:.1e}",
                    residual(chain, &iteration.result())
                )));
            }
        };
        self.residual = self.residual.max(residual(chain, &distribution));
        Ok(distribution)
    }

    /// Eliminates from the other end, if that is far cheaper than so many operations. It is where most states lead
    /// back to the first one, as in a model that restarts.
    fn backwards(&self, chain: &Matrix, operations: f64) -> Option<Vec<f64>> {
        let restarts = || (0..chain.size()).filter(|&state| chain.columns(state).any(|to| to == 0)).count();
        if !self.question.may_eliminate || operations <= 128.0 * chain.entries() as f64 || restarts() < 64 {
            return None;
        }
        let reversed = chain.reversed(self.budget).ok()?;
        let (fewer, entries) = cost(&reversed);
        if fewer > CHEAP.min(operations / 8.0) || self.budget.admit((24.0 * entries) as usize).is_err() {
            return None;
        }
        Some(by_elimination(&reversed, self.budget).ok()?.into_iter().rev().collect())
    }
}

fn by_elimination(chain: &Matrix, budget: &Budget) -> Result<Vec<f64>, Limit> {
    let (_, removal) = eliminate(chain.size(), chain.size() - 1, |state| chain.row(state), budget)?;
    let mut weights = removal.restore(&[1.0]);
    weights.push(Wide::ONE);
    let largest = weights.iter().fold(Wide::ONE, |most, &weight| if weight > most { weight } else { most });
    let total: f64 = weights.iter().map(|weight| weight.over(largest)).sum();
    Ok(weights.iter().map(|weight| weight.over(largest) / total).collect())
}

/// The flow that is out of balance, as a share of all flow.
fn residual(chain: &Matrix, distribution: &[f64]) -> f64 {
    let (mut surplus, mut total) = (vec![0.0; distribution.len()], 0.0);
    for (state, share) in distribution.iter().enumerate() {
        for (target, rate) in chain.row(state as u32) {
            surplus[state] -= share * rate;
            surplus[target as usize] += share * rate;
            total += share * rate;
        }
    }
    surplus.iter().map(|flow| flow.abs()).sum::<f64>() / total.max(f64::MIN_POSITIVE)
}

struct Iteration {
    incoming: Matrix,
    /// The mean stay in each state.
    stays: Vec<f64>,
    shares: Vec<[f64; 2]>,
    /// How much of each correction is made. Below 1, no chain can keep the sweeps going round in a cycle.
    relaxation: f64,
    gap: f64,
    sweeps: u64,
}

impl Iteration {
    fn new(chain: &Matrix, budget: &Budget) -> Result<Self, Limit> {
        let (size, mut rng) = (f64::from(chain.size()), fastrand::Rng::with_seed(0));
        let start = |state| [1.0, (1.0 - f64::from(state) / size) * (0.5 + rng.f64())];
        Ok(Self {
            incoming: chain.transposed(budget)?,
            stays: (0..chain.size()).map(|state| 1.0 / chain.row_sum(state)).collect(),
            shares: (0..chain.size()).map(start).collect(),
            relaxation: 1.0,
            gap: f64::INFINITY,
            sweeps: 0,
        })
    }

    /// Sweeps, and says how far apart the two vectors are then.
    fn advance(&mut self, sweeps: u64, exact_last: bool, budget: &Budget) -> Result<f64, Limit> {
        let (mut pace, relaxation) = (Pace::new(budget), self.relaxation);
        for _ in 0..sweeps {
            pace.spend(self.incoming.entries())?;
            for (state, stay) in self.stays.iter().enumerate() {
                let mut inflow = [0.0; 2];
                for (source, rate) in self.incoming.row(state as u32) {
                    let share = self.shares[source as usize];
                    inflow = [inflow[0] + share[0] * rate, inflow[1] + share[1] * rate];
                }
                let (old, stay) = (self.shares[state], stay * relaxation);
                // The floor keeps subnormal numbers, which are slow, out of the sweeps.
                self.shares[state] =
                    [0, 1].map(|at| old[at] * (1.0 - relaxation) + 1e-280 + inflow[at] * stay);
            }
        }
        self.sweeps += sweeps;
        budget.report(self.sweeps, "sweeps");
        let totals = self.shares.iter().fold([0.0; 2], |sum, share| [sum[0] + share[0], sum[1] + share[1]]);
        let (mut apart, mut last) = (0.0, 0.0);
        for share in &mut self.shares {
            *share = [share[0] / totals[0], share[1] / totals[1]];
            apart += (share[0] - share[1]).abs();
            last = (share[0] - share[1]).abs() / share[0];
        }
        let gap = if exact_last { apart + last } else { apart };
        if gap > 0.9 * std::mem::replace(&mut self.gap, gap) {
            self.relaxation = 0.95;
        }
        Ok(gap)
    }

    fn result(&self) -> Vec<f64> {
        self.shares.iter().map(|share| share[0]).collect()
    }
}
