//! What a quarry wants of single places, as seen from the current marking.

use fastrand::Rng;
use netfold_model::net::Touch;
use netfold_model::{PlaceId, TransitionId};

use super::circuit::{Circuit, GateId, Kind};
use crate::Walker;

/// How much more a place counts for a leaf that fails than for one that only just holds.
const URGENCY: i64 = 4;

/// A place that should gain tokens, or lose some.
#[derive(Clone, Copy)]
pub struct Need {
    pub place: PlaceId,
    pub more: bool,
}

/// One way to make a failing leaf hold, or to bring it nearer: all of some needs, or a number of them.
pub enum Aim {
    All(Vec<Need>),
    Some(Vec<Need>, usize),
}

pub struct Wishes {
    /// For each place, what one more token is worth.
    worths: Vec<i64>,
    wished: Vec<PlaceId>,
    pub aims: Vec<Aim>,
}

/// What wishes are read from.
pub struct Scene<'a> {
    pub circuit: &'a Circuit,
    pub walker: &'a Walker<'a>,
    pub touches: &'a [Vec<Touch>],
    /// Decides among alternatives, the same way throughout a walk.
    pub salt: u64,
}

impl Wishes {
    pub fn new(places: usize) -> Self {
        Self { worths: vec![0; places], wished: Vec::new(), aims: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.wished.drain(..).for_each(|place| self.worths[place.index()] = 0);
        self.aims.clear();
    }

    /// How far a firing moves the wished places the right way.
    #[inline]
    pub fn potency(&self, touches: &[Touch]) -> i64 {
        touches.iter().map(|touch| self.worths[touch.place.index()] * touch.change.clamp(-64, 64)).sum()
    }

    /// Adds the wishes of a gate, and gives the work done.
    pub fn add(&mut self, gate: GateId, scene: &Scene) -> usize {
        let Scene { circuit, walker, touches, salt } = *scene;
        let (slack, mut choice) = (circuit.slack(gate), Rng::with_seed(salt ^ u64::from(gate) << 20));
        let weight = if slack < 0 { URGENCY } else { 1 };
        let before = self.wished.len();
        match circuit.kind(gate) {
            Kind::Junction { all: true, parts } => {
                return parts.iter().map(|&part| self.add(part, scene)).sum();
            }
            Kind::Junction { parts, .. } => {
                let chosen = if slack >= 0 || salt % 2 == 0 {
                    parts.iter().min_by_key(|&&part| (circuit.distance(part), choice.u32(..)))
                } else {
                    choice.choice(parts)
                };
                return parts.len() + chosen.map_or(0, |&part| self.add(part, scene));
            }
            Kind::Sum(_) if slack > 1 => {}
            Kind::Sum(sum) => {
                sum.terms().iter().for_each(|&(place, factor)| self.wish(place, weight * factor.signum()));
                if slack < 0 {
                    let needs = sum.terms().iter().map(|&(place, factor)| Need { place, more: factor > 0 });
                    self.aims.push(Aim::Some(needs.collect(), (-slack).min(64) as usize));
                }
            }
            Kind::Fireable { some, wanted: true } => {
                let fireable = (slack >= 0).then(|| some.iter().find(|&&t| walker.can_fire(t))).flatten();
                let Some(transition) = fireable.or_else(|| choice.choice(some)) else { return 1 };
                let own = &touches[transition.index()];
                own.iter().filter(|touch| touch.at_least > 0).for_each(|touch| self.wish(touch.place, 1));
                let needs: Vec<_> = own.iter().filter_map(|touch| unmet(touch, walker)).collect();
                needs
                    .iter()
                    .for_each(|need| self.wish(need.place, if need.more { URGENCY } else { -URGENCY }));
                self.aims.extend((slack < 0).then_some(Aim::All(needs)));
            }
            Kind::Fireable { some, wanted: false } => {
                some.iter().for_each(|&transition| self.wish_away(transition, scene, 1));
            }
            Kind::Deadlock { wanted: true } => {
                // Tokens should go where few transitions want them.
                (0..touches.len())
                    .for_each(|at| self.wish_away(TransitionId::new(at), scene, (salt % 2) as i64));
            }
            Kind::Deadlock { wanted: false } => {}
        }
        1 + self.wished.len() - before
    }

    fn wish_away(&mut self, transition: TransitionId, scene: &Scene, if_disabled: i64) {
        let inputs = scene.touches[transition.index()].iter().filter(|touch| touch.at_least > 0);
        let is_fireable = scene.walker.can_fire(transition);
        inputs
            .clone()
            .for_each(|touch| self.wish(touch.place, -if is_fireable { URGENCY } else { if_disabled }));
        if is_fireable && self.aims.len() < 64 {
            self.aims
                .push(Aim::Some(inputs.map(|touch| Need { place: touch.place, more: false }).collect(), 1));
        }
    }

    fn wish(&mut self, place: PlaceId, worth: i64) {
        self.worths[place.index()] += worth;
        self.wished.push(place);
    }
}

/// What a test lacks, if it fails.
#[inline]
pub fn unmet(touch: &Touch, walker: &Walker) -> Option<Need> {
    let tokens = walker.tokens()[touch.place.index()];
    (!touch.admits(tokens)).then_some(Need { place: touch.place, more: tokens < touch.at_least })
}
