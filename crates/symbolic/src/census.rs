//! Exact counts of a state space, through the equations of an agglomerated net.
//!
//! A merged place with `k` members and `n` tokens stands for C(n + k − 1, k − 1) markings, so each arc of the
//! diagram has a weight. A transition that needs `m` of those tokens in given places leaves `n − m` free.

use dashu_int::UBig;
use foldhash::HashMap;
use netfold_model::net::Touch;
use netfold_model::{Limit, Net, PlaceId, Tokens};
use netfold_structure::Agglomeration;

use crate::encoding::Encoding;
use crate::forest::{EMPTY, Forest, Node, Value};
use crate::reachable::Reachable;
use crate::relation::{Relation, Relations};
use crate::{Diagram, Result};

/// The size of a state space.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Census {
    /// The reachable markings.
    pub states: UBig,
    /// The pairs of a marking and a transition that may fire in it.
    pub edges: UBig,
    /// The markings in which nothing is enabled, if they were asked for.
    pub dead_states: Option<UBig>,
    /// The most tokens on one place.
    pub most_on_a_place: Tokens,
    /// The most tokens in one marking.
    pub most_in_a_marking: u128,
}

impl Diagram<'_> {
    /// Counts the state space of `net`. The diagram is that of the merged net, if there is one.
    pub fn count(
        &mut self,
        net: &Net,
        merged: Option<&Agglomeration>,
        with_dead_states: bool,
    ) -> std::result::Result<Census, Limit> {
        let reachable = &mut self.0;
        let mut census = weigh(reachable, merged).map_err(|limit| *limit)?;
        let dead_states = with_dead_states.then(|| count_dead(reachable, net, merged));
        census.dead_states = dead_states.transpose().map_err(|limit| *limit)?;
        Ok(census)
    }
}

fn count_dead(reachable: &mut Reachable<'_>, net: &Net, merged: Option<&Agglomeration>) -> Result<UBig> {
    let dead = match merged {
        Some(merged) => dead_of_merged(reachable, net, merged)?,
        None => reachable.dead()?,
    };
    let sizes = reachable
        .forest
        .fold(dead.max(crate::forest::UNIT), UBig::ONE, |_, arcs| arcs.map(|arc| arc.1).sum())?;
    Ok(sizes.get(&dead).cloned().unwrap_or_default())
}

fn weigh(reachable: &mut Reachable<'_>, merged: Option<&Agglomeration>) -> Result<Census> {
    let mut census = Census::default();
    let (all, levels) = (reachable.all, reachable.encoding.levels());
    let mut parts = Vec::new();
    for class in 0..reachable.classes.len() {
        let guards = reachable.guards(&reachable.classes[class].transitions.clone());
        parts.push((reachable.unblocked(all, class)?, guards));
    }
    let Reachable { forest, encoding, builder, .. } = reachable;
    let heaviest = forest.fold(all, 0, |level, arcs| {
        let totals = arcs.map(|(value, below)| {
            let tokens = encoding.meaning(level, value).map_or(0, |meaning| meaning.1);
            census.most_on_a_place = census.most_on_a_place.max(tokens);
            below + u128::from(tokens)
        });
        totals.max().unwrap_or(0)
    })?;
    census.most_in_a_marking = heaviest[&all];
    let anything = builder.add([&Vec::new()]);
    let mut scale = Scale {
        forest,
        encoding,
        relations: &builder.relations,
        merged,
        known: HashMap::default(),
        ways: HashMap::default(),
    };
    census.states = scale.pairs(levels, all, anything)?;
    for (set, guards) in parts {
        census.edges += scale.pairs(levels, set, guards)?;
    }
    Ok(census)
}

struct Scale<'a> {
    forest: &'a mut Forest,
    encoding: &'a Encoding,
    relations: &'a Relations,
    merged: Option<&'a Agglomeration>,
    known: HashMap<(Node, Relation), UBig>,
    ways: HashMap<(usize, Tokens), UBig>,
}

impl Scale<'_> {
    /// The number of pairs of a marking of the set and a guard that it passes.
    fn pairs(&mut self, level: u32, set: Node, guards: Relation) -> Result<UBig> {
        if set == EMPTY || level == 0 {
            return Ok(if set == EMPTY { UBig::ZERO } else { self.relations.fork(guards).ended.into() });
        }
        if let Some(known) = self.known.get(&(set, guards)) {
            return Ok(known.clone());
        }
        let mut sum = UBig::ZERO;
        for position in self.forest.positions(set) {
            let (value, child) = self.forest.branch(set, position);
            for (local, rest) in self.relations.steps(guards, level, value) {
                self.forest.spend(8)?;
                let below = self.pairs(level - 1, child, rest)?;
                sum += match self.spread(level, value, local.low) {
                    Some(ways) => below * ways,
                    None => below,
                };
            }
        }
        self.known.insert((set, guards), sum.clone());
        Ok(sum)
    }

    /// In how many ways the tokens that a guard leaves free can lie on a merged place, if in several.
    fn spread(&mut self, level: u32, value: Value, needed: Value) -> Option<&UBig> {
        let (place, tokens) = self.encoding.meaning(level as usize, value)?;
        let (members, free) =
            (self.merged?.members[place.index()].len(), tokens.min((value - needed).into()));
        (members > 1 && free > 0)
            .then(|| &*self.ways.entry((members, free)).or_insert_with(|| multisets(members as u64, free)))
    }
}

/// C(tokens + places − 1, tokens).
fn multisets(places: u64, tokens: Tokens) -> UBig {
    let (few, many) = (tokens.min(places - 1), tokens.max(places - 1));
    (1..=few).fold(UBig::ONE, |ways, factor| ways * (many + factor) / factor)
}

/// In a dead marking all tokens of a merged place lie on its one resting member, so each dead marking is one
/// tuple, and only transitions that need nothing from restless members can be enabled in it.
fn dead_of_merged(reachable: &mut Reachable<'_>, net: &Net, merged: &Agglomeration) -> Result<Node> {
    let is_restless = |place: &PlaceId| merged.is_restless[place.index()];
    let mut transitions: Vec<_> = net.transition_ids().collect();
    transitions
        .retain(|&t| !net.touches(t).iter().any(|touch| touch.at_least > 0 && is_restless(&touch.place)));
    let mut guards = reachable.guard_events(&transitions);
    for (place, _) in
        merged.net.place_ids().zip(&merged.members).filter(|(_, members)| members.iter().all(is_restless))
    {
        let is_marked = Touch { place, at_least: 1, below: Tokens::MAX, reset: false, change: 0 };
        guards.extend(reachable.encoding.event(vec![is_marked]));
    }
    reachable.passing_none(&guards)
}
