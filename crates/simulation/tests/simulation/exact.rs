//! The Markov chain.

use std::cell::Cell;

use netfold_model::net::Timing;
use netfold_model::{Budget, Net};
use netfold_simulation::{Experiment, Method, Question, Solution, Subject, simulate, solve};
use netfold_tester::{Shape, for_all, rates, timed_nets};

use crate::nets::{assert_near, at_least, mean, net, queue, rate, weight};

fn both_ways(net: &Net, question: &Question) -> [Solution; 2] {
    [true, false].map(|may_eliminate| {
        solve(net, &Question { may_eliminate, ..question.clone() }, &Budget::default()).unwrap()
    })
}

fn refusal(net: &Net, question: &Question) -> String {
    solve(net, question, &Budget::default()).unwrap_err().to_string()
}

#[test]
fn queues_match_their_closed_forms() {
    for (arrival, service, servers, room) in
        [(2.0, 3.0, 1, 10), (1.0, 1.0, 1, 25), (5.0, 2.0, 3, 12), (9.0, 0.5, 8, 8)]
    {
        let (net, chances) = queue(arrival, service, servers, room);
        let question = Question { conditions: vec![at_least(1, room.into())], ..Question::default() };
        for steady in both_ways(&net, &question).map(|solution| solution.steady.unwrap()) {
            assert_near(steady.tokens[1], mean(&chances), 1e-9);
            assert_near(steady.conditions[0], chances[room as usize], 1e-9);
            assert_near(steady.throughput[1], arrival * (1.0 - chances[room as usize]), 1e-9);
        }
    }
}

#[test]
fn long_queues_neither_overflow_nor_underflow() {
    for (arrival, service, shorter) in [(1.0, 2.0, 1), (2.0, 1.0, 0)] {
        let net = net(&[20_000, 0], &[(&[0], &[1], rate(arrival)), (&[1], &[0], rate(service))]);
        let solution = solve(&net, &Question::default(), &Budget::default()).unwrap();
        assert_eq!(solution.method, Method::Elimination);
        assert_near(solution.steady.unwrap().tokens[shorter], 1.0, 1e-12);
    }
}

#[test]
fn a_closed_tandem_matches_mean_value_analysis() {
    let (services, jobs) = ([1.0, 2.5, 0.7, 4.0], 9);
    let (mut queues, mut throughput) = ([0.0; 4], 0.0);
    for present in 1..=jobs {
        let stays = [0, 1, 2, 3].map(|station| (1.0 + queues[station]) / services[station]);
        throughput = present as f64 / stays.iter().sum::<f64>();
        queues = stays.map(|stay| stay * throughput);
    }
    let [a, b, c, d] = services.map(rate);
    let net = net(&[jobs, 0, 0, 0], &[(&[0], &[1], a), (&[1], &[2], b), (&[2], &[3], c), (&[3], &[0], d)]);
    for steady in both_ways(&net, &Question::default()).map(|solution| solution.steady.unwrap()) {
        for (station, &queue) in queues.iter().enumerate() {
            assert_near(steady.tokens[station], queue, 1e-9);
            assert_near(steady.throughput[station], throughput, 1e-9);
        }
    }
}

#[test]
fn a_switch_relaxes_exponentially() {
    let net = net(&[1, 0], &[(&[0], &[1], rate(2.0)), (&[1], &[0], rate(3.0))]);
    let times = vec![0.0, 0.1, 1.0, 400.0, 1e15];
    let question = Question { long_run: false, times: times.clone(), ..Question::default() };
    let solution = solve(&net, &question, &Budget::default()).unwrap();
    for (time, values) in times.iter().zip(solution.transient) {
        assert_near(values.tokens[1], 0.4 * (1.0 - (-5.0 * time).exp()), 1e-10);
    }
}

#[test]
fn loops_of_immediate_transitions_are_summed() {
    // Each of the 2 firings in a unit of time tries again 3 times on average.
    let retry = [(&[1][..], &[2][..], weight(3.0)), (&[2], &[1], weight(7.0)), (&[1], &[0], weight(1.0))];
    let net = net(&[0, 1, 0], &[&retry[..], &[(&[0], &[1], rate(2.0))]].concat());
    let solution = solve(&net, &Question::default(), &Budget::default()).unwrap();
    assert_eq!((solution.tangible, solution.vanishing), (1, 2));
    let steady = solution.steady.unwrap();
    assert_eq!(steady.tokens, [1.0, 0.0, 0.0]);
    steady.throughput.iter().zip([6.0, 6.0, 2.0, 2.0]).for_each(|(&found, n)| assert_near(found, n, 1e-12));
}

