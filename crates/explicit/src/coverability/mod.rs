//! The coverability graph of Karp and Miller, "Parallel program schemata" (1969).
//!
//! The search is breadth first. When a marking lies above one on its path of discovery, the places that grew get
//! [`OMEGA`]. That needs more tokens never to change what fires, so a place is *rigid* if it has a capacity, is
//! reset, inhibits, or helps to enable a transition that outranks another. Markings are comparable only when they
//! agree on the rigid places. The graph is then as exact as for a plain net, but it is infinite if a rigid place
//! is unbounded.

mod extended;
mod repeatable;
mod runs;

use std::ops::ControlFlow;

pub use extended::{Count, DisplayGraph};
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use netfold_kernel::graph::Graph;
use netfold_model::net::{Priorities, Touch};
use netfold_model::{Budget, Limit, MAX_TOKENS, Net, Semantics, Tokens, TransitionId};
use netfold_structure::Effort;

/// More tokens than any number. It passes every test but that of an inhibitor arc or a capacity.
pub const OMEGA: Tokens = Tokens::MAX - 1;

/// The steps after which a construction that may never end is given up.
const STEPS_IF_ENDLESS: u64 = 400_000_000;

/// The firing rule on markings with [`OMEGA`].
pub(crate) struct Rules<'a> {
    pub net: &'a Net,
    pub touches: Vec<Vec<Touch>>,
    is_rigid: Vec<bool>,
}

impl<'a> Rules<'a> {
    fn new(net: &'a Net) -> Self {
        let touches = net.all_touches();
        let mut outranks = vec![false; touches.len()];
        match net.priorities() {
            Priorities::None => {}
            Priorities::Levels(levels) => outranks = levels.iter().map(|&level| level > 0).collect(),
            Priorities::Order(above) => {
                above.iter().flatten().for_each(|higher| outranks[higher.index()] = true)
            }
        }
        let mut is_rigid: Vec<_> = net.places().iter().map(|place| place.capacity.is_some()).collect();
        for (touches, outranks) in touches.iter().zip(outranks) {
            for touch in touches {
                is_rigid[touch.place.index()] |=
                    touch.reset || touch.is_inhibited() || (outranks && touch.at_least > 0);
            }
        }
        Self { net, touches, is_rigid }
    }

    /// The transitions that may fire, ascending.
    pub fn fireable(&self, marking: &[Tokens]) -> Vec<TransitionId> {
        let is_enabled = |transition: &TransitionId| {
            self.touches[transition.index()].iter().all(|touch| touch.admits(marking[touch.place.index()]))
        };
        let mut enabled = self.net.transition_ids().filter(is_enabled).collect();
        self.net.priorities().retain_fireable(&mut enabled);
        enabled
    }

    /// Fires an enabled transition.
    pub fn fire(&self, marking: &mut [Tokens], transition: TransitionId) -> Result<(), Limit> {
        for touch in &self.touches[transition.index()] {
            let tokens = &mut marking[touch.place.index()];
            if *tokens != OMEGA {
                *tokens = touch.apply(*tokens);
                if *tokens > MAX_TOKENS {
                    let name = &self.net[touch.place].name.id;
                    return Err(Limit::Other(format!(
                        "place `{name}` would hold more than {MAX_TOKENS} tokens"
                    )));
                }
            }
        }
        Ok(())
    }

    /// Whether every run from `low` is a run from `high`.
    fn is_below(&self, low: &[Tokens], high: &[Tokens]) -> bool {
        let mut places = low.iter().zip(high).zip(&self.is_rigid);
        places.all(|((low, high), &is_rigid)| if is_rigid { low == high } else { low <= high })
    }

    /// The effort for constructions on this net.
    pub fn effort<'b>(&self, budget: &'b Budget) -> Effort<'b> {
        let mut places = self.net.places().iter().zip(&self.is_rigid);
        let may_never_end = places.any(|(place, &is_rigid)| is_rigid && place.capacity.is_none());
        Effort::within(budget).at_most(if may_never_end { STEPS_IF_ENDLESS } else { u64::MAX })
    }
}

/// How a node was first reached.
struct Discovery {
    parent: u32,
    transition: TransitionId,
    /// The fewest tokens in a marking on the path to here. Only a marking with more can lie above one of them.
    lightest: u128,
}

/// The nodes of a construction, in order of discovery.
pub(crate) struct Tree {
    markings: IndexSet<Box<[Tokens]>, RandomState>,
    discoveries: Vec<Discovery>,
}

fn weight(marking: &[Tokens]) -> u128 {
    marking.iter().map(|&tokens| u128::from(tokens)).sum()
}

