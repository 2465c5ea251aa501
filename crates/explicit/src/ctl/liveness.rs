//! Liveness: from every reachable marking each transition can fire again. It fails as soon as some component that
//! no edge leaves is known in full and lacks a transition, even if the rest of the graph is endless.

use std::sync::Arc;

use netfold_kernel::graph::Components;
use netfold_kernel::{Space, StateId, System};
use netfold_model::{Answer, Budget, Limit, Outcome, TransitionId};

use super::Rounds;
use crate::partial::{Table, View};
use crate::{ENGINE, Findings};

/// Whether from every reachable marking, a transition of each group can fire again. If not, the trace leads to a
/// marking after which one group never does.
pub fn liveness(
    system: Arc<dyn System>,
    groups: &[Vec<TransitionId>],
    findings: &Findings,
    budget: &Budget,
) -> Answer {
    let answer = Space::new(system, budget).and_then(|space| {
        let mut rounds = Rounds::new(&space);
        let answer = search(&mut rounds, &space, groups, findings);
        rounds.graph.report(findings);
        answer
    });
    answer.unwrap_or_else(|limit| Answer::new(ENGINE, Outcome::Unknown(limit)))
}

fn search(
    rounds: &mut Rounds,
    space: &Space,
    groups: &[Vec<TransitionId>],
    findings: &Findings,
) -> Result<Answer, Limit> {
    loop {
        rounds.extend()?;
        let mut view = View::new(rounds.graph.known(), rounds.allowance(), space.budget());
        let trap = dive(&mut view, rounds.seed()).and_then(|()| find_trap(&view, space, groups));
        view.report(&[], findings);
        if let Some(state) = trap? {
            let answer = Answer::new(ENGINE, Outcome::Verdict(false)).with_trace(view.trace_to(state)?);
            return Ok(answer.because("after this run, some transition can never fire again"));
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

/// The earliest state of a closed component that lacks a group.
fn find_trap(view: &View, space: &Space, groups: &[Vec<TransitionId>]) -> Result<Option<StateId>, Limit> {
    let targets = |state| view.row(StateId(state)).into_iter().flat_map(|row| row.targets()).map(|to| to.0);
    let components = Components::new(space.id_bound(), targets, space.budget())?;
    let mut last_seen_in = Table::default();
    for bottom in components.bottoms(targets) {
        let members = components.members(bottom).iter().map(|&state| StateId(state));
        // A state that is not expanded is a component of its own.
        let mut rows = members.clone().filter_map(|state| view.row(state)).peekable();
        if rows.peek().is_some() {
            rows.flat_map(|row| row.transitions()).for_each(|t| *last_seen_in.entry(t.0) = bottom + 1);
            if !groups.iter().all(|group| group.iter().any(|t| last_seen_in.get(t.0) == bottom + 1)) {
                return Ok(members.min());
            }
        }
    }
    Ok(None)
}
