//! Agglomeration: the producers and consumers of a hidden place fire as one, so that it stays empty.
//!
//! Either a consumer is *prompt*: it needs nothing else and its tokens do no harm early, so it can follow its
//! producer at once. Or a producer is *patient*: it gives nothing else and its inputs do no harm by waiting, so it
//! can be put off until its consumer fires. A patient producer that competes for its inputs hides the dead ends
//! and choices that firing it early would make, and so is put off only where markings alone count.

use netfold_model::net::Touch;
use netfold_model::{MAX_TOKENS, PlaceId, Tokens, TransitionId};

use super::Rule;
use super::draft::Draft;
use super::lift::Repeated;
use super::touches::{chain, only_takes};

/// The most pairs of a producer and a consumer where that is more than both together.
const MAX_PAIRS: usize = 32;
/// The most original steps that one transition stands for, and that one rule fires before the start.
const MAX_LENGTH: u64 = 1 << 20;
/// Partial agglomeration could go round a cycle for ever.
const MAX_GENERATION: u8 = 2;

/// Transitions, each with the tokens that it gives to a place or takes from it.
type Side = Vec<(TransitionId, Tokens)>;

impl Draft<'_, '_> {
    /// Tries to make a place needless. With `may_grow`, also where that adds transitions or many arcs.
    pub fn agglomerate(&mut self, place: PlaceId, may_grow: bool) -> bool {
        let (own, keep) = (&self[place], self.goal.keep);
        if keep.steps || !own.is_hidden() {
            return false;
        }
        let (producers, consumers) = (own.degree.raising as usize, own.degree.needing as usize);
        if producers == 0 {
            return self.fire_initially(place);
        }
        if self.supply(place) {
            return true;
        }
        let most_pairs = (producers + consumers).max(if may_grow { MAX_PAIRS } else { 0 });
        let has_start = self[place].initial > 0;
        if producers * consumers > most_pairs || (has_start && (consumers > 1 || keep.quasi_live)) {
            return false;
        }
        let Some((producers, consumers)) = self.sides(place) else { return false };
        if self.join_prompt(place, &producers, &consumers, may_grow) {
            self.remove_place(place, Rule::PostAgglomeration);
        } else if !has_start && let Some(rule) = self.join_patient(place, &producers, &consumers, may_grow) {
            self.remove_place(place, rule);
        } else {
            return false;
        }
        true
    }

    /// Whether agglomerating at a place may copy a transition with more than this many arcs.
    pub fn borders_wide(&self, place: PlaceId, arcs: usize) -> bool {
        self[place].degree.raising > 0
            && self[place].is_hidden()
            && self.users(place).take(MAX_PAIRS).any(|(user, _)| self[user].touches.len() > arcs)
    }

    /// The producers and consumers of a place, if it has both, and none is pinned or needs tokens that it leaves.
    fn sides(&self, place: PlaceId) -> Option<(Side, Side)> {
        let degree = self[place].degree;
        if degree.needing != degree.lowering || degree.needing == 0 || degree.raising == 0 {
            return None;
        }
        let (mut producers, mut consumers) = (Vec::new(), Vec::new());
        for (user, touch) in self.users(place) {
            if self[user].is_pinned || (touch.at_least > 0 && !only_takes(touch)) {
                return None;
            }
            let side = if touch.change > 0 { &mut producers } else { &mut consumers };
            side.push((user, touch.change.unsigned_abs()));
        }
        Some((producers, consumers))
    }

    fn all_other_touches(
        &self,
        transition: TransitionId,
        place: PlaceId,
        test: impl Fn(&Touch) -> bool,
    ) -> bool {
        self[transition].touches.iter().all(|touch| {
            self.charge(1);
            touch.place == place || test(touch)
        })
    }

    fn is_prompt(&self, consumer: TransitionId, place: PlaceId) -> bool {
        self.all_other_touches(consumer, place, |touch| !touch.tests() && self[touch.place].may_gain())
    }

