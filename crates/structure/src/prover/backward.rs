//! Backward search over boxes of markings, pruned by all that the prover knows, after Blondin, Finkel, Haase and
//! Haddad, "Approaching the Coverability Problem Continuously" (2016).
//!
//! A box is a conjunction of bounds, and so are the markings from which a transition leads into one. If the boxes
//! cover the goal and their own predecessors, but not the initial marking, then no run is the first to enter one.
//! Each box is therefore given to the solver as a clause that forbids it, which is also the test for subsumption.
//! The box that the state equation puts nearest to the initial marking goes first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use netfold_model::{Limit, TransitionId};

use super::goal::Goal;
use super::search::Search;
use super::theory::Theory;
use super::{Attempt, Candidate, Technique};
use crate::Effort;
use crate::linear::bounds::{Bound, View};

/// How often the solution for one box is refined.
const REFINEMENTS: u32 = 2;

struct Node {
    bounds: Vec<Bound>,
    /// The transition that leads on towards the goal, and the node that it leads to.
    next: Option<(TransitionId, usize)>,
}

struct Regression<'t, 'a> {
    search: Search<'t, 'a>,
    nodes: Vec<Node>,
    pending: BinaryHeap<(Reverse<u64>, usize)>,
}

/// Refutes the goal, or gives a run that leads into it if priorities and resets allow.
pub fn regress(search: Search, goal: &Goal, effort: &mut Effort) -> Result<Attempt, Limit> {
    let mut this = Regression { search, nodes: Vec::new(), pending: BinaryHeap::new() };
    let wanted = this.search.option(goal, effort)?.0;
    while this.search.assume(&[wanted], effort)?
        && !matches!(this.search.run(&[wanted], 8 * REFINEMENTS, effort)?, Attempt::Refuted(_))
    {
        let mut bounds = Vec::new();
        goal.implicant(&|bound| this.search.theory.solver.holds(bound), &mut bounds);
        if let Some(found) = this.add(Node { bounds: strongest(bounds), next: None }, 0) {
            return Ok(found);
        }
        while let Some((_, at)) = this.pending.pop() {
            if let Some(found) = this.expand(at, effort)? {
                return Ok(found);
            }
        }
    }
    Ok(Attempt::Refuted(Technique::Backward))
}

/// The strongest bound of each view.
fn strongest(mut bounds: Vec<Bound>) -> Vec<Bound> {
    bounds.sort_unstable_by(|a, b| b.cmp(a));
    bounds.dedup_by_key(|bound| bound.view);
    bounds
}

impl Regression<'_, '_> {
    /// Files a box, or gives the run from it if it holds the initial marking.
    fn add(&mut self, node: Node, distance: u64) -> Option<Attempt> {
        let solver = &mut self.search.theory.solver;
        if node.bounds.iter().all(|&bound| solver.holds_at_origin(bound)) {
            let steps = std::iter::successors(node.next, |step| self.nodes[step.1].next);
            return Some(Attempt::Candidate(Candidate::of_run(steps.map(|step| step.0).collect())));
        }
        solver.add_clause(node.bounds.iter().map(|&bound| !bound).collect());
        self.pending.push((Reverse(distance), self.nodes.len()));
        self.nodes.push(node);
        None
    }

    fn expand(&mut self, at: usize, effort: &mut Effort) -> Result<Option<Attempt>, Limit> {
        let bounds = std::mem::take(&mut self.nodes[at].bounds);
        let mut is_fresh = false;
        for (transition, column) in self.search.theory.entrances(&bounds) {
            effort.spend(64 + 16 * bounds.len())?;
            let Some(before) = self.search.theory.before(&bounds, transition, column) else { continue };
            if !self.search.assume(&before, effort)? {
                continue;
            }
            if !std::mem::replace(&mut is_fresh, true) {
                // The costs drift from one solution to the next, and the distances with them.
                self.search.theory.simplex.restart(0);
            }
            let distance = match self.search.run(&before, REFINEMENTS, effort)? {
                Attempt::Refuted(_) => continue,
                Attempt::Candidate(candidate) => candidate.length(),
                Attempt::Open => u64::MAX,
            };
            let found = self.add(Node { bounds: before, next: Some((transition, at)) }, distance);
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }
}

impl Theory<'_> {
    /// The transitions that can lead into a box from outside, with their columns.
    fn entrances(&self, bounds: &[Bound]) -> Vec<(TransitionId, u32)> {
        let mut columns = self.resetting_columns.clone();
        for Bound { view, .. } in bounds {
            let raising = self.simplex.definition(view.variable()).iter().filter(|e| e.1 * view.sign() > 0);
            columns.extend(raising.map(|entry| entry.0));
        }
        columns.sort_unstable();
        columns.dedup();
        let members =
            |column: u32| self.members.get(column as usize).into_iter().flatten().map(move |&t| (t, column));
        columns.into_iter().flat_map(members).collect()
    }

    /// A box around the markings from which a transition leads into another, unless there are plainly none.
    fn before(&self, bounds: &[Bound], transition: TransitionId, column: u32) -> Option<Vec<Bound>> {
        let touches = &self.touches[transition.index()];
        let reset = |place: u32| touches.iter().find(|touch| touch.reset && touch.place.0 == place);
        let mut before = Vec::new();
        for &Bound { view, least } in bounds {
            let terms = self.terms_of.get(&view.variable());
            match reset(view.variable()) {
                Some(touch) if touch.change * view.sign() < least => return None,
                None if terms.is_none_or(|terms| terms.iter().all(|term| reset(term.0).is_none())) => {
                    let row = self.simplex.definition(view.variable());
                    let change = row.binary_search_by_key(&column, |entry| entry.0).map_or(0, |at| row[at].1);
                    before.extend(Bound::new(view, i128::from(least) - i128::from(change * view.sign())));
                }
                _ => {}
            }
        }
        for touch in touches {
            let view = View::of(touch.place.0);
            before.extend(Bound::new(view, touch.at_least.into()).filter(|_| touch.at_least > 0));
            before.extend(Bound::new(-view, 1 - i128::from(touch.below)).filter(|_| touch.is_inhibited()));
        }
        before.retain(|&bound| !self.is_invariant(bound));
        Some(strongest(before))
    }

    /// Whether a place's range implies the bound. The solver's bounds also rest on the boxes.
    fn is_invariant(&self, Bound { view, least }: Bound) -> bool {
        self.ranges.get(view.variable() as usize).is_some_and(|range| match view.sign() {
            1 => range.least as i64 >= least,
            _ => range.most.is_some_and(|most| i128::from(most) <= -i128::from(least)),
        })
    }
}
