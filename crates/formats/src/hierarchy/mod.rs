//! Nets drawn on pages that hold instances of one another, as in HiPS.
//!
//! A port of a page stands for a node of the page around each of its instances. No engine sees any of this:
//! [`Hierarchy::flatten`] gives a plain net, and a saved file holds that net beside the pages.

mod arrange;
mod checks;
pub(crate) mod file;
mod flatten;
mod import;
mod likeness;

use std::collections::BTreeMap;

use netfold_model::Tokens;
use netfold_model::net::{self, Interval, Servers};
use serde::{Deserialize, Serialize};

pub use checks::{MAX_DEPTH, MAX_FLAT_PARTS};
pub use file::Saved;
pub use flatten::{Flattened, Site};
pub(crate) use likeness::difference;

/// Pages, and the properties that are saved with them. It may be unfinished.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hierarchy {
    /// The net's name.
    pub name: String,
    /// The pages, the main one first.
    pub pages: Vec<Page>,
    /// The text of a property file.
    #[serde(default)]
    pub properties: String,
    /// Time constraints of an imported file that netfold cannot follow, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfollowed_time: Option<String>,
}

/// One drawing. Its places, transitions, arcs and instances all have different ids.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Page {
    /// What instances call it.
    pub id: String,
    /// What users call it.
    pub name: String,
    /// Its places.
    pub places: Vec<Place>,
    /// Its transitions.
    pub transitions: Vec<Transition>,
    /// Its arcs.
    pub arcs: Vec<Arc>,
    /// The copies of other pages on it.
    pub instances: Vec<Instance>,
}

/// A position, with `y` growing downwards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// From the left.
    pub x: f64,
    /// From the top.
    pub y: f64,
}

/// What places, transitions and instances share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Letters of ASCII, digits, `_` and `-`, starting with a letter or `_`.
    pub id: String,
    /// Any text.
    pub name: String,
    /// Its centre.
    #[serde(flatten)]
    pub at: Point,
}

/// The side on which a port is drawn. Arcs may lead to and from either kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Port {
    /// An input of its page.
    In,
    /// An output of its page.
    Out,
}

/// A place. A port has the tokens and the capacity of the place that it stands for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// Its names and position.
    #[serde(flatten)]
    pub node: Node,
    /// What it holds at first.
    pub tokens: Tokens,
    /// The most that it can hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capacity: Option<Tokens>,
    /// Its tokens in each final marking of the net; missing entries are 0.
    #[serde(rename = "final", default, skip_serializing_if = "Vec::is_empty")]
    pub final_tokens: Vec<Tokens>,
    /// Whether it is a port.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<Port>,
}

/// A transition. A port has the level and the timing of the transition that it stands for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transition {
    /// Its names and position.
    #[serde(flatten)]
    pub node: Node,
    /// Its priority level, which is otherwise 0. Levels hold across pages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i64>,
    /// The transitions on its page that it outranks besides. Ids that name none are ignored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outranks: Vec<String>,
    /// When it fires.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
    /// Whether it is a port.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<Port>,
}

/// A [`net::Timing`] as it is edited: its numbers are finite, and may make no sense yet.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Timing {
    /// No time.
    Immediate {
        /// Its share of the chance.
        weight: f64,
    },
    /// A fixed time.
    Delay {
        /// That time.
        delay: f64,
    },
    /// Any time in an interval.
    Interval {
        /// The lower end.
        earliest: f64,
        /// The upper end, if there is one.
        #[serde(skip_serializing_if = "Option::is_none")]
        latest: Option<f64>,
        /// Whether the lower end is left out.
        #[serde(default)]
        open_start: bool,
        /// Whether the upper end is left out.
        #[serde(default)]
        open_end: bool,
    },
    /// An exponentially distributed time.
    Exponential {
        /// Firings in a unit of time, for each busy server.
        rate: f64,
        /// The number of servers, if it is limited.
        #[serde(skip_serializing_if = "Option::is_none")]
        servers: Option<u32>,
    },
}

