//! Parts of a formula that have the same value in every reachable marking.
//!
//! Whether a part ever leaves its initial value is a question of reachability like any other, so all techniques
//! for those serve to simplify CTL and LTL.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use netfold_model::{Answer, Formula, Outcome, Query, Semantics};
use netfold_structure::prover::rewrite;

use crate::case::{Case, Question};

/// Rewriting a larger formula takes too long between two looks at the budget.
const MOST_NODES: usize = 3000;

/// Whether a query is small enough to be rewritten.
pub fn is_modest(query: &Query) -> bool {
    let (Query::Reachable(formula) | Query::Invariant(formula) | Query::Ctl(formula) | Query::Ltl(formula)) =
        query
    else {
        return true;
    };
    let left = Cell::new(MOST_NODES);
    !formula.contains(&|_| left.replace(left.get().saturating_sub(1)) == 0)
}

/// What is known of the propositional formulas on one net: the value of each constant one, and `None` for each that varies.
#[derive(Default)]
pub struct Lemmas(Mutex<HashMap<Formula, Option<bool>>>);

impl Lemmas {
    fn lock(&self) -> MutexGuard<'_, HashMap<Formula, Option<bool>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The query, simplified by what is known.
    pub fn apply(&self, case: &Case, at: usize) -> Query {
        if !is_modest(case.query(at)) {
            return case.query(at).clone();
        }
        let known = self.lock();
        rewrite(case.query(at), case.net, |formula| *known.get(formula)?)
    }

    /// Works on a case of the lemmas that would simplify some questions and are not settled, if there are any.
    /// `on_proof` hears of the questions that each proof serves.
    pub fn seek(
        &self,
        case: &Case,
        some: &[usize],
        on_proof: &(dyn Fn(&[usize]) + Sync),
        work: impl FnOnce(&Case<'_>),
    ) {
        let (mut wanted, mut positions) = (Vec::<(Formula, Vec<usize>)>::new(), HashMap::new());
        for &at in some.iter().filter(|&&at| is_modest(case.query(at))) {
            let known = self.lock();
            rewrite(case.query(at), case.net, |formula| {
                if !known.contains_key(formula) {
                    let position = *positions.entry(formula.clone()).or_insert(wanted.len());
                    wanted.extend((position == wanted.len()).then(|| (formula.clone(), Vec::new())));
                    wanted[position].1.push(at);
                }
                *known.get(formula)?
            });
        }
        let initial = case.net.initial();
        let values: Vec<_> =
            wanted.iter().map(|lemma| case.net.satisfies(&initial, &lemma.0) == Ok(true)).collect();
        let question = |((formula, owners), &value): (&(Formula, Vec<usize>), &bool)| {
            let query = Query::Invariant(if value { formula.clone() } else { !formula.clone() });
            Question {
                query,
                interest: crate::Interest::of_any(owners.iter().map(|&at| &case.questions[at].interest)),
            }
        };
        let questions: Vec<_> = wanted.iter().zip(&values).map(question).collect();
        let report = |at: usize, answer: Answer| {
            let is_constant = answer.outcome == Outcome::Verdict(true);
            self.lock().insert(wanted[at].0.clone(), is_constant.then_some(values[at]));
            if is_constant {
                on_proof(&wanted[at].1);
            }
        };
        if !questions.is_empty() {
            let setting = crate::Setting { with_runs: false, ..case.setting };
            work(&Case { questions: &questions, report: &report, setting, ..*case });
        }
    }
}
