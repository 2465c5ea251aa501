//! Liveness from structure.
//!
//! A live net has a run in which every transition fires for ever, so some firings of all transitions together
//! take from no place, and add to none that is bounded. In an ordinary free-choice net, Commoner's theorem
//! decides either way.

use netfold_model::Limit;
use netfold_model::net::Features;

use super::bounds::UNBOUNDED;
use super::simplex::{Outcome, Simplex};
use super::theory::Theory;
use super::{Prover, Technique};
use crate::free_choice::fatal_siphon;
use crate::{Class, Effort, Incidence, Topology};

impl Prover<'_> {
    /// Whether every transition can always fire again, if structure tells.
    pub fn liveness(&mut self, effort: &mut Effort) -> Result<Option<(bool, Technique)>, Limit> {
        let net = self.net;
        let theory = self.studied(0, effort)?;
        if theory.is_dead.contains(&true) {
            return Ok(Some((false, Technique::Invariants)));
        }
        let allowed = 20_000_000 + 500 * theory.size as u64;
        if effort.portion(allowed, |effort| theory.runs_down(effort))? == Some(true) {
            return Ok(Some((false, Technique::Repetition)));
        }
        let topology = Topology::new(net);
        if (Features { reads: false, ..net.features() }) != Features::default()
            || !topology.classes().contains(&Class::ExtendedFreeChoice)
        {
            return Ok(None);
        }
        let siphon = fatal_siphon(net, &topology, &Incidence::new(net), effort)?;
        Ok(Some((siphon.is_none(), Technique::Siphons)))
    }
}

impl Theory<'_> {
    /// Whether some transition is proved to fire only finitely often in every run.
    fn runs_down(&self, effort: &mut Effort) -> Result<bool, Limit> {
        let places = self.ranges.iter().map(|range| [0, if range.most.is_some() { 0 } else { UNBOUNDED }]);
        let columns =
            (0..self.effects.height()).map(|column| [(column < self.members.len()).into(), UNBOUNDED]);
        let lower: Vec<_> = places.chain(columns).flatten().collect();
        let outcome = Simplex::new(&self.effects, std::iter::repeat(0)).solve(&lower, effort)?;
        Ok(matches!(outcome, Outcome::Infeasible(_)))
    }
}
