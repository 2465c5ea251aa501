//! Walks and races.

use netfold_kernel::net_system;
use netfold_model::net::{Interval, Timing};
use netfold_model::{Budget, Limit, MAX_TOKENS, Net, PlaceId, Semantics, TransitionId};
use netfold_simulation::{Estimate, Experiment, Plan, Report, Rules, Subject, Walker, simulate};
use netfold_tester::proptest::prelude::*;
use netfold_tester::{Shape, for_all, intervals, nets, rates, timed_nets};

use crate::nets::{assert_near, at_least, mean, net, queue, rate, weight};

const SHAPE: Shape = Shape { growing: true, transitions: 14, ..Shape::EXTENDED };

fn race(net: &Net, experiment: &Experiment) -> Report {
    simulate(Subject::Race(net), experiment, &Budget::default().with_threads(1)).unwrap()
}

fn for_time(time: f64, runs: u64) -> Experiment {
    Experiment { runs, steps: None, time: Some(time), ..Experiment::default() }
}

#[test]
fn the_walker_follows_the_reference() {
    for_all(500, (timed_nets(SHAPE, intervals(true)), any::<u64>()), |(net, seed)| {
        let (rules, mut rng) = (Rules::new(&net), fastrand::Rng::with_seed(seed));
        let (mut walker, mut marking) = (Walker::new(&rules), net.initial());
        for _ in 0..60 {
            let mut fireable = walker.fireable().to_vec();
            fireable.sort_unstable();
            assert_eq!(walker.tokens(), marking);
            assert_eq!(fireable, net.steps(&marking).iter().map(|step| step.transition).collect::<Vec<_>>());
            assert!(net.transition_ids().all(|t| walker.can_fire(t) == fireable.contains(&t)));
            if let Some(transition) = rng.choice(fireable) {
                walker.fire(transition, &mut ()).unwrap();
                net.fire(&mut marking, &transition.into()).unwrap();
            } else {
                walker.restart();
                marking = net.initial();
            }
        }
    });
}

#[test]
fn walks_replay_and_their_averages_are_those_of_the_trace() {
    let budget = Budget::default();
    for_all(200, (nets(SHAPE), any::<u64>()), |(net, seed)| {
        let experiment = Experiment { seed, steps: Some(80), keep_trace: u64::MAX, ..Experiment::default() };
        let system = net_system(&net, &budget).unwrap();
        for subject in [
            Subject::Walk(&net),
            Subject::System { system, places: net.places().len(), transitions: net.transitions().len() },
        ] {
            let report = simulate(subject, &experiment, &budget).unwrap();
            let (trace, mut markings) = (report.trace.unwrap(), Vec::new());
            let last = trace.replay(&net, |marking| markings.push(marking.clone())).unwrap();
            assert_eq!(report.endings.dead == 1, net.is_dead(&last));

            markings.pop();
            for (place, estimate) in report.tokens.iter().enumerate() {
                let sum: u64 = markings.iter().map(|marking| marking[place]).sum();
                assert_near(estimate.mean, sum as f64 / markings.len() as f64, 1e-12);
            }
        }
    });
}

#[test]
fn races_keep_the_reference_rule_of_time() {
    let timings = prop_oneof![3 => intervals(true), 1 => rates()];
    for_all(1000, (timed_nets(SHAPE, timings), any::<u64>()), |(net, seed)| {
        let experiment = Experiment { seed, steps: Some(300), keep_trace: u64::MAX, ..Experiment::default() };
        let trace = race(&net, &experiment).trace.unwrap();
        trace.replay(&net, |_| {}).unwrap();
        net.check_times(&trace).unwrap();
    });
}

#[test]
fn intervals_cover_the_truth_as_often_as_they_say() {
    let (net, chances) = queue(2.0, 1.5, 2, 5);
    let (truths, mut covered) = ([mean(&chances), 2.0 * (1.0 - chances[5]), chances[5]], [0; 3]);
    for seed in 0..1000 {
        let conditions = vec![at_least(1, 5)];
        let report = race(&net, &Experiment { seed, warmup: 20.0, conditions, ..for_time(220.0, 8) });
        for (at, estimate) in
            [report.tokens[1], report.throughput[1], report.conditions[0]].iter().enumerate()
        {
            let (low, high) = estimate.interval.unwrap();
            covered[at] += usize::from((low..=high).contains(&truths[at]));
        }
    }
    assert!(covered.iter().all(|count| (928..=972).contains(count)), "{covered:?}");
}

