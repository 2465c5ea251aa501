//! States, edges, paths and values in MARIA's layout.

use netfold_formats::picture::Drawing;
use netfold_languages::pn::script::{Subject, Target};
use netfold_model::typed::{BagOp, Evaluator, Marking, Multiset, TypedNet, quote_name};
use netfold_model::{Semantics, Step};

use super::Run;
use super::graph::{Edge, Reader, Status};
use crate::Error;

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn evaluate(net: &TypedNet, subject: &Subject, marking: &[Multiset]) -> Result<String, Error> {
    let mut evaluator = Evaluator::new(&[], marking);
    let text = match subject {
        Subject::Value(expr) => evaluator.value(expr).map(|value| expr.ty.show(&value)),
        Subject::Tokens(bag) => evaluator.tokens(bag).map(|tokens| match *bag.op {
            BagOp::Place(place) => {
                format!("{}:\n {}", quote_name(&net.place(place).name.id), tokens.show(&bag.ty))
            }
            _ => tokens.show(&bag.ty),
        }),
        Subject::Formula(_) => return Err(Error::usage("no model has been loaded")),
    };
    text.map_err(|error| net.explain(None, &error).into())
}

/// A transition, what follows its name, and its binding.
pub fn step(net: &TypedNet, step: &Step, arrow: &str) -> String {
    let binding: String = net
        .show_binding(step)
        .iter()
        .map(|(name, value)| format!(" {}:{value}\n", quote_name(name)))
        .collect();
    format!("transition {}{arrow}\n<\n{binding}>", quote_name(&net.transition(step.transition).name.id))
}