    fn is_patient(&self, producer: TransitionId, place: PlaceId) -> bool {
        self.all_other_touches(producer, place, |touch| only_takes(touch) && self[touch.place].may_gain())
    }

    fn join_prompt(&mut self, place: PlaceId, producers: &Side, consumers: &Side, may_grow: bool) -> bool {
        let (first, taken) = consumers[0];
        let fits =
            |given: Tokens| if consumers.len() == 1 { given.is_multiple_of(taken) } else { given == taken };
        let start = (first, self[place].initial / taken);
        if (consumers.len() > 1 && self.goal.keep.branching)
            || !consumers.iter().all(|&(consumer, own)| own == taken && self.is_prompt(consumer, place))
            || !producers.iter().all(|&(_, given)| fits(given))
        {
            return false;
        }
        let Some(marking) = self.marking_after(start) else { return false };
        let pairs = producers.iter().flat_map(|&(producer, given)| {
            consumers.iter().map(move |&(consumer, _)| [(producer, 1), (consumer, given / taken)])
        });
        let is_joined = self.replace(&[&producers[..], consumers].concat(), pairs, 0, may_grow);
        if is_joined {
            self.start_with(start, marking);
        }
        is_joined
    }

    fn join_patient(
        &mut self,
        place: PlaceId,
        producers: &Side,
        consumers: &Side,
        may_grow: bool,
    ) -> Option<Rule> {
        let (given, keep) = (producers[0].1, self.goal.keep);
        let fits =
            |taken: Tokens| if producers.len() == 1 { taken.is_multiple_of(given) } else { taken == given };
        if (producers.len() > 1 && keep.every_transition())
            || !producers.iter().all(|&(producer, own)| own == given && self.is_patient(producer, place))
            || !consumers.iter().all(|&(_, taken)| fits(taken))
        {
            return None;
        }
        let has_no_rival = producers.iter().all(|&(producer, _)| {
            self[producer].touches.len() > 1
                && self.all_other_touches(producer, place, |touch| self[touch.place].degree.needing == 1)
        });
        let pairs = producers.iter().flat_map(|&(producer, _)| {
            consumers.iter().map(move |&(consumer, taken)| [(producer, taken / given), (consumer, 1)])
        });
        (has_no_rival || keep.only_markings()).then_some(())?;
        let rest = self.rest_of(producers.iter().map(|producer| producer.0));
        self.replace(&[&producers[..], consumers].concat(), pairs, 1, may_grow).then_some(())?;
        self.history.leave_out(rest);
        Some(if has_no_rival { Rule::PreAgglomeration } else { Rule::FreeAgglomeration })
    }

    /// Puts off the patient producers of a place with one consumer, which stays for the other tokens.
    pub fn agglomerate_partly(&mut self, place: PlaceId) {
        if !self.goal.keep.only_markings() || !self[place].is_hidden() || self[place].degree.needing != 1 {
            return;
        }
        let Some((mut producers, consumers)) = self.sides(place) else { return };
        let [(consumer, 1)] = consumers[..] else { return };
        producers.retain(|&(producer, given)| {
            let generation = self[producer].generation.max(self[consumer].generation);
            given == 1 && generation < MAX_GENERATION && self.is_patient(producer, place)
        });
        let pairs = producers.iter().map(|&(producer, _)| [(producer, 1), (consumer, 1)]);
        let first_new = self.transitions.len();
        if !producers.is_empty() && self.replace(&producers, pairs, 1, false) {
            self.transitions[first_new..].iter_mut().for_each(|new| new.generation += 1);
            self.note(Rule::PartialAgglomeration);
        }
    }

