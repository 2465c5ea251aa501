//! One run for each reads-from class, by a search over what each read sees.
//!
//! The first thread that can go on does. A write is simply added. A read takes each write of its location so
//! far in turn, or waits for a later one; so each graph of events is built once, and writes are never ordered
//! among themselves. A graph is kept if some sequentially consistent run has it. That test searches the
//! prefixes of the threads, as in Abdulla and others, "Optimal stateless model checking for reads-from
//! equivalence under sequential consistency" (2019), and branches only on writes that are read.

use std::collections::HashSet;
use std::ops::ControlFlow;

use netfold_model::Limit;

use super::histories::{Histories, NodeId};
use super::{Access, Order};

struct Event {
    thread: usize,
    access: Access,
    /// The history that it leads to.
    node: NodeId,
    /// For a read, the write that it sees.
    source: Option<Write>,
}

/// An event's number plus the number of cells, or a cell for its initial value.
type Write = usize;

/// Histories with their reads-from, and one order in which they can run.
#[derive(Default)]
pub struct Graph {
    pub start: Vec<NodeId>,
    /// The history of each thread.
    pub nodes: Vec<NodeId>,
    cells: usize,
    events: Vec<Event>,
    /// The events of each thread.
    lanes: Vec<Vec<usize>>,
    /// The writes of each location, the initial one first.
    writes: Vec<Vec<Write>>,
    /// For each thread, how many of the writes of its next location it has declined.
    declined: Vec<usize>,
    schedule: Vec<usize>,
}

pub type Visit<'v> = dyn FnMut(&mut Histories<'_>, &Graph) -> Result<ControlFlow<()>, Limit> + 'v;

pub fn for_each(histories: &mut Histories<'_>, visit: &mut Visit<'_>) -> Result<(), Limit> {
    for start in histories.starts.clone() {
        let (cells, threads) = (histories.memory.len(), start.len());
        let (writes, lanes) = ((0..cells).map(|cell| vec![cell]).collect(), vec![Vec::new(); threads]);
        let mut graph = Graph {
            nodes: start.clone(),
            start,
            cells,
            writes,
            lanes,
            declined: vec![0; threads],
            ..Graph::default()
        };
        if graph.extend(histories, visit)?.is_break() {
            break;
        }
    }
    Ok(())
}

impl Graph {
    fn value(&self, histories: &Histories<'_>, write: Write) -> i64 {
        match write.checked_sub(self.cells) {
            Some(event) => histories.node(self.events[event].node).written,
            None => histories.memory[write],
        }
    }

    fn extend(
        &mut self,
        histories: &mut Histories<'_>,
        visit: &mut Visit<'_>,
    ) -> Result<ControlFlow<()>, Limit> {
        histories.poll()?;
        let nexts = self
            .nodes
            .iter()
            .enumerate()
            .filter_map(|(thread, &id)| Some((thread, histories.node(id).next?)));
        let is_ready =
            |&(thread, access): &(usize, Access)| self.declined[thread] < self.writes[access.location].len();
        let is_in_vain = |(thread, access): (usize, Access)| {
            let mut others = self.nodes[..thread].iter().chain(&self.nodes[thread + 1..]);
            !is_ready(&(thread, access)) && !others.any(|&id| histories.may_touch(id, access.location, true))
        };
        if nexts.clone().next().is_none() {
            return visit(histories, self);
        }
        let ready = nexts.clone().find(is_ready).filter(|_| !nexts.clone().any(is_in_vain));
        let Some((thread, access)) = ready else { return Ok(ControlFlow::Continue(())) };
        if !access.reads {
            return self.add(histories, visit, thread, access, None);
        }
        let (declined, offered) = (self.declined[thread], self.writes[access.location].len());
        self.declined[thread] = 0;
        for at in declined..offered {
            if self.add(histories, visit, thread, access, Some(self.writes[access.location][at]))?.is_break()
            {
                return Ok(ControlFlow::Break(()));
            }
        }
        self.declined[thread] = offered;
        let flow = self.extend(histories, visit);
        self.declined[thread] = declined;
        flow
    }

