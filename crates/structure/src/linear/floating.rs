//! A vertex suggested in floating point and rebuilt exactly. Nothing here is trusted.

use std::time::Duration;

use microlp::{ComparisonOp, OptimizationDirection, Problem};
use netfold_model::Limit;

use super::{Domain, Relation, System};
use crate::Effort;
use crate::algebra::{Echelon, Matrix, Vector};

/// How long the solver runs between two looks at the budget, and what that counts as.
const SLICE: Duration = Duration::from_millis(50);
const STEPS_PER_SLICE: usize = 5_000_000;

/// A value below this, relative to the terms that make it up, is taken for zero.
const TOLERANCE: f64 = 1e-8;

/// The values that the tight constraints leave open are rounded to multiples of one over this.
const GRID: f64 = 720_720.0;

/// A ray that is likely to satisfy the system.
pub(super) fn suggest(system: &System, effort: &mut Effort) -> Result<Option<Vector>, Limit> {
    let Some(values) = approximate(system, effort)? else { return Ok(None) };
    let is_used = |variable: u32| values[variable as usize].abs() > TOLERANCE;
    let mut tight = Matrix::new(values.len());
    for (row, relation) in system.constraints() {
        let terms = row.iter().map(|&(variable, weight)| values[variable as usize] * weight as f64);
        let size: f64 = terms.clone().map(f64::abs).sum();
        if relation == Relation::Equal || terms.sum::<f64>() <= TOLERANCE * size.max(1.0) {
            tight.push(row.iter().copied().filter(|entry| is_used(entry.0)));
        }
    }
    let solved = Echelon::new(&tight, |variable| u32::from(variable == system.unit()), effort)?;
    Ok(Some(solved.solution(|free| ((values[free as usize] * GRID).round() as i64).into())))
}

/// The value of each column, the constant's too, unless the solver finds none.
fn approximate(system: &System, effort: &mut Effort) -> Result<Option<Vec<f64>>, Limit> {
    effort.spend(system.rows.size())?;
    let mut problem = Problem::new(OptimizationDirection::Minimize);
    problem.set_time_limit(SLICE);
    // Equal costs make the dual simplex stall on the symmetries of a net.
    let cost = |variable: u32| 1.0 + f64::from(variable.wrapping_mul(0x9E37_79B9) >> 8) / f64::from(1 << 26);
    let variables: Vec<_> = ((0..).zip(&system.domains))
        .map(|(variable, domain)| match domain {
            Domain::NonNegative => problem.add_var(cost(variable), (0.0, f64::INFINITY)),
            Domain::Free => problem.add_var(0.0, (f64::NEG_INFINITY, f64::INFINITY)),
        })
        .collect();
    for (row, relation) in system.constraints() {
        let bound = row.last().filter(|last| last.0 == system.unit()).map_or(0, |last| -last.1);
        let sum = row.iter().filter_map(|&(at, weight)| Some((*variables.get(at as usize)?, weight as f64)));
        let comparison = if relation == Relation::Equal { ComparisonOp::Eq } else { ComparisonOp::Ge };
        problem.add_constraint(sum, comparison, bound as f64);
    }
    let mut attempt = problem.solve();
    while let Ok(outcome) = attempt {
        if let Some(solution) = outcome.solution() {
            return Ok(Some(variables.iter().map(|&at| solution.var_value(at)).chain([1.0]).collect()));
        }
        effort.spend(STEPS_PER_SLICE)?;
        attempt = outcome.resume();
    }
    Ok(None)
}
