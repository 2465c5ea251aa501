//! Siphons, which once empty stay empty, and traps, which once marked stay marked. A trap is a siphon of the
//! reversed net, and the comments here speak of siphons.
//!
//! The minimal ones are listed as in Nabli, Fages, Martinez and Soliman, "A Boolean Model for Enumerating Minimal
//! Siphons and Traps in Petri Nets" (2012): a SAT solver finds a siphon that contains none of those known. Here it
//! is then shrunk on the net itself, so each minimal siphon costs one call.

use std::ops::ControlFlow;

use netfold_model::{Limit, PlaceId};

use crate::algebra::Matrix;
use crate::sat::{Literal, Solver};
use crate::topology::Direction;
use crate::{Effort, Topology};

/// A kind of set of places. Neither is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlaceSet {
    /// Every transition that puts tokens in also needs some from it.
    Siphon,
    /// Every transition that takes tokens out also puts some in.
    Trap,
}

impl Topology {
    /// The largest siphon or trap within these different places, in their order. It is empty if there is none.
    pub fn largest(&self, kind: PlaceSet, within: impl IntoIterator<Item = PlaceId>) -> Vec<PlaceId> {
        let mut places: Vec<_> = within.into_iter().collect();
        let mut siphon = Shrinking::new(self, kind);
        siphon.fill(&places);
        places.retain(|place| siphon.state[place.index()] != State::Outside);
        places
    }

    /// Gives `found` each minimal siphon or trap, ascending, until it breaks.
    pub fn minimal(
        &self,
        kind: PlaceSet,
        effort: &mut Effort,
        found: &mut dyn FnMut(&[PlaceId]) -> ControlFlow<()>,
    ) -> Result<(), Limit> {
        let mut siphon = Shrinking::new(self, kind);
        let candidates = self.largest(kind, PlaceId::all(self.consumers.height()));
        let mut solver = Solver::new(&effort.budget().cloned().unwrap_or_default());
        let mut is_inside = vec![Literal::FALSE; self.consumers.height()];
        candidates.iter().for_each(|place| is_inside[place.index()] = solver.fresh());
        let inside = |place: u32| is_inside[place as usize];
        for transition in 0..self.inputs.height() as u32 {
            let fed =
                siphon.outputs.columns(transition).filter(|&place| !siphon.inputs.has(transition, place));
            let is_feeding = solver.fresh();
            fed.map(inside).try_for_each(|place| solver.add([!place, is_feeding]))?;
            solver.add(siphon.inputs.columns(transition).map(inside).chain([!is_feeding]))?;
        }
        solver.add(candidates.iter().map(|place| inside(place.0)))?;
        while solver.solve(Literal::TRUE, None)? == Some(true) {
            effort.spend(self.inputs.size() + candidates.len())?;
            let mut places =
                candidates.iter().copied().filter(|place| solver.holds(inside(place.0))).collect();
            siphon.minimize(&mut places, effort)?;
            if found(&places).is_break() {
                break;
            }
            solver.add(places.iter().map(|place| !inside(place.0)))?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Outside,
    Inside,
    /// No siphon is left without this place.
    Essential,
}

/// A siphon from which places are removed, each with those that it drags along.
struct Shrinking<'a> {
    consumers: &'a Matrix,
    outputs: &'a Matrix,
    producers: &'a Matrix,
    inputs: &'a Matrix,
    state: Vec<State>,
    /// For each transition, how many of its inputs are inside.
    anchors: Vec<u32>,
    removed: Vec<u32>,
}

impl<'a> Shrinking<'a> {
    fn new(net: &'a Topology, kind: PlaceSet) -> Self {
        let (mut ahead, mut behind) = (net.next(Direction::Forward), net.next(Direction::Backward));
        if kind == PlaceSet::Trap {
            std::mem::swap(&mut ahead, &mut behind);
        }
        let ((consumers, outputs), (producers, inputs)) = (ahead, behind);
        let (state, anchors) = (vec![State::Outside; consumers.height()], vec![0; inputs.height()]);
        Self { consumers, outputs, producers, inputs, state, anchors, removed: Vec::new() }
    }

    fn put(&mut self, place: u32) {
        self.state[place as usize] = State::Inside;
        self.consumers.columns(place).for_each(|transition| self.anchors[transition as usize] += 1);
    }

    /// Turns the empty set into the largest siphon within these places.
    fn fill(&mut self, places: &[PlaceId]) {
        places.iter().for_each(|place| self.put(place.0));
        for place in places {
            if self.producers.columns(place.0).any(|transition| self.anchors[transition as usize] == 0) {
                self.remove(place.0);
            }
        }
    }

    /// Removes a place and all that must go with it, and lists them in `removed`. Stops at an essential one, and
    /// then gives false.
    fn remove(&mut self, place: u32) -> bool {
        self.removed.clear();
        let mut pending = vec![place];
        while let Some(place) = pending.pop() {
            match self.state[place as usize] {
                State::Outside => continue,
                State::Essential => return false,
                State::Inside => self.state[place as usize] = State::Outside,
            }
            self.removed.push(place);
            for transition in self.consumers.columns(place) {
                self.anchors[transition as usize] -= 1;
                if self.anchors[transition as usize] == 0 {
                    pending.extend(self.outputs.columns(transition));
                }
            }
        }
        true
    }

    /// Shrinks a siphon to a minimal one.
    fn minimize(&mut self, places: &mut Vec<PlaceId>, effort: &mut Effort) -> Result<(), Limit> {
        self.fill(places);
        let mut size = places.len();
        for place in &*places {
            if self.remove(place.0) && self.removed.len() < size {
                size -= self.removed.len();
            } else {
                (0..self.removed.len()).for_each(|at| self.put(self.removed[at]));
                self.state[place.index()] = State::Essential;
            }
            effort.spend(1 + 8 * self.removed.len())?;
        }
        places.retain(|place| self.state[place.index()] != State::Outside);
        for place in &*places {
            self.state[place.index()] = State::Outside;
            self.consumers.columns(place.0).for_each(|transition| self.anchors[transition as usize] = 0);
        }
        Ok(())
    }
}
