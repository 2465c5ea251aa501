//! Which transitions a marking enables, found without scanning them all.
//!
//! Each transition watches one place that it needs, the one that is marked most rarely, and is tested only
//! while that place is marked.

use netfold_model::net::{Priorities, Touch};
use netfold_model::{Net, PlaceId, Tokens, TransitionId};

use super::lists::Lists;
use super::marking::Marking;

/// A transition on a watch list, with a second need that rules most out without a look at their arcs.
#[derive(Clone, Copy)]
struct Watcher {
    transition: TransitionId,
    also_needs: PlaceId,
}

pub struct Rules {
    pub initial: Vec<Tokens>,
    pub priorities: Priorities,
    touches: Lists<Touch>,
    watchers: Lists<Watcher>,
    /// The transitions that need no token.
    unwatched: Vec<TransitionId>,
}

impl Rules {
    pub fn new(net: &Net) -> Self {
        let mut rules = Self {
            initial: net.places().iter().map(|place| place.initial).collect(),
            priorities: net.priorities().clone(),
            touches: Lists::new(net.transition_ids().map(|transition| net.touches(transition))),
            watchers: Lists::new::<[Watcher; 0]>([]),
            unwatched: Vec::new(),
        };
        // Until a walk knows better, a place that many transitions need is taken to be marked often.
        let mut demand = vec![0; net.places().len()];
        rules.touches.all().iter().for_each(|touch| demand[touch.place.index()] += 1);
        rules.watch_rarest(|place| demand[place.index()]);
        rules
    }

    pub fn watch_rarest(&mut self, frequency: impl Fn(PlaceId) -> u32) {
        let mut watchers = vec![Vec::new(); self.initial.len()];
        let (mut unwatched, mut needs) = (Vec::new(), Vec::new());
        for transition in self.transitions() {
            needs.clear();
            needs.extend(
                self.touches(transition).iter().filter(|touch| touch.at_least > 0).map(|touch| touch.place),
            );
            needs.sort_by_key(|&place| (frequency(place), watchers[place.index()].len()));
            match needs[..] {
                [] => unwatched.push(transition),
                [place @ also_needs] | [place, also_needs, ..] => {
                    watchers[place.index()].push(Watcher { transition, also_needs });
                }
            }
        }
        (self.watchers, self.unwatched) = (Lists::new(watchers), unwatched);
    }

    pub fn places(&self) -> impl Iterator<Item = PlaceId> + use<> {
        PlaceId::all(self.initial.len())
    }

    pub fn transitions(&self) -> impl ExactSizeIterator<Item = TransitionId> + use<> {
        TransitionId::all(self.touches.count())
    }

    #[inline]
    pub fn touches(&self, transition: TransitionId) -> &[Touch] {
        self.touches.get(transition.index())
    }

    pub fn all_touches(&self) -> &[Touch] {
        self.touches.all()
    }

    /// Sets `fireable` to the transitions that may fire, ascending, and says how many were looked at.
    #[inline]
    pub fn fireable(&self, marking: &Marking, fireable: &mut Vec<TransitionId>) -> usize {
        let mut tested = self.unwatched.len();
        fireable.clear();
        fireable.extend_from_slice(&self.unwatched);
        for place in &marking.marked {
            let watchers = self.watchers.get(place.index());
            tested += 1 + watchers.len();
            fireable.extend(watchers.iter().filter(|w| marking.get(w.also_needs) != 0).map(|w| w.transition));
        }
        fireable.retain(|&t| self.touches(t).iter().all(|touch| touch.admits(marking.get(touch.place))));
        fireable.sort_unstable();
        self.priorities.retain_fireable(fireable);
        tested
    }
}
