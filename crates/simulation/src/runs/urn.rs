//! Drawing a transition by weight in constant time: composition and rejection (Slepoy, Thompson and Plimpton,
//! 2008). Weights are grouped by their binary exponent. A group is picked by its sum, and a member by trials
//! that succeed at least half the time. Sums are kept over 32-bit mantissas, so they never drift.

use fastrand::Rng;
use netfold_kernel::prefetch;
use netfold_model::TransitionId;

use super::lot::{Expected, Lot};

#[derive(Clone, Debug)]
struct Group {
    /// The weight of one unit of mantissa.
    unit: f64,
    sum: u64,
    /// No member's mantissa is larger.
    ceiling: u32,
    members: Vec<(TransitionId, u32)>,
    lot: Lot,
}

impl Group {
    fn weight(&self) -> f64 {
        self.sum as i64 as f64 * self.unit
    }
}

/// A set of weighted transitions for each priority level.
pub(super) struct Urns {
    levels: Vec<Vec<Group>>,
    /// The group of each member, and its index there.
    homes: Vec<(u32, u32)>,
}

impl Urns {
    pub fn new(levels: usize, transitions: usize) -> Self {
        Self { levels: vec![Vec::new(); levels], homes: vec![(0, 0); transitions] }
    }

    pub fn clear(&mut self) {
        self.levels.iter_mut().for_each(Vec::clear);
    }

    /// Adds a transition that is no member, with a positive weight.
    #[inline]
    pub fn insert(&mut self, level: usize, transition: TransitionId, weight: f64) {
        let unit = f64::from_bits(((weight.to_bits() >> 52) - 31) << 52);
        let mantissa = (weight.to_bits() >> 21) as u32 | 1 << 31;
        let groups = &mut self.levels[level];
        let at = groups.iter().position(|group| group.unit == unit).unwrap_or_else(|| {
            groups.push(Group { unit, sum: 0, ceiling: 0, members: Vec::new(), lot: Lot::default() });
            groups.len() - 1
        });
        let group = &mut groups[at];
        self.homes[transition.index()] = (at as u32, group.members.len() as u32);
        group.members.push((transition, mantissa));
        group.sum += u64::from(mantissa);
        group.ceiling = group.ceiling.max(mantissa);
    }

    /// Takes a member out.
    #[inline]
    pub fn remove(&mut self, level: usize, transition: TransitionId) {
        let home = self.homes[transition.index()];
        let group = &mut self.levels[level][home.0 as usize];
        self.homes[group.members[group.members.len() - 1].0.index()] = home;
        group.sum -= u64::from(group.members.swap_remove(home.1 as usize).1);
    }

    #[inline]
    pub fn expect(&self, transition: TransitionId) {
        prefetch(&self.homes, transition.index());
    }

    #[inline]
    pub fn total(&self, level: usize) -> f64 {
        self.levels[level].iter().map(Group::weight).sum()
    }

    /// A random member of a level whose `total` is positive.
    #[inline]
    pub fn draw(&mut self, level: usize, total: f64, rng: &mut Rng, expected: &mut Expected) -> TransitionId {
        let group = match &mut self.levels[level][..] {
            [only] => only,
            groups => {
                let (point, mut sum) = (rng.f64() * total, 0.0);
                let holds_point = |group: &&mut Group| {
                    sum += group.weight();
                    point < sum || sum == total
                };
                groups.iter_mut().find(holds_point).expect("the weights add up to the total")
            }
        };
        loop {
            let drawn = group.lot.draw(&group.members, rng, expected, |member| member.0);
            let (transition, mantissa) = group.members[drawn];
            if mantissa == group.ceiling || rng.u32(..group.ceiling) < mantissa {
                return transition;
            }
        }
    }
}
