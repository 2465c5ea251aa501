//! Whether two nets are the same to a user, whatever their layout and the order of their nodes.

use foldhash::HashMap;
use netfold_model::net::Priorities;
use netfold_model::{Name, Net, PlaceId, Tokens, TransitionId};

use crate::write::arcs;

/// The first difference between two nets whose nodes are paired by id, in words.
pub fn difference(ours: &Net, theirs: &Net) -> Option<String> {
    let places = |net| Net::places(net).iter().map(|place| &place.name).collect::<Vec<_>>();
    let transitions = |net| Net::transitions(net).iter().map(|t| &t.name).collect::<Vec<_>>();
    let pairings = pair("place", &places(ours), &places(theirs))
        .and_then(|places| Ok((places, pair("transition", &transitions(ours), &transitions(theirs))?)));
    match pairings {
        Ok((places, transitions)) => difference_under(ours, theirs, &places, &transitions),
        Err(difference) => Some(difference),
    }
}

/// For each of our names, the position of theirs with the same id.
fn pair(kind: &str, ours: &[&Name], theirs: &[&Name]) -> Result<Vec<usize>, String> {
    // XML keeps neither control characters nor the blanks around a text.
    fn words(name: &Name) -> impl Iterator<Item = &str> {
        let is_blank = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
        name.label.as_deref().unwrap_or(&name.id).split(is_blank).filter(|word| !word.is_empty())
    }
    let shown = |name: &Name| format!("{kind} `{}`", name.label.as_deref().unwrap_or(&name.id));
    let mut positions: HashMap<_, _> = theirs.iter().enumerate().map(|(at, name)| (&*name.id, at)).collect();
    let paired = ours.iter().map(|name| match positions.remove(&*name.id) {
        Some(at) if words(name).eq(words(theirs[at])) => Ok(at),
        _ => Err(shown(name)),
    });
    let paired = paired.collect::<Result<_, _>>()?;
    positions.into_values().min().map_or(Ok(paired), |added| Err(shown(theirs[added])))
}

/// The same, given the position among theirs of each of our places and transitions.
pub fn difference_under(ours: &Net, theirs: &Net, places: &[usize], transitions: &[usize]) -> Option<String> {
    let their_place = |place: PlaceId| PlaceId::new(places[place.index()]);
    let their_transition = |transition: TransitionId| TransitionId::new(transitions[transition.index()]);
    let shown = |name: &Name| name.label.clone().unwrap_or_else(|| name.id.clone());
    for id in ours.place_ids() {
        let (one, other) = (&ours[id], &theirs[their_place(id)]);
        if (one.initial, one.capacity) != (other.initial, other.capacity) {
            return Some(format!("place `{}`", shown(&one.name)));
        }
    }
    for id in ours.transition_ids() {
        let (one, other) = (&ours[id], &theirs[their_transition(id)]);
        let has_same_rank = match (ours.priorities(), theirs.priorities()) {
            (Priorities::Levels(a), Priorities::Levels(b)) => a[id.index()] == b[transitions[id.index()]],
            (a, b) => sorted(a.above(id).into_iter().map(their_transition)) == b.above(their_transition(id)),
        };
        let our_arcs = sorted(arcs(one).map(|(kind, place, weight)| (kind, their_place(place), weight)));
        if !has_same_rank || one.timing != other.timing || our_arcs != sorted(arcs(other)) {
            return Some(format!("transition `{}`", shown(&one.name)));
        }
    }
    let translated = |marking: &Vec<(PlaceId, Tokens)>| {
        sorted(marking.iter().map(|entry| (their_place(entry.0), entry.1)))
    };
    (sorted(ours.final_markings.iter().map(translated)) != sorted(theirs.final_markings.iter().cloned()))
        .then(|| "the final markings".to_owned())
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items
}
