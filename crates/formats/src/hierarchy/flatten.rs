//! From pages to one net: each instance adds a copy of its page, whose ports are the nodes that they stand for.

use netfold_model::net::{self, Timing};
use netfold_model::{MAX_TOKENS, Name, Net, NetBuilder, PlaceId, Tokens, TransitionId};

use super::checks::{Checker, Resolved};
use super::{Hierarchy, Node, Page, Point, Problem};
use crate::read::draft::{MAX_PRIORITY_PAIRS, MAX_RANKED_TRANSITIONS};

/// The room between two copies in the flat layout, in which they stand one below the other.
const GAP: f64 = 120.0;

/// A hierarchy as a plain net.
#[derive(Clone, Debug, Default)]
pub struct Flattened<'a> {
    /// The net, with names such as `stage2.buffer`. If a problem is no warning, this is only what could be made.
    pub net: Net,
    /// What is wrong or doubtful.
    pub problems: Vec<Problem>,
    /// Where each place is drawn: itself, and later each port that stands for it.
    pub places: Vec<(PlaceId, Site<'a>)>,
    /// The same for transitions.
    pub transitions: Vec<(TransitionId, Site<'a>)>,
    /// For each copy but the main one: the copy around it, and the id of its instance there.
    copies: Vec<(usize, &'a str)>,
}

/// A node in one copy of its page.
#[derive(Clone, Copy, Debug)]
pub struct Site<'a> {
    /// The page.
    pub page: &'a Page,
    /// The node.
    pub node: &'a Node,
    copy: usize,
}

impl<'a> Flattened<'a> {
    /// The ids of the instances that lead from the main page to a site.
    pub fn path(&self, site: Site<'_>) -> Vec<&'a str> {
        let outer = |copy: usize| Some(self.copies[copy.checked_sub(1)?]);
        let mut path: Vec<_> = std::iter::successors(outer(site.copy), |link| outer(link.0)).collect();
        path.reverse();
        path.into_iter().map(|link| link.1).collect()
    }

    /// Whether the net is what the pages mean.
    pub fn is_sound(&self) -> bool {
        self.problems.iter().all(|problem| problem.is_warning)
    }
}

struct Flattener<'a, 'r> {
    pages: &'a [Page],
    resolved: &'r [Resolved],
    builder: NetBuilder,
    flat: Flattened<'a>,
    final_markings: Vec<Vec<(PlaceId, Tokens)>>,
    priority_pairs: usize,
    /// The bottom of the copies so far.
    floor: Option<f64>,
}

impl Hierarchy {
    /// The net that the pages stand for, and all that is wrong with them.
    ///
    /// ```
    /// use netfold_formats::hierarchy::{Hierarchy, Instance, Node, Page, Place};
    ///
    /// let node = |name: &str| Node { id: name.into(), name: name.into(), ..Node::default() };
    /// let buffer = Place { node: node("buffer"), ..Place::default() };
    /// let stage = Page { id: "stage".into(), places: vec![buffer], ..Page::default() };
    /// let copy = |name| Instance { node: node(name), page: "stage".into(), ..Instance::default() };
    /// let main = Page { instances: vec![copy("stage1"), copy("stage2")], ..Page::default() };
    /// let hierarchy = Hierarchy { pages: vec![main, stage], ..Hierarchy::default() };
    /// assert_eq!(hierarchy.flatten().net.places()[1].name.id, "stage2.buffer");
    /// ```
    pub fn flatten(&self) -> Flattened<'_> {
        let Checker { resolved, mut problems, can_flatten, .. } = Checker::run(self);
        let mut flattener = Flattener {
            pages: &self.pages,
            resolved: &resolved,
            builder: NetBuilder::new(self.name.trim()),
            flat: Flattened::default(),
            final_markings: Vec::new(),
            priority_pairs: 0,
            floor: None,
        };
        if can_flatten {
            flattener.copy(0, ["", ""], &[]);
        }
        let mut flat = flattener.finish().unwrap_or_else(|message| {
            problems.push(Problem { message, ..Problem::default() });
            Flattened::default()
        });
        flat.net.unfollowed_time.clone_from(&self.unfollowed_time);
        Flattened { problems, ..flat }
    }
}

impl<'a> Flattener<'a, '_> {
    /// Adds a copy of a page. `ports` pairs positions on it with the numbers of flat places or transitions.
    fn copy(&mut self, number: usize, [ids, names]: [&str; 2], ports: &[(usize, u32)]) {
        let (page, resolved, copy) = (&self.pages[number], &self.resolved[number], self.flat.copies.len());
        let mut given = vec![None; page.places.len() + page.transitions.len()];
        ports.iter().for_each(|&(position, flat)| given[position] = Some(flat));
        let name = |node: &Node| Name::labelled([ids, &node.id].concat(), &[names, node.shown()].concat());
        let shift = self.make_room(page);
        let moved = |&Point { x, y }: &Point| net::Point { x, y: y + shift };
        let mut flat = Vec::with_capacity(given.len());
        for (place, given) in page.places.iter().zip(&given) {
            let id =
                given.map_or_else(|| self.place(place, name(&place.node), moved(&place.node.at)), PlaceId);
            self.flat.places.push((id, Site { page, node: &place.node, copy }));
            flat.push(id.0);
        }
        for (transition, given) in page.transitions.iter().zip(&given[page.places.len()..]) {
            let node = &transition.node;
            let id =
                given.map_or_else(|| self.transition(transition, name(node), moved(&node.at)), TransitionId);
            self.flat.transitions.push((id, Site { page, node, copy }));
            flat.push(id.0);
        }
        for (arc, ends) in page.arcs.iter().zip(&resolved.arcs) {
            let Some(ends) = ends else { continue };
            let (place, transition) = (PlaceId(flat[ends[0]]), TransitionId(flat[ends[1]]));
            self.builder.arc(arc.kind, place, transition, arc.weight);
            // The bends of an arc to a port lead to where the node is not drawn.
            if !arc.bends.is_empty() && ends.iter().all(|&end| given[end].is_none()) {
                let bends = arc.bends.iter().map(moved).collect();
                self.builder.net_mut().layout.bends.insert((arc.kind, place, transition), bends);
            }
        }
        for &[higher, lower] in &resolved.outranking {
            self.builder.outrank(TransitionId(flat[higher]), TransitionId(flat[lower]));
            self.priority_pairs += 1;
        }
        for (instance, target) in page.instances.iter().zip(&resolved.instances) {
            let Some((inner, pairs)) = target else { continue };
            let ports: Vec<_> = pairs.iter().map(|&[port, outer]| (port, flat[outer])).collect();
            let node = &instance.node;
            self.flat.copies.push((copy, &node.id));
            self.copy(*inner, [&format!("{ids}{}.", node.id), &format!("{names}{}.", node.shown())], &ports);
        }
    }

    /// How far down a copy of the page goes. The main one stays where it is.
    fn make_room(&mut self, page: &Page) -> f64 {
        let heights = || page.nodes().map(|node| node.at.y);
        let shift = self.floor.zip(heights().reduce(f64::min)).map_or(0.0, |(floor, top)| floor + GAP - top);
        self.floor = heights().reduce(f64::max).map(|bottom| bottom + shift).or(self.floor);
        shift
    }

    fn place(&mut self, place: &super::Place, name: Name, at: net::Point) -> PlaceId {
        let id = self.builder.place(name, place.tokens.min(place.capacity.unwrap_or(MAX_TOKENS)));
        self.builder.place_mut(id).capacity = place.capacity;
        self.builder.net_mut().layout.places.insert(id, at);
        self.final_markings.resize(self.final_markings.len().max(place.final_tokens.len()), Vec::new());
        for (marking, &tokens) in self.final_markings.iter_mut().zip(&place.final_tokens) {
            marking.extend((tokens > 0).then_some((id, tokens.min(MAX_TOKENS))));
        }
        id
    }

    fn transition(&mut self, transition: &super::Transition, name: Name, at: net::Point) -> TransitionId {
        let id = self.builder.transition(name);
        self.builder.level(id, transition.priority.unwrap_or(0));
        self.builder.transition_mut(id).timing =
            transition.timing.and_then(|timing| timing.checked().ok()).unwrap_or(Timing::Untimed);
        self.builder.net_mut().layout.transitions.insert(id, at);
        id
    }

    fn finish(mut self) -> Result<Flattened<'a>, String> {
        let transitions = self.builder.net_mut().transitions().len();
        if self.priority_pairs > MAX_PRIORITY_PAIRS
            || (self.priority_pairs > 0 && transitions > MAX_RANKED_TRANSITIONS)
        {
            return Err(format!(
                "priorities between pairs need a net of at most {MAX_RANKED_TRANSITIONS} transitions; use levels"
            ));
        }
        self.final_markings.retain(|marking| !marking.is_empty());
        self.builder.net_mut().final_markings = self.final_markings;
        Ok(Flattened { net: self.builder.build()?, ..self.flat })
    }
}
