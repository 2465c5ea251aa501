//! Expanded states, as searches see them.

use std::ops::Range;

use netfold_model::{Atom, Fault, Formula, TransitionId};

use crate::{Incident, IncidentKind, Reading, StateId, Stepper, Successors};

/// Some states with their edges. Methods name a state by its position in [`Self::ids`].
pub struct Batch<'a> {
    /// The states.
    pub ids: &'a [StateId],
    /// Their edges and incidents.
    pub successors: &'a Successors,
    /// The target of each edge.
    pub targets: &'a [StateId],
    /// The numbers of the targets that this batch was the first to store.
    pub fresh: &'a [Range<u32>],
    /// The packed states, side by side.
    pub states: &'a [u64],
    /// The stepper that can read them.
    pub stepper: &'a mut dyn Stepper,
}

impl<'a> Batch<'a> {
    /// The packed form of a state.
    #[inline]
    pub fn state(&self, source: usize) -> &'a [u64] {
        let words = (self.states.len() as u32 / self.ids.len() as u32) as usize;
        &self.states[source * words..][..words]
    }

    /// The transitions of the edges out of a state.
    #[inline]
    pub fn transitions_of(&self, source: usize) -> &'a [TransitionId] {
        &self.successors.transitions[self.successors.edges_of(source)]
    }

    /// The targets of the edges out of a state.
    #[inline]
    pub fn targets_of(&self, source: usize) -> &'a [StateId] {
        &self.targets[self.successors.edges_of(source)]
    }

    /// The incidents of a state.
    #[inline]
    pub fn incidents_of(&self, source: usize) -> &'a [Incident] {
        let all = &self.successors.incidents;
        let later = &all[all.partition_point(|incident| (incident.source as usize) < source)..];
        &later[..later.partition_point(|incident| incident.source as usize == source)]
    }

    /// Whether nothing is enabled in a state. A rejected state is not dead.
    #[inline]
    pub fn is_dead(&self, source: usize) -> bool {
        let keeps_alive =
            |incident: &Incident| matches!(incident.kind, IncidentKind::Error(_) | IncidentKind::Rejected);
        self.successors.edges_of(source).is_empty() && !self.incidents_of(source).iter().any(keeps_alive)
    }

    /// The token counts of a state.
    #[inline]
    pub fn read(&mut self, source: usize) -> Reading<'_> {
        self.stepper.read(self.state(source))
    }

    /// The value of an atom in a state.
    pub fn holds(&mut self, source: usize, atom: &Atom) -> Result<bool, Fault> {
        Ok(match atom {
            Atom::AtMost(sum, constant) => {
                let tokens = self.read(source).tokens;
                sum.value(|place| tokens[place.index()]) <= *constant
            }
            Atom::Fireable(wanted) => {
                let fails = |incident: &Incident| matches!(incident.kind, IncidentKind::Error(t) if wanted.contains(&t));
                self.transitions_of(source).iter().any(|t| wanted.contains(t))
                    || self.incidents_of(source).iter().any(fails)
            }
            Atom::Deadlock => self.is_dead(source),
            Atom::Test(test) => self.stepper.test(self.state(source), test)?,
        })
    }

    /// The value of a propositional formula in a state.
    pub fn satisfies(&mut self, source: usize, formula: &Formula) -> Result<bool, Fault> {
        formula.evaluate(&mut |atom| self.holds(source, atom))
    }
}
