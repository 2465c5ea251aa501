//! A drawing in which every node, curve and label has its position.

use std::collections::BTreeMap;

use super::geometry::{Curve, Piece, Vector, text_size, vector};
use super::labels::Ink;
use super::layers::{Layers, Room};
use super::levels::levels;
use super::{Drawing, Node, Shape, Stroke, check_size};
use crate::Result;

pub const PLACE_RADIUS: f64 = 15.0;
pub const TOKEN_RADIUS: f64 = 3.0;
const LOOP_REACH: f64 = 24.0;
const ENTRY_LENGTH: f64 = 22.0;
const MARGIN: f64 = 8.0;
/// Labels are cut after this many characters on a line, and this many lines.
const MAX_LABEL: (usize, usize) = (80, 12);

pub struct Body {
    pub shape: Shape,
    pub is_shaded: bool,
    pub centre: Vector,
    pub size: Vector,
}

pub struct Connector {
    pub stroke: Stroke,
    /// From the border of one node to the border of the other.
    pub curve: Curve,
}

pub struct Text {
    pub centre: Vector,
    pub text: String,
}

pub struct Figure {
    pub bodies: Vec<Body>,
    pub connectors: Vec<Connector>,
    pub texts: Vec<Text>,
    /// The top left corner, and the size from there.
    pub origin: Vector,
    pub size: Vector,
}

impl Body {
    fn new(node: &Node) -> Self {
        let size = match node.shape {
            Shape::Place(_) => vector(2.0, 2.0) * PLACE_RADIUS,
            Shape::Transition => vector(24.0, 24.0),
            Shape::Immediate => vector(7.0, 28.0),
            Shape::State => {
                let text = text_size(&node.label);
                vector((text.x + 16.0).max(28.0), (text.y + 10.0).max(24.0))
            }
        };
        Self { shape: node.shape, is_shaded: node.is_shaded, centre: Vector::default(), size }
    }

    /// Where a line from the centre towards a point leaves the shape.
    fn border(&self, towards: Vector) -> Vector {
        let direction = (towards - self.centre).unit();
        let reach = match self.shape {
            Shape::Place(_) => PLACE_RADIUS,
            _ => (self.size.x / direction.x.abs()).min(self.size.y / direction.y.abs()) / 2.0,
        };
        self.centre + direction * reach
    }

    /// The centres of a place's tokens, if they are few enough to draw.
    pub fn dots(&self) -> Vec<Vector> {
        let Shape::Place(count @ 1..=5) = self.shape else { return Vec::new() };
        let (radius, start): (f64, f64) =
            [(0.0, 0.0), (4.8, 90.0), (5.4, 0.0), (6.4, 45.0), (7.2, 0.0)][count as usize - 1];
        let angles = (0..count).map(|index| (start + 360.0 * index as f64 / count as f64).to_radians());
        angles.map(|angle| self.centre + vector(angle.sin(), -angle.cos()) * radius).collect()
    }
}

impl Figure {
    pub fn new(drawing: &Drawing) -> Result<Self> {
        check_size(drawing.nodes.len() as u64, drawing.edges.len() as u64)?;
        let mut drawing = drawing.clone();
        drawing.nodes.iter_mut().for_each(|node| node.label = legible(&node.label));
        drawing.edges.iter_mut().for_each(|edge| edge.label = legible(&edge.label));
        let mut bodies: Vec<_> = drawing.nodes.iter().map(Body::new).collect();
        let own = own_layout(&drawing, &mut bodies);
        let reach = if own.is_some() { 16.0 } else { 45.0 };
        let has_ports = own.is_none() && drawing.shows_states();
        let mut routes = own.map_or_else(|| layered_layout(&drawing, &mut bodies), Ok)?;
        if has_ports {
            add_ports(&drawing, &bodies, &mut routes);
        } else {
            add_borders(&drawing, &mut bodies, &mut routes);
        }
        let mut connectors = Vec::new();
        for (edge, route) in drawing.edges.iter().zip(&mut routes) {
            let is_loop = edge.ends[0] == edge.ends[1];
            let curve = if is_loop {
                self_loop(&bodies[edge.ends[0]])
            } else {
                Curve::along(&straightened(route), reach)
            };
            connectors.push(Connector { stroke: edge.stroke, curve });
        }
        for (node, body) in drawing.nodes.iter().zip(&bodies) {
            if node.is_initial && node.shape == Shape::State {
                let tip = body.centre - vector(body.size.x / 2.0, 0.0);
                let curve = Curve::along(&[tip - vector(ENTRY_LENGTH, 0.0), tip], 0.0);
                connectors.push(Connector { stroke: Stroke::Arrow, curve });
            }
        }
        let (texts, [low, high]) = place_texts(drawing, &bodies, &connectors, &routes);
        let margin = vector(MARGIN, MARGIN);
        Ok(Self { bodies, connectors, texts, origin: low - margin, size: high - low + margin * 2.0 })
    }
}

