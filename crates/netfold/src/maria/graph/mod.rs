//! A reachability graph that grows on demand, with states numbered in the order of their discovery.

mod coding;

use std::sync::{Arc, Mutex};

pub use coding::{Flaw, put_section, take_section};
use netfold_disk::{Packing, Recorder};
use netfold_kernel::graph::Graph;
use netfold_kernel::{Explorer, Incident, IncidentKind, Interpreted, Space, StateId, Stepper, Successors};
use netfold_model::typed::{Marking, Modular, ModuleId, TypedNet};
use netfold_model::{Budget, Limit, Step, TransitionId};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Unprocessed,
    Processed,
    Dead,
    Rejected,
}

#[derive(Clone, Copy, Default)]
pub struct Node {
    first_edge: usize,
    edge_count: u32,
    pub predecessors: u32,
    pub status: Status,
}

/// An edge, as its source and its position among the edges out of that.
pub type Edge = (u32, usize);

pub struct StateGraph {
    pub net: Arc<TypedNet>,
    /// Gives the meaning of incidents, and holds the states once compiled code cannot.
    pub reference: Arc<Interpreted>,
    is_compiled: bool,
    space: Space,
    /// Knows the packing of compiled code.
    recorder: Recorder,
    pub nodes: Vec<Node>,
    targets: Vec<u32>,
    /// The dead states in which a `deadlock` formula holds.
    deadlocks: u64,
    /// The enabledness sets of which no edge has been a member yet.
    pub disabled_sets: Vec<usize>,
}

impl StateGraph {
    pub fn new(
        net: Arc<TypedNet>,
        modular: Option<(Arc<Mutex<Modular>>, ModuleId)>,
        budget: &Budget,
    ) -> Result<Self, Limit> {
        let is_compiled = modular.is_none();
        let reference = Interpreted::new(net.clone(), modular, budget);
        let recorder = Recorder::default();
        let system = if is_compiled {
            recorder.follow(Packing::new(netfold_kernel::typed_system(
                net.clone(),
                Default::default(),
                budget,
            )?))
        } else {
            reference.clone()
        };
        let (space, disabled_sets) = (Space::new(system, budget)?, (0..net.enabledness.len()).collect());
        let (nodes, targets) = (vec![Node::default()], Vec::new());
        Ok(Self { net, reference, is_compiled, space, recorder, nodes, targets, deadlocks: 0, disabled_sets })
    }

    pub fn successors(&self, state: u32) -> &[u32] {
        let node = &self.nodes[state as usize];
        &self.targets[node.first_edge..][..node.edge_count as usize]
    }

    pub fn states(&self) -> std::ops::Range<u32> {
        0..self.nodes.len() as u32
    }

    pub fn edges_from(&self, state: u32) -> impl DoubleEndedIterator<Item = Edge> + use<> {
        (0..self.successors(state).len()).map(move |nth| (state, nth))
    }

    pub fn target(&self, (source, nth): Edge) -> u32 {
        self.successors(source)[nth]
    }

    /// The edges into a state, latest source first. This goes through the whole graph.
    pub fn edges_into(&self, state: u32) -> Vec<Edge> {
        self.states()
            .rev()
            .flat_map(|source| self.edges_from(source))
            .filter(|&edge| self.target(edge) == state)
            .collect()
    }

    pub fn edge_count(&self) -> usize {
        self.targets.len()
    }

    /// The states, and how many of them are processed. The graph changes only with these.
    pub fn progress(&self) -> (usize, usize) {
        (self.nodes.len(), self.nodes.iter().filter(|node| node.status != Status::Unprocessed).count())
    }

    pub fn state_bytes(&self) -> usize {
        8 * self.space.system().words()
    }

    /// The rejected states, and the edges into them.
    pub fn rejections(&self) -> (usize, usize) {
        let rejected = self.nodes.iter().filter(|node| node.status == Status::Rejected);
        rejected.fold((0, 0), |(states, edges), node| (states + 1, edges + node.predecessors as usize))
    }

    /// What MARIA counts as errors: forbidden deadlocks, and edges into rejected states.
    pub fn errors(&self) -> u64 {
        self.deadlocks + self.rejections().1 as u64
    }

    pub fn may_end_search(&self) -> bool {
        self.space.system().may_end_search()
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader(self.space.explorer())
    }

    /// The same graph for the algorithms that want plain arrays, without labels.
    pub fn plain(&self) -> Graph {
        let mut graph = Graph::default();
        for state in self.states() {
            self.successors(state).iter().for_each(|&target| graph.push_edge(TransitionId(0), target));
            graph.close_node();
        }
        graph
    }

