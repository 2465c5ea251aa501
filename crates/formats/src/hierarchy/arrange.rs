//! The layout of a page, for an editor whose nodes are about 40 pixels wide.

use std::collections::BTreeMap;

use netfold_model::net::{self, ArcKind};

use super::{Page, Point, Port};
use crate::picture::{Drawing, Edge, Node, Shape, Stroke};

const NODE_SIZE: Point = Point { x: 40.0, y: 40.0 };
const INSTANCE_SIZE: Point = Point { x: 140.0, y: 80.0 };
/// The width of a usual character in a name.
const CHARACTER_WIDTH: f64 = 6.5;
/// So many nodes tell how far apart a file's nodes are.
const SAMPLE: usize = 200;

impl Page {
    /// Lays the page out from left to right. `pages` tell the ports of its instances, and `sizes` the width and
    /// height of nodes by id, where they are not the usual ones.
    pub fn arrange(&mut self, pages: &[Self], sizes: &BTreeMap<String, Point>) {
        let first_instance = self.places.len() + self.transitions.len();
        let (mut drawing, positions, mut boxes) = (Drawing::default(), self.positions(), Vec::new());
        for (at, node) in self.nodes().enumerate() {
            let place = self.places.get(at);
            let shape = place.map_or(Shape::Transition, |place| Shape::Place(place.tokens));
            let is_initial = place.is_some_and(|place| place.tokens > 0 || place.port == Some(Port::In));
            drawing.nodes.push(Node { is_initial, ..Node::new(shape, node.shown()) });
            let usual = if at < first_instance { NODE_SIZE } else { INSTANCE_SIZE };
            let Point { x, y } = sizes.get(&node.id).copied().unwrap_or(usual);
            boxes.push(net::Point { x: x.clamp(1.0, 1e4), y: y.clamp(1.0, 1e4) });
        }
        let mut drawn = Vec::new();
        for (number, arc) in self.arcs.iter().enumerate() {
            let ends = positions.get(&*arc.place).zip(positions.get(&*arc.transition));
            let Some((&place, &transition)) = ends else { continue };
            let ends = if arc.kind == ArcKind::Output { [transition, place] } else { [place, transition] };
            let is_flow = !matches!(arc.kind, ArcKind::Inhibitor | ArcKind::Reset);
            let stroke = if is_flow { Stroke::Arrow } else { Stroke::Circle };
            drawing.edges.push(Edge { stroke, ..Edge::new(ends[0], ends[1], "") });
            drawn.push(number);
        }
        let pages: BTreeMap<_, _> = pages.iter().map(|page| (&page.id, page)).collect();
        for (at, instance) in (first_instance..).zip(&self.instances) {
            for (_, port, side) in pages.get(&instance.page).iter().flat_map(|page| page.ports()) {
                let outer = instance.connections.get(&port.id).and_then(|id| positions.get(&**id));
                drawing.edges.extend(outer.map(|&outer| match side {
                    Port::In => Edge::new(outer, at, ""),
                    Port::Out => Edge::new(at, outer, ""),
                }));
            }
        }
        let (centres, routes) = drawing.arrange(&boxes);
        self.nodes_mut().zip(centres).for_each(|(node, centre)| node.at = rounded(centre.into()));
        for (number, route) in drawn.into_iter().zip(routes) {
            self.arcs[number].bends = route.into_iter().map(|bend| rounded(bend.into())).collect();
        }
    }

    /// Scales another tool's positions so that usual neighbours and their names keep apart. It fails if many nodes
    /// share a position, as they do in files that have no real layout.
    pub(super) fn scale_to_fit(&mut self) -> bool {
        let centres: Vec<_> = self.nodes().map(|node| node.at).collect();
        let to_nearest = |(node, centre): (usize, &Point)| {
            let others = centres.iter().enumerate().filter(|other| other.0 != node);
            let squares =
                others.map(|(_, other)| (other.x - centre.x).powi(2) + (other.y - centre.y).powi(2));
            squares.fold(f64::INFINITY, f64::min).sqrt()
        };
        let quantile = |mut values: Vec<f64>, quarters: usize| {
            values.sort_by(f64::total_cmp);
            values.get(values.len() * quarters / 4).copied().unwrap_or(f64::INFINITY)
        };
        let distances: Vec<_> =
            centres.iter().enumerate().step_by(centres.len() / SAMPLE + 1).map(to_nearest).collect();
        let (near, usual) = (quantile(distances.clone(), 1), quantile(distances, 2));
        if near < 1e-3 {
            return false;
        }
        let widths = self.nodes().map(|node| node.shown().chars().count() as f64 * CHARACTER_WIDTH);
        let wanted = (quantile(widths.collect(), 3) + 12.0).clamp(76.0, 130.0);
        let scale = if usual.is_finite() { usual.clamp(wanted, 240.0) / usual } else { 1.0 };
        let scaled = |point: &mut Point| *point = rounded(Point { x: point.x * scale, y: point.y * scale });
        self.nodes_mut().for_each(|node| scaled(&mut node.at));
        self.arcs.iter_mut().flat_map(|arc| &mut arc.bends).for_each(scaled);
        true
    }
}

fn rounded(Point { x, y }: Point) -> Point {
    // Adding zero turns -0 into 0.
    Point { x: x.round() + 0.0, y: y.round() + 0.0 }
}
