//! Pictures of a program's net, of a run, and of a causal order.

use netfold_formats::picture::{Bar, Drawing, Edge, Node, Picture, Shape, Stroke, Timeline};
use netfold_model::PlaceId;

use super::{Concurrent, Phase, Run, RunStep};
use crate::Error;

/// The net with its data places, each labelled with its initial value.
pub(crate) fn draw_net(program: &Concurrent) -> Drawing {
    let (net, mut drawing) = (program.net(), Drawing::default());
    let arcs = net.transitions.iter().flat_map(|t| t.inputs.iter().chain(&t.reads).chain(&t.outputs));
    let mut is_used = vec![false; net.places.len()];
    arcs.for_each(|arc| is_used[arc.place.index()] = true);
    let mut numbers = Vec::new();
    for (number, (place, is_used)) in net.places.iter().zip(is_used).enumerate() {
        numbers.push(drawing.nodes.len());
        let is_data = number < program.program.cells.len();
        let value = if is_data { format!(" = {}", place.initial.show(&place.ty)) } else { String::new() };
        let node = Node::new(Shape::Place(place.initial.total()), format!("{}{value}", place.name.id));
        let node = Node { is_initial: !is_data && !place.initial.is_empty(), is_shaded: is_data, ..node };
        drawing.nodes.extend((is_used || !place.initial.is_empty()).then_some(node));
    }
    for transition in &net.transitions {
        let (node, number) = (drawing.nodes.len(), |place: PlaceId| numbers[place.index()]);
        drawing.nodes.push(Node::new(
            Shape::Transition,
            transition.name.label.as_ref().unwrap_or(&transition.name.id),
        ));
        drawing.edges.extend(transition.inputs.iter().map(|arc| Edge::new(number(arc.place), node, "")));
        drawing.edges.extend(transition.outputs.iter().map(|arc| Edge::new(node, number(arc.place), "")));
        drawing.edges.extend(
            transition
                .reads
                .iter()
                .map(|arc| Edge { stroke: Stroke::Line, ..Edge::new(number(arc.place), node, "") }),
        );
    }
    drawing
}

impl Concurrent {
    /// Runs as timelines in SVG, each under its title: a lane for each thread, and a bar for each event.
    pub fn draw_timelines(&self, runs: &[(String, &Run)]) -> String {
        let timelines = runs.iter().map(|(title, run)| {
            let mut spans = run.events();
            spans.extend(
                run.steps
                    .iter()
                    .zip(0..)
                    .filter(|(step, _)| step.phase == Phase::Failure)
                    .map(|(_, at)| (at, at)),
            );
            let bars = spans.into_iter().map(|(first, last)| {
                let step = &run.steps[first];
                let detail = Self::describe(&RunStep {
                    phase: if first == last { step.phase } else { Phase::Whole },
                    ..step.clone()
                });
                let is_shaded = step.access.is_none_or(|access| access.writes);
                Bar {
                    lane: step.thread.unwrap_or(0),
                    first,
                    last,
                    label: format!("{}\n{detail}", step.statement),
                    is_shaded,
                }
            });
            let lanes = self.program.threads.iter().map(|thread| thread.name.clone()).collect();
            Timeline { title: title.clone(), lanes, bars: bars.collect() }
        });
        Timeline::render(&timelines.collect::<Vec<_>>())
    }

    /// The causal orders of runs as Hasse diagrams, each under its title.
    pub fn draw_orders(&self, runs: &[(String, &Run)], picture: Picture) -> Result<String, Error> {
        let mut all = Drawing::default();
        for (title, run) in runs {
            let order = run
                .causal_order()
                .ok_or_else(|| Error::usage("a run with store buffers has no causal order"))?;
            let heading = Node::new(Shape::State, format!("{title}\n{} order", order.class().name()));
            let mut drawing = Drawing {
                nodes: vec![Node { is_initial: true, is_shaded: true, ..heading }],
                edges: Vec::new(),
            };
            for (first, _) in run.events() {
                let step = &RunStep { phase: Phase::Whole, ..run.steps[first].clone() };
                let thread = step.thread.map_or("", |thread| &self.program.threads[thread].name);
                drawing.nodes.push(Node::new(
                    Shape::State,
                    format!("{thread}: {}\n{}", step.statement, Self::describe(step)),
                ));
            }
            drawing.edges.extend(
                order.covers().into_iter().map(|(earlier, later)| Edge::new(earlier + 1, later + 1, "")),
            );
            let minimal = order.steps().into_iter().next().unwrap_or_default();
            drawing.edges.extend(
                minimal
                    .into_iter()
                    .map(|event| Edge { stroke: Stroke::Dashed, ..Edge::new(0, event + 1, "") }),
            );
            all.append(drawing);
        }
        Ok(all.render(picture)?)
    }
}