#[test]
fn gamblers_ruin_has_no_single_steady_state() {
    let net = net(&[3, 7], &[(&[0, 1], &[0, 0], rate(1.0)), (&[0, 1], &[1, 1], rate(1.0))]);
    for solution in both_ways(&net, &Question::default()) {
        assert_eq!(solution.closed_classes, 2);
        assert_near(solution.steady.unwrap().tokens[0], 3.0, 1e-9);
    }
    let until = |goal| Question { until: Some(goal), ..Question::default() };
    for passage in both_ways(&net, &until(at_least(0, 10))).map(|solution| solution.passage.unwrap()) {
        assert_near(passage.probability, 0.3, 1e-9);
        assert_eq!(passage.mean_time, f64::INFINITY);
    }
    for solution in both_ways(&net, &until(netfold_model::Formula::Atom(netfold_model::Atom::Deadlock))) {
        assert_near(solution.passage.unwrap().mean_time, 3.0 * 7.0 / 2.0, 1e-9);
    }
}

#[test]
fn a_rare_overflow_of_an_unbounded_queue_keeps_its_digits() {
    let net = net(&[0], &[(&[], &[0], rate(1.0)), (&[0], &[], rate(10.0))]);
    let question = Question { until: Some(at_least(0, 30)), ..Question::default() };
    let climbs = (1..=30).map(|level| (10f64.powi(level) - 1.0) / 9.0);
    let passage = solve(&net, &question, &Budget::default()).unwrap().passage.unwrap();
    assert_near(passage.mean_time, climbs.sum(), 1e-12);
}

#[test]
fn what_cannot_be_solved_is_named() {
    let trap =
        net(&[1, 0, 0], &[(&[0], &[1], rate(1.0)), (&[1], &[2], weight(1.0)), (&[2], &[1], weight(1.0))]);
    assert!(refusal(&trap, &Question::default()).ends_with("time stands still: `t1`, `t2`"));
    let delayed = net(&[1], &[(&[0], &[0], Timing::Delay(2.0))]);
    assert!(refusal(&delayed, &Question::default()).contains("no Markov chain"));
    // Two busy pairs of markings that hardly ever meet: the residual is tiny long before the answer is right.
    let pairs = [
        (&[0][..], &[1][..], rate(1.0)),
        (&[1], &[0], rate(1.0)),
        (&[2], &[3], rate(1.0)),
        (&[3], &[2], rate(1.0)),
    ];
    let stiff =
        net(&[1, 0, 0, 0], &[&pairs[..], &[(&[1], &[2], rate(1e-14)), (&[3], &[0], rate(9e-14))]].concat());
    let question = Question { may_eliminate: false, max_sweeps: 1000, ..Question::default() };
    assert!(refusal(&stiff, &question).contains("did not converge"));
    let steady = solve(&stiff, &Question::default(), &Budget::default()).unwrap().steady.unwrap();
    assert_near(steady.tokens[2] + steady.tokens[3], 0.1, 1e-12);
}

#[test]
fn elimination_iteration_uniformisation_and_simulation_agree_on_random_nets() {
    let (budget, solved) = (Budget::default().with_threads(1), Cell::new(0));
    for_all(200, timed_nets(Shape { places: 5, ..Shape::EXTENDED }, rates()), |net| {
        let question = Question { times: vec![0.5, 2000.0], ..Question::default() };
        let direct = match solve(&net, &question, &budget) {
            Ok(solution) => solution,
            Err(limit) => return assert!(limit.to_string().contains("loop for ever"), "{limit}"),
        };
        solved.set(solved.get() + 1);
        let iterated =
            solve(&net, &Question { may_eliminate: false, max_sweeps: 2000, ..Question::default() }, &budget);
        let steady = direct.steady.unwrap();
        if let Ok(Solution { steady: Some(other), .. }) = iterated {
            for other in [&other, &direct.transient[1]] {
                steady.tokens.iter().zip(&other.tokens).for_each(|(&a, &b)| assert_near(a, b, 1e-6));
                steady.throughput.iter().zip(&other.throughput).for_each(|(&a, &b)| assert_near(a, b, 1e-6));
            }
        }
        let plot = netfold_simulation::Plan { places: net.place_ids().collect(), times: vec![0.5] };
        let experiment = Experiment {
            runs: 1000,
            steps: None,
            time: Some(0.5),
            confidence: 0.9999999,
            plot,
            ..Experiment::default()
        };
        let report = simulate(Subject::Race(&net), &experiment, &budget).unwrap();
        for (curve, &exact) in report.course.tokens.iter().zip(&direct.transient[0].tokens) {
            let (low, high) = curve[0].interval.unwrap();
            assert!(low - 0.03 <= exact && exact <= high + 0.03, "{exact} is outside {low}..{high}");
        }
    });
    assert!(solved.get() > 80);
}
