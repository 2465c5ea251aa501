//! The incidence matrix: what each transition adds to each place.

use std::sync::OnceLock;

use netfold_model::{Net, PlaceId};

use crate::algebra::Matrix;

/// The kind of node that a vector weighs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The vector's indexes are places.
    Places,
    /// The vector's indexes are transitions.
    Transitions,
}

impl Side {
    /// The other kind.
    pub fn other(self) -> Self {
        if self == Self::Places { Self::Transitions } else { Self::Places }
    }
}

/// A net's incidence matrix, by rows and by columns. It holds the ordinary arcs only: the other extensions
/// merely forbid firings, except for reset arcs, whose places it lists.
#[derive(Clone, Debug)]
pub struct Incidence {
    by_transition: Matrix,
    by_place: OnceLock<Matrix>,
    reset_places: Vec<PlaceId>,
}

impl Incidence {
    /// The matrix of a net.
    pub fn new(net: &Net) -> Self {
        let (mut by_transition, mut reset_places) = (Matrix::new(net.places().len()), Vec::new());
        for transition in net.transitions() {
            let taken = transition.inputs.iter().map(|arc| (arc.place.0, -(arc.weight as i64)));
            by_transition
                .push(taken.chain(transition.outputs.iter().map(|arc| (arc.place.0, arc.weight as i64))));
            reset_places.extend(&transition.resets);
        }
        reset_places.sort_unstable();
        reset_places.dedup();
        Self { by_transition, by_place: OnceLock::new(), reset_places }
    }

    /// The matrix with one row for each node of this kind.
    pub fn rows(&self, side: Side) -> &Matrix {
        match side {
            Side::Transitions => &self.by_transition,
            Side::Places => self.by_place.get_or_init(|| self.by_transition.transposed()),
        }
    }

    /// The places whose tokens the matrix does not account for, ascending.
    pub fn reset_places(&self) -> &[PlaceId] {
        &self.reset_places
    }
}
