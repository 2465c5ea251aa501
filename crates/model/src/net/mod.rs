//! Place/transition nets with read, inhibitor and reset arcs, capacities and priorities.
//!
//! Invariant: each list of arcs is sorted by place and names a place once, no weight or initial marking
//! passes [`MAX_TOKENS`], and no initial marking passes its capacity. [`NetBuilder`] sees to that.

mod builder;
mod clocks;
mod firing;
mod layout;
mod priority;
mod timing;

pub use builder::{ArcKind, NetBuilder};
pub use clocks::Wait;
pub use layout::{Layout, Point};
pub use priority::Priorities;
pub use timing::{Interval, Servers, Timing};

use crate::{Formula, Linear, Name, PlaceId, TransitionId};

/// A number of tokens.
pub type Tokens = u64;

/// The most tokens on a place or an arc. Two such numbers add up within an `i64`.
pub const MAX_TOKENS: Tokens = (1 << 62) - 1;

/// A place.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// What it is called.
    pub name: Name,
    /// Its tokens in the initial marking.
    pub initial: Tokens,
    /// A transition that would leave more tokens than this is not enabled.
    pub capacity: Option<Tokens>,
}

/// One end of an arc, seen from its transition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arc {
    /// The place at the other end.
    pub place: PlaceId,
    /// At least 1, except that an inhibitor arc of weight 0 never lets its transition fire.
    pub weight: Tokens,
}

/// A transition with its arcs. Firing takes, then resets, then produces.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transition {
    /// What it is called.
    pub name: Name,
    /// What it takes.
    pub inputs: Vec<Arc>,
    /// What it produces.
    pub outputs: Vec<Arc>,
    /// What must be there, and stays. The same tokens may serve an input arc too.
    pub reads: Vec<Arc>,
    /// Each of these places must hold less than the weight.
    pub inhibitors: Vec<Arc>,
    /// The places that it empties.
    pub resets: Vec<PlaceId>,
    /// When it fires, in the engines that follow time.
    pub timing: Timing,
}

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

    /// The tokens after firing, given a number that is admitted. They may pass [`MAX_TOKENS`].
    #[inline]
    pub fn apply(&self, tokens: Tokens) -> Tokens {
        (if self.reset { 0 } else { tokens }).wrapping_add_signed(self.change)
    }

    /// Whether firing can change the place.
    pub fn writes(&self) -> bool {
        self.reset || self.change != 0
    }
}

/// Which extensions of plain nets occur, so that a technique can say what it needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// Some transition has a read arc.
    pub reads: bool,
    /// Some transition has an inhibitor arc.
    pub inhibitors: bool,
    /// Some transition has a reset arc.
    pub resets: bool,
    /// Some place has a capacity.
    pub capacities: bool,
    /// Some transition outranks another.
    pub priorities: bool,
}

/// A place/transition net.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Net {
    /// The name that the file gives.
    pub name: String,
    places: Vec<Place>,
    transitions: Vec<Transition>,
    priorities: Priorities,
    /// The markings in which the file says that a run ends well, each as its marked places.
    pub final_markings: Vec<Vec<(PlaceId, Tokens)>>,
    /// Time constraints of the file that can forbid runs and that [`Timing`] cannot express, in words.
    pub unfollowed_time: Option<String>,
    /// The places of each sequential unit that the file declares, depth first. A hint that nothing rests on.
    pub units: Vec<Vec<PlaceId>>,
    /// Where the file draws the nodes.
    pub layout: Layout,
}

impl Net {
    /// The places, indexed by [`PlaceId`].
    pub fn places(&self) -> &[Place] {
        &self.places
    }

    /// The transitions, indexed by [`TransitionId`].
    pub fn transitions(&self) -> &[Transition] {
        &self.transitions
    }

    /// Every place's id.
    pub fn place_ids(&self) -> impl DoubleEndedIterator<Item = PlaceId> + ExactSizeIterator + Clone + use<> {
        PlaceId::all(self.places.len())
    }

    /// Every transition's id.
    pub fn transition_ids(
        &self,
    ) -> impl DoubleEndedIterator<Item = TransitionId> + ExactSizeIterator + Clone + use<> {
        TransitionId::all(self.transitions.len())
    }

    /// Which transitions outrank which.
    pub fn priorities(&self) -> &Priorities {
        &self.priorities
    }

    /// The extensions that this net uses.
    pub fn features(&self) -> Features {
        Features {
            reads: self.transitions.iter().any(|t| !t.reads.is_empty()),
            inhibitors: self.transitions.iter().any(|t| !t.inhibitors.is_empty()),
            resets: self.transitions.iter().any(|t| !t.resets.is_empty()),
            capacities: self.places.iter().any(|p| p.capacity.is_some()),
            priorities: self.priorities != Priorities::None,
        }
    }

    /// Whether time can forbid runs that the untimed net has.
    pub fn time_restricts_runs(&self) -> bool {
        self.unfollowed_time.is_some() || self.transitions.iter().any(|t| t.timing.restricts_runs())
    }

    /// Drops intervals, delays and rates. Priorities stay, that of immediate transitions too.
    pub fn drop_time(&mut self) {
        self.unfollowed_time = None;
        for transition in &mut self.transitions {
            transition.timing = Timing::Untimed;
        }
    }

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

    /// The condition on tokens under which a transition is enabled, whatever outranks it.
    pub fn enabling_condition(&self, transition: TransitionId) -> Formula {
        let mut conditions = Vec::new();
        for touch in self.touches(transition) {
            if touch.at_least > 0 {
                conditions.push(Formula::at_least(Linear::sum([touch.place]), touch.at_least.into()));
            }
            if touch.below != Tokens::MAX {
                conditions.push(Formula::at_most(Linear::sum([touch.place]), i128::from(touch.below) - 1));
            }
        }
        Formula::And(conditions)
    }
}

impl std::ops::Index<PlaceId> for Net {
    type Output = Place;

    fn index(&self, place: PlaceId) -> &Place {
        &self.places[place.index()]
    }
}

impl std::ops::Index<TransitionId> for Net {
    type Output = Transition;

    fn index(&self, transition: TransitionId) -> &Transition {
        &self.transitions[transition.index()]
    }
}
