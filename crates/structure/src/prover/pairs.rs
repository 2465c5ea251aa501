//! The pairs of places that may be marked together, after Kovalyov and Esparza, "A Polynomial Algorithm to
//! Compute the Concurrency Relation of Free-Choice Signal Transition Graphs" (1996).
//!
//! A transition may fire if its needs are marked pairwise, and then each place that it fills may be marked with
//! all that may be marked with each of its needs. A place is paired with itself if it may hold two tokens. The
//! least such relation includes every pair of a reachable marking, in any net, and it proves mutual exclusions
//! that no linear invariant does.

use netfold_model::net::Touch;
use netfold_model::{Limit, Tokens};

use super::ranges::Range;
use crate::Effort;

/// The most places, for which the relation takes 32 MiB.
pub const MAX_PLACES: usize = 1 << 14;

pub struct Pairs {
    words: usize,
    bits: Vec<u64>,
    markable: Vec<u64>,
    /// For each place, the time at which its row last grew. The last entry is for `markable`.
    grown_at: Vec<u64>,
    visited_at: Vec<u64>,
    time: u64,
    last_growth: u64,
    may_fire: Vec<bool>,
}

pub fn has(bits: &[u64], place: usize) -> bool {
    bits[place / 64] >> (place % 64) & 1 == 1
}

fn put(bits: &mut [u64], place: usize, value: bool) {
    bits[place / 64] = bits[place / 64] & !(1 << (place % 64)) | u64::from(value) << (place % 64);
}

fn members(word: usize, bits: u64) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(bits), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(move |rest| 64 * word + rest.trailing_zeros() as usize)
}

/// The tokens that a place surely has after the transition.
pub fn tokens_left(touch: &Touch) -> Tokens {
    touch.apply(touch.at_least)
}

impl Pairs {
    /// The pairs of the initial marking.
    pub fn new(initial: &[Tokens], transitions: usize) -> Self {
        let words = initial.len().div_ceil(64);
        let (mut bits, mut markable) = (vec![0; words * initial.len()], vec![0; words]);
        let marked = (0..initial.len()).filter(|&place| initial[place] > 0);
        marked.clone().for_each(|place| put(&mut markable, place, true));
        for place in marked {
            bits[place * words..][..words].copy_from_slice(&markable);
            put(&mut bits[place * words..], place, initial[place] > 1);
        }
        Self {
            words,
            bits,
            markable,
            grown_at: vec![1; initial.len() + 1],
            visited_at: vec![0; transitions],
            time: 0,
            last_growth: 0,
            may_fire: vec![false; transitions],
        }
    }

    pub fn places(&self) -> usize {
        self.grown_at.len() - 1
    }

    /// The places that may be marked with this one.
    pub fn row(&self, place: usize) -> &[u64] {
        &self.bits[place * self.words..][..self.words]
    }

    pub fn together(&self, first: usize, second: usize) -> bool {
        has(self.row(first), second)
    }

    pub fn may_fire(&self, transition: usize) -> bool {
        self.may_fire[transition]
    }

    /// The most tokens on a place, if that is less than two.
    pub fn most(&self, place: usize) -> Option<Tokens> {
        (!self.together(place, place)).then(|| has(&self.markable, place).into())
    }

    /// The other places that may be marked, but never with this one.
    pub fn excluded_by(&self, place: u32) -> impl Iterator<Item = u32> + '_ {
        let words = self.row(place as usize).iter().zip(&self.markable).enumerate();
        let others = words.flat_map(|(word, (row, markable))| members(word, markable & !row));
        others.map(|other| other as u32).filter(move |&other| other != place)
    }

    /// Grows the relation to its fixpoint, from where the last call stopped.
    pub fn complete(
        &mut self,
        touches: &[Vec<Touch>],
        is_dead: &[bool],
        ranges: &[Range],
        effort: &mut Effort,
    ) -> Result<(), Limit> {
        let mut beside = vec![0; self.words];
        while self.time < self.last_growth + touches.len() as u64 {
            let transition = (self.time % touches.len() as u64) as usize;
            effort.spend(2 + touches[transition].len())?;
            self.time += 1;
            let since = std::mem::replace(&mut self.visited_at[transition], self.time);
            let mut needs = touches[transition].iter().filter(|touch| touch.at_least > 0).peekable();
            let is_stale = match needs.peek() {
                None => self.grown_at[self.places()] >= since,
                Some(_) => needs.any(|touch| self.grown_at[touch.place.index()] >= since),
            };
            if is_stale && !is_dead[transition] {
                let steps = self.fire(transition, &touches[transition], ranges, &mut beside);
                effort.spend(steps)?;
            }
        }
        Ok(())
    }

    fn fire(&mut self, transition: usize, touches: &[Touch], ranges: &[Range], beside: &mut [u64]) -> usize {
        let needs = touches.iter().filter(|touch| touch.at_least > 0);
        let is_met = |need: &Touch| {
            let place = need.place.index();
            let mut others = needs.clone().filter(|other| other.place != need.place || need.at_least > 1);
            has(&self.markable, place) && others.all(|other| self.together(place, other.place.index()))
        };
        if !self.may_fire[transition] && !needs.clone().all(is_met) {
            return touches.len();
        }
        self.may_fire[transition] = true;
        beside.copy_from_slice(&self.markable);
        for need in needs {
            beside.iter_mut().zip(self.row(need.place.index())).for_each(|(common, row)| *common &= row);
        }
        for touch in touches {
            let place = touch.place.index();
            let most = ranges[place].most.unwrap_or(Tokens::MAX).min(touch.below.saturating_sub(1));
            let has_spare = has(beside, place) && !touch.reset && most > touch.at_least;
            if touch.change > 0 && (has_spare || tokens_left(touch) > 1) && !self.together(place, place) {
                put(&mut self.bits[place * self.words..], place, true);
                self.grow(place);
            }
            put(beside, place, has_spare || tokens_left(touch) > 0);
        }
        let mut steps = touches.len() * (4 + self.words / 2);
        for place in touches.iter().filter(|touch| touch.change > 0).map(|touch| touch.place.index()) {
            if !has(&self.markable, place) {
                put(&mut self.markable, place, true);
                self.grow(place);
                self.grow(self.places());
            }
            put(beside, place, false);
            for (word, &bits) in beside.iter().enumerate() {
                let new = bits & !self.bits[place * self.words + word];
                if new != 0 {
                    self.bits[place * self.words + word] |= new;
                    self.grow(place);
                    for other in members(word, new) {
                        self.bits[other * self.words + place / 64] |= 1 << (place % 64);
                        self.grown_at[other] = self.time;
                        steps += 3;
                    }
                }
            }
            put(beside, place, true);
        }
        steps
    }

    fn grow(&mut self, place: usize) {
        (self.grown_at[place], self.last_growth) = (self.time, self.time);
    }
}
