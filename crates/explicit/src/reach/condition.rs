//! Propositional formulas as jump tables, which are several times faster to evaluate than trees.

use netfold_model::{Atom, Formula};

const TRUE: u32 = u32::MAX;
const FALSE: u32 = u32::MAX - 1;

pub struct Condition {
    /// Each atom, with where to go on if it is false and if it is true.
    tests: Vec<(Atom, [u32; 2])>,
    entry: u32,
}

impl Condition {
    pub fn new(formula: &Formula) -> Self {
        let mut condition = Self { tests: Vec::new(), entry: FALSE };
        condition.entry = condition.add(formula, [FALSE, TRUE]);
        condition
    }

    fn add(&mut self, formula: &Formula, [no, yes]: [u32; 2]) -> u32 {
        match formula {
            Formula::Const(value) => [no, yes][usize::from(*value)],
            Formula::Not(inner) => self.add(inner, [yes, no]),
            Formula::And(parts) => parts.iter().rev().fold(yes, |rest, part| self.add(part, [no, rest])),
            Formula::Or(parts) => parts.iter().rev().fold(no, |rest, part| self.add(part, [rest, yes])),
            Formula::Atom(atom) => {
                self.tests.push((atom.clone(), [no, yes]));
                self.tests.len() as u32 - 1
            }
            _ => unreachable!("conditions are propositional"),
        }
    }

    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.tests.iter().map(|test| &test.0)
    }

    #[inline]
    pub fn evaluate<E>(&self, mut holds: impl FnMut(&Atom) -> Result<bool, E>) -> Result<bool, E> {
        let mut at = self.entry;
        while let Some((atom, next)) = self.tests.get(at as usize) {
            at = next[usize::from(holds(atom)?)];
        }
        Ok(at == TRUE)
    }
}
