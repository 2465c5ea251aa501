//! PNML place/transition nets, in the ISO form and in the dialects of the tools.
//!
//! One pass over the XML adds places and notes transitions, references and arcs by symbol. They are joined
//! afterwards, since an arc may come before its ends and a page may replace a transition.

mod arcs;
mod labels;
mod nodes;
mod units;

use std::borrow::Cow;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use netfold_model::net::{Point, Timing};
use netfold_model::{Diagnostic, Name, Tokens};

use super::draft::{Draft, Node, unknown};
use super::pages::Pages;
use crate::Result;
use crate::xml::{Tag, Xml};
use arcs::PendingArc;
use nodes::PendingTransition;

/// The kind of net that a file turned out to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NetType {
    PlaceTransition,
    /// Left for the reader of symmetric nets.
    Symmetric,
}

netfold_model::index_type! {
    /// An id that occurs in the file.
    Symbol
}

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Undeclared,
    Node(Node),
    /// A transition that is still pending.
    Transition,
    Reference(Symbol),
    /// A node that is left out with its arcs.
    Dropped,
}

struct Reference {
    id: Symbol,
    is_place: bool,
    span: Range<usize>,
}

struct Reader<'a, 'd> {
    xml: Xml<'a>,
    draft: &'d mut Draft<'a>,
    /// The keys are copies, since these lie close together in memory and the file's own do not.
    symbols: HashMap<Box<str>, Symbol>,
    meanings: Vec<Meaning>,
    transitions: Vec<PendingTransition<'a>>,
    references: Vec<Reference>,
    arcs: Vec<PendingArc>,
    /// The points that arcs pass, by position in `arcs`.
    bends: HashMap<usize, Vec<Point>>,
    final_markings: Vec<Vec<(Symbol, Tokens, Range<usize>)>>,
    /// The final marking that is given place by place.
    labelled_final_marking: Vec<(Symbol, Tokens, Range<usize>)>,
    /// Pairs of a higher and a lower transition.
    outranking: Vec<(Symbol, Symbol, Range<usize>)>,
    pages: Pages,
    /// WoPeD's transitions that a page replaces.
    subprocesses: HashSet<Symbol>,
    /// PIPE's one token colour, its named rates and the arcs that it may repeat.
    colour: Option<String>,
    rates: HashMap<Cow<'a, str>, Cow<'a, str>>,
    pipe_arcs: HashSet<(Cow<'a, str>, PendingArc)>,
}

pub fn read(draft: &mut Draft<'_>) -> Result<NetType> {
    let (xml, root) = Xml::open(draft.source)?;
    if root.name != "pnml" {
        return Err(root.error(format!("this XML is not PNML: its root is `<{}>`", root.name)));
    }
    let mut reader = Reader::new(xml, draft);
    let mut has_net = false;
    while let Some(tag) = reader.xml.child()? {
        let [id, net_type] = tag.attributes(["id", "type"])?.map(Option::unwrap_or_default);
        if tag.name == "net" && reader.draft.wants_net(&id, tag.span(), has_net) {
            let grammar = net_type.rsplit('/').next().unwrap_or_default().to_lowercase();
            if ["symmetricnet", "highlevelnet", "pt-hlpng"].iter().any(|name| grammar.starts_with(name)) {
                return Ok(NetType::Symmetric);
            }
            has_net = true;
            // WoPeD gives every net this id.
            reader.draft.name(if id == "noID" { "" } else { &id });
            reader.net()?;
        } else if tag.name == "net" {
            reader.xml.skip()?;
        } else {
            reader.decoration(tag)?;
        }
    }
    if !has_net {
        return Err(reader.draft.no_net(root.span()));
    }
    reader.join()?;
    reader.xml.finish()?;
    Ok(NetType::PlaceTransition)
}

impl<'a, 'd> Reader<'a, 'd> {
    fn new(xml: Xml<'a>, draft: &'d mut Draft<'a>) -> Self {
        Self {
            xml,
            draft,
            symbols: HashMap::default(),
            meanings: Vec::new(),
            transitions: Vec::new(),
            references: Vec::new(),
            arcs: Vec::new(),
            bends: HashMap::default(),
            final_markings: Vec::new(),
            labelled_final_marking: Vec::new(),
            outranking: Vec::new(),
            pages: Pages::default(),
            subprocesses: HashSet::default(),
            colour: None,
            rates: HashMap::default(),
            pipe_arcs: HashSet::default(),
        }
    }

