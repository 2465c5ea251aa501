//! Random and guided walks that look for markings, for many questions at once.
//!
//! Every step serves all open questions, and most walks lean towards one of them: by potency, which is how far a
//! transition moves that question's comparisons the right way, by relaxed plans, or by the firing counts that a
//! solution of the state equation suggests. See Thierry-Mieg, "Structural reductions revisited".

mod circuit;
mod manner;
mod planner;
mod wishes;

use std::sync::Arc;

use fastrand::Rng;
use foldhash::HashMap;
use netfold_model::net::Touch;
use netfold_model::{Budget, Formula, Limit, Linear, PlaceId, Tokens, Trace, TransitionId};

use crate::{Observer, Rules, Walker};
use circuit::{Circuit, GateId, Kind, Start};
use manner::{Guide, Manner};
use planner::Planner;
use wishes::{Scene, Wishes};

/// No walk has more steps, since its run must be kept and replayed.
const LONGEST: usize = 1 << 22;

/// Nor more than one for so many bytes of the memory limit, of which cutting out its cycles takes a part.
const MEMORY_FOR_A_STEP: u64 = 1024;

/// A walk that keeps nearing its quarry goes on, up to this many times its drawn length.
const STAMINA: usize = 64;

/// The work, in steps, between two looks at the budget.
const POLL: usize = 512;

/// What a walk looks for.
#[derive(Clone, Debug)]
pub enum Quarry {
    /// A marking that satisfies a propositional formula.
    Marking(Formula),
    /// Ever greater values of a sum.
    Peak(Linear),
}

struct Track {
    root: GateId,
    is_peak: bool,
    /// The best value so far, which is 0 for a marking.
    best: Option<i128>,
    /// A walk, and how many of its steps lead to that value.
    walk: Arc<[TransitionId]>,
    length: usize,
}

/// Walks on one net, and what they have found.
pub struct Hunt<'a> {
    walker: Walker<'a>,
    touches: Vec<Vec<Touch>>,
    circuit: Circuit,
    wishes: Wishes,
    planner: Option<Planner>,
    tracks: Vec<Track>,
    is_open: Vec<bool>,
    open: Vec<usize>,
    random: Rng,
    walks: u64,
    /// Of the current walk: its steps, each transition's firings, the work done, and the quarries improved.
    steps: Vec<TransitionId>,
    firings: Vec<u32>,
    work: usize,
    improved: Vec<usize>,
    next_poll: usize,
}

impl<'a> Hunt<'a> {
    /// A hunt that has seen the initial marking only.
    pub fn new(rules: &'a Rules<'a>, quarries: &[Quarry], seed: u64) -> Self {
        let (net, walker) = (rules.net(), Walker::new(rules));
        let mut circuit = Circuit::new(net.places().len(), net.transitions().len());
        let start = Start { walker: &walker, has_levels: rules.levels() > 1 };
        let track = |(quarry, at): (&Quarry, u32)| {
            let (root, best) = match quarry {
                Quarry::Marking(target) => {
                    let root = circuit.add(target, true, at, &start);
                    (root, circuit.holds(root).then_some(0))
                }
                Quarry::Peak(sum) => {
                    let initial = sum.value(|place| net[place].initial);
                    (circuit.add_gate(Kind::Sum(sum.clone()), initial + 1, at, &start), Some(initial))
                }
            };
            Track { root, is_peak: matches!(quarry, Quarry::Peak(_)), best, walk: Arc::default(), length: 0 }
        };
        let tracks: Vec<_> = quarries.iter().zip(0..).map(track).collect();
        Self {
            touches: net.all_touches(),
            wishes: Wishes::new(net.places().len()),
            planner: None,
            is_open: tracks.iter().map(|track| track.is_peak || track.best.is_none()).collect(),
            open: (0..tracks.len()).collect(),
            random: Rng::with_seed(seed),
            walks: 0,
            steps: Vec::new(),
            firings: vec![0; net.transitions().len()],
            work: 0,
            next_poll: 0,
            improved: Vec::new(),
            walker,
            circuit,
            tracks,
        }
    }

    /// The greatest value that a quarry has had, which is 0 for a marking that was found.
    pub fn best(&self, quarry: usize) -> Option<i128> {
        self.tracks[quarry].best
    }

    /// The run to that value, without its cycles.
    pub fn run(&self, quarry: usize) -> Option<Trace> {
        let track = &self.tracks[quarry];
        let steps = track.best.map(|_| &track.walk[..track.length])?;
        let mut walker = self.walker.clone();
        walker.restart();
        let mut fingerprint = Fingerprint::default();
        let passed =
            steps.iter().map(|&transition| walker.fire(transition, &mut fingerprint).map(|()| fingerprint.0));
        let passed: Vec<_> = [Ok(0)].into_iter().chain(passed).collect::<Result<_, _>>().ok()?;
        let last_visit: HashMap<_, _> = passed.iter().zip(0..).collect();
        let kept =
            std::iter::successors(Some(last_visit[&0]), |&at: &usize| Some(last_visit[passed.get(at + 1)?]));
        Some(kept.map_while(|at| steps.get(at).copied()).collect())
    }

