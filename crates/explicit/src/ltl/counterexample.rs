//! From an accepting component to a short run of the model.
//!
//! The stem is a shortest path in the known product. The loop goes each time to the nearest edge that it still
//! needs. Then the automaton is forgotten: the loop is entered by the shortest way, and detours are cut, as far as the
//! reference accepts what remains.

use foldhash::HashSet;
use netfold_kernel::{Space, StateId};
use netfold_model::{Ending, Limit, Step, Strength, Trace};

use super::cycles::CycleSearch;
use super::fairness::Tally;
use super::product::{Move, Node, NodeSet, SILENT};
use crate::partial::{Row, shortest_path};

/// The steps that the reference may replay in all while detours are cut.
const REPLAYED_STEPS: usize = 20_000;

/// A source node and the position of an edge in its row.
type Path = Vec<(Node, u32)>;

/// A run with the state before each step.
#[derive(Clone)]
pub(super) struct Run {
    steps: Vec<(StateId, Step)>,
    /// `None` if it ends, or is a mere prefix.
    loop_start: Option<usize>,
    last: StateId,
    /// The same loop behind the model's shortest run into it, which may not refute the formula.
    shortcut: Option<Box<Run>>,
}

impl CycleSearch<'_> {
    /// A run that loops fairly in a component, and keeps every promise there.
    pub fn lasso(&mut self, component: &[Node]) -> Result<Run, Limit> {
        let mut inside = NodeSet::default();
        component.iter().for_each(|&node| _ = inside.insert(node));
        let (mut path, entry) = self.stem(|node| inside.contains(node));
        let stem_length = path.iter().filter(|edge| edge.1 != SILENT).count();
        let (mut at, mut common) = (entry, u64::MAX);
        self.tally.clear();
        loop {
            self.view.poll()?;
            let is_unfair = self.tally.starves(Strength::Weak) || self.tally.starves(Strength::Strong);
            let is_done = common == 0 && !is_unfair;
            if is_done && at == entry {
                break;
            }
            let leg = self.path_from(at, Some(&inside), |tally, row, edge| match common {
                _ if is_done => edge.target == entry,
                0 => tally.feeds(row, edge.nth) || tally.excuses(row),
                _ => common & !edge.promises != 0,
            });
            let targets = leg.0.iter().skip(1).map(|edge| edge.0).chain([leg.1]);
            let mut moves = Vec::new();
            for (&(node, nth), target) in leg.0.iter().zip(targets) {
                let row = self.view.row(node.state).expect("the path is known");
                self.tally.add_node(row);
                self.tally.add_edge(row, nth);
                // Parallel edges of the automaton can take turns, so all their promises are kept.
                self.monitor.moves(node, row, &mut moves);
                moves
                    .iter()
                    .filter(|edge| (edge.nth, edge.target) == (nth, target))
                    .for_each(|e| common &= e.promises);
            }
            path.extend(leg.0);
            at = leg.1;
        }
        let mut run = self.project(&path, entry)?;
        run.loop_start = (run.steps.len() > stem_length).then_some(stem_length);
        run.shortcut = self.shortcut(&run)?.map(Box::new);
        Ok(run)
    }

    fn shortcut(&mut self, run: &Run) -> Result<Option<Run>, Limit> {
        let Some(start) = run.loop_start else { return Ok(None) };
        let mut cycle = run.steps[start..].to_vec();
        let on_cycle: HashSet<_> = cycle.iter().map(|step| step.0).collect();
        let (edges, last) = match on_cycle.contains(&Space::INITIAL) {
            true => (Vec::new(), Space::INITIAL),
            false => self
                .view
                .shortest_path(Space::INITIAL, |_| true, |state| on_cycle.contains(&state))
                .expect("the stem is known"),
        };
        let entry = cycle.iter().position(|step| step.0 == last).expect("the path ends on the cycle");
        cycle.rotate_left(entry);
        let steps = self.located_steps(&edges)?.into_iter().chain(cycle).collect();
        Ok(Some(Run { steps, loop_start: Some(edges.len()), last, shortcut: None }))
    }

    fn located_steps(&mut self, edges: &[(StateId, u32)]) -> Result<Vec<(StateId, Step)>, Limit> {
        Ok(edges.iter().map(|edge| edge.0).zip(self.view.steps(edges)?).collect())
    }

    /// A shortest run to a node.
    pub fn prefix(&mut self, node: Node) -> Result<Run, Limit> {
        let (path, _) = self.stem(|other| other == node);
        self.project(&path, node)
    }

    fn stem(&mut self, is_goal: impl Fn(Node) -> bool) -> (Path, Node) {
        if is_goal(Node::INITIAL) {
            return (Path::new(), Node::INITIAL);
        }
        self.path_from(Node::INITIAL, None, |_, _, edge| is_goal(edge.target))
    }

    /// A shortest path whose last edge is wanted, and its end. The caller knows that there is one.
    fn path_from(
        &mut self,
        from: Node,
        within: Option<&NodeSet>,
        mut is_wanted: impl FnMut(&mut Tally, Row, &Move) -> bool,
    ) -> (Path, Node) {
        let (mut seen, mut moves) = (NodeSet::default(), Vec::new());
        let path = shortest_path(from, |node, follow| {
            let row = self.view.row(node.state)?;
            self.monitor.moves(node, row, &mut moves);
            for edge in moves.iter().filter(|edge| within.is_none_or(|nodes| nodes.contains(edge.target))) {
                if is_wanted(&mut self.tally, row, edge) {
                    return Some((edge.nth, edge.target));
                }
                if seen.insert(edge.target) {
                    follow(edge.nth, edge.target);
                }
            }
            None
        });
        path.expect("the search has seen such a path")
    }

    fn project(&mut self, path: &Path, last: Node) -> Result<Run, Limit> {
        let edges: Vec<_> =
            path.iter().filter(|edge| edge.1 != SILENT).map(|edge| (edge.0.state, edge.1)).collect();
        Ok(Run { steps: self.located_steps(&edges)?, loop_start: None, last: last.state, shortcut: None })
    }
}

