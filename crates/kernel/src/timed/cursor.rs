//! The classes along one run: which steps time allows, and whether part of a run can repeat for ever.

use std::collections::{HashMap, HashSet};

use netfold_model::{Ending, Limit, Linear, Net, Step, Tokens, Trace, TransitionId};

use super::{Class, Firing, Rules};

/// A part of a run that has not settled after this many rounds is not proved to repeat.
const MAX_ROUNDS: usize = 10_000;

/// The class that a run has reached.
pub struct Cursor {
    rules: Rules,
    class: Class,
    firing: Firing,
}

impl Cursor {
    /// Stands at the initial class.
    pub fn new(net: &Net) -> Result<Self, Limit> {
        let rules = Rules::new(net)?;
        Ok(Self { class: rules.initial.clone(), rules, firing: Firing::default() })
    }

    /// Whether tokens, priorities and time let a transition fire next.
    pub fn allows(&self, transition: TransitionId) -> bool {
        let enabled = &self.class.enabled;
        enabled.binary_search(&transition).is_ok()
            && !enabled.iter().any(|&other| self.rules.priorities.outranks(other, transition))
            && self.class.may_be_first(transition)
    }

    /// Fires a transition if it is allowed, and says whether it was.
    pub fn fire(&mut self, transition: TransitionId) -> bool {
        let is_allowed = self.look_ahead(transition);
        if is_allowed {
            std::mem::swap(&mut self.class, &mut self.firing.target);
        }
        is_allowed
    }

    fn look_ahead(&mut self, transition: TransitionId) -> bool {
        let is_allowed = self.allows(transition) && self.class.is_countable();
        if is_allowed {
            self.firing.move_tokens(&self.rules, &self.class, transition);
            self.firing.move_time(&self.rules, &self.class, transition);
        }
        is_allowed
    }

    /// What tells this class from the others with its marking.
    pub fn domain(&self) -> Vec<i64> {
        self.class.domain.bounds().collect()
    }

    /// The same for the class to which a transition leads, if it is allowed.
    pub fn domain_after(&mut self, transition: TransitionId) -> Option<Vec<i64>> {
        self.look_ahead(transition).then(|| self.firing.target.domain.bounds().collect())
    }

    /// Whether time lets a round of steps repeat for ever from here. The untimed net must let it.
    ///
    /// Once each growing place holds more than any transition tests for, all through a round, the same
    /// transitions are enabled in every later round. From then on a domain that comes back does so for ever.
    pub fn repeats(&mut self, round: &[Step]) -> bool {
        let mut ample = vec![0 as Tokens; self.class.tokens.len()];
        for touch in self.rules.touches.iter().flatten() {
            let tested = touch.at_least.max(if touch.is_inhibited() { touch.below } else { 0 });
            ample[touch.place.index()] = ample[touch.place.index()].max(tested);
        }
        for &(place, taken) in round.iter().flat_map(|step| &self.rules.takings[step.transition.index()]) {
            ample[place.index()] = ample[place.index()].saturating_add(taken);
        }
        let (start, mut seen) = (self.class.clone(), HashSet::new());
        let mut verdict = false;
        for _ in 0..MAX_ROUNDS {
            if !round.iter().all(|step| self.fire(step.transition)) {
                break;
            }
            let mut places = self.class.tokens.iter().zip(&start.tokens).zip(&ample);
            let is_settled = places.all(|((now, first), ample)| now == first || now >= ample);
            if is_settled && !seen.insert(self.class.domain.bounds().collect::<Vec<_>>()) {
                verdict = true;
                break;
            }
        }
        self.class = start;
        verdict
    }
}

/// A prefix of `run` that ends in a pump which time lets repeat, one that raises `sum` if that is given. It
/// gives up after about `effort` steps.
pub fn find_pump(net: &Net, run: &Trace, sum: Option<&Linear>, mut effort: usize) -> Option<Trace> {
    let mut cursor = Cursor::new(net).ok()?;
    // Only the last few markings with each domain are kept: a run that pumps soon comes back to one of them.
    let mut earlier: HashMap<_, Vec<(usize, Vec<Tokens>)>> = HashMap::new();
    let value = |tokens: &[Tokens]| sum.map(|sum| sum.value(|place| tokens[place.index()]));
    for end in 0..=run.steps.len() {
        let Class { tokens, clocked, domain, .. } = cursor.class.clone();
        let alike = earlier.entry((clocked, domain.bounds().collect::<Vec<_>>())).or_default();
        for (start, before) in alike.iter().rev() {
            let grows = *before != tokens && before.iter().zip(&tokens).all(|(before, now)| before <= now);
            if grows && (sum.is_none() || value(before) < value(&tokens)) {
                let pump = Trace::from_iter(run.steps[..end].iter().cloned()).ending(Ending::Pump(*start));
                if pump.replay(net, |_| ()).is_ok() && cursor.repeats(&pump.steps[*start..]) {
                    return Some(pump);
                }
                effort = effort.checked_sub(4 * end)?;
            }
        }
        alike.drain(..alike.len().saturating_sub(64));
        alike.push((end, tokens));
        effort = effort.checked_sub(1)?;
        cursor.fire(run.steps.get(end)?.transition).then_some(())?;
    }
    None
}
