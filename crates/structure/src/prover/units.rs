//! Proofs that the units which a file declares hold one token at most, without a linear program for each.
//!
//! A unit is only a seed. While some transition adds a token to the set, a place that it drains joins with its
//! whole unit, as the parent that forks a process does. The result counts if no transition adds a token any more.

use netfold_model::{Limit, PlaceId, Tokens};

use super::theory::Theory;
use crate::Effort;
use crate::linear::bounds::Inequality;

impl Theory<'_> {
    /// Looks for such a set around each unit that has a place which may hold two tokens.
    pub(super) fn prove_units(&mut self, effort: &mut Effort) -> Result<(), Limit> {
        let (units, mut unit_of) = (&self.net.units, vec![None; self.initial.len()]);
        for unit in units {
            unit.iter().for_each(|place| unit_of[place.index()] = Some(&unit[..]));
        }
        let (mut gains, mut is_member) =
            (vec![0i128; self.effects.height()], vec![false; self.initial.len()]);
        // The leaves come last, and their sets cover their ancestors.
        for unit in units.iter().rev() {
            if unit.iter().all(|place| self.ranges[place.index()].most.is_some_and(|most| most <= 1)) {
                continue;
            }
            let (mut members, mut touched, mut cleared) = (Vec::new(), Vec::new(), 0);
            let (mut joining, mut tokens) = (unit.clone(), 0);
            let is_closed = loop {
                for place in joining.drain(..).filter(|p| !std::mem::replace(&mut is_member[p.index()], true))
                {
                    members.push(place.0);
                    tokens += u128::from(self.initial[place.index()]);
                    for &(column, change) in self.simplex.definition(place.0) {
                        gains[column as usize] += i128::from(change);
                        touched.push(column as usize);
                    }
                }
                cleared += touched[cleared..].iter().take_while(|&&column| gains[column] <= 0).count();
                let Some(&column) = touched.get(cleared).filter(|_| tokens <= 1) else { break tokens <= 1 };
                let effect = self.effects.row(column);
                effort.spend(effect.len())?;
                let drained = effect.iter().filter(|entry| entry.1 < 0 && !is_member[entry.0 as usize]);
                let Some(&(place, _)) = drained.min_by_key(|entry| self.simplex.definition(entry.0).len())
                else {
                    break false;
                };
                joining.extend(unit_of[place as usize].unwrap_or_default().iter().chain([&PlaceId(place)]));
            };
            effort.spend(4 * (members.len() + touched.len()))?;
            touched.into_iter().for_each(|column| gains[column] = 0);
            members.iter().for_each(|&place| is_member[place as usize] = false);
            if is_closed {
                members.iter().for_each(|&place| self.ranges[place as usize].cap(Some(tokens as Tokens)));
                self.remember(Inequality::new(unit.iter().map(|place| (place.0, 1)), tokens as i128));
            }
        }
        Ok(())
    }
}
