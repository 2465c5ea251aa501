//! Nets whose measures are known.

use netfold_model::net::{ArcKind, Servers, Timing};
use netfold_model::{Formula, Linear, Net, NetBuilder, PlaceId, Tokens};

pub fn rate(rate: f64) -> Timing {
    Timing::Exponential { rate, servers: Servers::Finite(1) }
}

pub fn weight(weight: f64) -> Timing {
    Timing::Immediate { weight }
}

pub fn at_least(place: u32, tokens: i128) -> Formula {
    Formula::at_least(Linear::sum([PlaceId(place)]), tokens)
}

/// Places by their tokens, and transitions by their inputs, outputs and timing.
pub fn net(tokens: &[Tokens], transitions: &[(&[u32], &[u32], Timing)]) -> Net {
    let mut builder = NetBuilder::new("test");
    for (index, &tokens) in tokens.iter().enumerate() {
        builder.place(format!("p{index}"), tokens);
    }
    for (index, &(inputs, outputs, timing)) in transitions.iter().enumerate() {
        let t = builder.transition(format!("t{index}"));
        builder.transition_mut(t).timing = timing;
        inputs.iter().for_each(|&place| builder.arc(ArcKind::Input, PlaceId(place), t, 1));
        outputs.iter().for_each(|&place| builder.arc(ArcKind::Output, PlaceId(place), t, 1));
    }
    builder.build().unwrap()
}

/// M/M/c/K, whose customers are on place 1, with the probability of each number of them.
pub fn queue(arrival: f64, service: f64, servers: u32, room: Tokens) -> (Net, Vec<f64>) {
    let serve = Timing::Exponential { rate: service, servers: Servers::Finite(servers) };
    let mut weights = vec![1.0];
    for customers in 1..=room {
        weights.push(weights[weights.len() - 1] * arrival / service / customers.min(servers.into()) as f64);
    }
    let total: f64 = weights.iter().sum();
    let net = net(&[room, 0], &[(&[0], &[1], rate(arrival)), (&[1], &[0], serve)]);
    (net, weights.iter().map(|weight| weight / total).collect())
}

pub fn mean(distribution: &[f64]) -> f64 {
    distribution.iter().enumerate().map(|(count, chance)| count as f64 * chance).sum()
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs().max(1.0), "{found} is not {expected}");
}
