//! Rewriting of queries by logic alone, after Bønneland, Dyhr, Jensen, Johannsen and Srba, "Simplification of CTL
//! Formulae for Efficient Model Checking of Petri Nets" (2018).
//!
//! A first pass keeps each subformula's value in every reachable marking. A second keeps only the value of the
//! whole in the initial marking. CTL and LTL share the rules, and each rule for `F` serves `G` by duality.

use netfold_model::{Atom, Formula, Net, Query, Semantics, Tokens};

/// A simpler query with the same answer. One that is decided becomes `Query::Ctl(Formula::Const(_))`.
///
/// `known` gives the value that a propositional formula has in every reachable marking, if it knows one.
pub fn rewrite(query: &Query, net: &Net, mut known: impl FnMut(&Formula) -> Option<bool>) -> Query {
    let Some(formula) = as_formula(query) else { return query.clone() };
    let start = Start { net, marking: net.initial() };
    // What the initial marking settles is not worth asking about.
    let formula = start.settle(Rewriter { known: &mut |_| None }.simplify(&formula));
    let formula = start.settle(Rewriter { known: &mut known }.simplify(&formula));
    sorted(query, formula)
}

/// The query for a formula that replaces that of another.
pub(super) fn sorted(original: &Query, formula: Formula) -> Query {
    let query = match (original, formula) {
        (_, decided @ Formula::Const(_)) => Some(Query::Ctl(decided)),
        (Query::Ltl(_), path) => Query::linear_time(path),
        (_, formula) => Query::classify(formula),
    };
    query.unwrap_or_else(|| original.clone())
}

/// Markings of which any reachable one settles the query, and the verdict that it gives.
pub fn decisive_target(query: &Query) -> Option<(Formula, bool)> {
    /// Markings in which a formula has this value, dead ones included.
    fn sure(formula: &Formula, value: bool) -> Formula {
        if formula.is_propositional() {
            return implying(formula, value);
        }
        let at_the_end = junction(true, vec![DEADLOCK, implying(&when_dead(formula), value)]);
        junction(false, vec![implying(formula, value), at_the_end])
    }
    fn target(formula: &Formula, verdict: bool) -> Formula {
        match (formula, operator(formula)) {
            (_, Some((Paths::Exists, Formula::Finally(a)))) if verdict => sure(a, true),
            (_, Some((Paths::All | Paths::Linear, Formula::Globally(a)))) if !verdict => {
                junction(false, vec![sure(a, false), target(a, false)])
            }
            (Formula::And(parts) | Formula::Or(parts), _) if matches!(formula, Formula::Or(_)) == verdict => {
                junction(false, parts.iter().map(|part| target(part, verdict)).collect())
            }
            _ => Formula::Const(false),
        }
    }
    let formula = as_formula(query)?;
    let mut both = [true, false].into_iter().map(|verdict| (target(&formula, verdict), verdict));
    both.find(|(target, _)| *target != Formula::Const(false))
}

pub(super) fn as_formula(query: &Query) -> Option<Formula> {
    match query {
        Query::Reachable(body) => Some(Paths::Exists.over(Formula::Finally(Box::new(body.clone())))),
        Query::Invariant(body) => Some(Paths::All.over(Formula::Globally(Box::new(body.clone())))),
        Query::Ctl(formula) | Query::Ltl(formula) => Some(formula.clone()),
        Query::Bound(_) | Query::FluentLtl(_) | Query::Global(_) => None,
    }
}

/// The paths of which a temporal operator speaks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Paths {
    Exists,
    All,
    /// The one run of LTL.
    Linear,
}

impl Paths {
    pub(super) fn over(self, path: Formula) -> Formula {
        match self {
            Self::Exists => Formula::Exists(Box::new(path)),
            Self::All => Formula::All(Box::new(path)),
            Self::Linear => path,
        }
    }

    pub(super) fn dual(self) -> Self {
        match self {
            Self::Exists => Self::All,
            Self::All => Self::Exists,
            Self::Linear => Self::Linear,
        }
    }
}

