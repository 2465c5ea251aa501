//! Where a file draws its nodes and arcs. No engine looks at this.

use std::collections::BTreeMap;

use super::ArcKind;
use crate::{PlaceId, TransitionId};

/// A position, with `y` growing downwards.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    /// From the left.
    pub x: f64,
    /// From the top.
    pub y: f64,
}

/// The positions that a file gives; any of them may be missing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    /// The centres of places.
    pub places: BTreeMap<PlaceId, Point>,
    /// The centres of transitions.
    pub transitions: BTreeMap<TransitionId, Point>,
    /// The points that an arc passes, from its source to its target.
    pub bends: BTreeMap<(ArcKind, PlaceId, TransitionId), Vec<Point>>,
}
