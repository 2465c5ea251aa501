//! Choosing how markings are packed, at first and after an overflow.

use netfold_model::{Net, PlaceId, Tokens};
use netfold_structure::{Implied, implied_places};

use super::exclusive;
use super::fields::{Content, Fields, MAX_BITS, bits_for, words_for};
use super::marking::Marking;
use super::probe::Probe;
use super::rules::Rules;
use super::token_list::TokenList;

/// After this many overflows all counters are widened at once, since each costs a pass over the store.
const PATIENCE: u32 = 3;

/// What a packing must hold.
pub struct Demand {
    /// The most tokens on each place.
    pub most: Vec<Tokens>,
    /// The most tokens in one marking.
    pub total: Tokens,
}

impl Demand {
    pub fn of(marking: &[Tokens]) -> Self {
        Self { most: marking.to_vec(), total: marking.iter().copied().fold(0, Tokens::saturating_add) }
    }

    pub fn raise(&mut self, place: PlaceId, tokens: Tokens) {
        self.most[place.index()] = self.most[place.index()].max(tokens);
    }
}

pub enum Packing {
    Fields(Fields),
    TokenList(TokenList),
}

impl Packing {
    pub fn words(&self) -> usize {
        match self {
            Self::Fields(fields) => fields.words,
            Self::TokenList(list) => list.words,
        }
    }

    /// Writes a marking that fits into zeroed words.
    pub fn pack(&self, marking: &Marking, state: &mut [u64]) {
        match self {
            Self::Fields(fields) => fields.pack(marking, state),
            Self::TokenList(list) => list.pack(marking, state),
        }
    }
}

/// What is proved about the net, and holds for every packing of it.
pub struct Plan {
    /// What the fields hold, in the order of the places.
    contents: Vec<Content>,
    implied: Vec<Implied>,
    /// The most that one firing adds to each place. A counter has room for that.
    largest_gains: Vec<Tokens>,
}

impl Plan {
    pub fn new(net: &Net, rules: &Rules, probe: &Probe) -> Self {
        let mut largest_gains = vec![0; rules.initial.len()];
        for touch in rules.all_touches() {
            let gain = &mut largest_gains[touch.place.index()];
            *gain = touch.change.max(*gain as i64) as Tokens;
        }
        let sets = exclusive::find(rules, probe, usize::MAX);
        let mut plan = Self { contents: contents(&sets, &[], rules), implied: Vec::new(), largest_gains };
        // A place that was seen with several tokens may well get as many as any other.
        let widest = bits_for(probe.demand.most.iter().copied().max().unwrap_or(0));
        let likely_bits: Vec<_> =
            probe.demand.most.iter().map(|&most| if most > 1 { widest + 1 } else { 1 }).collect();
        let words = |plan: &Self| words_for(&plan.widths(&likely_bits));
        let plain_words = words(&plan);
        if plain_words > 1 || cfg!(test) {
            let mut costs: Vec<_> = probe.demand.most.iter().map(|&most| 64 * bits_for(most) + 1).collect();
            for set in &sets {
                let share = 64 * bits_for(set.len() as Tokens) / set.len() as u32;
                set.iter().for_each(|place| costs[place.index()] = share);
            }
            let size = rules.all_touches().len();
            let implied = implied_places(net, &costs, 1_000_000 + 16 * size as u64);
            let is_sparse = implied.iter().map(|place| place.terms.len()).sum::<usize>() <= 1000 + 2 * size;
            let smaller = Self {
                contents: contents(&sets, &implied, rules),
                implied,
                largest_gains: plan.largest_gains.clone(),
            };
            if is_sparse && (words(&smaller) < plain_words || cfg!(test)) {
                plan = smaller;
            }
        }
        plan
    }

    pub fn first_packing(&self, probe: &Probe) -> Packing {
        let bits: Vec<_> = probe.demand.most.iter().map(|&most| bits_for(most)).collect();
        self.shorter(&bits, Some(probe.demand.total), 0)
    }

