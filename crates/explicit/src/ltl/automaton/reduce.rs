//! Shrinking an automaton: states that accept nothing go, and so does whatever direct simulation shows to be
//! covered by another state or edge (Somenzi and Bloem, "Efficient Büchi automata from LTL formulae", 2000).

use netfold_kernel::graph::Components;
use netfold_model::{Budget, Limit};

use super::{Cube, Edge};

type Edges = Vec<Vec<Edge>>;

/// Simulation takes quadratic time, and is left out above this many edges.
const MAX_SIMULATED_EDGES: usize = 4000;

/// `keepable` are the promises that a letter can keep.
pub(super) fn reduce(mut edges: Edges, keepable: u64, budget: &Budget) -> Result<Edges, Limit> {
    let size = |edges: &Edges| edges.iter().map(Vec::len).sum::<usize>();
    edges = prune(edges, keepable, budget)?;
    while size(&edges) <= MAX_SIMULATED_EDGES {
        let before = size(&edges);
        edges.iter_mut().for_each(|out| widen_guards(out));
        edges = prune(quotient(&edges, &simulation(&edges, budget)?), keepable, budget)?;
        if size(&edges) == before {
            break;
        }
    }
    Ok(edges)
}

/// For each state, the fewest edges to one on an accepting cycle; `u32::MAX` if there is none.
pub(super) fn distances(edges: &Edges) -> Vec<u32> {
    let (mut distances, mut queue) = (vec![u32::MAX; edges.len()], Vec::new());
    let mut sources = vec![Vec::new(); edges.len()];
    for (state, out) in edges.iter().enumerate() {
        out.iter().for_each(|edge| sources[edge.target as usize].push(state));
        if out.iter().any(|edge| edge.promises != u64::MAX) {
            distances[state] = 0;
            queue.push(state);
        }
    }
    let mut at = 0;
    while let Some(&state) = queue.get(at) {
        for &source in &sources[state] {
            if distances[source] == u32::MAX {
                distances[source] = distances[state] + 1;
                queue.push(source);
            }
        }
        at += 1;
    }
    distances
}

/// Marks the edges outside accepting components, and keeps the states that are reachable and lead to one.
fn prune(mut edges: Edges, keepable: u64, budget: &Budget) -> Result<Edges, Limit> {
    let components =
        Components::new(edges.len(), |state| edges[state as usize].iter().map(|edge| edge.target), budget)?;
    for component in 0..components.count() {
        let is_inside = |edge: &Edge| components.of(edge.target) == component;
        let members = components.members(component);
        let inner = members.iter().flat_map(|&state| &edges[state as usize]).filter(|edge| is_inside(edge));
        let accepts = inner.fold(u64::MAX, |common, edge| common & edge.promises) & !keepable == 0;
        for &state in members {
            for edge in edges[state as usize].iter_mut().filter(|edge| !(accepts && is_inside(edge))) {
                edge.promises = u64::MAX;
            }
        }
    }
    let distances = distances(&edges);
    let (mut order, mut numbers, mut kept) = (vec![0], vec![None; edges.len()], Edges::new());
    numbers[0] = Some(0);
    while let Some(&state) = order.get(kept.len()) {
        let mut out = std::mem::take(&mut edges[state]);
        out.retain(|edge| distances[edge.target as usize] != u32::MAX);
        for edge in &mut out {
            let old = edge.target as usize;
            edge.target = *numbers[old].get_or_insert_with(|| {
                order.push(old);
                order.len() as u32 - 1
            });
        }
        out.sort_unstable();
        out.dedup();
        kept.push(out);
    }
    Ok(kept)
}

/// Drops a literal from a guard where a parallel edge covers the opposite case.
fn widen_guards(out: &mut [Edge]) {
    for at in 0..out.len() {
        for other in 0..out.len() {
            let (own, theirs) = (out[at], out[other]);
            let opposed =
                own.guard.required & theirs.guard.forbidden | own.guard.forbidden & theirs.guard.required;
            let without = |cube: Cube| Cube {
                required: cube.required & !opposed,
                forbidden: cube.forbidden & !opposed,
            };
            if (own.target, own.promises) == (theirs.target, theirs.promises)
                && opposed.is_power_of_two()
                && without(own.guard).implies(without(theirs.guard))
            {
                out[at].guard = without(own.guard);
            }
        }
    }
}

/// `covers[a][b]`: whether state `a` can answer every run from `b`, move by move.
fn simulation(edges: &Edges, budget: &Budget) -> Result<Vec<Vec<bool>>, Limit> {
    let mut covers = vec![vec![true; edges.len()]; edges.len()];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (a, answers) in edges.iter().enumerate().rev() {
            budget.check()?;
            for (b, moves) in edges.iter().enumerate().rev() {
                let is_answered = |edge| answers.iter().any(|answer| dominates(answer, edge, &covers));
                if covers[a][b] && !moves.iter().all(is_answered) {
                    (covers[a][b], has_changed) = (false, true);
                }
            }
        }
    }
    Ok(covers)
}

fn dominates(better: &Edge, worse: &Edge, covers: &[Vec<bool>]) -> bool {
    worse.guard.implies(better.guard)
        && better.promises & !worse.promises == 0
        && covers[better.target as usize][worse.target as usize]
}

/// Leads every edge to the first of the states that are alike, and drops the edges that a sibling dominates.
fn quotient(edges: &Edges, covers: &[Vec<bool>]) -> Edges {
    let first_alike = |state: usize| (0..state).find(|&other| covers[other][state] && covers[state][other]);
    let firsts: Vec<_> = (0..edges.len()).map(|state| first_alike(state).unwrap_or(state) as u32).collect();
    let reduced = edges.iter().map(|out| {
        let mut out: Vec<_> =
            out.iter().map(|&edge| Edge { target: firsts[edge.target as usize], ..edge }).collect();
        out.sort_unstable();
        out.dedup();
        let is_needed =
            |edge: &&Edge| !out.iter().any(|other| other != *edge && dominates(other, edge, covers));
        out.iter().filter(is_needed).copied().collect()
    });
    reduced.collect()
}
