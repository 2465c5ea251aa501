//! A question as several simpler ones: the parts of a Boolean combination, and hints that can settle it.

use std::sync::{Mutex, PoisonError};

use netfold_model::{Answer, Atom, Formula, Global, Net, Outcome, Query};
use netfold_structure::prover::decisive_target;

use crate::case::Case;

const MOST_NEXTS: u32 = 3;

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

/// A formula of CTL, which diagrams can decide. It holds only where all runs satisfy a formula of LTL, or, unless
/// `on_all`, wherever one does. `None` past some `X` in a row, since each doubles it.
fn branching(formula: &Formula, on_all: bool, nexts: u32) -> Option<Formula> {
    let inner = |part: &Formula| branching(part, on_all, nexts);
    let quantified =
        |path| if on_all { Formula::All(Box::new(path)) } else { Formula::Exists(Box::new(path)) };
    Some(match formula {
        Formula::Not(a) => !branching(a, !on_all, nexts)?,
        Formula::And(parts) => Formula::And(parts.iter().map(inner).collect::<Option<_>>()?),
        Formula::Or(parts) => Formula::Or(parts.iter().map(inner).collect::<Option<_>>()?),
        // In LTL a dead marking is its own successor.
        Formula::Next(a) => {
            let (a, dead) = (branching(a, on_all, nexts.checked_sub(1)?)?, Formula::Atom(Atom::Deadlock));
            let moving = Formula::And(vec![!dead.clone(), quantified(Formula::Next(a.clone().into()))]);
            Formula::Or(vec![moving, Formula::And(vec![dead, a])])
        }
        Formula::Finally(a) => quantified(Formula::Finally(inner(a)?.into())),
        Formula::Globally(a) => quantified(Formula::Globally(inner(a)?.into())),
        Formula::Until(a, b) => quantified(Formula::Until(inner(a)?.into(), inner(b)?.into())),
        _ => formula.clone(),
    })
}

fn hints(query: &Query, net: &Net) -> Vec<(Query, Role)> {
    match query {
        Query::Global(Global::Live) if !net.transitions().is_empty() => vec![
            (Query::Reachable(Formula::Atom(Atom::Deadlock)), Role::Hint { on: true, gives: false }),
            (Query::Global(Global::QuasiLive), Role::Hint { on: false, gives: false }),
        ],
        Query::Ctl(formula) | Query::Ltl(formula) => {
            let marking = |(target, gives)| (Query::Reachable(target), Role::Hint { on: true, gives });
            let is_linear = matches!(query, Query::Ltl(_));
            let stronger =
                is_linear.then(|| branching(formula, true, MOST_NEXTS)).flatten().and_then(Query::classify);
            let proof = stronger.map(|query| (query, Role::Hint { on: true, gives: true }));
            decisive_target(query).map(marking).into_iter().chain(proof).collect()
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
        let report = |part: usize, mut answer: Answer| {
            let (at, role) = roles[part];
            let verdict = match (role, &answer.outcome, &combinations[at]) {
                (Role::Whole, ..) => return self.answer(at, answer),
                (Role::Hint { on, gives }, Outcome::Verdict(verdict), _) => (*verdict == on).then_some(gives),
                (_, &Outcome::Verdict(verdict), Some(combination)) => {
                    let mut verdicts = verdicts.lock().unwrap_or_else(PoisonError::into_inner);
                    verdicts[part] = Some(verdict);
                    for part in needless(combination, &verdicts) {
                        questions[part].interest.close();
                    }
                    let alone: Vec<_> =
                        (0..verdicts.len()).map(|other| verdicts[other].filter(|_| other == part)).collect();
                    if value(combination, &alone).is_none() {
                        answer = Answer::new(answer.engine, answer.outcome)
                            .because("its parts were decided one by one");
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