    fn net(&mut self) -> Result<()> {
        /// A page, or the net that WoPeD puts in one.
        #[derive(Clone, Copy, Default)]
        struct Scope {
            page: usize,
            id: Option<Symbol>,
            is_subprocess: bool,
        }
        let mut scopes = vec![Scope { page: self.pages.add(), ..Scope::default() }];
        while let Some(&scope) = scopes.last() {
            let Some(tag) = self.xml.child()? else {
                scopes.pop();
                continue;
            };
            match tag.name {
                "arc" => self.arc(tag, scope.page)?,
                "place" => self.place(tag, scope.page, scope.is_subprocess)?,
                "transition" => {
                    self.subprocesses.extend(scope.id.filter(|_| scope.is_subprocess));
                    self.transition(tag, scope.page)?;
                }
                "referencePlace" | "referenceTransition" => self.reference(tag)?,
                "page" => {
                    let id = tag.attribute("id")?.map(|id| self.symbol(id));
                    scopes.push(Scope { page: self.pages.add(), id, is_subprocess: false });
                }
                "net" if scope.id.is_some() => scopes.push(Scope { is_subprocess: true, ..scope }),
                "name" if scopes.len() == 1 => {
                    let name = self.label()?;
                    self.draft.name(&name);
                }
                "finalmarkings" => self.final_markings(tag)?,
                "definition" => {
                    if let [Some(name), Some(value)] = tag.attributes(["name", "expression"])? {
                        self.rates.insert(name, value);
                    }
                    self.xml.skip()?;
                }
                "toolspecific" if tag.has("tool", "netfold")? => {
                    let part = self.xml.tree(tag)?;
                    if let Some(note) = part.find("unfollowedTime") {
                        self.draft.unfollowed_time(|| note.text.to_string());
                    }
                    if part.find("drawing").or(part.find("properties")).is_some() {
                        self.draft.own_part = Some(part);
                    }
                }
                "toolspecific" if tag.has("tool", "nupn")? => self.units(tag)?,
                "token" | "tokenclass" | "stategroup" | "variables" => self.xml.skip()?,
                _ => self.decoration(tag)?,
            }
        }
        Ok(())
    }

    fn symbol(&mut self, id: Cow<'a, str>) -> Symbol {
        self.symbols.get(&*id).copied().unwrap_or_else(|| {
            let symbol = Symbol::new(self.meanings.len());
            self.meanings.push(Meaning::Undeclared);
            self.symbols.insert(id.into(), symbol);
            symbol
        })
    }

    fn declare(&mut self, tag: Tag<'a>, id: Cow<'a, str>, meaning: Meaning) -> Result<Symbol> {
        let symbol = self.symbol(id);
        if std::mem::replace(&mut self.meanings[symbol.index()], meaning) != Meaning::Undeclared {
            return Err(tag.error(format!("the id `{}` is used twice", self.spelling(symbol))));
        }
        Ok(symbol)
    }

    /// Searches all symbols, so it is only for messages.
    fn spelling(&self, symbol: Symbol) -> &str {
        self.symbols.iter().find(|entry| *entry.1 == symbol).map_or("", |entry| entry.0)
    }

    fn missing(&self, kind: &str, symbol: Symbol, span: Range<usize>) -> Diagnostic {
        let declared =
            self.symbols.iter().filter(|entry| self.meanings[entry.1.index()] != Meaning::Undeclared);
        let others = declared.filter(|entry| *entry.1 != symbol).map(|entry| &**entry.0);
        self.draft.source.error(span, unknown(kind, self.spelling(symbol), others))
    }