#[test]
fn runs_of_different_lengths_are_weighed_by_their_time() {
    let (net, mut covered) = (net(&[1, 0], &[(&[0], &[1], rate(1.0)), (&[1], &[0], rate(3.0))]), 0);
    for seed in 0..400 {
        let report = race(&net, &Experiment { seed, runs: 500, steps: Some(2), ..Experiment::default() });
        let (low, high) = report.tokens[1].interval.unwrap();
        covered += usize::from((low..=high).contains(&0.25));
    }
    assert!((366..=394).contains(&covered), "{covered}");
}

#[test]
fn threads_change_no_bit() {
    let timings = prop_oneof![intervals(false), rates()];
    for_all(30, timed_nets(SHAPE, timings), |net| {
        let plot = Plan { places: vec![PlaceId(0)], times: vec![0.0, 1.0, 5.0] };
        let experiment =
            Experiment { runs: 600, steps: Some(40), plot, keep_trace: u64::MAX, ..Experiment::default() };
        let many = simulate(Subject::Race(&net), &experiment, &Budget::default().with_threads(5)).unwrap();
        assert_eq!(many, race(&net, &experiment));
    });
}

#[test]
fn a_deterministic_server_matches_pollaczek_and_khinchine() {
    for (service, second_moment) in
        [(Timing::Delay(0.5), 0.25), (Timing::Interval(Interval::closed(0.0, 1.0)), 1.0 / 3.0)]
    {
        let net = net(&[0], &[(&[], &[0], rate(1.0)), (&[0], &[], service)]);
        assert_near(race(&net, &for_time(40_000.0, 10)).tokens[0].mean, 0.5 + second_moment, 0.01);
    }
}

#[test]
fn ties_and_weights_are_fair() {
    let chain = [(&[0][..], &[1][..], Timing::Delay(0.1)), (&[1], &[2], Timing::Delay(0.1))];
    let rivals = [(&[2, 3][..], &[4][..], Timing::Delay(0.1)), (&[3], &[], Timing::Delay(0.3))];
    let tie = net(&[1, 0, 0, 1, 0], &[chain, rivals].concat());
    let choice = net(
        &[1, 0, 0, 0, 0],
        &[(&[0], &[4], weight(0.3)), (&[0], &[], weight(0.4)), (&[0], &[], weight(2.3))],
    );
    for (net, chance, time) in [(tie, 0.5, 0.3), (choice, 0.1, 0.0)] {
        let report = race(&net, &Experiment { until: Some(at_least(4, 1)), ..for_time(1.0, 20_000) });
        assert_near(report.reached.unwrap().mean, chance, 0.012);
        assert_eq!(report.time_to_goal, Some(Estimate { mean: time, interval: Some((time, time)) }));
    }
}

#[test]
fn a_crowd_of_transitions_is_drawn_fairly_and_in_order() {
    let places: Vec<_> = (0..1500).map(|place| [place]).collect();
    for timing in [rate(1.0), Timing::Delay(1.0), Timing::Interval(Interval::closed(0.5, 1.5))] {
        let loops: Vec<_> = places.iter().map(|place| (&place[..], &place[..], timing)).collect();
        let net = net(&[1; 1500], &loops);
        let experiment = Experiment { steps: Some(150_000), keep_trace: u64::MAX, ..Experiment::default() };
        let walk = simulate(Subject::Walk(&net), &experiment, &Budget::default()).unwrap();
        for trace in [walk.trace.unwrap(), race(&net, &experiment).trace.unwrap()] {
            assert!(trace.times.is_empty() || net.check_times(&trace).is_ok());
            let mut counts = [0; 1500];
            trace.steps.iter().for_each(|step| counts[step.transition.index()] += 1);
            assert!(counts.iter().all(|count| (50..150).contains(count)), "{counts:?}");
        }
    }
}

#[test]
fn a_timeout_that_is_always_cancelled_never_fires() {
    let net = net(&[1], &[(&[0], &[0], Timing::Delay(1.0)), (&[0], &[], Timing::Delay(1e6))]);
    let trace = race(&net, &Experiment { keep_trace: u64::MAX, ..Experiment::default() }).trace.unwrap();
    assert!(trace.steps.iter().all(|step| step.transition == TransitionId(0)));
    assert_eq!(trace.times.last(), Some(&10_000.0));
}

#[test]
fn runs_that_cannot_go_on_say_why() {
    let reason = |net: &Net| race(net, &Experiment::default()).limit.unwrap().to_string();
    assert!(reason(&net(&[1], &[(&[0], &[0], weight(1.0))])).contains("time stands still"));
    assert!(reason(&net(&[MAX_TOKENS], &[(&[], &[0], rate(1.0))])).contains("would hold more than"));
    let (net, budget) = (queue(1.0, 1.0, 1, 3).0, Budget::default());
    budget.cancel();
    assert_eq!(
        simulate(Subject::Race(&net), &for_time(1e300, 9), &budget).unwrap().limit,
        Some(Limit::Cancelled)
    );
}
