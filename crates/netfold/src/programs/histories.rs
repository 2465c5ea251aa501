//! The histories of each thread, as a tree that grows on demand.
//!
//! A node is a history up to the next event, or to the thread's end. Its children are found by putting the
//! value that the event reads on its location, and firing the thread's transitions. Histories that fail, wait
//! for ever or pass the bound have no node.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use netfold_languages::prog::{FAILING, Move};
use netfold_model::typed::{Marking, Multiset, Value};
use netfold_model::{Budget, Limit, Semantics, TransitionId};

use super::{Access, Concurrent, value_of};

/// The most events in a run.
const MAX_EVENTS: usize = 2000;

pub type NodeId = u32;

pub struct Node {
    pub thread: usize,
    position: usize,
    /// The next event, unless the thread has ended.
    pub next: Option<Access>,
    /// The steps since the parent: its event, and the silent ones after it.
    pub moves: Vec<Move>,
    /// What the parent's event left in its location.
    pub written: i64,
    events: usize,
    marking: Marking,
    /// How often each statement was executed.
    executions: Vec<u32>,
}

pub struct Histories<'a> {
    program: &'a Concurrent,
    pub budget: &'a Budget,
    bound: u32,
    pub nodes: Vec<Node>,
    children: HashMap<(NodeId, i64), Rc<[NodeId]>>,
    /// The transitions out of each position of each thread.
    exits: Vec<Vec<Vec<TransitionId>>>,
    /// For each position of each thread, the locations that it may still touch, and whether by a write.
    futures: Vec<Vec<BTreeSet<(usize, bool)>>>,
    /// Every way in which the threads can come to their first events.
    pub starts: Vec<Vec<NodeId>>,
    /// The initial value of each cell.
    pub memory: Vec<i64>,
    polls: u32,
}

impl<'a> Histories<'a> {
    /// `program` is sequentially consistent.
    pub fn new(program: &'a Concurrent, bound: u32, budget: &'a Budget) -> Result<Self, Limit> {
        let threads = &program.program.threads;
        let mut exits: Vec<_> = threads.iter().map(|thread| vec![Vec::new(); thread.end()]).collect();
        for (made, id) in program.lowered.moves.iter().zip(0..) {
            if let Move::Execute { thread, position, way } = made[0]
                && way != FAILING
            {
                exits[thread][position].push(TransitionId(id));
            }
        }
        let futures = threads.iter().map(|thread| {
            thread.gather_backwards(BTreeSet::new(), |statement, touched| {
                touched.extend(statement.action.access().map(|access| (access.location, access.writes)));
            })
        });
        let (futures, memory) =
            (futures.collect(), program.program.cells.iter().map(|cell| cell.initial).collect());
        let (nodes, children, starts) = (Vec::new(), HashMap::new(), vec![Vec::new()]);
        let mut this =
            Self { program, budget, bound, nodes, children, exits, futures, starts, memory, polls: 0 };
        for (thread, code) in threads.iter().enumerate() {
            let (marking, executions) = (program.net().initial(), vec![0; code.end()]);
            let root = Node {
                thread,
                position: 0,
                next: None,
                moves: Vec::new(),
                written: 0,
                events: 0,
                marking,
                executions,
            };
            let firsts = this.settle(vec![root])?;
            budget.admit(this.starts.len().saturating_mul(firsts.len()).saturating_mul(48 + 4 * thread))?;
            let extended = |start: &Vec<NodeId>| {
                firsts.iter().map(|&first| [start, &[first][..]].concat()).collect::<Vec<_>>()
            };
            this.starts = this.starts.iter().flat_map(extended).collect();
        }
        Ok(this)
    }

    pub fn poll(&mut self) -> Result<(), Limit> {
        self.polls = self.polls.wrapping_add(1);
        if self.polls.is_multiple_of(64) { self.budget.check() } else { Ok(()) }
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    /// Whether the thread may still touch a location, by a write or else by a load.
    pub fn may_touch(&self, id: NodeId, location: usize, writes: bool) -> bool {
        let node = self.node(id);
        self.futures[node.thread][node.position].contains(&(location, writes))
    }

    /// The histories one event longer, when the event's location holds this value.
    pub fn after(&mut self, id: NodeId, value: i64) -> Result<Rc<[NodeId]>, Limit> {
        let node = self.node(id);
        let access = node.next.expect("the thread has not ended");
        let value = if access.reads { value } else { 0 };
        if let Some(known) = self.children.get(&(id, value)) {
            return Ok(known.clone());
        }
        if node.events == MAX_EVENTS {
            return Err(Limit::Other(format!("a thread has more than {MAX_EVENTS} events in one run")));
        }
        let (mut marking, executions) = (node.marking.clone(), node.executions.clone());
        if access.reads {
            marking[access.location] = Multiset::new([(Value::Int(value), 1)]).expect("one token fits");
        }
        let mut fired =
            self.fire(&Node { marking, executions, moves: Vec::new(), events: node.events + 1, ..*node });
        for child in &mut fired {
            child.written = value_of(&child.marking, access.location).expect("stores are atomic");
        }
        let children: Rc<[NodeId]> = self.settle(fired)?.into();
        self.children.insert((id, value), children.clone());
        Ok(children)
    }

    /// Executes one statement, in each way that does not fail.
    fn fire(&self, node: &Node) -> Vec<Node> {
        let instances =
            self.program.net().instances_among(&self.exits[node.thread][node.position], &node.marking);
        let fired = instances.into_iter().map(|instance| {
            let marking = instance.result.expect("a program's net has no evaluation error");
            let position = self.program.position(&marking, node.thread).expect("stores are atomic");
            let moves =
                [&node.moves[..], &self.program.lowered.moves[instance.step.transition.index()]].concat();
            let mut executions = node.executions.clone();
            executions[node.position] += 1;
            Node { position, marking, moves, executions, ..*node }
        });
        fired.collect()
    }

    /// Executes silent statements up to the next event or the end, and keeps the nodes there.
    fn settle(&mut self, mut pending: Vec<Node>) -> Result<Vec<NodeId>, Limit> {
        let mut settled = Vec::new();
        while let Some(node) = pending.pop() {
            self.poll()?;
            let statement = self.program.program.threads[node.thread].statements.get(node.position);
            match statement.map(|statement| statement.action.access()) {
                Some(_) if node.executions[node.position] >= self.bound => {}
                Some(None) => pending.extend(self.fire(&node)),
                next => {
                    settled.push(NodeId::try_from(self.nodes.len()).map_err(|_| Limit::Memory)?);
                    self.nodes.push(Node { next: next.flatten(), ..node });
                }
            }
        }
        Ok(settled)
    }
}

/// A complete run: where the threads started, and the node that each event led to.
#[derive(Clone, Copy)]
pub struct Execution<'a> {
    pub start: &'a [NodeId],
    pub events: &'a [NodeId],
}

impl Execution<'_> {
    pub fn moves(&self, histories: &Histories<'_>) -> Vec<Move> {
        self.start.iter().chain(self.events).flat_map(|&id| histories.node(id).moves.clone()).collect()
    }
}

/// Runs a search that recurses once for each event.
pub fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T, Limit> + Send) -> Result<T, Limit> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(512 << 20).spawn_scoped(scope, work);
        thread.map_err(|_| Limit::Memory)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
