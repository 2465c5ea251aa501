//! The transitions that can influence the answers: Thierry-Mieg's prefix of interest.
//!
//! Where only markings count, a transition matters if it helps: it moves a place in the direction that a query or
//! a transition that matters wants. Otherwise hindering matters too. Where runs must end as they did, so does each
//! transition that might keep the net going by itself; the others come to rest, and a lifted run lets them.

use netfold_model::net::Touch;
use netfold_model::{Budget, PlaceId};

use super::Rule;
use super::draft::{Draft, Halt};
use crate::Components;

impl Draft<'_, '_> {
    pub fn drop_irrelevant(&mut self) -> Result<(), Halt> {
        let keep = self.goal.keep;
        if keep.live
            && let Some(finite) = self.finite_transitions().iter().position(|&is_finite| is_finite)
        {
            self.goal.refute_liveness(self.transitions[finite].original, false);
            self.review_goal();
        }
        if keep.steps || keep.every_transition() {
            return Ok(());
        }
        let mut matters =
            if keep.dead_ends { self.restless_transitions()? } else { vec![false; self.transitions.len()] };
        let mut pending = Vec::new();
        for (transition, own) in self.present() {
            matters[transition.index()] |= own.is_pinned;
            pending.extend(matters[transition.index()].then_some(transition));
        }
        // A wish is a place, and whether more tokens are wanted there or fewer.
        let mut wishes = Vec::new();
        for (place, own) in self.place_ids().zip(&self.places) {
            wishes.extend(own.view.wants_more.then_some((place, true)));
            wishes.extend(own.view.wants_fewer.then_some((place, false)));
        }
        let (mut is_wished, hindering_matters) = (vec![[false; 2]; self.places.len()], !keep.only_markings());
        while !(wishes.is_empty() && pending.is_empty()) {
            for touch in pending.drain(..).flat_map(|transition| &self[transition].touches) {
                wishes.extend((touch.at_least > 0).then_some((touch.place, true)));
                wishes.extend(touch.is_inhibited().then_some((touch.place, false)));
            }
            for (place, more) in wishes.drain(..) {
                if std::mem::replace(&mut is_wished[place.index()][usize::from(more)], true) {
                    continue;
                }
                for (user, touch) in self.users(place) {
                    let helps = if more { touch.change > 0 } else { touch.lowers() };
                    if (helps || (hindering_matters && touch.writes()))
                        && !std::mem::replace(&mut matters[user.index()], true)
                    {
                        pending.push(user);
                    }
                }
            }
        }
        let present = self.present().map(|(transition, _)| transition);
        let irrelevant: Vec<_> = present.filter(|transition| !matters[transition.index()]).collect();
        self.history.leave_out(self.rest_of(irrelevant.iter().copied()));
        for transition in irrelevant {
            self.remove_transition(transition);
            self.note(Rule::Irrelevant);
        }
        Ok(())
    }

    /// Those that fire finitely often in every run: they take from a place that only such transitions fill.
    fn finite_transitions(&self) -> Vec<bool> {
        let mut fillers: Vec<_> = self.places.iter().map(|place| place.degree.raising).collect();
        let mut drying: Vec<_> = self.place_ids().filter(|place| fillers[place.index()] == 0).collect();
        let mut is_finite = vec![false; self.transitions.len()];
        while let Some(place) = drying.pop() {
            for (user, _) in self.users(place).filter(|(_, touch)| touch.change < 0) {
                if !std::mem::replace(&mut is_finite[user.index()], true) {
                    for touch in self[user].touches.iter().filter(|touch| touch.change > 0) {
                        fillers[touch.place.index()] -= 1;
                        drying.extend((fillers[touch.place.index()] == 0).then_some(touch.place));
                    }
                }
            }
        }
        is_finite
    }

    /// A set without which the rest can fire only finitely often in a row: those that take nothing, or lie on a
    /// cycle along which tokens flow, unless they are finite.
    fn restless_transitions(&self) -> Result<Vec<bool>, Halt> {
        let is_finite = self.finite_transitions();
        let count = self.transitions.len() as u32;
        let mut flows = Vec::with_capacity(self.arc_count);
        let mut starts = vec![0];
        for (own, &is_finite) in self.transitions.iter().zip(&is_finite) {
            let outputs = own.touches.iter().filter(|touch| touch.change > 0 && !is_finite);
            flows.extend(outputs.map(|touch| count + touch.place.0));
            starts.push(flows.len());
        }
        for place in PlaceId::all(self.places.len()) {
            flows.extend(self.users(place).filter(|(_, touch)| touch.change < 0).map(|(user, _)| user.0));
            starts.push(flows.len());
        }
        let targets = |node: u32| flows[starts[node as usize]..starts[node as usize + 1]].iter().copied();
        let components = self.components(starts.len() - 1, targets)?;
        let mut is_restless = vec![false; self.transitions.len()];
        for (transition, own) in self.present() {
            is_restless[transition.index()] = components.members(components.of(transition.0)).len() > 1
                || !own.touches.iter().any(|touch: &Touch| touch.change < 0);
        }
        Ok(is_restless)
    }

    pub fn components<I: Iterator<Item = u32>>(
        &self,
        nodes: usize,
        targets: impl Fn(u32) -> I,
    ) -> Result<Components, Halt> {
        self.charge(nodes);
        Ok(Components::new(nodes, targets, self.effort.budget().unwrap_or(&Budget::default()))?)
    }
}
