//! Statements about a marking as clauses over a prefix.
//!
//! Each statement gets a literal that implies it, and no more (Plaisted and Greenbaum's encoding), so the search
//! for a deadlock never says what makes a place marked. A linear comparison becomes a decision diagram over the
//! counts that its places have in the prefix.

use std::collections::BTreeMap;

use foldhash::HashMap;
use netfold_model::{Atom, Budget, Formula, Limit, Linear, Net, TransitionId};
use netfold_structure::sat::Literal;

use super::configurations::{Configurations, Search};
use crate::Prefix;

/// Answers questions about the markings of one prefix, and keeps what it learns from each for the next.
pub(super) struct Oracle<'a> {
    net: &'a Net,
    configurations: Configurations<'a>,
    comparisons: HashMap<(Linear, i128), Literal>,
    enablings: HashMap<(TransitionId, bool), Literal>,
}

impl<'a> Oracle<'a> {
    pub fn new(net: &'a Net, prefix: &'a Prefix, budget: &Budget) -> Result<Self, Limit> {
        let configurations = Configurations::new(prefix, budget)?;
        Ok(Self { net, configurations, comparisons: HashMap::default(), enablings: HashMap::default() })
    }

    /// Looks for a run to a marking that satisfies a propositional formula.
    pub fn search(&mut self, target: &Formula, effort: Option<i32>) -> Result<Search, Limit> {
        let goal = self.implying(target, true)?;
        self.configurations.search(goal, effort)
    }

    /// A literal that implies that the formula has this value.
    fn implying(&mut self, formula: &Formula, value: bool) -> Result<Literal, Limit> {
        match formula {
            Formula::Const(constant) => Ok(if *constant == value { Literal::TRUE } else { Literal::FALSE }),
            Formula::Not(inner) => self.implying(inner, !value),
            Formula::And(parts) | Formula::Or(parts) => {
                let parts = parts.iter().map(|part| self.implying(part, value)).collect::<Result<_, _>>()?;
                self.join(parts, matches!(formula, Formula::And(_)) == value)
            }
            Formula::Atom(Atom::AtMost(sum, constant)) if value => self.at_most(sum.clone(), *constant),
            Formula::Atom(Atom::AtMost(sum, constant)) => self.at_most(sum.negated(), !*constant),
            Formula::Atom(Atom::Deadlock) => {
                let parts =
                    self.net.transition_ids().map(|t| self.enabled(t, !value)).collect::<Result<_, _>>()?;
                self.join(parts, value)
            }
            Formula::Atom(Atom::Fireable(transitions)) => {
                let parts = transitions.iter().map(|&t| self.fireable(t, value)).collect::<Result<_, _>>()?;
                self.join(parts, !value)
            }
            _ => Err(Limit::Other(
                "an unfolding answers only questions about tokens and transitions".to_owned(),
            )),
        }
    }

    /// A literal that implies all of the parts, or one of them.
    fn join(&mut self, parts: Vec<Literal>, all: bool) -> Result<Literal, Limit> {
        if let [only] = parts[..] {
            return Ok(only);
        }
        let solver = &mut self.configurations.solver;
        let whole = solver.fresh();
        if all {
            parts.into_iter().try_for_each(|part| solver.add([!whole, part]))?;
        } else {
            solver.add(parts.into_iter().chain([!whole]))?;
        }
        Ok(whole)
    }

    fn enabled(&mut self, transition: TransitionId, value: bool) -> Result<Literal, Limit> {
        if let Some(&known) = self.enablings.get(&(transition, value)) {
            return Ok(known);
        }
        let literal = self.implying(&self.net.enabling_condition(transition), value)?;
        self.enablings.insert((transition, value), literal);
        Ok(literal)
    }

    fn fireable(&mut self, transition: TransitionId, value: bool) -> Result<Literal, Limit> {
        let mut parts = vec![self.enabled(transition, value)?];
        for higher in self.net.priorities().above(transition) {
            parts.push(self.enabled(higher, !value)?);
        }
        self.join(parts, value)
    }

    fn at_most(&mut self, sum: Linear, constant: i128) -> Result<Literal, Limit> {
        let key = (sum, constant);
        if let Some(&known) = self.comparisons.get(&key) {
            return Ok(known);
        }
        let literal = self.diagram(&key.0, constant)?;
        self.comparisons.insert(key, literal);
        Ok(literal)
    }

    /// A node stands for "the remaining terms exceed their least values by at most this slack in all".
    fn diagram(&mut self, sum: &Linear, constant: i128) -> Result<Literal, Limit> {
        let (mut slack, mut spread, mut terms) = (constant, 0, Vec::new());
        for &(place, weight) in sum.terms() {
            let counts = self.configurations.counts(place).into_iter();
            let mut values: Vec<_> =
                counts.map(|count| (i128::from(weight) * i128::from(count), count)).collect();
            values.sort_unstable();
            let least = values[0].0;
            values.iter_mut().for_each(|value| value.0 -= least);
            slack = slack.saturating_sub(least);
            spread += values[values.len() - 1].0;
            terms.push((place, values));
        }
        if !(0..spread).contains(&slack) {
            return Ok(if slack < 0 { Literal::FALSE } else { Literal::TRUE });
        }
        if let [(place, values)] = &terms[..] {
            let too_large = values.iter().filter(|value| value.0 > slack);
            let parts = too_large
                .map(|value| self.configurations.excludes(*place, value.1))
                .collect::<Result<_, _>>()?;
            return self.join(parts, true);
        }
        let root = self.configurations.solver.fresh();
        let mut layer = BTreeMap::from([(slack, root)]);
        for (place, values) in terms {
            spread -= values[values.len() - 1].0;
            let mut next = BTreeMap::new();
            for (slack, node) in layer {
                for &(excess, count) in values.iter().filter(|value| slack - value.0 < spread) {
                    // The bound for the least value holds whatever the count is.
                    let other = if excess == 0 {
                        Literal::FALSE
                    } else {
                        self.configurations.excludes(place, count)?
                    };
                    let solver = &mut self.configurations.solver;
                    let rest = match slack - excess {
                        ..0 => Literal::FALSE,
                        left => *next.entry(left).or_insert_with(|| solver.fresh()),
                    };
                    solver.add([!node, other, rest])?;
                }
            }
            layer = next;
        }
        Ok(root)
    }
}
