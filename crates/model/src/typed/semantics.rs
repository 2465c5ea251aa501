//! A typed net as a [`Semantics`], on which traces are replayed.

use std::ops::ControlFlow;

use super::{Evaluator, Expr, Marking, Place, TypedNet};
use crate::{Fault, Misfire, Name, PlaceId, Semantics, Step, Strength, Tokens, TransitionId};

impl Semantics for TypedNet {
    type Marking = Marking;

    fn place_count(&self) -> usize {
        self.places.len()
    }

    fn transition_count(&self) -> usize {
        self.transitions.len()
    }

    fn place_name(&self, place: PlaceId) -> &Name {
        &self.place(place).name
    }

    fn transition_name(&self, transition: TransitionId) -> &Name {
        &self.transition(transition).name
    }

    fn initial(&self) -> Marking {
        self.places.iter().map(|place| place.initial.clone()).chain(self.first_generator()).collect()
    }

    fn steps(&self, marking: &Marking) -> Vec<Step> {
        if self.is_rejected(marking) {
            return Vec::new();
        }
        self.instances(marking).into_iter().map(|instance| instance.step).collect()
    }

    fn fire(&self, marking: &mut Marking, step: &Step) -> Result<(), Misfire> {
        let disabled = |why: &str| Misfire::Disabled(format!("`{}` {why}", self.show_step(step)));
        if self.is_rejected(marking) {
            return Err(disabled("follows a rejected marking"));
        }
        let mut result = None;
        let _ = self.visit_instances(step.transition, marking, Some(&step.binding), &mut |instance| {
            if instance.step != *step {
                return ControlFlow::Continue(());
            }
            result = Some(instance.result);
            ControlFlow::Break(())
        });
        let result = result.ok_or_else(|| disabled("is not enabled"))?;
        if let Some(blocker) = self.blocker(step.transition, marking) {
            return Err(disabled(&format!("is outranked by `{}`", self.transition(blocker).name.id)));
        }
        *marking = result.map_err(|error| Misfire::Fault(self.fault(Some(step), &error)))?;
        Ok(())
    }

    fn tokens(&self, marking: &Marking, place: PlaceId) -> Tokens {
        marking[place.index()].total()
    }

    fn test(&self, marking: &Marking, test: &Expr) -> Result<bool, Fault> {
        Evaluator::new(&[], marking).holds(test).map_err(|error| self.fault(None, &error))
    }

    fn pumps(&self, before: &Marking, steps: &[Step], after: &Marking) -> bool {
        let grows = |place: PlaceId| before[place.index()] != after[place.index()];
        let is_free = |(id, place): (PlaceId, &Place)| {
            place.invariant.is_none() && (!grows(id) || place.capacity.is_empty())
        };
        let is_monotonic = |step: &Step| {
            let transition = self.transition(step.transition);
            let inhibiting = transition.inhibitors.iter().map(|inhibitor| inhibitor.place);
            !inhibiting.chain(transition.resets.iter().copied()).any(grows)
        };
        before != after
            && before.iter().zip(after).all(|(before, after)| before.is_subset(after))
            && self.rejects.is_empty()
            && !self.has_priorities()
            && PlaceId::all(self.places.len()).zip(&self.places).all(is_free)
            && steps.iter().all(is_monotonic)
    }

    fn is_alike(&self, one: &Marking, other: &Marking) -> bool {
        one == other
            || self.threads.as_ref().is_some_and(|threads| !threads.is_exact && self.has_renaming(one, other))
    }

    fn show_tokens(&self, marking: &Marking, place: PlaceId) -> String {
        marking[place.index()].show(&self.place(place).ty)
    }

    fn show_binding(&self, step: &Step) -> Vec<(String, String)> {
        let variables = self.transition(step.transition).variables.iter().zip(&step.binding);
        variables
            .filter_map(|(variable, value)| Some((variable.name.clone(), variable.ty.show(value.as_ref()?))))
            .collect()
    }

    fn written_places(&self, transition: TransitionId) -> Vec<PlaceId> {
        let transition = self.transition(transition);
        let flows = transition.inputs.iter().chain(&transition.outputs).map(|flow| flow.place);
        let mut places: Vec<_> = flows.chain(transition.resets.iter().copied()).collect();
        places.sort_unstable();
        places.dedup();
        places
    }

    fn fairness(&self) -> Vec<Strength> {
        self.fairness.iter().map(|set| set.0).collect()
    }

    fn fair_sets(&self, step: &Step) -> Vec<usize> {
        (0..self.fairness.len()).filter(|&set| self.fairness[set].1.contains(step)).collect()
    }

    fn can_fire(&self, marking: &Marking, transition: TransitionId) -> bool {
        !self.is_rejected(marking)
            && self.is_enabled(transition, marking)
            && self.blocker(transition, marking).is_none()
    }

    fn is_dead(&self, marking: &Marking) -> bool {
        !self.is_rejected(marking)
            && !TransitionId::all(self.transitions.len()).any(|t| self.is_enabled(t, marking))
    }
}
