//! The files that a session writes: pictures, place/transition nets and labelled transition systems.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use netfold_formats::picture::{Drawing, Edge as Arrow, Node, Picture, Shape, Stroke};
use netfold_formats::{Format, write_atomically};
use netfold_languages::pn::Printer;
use netfold_model::typed::{Evaluator, Flow, TypedNet};
use netfold_model::{PlaceId, Step};

use super::graph::Edge;
use super::{Loaded, Output, Run};
use crate::model::Kind;
use crate::{Error, Model};

fn save(path: &str, text: &str) -> Result<(), Error> {
    write_atomically(path.as_ref(), text).map_err(|error| Error::file("write", path.as_ref(), error))
}

impl Run<'_> {
    /// Writes the next of `MODEL-1.svg`, `MODEL-2.svg` and so on that is not there yet.
    pub(super) fn save_picture(&mut self, drawing: &Drawing) -> Result<(), Error> {
        let (picture, model) = (drawing.render(Picture::Svg)?, &mut *self.model);
        let path = loop {
            model.pictures += 1;
            let path = format!("{}-{}.svg", model.graph.net.name, model.pictures);
            if !Path::new(&path).exists() {
                break path;
            }
        };
        save(&path, &picture)?;
        self.say(format!("picture written to {path:?}"));
        Ok(())
    }

    pub(super) fn draw_net(&mut self) -> Result<(), Error> {
        let (net, mut drawing) = (&self.program.net, Drawing::default());
        drawing.nodes.extend(
            net.places.iter().map(|place| Node::new(Shape::Place(place.initial.total()), &place.name.id)),
        );
        for transition in &net.transitions {
            let (node, printer) = (drawing.nodes.len(), Printer::new(net, &transition.variables));
            let gates: String =
                transition.gates.iter().map(|gate| format!("\n[{}]", printer.expr(gate))).collect();
            let shape = if transition.is_immediate() { Shape::Immediate } else { Shape::Transition };
            drawing.nodes.push(Node::new(shape, format!("{}{gates}", transition.name.id)));
            let inward = |place: PlaceId, label: String, stroke| Arrow {
                stroke,
                ..Arrow::new(place.index(), node, label)
            };
            let label = |flow: &Flow| printer.bag(&flow.tokens);
            drawing
                .edges
                .extend(transition.inputs.iter().map(|flow| inward(flow.place, label(flow), Stroke::Arrow)));
            drawing
                .edges
                .extend(transition.reads.iter().map(|flow| inward(flow.place, label(flow), Stroke::Line)));
            drawing.edges.extend(transition.inhibitors.iter().map(|inhibitor| {
                inward(
                    inhibitor.place,
                    inhibitor.tokens.iter().map(|tokens| printer.bag(tokens)).collect(),
                    Stroke::Circle,
                )
            }));
            drawing.edges.extend(
                transition.resets.iter().map(|&place| inward(place, String::new(), Stroke::DoubleArrow)),
            );
            drawing.edges.extend(
                transition.outputs.iter().map(|flow| Arrow::new(node, flow.place.index(), label(flow))),
            );
        }
        self.save_picture(&drawing)
    }

    /// The argument is `[M][FORMAT[FILE]]`. `M` asks for only what can matter, which is all that is ever made.
    pub(super) fn unfold(&mut self, argument: &str) -> Result<(), Error> {
        let mut letters = argument.strip_prefix('M').unwrap_or(argument).chars();
        let format = match letters.next() {
            None | Some('m') => Format::Maria,
            Some('l') => Format::Lola,
            Some('p') => Format::Pep,
            Some('r') => Format::Prod,
            Some(other) => {
                return Err(Error::usage(format!(
                    "{other:?} is no format to unfold to; there are l, m, p and r"
                )));
            }
        };
        let (net, warnings) =
            crate::exported(&Model::new(Kind::Typed(self.program.net.clone())), self.budget)?;
        let written = netfold_formats::write(&net, format)?;
        warnings.iter().chain(&written.warnings).for_each(|warning| (self.out)(Output::Problem(warning)));
        match letters.as_str() {
            "" => (self.out)(Output::Data(&written.text)),
            path => save(path, &written.text)?,
        }
        Ok(())
    }
}

