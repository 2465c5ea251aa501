//! A brief random walk whose sample of markings guides the packing. Nothing rests on it but speed.

use netfold_model::{MAX_TOKENS, PlaceId, Tokens};

use super::marking::Marking;
use super::packing::Demand;
use super::rules::Rules;

/// For one place, the samples in which it is marked.
pub type Signature = [u64; 8];
const SAMPLES: usize = 64 * 8;

pub struct Probe {
    pub demand: Demand,
    pub signatures: Vec<Signature>,
}

impl Probe {
    pub fn frequency(&self, place: PlaceId) -> u32 {
        self.signatures[place.index()].iter().map(|word| word.count_ones()).sum()
    }
}

pub fn walk(rules: &Rules) -> Probe {
    // Tests walk hardly at all, so that small nets reach the paths that widen.
    let size = rules.all_touches().len();
    let steps_between_samples = if cfg!(test) { 0 } else { (size / 64).clamp(1, 16) };
    let mut effort = 2_000_000 + 8 * size;
    let mut random = fastrand::Rng::with_seed(1);
    let mut marking = Marking::of(&rules.initial);
    let mut probe =
        Probe { demand: Demand::of(&rules.initial), signatures: vec![[0; 8]; rules.initial.len()] };
    let mut fireable = Vec::new();
    for sample in 0..SAMPLES {
        for place in &marking.marked {
            probe.signatures[place.index()][sample / 64] |= 1 << (sample % 64);
        }
        let total = marking.marked.iter().map(|&place| marking.get(place)).fold(0, Tokens::saturating_add);
        probe.demand.total = probe.demand.total.max(total);
        for _ in 0..steps_between_samples {
            let mut work = 1 + rules.fireable(&marking, &mut fireable) + 8 * fireable.len();
            let touches = random.choice(&fireable).map(|&transition| rules.touches(transition));
            match touches
                .filter(|all| all.iter().all(|touch| touch.apply(marking.get(touch.place)) <= MAX_TOKENS))
            {
                Some(touches) => touches.iter().for_each(|touch| {
                    marking.set(touch.place, touch.apply(marking.get(touch.place)));
                    probe.demand.raise(touch.place, marking.get(touch.place));
                }),
                None => {
                    marking = Marking::of(&rules.initial);
                    work += rules.initial.len();
                }
            }
            let Some(left) = effort.checked_sub(work) else { return probe };
            effort = left;
        }
    }
    probe
}
