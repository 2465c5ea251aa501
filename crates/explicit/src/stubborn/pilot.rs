//! Steering a run towards a goal, backwards along the same dependencies as a stubborn set: from a false atom to the
//! transitions that help it, from a disabled one to those that supply what it lacks, until one may fire. The other
//! processes of a large net stay where they are, which keeps runs short and lets them close cycles.
//!
//! Most searches look backwards breadth-first, which is cheap. Now and then one follows an [`Outlook`], which finds
//! long ways, and costs a pass over the net whenever it is out of date.

use netfold_kernel::hash::scramble;
use netfold_kernel::walker::Walker;
use netfold_model::TransitionId;

use super::closure::remedy;
use super::goal::{Goal, Kind};
use super::outlook::Outlook;
use super::relations::{List, Relations, Role};
use crate::dive::Game;

/// The most transitions that one suggestion looks at.
const FURTHEST: usize = 1 << 11;

/// A search follows outlooks once the work of the others has paid for this many.
const OUTLOOKS_SAVED: u64 = 24;

/// The position of no entry.
const NONE: u32 = u32::MAX;

/// Suggests transitions, on one thread.
pub(crate) struct Pilot<'a> {
    relations: &'a Relations,
    search: u32,
    listed_in: Vec<u32>,
    /// The transitions that were looked at, each with the position of the one that it supplies.
    queue: Vec<(TransitionId, u32)>,
    /// The position of the last suggestion, and the game's clock and the salt then.
    last: (u32, u32, u64),
    /// The salt of the search that follows outlooks, and its latest.
    planned: Option<(u64, Outlook)>,
    /// The game's work that outlooks have used up.
    paid: u64,
    /// After a long search in vain, the game's work at which the next may start.
    rests_until: u64,
}

impl<'a> Pilot<'a> {
    pub fn new(relations: &'a Relations) -> Self {
        let listed_in = vec![0; relations.lists.len()];
        Self {
            relations,
            search: 0,
            listed_in,
            queue: Vec::new(),
            last: (NONE, 0, 0),
            planned: None,
            paid: 0,
            rests_until: 0,
        }
    }

    /// A transition that may fire and brings a false goal nearer. The same salt makes the same choices.
    pub fn suggest(&mut self, goal: &Goal, game: &mut Game, salt: u64) -> Option<TransitionId> {
        let (at, clock, last_salt) = self.last;
        // A chain that was found is followed for as long as it holds.
        let onward = self.queue.get(at as usize).filter(|&&(suggested, _)| {
            (clock.wrapping_add(1), last_salt) == (game.clock(), salt)
                && game.fired_at(suggested) == game.clock()
        });
        let onward = onward
            .map(|entry| entry.1)
            .filter(|&next| self.queue.get(next as usize).is_some_and(|entry| game.walker.can_fire(entry.0)));
        let found = onward.or_else(|| self.find(goal, game, salt));
        self.last = (found.unwrap_or(NONE), game.clock(), salt);
        found.map(|at| self.queue[at as usize].0)
    }

    fn find(&mut self, goal: &Goal, game: &mut Game, salt: u64) -> Option<u32> {
        let mut read = 0;
        let is_idle = game.work < self.rests_until || goal.holds(&game.walker, &mut read);
        game.work += read as u64 / 32;
        if is_idle {
            return None;
        }
        let price = 16 + self.relations.touches.len() as u64;
        let saved = game.work.saturating_sub(self.paid) / price;
        let is_planned = self.planned.as_ref().is_some_and(|planned| planned.0 == salt);
        let followed = is_planned.then(|| self.search_once(goal, game, salt)).flatten();
        if followed.is_some() {
            return followed;
        }
        self.planned.take_if(|planned| planned.0 == salt);
        if saved >= if is_planned { 1 } else { OUTLOOKS_SAVED } {
            self.paid += price;
            self.planned = Some((salt, Outlook::new(self.relations, game.walker.tokens(), &mut game.random)));
        }
        let found = self.search_once(goal, game, salt);
        if found.is_none() {
            self.planned.take_if(|planned| planned.0 == salt);
            self.rests_until = game.work + self.queue.len() as u64 / 4;
        }
        found
    }