impl Run<'_> {
    /// The marked places that are not hidden, each with its tokens.
    fn marked<'a>(&'a self, marking: &'a Marking) -> impl Iterator<Item = (String, String)> + 'a {
        let places = self.model.graph.net.places.iter().zip(marking).zip(&self.model.is_hidden);
        let shown = places.filter(|((_, tokens), is_hidden)| !tokens.is_empty() && !**is_hidden);
        shown.map(|((place, tokens), _)| (quote_name(&place.name.id), tokens.show(&place.ty)))
    }

    pub(super) fn places(&self, marking: &Marking) -> String {
        self.marked(marking).map(|(place, tokens)| format!(" {place}:\n  {tokens}\n")).collect()
    }

    fn state_text(&self, reader: &mut Reader<'_>, state: u32) -> String {
        let (graph, partition) = (&self.model.graph, self.model.partition.as_ref());
        let node = graph.nodes[state as usize];
        let component = partition
            .and_then(|partition| partition.component_of(state))
            .map(|number| format!("@@{number}:"));
        let adjective = match node.status {
            Status::Unprocessed => "unprocessed ",
            Status::Processed => "",
            Status::Dead => "deadlock ",
            Status::Rejected => "unprocessed erroneous ",
        };
        let mut text = format!(
            "{}@{state}:{adjective}state (\n{})",
            component.unwrap_or_default(),
            self.places(&reader.marking(state))
        );
        for (count, noun) in
            [(node.predecessors as usize, "predecessor"), (graph.successors(state).len(), "successor")]
        {
            if count > 0 {
                text += &format!("\n{}", counted(count, noun));
            }
        }
        text
    }

    fn edge_text(&self, reader: &mut Reader<'_>, edge: Edge, is_forward: bool) -> Result<String, Error> {
        let arrow = if is_forward {
            format!("->@{}", self.model.graph.target(edge))
        } else {
            format!("<-@{}", edge.0)
        };
        Ok(step(&self.model.graph.net, &reader.step(edge)?, &arrow))
    }

    /// Prints a state, if there is one, and then edges.
    fn say_part(&mut self, state: Option<u32>, edges: &[Edge], is_forward: bool) -> Result<(), Error> {
        let mut reader = self.model.graph.reader();
        let mut lines = Vec::from_iter(state.map(|state| self.state_text(&mut reader, state)));
        for &edge in edges {
            lines.push(self.edge_text(&mut reader, edge, is_forward)?);
        }
        drop(reader);
        lines.into_iter().for_each(|line| self.say(line));
        Ok(())
    }

    /// A picture of some states, and of some edges with their ends.
    pub(super) fn draw_part(&mut self, states: &[u32], edges: &[Edge]) -> Result<(), Error> {
        let graph = &self.model.graph;
        let ends = edges.iter().flat_map(|&edge| [edge.0, graph.target(edge)]);
        let mut states: Vec<_> = states.iter().copied().chain(ends).collect();
        states.sort_unstable();
        states.dedup();
        if states.len() > netfold_formats::picture::MAX_NODES {
            return Err(netfold_formats::picture::too_large(format!("it has {} states", states.len())).into());
        }
        let mut reader = graph.reader();
        let label = |&state: &u32| {
            let places = self
                .marked(&reader.marking(state))
                .map(|(place, tokens)| format!("\n{place}: {tokens}"))
                .collect::<String>();
            format!("@{state}{places}")
        };
        let labels: Vec<_> = states.iter().map(label).collect();
        let node = |state| states.partition_point(|&other| other < state);
        let arrow = |&edge: &Edge| {
            Ok((node(edge.0), node(graph.target(edge)), graph.net.show_step(&reader.step(edge)?)))
        };
        let mut drawing =
            Drawing::of_graph(labels, edges.iter().map(arrow).collect::<Result<Vec<_>, Error>>()?);
        for (node, &state) in drawing.nodes.iter_mut().zip(&states) {
            node.is_initial = state == 0;
            node.is_shaded = matches!(graph.nodes[state as usize].status, Status::Dead | Status::Rejected);
        }
        drop(reader);
        self.save_picture(&drawing)
    }

    pub(super) fn show_states(&mut self, states: &[u32]) -> Result<(), Error> {
        if self.is_visual {
            return self.draw_part(states, &[]);
        }
        states.iter().try_for_each(|&state| self.say_part(Some(state), &[], true))
    }

    pub(super) fn show_path(&mut self, start: u32, edges: &[Edge]) -> Result<(), Error> {
        if self.is_visual {
            return self.draw_part(&[start], edges);
        }
        if let Some(path) = self.model.lsts.take() {
            self.model.write_lsts(&path, start, edges)?;
        }
        edges.iter().try_for_each(|&edge| self.say_part(Some(edge.0), &[edge], true))?;
        self.say_part(Some(edges.last().map_or(start, |&last| self.model.graph.target(last))), &[], true)
    }

    /// The edges that lead through these states.
    pub(super) fn edges_through(&self, states: &[u32]) -> Result<Vec<Edge>, Error> {
        let graph = &self.model.graph;
        let edge = |pair: &[u32]| {
            let found =
                graph.edges_from(self.state(Some(pair[0]))?).find(|&edge| graph.target(edge) == pair[1]);
            found.ok_or_else(|| {
                Error::usage(format!("no arc has been generated from @{} to @{}", pair[0], pair[1]))
            })
        };
        states.windows(2).map(edge).collect()
    }

    pub(super) fn show(&mut self, states: &[u32]) -> Result<(), Error> {
        let start = self.state(states.first().copied())?;
        if states.len() < 2 {
            return self.show_states(&[start]);
        }
        let edges = self.edges_through(states)?;
        self.say(format!("path  ({} nodes):", states.len()));
        self.show_path(start, &edges)
    }

    pub(super) fn dump_graph(&mut self) -> Result<(), Error> {
        let states = self.model.graph.states();
        if self.is_visual {
            let edges: Vec<_> = states.clone().flat_map(|state| self.model.graph.edges_from(state)).collect();
            return self.draw_part(&states.collect::<Vec<_>>(), &edges);
        }
        for state in states {
            self.budget.check()?;
            self.say_part(Some(state), &self.model.graph.edges_from(state).collect::<Vec<_>>(), true)?;
        }
        Ok(())
    }

    /// `succ` and `pred`. With `follows`, they go on while there is one way to go.
    pub(super) fn neighbours(
        &mut self,
        is_forward: bool,
        follows: bool,
        of: Option<Target>,
    ) -> Result<(), Error> {
        let mut state = match of {
            Some(Target::Component(component)) => return self.component_neighbours(component, is_forward),
            Some(Target::State(state)) => self.state(Some(state))?,
            _ => self.model.current,
        };
        let (mut visited, mut drawn) = (std::collections::BTreeSet::from([state]), Vec::new());
        let (start, mut heading) = (state, None);
        loop {
            self.budget.check()?;
            if is_forward {
                self.process(state)?;
            }
            let graph = &self.model.graph;
            let edges = if is_forward { graph.edges_from(state).collect() } else { graph.edges_into(state) };
            let next = <[Edge; 1]>::try_from(&edges[..])
                .ok()
                .map(|[edge]| if is_forward { graph.target(edge) } else { edge.0 });
            if self.is_visual {
                drawn.extend(edges);
            } else {
                self.say_part(heading, &edges, is_forward)?;
            }
            match next.filter(|&next| follows && visited.insert(next)) {
                Some(next) => (state, heading) = (next, Some(next)),
                None if self.is_visual => return self.draw_part(&[start], &drawn),
                None => return Ok(()),
            }
        }
    }
}
