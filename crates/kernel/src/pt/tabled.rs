//! Expansion by look-up tables, for nets of up to 512 transitions without resets or priorities.
//!
//! A state is cut into windows of about a byte. A table gives, for each value of a window, the set of
//! transitions that it disables, and what it adds to the implied places, which are packed in words of their
//! own and looked up in turn. So a state's enabled transitions cost one row for each window and no branch,
//! and each edge costs a subtraction and an addition for each word.

use netfold_model::net::{Priorities, Touch};
use netfold_model::{PlaceId, Tokens, TransitionId};

use super::fields::{Content, Field, Fields, MAX_BITS, bits_for, positions, words_for};
use super::rules::Rules;
use crate::{Outgrown, Successors};

/// Neighbouring fields share a window up to this width.
const WINDOW_BITS: u32 = if cfg!(test) { 3 } else { 8 };
const MAX_ROWS: u64 = 1024;
const IMPLIED_WORDS: usize = 2;
type ImpliedWords = [u64; IMPLIED_WORDS];

pub trait Expand: Send + Sync {
    fn expand(&self, states: &[u64], out: &mut Successors) -> Result<(), Outgrown>;
}

/// The tables, if the net suits them.
pub fn build(rules: &Rules, fields: &Fields) -> Option<Box<dyn Expand>> {
    fn sized<const WORDS: usize>(rules: &Rules, fields: &Fields) -> Option<Box<dyn Expand>> {
        Some(match rules.transitions().len() {
            0..=64 => Box::new(Tables::<WORDS, 1>::new(rules, fields)?),
            65..=128 => Box::new(Tables::<WORDS, 2>::new(rules, fields)?),
            129..=256 => Box::new(Tables::<WORDS, 4>::new(rules, fields)?),
            257..=512 => Box::new(Tables::<WORDS, 8>::new(rules, fields)?),
            _ => return None,
        })
    }
    if rules.priorities != Priorities::None || rules.all_touches().iter().any(|touch| touch.reset) {
        return None;
    }
    match fields.words {
        1 => sized::<1>(rules, fields),
        2 => sized::<2>(rules, fields),
        3 => sized::<3>(rules, fields),
        4 => sized::<4>(rules, fields),
        _ => None,
    }
}

struct Window {
    word: usize,
    shift: u32,
    mask: u64,
    first_row: usize,
    /// A wide counter has rows only up to here: beyond, no transition tells its values apart.
    last_value: u64,
    /// What each token beyond `last_value` adds to the implied places.
    slope: ImpliedWords,
}

/// For states of `WORDS` words, and sets of transitions of `SET` words.
struct Tables<const WORDS: usize, const SET: usize> {
    stored: Vec<Window>,
    implied: Vec<Window>,
    rows: Vec<([u64; SET], ImpliedWords)>,
    implied_constants: ImpliedWords,
    /// The bits past the last transition.
    absent: [u64; SET],
    /// What each transition subtracts and adds.
    effects: Vec<([u64; WORDS], [u64; WORDS])>,
    /// The highest bit of each field: a carry out of it is an overflow.
    tops: [u64; WORDS],
}

impl<const WORDS: usize, const SET: usize> Tables<WORDS, SET> {
    fn new(rules: &Rules, fields: &Fields) -> Option<Self> {
        let layout = Layout::new(rules, fields)?;
        let mut effects = vec![([0u64; WORDS], [0u64; WORDS]); 64 * SET];
        let mut absent = [u64::MAX; SET];
        for transition in rules.transitions() {
            absent[transition.index() / 64] ^= 1 << (transition.index() % 64);
            let (taken, added) = &mut effects[transition.index()];
            for touch in rules.touches(transition) {
                let seat = &fields.seats[touch.place.index()];
                let word = if touch.change < 0 { &mut taken[seat.word] } else { &mut added[seat.word] };
                // Only a transition that is never enabled can wrap here.
                *word = word.wrapping_add(touch.change.unsigned_abs().wrapping_mul(seat.unit));
            }
        }
        let mut tops = [0; WORDS];
        fields.fields.iter().for_each(|field| tops[field.word] |= 1 << (field.shift + field.bits - 1));
        let mut rows = Vec::new();
        let stored = layout.windows(&fields.fields, &mut rows)?;
        let implied = layout.windows(&layout.implied_fields, &mut rows)?;
        Some(Self { stored, implied, rows, implied_constants: layout.constants, absent, effects, tops })
    }

