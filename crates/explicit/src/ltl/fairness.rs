//! Which fairness sets a cycle starves, as bit masks over the sets.

use netfold_model::{FairSet, Strength};

use super::product::SILENT;
use crate::partial::Row;

/// The sets that the model declares, then those that the user assumes.
pub(super) struct Fairness {
    strong: Vec<u32>,
    /// For each transition, the assumed sets that it is in.
    assumed: Vec<Vec<usize>>,
}

impl Fairness {
    /// `strengths` is for all the sets, and ends with those of `assumed`.
    pub fn new(strengths: &[Strength], assumed: &[FairSet], transition_count: usize) -> Self {
        let mut fairness = Self { strong: vec![0; strengths.len().div_ceil(32)], assumed: Vec::new() };
        for set in (0..strengths.len()).filter(|&set| strengths[set] == Strength::Strong) {
            fairness.strong[set / 32] |= 1 << (set % 32);
        }
        fairness.assumed.resize(if assumed.is_empty() { 0 } else { transition_count }, Vec::new());
        for (number, set) in (strengths.len() - assumed.len()..).zip(assumed) {
            set.transitions.iter().for_each(|transition| fairness.assumed[transition.index()].push(number));
        }
        fairness
    }

    pub fn is_empty(&self) -> bool {
        self.strong.is_empty()
    }

    /// Adds the sets of an edge to a mask.
    #[inline]
    fn mark(&self, row: Row, nth: usize, mask: &mut [u32]) {
        mask.iter_mut().zip(row.fairness(nth)).for_each(|(word, declared)| *word |= declared);
        if !self.assumed.is_empty() {
            self.assumed[row.transition(nth).index()]
                .iter()
                .for_each(|set| mask[set / 32] |= 1 << (set % 32));
        }
    }
}

/// What some nodes enable and some edges between them serve.
pub(super) struct Tally<'a> {
    fairness: &'a Fairness,
    always: Vec<u32>,
    ever: Vec<u32>,
    served: Vec<u32>,
    /// Room for the sets of one node or edge.
    mask: Vec<u32>,
}

impl<'a> Tally<'a> {
    pub fn new(fairness: &'a Fairness) -> Self {
        let none = vec![0; fairness.strong.len()];
        Self { fairness, always: vec![!0; none.len()], ever: none.clone(), served: none.clone(), mask: none }
    }

    pub fn clear(&mut self) {
        self.always.fill(!0);
        self.ever.fill(0);
        self.served.fill(0);
    }

    pub fn add_node(&mut self, row: Row) {
        self.load_enabled(row);
        for (word, enabled) in self.mask.iter().enumerate() {
            self.always[word] &= enabled;
            self.ever[word] |= enabled;
        }
    }

    pub fn add_edge(&mut self, row: Row, nth: u32) {
        if nth != SILENT {
            self.fairness.mark(row, nth as usize, &mut self.served);
        }
    }

    /// Whether a cycle through all the nodes and edges starves a set of this strength.
    pub fn starves(&self, strength: Strength) -> bool {
        (0..self.mask.len()).any(|word| self.starved(strength, word) != 0)
    }

    /// Whether a node enables a strong set that is starved.
    pub fn tempts(&mut self, row: Row) -> bool {
        self.load_enabled(row);
        self.meets_starved(Strength::Strong)
    }

    /// Whether a node lets off a weak set that is starved.
    pub fn excuses(&mut self, row: Row) -> bool {
        self.load_enabled(row);
        self.mask.iter_mut().for_each(|word| *word = !*word);
        self.meets_starved(Strength::Weak)
    }

    /// Whether an edge serves a set that is starved.
    pub fn feeds(&mut self, row: Row, nth: u32) -> bool {
        self.mask.fill(0);
        if nth != SILENT {
            self.fairness.mark(row, nth as usize, &mut self.mask);
        }
        self.meets_starved(Strength::Weak) || self.meets_starved(Strength::Strong)
    }

    fn load_enabled(&mut self, row: Row) {
        self.mask.fill(0);
        (0..row.edge_count()).for_each(|nth| self.fairness.mark(row, nth, &mut self.mask));
    }

    fn meets_starved(&self, strength: Strength) -> bool {
        self.mask.iter().enumerate().any(|(word, mask)| mask & self.starved(strength, word) != 0)
    }

    fn starved(&self, strength: Strength, word: usize) -> u32 {
        let owed = match strength {
            Strength::Weak => self.always[word] & !self.fairness.strong[word],
            Strength::Strong => self.ever[word] & self.fairness.strong[word],
        };
        owed & !self.served[word]
    }
}
