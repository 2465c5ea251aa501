//! The layered layout for an editor, which draws for itself and needs an answer at any size.

use netfold_model::net::Point;

use super::Drawing;
use super::figure::straightened;
use super::geometry::{Vector, text_size};
use super::layers::{Layers, Room};
use super::levels::levels;

/// The layers that edges may cross in all. Past it the longest edges stay straight, and have no say in the order.
const MAX_CROSSED: usize = 20_000;
const GAP: f64 = 50.0;

impl Drawing {
    /// The centre of each node and the bends of each edge, given each node's width and height.
    pub fn arrange(&self, sizes: &[Point]) -> (Vec<Point>, Vec<Vec<Point>>) {
        let levels = levels(self);
        let rooms = self.nodes.iter().zip(sizes).map(|(node, size)| {
            let text = text_size(&node.label) * 1.1;
            let sides = [size.y / 2.0, size.y / 2.0 + text.y.min(48.0)];
            Room { depth: size.x, labelled_depth: size.x.max(text.x.min(240.0)), sides }
        });
        let mut layers = Layers::new(levels.iter().copied().zip(rooms));
        let crossed = |edge: usize| {
            let [from, to] = self.edges[edge].ends;
            levels[from].abs_diff(levels[to]).saturating_sub(1)
        };
        let (mut routed, mut total): (Vec<_>, _) = ((0..self.edges.len()).collect(), 0);
        routed.sort_by_key(|&edge| crossed(edge));
        routed.retain(|&edge| {
            total += crossed(edge);
            total <= MAX_CROSSED
        });
        routed.sort_unstable();
        routed.retain(|&edge| layers.connect(self.edges[edge].ends, None).is_ok());
        let (centres, routes) = layers.arrange(GAP);
        let point = |&Vector { x, y }: &Vector| Point { x, y };
        let mut bends = vec![Vec::new(); self.edges.len()];
        for (edge, route) in routed.into_iter().zip(routes) {
            let [from, to] = self.edges[edge].ends.map(|end| centres[end]);
            let turns = straightened(&[&[from], &route[..], &[to]].concat());
            bends[edge] = turns.iter().take(turns.len().saturating_sub(1)).skip(1).map(point).collect();
        }
        (centres.iter().map(point).collect(), bends)
    }
}
