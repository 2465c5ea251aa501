//! A model that has no drawing of its own, on one page.

use std::collections::{BTreeMap, HashMap};

use netfold_formats::hierarchy::Page;
use netfold_languages::pn::Printer;
use netfold_model::net::ArcKind;
use netfold_model::typed::{Bag, Span, Transition, TypedNet};
use netfold_model::{Directory, Location, MAX_TOKENS, NetBuilder, PlaceId, TransitionId};

use super::{MAX_DRAWN_NODES, is_drawable};
use crate::Model;
use crate::model::Kind;

/// Finding a declaration scans the text, so only the nodes of a smaller net get theirs.
const MAX_LOCATED_NODES: usize = 1000;
/// A note is cut after this many bytes.
const MAX_NOTE: usize = 400;

/// A drawing whose nodes have the names that a model's answers give them.
#[derive(Clone, Debug)]
pub struct Sketch {
    /// The places, transitions and arcs, laid out.
    pub page: Page,
    /// What a typed net says besides, by the id of a node or an arc.
    pub notes: BTreeMap<String, Note>,
}

/// The inscriptions of a node or an arc.
#[derive(Clone, Debug, Default)]
pub struct Note {
    /// A place's type, a transition's guard or an arc's tokens; empty if it goes without saying.
    pub text: String,
    /// What a place holds at first, if anything.
    pub marking: String,
    /// Where it is declared.
    pub location: Option<Location>,
}

impl Model {
    /// A drawing of the model as it is written, with no expansion, unless it is too large.
    pub fn sketch(&self) -> Option<Sketch> {
        if self.place_count() + self.transition_count() > MAX_DRAWN_NODES {
            return None;
        }
        let directory = self.directory();
        let net = match &self.kind {
            Kind::Typed(net) => return sketch_typed(net, &directory, self.concurrent.is_some()),
            Kind::Net(net) => net,
        };
        let mut page = is_drawable(net).then(|| Page::of_net(net))?;
        for (id, place) in net.place_ids().zip(&mut page.places) {
            directory.show_place(id).clone_into(&mut place.node.name);
        }
        for (id, transition) in net.transition_ids().zip(&mut page.transitions) {
            directory.show_transition(id).clone_into(&mut transition.node.name);
        }
        Some(Sketch { page, notes: BTreeMap::new() })
    }
}

fn arcs(transition: &Transition) -> impl Iterator<Item = (ArcKind, PlaceId, Option<&Bag>)> {
    let Transition { inputs, outputs, reads, inhibitors, resets, .. } = transition;
    [(ArcKind::Input, inputs), (ArcKind::Output, outputs), (ArcKind::Read, reads)]
        .into_iter()
        .flat_map(|(kind, flows)| flows.iter().map(move |flow| (kind, flow.place, Some(&flow.tokens))))
        .chain(inhibitors.iter().map(|arc| (ArcKind::Inhibitor, arc.place, arc.tokens.as_ref())))
        .chain(resets.iter().map(|&place| (ArcKind::Reset, place, None)))
}

/// A program's statements say what its inscriptions would, and its net has places that nothing uses.
fn sketch_typed(net: &TypedNet, directory: &Directory<'_>, is_program: bool) -> Option<Sketch> {
    let mut is_drawn: Vec<_> =
        net.places.iter().map(|place| !is_program || !place.initial.is_empty()).collect();
    net.transitions.iter().flat_map(arcs).for_each(|arc| is_drawn[arc.1.index()] = true);
    let is_located = net.places.len() + net.transitions.len() <= MAX_LOCATED_NODES;
    let locate = |span: Span| is_located.then(|| net.sources.locate(span)).flatten();
    let (mut shape, mut notes, mut drawn) = (NetBuilder::new(""), Vec::new(), HashMap::new());
    let is_plain = |place: PlaceId| net.place(place).ty.count() == Some(1);
    for id in PlaceId::all(net.places.len()).filter(|id| is_drawn[id.index()]) {
        let place = net.place(id);
        drawn.insert(id, shape.place(directory.show_place(id), place.initial.total().min(MAX_TOKENS)));
        let text = if is_plain(id) || is_program { String::new() } else { place.ty.to_string() };
        let is_silent = is_plain(id) || place.initial.is_empty();
        let marking = if is_silent { String::new() } else { place.initial.show(&place.ty) };
        notes.push(Note { text, marking, location: locate(place.span) });
    }
    let mut inscriptions: HashMap<_, Vec<String>> = HashMap::new();
    for (id, transition) in TransitionId::all(net.transitions.len()).zip(&net.transitions) {
        let printer = Printer::new(net, &transition.variables);
        shape.transition(directory.show_transition(id));
        shape.transition_mut(id).timing = transition.timing;
        for (kind, place, tokens) in arcs(transition) {
            let texts = inscriptions.entry((kind, drawn[&place].index(), id.index())).or_insert_with(|| {
                shape.arc(kind, drawn[&place], id, 1);
                Vec::new()
            });
            let text = tokens.filter(|_| !is_program).map(|tokens| printer.bag(tokens));
            texts.extend(text.filter(|text| text != "{}"));
        }
        let gates = transition.gates.iter().filter(|_| !is_program).map(|gate| printer.expr(gate));
        let text = gates.collect::<Vec<_>>().join(" && ");
        notes.push(Note { text, location: locate(transition.span), ..Note::default() });
    }
    let page = Page::of_net(&shape.build().ok().filter(is_drawable)?);
    let positions: HashMap<_, _> = page.nodes().enumerate().map(|(at, node)| (&node.id, at)).collect();
    notes.extend(page.arcs.iter().map(|arc| {
        let key = (arc.kind, positions[&arc.place], positions[&arc.transition] - page.places.len());
        Note { text: inscriptions[&key].join(", "), ..Note::default() }
    }));
    for text in notes.iter_mut().flat_map(|note| [&mut note.text, &mut note.marking]) {
        if text.len() > MAX_NOTE {
            text.replace_range(text.floor_char_boundary(MAX_NOTE).., "…");
        }
    }
    let ids = page.nodes().map(|node| &node.id).chain(page.arcs.iter().map(|arc| &arc.id));
    Some(Sketch { notes: ids.cloned().zip(notes).collect(), page })
}
