//! Looking for the proof that a net is unbounded, now and then.
//!
//! As in the single-process search, the candidates are the runs to the richest states at hand, and a random run.
//! A run costs a pass over the store here, so the looks are further apart.

use std::collections::{BTreeMap, BTreeSet};

use netfold_explicit::ENGINE;
use netfold_explicit::reach::{Task, random_run};
use netfold_kernel::Space;
use netfold_model::{Answer, Extent, Global, Limit, Linear, Outcome, Query};

use crate::ledger::Exhibit;
use crate::levels::Levels;
use crate::mesh::{Mesh, Parcel};
use crate::trace::runs_to;

/// The states grow by this factor between two looks.
const GROWTH: u64 = if cfg!(test) { 4 } else { 16 };
/// Up to this many states, a run is looked at even if its last state sets no record.
const CHEAP_STATES: u64 = 1 << 13;

pub struct Pumps {
    /// By the position of their queries.
    pub answers: BTreeMap<usize, Answer>,
    /// For each query that a pump can answer, the largest value in an earlier look.
    records: BTreeMap<usize, i128>,
    due: u64,
}

impl Pumps {
    pub fn new(task: &Task<'_>, may_be_unbounded: bool) -> Self {
        let is_concerned = |query: &Query| matches!(query, Query::Bound(_) | Query::Global(Global::Bounded));
        let concerned = task.queries.iter().enumerate().filter(|(_, query)| is_concerned(query));
        let concerned = concerned.filter(|_| may_be_unbounded && task.pumps.is_some());
        Self {
            answers: BTreeMap::new(),
            records: concerned.map(|(index, _)| (index, i128::MIN)).collect(),
            due: 16,
        }
    }

    pub fn is_due(&self, states: u64) -> bool {
        !self.records.is_empty() && states >= self.due
    }

    /// All processes look together, at the same sample.
    pub fn look(
        &mut self,
        task: &Task<'_>,
        (sample, states): (&[Parcel], u64),
        mesh: &mut Mesh,
        space: &Space,
        levels: &Levels,
    ) -> Result<(), Limit> {
        let (Some(find), system) = (task.pumps, space.system()) else { return Ok(()) };
        self.due = self.due.max(states / 2).saturating_mul(GROWTH);
        let sum_of =
            |index: usize| if let Query::Bound(sum) = &task.queries[index] { Some(sum) } else { None };
        let (mut stepper, mut richest) = (system.clone().stepper(), BTreeMap::new());
        if states <= CHEAP_STATES {
            self.records.values_mut().for_each(|record| *record = i128::MIN);
        }
        for Parcel { level, states } in sample {
            for state in states.chunks_exact(system.words()) {
                let reading = stepper.read(state);
                let total =
                    reading.marked.iter().map(|place| i128::from(reading.tokens[place.index()])).sum();
                for (&index, record) in &mut self.records {
                    let value = |sum: &Linear| sum.value(|place| reading.tokens[place.index()]);
                    let value = sum_of(index).map_or(total, value);
                    if value > *record {
                        *record = value;
                        richest.insert(index, Exhibit { level: *level, state: state.to_vec() });
                    }
                }
            }
        }
        let runs = runs_to(&BTreeSet::from_iter(richest.values().cloned()), mesh, space, levels)?;
        let effort = 20_000 + states as usize / 16;
        let random = random_run(system, 2 * states.isqrt() as usize, states);
        let pump_for = |&index: &usize| {
            let mut candidates =
                richest.get(&index).map(|exhibit| &runs[exhibit]).into_iter().chain([&random]);
            Some((index, candidates.find_map(|run| find(run, sum_of(index), effort))?))
        };
        let pumps = BTreeMap::from_iter(self.records.keys().filter_map(pump_for));
        let found = mesh.gather(&Vec::from_iter(pumps.keys().copied()))?;
        for (index, pump) in
            pumps.into_iter().filter(|(index, _)| found.iter().all(|own| own.contains(index)))
        {
            let outcome = sum_of(index).map_or(Outcome::Verdict(false), |_| Outcome::Bound(Extent::Infinite));
            self.answers.insert(index, Answer::new(ENGINE, outcome).with_trace(pump));
            self.records.remove(&index);
        }
        Ok(())
    }
}
