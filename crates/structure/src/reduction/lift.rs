//! The way back: from a run of the reduced net to one of the original.
//!
//! Most rules need nothing, since they only remove. A new transition is two older ones, each repeated. Fusions
//! depend on the marking, so they are undone one by one, the latest first. A run to a dead marking also
//! fires, rule by rule, what was put off or left out.

use foldhash::HashMap;
use netfold_model::net::Touch;
use netfold_model::{Ending, Net, PlaceId, Semantics, Trace, TransitionId};

use super::fusion::{Fusion, Tally};

/// The most steps of a lifted run.
const MAX_STEPS: usize = 1 << 23;

/// A transition, and how often it fires in a row.
pub(super) type Repeated = (TransitionId, u64);

type Run = Vec<TransitionId>;

/// Transitions that one rule took away although they may be enabled where the rest of the net is dead.
pub(super) type Rest = Vec<(TransitionId, Vec<Touch>)>;

/// How long the lists of the history were at a fusion.
#[derive(Clone, Copy, Debug)]
struct Era {
    transitions: usize,
    started: usize,
    rested: usize,
}

/// What the rules did, as far as runs depend on it.
#[derive(Clone, Debug)]
pub(super) struct History {
    originals: usize,
    /// The parts of each transition that came after the originals, and the steps that they come to.
    composites: Vec<([Repeated; 2], u64)>,
    /// The firings that moved the initial marking.
    start: Vec<Repeated>,
    rests: Vec<Rest>,
    fusions: Vec<(Fusion, Era)>,
    /// Whether a run that ends in a dead marking can be led to one in the original.
    pub keeps_dead_ends: bool,
}

impl History {
    pub fn new(net: &Net) -> Self {
        Self {
            originals: net.transitions().len(),
            composites: Vec::new(),
            start: Vec::new(),
            rests: Vec::new(),
            fusions: Vec::new(),
            keeps_dead_ends: true,
        }
    }

    pub fn is_original(&self, transition: TransitionId) -> bool {
        transition.index() < self.originals
    }

    /// The number of original steps, without those that fusions add.
    pub fn length(&self, parts: &[Repeated]) -> u64 {
        let of = |transition: TransitionId| {
            transition.index().checked_sub(self.originals).map_or(1, |at| self.composites[at].1)
        };
        parts
            .iter()
            .map(|&(transition, times)| of(transition).saturating_mul(times))
            .fold(0, u64::saturating_add)
    }

    pub fn compose(&mut self, parts: [Repeated; 2]) {
        self.composites.push((parts, self.length(&parts)));
    }

    pub fn start_with(&mut self, firings: Repeated) {
        self.start.push(firings);
    }

    pub fn fuse(&mut self, fusion: Fusion) {
        let transitions = self.originals + self.composites.len();
        self.fusions.push((fusion, Era { transitions, started: self.start.len(), rested: self.rests.len() }));
    }

    pub fn leave_out(&mut self, rest: Rest) {
        self.rests.extend((!rest.is_empty()).then_some(rest));
    }

    pub fn lift(&self, original: &Net, mut stem: Run, ending: Ending, ends_dead: bool) -> Option<Trace> {
        let mut cycle = match ending {
            Ending::Loop(from) | Ending::Pump(from) => stem.split_off(from.min(stem.len())),
            Ending::Stop | Ending::Dead => Vec::new(),
        };
        let (mut start, mut rests) = (&self.start[..], if ends_dead { &self.rests[..] } else { &[] });
        for fused in (0..=self.fusions.len()).rev() {
            let latest = self.fusions[..fused].last();
            let era = latest.map_or(Era { transitions: self.originals, started: 0, rested: 0 }, |own| own.1);
            let (earlier_rests, later_rests) = rests.split_at(era.rested.min(rests.len()));
            if !later_rests.is_empty() {
                let mut marking = self.marking(original, fused);
                marking.follow(&self.expand(start, &stem, self.originals)?);
                later_rests
                    .iter()
                    .rev()
                    .try_for_each(|rest| self.come_to_rest(rest, &mut marking, &mut stem))?;
            }
            let (earlier_start, later_start) = start.split_at(era.started);
            stem = self.expand(later_start, &stem, era.transitions)?;
            cycle = self.expand(&[], &cycle, era.transitions)?;
            if let Some((fusion, _)) = latest {
                (stem, cycle) = unfuse(fusion, &stem, &cycle)?;
            }
            (start, rests) = (earlier_start, earlier_rests);
        }
        if !cycle.is_empty() {
            return close(original, stem, &cycle);
        }
        let ending = if ends_dead && ending == Ending::Dead { Ending::Dead } else { Ending::Stop };
        Some(Trace::from_iter(stem).ending(ending))
    }

