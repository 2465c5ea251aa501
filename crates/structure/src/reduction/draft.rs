//! The net while it is being reduced.
//!
//! Invariant: each place's [`Degree`] counts the touches of the present transitions, and its list of users holds
//! each of those once, among stale entries. No id is used twice: a new transition gets the next one. Capacities
//! are part of the touches.

use std::cell::Cell;
use std::ops::{Index, IndexMut};

use netfold_model::net::Touch;
use netfold_model::{Limit, Net, PlaceId, Query, Tokens, TransitionId};

use super::goal::{Goal, View};
use super::lift::{History, Repeated, Rest};
use super::touches::{find, untouched};
use super::{Known, Rule};
use crate::Effort;

/// The steps that a reduction may take for each node and arc, and besides.
const WORK_PER_ELEMENT: usize = 150;
const WORK_FOR_ANY_NET: usize = 200_000;

/// Why the rules stop before their fixpoint.
pub(super) enum Halt {
    /// The work is out of proportion to the net. What was reached is valid.
    Enough,
    Limit(Limit),
}

impl From<Limit> for Halt {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

/// How many transitions touch a place, and in which ways.
#[derive(Clone, Copy, Default)]
pub(super) struct Degree {
    pub all: u32,
    pub needing: u32,
    pub inhibited: u32,
    pub resetting: u32,
    pub raising: u32,
    pub lowering: u32,
}

impl Degree {
    fn count(&mut self, touch: &Touch, sign: i32) {
        let add =
            |counter: &mut u32, counts| *counter = counter.wrapping_add_signed(sign * i32::from(counts));
        add(&mut self.all, true);
        add(&mut self.needing, touch.at_least > 0);
        add(&mut self.inhibited, touch.is_inhibited());
        add(&mut self.resetting, touch.reset);
        add(&mut self.raising, touch.change > 0);
        add(&mut self.lowering, touch.lowers());
    }
}

#[derive(Default)]
pub(super) struct Place {
    pub is_present: bool,
    pub initial: Tokens,
    pub capacity: Option<Tokens>,
    pub bound: Option<Tokens>,
    pub degree: Degree,
    pub view: View,
    /// Whether the search for implicit places has seen it since its arcs changed.
    pub is_searched: bool,
    is_queued: bool,
    users: Vec<TransitionId>,
}

impl Place {
    /// Whether it has no inhibitor arc, reset arc or capacity that matters.
    pub fn is_plain(&self) -> bool {
        self.degree.inhibited == 0 && self.degree.resetting == 0
    }

    /// Whether it is plain, and nothing depends on it but the transitions that need its tokens.
    pub fn is_hidden(&self) -> bool {
        self.is_plain() && !self.view.is_seen()
    }

    /// Whether tokens may come early or leave late without harm.
    pub fn may_gain(&self) -> bool {
        self.is_plain() && !self.view.wants_fewer
    }

    /// The fewest and the most tokens that it can hold, as far as its arcs and its bound tell.
    pub fn range(&self) -> (Tokens, Option<Tokens>) {
        let fewest = if self.degree.lowering == 0 { self.initial } else { 0 };
        (fewest, if self.degree.raising == 0 { Some(self.initial) } else { self.bound })
    }
}

#[derive(Default)]
pub(super) struct Transition {
    pub is_present: bool,
    pub touches: Vec<Touch>,
    /// Whether priorities or a query name it, so that it goes only if it is dead.
    pub is_pinned: bool,
    /// The original transition that is dead wherever this one is.
    pub original: TransitionId,
    /// How many partial agglomerations made it.
    pub generation: u8,
    is_queued: bool,
}

pub(super) struct Draft<'a, 'b> {
    pub original: &'a Net,
    pub places: Vec<Place>,
    pub transitions: Vec<Transition>,
    pub transition_count: usize,
    pub arc_count: usize,
    /// The arcs of the original, which the draft never passes.
    pub most_arcs: usize,
    pub goal: Goal,
    pub history: History,
    pub uses: [usize; Rule::COUNT],
    pub effort: &'a mut Effort<'b>,
    queued_places: Vec<PlaceId>,
    /// Transitions that lost an arc, so that their places deserve another look.
    queued_transitions: Vec<TransitionId>,
    recent_work: Cell<usize>,
    work_left: usize,
}

impl<'a, 'b> Draft<'a, 'b> {
    pub fn new(
        net: &'a Net,
        queries: &[Query],
        known: &Known,
        effort: &'a mut Effort<'b>,
    ) -> Result<Self, Limit> {
        let place = |place: &netfold_model::net::Place| Place {
            is_present: true,
            initial: place.initial,
            capacity: place.capacity,
            bound: place.capacity,
            is_queued: true,
            ..Place::default()
        };
        let mut draft = Self {
            original: net,
            places: net.places().iter().map(place).collect(),
            transitions: Vec::with_capacity(net.transitions().len()),
            transition_count: 0,
            arc_count: 0,
            most_arcs: 0,
            goal: Goal::new(net, queries),
            history: History::new(net),
            uses: [0; Rule::COUNT],
            effort,
            queued_places: net.place_ids().collect(),
            queued_transitions: Vec::new(),
            recent_work: Cell::new(0),
            work_left: 0,
        };
        for transition in net.transition_ids() {
            draft.insert(net.touches(transition), transition);
            draft.effort.spend(draft.recent_work.take())?;
        }
        draft.most_arcs = draft.arc_count;
        draft.work_left = WORK_FOR_ANY_NET + WORK_PER_ELEMENT * draft.size();
        for &(place, bound) in &known.bounds {
            draft[place].bound = Some(draft[place].bound.map_or(bound, |other| other.min(bound)));
        }
        for &transition in &known.dead {
            if draft[transition].is_present {
                draft.remove_dead(transition, Rule::DeadTransition);
            }
        }
        Ok(draft)
    }

