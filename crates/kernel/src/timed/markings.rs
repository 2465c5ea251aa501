//! The distinct markings among the classes of a space.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use netfold_model::Limit;

use crate::{Space, StateId};

/// How many different markings the states of a space have. Markings with one hash are compared in full.
pub fn count_markings(space: &Space) -> Result<u64, Limit> {
    let (mut explorer, budget) = (space.explorer(), space.budget());
    let mut marking = |id: u32| {
        if id.is_multiple_of(1024) {
            budget.check()?;
        }
        let (stepper, state) = explorer.visit(StateId(id));
        Ok::<_, Limit>(stepper.read(state).tokens.to_vec())
    };
    budget.admit(8 * space.id_bound())?;
    let mut hashes = Vec::with_capacity(space.id_bound());
    for id in space.ids().into_iter().flatten() {
        hashes.push((BuildHasherDefault::<DefaultHasher>::new().hash_one(marking(id)?) as u32, id));
    }
    hashes.sort_unstable();
    let mut count = 0;
    for alike in hashes.chunk_by(|a, b| a.0 == b.0) {
        let mut distinct = Vec::new();
        for &(_, id) in alike {
            let marking = marking(id)?;
            distinct.extend((!distinct.contains(&marking)).then_some(marking));
        }
        count += distinct.len() as u64;
    }
    Ok(count)
}
