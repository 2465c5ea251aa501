//! The distribution at a given time, by uniformisation (Jensen, 1953): the chain takes a Poisson number of
//! discrete steps. The Poisson weights are computed outwards from their mode, as Fox and Glynn (1988) do.
//!
//! No step takes a distribution further from the chain's limit, so the steps end once it is close.

use netfold_model::{Budget, Limit};

use super::matrix::{Matrix, Pace};

/// A Poisson weight this much smaller than the largest is left out.
const NEGLIGIBLE: f64 = 1e-18;
/// The distance at which a distribution counts as the limit.
const SETTLED: f64 = 1e-10;
/// The most steps of the discrete chain for one span of time.
const MAX_STEPS: u64 = 1_000_000_000;

pub(super) struct Uniformised {
    incoming: Matrix,
    /// The chance that a step stays in each state.
    staying: Vec<f64>,
    /// Steps in a unit of time.
    pub rate: f64,
}

impl Uniformised {
    pub fn new(chain: &Matrix, budget: &Budget) -> Result<Self, Limit> {
        let leaving = (0..chain.size()).map(|state| chain.row_sum(state));
        // The margin keeps the discrete chain aperiodic.
        let rate = 1.02 * leaving.clone().fold(f64::MIN_POSITIVE, f64::max);
        Ok(Self {
            incoming: chain.transposed(budget)?,
            staying: leaving.map(|out| 1.0 - out / rate).collect(),
            rate,
        })
    }

    /// The distribution a time `span` after `now`.
    pub fn advance(
        &self,
        mut now: Vec<f64>,
        span: f64,
        limit: Option<&[f64]>,
        budget: &Budget,
    ) -> Result<Vec<f64>, Limit> {
        let mean = self.rate * span;
        let (first, weights) = if mean < MAX_STEPS as f64 { poisson(mean) } else { (u64::MAX, Vec::new()) };
        let (mut sum, mut next, mut unspent) = (vec![0.0; now.len()], vec![0.0; now.len()], 1.0);
        let (mut pace, step_time) = (Pace::new(budget), 1.0 / self.rate);
        let distance = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f64>();
        for step in 0..if limit.is_some() || mean < MAX_STEPS as f64 { 2 * MAX_STEPS } else { 0 } {
            if let Some(limit) = limit.filter(|limit| step % 16 == 0 && distance(&now, limit) <= SETTLED) {
                return Ok(sum
                    .iter()
                    .zip(limit)
                    .map(|(sum, share)| sum + f64::max(unspent, 0.0) * share)
                    .collect());
            }
            if let Some(at) = step.checked_sub(first) {
                let Some(weight) = weights.get(at as usize) else { return Ok(sum) };
                sum.iter_mut().zip(&now).for_each(|(sum, share)| *sum += weight * share);
                unspent -= weight;
            }
            pace.spend(self.incoming.entries() + now.len())?;
            for (state, next) in next.iter_mut().enumerate() {
                let inflow: f64 =
                    self.incoming.row(state as u32).map(|(from, rate)| now[from as usize] * rate).sum();
                let share = now[state] * self.staying[state] + inflow * step_time;
                // Subnormal numbers are slow.
                *next = if share < 1e-200 { 0.0 } else { share };
            }
            std::mem::swap(&mut now, &mut next);
        }
        Err(Limit::Other(format!("that time is more than {MAX_STEPS} of the chain's shortest stays")))
    }
}

/// The first count with a weight worth keeping, and the weights from there on.
fn poisson(mean: f64) -> (u64, Vec<f64>) {
    let (mut first, mut weights) = (mean as u64, vec![1.0]);
    while first > 0 && weights[weights.len() - 1] > NEGLIGIBLE {
        weights.push(weights[weights.len() - 1] * first as f64 / mean);
        first -= 1;
    }
    weights.reverse();
    while weights[weights.len() - 1] > NEGLIGIBLE {
        weights.push(weights[weights.len() - 1] * mean / (first + weights.len() as u64) as f64);
    }
    let total: f64 = weights.iter().sum();
    (first, weights.iter().map(|weight| weight / total).collect())
}
