//! Liveness: from every reachable marking each transition can fire again. It fails as soon as some component that
//! no edge leaves is known in full and lacks a transition, even if the rest of the graph is endless.

use std::sync::Arc;

use netfold_kernel::graph::Components;
use netfold_kernel::{Space, StateId, System};
use netfold_model::{Answer, Budget, Limit, Outcome, TransitionId};

use super::Rounds;
use crate::ENGINE;
use crate::partial::{Table, View};

/// Whether every transition can fire again from every reachable marking. If not, the answer has a run, and the
/// transitions that never fire after it.
pub fn liveness(system: Arc<dyn System>, transition_count: usize, budget: &Budget) -> Answer {
    let answer = Space::new(system, budget).and_then(|space| search(&space, transition_count));
    answer.unwrap_or_else(|limit| Answer::new(ENGINE, Outcome::Unknown(limit)))
}

fn search(space: &Space, transition_count: usize) -> Result<Answer, Limit> {
    let mut rounds = Rounds::new(space);
    loop {
        rounds.extend()?;
        let mut view = View::new(rounds.graph.known(), rounds.allowance(), space.budget());
        dive(&mut view, rounds.seed())?;
        if let Some((state, transitions)) = find_trap(&view, space, transition_count)? {
            let answer = Answer::new(ENGINE, Outcome::Verdict(false)).with_trace(view.trace_to(state)?);
            return Ok(Answer {
                transitions,
                ..answer.because("after this run, these transitions never fire again")
            });
        }
        if rounds.is_complete() {
            let answer = Answer::new(ENGINE, Outcome::Verdict(true));
            return Ok(
                answer.because(format!("all {} reachable markings were searched", rounds.graph.expanded()))
            );
        }
    }
}

/// Expands states depth-first, which is the way into a component that no edge leaves.
fn dive(view: &mut View, seed: Option<u64>) -> Result<(), Limit> {
    let (mut seen, mut pending) = (Table::default(), vec![Space::INITIAL]);
    let mut random = fastrand::Rng::with_seed(seed.unwrap_or(0));
    while let Some(state) = pending.pop().filter(|_| view.allowance > 0) {
        if !std::mem::replace(seen.entry(state.0), true) {
            let first = pending.len();
            pending.extend(view.fetch(state)?.into_iter().flat_map(|row| row.targets()));
            random.shuffle(&mut pending[first..]);
        }
    }
    Ok(())
}

/// The earliest state of a closed component that lacks transitions, and those.
fn find_trap(
    view: &View,
    space: &Space,
    transition_count: usize,
) -> Result<Option<(StateId, Vec<TransitionId>)>, Limit> {
    let targets = |state| view.row(StateId(state)).into_iter().flat_map(|row| row.targets()).map(|to| to.0);
    let components = Components::new(space.id_bound(), targets, space.budget())?;
    let mut last_seen_in = Table::default();
    for bottom in components.bottoms(targets) {
        let members = components.members(bottom).iter().map(|&state| StateId(state));
        // A state that is not expanded is a component of its own.
        let mut rows = members.clone().filter_map(|state| view.row(state)).peekable();
        if rows.peek().is_some() {
            rows.flat_map(|row| row.transitions()).for_each(|t| *last_seen_in.entry(t.0) = bottom + 1);
            let lacking = TransitionId::all(transition_count).filter(|t| last_seen_in.get(t.0) != bottom + 1);
            if lacking.clone().next().is_some() {
                return Ok(members.min().map(|state| (state, lacking.collect())));
            }
        }
    }
    Ok(None)
}
