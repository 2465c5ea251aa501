//! Sound rules for what the coverability graph of an unbounded net does not determine. They rest on a node's *low*
//! marking, with 0 for each ω: whatever can happen there can happen in every marking that the node stands for.

use std::ops::ControlFlow;

use foldhash::{HashSet, HashSetExt};
use netfold_model::{Limit, Tokens, TransitionId};
use netfold_structure::linear::{Domain, Feasibility, Relation, System};
use netfold_structure::{Effort, Incidence, Side};

use super::liveness::Liveness;
use super::{Behaviour, Finding, Level};
use crate::coverability::{Coverability, OMEGA, Rules, Tree};

/// The limit of a question that no rule settles.
pub fn undecided() -> Limit {
    Limit::Other("the net is unbounded, and no rule for unbounded nets settles this".to_owned())
}

fn low(marking: &[Tokens]) -> Vec<Tokens> {
    marking.iter().map(|&tokens| if tokens == OMEGA { 0 } else { tokens }).collect()
}

/// Narrows a set of transitions to those that can fire, some time, from each marking that it is shown.
struct Survivors<'a> {
    rules: &'a Rules<'a>,
    transitions: Vec<TransitionId>,
    /// Markings from which all of them can.
    cleared: HashSet<Vec<Tokens>>,
    effort: Effort<'a>,
}

impl Survivors<'_> {
    /// Drops the transitions that never fire from `start`, and gives them.
    fn narrow(&mut self, start: Vec<Tokens>) -> Result<Vec<TransitionId>, Limit> {
        let mut missing: HashSet<_> = self.transitions.iter().copied().collect();
        if !missing.is_empty() && !self.cleared.contains(&start) {
            Tree::grow(self.rules, &start, &mut self.effort, |marking, edges| {
                edges.iter().for_each(|edge| _ = missing.remove(&edge.0));
                if self.cleared.contains(marking) {
                    missing.clear();
                }
                if missing.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
            self.cleared.insert(start);
            return Ok(self.transitions.extract_if(.., |transition| missing.contains(transition)).collect());
        }
        Ok(Vec::new())
    }
}

impl Behaviour<'_> {
    /// No deadlock, if every low marking enables something.
    pub(super) fn never_dead(&self, cover: &Coverability) -> Result<Finding, Limit> {
        for node in cover.graph().nodes() {
            self.budget.check()?;
            if cover.rules.fireable(&low(cover.marking(node))).is_empty() {
                return Err(undecided());
            }
        }
        Ok(Finding::new(
            false,
            "each node of the coverability graph enables something, even with no token for ω",
        ))
    }

    /// Tells levels 2, 3 and 4 apart.
    pub(super) fn refine_unbounded(
        &self,
        cover: &Coverability,
        liveness: &mut Liveness,
    ) -> Result<(), Limit> {
        let Liveness { levels, loss, .. } = liveness;
        for (level, is_repeatable) in levels.iter_mut().zip(cover.repeatable(None, &self.budget)?) {
            if level.at_least == 2 {
                *level = if is_repeatable { Level { at_least: 3, ..*level } } else { Level::exactly(2) };
            }
        }
        let open = |levels: &[Level]| Survivors {
            rules: &cover.rules,
            transitions: self
                .net
                .transition_ids()
                .filter(|t| levels[t.index()].at_least < levels[t.index()].at_most)
                .collect(),
            cleared: HashSet::new(),
            effort: cover.rules.effort(&self.budget),
        };
        // Later markings go first, since a marking is cleared as soon as it leads to one that is.
        let mut survivors = open(levels);
        for node in cover.graph().nodes().rev() {
            survivors.narrow(low(cover.marking(node)))?;
        }
        survivors.transitions.iter().for_each(|live| levels[live.index()].at_least = 4);
        let (mut survivors, mut markings) = (open(levels), Vec::new());
        if !survivors.transitions.is_empty() {
            self.sample.select(|marking| {
                markings.extend((markings.len() < self.sample.expanded as usize).then(|| marking.to_vec()));
                false
            })?;
        }
        for (node, marking) in markings.into_iter().enumerate().rev() {
            for lost in survivors.narrow(marking)? {
                levels[lost.index()].at_most = 3;
                loss.get_or_insert_with(|| (lost, self.sample.run_to(node as u32)));
            }
        }
        if survivors.transitions.is_empty() { Ok(()) } else { Err(undecided()) }
    }

    /// Not reversible, if a transition that fires is on no run back to the initial marking.
    pub(super) fn refute_reversibility(&self, levels: &[Level]) -> Result<Finding, Limit> {
        let mut system = self.state_equation(|_| 0);
        let mut demands = Vec::new();
        for (transition, level) in self.net.transition_ids().zip(levels) {
            if level.at_least > 0 && level.at_most < 4 {
                return Ok(Finding::new(
                    false,
                    format!("`{}` can fire, but is not live", self.name(transition)),
                ));
            } else if level.at_least > 0 {
                demands.push((system.require([(transition.0, 1)], Relation::AtLeast, 1), transition));
            } else if level.at_most == 0 {
                system.require([(transition.0, 1)], Relation::Equal, 0);
            }
        }
        let Feasibility::Refuted(weights) = system.solve(&mut Effort::within(&self.budget))? else {
            return Err(undecided());
        };
        let (_, culprit) =
            demands.into_iter().find(|demand| weights.get(demand.0).is_positive()).ok_or_else(undecided)?;
        let reason = format!(
            "`{}` can fire, and no firings can undo it: it is in no T-semiflow of transitions that fire",
            self.name(culprit)
        );
        Ok(Finding::new(false, reason))
    }

    /// The firing counts that change each place without a reset arc by a given amount.
    pub(super) fn state_equation(&self, change: impl Fn(usize) -> i64) -> System {
        let incidence = Incidence::new(self.net);
        let mut system = System::new(vec![Domain::NonNegative; self.net.transitions().len()]);
        for (place, row) in self.net.place_ids().zip(incidence.rows(Side::Places).rows()) {
            if incidence.reset_places().binary_search(&place).is_err() {
                system.require(row.iter().copied(), Relation::Equal, change(place.index()));
            }
        }
        system
    }
}
