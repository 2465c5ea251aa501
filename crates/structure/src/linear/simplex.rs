//! Feasibility by a dual simplex on sparse integer rows. Bland's least-index rule keeps it from cycling.

use netfold_model::Limit;

use super::{Domain, Relation, System};
use crate::Effort;
use crate::algebra::{Int, Vector};

/// An equation `terms = 0`, in which the basic variable has a positive coefficient.
struct Row {
    basic: u32,
    terms: Vector,
}

/// A ray that satisfies the system, if there is one.
pub(super) fn solve(system: &System, effort: &mut Effort) -> Result<Option<Vector>, Limit> {
    // Variable `v` is column `v`, less column `unit + 1 + v` if it is free. Slacks come after those.
    let unit = system.unit();
    let mut rows: Vec<Row> = Vec::new();
    for (row, relation) in system.constraints() {
        let signs: &[i64] = if relation == Relation::Equal { &[1, -1] } else { &[1] };
        for sign in signs {
            let basic = 2 * unit + 1 + rows.len() as u32;
            let free = row.iter().filter(|entry| system.domains.get(entry.0 as usize) == Some(&Domain::Free));
            let negative_parts = free.map(|&(variable, weight)| (unit + 1 + variable, -weight));
            let terms =
                row.iter().copied().chain(negative_parts).map(|(at, weight)| (at, Int::from(-sign * weight)));
            rows.push(Row { basic, terms: terms.chain([(basic, Int::ONE)]).collect() });
        }
    }
    loop {
        effort.spend(rows.len())?;
        let negative = (0..rows.len()).filter(|&at| rows[at].terms.get(unit).is_positive());
        let Some(at) = negative.min_by_key(|&at| rows[at].basic) else { break };
        let pivot = rows.swap_remove(at).terms.scaled(&(-1i64).into());
        let Some((basic, weight)) = pivot.entries().iter().find(|entry| entry.1.is_positive()).cloned()
        else {
            return Ok(None);
        };
        for row in &mut rows {
            let theirs = row.terms.get(basic);
            if !theirs.is_zero() {
                effort.spend(8 * (row.terms.entries().len() + pivot.entries().len()))?;
                row.terms = row.terms.combine(&weight, &pivot, &-&theirs).primitive();
            }
        }
        rows.push(Row { basic, terms: pivot });
    }
    rows.retain(|row| row.basic <= 2 * unit);
    let scale = rows.iter().fold(Int::ONE, |scale, row| scale.lcm(&row.terms.get(row.basic)));
    let values = rows.iter().map(|Row { basic, terms }| {
        let negated = &terms.get(unit) * &(&scale / &terms.get(*basic));
        if *basic < unit { (*basic, -&negated) } else { (basic - unit - 1, negated) }
    });
    Ok(Some(values.chain([(unit, scale.clone())]).collect::<Vector>().primitive()))
}
