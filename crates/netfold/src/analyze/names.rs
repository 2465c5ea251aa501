//! From the numbers in a report to the user's names.

use netfold_model::{Directory, PlaceId, TransitionId};

use super::{Analyzer, Int, Side, Vector};
use crate::Model;

/// The net that results speak of, and its names.
pub struct Names<'a> {
    /// The place/transition net.
    pub model: &'a Model,
    /// Its names.
    pub directory: Directory<'a>,
}

impl<'a> Names<'a> {
    /// The name of a place or a transition.
    pub fn of(&self, side: Side, node: u32) -> &'a str {
        match side {
            Side::Places => self.directory.show_place(PlaceId(node)),
            Side::Transitions => self.directory.show_transition(TransitionId(node)),
        }
    }

    /// Every name of one side.
    pub fn all(&self, side: Side) -> impl Iterator<Item = &'a str> {
        let count =
            if side == Side::Places { self.model.place_count() } else { self.model.transition_count() };
        (0..count as u32).map(move |node| self.of(side, node))
    }

    /// The value of a weighted sum of places in the initial marking.
    pub fn initial_value(&self, sum: &Vector) -> Int {
        let net = self.model.as_net().expect("analyses run on place/transition nets");
        sum.dot(|place| net[PlaceId(place)].initial.into())
    }
}

impl<'a> Analyzer<'a> {
    /// The names of the nodes that its results speak of.
    pub fn names(&self) -> Names<'a> {
        Names { model: self.model, directory: self.model.directory() }
    }
}