    fn reference(&mut self, tag: Tag<'a>) -> Result<()> {
        let target = self.symbol(tag.required("ref")?);
        let id = self.declare(tag, tag.required("id")?, Meaning::Reference(target))?;
        self.references.push(Reference { id, is_place: tag.name == "referencePlace", span: tag.span() });
        while let Some(label) = self.xml.child()? {
            self.decoration(label)?;
        }
        Ok(())
    }

    fn final_markings(&mut self, tag: Tag<'a>) -> Result<()> {
        for marking in self.xml.tree(tag)?.all("marking") {
            let mut places = Vec::new();
            for place in marking.all("place") {
                let tokens = self.tokens(place.tag, &place.expect("text")?.text, 0)?;
                places.push((self.symbol(place.required("idref")?), tokens, place.span()));
            }
            self.final_markings.push(places);
        }
        Ok(())
    }

    /// Turns all that is pending into parts of the net.
    fn join(&mut self) -> Result<()> {
        self.add_transitions();
        self.resolve_references()?;
        self.pages.stack(self.draft);
        self.add_arcs()?;
        for (higher, lower, span) in std::mem::take(&mut self.outranking) {
            let transition = |symbol: Symbol| match self.meanings[symbol.index()] {
                Meaning::Node(Node::Transition(transition)) => Ok(transition),
                _ => Err(self.missing("transition", symbol, span.clone())),
            };
            let (higher, lower) = (transition(higher)?, transition(lower)?);
            self.draft.outrank(higher, lower).map_err(|why| self.draft.source.error(span, why))?;
        }
        if self.final_markings.is_empty() {
            self.final_markings.push(std::mem::take(&mut self.labelled_final_marking));
        }
        for marking in std::mem::take(&mut self.final_markings) {
            let mut marked = Vec::new();
            for (symbol, tokens, span) in marking.into_iter().filter(|entry| entry.1 > 0) {
                match self.meanings[symbol.index()] {
                    Meaning::Node(Node::Place(place)) => marked.push((place, tokens)),
                    Meaning::Dropped => {}
                    _ => return Err(self.missing("place", symbol, span)),
                }
            }
            // ProM and pm4py write an empty marking where they know none.
            if !marked.is_empty() {
                self.draft.add_final_marking(marked);
            }
        }
        Ok(())
    }

    fn add_transitions(&mut self) {
        let pending = std::mem::take(&mut self.transitions);
        let timings: Vec<_> = pending.iter().map(|transition| self.timing(transition)).collect();
        // PIPE calls every transition of a plain net immediate.
        let is_plain = timings.iter().all(|timing| *timing == Timing::Immediate { weight: 1.0 })
            && pending.iter().all(|transition| transition.is_timed.is_some());
        for (transition, timing) in pending.into_iter().zip(timings) {
            let PendingTransition { symbol, id, name, span, page, position, level, .. } = transition;
            if self.subprocesses.contains(&symbol) {
                self.meanings[symbol.index()] = Meaning::Dropped;
                continue;
            }
            let added = self.draft.add_transition(Name::labelled(id, &name), span);
            self.draft.time(added, if is_plain { Timing::Untimed } else { timing });
            self.draft.builder.level(added, level);
            self.meanings[symbol.index()] = Meaning::Node(Node::Transition(added));
            self.pages.locate(page, Node::Transition(added), position);
        }
    }

    fn resolve_references(&mut self) -> Result<()> {
        let mut chain = Vec::new();
        for Reference { id, is_place, span } in &self.references {
            let mut end = *id;
            while let Meaning::Reference(next) = self.meanings[end.index()] {
                if chain.len() > self.references.len() {
                    let message = format!("the references from `{}` run in a circle", self.spelling(*id));
                    return Err(self.draft.source.error(span.clone(), message));
                }
                chain.push(std::mem::replace(&mut end, next));
            }
            let meaning = self.meanings[end.index()];
            if !matches!(meaning, Meaning::Node(node) if matches!(node, Node::Place(_)) == *is_place) {
                return Err(self.missing(if *is_place { "place" } else { "transition" }, end, span.clone()));
            }
            chain.drain(..).for_each(|link| self.meanings[link.index()] = meaning);
        }
        Ok(())
    }
}
