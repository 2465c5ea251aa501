//! Pictures of nets, prefixes, state graphs and traces.
//!
//! A [`Drawing`] says what is shown. DOT takes it as it is. For SVG and TikZ it becomes a figure, in which
//! every node, curve and label has its position.
//!
//! ```
//! use netfold_formats::picture::{Drawing, Picture};
//!
//! let drawing = Drawing::of_graph(["off", "on"], [(0, 1, "switch"), (1, 0, "switch")]);
//! assert!(drawing.render(Picture::Svg).unwrap().contains(">switch</text>"));
//! ```

mod arrange;
mod chart;
mod dot;
mod figure;
mod geometry;
mod labels;
mod layers;
mod levels;
mod subjects;
mod svg;
mod tikz;
mod timeline;

use std::path::Path;
use std::str::FromStr;

use netfold_model::net::Point;
use netfold_model::{Diagnostic, Tokens};

pub use chart::{Chart, Curve};
pub use dot::escape as escape_dot;
pub use subjects::tokens_label;
pub use timeline::{Bar, Timeline};

use crate::Result;
use figure::Figure;

/// The most nodes in a picture that netfold lays out. DOT has no limit.
pub const MAX_NODES: usize = 2000;
/// The most edges in a picture that netfold lays out.
pub const MAX_EDGES: usize = 6000;

/// A format of pictures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Picture {
    /// Scalable vector graphics.
    Svg,
    /// A `tikzpicture` for LaTeX's `\input`.
    Tikz,
    /// Graphviz's language.
    Dot,
}

impl Picture {
    /// The format that a file name's extension stands for.
    pub fn of_path(path: &Path) -> Option<Self> {
        path.extension()?.to_str()?.parse().ok()
    }
}

impl FromStr for Picture {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match &*name.to_lowercase() {
            "svg" => Ok(Self::Svg),
            "tikz" | "tex" => Ok(Self::Tikz),
            "dot" | "gv" => Ok(Self::Dot),
            _ => Err(format!("there is no picture format `{name}`; choose from svg, tikz, dot")),
        }
    }
}

/// What a node looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A circle with this many tokens, labelled outside.
    Place(Tokens),
    /// A square, labelled outside.
    Transition,
    /// A black bar, labelled outside.
    Immediate,
    /// A rounded box around its label.
    State,
}

/// A node of a drawing.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// What it looks like.
    pub shape: Shape,
    /// Plain text, which may have several lines.
    pub label: String,
    /// Whether the layout starts here. Such a state gets an arrow from nowhere.
    pub is_initial: bool,
    /// Whether it is grey, as cut-off events and dead states are.
    pub is_shaded: bool,
    /// Where its file draws it. Positions count only if every node has one and they keep apart.
    pub position: Option<Point>,
}

impl Node {
    /// A plain node.
    pub fn new(shape: Shape, label: impl Into<String>) -> Self {
        Self { shape, label: label.into(), is_initial: false, is_shaded: false, position: None }
    }
}

/// What an edge looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stroke {
    /// An arrow.
    Arrow,
    /// A line without a head, for a read arc.
    Line,
    /// A line that ends in a small circle, for an inhibitor arc.
    Circle,
    /// An arrow with two heads, for a reset arc.
    DoubleArrow,
    /// A dashed arrow.
    Dashed,
}

/// An edge of a drawing.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    /// The positions in [`Drawing::nodes`] of its source and target.
    pub ends: [usize; 2],
    /// What it looks like.
    pub stroke: Stroke,
    /// Plain text, which may have several lines.
    pub label: String,
    /// The points that it passes, where the nodes' positions count.
    pub bends: Vec<Point>,
}

impl Edge {
    /// A plain arrow.
    pub fn new(from: usize, to: usize, label: impl Into<String>) -> Self {
        Self { ends: [from, to], stroke: Stroke::Arrow, label: label.into(), bends: Vec::new() }
    }
}

/// Nodes and edges. Nets are laid out from left to right, and states from top to bottom.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Drawing {
    /// The nodes.
    pub nodes: Vec<Node>,
    /// The edges.
    pub edges: Vec<Edge>,
}

impl Drawing {
    /// The text of the picture's file, unless the drawing is too large to lay out.
    pub fn render(&self, picture: Picture) -> Result<String> {
        match picture {
            Picture::Dot => Ok(dot::render(self)),
            Picture::Svg => Ok(svg::render(&Figure::new(self)?)),
            Picture::Tikz => tikz::render(&Figure::new(self)?),
        }
    }

    /// Adds another drawing as a separate part.
    pub fn append(&mut self, other: Self) {
        let shift = self.nodes.len();
        self.nodes.extend(other.nodes);
        self.edges.extend(
            other.edges.into_iter().map(|edge| Edge { ends: edge.ends.map(|end| end + shift), ..edge }),
        );
    }

    fn shows_states(&self) -> bool {
        self.nodes.first().is_some_and(|node| node.shape == Shape::State)
    }
}

/// Refuses more nodes or edges than netfold lays out.
pub fn check_size(nodes: u64, edges: u64) -> Result<()> {
    if nodes <= MAX_NODES as u64 && edges <= MAX_EDGES as u64 {
        return Ok(());
    }
    Err(too_large(format!(
        "it has {nodes} nodes and {edges} edges, and a picture holds {MAX_NODES} and {MAX_EDGES}"
    )))
}

/// The error for a picture that would be too large, for this reason.
pub fn too_large(why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("this is too large to draw: {why}"))
        .help("a `.dot` file has no limit, and viewers for large graphs read it")
}
