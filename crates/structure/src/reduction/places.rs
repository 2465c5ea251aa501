//! What follows from the tokens that places can hold: dead transitions, idle tests, and places that decide
//! nothing. All of it keeps the graph up to bisimulation.

use netfold_model::net::Touch;
use netfold_model::{Global, PlaceId, Tokens, TransitionId};

use super::Rule;
use super::draft::Draft;

impl Draft<'_, '_> {
    /// Applies the rules that keep every step to one place, and says whether it went.
    pub fn simplify_place(&mut self, place: PlaceId) -> bool {
        self.settle_tests(place);
        let (degree, view) = (self[place].degree, self[place].view);
        if degree.raising == 0 && degree.lowering == 0 {
            // Its last writer may have gone only now.
            self.settle_tests(place);
            self.goal.decide(Global::StablePlace, true);
            if view.is_fixed {
                return false;
            }
            self.substitute(place, self[place].initial.into(), None);
            self.remove_place(place, Rule::ConstantPlace);
        } else if degree.needing == 0 && degree.inhibited == 0 && !view.is_counted {
            self.remove_place(place, Rule::SinkPlace);
        } else {
            return self.drop_if_parallel(place);
        }
        true
    }

    /// Removes the transitions whose test of a place always fails, and the tests that never do.
    fn settle_tests(&mut self, place: PlaceId) {
        let (fewest, most) = self[place].range();
        if fewest == 0 && most.is_none() && self[place].degree.inhibited == 0 {
            return;
        }
        let most = most.unwrap_or(Tokens::MAX - 1);
        let always_fails = |touch: &Touch| touch.at_least.max(fewest) >= touch.below || touch.at_least > most;
        let relaxed = |touch: &Touch| Touch {
            at_least: if touch.at_least <= fewest { 0 } else { touch.at_least },
            below: if touch.below > most { Tokens::MAX } else { touch.below },
            ..*touch
        };
        for (user, touch) in self.users_that(place, |touch| always_fails(touch) || relaxed(touch) != *touch) {
            if always_fails(&touch) {
                self.remove_dead(user, Rule::DeadTransition);
            } else {
                self.set_touch(user, relaxed(&touch));
                self.note(Rule::RedundantTest);
            }
        }
    }

    /// Removes the transitions that stay disabled even if each firing gives any number of tokens and takes none.
    pub fn drop_empty_siphon(&mut self) {
        let lacks = |touch: &Touch| touch.at_least > self[touch.place].initial;
        let mut lacking = vec![0; self.transitions.len()];
        let mut ready = Vec::new();
        for (transition, own) in self.present() {
            let is_barred = |touch: &Touch| touch.is_inhibited() && touch.below <= touch.at_least;
            lacking[transition.index()] = own.touches.iter().filter(|touch| lacks(touch)).count()
                + usize::from(own.touches.iter().any(is_barred));
            ready.extend((lacking[transition.index()] == 0).then_some(transition));
        }
        let mut is_filled = vec![false; self.places.len()];
        while let Some(transition) = ready.pop() {
            for touch in self[transition].touches.iter().filter(|touch| touch.change > 0) {
                if !std::mem::replace(&mut is_filled[touch.place.index()], true) {
                    for (user, _) in self.users(touch.place).filter(|(_, touch)| lacks(touch)) {
                        lacking[user.index()] -= 1;
                        ready.extend((lacking[user.index()] == 0).then_some(user));
                    }
                }
            }
        }
        for (transition, lacking) in TransitionId::all(lacking.len()).zip(lacking) {
            if lacking > 0 {
                self.remove_dead(transition, Rule::EmptySiphon);
            }
        }
    }
}
