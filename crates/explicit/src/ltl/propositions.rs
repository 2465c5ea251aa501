//! Replacing the parts of a formula that speak of one position by numbered propositions.

use std::hash::Hash;

use foldhash::HashMap;
use netfold_model::Formula;

/// Numbers values in the order in which they are first seen.
pub(super) struct Numbering<T> {
    pub values: Vec<T>,
    numbers: HashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    pub fn new() -> Self {
        Self { values: Vec::new(), numbers: HashMap::default() }
    }

    pub fn atom(&mut self, value: T) -> Formula<u32> {
        Formula::Atom(*self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        }))
    }
}

impl Numbering<Formula> {
    /// Each largest propositional part becomes one proposition, so the automaton never sees its size.
    pub fn abstracted(&mut self, formula: &Formula) -> Formula<u32> {
        let mut inner = |part| Box::new(self.abstracted(part));
        match formula {
            Formula::Const(value) => Formula::Const(*value),
            Formula::Not(a) => !*inner(a),
            Formula::Next(a) => Formula::Next(inner(a)),
            Formula::Finally(a) => Formula::Finally(inner(a)),
            Formula::Globally(a) => Formula::Globally(inner(a)),
            Formula::Until(a, b) => Formula::Until(inner(a), inner(b)),
            Formula::Exists(_) | Formula::All(_) => panic!("LTL has no quantifiers"),
            Formula::Atom(_) => self.atom(formula.clone()),
            Formula::And(parts) | Formula::Or(parts) => {
                let is_and = matches!(formula, Formula::And(_));
                let (now, later): (Vec<_>, Vec<_>) = parts.iter().partition(|part| part.is_propositional());
                let mut parts: Vec<_> = later.into_iter().map(|part| self.abstracted(part)).collect();
                match now[..] {
                    [] => {}
                    [only] => parts.push(self.abstracted(only)),
                    _ => parts.push(self.atom(junction(is_and, now.into_iter().cloned().collect()))),
                }
                junction(is_and, parts)
            }
        }
    }
}

fn junction<A>(is_and: bool, parts: Vec<Formula<A>>) -> Formula<A> {
    if is_and { Formula::And(parts) } else { Formula::Or(parts) }
}

/// Two smaller formulas whose conjunction is the given one.
pub(super) fn halves<A: Clone>(formula: &Formula<A>) -> Option<[Formula<A>; 2]> {
    match formula {
        Formula::And(parts) | Formula::Or(parts) if parts.len() == 1 => halves(&parts[0]),
        Formula::And(parts) if parts.len() > 1 => {
            let (first, second) = parts.split_at(parts.len() / 2);
            Some([first, second].map(|half| Formula::And(half.to_vec())))
        }
        Formula::Globally(body) => Some(halves(body)?.map(|half| Formula::Globally(Box::new(half)))),
        _ => None,
    }
}
