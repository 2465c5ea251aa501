//! How one walk picks its steps. Each walk draws a manner of its own, since no single one suits all nets.

use fastrand::Rng;
use netfold_model::TransitionId;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Taste {
    Indifferent,
    /// A random ranking that lasts the whole walk, which reaches the far corners.
    Ranked,
    /// Follows one token as far as it goes.
    LatestEnabled,
    /// Moves all tokens in step.
    Unfired,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guide {
    None,
    Potency,
    Plans,
}

pub struct Manner {
    pub guide: Guide,
    pub taste: Taste,
    /// The step is the best of this many fireable transitions.
    pub draws: u32,
    /// Whether a transition fires again while it can, which moves heaps of tokens.
    pub insists: bool,
    pub salt: u64,
}

impl Manner {
    pub fn random(random: &mut Rng) -> Self {
        let guides = [Guide::None, Guide::Potency, Guide::Potency, Guide::Plans];
        let tastes =
            [Taste::Indifferent, Taste::Indifferent, Taste::Ranked, Taste::LatestEnabled, Taste::Unfired];
        Self {
            guide: guides[random.usize(..guides.len())],
            taste: tastes[random.usize(..tastes.len())],
            draws: 1 << random.u32(0..6),
            insists: random.u8(..4) == 0,
            salt: random.u64(..),
        }
    }

    /// A number below 2^32, given the transition's position among the fireable ones and its firings so far.
    #[inline]
    pub fn liking(&self, transition: TransitionId, position: usize, firings: u32) -> i64 {
        match self.taste {
            Taste::Indifferent => 0,
            Taste::Ranked => (Rng::with_seed(self.salt ^ u64::from(transition.0)).u32(..)).into(),
            Taste::LatestEnabled => position as i64,
            Taste::Unfired => (u32::MAX - firings).into(),
        }
    }
}
