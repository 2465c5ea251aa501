//! Questions about single markings: whether one can be reached or covered, and whether one holds a conflict.

use netfold_kernel::graph::NODES_PER_POLL;
use netfold_model::{Limit, Tokens, Trace, TransitionId};
use netfold_structure::Effort;
use netfold_structure::linear::Feasibility;

use super::unbounded::undecided;
use super::{Behaviour, Finding, Stored};
use crate::coverability::{Coverability, OMEGA, covers};

/// Firing the first transition at the end of the run keeps the second from firing.
type Conflict = (TransitionId, TransitionId, Option<Trace>);

impl Behaviour<'_> {
    /// Whether a reachable marking has exactly these tokens.
    pub fn reachable(&self, wanted: &[Tokens]) -> Finding {
        Finding::attempt(|| {
            let found = |trace| Ok(Finding::new(true, "this run ends in it").with(trace));
            if let Some(trace) = self.find_marking(|marking| marking == wanted)? {
                return found(Some(trace));
            }
            if matches!(self.coverability(), Ok(None)) {
                return Ok(Finding::new(false, format!("it is none of the {}", self.all_markings())));
            }
            if let Ok(Some(cover)) = self.coverability() {
                let stands_for = |&node: &u32| {
                    cover
                        .marking(node)
                        .iter()
                        .zip(wanted)
                        .all(|(&tokens, &wanted)| tokens == wanted || tokens == OMEGA)
                };
                let mut nodes = cover.graph().nodes().filter(stands_for).peekable();
                if nodes.peek().is_none() {
                    return Ok(Finding::new(false, "no node of the coverability graph stands for it"));
                }
                if let Some(node) = nodes.find(|&node| cover.marking(node) == wanted) {
                    return found(self.run_to(node));
                }
            }
            let equation =
                self.state_equation(|place| wanted[place] as i64 - self.net.places()[place].initial as i64);
            match equation.solve(&mut Effort::within(&self.budget))? {
                Feasibility::Refuted(_) => Ok(Finding::new(false, "the state equation has no solution")),
                Feasibility::Solved(_) => Err(self.coverability().err().unwrap_or_else(undecided)),
            }
        })
    }

    /// Whether a reachable marking has at least these tokens.
    pub fn coverable(&self, wanted: &[Tokens]) -> Finding {
        Finding::attempt(|| {
            let trace = match self.find_marking(|marking| covers(marking, wanted))? {
                Some(trace) => Some(trace),
                None => {
                    let Some(cover) = self.coverability()? else {
                        return Ok(Finding::new(
                            false,
                            format!("none of the {} covers it", self.all_markings()),
                        ));
                    };
                    let Some(node) = cover.node_covering(wanted) else {
                        return Ok(Finding::new(false, "no node of the coverability graph covers it"));
                    };
                    cover.run_to(node, wanted)
                }
            };
            Ok(Finding::new(true, "this run ends in a marking that covers it").with(trace))
        })
    }

    /// A shortest run to a marking of the sample, or of a bounded net, that passes a test.
    pub(super) fn find_marking(&self, test: impl Fn(&[Tokens]) -> bool) -> Result<Option<Trace>, Limit> {
        self.search_stored(|stored| Ok(stored.run_into(&stored.select(&test)?)))
    }

    /// Looks in the sample and then, for a bounded net, in the whole graph.
    fn search_stored<T>(
        &self,
        search: impl Fn(&Stored) -> Result<Option<T>, Limit>,
    ) -> Result<Option<T>, Limit> {
        match search(&self.sample)? {
            None if self.size().is_some() && !self.sample.is_complete() => search(self.stored()?),
            found => Ok(found),
        }
    }

    /// Whether no firing ever disables another transition.
    pub fn persistent(&self) -> Finding {
        if self.is_conflict_free() {
            return Finding::new(true, "no transition takes tokens that another needs");
        }
        Finding::attempt(|| {
            let conflict = match self.search_stored(|stored| self.stored_conflict(stored))? {
                None => self.coverability()?.map_or(Ok(None), |cover| self.covered_conflict(cover))?,
                found => found,
            };
            let Some((fired, disabled, trace)) = conflict else {
                return Ok(Finding::new(
                    true,
                    "in no reachable marking does a firing disable another transition",
                ));
            };
            let when = if trace.as_ref().is_some_and(|run| run.steps.is_empty()) {
                "at the start"
            } else {
                "after this run"
            };
            let reason = format!("{when}, firing `{}` disables `{}`", self.name(fired), self.name(disabled));
            Ok(Finding::new(false, reason).with(trace))
        })
    }

    fn is_conflict_free(&self) -> bool {
        let features = self.net.features();
        let (mut users, mut is_drained) =
            (vec![0; self.net.places().len()], vec![false; self.net.places().len()]);
        for touch in self.net.transition_ids().flat_map(|transition| self.net.touches(transition)) {
            users[touch.place.index()] += usize::from(touch.at_least > 0);
            is_drained[touch.place.index()] |= touch.change < 0;
        }
        !(features.inhibitors || features.resets || features.capacities || features.priorities)
            && users.into_iter().zip(is_drained).all(|(users, is_drained)| users < 2 || !is_drained)
    }

    fn stored_conflict(&self, stored: &Stored) -> Result<Option<Conflict>, Limit> {
        let graph = &stored.graph;
        for node in 0..stored.expanded {
            if node % NODES_PER_POLL == NODES_PER_POLL - 1 {
                self.budget.check()?;
            }
            for (fired, target) in graph.edges(node).filter(|edge| edge.1 < stored.expanded) {
                // Both lists are ascending.
                let mut still_enabled = graph.labels(target).iter();
                let mut others = graph.labels(node).iter().filter(|&&other| other != fired);
                if let Some(&disabled) = others.find(|&other| !still_enabled.any(|enabled| enabled == other))
                {
                    return Ok(Some((fired, disabled, stored.run_to(node))));
                }
            }
        }
        Ok(None)
    }

    /// A conflict on a finite place of a node is real. There is none at all if the fewest tokens that enable both
    /// transitions of a pair are enough for both.
    fn covered_conflict(&self, cover: &Coverability) -> Result<Option<Conflict>, Limit> {
        let (rules, mut is_doubtful) = (&cover.rules, false);
        for node in cover.graph().nodes() {
            let (marking, enabled) = (cover.marking(node), cover.graph().labels(node));
            for &fired in enabled {
                self.budget.check()?;
                let mut after = marking.to_vec();
                rules.fire(&mut after, fired)?;
                let (still_enabled, effects) = (rules.fireable(&after), &rules.touches[fired.index()]);
                for &other in enabled.iter().filter(|&&other| other != fired) {
                    let needs = &rules.touches[other.index()];
                    if still_enabled.binary_search(&other).is_err() {
                        let mut wanted = vec![0; marking.len()];
                        for touch in effects.iter().chain(needs) {
                            wanted[touch.place.index()] = touch.at_least.max(wanted[touch.place.index()]);
                        }
                        return Ok(Some((fired, other, cover.run_to(node, &wanted))));
                    }
                    is_doubtful |= effects
                        .iter()
                        .filter(|effect| marking[effect.place.index()] == OMEGA)
                        .any(|effect| {
                            let need = needs
                                .iter()
                                .find(|need| need.place == effect.place)
                                .map_or(0, |need| need.at_least);
                            effect.apply(effect.at_least.max(need)) < need
                        });
                }
            }
        }
        if is_doubtful { Err(undecided()) } else { Ok(None) }
    }
}