    #[inline(always)]
    fn disabled(&self, state: &[u64; WORDS]) -> [u64; SET] {
        let (mut disabled, mut implied) = (self.absent, self.implied_constants);
        for window in &self.stored {
            let value = state[window.word % WORDS] >> window.shift & window.mask;
            let row = value.min(window.last_value);
            let (more, added) = &self.rows[window.first_row + row as usize];
            disabled = std::array::from_fn(|at| disabled[at] | more[at]);
            implied = add_scaled(add_scaled(implied, added, 1), &window.slope, value - row);
        }
        for window in &self.implied {
            let word = if window.word == 0 { implied[0] } else { implied[1] };
            let (more, _) = &self.rows
                [window.first_row + (word >> window.shift & window.mask).min(window.last_value) as usize];
            disabled = std::array::from_fn(|at| disabled[at] | more[at]);
        }
        disabled
    }
}

impl<const WORDS: usize, const SET: usize> Expand for Tables<WORDS, SET> {
    fn expand(&self, states: &[u64], out: &mut Successors) -> Result<(), Outgrown> {
        let mut carries = [0; WORDS];
        // Transitions first and targets second: each loop is short, and the second takes no branch.
        for state in states.as_chunks::<WORDS>().0 {
            for (block, disabled) in (0..).step_by(64).zip(self.disabled(state)) {
                let mut enabled = !disabled;
                out.transitions.extend((0..enabled.count_ones()).map(|_| {
                    let transition = TransitionId(block + enabled.trailing_zeros());
                    enabled &= enabled.wrapping_sub(1);
                    transition
                }));
            }
            out.close_source();
        }
        out.states.resize(out.transitions.len() * WORDS, 0);
        let (sources, targets) = (states.as_chunks::<WORDS>().0, out.states.as_chunks_mut::<WORDS>().0);
        // Each edge learns its source from a count of the sources that end just before it.
        for &end in &out.ends {
            if let Some(target) = targets.get_mut(end as usize) {
                target[0] += 1;
            }
        }
        let mut source = 0;
        for (target, transition) in targets.iter_mut().zip(&out.transitions) {
            source += target[0] as usize;
            let (taken, added) = &self.effects[transition.index()];
            for word in 0..WORDS {
                let left = sources[source][word].wrapping_sub(taken[word]);
                target[word] = left.wrapping_add(added[word]);
                carries[word] |= (left & added[word]) | ((left | added[word]) & !target[word]);
            }
        }
        if carries.iter().zip(&self.tops).all(|(carries, tops)| carries & tops == 0) {
            Ok(())
        } else {
            Err(Outgrown)
        }
    }
}

#[inline(always)]
fn add_scaled(sum: ImpliedWords, more: &ImpliedWords, factor: u64) -> ImpliedWords {
    std::array::from_fn(|at| sum[at].wrapping_add(more[at].wrapping_mul(factor)))
}

/// What the rows are computed from.
struct Layout {
    implied_fields: Vec<Field>,
    constants: ImpliedWords,
    /// What one token on each place adds to the implied words.
    slopes: Vec<ImpliedWords>,
    /// The tests on each place.
    tests: Vec<Vec<(TransitionId, Touch)>>,
}

impl Layout {
    fn new(rules: &Rules, fields: &Fields) -> Option<Self> {
        let places = rules.initial.len();
        let widths = implied_widths(fields)?;
        if words_for(&widths) > IMPLIED_WORDS {
            return None;
        }
        let (mut units, mut implied_fields) = (vec![[0; IMPLIED_WORDS]; places], Vec::new());
        let mut constants = [0; IMPLIED_WORDS];
        for ((&place, &bits), (word, shift)) in fields.implied.iter().zip(&widths).zip(positions(&widths)) {
            units[place.index()][word] = 1 << shift;
            constants = add_scaled(constants, &units[place.index()], fields.constants[place.index()]);
            implied_fields.push(Field { word, shift, bits, content: Content::Count(place) });
        }
        let slope = |place: PlaceId| {
            let dependants = fields.dependants.get(place.index()).iter();
            dependants.fold([0; IMPLIED_WORDS], |sum, (implied, weight)| {
                add_scaled(sum, &units[implied.index()], *weight)
            })
        };
        let mut tests = vec![Vec::new(); places];
        for transition in rules.transitions() {
            rules
                .touches(transition)
                .iter()
                .for_each(|touch| tests[touch.place.index()].push((transition, *touch)));
        }
        Some(Self { implied_fields, constants, slopes: rules.places().map(slope).collect(), tests })
    }

