//! One run for each Mazurkiewicz trace.
//!
//! Godefroid's sleep sets let exactly one run of each trace reach the end. A branch is cut as soon as some
//! sleeping event can never be woken, and one that led nowhere is remembered.

use std::collections::HashSet;
use std::ops::ControlFlow;

use netfold_model::Limit;

use super::histories::{Execution, Histories, NodeId};
use super::{Access, Order};

/// The transitive closure of "earlier and conflicting", on events given by their threads and accesses.
pub fn causal_order(events: &[(usize, Access)]) -> Order {
    let mut order = Order::empty(events.len());
    for (later, &(thread, access)) in events.iter().enumerate() {
        for (earlier, &(other, touch)) in events[..later].iter().enumerate().rev() {
            if (other == thread || touch.conflicts_with(access)) && !order.precedes(earlier, later) {
                order.link(earlier, later);
            }
        }
    }
    order
}

/// Sees a run, with the thread and access of each event.
pub type Visit<'v> =
    dyn FnMut(&Histories<'_>, Execution<'_>, &[(usize, Access)]) -> Result<ControlFlow<()>, Limit> + 'v;

struct Walk<'w, 'a> {
    histories: &'w mut Histories<'a>,
    visit: &'w mut Visit<'w>,
    start: Vec<NodeId>,
    nodes: Vec<NodeId>,
    memory: Vec<i64>,
    events: Vec<NodeId>,
    accesses: Vec<(usize, Access)>,
    barren: HashSet<(Vec<NodeId>, Vec<i64>, u64)>,
    found: u64,
    is_stopped: bool,
}

pub fn for_each<'w>(histories: &'w mut Histories<'_>, visit: &'w mut Visit<'w>) -> Result<(), Limit> {
    let (starts, memory) = (histories.starts.clone(), histories.memory.clone());
    let (start, nodes, events, accesses, barren) = Default::default();
    let mut walk = Walk {
        histories,
        visit,
        start,
        nodes,
        memory,
        events,
        accesses,
        barren,
        found: 0,
        is_stopped: false,
    };
    for start in starts {
        (walk.start, walk.nodes) = (start.clone(), start);
        walk.extend(0)?;
    }
    Ok(())
}

impl Walk<'_, '_> {
    fn next(&self, thread: usize) -> Option<Access> {
        self.histories.node(self.nodes[thread]).next
    }

    /// Whether another thread may still conflict with the next event of this one.
    fn may_wake(&self, thread: usize) -> bool {
        let Some(Access { location, writes, .. }) = self.next(thread) else { return false };
        let conflicts = |&id| {
            self.histories.may_touch(id, location, true)
                || (writes && self.histories.may_touch(id, location, false))
        };
        self.nodes[..thread].iter().chain(&self.nodes[thread + 1..]).any(conflicts)
    }

    /// `asleep` has a bit for each thread whose next event, if it came now, would repeat a trace.
    fn extend(&mut self, mut asleep: u64) -> Result<(), Limit> {
        self.histories.poll()?;
        let threads = 0..self.nodes.len();
        if self.is_stopped
            || threads.clone().any(|thread| asleep >> thread & 1 == 1 && !self.may_wake(thread))
        {
            return Ok(());
        }
        if threads.clone().all(|thread| self.next(thread).is_none()) {
            self.found += 1;
            self.histories.budget.report(self.found, "traces");
            let execution = Execution { start: &self.start, events: &self.events };
            self.is_stopped = (self.visit)(self.histories, execution, &self.accesses)?.is_break();
            return Ok(());
        }
        let (key, found) = ((self.nodes.clone(), self.memory.clone(), asleep), self.found);
        if self.barren.contains(&key) {
            return Ok(());
        }
        for thread in threads.clone() {
            let Some(access) = self.next(thread).filter(|_| asleep >> thread & 1 == 0) else { continue };
            let (node, old) = (self.nodes[thread], self.memory[access.location]);
            let woken = threads
                .clone()
                .filter(|&other| self.next(other).is_some_and(|next| next.conflicts_with(access)));
            let still_asleep = woken.fold(asleep, |asleep, other| asleep & !(1 << other));
            self.accesses.push((thread, access));
            for &child in self.histories.after(node, old)?.iter() {
                (self.nodes[thread], self.memory[access.location]) =
                    (child, self.histories.node(child).written);
                self.events.push(child);
                self.extend(still_asleep)?;
                self.events.pop();
            }
            self.accesses.pop();
            (self.nodes[thread], self.memory[access.location]) = (node, old);
            asleep |= 1 << thread;
        }
        if self.found == found {
            self.barren.insert(key);
        }
        Ok(())
    }
}
