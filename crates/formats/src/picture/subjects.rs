//! Drawings of nets, state graphs and traces.

use std::any::Any;

use foldhash::HashMap;
use netfold_model::net::{ArcKind, Priorities, Servers, Timing};
use netfold_model::{Directory, Ending, Net, PlaceId, ReplayError, Semantics, Step, Trace, TransitionId};

use super::{Drawing, Edge, Node, Shape, Stroke};
use crate::write::arcs;

/// Lists in labels break after this many characters, and end after this many lines.
const LINE_WIDTH: usize = 32;
const MAX_LINES: usize = 8;

impl Drawing {
    /// A net, in its own layout if it has one. The nodes are the places in order, then the transitions.
    pub fn of_net(net: &Net) -> Self {
        let mut drawing = Self::default();
        for (id, place) in net.place_ids().zip(net.places()) {
            let capacity = place.capacity.map(|capacity| format!("\nK = {capacity}")).unwrap_or_default();
            let node =
                Node::new(Shape::Place(place.initial), format!("{}{capacity}", folded(shown(&place.name))));
            let position = net.layout.places.get(&id).copied();
            drawing.nodes.push(Node { is_initial: place.initial > 0, position, ..node });
        }
        let is_immediate = |id: TransitionId| matches!(net[id].timing, Timing::Immediate { .. });
        // A bar says that it outranks a square, so levels are shown only if they say more.
        let plain_level = u32::from(net.transition_ids().any(|id| !is_immediate(id)));
        for (id, transition) in net.transition_ids().zip(net.transitions()) {
            let priority = match net.priorities() {
                Priorities::Levels(levels)
                    if levels[id.index()] > plain_level * u32::from(is_immediate(id)) =>
                {
                    format!("priority {}", levels[id.index()])
                }
                Priorities::Order(above) if !above[id.index()].is_empty() => {
                    format!(
                        "below {}",
                        wrapped(above[id.index()].iter().map(|&t| shown(&net[t].name).to_owned()))
                    )
                }
                _ => String::new(),
            };
            let lines = [folded(shown(&transition.name)), timing_label(transition.timing), priority];
            let lines: Vec<_> = lines.into_iter().filter(|line| !line.is_empty()).collect();
            let shape = if is_immediate(id) { Shape::Immediate } else { Shape::Transition };
            let (node, position) = (drawing.nodes.len(), net.layout.transitions.get(&id).copied());
            drawing.nodes.push(Node { position, ..Node::new(shape, lines.join("\n")) });
            drawing.edges.extend(arcs(transition).map(|(kind, place, weight)| Edge {
                ends: if kind == ArcKind::Output { [node, place.index()] } else { [place.index(), node] },
                stroke: match kind {
                    ArcKind::Input | ArcKind::Output => Stroke::Arrow,
                    ArcKind::Read => Stroke::Line,
                    ArcKind::Inhibitor => Stroke::Circle,
                    ArcKind::Reset => Stroke::DoubleArrow,
                },
                label: if weight == 1 { String::new() } else { weight.to_string() },
                bends: net.layout.bends.get(&(kind, place, id)).cloned().unwrap_or_default(),
            }));
        }
        drawing
    }

    /// Shades a transition in the drawing of a net, as a prefix shows its cut-off events.
    pub fn mark_cut_off(&mut self, transition: TransitionId) {
        let places = self.nodes.partition_point(|node| matches!(node.shape, Shape::Place(_)));
        self.nodes[places + transition.index()].is_shaded = true;
    }

    /// A graph from the labels of its states, the initial one first, and its edges as source, target and label.
    /// Edges between the same two states share an arrow.
    pub fn of_graph(
        states: impl IntoIterator<Item = impl Into<String>>,
        edges: impl IntoIterator<Item = (usize, usize, impl Into<String>)>,
    ) -> Self {
        let mut nodes: Vec<_> = states.into_iter().map(|label| Node::new(Shape::State, label)).collect();
        if let Some(first) = nodes.first_mut() {
            first.is_initial = true;
        }
        let mut labels: HashMap<_, Vec<String>> = HashMap::default();
        for (from, to, label) in edges {
            labels.entry((from, to)).or_default().push(label.into());
        }
        let mut edges: Vec<_> =
            labels.into_iter().map(|((from, to), all)| Edge::new(from, to, wrapped(all))).collect();
        edges.sort_unstable_by_key(|edge| edge.ends);
        Self { nodes, edges }
    }

