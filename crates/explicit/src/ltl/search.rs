//! The emptiness check, in rounds of growing size.
//!
//! In each round all threads first extend the product breadth-first. Then one sweeps what is known for a fair
//! accepting cycle, while the others dive depth-first far past it, each in another order. The dives find the long
//! lassos of huge state spaces; the sweeps find every lasso in the end, even where a dive would never return.

use netfold_kernel::Space;
use netfold_model::{Budget, Limit, Trace};

use super::counterexample::Run;
use super::cycles::{CycleSearch, Scope};
use super::fairness::Fairness;
use super::guide::{Guide, Order};
use super::product::{Monitor, Node, NodeSet};
use crate::partial::{Filler, Known, Labels, PartialGraph, View, join};
use crate::stubborn::Selector;

/// The nodes and edges of the first round.
const FIRST_ROUND: u64 = 1 << 12;
const ROUND_GROWTH: u64 = 4;

/// A dive makes one edge for this many of the rounds so far.
const DIVE_SHARE: u64 = 12;

/// Beyond this many starts a sweep takes the latest first. Most edges then lead to finished nodes, so that memory
/// is read in order; below it, lassos near the initial state matter more.
const MANY_STARTS: usize = 1 << 15;

/// A formula, ready to be checked.
pub(super) struct Task<'a> {
    pub monitor: Monitor<'a>,
    pub labels: Labels<'a>,
    pub fairness: &'a Fairness,
    /// For each transition, whether the formula speaks of it.
    pub named: &'a [bool],
    /// The dives take turns in these.
    pub orders: &'a [Order],
    pub seed: u64,
}

pub(super) enum Conclusion {
    /// The formula holds, and this many states were expanded.
    Holds(u64),
    /// A lasso, or a run that ends.
    Fails(Run),
    /// A run after which the formula fails whatever happens.
    Doomed(Run),
}

/// The breadth-first part of the search.
struct Frontier<'a> {
    filler: Filler<Node>,
    monitor: Monitor<'a>,
    reached: NodeSet,
    /// The nodes that may lie on an accepting cycle.
    starts: Vec<Node>,
    doomed: Option<Node>,
}

impl Frontier<'_> {
    /// Goes on until so much work is done in all, the product is complete, or the first doomed node is met.
    fn extend(&mut self, graph: &mut PartialGraph, work: u64) -> Result<(), Limit> {
        let (was_doomed, mut moves) = (self.doomed.is_some(), Vec::new());
        while self.filler.work < work && !self.filler.is_complete() && self.doomed.is_some() == was_doomed {
            self.filler.advance(
                graph,
                |node| node.state,
                |node, row, queue| {
                    self.monitor.moves(node, row, &mut moves);
                    queue.extend(moves.iter().map(|edge| edge.target).filter(|&to| self.reached.insert(to)));
                    if self.monitor.distance(node) == 0 && !moves.is_empty() {
                        self.starts.push(node);
                        if self.doomed.is_none() && self.monitor.is_doomed(node) {
                            self.doomed = Some(node);
                        }
                    }
                },
            )?;
        }
        Ok(())
    }
}

impl Task<'_> {
    /// `refutes` is the reference's check of a counterexample.
    pub fn decide(
        &self,
        space: &Space,
        selector: Option<Selector>,
        refutes: &dyn Fn(&Trace) -> bool,
    ) -> Result<Conclusion, Limit> {
        let (graph, budget) = (&mut PartialGraph::new(space, self.labels, selector), space.budget());
        let (filler, monitor) = (Filler::new(Node::INITIAL), self.monitor.clone());
        let mut frontier =
            Frontier { filler, monitor, reached: NodeSet::default(), starts: Vec::new(), doomed: None };
        frontier.reached.insert(Node::INITIAL);
        let (mut work, mut dives) = (FIRST_ROUND, 0);
        loop {
            frontier.extend(graph, work)?;
            let divers = match dives {
                _ if frontier.filler.is_complete() => 0,
                // Small dives cost little, and most counterexamples fall to one of them.
                0 => self.orders.len(),
                _ => (budget.threads() - 1).max(1),
            };
            let found = self.search_round(graph.known(), &frontier, dives..dives + divers, budget)?;
            dives += divers;
            // The reference cannot confirm every prefix that the automaton can: the others wait for a lasso.
            let is_confirmed =
                |found: &Conclusion| !matches!(found, Conclusion::Doomed(run) if !refutes(&run.trace()));
            match found
                .into_iter()
                .filter(is_confirmed)
                .min_by_key(|found| matches!(found, Conclusion::Doomed(_)))
            {
                Some(conclusion) => return Ok(conclusion),
                None if divers == 0 => return Ok(Conclusion::Holds(graph.expanded())),
                None => work = work.max(frontier.filler.work.saturating_mul(ROUND_GROWTH)),
            }
        }
    }

    /// The counterexamples of one sweep and some dives, which end at the first lasso.
    fn search_round(
        &self,
        known: Known,
        frontier: &Frontier,
        dives: std::ops::Range<usize>,
        budget: &Budget,
    ) -> Result<Vec<Conclusion>, Limit> {
        let race = budget.child();
        let job = |dive: Option<usize>| {
            let allowance = dive.map_or(0, |_| 4 * FIRST_ROUND + frontier.filler.work / DIVE_SHARE);
            let scope = dive.map_or(Scope::Sweep, |dive| {
                let seed = self.seed.wrapping_add(dive as u64);
                Scope::Dive(Guide::new(self.orders[dive % self.orders.len()], self.named, seed), allowance)
            });
            let view = View::new(known, allowance, &race);
            let mut search = CycleSearch::new(view, frontier.monitor.clone(), self.fairness, scope);
            let found = Self::search(&mut search, frontier, dive.is_some());
            if matches!(found, Ok(Some(Conclusion::Fails(_)))) {
                race.cancel();
            }
            found
        };
        let is_parallel = budget.threads() > 1 && dives.start > 0;
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let spawned = dives.clone().filter(|_| is_parallel);
            let divers: Vec<_> = spawned.map(|dive| scope.spawn(move || job(Some(dive)))).collect();
            let own = std::iter::once(None).chain(dives.filter(|_| !is_parallel).map(Some));
            own.map(|dive| race.check().and_then(|()| job(dive)))
                .chain(divers.into_iter().map(join))
                .collect()
        });
        let (mut found, mut limit) = (Vec::new(), None);
        for outcome in outcomes {
            outcome.map_or_else(|error| limit = Some(error), |conclusion| found.extend(conclusion));
        }
        limit.filter(|_| found.is_empty()).map_or(Ok(found), Err)
    }

    fn search(
        search: &mut CycleSearch,
        frontier: &Frontier,
        is_dive: bool,
    ) -> Result<Option<Conclusion>, Limit> {
        let starts = frontier.starts.iter().copied();
        let component = if is_dive {
            search.run(frontier.doomed.into_iter().chain([Node::INITIAL]))?
        } else if starts.len() > MANY_STARTS {
            search.run(starts.rev())?
        } else {
            search.run(starts)?
        };
        Ok(match (component, search.doomed) {
            (Some(component), _) => Some(Conclusion::Fails(search.lasso(&component)?)),
            (None, Some(doomed)) => Some(Conclusion::Doomed(search.prefix(doomed)?)),
            (None, None) => None,
        })
    }
}
