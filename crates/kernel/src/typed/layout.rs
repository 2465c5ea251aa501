//! Where each place lies in a state, and where everything lies in the machine's memory.
//!
//! The memory holds three header words, the source state, the constant places, scratch space, a label for each
//! edge (its transition and its fairness sets), and the target state of each edge.

use std::cmp::Reverse;
use std::sync::Arc;

use netfold_model::Limit;
use netfold_model::typed::{Marking, Multiset, Place, TypedNet};

use super::coding::{Codings, field, put_field};
use super::shelf::{Demand, MAX_MULTIPLICITY, Shelf, likely_distinct};

/// The address of the number of edges so far.
pub const EDGES: usize = 0;
/// The address of the number of edges that there is room for.
pub const ROOM: usize = 1;
/// The address of the address of the first target state.
pub const TARGETS: usize = 2;
/// The address of the source state.
pub const SOURCE: usize = 3;

/// The most words in a state: 8 MiB.
const MAX_WORDS: usize = 1 << 20;

/// Scratch space has this many words, and this many for each word of the places.
const SCRATCH: (usize, usize) = (8192, 8);

/// One packing of a net's markings.
pub struct Layout {
    pub net: Arc<TypedNet>,
    pub codings: Arc<Codings>,
    /// The shelf of each place. Those of constant places lie past the end of the state.
    pub shelves: Vec<Shelf>,
    /// The words in a state.
    pub words: usize,
    /// The address of the scratch space.
    pub scratch: usize,
    /// The address of the first edge's label.
    pub labels: usize,
}

fn most_tokens(place: &Place) -> u64 {
    place.most_tokens().unwrap_or(u64::MAX)
}

fn check_demand(place: &Place, demand: Demand) -> Result<(), Limit> {
    if demand.multiplicity <= MAX_MULTIPLICITY {
        return Ok(());
    }
    Err(Limit::Other(format!(
        "place `{}` would hold more than {MAX_MULTIPLICITY} tokens of one value",
        place.name.id
    )))
}

impl Layout {
    /// A packing for the initial marking and what the capacities suggest.
    pub fn new(net: Arc<TypedNet>) -> Result<Self, Limit> {
        let codings = Arc::new(Codings::default());
        let shelves = net.places.iter().map(|place| {
            let demand = Demand::of(&place.initial);
            check_demand(place, demand)?;
            let likely = match most_tokens(place) {
                // Most such places hold the value of one variable.
                u64::MAX if place.initial.total() == 1 => 1,
                most => likely_distinct(most),
            };
            Ok(Shelf::new(codings.of(&place.ty), demand, likely))
        });
        let shelves = shelves.collect::<Result<_, Limit>>()?;
        Self::arrange(net, codings, shelves)
    }

    /// A packing for all that this one holds, and for a demand on each place.
    pub fn grown(&self, demands: &[Demand]) -> Result<Self, Limit> {
        let shelves =
            self.net.places.iter().zip(&self.shelves).zip(demands).map(|((place, shelf), &demand)| {
                check_demand(place, demand)?;
                Ok(if shelf.holds(demand) { shelf.clone() } else { shelf.grown(demand, most_tokens(place)) })
            });
        Self::arrange(self.net.clone(), self.codings.clone(), shelves.collect::<Result<_, Limit>>()?)
    }

    /// Packs the shelves by best fit, the widest first.
    fn arrange(net: Arc<TypedNet>, codings: Arc<Codings>, mut shelves: Vec<Shelf>) -> Result<Self, Limit> {
        let mut order: Vec<_> = (0..shelves.len()).collect();
        order.sort_by_key(|&place| Reverse(shelves[place].bits()));
        let mut end = 0;
        let [words, all_words] = [false, true].map(|is_constant| {
            // The words that have so many bits free.
            let mut gaps: [Vec<usize>; 64] = std::array::from_fn(|_| Vec::new());
            for &place in order.iter().filter(|&&place| net.places[place].is_constant == is_constant) {
                let shelf = &mut shelves[place];
                let gap = (shelf.bits()..64).find_map(|free| Some(gaps[free].pop()? * 64 + 64 - free));
                shelf.offset = gap.unwrap_or(end * 64);
                let stop = shelf.offset + shelf.bits();
                gaps[stop.wrapping_neg() % 64].push(stop / 64);
                end = end.max(stop.div_ceil(64));
            }
            end = end.max(1);
            end
        });
        if all_words > MAX_WORDS {
            return Err(Limit::Other(format!("a marking takes more than {} MiB", MAX_WORDS >> 17)));
        }
        let scratch = SOURCE + all_words;
        let labels = scratch + shelves.len() + SCRATCH.0 + SCRATCH.1 * all_words;
        Ok(Self { net, codings, shelves, words, scratch, labels })
    }

    /// The words in an edge's label.
    pub fn label_words(&self) -> usize {
        1 + self.net.fairness.len().div_ceil(64)
    }

    fn places(&self, is_constant: bool) -> impl Iterator<Item = (usize, &Shelf)> {
        self.shelves
            .iter()
            .enumerate()
            .filter(move |(place, _)| self.net.places[*place].is_constant == is_constant)
    }

    /// Writes the places that are constant, or the others, into words that are zero. They must fit.
    pub fn encode(&self, marking: &Marking, is_constant: bool, state: &mut [u64]) {
        for (place, shelf) in self.places(is_constant) {
            for (nth, (value, count)) in marking[place].entries().iter().enumerate() {
                shelf.put(state, nth, &shelf.coding.encode(value), *count);
            }
        }
    }

    pub fn decode(&self, state: &[u64]) -> Marking {
        let mut code = Vec::new();
        let tokens = self.net.places.iter().zip(&self.shelves).map(|(place, shelf)| {
            if place.is_constant {
                return place.initial.clone();
            }
            let mut entries = Vec::new();
            shelf.visit(state, &mut code, |code, count| entries.push((shelf.coding.decode(code, 0), count)));
            Multiset::new(entries).expect("a shelf holds few tokens")
        });
        tokens.collect()
    }

    /// Writes a state into the zeroed words of a packing that has grown from this one.
    pub fn repack(&self, state: &[u64], wider: &Self, repacked: &mut [u64], code: &mut Vec<u64>) {
        for (place, old) in self.places(false) {
            let new = &wider.shelves[place];
            if old.is_prefix_of(new) {
                for at in (0..old.bits()).step_by(64) {
                    put_field(
                        repacked,
                        new.offset + at,
                        field(state, old.offset + at, (old.bits() - at).min(64)),
                    );
                }
            } else {
                let mut nth = 0;
                old.visit(state, code, |code, count| {
                    new.put(repacked, nth, code, count);
                    nth += 1;
                });
            }
        }
    }
}
