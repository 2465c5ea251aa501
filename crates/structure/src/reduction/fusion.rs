//! Fusing hidden places into one that holds their sum, and finding again which of them a run's tokens are on.
//!
//! On a *free cycle* single tokens move among the places at will, so a run fetches those that it needs. The moves
//! stay as loops, which keeps the runs that go round for ever. *Equivalent* places have consumers that take one
//! token and are otherwise alike, so a run fires the twin whose place has a token.

use std::collections::VecDeque;

use foldhash::{HashMap, HashMapExt};
use netfold_model::net::Touch;
use netfold_model::{MAX_TOKENS, PlaceId, Tokens, TransitionId};

use super::Rule;
use super::draft::{Draft, Halt};
use super::touches::{as_move, find, merged};
use super::transitions::{hash_of, hash_of_all};

/// How a fused place comes by a token that another of its group holds.
#[derive(Clone, Debug)]
enum Supply {
    /// The moves into it, with the places that they come from.
    Moves(Vec<(TransitionId, PlaceId)>),
    /// Its consumers. Twins are at the same position throughout the group.
    Twins(Vec<TransitionId>),
}

type Group = Vec<(PlaceId, Supply)>;

/// Groups of places that were fused at one time.
#[derive(Clone, Debug, Default)]
pub(super) struct Fusion {
    groups: Vec<Group>,
    /// The group of each member, and its position there.
    members: HashMap<PlaceId, (usize, usize)>,
    /// What each transition did to the members.
    touches: HashMap<TransitionId, Vec<Touch>>,
    pub initial: Tally,
}

/// The tokens of each member of each group.
pub(super) type Tally = Vec<Vec<i128>>;

impl Fusion {
    /// Each member, with the place that holds its group's sum.
    pub fn sums(&self) -> impl Iterator<Item = (PlaceId, PlaceId)> {
        self.groups.iter().flat_map(|group| group.iter().map(|member| (member.0, group[0].0)))
    }

    /// Adds to `run` the steps before the fusion that a step after it stands for. `None` past `most` steps.
    pub fn fire(
        &self,
        mut step: TransitionId,
        tally: &mut Tally,
        run: &mut Vec<TransitionId>,
        most: usize,
    ) -> Option<()> {
        let touches = |step| self.touches.get(&step).map_or(&[][..], Vec::as_slice);
        let tokens = |tally: &Tally, place| {
            let (group, at) = self.members[&place];
            tally[group][at]
        };
        while let Some(lack) = touches(step).iter().find(|own| tokens(tally, own.place) < own.at_least.into())
        {
            let (group, at) = self.members[&lack.place];
            if let Supply::Twins(consumers) = &self.groups[group][at].1 {
                let holder = tally[group].iter().position(|&tokens| tokens > 0)?;
                let Supply::Twins(twins) = &self.groups[group][holder].1 else { return None };
                step = twins[consumers.iter().position(|&consumer| consumer == step)?];
            } else {
                let need = |place| find(touches(step), place).map_or(0, |touch| touch.at_least);
                let from = self.fetch(lack.place, |place| tokens(tally, place) > need(place).into(), run)?;
                tally[group][self.members[&from].1] -= 1;
                tally[group][at] += 1;
                (run.len() <= most).then_some(())?;
            }
        }
        for touch in touches(step) {
            let (group, at) = self.members[&touch.place];
            tally[group][at] += i128::from(touch.change);
        }
        run.push(step);
        (run.len() <= most).then_some(())
    }

    /// Adds the moves from the nearest place that can spare a token, and gives that place.
    fn fetch(
        &self,
        goal: PlaceId,
        can_spare: impl Fn(PlaceId) -> bool,
        run: &mut Vec<TransitionId>,
    ) -> Option<PlaceId> {
        let (mut onward, mut pending) = (HashMap::new(), VecDeque::from([goal]));
        let source = loop {
            let place = pending.pop_front()?;
            if can_spare(place) {
                break place;
            }
            let (group, at) = self.members[&place];
            let Supply::Moves(moves) = &self.groups[group][at].1 else { return None };
            for &(transition, from) in moves {
                onward.entry(from).or_insert_with(|| {
                    pending.push_back(from);
                    (transition, place)
                });
            }
        };
        let mut place = source;
        while place != goal {
            run.push(onward[&place].0);
            place = onward[&place].1;
        }
        Some(source)
    }
}

impl Draft<'_, '_> {
    pub fn fuse_free_cycles(&mut self) -> Result<(), Halt> {
        if self.goal.keep.steps {
            return Ok(());
        }
        let mut entering = vec![Vec::new(); self.places.len()];
        for (transition, own) in self.present().filter(|(_, own)| !own.is_pinned) {
            if let Some((from, to)) = as_move(&own.touches)
                && self[from].is_hidden()
                && self[to].is_hidden()
            {
                entering[to.index()].push((transition, from));
            }
        }
        let cycles =
            self.components(entering.len(), |to| entering[to as usize].iter().map(|(_, from)| from.0))?;
        let member = |&place: &u32| {
            let inner =
                entering[place as usize].iter().filter(|(_, from)| cycles.of(from.0) == cycles.of(place));
            (PlaceId(place), Supply::Moves(inner.copied().collect()))
        };
        let groups =
            (0..cycles.count()).map(|cycle| cycles.members(cycle)).filter(|members| members.len() > 1);
        self.fuse(groups.map(|members| members.iter().map(member).collect()).collect(), Rule::FreeCycle);
        Ok(())
    }

