//! Resolving the ids of a hierarchy, page by page, and saying what is wrong with it.

use foldhash::{HashMap, HashSet};
use netfold_model::MAX_TOKENS;

use super::{Hierarchy, Instance, Node, Page, Problem, is_id};

/// Instances may nest this deep.
pub const MAX_DEPTH: usize = 500;
/// The most places, transitions, arcs and instances of a flat net, each port counted.
pub const MAX_FLAT_PARTS: u64 = 4_000_000;
/// The most bytes in its names, which grow with the depth.
const MAX_NAME_BYTES: u64 = 256 << 20;

/// A page whose ids are replaced by positions among its [`Page::nodes`].
#[derive(Default)]
pub struct Resolved {
    /// The place and the transition of each arc that has both.
    pub arcs: Vec<Option<[usize; 2]>>,
    /// Pairs of a higher and a lower transition.
    pub outranking: Vec<[usize; 2]>,
    /// For each instance of a page that exists: that page, and pairs of a port there and a node here.
    pub instances: Vec<Option<(usize, Vec<[usize; 2]>)>>,
}

/// How much a page flattens to.
#[derive(Clone, Copy, Default)]
struct Extent {
    parts: u64,
    names: u64,
    name_bytes: u64,
    depth: usize,
}

#[derive(Clone, Copy)]
enum Visit {
    Unseen,
    Open,
    Done(Extent),
}

pub struct Checker<'a> {
    pages: &'a [Page],
    numbers: HashMap<&'a str, usize>,
    ports: Vec<Vec<(usize, &'a Node)>>,
    visits: Vec<Visit>,
    pub resolved: Vec<Resolved>,
    pub problems: Vec<Problem>,
    /// Whether flattening would end, within the limits, with ids that differ.
    pub can_flatten: bool,
}

impl<'a> Checker<'a> {
    pub fn run(hierarchy: &'a Hierarchy) -> Self {
        let pages = &hierarchy.pages[..];
        let mut this = Self {
            pages,
            numbers: HashMap::default(),
            ports: pages.iter().map(|page| page.ports().map(|port| (port.0, port.1)).collect()).collect(),
            visits: vec![Visit::Unseen; pages.len()],
            resolved: pages.iter().map(|_| Resolved::default()).collect(),
            problems: Vec::new(),
            can_flatten: !pages.is_empty(),
        };
        for (number, page) in pages.iter().enumerate() {
            if this.numbers.insert(&page.id, number).is_some() {
                this.fatal(page, "", format!("two pages have the id `{}`", page.id));
            }
        }
        let Some(main) = pages.first() else { return this };
        let extent = this.visit(0, 0);
        if extent.parts > MAX_FLAT_PARTS {
            let limit = format!("{MAX_FLAT_PARTS} places, transitions, arcs and instances");
            this.fatal(main, "", format!("the flat net would have more than {limit}"));
        } else if extent.name_bytes > MAX_NAME_BYTES {
            this.fatal(main, "", format!("the flat net's names would pass {} MiB", MAX_NAME_BYTES >> 20));
        }
        // A page that has no instance is no part of the net, and cannot make it wrong.
        let (of_the_net, can_flatten) = (this.problems.len(), this.can_flatten);
        (1..pages.len()).for_each(|number| _ = this.visit(number, 0));
        this.problems[of_the_net..].iter_mut().for_each(|problem| problem.is_warning = true);
        Self { can_flatten, ..this }
    }

    fn report(&mut self, page: &Page, node: &str, message: String) -> &mut Problem {
        let (page, node) = (page.id.clone(), node.to_owned());
        self.problems.push_mut(Problem { message, page, node, is_warning: false })
    }

    fn fatal(&mut self, page: &Page, node: &str, message: String) {
        self.can_flatten = false;
        self.report(page, node, message);
    }

