//! The partial order by which transitions outrank one another.

use crate::TransitionId;

/// A transition fires only if none above it is enabled.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Priorities {
    /// No transition outranks another.
    #[default]
    None,
    /// Each transition's level, counted densely from 0. A higher level outranks a lower one.
    Levels(Vec<u32>),
    /// For each transition all those above it, ascending and closed under transitivity.
    Order(Vec<Vec<TransitionId>>),
}

impl Priorities {
    /// The order that levels and pairs of (higher, lower) generate, or a transition that is above itself.
    pub(super) fn new<L: Ord>(
        levels: &[L],
        pairs: &[(TransitionId, TransitionId)],
    ) -> Result<Self, TransitionId> {
        let mut distinct: Vec<_> = levels.iter().collect();
        distinct.sort_unstable();
        distinct.dedup();
        if pairs.is_empty() {
            let ranks = levels.iter().map(|level| distinct.partition_point(|&other| other < level) as u32);
            return Ok(if distinct.len() > 1 { Self::Levels(ranks.collect()) } else { Self::None });
        }
        let all = TransitionId::all(levels.len());
        let mut direct = vec![Vec::new(); levels.len()];
        if distinct.len() > 1 {
            for (level, above) in levels.iter().zip(&mut direct) {
                above.extend(all.clone().filter(|higher| levels[higher.index()] > *level));
            }
        }
        for &(higher, lower) in pairs {
            direct[lower.index()].push(higher);
        }
        let mut seen_from = vec![None; levels.len()];
        let closure = all.map(|lowest| {
            let (mut above, mut pending) = (Vec::new(), vec![lowest]);
            while let Some(lower) = pending.pop() {
                for &higher in &direct[lower.index()] {
                    if seen_from[higher.index()].replace(lowest) != Some(lowest) {
                        above.push(higher);
                        pending.push(higher);
                    }
                }
            }
            above.sort_unstable();
            if above.binary_search(&lowest).is_ok() { Err(lowest) } else { Ok(above) }
        });
        closure.collect::<Result<_, _>>().map(Self::Order)
    }

    /// Whether `higher` keeps `lower` from firing while it is enabled.
    pub fn outranks(&self, higher: TransitionId, lower: TransitionId) -> bool {
        match self {
            Self::None => false,
            Self::Levels(levels) => levels[higher.index()] > levels[lower.index()],
            Self::Order(above) => above[lower.index()].binary_search(&higher).is_ok(),
        }
    }

    /// The transitions that outrank `lower`, ascending.
    pub fn above(&self, lower: TransitionId) -> Vec<TransitionId> {
        match self {
            Self::None => Vec::new(),
            Self::Levels(levels) => {
                TransitionId::all(levels.len()).filter(|&t| self.outranks(t, lower)).collect()
            }
            Self::Order(above) => above[lower.index()].clone(),
        }
    }

    /// Keeps, of the enabled transitions in ascending order, those that may fire.
    pub fn retain_fireable(&self, enabled: &mut Vec<TransitionId>) {
        match self {
            Self::None => {}
            Self::Levels(levels) => {
                let top = enabled.iter().map(|t| levels[t.index()]).max();
                enabled.retain(|t| Some(levels[t.index()]) == top);
            }
            Self::Order(above) => {
                // The candidates stay in front while the survivors are gathered behind them.
                let count = enabled.len();
                for at in 0..count {
                    let lower = enabled[at];
                    if above[lower.index()]
                        .iter()
                        .all(|higher| enabled[..count].binary_search(higher).is_err())
                    {
                        enabled.push(lower);
                    }
                }
                enabled.drain(..count);
            }
        }
    }
}
