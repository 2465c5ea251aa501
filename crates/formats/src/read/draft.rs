//! A net while it is being read: what all readers share.

use std::ops::Range;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use netfold_model::net::{ArcKind, Point, Timing};
use netfold_model::{
    Diagnostic, MAX_TOKENS, Name, Net, NetBuilder, PlaceId, Source, Tokens, TransitionId, nearest,
};

use super::ReadOptions;
use super::scanner::Word;
use crate::Result;
use crate::xml::Element;

/// Priorities that are given pair by pair are closed under transitivity, so their number is limited.
pub const MAX_PRIORITY_PAIRS: usize = 1 << 20;
pub const MAX_RANKED_TRANSITIONS: usize = 1 << 12;

/// A place or a transition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Place(PlaceId),
    Transition(TransitionId),
}

/// The role and ends of an arc that is drawn from one node to another. `None` for `kind` is an ordinary arc;
/// the other kinds mean the same in either direction.
fn orient(kind: Option<ArcKind>, from: Node, to: Node) -> Result<(ArcKind, PlaceId, TransitionId), String> {
    match (from, to) {
        (Node::Place(p), Node::Transition(t)) => Ok((kind.unwrap_or(ArcKind::Input), p, t)),
        (Node::Transition(t), Node::Place(p)) => Ok((kind.unwrap_or(ArcKind::Output), p, t)),
        (Node::Place(_), _) => Err("this arc joins two places".to_owned()),
        (Node::Transition(_), _) => Err("this arc joins two transitions".to_owned()),
    }
}

/// An attribute as a name.
pub fn word<'a>(element: &Element<'a>, attribute: &str) -> Result<Word<'a>> {
    Ok(Word { text: element.required(attribute)?, span: element.span() })
}

/// The message for a name that nothing has.
pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let mut known: Vec<_> = known.into_iter().collect();
    known.sort_unstable();
    let hint = nearest(name, known).map(|near| format!("; did you mean `{near}`?"));
    format!("there is no {kind} `{name}`{}", hint.unwrap_or_default())
}

pub struct Draft<'a> {
    pub source: &'a Source,
    pub options: &'a ReadOptions,
    pub builder: NetBuilder,
    pub places: HashMap<String, PlaceId>,
    pub transitions: HashMap<String, TransitionId>,
    /// The part of a PNML file that holds netfold's pages and properties.
    pub own_part: Option<Element<'a>>,
    /// Reads the complement places and loops that netfold writes as other tools do, as part of the net.
    pub is_literal: bool,
    warnings: Vec<Diagnostic>,
    /// Where each node first occurs.
    place_spans: Vec<Range<usize>>,
    transition_spans: Vec<Range<usize>>,
    ranked: HashSet<TransitionId>,
    priority_pairs: usize,
}

impl<'a> Draft<'a> {
    pub fn new(source: &'a Source, options: &'a ReadOptions) -> Self {
        let stem = Path::new(&source.name).file_stem().unwrap_or_default();
        Self {
            source,
            options,
            builder: NetBuilder::new(stem.to_string_lossy()),
            places: HashMap::default(),
            transitions: HashMap::default(),
            own_part: None,
            is_literal: false,
            warnings: Vec::new(),
            place_spans: Vec::new(),
            transition_spans: Vec::new(),
            ranked: HashSet::default(),
            priority_pairs: 0,
        }
    }

    /// Names the net, which is otherwise called as its file.
    pub fn name(&mut self, name: &str) {
        if !name.is_empty() {
            self.builder.net_mut().name = name.to_owned();
        }
    }

    /// Whether to read this net of a file that may hold several, given whether one was read before.
    pub fn wants_net(&mut self, name: &str, span: Range<usize>, has_one: bool) -> bool {
        if let Some(wanted) = &self.options.net {
            return !has_one && wanted == name;
        }
        if has_one && self.warnings.len() < 8 {
            let warning = self.source.error(span, "the file holds several nets, and only the first is read");
            self.warnings.push(warning.help(format!("choose this one with --net '{name}'")).warning());
        }
        !has_one
    }

