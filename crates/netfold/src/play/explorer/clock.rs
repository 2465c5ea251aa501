//! Which steps time allows after a run.

use netfold_kernel::timed::Cursor;
use netfold_model::{Budget, Step, TransitionId};

use crate::timed::Flat;
use crate::{Error, Model};

/// The default is for a model in which time restricts no run.
#[derive(Default)]
pub struct Clock<'a> {
    timed: Option<(Flat<'a>, Cursor)>,
    first_domain: Vec<i64>,
}

impl<'a> Clock<'a> {
    pub fn after<'s>(
        model: &'a Model,
        run: impl FnOnce() -> Vec<&'s Step>,
        budget: &Budget,
    ) -> Result<Self, Error> {
        if !model.time_restricts_runs() {
            return Ok(Self::default());
        }
        let flat = Flat::new(model, budget)?;
        let cursor = Cursor::new(flat.net())?;
        let mut clock = Self { first_domain: cursor.domain(), timed: Some((flat, cursor)) };
        run().into_iter().for_each(|step| clock.fire(step));
        Ok(clock)
    }

    pub fn allows(&self, step: &Step) -> bool {
        self.timed.as_ref().is_none_or(|(flat, cursor)| instance(flat, step).is_none_or(|t| cursor.allows(t)))
    }

    pub fn fire(&mut self, step: &Step) {
        self.timed.as_mut().and_then(|(flat, cursor)| Some(cursor.fire(instance(flat, step)?)));
    }

    /// What tells the class after a step from the others with its marking. It is empty for the initial class.
    pub fn domain_after(&mut self, step: &Step) -> Vec<i64> {
        let domain =
            self.timed.as_mut().and_then(|(flat, cursor)| cursor.domain_after(instance(flat, step)?));
        domain.filter(|domain| *domain != self.first_domain).unwrap_or_default()
    }
}

/// A step with an evaluation error is no transition of the expansion.
fn instance(flat: &Flat<'_>, step: &Step) -> Option<TransitionId> {
    flat.expansion().map_or(Some(step.transition), |expansion| expansion.transition(step))
}
