//! Place/transition nets from and to plain data.

use std::collections::HashMap;

use netfold::Error;
use netfold::net::{ArcKind, Interval, Name, Net, NetBuilder, PlaceId, Servers, Timing, Tokens};
use pyo3::prelude::*;

type Weights = HashMap<String, Tokens>;

#[derive(FromPyObject)]
pub struct Place {
    name: String,
    tokens: Tokens,
    capacity: Option<Tokens>,
}

#[derive(FromPyObject)]
pub struct Transition {
    name: String,
    inputs: Weights,
    outputs: Weights,
    reads: Weights,
    inhibitors: Weights,
    resets: Vec<String>,
    label: Option<String>,
    priority: i64,
    interval: Option<(f64, f64)>,
    rate: Option<f64>,
    immediate: Option<f64>,
}

impl Transition {
    fn timing(&self) -> Result<Timing, Error> {
        let is_positive = |number: f64| number > 0.0 && number.is_finite();
        Ok(match (self.interval, self.rate, self.immediate) {
            (None, None, None) => Timing::Untimed,
            (Some((from, to)), None, None) if from.is_finite() && (0.0..=to).contains(&from) => {
                Timing::Interval(Interval::closed(from, to))
            }
            (None, Some(rate), None) if is_positive(rate) => {
                Timing::Exponential { rate, servers: Servers::Finite(1) }
            }
            (None, None, Some(weight)) if is_positive(weight) => Timing::Immediate { weight },
            _ => {
                let may = "one of an interval with 0 <= earliest <= latest, a positive rate and a positive immediate weight";
                return Err(Error::usage(format!("transition `{}` may have {may}", self.name)));
            }
        })
    }
}

/// The caller keeps names unique.
pub fn build(
    name: &str,
    places: &[Place],
    transitions: &[Transition],
    finals: &[Weights],
) -> Result<Net, Error> {
    let (mut builder, mut ids) = (NetBuilder::new(name), HashMap::with_capacity(places.len()));
    for place in places {
        let id = builder.place(&place.name, place.tokens);
        builder.place_mut(id).capacity = place.capacity;
        ids.insert(&place.name, id);
    }
    let id = |place: &String| ids.get(place).copied().ok_or_else(|| format!("there is no place `{place}`"));
    for given in transitions {
        let id =
            |place| id(place).map_err(|why| Error::usage(format!("in transition `{}`: {why}", given.name)));
        let transition =
            builder.transition(Name::labelled(&given.name, given.label.as_deref().unwrap_or("")));
        builder.transition_mut(transition).timing = given.timing()?;
        builder.level(transition, given.priority);
        for (kind, arcs) in [
            (ArcKind::Input, &given.inputs),
            (ArcKind::Output, &given.outputs),
            (ArcKind::Read, &given.reads),
            (ArcKind::Inhibitor, &given.inhibitors),
        ] {
            for (place, &weight) in arcs {
                builder.arc(kind, id(place)?, transition, weight);
            }
        }
        for place in &given.resets {
            builder.arc(ArcKind::Reset, id(place)?, transition, 1);
        }
    }
    for marking in finals {
        let marked =
            marking.iter().filter(|entry| *entry.1 > 0).map(|(place, &tokens)| Ok((id(place)?, tokens)));
        let marked = marked.collect::<Result<Vec<_>, String>>();
        let mut marked = marked.map_err(|why| Error::usage(format!("in a final marking: {why}")))?;
        marked.sort_unstable();
        builder.net_mut().final_markings.push(marked);
    }
    builder.build().map_err(Error::usage)
}

/// Places by their positions, each with a number.
type Arcs = Vec<(usize, Tokens)>;

/// A net without capacities, priorities and time.
#[derive(IntoPyObject)]
pub struct Parts {
    places: Vec<(String, Tokens)>,
    /// The id, the label, the input, output, read and inhibitor arcs, and the places that are reset.
    transitions: Vec<(String, String, [Arcs; 4], Vec<usize>)>,
    finals: Vec<Arcs>,
}

/// Refuses a net whose behaviour the parts would not give.
pub fn parts(net: &Net) -> Result<Parts, Error> {
    let features = net.features();
    let beyond = [
        (features.capacities, "capacities"),
        (features.priorities, "priorities"),
        (net.time_restricts_runs(), "time constraints; `untimed=True` loads it without them"),
    ];
    if let Some((_, what)) = beyond.iter().find(|feature| feature.0) {
        return Err(Error::usage(format!("pm4py cannot express this net's {what}")));
    }
    let positions = |marked: &Vec<(PlaceId, Tokens)>| {
        marked.iter().map(|&(place, tokens)| (place.index(), tokens)).collect()
    };
    let transitions = net.transitions().iter().map(|t| {
        let arcs = [&t.inputs, &t.outputs, &t.reads, &t.inhibitors];
        let arcs = arcs.map(|arcs| arcs.iter().map(|arc| (arc.place.index(), arc.weight)).collect());
        let label = t.name.label.as_ref().unwrap_or(&t.name.id);
        (t.name.id.clone(), label.clone(), arcs, t.resets.iter().map(|place| place.index()).collect())
    });
    Ok(Parts {
        places: net.places().iter().map(|place| (place.name.id.clone(), place.initial)).collect(),
        transitions: transitions.collect(),
        finals: net.final_markings.iter().map(positions).collect(),
    })
}
