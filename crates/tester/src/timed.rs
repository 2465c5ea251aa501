//! Random timed nets, and their markings when time passes in whole steps.

use std::collections::HashSet;

use netfold_model::net::{Interval, Servers, Timing};
use netfold_model::{Net, NetBuilder, Semantics, Tokens};
use proptest::prelude::*;

use crate::{Shape, nets};

/// Intervals with small whole bounds, delays and immediate transitions. Ends are open only if `open_ends`.
pub fn intervals(open_ends: bool) -> impl Strategy<Value = Timing> {
    let interval = (0..4u8, 0..5u8, any::<[bool; 2]>()).prop_map(move |(earliest, length, open)| {
        let latest = if length == 4 { f64::INFINITY } else { f64::from(earliest + length) };
        let [open_start, open_end] = open.map(|is_open| is_open && open_ends && length > 0);
        Timing::Interval(Interval { earliest: earliest.into(), latest, open_start, open_end })
    });
    prop_oneof![
        12 => interval,
        2 => Just(Timing::Untimed),
        2 => (0..4u8).prop_map(|delay| Timing::Delay(delay.into())),
        1 => Just(Timing::Immediate { weight: 1.0 }),
    ]
}

/// Rates with any number of servers, and weights.
pub fn rates() -> impl Strategy<Value = Timing> {
    let number = || (1..12u8).prop_map(|thirds| f64::from(thirds) / 3.0);
    let servers = prop_oneof![(1..3u32).prop_map(Servers::Finite), Just(Servers::Infinite)];
    prop_oneof![
        4 => (number(), servers).prop_map(|(rate, servers)| Timing::Exponential { rate, servers }),
        1 => number().prop_map(|weight| Timing::Immediate { weight }),
    ]
}

/// Nets of a shape with such timings, all of which engines can follow.
pub fn timed_nets(shape: Shape, timings: impl Strategy<Value = Timing>) -> impl Strategy<Value = Net> {
    let timings = proptest::collection::vec(timings, shape.transitions);
    (nets(shape), timings).prop_map(|(net, timings)| {
        let mut builder = NetBuilder::from(net.clone());
        for (t, timing) in net.transition_ids().zip(timings) {
            let outranks = net.transition_ids().any(|lower| net.priorities().outranks(t, lower));
            builder.transition_mut(t).timing = match timing {
                Timing::Immediate { .. } if !net.priorities().above(t).is_empty() => Timing::Untimed,
                _ if outranks && !timing.interval().starts_at_once() => {
                    Timing::Interval(Interval::closed(0.0, timing.interval().latest))
                }
                _ => timing,
            };
        }
        builder.build().expect("timing adds no cycle of priorities")
    })
}

/// The markings that are reached when time passes in steps of `1 / parts`, unless there are more than `limit`
/// states. With closed intervals, whole bounds and one part, they are all the markings (Popova, 1991).
pub fn discrete_markings(net: &Net, parts: u32, limit: usize) -> Option<HashSet<Vec<Tokens>>> {
    let spans: Vec<_> = net.transitions().iter().map(|t| t.timing.interval()).collect();
    let age = |clock: u32| f64::from(clock) / f64::from(parts);
    let start = (net.initial(), vec![0; spans.len()]);
    let (mut seen, mut pending) = (HashSet::from([start.clone()]), vec![start]);
    while let Some((marking, clocks)) = pending.pop() {
        let mut successors = Vec::new();
        let older =
            net.transition_ids().zip(&spans).zip(&clocks).map(|((t, span), &clock)| match age(clock + 1) {
                _ if !net.is_enabled(&marking, t) => Some(0),
                later if later > span.latest || later == span.latest && span.open_end => None,
                _ if span.latest.is_infinite() && age(clock) > span.earliest => Some(clock),
                _ => Some(clock + 1),
            });
        successors.extend(older.collect::<Option<Vec<_>>>().map(|older| (marking.clone(), older)));
        for step in net.steps(&marking) {
            let fired = step.transition;
            let (span, waited) = (spans[fired.index()], age(clocks[fired.index()]));
            if waited > span.earliest || waited == span.earliest && !span.open_start {
                let (mut between, mut after) = (marking.clone(), marking.clone());
                net[fired].inputs.iter().for_each(|arc| between[arc.place.index()] -= arc.weight);
                net[fired].resets.iter().for_each(|place| between[place.index()] = 0);
                net.fire(&mut after, &step).ok()?;
                let lasts = |t| t != fired && net.is_enabled(&between, t) && net.is_enabled(&after, t);
                let kept =
                    net.transition_ids().zip(&clocks).map(|(t, &clock)| if lasts(t) { clock } else { 0 });
                let kept = kept.collect();
                successors.push((after, kept));
            }
        }
        pending.extend(successors.into_iter().filter(|state| seen.insert(state.clone())));
        if seen.len() > limit {
            return None;
        }
    }
    Some(seen.into_iter().map(|(marking, _)| marking).collect())
}
