//! Sets of places that never hold more than one token between them, such as the positions of one process.
//! Such a set is stored as the number of its marked place.
//!
//! The proof is inductive: the set starts with at most one token, and each transition either adds none to it
//! or needs two from it. From a seed, each transition that would add a token brings in one of the places that
//! it drains, with a little backtracking; places that the probe saw marked together are never tried.

use netfold_model::{PlaceId, TransitionId};

use super::lists::Lists;
use super::probe::{Probe, Signature};
use super::rules::Rules;

/// How often one attempt may go back on a choice.
const BACKTRACKS: usize = 24;

/// Disjoint sets, each a part of a proved one of at most `largest` places.
pub fn find(rules: &Rules, probe: &Probe, largest: usize) -> Vec<Vec<PlaceId>> {
    let mut search = Search::new(rules, probe, largest);
    let mut seeds: Vec<_> = rules.places().filter(|place| search.is_eligible[place.index()]).collect();
    // Control positions are marked more rarely than the values of variables, and make the largest sets. A place
    // that was never seen marked gives the probe nothing to go by, so those come last.
    seeds.sort_by_key(|&place| search.frequencies[place.index()].wrapping_sub(1));
    let mut sets = Vec::new();
    for seed in seeds {
        if search.effort > 0 && !search.is_covered[seed.index()] && search.close(seed) {
            search.extend();
            let mut set: Vec<_> =
                search.members.iter().copied().filter(|p| !search.is_covered[p.index()]).collect();
            set.sort_unstable();
            set.iter().for_each(|place| search.is_covered[place.index()] = true);
            sets.push(set);
            search.shrink_to(0);
        }
    }
    sets
}

/// What a transition does to one place.
#[derive(Clone, Copy)]
struct Effect {
    transition: TransitionId,
    gain: i64,
    need: i64,
}

struct Search<'a> {
    rules: &'a Rules,
    probe: &'a Probe,
    effects: Lists<Effect>,
    frequencies: Vec<u32>,
    is_eligible: Vec<bool>,
    is_covered: Vec<bool>,
    effort: i64,
    largest: usize,
    members: Vec<PlaceId>,
    is_member: Vec<bool>,
    /// The samples in which a member is marked. Sample 0 is the initial marking, so keeping the members'
    /// signatures disjoint also keeps the set's initial tokens to one.
    marked_in: Signature,
    gains: Vec<i64>,
    needs: Vec<i64>,
    /// Transitions that added a token at some time.
    suspects: Vec<TransitionId>,
}

/// A choice among the places that one transition drains.
struct Choice {
    members: usize,
    suspects: usize,
    cleared: usize,
    untried: Vec<PlaceId>,
}

impl<'a> Search<'a> {
    fn new(rules: &'a Rules, probe: &'a Probe, largest: usize) -> Self {
        let (places, transitions) = (rules.initial.len(), rules.transitions().len());
        let mut is_eligible: Vec<_> = probe.demand.most.iter().map(|&most| most <= 1).collect();
        let mut effects = vec![Vec::new(); places];
        for transition in rules.transitions() {
            for touch in rules.touches(transition) {
                is_eligible[touch.place.index()] &= !touch.reset && touch.change.abs() <= 1;
                let effect = Effect { transition, gain: touch.change, need: touch.at_least.min(2) as i64 };
                effects[touch.place.index()].push(effect);
            }
        }
        Self {
            rules,
            probe,
            effects: Lists::new(effects),
            frequencies: rules.places().map(|place| probe.frequency(place)).collect(),
            is_eligible,
            is_covered: vec![false; places],
            effort: 1_000_000 + 16 * rules.all_touches().len() as i64,
            largest,
            members: Vec::new(),
            is_member: vec![false; places],
            marked_in: Signature::default(),
            gains: vec![0; transitions],
            needs: vec![0; transitions],
            suspects: Vec::new(),
        }
    }