    pub fn fuse_equivalent_places(&mut self) {
        if self.goal.keep.every_transition() {
            return;
        }
        let mut hashes = vec![0; self.transitions.len()];
        let mut futures: Vec<_> = self
            .places
            .iter()
            .map(|own| (own.is_hidden() && own.degree.needing > 0).then_some(0u64))
            .collect();
        // A consumer, as if the place had no name.
        let anonymous = |hash: u64, touch: &Touch| {
            let own = hash_of(&Touch { place: PlaceId(u32::MAX), ..*touch });
            let hash = hash.wrapping_sub(hash_of(touch)).wrapping_add(own);
            (hash ^ (hash >> 29)).wrapping_mul(hash | 1)
        };
        for (transition, own) in self.present() {
            let hash = hash_of_all(&own.touches);
            hashes[transition.index()] = hash;
            for touch in own.touches.iter().filter(|touch| touch.at_least > 0) {
                let future = &mut futures[touch.place.index()];
                *future = (future.filter(|_| touch.at_least == 1 && !own.is_pinned))
                    .map(|future| future.wrapping_add(anonymous(hash, touch)));
            }
        }
        let mut alike: Vec<_> =
            self.place_ids().zip(futures).filter_map(|(place, future)| Some((future?, place))).collect();
        alike.sort_unstable();
        let consumers = |place| {
            let mut consumers = self.users_that(place, |touch| touch.at_least > 0);
            consumers.sort_by_cached_key(|(user, touch)| anonymous(hashes[user.index()], touch));
            consumers
        };
        let mut groups = Vec::new();
        for same in alike.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() > 1) {
            let first = consumers(same[0].1);
            let members = same.iter().map(|&(_, place)| (place, consumers(place))).filter(|(_, own)| {
                own.len() == first.len() && own.iter().zip(&first).all(|(a, b)| self.are_twins(a, b))
            });
            let twins =
                |own: Vec<(TransitionId, Touch)>| Supply::Twins(own.iter().map(|user| user.0).collect());
            groups.push(members.map(|(place, own)| (place, twins(own))).collect());
        }
        self.fuse(groups, Rule::EquivalentPlaces);
    }

    /// Whether two transitions are alike but for the places of these touches.
    fn are_twins(&self, one: &(TransitionId, Touch), other: &(TransitionId, Touch)) -> bool {
        let rest = |&(user, own): &(TransitionId, Touch)| {
            self[user].touches.iter().filter(move |touch| touch.place != own.place)
        };
        self.charge(self[one.0].touches.len());
        one.1.change == other.1.change && rest(one).eq(rest(other))
    }

    fn fuse(&mut self, mut groups: Vec<Group>, rule: Rule) {
        groups.retain(|group| {
            let most = MAX_TOKENS / 2 / group.len() as Tokens;
            let is_small = |place: PlaceId| {
                self[place].initial <= most
                    && self
                        .users(place)
                        .all(|(_, touch)| touch.at_least.max(touch.change.unsigned_abs()) <= most)
            };
            group.len() > 1 && group.iter().all(|member| is_small(member.0))
        });
        if groups.is_empty() {
            return;
        }
        let mut fusion = Fusion::default();
        let (mut sums, mut changed): (Vec<_>, _) = (self.place_ids().collect(), Vec::new());
        for (number, group) in groups.iter().enumerate() {
            let (sum, mut users) = (group[0].0, Vec::new());
            fusion.initial.push(group.iter().map(|member| self[member.0].initial.into()).collect());
            for (at, &(place, _)) in group.iter().enumerate() {
                fusion.members.insert(place, (number, at));
                sums[place.index()] = sum;
                users.extend(self.users(place).map(|(user, _)| user));
            }
            users.sort_unstable();
            users.dedup();
            changed.extend(&users);
            self.set_users(sum, users);
            self[sum].initial = group.iter().map(|member| self[member.0].initial).sum();
            (self[sum].bound, self[sum].capacity) = (None, None);
        }
        changed.sort_unstable();
        changed.dedup();
        for transition in changed {
            let touches: &Vec<Touch> = &self.transitions[TransitionId::index(transition)].touches;
            let on_members = touches.iter().filter(|touch| fusion.members.contains_key(&touch.place));
            fusion.touches.insert(transition, on_members.copied().collect());
            self.set_touches(transition, merged(touches, |place| sums[place.index()]));
        }
        for member in groups.iter().flat_map(|group| &group[1..]) {
            self.remove_place(member.0, rule);
        }
        self.history.fuse(Fusion { groups, ..fusion });
    }
}
