//! A quick proof that a large net is reversible, which needs no stored edges.
//!
//! The search kept one successor of each marking, its earliest. Following those soon leads to a marking that is
//! known to lead back to the initial one, or else round a cycle. Only then are markings expanded again, to find a
//! way out of that cycle.

use foldhash::{HashMap, HashMapExt};
use netfold_kernel::graph::NODES_PER_POLL;
use netfold_kernel::{Explorer, Space, StateId};
use netfold_model::Limit;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Open,
    OnWalk,
    Returns,
}

/// Whether it is shown that every marking leads back to the initial one. `hints` pairs each with a successor.
pub fn all_return(space: &Space, hints: &[Vec<(StateId, StateId)>]) -> Result<bool, Limit> {
    space.budget().admit(5 * space.id_bound())?;
    let (mut next, mut marks) = (vec![Space::INITIAL; space.id_bound()], vec![Mark::Open; space.id_bound()]);
    hints.iter().flatten().for_each(|&(state, successor)| next[state.index()] = successor);
    marks[Space::INITIAL.index()] = Mark::Returns;
    // Beyond this many expansions, storing the whole graph is the better way.
    let mut allowance = 16 + space.id_bound() / 4;
    let (mut explorer, mut walk) = (space.explorer(), Vec::new());
    for start in space.ids().into_iter().flatten() {
        if start % NODES_PER_POLL == 0 {
            space.budget().check()?;
        }
        let mut state = StateId(start);
        while marks[state.index()] == Mark::Open {
            marks[state.index()] = Mark::OnWalk;
            walk.push(state);
            state = next[state.index()];
        }
        if marks[state.index()] == Mark::OnWalk {
            let Some(way_out) = escape(&mut explorer, state, &marks, &mut allowance)? else {
                return Ok(false);
            };
            walk.extend(way_out);
        }
        walk.drain(..).for_each(|state| marks[state.index()] = Mark::Returns);
    }
    Ok(true)
}

/// The states on a path from `start` to one that returns, trying the earliest states first.
fn escape(
    explorer: &mut Explorer,
    start: StateId,
    marks: &[Mark],
    allowance: &mut usize,
) -> Result<Option<Vec<StateId>>, Limit> {
    let (mut parents, mut pending) = (HashMap::new(), std::collections::BTreeSet::from([start]));
    parents.insert(start, None);
    while let Some(state) = pending.pop_first().filter(|_| *allowance > 0) {
        *allowance -= 1;
        for &target in explorer.expand(&[state])?.targets {
            if marks[target.index()] == Mark::Returns {
                return Ok(Some(std::iter::successors(Some(state), |state| parents[state]).collect()));
            }
            parents.entry(target).or_insert_with(|| {
                pending.insert(target);
                Some(state)
            });
        }
    }
    Ok(None)
}