    /// Adds `first` and whatever makes the set provable again, or changes nothing and gives false.
    fn close(&mut self, first: PlaceId) -> bool {
        let before = self.members.len();
        self.suspects.clear();
        let mut choices = vec![Choice { members: before, suspects: 0, cleared: 0, untried: vec![first] }];
        let mut backtracks = 0;
        while let Some(choice) = choices.last_mut().filter(|_| backtracks <= BACKTRACKS && self.effort > 0) {
            self.shrink_to(choice.members);
            self.suspects.truncate(choice.suspects);
            let Some(place) = choice.untried.pop().filter(|_| self.members.len() < self.largest) else {
                choices.pop();
                // A set that grows too large goes back to its first choice, which is the one that matters.
                if self.members.len() >= self.largest {
                    choices.truncate(1);
                }
                backtracks += 1;
                continue;
            };
            let cleared = choice.cleared;
            if choice.untried.is_empty() {
                choices.pop();
            }
            self.toggle(place);
            self.members.push(place);
            let Some(cleared) = (cleared..self.suspects.len()).find(|&at| self.adds_token(self.suspects[at]))
            else {
                return true;
            };
            let mut untried = self.candidates(self.suspects[cleared], -1);
            untried.sort_by_key(|p| {
                std::cmp::Reverse((self.is_covered[p.index()], self.frequencies[p.index()]))
            });
            choices.push(Choice {
                members: self.members.len(),
                suspects: self.suspects.len(),
                cleared,
                untried,
            });
        }
        self.shrink_to(before);
        false
    }

    /// Follows the token forwards, through the transitions that take it out of the set.
    fn extend(&mut self) {
        let mut done = 0;
        while let Some(&member) = self.members.get(done) {
            done += 1;
            for at in 0..self.effects.get(member.index()).len() {
                let transition = self.effects.get(member.index())[at].transition;
                if self.gains[transition.index()] < 0 && self.effort > 0 {
                    let mut filled = self.candidates(transition, 1);
                    filled.retain(|place| !self.is_covered[place.index()]);
                    filled.sort_by_key(|place| self.frequencies[place.index()]);
                    filled.into_iter().any(|place| self.close(place));
                }
            }
        }
    }

    fn adds_token(&self, transition: TransitionId) -> bool {
        self.gains[transition.index()] > 0 && self.needs[transition.index()] < 2
    }

    /// The places that the transition changes by `change`, and that could join.
    fn candidates(&mut self, transition: TransitionId, change: i64) -> Vec<PlaceId> {
        let touches = self.rules.touches(transition);
        self.effort -= 8 + touches.len() as i64;
        let could_join = |place: &PlaceId| {
            let signature = &self.probe.signatures[place.index()];
            self.is_eligible[place.index()]
                && !self.is_member[place.index()]
                && signature.iter().zip(&self.marked_in).all(|(own, others)| own & others == 0)
        };
        touches
            .iter()
            .filter(|touch| touch.change == change)
            .map(|touch| touch.place)
            .filter(could_join)
            .collect()
    }

    fn shrink_to(&mut self, members: usize) {
        while self.members.len() > members {
            let place = self.members.pop().expect("it is not empty");
            self.toggle(place);
        }
    }

    /// Counts a place in, or out again.
    fn toggle(&mut self, place: PlaceId) {
        self.is_member[place.index()] ^= true;
        let sign = if self.is_member[place.index()] { 1 } else { -1 };
        self.marked_in
            .iter_mut()
            .zip(self.probe.signatures[place.index()])
            .for_each(|(all, own)| *all ^= own);
        let effects = self.effects.get(place.index());
        self.effort -= 1 + effects.len() as i64;
        for effect in effects {
            self.gains[effect.transition.index()] += sign * effect.gain;
            self.needs[effect.transition.index()] += sign * effect.need;
            if sign > 0 && effect.gain > 0 {
                self.suspects.push(effect.transition);
            }
        }
    }
}
