//! Shortest runs to states, found backwards by all processes together.
//!
//! No parent is stored. For each step, everyone expands its part of the level before again, until one of them meets
//! the state. All runs share that pass, so together they cost less than the search did to get there.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use netfold_kernel::{Space, StateId, Successors};
use netfold_model::{Limit, Trace, TransitionId};
use serde::{Deserialize, Serialize};

use crate::Failure;
use crate::crew::THREAD_STATES;
use crate::ledger::{Exhibit, cut_short};
use crate::levels::{Levels, copy};
use crate::mesh::Mesh;
use crate::partition::mix;

/// Each thread expands this many states in the first round of a level, and twice as many in each next, up to a most.
const PORTION: (usize, usize) = if cfg!(test) { (2, 4) } else { (1 << 12, 1 << 17) };
const BATCH_STATES: usize = 64;

/// An edge into a state that is looked for.
#[derive(Serialize, Deserialize)]
struct Edge {
    source: Vec<u64>,
    nth: usize,
    transition: u32,
    target: Vec<u64>,
}

/// Runs to these states, which must be the same in every process.
pub fn runs_to(
    exhibits: &BTreeSet<Exhibit>,
    mesh: &mut Mesh,
    space: &Space,
    levels: &Levels,
) -> Result<BTreeMap<Exhibit, Trace>, Limit> {
    let mut runs = Vec::from_iter(exhibits.iter().map(|exhibit| (exhibit.clone(), Vec::new())));
    let mut stepper = None;
    let deepest = |runs: &[(Exhibit, _)]| runs.iter().filter_map(|(head, _)| head.level.checked_sub(1)).max();
    while let Some(level) = deepest(&runs) {
        let (mut ids, mut portion) = (levels.ids(level), PORTION.0);
        while deepest(&runs) == Some(level) {
            let some = Vec::from_iter(ids.by_ref().take(portion * space.budget().threads()));
            portion = PORTION.1.min(2 * portion);
            let heads = runs.iter().map(|(head, _)| head.clone()).collect();
            let found = edges_back(heads, level, &some, space, levels);
            let all = mesh.agree(found.map(|edges| (edges, some.is_empty())).map_err(Failure::from))?;
            if all.iter().all(|&(_, is_exhausted)| is_exhausted) {
                return Err(cut_short());
            }
            let edges: HashMap<_, _> =
                all.iter().flat_map(|own| &own.0).map(|edge| (&edge.target, edge)).collect();
            for (head, steps) in &mut runs {
                while let Some(edge) = edges.get(&head.state) {
                    let stepper = stepper.get_or_insert_with(|| space.system().stepper());
                    steps.push(stepper.step(&edge.source, edge.nth, TransitionId(edge.transition)));
                    *head = Exhibit { level: head.level - 1, state: edge.source.clone() };
                }
            }
        }
    }
    let traces = runs.into_iter().map(|(_, steps)| steps.into_iter().rev().collect());
    Ok(exhibits.iter().cloned().zip(traces).collect())
}

/// Edges into the heads from `ids`, which are of this level. While it finds them all, a process goes on alone through
/// small levels, which saves a round for each.
fn edges_back(
    mut heads: BTreeSet<Exhibit>,
    level: usize,
    ids: &[StateId],
    space: &Space,
    levels: &Levels,
) -> Result<Vec<Edge>, Limit> {
    let (mut ids, mut edges) = (ids.to_vec(), Vec::new());
    for level in (0..=level).rev() {
        let wanted = heads.split_off(&Exhibit { level: level + 1, state: Vec::new() });
        let known = edges.len();
        edges.extend(edges_into(&Targets::new(wanted.iter().map(|head| &head.state[..])), &ids, space)?);
        let is_next_small =
            level.checked_sub(1).is_some_and(|next| levels.size(next) <= THREAD_STATES as u64);
        if edges.len() - known < wanted.len() || !is_next_small || edges.len() > PORTION.0 {
            break;
        }
        heads.extend(edges[known..].iter().map(|edge| Exhibit { level, state: edge.source.clone() }));
        ids = levels.ids(level - 1).collect();
    }
    Ok(edges)
}

/// A few states, behind a filter that turns nearly all others away.
struct Targets<'a> {
    states: BTreeSet<&'a [u64]>,
    filter: [bool; 4096],
}

impl<'a> Targets<'a> {
    fn new(states: impl Iterator<Item = &'a [u64]>) -> Self {
        let mut targets = Self { states: states.collect(), filter: [false; _] };
        targets.states.iter().for_each(|state| targets.filter[Self::slot(state)] = true);
        targets
    }

    fn slot(state: &[u64]) -> usize {
        state.iter().fold(1, |hash, &word| mix(hash, word)) as usize % 4096
    }

    /// An edge from `ids` into each of the states that has one.
    fn edges_from(&self, ids: &[StateId], space: &Space) -> Result<Vec<Edge>, Limit> {
        let (mut explorer, words) = (space.explorer(), space.system().words());
        let (mut missing, mut edges, mut out) = (self.states.clone(), Vec::new(), Successors::default());
        for ids in ids.chunks(BATCH_STATES) {
            let sources = copy(&mut explorer, ids.iter().copied());
            out.clear();
            explorer.visit(Space::INITIAL).0.expand(&sources, &mut out).map_err(|_| cut_short())?;
            for (edge, target) in out.states.chunks_exact(words).enumerate() {
                if self.filter[Self::slot(target)] && missing.remove(target) {
                    let source = out.ends.partition_point(|&end| end as usize <= edge);
                    edges.push(Edge {
                        source: sources[source * words..][..words].to_vec(),
                        nth: edge - out.edges_of(source).start,
                        transition: out.transitions[edge].0,
                        target: target.to_vec(),
                    });
                }
            }
            if missing.is_empty() {
                break;
            }
        }
        Ok(edges)
    }
}

fn edges_into(targets: &Targets<'_>, ids: &[StateId], space: &Space) -> Result<Vec<Edge>, Limit> {
    let mut parts = ids.chunks(ids.len().div_ceil(space.budget().threads()).max(THREAD_STATES));
    let Some(own) = parts.next() else { return Ok(Vec::new()) };
    std::thread::scope(|scope| {
        let others: Vec<_> = parts.map(|ids| scope.spawn(move || targets.edges_from(ids, space))).collect();
        let mut edges = targets.edges_from(own, space)?;
        for thread in others {
            edges.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(edges)
    })
}
