//! The path that explains a CTL verdict: a witness of an `E` that holds, or of an `A` that fails, continued for as
//! long as the subformula at its end has one too.

use netfold_kernel::{Space, StateId};
use netfold_model::{Ending, Limit, Trace};

use super::local::Evaluator;
use super::plan::{Part, PartId, Path};
use super::stored::Stored;
use crate::partial::Table;

#[derive(Default)]
struct Walk {
    edges: Vec<(StateId, u32)>,
    ending: Ending,
}

impl Evaluator<'_, Stored<'_>> {
    /// For a part whose value in the initial state was worked out.
    pub fn explain(&mut self, id: PartId) -> Result<Option<Trace>, Limit> {
        let mut walk = Walk::default();
        if !self.extend(id, Space::INITIAL, &mut walk) {
            return Ok(None);
        }
        Ok(Some(self.terrain.view.run(&walk.edges)?.ending(walk.ending)))
    }

    /// Adds the path that shows the known value of a part in a state, and tells whether there is one.
    fn extend(&self, id: PartId, state: StateId, walk: &mut Walk) -> bool {
        let value = self.known(id, state);
        match &self.plan.parts[id] {
            Part::Not(a) => self.extend(*a, state, walk),
            Part::Junction { parts, .. } => {
                parts.iter().any(|&part| self.known(part, state) == value && self.extend(part, state, walk))
            }
            Part::Next(a) if value == Some(true) => {
                let holds = |target| self.known(*a, target) == Some(true);
                let (edge, target) =
                    self.terrain.view.shortest_path(state, |_| false, holds).expect("EX has a witness");
                walk.edges.extend(edge);
                self.extend(*a, target, walk);
                true
            }
            Part::Path(path) if value == Some(true) => {
                self.follow(id, *path, state, walk);
                true
            }
            _ => false,
        }
    }

    fn follow(&self, id: PartId, path: Path, start: StateId, walk: &mut Walk) {
        let holds = |part, state| self.known(part, state) == Some(true);
        let is_last = |state| self.terrain.view.row(state).is_some_and(|row| row.edge_count() == 0);
        let is_end = |state| {
            holds(path.target, state) || (path.endless && holds(path.through, state) && is_last(state))
        };
        let mut go = |from, is_goal: &dyn Fn(StateId) -> bool, may_stay: bool| {
            if may_stay && is_goal(from) {
                return Some((from, walk.edges.len()));
            }
            let (edges, end) =
                self.terrain.view.shortest_path(from, |state| holds(path.through, state), is_goal)?;
            walk.edges.extend(edges);
            Some((end, walk.edges.len()))
        };
        if let Some((end, _)) = go(start, &is_end, true) {
            if holds(path.target, end) {
                self.extend(path.target, end, walk);
            } else if self.terrain.view.row(end).is_some_and(|row| !row.has_incidents()) {
                walk.ending = Ending::Dead;
            }
            return;
        }
        // No end can be reached, so each state where the path exists has a successor where it does.
        let (mut seen, mut knot) = (Table::default(), start);
        while !std::mem::replace(seen.entry(knot.0), true) {
            let targets = self.terrain.view.row(knot).expect("the path is known").targets();
            let onward = targets.filter(|&target| holds(id, target)).min_by_key(|target| !seen.get(target.0));
            knot = onward.expect("an endless path goes on");
        }
        let (_, loop_start) = go(start, &|state| state == knot, true).expect("the knot was reached");
        go(knot, &|state| state == knot, false).expect("the knot is on a cycle");
        walk.ending = Ending::Loop(loop_start);
    }
}