    /// Shades the states that no edge leaves.
    pub fn mark_dead_states(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.is_shaded = true);
        self.edges.iter().for_each(|edge| self.nodes[edge.ends[0]].is_shaded = false);
    }

    /// A run as a chain of markings. Where a marking is too long to list, the places that changed stand for it.
    pub fn of_trace<M: Semantics + Any>(model: &M, trace: &Trace) -> Result<Self, ReplayError> {
        let names = Directory::new(model);
        let (mut states, mut before) = (Vec::new(), None);
        trace.replay(model, |marking| {
            let mut label = marking_label(model, &names, marking);
            if let Some(before) = before.replace(marking.clone()).filter(|_| label.ends_with('…')) {
                let changes = model.written_places(trace.steps[states.len() - 1].transition).into_iter();
                let changes = changes.filter_map(|place| {
                    let (old, new) = (model.show_tokens(&before, place), model.show_tokens(marking, place));
                    (old != new).then(|| format!("{}: {old} → {new}", names.show_place(place)))
                });
                label = wrapped(changes.chain(["…".to_owned()]));
            }
            states.push(label);
        })?;
        let last = trace.steps.len();
        let closes_at = if let Ending::Loop(start) = trace.ending { Some(start) } else { None };
        states.truncate(last + usize::from(closes_at.is_none()));
        let edges = trace.steps.iter().enumerate().map(|(index, step)| {
            let time = trace.times.get(index).map(|time| format!(" at {time}")).unwrap_or_default();
            let target = closes_at.filter(|_| index + 1 == last).unwrap_or(index + 1);
            (index, target, step_label(model, &names, step) + &time)
        });
        let mut drawing = Self::of_graph(states, edges);
        match trace.ending {
            Ending::Dead => drawing.mark_dead_states(),
            Ending::Pump(start) => {
                drawing.edges.push(Edge {
                    stroke: Stroke::Dashed,
                    ..Edge::new(last, start, "again, with\nmore tokens")
                });
            }
            Ending::Stop | Ending::Loop(_) => {}
        }
        Ok(drawing)
    }
}

/// The marked places as a state's label, cut short if there are very many.
fn marking_label<M: Semantics + Any>(model: &M, names: &Directory<'_>, marking: &M::Marking) -> String {
    let marked = PlaceId::all(model.place_count()).filter(|&place| model.tokens(marking, place) > 0);
    let are_counts = (model as &dyn Any).is::<Net>();
    tokens_label(marked.map(|place| (names.show_place(place), model.show_tokens(marking, place))), are_counts)
}

/// A state's label from the name of each marked place and what it holds. A count of 1 goes without saying.
pub fn tokens_label<'a>(marked: impl Iterator<Item = (&'a str, String)>, are_counts: bool) -> String {
    let entry = |(name, held): (&str, String)| {
        if are_counts && held == "1" { name.to_owned() } else { format!("{name}: {held}") }
    };
    let label = wrapped(marked.map(entry));
    if label.is_empty() { "∅".to_owned() } else { label }
}

fn step_label<M: Semantics>(model: &M, names: &Directory<'_>, step: &Step) -> String {
    let binding =
        wrapped(model.show_binding(step).into_iter().map(|(name, value)| format!("{name} = {value}")));
    let name = names.show_transition(step.transition);
    if binding.is_empty() { name.to_owned() } else { format!("{name} ({binding})") }
}

fn shown(name: &netfold_model::Name) -> &str {
    name.label.as_deref().unwrap_or(&name.id)
}

/// Breaks a long name in two, at the blank that is nearest to its middle.
fn folded(name: &str) -> String {
    let blanks =
        name.match_indices(' ').map(|blank| blank.0).filter(|_| name.len() > 15 && !name.contains('\n'));
    match blanks.min_by_key(|at| at.abs_diff(name.len() / 2)) {
        Some(at) => format!("{}\n{}", &name[..at], &name[at + 1..]),
        None => name.to_owned(),
    }
}

fn timing_label(timing: Timing) -> String {
    match timing {
        Timing::Untimed | Timing::Immediate { weight: 1.0 } => String::new(),
        Timing::Exponential { rate: 1.0, .. } => String::new(),
        Timing::Immediate { weight } => format!("weight {weight}"),
        Timing::Delay(delay) => format!("delay {delay}"),
        Timing::Interval(span) => span.to_string().replace("inf", "∞"),
        Timing::Exponential { rate, servers: Servers::Finite(1) } => format!("λ = {rate}"),
        Timing::Exponential { rate, servers: Servers::Finite(count) } => format!("λ = {rate} × {count}"),
        Timing::Exponential { rate, servers: Servers::Infinite } => format!("λ = {rate} × ∞"),
    }
}

/// A list with commas, broken into lines.
fn wrapped(items: impl IntoIterator<Item = String>) -> String {
    let (mut text, mut column, mut lines) = (String::new(), 0, 1);
    for item in items {
        let width = item.chars().count();
        if column > 0 && column + width > LINE_WIDTH {
            if lines == MAX_LINES {
                return text + ", …";
            }
            text.push_str(",\n");
            (column, lines) = (0, lines + 1);
        } else if column > 0 {
            text.push_str(", ");
        }
        text.push_str(&item);
        column += width + 2;
    }
    text
}
