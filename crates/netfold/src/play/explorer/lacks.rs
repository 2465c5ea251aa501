//! Why a transition cannot fire.

use std::ops::ControlFlow;

use netfold_model::net::Arc;
use netfold_model::typed::{Marking, TypedNet};
use netfold_model::{Net, PlaceId, Step, Tokens, TransitionId};

/// One thing that keeps a transition from firing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lack {
    /// It takes this many tokens from the place. On a typed net the place is empty, and the number is 1.
    Tokens(PlaceId, Tokens),
    /// It reads this many.
    Read(PlaceId, Tokens),
    /// The place must hold fewer than this.
    Inhibitor(PlaceId, Tokens),
    /// The place would pass this capacity.
    Capacity(PlaceId, Tokens),
    /// This transition is enabled, and outranks it.
    Priority(TransitionId),
    /// The time of another transition runs out first.
    Time,
    /// No values of its variables suit the tokens and its guard.
    Binding,
}

/// For a transition that has no move.
pub fn in_net(net: &Net, marking: &[Tokens], id: TransitionId) -> Vec<Lack> {
    let (transition, is_short) = (&net[id], |arc: &&Arc| marking[arc.place.index()] < arc.weight);
    let mut lacks: Vec<_> = (transition
        .inputs
        .iter()
        .filter(is_short)
        .map(|a| Lack::Tokens(a.place, a.weight)))
    .chain(transition.reads.iter().filter(is_short).map(|a| Lack::Read(a.place, a.weight)))
    .chain(transition.inhibitors.iter().filter(|a| !is_short(a)).map(|a| Lack::Inhibitor(a.place, a.weight)))
    .collect();
    if transition.outputs.iter().any(|arc| net[arc.place].capacity.is_some()) {
        lacks.extend(net.touches(id).into_iter().filter_map(|touch| {
            let (held, capacity) = (marking[touch.place.index()], net[touch.place].capacity?);
            (held >= touch.at_least && touch.apply(held) > capacity)
                .then_some(Lack::Capacity(touch.place, capacity))
        }));
    }
    if lacks.is_empty() {
        let higher = net.priorities().above(id).into_iter().find(|&higher| net.is_enabled(marking, higher));
        lacks.push(higher.map_or(Lack::Time, Lack::Priority));
    }
    lacks
}

/// The same on a typed net, in which `steps` may fire but for time.
pub fn in_typed(net: &TypedNet, marking: &Marking, steps: &[Step], id: TransitionId) -> Vec<Lack> {
    if net.visit_instances(id, marking, None, &mut |_| ControlFlow::Break(())).is_break() {
        let higher = steps.first().filter(|_| steps.iter().all(|step| step.transition != id));
        return vec![higher.map_or(Lack::Time, |step| Lack::Priority(step.transition))];
    }
    let empty =
        |flow: &netfold_model::typed::Flow| marking[flow.place.index()].is_empty().then_some(flow.place);
    let transition = net.transition(id);
    let mut lacks: Vec<_> = (transition.inputs.iter().filter_map(empty).map(|place| Lack::Tokens(place, 1)))
        .chain(transition.reads.iter().filter_map(empty).map(|place| Lack::Read(place, 1)))
        .collect();
    lacks.dedup();
    if lacks.is_empty() { vec![Lack::Binding] } else { lacks }
}
