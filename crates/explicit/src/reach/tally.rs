//! What a search counts on its way.

use netfold_kernel::{Batch, IncidentKind, StateId};
use netfold_model::Tokens;

use super::Atlas;

/// The counts over the states that were visited.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// The states whose edges were computed. More may be stored.
    pub visited: u64,
    /// Their edges.
    pub edges: u64,
    /// Their firings that are no edges of their own, up to renaming of thread ids.
    pub merged: u64,
    /// Those in which nothing is enabled.
    pub dead_states: u64,
    /// The most tokens of one value on one place, if that was asked for.
    pub most_on_a_place: Tokens,
    /// The most tokens in one marking, if that was asked for.
    pub most_in_a_marking: u128,
    /// Each kind of incident that occurred.
    pub sightings: Vec<Sighting>,
}

/// One kind of incident.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sighting {
    /// What happened.
    pub kind: IncidentKind,
    /// How often.
    pub count: u64,
    /// An early state in which it did.
    pub first: StateId,
}

impl Tally {
    pub(super) fn count(&mut self, batch: &Batch<'_>, search: &dyn Atlas) {
        let successors = batch.successors;
        self.visited += batch.ids.len() as u64;
        self.edges += successors.transitions.len() as u64;
        self.merged += successors.merged;
        if successors.incidents.is_empty() {
            let repeats = successors.ends.windows(2).filter(|pair| pair[0] == pair[1]).count();
            self.dead_states += repeats as u64 + u64::from(successors.ends.first() == Some(&0));
        } else {
            self.dead_states += (0..batch.ids.len()).filter(|&source| batch.is_dead(source)).count() as u64;
            for incident in &successors.incidents {
                let known = self.sightings.iter().find(|old| old.kind == incident.kind).map(|old| old.first);
                let source = incident.source as usize;
                let first = known.unwrap_or_else(|| search.keep(batch.ids[source], batch.state(source)));
                self.record(Sighting { kind: incident.kind, count: 1, first });
            }
        }
    }

    pub(super) fn weigh(&mut self, batch: &mut Batch<'_>) {
        for source in 0..batch.ids.len() {
            self.most_in_a_marking = self.most_in_a_marking.max(total_tokens(batch, source));
            self.most_on_a_place =
                self.most_on_a_place.max(batch.stepper.largest_multiplicity(batch.state(source)));
        }
    }

    /// The counts over the states of both.
    pub fn merged(mut self, other: Self) -> Self {
        self.visited += other.visited;
        self.edges += other.edges;
        self.merged += other.merged;
        self.dead_states += other.dead_states;
        self.most_on_a_place = self.most_on_a_place.max(other.most_on_a_place);
        self.most_in_a_marking = self.most_in_a_marking.max(other.most_in_a_marking);
        other.sightings.into_iter().for_each(|sighting| self.record(sighting));
        self
    }

    fn record(&mut self, new: Sighting) {
        match self.sightings.iter_mut().find(|old| old.kind == new.kind) {
            Some(old) => (old.count, old.first) = (old.count + new.count, old.first.min(new.first)),
            None => self.sightings.push(new),
        }
    }
}

pub(super) fn total_tokens(batch: &mut Batch<'_>, source: usize) -> u128 {
    let reading = batch.read(source);
    reading.marked.iter().map(|place| u128::from(reading.tokens[place.index()])).sum()
}
