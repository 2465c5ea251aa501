//! The state equation: every reachable marking is the initial one plus what some firings add. Where no
//! rational number of firings leads into a set of markings, none of them is reachable.

use netfold_model::{Atom, Formula, Limit, Linear, Net};

use crate::linear::{Domain, Feasibility, Relation, System};
use crate::{Effort, Incidence, Side};

/// Whether the state equation proves that no reachable marking satisfies a propositional formula.
/// Atoms other than comparisons may have any value.
pub fn excludes(net: &Net, target: &Formula, effort: &mut Effort) -> Result<bool, Limit> {
    let (incidence, places) = (Incidence::new(net), net.places().len() as u32);
    let matrix = incidence.rows(Side::Places);
    let mut system = System::new(vec![Domain::NonNegative; net.places().len() + net.transitions().len()]);
    for place in net.place_ids().filter(|place| incidence.reset_places().binary_search(place).is_err()) {
        let firings =
            matrix.row(place.index()).iter().map(|&(transition, change)| (places + transition, -change));
        system.require(firings.chain([(place.0, 1)]), Relation::Equal, net[place].initial as i64);
    }
    Refuter { equation: system, size: matrix.size() + net.places().len(), effort }.refutes(target, true)
}

struct Refuter<'a, 'b> {
    equation: System,
    size: usize,
    effort: &'a mut Effort<'b>,
}

impl Refuter<'_, '_> {
    /// Whether the formula never has this value. A conjunction falls by its comparisons together, or by one
    /// of its other parts alone.
    fn refutes(&mut self, formula: &Formula, value: bool) -> Result<bool, Limit> {
        let (mut comparisons, mut choices) = (Vec::new(), Vec::new());
        if !gather(formula, value, &mut comparisons, &mut choices) {
            return Ok(true);
        }
        if !comparisons.is_empty() {
            self.effort.spend(self.size)?;
            let mut system = self.equation.clone();
            for (sum, bound) in comparisons {
                system.require(
                    sum.terms().iter().map(|&(place, weight)| (place.0, weight)),
                    Relation::AtLeast,
                    bound,
                );
            }
            if matches!(system.solve(self.effort)?, Feasibility::Refuted(_)) {
                return Ok(true);
            }
        }
        for (options, value) in choices {
            let mut results = options.iter().map(|option| self.refutes(option, value));
            if results.find(|result| *result != Ok(true)).transpose()?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Splits a conjunction into least values of sums, and disjunctions. False if it holds the constant false.
fn gather<'a>(
    formula: &'a Formula,
    value: bool,
    comparisons: &mut Vec<(Linear, i64)>,
    choices: &mut Vec<(&'a [Formula], bool)>,
) -> bool {
    match formula {
        Formula::Const(constant) => return *constant == value,
        Formula::Not(inner) => return gather(inner, !value, comparisons, choices),
        Formula::And(parts) | Formula::Or(parts) if matches!(formula, Formula::And(_)) == value => {
            return parts.iter().all(|part| gather(part, value, comparisons, choices));
        }
        Formula::And(parts) | Formula::Or(parts) => choices.push((parts, value)),
        Formula::Atom(Atom::AtMost(sum, limit)) => {
            if let Some(limit) = i64::try_from(*limit).ok().filter(|limit| limit.unsigned_abs() < 1 << 62) {
                comparisons.push(if value { (sum.negated(), -limit) } else { (sum.clone(), limit + 1) });
            }
        }
        _ => {}
    }
    true
}
