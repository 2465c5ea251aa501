//! Random place/transition nets.

use netfold_model::net::{ArcKind, Features};
use netfold_model::{Net, NetBuilder, PlaceId, Tokens, TransitionId};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

/// What random nets may look like.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The most places. There is at least one.
    pub places: usize,
    /// The most transitions.
    pub transitions: usize,
    /// The most initial tokens on a place.
    pub tokens: Tokens,
    /// The largest weight.
    pub weight: Tokens,
    /// Whether transitions may give more tokens than they take, which makes many nets unbounded.
    pub growing: bool,
    /// The extensions that may occur. Each is left out of half the nets.
    pub features: Features,
}

impl Shape {
    /// Small bounded nets with ordinary weighted arcs.
    pub const PLAIN: Self = Self {
        places: 7,
        transitions: 9,
        tokens: 3,
        weight: 2,
        growing: false,
        features: Features {
            reads: false,
            inhibitors: false,
            resets: false,
            capacities: false,
            priorities: false,
        },
    };

    /// Small bounded nets with every extension.
    pub const EXTENDED: Self = Self {
        features: Features {
            reads: true,
            inhibitors: true,
            resets: true,
            capacities: true,
            priorities: true,
        },
        ..Self::PLAIN
    };
}

/// A place and a weight. Weights lean towards 1, which keeps nets lively.
type ArcPlan = (Index, Tokens);

#[derive(Clone, Debug)]
struct TransitionPlan {
    /// Each moves its weight from the arc's place to the other.
    moves: Vec<(ArcPlan, Index)>,
    extras: Vec<(ArcKind, ArcPlan)>,
    level: i64,
    above: Option<Index>,
}

/// Nets of a shape, with places `p0`, `p1`, … and transitions `t0`, `t1`, …
pub fn nets(shape: Shape) -> impl Strategy<Value = Net> {
    let arc = move || (any::<Index>(), prop_oneof![3 => Just(1), 1 => 1..=shape.weight]);
    let kinds = [ArcKind::Read, ArcKind::Inhibitor, ArcKind::Reset, ArcKind::Input, ArcKind::Output];
    let moves =
        prop_oneof![1 => vec((arc(), any::<Index>()), 0..=3), 6 => vec((arc(), any::<Index>()), 1..=2)];
    let extras = vec((proptest::sample::select(kinds.to_vec()), arc()), 0..=2);
    let transition = (moves, extras, 0..3i64, proptest::option::weighted(0.3, any::<Index>()))
        .prop_map(|(moves, extras, level, above)| TransitionPlan { moves, extras, level, above });
    let place = (0..=shape.tokens, proptest::option::weighted(0.3, 0..=shape.tokens));
    (vec(place, 1..=shape.places), vec(transition, 0..=shape.transitions), any::<[bool; 7]>())
        .prop_map(move |(places, transitions, switches)| build(shape, &places, &transitions, switches))
}

fn build(
    shape: Shape,
    places: &[(Tokens, Option<Tokens>)],
    plans: &[TransitionPlan],
    switches: [bool; 7],
) -> Net {
    let [reads, inhibitors, resets, capacities, priorities, by_pairs, losing] = switches;
    let allowed = shape.features;
    let mut builder = NetBuilder::new("random");
    for (index, &(initial, room)) in places.iter().enumerate() {
        let place = builder.place(format!("p{index}"), initial);
        builder.place_mut(place).capacity =
            room.filter(|_| capacities && allowed.capacities).map(|room| initial + room);
    }
    let place = |index: Index| PlaceId::new(index.index(places.len()));
    for (index, plan) in plans.iter().enumerate() {
        let transition = builder.transition(format!("t{index}"));
        for &((from, weight), to) in &plan.moves {
            builder.arc(ArcKind::Input, place(from), transition, weight);
            builder.arc(ArcKind::Output, place(to), transition, weight);
        }
        for &(kind, (at, weight)) in &plan.extras {
            let is_wanted = match kind {
                ArcKind::Read => reads && allowed.reads,
                ArcKind::Inhibitor => inhibitors && allowed.inhibitors,
                ArcKind::Reset => resets && allowed.resets,
                ArcKind::Input => losing,
                ArcKind::Output => shape.growing,
            };
            if is_wanted {
                builder.arc(kind, place(at), transition, weight);
            }
        }
        match plan.above {
            _ if !(priorities && allowed.priorities) => {}
            _ if !by_pairs => builder.level(transition, plan.level),
            Some(lower) if index > 0 => builder.outrank(transition, TransitionId::new(lower.index(index))),
            _ => {}
        }
    }
    builder.build().expect("random nets are well formed")
}
