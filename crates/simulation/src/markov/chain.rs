//! From a net to its chain of tangible markings, and from a distribution back to the net's measures.

use netfold_kernel::graph::Components;
use netfold_kernel::{Explorer, Space, StateId};
use netfold_model::{Budget, Limit, Net, TransitionId};

use super::elimination::{Removal, Wide, eliminate};
use super::matrix::{Matrix, Pace};
use super::{Question, Values};
use crate::rate::Rate;

const BATCH: usize = 256;
const UNSEEN: u32 = u32::MAX;

/// The reachability graph with its rates and weights, in breadth-first order. Goals have no edges.
#[derive(Default)]
struct Reachable {
    ids: Vec<StateId>,
    edges: Matrix,
    labels: Vec<TransitionId>,
    is_vanishing: Vec<bool>,
    is_goal: Vec<bool>,
    /// For each state in turn, the value of each condition.
    conditions: Vec<bool>,
}

impl Reachable {
    fn explore(
        net: &Net,
        rates: &[Rate],
        question: &Question,
        explorer: &mut Explorer,
        budget: &Budget,
    ) -> Result<Self, Limit> {
        let mut graph = Self { ids: vec![Space::INITIAL], ..Self::default() };
        let (mut numbers, mut sources) = (vec![0], Vec::new());
        let unknown = |fault: netfold_model::Fault| Limit::Other(fault.0);
        while graph.is_goal.len() < graph.ids.len() {
            sources.clear();
            sources.extend(graph.ids[graph.is_goal.len()..].iter().take(BATCH));
            let mut batch = explorer.expand(&sources)?;
            for source in 0..sources.len() {
                for condition in &question.conditions {
                    graph.conditions.push(batch.satisfies(source, condition).map_err(unknown)?);
                }
                let goal = question.until.as_ref().map(|goal| batch.satisfies(source, goal));
                let is_goal = goal.transpose().map_err(unknown)? == Some(true);
                let transitions = if is_goal { &[] } else { batch.transitions_of(source) };
                let (targets, has_servers) =
                    (batch.targets_of(source), transitions.iter().any(|t| rates[t.index()].servers > 1));
                let tokens = if has_servers { batch.read(source).tokens } else { &[] };
                for (&t, &target) in transitions.iter().zip(targets) {
                    numbers.resize(numbers.len().max(target.index() + 1), UNSEEN);
                    if numbers[target.index()] == UNSEEN {
                        numbers[target.index()] = graph.ids.len() as u32;
                        graph.ids.push(target);
                    }
                    graph.edges.push(numbers[target.index()], rates[t.index()].at(&net[t], tokens));
                    graph.labels.push(t);
                }
                graph.edges.close_row();
                graph.is_goal.push(is_goal);
                graph.is_vanishing.push(transitions.first().is_some_and(|t| rates[t.index()].is_immediate));
            }
            budget.report(graph.ids.len() as u64, "states");
        }
        Ok(graph)
    }

    /// The vanishing states, each after those that it leads to as far as loops allow.
    fn vanishing_order(&self, net: &Net, budget: &Budget) -> Result<Vec<u32>, Limit> {
        let is_vanishing = |state: u32| self.is_vanishing[state as usize];
        let instant =
            |state| self.edges.columns(state).take(if is_vanishing(state) { usize::MAX } else { 0 });
        let components = Components::new(self.ids.len(), instant, budget)?;
        let mut closed = components.bottoms(instant).into_iter().map(|bottom| components.members(bottom));
        if let Some(trap) = closed.find(|members| is_vanishing(members[0])) {
            let mut looping: Vec<_> =
                trap.iter().flat_map(|&state| &self.labels[self.edges.span(state)]).collect();
            looping.sort_unstable();
            looping.dedup();
            let names: Vec<_> = looping.iter().take(8).map(|&&t| format!("`{}`", net[t].name.id)).collect();
            return Err(Limit::Other(format!(
                "immediate transitions can loop for ever, so that time stands still: {}{}",
                names.join(", "),
                if looping.len() > names.len() { ", ..." } else { "" }
            )));
        }
        let members = (0..components.count()).flat_map(|component| components.members(component));
        Ok(members.copied().filter(|&state| is_vanishing(state)).collect())
    }
}

