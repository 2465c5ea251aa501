//! One thread's view of a partial graph, which it can extend for itself.

use netfold_kernel::{Space, StateId};
use netfold_model::{Atom, Budget, Formula, Limit, Step, Trace};

use super::expander::{Expander, unevaluable};
use super::{Known, Row, Rows, Table};

/// The steps of work between two looks at the budget.
const STEPS_PER_POLL: u32 = 1 << 14;

/// The shared rows, and private ones that are made on demand while an allowance lasts.
pub(crate) struct View<'a> {
    shared: &'a Rows,
    own: Rows,
    expander: Expander<'a>,
    space: &'a Space,
    budget: &'a Budget,
    unpolled: u32,
    /// How many more states and edges it may make.
    pub allowance: u64,
}

impl<'a> View<'a> {
    pub fn new(known: Known<'a>, allowance: u64, budget: &'a Budget) -> Self {
        let (own, expander) =
            (Rows::new(known.labels.mask_words()), Expander::new(known.space, known.labels));
        Self { shared: known.rows, own, expander, space: known.space, budget, unpolled: 0, allowance }
    }

    /// The row of a state that was expanded.
    #[inline]
    pub fn row(&self, state: StateId) -> Option<Row<'_>> {
        self.shared.get(state).or_else(|| self.own.get(state))
    }

    /// The row of a state, made now if need be and the allowance lasts. Polls the budget.
    #[inline]
    pub fn fetch(&mut self, state: StateId) -> Result<Option<Row<'_>>, Limit> {
        self.poll()?;
        if self.allowance > 0 && self.row(state).is_none() {
            self.expander.expand(&[state], &self.own)?;
            self.own.adopt(&mut self.expander.block);
            let edges = self.own.get(state).map_or(0, Row::edge_count);
            self.allowance = self.allowance.saturating_sub(1 + edges as u64);
        }
        Ok(self.row(state))
    }

    /// Counts a step of work, and looks at the budget now and then.
    #[inline]
    pub fn poll(&mut self) -> Result<(), Limit> {
        self.unpolled += 1;
        if self.unpolled.is_multiple_of(STEPS_PER_POLL) { self.budget.check() } else { Ok(()) }
    }

    /// The value of a propositional formula whose lists of transitions are ascending, unless it needs edges that
    /// cannot be made.
    pub fn satisfies(&mut self, state: StateId, formula: &Formula) -> Result<Option<bool>, Limit> {
        let value = formula.evaluate(&mut |atom| self.holds(state, atom).map_err(Some)?.ok_or(None));
        value.map(Some).or_else(|limit| limit.map_or(Ok(None), Err))
    }

    fn holds(&mut self, state: StateId, atom: &Atom) -> Result<Option<bool>, Limit> {
        if let Atom::AtMost(sum, constant) = atom {
            let (stepper, packed) = self.expander.explorer.visit(state);
            let tokens = stepper.read(packed).tokens;
            return Ok(Some(sum.value(|place| tokens[place.index()]) <= *constant));
        }
        if let Atom::Test(test) = atom {
            let (stepper, packed) = self.expander.explorer.visit(state);
            return stepper.test(packed, test).map(Some).map_err(unevaluable);
        }
        let Some(row) = self.fetch(state)? else { return Ok(None) };
        Ok(Some(match atom {
            _ if row.has_incidents() => {
                self.expander.explorer.peek(&[state])?.holds(0, atom).map_err(unevaluable)?
            }
            Atom::Fireable(wanted) => row.transitions().any(|t| wanted.binary_search(&t).is_ok()),
            _ => row.edge_count() == 0,
        }))
    }

    /// The steps of some edges, each given as an expanded state and a position in its row.
    pub fn steps(&mut self, edges: &[(StateId, u32)]) -> Result<Vec<Step>, Limit> {
        let steps = edges.iter().map(|&(state, nth)| match self.row(state) {
            // Only place/transition nets are reduced, where a transition is its own step.
            Some(row) if row.is_reduced() => Ok(row.transition(nth as usize).into()),
            _ => self.expander.explorer.step(state, nth as usize),
        });
        steps.collect()
    }

    /// A shortest path along known edges to a state that `is_goal`, through states that are `passable`, as its
    /// edges and its last state. It has at least one edge.
    pub fn shortest_path(
        &self,
        from: StateId,
        passable: impl Fn(StateId) -> bool,
        is_goal: impl Fn(StateId) -> bool,
    ) -> Option<(Vec<(StateId, u32)>, StateId)> {
        let mut seen = Table::default();
        shortest_path(from, |state, follow| {
            for (nth, target) in (0..).zip(self.row(state)?.targets()) {
                if is_goal(target) {
                    return Some((nth, target));
                }
                if passable(target) && !std::mem::replace(seen.entry(target.0), true) {
                    follow(nth, target);
                }
            }
            None
        })
    }

    /// A shortest run along known edges from the initial state to a state that was reached along them.
    pub fn trace_to(&mut self, state: StateId) -> Result<Trace, Limit> {
        if state == Space::INITIAL {
            return Ok(Trace::default());
        }
        let path = self.shortest_path(Space::INITIAL, |_| true, |other| other == state);
        self.run(&path.expect("the state was reached along known edges").0)
    }

    /// The run of the model along edges that start at the initial state.
    pub fn run(&mut self, edges: &[(StateId, u32)]) -> Result<Trace, Limit> {
        let trace = self.steps(edges)?.into_iter().collect();
        Ok(self.space.system().realise(trace))
    }
}

/// A breadth-first search. `expand` passes the edges to new nodes on, each as its position and target, and returns
/// one that ends the path. Gives the source and position of each edge, and the last node.
pub(crate) fn shortest_path<N: Copy>(
    from: N,
    mut expand: impl FnMut(N, &mut dyn FnMut(u32, N)) -> Option<(u32, N)>,
) -> Option<(Vec<(N, u32)>, N)> {
    // Each entry holds a node, the position of the edge into it, and the entry of that edge's source.
    let mut queue = vec![(from, 0, 0)];
    let mut at = 0;
    let (mut nth, last) = loop {
        let node = queue.get(at as usize)?.0;
        if let Some(edge) = expand(node, &mut |nth, target| queue.push((target, nth, at))) {
            break edge;
        }
        at += 1u32;
    };
    let mut path = vec![(queue[at as usize].0, nth)];
    while at != 0 {
        (_, nth, at) = queue[at as usize];
        path.push((queue[at as usize].0, nth));
    }
    path.reverse();
    Some((path, last))
}
