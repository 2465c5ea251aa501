//! Atoms over a program's net, in which a variable, a mutex or a register stands for its value.

use netfold_model::typed::{Arith, Compare};
use netfold_model::{Atom, Diagnostic, Directory, Formula, Source};

use super::syntax::{Comparison, Node, Operator};
use crate::prog::{Lowered, Term};

/// The most operators in an atom.
const MAX_OPERATORS: usize = 200;

pub struct Values<'a> {
    pub lowered: &'a Lowered,
    pub directory: &'a Directory<'a>,
}

impl Values<'_> {
    /// Whether a node names a cell, whose place always holds one token.
    pub fn are_named_in(&self, node: &Node) -> bool {
        let is_cell = |name| self.directory.place(name).is_ok_and(|place| place < self.lowered.control[0][0]);
        matches!(&node.operator, Operator::Name(name) if is_cell(name))
            || node.operands.iter().any(|operand| self.are_named_in(operand))
    }

    pub fn atom(&self, source: &Source, node: &Node) -> Result<Formula, Diagnostic> {
        Ok(Formula::Atom(Atom::Test(self.lowered.test(&self.term(source, node, &mut 0)?).into())))
    }

    fn term(&self, source: &Source, node: &Node, operators: &mut usize) -> Result<Term, Diagnostic> {
        *operators += node.operands.len();
        if *operators > MAX_OPERATORS {
            return Err(node.error(source, format!("this has more than {MAX_OPERATORS} operands")));
        }
        let operands = node.operands.iter().map(|operand| self.term(source, operand, operators));
        let operands = operands.collect::<Result<Vec<_>, _>>()?.into_iter();
        let arith = |op| move |a, b| Term::Arith(op, Box::new([a, b]));
        let term = match node.operator {
            Operator::Number(number) => number.try_into().ok().map(Term::Number),
            Operator::Name(_) => {
                let place = node.resolve(source, |name| self.directory.place(name))?;
                let mut threads = self.lowered.control.iter().enumerate();
                let at = threads.find_map(|(thread, places)| {
                    Some(Term::At(thread, places.iter().position(|&p| p == place)?))
                });
                at.or((place < self.lowered.control[0][0]).then_some(Term::Cell(place.index())))
            }
            Operator::Sum => operands.reduce(arith(Arith::Add)),
            Operator::Product => operands.reduce(arith(Arith::Mul)),
            Operator::Minus => Some(operands.fold(Term::Number(0), arith(Arith::Sub))),
            Operator::Compare(comparison) => {
                let relation = match comparison {
                    Comparison::Less => Compare::Lt,
                    Comparison::AtMost => Compare::Le,
                    Comparison::Equal => Compare::Eq,
                    Comparison::Different => Compare::Ne,
                    Comparison::AtLeast => Compare::Ge,
                    Comparison::Greater => Compare::Gt,
                };
                operands.reduce(|a, b| Term::Compare(relation, Box::new([a, b])))
            }
            _ => None,
        };
        term.ok_or_else(|| {
            node.error(source, "expected a variable, a register, a position or an integer of 64 bits")
        })
    }
}
