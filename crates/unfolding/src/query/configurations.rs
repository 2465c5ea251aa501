//! The configurations of a prefix as the solutions of a formula.
//!
//! There is a variable for each event that is not always a cut-off. An event implies its causes, and no two take
//! one condition (Rodríguez and Schwoon, "Verification of Petri nets with read arcs", 2012). That paper encodes
//! the absence of cycles of asymmetric conflict in advance; here a cycle is excluded when a solution has it.

use foldhash::HashMap;
use netfold_model::{Budget, Limit, PlaceId, Tokens, Trace};
use netfold_structure::sat::{Literal, Solver};

use super::schedule;
use crate::{ConditionId, Cutoff, EventId, Prefix};

/// What a search for a configuration gave.
pub(super) enum Search {
    Found(Trace),
    Absent,
    /// The effort that was allowed did not settle it.
    Open,
}

/// A solver that knows the configurations of one prefix.
pub(super) struct Configurations<'a> {
    pub solver: Solver,
    prefix: &'a Prefix,
    /// Whether each event occurs.
    occurs: Vec<Literal>,
    /// The events that take each condition lie between two of these positions in `takers`.
    taker_starts: Vec<usize>,
    takers: Vec<Literal>,
    /// For each place, the conditions that can be in a cut, by ascending count.
    conditions: Vec<Vec<(Tokens, ConditionId)>>,
    exclusions: HashMap<(PlaceId, Tokens), Literal>,
}

impl<'a> Configurations<'a> {
    pub fn new(prefix: &'a Prefix, budget: &Budget) -> Result<Self, Limit> {
        let mut solver = Solver::new(budget);
        let (mut occurs, mut takings, mut causes) = (Vec::<Literal>::new(), Vec::new(), Vec::new());
        for (_, event) in prefix.events() {
            if event.cutoff == Cutoff::Always {
                occurs.push(Literal::FALSE);
                continue;
            }
            let literal = solver.fresh();
            causes.extend(event.inputs().chain(event.reads()).filter_map(|c| prefix.condition(c).producer));
            causes.sort_unstable();
            causes.dedup();
            causes.drain(..).try_for_each(|cause| solver.add([!literal, occurs[cause.index()]]))?;
            takings.extend(event.inputs().map(|condition| (condition, literal)));
            occurs.push(literal);
        }
        takings.sort_by_key(|taking| taking.0);
        let takers: Vec<_> = takings.iter().map(|taking| taking.1).collect();
        let mut taker_starts = vec![0];
        let mut conditions = vec![Vec::new(); prefix.encoding.places()];
        let mut rivals = foldhash::HashSet::default();
        for (id, condition) in prefix.conditions() {
            let start = taker_starts[id.index()];
            let end = start + takings[start..].iter().take_while(|taking| taking.0 == id).count();
            taker_starts.push(end);
            if end - start > 1 && rivals.insert(&takers[start..end]) {
                solver.at_most_one(&takers[start..end])?;
            }
            if condition.producer.is_none_or(|event| occurs[event.index()] != Literal::FALSE) {
                conditions[condition.place.index()].push((condition.count.unwrap_or(1), id));
            }
        }
        conditions.iter_mut().for_each(|some| some.sort_unstable());
        Ok(Self { solver, prefix, occurs, taker_starts, takers, conditions, exclusions: HashMap::default() })
    }

    /// The numbers of tokens that a place can hold, and maybe more, ascending.
    pub fn counts(&self, place: PlaceId) -> Vec<Tokens> {
        let empty = (!self.prefix.encoding.is_counter[place.index()]).then_some(0);
        let mut counts: Vec<_> =
            empty.into_iter().chain(self.conditions[place.index()].iter().map(|c| c.0)).collect();
        counts.dedup();
        counts
    }

    /// A literal that implies that a place does not hold exactly this many tokens.
    pub fn excludes(&mut self, place: PlaceId, count: Tokens) -> Result<Literal, Limit> {
        if let Some(&known) = self.exclusions.get(&(place, count)) {
            return Ok(known);
        }
        let literal = self.solver.fresh();
        let all = &self.conditions[place.index()];
        let parts = |condition: ConditionId| {
            let producer = self.prefix.condition(condition).producer;
            let takers = self.taker_starts[condition.index()]..self.taker_starts[condition.index() + 1];
            (producer.map_or(Literal::TRUE, |event| self.occurs[event.index()]), &self.takers[takers])
        };
        if count == 0 && !self.prefix.encoding.is_counter[place.index()] {
            let mut some_in_cut = vec![!literal];
            for (produced, takers) in all.iter().map(|entry| parts(entry.1)) {
                let in_cut = self.solver.fresh();
                self.solver.add([!in_cut, produced])?;
                takers.iter().try_for_each(|&taker| self.solver.add([!in_cut, !taker]))?;
                some_in_cut.push(in_cut);
            }
            self.solver.add(some_in_cut)?;
        } else {
            let same =
                all[all.partition_point(|entry| entry.0 < count)..].iter().take_while(|e| e.0 == count);
            for (produced, takers) in same.map(|entry| parts(entry.1)) {
                self.solver.add([!literal, !produced].into_iter().chain(takers.iter().copied()))?;
            }
        }
        self.exclusions.insert((place, count), literal);
        Ok(literal)
    }

    /// Looks for a configuration under which `goal` holds. `effort` limits the solver's conflicts and calls.
    pub fn search(&mut self, goal: Literal, mut effort: Option<i32>) -> Result<Search, Limit> {
        while effort.is_none_or(|left| left > 0) {
            match self.solver.solve(goal, effort)? {
                Some(true) => {}
                Some(false) => return Ok(Search::Absent),
                None => break,
            }
            let chosen: Vec<_> = EventId::all(self.occurs.len())
                .filter(|event| self.solver.holds(self.occurs[event.index()]))
                .collect();
            let cycles = match schedule::order(self.prefix, &chosen) {
                Ok(run) => {
                    return Ok(Search::Found(
                        run.into_iter().map(|e| self.prefix.event(e).transition).collect(),
                    ));
                }
                Err(cycles) => cycles,
            };
            for readers in cycles {
                self.solver.add(readers.iter().map(|reader| !self.occurs[reader.index()]))?;
            }
            effort = effort.map(|left| left - 16);
        }
        Ok(Search::Open)
    }
}
