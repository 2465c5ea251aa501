//! Building a net piece by piece, and establishing its invariant.

use super::{Arc, MAX_TOKENS, Net, Place, Priorities, Timing, Tokens, Transition};
use crate::{Name, PlaceId, TransitionId};

/// The role of an arc.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ArcKind {
    /// The transition takes tokens. Parallel arcs add up.
    Input,
    /// The transition produces tokens. Parallel arcs add up.
    Output,
    /// The tokens must be there. Of parallel arcs the largest counts.
    Read,
    /// The place must hold less than the weight. Of parallel arcs the smallest counts.
    Inhibitor,
    /// The place is emptied. The weight plays no part.
    Reset,
}

/// Collects the parts of a [`Net`].
///
/// ```
/// use netfold_model::{NetBuilder, net::ArcKind};
///
/// let mut builder = NetBuilder::new("lamp");
/// let (off, on) = (builder.place("off", 1), builder.place("on", 0));
/// let switch = builder.transition("switch");
/// builder.arc(ArcKind::Input, off, switch, 1);
/// builder.arc(ArcKind::Output, on, switch, 1);
/// assert_eq!(builder.build().unwrap().places().len(), 2);
/// ```
#[derive(Clone, Debug, Default)]
pub struct NetBuilder {
    net: Net,
    levels: Vec<i64>,
    outranking: Vec<(TransitionId, TransitionId)>,
}

impl NetBuilder {
    /// Starts an empty net.
    pub fn new(name: impl Into<String>) -> Self {
        Self { net: Net { name: name.into(), ..Net::default() }, ..Self::default() }
    }

    /// Adds a place. The caller keeps ids unique.
    pub fn place(&mut self, name: impl Into<Name>, initial: Tokens) -> PlaceId {
        self.net.places.push(Place { name: name.into(), initial, capacity: None });
        PlaceId::new(self.net.places.len() - 1)
    }

    /// Adds a transition. The caller keeps ids unique.
    pub fn transition(&mut self, name: impl Into<Name>) -> TransitionId {
        self.net.transitions.push(Transition { name: name.into(), ..Transition::default() });
        self.levels.push(0);
        TransitionId::new(self.net.transitions.len() - 1)
    }

    /// A place that was added, to set its name, tokens or capacity.
    pub fn place_mut(&mut self, place: PlaceId) -> &mut Place {
        &mut self.net.places[place.index()]
    }

    /// A transition that was added, to set its name or timing.
    pub fn transition_mut(&mut self, transition: TransitionId) -> &mut Transition {
        &mut self.net.transitions[transition.index()]
    }

    /// The net so far, to set its name, layout or final markings.
    pub fn net_mut(&mut self) -> &mut Net {
        &mut self.net
    }

    /// Adds an arc.
    pub fn arc(&mut self, kind: ArcKind, place: PlaceId, transition: TransitionId, weight: Tokens) {
        let transition = self.transition_mut(transition);
        let arc = Arc { place, weight };
        match kind {
            ArcKind::Input => transition.inputs.push(arc),
            ArcKind::Output => transition.outputs.push(arc),
            ArcKind::Read => transition.reads.push(arc),
            ArcKind::Inhibitor => transition.inhibitors.push(arc),
            ArcKind::Reset => transition.resets.push(place),
        }
    }

    /// Sets a priority level, 0 by default. Immediate transitions outrank the others whatever their levels.
    pub fn level(&mut self, transition: TransitionId, level: i64) {
        self.levels[transition.index()] = level;
    }

    /// Puts one transition above another.
    pub fn outrank(&mut self, higher: TransitionId, lower: TransitionId) {
        self.outranking.push((higher, lower));
    }

    /// Merges parallel arcs and gives the net, or says what is wrong with it.
    pub fn build(self) -> Result<Net, String> {
        let Self { mut net, levels, outranking } = self;
        for Place { name, initial, capacity } in &mut net.places {
            *capacity = capacity.filter(|&capacity| capacity <= MAX_TOKENS);
            if *initial > MAX_TOKENS {
                return Err(format!("place `{}` starts with more than {MAX_TOKENS} tokens", name.id));
            }
            if let Some(capacity) = capacity.filter(|capacity| capacity < initial) {
                return Err(format!(
                    "place `{}` starts with {initial} tokens, over its capacity {capacity}",
                    name.id
                ));
            }
        }
        net.transitions.iter_mut().try_for_each(merge_parallel_arcs)?;
        let is_immediate = net.transitions.iter().map(|t| matches!(t.timing, Timing::Immediate { .. }));
        let levels: Vec<_> = is_immediate.zip(levels).collect();
        net.priorities = Priorities::new(&levels, &outranking).map_err(|cyclic| {
            format!("the priorities put transition `{}` above itself", net[cyclic].name.id)
        })?;
        Ok(net)
    }
}

impl From<Net> for NetBuilder {
    /// Opens a net for changes.
    fn from(net: Net) -> Self {
        let (mut levels, mut outranking) = (vec![0; net.transitions.len()], Vec::new());
        match &net.priorities {
            Priorities::None => {}
            Priorities::Levels(given) => levels = given.iter().map(|&level| level.into()).collect(),
            Priorities::Order(above) => {
                for (lower, higher) in net.transition_ids().zip(above) {
                    outranking.extend(higher.iter().map(|&higher| (higher, lower)));
                }
            }
        }
        Self { net, levels, outranking }
    }
}

fn merge_parallel_arcs(transition: &mut Transition) -> Result<(), String> {
    let Transition { name, inputs, outputs, reads, inhibitors, resets, .. } = transition;
    resets.sort_unstable();
    resets.dedup();
    for arcs in [&mut *inputs, outputs, reads] {
        arcs.retain(|arc| arc.weight > 0);
    }
    let add: fn(Tokens, Tokens) -> Tokens = Tokens::saturating_add;
    for (arcs, combine) in [(inputs, add), (outputs, add), (reads, Tokens::max), (inhibitors, Tokens::min)] {
        arcs.sort_unstable_by_key(|arc| arc.place);
        arcs.dedup_by(|later, kept| {
            let is_parallel = later.place == kept.place;
            if is_parallel {
                kept.weight = combine(kept.weight, later.weight);
            }
            is_parallel
        });
        if arcs.iter().any(|arc| arc.weight > MAX_TOKENS) {
            return Err(format!("an arc of transition `{}` weighs more than {MAX_TOKENS}", name.id));
        }
    }
    Ok(())
}