    fn search_once(&mut self, goal: &Goal, game: &mut Game, salt: u64) -> Option<u32> {
        self.search = self.search.wrapping_add(1);
        self.queue.clear();
        let mut read = 0;
        let found = self.aim(goal, &game.walker, salt, salt, &mut read);
        game.work += 1 + (self.queue.len() / 2 + read / 32) as u64;
        found
    }

    fn outlook(&self, salt: u64) -> Option<&Outlook> {
        self.planned.as_ref().filter(|planned| planned.0 == salt).map(|planned| &planned.1)
    }

    /// `fork` picks among the false operands of a junction.
    fn aim(&mut self, goal: &Goal, walker: &Walker, salt: u64, fork: u64, read: &mut usize) -> Option<u32> {
        if goal.holds(walker, read) {
            return None;
        }
        let mut next = self.queue.len();
        let mut found = match &goal.0 {
            Kind::Junction { parts, .. } => {
                return rotated(parts, fork)
                    .find_map(|part| self.aim(part, walker, salt, scramble(fork), read));
            }
            Kind::AtMost { helpers: transitions, .. } | Kind::Fireable { transitions, wanted: true } => {
                match self.outlook(salt) {
                    Some(outlook) => {
                        self.enqueue(outlook.earliest_of(transitions).as_slice(), NONE, walker, salt)
                    }
                    None => self.enqueue(transitions, NONE, walker, salt),
                }
            }
            Kind::Fireable { transitions, wanted: false } => {
                let fireable = rotated(transitions, salt).find(|&&transition| walker.can_fire(transition))?;
                rotated(&self.relations.touches[fireable.index()], salt).find_map(|touch| {
                    let tests = [(touch.at_least > 0, Role::Lowers), (touch.is_inhibited(), Role::Raises)];
                    let mut roles = tests.into_iter().filter(|test| test.0);
                    roles.find_map(|(_, role)| self.enlist(List::of(touch.place, role), NONE, walker, salt))
                })
            }
            Kind::Deadlock { .. } => None,
        };
        while let (None, Some(&(transition, _))) = (found, self.queue.get(next)) {
            let mut touches =
                rotated(&self.relations.touches[transition.index()], salt ^ u64::from(transition.0));
            let lack = touches.find_map(|touch| remedy(touch, walker.tokens()));
            found = lack.and_then(|list| self.enlist(list, next as u32, walker, salt));
            next += 1;
        }
        found
    }

    fn enlist(&mut self, list: List, supplied: u32, walker: &Walker, salt: u64) -> Option<u32> {
        let is_new = std::mem::replace(&mut self.listed_in[list.0], self.search) != self.search;
        match self.outlook(salt) {
            _ if !is_new => None,
            Some(outlook) => self.enqueue(outlook.earliest_in(list).as_slice(), supplied, walker, salt),
            None => self.enqueue(&self.relations.lists[list.0], supplied, walker, salt),
        }
    }

    /// Stops at a transition that may fire, and gives its position.
    fn enqueue(
        &mut self,
        transitions: &[TransitionId],
        supplied: u32,
        walker: &Walker,
        salt: u64,
    ) -> Option<u32> {
        for &transition in rotated(transitions, salt).take(FURTHEST - self.queue.len()) {
            self.queue.push((transition, supplied));
            if walker.can_fire(transition) {
                return Some(self.queue.len() as u32 - 1);
            }
        }
        None
    }
}

/// All items, from one that the salt picks.
fn rotated<T>(items: &[T], salt: u64) -> impl Iterator<Item = &T> {
    let (front, back) = items.split_at((((scramble(salt) >> 32) * items.len() as u64) >> 32) as usize);
    back.iter().chain(front)
}

impl Goal {
    /// Adds to `read` how many places and transitions it may have looked at.
    fn holds(&self, walker: &Walker, read: &mut usize) -> bool {
        match &self.0 {
            Kind::AtMost { sum, constant, wanted, .. } => {
                *read += sum.terms().len();
                (sum.value(|place| walker.tokens()[place.index()]) <= *constant) == *wanted
            }
            Kind::Fireable { transitions, wanted } => {
                *read += transitions.len();
                transitions.iter().any(|&transition| walker.can_fire(transition)) == *wanted
            }
            Kind::Deadlock { wanted } => walker.fireable().is_empty() == *wanted,
            Kind::Junction { all, parts } => {
                parts.iter().all(|part| part.holds(walker, read) == *all) == *all
            }
        }
    }
}
