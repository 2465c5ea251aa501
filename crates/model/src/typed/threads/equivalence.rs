//! The graph of a marking, and the reference test of whether two markings are equal up to renaming.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::{Relation, split};
use crate::typed::{Marking, TypedNet, Value};
use crate::{PlaceId, Tokens};

/// What a [`Fact`] says.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Label {
    /// The place holds so many of this token, whose ids are blanked.
    Token(PlaceId, Value, Tokens),
    /// The first id is live, and its next child will get the second.
    Next,
    /// The two ids are related.
    Related(Relation),
}

/// A statement about some of a marking's ids, which it names by position.
pub type Fact = (Label, Vec<usize>);

impl TypedNet {
    /// The ids of a marking, next ids included, and all that a renaming must keep of them.
    pub fn facts(&self, marking: &Marking) -> (Vec<Value>, Vec<Fact>) {
        let mut facts = Vec::new();
        for (place, tokens) in PlaceId::all(self.places.len()).zip(marking) {
            for (token, count) in tokens.entries() {
                let (blank, ids) = self.place(place).ty.take_pids(token);
                facts.push((Label::Token(place, blank, *count), ids));
            }
        }
        for (next, _) in marking[self.places.len()..].iter().flat_map(|generator| generator.entries()) {
            facts.push((Label::Next, vec![split(next).0.iter().cloned().collect(), next.clone()]));
        }
        let ids = Vec::from_iter(facts.iter().flat_map(|fact| fact.1.clone()).collect::<BTreeSet<_>>());
        let position = |id: &Value| ids.partition_point(|other| other < id);
        let mut facts: Vec<Fact> =
            facts.into_iter().map(|(label, about)| (label, about.iter().map(position).collect())).collect();
        for &relation in self.threads.iter().flat_map(|threads| &threads.relations) {
            let pairs = (0..ids.len()).flat_map(|a| (0..ids.len()).map(move |b| (a, b)));
            let related = pairs.filter(|&(a, b)| relation.holds(&ids[a], &ids[b]));
            facts.extend(related.map(|(a, b)| (Label::Related(relation), vec![a, b])));
        }
        (ids, facts)
    }

    /// Whether a renaming of thread ids turns one marking into the other.
    pub(in crate::typed) fn has_renaming(&self, from: &Marking, to: &Marking) -> bool {
        let ((ids, facts), (other_ids, other_facts)) = (self.facts(from), self.facts(to));
        can_match([&facts, &other_facts], [vec![0; ids.len()], vec![0; other_ids.len()]])
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

/// Tells ids apart by the facts that they occur in, for as long as that helps.
fn refined(facts: &[Fact], mut colours: Vec<u64>) -> Vec<u64> {
    loop {
        let mut next: Vec<_> = colours.iter().map(hash).collect();
        for (label, about) in facts {
            let fact = hash((label, Vec::from_iter(about.iter().map(|&id| colours[id]))));
            about.iter().enumerate().for_each(|(at, &id)| next[id] = next[id].wrapping_add(hash((fact, at))));
        }
        if BTreeSet::from_iter(&next).len() <= BTreeSet::from_iter(&colours).len() {
            return next;
        }
        colours = next;
    }
}

/// Searches for a bijection that keeps colours and facts. The colours only prune; the facts decide.
fn can_match(facts: [&[Fact]; 2], [own, other]: [Vec<u64>; 2]) -> bool {
    let (own, other) = (refined(facts[0], own), refined(facts[1], other));
    let palette = sorted(&own);
    if palette != sorted(&other) {
        return false;
    }
    let Some(&shared) = palette.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0]) else {
        let painted = |facts: &[Fact], colours: &[u64]| {
            let paint = |about: &[usize]| Vec::from_iter(about.iter().map(|&id| colours[id]));
            sorted(facts.iter().map(|(label, about)| (label.clone(), paint(about))))
        };
        return painted(facts[0], &own) == painted(facts[1], &other);
    };
    let singled_out = |colours: &[u64], id: usize| {
        let mut colours = colours.to_vec();
        colours[id] = hash((shared, 0));
        colours
    };
    let first = own.iter().position(|&colour| colour == shared).expect("the colour occurs");
    (0..other.len())
        .filter(|&id| other[id] == shared)
        .any(|id| can_match(facts, [singled_out(&own, first), singled_out(&other, id)]))
}
