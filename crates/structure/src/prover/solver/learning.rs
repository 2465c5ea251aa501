//! From a conflict back to its causes, and the clause that keeps it from coming again.

use std::collections::BinaryHeap;

use super::{Conflict, Event, Reason, Solver};
use crate::linear::bounds::{Bound, Inequality, UNBOUNDED};

impl Solver {
    /// The bounds that violate an inequality.
    pub fn violation(&self, inequality: &Inequality) -> Conflict {
        let mut conflict = Vec::new();
        self.explain_sum(inequality, None, self.trail.len(), &mut conflict);
        conflict
    }

    /// Adds bounds that held before an event and imply `bound`.
    pub(super) fn explain(&self, bound: Bound, reason: Reason, before: usize, causes: &mut Vec<Bound>) {
        match reason {
            Reason::Given => {}
            Reason::Marked(place) => causes.push(Bound::positive(place)),
            Reason::Row(id) => {
                self.explain_sum(&self.rows[id as usize].inequality, Some(!bound), before, causes)
            }
            Reason::Clause(id) => {
                let others = self.clauses[id as usize].iter().filter(|other| other.view != bound.view);
                causes.extend(others.map(|&other| !other));
            }
        }
    }

    /// Adds the bounds that violate an inequality together with a supposed one, less those that it can spare.
    fn explain_sum(&self, row: &Inequality, supposed: Option<Bound>, before: usize, causes: &mut Vec<Bound>) {
        let (mut surplus, mut raised) = (-row.limit - 1, Vec::new());
        for &(view, weight) in &row.terms {
            let (mut least, mut event) = (self.lower[view.index()], self.latest[view.index()]);
            while let Some(later) = self.trail.get(event as usize).filter(|_| event as usize >= before) {
                (least, event) = (later.old, later.previous);
            }
            match supposed.filter(|supposed| supposed.view == view) {
                Some(supposed) => least = supposed.least,
                None if least > self.floor[view.index()] => {
                    raised.push((event, Bound { view, least }, weight))
                }
                None => {}
            }
            surplus += i128::from(weight) * i128::from(least);
        }
        raised.sort_unstable_by_key(|term| std::cmp::Reverse(term.0));
        for (_, bound, weight) in raised {
            let floor = self.floor[bound.view.index()];
            let share = i128::from(weight) * i128::from(bound.least - floor);
            if floor != UNBOUNDED && share <= surplus {
                surplus -= share;
            } else {
                causes.push(bound);
            }
        }
    }

    /// The first event that made a bound hold, unless it needs no decision.
    fn cause(&self, bound: Bound) -> Option<u32> {
        let mut at = Some(self.latest[bound.view.index()]).filter(|_| !self.is_given(bound))?;
        while self.trail[at as usize].old >= bound.least {
            at = self.trail[at as usize].previous;
        }
        Some(at)
    }

    /// Resolves a conflict to its first unique implication point, jumps back, and gives the steps that it took.
    pub fn learn(&mut self, mut causes: Conflict) -> usize {
        let (mut pending, mut steps) = (BinaryHeap::new(), 0);
        let last = loop {
            steps += 32 + 16 * causes.len();
            pending.extend(causes.drain(..).filter_map(|bound| Some((self.cause(bound)?, bound))));
            let Some((at, bound)) = pending.pop() else {
                self.is_refuted = true;
                return steps;
            };
            while pending.peek().is_some_and(|next| next.0 == at) {
                pending.pop();
            }
            self.activities[bound.view.variable() as usize] += self.bump;
            let Event { level, reason, .. } = self.trail[at as usize];
            if pending.peek().is_none_or(|next| self.trail[next.0 as usize].level < level) {
                break bound;
            }
            if let Reason::Row(id) = reason {
                steps += 2 * self.rows[id as usize].inequality.terms.len();
            }
            self.explain(bound, reason, at as usize, &mut causes);
        };
        let mut seen = foldhash::HashSet::from_iter([last.view]);
        let mut earlier: Vec<_> = pending.into_sorted_vec();
        earlier.reverse();
        earlier.retain(|cause| seen.insert(cause.1.view));
        earlier.iter().for_each(|cause| self.activities[cause.1.view.variable() as usize] += self.bump);
        self.bump *= 1.05;
        if self.bump > 1e100 {
            self.activities.iter_mut().chain([&mut self.bump]).for_each(|activity| *activity *= 1e-100);
        }
        self.backtrack(earlier.first().map_or(0, |cause| self.trail[cause.0 as usize].level as usize));
        let clause: Vec<_> =
            [last].into_iter().chain(earlier.iter().map(|cause| cause.1)).map(|b| !b).collect();
        let mut reason = Reason::Given;
        if clause.len() > 1 {
            let id = self.attach(clause);
            self.learnt.push((id, !last));
            reason = Reason::Clause(id);
        }
        steps + self.set(!last, reason).err().map_or(0, |conflict| self.learn(conflict))
    }
}