    fn add(
        &mut self,
        histories: &mut Histories<'_>,
        visit: &mut Visit<'_>,
        thread: usize,
        access: Access,
        source: Option<Write>,
    ) -> Result<ControlFlow<()>, Limit> {
        let (parent, event) = (self.nodes[thread], self.events.len());
        let children = histories.after(parent, source.map_or(0, |write| self.value(histories, write)))?;
        if children.is_empty() {
            return Ok(ControlFlow::Continue(()));
        }
        let is_write = |&&event: &&usize| {
            self.events[event].access.writes && self.events[event].access.location == access.location
        };
        let last = self.schedule.iter().rfind(is_write).map_or(access.location, |event| event + self.cells);
        self.events.push(Event { thread, access, node: parent, source });
        self.lanes[thread].push(event);
        self.writes[access.location].extend(access.writes.then_some(event + self.cells));
        let schedule = match source {
            Some(write) if write != last => self.linearise(histories, &[])?,
            _ => Some([&self.schedule[..], &[event]].concat()),
        };
        if let Some(schedule) = schedule {
            let before = std::mem::replace(&mut self.schedule, schedule);
            for &child in children.iter() {
                (self.events[event].node, self.nodes[thread]) = (child, child);
                if self.extend(histories, visit)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            (self.schedule, self.nodes[thread]) = (before, parent);
        }
        self.writes[access.location].pop_if(|_| access.writes);
        self.lanes[thread].pop();
        self.events.pop();
        Ok(ControlFlow::Continue(()))
    }

    /// An order of the events in which each read sees its write, and each of `lasts` is never overwritten.
    fn linearise(&self, histories: &mut Histories<'_>, lasts: &[Write]) -> Result<Option<Vec<usize>>, Limit> {
        let mut readers = vec![0; self.cells + self.events.len()];
        self.events
            .iter()
            .filter_map(|event| event.source)
            .chain(lasts.iter().copied())
            .for_each(|write| readers[write] += 1);
        let (done, latest) = (vec![0; self.lanes.len()], (0..self.cells).collect());
        let (mut pending, mut seen) =
            (vec![Prefix { done, latest, readers, order: Vec::new() }], HashSet::new());
        while let Some(mut prefix) = pending.pop() {
            histories.poll()?;
            // An event loses nothing by coming at once, unless it is a blind write that is read.
            let is_safe = |prefix: &Prefix, event: usize| {
                self.events[event].access.reads || prefix.readers[event + self.cells] == 0
            };
            loop {
                let Some(event) = prefix.enabled(self).find(|&event| is_safe(&prefix, event)) else { break };
                prefix.execute(self, event);
            }
            if prefix.order.len() == self.events.len() {
                return Ok(Some(prefix.order));
            }
            if seen.insert(prefix.done.clone()) {
                for event in prefix.enabled(self) {
                    let mut longer = prefix.clone();
                    longer.execute(self, event);
                    pending.push(longer);
                }
            }
        }
        Ok(None)
    }

    /// A run of this class for each combination of values that these locations can have at the end.
    pub fn endings(
        &self,
        histories: &mut Histories<'_>,
        locations: &[usize],
    ) -> Result<Vec<Vec<NodeId>>, Limit> {
        let mut endings = vec![(Vec::new(), self.schedule.clone())];
        for &location in locations {
            for (lasts, _) in std::mem::take(&mut endings) {
                for &write in &self.writes[location] {
                    let lasts = [&lasts[..], &[write]].concat();
                    endings.extend(self.linearise(histories, &lasts)?.map(|order| (lasts, order)));
                }
            }
        }
        let mut seen = HashSet::new();
        endings.retain(|(lasts, _)| {
            seen.insert(lasts.iter().map(|&write| self.value(histories, write)).collect::<Vec<_>>())
        });
        Ok(endings
            .into_iter()
            .map(|(_, order)| order.into_iter().map(|event| self.events[event].node).collect())
            .collect())
    }

    /// The closure of thread order and reads-from on the reads: for each read, by thread and then in order,
    /// how many reads of each thread precede it.
    pub fn order_on_reads(&self) -> Vec<u32> {
        let (mut order, mut previous) = (Order::empty(self.events.len()), vec![None; self.lanes.len()]);
        for (later, event) in self.events.iter().enumerate() {
            let source = event.source.and_then(|write| write.checked_sub(self.cells));
            previous[event.thread]
                .replace(later)
                .into_iter()
                .chain(source)
                .for_each(|earlier| order.link(earlier, later));
        }
        let reads = |lane: &Vec<usize>| {
            lane.iter().copied().filter(|&event| self.events[event].access.reads).collect()
        };
        let reads: Vec<Vec<usize>> = self.lanes.iter().map(reads).collect();
        let count =
            |lane: &Vec<usize>, later| lane.partition_point(|&earlier| order.precedes(earlier, later)) as u32;
        reads.iter().flatten().flat_map(|&later| reads.iter().map(move |lane| count(lane, later))).collect()
    }
}

/// The first events of each thread, in an order that may be completed.
#[derive(Clone)]
struct Prefix {
    done: Vec<usize>,
    /// The last write of each location.
    latest: Vec<Write>,
    /// For each write, the reads of it that are still to come.
    readers: Vec<u32>,
    order: Vec<usize>,
}

impl Prefix {
    fn enabled<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = usize> + 'a {
        let nexts = graph.lanes.iter().zip(&self.done).filter_map(|(lane, &done)| lane.get(done).copied());
        nexts.filter(|&event| {
            let Event { access, source, .. } = graph.events[event];
            let latest = self.latest[access.location];
            source.is_none_or(|write| write == latest)
                && (!access.writes || self.readers[latest] == u32::from(access.reads))
        })
    }

    fn execute(&mut self, graph: &Graph, event: usize) {
        let Event { thread, access, source, .. } = graph.events[event];
        source.into_iter().for_each(|write| self.readers[write] -= 1);
        if access.writes {
            self.latest[access.location] = event + graph.cells;
        }
        self.done[thread] += 1;
        self.order.push(event);
    }
}
