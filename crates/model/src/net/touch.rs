//! A transition as the engines see it: one test and one effect for each place, whatever the kinds of its arcs.

use super::{Arc, Net, Tokens, Transition};
use crate::{Formula, Linear, PlaceId, TransitionId};

/// All that a transition asks of one place and does to it, whatever arcs and capacity say so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    /// The place.
    pub place: PlaceId,
    /// The transition needs at least this many tokens there,
    pub at_least: Tokens,
    /// and fewer than this many; `Tokens::MAX` if there is no such test.
    pub below: Tokens,
    /// Whether the place is emptied first.
    pub reset: bool,
    /// What is added: to nothing after a reset, else to the tokens that were there.
    pub change: i64,
}

impl Touch {
    /// Whether this many tokens let the transition fire.
    #[inline]
    pub fn admits(&self, tokens: Tokens) -> bool {
        self.at_least <= tokens && tokens < self.below
    }

    /// The tokens after firing, given a number that is admitted. They may pass [`crate::MAX_TOKENS`].
    #[inline]
    pub fn apply(&self, tokens: Tokens) -> Tokens {
        (if self.reset { 0 } else { tokens }).wrapping_add_signed(self.change)
    }

    /// Whether too many tokens can disable the transition, by an inhibitor arc or a capacity.
    #[inline]
    pub fn is_inhibited(&self) -> bool {
        self.below != Tokens::MAX
    }

    /// Whether the place can keep the transition from being enabled.
    #[inline]
    pub fn tests(&self) -> bool {
        self.at_least > 0 || self.is_inhibited()
    }

    /// Whether firing can leave fewer tokens.
    #[inline]
    pub fn lowers(&self) -> bool {
        self.reset || self.change < 0
    }

    /// Whether firing can change the place.
    pub fn writes(&self) -> bool {
        self.reset || self.change != 0
    }
}

impl Net {
    /// The transition's arcs and its places' capacities, merged into one entry for each place, ascending.
    pub fn touches(&self, transition: TransitionId) -> Vec<Touch> {
        let Transition { inputs, outputs, reads, inhibitors, resets, .. } = &self[transition];
        let arcs = [inputs, outputs, reads, inhibitors].into_iter().flatten();
        let mut places: Vec<_> = arcs.map(|arc| arc.place).chain(resets.iter().copied()).collect();
        places.sort_unstable();
        places.dedup();
        let touch = |place| {
            let weight = |arcs: &[Arc]| {
                arcs.binary_search_by_key(&place, |arc| arc.place).ok().map(|at| arcs[at].weight)
            };
            let (taken, produced) = (weight(inputs).unwrap_or(0), weight(outputs).unwrap_or(0));
            let reset = resets.binary_search(&place).is_ok();
            let change = produced as i64 - if reset { 0 } else { taken as i64 };
            let room = match self[place].capacity {
                Some(capacity) if reset && produced > capacity => 0,
                Some(capacity) if !reset && change > 0 => (capacity + 1).saturating_sub(change as Tokens),
                _ => Tokens::MAX,
            };
            let at_least = taken.max(weight(reads).unwrap_or(0));
            Touch {
                place,
                at_least,
                below: weight(inhibitors).unwrap_or(Tokens::MAX).min(room),
                reset,
                change,
            }
        };
        places.into_iter().map(touch).collect()
    }

    /// The [`Self::touches`] of every transition.
    pub fn all_touches(&self) -> Vec<Vec<Touch>> {
        self.transition_ids().map(|transition| self.touches(transition)).collect()
    }

    /// The condition on tokens under which a transition is enabled, whatever outranks it.
    pub fn enabling_condition(&self, transition: TransitionId) -> Formula {
        let mut conditions = Vec::new();
        for touch in self.touches(transition) {
            if touch.at_least > 0 {
                conditions.push(Formula::at_least(Linear::sum([touch.place]), touch.at_least.into()));
            }
            if touch.is_inhibited() {
                conditions.push(Formula::at_most(Linear::sum([touch.place]), i128::from(touch.below) - 1));
            }
        }
        Formula::And(conditions)
    }
}