    /// Cuts fields into windows, and appends their rows.
    fn windows<const SET: usize>(
        &self,
        mut fields: &[Field],
        rows: &mut Vec<([u64; SET], ImpliedWords)>,
    ) -> Option<Vec<Window>> {
        let mut windows = Vec::new();
        while let Some(first) = fields.first() {
            let fits = |field: &&Field| {
                field.word == first.word && field.shift + field.bits <= first.shift + WINDOW_BITS
            };
            let (group, rest) = fields.split_at(fields.iter().take_while(fits).count().max(1));
            fields = rest;
            let mask = (1u64 << group.iter().map(|field| field.bits).sum::<u32>()) - 1;
            let (last_value, slope) = match group {
                [Field { content: Content::Count(place), .. }] => {
                    (mask.min(self.threshold(*place)), self.slopes[place.index()])
                }
                _ => (mask, [0; IMPLIED_WORDS]),
            };
            if last_value >= MAX_ROWS {
                return None;
            }
            windows.push(Window {
                word: first.word,
                shift: first.shift,
                mask,
                first_row: rows.len(),
                last_value,
                slope,
            });
            let own_rows = |field: &Field| {
                (0..=field.mask().min(last_value)).map(|value| self.row(field, value)).collect()
            };
            let parts: Vec<Vec<([u64; SET], ImpliedWords)>> = group.iter().map(own_rows).collect();
            rows.extend((0..=last_value).map(|value| {
                let parts = group.iter().zip(&parts);
                let chosen = parts.map(|(field, rows)| {
                    &rows[(value >> (field.shift - first.shift) & field.mask()) as usize]
                });
                chosen.fold(([0; SET], [0; IMPLIED_WORDS]), |(disabled, sum), (more, added)| {
                    (std::array::from_fn(|at| disabled[at] | more[at]), add_scaled(sum, added, 1))
                })
            }));
        }
        Some(windows)
    }

    /// From this many tokens on, the place enables the same transitions.
    fn threshold(&self, place: PlaceId) -> Tokens {
        let limits = self.tests[place.index()].iter().flat_map(|(_, touch)| [touch.at_least, touch.below]);
        limits.filter(|&limit| limit != Tokens::MAX).max().unwrap_or(0)
    }

    fn row<const SET: usize>(&self, field: &Field, value: u64) -> ([u64; SET], ImpliedWords) {
        let (mut disabled, mut added) = ([0; SET], [0; IMPLIED_WORDS]);
        for &place in field.content.places() {
            let tokens =
                field.content.meaning(value).filter(|marked| marked.0 == place).map_or(0, |marked| marked.1);
            added = add_scaled(added, &self.slopes[place.index()], tokens);
            for (transition, touch) in &self.tests[place.index()] {
                disabled[transition.index() / 64] |=
                    u64::from(!touch.admits(tokens)) << (transition.index() % 64);
            }
        }
        (disabled, added)
    }
}

/// Widths that hold the implied places, whatever the stored fields say.
fn implied_widths(fields: &Fields) -> Option<Vec<u32>> {
    let mut most: Vec<i128> = fields.constants.iter().map(|&constant| (constant as i64).into()).collect();
    for field in &fields.fields {
        let tokens = if let Content::Count(_) = field.content { field.mask() } else { 1 };
        let mut gains: Vec<_> =
            field.content.places().iter().flat_map(|p| fields.dependants.get(p.index())).collect();
        gains.sort_unstable_by_key(|&&(implied, weight)| (implied, std::cmp::Reverse(weight as i64)));
        gains.dedup_by_key(|gain| gain.0);
        for &(implied, weight) in gains {
            most[implied.index()] =
                most[implied.index()].checked_add(i128::from((weight as i64).max(0)) * i128::from(tokens))?;
        }
    }
    let width = |place: &PlaceId| {
        u64::try_from(most[place.index()]).ok().map(bits_for).filter(|&bits| bits <= MAX_BITS)
    };
    fields.implied.iter().map(width).collect()
}