    /// Replaces transitions by pairs, unless that makes the net too large. Each pair stands for its part at `main`.
    fn replace(
        &mut self,
        old: &[(TransitionId, Tokens)],
        pairs: impl Iterator<Item = [Repeated; 2]>,
        main: usize,
        may_grow: bool,
    ) -> bool {
        let old_arcs: usize = old.iter().map(|&(transition, _)| self[transition].touches.len()).sum();
        let room = old_arcs + self.most_arcs - self.arc_count;
        let mut room = room.min(if may_grow { 4 * old_arcs } else { old_arcs + old_arcs / 4 });
        let mut new = Vec::new();
        for parts in pairs {
            let [first, second] = parts.map(|(transition, times)| (&self[transition].touches[..], times));
            self.charge(first.0.len() + second.0.len());
            match chain(first, second) {
                Some(touches) if touches.len() <= room && self.history.length(&parts) <= MAX_LENGTH => {
                    room -= touches.len();
                    new.push((parts, touches));
                }
                _ => return false,
            }
        }
        if self.transition_count + new.len() - old.len() > self.original.transitions().len() {
            return false;
        }
        old.iter().for_each(|&(transition, _)| self.remove_transition(transition));
        for (parts, touches) in new {
            self.compose(parts, touches, self[parts[main].0].original);
        }
        true
    }

    /// Fires the one consumer of a place that nothing fills, if no other transition can notice but by gaining.
    fn fire_initially(&mut self, place: PlaceId) -> bool {
        if self.goal.keep.quasi_live || self[place].degree.all != 1 {
            return false;
        }
        let Some((consumer, _)) = self.users(place).find(|(_, touch)| touch.change < 0) else { return false };
        let mut times = Tokens::MAX;
        self.charge(self[consumer].touches.len());
        for touch in &self[consumer].touches {
            let other = &self[touch.place];
            if only_takes(touch) && other.is_hidden() && other.degree.needing == 1 {
                times = times.min(other.initial / touch.at_least);
            } else if touch.tests() || !other.may_gain() {
                return false;
            }
        }
        match self.marking_after((consumer, times)) {
            Some(marking) if times > 0 && !self[consumer].is_pinned => {
                self.start_with((consumer, times), marking)
            }
            _ => return false,
        }
        true
    }

    /// The places that firings change in the initial marking, unless they are too many or give too much.
    fn marking_after(&self, (transition, times): Repeated) -> Option<Vec<(PlaceId, Tokens)>> {
        (self.history.length(&[(transition, times)]) <= MAX_LENGTH).then_some(())?;
        let after = |touch: &Touch| {
            let tokens = i128::from(self[touch.place].initial) + i128::from(touch.change) * i128::from(times);
            Some((touch.place, Tokens::try_from(tokens).ok().filter(|&tokens| tokens <= MAX_TOKENS)?))
        };
        self[transition].touches.iter().filter(|_| times > 0).map(after).collect()
    }

    fn start_with(&mut self, firings: Repeated, marking: Vec<(PlaceId, Tokens)>) {
        if firings.1 > 0 {
            self.history.start_with(firings);
            self.note(Rule::InitialFiring);
        }
        for (place, tokens) in marking {
            self[place].initial = tokens;
            self.queue(place);
        }
    }

    /// Removes a place that a transition without needs fills, along with hidden places only. Each consumer fires
    /// that transition first.
    fn supply(&mut self, place: PlaceId) -> bool {
        let is_source = |&(user, touch): &(TransitionId, &Touch)| {
            !touch.tests()
                && !self[user].is_pinned
                && self
                    .all_other_touches(user, place, |touch| !touch.tests() && self[touch.place].is_hidden())
        };
        let Some((source, given)) = self.users(place).take(MAX_PAIRS).find(is_source) else { return false };
        let given = given.change.unsigned_abs();
        let consumers = self.users_that(place, |touch| touch.at_least > 0);
        let pairs = consumers
            .iter()
            .map(|(consumer, touch)| [(source, touch.at_least.div_ceil(given)), (*consumer, 1)]);
        let old: Side = consumers.iter().map(|&(consumer, touch)| (consumer, touch.at_least)).collect();
        if old.iter().any(|&(consumer, _)| self[consumer].is_pinned) || !self.replace(&old, pairs, 1, true) {
            return false;
        }
        self.remove_place(place, Rule::SourceTransition);
        true
    }
}