    /// Stops looking for a quarry.
    pub fn close(&mut self, quarry: usize) {
        self.is_open[quarry] = false;
    }

    /// The quarries that are still looked for.
    pub fn open(&mut self) -> &[usize] {
        let before = self.open.len();
        self.open.retain(|&quarry| self.is_open[quarry]);
        if self.open.len() < before {
            self.circuit.keep(&self.is_open);
        }
        &self.open
    }

    /// One walk. Gives the quarries that it found or raised.
    pub fn walk(&mut self, budget: &Budget) -> Result<&[usize], Limit> {
        self.walks += 1;
        // Short walks give short traces, so long ones come later and more rarely.
        let length = (64 + self.touches.len() / 4) << self.walks.trailing_zeros().min(16);
        self.open();
        let (manner, focus) = (Manner::random(&mut self.random), self.random.choice(&self.open).copied());
        budget.check()?;
        self.session(|hunt| focus.map_or(Ok(()), |focus| hunt.roam(focus, &manner, length, budget)))
    }

    /// One walk that fires each group of transitions no more often than its count, for as long as it can, and then
    /// makes for a quarry. Gives the quarries that it found or raised.
    pub fn follow(
        &mut self,
        quarry: usize,
        counts: &[(Vec<TransitionId>, u64)],
        budget: &Budget,
    ) -> Result<&[usize], Limit> {
        let mut group_of = vec![counts.len(); self.touches.len()];
        for (group, (members, _)) in counts.iter().enumerate() {
            members.iter().for_each(|member| group_of[member.index()] = group);
        }
        let mut left: Vec<_> = counts.iter().map(|group| group.1).chain([0]).collect();
        let manner = Manner::random(&mut self.random);
        budget.check()?;
        self.session(|hunt| {
            while let Some(next) = hunt.pick_among(|t| left[group_of[t.index()]], &manner) {
                left[group_of[next.index()]] -= 1;
                if !hunt.fire(next, budget)? {
                    return Ok(());
                }
            }
            hunt.roam(quarry, &manner, 64, budget)
        })
    }

    /// One walk along a given run, as far as it can be fired. Gives the quarries that it found or raised.
    pub fn retrace(&mut self, run: &[TransitionId], budget: &Budget) -> Result<&[usize], Limit> {
        self.session(|hunt| {
            for &next in run {
                if !hunt.walker.can_fire(next) || !hunt.fire(next, budget)? {
                    break;
                }
            }
            Ok(())
        })
    }

    /// Starts at the initial marking, and keeps the steps for what is found, even if the budget ends.
    fn session(&mut self, walk: impl FnOnce(&mut Self) -> Result<(), Limit>) -> Result<&[usize], Limit> {
        self.walker.restart();
        self.circuit.restart();
        self.steps.drain(..).for_each(|step| self.firings[step.index()] = 0);
        self.improved.clear();
        let ended = walk(self);
        self.improved.sort_unstable();
        self.improved.dedup();
        if let Some(length) = self.improved.iter().map(|&quarry| self.tracks[quarry].length).max() {
            let walk: Arc<[_]> = self.steps[..length].into();
            self.improved.iter().for_each(|&quarry| self.tracks[quarry].walk = walk.clone());
        }
        if self.improved.is_empty() { ended.map(|()| &[][..]) } else { Ok(&self.improved) }
    }