    /// A packing that holds all that `old` does, and the demand.
    pub fn widen(&self, old: &Packing, demand: &Demand) -> Packing {
        match old {
            Packing::TokenList(list) => {
                let bits: Vec<_> =
                    demand.most.iter().map(|&most| bits_for(most.max(list.slots as Tokens))).collect();
                self.shorter(
                    &bits,
                    Some(demand.total.max((list.slots + list.slots.div_ceil(4)) as Tokens)),
                    0,
                )
            }
            Packing::Fields(fields) => {
                let is_impatient = fields.overflows >= PATIENCE;
                let widened = |(place, &most): (PlaceId, &Tokens)| match fields.counter_bits(place) {
                    Some(bits) if bits_for(most) > bits => bits_for(most).max(bits + bits.div_ceil(2)),
                    Some(bits) => bits + u32::from(is_impatient),
                    None => 0,
                };
                let bits: Vec<_> = PlaceId::all(demand.most.len()).zip(&demand.most).map(widened).collect();
                self.shorter(&bits, None, if is_impatient { 1 } else { fields.overflows + 1 })
            }
        }
    }

    /// Fields with these bits for each counted place, or a list of `total` tokens if that is much shorter.
    fn shorter(&self, bits: &[u32], total: Option<Tokens>, overflows: u32) -> Packing {
        let mut widths = self.widths(bits);
        let words = words_for(&widths);
        // Where some place holds several tokens, the single bits of the others are likely to be outgrown.
        let least = if bits.iter().any(|&bits| bits > 1) { 3 } else { 1 };
        let likely_words =
            words_for(&self.widths(&bits.iter().map(|&bits| bits.max(least)).collect::<Vec<_>>()));
        let list = total.and_then(|total| TokenList::new(bits.len(), total));
        // Tests take the list for every second net, though theirs are too small for it to pay.
        let pays = |list: &TokenList| {
            if cfg!(test) {
                bits.len().is_multiple_of(2) && list.words < 3
            } else {
                list.words < words && 2 * list.words < likely_words
            }
        };
        if let Some(list) = list.filter(pays) {
            return Packing::TokenList(list);
        }
        // Spare bits level the counters up: first those that have shown several tokens, then all.
        let counters = (0..widths.len()).filter(|&at| matches!(self.contents[at], Content::Count(_)));
        let (all, many): (Vec<_>, Vec<_>) =
            (counters.clone().collect(), counters.filter(|&at| widths[at] > 1).collect());
        if let Some(widest) = many.iter().map(|&at| widths[at]).max().filter(|_| !cfg!(test)) {
            for (group, most) in [(&many, widest), (&all, MAX_BITS), (&many, MAX_BITS)] {
                for level in 2..=most {
                    let mut wider = widths.clone();
                    group.iter().for_each(|&at| wider[at] = wider[at].max(level));
                    if words_for(&wider) > words {
                        break;
                    }
                    widths = wider;
                }
            }
        }
        Packing::Fields(Fields::new(bits.len(), &self.contents, &widths, &self.implied, overflows))
    }

    fn widths(&self, bits: &[u32]) -> Vec<u32> {
        let width = |content: &Content| match content {
            Content::Count(place) => {
                bits[place.index()].clamp(bits_for(self.largest_gains[place.index()]), MAX_BITS)
            }
            Content::Choice(places) => bits_for(places.len() as Tokens),
        };
        self.contents.iter().map(width).collect()
    }
}

/// One field for each exclusive set and each other place, leaving out the implied places.
fn contents(sets: &[Vec<PlaceId>], implied: &[Implied], rules: &Rules) -> Vec<Content> {
    let mut is_placed = vec![false; rules.initial.len()];
    implied.iter().for_each(|implied| is_placed[implied.place.index()] = true);
    let mut contents = Vec::new();
    for set in sets {
        let places: Vec<_> =
            set.iter().copied().filter(|p| !std::mem::replace(&mut is_placed[p.index()], true)).collect();
        if !places.is_empty() {
            contents.push(Content::Choice(places));
        }
    }
    contents.extend(rules.places().filter(|place| !is_placed[place.index()]).map(Content::Count));
    contents.sort_by_key(|content| content.places()[0]);
    contents
}