impl Tree {
    /// Builds the nodes from `start`, and shows `visit` each one's marking and edges until it breaks.
    pub fn grow(
        rules: &Rules,
        start: &[Tokens],
        effort: &mut Effort,
        mut visit: impl FnMut(&[Tokens], &[(TransitionId, u32)]) -> ControlFlow<()>,
    ) -> Result<Self, Limit> {
        let root = Discovery { parent: 0, transition: TransitionId(0), lightest: weight(start) };
        let mut tree = Self { markings: IndexSet::from_iter([start.into()]), discoveries: vec![root] };
        let (mut next, mut edges) = (Vec::new(), Vec::new());
        for node in 0.. {
            let Some(marking) = tree.markings.get_index(node as usize) else { break };
            effort.spend(rules.touches.len())?;
            edges.clear();
            for transition in rules.fireable(marking) {
                next.clear();
                next.extend_from_slice(&tree.markings[node as usize]);
                rules.fire(&mut next, transition)?;
                let visited = tree.accelerate(rules, node, &mut next, |_, _| {});
                effort.spend(64 + (2 + visited) * next.len())?;
                let target = tree.markings.get_index_of(&next[..]).unwrap_or_else(|| {
                    let lightest = weight(&next).min(tree.discoveries[node as usize].lightest);
                    tree.discoveries.push(Discovery { parent: node, transition, lightest });
                    tree.markings.insert_full(next[..].into()).0
                });
                edges.push((transition, u32::try_from(target).map_err(|_| Limit::Memory)?));
            }
            if visit(&tree.markings[node as usize], &edges).is_break() {
                break;
            }
        }
        Ok(tree)
    }

    /// A node and those before it on its path of discovery.
    fn ancestors(&self, node: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(node), |&node| (node != 0).then(|| self.discoveries[node as usize].parent))
    }

    /// Puts [`OMEGA`] into a successor of `parent`, and gives the number of markings that it was compared with.
    /// `observe` sees each ancestor that adds one, with the successor as it was before.
    fn accelerate(
        &self,
        rules: &Rules,
        parent: u32,
        marking: &mut [Tokens],
        mut observe: impl FnMut(u32, &[Tokens]),
    ) -> usize {
        let mut visited = 0;
        loop {
            let before = weight(marking);
            for ancestor in
                self.ancestors(parent).take_while(|&at| self.discoveries[at as usize].lightest < before)
            {
                visited += 1;
                let low = &self.markings[ancestor as usize];
                if rules.is_below(low, marking)
                    && low.iter().zip(&*marking).any(|(low, &high)| *low < high && high != OMEGA)
                {
                    observe(ancestor, marking);
                    marking
                        .iter_mut()
                        .zip(low)
                        .filter(|(high, low)| **low < **high)
                        .for_each(|(high, _)| *high = OMEGA);
                }
            }
            if weight(marking) == before {
                return visited;
            }
        }
    }
}

/// A complete coverability graph. Node 0 is the initial marking. For a bounded net it is the reachability graph.
pub struct Coverability<'a> {
    pub(crate) rules: Rules<'a>,
    tree: Tree,
    graph: Graph,
}

impl<'a> Coverability<'a> {
    /// Builds the graph. Time is ignored.
    pub fn new(net: &'a Net, budget: &Budget) -> Result<Self, Limit> {
        let (rules, mut graph) = (Rules::new(net), Graph::default());
        let tree = Tree::grow(&rules, &net.initial(), &mut rules.effort(budget), |_, edges| {
            edges.iter().for_each(|&(transition, target)| graph.push_edge(transition, target));
            graph.close_node();
            budget.report(graph.node_count() as u64, "coverability nodes");
            ControlFlow::Continue(())
        });
        let tree = tree.map_err(|limit| match limit {
            Limit::Other(why) if rules.is_rigid.contains(&true) => Limit::Other(format!(
                "the coverability graph did not close, as happens when an inhibitor arc, a reset arc or a priority \
                 involves an unbounded place: {why}"
            )),
            other => other,
        })?;
        Ok(Self { rules, tree, graph })
    }

    /// The nodes and edges.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The tokens of a node.
    pub fn marking(&self, node: u32) -> &[Tokens] {
        &self.tree.markings[node as usize]
    }

    /// The first node with at least these tokens. There is one exactly when a reachable marking has them.
    pub fn node_covering(&self, wanted: &[Tokens]) -> Option<u32> {
        self.graph.nodes().find(|&node| covers(self.marking(node), wanted))
    }

    /// The maximal nodes, ascending. They do not depend on the order of construction.
    pub fn cover_set(&self, budget: &Budget) -> Result<Vec<u32>, Limit> {
        let mut nodes: Vec<_> = self.graph.nodes().map(|node| (weight(self.marking(node)), node)).collect();
        nodes.sort_unstable_by(|a, b| b.cmp(a));
        let (mut maximal, mut effort) = (Vec::new(), Effort::within(budget));
        for equally_heavy in nodes.chunk_by(|a, b| a.0 == b.0) {
            let heavier = maximal.len();
            for &(_, node) in equally_heavy {
                effort.spend(8 * heavier)?;
                if !maximal[..heavier].iter().any(|&other| covers(self.marking(other), self.marking(node))) {
                    maximal.push(node);
                }
            }
        }
        maximal.sort_unstable();
        Ok(maximal)
    }
}

/// Whether `high` has at least the tokens of `low` on every place.
pub(crate) fn covers(high: &[Tokens], low: &[Tokens]) -> bool {
    high.iter().zip(low).all(|(high, low)| high >= low)
}
