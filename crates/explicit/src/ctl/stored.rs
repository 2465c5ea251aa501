//! The local evaluation on a partial graph.

use netfold_kernel::StateId;
use netfold_model::{Formula, Limit};

use super::local::{Spot, Terrain, Truth};
use super::plan::PartId;
use crate::dive::Fan;
use crate::partial::View;

/// An edge is the number of its target.
pub(super) struct Stored<'a> {
    pub view: View<'a>,
    /// Without it, edges are tried in the order of the file.
    pub random: Option<fastrand::Rng>,
}

impl Terrain for Stored<'_> {
    const NOTES_EDGES: bool = false;
    type Order = ();

    fn order(&mut self, _: PartId) {}

    fn work(&self) -> u64 {
        0
    }

    fn satisfies(&mut self, at: Spot, _: PartId, formula: &Formula) -> Result<Truth, Limit> {
        self.view.satisfies(at.state, formula)
    }

    fn fan(&mut self, at: Spot, (): &(), pending: &mut Vec<u32>) -> Result<Option<(Fan, bool)>, Limit> {
        let Some(row) = self.view.fetch(at.state)? else { return Ok(None) };
        let fan = Fan::of(row.targets().rev().map(|target| target.0), pending);
        if let Some(random) = &mut self.random {
            random.shuffle(&mut pending[fan.start..]);
        }
        Ok(Some((fan, row.edge_count() == 0)))
    }

    #[inline]
    fn next(
        &mut self,
        _: Spot,
        fan: &mut Fan,
        (): &(),
        pending: &mut Vec<u32>,
        _: impl Fn(StateId) -> bool,
    ) -> Option<(u32, Option<StateId>)> {
        let is_left = pending.len() > fan.start;
        pending.pop_if(|_| is_left).map(|target| (target, Some(StateId(target))))
    }

    fn follow(&mut self, _: Spot, edge: u32) -> Result<Spot, Limit> {
        self.view.poll().map(|()| Spot { state: StateId(edge), depth: 0 })
    }
}
