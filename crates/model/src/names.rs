//! From the user's names to places and transitions, and back.

use foldhash::{HashMap, HashMapExt};

use crate::{PlaceId, Semantics, TransitionId};

/// What a place or transition is called.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Name {
    /// Unique among the model's places, or among its transitions.
    pub id: String,
    /// The display name, which several nodes may share.
    pub label: Option<String>,
}

impl Name {
    /// A name with a display label, which is dropped if it is empty or repeats the id.
    pub fn labelled(id: impl Into<String>, label: &str) -> Self {
        let id = id.into();
        let label = (!label.is_empty() && label != id).then(|| label.to_owned());
        Self { id, label }
    }
}

impl<S: Into<String>> From<S> for Name {
    fn from(id: S) -> Self {
        Self { id: id.into(), label: None }
    }
}

/// The candidate that a misspelt `name` most likely stands for.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let tolerance = name.chars().count().div_ceil(3).max(1);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= 4 * tolerance && candidate.len() <= 512)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// Looks nodes up by name, and gives each the name to show. An id wins over a display name.
pub struct Directory<'a> {
    places: Index<'a>,
    transitions: Index<'a>,
}

impl<'a> Directory<'a> {
    /// Indexes the names of a model.
    pub fn new(model: &'a impl Semantics) -> Self {
        let places = PlaceId::all(model.place_count()).map(|place| model.place_name(place));
        let transitions = TransitionId::all(model.transition_count()).map(|t| model.transition_name(t));
        Self {
            places: Index::new("place", places.collect()),
            transitions: Index::new("transition", transitions.collect()),
        }
    }

    /// The place of this name, or a message that says why there is none.
    pub fn place(&self, name: &str) -> Result<PlaceId, String> {
        self.places.find(name, &self.transitions).map(PlaceId::new)
    }

    /// The transition of this name, or a message that says why there is none.
    pub fn transition(&self, name: &str) -> Result<TransitionId, String> {
        self.transitions.find(name, &self.places).map(TransitionId::new)
    }

    /// Whether some transition has this id or display name.
    pub fn has_transition(&self, name: &str) -> bool {
        self.transitions.positions.contains_key(name)
    }

    /// The display name if [`Self::place`] leads back from it, else the id.
    pub fn show_place(&self, place: PlaceId) -> &'a str {
        self.places.show(place.index())
    }

    /// The display name if [`Self::transition`] leads back from it, else the id.
    pub fn show_transition(&self, transition: TransitionId) -> &'a str {
        self.transitions.show(transition.index())
    }
}

struct Index<'a> {
    kind: &'static str,
    names: Vec<&'a Name>,
    /// `None` for a label that several nodes share.
    positions: HashMap<&'a str, Option<usize>>,
}

impl<'a> Index<'a> {
    fn new(kind: &'static str, names: Vec<&'a Name>) -> Self {
        let mut positions = HashMap::with_capacity(names.len());
        for (position, name) in names.iter().enumerate() {
            if let Some(label) = &name.label {
                positions.entry(label.as_str()).and_modify(|shared| *shared = None).or_insert(Some(position));
            }
        }
        positions.extend(names.iter().enumerate().map(|(position, name)| (name.id.as_str(), Some(position))));
        Self { kind, names, positions }
    }

    fn find(&self, name: &str, other: &Self) -> Result<usize, String> {
        let kind = self.kind;
        match self.positions.get(name) {
            Some(&Some(position)) => Ok(position),
            Some(None) => {
                let sharing = self.names.iter().filter(|node| node.label.as_deref() == Some(name));
                let ids: Vec<_> = sharing.take(6).map(|node| format!("`{}`", node.id)).collect();
                Err(format!("several {kind}s are named `{name}`; use an id: {}", ids.join(", ")))
            }
            None if other.positions.contains_key(name) => {
                Err(format!("`{name}` is a {}, and a {kind} is needed here", other.kind))
            }
            None => {
                let known =
                    self.names.iter().flat_map(|node| node.label.as_deref().into_iter().chain([&*node.id]));
                let hint = nearest(name, known).map(|near| format!("; did you mean `{near}`?"));
                Err(format!("there is no {kind} `{name}`{}", hint.unwrap_or_default()))
            }
        }
    }

    fn show(&self, position: usize) -> &'a str {
        let name = self.names[position];
        name.label.as_deref().filter(|label| self.positions[label] == Some(position)).unwrap_or(&name.id)
    }
}