impl Run {
    pub fn trace(&self) -> Trace {
        let trace: Trace = self.steps.iter().map(|step| step.1.clone()).collect();
        trace.ending(self.loop_start.map_or(Ending::Stop, Ending::Loop))
    }

    /// Cuts what it can between two visits to a state, keeping a run that `refutes` the formula.
    pub fn shorten(mut self, refutes: impl Fn(&Trace) -> bool) -> Self {
        let mut allowance = REPLAYED_STEPS;
        let shortcut = self.shortcut.take();
        self.roll_back_loop();
        if let Some(run) = shortcut.filter(|run| run.steps.len() < self.steps.len() && refutes(&run.trace()))
        {
            self = *run;
        }
        'shorter: while self.steps.len() < allowance {
            let states: Vec<_> = self.steps.iter().map(|step| step.0).chain([self.last]).collect();
            for (from, state) in states.iter().enumerate() {
                for to in (from + 1..states.len()).rev().filter(|&to| states[to] == *state) {
                    for candidate in self.variants(from, to) {
                        let Some(left) = allowance.checked_sub(self.steps.len()) else { break 'shorter };
                        allowance = left;
                        if refutes(&candidate.trace()) {
                            self = candidate;
                            self.roll_back_loop();
                            continue 'shorter;
                        }
                    }
                }
            }
            break;
        }
        self
    }

    /// Shorter runs, given that the steps `from..to` return to their start: with them as the loop, and without them.
    fn variants(&self, from: usize, to: usize) -> impl Iterator<Item = Self> + use<> {
        let looping = (to < self.steps.len()).then(|| Self {
            steps: self.steps[..to].to_vec(),
            loop_start: Some(from),
            last: self.steps[from].0,
            shortcut: None,
        });
        let loop_start = match self.loop_start {
            None => Some(None),
            Some(start) if to <= start => Some(Some(start - (to - from))),
            Some(start) => (start <= from && (start, to) != (from, self.steps.len())).then_some(Some(start)),
        };
        let without = loop_start.map(|loop_start| Self {
            steps: [&self.steps[..from], &self.steps[to..]].concat(),
            loop_start,
            last: self.last,
            shortcut: None,
        });
        looping.into_iter().chain(without)
    }

    /// Starts the loop earlier while the stem ends as the loop does. The endless run stays the same.
    fn roll_back_loop(&mut self) {
        while let Some(start) = self.loop_start.and_then(|start| start.checked_sub(1))
            && self.steps.last() == Some(&self.steps[start])
        {
            self.steps.pop();
            (self.loop_start, self.last) = (Some(start), self.steps[start].0);
        }
    }
}