    fn visit(&mut self, number: usize, depth: usize) -> Extent {
        if let Visit::Done(extent) = self.visits[number] {
            return extent;
        }
        self.visits[number] = Visit::Open;
        let page = &self.pages[number];
        let positions = page.positions();
        self.check_nodes(page, number == 0);
        let mut resolved = self.resolve(page, &positions);
        let length = |node: &Node| (node.id.len() + node.shown().len() + 2) as u64;
        let (names, name_bytes) = (page.nodes().count() as u64, page.nodes().map(length).sum());
        let finals: usize = page.places.iter().map(|place| place.final_tokens.len()).sum();
        let bends: usize = page.arcs.iter().map(|arc| arc.bends.len()).sum();
        let others = page.arcs.len() + resolved.outranking.len() + (finals + bends) / 8;
        let mut extent = Extent { parts: names + others as u64, names, name_bytes, depth: 0 };
        for instance in &page.instances {
            let (id, name) = (&instance.node.id, instance.node.shown());
            let Some(&inner) = self.numbers.get(&*instance.page) else {
                self.report(page, id, format!("the page of instance `{name}` is gone"));
                resolved.instances.push(None);
                continue;
            };
            let below = match self.visits[inner] {
                Visit::Open => {
                    let inner = &self.pages[inner].name;
                    self.fatal(page, id, format!("instance `{name}` puts page `{inner}` inside itself"));
                    Extent::default()
                }
                Visit::Done(Extent { depth: further, .. }) if depth + further < MAX_DEPTH => {
                    self.visit(inner, depth + 1)
                }
                Visit::Unseen if depth < MAX_DEPTH => self.visit(inner, depth + 1),
                _ => {
                    self.fatal(page, id, format!("instances nest more than {MAX_DEPTH} deep in `{name}`"));
                    Extent::default()
                }
            };
            let prefixes = below.names.saturating_mul(length(&instance.node));
            extent = Extent {
                parts: extent.parts.saturating_add(below.parts),
                names: extent.names.saturating_add(below.names),
                name_bytes: extent.name_bytes.saturating_add(below.name_bytes).saturating_add(prefixes),
                depth: extent.depth.max(below.depth + 1),
            };
            if extent.parts <= MAX_FLAT_PARTS {
                resolved.instances.push(Some((inner, self.connect(page, &positions, instance, inner))));
            }
        }
        (self.resolved[number], self.visits[number]) = (resolved, Visit::Done(extent));
        extent
    }

    fn check_nodes(&mut self, page: &Page, is_main: bool) {
        let mut ids = HashSet::default();
        for id in page.nodes().map(|node| &node.id) {
            if !is_id(id) {
                self.fatal(page, id, format!("`{id}` is no id: those have letters, digits, `_` and `-`"));
            } else if !ids.insert(id) {
                self.fatal(page, id, format!("the id `{id}` is used twice on page `{}`", page.name));
            }
        }
        for place in &page.places {
            let (id, name, tokens) = (&place.node.id, place.node.shown(), place.tokens);
            let most = place.capacity.unwrap_or(MAX_TOKENS).min(MAX_TOKENS);
            if place.port.is_some() && !is_main {
                if tokens > 0 || place.capacity.is_some() {
                    let message = format!(
                        "port `{name}` has the tokens and capacity of the place that it is connected to, not its own"
                    );
                    self.report(page, id, message).is_warning = true;
                }
            } else if tokens > most {
                self.report(
                    page,
                    id,
                    format!("place `{name}` starts with {tokens} tokens, and holds {most}"),
                );
            }
        }
        for transition in &page.transitions {
            let (id, name) = (&transition.node.id, transition.node.shown());
            if transition.port.is_some() && !is_main {
                if transition.timing.is_some() || transition.priority.is_some_and(|level| level != 0) {
                    let message = format!(
                        "port `{name}` has the timing and priority of the transition that it is connected to, not its own"
                    );
                    self.report(page, id, message).is_warning = true;
                }
            } else if let Some(Err(why)) = transition.timing.map(super::Timing::checked) {
                self.report(page, id, format!("transition `{name}`: {why}"));
            }
        }
    }

    fn resolve(&mut self, page: &Page, positions: &HashMap<&str, usize>) -> Resolved {
        let (places, transitions) = kinds(page);
        let find = |id: &str, kind: &std::ops::Range<usize>| {
            positions.get(id).copied().filter(|position| kind.contains(position))
        };
        let mut resolved = Resolved::default();
        for arc in &page.arcs {
            let ends = find(&arc.place, &places).zip(find(&arc.transition, &transitions));
            if ends.is_none() {
                self.report(page, &arc.id, "this arc does not join a place and a transition".to_owned());
            }
            resolved.arcs.push(ends.map(Into::into));
        }
        for (higher, transition) in transitions.clone().zip(&page.transitions) {
            let lower = transition.outranks.iter().filter_map(|id| find(id, &transitions));
            resolved.outranking.extend(lower.map(|lower| [higher, lower]));
        }
        resolved
    }

    fn connect(
        &mut self,
        page: &Page,
        positions: &HashMap<&str, usize>,
        instance: &Instance,
        inner: usize,
    ) -> Vec<[usize; 2]> {
        let ((places, transitions), mut pairs) = (kinds(page), Vec::new());
        for (at, port) in self.ports[inner].clone() {
            let (kind, range) = match at < self.pages[inner].places.len() {
                true => ("place", &places),
                false => ("transition", &transitions),
            };
            let fault = match instance.connections.get(&port.id).and_then(|id| positions.get(&**id)) {
                Some(outer) if range.contains(outer) => {
                    pairs.push([at, *outer]);
                    continue;
                }
                Some(_) => format!("must be connected to a {kind}"),
                None => "is not connected".to_owned(),
            };
            let message = format!("port `{}` of instance `{}` {fault}", port.shown(), instance.node.shown());
            self.report(page, &instance.node.id, message);
        }
        pairs
    }
}

/// The positions of a page's places, and of its transitions.
fn kinds(page: &Page) -> (std::ops::Range<usize>, std::ops::Range<usize>) {
    (0..page.places.len(), page.places.len()..page.places.len() + page.transitions.len())
}
