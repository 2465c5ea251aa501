//! Strongly connected components and shortest paths, in the graph as far as it has been generated.

use netfold_formats::picture::Drawing;
use netfold_kernel::graph::{Components, Graph};
use netfold_languages::pn::script::Target;
use netfold_model::Limit;
use netfold_model::typed::{Evaluator, Expr};

use super::Run;
use super::showing::counted;
use crate::Error;

/// The components of the states that are reachable from one.
pub struct Partition {
    /// By state; `None` for one that was left out.
    component_of: Vec<Option<u32>>,
    members: Vec<Vec<u32>>,
    successors: Vec<Vec<u32>>,
}

impl Partition {
    pub fn component_of(&self, state: u32) -> Option<u32> {
        *self.component_of.get(state as usize)?
    }

    pub fn summary(&self) -> String {
        let terminal = self.successors.iter().filter(|successors| successors.is_empty()).count();
        format!(", {}, {}", counted(self.members.len(), "component"), counted(terminal, "terminal component"))
    }
}

fn numbered(sign: &str, numbers: &[u32]) -> String {
    numbers.iter().map(|number| format!("{sign}{number}")).collect::<Vec<_>>().join(" ")
}

impl Run<'_> {
    /// For each state, whether a condition holds there; all do without one.
    fn satisfying(&self, condition: Option<&Expr>) -> Result<Vec<bool>, Error> {
        let graph = &self.model.graph;
        let Some(condition) = condition else { return Ok(vec![true; graph.nodes.len()]) };
        let mut reader = graph.reader();
        let holds = |state| {
            self.budget.check()?;
            Ok(Evaluator::new(&[], &reader.marking(state))
                .holds(condition)
                .map_err(|error| graph.net.explain(None, &error))?)
        };
        graph.states().map(holds).collect()
    }

    pub(super) fn strong(&mut self, from: u32, condition: Option<&Expr>) -> Result<(), Error> {
        let (graph, is_allowed) = (&self.model.graph, self.satisfying(condition)?);
        let allowed = |state: u32| {
            graph.successors(state).iter().copied().filter(|&target| is_allowed[target as usize])
        };
        let (mut states, mut positions) = (vec![from], vec![u32::MAX; graph.nodes.len()]);
        positions[from as usize] = 0;
        for at in 0.. {
            let Some(&state) = states.get(at) else { break };
            for target in allowed(state) {
                if positions[target as usize] == u32::MAX {
                    positions[target as usize] = states.len() as u32;
                    states.push(target);
                }
            }
        }
        let targets = |node: u32| allowed(states[node as usize]).map(|target| positions[target as usize]);
        let components = Components::new(states.len(), targets, self.budget)?;
        let component_of =
            positions.iter().map(|&node| (node != u32::MAX).then(|| components.of(node))).collect();
        let mut partition = Partition { component_of, members: Vec::new(), successors: Vec::new() };
        for component in 0..components.count() {
            let nodes = components.members(component).iter();
            let mut members: Vec<_> = nodes.clone().map(|&node| states[node as usize]).collect();
            let mut successors: Vec<_> =
                nodes.flat_map(|&node| targets(node)).map(|node| components.of(node)).collect();
            successors.retain(|&successor| successor != component);
            members.sort_unstable();
            successors.sort_unstable();
            successors.dedup();
            partition.members.push(members);
            partition.successors.push(successors);
        }
        self.model.partition = Some(partition);
        self.stats();
        Ok(())
    }

    fn partition(&self) -> Result<&Partition, Error> {
        self.model
            .partition
            .as_ref()
            .ok_or_else(|| Error::usage("the components have not been computed; use `strong`"))
    }

    fn members(&self, component: u32) -> Result<&[u32], Error> {
        let members = &self.partition()?.members;
        let missing = || Error::usage(format!("the graph only has {}", counted(members.len(), "component")));
        members.get(component as usize).map(Vec::as_slice).ok_or_else(missing)
    }

    pub(super) fn list_components(&mut self, only_terminal: bool) -> Result<(), Error> {
        let partition = self.partition()?;
        if self.is_visual && !only_terminal {
            return self.draw_components(&(0..partition.members.len() as u32).collect::<Vec<_>>());
        }
        let mut lines = Vec::new();
        for (number, (members, successors)) in partition.members.iter().zip(&partition.successors).enumerate()
        {
            let is_terminal = successors.is_empty();
            let kind = match (is_terminal, members.len() > 1) {
                (true, true) => "non-trivial terminal ",
                _ if only_terminal => continue,
                (true, false) => "terminal ",
                (false, true) => "non-trivial ",
                (false, false) => "",
            };
            lines.push(match members.len() == self.model.graph.nodes.len() {
                true => format!("{kind}component @@{number} (all states)"),
                false => format!(
                    "{kind}component @@{number} ({} states):\n {}",
                    members.len(),
                    numbered("@", members)
                ),
            });
        }
        lines.into_iter().for_each(|line| self.say(line));
        Ok(())
    }

    /// The components are ascending.
    fn draw_components(&mut self, components: &[u32]) -> Result<(), Error> {
        let partition = self.partition()?;
        let label = |&number: &u32| {
            format!("@@{number}\n{}", counted(partition.members[number as usize].len(), "state"))
        };
        let edges = components.iter().enumerate().flat_map(|(from, &number)| {
            let successors = partition.successors[number as usize].iter();
            successors
                .filter_map(move |successor| Some((from, components.binary_search(successor).ok()?, "")))
        });
        let mut drawing = Drawing::of_graph(components.iter().map(label), edges);
        drawing
            .nodes
            .iter_mut()
            .zip(components)
            .for_each(|(node, &number)| node.is_initial = partition.component_of(0) == Some(number));
        self.save_picture(&drawing)
    }

    pub(super) fn show_component(&mut self, component: u32, condition: Option<&Expr>) -> Result<(), Error> {
        let (members, holds) = (self.members(component)?, self.satisfying(condition)?);
        let (graph, shown) = (
            &self.model.graph,
            Vec::from_iter(members.iter().copied().filter(|&state| holds[state as usize])),
        );
        if self.is_visual {
            let edges = shown.iter().flat_map(|&state| graph.edges_from(state));
            let edges: Vec<_> =
                edges.filter(|&edge| shown.binary_search(&graph.target(edge)).is_ok()).collect();
            return self.draw_part(&shown, &edges);
        }
        let terminal =
            if self.partition()?.successors[component as usize].is_empty() { "terminal " } else { "" };
        let states = numbered("@", &shown);
        self.say(match members.len() == 1 && condition.is_none() {
            true => format!("{terminal}trivial strongly connected component @@{component}: {states}"),
            false => format!(
                "{terminal}strongly connected component @@{component} ({} states):\n {states}",
                members.len()
            ),
        });
        Ok(())
    }

    pub(super) fn component_neighbours(&mut self, component: u32, is_forward: bool) -> Result<(), Error> {
        self.members(component)?;
        let successors = &self.partition()?.successors;
        let is_predecessor = |&other: &u32| successors[other as usize].contains(&component);
        let mut neighbours = match is_forward {
            true => successors[component as usize].clone(),
            false => (0..successors.len() as u32).filter(is_predecessor).collect(),
        };
        if self.is_visual {
            neighbours.insert(neighbours.partition_point(|&other| other < component), component);
            return self.draw_components(&neighbours);
        }
        self.say(numbered("@@", &neighbours));
        Ok(())
    }

    /// What a path calls one of its ends, and for each state whether it is that end.
    fn end(&self, target: &Target) -> Result<(String, Vec<bool>), Error> {
        let only = |states: &[u32]| {
            Vec::from_iter(self.model.graph.states().map(|state| states.binary_search(&state).is_ok()))
        };
        Ok(match target {
            Target::State(state) => (format!("@{state}"), only(&[self.state(Some(*state))?])),
            Target::Component(component) => (format!("@@{component}"), only(self.members(*component)?)),
            Target::Condition(condition) => ("condition".to_owned(), self.satisfying(Some(condition))?),
        })
    }

    /// The target is written first. Three states or more are a loop to reach.
    pub(super) fn path(&mut self, ends: &[Target], within: Option<&Expr>) -> Result<(), Error> {
        let (graph, is_allowed) = (self.model.graph.plain(), self.satisfying(within)?);
        let route = |graph: &Graph,
                     from: u32,
                     is_goal: &dyn Fn(u32) -> bool|
         -> Result<Option<Vec<u32>>, Limit> {
            let path =
                graph.shortest_path(from, |_, _, state| is_allowed[state as usize], is_goal, self.budget)?;
            let path = path.filter(|_| is_allowed[from as usize]);
            Ok(path.map(|path| std::iter::once(from).chain(path.into_iter().map(|edge| edge.1)).collect()))
        };
        let state = |target: &Target| if let Target::State(state) = target { Some(*state) } else { None };
        let (from, to, states) = match (ends, ends.iter().map(state).collect::<Option<Vec<_>>>()) {
            ([_, _, _, ..], Some(mut cycle)) => {
                let from = self.model.current;
                self.edges_through(&cycle)?;
                let mut states = route(&graph, from, &|state| cycle.contains(&state))?;
                if let Some(states) = &mut states {
                    let entry = cycle.iter().position(|state| Some(state) == states.last()).unwrap_or(0);
                    let is_closed = cycle.first() == cycle.last();
                    let wrapped = if is_closed { cycle[1..=entry].to_vec() } else { Vec::new() };
                    states.extend(cycle.drain(entry + 1..).chain(wrapped));
                }
                (format!("@{from}"), "loop".to_owned(), states)
            }
            ([to] | [to, Target::State(_)], _) => {
                let (from, (to, is_goal)) = (self.state(ends.get(1).and_then(state))?, self.end(to)?);
                (format!("@{from}"), to, route(&graph, from, &|state| is_goal[state as usize])?)
            }
            ([Target::State(to), from], _) => {
                let (to, (from, is_start)) = (self.state(Some(*to))?, self.end(from)?);
                let backwards = route(&graph.reversed(self.budget)?, to, &|state| is_start[state as usize])?;
                (from, format!("@{to}"), backwards.map(|states| states.into_iter().rev().collect()))
            }
            _ => return Err(Error::usage("one end of a path must be a state")),
        };
        let Some(states) = states else {
            self.say(format!("no path from {from} to {to}"));
            return Ok(());
        };
        self.say(format!("shortest path from {from} to {to} ({} nodes):", states.len()));
        self.show_path(states[0], &self.edges_through(&states)?)
    }
}
