use std::cell::Cell;
use std::collections::HashSet;

use netfold_model::net::{ArcKind, Interval, Timing};
use netfold_model::{Budget, Ending, Net, NetBuilder, Semantics, Tokens, Trace, TransitionId};
use netfold_tester::{Shape, discrete_markings, for_all, intervals, timed_nets};

use super::{Cursor, class_system, find_pump, schedule};
use crate::{Space, StateId};

/// A class: its marking, a run to it, and the transitions of its edges.
type Found = (Vec<Tokens>, Trace, Vec<TransitionId>);

fn classes(net: &Net, limit: usize) -> Option<Vec<Found>> {
    let space = Space::new(class_system(net, &Budget::default()).unwrap(), &Budget::default()).unwrap();
    let (mut explorer, mut found) = (space.explorer(), Vec::new());
    let (mut queue, mut seen) = (vec![(Space::INITIAL, Trace::default())], HashSet::from([Space::INITIAL]));
    while let Some((id, trace)) = queue.get(found.len()).cloned() {
        let ids: [StateId; 1] = [id];
        let mut batch = explorer.expand(&ids).unwrap();
        for (&t, &target) in batch.transitions_of(0).iter().zip(batch.targets_of(0)) {
            if seen.insert(target) {
                queue.push((target, trace.steps.iter().cloned().chain([t.into()]).collect()));
            }
        }
        found.push((batch.read(0).tokens.to_vec(), trace, batch.transitions_of(0).to_vec()));
        if queue.len() > limit {
            return None;
        }
    }
    Some(found)
}

fn markings(found: &[Found]) -> HashSet<Vec<Tokens>> {
    found.iter().map(|class| class.0.clone()).collect()
}

const SHAPE: Shape = Shape { places: 5, transitions: 6, ..Shape::EXTENDED };

#[test]
fn closed_intervals_reach_the_markings_of_integer_time() {
    let restricted = Cell::new(0);
    for growing in [false, true] {
        for_all(300, timed_nets(Shape { growing, ..SHAPE }, intervals(false)), |net| {
            if let Some(found) = classes(&net, 1000)
                && let Some(expected) = discrete_markings(&net, 1, 5000)
            {
                assert_eq!(markings(&found), expected);
                let untimed = netfold_tester::Graph::explore(&net, expected.len());
                restricted.set(restricted.get() + usize::from(untimed.is_none()));
            }
        });
    }
    assert!(restricted.get() > 50, "time mattered in only {} nets", restricted.get());
}

#[test]
fn edges_are_the_steps_that_have_firing_times() {
    let budget = Budget::default();
    for_all(300, timed_nets(SHAPE, intervals(true)), |net| {
        let Some(found) = classes(&net, 150) else { return };
        assert!(discrete_markings(&net, 3, 3000).is_none_or(|some| some.is_subset(&markings(&found))));
        for (marking, trace, edges) in found {
            assert_eq!(trace.replay(&net, |_| {}).unwrap(), marking);
            assert_eq!(edges.is_empty(), net.is_dead(&marking));
            for step in net.steps(&marking) {
                let mut longer: Trace = trace.steps.iter().cloned().chain([step.clone()]).collect();
                let times = schedule(&net, &longer, &budget).unwrap();
                assert_eq!(times.is_some(), edges.contains(&step.transition));
                // Without a schedule, no times will do: not those of the shorter run either.
                longer.times = times.clone().unwrap_or_else(|| {
                    let before = schedule(&net, &trace, &budget).unwrap().unwrap();
                    before.iter().copied().chain([before.last().unwrap_or(&0.0) + 1.0]).collect()
                });
                assert_eq!(net.check_times(&longer).is_ok(), times.is_some());
            }
        }
    });
}

#[test]
fn pumps_are_found_only_where_they_go_on() {
    let (pumped, refused) = (Cell::new(0), Cell::new(0));
    for_all(600, timed_nets(Shape { growing: true, ..SHAPE }, intervals(true)), |net| {
        let (mut cursor, mut run) = (Cursor::new(&net).unwrap(), Trace::default());
        for turn in 0..40 {
            let allowed: Vec<_> = net.transition_ids().filter(|&t| cursor.allows(t)).collect();
            let Some(&t) = allowed.get(turn / 3 % allowed.len().max(1)) else { break };
            assert!(cursor.fire(t));
            run.steps.push(t.into());
        }
        let Some(pump @ Trace { ending: Ending::Pump(from), .. }) = find_pump(&net, &run, None, 100_000)
        else {
            return refused.set(refused.get() + 1);
        };
        pumped.set(pumped.get() + 1);
        let rounds = pump.steps[from..].iter().cycle().take(300);
        let long: Trace = pump.steps.iter().chain(rounds).cloned().collect();
        assert!(schedule(&net, &long, &Budget::default()).unwrap().is_some());
    });
    assert!(pumped.get() > 20 && refused.get() > 20, "{pumped:?} {refused:?}");
}

/// Transitions that each empty a marked place of their own.
fn rivals(timings: &[Timing]) -> NetBuilder {
    let mut builder = NetBuilder::new("rivals");
    for (index, &timing) in timings.iter().enumerate() {
        let (place, t) = (builder.place(format!("p{index}"), 1), builder.transition(format!("t{index}")));
        builder.arc(ArcKind::Input, place, t, 1);
        builder.transition_mut(t).timing = timing;
    }
    builder
}

#[test]
fn fractions_are_exact() {
    let mut builder = rivals(&[Timing::Delay(0.1), Timing::Delay(0.3)]);
    builder.place_mut(netfold_model::PlaceId(0)).initial = 3;
    let found = markings(&classes(&builder.build().unwrap(), 100).unwrap());
    assert_eq!(found, [[3, 1], [2, 1], [1, 1], [0, 1], [1, 0], [0, 0]].map(Vec::from).into());
}

#[test]
fn an_open_end_breaks_a_tie() {
    for (open_end, count) in [(false, 4), (true, 3)] {
        let first = Timing::Interval(Interval { open_end, ..Interval::closed(0.0, 1.0) });
        let net = rivals(&[first, Timing::Delay(1.0)]).build().unwrap();
        assert_eq!(markings(&classes(&net, 100).unwrap()).len(), count);
    }
}

#[test]
fn priority_of_a_waiting_transition_is_declined() {
    let mut builder = rivals(&[Timing::Delay(5.0), Timing::Delay(1.0)]);
    builder.outrank(TransitionId(0), TransitionId(1));
    let refusal = class_system(&builder.build().unwrap(), &Budget::default()).err().unwrap();
    assert!(refusal.to_string().contains("`t0` outranks another"), "{refusal}");
}
