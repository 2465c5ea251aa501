//! Dives: CTL, LTL and liveness on place/transition nets that are far too large to explore.
//!
//! A dive is a depth-first search of limited effort that plays the token game, and so makes one successor at a time.
//! Each has its own manner of choosing. Short dives are many and long ones few (Luby, Sinclair and Zuckerman, "Optimal
//! speedup of Las Vegas algorithms", 1993), and their efforts grow without bound, so every finite graph is decided in
//! the end. Markings are compared in full, never by their hashes alone.

mod bottoms;
mod game;
mod gauges;
mod manner;
mod markings;

use std::sync::OnceLock;

pub use bottoms::liveness;
pub(crate) use bottoms::{BottomSearch, Homes};
pub(crate) use game::Game;
pub(crate) use manner::{Fan, Manner};
use netfold_kernel::walker::Rules;
use netfold_model::net::Touch;
use netfold_model::{Answer, Limit, Net, Outcome, TransitionId};

pub use crate::ctl::dive::ctl;

pub use crate::ltl::dive::{Knowledge, ltl};
use crate::stubborn::Relations;

/// The name under which dives answer.
pub const ENGINE: &str = "dive";

/// The effort of the shortest dives.
const LEAST_EFFORT: u64 = 1 << 9;

/// About the effort of moving a token a few places on.
const EFFORT_PER_TOKEN: u64 = 32;

/// A net laid out for dives. Any number of them can share it.
pub struct Board<'a> {
    rules: Rules<'a>,
    pub(crate) relations: Option<Relations>,
    /// Whether it is plain from the arcs that every run ends.
    pub(crate) ends_dead: bool,
    /// Set by the first dive that finds them.
    pub(crate) homes: OnceLock<Homes>,
    writes: Vec<Touch>,
    /// For each transition, where its writes start, and a measure of how many tokens it removes.
    outlines: Vec<(u32, u32)>,
}

impl<'a> Board<'a> {
    /// Lays out a net. Time is ignored.
    pub fn new(net: &'a Net) -> Self {
        let (mut writes, mut outlines) = (Vec::new(), Vec::new());
        for transition in net.transition_ids() {
            let start = writes.len();
            writes.extend(net.touches(transition).into_iter().filter(Touch::writes));
            let gain: i64 = writes[start..].iter().map(|touch| touch.change.clamp(-256, 256)).sum();
            outlines.push((start as u32, (i64::from(i32::MAX) - gain) as u32));
        }
        outlines.push((writes.len() as u32, 0));
        let relations = Relations::new(net);
        let ends_dead = relations.as_ref().is_some_and(Relations::all_runs_end);
        Self { rules: Rules::new(net), relations, ends_dead, homes: OnceLock::new(), writes, outlines }
    }

    /// The net.
    pub fn net(&self) -> &Net {
        self.rules.net()
    }

    #[inline]
    fn writes(&self, transition: TransitionId) -> &[Touch] {
        let at = transition.index();
        &self.writes[self.outlines[at].0 as usize..self.outlines[at + 1].0 as usize]
    }

    #[inline]
    fn drain(&self, transition: TransitionId) -> u32 {
        self.outlines[transition.index()].1
    }

    /// The efforts of the dives, without end. Each size is eight times the one below, and a sixth as frequent. Where
    /// places hold many tokens, most effort goes to dives that are long enough to move them.
    pub(crate) fn efforts(&self) -> impl Iterator<Item = u64> + use<> {
        let most_tokens = self.net().places().iter().map(|place| place.initial).max().unwrap_or(0);
        let (far, mut spent) = (most_tokens.saturating_mul(EFFORT_PER_TOKEN), 0);
        (1u64..).flat_map(move |number| {
            let (mut count, mut effort) = (number, LEAST_EFFORT);
            while count.is_multiple_of(6) {
                (count, effort) = (count / 6, effort.saturating_mul(8));
            }
            // The first ones are tiny, which gives short traces where there are any.
            effort = effort.min(number.saturating_pow(3));
            spent = effort.saturating_add(spent);
            let is_due = far > LEAST_EFFORT && spent >= far / 2;
            spent = if is_due { 0 } else { spent };
            [effort].into_iter().chain(is_due.then_some(far))
        })
    }
}

pub(crate) fn verdict(value: bool) -> Answer {
    Answer::new(ENGINE, Outcome::Verdict(value))
}

pub(crate) fn unknown(limit: Limit) -> Answer {
    Answer::new(ENGINE, Outcome::Unknown(limit))
}
