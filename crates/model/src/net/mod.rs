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
mod touch;

pub use builder::{ArcKind, NetBuilder};
pub use clocks::Wait;
pub use layout::{Layout, Point};
pub use priority::Priorities;
pub use timing::{Interval, Servers, Timing};
pub use touch::Touch;

use crate::{Name, PlaceId, TransitionId};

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
