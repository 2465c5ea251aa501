//! Formulas over token counts and enabled transitions, which every kind of model has.

use std::any::Any;

use netfold_model::{
    Atom, Diagnostic, Directory, Formula, Linear, Net, PlaceId, Query, Semantics, Source, TransitionId,
};

use super::syntax::{self, Comparison, Node, Operator};
use super::values::Values;
use super::{Dialect, Span, logic};
use crate::prog::Lowered;

/// The dialect of linear comparisons, `enabled`, `fireable`, `deadlock` and `bound`.
pub struct Counts<'a> {
    directory: &'a Directory<'a>,
    /// On a place/transition net, a transition that is outranked is enabled all the same.
    net: Option<&'a Net>,
    values: Option<Values<'a>>,
}

/// A weighted sum of places, plus a constant.
#[derive(Default)]
struct Affine {
    terms: Vec<(PlaceId, i64)>,
    constant: i128,
}

impl Affine {
    /// Constants stay so far inside `i128` that a comparison can negate and shift them.
    const MAX_CONSTANT: u128 = 1 << 120;

    fn add(mut self, other: Self, factor: i128) -> Option<Self> {
        for (place, weight) in other.terms {
            self.terms.push((place, factor.checked_mul(weight.into())?.try_into().ok()?));
        }
        self.constant = self.constant.checked_add(other.constant.checked_mul(factor)?)?;
        (self.constant.unsigned_abs() <= Self::MAX_CONSTANT).then_some(self)
    }
}

impl<'a> Counts<'a> {
    /// The dialect for a model, whose names the directory holds.
    pub fn new(model: &'a (impl Semantics + Any), directory: &'a Directory<'a>) -> Self {
        Self { directory, net: (model as &dyn Any).downcast_ref(), values: None }
    }

    /// The dialect for a program's net, in which a variable or a register stands for its value.
    pub fn of_program(lowered: &'a Lowered, directory: &'a Directory<'a>) -> Self {
        Self { directory, net: None, values: Some(Values { lowered, directory }) }
    }

    fn elaborate(&self, source: &Source, node: &Node) -> Result<Formula, Diagnostic> {
        logic::formula(node, &|atom| self.atom(source, atom))
    }

    fn atom(&self, source: &Source, node: &Node) -> Result<Formula, Diagnostic> {
        match &node.operator {
            Operator::Deadlock => Ok(Formula::Atom(Atom::Deadlock)),
            Operator::Compare(_) | Operator::Name(_) if let Some(values) = self.values_in(node) => {
                values.atom(source, node)
            }
            Operator::Compare(comparison) => self.comparison(source, node, *comparison),
            Operator::Name(name) => {
                let place = node.resolve(source, |name| self.directory.place(name)).map_err(|error| {
                    match self.directory.transition(name) {
                        Ok(_) => error.help(format!("write `enabled({})`", node.text(source))),
                        Err(_) => error,
                    }
                })?;
                Ok(Formula::at_least(Linear::sum([place]), 1))
            }
            Operator::Call(function) => match function.as_str() {
                "enabled" => Ok(self.enabled(self.transitions(source, node)?)),
                "fireable" => Ok(Formula::Atom(Atom::Fireable(self.transitions(source, node)?))),
                "bound" => {
                    Err(node.error(source, "`bound` is a property of its own, whose answer is a number"))
                }
                "fl" => Err(node
                    .error(source, "a fluent belongs in fluent LTL")
                    .help("give the formula with `--fltl`, or after `fltl` in a property file")),
                _ => Err(node.unknown_function(source, "there are `enabled`, `fireable` and `bound`")),
            },
            _ => Err(node
                .error(source, "this is a number, where a condition is needed")
                .help("compare it, as in `p + q >= 1`; a name with a hyphen goes in double quotes")),
        }
    }