    pub fn size(&self) -> usize {
        self.places.len() + self.transitions.len() + self.arc_count
    }

    pub fn changes(&self) -> usize {
        self.uses.iter().sum()
    }

    pub fn note(&mut self, rule: Rule) {
        self.uses[rule as usize] += 1;
    }

    pub fn charge(&self, steps: usize) {
        self.recent_work.set(self.recent_work.get() + steps);
    }

    /// Says whether the work may go on. Call it only between two uses of a rule.
    pub fn checkpoint(&mut self) -> Result<(), Halt> {
        let steps = self.recent_work.take() + 1;
        self.effort.spend(steps)?;
        self.work_left = self.work_left.checked_sub(steps).ok_or(Halt::Enough)?;
        Ok(())
    }

    /// Every place's id, present or not.
    pub fn place_ids(&self) -> impl Iterator<Item = PlaceId> + use<> {
        PlaceId::all(self.places.len())
    }

    /// The present transitions.
    pub fn present(&self) -> impl Iterator<Item = (TransitionId, &Transition)> {
        self.charge(self.transitions.len() / 4 + self.arc_count);
        TransitionId::all(self.transitions.len()).zip(&self.transitions).filter(|(_, own)| own.is_present)
    }

    /// The transitions that touch a place, and how.
    pub fn users(&self, place: PlaceId) -> impl Iterator<Item = (TransitionId, &Touch)> {
        self[place].users.iter().filter_map(move |&user| {
            self.charge(1);
            Some((user, find(&self[user].touches, place)?))
        })
    }

    /// The transitions that touch a place in a certain way.
    pub fn users_that(&self, place: PlaceId, test: impl Fn(&Touch) -> bool) -> Vec<(TransitionId, Touch)> {
        self.users(place).filter(|(_, touch)| test(touch)).map(|(user, touch)| (user, *touch)).collect()
    }

    /// Whether a transition changes a place that is seen.
    pub fn is_visible(&self, transition: TransitionId) -> bool {
        self[transition].touches.iter().any(|touch| touch.writes() && self[touch.place].view.is_seen())
    }

    /// Applies a rule to each place whose surroundings changed, until there is none.
    pub fn visit_places(&mut self, mut rule: impl FnMut(&mut Self, PlaceId)) -> Result<(), Halt> {
        loop {
            for transition in std::mem::take(&mut self.queued_transitions) {
                self[transition].is_queued = false;
                self.charge(self[transition].touches.len());
                for at in 0..self[transition].touches.len() {
                    self.queue(self[transition].touches[at].place);
                }
            }
            if self.queued_places.is_empty() {
                return Ok(());
            }
            for place in std::mem::take(&mut self.queued_places) {
                let own = &mut self.places[place.index()];
                own.is_queued = false;
                if own.users.len() > 2 * own.degree.all as usize {
                    own.users.retain(|user| find(&self.transitions[user.index()].touches, place).is_some());
                }
                if own.is_present {
                    rule(self, place);
                }
                self.checkpoint()?;
            }
        }
    }

