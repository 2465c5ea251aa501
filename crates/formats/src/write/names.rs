//! Names that a format can hold, without collisions.

use foldhash::HashSet;
use netfold_model::{Name, PlaceId, TransitionId};

use super::Job;
use crate::read::draft::Namer;

/// What a format allows in a name.
pub struct Rules {
    pub allows: fn(char) -> bool,
    /// Whether a name of allowed characters is no name all the same.
    pub is_reserved: fn(&str) -> bool,
    /// Whether places and transitions must differ from one another too.
    pub has_one_namespace: bool,
    /// Whether the format has display names beside ids. If not, a display name that no other node has is used.
    pub has_labels: bool,
}

/// The name under which each node is written.
pub struct Names {
    all: Vec<String>,
    places: usize,
}

impl Names {
    pub fn place(&self, place: PlaceId) -> &str {
        &self.all[place.index()]
    }

    pub fn transition(&self, transition: TransitionId) -> &str {
        &self.all[self.places + transition.index()]
    }

    /// An id that starts no node's name, for what else the file must name.
    pub fn free_prefix(&self, wish: &str) -> String {
        let underscores =
            |name: &String| Some(name.strip_prefix(wish)?.bytes().take_while(|&b| b == b'_').count() + 1);
        format!("{wish}{}", "_".repeat(self.all.iter().filter_map(underscores).max().unwrap_or(0)))
    }
}

/// The display name to write beside a node's written name, if that does not say it all.
pub fn label<'a>(name: &'a Name, written: &str) -> Option<&'a str> {
    Some(name.label.as_deref().unwrap_or(&name.id)).filter(|&label| label != written)
}

/// Whether a character may stand in an identifier of C.
pub fn is_identifier_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl Job<'_> {
    /// Keeps each name that the rules allow, and maps the others to names that are new.
    pub(super) fn names(&mut self, rules: &Rules) -> Names {
        let net = &*self.net;
        let directory = netfold_model::Directory::new(net);
        let places = net
            .place_ids()
            .map(|p| if rules.has_labels { &*net[p].name.id } else { directory.show_place(p) });
        let transitions = net
            .transition_ids()
            .map(|t| if rules.has_labels { &*net[t].name.id } else { directory.show_transition(t) });
        let wishes: Vec<_> = places.chain(transitions).collect();
        let places = net.places().len();
        let mut all = Vec::with_capacity(wishes.len());
        let groups = if rules.has_one_namespace { (&wishes[..], &[][..]) } else { wishes.split_at(places) };
        for group in [groups.0, groups.1] {
            all.extend(assign(group, rules));
        }
        let mut renamed = wishes.iter().zip(&all).filter(|(wish, name)| wish != name);
        if let Some((wish, name)) = renamed.next().filter(|_| !rules.has_labels) {
            let others = match renamed.count() {
                0 => String::new(),
                count => format!(", and {count} more likewise"),
            };
            let message = format!(
                "the format `{}` needs other names: `{wish}` is written `{name}`{others}",
                self.format
            );
            self.warn(message);
        }
        Names { all, places }
    }
}

fn assign(wishes: &[&str], rules: &Rules) -> Vec<String> {
    let mut kept = HashSet::default();
    let is_valid =
        |name: &str| !name.is_empty() && name.chars().all(rules.allows) && !(rules.is_reserved)(name);
    let stays: Vec<_> = wishes.iter().map(|&wish| is_valid(wish) && kept.insert(wish)).collect();
    let mut namer = Namer::default();
    let mut rename = |wish: &str| {
        let plain = wish.replace(|c| !(rules.allows)(c), "_");
        let plain = if is_valid(&plain) { plain } else { format!("n_{plain}") };
        loop {
            let name = namer.name(&plain, String::new).id;
            if !kept.contains(&*name) {
                return name;
            }
        }
    };
    wishes
        .iter()
        .zip(stays)
        .map(|(&wish, stays)| if stays { wish.to_owned() } else { rename(wish) })
        .collect()
}