/// An arc between two nodes of one page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arc {
    /// Its id.
    pub id: String,
    /// Its role.
    #[serde(with = "ArcKind")]
    pub kind: net::ArcKind,
    /// The id of its place.
    pub place: String,
    /// The id of its transition.
    pub transition: String,
    /// Its weight.
    pub weight: Tokens,
    /// The points that it passes, from its source to its target.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bends: Vec<Point>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "net::ArcKind", rename_all = "lowercase")]
enum ArcKind {
    Input,
    Output,
    Read,
    Inhibitor,
    Reset,
}

/// A copy of a page.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Instance {
    /// Its names and position.
    #[serde(flatten)]
    pub node: Node,
    /// The id of that page.
    pub page: String,
    /// For the id of each port there, the id of the node that it stands for, on the page of this instance.
    pub connections: BTreeMap<String, String>,
}

/// Something wrong or doubtful in a hierarchy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problem {
    /// What it is.
    pub message: String,
    /// The id of the page; empty if it is about the whole net.
    pub page: String,
    /// The id of the node, instance or arc there; empty if it is about the whole page.
    pub node: String,
    /// Whether the net has a meaning all the same.
    pub is_warning: bool,
}

impl Node {
    /// Its name, or its id if it has none.
    pub fn shown(&self) -> &str {
        Some(self.name.trim()).filter(|name| !name.is_empty()).unwrap_or(&self.id)
    }
}

impl Page {
    /// Its places, then its transitions, then its instances.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        (self.places.iter().map(|place| &place.node))
            .chain(self.transitions.iter().map(|transition| &transition.node))
            .chain(self.instances.iter().map(|instance| &instance.node))
    }

    fn nodes_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        (self.places.iter_mut().map(|place| &mut place.node))
            .chain(self.transitions.iter_mut().map(|transition| &mut transition.node))
            .chain(self.instances.iter_mut().map(|instance| &mut instance.node))
    }

    /// Its ports, each with its position among [`Self::nodes`].
    fn ports(&self) -> impl Iterator<Item = (usize, &Node, Port)> {
        let sides = (self.places.iter().map(|place| place.port))
            .chain(self.transitions.iter().map(|transition| transition.port));
        self.nodes().zip(sides).enumerate().filter_map(|(at, (node, side))| Some((at, node, side?)))
    }

    /// The position of each id among [`Self::nodes`].
    fn positions(&self) -> foldhash::HashMap<&str, usize> {
        self.nodes().enumerate().map(|(at, node)| (&*node.id, at)).collect()
    }
}

impl Timing {
    fn of(timing: net::Timing) -> Option<Self> {
        Some(match timing {
            net::Timing::Untimed => return None,
            net::Timing::Immediate { weight } => Self::Immediate { weight },
            net::Timing::Delay(delay) => Self::Delay { delay },
            net::Timing::Interval(Interval { earliest, latest, open_start, open_end }) => {
                let latest = latest.is_finite().then_some(latest);
                Self::Interval { earliest, latest, open_start, open_end: open_end && latest.is_some() }
            }
            net::Timing::Exponential { rate, servers: Servers::Infinite } => {
                Self::Exponential { rate, servers: None }
            }
            net::Timing::Exponential { rate, servers: Servers::Finite(count) } => {
                Self::Exponential { rate, servers: Some(count) }
            }
        })
    }

    /// The timing of a net, or what is wrong with the numbers.
    fn checked(self) -> Result<net::Timing, String> {
        let timing = match self {
            Self::Immediate { weight } => net::Timing::Immediate { weight },
            Self::Delay { delay } => net::Timing::Delay(delay),
            Self::Interval { earliest, latest, open_start, open_end } => {
                let latest = latest.unwrap_or(f64::INFINITY);
                let span = Interval { earliest, latest, open_start, open_end };
                net::Timing::Interval(span).check()?;
                crate::read::numbers::within(span)?
            }
            Self::Exponential { rate, servers } => {
                net::Timing::Exponential { rate, servers: servers.map_or(Servers::Infinite, Servers::Finite) }
            }
        };
        timing.check().map(|()| timing)
    }
}

impl From<net::Point> for Point {
    fn from(net::Point { x, y }: net::Point) -> Self {
        Self { x, y }
    }
}

/// Whether a text can be the id of a node. Flat ids join these with dots, and are then valid in PNML.
fn is_id(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}
