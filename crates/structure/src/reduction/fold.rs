//! Rewriting the atoms of a query, and folding the constants that result.

use netfold_model::{Atom, Formula, Query};

/// The query with each atom replaced, sorted anew. `replace` also learns whether the atom speaks of the initial
/// marking alone.
pub(crate) fn rewritten(query: &Query, replace: &mut impl FnMut(&Atom, bool) -> Formula) -> Query {
    match query {
        Query::Reachable(body) => Query::Reachable(folded(body, false, replace)),
        Query::Invariant(body) => Query::Invariant(folded(body, false, replace)),
        Query::Ctl(formula) => Query::classify(folded(formula, true, replace)).expect("it is still CTL"),
        Query::Ltl(formula) => Query::linear_time(folded(formula, true, replace)).expect("it is still LTL"),
        _ => query.clone(),
    }
}

fn folded(formula: &Formula, at_start: bool, replace: &mut impl FnMut(&Atom, bool) -> Formula) -> Formula {
    use Formula::*;
    let around = |operator: fn(Box<Formula>) -> Formula, inner: Formula| match inner {
        Const(_) => inner,
        _ => operator(Box::new(inner)),
    };
    match formula {
        Const(value) => Const(*value),
        Atom(atom) => replace(atom, at_start),
        Not(a) => !folded(a, at_start, replace),
        And(parts) | Or(parts) => {
            let parts = parts.iter().map(|part| folded(part, at_start, replace));
            Formula::junction(matches!(formula, And(_)), parts)
        }
        Next(a) => around(Next, folded(a, false, replace)),
        Finally(a) => around(Finally, folded(a, false, replace)),
        Globally(a) => around(Globally, folded(a, false, replace)),
        Until(a, b) => match (folded(a, false, replace), folded(b, false, replace)) {
            (_, b @ Const(_)) | (Const(false), b) => b,
            (Const(true), b) => Finally(Box::new(b)),
            (a, b) => Until(Box::new(a), Box::new(b)),
        },
        Exists(path) | All(path) => {
            let is_all = matches!(formula, All(_));
            let quantified = |path| if is_all { All(Box::new(path)) } else { Exists(Box::new(path)) };
            match folded(path, false, replace) {
                // `EX true` and `AX false` ask whether the marking is dead.
                Const(value) if matches!(**path, Next(_)) && value != is_all => {
                    quantified(Next(Box::new(Const(value))))
                }
                path @ (Next(_) | Finally(_) | Globally(_) | Until(..)) => quantified(path),
                state => state,
            }
        }
    }
}
