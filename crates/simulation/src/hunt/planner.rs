//! Relaxed plans, after Hoffmann and Nebel, "The FF planning system".
//!
//! The relaxation pretends that a place which has once gained tokens has enough for ever, and likewise for losses.
//! One sweep of the net then finds the nearest transition that meets each need, and the plan is what the aims
//! depend on. A walk fires as much of it as it really can, and plans again.

use fastrand::Rng;
use netfold_model::net::Touch;
use netfold_model::{Tokens, TransitionId};

use super::wishes::{Aim, Need, Wishes, unmet};
use crate::Walker;

const UNREACHED: u32 = u32::MAX;

pub struct Planner {
    /// For each need, the transitions that may have it, with the tokens at which they no longer do.
    waiting: Vec<Vec<(TransitionId, Tokens)>>,
    /// For each need, the position in `reached` of the transition that first meets it.
    supports: Vec<u32>,
    /// For each transition, how many of its needs were met.
    met: Vec<u32>,
    reached: Vec<TransitionId>,
}

fn slot(need: Need) -> usize {
    2 * need.place.index() + usize::from(need.more)
}

impl Planner {
    pub fn new(places: usize, touches: &[Vec<Touch>]) -> Self {
        let mut waiting = vec![Vec::new(); 2 * places];
        for (transition, own) in TransitionId::all(touches.len()).zip(touches) {
            for &Touch { place, at_least, below, .. } in own {
                waiting[slot(Need { place, more: true })]
                    .extend((at_least > 0).then_some((transition, at_least)));
                waiting[slot(Need { place, more: false })]
                    .extend((below != Tokens::MAX).then_some((transition, below)));
            }
        }
        Self {
            waiting,
            supports: vec![UNREACHED; 2 * places],
            met: vec![0; touches.len()],
            reached: Vec::new(),
        }
    }

    /// The transitions towards the aims, in the order to try them. Unless `is_reckless`, none works against the wishes.
    pub fn plan(
        &mut self,
        wishes: &Wishes,
        is_reckless: bool,
        walker: &Walker,
        touches: &[Vec<Touch>],
        random: &mut Rng,
    ) -> Vec<TransitionId> {
        self.sweep(|own| is_reckless || wishes.potency(own) >= 0, walker, touches, random);
        let mut pending = Vec::new();
        for aim in &wishes.aims {
            let (Aim::All(needs) | Aim::Some(needs, _)) = aim;
            let mut supports: Vec<_> = needs.iter().map(|&need| self.supports[slot(need)]).collect();
            if let Aim::Some(_, count) = aim {
                supports.sort_unstable();
                supports.truncate(random.usize(1..=*count));
            }
            pending.append(&mut supports);
        }
        let mut is_planned = vec![false; self.reached.len()];
        while let Some(at) = pending.pop() {
            if at != UNREACHED && !std::mem::replace(&mut is_planned[at as usize], true) {
                let needs = touches[self.reached[at as usize].index()]
                    .iter()
                    .filter_map(|touch| unmet(touch, walker));
                pending.extend(needs.map(|need| self.supports[slot(need)]));
            }
        }
        self.reached.iter().zip(is_planned).filter_map(|(&t, is_planned)| is_planned.then_some(t)).collect()
    }

    /// How many transitions the last plan looked at.
    pub fn work(&self) -> usize {
        self.reached.len() + self.met.len() / 16
    }

    fn sweep(
        &mut self,
        is_allowed: impl Fn(&[Touch]) -> bool,
        walker: &Walker,
        touches: &[Vec<Touch>],
        random: &mut Rng,
    ) {
        self.supports.fill(UNREACHED);
        self.met.fill(0);
        self.reached.clear();
        self.reached.extend(walker.fireable());
        let (mut next, mut layer_end) = (0, 0);
        while next < self.reached.len() {
            if next == layer_end {
                random.shuffle(&mut self.reached[next..]);
                layer_end = self.reached.len();
            }
            let own = &touches[self.reached[next].index()];
            let useful = if is_allowed(own) { &own[..] } else { &[] };
            for touch in useful.iter().filter(|touch| touch.writes()) {
                let tokens = walker.tokens()[touch.place.index()];
                let need = Need { place: touch.place, more: touch.change > 0 };
                if self.supports[slot(need)] != UNREACHED || (!need.more && tokens == 0) {
                    continue;
                }
                self.supports[slot(need)] = next as u32;
                for &(waiter, _) in
                    self.waiting[slot(need)].iter().filter(|waiter| (tokens < waiter.1) == need.more)
                {
                    self.met[waiter.index()] += 1;
                    if self.met[waiter.index()] == walker.failed_tests(waiter) {
                        self.reached.push(waiter);
                    }
                }
            }
            next += 1;
        }
    }
}
