//! This process's states by their distance from the initial one. That is all it keeps for traces.

use std::ops::Range;

use netfold_kernel::{Explorer, StateId};

use crate::mesh::Parcel;
use crate::router::PARCEL_WORDS;

/// The numbers of the states of each level, in the order in which they were stored.
#[derive(Default)]
pub struct Levels {
    ranges: Vec<Vec<Range<u32>>>,
    total: u64,
}

impl Levels {
    pub fn add(&mut self, level: usize, ids: Range<u32>) {
        if self.ranges.len() <= level {
            self.ranges.resize(level + 1, Vec::new());
        }
        self.total += ids.len() as u64;
        match self.ranges[level].last_mut() {
            Some(last) if last.end == ids.start => last.end = ids.end,
            _ => self.ranges[level].push(ids),
        }
    }

    pub fn ranges(&self, level: usize) -> &[Range<u32>] {
        self.ranges.get(level).map_or(&[], Vec::as_slice)
    }

    pub fn ids(&self, level: usize) -> impl Iterator<Item = StateId> {
        self.ranges(level).iter().cloned().flatten().map(StateId)
    }

    pub fn size(&self, level: usize) -> u64 {
        self.ranges(level).iter().map(|ids| ids.len() as u64).sum()
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// About `count` states, spread evenly over this level or, if that is too small, the last ones up to it.
    pub fn sample(&self, explorer: &mut Explorer<'_>, level: usize, count: usize) -> Vec<Parcel> {
        let mut left = count;
        let levels = (0..=level).rev().take(count).map_while(|level| {
            let stride = (self.size(level) as usize).checked_div(left)?.max(1);
            let ids = Vec::from_iter(self.ids(level).step_by(stride).take(left));
            left -= ids.len();
            Some(Parcel { level, states: copy(explorer, ids) })
        });
        levels.filter(|parcel| !parcel.states.is_empty()).collect()
    }

    /// The states of some levels.
    pub fn parcels<'a>(
        &'a self,
        explorer: &'a mut Explorer<'_>,
        levels: Range<usize>,
        words: usize,
    ) -> impl Iterator<Item = Parcel> + 'a {
        let ranges = levels.flat_map(|level| self.ranges(level).iter().map(move |ids| (level, ids.clone())));
        let most = PARCEL_WORDS.div_ceil(words);
        let pieces = ranges.flat_map(move |(level, ids)| {
            ids.clone().step_by(most).map(move |start| (level, start..ids.end.min(start + most as u32)))
        });
        let mut pieces = pieces.peekable();
        std::iter::from_fn(move || {
            let (level, ids) = pieces.next()?;
            let mut ids = Vec::from_iter(ids.map(StateId));
            while let Some((_, more)) =
                pieces.next_if(|piece| piece.0 == level && ids.len() + piece.1.len() <= most)
            {
                ids.extend(more.map(StateId));
            }
            Some((level, ids))
        })
        .map(|(level, ids)| Parcel { level, states: copy(explorer, ids) })
    }
}

/// The words of some states. Unlike an expansion, this works after the budget has ended too.
pub fn copy(explorer: &mut Explorer<'_>, ids: impl IntoIterator<Item = StateId>) -> Vec<u64> {
    let mut states = Vec::new();
    ids.into_iter().for_each(|id| states.extend_from_slice(explorer.visit(id).1));
    states
}