/// The temporal operator at the top of a formula.
pub(super) fn operator(formula: &Formula) -> Option<(Paths, &Formula)> {
    match formula {
        Formula::Exists(path) => Some((Paths::Exists, path)),
        Formula::All(path) => Some((Paths::All, path)),
        Formula::Next(_) | Formula::Finally(_) | Formula::Globally(_) | Formula::Until(..) => {
            Some((Paths::Linear, formula))
        }
        _ => None,
    }
}

/// The negation, pushed down to the atoms and untils.
pub(super) fn negated(formula: &Formula) -> Formula {
    let inner = |part: &Formula| Box::new(negated(part));
    match (formula, operator(formula)) {
        (Formula::And(parts), _) => Formula::Or(parts.iter().map(negated).collect()),
        (Formula::Or(parts), _) => Formula::And(parts.iter().map(negated).collect()),
        (_, Some((paths, Formula::Next(a)))) => paths.dual().over(Formula::Next(inner(a))),
        (_, Some((paths, Formula::Finally(a)))) => paths.dual().over(Formula::Globally(inner(a))),
        (_, Some((paths, Formula::Globally(a)))) => paths.dual().over(Formula::Finally(inner(a))),
        _ => !formula.clone(),
    }
}

pub(super) const DEADLOCK: Formula = Formula::Atom(Atom::Deadlock);

/// A flat conjunction or disjunction, without constants and repetitions.
pub(super) fn junction(is_and: bool, parts: Vec<Formula>) -> Formula {
    let flat = match Formula::junction(is_and, parts) {
        Formula::And(flat) if is_and => flat,
        Formula::Or(flat) if !is_and => flat,
        single => return single,
    };
    let mut seen = foldhash::HashSet::default();
    let is_new: Vec<_> = flat.iter().map(|part| seen.insert(part)).collect();
    if flat.iter().any(|part| matches!(part, Formula::Not(inner) if seen.contains(&**inner))) {
        return Formula::Const(!is_and);
    }
    Formula::junction(is_and, flat.into_iter().zip(is_new).filter(|part| part.1).map(|part| part.0))
}

/// Joins `EF a || EF b`, and `AG a && AG b`, into one search.
fn joined(is_and: bool, parts: Vec<Formula>) -> Formula {
    let (mut bodies, mut others, mut shared) = (Vec::new(), Vec::new(), None);
    for part in parts {
        let body = match (is_and, operator(&part)) {
            (false, Some((paths @ (Paths::Exists | Paths::Linear), Formula::Finally(a))))
            | (true, Some((paths @ (Paths::All | Paths::Linear), Formula::Globally(a)))) => Some((paths, a)),
            _ => None,
        };
        match body.filter(|(_, body)| body.is_propositional()) {
            Some((paths, body)) => {
                shared = Some(paths);
                bodies.push((**body).clone());
            }
            None => others.push(part),
        }
    }
    let body = junction(is_and, bodies);
    others.extend(shared.map(|paths| if is_and { globally(paths, &body) } else { finally(paths, body) }));
    junction(is_and, others)
}

fn disjuncts(formula: Formula) -> Vec<Formula> {
    if let Formula::Or(parts) = formula { parts } else { vec![formula] }
}

/// Whether the formula holds wherever it holds later on some path, as `EF a` does.
pub(super) fn holds_earlier(formula: &Formula) -> bool {
    match (formula, operator(formula)) {
        (Formula::Not(inner), _) => **inner == DEADLOCK,
        (Formula::And(parts) | Formula::Or(parts), _) => parts.iter().all(holds_earlier),
        (_, Some((own, Formula::Finally(_)))) => own != Paths::All,
        (_, Some((Paths::Exists | Paths::Linear, Formula::Next(a)))) => holds_earlier(a),
        (_, Some((Paths::Linear, Formula::Globally(a)))) => holds_earlier(a),
        _ => false,
    }
}

