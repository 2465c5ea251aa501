//! Connectives and temporal operators, over any kind of atom.

use netfold_model::{Diagnostic, Formula, Source};

use super::syntax::{Node, Operator, RUN_OF_OPERATORS, is_run_of_operators};

/// Spells out a tree in the operators that [`Formula`] has. `atom` reads each part that is no such operator.
pub fn formula<A: Clone>(
    node: &Node,
    atom: &dyn Fn(&Node) -> Result<Formula<A>, Diagnostic>,
) -> Result<Formula<A>, Diagnostic> {
    use Operator::*;
    match node.operator {
        Const(value) => Ok(Formula::Const(value)),
        Name(_) | Number(_) | Deadlock | Call(_) | Group | Minus | Sum | Product | Compare(_) => atom(node),
        _ => {
            let mut parts = Vec::with_capacity(node.operands.len());
            for operand in &node.operands {
                parts.push(formula(operand, atom)?);
            }
            Ok(apply(&node.operator, parts))
        }
    }
}

fn apply<A: Clone>(operator: &Operator, mut parts: Vec<Formula<A>>) -> Formula<A> {
    use Formula::*;
    match operator {
        Operator::And => return And(parts),
        Operator::Or => return Or(parts),
        _ => {}
    }
    let b = parts.pop().expect("an operator has an operand");
    let until = |a, b| Until(Box::new(a), Box::new(b));
    match (operator, parts.pop(), b) {
        (Operator::Implies, Some(a), b) => Or(vec![!a, b]),
        (Operator::Equivalent, Some(a), b) => Or(vec![And(vec![a.clone(), b.clone()]), And(vec![!a, !b])]),
        (Operator::Until, Some(a), b) => until(a, b),
        (Operator::Release, Some(a), b) => !until(!a, !b),
        (Operator::WeakUntil, Some(a), b) => !until(!b.clone(), And(vec![!a, !b])),
        (Operator::Not, _, b) => !b,
        (Operator::Next, _, b) => Next(Box::new(b)),
        (Operator::Finally, _, b) => Finally(Box::new(b)),
        (Operator::Globally, _, b) => Globally(Box::new(b)),
        // `R` and `W` became negated untils, and CTL wants its quantifier right above the until.
        (Operator::Exists, _, Not(path)) => !All(path),
        (Operator::All, _, Not(path)) => !Exists(path),
        (Operator::Exists, _, b) => Exists(Box::new(b)),
        (Operator::All, _, b) => All(Box::new(b)),
        _ => unreachable!("the parser gives each operator its operands"),
    }
}

impl Node {
    pub fn is_temporal(&self) -> bool {
        use Operator::*;
        matches!(self.operator, Next | Finally | Globally | Until | Release | WeakUntil)
    }

    pub fn is_quantifier(&self) -> bool {
        matches!(self.operator, Operator::Exists | Operator::All)
    }

    /// The outermost, leftmost part that passes the test.
    pub fn find(&self, test: fn(&Self) -> bool) -> Option<&Self> {
        if test(self) { Some(self) } else { self.operands.iter().find_map(|operand| operand.find(test)) }
    }

    /// A temporal operator without its quantifier, or a quantifier without its temporal operator.
    pub fn outside_ctl(&self) -> Option<&Self> {
        match self.operands.first() {
            Some(path) if self.is_quantifier() && path.is_temporal() => {
                path.operands.iter().find_map(Self::outside_ctl)
            }
            _ if self.is_quantifier() || self.is_temporal() => Some(self),
            _ => self.operands.iter().find_map(Self::outside_ctl),
        }
    }

    pub fn text<'a>(&self, source: &'a Source) -> &'a str {
        &source.text[self.at.clone()]
    }

    pub fn error(&self, source: &Source, message: impl Into<String>) -> Diagnostic {
        source.error(self.at.clone(), message)
    }

    /// Looks up the place or transition that this names.
    pub fn resolve<T>(
        &self,
        source: &Source,
        look_up: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, Diagnostic> {
        match &self.operator {
            Operator::Name(name) => look_up(name).map_err(|message| self.error(source, message)),
            _ => Err(self.error(source, "expected a name here").help(
                "a name that is not an identifier, or is spelt like an operator, goes in double quotes",
            )),
        }
    }

    pub fn unknown_function(&self, source: &Source, known: &str) -> Diagnostic {
        let name = self.text(source);
        let error = self.error(source, format!("there is no function `{name}` here"));
        error.help(if is_run_of_operators(name) { RUN_OF_OPERATORS } else { known })
    }
}
