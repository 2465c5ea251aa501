//! Minimal semiflows, by the double description method started from a basis of flows (Wagner, "Nullspace approach
//! to determine the elementary modes of chemical reaction systems", 2004).
//!
//! The basis spans the cone of flows that are non-negative on the free variables. The other variables are
//! constrained one at a time, cheapest first: rays that are negative there give way to their combinations with
//! adjacent positive ones. Two rays are adjacent when no third one's support lies within theirs. A ray without a
//! negative entry is extreme in every later cone, so it is reported at once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;

use netfold_model::Limit;

use crate::algebra::{Echelon, Vector};
use crate::{Effort, Incidence, Side};

impl Incidence {
    /// Gives `found` each minimal semiflow over places or transitions, until it breaks.
    pub fn semiflows(
        &self,
        side: Side,
        effort: &mut Effort,
        found: &mut dyn FnMut(&Vector) -> ControlFlow<()>,
    ) -> Result<(), Limit> {
        let equations = self.flow_equations(side);
        let solved = Echelon::new(&equations, |_| 0, effort)?;
        let mut cone = Cone { columns: vec![Column::default(); equations.width()], ..Cone::default() };
        solved.free_variables().for_each(|free| cone.columns[free as usize].is_constrained = true);
        let open = (0..equations.width()).filter(|&column| !cone.columns[column].is_constrained);
        let mut queue: BinaryHeap<_> = open.map(|column| Reverse((i64::MIN, column))).collect();
        let mut new_rays = solved.basis();
        loop {
            for ray in new_rays.drain(..) {
                effort.spend(ray.entries().len())?;
                if ray.entries().iter().all(|entry| entry.1.is_positive()) && found(&ray).is_break() {
                    return Ok(());
                }
                cone.insert(ray);
            }
            let Some(Reverse((estimate, column))) = queue.pop() else { return Ok(()) };
            let growth = cone.columns[column].growth();
            if growth > estimate {
                queue.push(Reverse((growth, column)));
            } else {
                new_rays = cone.constrain(column, effort)?;
            }
        }
    }
}

#[derive(Clone, Default)]
struct Column {
    is_constrained: bool,
    /// While it is not constrained: the rays that are not zero here, dropped ones too,
    rays: Vec<u32>,
    /// and how many of the others are negative and positive.
    counts: [i64; 2],
    /// The rays that are looked up under this column of their support, each with a hash of that support.
    watchers: Vec<(u128, u32)>,
    /// The last pair of rays whose support it was in.
    stamp: u64,
}

impl Column {
    /// The most rays that constraining this column can add.
    fn growth(&self) -> i64 {
        let [negative, positive] = self.counts;
        negative * (positive - 1)
    }
}

/// The extreme rays of the flows that are non-negative in the constrained columns. A dropped ray is empty.
#[derive(Default)]
struct Cone {
    rays: Vec<Vector>,
    columns: Vec<Column>,
    /// The constrained columns that are not free variables.
    cuts: usize,
    pairs: u64,
    union: Vec<u32>,
}

fn hash_bit(column: u32) -> u128 {
    1 << (column.wrapping_mul(0x9E37_79B9) >> 25)
}

impl Cone {
    fn insert(&mut self, ray: Vector) {
        let id = self.rays.len() as u32;
        for (column, value) in ray.entries() {
            let column = &mut self.columns[*column as usize];
            if !column.is_constrained {
                column.rays.push(id);
                column.counts[usize::from(value.is_positive())] += 1;
            }
        }
        let support = ray.support().filter(|&column| self.columns[column as usize].is_constrained);
        let hash = support.clone().fold(0, |hash, column| hash | hash_bit(column));
        let watch = support.min_by_key(|&column| self.columns[column as usize].watchers.len());
        self.columns[watch.expect("a flow has a free variable") as usize].watchers.push((hash, id));
        self.rays.push(ray);
    }

    /// Drops the rays that are negative in a column, and gives those that take their place.
    fn constrain(&mut self, column: usize, effort: &mut Effort) -> Result<Vec<Vector>, Limit> {
        let crossing = std::mem::take(&mut self.columns[column].rays).into_iter();
        let weighed = crossing.map(|ray| (ray, self.rays[ray as usize].get(column as u32)));
        let (positive, negative): (Vec<_>, Vec<_>) =
            weighed.filter(|ray| !ray.1.is_zero()).partition(|ray| ray.1.is_positive());
        let mut combinations = Vec::new();
        for (below, deficit) in &negative {
            for (above, surplus) in &positive {
                if self.are_adjacent([*below, *above], effort)? {
                    let (below, above) = (&self.rays[*below as usize], &self.rays[*above as usize]);
                    combinations.push(below.combine(surplus, above, &-deficit).primitive());
                }
            }
        }
        for (ray, _) in negative {
            for (column, value) in std::mem::take(&mut self.rays[ray as usize]).entries() {
                self.columns[*column as usize].counts[usize::from(value.is_positive())] -= 1;
            }
        }
        self.columns[column].is_constrained = true;
        self.cuts += 1;
        Ok(combinations)
    }

    fn are_adjacent(&mut self, pair: [u32; 2], effort: &mut Effort) -> Result<bool, Limit> {
        self.pairs += 1;
        self.union.clear();
        let mut hash = 0;
        for ray in pair.map(|ray| &self.rays[ray as usize]) {
            effort.spend(ray.entries().len())?;
            for at in ray.support() {
                let column = &mut self.columns[at as usize];
                if column.is_constrained && std::mem::replace(&mut column.stamp, self.pairs) != self.pairs {
                    self.union.push(at);
                    hash |= hash_bit(at);
                }
            }
        }
        // A face of two dimensions needs that many tight constraints.
        if self.union.len() > self.cuts + 2 {
            return Ok(false);
        }
        let lies_within = |ray: &Vector| {
            let mut columns = ray.support().map(|column| &self.columns[column as usize]);
            columns.len() > 0 && columns.all(|column| !column.is_constrained || column.stamp == self.pairs)
        };
        for &column in &self.union {
            let watchers = &self.columns[column as usize].watchers;
            effort.spend(watchers.len())?;
            let mut candidates =
                watchers.iter().filter(|(theirs, ray)| theirs & !hash == 0 && !pair.contains(ray));
            if candidates.any(|&(_, ray)| lies_within(&self.rays[ray as usize])) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