/// The chain of the tangible markings, which are numbered from 0.
pub(super) struct Chain<'a> {
    net: &'a Net,
    graph: Reachable,
    /// The states of the graph: the vanishing ones in the order of their removal, then the tangible ones.
    order: Vec<u32>,
    removal: Removal,
    pub rates: Matrix,
    /// The distribution of the first tangible marking.
    pub start: Vec<f64>,
}

impl<'a> Chain<'a> {
    pub fn new(net: &'a Net, rates: &[Rate], question: &Question, space: &Space) -> Result<Self, Limit> {
        let budget = space.budget();
        let graph = Reachable::explore(net, rates, question, &mut space.explorer(), budget)?;
        let mut order = graph.vanishing_order(net, budget)?;
        let (vanishing, size) = (order.len() as u32, graph.edges.size());
        order.extend((0..size).filter(|&state| !graph.is_vanishing[state as usize]));
        let mut ranks = vec![0; order.len()];
        (0..).zip(&order).for_each(|(rank, &state)| ranks[state as usize] = rank);
        // One more state, which leads to the initial marking, learns where the run first rests.
        let row = |rank: u32| {
            let edges = order.get(rank as usize).into_iter().flat_map(|&state| graph.edges.row(state));
            edges
                .chain((rank == size).then_some((0, 1.0)))
                .map(|(target, rate)| (ranks[target as usize], rate))
        };
        let (mut rates, removal) = eliminate(size + 1, vanishing, row, budget)?;
        let mut start = vec![0.0; (size - vanishing) as usize];
        rates.row(size - vanishing).for_each(|(state, chance)| start[state as usize] = chance);
        rates.pop_row();
        Ok(Self { net, graph, order, removal, rates, start })
    }

    pub fn vanishing(&self) -> usize {
        self.order.len() - self.start.len()
    }

    pub fn is_goal(&self, state: u32) -> bool {
        self.graph.is_goal[self.order[self.vanishing() + state as usize] as usize]
    }

    /// The probability that a distribution gives to the goal.
    pub fn on_goal(&self, distribution: &[f64]) -> f64 {
        let shares = (0..).zip(distribution).filter(|&(state, _)| self.is_goal(state));
        shares.fold(0.0, |sum, (_, share)| sum + share).min(1.0)
    }

    pub fn values(&self, distribution: &[f64], space: &Space) -> Result<Values, Limit> {
        let (graph, mut explorer, mut pace) = (&self.graph, space.explorer(), Pace::new(space.budget()));
        let conditions = graph.conditions.len() / graph.ids.len();
        let mut values = Values {
            tokens: vec![0.0; self.net.places().len()],
            throughput: vec![0.0; self.net.transitions().len()],
            conditions: vec![0.0; conditions],
            reached: self.on_goal(distribution),
        };
        let instants = self.removal.restore(distribution).into_iter().map(|weight| weight.over(Wide::ONE));
        for (&state, weight) in self.order.iter().zip(instants.chain(distribution.iter().copied())) {
            pace.spend(32)?;
            for (t, (_, rate)) in graph.labels[graph.edges.span(state)].iter().zip(graph.edges.row(state)) {
                values.throughput[t.index()] += weight * rate;
            }
            if weight > 0.0 && !graph.is_vanishing[state as usize] {
                let (stepper, packed) = explorer.visit(graph.ids[state as usize]);
                let reading = stepper.read(packed);
                for place in reading.marked {
                    values.tokens[place.index()] += weight * reading.tokens[place.index()] as f64;
                }
                for (sum, &holds) in
                    values.conditions.iter_mut().zip(&graph.conditions[state as usize * conditions..])
                {
                    *sum = f64::min(*sum + if holds { weight } else { 0.0 }, 1.0);
                }
            }
        }
        Ok(values)
    }
}
