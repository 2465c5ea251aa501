//! The first step of the layered layout: a level for each node, such that edges mostly lead onwards.
//!
//! Nodes are put in the order in which tokens reach them: a node follows all its predecessors, except that
//! the initial nodes come first and that a cycle is entered at a place. Levels are the longest paths in that
//! order, drawn tight.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::{Drawing, Shape, Stroke};

/// Each node's level, counted from 0. The ends of an edge are on different levels, unless it is a loop.
pub fn levels(drawing: &Drawing) -> Vec<usize> {
    let order = flow_order(drawing);
    let mut position = vec![0; order.len()];
    order.iter().enumerate().for_each(|(at, &node)| position[node] = at);
    let (mut earlier, mut later) = (vec![Vec::new(); order.len()], vec![Vec::new(); order.len()]);
    for mut ends in drawing.edges.iter().map(|edge| edge.ends).filter(|[from, to]| from != to) {
        ends.sort_unstable_by_key(|&end| position[end]);
        later[ends[0]].push(ends[1]);
        earlier[ends[1]].push(ends[0]);
    }
    let mut levels = vec![0; order.len()];
    for &node in &order {
        levels[node] = earlier[node].iter().map(|&other| levels[other] + 1).max().unwrap_or(0);
    }
    for &node in order.iter().rev().filter(|&&node| later[node].len() > earlier[node].len()) {
        levels[node] = later[node].iter().map(|&other| levels[other] - 1).min().unwrap_or(0);
    }
    levels
}

fn flow_order(drawing: &Drawing) -> Vec<usize> {
    let nodes = &drawing.nodes;
    let (mut successors, mut waiting) = (vec![Vec::new(); nodes.len()], vec![0; nodes.len()]);
    for edge in drawing.edges.iter().filter(|edge| matches!(edge.stroke, Stroke::Arrow | Stroke::Line)) {
        successors[edge.ends[0]].push(edge.ends[1]);
        waiting[edge.ends[1]] += usize::from(edge.ends[0] != edge.ends[1]);
    }
    let starts: Vec<_> =
        (0..nodes.len()).filter(|&node| nodes[node].is_initial || waiting[node] == 0).collect();
    // States are numbered by their distance from the start, which keeps a graph shallow.
    let urgency = if drawing.shows_states() {
        (0..nodes.len()).collect()
    } else {
        reverse_postorder(&successors, &starts)
    };
    let mut ready = VecDeque::from(starts);
    let (mut order, mut is_done, mut reached) = (Vec::new(), vec![false; nodes.len()], BinaryHeap::new());
    let mut unreached = 0..nodes.len();
    while let Some(node) = ready
        .pop_front()
        .or_else(|| reached.pop().map(|Reverse((_, _, node))| node))
        .or_else(|| unreached.next())
    {
        if std::mem::replace(&mut is_done[node], true) {
            continue;
        }
        order.push(node);
        for &next in successors[node].iter().filter(|&&next| !is_done[next]) {
            waiting[next] -= 1;
            if waiting[next] == 0 {
                ready.push_back(next);
            } else {
                reached.push(Reverse((!matches!(nodes[next].shape, Shape::Place(_)), urgency[next], next)));
            }
        }
    }
    order
}

/// Each node's position in the reverse postorder, in which a cycle comes before all that it leads to.
fn reverse_postorder(successors: &[Vec<usize>], starts: &[usize]) -> Vec<usize> {
    let (mut positions, mut is_seen) = (vec![0; successors.len()], vec![false; successors.len()]);
    let (mut path, mut left) = (vec![(None, starts.iter())], successors.len());
    while let Some((node, pending)) = path.last_mut() {
        if let Some(&next) = pending.find(|&&next| !is_seen[next]) {
            is_seen[next] = true;
            path.push((Some(next), successors[next].iter()));
        } else {
            node.iter().for_each(|&node| positions[node] = left);
            left = left.saturating_sub(1);
            path.pop();
        }
    }
    positions
}