    fn roam(&mut self, focus: usize, manner: &Manner, length: usize, budget: &Budget) -> Result<(), Limit> {
        let (root, mut nearest) = (self.tracks[focus].root, i128::MAX);
        let (mut end, last_end) = (self.work + length, self.work + STAMINA * length);
        self.wishes.clear();
        while self.work < end && self.is_open[focus] {
            let distance = self.circuit.distance(root) - self.tracks[focus].best.unwrap_or(0);
            if distance < nearest {
                (nearest, end) = (distance, last_end.min(self.work + length));
            }
            // Wishes are renewed as often as a tenth of the time allows.
            let mut stretch = if manner.guide == Guide::None { length } else { 4 + self.wish(root, manner) };
            if manner.guide == Guide::Plans {
                let before = self.steps.len();
                if !self.fire_plan(manner, budget)? {
                    return Ok(());
                }
                let is_stuck = self.steps.len() == before || self.random.u8(..16) == 0;
                stretch = if is_stuck { 1 << self.random.u32(..5) } else { 0 };
            }
            for _ in 0..stretch {
                let Some(next) = self.pick(manner) else { return Ok(()) };
                if !self.fire(next, budget)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn wish(&mut self, root: GateId, manner: &Manner) -> usize {
        self.wishes.clear();
        let Self { circuit, walker, touches, .. } = self;
        self.wishes.add(root, &Scene { circuit, walker, touches, salt: manner.salt })
    }

    /// Fires what it can of a relaxed plan. False if the walk must end.
    fn fire_plan(&mut self, manner: &Manner, budget: &Budget) -> Result<bool, Limit> {
        let Self { walker, touches, wishes, random, .. } = self;
        let planner = self.planner.get_or_insert_with(|| Planner::new(walker.tokens().len(), touches));
        let plan = planner.plan(wishes, random.u8(..4) == 0, walker, touches, random);
        let work = planner.work() / 4;
        self.spend(work, budget)?;
        for transition in plan {
            for _ in 0..if manner.insists { 256 } else { 1 } {
                if !self.walker.can_fire(transition) {
                    break;
                }
                if !self.fire(transition, budget)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn again(&mut self, manner: &Manner) -> Option<TransitionId> {
        let last = self.steps.last().copied();
        last.filter(|&last| manner.insists && self.walker.can_fire(last) && self.random.u8(..) != 0)
    }

    #[inline]
    fn pick(&mut self, manner: &Manner) -> Option<TransitionId> {
        if let Some(again) = self.again(manner) {
            return Some(again);
        }
        let fireable = self.walker.fireable();
        let draws = (manner.draws as usize).min(2 * fireable.len());
        if draws <= 1 || fireable.len() == 1 {
            return self.random.choice(fireable).copied();
        }
        self.work += draws / 8;
        let score = |&position: &usize| {
            let transition = fireable[position];
            let potency = match manner.guide {
                Guide::None => 0,
                _ => self.wishes.potency(&self.touches[transition.index()]),
            };
            (potency, manner.liking(transition, position, self.firings[transition.index()]))
        };
        let best = (0..draws).map(|_| self.random.usize(..fireable.len())).max_by_key(score)?;
        Some(fireable[best])
    }

    /// Where few fireable transitions have firings left, drawing would miss them.
    fn pick_among(&mut self, left: impl Fn(TransitionId) -> u64, manner: &Manner) -> Option<TransitionId> {
        if let Some(again) = self.again(manner).filter(|&again| left(again) > 0) {
            return Some(again);
        }
        let fireable = self.walker.fireable();
        self.work += fireable.len() / 32;
        let allowed = fireable.iter().enumerate().filter(|&(_, &transition)| left(transition) > 0);
        let best = allowed.max_by_key(|&(position, &transition)| {
            // Those with the most firings left tend to be on cycles, which must be gone round before they are left.
            let urgency = if manner.guide == Guide::Potency { left(transition) } else { 0 };
            (
                urgency,
                manner.liking(transition, position, self.firings[transition.index()]),
                self.random.u32(..),
            )
        });
        best.map(|(_, &transition)| transition)
    }

    /// Fires, and notes what is found. False if the walk must end.
    #[inline]
    fn fire(&mut self, transition: TransitionId, budget: &Budget) -> Result<bool, Limit> {
        if self.walker.fire(transition, &mut self.circuit).is_err() {
            return Ok(false);
        }
        self.steps.push(transition);
        self.firings[transition.index()] += 1;
        self.circuit.poll(&self.walker);
        while let Some(quarry) = self.circuit.hits.pop() {
            let (quarry, track) = (quarry as usize, &mut self.tracks[quarry as usize]);
            if self.is_open[quarry] && self.circuit.holds(track.root) {
                track.best = Some(track.best.map_or(0, |best| best + self.circuit.raise(track.root)));
                track.length = self.steps.len();
                self.is_open[quarry] = track.is_peak;
                self.improved.extend((self.improved.last() != Some(&quarry)).then_some(quarry));
            }
        }
        self.spend(1, budget)?;
        let steps = self.steps.len();
        Ok(!steps.is_multiple_of(1 << 14)
            || (steps < LONGEST && steps as u64 * MEMORY_FOR_A_STEP < budget.memory_limit()))
    }

    #[inline]
    fn spend(&mut self, work: usize, budget: &Budget) -> Result<(), Limit> {
        self.work += work;
        if self.work < self.next_poll {
            return Ok(());
        }
        self.next_poll = self.work + POLL;
        budget.check()
    }
}

/// A hash of the marking, relative to the initial one. A collision could only make a run fail its replay.
#[derive(Default)]
struct Fingerprint(u128);

impl Observer for Fingerprint {
    fn tokens(&mut self, place: PlaceId, before: Tokens, after: Tokens) {
        let key = fastrand::Rng::with_seed(place.0.into()).u128(..) | 1;
        self.0 = self.0.wrapping_add(key.wrapping_mul(u128::from(after).wrapping_sub(before.into())));
    }
}