    /// The error for a file in which [`Self::wants_net`] wanted none.
    pub fn no_net(&self, span: Range<usize>) -> Diagnostic {
        let name = self.options.net.as_ref().map(|name| format!(" `{name}`"));
        self.source.error(span, format!("this file holds no net{}", name.unwrap_or_default()))
    }

    /// Adds a place that the reader finds again by its own means.
    pub fn add_place(&mut self, name: Name, span: Range<usize>) -> PlaceId {
        self.place_spans.push(span);
        self.builder.place(name, 0)
    }

    /// Adds a transition that the reader finds again by its own means.
    pub fn add_transition(&mut self, name: Name, span: Range<usize>) -> TransitionId {
        self.transition_spans.push(span);
        self.builder.transition(name)
    }

    /// The place of this name, which is added if it is new.
    pub fn place(&mut self, name: &Word<'_>) -> PlaceId {
        self.places.get(&*name.text).copied().unwrap_or_else(|| {
            let place = self.add_place(Name::from(&*name.text), name.span.clone());
            self.places.insert(name.text.to_string(), place);
            place
        })
    }

    /// The transition of this name, which is added if it is new.
    pub fn transition(&mut self, name: &Word<'_>) -> TransitionId {
        self.transitions.get(&*name.text).copied().unwrap_or_else(|| {
            let transition = self.add_transition(Name::from(&*name.text), name.span.clone());
            self.transitions.insert(name.text.to_string(), transition);
            transition
        })
    }

    /// Adds a place whose name must be new.
    pub fn declare_place(&mut self, name: &Word<'_>) -> Result<PlaceId> {
        if self.places.contains_key(&*name.text) {
            Err(self.twice("place", name))
        } else {
            Ok(self.place(name))
        }
    }

    /// Adds a transition whose name must be new.
    pub fn declare_transition(&mut self, name: &Word<'_>) -> Result<TransitionId> {
        if self.transitions.contains_key(&*name.text) {
            return Err(self.twice("transition", name));
        }
        Ok(self.transition(name))
    }

    fn twice(&self, kind: &str, name: &Word<'_>) -> Diagnostic {
        self.source.error(name.span.clone(), format!("{kind} `{}` is declared twice", name.text))
    }

    /// The place of this name, which must be there.
    pub fn known_place(&self, name: &Word<'_>) -> Result<PlaceId> {
        self.known("place", name, &self.places)
    }

    /// Looks a name up, with the nearest one in the error.
    pub fn known<T: Copy>(&self, kind: &str, name: &Word<'_>, among: &HashMap<String, T>) -> Result<T> {
        among.get(&*name.text).copied().ok_or_else(|| {
            self.source.error(name.span.clone(), unknown(kind, &name.text, among.keys().map(String::as_str)))
        })
    }

    /// Gives a node its display name.
    pub fn label(&mut self, node: Node, label: &str) {
        let name = match node {
            Node::Place(place) => &mut self.builder.place_mut(place).name,
            Node::Transition(transition) => &mut self.builder.transition_mut(transition).name,
        };
        *name = Name::labelled(std::mem::take(&mut name.id), label);
    }

    /// Adds to the initial marking.
    pub fn mark(&mut self, place: PlaceId, tokens: Tokens) {
        let initial = &mut self.builder.place_mut(place).initial;
        *initial = initial.saturating_add(tokens);
    }

    pub fn locate(&mut self, node: Node, position: Option<Point>) {
        let layout = &mut self.builder.net_mut().layout;
        match node {
            Node::Place(place) => layout.places.extend(position.map(|at| (place, at))),
            Node::Transition(transition) => layout.transitions.extend(position.map(|at| (transition, at))),
        }
    }