fn finally(paths: Paths, body: Formula) -> Formula {
    let (mut pending, mut awaited, mut outside) = (disjuncts(body), Vec::new(), Vec::new());
    pending.reverse();
    while let Some(part) = pending.pop() {
        match operator(&part) {
            Some((own, Formula::Finally(goal) | Formula::Until(_, goal)))
                if own == paths || paths == Paths::Exists =>
            {
                pending.extend(disjuncts((**goal).clone()).into_iter().rev());
            }
            _ if holds_earlier(&part) => outside.push(part),
            _ => awaited.push(part),
        }
    }
    let awaited = junction(false, awaited);
    outside.push(match operator(&awaited) {
        _ if matches!(awaited, Formula::Const(_)) => awaited,
        Some((Paths::Linear, Formula::Next(a))) => next(paths, finally(paths, (**a).clone())),
        _ => paths.over(Formula::Finally(Box::new(awaited))),
    });
    junction(false, outside)
}

fn globally(paths: Paths, body: &Formula) -> Formula {
    negated(&finally(paths.dual(), negated(body)))
}

fn next(paths: Paths, body: Formula) -> Formula {
    match (paths, &body) {
        (Paths::Exists, Formula::Const(true)) => !DEADLOCK,
        (Paths::All, Formula::Const(false)) => DEADLOCK,
        (_, Formula::Const(_)) => body,
        (Paths::Linear, _) if holds_earlier(&body) && holds_earlier(&negated(&body)) => body,
        _ => paths.over(Formula::Next(Box::new(body))),
    }
}

fn until(paths: Paths, before: Formula, goal: Formula) -> Formula {
    let is_eventual = |part: &Formula| {
        holds_earlier(part)
            || matches!(operator(part), Some((own, Formula::Finally(_))) if own == paths && *part == goal)
    };
    let (mut outside, awaited): (Vec<_>, Vec<_>) = disjuncts(goal.clone()).into_iter().partition(is_eventual);
    let goal = junction(false, awaited);
    outside.push(match before {
        _ if matches!(goal, Formula::Const(_)) || before == goal => goal,
        Formula::Const(false) | Formula::Atom(Atom::Deadlock) => goal,
        _ if before == Formula::Const(true) || before == !DEADLOCK => finally(paths, goal),
        _ => paths.over(Formula::Until(Box::new(before), Box::new(goal))),
    });
    junction(false, outside)
}

/// A propositional formula that holds only where the formula has this value.
fn implying(formula: &Formula, value: bool) -> Formula {
    match (formula, operator(formula)) {
        (Formula::Not(inner), _) => implying(inner, !value),
        (Formula::And(parts) | Formula::Or(parts), _) => junction(
            matches!(formula, Formula::And(_)) == value,
            parts.iter().map(|part| implying(part, value)).collect(),
        ),
        (_, Some((_, Formula::Finally(a) | Formula::Until(_, a)))) if value => implying(a, true),
        (_, Some((_, Formula::Globally(a)))) if !value => implying(a, false),
        (_, Some((_, Formula::Until(a, b)))) => junction(true, vec![implying(a, false), implying(b, false)]),
        (_, Some(_)) => Formula::Const(false),
        _ if value => formula.clone(),
        _ => !formula.clone(),
    }
}

/// A propositional formula with the same value in each dead marking.
pub(super) fn when_dead(formula: &Formula) -> Formula {
    match (formula, operator(formula)) {
        (Formula::Atom(atom @ (Atom::Deadlock | Atom::Fireable(_))), _) => {
            Formula::Const(*atom == Atom::Deadlock)
        }
        (Formula::Not(inner), _) => negated(&when_dead(inner)),
        (Formula::And(parts) | Formula::Or(parts), _) => {
            junction(matches!(formula, Formula::And(_)), parts.iter().map(when_dead).collect())
        }
        (_, Some((paths @ (Paths::Exists | Paths::All), Formula::Next(_)))) => {
            Formula::Const(paths == Paths::All)
        }
        (_, Some((_, path))) => when_dead(path.children().last().expect("an operator has an operand")),
        _ => formula.clone(),
    }
}

