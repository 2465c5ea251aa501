//! CTL, LTL and fluent LTL, evaluated directly on a complete graph, with no automaton and no depth-first search.
//!
//! CTL is iterated to its fixpoints. For LTL each state is paired with every guess of what holds at the next
//! position (the tableau of Lichtenstein and Pnueli), and pairs that can be on no fair cycle are struck out.

use std::collections::HashMap;

use netfold_model::fairness::{all_fair_sets, all_strengths};
use netfold_model::{Event, FairSet, Formula, Semantics, Strength};

use crate::Graph;

/// For each node its edges: the target and the fairness sets. Every node has an edge, and node 0 is initial.
type Edges = Vec<Vec<(usize, Vec<usize>)>>;

impl<M: Semantics> Graph<'_, M> {
    /// The value of a CTL formula in each state. A path ends at a state without edges.
    pub fn ctl(&self, formula: &Formula) -> Vec<bool> {
        let states = 0..self.markings.len();
        let (Formula::Exists(path) | Formula::All(path)) = formula else {
            let parts: Vec<_> = formula.children().map(|part| self.ctl(part)).collect();
            let value = |state: usize| match formula {
                Formula::Not(_) => !parts[0][state],
                Formula::And(_) => parts.iter().all(|part| part[state]),
                Formula::Or(_) => parts.iter().any(|part| part[state]),
                leaf => self.model.satisfies(&self.markings[state], leaf) == Ok(true),
            };
            return states.map(value).collect();
        };
        let next = |values: &[bool], state: usize| {
            let mut after = self.edges[state].iter().map(|edge| values[edge.1]);
            if matches!(formula, Formula::All(_)) { after.all(|v| v) } else { after.any(|v| v) }
        };
        let parts: Vec<_> = path.children().map(|part| self.ctl(part)).collect();
        let mut values = vec![matches!(**path, Formula::Globally(_)); states.len()];
        loop {
            let rule = |state: usize| {
                let (ends, later) = (self.edges[state].is_empty(), next(&values, state));
                match **path {
                    Formula::Next(_) => next(&parts[0], state),
                    Formula::Finally(_) => parts[0][state] || (!ends && later),
                    Formula::Globally(_) => parts[0][state] && (ends || later),
                    _ => parts[1][state] || (parts[0][state] && !ends && later),
                }
            };
            let refined: Vec<_> = states.clone().map(rule).collect();
            if refined == values {
                return values;
            }
            values = refined;
        }
    }

    /// Whether an LTL formula holds on every fair run. A state without edges repeats for ever.
    pub fn ltl(&self, formula: &Formula, assumed: &[FairSet]) -> bool {
        let edges_of = |state: usize| {
            let edges = self.edges[state].iter();
            let edges = edges.map(|(step, target)| (*target, all_fair_sets(self.model, assumed, step)));
            edges.chain(self.edges[state].is_empty().then_some((state, Vec::new()))).collect()
        };
        let tabulated = formula.substitute(&mut |atom| {
            Formula::Atom(self.markings.iter().map(|m| self.model.holds(m, atom) == Ok(true)).collect())
        });
        let edges = (0..self.markings.len()).map(edges_of).collect();
        holds_on_fair_runs(&edges, &tabulated, &all_strengths(self.model, assumed))
    }

    /// Whether a formula of fluent LTL holds on every fair run.
    pub fn fluent_ltl(&self, formula: &Formula<Event>, assumed: &[FairSet]) -> bool {
        let events = formula.atoms();
        let mut nodes = vec![(0, events.iter().map(|event| event.initially()).collect::<Vec<_>>())];
        let (mut numbers, mut edges) = (HashMap::from([(nodes[0].clone(), 0)]), Edges::new());
        while let Some((state, values)) = nodes.get(edges.len()).cloned() {
            let steps = self.edges[state].iter().map(|(step, target)| (Some(step), *target));
            let steps = steps.chain(self.edges[state].is_empty().then_some((None, state)));
            let out = steps.map(|(step, target)| {
                let fired = step.map(|step| step.transition);
                let values = events.iter().zip(&values).map(|(event, &old)| event.after(old, fired));
                let node = *numbers.entry((target, values.collect())).or_insert_with_key(|node| {
                    nodes.push(node.clone());
                    nodes.len() - 1
                });
                (node, step.map_or_else(Vec::new, |step| all_fair_sets(self.model, assumed, step)))
            });
            edges.push(out.collect());
        }
        let tabulated = formula.substitute(&mut |event| {
            let column = events.iter().position(|other| *other == event).expect("an atom of the formula");
            Formula::Atom(nodes.iter().map(|node| node.1[column]).collect())
        });
        let after_first_event = Formula::Next(Box::new(tabulated));
        holds_on_fair_runs(&edges, &after_first_event, &all_strengths(self.model, assumed))
    }
}

/// The pairs of a node and a guess, numbered `node << guessed | guess`.
struct Tableau {
    guessed: usize,
    /// For each pair, the guess that its predecessors must have made.
    expected: Vec<usize>,
    /// For each eventuality, the pairs in which it is not pending.
    settled: Vec<Vec<bool>>,
    bits_used: usize,
}