    /// Adds an arc as [`orient`] reads it, with the points that it passes.
    pub fn connect(
        &mut self,
        kind: Option<ArcKind>,
        [from, to]: [Node; 2],
        weight: Tokens,
        mut bends: Vec<Point>,
    ) -> Result<(), String> {
        let (kind, place, transition) = orient(kind, from, to)?;
        self.builder.arc(kind, place, transition, weight);
        if !bends.is_empty() {
            if kind != ArcKind::Output && from != Node::Place(place) {
                bends.reverse();
            }
            self.builder.net_mut().layout.bends.insert((kind, place, transition), bends);
        }
        Ok(())
    }

    pub fn outrank(&mut self, higher: TransitionId, lower: TransitionId) -> Result<(), String> {
        self.ranked.extend([higher, lower]);
        self.priority_pairs += 1;
        if self.priority_pairs > MAX_PRIORITY_PAIRS || self.ranked.len() > MAX_RANKED_TRANSITIONS {
            return Err(format!(
                "priorities may relate at most {MAX_RANKED_TRANSITIONS} transitions in {MAX_PRIORITY_PAIRS} pairs"
            ));
        }
        self.builder.outrank(higher, lower);
        Ok(())
    }

    /// Sets a timing. One whose numbers make no sense, such as a rate of 0, leaves the untimed net readable.
    pub fn time(&mut self, transition: TransitionId, timing: Timing) {
        let transition = self.builder.transition_mut(transition);
        let Err(why) = timing.check() else {
            transition.timing = timing;
            return;
        };
        if let Timing::Immediate { .. } = timing {
            transition.timing = Timing::Immediate { weight: 1.0 };
        }
        let note = format!("the timing of transition `{}` ({why})", transition.name.id);
        self.unfollowed_time(|| note);
    }

    /// Adds a final marking, in which a place may occur several times.
    pub fn add_final_marking(&mut self, mut entries: Vec<(PlaceId, Tokens)>) {
        entries.retain(|entry| entry.1 > 0);
        entries.sort_unstable();
        let total =
            |same: &[(PlaceId, Tokens)]| same.iter().fold(0, |sum, entry| (sum + entry.1).min(MAX_TOKENS));
        let marking = entries.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, total(same))).collect();
        self.builder.net_mut().final_markings.push(marking);
    }

    pub fn warn(&mut self, warning: Diagnostic) {
        self.warnings.push(warning.warning());
    }

    /// Notes time constraints that the net cannot hold. The first note stays.
    pub fn unfollowed_time(&mut self, what: impl FnOnce() -> String) {
        self.builder.net_mut().unfollowed_time.get_or_insert_with(what);
    }

    pub fn finish(mut self) -> Result<(Net, Vec<Diagnostic>)> {
        // The builder checks places first and in order, and names the transition in its other errors.
        let net = self.builder.net_mut();
        let overfull = net.places().iter().position(|p| p.initial > p.capacity.unwrap_or(MAX_TOKENS));
        let net = self.builder.build().map_err(|why| {
            let named = why.split('`').nth(1).and_then(|id| self.transitions.get(id));
            let span = overfull.map(|place| &self.place_spans[place]);
            let span = span.or(named.map(|transition| &self.transition_spans[transition.index()]));
            self.source.error(span.cloned().unwrap_or(0..0), why)
        })?;
        Ok((net, self.warnings))
    }
}

/// Turns display names, which may repeat or be empty, into ids.
#[derive(Default)]
pub struct Namer {
    /// Each id that is taken, with the last number that was tried after it.
    taken: HashMap<String, usize>,
}

impl Namer {
    /// The name itself if it is new, else the name with a number, labelled with the name.
    pub fn name(&mut self, wish: &str, fallback: impl FnOnce() -> String) -> Name {
        let base = if wish.is_empty() { fallback() } else { wish.to_owned() };
        let mut id = base.clone();
        while self.taken.contains_key(&id) {
            let number = self.taken.get_mut(&base).expect("the base was tried first");
            *number += 1;
            id = format!("{base}_{number}");
        }
        self.taken.insert(id.clone(), 1);
        Name::labelled(id, wish)
    }
}
