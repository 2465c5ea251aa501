//! A plain net as a hierarchy of one page.

use foldhash::HashSet;
use netfold_model::net::{self, Priorities};
use netfold_model::{Name, Net};

use super::likeness::difference_under;
use super::{Arc, Hierarchy, Node, Page, Place, Point, Timing, Transition, is_id};
use crate::write::arcs;

impl Hierarchy {
    /// The net on one page, or the part of it that pages cannot express.
    pub fn of_net(net: &Net) -> Result<Self, String> {
        let (name, unfollowed_time) = (net.name.clone(), net.unfollowed_time.clone());
        let hierarchy = Self { name, pages: vec![Page::of_net(net)], unfollowed_time, ..Self::default() };
        let flat = hierarchy.flatten();
        if let Some(problem) = flat.problems.first() {
            return Err(problem.message.clone());
        }
        let in_order: Vec<_> = (0..net.places().len().max(net.transitions().len())).collect();
        difference_under(net, &flat.net, &in_order, &in_order).map_or(Ok(hierarchy), Err)
    }
}

impl Page {
    /// A net with its nodes in order, in its own layout if it has one and else in an automatic one.
    pub fn of_net(net: &Net) -> Self {
        let mut ids = Ids::new(net);
        let mut node = |name: &Name, at: Option<&net::Point>| Node {
            id: ids.like(&name.id),
            name: name.label.clone().unwrap_or_else(|| name.id.clone()),
            at: at.map_or_else(Point::default, |&at| at.into()),
        };
        let mut page = Self { id: "main".to_owned(), name: "main".to_owned(), ..Self::default() };
        for (id, place) in net.place_ids().zip(net.places()) {
            let node = node(&place.name, net.layout.places.get(&id));
            page.places.push(Place {
                node,
                tokens: place.initial,
                capacity: place.capacity,
                ..Place::default()
            });
        }
        for (number, marking) in net.final_markings.iter().enumerate() {
            for &(place, tokens) in marking {
                let entries = &mut page.places[place.index()].final_tokens;
                entries.resize(number, 0);
                entries.push(tokens);
            }
        }
        for (id, transition) in net.transition_ids().zip(net.transitions()) {
            let node = node(&transition.name, net.layout.transitions.get(&id));
            let timing = Timing::of(transition.timing);
            page.transitions.push(Transition { node, timing, ..Transition::default() });
        }
        page.rank(net.priorities());
        for (id, transition) in net.transition_ids().zip(net.transitions()) {
            page.arcs.extend(arcs(transition).map(|(kind, place, weight)| {
                let bends = net.layout.bends.get(&(kind, place, id)).into_iter().flatten();
                Arc {
                    id: ids.fresh(),
                    kind,
                    place: page.places[place.index()].node.id.clone(),
                    transition: page.transitions[id.index()].node.id.clone(),
                    weight,
                    bends: bends.map(|&bend| bend.into()).collect(),
                }
            }));
        }
        let located = net.layout.places.len() + net.layout.transitions.len();
        if located < page.nodes().count() || !page.scale_to_fit() {
            page.arrange(&[], &Default::default());
        }
        page
    }

    fn rank(&mut self, priorities: &Priorities) {
        match priorities {
            Priorities::None => {}
            Priorities::Levels(levels) => {
                // Immediate transitions outrank the others anyway, so their levels count from 0 too.
                let is_immediate = |t: &Transition| matches!(t.timing, Some(Timing::Immediate { .. }));
                let immediate = self.transitions.iter().zip(levels).filter(|(t, _)| is_immediate(t));
                let lowest = immediate.map(|(_, &level)| level).min().unwrap_or(0);
                for (transition, level) in self.transitions.iter_mut().zip(levels) {
                    let level = level - if is_immediate(transition) { lowest } else { 0 };
                    transition.priority = (level > 0).then_some(level.into());
                }
            }
            Priorities::Order(above) => {
                for (lower, higher) in above.iter().enumerate() {
                    let id = self.transitions[lower].node.id.clone();
                    higher
                        .iter()
                        .for_each(|higher| self.transitions[higher.index()].outranks.push(id.clone()));
                }
            }
        }
    }
}

/// Hands out the ids of a page. A new one is no name in the net, since an id would win over that name.
struct Ids<'a> {
    names: HashSet<&'a str>,
    kept: HashSet<String>,
    count: usize,
}

impl<'a> Ids<'a> {
    fn new(net: &'a Net) -> Self {
        let names = net.places().iter().map(|p| &p.name).chain(net.transitions().iter().map(|t| &t.name));
        let names = names.flat_map(|name| name.label.as_deref().into_iter().chain([&*name.id]));
        Self { names: names.collect(), kept: HashSet::default(), count: 0 }
    }

    fn like(&mut self, wish: &str) -> String {
        if is_id(wish) && self.kept.insert(wish.to_owned()) { wish.to_owned() } else { self.fresh() }
    }

    fn fresh(&mut self) -> String {
        loop {
            self.count += 1;
            let id = format!("n-{}", self.count);
            if !self.names.contains(&*id) {
                return id;
            }
        }
    }
}