/// The name of a step with its visible variables; `None` for a hidden step.
fn action(net: &TypedNet, step: &Step) -> Option<String> {
    let transition = net.transition(step.transition);
    if transition.hide.as_ref().is_some_and(|hide| Evaluator::new(&step.binding, &[]).holds(hide) == Ok(true))
    {
        return None;
    }
    let visible = transition.variables.iter().zip(&step.binding).filter(|(variable, _)| !variable.is_hidden);
    let values = visible.filter_map(|(variable, value)| {
        Some(format!("__{}__{}", variable.name, variable.ty.show(value.as_ref()?)))
    });
    Some(std::iter::once(transition.name.id.clone()).chain(values).collect())
}

impl Loaded {
    /// Writes the graph so far, if a file was named for it.
    pub(super) fn close_lsts(&mut self) -> Result<(), Error> {
        let Some(path) = self.lsts.take() else { return Ok(()) };
        let edges: Vec<_> = self.graph.states().flat_map(|state| self.graph.edges_from(state)).collect();
        self.write_lsts(&path, 0, &edges)
    }

    /// The format of the Tampere Verification Tool, in three files. States count from 1, and action 0 is hidden.
    pub(super) fn write_lsts(&self, path: &str, initial: u32, edges: &[Edge]) -> Result<(), Error> {
        let (graph, net, mut reader) = (&self.graph, &*self.graph.net, self.graph.reader());
        let edges: BTreeSet<_> = edges.iter().copied().collect();
        let ends = edges.iter().flat_map(|&edge| [edge.0, graph.target(edge)]).chain([initial]);
        let states = Vec::from_iter(ends.collect::<BTreeSet<_>>());
        let number = |state| states.partition_point(|&other| other <= state);
        let (mut actions, mut names, mut transitions) = (BTreeMap::new(), String::new(), String::new());
        for from in Vec::from_iter(edges.iter().copied()).chunk_by(|a, b| a.0 == b.0) {
            transitions += &number(from[0].0).to_string();
            for &edge in from {
                let next = actions.len() + 1;
                let action = action(net, &reader.step(edge)?).map_or(0, |name| {
                    *actions.entry(name).or_insert_with_key(|name| {
                        names += &format!("{next}={name:?}\n");
                        next
                    })
                });
                transitions += &format!(" {} {action}", number(graph.target(edge)));
            }
            transitions += ";\n";
        }
        let mut propositions = String::new();
        for (name, test) in &net.propositions {
            let holding = states
                .iter()
                .filter(|&&state| Evaluator::new(&[], &reader.marking(state)).holds(test) == Ok(true));
            propositions += &format!(
                "{name:?}:\n{};\n",
                holding.map(|&state| format!(" {}", number(state))).collect::<String>()
            );
        }
        let (action_file, transition_file) = (format!("{path}-act"), format!("{path}-trans"));
        save(&action_file, &format!("Begin Action_names\n{names}End Action_names\n"))?;
        save(&transition_file, &format!("Begin Transitions\n{transitions}End Transitions\n"))?;
        let counts = [
            ("State", states.len()),
            ("Action", actions.len()),
            ("Transition", edges.len()),
            ("State_prop", net.propositions.len()),
        ];
        let counts: String = counts.iter().map(|(what, count)| format!("{what}_cnt={count}\n")).collect();
        let header =
            format!("LSTS_File\nBegin Header\n{counts}Initial_state={}\nEnd Header\n", number(initial));
        let body = format!(
            "Include Action_names From {action_file:?}\nBegin State_props\n{propositions}End State_props\n"
        );
        save(path, &format!("{header}{body}Include Transitions From {transition_file:?}\nEnd_LSTS\n"))
    }
}
