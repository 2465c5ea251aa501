//! Points, curves and the room that text takes, in pixels with `y` growing downwards.

use std::ops::{Add, Mul, Sub};

use netfold_model::net::Point;

pub const FONT_SIZE: f64 = 12.0;
pub const LINE_HEIGHT: f64 = 14.0;

/// A position, a direction or a size.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Vector {
    pub x: f64,
    pub y: f64,
}

pub const fn vector(x: f64, y: f64) -> Vector {
    Vector { x, y }
}

impl Vector {
    pub fn length(self) -> f64 {
        self.x.hypot(self.y)
    }

    /// The same direction with length 1; to the right if it has none.
    pub fn unit(self) -> Self {
        if self.length() > 1e-9 { self * self.length().recip() } else { vector(1.0, 0.0) }
    }

    /// Turned by a right angle.
    pub fn normal(self) -> Self {
        vector(self.y, -self.x)
    }

    pub fn dot(self, other: Self) -> f64 {
        self.x * other.x + self.y * other.y
    }

    /// The point at this fraction of the way to another.
    pub fn towards(self, other: Self, fraction: f64) -> Self {
        self + (other - self) * fraction
    }
}

impl From<Point> for Vector {
    fn from(point: Point) -> Self {
        vector(point.x, point.y)
    }
}

impl Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        vector(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        vector(self.x - other.x, self.y - other.y)
    }
}

impl Mul<f64> for Vector {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        vector(self.x * factor, self.y * factor)
    }
}

/// A piece of a curve, from where the last one ended.
#[derive(Clone, Copy, Debug)]
pub enum Piece {
    Line(Vector),
    /// A cubic Bézier curve: two control points and the end.
    Bend([Vector; 3]),
}

#[derive(Clone, Debug)]
pub struct Curve {
    pub start: Vector,
    pub pieces: Vec<Piece>,
}

impl Curve {
    /// A line along two or more points, whose corners are rounded from at most `reach` away.
    pub fn along(points: &[Vector], reach: f64) -> Self {
        let mut pieces = Vec::new();
        for (index, &[before, corner, after]) in points.array_windows().enumerate() {
            // Two corners share the leg between them. A leg to an end is all but free.
            let cut = |end: Vector, is_outer: bool| {
                let length = (end - corner).length() * if is_outer { 0.8 } else { 0.5 };
                corner + (end - corner).unit() * length.min(reach)
            };
            let (entry, exit) = (cut(before, index == 0), cut(after, index + 3 == points.len()));
            let controls = [entry.towards(corner, 2.0 / 3.0), exit.towards(corner, 2.0 / 3.0), exit];
            pieces.extend([Piece::Line(entry), Piece::Bend(controls)]);
        }
        pieces.push(Piece::Line(points[points.len() - 1]));
        Self { start: points[0], pieces }
    }

    /// Points on the curve, both ends among them, about `step` apart.
    pub fn samples(&self, step: f64) -> Vec<Vector> {
        let mut points = vec![self.start];
        for piece in &self.pieces {
            let start = points[points.len() - 1];
            let [a, b, end] = match *piece {
                Piece::Line(end) => [start.towards(end, 1.0 / 3.0), start.towards(end, 2.0 / 3.0), end],
                Piece::Bend(controls) => controls,
            };
            let count =
                (((a - start).length() + (b - a).length() + (end - b).length()) / step).ceil().min(400.0);
            points.extend((1..=count as usize).map(|index| {
                let t = index as f64 / count;
                let [first, second, third] = [start.towards(a, t), a.towards(b, t), b.towards(end, t)];
                first.towards(second, t).towards(second.towards(third, t), t)
            }));
        }
        points
    }
}

/// The size of a text in a sans-serif face, on the generous side.
pub fn text_size(text: &str) -> Vector {
    let width = |c: char| match c {
        'i' | 'j' | 'l' | 'I' | '.' | ',' | ':' | ';' | '\'' | '|' | '!' | ' ' => 0.3,
        'f' | 't' | 'r' | '(' | ')' | '[' | ']' | '{' | '}' | '-' | '/' => 0.38,
        'm' | 'w' | 'M' | 'W' | '@' | '%' => 0.9,
        'A'..='Z' => 0.72,
        '\u{2000}'.. => 1.0,
        _ => 0.58,
    };
    let widest = text.lines().map(|line| line.chars().map(width).sum::<f64>()).fold(0.0, f64::max);
    vector(widest * FONT_SIZE, text.lines().count() as f64 * LINE_HEIGHT)
}

/// A coordinate with at most one decimal.
pub fn rounded(value: f64) -> f64 {
    (value * 10.0).round() / 10.0 + 0.0
}
