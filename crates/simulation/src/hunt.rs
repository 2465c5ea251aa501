//! Random and guided walks that look for markings, for many questions at once.
//!
//! Each walk draws its own length and manner, and most lean towards one open question: a transition's potency is
//! how far it moves that question's comparisons the right way, and each step is the most potent of a few
//! enabled transitions.

use foldhash::HashMap;
use netfold_model::net::Touch;
use netfold_model::{Atom, Budget, Formula, Limit, Linear, Net, PlaceId, Tokens, Trace, TransitionId};

use crate::{Observer, Rules, Walker};

/// What a walk looks for.
#[derive(Clone, Debug)]
pub enum Quarry {
    /// A marking that satisfies a propositional formula.
    Marking(Formula),
    /// Ever greater values of a sum.
    Peak(Linear),
}

/// Walks on one net, and what they have found.
pub struct Hunt<'a> {
    net: &'a Net,
    walker: Walker<'a>,
    touches: Vec<Vec<Touch>>,
    random: fastrand::Rng,
    walks: u64,
    /// For each quarry, the best value so far (0 for a marking) and the run to it.
    finds: Vec<Option<(i128, Vec<TransitionId>)>>,
    quarries: &'a [Quarry],
}

impl<'a> Hunt<'a> {
    /// A hunt that has not walked yet.
    pub fn new(rules: &'a Rules<'a>, quarries: &'a [Quarry], seed: u64) -> Self {
        let net = rules.net();
        Self {
            net,
            walker: Walker::new(rules),
            touches: net.transition_ids().map(|transition| net.touches(transition)).collect(),
            random: fastrand::Rng::with_seed(seed),
            walks: 0,
            finds: vec![None; quarries.len()],
            quarries,
        }
    }

    /// The greatest value that a quarry has had, which is 0 for a marking that was found.
    pub fn best(&self, quarry: usize) -> Option<i128> {
        self.finds[quarry].as_ref().map(|find| find.0)
    }

    /// The run to that value, without its cycles.
    pub fn run(&self, quarry: usize) -> Option<Trace> {
        let (_, steps) = self.finds[quarry].as_ref()?;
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

    /// One walk, on behalf of the quarries at these positions.
    pub fn walk(&mut self, open: &[usize], budget: &Budget) -> Result<(), Limit> {
        self.walks += 1;
        // Short walks give short traces, so long ones come later and more rarely.
        let length = (64 + self.touches.len() / 4) << self.walks.trailing_zeros().min(12);
        let potencies = self.potencies(open);
        let (draws, insists) = (1 << self.random.u32(0..5), self.random.u8(..4) == 0);
        let (mut open, mut steps) = (open.to_vec(), Vec::new());
        let mut improved = vec![None; self.quarries.len()];
        self.walker.restart();
        while steps.len() <= length && !open.is_empty() {
            if steps.len().is_multiple_of(64) {
                budget.check()?;
            }
            open.retain(|&quarry| {
                let (value, goes_on) = match &self.quarries[quarry] {
                    Quarry::Marking(target) if self.walker.satisfies(target) == Ok(true) => (Some(0), false),
                    Quarry::Marking(_) => (None, true),
                    Quarry::Peak(sum) => (Some(sum.value(|place| self.walker.tokens()[place.index()])), true),
                };
                if value > improved[quarry].map(|(value, _)| value).or(self.best(quarry)) {
                    improved[quarry] = value.map(|value| (value, steps.len()));
                }
                goes_on
            });
            let fireable = self.walker.fireable();
            let again = steps
                .last()
                .copied()
                .filter(|&last| insists && self.walker.can_fire(last) && self.random.u8(..) != 0);
            let drawn = (0..draws).filter_map(|_| self.random.choice(fireable).copied());
            let Some(next) = again.or_else(|| drawn.max_by_key(|transition| potencies[transition.index()]))
            else {
                break;
            };
            if self.walker.fire(next, &mut ()).is_err() {
                break;
            }
            steps.push(next);
        }
        for (find, (value, length)) in
            self.finds.iter_mut().zip(improved).filter_map(|(find, better)| Some((find, better?)))
        {
            *find = Some((value, steps[..length].to_vec()));
        }
        Ok(())
    }

    fn potencies(&mut self, open: &[usize]) -> Vec<i64> {
        let mut wishes = vec![0; self.net.places().len()];
        match self
            .random
            .choice(open)
            .map(|&quarry| &self.quarries[quarry])
            .filter(|_| self.random.u8(..4) != 0)
        {
            Some(Quarry::Marking(target)) => self.wish_for(target, true, &mut wishes),
            Some(Quarry::Peak(sum)) => {
                sum.terms().iter().for_each(|(place, weight)| wishes[place.index()] = weight.signum())
            }
            None => {}
        }
        // Noise that lasts a whole walk favours some transitions throughout, which reaches the far corners.
        let noise = if self.random.bool() { 1 } else { 16 };
        let gain = |own: &Vec<Touch>| {
            own.iter().map(|touch| wishes[touch.place.index()] * touch.change.clamp(-64, 64)).sum::<i64>()
        };
        self.touches.iter().map(|own| 16 * gain(own) + self.random.i64(0..noise)).collect()
    }

    /// Adds to each place whether more or fewer tokens help to give the formula this value.
    fn wish_for(&mut self, formula: &Formula, value: bool, wishes: &mut [i64]) {
        let sign = if value { 1 } else { -1 };
        match formula {
            Formula::Not(inner) => self.wish_for(inner, !value, wishes),
            Formula::And(parts) | Formula::Or(parts) => {
                let needs_all = matches!(formula, Formula::And(_)) == value;
                let one = self.random.usize(..parts.len().max(1));
                let wanted = parts.iter().enumerate().filter(|&(at, _)| needs_all || at == one);
                wanted.for_each(|(_, part)| self.wish_for(part, value, wishes));
            }
            Formula::Atom(Atom::AtMost(sum, _)) => {
                sum.terms()
                    .iter()
                    .for_each(|(place, weight)| wishes[place.index()] -= sign * weight.signum());
            }
            Formula::Atom(Atom::Fireable(transitions)) => {
                if let Some(transition) = self.random.choice(transitions) {
                    let needs = self.touches[transition.index()].iter().filter(|touch| touch.at_least > 0);
                    needs.for_each(|touch| wishes[touch.place.index()] += sign);
                }
            }
            Formula::Atom(Atom::Deadlock) => wishes.iter_mut().for_each(|wish| *wish -= sign),
            _ => {}
        }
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
