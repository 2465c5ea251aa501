//! A vertex suggested in floating point and rebuilt exactly. Nothing here is trusted.

use netfold_model::Limit;

use super::bounds::{UNBOUNDED, View};
use super::revised::{Outcome, Simplex};
use super::{Domain, Relation, System};
use crate::Effort;
use crate::algebra::{Echelon, Matrix, Vector};

/// A value below this, relative to the terms that make it up, is taken for zero.
const TOLERANCE: f64 = 1e-8;

/// The values that the tight constraints leave open are rounded to multiples of one over this.
const GRID: f64 = 720_720.0;

/// A ray that is likely to satisfy the system.
pub(super) fn suggest(system: &System, effort: &mut Effort) -> Result<Option<Vector>, Limit> {
    Ok(guess(system, effort)?.ok())
}

/// The same, or else weights for the constraints that are likely to refute it, up to their sign and to those
/// that bound one variable.
pub(super) fn guess(system: &System, effort: &mut Effort) -> Result<Result<Vector, Vector>, Limit> {
    let values = match approximate(system, effort)? {
        Ok(values) => values,
        Err(weights) => return Ok(Err(weights)),
    };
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
    Ok(Ok(solved.solution(|free| ((values[free as usize] * GRID).round() as i64).into())))
}

/// The value of each column, the constant's too, or else the weights of a refutation, if any.
fn approximate(system: &System, effort: &mut Effort) -> Result<Result<Vec<f64>, Vector>, Limit> {
    effort.spend(system.rows.size())?;
    let floor = |domain: &Domain| [if *domain == Domain::Free { UNBOUNDED } else { 0 }, UNBOUNDED];
    let mut of_columns: Vec<_> = system.domains.iter().flat_map(floor).collect();
    let (mut sums, mut lower, mut indexes) = (Matrix::new(system.domains.len()), Vec::new(), Vec::new());
    for (index, (row, relation)) in (0..).zip(system.constraints()) {
        let (sum, bound) = match row {
            [sum @ .., (last, negated)] if *last == system.unit() => (sum, -negated),
            sum => (sum, 0),
        };
        if let ([(variable, weight @ (-1 | 1))], Relation::AtLeast) = (sum, relation) {
            let least = &mut of_columns[View::signed(*variable, (*weight).into()).index()];
            *least = bound.max(*least);
        } else {
            sums.push(sum.iter().copied());
            indexes.push(index);
            lower.extend([bound, if relation == Relation::Equal { -bound } else { UNBOUNDED }]);
        }
    }
    lower.extend(of_columns);
    let mut simplex = Simplex::new(&sums.transposed(), std::iter::repeat(0));
    Ok(match simplex.solve(&lower, effort)? {
        Outcome::Feasible => Ok(simplex.values[sums.height()..].iter().copied().chain([1.0]).collect()),
        Outcome::Infeasible(proof) => {
            let of_row =
                |(row, weight): (u32, i128)| Some((*indexes.get(row as usize)?, (weight as i64).into()));
            Err(proof.weights().filter_map(of_row).collect())
        }
        Outcome::Unclear => Err(Vector(Vec::new())),
    })
}