    /// The initial marking of the original, summed as the first `fused` fusions say.
    fn marking<'a>(&self, original: &'a Net, fused: usize) -> Sums<'a> {
        let mut sums: Vec<_> = original.place_ids().collect();
        for (member, sum) in self.fusions[..fused].iter().rev().flat_map(|(fusion, _)| fusion.sums()) {
            sums[member.index()] = sums[sum.index()];
        }
        let mut tokens = vec![0; sums.len()];
        for (place, sum) in original.places().iter().zip(&sums) {
            tokens[sum.index()] += i128::from(place.initial);
        }
        Sums { original, sums, tokens }
    }

    /// Fires transitions that were put off or left out until none is enabled, which any order leads to.
    fn come_to_rest(&self, rest: &Rest, marking: &mut Sums, run: &mut Run) -> Option<()> {
        let mut users: HashMap<_, Vec<_>> = HashMap::default();
        for (at, (_, touches)) in rest.iter().enumerate() {
            touches.iter().for_each(|touch| users.entry(touch.place).or_default().push(at));
        }
        let (mut pending, mut is_pending) = (Vec::from_iter(0..rest.len()), vec![true; rest.len()]);
        while let Some(at) = pending.pop() {
            let ((transition, touches), before) = (&rest[at], run.len());
            while marking.enables(touches) {
                marking.follow(&self.expand(&[], &[*transition], self.originals)?);
                run.push(*transition);
                (run.len() <= MAX_STEPS).then_some(())?;
            }
            if run.len() > before {
                let affected = touches.iter().flat_map(|touch| &users[&touch.place]);
                pending.extend(affected.filter(|&&user| !std::mem::replace(&mut is_pending[user], true)));
            }
            is_pending[at] = false;
        }
        Some(())
    }

    /// Firings and then a run, in terms of the first `known` transitions.
    fn expand(&self, firings: &[Repeated], run: &[TransitionId], known: usize) -> Option<Run> {
        let mut pending: Vec<_> =
            firings.iter().copied().chain(run.iter().map(|&step| (step, 1))).rev().collect();
        (self.length(&pending) <= MAX_STEPS as u64).then_some(())?;
        let mut steps = Vec::new();
        while let Some((transition, times)) = pending.pop() {
            if transition.index() < known {
                steps.extend(std::iter::repeat_n(transition, times as usize));
            } else if times > 0 {
                let [first, second] = self.composites[transition.index() - self.originals].0;
                pending.extend([(transition, times - 1), second, first]);
            }
        }
        Some(steps)
    }
}

/// A marking of the original, in which each fused place stands for its sum.
struct Sums<'a> {
    original: &'a Net,
    sums: Vec<PlaceId>,
    tokens: Vec<i128>,
}

impl Sums<'_> {
    fn follow(&mut self, steps: &[TransitionId]) {
        for touch in steps.iter().flat_map(|&step| self.original.touches(step)) {
            let tokens = &mut self.tokens[self.sums[touch.place.index()].index()];
            *tokens = if touch.reset { 0 } else { *tokens } + i128::from(touch.change);
        }
    }

    fn enables(&self, touches: &[Touch]) -> bool {
        let admits =
            |touch: &Touch| self.tokens[touch.place.index()].try_into().is_ok_and(|own| touch.admits(own));
        touches.iter().all(admits)
    }
}

pub(super) fn ends_dead(net: &Net, trace: &Trace) -> bool {
    trace.ending == Ending::Dead
        || (trace.ending == Ending::Stop && trace.replay(net, |_| ()).is_ok_and(|last| net.is_dead(&last)))
}

/// The run before a fusion. Its cycle goes round until no fused place has lost tokens, found as in Brent's search.
fn unfuse(fusion: &Fusion, stem: &[TransitionId], cycle: &[TransitionId]) -> Option<(Run, Run)> {
    let (mut tally, mut run) = (fusion.initial.clone(), Vec::new());
    let follow = |steps: &[TransitionId], tally: &mut Tally, run: &mut Run| {
        steps.iter().try_for_each(|&step| fusion.fire(step, tally, run, MAX_STEPS))
    };
    follow(stem, &mut tally, &mut run)?;
    let mut rounds = 1;
    loop {
        let (before, from) = (tally.clone(), run.len());
        for _ in 0..rounds {
            follow(cycle, &mut tally, &mut run)?;
            if tally.iter().flatten().zip(before.iter().flatten()).all(|(after, before)| after >= before) {
                let cycle = run.split_off(from);
                return Some((run, cycle));
            }
        }
        rounds *= 2;
    }
}

/// The run with the ending that its cycle has in the original. A removed place that is reset settles in one round.
fn close(original: &Net, mut steps: Run, cycle: &[TransitionId]) -> Option<Trace> {
    (0..2).find_map(|_| {
        let from = steps.len();
        steps.extend(cycle);
        let ended = |ending| Trace::from_iter(steps.iter().copied()).ending(ending);
        let mut traces = [Ending::Loop(from), Ending::Pump(from)].into_iter().map(ended);
        traces.find(|trace| trace.replay(original, |_| ()).is_ok())
    })
}
