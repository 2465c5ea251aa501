//! Runs of a model, and their replay.

use std::fmt;

use crate::{Misfire, Semantics, TransitionId, typed};

/// One firing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    /// The transition that fires.
    pub transition: TransitionId,
    /// On a typed net, the value of each of the transition's variables; `None` for one left unbound.
    pub binding: Vec<Option<typed::Value>>,
}

impl From<TransitionId> for Step {
    fn from(transition: TransitionId) -> Self {
        Self { transition, binding: Vec::new() }
    }
}

/// What follows the last step of a trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// Nothing: the last marking is the point.
    #[default]
    Stop,
    /// The last marking is dead.
    Dead,
    /// The steps from this index on lead back to the marking before them, and repeat for ever.
    Loop(usize),
    /// The steps from this index on can repeat for ever, and add tokens each time.
    Pump(usize),
}

/// A run from the initial marking.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// The firings in order.
    pub steps: Vec<Step>,
    /// How the run goes on.
    pub ending: Ending,
    /// For a timed run, the time of each firing; else empty.
    pub times: Vec<f64>,
}

impl<S: Into<Step>> FromIterator<S> for Trace {
    fn from_iter<I: IntoIterator<Item = S>>(steps: I) -> Self {
        Self { steps: steps.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

/// Why a trace is no run of the model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReplayError {
    /// The index of the step that fails, or the number of steps if the ending is wrong.
    pub step: usize,
    /// What is wrong.
    pub reason: String,
}

impl fmt::Display for ReplayError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.reason)
    }
}

impl std::error::Error for ReplayError {}

impl Trace {
    /// The same steps with another ending.
    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    /// Fires the steps by the reference semantics, checks the ending, and gives the last marking.
    /// `visit` sees the initial marking and the one after each step.
    pub fn replay<M: Semantics>(
        &self,
        model: &M,
        mut visit: impl FnMut(&M::Marking),
    ) -> Result<M::Marking, ReplayError> {
        let mut marking = model.initial();
        let mut loop_start = None;
        visit(&marking);
        for (index, step) in self.steps.iter().enumerate() {
            if matches!(self.ending, Ending::Loop(from) | Ending::Pump(from) if from == index) {
                loop_start = Some(marking.clone());
            }
            model.fire(&mut marking, step).map_err(|misfire| {
                let (Misfire::Disabled(why) | Misfire::Fault(crate::Fault(why))) = misfire;
                ReplayError { step: index, reason: format!("step {} cannot fire: {why}", index + 1) }
            })?;
            visit(&marking);
        }
        let flaw = match self.ending {
            Ending::Dead if !model.is_dead(&marking) => "the last marking is not dead",
            Ending::Loop(_) if loop_start.as_ref().is_none_or(|start| !model.is_alike(start, &marking)) => {
                "the loop does not lead back to its start"
            }
            Ending::Pump(from)
                if loop_start.is_none_or(|start| !model.pumps(&start, &self.steps[from..], &marking)) =>
            {
                "the repeated steps do not add tokens for ever"
            }
            _ => return Ok(marking),
        };
        Err(ReplayError { step: self.steps.len(), reason: flaw.to_owned() })
    }
}
