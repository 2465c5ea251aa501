//! The reference firing rule of place/transition nets. It reads the arcs themselves, never [`super::Touch`].

use super::{Arc, MAX_TOKENS, Net, Tokens};
use crate::{Fault, Misfire, Name, PlaceId, Semantics, Step, TransitionId, typed};

impl Net {
    /// Whether the tokens let a transition fire, whatever outranks it.
    pub fn is_enabled(&self, marking: &[Tokens], transition: TransitionId) -> bool {
        self.obstacle(marking, transition).is_none()
    }

    /// A place that keeps the transition from being enabled, and how.
    fn obstacle(&self, marking: &[Tokens], id: TransitionId) -> Option<(PlaceId, &'static str)> {
        let transition = &self[id];
        let lacks = |arc: &&Arc| marking[arc.place.index()] < arc.weight;
        let overfills = |arc: &&Arc| {
            self[arc.place]
                .capacity
                .is_some_and(|capacity| self.tokens_after(marking, id, arc.place) > capacity)
        };
        let lacking = transition.inputs.iter().chain(&transition.reads).find(lacks);
        (lacking.map(|arc| (arc.place, "holds too few tokens")))
            .or_else(|| {
                transition.inhibitors.iter().find(|arc| !lacks(arc)).map(|arc| (arc.place, "inhibits it"))
            })
            .or_else(|| {
                transition.outputs.iter().find(overfills).map(|arc| (arc.place, "would pass its capacity"))
            })
    }

    fn tokens_after(&self, marking: &[Tokens], transition: TransitionId, place: PlaceId) -> Tokens {
        let transition = &self[transition];
        let weight =
            |arcs: &[Arc]| arcs.binary_search_by_key(&place, |arc| arc.place).map_or(0, |at| arcs[at].weight);
        let is_reset = transition.resets.binary_search(&place).is_ok();
        let left = if is_reset { 0 } else { marking[place.index()] - weight(&transition.inputs) };
        left + weight(&transition.outputs)
    }

    fn enabled_above(&self, marking: &[Tokens], lower: TransitionId) -> Option<TransitionId> {
        self.priorities.above(lower).into_iter().find(|&higher| self.is_enabled(marking, higher))
    }
}

impl Semantics for Net {
    type Marking = Vec<Tokens>;

    fn place_count(&self) -> usize {
        self.places.len()
    }

    fn transition_count(&self) -> usize {
        self.transitions.len()
    }

    fn place_name(&self, place: PlaceId) -> &Name {
        &self[place].name
    }

    fn transition_name(&self, transition: TransitionId) -> &Name {
        &self[transition].name
    }

    fn initial(&self) -> Vec<Tokens> {
        self.places.iter().map(|place| place.initial).collect()
    }

    fn steps(&self, marking: &Vec<Tokens>) -> Vec<Step> {
        self.transition_ids().filter(|&t| self.can_fire(marking, t)).map(Step::from).collect()
    }

    fn can_fire(&self, marking: &Vec<Tokens>, transition: TransitionId) -> bool {
        self.is_enabled(marking, transition) && self.enabled_above(marking, transition).is_none()
    }

    fn fire(&self, marking: &mut Vec<Tokens>, step: &Step) -> Result<(), Misfire> {
        if let Some((place, how)) = self.obstacle(marking, step.transition) {
            return Err(Misfire::Disabled(format!("place `{}` {how}", self[place].name.id)));
        }
        if let Some(higher) = self.enabled_above(marking, step.transition) {
            return Err(Misfire::Disabled(format!("`{}` is enabled and outranks it", self[higher].name.id)));
        }
        let mut changes = Vec::new();
        for place in self.written_places(step.transition) {
            let tokens = self.tokens_after(marking, step.transition, place);
            if tokens > MAX_TOKENS {
                let name = &self[place].name.id;
                return Err(Misfire::Fault(Fault(format!(
                    "place `{name}` would hold more than {MAX_TOKENS} tokens"
                ))));
            }
            changes.push((place, tokens));
        }
        for (place, tokens) in changes {
            marking[place.index()] = tokens;
        }
        Ok(())
    }

    fn written_places(&self, transition: TransitionId) -> Vec<PlaceId> {
        let transition = &self[transition];
        let moved = transition.inputs.iter().chain(&transition.outputs).map(|arc| arc.place);
        let mut places: Vec<_> = moved.chain(transition.resets.iter().copied()).collect();
        places.sort_unstable();
        places.dedup();
        places
    }

    fn tokens(&self, marking: &Vec<Tokens>, place: PlaceId) -> Tokens {
        marking[place.index()]
    }

    fn test(&self, _: &Vec<Tokens>, _: &typed::Expr) -> Result<bool, Fault> {
        Err(Fault("a place/transition net has no typed expressions".to_owned()))
    }

    /// More tokens on the growing places must change nothing in the next round: none of those places has a
    /// capacity, is reset or inhibits in the run, and none helps to enable a transition that outranks a step.
    fn pumps(&self, before: &Vec<Tokens>, steps: &[Step], after: &Vec<Tokens>) -> bool {
        let grows = |place: PlaceId| after[place.index()] > before[place.index()];
        if before == after
            || before.iter().zip(after).any(|(before, after)| before > after)
            || self.place_ids().any(|place| grows(place) && self[place].capacity.is_some())
        {
            return false;
        }
        let mut marking = before.clone();
        steps.iter().all(|step| {
            let transition = &self[step.transition];
            let stays_disabled = |higher: TransitionId| {
                // The most that later rounds can do for it is to satisfy all its needs on growing places.
                let mut richer = marking.clone();
                for arc in
                    self[higher].inputs.iter().chain(&self[higher].reads).filter(|arc| grows(arc.place))
                {
                    richer[arc.place.index()] = richer[arc.place.index()].max(arc.weight);
                }
                !self.is_enabled(&richer, higher)
            };
            !transition.resets.iter().any(|&place| grows(place))
                && !transition.inhibitors.iter().any(|arc| grows(arc.place))
                && self.priorities.above(step.transition).into_iter().all(stays_disabled)
                && self.fire(&mut marking, step).is_ok()
        })
    }
}
