//! A question as several simpler ones: the parts of a Boolean combination, and hints that can settle it.

use std::sync::{Mutex, PoisonError};

use netfold_model::{Answer, Atom, Formula, Global, Net, Outcome, Query};
use netfold_structure::prover::decisive_target;

use crate::case::Case;

/// What the answer to a part means for its question.
#[derive(Clone, Copy)]
enum Role {
    Whole,
    /// An atom of the question's combination.
    Operand,
    /// This verdict settles the question with that one.
    Hint {
        on: bool,
        gives: bool,
    },
}

/// Splits a formula at the connectives above its temporal operators. LTL distributes over conjunction only.
fn combination(formula: &Formula, is_linear: bool, add: &mut impl FnMut(Query) -> usize) -> Formula<usize> {
    let mut each = |parts: &[Formula]| parts.iter().map(|part| combination(part, is_linear, add)).collect();
    match formula {
        Formula::And(parts) => Formula::And(each(parts)),
        Formula::Or(parts) if !is_linear => Formula::Or(each(parts)),
        Formula::Not(inner) if !is_linear => !combination(inner, is_linear, add),
        _ if is_linear => {
            Formula::Atom(add(Query::linear_time(formula.clone()).expect("a part of LTL is LTL")))
        }
        _ => Formula::Atom(add(Query::classify(formula.clone()).expect("a part of CTL is CTL"))),
    }
}

/// The value of a combination as far as it is known.
fn value(combination: &Formula<usize>, verdicts: &[Option<bool>]) -> Option<bool> {
    match combination {
        Formula::Atom(part) => verdicts[*part],
        Formula::Not(inner) => value(inner, verdicts).map(|value| !value),
        _ => {
            let decisive = matches!(combination, Formula::Or(_));
            let values: Vec<_> = combination.children().map(|part| value(part, verdicts)).collect();
            if values.contains(&Some(decisive)) {
                Some(decisive)
            } else {
                (!values.contains(&None)).then_some(!decisive)
            }
        }
    }
}

/// The parts that can no longer change the value.
fn needless(combination: &Formula<usize>, verdicts: &[Option<bool>]) -> Vec<usize> {
    match value(combination, verdicts) {
        Some(_) => combination.atoms().into_iter().copied().collect(),
        None => combination.children().flat_map(|part| needless(part, verdicts)).collect(),
    }
}

fn hints(query: &Query, net: &Net) -> Vec<(Query, Role)> {
    match query {
        Query::Global(Global::Live) if !net.transitions().is_empty() => vec![
            (Query::Reachable(Formula::Atom(Atom::Deadlock)), Role::Hint { on: true, gives: false }),
            (Query::Global(Global::QuasiLive), Role::Hint { on: false, gives: false }),
        ],
        Query::Ctl(_) | Query::Ltl(_) => {
            let hint = |(target, gives)| (Query::Reachable(target), Role::Hint { on: true, gives });
            Vec::from_iter(decisive_target(query).map(hint))
        }
        _ => Vec::new(),
    }
}

impl Case<'_> {
    /// Works on a case of the parts of some questions, each put as a query with the same answer.
    pub(crate) fn in_parts(
        &self,
        wholes: Vec<(usize, Query)>,
        with_hints: bool,
        work: impl FnOnce(&Case<'_>),
    ) {
        let (mut questions, mut roles) = (Vec::new(), Vec::new());
        let mut combinations = vec![None; self.questions.len()];
        for (at, query) in wholes {
            let mut add = |query, role| {
                questions.push(self.questions[at].derived(query));
                roles.push((at, role));
                roles.len() - 1
            };
            match &query {
                Query::Ctl(Formula::Const(verdict)) => {
                    let reason = "it follows from the initial marking and from what never changes";
                    self.answer(at, self.decided_at_start(at, "simplification", *verdict, reason));
                }
                Query::Ctl(formula @ (Formula::And(_) | Formula::Or(_)))
                | Query::Ltl(formula @ Formula::And(_)) => {
                    let is_linear = matches!(query, Query::Ltl(_));
                    combinations[at] =
                        Some(combination(formula, is_linear, &mut |part| add(part, Role::Operand)));
                }
                _ => {
                    add(query.clone(), Role::Whole);
                }
            }
            for (hint, role) in if with_hints { hints(&query, self.net) } else { Vec::new() } {
                add(hint, role);
            }
        }
        let verdicts = Mutex::new(vec![None; questions.len()]);
        let report = |part: usize, answer: Answer| {
            let (at, role) = roles[part];
            let verdict = match (role, &answer.outcome, &combinations[at]) {
                (Role::Whole, ..) => return self.answer(at, answer),
                (Role::Hint { on, gives }, Outcome::Verdict(verdict), _) => (*verdict == on).then_some(gives),
                (_, Outcome::Verdict(verdict), Some(combination)) => {
                    let mut verdicts = verdicts.lock().unwrap_or_else(PoisonError::into_inner);
                    verdicts[part] = Some(*verdict);
                    for part in needless(combination, &verdicts) {
                        questions[part].interest.close();
                    }
                    value(combination, &verdicts)
                }
                _ => None,
            };
            if let Some(verdict) = verdict {
                self.answer(at, Answer { outcome: Outcome::Verdict(verdict), ..answer });
            }
        };
        work(&Case { questions: &questions, report: &report, ..*self });
    }
}
