//! Markings as bit fields. The packing is linear in the marking, so firing adds a constant to each word.

use netfold_model::net::Touch;
use netfold_model::{MAX_TOKENS, PlaceId, Tokens};
use netfold_structure::Implied;

use super::lists::Lists;
use super::marking::Marking;
use crate::Outgrown;

pub const MAX_BITS: u32 = MAX_TOKENS.count_ones();

/// The width of a field that holds `0..=most`.
pub fn bits_for(most: Tokens) -> u32 {
    most.max(1).ilog2() + 1
}

/// The word and shift of each field. None straddles two words.
pub fn positions(widths: &[u32]) -> impl Iterator<Item = (usize, u32)> {
    let (mut word, mut used) = (0, 0);
    widths.iter().map(move |&bits| {
        if used + bits > 64 {
            (word, used) = (word + 1, 0);
        }
        used += bits;
        (word, used - bits)
    })
}

pub fn words_for(widths: &[u32]) -> usize {
    positions(widths).last().map_or(1, |(word, _)| word + 1)
}

/// What a field says.
#[derive(Clone)]
pub enum Content {
    /// The tokens on this place.
    Count(PlaceId),
    /// Which of these places holds the one token that they can have, counted from 1; 0 for none.
    Choice(Vec<PlaceId>),
}

impl Content {
    pub fn places(&self) -> &[PlaceId] {
        match self {
            Self::Count(place) => std::slice::from_ref(place),
            Self::Choice(places) => places,
        }
    }

    /// The place that a value marks, with its tokens.
    #[inline]
    pub fn meaning(&self, value: u64) -> Option<(PlaceId, Tokens)> {
        match self {
            Self::Count(place) => Some((*place, value)),
            Self::Choice(places) => places.get(value.wrapping_sub(1) as usize).map(|&place| (place, 1)),
        }
    }
}

#[derive(Clone)]
pub struct Field {
    pub word: usize,
    pub shift: u32,
    pub bits: u32,
    pub content: Content,
}

impl Field {
    #[inline]
    pub fn mask(&self) -> u64 {
        (1 << self.bits) - 1
    }
}

/// Where the tokens of one place go.
#[derive(Clone, Copy)]
pub struct Seat {
    pub word: usize,
    /// What one token adds to the word; 0 for an implied place.
    pub unit: u64,
    /// The most tokens that fit; `MAX_TOKENS` where structure keeps the count in range.
    pub room: Tokens,
    counter_bits: Option<u32>,
}

pub struct Fields {
    pub words: usize,
    pub fields: Vec<Field>,
    pub seats: Vec<Seat>,
    /// The marking that a state of zeros stands for.
    pub constants: Vec<Tokens>,
    /// For each stored place, the implied places that depend on it, with weights modulo 2^64.
    pub dependants: Lists<(PlaceId, u64)>,
    pub implied: Vec<PlaceId>,
    /// How many overflows of single counters led here.
    pub overflows: u32,
    field_of_bit: Vec<u32>,
}

impl Fields {
    pub fn new(
        places: usize,
        contents: &[Content],
        widths: &[u32],
        implied: &[Implied],
        overflows: u32,
    ) -> Self {
        let words = words_for(widths);
        let mut seats = vec![Seat { word: 0, unit: 0, room: MAX_TOKENS, counter_bits: None }; places];
        let (mut fields, mut field_of_bit) = (Vec::new(), vec![0; 64 * words]);
        for ((content, &bits), (word, shift)) in contents.iter().zip(widths).zip(positions(widths)) {
            let counter_bits = matches!(content, Content::Count(_)).then_some(bits);
            let room = counter_bits.map_or(MAX_TOKENS, |bits| (1 << bits) - 1);
            for (place, code) in content.places().iter().zip(1u64..) {
                seats[place.index()] = Seat { word, unit: code << shift, room, counter_bits };
            }
            field_of_bit[64 * word + shift as usize..][..bits as usize].fill(fields.len() as u32);
            fields.push(Field { word, shift, bits, content: content.clone() });
        }
        let (mut constants, mut dependants) = (vec![0; places], vec![Vec::new(); places]);
        for Implied { place, constant, terms } in implied {
            constants[place.index()] = *constant as u64;
            terms
                .iter()
                .for_each(|&(stored, weight)| dependants[stored.index()].push((*place, weight as u64)));
        }
        let implied = implied.iter().map(|implied| implied.place).collect();
        Self {
            words,
            fields,
            seats,
            constants,
            dependants: Lists::new(dependants),
            implied,
            overflows,
            field_of_bit,
        }
    }

    /// The width of a place's counter, if it has one.
    pub fn counter_bits(&self, place: PlaceId) -> Option<u32> {
        self.seats[place.index()].counter_bits
    }

    pub fn pack(&self, marking: &Marking, state: &mut [u64]) {
        for &place in &marking.marked {
            let seat = &self.seats[place.index()];
            state[seat.word] += seat.unit * marking.get(place);
        }
    }

    /// Turns the marking of `shown` into that of `state`. States of one batch are alike, so few fields differ.
    #[inline]
    pub fn unpack(&self, state: &[u64], shown: &mut [u64], marking: &mut Marking) {
        for (word, (&new, old)) in state.iter().zip(shown).enumerate() {
            let mut differ = new ^ *old;
            while differ != 0 {
                let field =
                    &self.fields[self.field_of_bit[64 * word + differ.trailing_zeros() as usize] as usize];
                differ &= !(field.mask() << field.shift);
                let (before, after) = (*old >> field.shift & field.mask(), new >> field.shift & field.mask());
                match &field.content {
                    Content::Count(place) => self.add(marking, *place, after.wrapping_sub(before)),
                    choice => {
                        for (value, change) in [(before, u64::MAX), (after, 1)] {
                            if let Some((place, _)) = choice.meaning(value) {
                                self.add(marking, place, change);
                            }
                        }
                    }
                }
            }
            *old = new;
        }
    }

    #[inline]
    fn add(&self, marking: &mut Marking, place: PlaceId, change: u64) {
        marking.add(place, change);
        for &(implied, weight) in self.dependants.get(place.index()) {
            marking.add(implied, change.wrapping_mul(weight));
        }
    }

    /// Fires an enabled transition on `state`, which is the packed `marking`.
    #[inline]
    pub fn fire(&self, touches: &[Touch], marking: &Marking, state: &mut [u64]) -> Result<(), Outgrown> {
        let mut fits = true;
        for touch in touches {
            let (seat, before) = (&self.seats[touch.place.index()], marking.get(touch.place));
            let after = touch.apply(before);
            fits &= after <= seat.room;
            state[seat.word] =
                state[seat.word].wrapping_add(after.wrapping_sub(before).wrapping_mul(seat.unit));
        }
        if fits { Ok(()) } else { Err(Outgrown) }
    }
}
