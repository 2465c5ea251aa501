//! The rates and weights of transitions, as simulation and the Markov chain both read them.

use netfold_model::Tokens;
use netfold_model::net::{Servers, Timing, Transition};

/// How a transition takes part in a race that has no memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rate {
    /// The rate of one server, or the weight.
    pub each: f64,
    pub servers: Tokens,
    pub is_immediate: bool,
}

impl Rate {
    /// `None` for a transition that needs a clock. One that says nothing of time has rate 1.
    pub fn of(transition: &Transition) -> Option<Self> {
        let (each, servers) = match transition.timing {
            timing if timing.restricts_runs() => return None,
            Timing::Immediate { weight } => {
                return Some(Self { each: weight, servers: 1, is_immediate: true });
            }
            Timing::Exponential { rate, .. } if transition.inputs.is_empty() => (rate, 1),
            Timing::Exponential { rate, servers: Servers::Finite(servers) } => (rate, servers.into()),
            Timing::Exponential { rate, servers: Servers::Infinite } => (rate, Tokens::MAX),
            _ => (1.0, 1),
        };
        Some(Self { each, servers, is_immediate: false })
    }

    /// The rate of all busy servers together, where the transition is enabled.
    pub fn at(&self, transition: &Transition, tokens: &[Tokens]) -> f64 {
        if self.servers == 1 {
            return self.each;
        }
        let degrees = transition.inputs.iter().map(|arc| tokens[arc.place.index()] / arc.weight);
        self.each * degrees.fold(self.servers, Tokens::min) as f64
    }
}