    pub fn queue(&mut self, place: PlaceId) {
        self[place].is_searched = false;
        if !std::mem::replace(&mut self[place].is_queued, true) {
            self.queued_places.push(place);
        }
    }

    /// Adds the transition that fires `parts` in a row.
    pub fn compose(
        &mut self,
        parts: [Repeated; 2],
        touches: Vec<Touch>,
        original: TransitionId,
    ) -> TransitionId {
        self.history.compose(parts);
        let composite = self.insert(touches, original);
        self[composite].generation = self[parts[0].0].generation.max(self[parts[1].0].generation);
        composite
    }

    fn insert(&mut self, touches: Vec<Touch>, original: TransitionId) -> TransitionId {
        let transition = TransitionId::new(self.transitions.len());
        touches.iter().for_each(|touch| self[touch.place].users.push(transition));
        self.transitions.push(Transition { is_present: true, original, ..Transition::default() });
        self.transition_count += 1;
        self.set_touches(transition, touches);
        transition
    }

    /// Replaces all the touches of a transition that is among the users of their places.
    pub fn set_touches(&mut self, transition: TransitionId, touches: Vec<Touch>) {
        let old = std::mem::take(&mut self[transition].touches);
        for (touches, sign) in [(&old, -1), (&touches, 1)] {
            self.charge(touches.len());
            for touch in touches {
                self[touch.place].degree.count(touch, sign);
                self.queue(touch.place);
            }
        }
        self.arc_count = self.arc_count + touches.len() - old.len();
        self[transition].touches = touches;
    }

    /// Replaces the touch that a transition has on one place.
    pub fn set_touch(&mut self, transition: TransitionId, touch: Touch) {
        let (own, place) = (&mut self.transitions[transition.index()], touch.place);
        let at = own.touches.partition_point(|other| other.place < place);
        let degree = &mut self.places[place.index()].degree;
        degree.count(&std::mem::replace(&mut own.touches[at], touch), -1);
        if touch == untouched(place) {
            own.touches.remove(at);
            self.arc_count -= 1;
        } else {
            degree.count(&touch, 1);
        }
        if !std::mem::replace(&mut own.is_queued, true) {
            self.queued_transitions.push(transition);
        }
        self.charge(1 + self[transition].touches.len() / 32);
        self.queue(place);
    }

    pub fn set_users(&mut self, place: PlaceId, users: Vec<TransitionId>) {
        self[place].users = users;
    }

    pub fn remove_transition(&mut self, transition: TransitionId) {
        self.set_touches(transition, Vec::new());
        self[transition].is_present = false;
        self.transition_count -= 1;
    }

    /// What a lifted run to a dead marking must know of transitions that are about to go.
    pub fn rest_of(&self, transitions: impl Iterator<Item = TransitionId>) -> Rest {
        let needed = transitions.filter(|_| self.goal.keep.dead_ends);
        needed.map(|transition| (transition, self[transition].touches.clone())).collect()
    }

    /// Removes a transition that never fires.
    pub fn remove_dead(&mut self, transition: TransitionId, rule: Rule) {
        self.goal.refute_liveness(self[transition].original, true);
        self.remove_transition(transition);
        self.note(rule);
    }

    /// Removes every arc of a place.
    fn isolate(&mut self, place: PlaceId) {
        for user in std::mem::take(&mut self[place].users) {
            if find(&self[user].touches, place).is_some() {
                self.set_touch(user, untouched(place));
            }
        }
    }

    pub fn remove_place(&mut self, place: PlaceId, rule: Rule) {
        self.isolate(place);
        self[place].is_present = false;
        self.note(rule);
    }
}

impl Index<PlaceId> for Draft<'_, '_> {
    type Output = Place;

    fn index(&self, place: PlaceId) -> &Place {
        &self.places[place.index()]
    }
}

impl IndexMut<PlaceId> for Draft<'_, '_> {
    fn index_mut(&mut self, place: PlaceId) -> &mut Place {
        &mut self.places[place.index()]
    }
}

impl Index<TransitionId> for Draft<'_, '_> {
    type Output = Transition;

    fn index(&self, transition: TransitionId) -> &Transition {
        &self.transitions[transition.index()]
    }
}

impl IndexMut<TransitionId> for Draft<'_, '_> {
    fn index_mut(&mut self, transition: TransitionId) -> &mut Transition {
        &mut self.transitions[transition.index()]
    }
}
