//! Transitions whose work others do, or that do none.
//!
//! Effects are hashed linearly, so that the hash of two transitions in a row is the sum of theirs. A transition is
//! compared only with those whose rarest input it needs too.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt};
use netfold_model::net::Touch;
use netfold_model::{PlaceId, TransitionId};

use super::Rule;
use super::draft::{Draft, Halt};
use super::touches::{chain, find, implies, same_effect};

/// How many others one transition is compared with.
const MAX_RIVALS: usize = 192;

pub(super) fn hash_of(touch: &Touch) -> u64 {
    FixedState::default().hash_one((touch.place, touch.reset, touch.at_least, touch.below, touch.change))
}

pub(super) fn hash_of_all(touches: &[Touch]) -> u64 {
    touches.iter().map(hash_of).fold(0, u64::wrapping_add)
}

/// What is compared first.
#[derive(Clone, Copy, Default)]
struct Sketch {
    transition: TransitionId,
    /// A bit for each place that it needs.
    needs: u64,
    effect: u64,
}

impl Sketch {
    fn new(transition: TransitionId, touches: &[Touch]) -> Self {
        let mut sketch = Self { transition, ..Self::default() };
        for touch in touches {
            let key = FixedState::default().hash_one(touch.place);
            sketch.needs |= u64::from(touch.at_least > 0) << (key >> 58);
            sketch.effect = sketch.effect.wrapping_add(key.wrapping_mul(touch.change as u64));
        }
        sketch
    }
}

impl Draft<'_, '_> {
    /// Removes the copies of transitions, and those that change nothing where that is not noticed.
    pub fn drop_duplicates(&mut self) {
        let mut firsts = HashMap::with_capacity(self.transition_count);
        let mut needless = Vec::new();
        for (transition, own) in self.present().filter(|(_, own)| !own.is_pinned) {
            let first = *firsts.entry(hash_of_all(&own.touches)).or_insert(transition);
            if first != transition && self[first].touches == own.touches {
                needless.push(transition);
            }
        }
        for transition in needless {
            self.remove_transition(transition);
            self.note(Rule::DuplicateTransition);
        }
        let keep = self.goal.keep;
        for transition in TransitionId::all(if keep.dead_ends { 0 } else { self.transitions.len() }) {
            let own = &self[transition];
            if own.is_present
                && !own.is_pinned
                && !own.touches.iter().any(Touch::writes)
                && (!keep.every_transition() || self.is_enabled_with_another(transition))
            {
                self.remove_transition(transition);
                self.note(Rule::NeutralTransition);
            }
        }
    }

    fn rarest_input(&self, transition: TransitionId) -> Option<PlaceId> {
        let inputs = self[transition].touches.iter().filter(|touch| touch.at_least > 0);
        inputs.map(|touch| touch.place).min_by_key(|&place| self[place].degree.needing)
    }

    /// Whether a transition is enabled always, or wherever some other is, and so is live if that one is.
    fn is_enabled_with_another(&self, transition: TransitionId) -> bool {
        let touches = &self[transition].touches;
        let Some(place) = self.rarest_input(transition) else { return touches.is_empty() };
        let mut others = self.users(place).take(MAX_RIVALS).filter(|(other, _)| *other != transition);
        others.any(|(other, _)| implies(&self[other].touches, touches))
    }

    /// Removes each transition for which one that needs no more, alone or with a second, can stand in.
    pub fn drop_covered(&mut self) -> Result<(), Halt> {
        if self.goal.keep.every_transition() {
            return Ok(());
        }
        let free = self.present().filter(|(_, own)| !own.is_pinned);
        let sketches: Vec<_> = free.map(|(transition, own)| Sketch::new(transition, &own.touches)).collect();
        let by_effect: HashMap<_, _> = sketches.iter().map(|own| (own.effect, own.transition)).collect();
        // The last list has those that need nothing.
        let mut anchored = vec![Vec::new(); self.places.len() + 1];
        for &sketch in &sketches {
            anchored[self.rarest_input(sketch.transition).map_or(self.places.len(), PlaceId::index)]
                .push(sketch);
        }
        for own in sketches {
            let inputs = self[own.transition].touches.iter().filter(|touch| touch.at_least > 0);
            let lists = inputs.map(|touch| touch.place.index()).chain([self.places.len()]);
            let (mut compared, mut rule) = (0, None);
            for rivals in lists.map(|list| &anchored[list]) {
                let rivals = &rivals[..rivals.len().min(MAX_RIVALS - compared)];
                compared += rivals.len();
                let mut weaker = rivals.iter().filter(|rival| rival.needs & !own.needs == 0);
                rule = rule.or_else(|| weaker.find_map(|rival| self.cover(&own, rival, &by_effect)));
            }
            if let Some(rule) = rule {
                self.remove_transition(own.transition);
                self.note(rule);
            }
            self.charge(compared / 8);
            self.checkpoint()?;
        }
        Ok(())
    }

    /// The rule by which runs that start with `rival` make `own` needless.
    fn cover(&self, own: &Sketch, rival: &Sketch, by_effect: &HashMap<u64, TransitionId>) -> Option<Rule> {
        let (touches, first) = (&self[own.transition].touches, &self[rival.transition].touches);
        if own.transition == rival.transition || !self[rival.transition].is_present {
            return None;
        }
        self.charge(1);
        let keep = self.goal.keep;
        if own.effect == rival.effect && same_effect(touches, first) {
            return implies(touches, first).then_some(Rule::DominatedTransition);
        }
        if own.effect == 0 && !keep.runs && !touches.iter().any(Touch::writes) {
            return implies(touches, first).then_some(Rule::NeutralTransition);
        }
        if keep.branching {
            return None;
        }
        let stands_in = |second: TransitionId, times| {
            let shows_more = keep.runs && self.is_visible(rival.transition) && self.is_visible(second);
            !shows_more
                && chain((first, 1), (&self[second].touches, times))
                    .is_some_and(|both| same_effect(touches, &both) && implies(touches, &both))
        };
        let changed = first.iter().find(|touch| touch.change != 0)?;
        let times = find(touches, changed.place).map_or(0, |touch| touch.change / changed.change);
        if times > 1
            && own.effect == rival.effect.wrapping_mul(times as u64)
            && stands_in(rival.transition, times as u64 - 1)
        {
            return Some(Rule::DominatedTransition);
        }
        let second = *by_effect.get(&own.effect.wrapping_sub(rival.effect))?;
        (second != own.transition && self[second].is_present && stands_in(second, 1))
            .then_some(Rule::Composition)
    }
}
