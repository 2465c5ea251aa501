//! What can go on for ever: liveness, termination and growth.
//!
//! An endless run has firings that together take from no place, and add to none that is bounded. In a live net
//! they can include every transition, and in an unbounded one they can add a token. In an ordinary free-choice
//! net, Commoner's theorem decides liveness either way.

use netfold_model::Limit;
use netfold_model::net::{Features, Touch};

use super::theory::Theory;
use super::{Prover, Technique};
use crate::free_choice::fatal_siphon;
use crate::linear::bounds::{Bound, UNBOUNDED, View};
use crate::linear::revised::{Outcome, Simplex};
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
        if effort.portion(allowed, |effort| theory.refutes_repetition(1, None, effort))? == Some(true) {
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

    /// Whether it is proved that every run ends in a dead marking.
    pub fn always_ends(&mut self, effort: &mut Effort) -> Result<bool, Limit> {
        let theory = self.studied(0, effort)?;
        let is_idle =
            |(touches, is_dead): (&Vec<Touch>, &bool)| !is_dead && !touches.iter().any(Touch::writes);
        if theory.touches.iter().zip(&theory.is_dead).any(is_idle) {
            return Ok(false);
        }
        theory.refutes_repetition(
            0,
            Some((0..theory.members.len() as u32).map(|column| (column, 1)).collect()),
            effort,
        )
    }

    /// Whether it is proved that there are finitely many reachable markings.
    pub fn prove_bounded(&mut self, effort: &mut Effort) -> Result<bool, Limit> {
        let ranges = self.ranges(effort)?;
        let open = (0..).zip(&ranges).filter(|place| place.1.most.is_none()).map(|place| (place.0, 1));
        let theory = self.studied(0, effort)?;
        let growth = theory.simplex.combination(&open.collect::<Vec<_>>()).1;
        let growth =
            growth.into_iter().map(|(column, weight)| Some((column, Bound::new(View::of(0), weight)?.least)));
        let Some(growth) = growth.collect() else { return Ok(false) };
        theory.refutes_repetition(0, Some(growth), effort)
    }
}

impl Theory<'_> {
    /// Whether it is proved that no firings can be repeated for ever, in which each column of transitions fires
    /// at least so often, and a weighted sum of the columns is positive.
    fn refutes_repetition(
        &self,
        each: i64,
        sum: Option<Vec<(u32, i64)>>,
        effort: &mut Effort,
    ) -> Result<bool, Limit> {
        let places = self.ranges.iter().map(|range| [0, if range.most.is_some() { 0 } else { UNBOUNDED }]);
        let columns = (0..self.effects.height()).map(|column| match self.members.get(column) {
            Some(members) if members.is_empty() => [0, 0],
            Some(_) => [each, UNBOUNDED],
            None => [0, UNBOUNDED],
        });
        let mut lower: Vec<_> = places.chain(columns).flatten().collect();
        let mut simplex = Simplex::new(&self.effects, std::iter::repeat(0));
        if let Some(sum) = sum {
            simplex.add_row(self.firings(self.effects.height()), 0, sum);
            lower.extend([1, UNBOUNDED]);
        }
        Ok(matches!(simplex.solve(&lower, effort)?, Outcome::Infeasible(_)))
    }
}
