//! What picks the steps of a run, and the two players that know no time.

use std::sync::Arc;

use fastrand::Rng;
use netfold_kernel::{IncidentKind, Stepper, Successors, System};
use netfold_model::{Atom, Formula, Limit, PlaceId, Step, Tokens, TransitionId};

use super::lot::{Expected, Lot};
use crate::{Observer, Rules, Walker};

/// Why a run cannot go on, although its marking is not dead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Halt {
    Limit(Limit),
    Incident(IncidentKind),
}

impl From<Limit> for Halt {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

pub(super) trait Player {
    /// The steps between two looks at the budget.
    const STEPS_PER_POLL: u64 = 512;

    /// Goes back to the initial marking, with nothing left of earlier runs.
    fn restart(&mut self, rng: &mut Rng) -> Result<(), Limit>;

    /// The next firing, given how many there were, and its time. `None` in a dead marking.
    fn choose(&mut self, steps: u64, rng: &mut Rng) -> Option<(TransitionId, f64)>;

    /// Fires what was chosen.
    fn fire(
        &mut self,
        chosen: TransitionId,
        rng: &mut Rng,
        observer: &mut impl Observer,
    ) -> Result<(), Limit>;

    fn tokens(&self) -> &[Tokens];

    fn satisfies(&mut self, formula: &Formula) -> Result<bool, Limit>;

    /// The step that was chosen.
    fn step(&mut self, chosen: TransitionId) -> Step {
        chosen.into()
    }

    /// What the model itself says is wrong with the marking.
    fn incident(&self) -> Option<IncidentKind> {
        None
    }
}

/// Walks a place/transition net.
pub(super) struct Stroller<'a> {
    walker: Walker<'a>,
    lot: Lot,
    expected: Expected,
}

impl<'a> Stroller<'a> {
    pub fn new(rules: &'a Rules<'a>) -> Self {
        Self { walker: Walker::new(rules), lot: Lot::default(), expected: Expected::new() }
    }
}

impl Player for Stroller<'_> {
    fn restart(&mut self, _: &mut Rng) -> Result<(), Limit> {
        self.walker.restart();
        self.lot = Lot::default();
        Ok(())
    }

    #[inline]
    fn choose(&mut self, steps: u64, rng: &mut Rng) -> Option<(TransitionId, f64)> {
        let fireable = Some(self.walker.fireable()).filter(|fireable| !fireable.is_empty())?;
        let drawn = self.lot.draw(fireable, rng, &mut self.expected, |&t| t);
        Some((fireable[drawn], (steps + 1) as i64 as f64))
    }

    #[inline]
    fn fire(&mut self, chosen: TransitionId, _: &mut Rng, observer: &mut impl Observer) -> Result<(), Limit> {
        while let Some(transition) = self.expected.pop_front() {
            self.walker.expect(transition, observer);
        }
        self.walker.fire(chosen, observer)
    }

    fn tokens(&self) -> &[Tokens] {
        self.walker.tokens()
    }

    fn satisfies(&mut self, formula: &Formula) -> Result<bool, Limit> {
        self.walker.satisfies(formula)
    }
}

/// Walks any [`System`], by computing all successors and keeping one.
pub(super) struct Rambler {
    system: Arc<dyn System>,
    stepper: Box<dyn Stepper>,
    state: Vec<u64>,
    successors: Successors,
    tokens: Vec<Tokens>,
    chosen: usize,
}

impl Rambler {
    pub fn new(system: Arc<dyn System>) -> Self {
        let (mut stepper, state) = (system.clone().stepper(), system.initial());
        let tokens = stepper.read(&state).tokens.to_vec();
        Self { system, stepper, state, successors: Successors::default(), tokens, chosen: 0 }
    }

    fn arrive(&mut self, observer: &mut impl Observer) -> Result<(), Limit> {
        let counts = self.stepper.read(&self.state).tokens.iter().zip(&mut self.tokens);
        for (place, (&after, before)) in counts.enumerate().filter(|(_, (after, before))| **after != **before)
        {
            observer.tokens(PlaceId::new(place), std::mem::replace(before, after), after);
        }
        loop {
            self.successors.clear();
            if self.stepper.expand(&self.state, &mut self.successors).is_ok() {
                return Ok(());
            }
            let mut wider = self.system.clone().widen(&self.state)?;
            let mut state = vec![0; wider.system.words()];
            (wider.repack)(&self.state, &mut state);
            (self.stepper, self.system, self.state) = (wider.system.clone().stepper(), wider.system, state);
        }
    }
}

impl Player for Rambler {
    const STEPS_PER_POLL: u64 = 16;

    fn restart(&mut self, _: &mut Rng) -> Result<(), Limit> {
        self.state = self.system.initial();
        self.arrive(&mut ())
    }

    fn choose(&mut self, steps: u64, rng: &mut Rng) -> Option<(TransitionId, f64)> {
        self.chosen = rng.choice(0..self.successors.transitions.len())?;
        Some((self.successors.transitions[self.chosen], (steps + 1) as f64))
    }

    fn fire(&mut self, _: TransitionId, _: &mut Rng, observer: &mut impl Observer) -> Result<(), Limit> {
        let words = self.state.len();
        self.state.copy_from_slice(&self.successors.states[self.chosen * words..][..words]);
        self.arrive(observer)
    }

    fn tokens(&self) -> &[Tokens] {
        &self.tokens
    }

    fn satisfies(&mut self, formula: &Formula) -> Result<bool, Limit> {
        let fireable = &self.successors.transitions;
        formula.evaluate(&mut |atom| match atom {
            Atom::AtMost(sum, most) => Ok(sum.value(|place| self.tokens[place.index()]) <= *most),
            Atom::Fireable(transitions) => Ok(transitions.iter().any(|t| fireable.contains(t))),
            Atom::Deadlock => Ok(fireable.is_empty()),
            Atom::Test(test) => (self.stepper.test(&self.state, test))
                .map_err(|fault| Limit::Other(format!("a condition has an evaluation error: {fault}"))),
        })
    }

    fn step(&mut self, chosen: TransitionId) -> Step {
        self.stepper.step(&self.state, self.chosen, chosen)
    }

    fn incident(&self) -> Option<IncidentKind> {
        self.successors.incidents.first().map(|incident| incident.kind)
    }
}
