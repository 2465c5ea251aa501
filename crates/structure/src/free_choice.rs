//! Liveness and safeness of extended free-choice nets, from structure alone (Desel and Esparza, "Free Choice Petri
//! Nets", 1995).
//!
//! The rank theorem recognises live and bounded nets in polynomial time. Any other net is left to Commoner's
//! theorem, which may have to look at exponentially many siphons. A live net is safe exactly when semiflows that
//! hold one token cover it.

use std::ops::ControlFlow;

use netfold_model::{Limit, Net, PlaceId};

use crate::algebra::{Echelon, Int, Vector};
use crate::linear::{Domain, Feasibility, Relation, System};
use crate::topology::Direction;
use crate::{Effort, Incidence, PlaceSet, Side, Structural, StructuralSolver, Topology};

/// What the structure of an extended free-choice net says of its behaviour.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FreeChoice {
    /// Not live: this minimal siphon contains no marked trap.
    NotLive(Vec<PlaceId>),
    /// Live, but this place can hold two tokens: no semiflow bounds it by one.
    LiveUnsafe(PlaceId),
    /// Live and safe: these semiflows together bound every place by one.
    LiveSafe(Vec<Vector>),
}

impl FreeChoice {
    /// Analyses a net that is extended free choice, and has no extension but read arcs.
    pub fn of(
        net: &Net,
        topology: &Topology,
        incidence: &Incidence,
        effort: &mut Effort,
    ) -> Result<Self, Limit> {
        if let Some(siphon) = fatal_siphon(net, topology, incidence, effort)? {
            return Ok(Self::NotLive(siphon));
        }
        let mut semiflows = System::new(vec![Domain::NonNegative; net.places().len()]);
        for row in incidence.rows(Side::Transitions).rows() {
            semiflows.require(row.iter().copied(), Relation::Equal, 0);
        }
        let (mut cover, mut is_safe) = (Vec::new(), vec![false; net.places().len()]);
        for place in net.place_ids() {
            if is_safe[place.index()] {
                continue;
            }
            let mut system = semiflows.clone();
            system.require([(place.0, 1)], Relation::AtLeast, 1);
            let tokens = net.place_ids().map(|other| (other.0, -(net[other].initial as i64)));
            system.require(tokens.chain([(place.0, 1)]), Relation::AtLeast, 0);
            let Feasibility::Solved(point) = system.solve(effort)? else {
                return Ok(Self::LiveUnsafe(place));
            };
            let semiflow = point.numerators.primitive();
            let total: Int = semiflow.dot(|place| net[PlaceId(place)].initial.into());
            for (other, weight) in semiflow.entries() {
                is_safe[*other as usize] |= weight + weight > total;
            }
            cover.push(semiflow);
        }
        Ok(Self::LiveSafe(cover))
    }
}

/// A siphon that keeps an extended free-choice net from being live.
pub(crate) fn fatal_siphon(
    net: &Net,
    topology: &Topology,
    incidence: &Incidence,
    effort: &mut Effort,
) -> Result<Option<Vec<PlaceId>>, Limit> {
    if meets_rank_theorem(net, topology, incidence, effort)? {
        return Ok(None);
    }
    topology.siphon_without_marked_trap(net, effort)
}

/// Whether the net is connected, conservative and consistent, has one cluster more than its rank, and marks every
/// siphon.
fn meets_rank_theorem(
    net: &Net,
    topology: &Topology,
    incidence: &Incidence,
    effort: &mut Effort,
) -> Result<bool, Limit> {
    let is_everywhere =
        |(places, transitions): (Vec<bool>, Vec<bool>)| places.iter().chain(&transitions).all(|&is| is);
    if net.places().is_empty()
        || ![Direction::Forward, Direction::Backward].iter().all(|&way| is_everywhere(topology.reach(0, way)))
    {
        return Ok(false);
    }
    let leads_its_cluster = |&transition: &u32| {
        let first_input = topology.inputs.columns(transition).next();
        first_input.and_then(|place| topology.consumers.columns(place).next()) == Some(transition)
    };
    let clusters = (0..net.transitions().len() as u32).filter(leads_its_cluster).count();
    let unmarked = net.place_ids().filter(|&place| net[place].initial == 0);
    let mut solver = StructuralSolver::new(incidence);
    Ok(Echelon::new(incidence.rows(Side::Transitions), |_| 0, effort)?.rank() + 1 == clusters
        && topology.largest(PlaceSet::Siphon, unmarked).is_empty()
        && solver.decide(Structural::Conservative, effort)?.holds
        && solver.decide(Structural::Consistent, effort)?.holds)
}

impl Topology {
    /// A minimal siphon, other than an isolated place, that contains no initially marked trap. If there is none,
    /// an ordinary net with a transition has no deadlock.
    pub fn siphon_without_marked_trap(
        &self,
        net: &Net,
        effort: &mut Effort,
    ) -> Result<Option<Vec<PlaceId>>, Limit> {
        let mut culprit = None;
        self.minimal(PlaceSet::Siphon, effort, &mut |siphon| {
            let trap = self.largest(PlaceSet::Trap, siphon.iter().copied());
            if self.consumers.row(siphon[0].index()).is_empty()
                || trap.iter().any(|&place| net[place].initial > 0)
            {
                return ControlFlow::Continue(());
            }
            culprit = Some(siphon.to_vec());
            ControlFlow::Break(())
        })?;
        Ok(culprit)
    }
}