    fn values_in(&self, node: &Node) -> Option<&Values<'a>> {
        self.values.as_ref().filter(|values| values.are_named_in(node))
    }

    fn transitions(&self, source: &Source, call: &Node) -> Result<Vec<TransitionId>, Diagnostic> {
        match &call.operands[..] {
            [group] if !group.operands.is_empty() => {
                let names = group.operands.iter();
                names.map(|node| node.resolve(source, |name| self.directory.transition(name))).collect()
            }
            _ => Err(call.error(source, "this takes transitions, separated by commas")),
        }
    }

    fn enabled(&self, mut transitions: Vec<TransitionId>) -> Formula {
        let mut options = Vec::new();
        if let Some(net) = self.net {
            let outranked = transitions.extract_if(.., |t| !net.priorities().above(*t).is_empty());
            options.extend(outranked.map(|t| net.enabling_condition(t)));
        }
        if !transitions.is_empty() {
            options.push(Formula::Atom(Atom::Fireable(transitions)));
        }
        if options.len() == 1 { options.remove(0) } else { Formula::Or(options) }
    }

    fn comparison(
        &self,
        source: &Source,
        node: &Node,
        comparison: Comparison,
    ) -> Result<Formula, Diagnostic> {
        let (left, right) = (self.sum(source, &node.operands[0])?, self.sum(source, &node.operands[1])?);
        let difference = left.add(right, -1).ok_or_else(|| too_large(source, node))?;
        let sum = Linear::new(difference.terms).ok_or_else(|| too_large(source, node))?;
        let limit = -difference.constant;
        let at_most = |limit| match sum.terms() {
            [] => Formula::Const(0 <= limit),
            _ => Formula::at_most(sum.clone(), limit),
        };
        Ok(match comparison {
            Comparison::Less => at_most(limit - 1),
            Comparison::AtMost => at_most(limit),
            Comparison::Equal => Formula::And(vec![at_most(limit), !at_most(limit - 1)]),
            Comparison::Different => Formula::Or(vec![!at_most(limit), at_most(limit - 1)]),
            Comparison::AtLeast => !at_most(limit - 1),
            Comparison::Greater => !at_most(limit),
        })
    }

    fn sum(&self, source: &Source, node: &Node) -> Result<Affine, Diagnostic> {
        let mut total = Affine::default();
        match node.operator {
            Operator::Number(constant) => total.constant = constant,
            Operator::Name(_) => {
                total.terms.push((node.resolve(source, |name| self.directory.place(name))?, 1))
            }
            Operator::Sum | Operator::Minus => {
                let sign = if node.operator == Operator::Sum { 1 } else { -1 };
                for operand in &node.operands {
                    total =
                        total.add(self.sum(source, operand)?, sign).ok_or_else(|| too_large(source, node))?;
                }
            }
            Operator::Product => {
                total.constant = 1;
                for operand in &node.operands {
                    let mut factor = self.sum(source, operand)?;
                    if !factor.terms.is_empty() {
                        std::mem::swap(&mut total, &mut factor);
                    }
                    if !factor.terms.is_empty() {
                        return Err(node.error(source, "a token count can only be multiplied by a number"));
                    }
                    total = Affine::default()
                        .add(total, factor.constant)
                        .ok_or_else(|| too_large(source, node))?;
                }
            }
            Operator::Compare(_) => {
                return Err(node.error(source, "comparisons do not chain").help("write `1 <= p && p <= 3`"));
            }
            _ => return Err(node.error(source, "this is a condition, where a number or a place is needed")),
        }
        Ok(total)
    }

    fn bound(&self, source: &Source, call: &Node) -> Result<Query, Diagnostic> {
        if self.values_in(call).is_some() {
            return Err(call
                .error(source, "`bound` counts tokens, and a variable has one")
                .help("compare its value, as in `AG (x <= 3)`"));
        }
        let sum = match &call.operands[..] {
            [group] if group.operands.len() == 1 => Some(self.sum(source, &group.operands[0])?),
            _ => None,
        };
        match sum {
            Some(Affine { terms, constant: 0 }) => {
                Linear::new(terms).map(Query::Bound).ok_or_else(|| too_large(source, call))
            }
            _ => Err(call.error(source, "`bound` takes one weighted sum of places, as in `bound(p + 2*q)`")),
        }
    }
}

impl Dialect for Counts<'_> {
    fn query(&self, source: &Source, span: Span) -> Result<Query, Diagnostic> {
        let root = syntax::parse(source, span.clone())?;
        if matches!(&root.operator, Operator::Call(function) if function == "bound") {
            return self.bound(source, &root);
        }
        let formula = self.elaborate(source, &root)?;
        if root.find(Node::is_temporal).is_none() {
            let text = super::one_line(&source.text[span.clone()]);
            let text = if text.len() <= 60 && formula.is_propositional() { &text } else { "..." };
            return Err(source.error(span, "this formula has no temporal operator").help(format!(
                "`EF ({text})` asks whether it can ever hold, and `AG ({text})` whether it always does"
            )));
        }
        let Some(stray) = root.outside_ctl() else {
            return Ok(Query::classify(formula).expect("each temporal operator has its quantifier"));
        };
        let path = if root.operator == Operator::All { &root.operands[0] } else { &root };
        match path.find(Node::is_quantifier) {
            None => Ok(Query::linear_time(self.elaborate(source, path)?).expect("there is no quantifier")),
            Some(quantifier) => Err(mixed(source, stray, quantifier)),
        }
    }

    fn formula(&self, source: &Source, span: Span) -> Result<Formula, Diagnostic> {
        self.elaborate(source, &syntax::parse(source, span)?)
    }
}

fn mixed(source: &Source, stray: &Node, quantifier: &Node) -> Diagnostic {
    let (word, other) = (stray.text(source), quantifier.text(source));
    let message = if stray.is_quantifier() {
        format!("in CTL, `{word}` must stand right before `X`, `F`, `G` or `(a U b)`")
    } else {
        format!("this formula mixes the logics: this `{word}` is LTL, and `{other}` is CTL")
    };
    stray
        .error(source, message)
        .help("give every temporal operator its own `A` or `E` for CTL, or none for LTL")
}

fn too_large(source: &Source, node: &Node) -> Diagnostic {
    node.error(source, "the numbers of this sum are too large")
}