impl Tableau {
    fn values(&mut self, formula: &Formula<Vec<bool>>) -> Vec<bool> {
        let parts: Vec<_> = formula.children().map(|part| self.values(part)).collect();
        let (pairs, bit) = (0..self.expected.len(), self.bits_used);
        let value = |pair: usize| {
            let later = pair >> bit & 1 == 1;
            match formula {
                Formula::Const(value) => *value,
                Formula::Atom(table) => table[pair >> self.guessed],
                Formula::Not(_) => !parts[0][pair],
                Formula::And(_) => parts.iter().all(|part| part[pair]),
                Formula::Or(_) => parts.iter().any(|part| part[pair]),
                Formula::Next(_) => later,
                Formula::Finally(_) => parts[0][pair] || later,
                Formula::Globally(_) => parts[0][pair] && later,
                Formula::Until(..) => parts[1][pair] || (parts[0][pair] && later),
                Formula::Exists(_) | Formula::All(_) => panic!("LTL has no quantifiers"),
            }
        };
        let values: Vec<_> = pairs.clone().map(value).collect();
        if is_temporal(formula) {
            let (is_next, last) = (matches!(formula, Formula::Next(_)), &parts[parts.len() - 1]);
            for (expected, &value) in self.expected.iter_mut().zip(if is_next { last } else { &values }) {
                *expected |= usize::from(value) << bit;
            }
            if !is_next {
                let pending = !matches!(formula, Formula::Globally(_));
                self.settled.push(pairs.map(|at| values[at] != pending || last[at] == pending).collect());
            }
            self.bits_used += 1;
        }
        values
    }
}

fn is_temporal<A>(formula: &Formula<A>) -> bool {
    matches!(formula, Formula::Next(_) | Formula::Finally(_) | Formula::Globally(_) | Formula::Until(..))
}

fn temporal_operators<A>(formula: &Formula<A>) -> usize {
    usize::from(is_temporal(formula)) + formula.children().map(temporal_operators).sum::<usize>()
}

fn holds_on_fair_runs(edges: &Edges, formula: &Formula<Vec<bool>>, strengths: &[Strength]) -> bool {
    let guessed = temporal_operators(formula);
    let pairs = edges.len() << guessed;
    let mut tableau = Tableau { guessed, expected: vec![0; pairs], settled: Vec::new(), bits_used: 0 };
    let values = tableau.values(formula);
    let mut arcs: Vec<(usize, usize, &[usize])> = Vec::new();
    for (node, edges) in edges.iter().enumerate() {
        for (target, sets) in edges {
            let targets = target << guessed..(target + 1) << guessed;
            arcs.extend(targets.map(|to| (node << guessed | tableau.expected[to], to, &sets[..])));
        }
    }
    let refuting = (0..1 << guessed).filter(|&pair| !values[pair]);
    let reached = closure(pairs, refuting, arcs.iter().map(|arc| (arc.0, arc.1)));
    arcs.retain(|arc| reached[arc.0]);

    // Keeps the arcs whose source asks for nothing, or can reach an arc that gives what it asks for.
    type Arc<'a> = (usize, usize, &'a [usize]);
    let require = |arcs: &mut Vec<Arc>, asks: &dyn Fn(usize) -> bool, gives: &dyn Fn(&Arc) -> bool| {
        let givers = arcs.iter().filter(|arc| gives(arc)).map(|arc| arc.0);
        let served = closure(pairs, givers, arcs.iter().map(|arc| (arc.1, arc.0)));
        arcs.retain(|arc| [arc.0, arc.1].into_iter().all(|pair| served[pair] || !asks(pair)));
    };
    loop {
        let before = arcs.len();
        require(&mut arcs, &|_| true, &|_| true);
        for settled in &tableau.settled {
            require(&mut arcs, &|_| true, &|arc| settled[arc.0]);
        }
        for (set, strength) in strengths.iter().enumerate() {
            let is_enabled = |pair: usize| edges[pair >> guessed].iter().any(|edge| edge.1.contains(&set));
            let gives =
                |arc: &Arc| arc.2.contains(&set) || (*strength == Strength::Weak && !is_enabled(arc.0));
            require(&mut arcs, &is_enabled, &gives);
        }
        if arcs.len() == before {
            return arcs.is_empty();
        }
    }
}

/// The nodes that the arcs lead to from `starts`, these included.
fn closure(
    nodes: usize,
    starts: impl Iterator<Item = usize>,
    arcs: impl Iterator<Item = (usize, usize)>,
) -> Vec<bool> {
    let mut arcs: Vec<_> = arcs.collect();
    arcs.sort_unstable();
    let (mut reached, mut pending) = (vec![false; nodes], Vec::from_iter(starts));
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut reached[node], true) {
            let from_here = arcs[arcs.partition_point(|arc| arc.0 < node)..].iter();
            pending.extend(from_here.take_while(|arc| arc.0 == node).map(|arc| arc.1));
        }
    }
    reached
}