struct Rewriter<'a> {
    known: &'a mut dyn FnMut(&Formula) -> Option<bool>,
}

impl Rewriter<'_> {
    fn simplify(&mut self, formula: &Formula) -> Formula {
        if let Formula::Not(inner) = formula {
            return negated(&self.simplify(inner));
        }
        let is_propositional = formula.is_propositional();
        if is_propositional && let Some(value) = self.constant(formula) {
            return Formula::Const(value);
        }
        let simpler = match (formula, operator(formula)) {
            (Formula::And(parts) | Formula::Or(parts), _) => {
                let is_and = matches!(formula, Formula::And(_));
                let mut simpler = Vec::new();
                for part in parts {
                    simpler.push(self.simplify(part));
                    if simpler.last() == Some(&Formula::Const(!is_and)) {
                        break;
                    }
                }
                let simpler = joined(is_and, simpler);
                if !is_propositional && self.constant(&implying(&simpler, !is_and)) == Some(true) {
                    return Formula::Const(!is_and);
                }
                return simpler;
            }
            (_, Some((paths, Formula::Next(a)))) => next(paths, self.simplify(a)),
            (_, Some((paths, Formula::Finally(a)))) => finally(paths, self.simplify(a)),
            (_, Some((paths, Formula::Globally(a)))) => globally(paths, &self.simplify(a)),
            (_, Some((paths, Formula::Until(a, b)))) => {
                let goal = self.simplify(b);
                if matches!(goal, Formula::Const(_)) {
                    return goal;
                }
                let before = self.simplify(a);
                let either = junction(false, vec![implying(&before, true), implying(&goal, true)]);
                if self.constant(&either) == Some(true) {
                    finally(paths, goal)
                } else {
                    until(paths, before, goal)
                }
            }
            _ => return formula.clone(),
        };
        // An operator may have left a question about deadlock behind.
        let constant = simpler.is_propositional().then(|| self.constant(&simpler)).flatten();
        constant.map_or(simpler, Formula::Const)
    }

    fn constant(&mut self, formula: &Formula) -> Option<bool> {
        match formula {
            Formula::Const(value) => Some(*value),
            Formula::Not(inner) => self.constant(inner).map(|value| !value),
            Formula::Atom(Atom::Fireable(some)) if some.is_empty() => Some(false),
            Formula::Atom(Atom::AtMost(sum, limit))
                if sum.terms().iter().all(|term| (term.1 < 0) == (*limit >= 0)) =>
            {
                Some(*limit >= 0)
            }
            _ => (self.known)(formula),
        }
    }
}

struct Start<'a> {
    net: &'a Net,
    marking: Vec<Tokens>,
}

impl Start<'_> {
    /// A formula with the same value in the initial marking.
    fn settle(&self, formula: Formula) -> Formula {
        let settled = |part: &Formula| self.settle(part.clone());
        match (&formula, operator(&formula)) {
            (Formula::Atom(atom), _) => self.net.holds(&self.marking, atom).map_or(formula, Formula::Const),
            (Formula::Not(inner), _) => negated(&settled(inner)),
            (Formula::And(parts), _) => joined(true, parts.iter().map(settled).collect()),
            (Formula::Or(parts), _) => joined(false, parts.iter().map(settled).collect()),
            (_, Some((_, Formula::Finally(a)))) if settled(a) == Formula::Const(true) => Formula::Const(true),
            (_, Some((_, Formula::Globally(a)))) if settled(a) == Formula::Const(false) => {
                Formula::Const(false)
            }
            (_, Some((_, Formula::Until(a, b)))) => match settled(b) {
                goal if goal == Formula::Const(true) || settled(a) == Formula::Const(false) => goal,
                _ => formula,
            },
            _ => formula,
        }
    }
}