/// A label of a size that can be drawn, without control characters.
fn legible(label: &str) -> String {
    let lines = label.lines().filter(|line| !line.trim().is_empty()).take(MAX_LABEL.1).map(|line| {
        let kept = line.chars().take(MAX_LABEL.0).map(|c| if c.is_control() { ' ' } else { c });
        kept.chain(line.chars().nth(MAX_LABEL.0).map(|_| '…')).collect::<String>()
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Takes the file's positions, scaled to suit our shapes, and gives each edge's bends.
fn own_layout(drawing: &Drawing, bodies: &mut [Body]) -> Option<Vec<Vec<Vector>>> {
    let centres: Vec<Vector> =
        drawing.nodes.iter().map(|node| node.position.map(Into::into)).collect::<Option<_>>()?;
    let to_nearest = |(node, &centre): (usize, &Vector)| {
        let others = centres.iter().enumerate().filter(|other| other.0 != node);
        others.map(|(_, &other)| (other - centre).length()).fold(f64::INFINITY, f64::min)
    };
    let mut distances: Vec<_> = centres.iter().enumerate().map(to_nearest).collect();
    distances.sort_by(f64::total_cmp);
    let (least, usual) = (*distances.first()?, distances[distances.len() / 2]);
    let mut widths: Vec<_> = drawing.nodes.iter().map(|node| text_size(&node.label).x).collect();
    widths.sort_by(f64::total_cmp);
    let wanted = (widths[widths.len() * 3 / 4] + 12.0).clamp(66.0, 120.0);
    let scale = (wanted / usual).max(40.0 / least);
    let spread = centres.iter().map(|&centre| (centre - centres[0]).length()).fold(0.0, f64::max) * scale;
    if !(least > usual / 5.0 && least.is_finite() && spread < 50_000.0) {
        return None;
    }
    bodies.iter_mut().zip(&centres).for_each(|(body, &centre)| body.centre = centre * scale);
    let bends = |edge: &super::Edge| {
        let is_sensible = |&bend: &Vector| {
            edge.ends.iter().all(|&end| {
                (PLACE_RADIUS + 6.0..2.0 * spread).contains(&(bend - bodies[end].centre).length())
            })
        };
        edge.bends.iter().take(64).map(|&bend| Vector::from(bend) * scale).filter(is_sensible).collect()
    };
    Some(drawing.edges.iter().map(bends).collect())
}

/// Positions the nodes in layers, and gives each edge's bends.
fn layered_layout(drawing: &Drawing, bodies: &mut [Body]) -> Result<Vec<Vec<Vector>>> {
    // Between two levels of states lies a layer for the labels of edges.
    let is_downward = drawing.shows_states();
    let mut rooms: Vec<_> = drawing.nodes.iter().zip(&*bodies).map(|(node, body)| room(node, body)).collect();
    for edge in drawing.edges.iter().filter(|edge| edge.ends[0] == edge.ends[1]) {
        rooms[edge.ends[0]].sides[1] += LOOP_REACH + text_size(&edge.label).x;
    }
    let levels = levels(drawing).into_iter().map(|level| level << u8::from(is_downward));
    let mut layers = Layers::new(levels.zip(rooms));
    for edge in &drawing.edges {
        let text = text_size(&edge.label);
        let label = Room { depth: text.y, labelled_depth: text.y, sides: [0.0, text.x + 4.0] };
        layers.connect(edge.ends, is_downward.then_some(label))?;
    }
    let (centres, routes) = layers.arrange(if is_downward { 18.0 } else { 44.0 });
    let turned = |point: Vector| if is_downward { vector(point.y, point.x) } else { point };
    bodies.iter_mut().zip(centres).for_each(|(body, centre)| body.centre = turned(centre));
    Ok(routes.into_iter().map(|route| route.into_iter().map(turned).collect()).collect())
}

fn room(node: &Node, body: &Body) -> Room {
    let Vector { x: width, y: height } = body.size;
    if node.shape == Shape::State {
        let entry = if node.is_initial { ENTRY_LENGTH } else { 0.0 };
        return Room { depth: height, labelled_depth: height, sides: [width / 2.0 + entry, width / 2.0] };
    }
    let text = text_size(&node.label);
    Room { depth: width, labelled_depth: width.max(text.x), sides: [PLACE_RADIUS, PLACE_RADIUS + text.y] }
}

/// Extends the routes to the top or bottom of their states, spread out in the order in which they arrive.
fn add_ports(drawing: &Drawing, bodies: &[Body], routes: &mut [Vec<Vector>]) {
    let mut sides: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, (edge, route)) in drawing.edges.iter().zip(&*routes).enumerate() {
        for (end, next) in [route.first(), route.last()].into_iter().flatten().enumerate() {
            let node = edge.ends[end];
            sides.entry((node, next.y > bodies[node].centre.y)).or_default().push((next.x, index, end));
        }
    }
    for ((node, is_bottom), mut arrivals) in sides {
        arrivals.sort_by(|a, b| a.0.total_cmp(&b.0));
        let Body { centre, size, .. } = bodies[node];
        let (half, count) = (size.x / 2.0 - 7.0, arrivals.len());
        let step = (2.0 * half / count as f64).min(14.0);
        let mut least = centre.x - half;
        for (at, &(x, index, end)) in arrivals.iter().enumerate() {
            let wish =
                if (x - centre.x).abs() < half { x } else { centre.x + (half * 0.6).copysign(x - centre.x) };
            let x = wish.max(least).min(centre.x + half - step * (count - 1 - at) as f64);
            least = x + step;
            let port = vector(x, centre.y + if is_bottom { size.y } else { -size.y } / 2.0);
            routes[index].insert(end * routes[index].len(), port);
        }
    }
}

/// Extends the routes to the borders of their nodes. Straight edges between the same two nodes bow apart.
fn add_borders(drawing: &Drawing, bodies: &mut [Body], routes: &mut [Vec<Vector>]) {
    for (edge, route) in drawing.edges.iter().zip(&mut *routes).filter(|(_, route)| route.is_empty()) {
        route.extend(detour(edge.ends, bodies));
    }
    let mut bundles: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, edge) in drawing.edges.iter().enumerate().filter(|(index, _)| routes[*index].is_empty()) {
        bundles
            .entry([edge.ends[0].min(edge.ends[1]), edge.ends[0].max(edge.ends[1])])
            .or_default()
            .push(index);
    }
    for (ends, bundle) in bundles.into_iter().filter(|(_, bundle)| bundle.len() > 1) {
        let [first, second] = ends.map(|end| bodies[end].centre);
        for (at, &index) in bundle.iter().enumerate() {
            let bow =
                (at as f64 - (bundle.len() - 1) as f64 / 2.0) * (18.0 + (second - first).length() / 10.0);
            routes[index].push(first.towards(second, 0.5) + (second - first).unit().normal() * bow);
        }
    }
    let inner = |bodies: &[Body], ends: [usize; 2], route: &[Vector]| {
        [*route.first().unwrap_or(&bodies[ends[1]].centre), *route.last().unwrap_or(&bodies[ends[0]].centre)]
    };
    // A bar lies across the flow through it.
    let mut upright = vec![0.0; bodies.len()];
    for (edge, route) in drawing.edges.iter().zip(&*routes) {
        for (end, next) in edge.ends.into_iter().zip(inner(bodies, edge.ends, route)) {
            let direction = (next - bodies[end].centre).unit();
            upright[end] += 1.5 * direction.x.abs() - direction.y.abs();
        }
    }
    for (body, _) in
        bodies.iter_mut().zip(upright).filter(|(body, vote)| body.shape == Shape::Immediate && *vote < 0.0)
    {
        body.size = vector(body.size.y, body.size.x);
    }
    for (edge, route) in drawing.edges.iter().zip(routes) {
        let [first, last] = inner(bodies, edge.ends, route);
        route.insert(0, bodies[edge.ends[0]].border(first));
        route.push(bodies[edge.ends[1]].border(last));
    }
}

/// A bend that takes a straight edge around a node in its way, which it would seem to join.
fn detour([from, to]: [usize; 2], bodies: &[Body]) -> Option<Vector> {
    let (start, line) = (bodies[from].centre, bodies[to].centre - bodies[from].centre);
    let (direction, between) = (line.unit(), PLACE_RADIUS..line.length() - PLACE_RADIUS);
    // An edge in the other direction keeps further off.
    let clearance = if from < to { 32.0 } else { 46.0 };
    bodies.iter().find_map(|body| {
        let (along, across) =
            ((body.centre - start).dot(direction), (body.centre - start).dot(direction.normal()));
        let is_in_the_way = across.abs() < PLACE_RADIUS + 2.0 && between.contains(&along);
        is_in_the_way.then(|| body.centre - direction.normal() * f64::copysign(clearance, across))
    })
}

/// Drops the points at which a route does not turn.
pub fn straightened(route: &[Vector]) -> Vec<Vector> {
    let mut kept = vec![route[0]];
    for &[point, next] in route[1..].array_windows() {
        let last = kept[kept.len() - 1];
        if (point - last).dot((next - last).unit().normal()).abs() > 1.0 {
            kept.push(point);
        }
    }
    kept.push(route[route.len() - 1]);
    kept
}

fn self_loop(body: &Body) -> Curve {
    let at = |x, y| body.centre + vector(body.size.x / 2.0 + x, y);
    let bend = Piece::Bend([at(LOOP_REACH * 1.2, -20.0), at(LOOP_REACH * 1.2, 18.0), at(7.0, 8.5)]);
    Curve { start: at(0.0, -5.0), pieces: vec![bend, Piece::Line(at(0.0, 5.0))] }
}

/// All texts, and the corners of the whole figure.
fn place_texts(
    drawing: Drawing,
    bodies: &[Body],
    connectors: &[Connector],
    routes: &[Vec<Vector>],
) -> (Vec<Text>, [Vector; 2]) {
    let (mut ink, mut texts) = (Ink::default(), Vec::new());
    let shows_states = drawing.shows_states();
    bodies.iter().for_each(|body| ink.add_box(body.centre, body.size - vector(2.0, 2.0)));
    connectors.iter().for_each(|connector| ink.add_line(&connector.curve.samples(3.0)));
    for ((edge, connector), route) in drawing.edges.into_iter().zip(connectors).zip(routes) {
        if !edge.label.is_empty() {
            let samples = connector.curve.samples(3.0);
            // Between states, room is kept for the label at the first bend.
            let room = route.get(1..3).filter(|_| shows_states).map(|bend| bend[0].towards(bend[1], 0.5));
            let nearest = room
                .and_then(|room| (0..samples.len()).min_by_key(|&at| (samples[at] - room).length() as u64));
            let centre =
                ink.place_by_curve(text_size(&edge.label), &samples, nearest.unwrap_or(samples.len() / 2));
            texts.push(Text { centre, text: edge.label });
        }
    }
    for (node, body) in drawing.nodes.into_iter().zip(bodies) {
        if let Shape::Place(count @ 6..) = node.shape {
            texts.push(Text { centre: body.centre, text: count.to_string() });
        }
        if node.shape == Shape::State {
            texts.push(Text { centre: body.centre, text: node.label });
        } else if !node.label.is_empty() {
            let centre = ink.place_by_node(text_size(&node.label), body.centre, body.size);
            texts.push(Text { centre, text: node.label });
        }
    }
    (texts, ink.corners())
}
