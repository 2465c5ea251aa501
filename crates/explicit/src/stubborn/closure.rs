//! Growing a set of transitions until it is stubborn in one marking.
//!
//! A member that may fire brings in all that it can disturb, so it can be moved to the front of any run of
//! outsiders. Any other member brings in all that can remove one of its obstacles, so outsiders cannot enable it.

use netfold_kernel::walker::Walker;
use netfold_model::net::Touch;
use netfold_model::{Tokens, TransitionId};

use super::relations::{List, Relations, Role};

/// The marking in which a set is built.
#[derive(Clone, Copy)]
pub(super) struct Situation<'a> {
    pub tokens: &'a [Tokens],
    /// The transitions that may fire.
    pub fireable: &'a [TransitionId],
}

impl<'a> Situation<'a> {
    pub fn of(walker: &'a Walker) -> Self {
        Self { tokens: walker.tokens(), fireable: walker.fireable() }
    }
}

/// A set under construction. Marks are numbers that grow, so that nothing is cleared between two sets.
#[derive(Clone)]
pub(super) struct Closure<'a> {
    relations: &'a Relations,
    set: u64,
    member_of: Vec<u64>,
    list_in: Vec<u64>,
    marking: u64,
    fires_in: Vec<u64>,
    /// The members that may fire. The first `settled` have brought in what they disturb.
    pub firing: Vec<TransitionId>,
    settled: usize,
    blocked: Vec<TransitionId>,
    /// The steps of work done.
    pub work: usize,
}

impl<'a> Closure<'a> {
    pub fn new(relations: &'a Relations) -> Self {
        let (member_of, list_in) = (vec![0; relations.touches.len()], vec![0; relations.lists.len()]);
        let (fires_in, firing, blocked) = (member_of.clone(), Vec::new(), Vec::new());
        Self {
            relations,
            set: 0,
            member_of,
            list_in,
            marking: 0,
            fires_in,
            firing,
            settled: 0,
            blocked,
            work: 0,
        }
    }

    /// Turns to another marking.
    pub fn enter(&mut self, at: Situation) {
        self.marking += 1;
        at.fireable.iter().for_each(|transition| self.fires_in[transition.index()] = self.marking);
    }

    /// Starts another set in the same marking.
    pub fn clear(&mut self) {
        (self.set, self.settled) = (self.set + 1, 0);
        self.firing.clear();
        self.blocked.clear();
    }

    pub fn may_fire(&self, transition: TransitionId) -> bool {
        self.fires_in[transition.index()] == self.marking
    }

    pub fn add_all(&mut self, transitions: &[TransitionId]) {
        self.work += transitions.len();
        for &transition in transitions {
            if std::mem::replace(&mut self.member_of[transition.index()], self.set) != self.set {
                if self.may_fire(transition) { &mut self.firing } else { &mut self.blocked }.push(transition);
            }
        }
    }

    fn add_list(&mut self, list: List) {
        if std::mem::replace(&mut self.list_in[list.0], self.set) != self.set {
            self.add_all(&self.relations.lists[list.0]);
        }
    }

    /// Adds enough that no outsiders can let a transition fire that may not fire now.
    pub fn keep_blocked(&mut self, at: Situation, transition: TransitionId) {
        let relations = self.relations;
        let mut best = None;
        for touch in &relations.touches[transition.index()] {
            self.work += 1;
            if let Some(list) = remedy(touch, at.tokens) {
                if self.list_in[list.0] == self.set {
                    return;
                }
                let size = relations.lists[list.0].len();
                best = best.filter(|&(_, least)| least <= size).or(Some((list, size)));
            }
        }
        if let Some((list, _)) = best {
            return self.add_list(list);
        }
        // The highest of the enabled transitions above it may fire.
        let higher = relations.above[transition.index()].iter().find(|&&higher| self.may_fire(higher));
        self.keep_enabled(*higher.expect("an enabled transition that may not fire is outranked"));
    }

    /// Adds enough that no outsiders can stop a transition that may fire now.
    pub fn keep_fireable(&mut self, at: Situation, transition: TransitionId) {
        self.keep_enabled(transition);
        for &higher in &self.relations.above[transition.index()] {
            self.keep_blocked(at, higher);
        }
    }

    fn keep_enabled(&mut self, transition: TransitionId) {
        for touch in &self.relations.touches[transition.index()] {
            if touch.at_least > 0 {
                self.add_list(List::of(touch.place, Role::Lowers));
            }
            if touch.is_inhibited() {
                self.add_list(List::of(touch.place, Role::Raises));
            }
        }
    }

    /// Completes the set. Gives up, with `false`, once `too_many` members may fire or one that may is `unwanted`.
    pub fn close(&mut self, at: Situation, too_many: usize, unwanted: impl Fn(TransitionId) -> bool) -> bool {
        while self.firing.len() < too_many {
            if let Some(&transition) = self.firing.get(self.settled) {
                if unwanted(transition) {
                    return false;
                }
                self.settled += 1;
                self.relations.disturbed[transition.index()].iter().for_each(|&list| self.add_list(list));
            } else if let Some(transition) = self.blocked.pop() {
                self.keep_blocked(at, transition);
            } else {
                return true;
            }
        }
        false
    }
}

/// If a place keeps a transition disabled, the transitions that can change that.
pub(super) fn remedy(touch: &Touch, tokens: &[Tokens]) -> Option<List> {
    let tokens = tokens[touch.place.index()];
    let role = if tokens < touch.at_least { Role::Raises } else { Role::Lowers };
    (!touch.admits(tokens)).then(|| List::of(touch.place, role))
}
