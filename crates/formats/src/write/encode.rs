//! Exact encodings of what a format lacks.

use netfold_model::net::{Arc, ArcKind, Transition};
use netfold_model::{Name, Net, NetBuilder, PlaceId, Tokens};

use super::arcs;
use crate::read::draft::Namer;

/// The weight of the arc to a place, or 0.
pub fn weight(arcs: &[Arc], place: PlaceId) -> Tokens {
    arcs.binary_search_by_key(&place, |arc| arc.place).map_or(0, |at| arcs[at].weight)
}

/// The tokens that a transition must take and give back, beyond those that it takes anyway, to test a read arc.
pub fn loop_weight(transition: &Transition, place: PlaceId) -> Tokens {
    weight(&transition.reads, place).saturating_sub(weight(&transition.inputs, place))
}

/// The net with loops for its read arcs. Where the place is reset, nothing is given back.
pub fn reads_as_loops(net: &Net) -> Result<Net, String> {
    let mut builder = NetBuilder::from(net.clone());
    for (id, transition) in net.transition_ids().zip(net.transitions()) {
        builder.transition_mut(id).reads.clear();
        for &Arc { place, .. } in &transition.reads {
            builder.arc(ArcKind::Input, place, id, loop_weight(transition, place));
            if transition.resets.binary_search(&place).is_err() {
                builder.arc(ArcKind::Output, place, id, loop_weight(transition, place));
            }
        }
    }
    builder.build()
}

/// The net without capacities. After its own places comes a complement for each that had one, in order.
///
/// A place and its complement hold the capacity between them. A transition moves only the difference that it
/// makes, since capacities are tested after firing.
pub fn complemented(net: &Net, with_inhibitors: bool) -> Result<Net, String> {
    let mut builder = NetBuilder::from(net.clone());
    let mut names = Namer::default();
    net.places().iter().for_each(|place| drop(names.name(&place.name.id, String::new)));
    let mut complements = Vec::new();
    for (id, place) in net.place_ids().zip(net.places()) {
        complements.push(builder.place_mut(id).capacity.take().map(|capacity| {
            let name = names.name(&format!("{}_room", place.name.id), String::new);
            (builder.place(Name::from(name.id), capacity - place.initial), capacity)
        }));
    }
    for (id, transition) in net.transition_ids().zip(net.transitions()) {
        for touch in net.touches(id) {
            let Some((complement, capacity)) = complements[touch.place.index()] else { continue };
            let (kind, tokens) = match touch.change.unsigned_abs() {
                produced if touch.reset && produced > capacity => (ArcKind::Input, capacity + 1),
                produced if touch.reset => {
                    builder.arc(ArcKind::Reset, complement, id, 1);
                    (ArcKind::Output, capacity - produced)
                }
                change => (if touch.change > 0 { ArcKind::Input } else { ArcKind::Output }, change),
            };
            builder.arc(kind, complement, id, tokens);
        }
        if with_inhibitors {
            builder.transition_mut(id).inhibitors.retain(|arc| complements[arc.place.index()].is_none());
            for (_, place, weight) in arcs(transition).filter(|arc| arc.0 == ArcKind::Inhibitor) {
                if let Some((complement, capacity)) = complements[place.index()] {
                    builder.arc(ArcKind::Read, complement, id, (capacity + 1).saturating_sub(weight));
                }
            }
        }
    }
    builder.build()
}
