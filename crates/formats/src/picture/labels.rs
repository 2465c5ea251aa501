//! Where labels go: each takes, of a few spots by its node or edge, the one that covers least ink.

use foldhash::HashMap;

use super::geometry::{Vector, vector};

const CELL: f64 = 4.0;
/// Covering a shape or a text is this many times as bad as covering a line.
const SOLID: u32 = 4;

/// A coarse map of what is drawn, and the box around it all.
#[derive(Default)]
pub struct Ink {
    cells: HashMap<(i32, i32), u32>,
    corners: Option<[Vector; 2]>,
}

fn cell(point: Vector) -> (i32, i32) {
    ((point.x / CELL).floor() as i32, (point.y / CELL).floor() as i32)
}

fn cells(centre: Vector, size: Vector) -> impl Iterator<Item = (i32, i32)> {
    let (low, high) = (cell(centre - size * 0.5), cell(centre + size * 0.5));
    (low.0..=high.0).flat_map(move |x| (low.1..=high.1).map(move |y| (x, y)))
}

impl Ink {
    /// The top left and bottom right corners.
    pub fn corners(&self) -> [Vector; 2] {
        self.corners.unwrap_or_default()
    }

    fn include(&mut self, point: Vector) {
        let [low, high] = self.corners.get_or_insert([point; 2]);
        *low = vector(low.x.min(point.x), low.y.min(point.y));
        *high = vector(high.x.max(point.x), high.y.max(point.y));
    }

    pub fn add_line(&mut self, samples: &[Vector]) {
        for &point in samples {
            self.include(point);
            self.cells.entry(cell(point)).or_insert(1);
        }
    }

    pub fn add_box(&mut self, centre: Vector, size: Vector) {
        self.include(centre - size * 0.5);
        self.include(centre + size * 0.5);
        self.cells.extend(cells(centre, size).map(|cell| (cell, SOLID)));
    }

    /// The centre for a label outside a node.
    pub fn place_by_node(&mut self, size: Vector, centre: Vector, node: Vector) -> Vector {
        let (reach, corner) =
            ((node + size) * 0.5 + vector(6.0, 5.0), node * 0.38 + size * 0.5 + vector(4.0, 4.0));
        let sides =
            [(0.0, 1.0), (0.0, -1.0), (1.0, 0.0), (-1.0, 0.0)].map(|(x, y)| vector(x * reach.x, y * reach.y));
        let shifted =
            |(x, y): (f64, f64)| [vector(x * size.x / 2.0, y * reach.y), vector(x * corner.x, y * corner.y)];
        let corners = [(1.0, 1.0), (-1.0, 1.0), (1.0, -1.0), (-1.0, -1.0)].into_iter().flat_map(shifted);
        self.place(size, sides.into_iter().chain(corners).map(|offset| centre + offset))
    }

    /// The centre for a label beside a curve, best near the sample `ideal`.
    pub fn place_by_curve(&mut self, size: Vector, samples: &[Vector], ideal: usize) -> Vector {
        let last = samples.len() - 1;
        let stride = (last / 12).clamp(1, 4) as isize;
        let spots = [0, -1, 1, -2, 2, -3, 3, -4, 4].into_iter().flat_map(|steps| {
            let at = ideal.saturating_add_signed(steps * stride).min(last);
            let normal = (samples[(at + 1).min(last)] - samples[at.saturating_sub(1)]).unit().normal();
            let normal = if normal.dot(vector(1.0, -0.5)) < 0.0 { normal * -1.0 } else { normal };
            let reach = (normal.x.abs() * size.x + normal.y.abs() * size.y) / 2.0 + 4.5;
            [samples[at] + normal * reach, samples[at] - normal * reach]
        });
        self.place(size, spots)
    }

    /// Of spots that are equally good the first wins.
    fn place(&mut self, size: Vector, spots: impl Iterator<Item = Vector>) -> Vector {
        let inner = size - vector(0.0, 3.0);
        let covered =
            |&spot: &Vector| cells(spot, inner).filter_map(|cell| self.cells.get(&cell)).sum::<u32>();
        let best = spots.min_by_key(covered).expect("there are spots to choose from");
        self.add_box(best, size);
        best
    }
}
