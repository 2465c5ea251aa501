//! The propositions of a formula, with their long sums and lists of transitions kept up to date firing by firing.
//! In an expanded coloured net one atom can span thousands of places.

use netfold_kernel::walker::{Observer, Walker};
use netfold_model::{Atom, Formula, Limit, PlaceId, Tokens, TransitionId};

/// An atom of up to this many places or transitions is read afresh each time.
const SHORT: usize = 3;

#[derive(Clone, Copy)]
enum Reading {
    /// The gauge at this position is at most the constant.
    Gauge(usize, i128),
    /// The value of the atom at this position.
    Direct(usize),
}

/// For each place or transition, the gauges that count it, with its weight.
struct Feeds {
    /// Empty if there are none at all.
    starts: Vec<u32>,
    feeds: Vec<(u32, u32, i64)>,
}

impl Feeds {
    /// From triples of source, gauge and weight.
    fn new(mut feeds: Vec<(u32, u32, i64)>) -> Self {
        feeds.sort_unstable();
        let mut starts = Vec::new();
        for (at, feed) in (0..).zip(&feeds) {
            starts.resize(feed.0 as usize + 1, at);
        }
        starts.extend((!feeds.is_empty()).then_some(feeds.len() as u32));
        Self { starts, feeds }
    }

    #[inline]
    fn add(&self, source: usize, change: i64, values: &mut [i128]) {
        if let Some(&[start, end]) = self.starts.get(source..source + 2) {
            for &(_, gauge, weight) in &self.feeds[start as usize..end as usize] {
                values[gauge as usize] += i128::from(weight) * i128::from(change);
            }
        }
    }
}

pub(super) struct Gauges {
    propositions: Vec<Formula<Reading>>,
    direct: Vec<Formula>,
    initial: Vec<i128>,
    values: Vec<i128>,
    places: Feeds,
    transitions: Feeds,
}

impl Gauges {
    /// For a walker at the initial marking. With several priority `levels`, a candidate need not be fireable.
    pub fn new(propositions: &[Formula], walker: &Walker, levels: usize) -> Self {
        let (mut direct, mut initial, mut places, mut transitions) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut reading = |atom: &Atom| {
            let gauge = initial.len();
            match atom {
                Atom::AtMost(sum, most) if sum.terms().len() > SHORT => {
                    places.extend(sum.terms().iter().map(|&(place, weight)| (place.0, gauge as u32, weight)));
                    initial.push(sum.value(|place| walker.tokens()[place.index()]));
                    Formula::Atom(Reading::Gauge(gauge, *most))
                }
                Atom::Fireable(some) if some.len() > SHORT && levels == 1 => {
                    transitions.extend(some.iter().map(|transition| (transition.0, gauge as u32, 1)));
                    initial
                        .push(some.iter().filter(|&&transition| walker.can_fire(transition)).count() as i128);
                    !Formula::Atom(Reading::Gauge(gauge, 0))
                }
                _ => {
                    direct.push(Formula::Atom(atom.clone()));
                    Formula::Atom(Reading::Direct(direct.len() - 1))
                }
            }
        };
        let propositions =
            propositions.iter().map(|proposition| proposition.substitute(&mut reading)).collect();
        let (places, transitions) = (Feeds::new(places), Feeds::new(transitions));
        Self { propositions, direct, values: initial.clone(), initial, places, transitions }
    }

    pub fn restart(&mut self) {
        self.values.clone_from(&self.initial);
    }

    /// The value of the proposition at a position.
    #[inline]
    pub fn holds(&self, proposition: usize, walker: &Walker) -> Result<bool, Limit> {
        self.propositions[proposition].evaluate(&mut |&reading| match reading {
            Reading::Gauge(gauge, most) => Ok(self.values[gauge] <= most),
            Reading::Direct(atom) => walker.satisfies(&self.direct[atom]),
        })
    }
}

impl Observer for Gauges {
    #[inline]
    fn tokens(&mut self, place: PlaceId, before: Tokens, after: Tokens) {
        self.places.add(place.index(), after as i64 - before as i64, &mut self.values);
    }

    #[inline]
    fn candidate(&mut self, transition: TransitionId, is_candidate: bool) {
        self.transitions.add(transition.index(), if is_candidate { 1 } else { -1 }, &mut self.values);
    }
}
