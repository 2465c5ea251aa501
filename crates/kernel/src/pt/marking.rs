//! An unpacked marking that knows its marked places.

use netfold_model::{PlaceId, Tokens};

pub struct Marking {
    pub tokens: Vec<Tokens>,
    /// The places whose count is not zero, in no order.
    pub marked: Vec<PlaceId>,
    /// Where each marked place stands in `marked`.
    positions: Vec<u32>,
}

impl Marking {
    pub fn of(tokens: &[Tokens]) -> Self {
        let mut marking =
            Self { tokens: vec![0; tokens.len()], marked: Vec::new(), positions: vec![0; tokens.len()] };
        PlaceId::all(tokens.len()).zip(tokens).for_each(|(place, &count)| marking.set(place, count));
        marking
    }

    #[inline]
    pub fn get(&self, place: PlaceId) -> Tokens {
        self.tokens[place.index()]
    }

    #[inline]
    pub fn set(&mut self, place: PlaceId, count: Tokens) {
        let before = std::mem::replace(&mut self.tokens[place.index()], count);
        if before == 0 && count != 0 {
            self.positions[place.index()] = self.marked.len() as u32;
            self.marked.push(place);
        } else if before != 0 && count == 0 {
            let position = self.positions[place.index()];
            self.marked.swap_remove(position as usize);
            if let Some(moved) = self.marked.get(position as usize) {
                self.positions[moved.index()] = position;
            }
        }
    }

    /// Adds modulo 2^64, so that a sum of several changes may pass below zero on the way.
    #[inline]
    pub fn add(&mut self, place: PlaceId, change: u64) {
        self.set(place, self.get(place).wrapping_add(change));
    }

    /// Replaces the marking by one token for each of `places`, in which equal ones stand together.
    #[inline]
    pub fn assign(&mut self, places: &[PlaceId]) {
        for place in self.marked.drain(..) {
            self.tokens[place.index()] = 0;
        }
        places.iter().for_each(|&place| self.add(place, 1));
    }
}