    /// Runs `work` with a way to process states.
    pub fn grow<T>(&mut self, work: impl FnOnce(&mut Grower<'_>) -> T) -> T {
        let Self { net, space, nodes, targets, deadlocks, disabled_sets, .. } = self;
        work(&mut Grower { explorer: space.explorer(), net, nodes, targets, deadlocks, disabled_sets })
    }

    /// Adds markings without edges, and gives their numbers. Compiled code knows only markings that it made,
    /// so the graph moves to the interpreter's packing.
    pub fn add(&mut self, markings: &[Marking]) -> Result<Vec<u32>, Limit> {
        if self.is_compiled {
            let space = Space::new(self.reference.clone(), self.space.budget())?;
            let mut reader = self.reader();
            for states in self.states().collect::<Vec<_>>().chunks(1024) {
                let packed = states.iter().flat_map(|&state| self.reference.pack(&reader.marking(state)));
                store(&space, &packed.collect::<Vec<_>>())?;
            }
            drop(reader);
            (self.space, self.is_compiled) = (space, false);
        }
        let states = store(
            &self.space,
            &Vec::from_iter(markings.iter().flat_map(|marking| self.reference.pack(marking))),
        )?;
        self.nodes.resize(self.space.count() as usize, Node::default());
        Ok(states)
    }
}

/// Stores packed states as if they were the successors of the initial state.
fn store(space: &Space, states: &[u64]) -> Result<Vec<u32>, Limit> {
    let (mut explorer, words) = (space.explorer(), space.system().words());
    let generate = |_: &mut dyn Stepper, _: &[u64], out: &mut Successors| {
        out.states.extend_from_slice(states);
        out.transitions.resize(states.len() / words, TransitionId(0));
        out.close_source();
        Ok(())
    };
    Ok(explorer.expand_selected(&[Space::INITIAL], generate)?.targets.iter().map(|id| id.0).collect())
}

/// Unpacks states and edges.
pub struct Reader<'a>(Explorer<'a>);

impl Reader<'_> {
    pub fn marking(&mut self, state: u32) -> Marking {
        marking(&mut self.0, state)
    }

    pub fn step(&mut self, (source, nth): Edge) -> Result<Step, Limit> {
        self.0.step(StateId(source), nth)
    }
}

fn marking(explorer: &mut Explorer<'_>, state: u32) -> Marking {
    let (stepper, packed) = explorer.visit(StateId(state));
    stepper.marking(packed).expect("a typed net's states are markings")
}

/// Processes states. It is the only explorer that stores any, so numbers have no gaps.
pub struct Grower<'a> {
    explorer: Explorer<'a>,
    net: &'a TypedNet,
    pub nodes: &'a mut Vec<Node>,
    targets: &'a mut Vec<u32>,
    deadlocks: &'a mut u64,
    disabled_sets: &'a mut Vec<usize>,
}

impl Grower<'_> {
    pub fn successors(&self, state: u32) -> &[u32] {
        let node = &self.nodes[state as usize];
        &self.targets[node.first_edge..][..node.edge_count as usize]
    }

    pub fn edge_count(&self) -> usize {
        self.targets.len()
    }

    pub fn marking(&mut self, state: u32) -> Marking {
        marking(&mut self.explorer, state)
    }

    /// Adds the edges out of those states that have none yet. Gives the incidents, with states as their sources.
    pub fn process(&mut self, states: &[u32]) -> Result<Vec<Incident>, Limit> {
        let unprocessed =
            states.iter().filter(|&&state| self.nodes[state as usize].status == Status::Unprocessed);
        let ids: Vec<_> = unprocessed.map(|&state| StateId(state)).collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let batch = self.explorer.expand(&ids)?;
        let known = batch.targets.iter().map(|target| target.index() + 1).fold(self.nodes.len(), usize::max);
        self.nodes.resize(known, Node::default());
        for (source, id) in ids.iter().enumerate() {
            let targets = batch.targets_of(source);
            let has = |kind| batch.incidents_of(source).iter().any(|incident| incident.kind == kind);
            let (is_forbidden, fails) = (has(IncidentKind::Deadlock), has(IncidentKind::AssertionError));
            let is_rejected = has(IncidentKind::Rejected)
                || (fails
                    && batch
                        .stepper
                        .marking(batch.state(source))
                        .is_some_and(|marking| self.net.is_rejected(&marking)));
            *self.deadlocks += u64::from(is_forbidden || (fails && !is_rejected));
            let node = &mut self.nodes[id.index()];
            (node.first_edge, node.edge_count) = (self.targets.len(), targets.len() as u32);
            node.status = match () {
                _ if is_rejected => Status::Rejected,
                _ if batch.is_dead(source) => Status::Dead,
                _ => Status::Processed,
            };
            self.targets.extend(targets.iter().map(|target| target.0));
            targets.iter().for_each(|target| self.nodes[target.index()].predecessors += 1);
            self.disabled_sets.retain(|&set| {
                let (set, state) = (&self.net.enabledness[set], batch.state(source));
                let mut edges = batch.transitions_of(source).iter().enumerate();
                !edges.any(|(nth, &t)| {
                    set.members.iter().any(|member| member.0 == t)
                        && set.contains(&batch.stepper.step(state, nth, t))
                })
            });
        }
        let incidents = &batch.successors.incidents;
        Ok(incidents
            .iter()
            .map(|incident| Incident { source: ids[incident.source as usize].0, ..*incident })
            .collect())
    }
}
