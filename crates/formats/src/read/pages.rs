//! One layout from several pages, each with coordinates of its own: they are set one below the other.

use netfold_model::net::Point;

use super::draft::{Draft, Node};

const GAP: f64 = 100.0;

#[derive(Default)]
pub struct Pages {
    nodes: Vec<Vec<(Node, Point)>>,
    shifts: Vec<f64>,
}

impl Pages {
    /// Starts a page, and gives its number.
    pub fn add(&mut self) -> usize {
        self.nodes.push(Vec::new());
        self.nodes.len() - 1
    }

    pub fn locate(&mut self, page: usize, node: Node, position: Option<Point>) {
        self.nodes[page].extend(position.map(|position| (node, position)));
    }

    /// Gives the draft all positions. The first page keeps its own.
    pub fn stack(&mut self, draft: &mut Draft<'_>) {
        let mut floor = None;
        for nodes in &self.nodes {
            let heights = nodes.iter().map(|node| node.1.y);
            let shift =
                floor.zip(heights.clone().reduce(f64::min)).map_or(0.0, |(floor, top)| floor + GAP - top);
            floor = heights.reduce(f64::max).map(|bottom| bottom + shift).or(floor);
            self.shifts.push(shift);
            for &(node, Point { x, y }) in nodes {
                draft.locate(node, Some(Point { x, y: y + shift }));
            }
        }
    }

    /// Moves points of a page to where [`Self::stack`] put it.
    pub fn shift(&self, page: usize, points: &mut [Point]) {
        points.iter_mut().for_each(|point| point.y += self.shifts[page]);
    }
}
