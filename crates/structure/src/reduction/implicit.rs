//! Implicit places, which never are the only reason that a transition is disabled.
//!
//! If no transition lowers `p − Σ wᵢ·qᵢ`, it stays at or above its initial value. So `p` has enough tokens for a
//! transition whose needs on the `qᵢ` make up the rest. The weights are found without linear programming: the
//! ratio to one other place, or a short search that answers each loss of the sum with one more place.

use netfold_model::net::Touch;
use netfold_model::{PlaceId, TransitionId};

use super::Rule;
use super::draft::{Draft, Halt};
use super::touches::{find, untouched};

/// How many arcs of one consumer are tried for a parallel place.
const MAX_CANDIDATES: usize = 48;
/// The search is among places with at most this many arcs, for at most this many steps.
const MAX_DEGREE: u32 = 24;
const MAX_STEPS: usize = 160;
/// A pass over the places ends after this many steps without a success.
const PATIENCE: usize = 100_000;
/// Larger weights and changes are left alone, so that no sum overflows.
const MAX_WEIGHT: i128 = 1 << 20;

impl Draft<'_, '_> {
    /// Removes a place that one other makes implicit.
    pub fn drop_if_parallel(&mut self, place: PlaceId) -> bool {
        if !self[place].is_plain() || self[place].view.is_fixed || self[place].degree.needing == 0 {
            return false;
        }
        let consumers = self.users(place).filter(|(_, touch)| touch.at_least > 0).take(3);
        let Some((consumer, own)) = consumers.min_by_key(|(user, _)| self[*user].touches.len()) else {
            return false;
        };
        let touches = &self[consumer].touches;
        let (before, after) = touches.split_at(touches.partition_point(|touch| touch.place < place));
        self.charge(touches.len().min(MAX_CANDIDATES));
        let mut candidates = after[1..].iter().chain(before).take(MAX_CANDIDATES);
        let Some(other) = candidates.find(|other| self.follows(own, other)).map(|other| other.place) else {
            return false;
        };
        if self[place].view.is_counted {
            let offset = i128::from(self[place].initial) - i128::from(self[other].initial);
            self.substitute(place, offset, Some(other));
        }
        self.remove_place(place, Rule::ParallelPlace);
        true
    }

    /// Whether the place of `own` is implicit, given the place of `other`, in the ratio of these two touches. A
    /// place that is counted must change just as the other does.
    fn follows(&self, own: &Touch, other: &Touch) -> bool {
        let (place, leader) = (&self[own.place], &self[other.place]);
        if other.at_least == 0
            || leader.degree.resetting > 0
            || leader.degree.raising > place.degree.raising
            || leader.degree.lowering < place.degree.lowering
        {
            return false;
        }
        let is_exact = place.view.is_counted;
        let ratio = if own.change < 0 && other.change < 0 && !is_exact {
            (-other.change, -own.change)
        } else {
            (1, 1)
        };
        let gap = |own: i128, other: i128| i128::from(ratio.0) * own - i128::from(ratio.1) * other;
        let slack = gap(place.initial.into(), leader.initial.into());
        let (mut raising, absent) = (0, untouched(other.place));
        let holds = self.users(own.place).all(|(user, own)| {
            let other = find(&self[user].touches, other.place).unwrap_or(&absent);
            raising += u32::from(other.change > 0);
            let drift = gap(own.change.into(), other.change.into());
            (drift == 0 || (drift > 0 && !is_exact))
                && (own.at_least == 0 || gap(own.at_least.into(), other.at_least.into()) <= slack)
        });
        holds
            && raising == leader.degree.raising
            && (!is_exact || leader.degree.lowering == place.degree.lowering)
    }

    /// Removes places that several others make implicit: those that are seen but not counted, or all.
    pub fn drop_implicit_places(&mut self, only_seen: bool) -> Result<(), Halt> {
        let (mut drifts, mut patience) = (vec![0; self.transitions.len()], PATIENCE);
        for place in self.place_ids() {
            let own = &self[place];
            if !own.is_present || own.is_searched || (only_seen && !own.view.is_seen()) {
                continue;
            }
            if own.is_plain() && !own.view.is_counted && own.degree.all <= MAX_DEGREE {
                let mut search = Search {
                    draft: self,
                    place,
                    drifts: &mut drifts,
                    losing: Vec::new(),
                    terms: Vec::new(),
                    steps: 0,
                };
                if search.succeeds() {
                    self.remove_place(place, Rule::ImplicitPlace);
                    patience = PATIENCE;
                } else if let Some(left) = patience.checked_sub(search.steps) {
                    patience = left;
                } else {
                    break;
                }
            }
            self[place].is_searched = true;
            self.checkpoint()?;
        }
        Ok(())
    }
}

/// A depth-first search for the terms that make one place implicit.
struct Search<'a, 'b, 'c> {
    draft: &'a Draft<'b, 'c>,
    place: PlaceId,
    /// What each transition does to the place less the terms. All zero between searches.
    drifts: &'a mut [i128],
    /// The transitions whose drift has been negative.
    losing: Vec<TransitionId>,
    terms: Vec<(PlaceId, i128)>,
    steps: usize,
}

impl Search<'_, '_, '_> {
    fn succeeds(&mut self) -> bool {
        let (draft, place) = (self.draft, self.place);
        let needs_another = |user: TransitionId| {
            draft[user].touches.iter().any(|touch| touch.at_least > 0 && touch.place != place)
        };
        draft.users(place).all(|(user, touch)| touch.at_least == 0 || needs_another(user))
            && self.with(place, 1, draft[place].initial.into())
    }

    /// Searches on with a place added to the sum, whose initial value is then `slack`.
    fn with(&mut self, place: PlaceId, weight: i128, slack: i128) -> bool {
        let (draft, known) = (self.draft, self.losing.len());
        for (user, touch) in draft.users(place) {
            self.drifts[user.index()] += weight * i128::from(touch.change);
            self.losing.extend((self.drifts[user.index()] < 0).then_some(user));
            self.steps += 1;
        }
        self.terms.push((place, weight));
        let succeeds = self.complete(slack);
        self.terms.pop();
        self.losing.truncate(known);
        draft
            .users(place)
            .for_each(|(user, touch)| self.drifts[user.index()] -= weight * i128::from(touch.change));
        succeeds
    }

    fn complete(&mut self, slack: i128) -> bool {
        let draft = self.draft;
        let Some(&loser) = self.losing.iter().find(|loser| self.drifts[loser.index()] < 0) else {
            return draft.users(self.place).all(|(user, own)| {
                let need = |place| find(&draft[user].touches, place).map_or(0, |touch| touch.at_least);
                let shortfall = self.terms.iter().map(|&(place, weight)| weight * i128::from(need(place)));
                own.at_least == 0 || shortfall.sum::<i128>() <= slack
            });
        };
        let loss = -self.drifts[loser.index()];
        draft[loser].touches.iter().take(MAX_CANDIDATES).filter(|touch| touch.change < 0).any(|touch| {
            let (other, taken) = (&draft[touch.place], -i128::from(touch.change));
            let weight = (loss + taken - 1) / taken;
            self.steps < MAX_STEPS
                && weight <= MAX_WEIGHT
                && weight * i128::from(other.initial) <= slack
                && other.degree.resetting == 0
                && other.degree.all <= MAX_DEGREE
                && self.terms.iter().all(|term| term.0 != touch.place)
                && self.with(touch.place, -weight, slack - weight * i128::from(other.initial))
        })
    }
}
