//! The breadth-first search against the reference graph.

use std::sync::Mutex;

use netfold_explicit::reach::{Coverage, Survey, Task, find_pump, survey};
use netfold_kernel::net_system;
use netfold_model::net::ArcKind;
use netfold_model::{
    Answer, Budget, Ending, Extent, Global, Limit, Linear, Net, NetBuilder, Outcome, Query, Semantics,
};
use netfold_tester::proptest::collection::vec;
use netfold_tester::{Graph, Shape, for_all, nets, propositions, sums};

const BOUNDED: Query = Query::Global(Global::Bounded);

fn ask(net: &Net, queries: &[Query], budget: &Budget) -> (Vec<Answer>, Survey) {
    let answers = Mutex::new(vec![None; queries.len()]);
    let task = Task {
        queries,
        transition_count: net.transitions().len(),
        pumps: Some(&|run, sum, effort| find_pump(net, run, sum, effort)),
        token_maxima: true,
        gives_up_if_unbounded: false,
        on_answer: &|index, answer| assert!(answers.lock().unwrap()[index].replace(answer).is_none()),
    };
    let survey = survey(net_system(net, &Budget::default()).unwrap(), task, budget).unwrap();
    (answers.into_inner().unwrap().into_iter().map(Option::unwrap).collect(), survey)
}

#[test]
fn answers_counts_and_trace_lengths_are_the_reference_s() {
    let shape = Shape { growing: true, tokens: 4, ..Shape::EXTENDED };
    for_all(
        1200,
        (nets(shape), vec(propositions(), 3), sums(), 1..4usize),
        |(net, targets, sum, threads)| {
            let Some(graph) = Graph::explore(&net, 2000) else { return };
            let (sum, targets) = (sum.on(&net), targets.iter().map(|plan| plan.on(&net)).collect::<Vec<_>>());
            let mut queries: Vec<_> = [Global::Bounded, Global::Safe, Global::QuasiLive, Global::StablePlace]
                .map(Query::Global)
                .into();
            queries.push(Query::Bound(sum.clone()));
            queries.extend(targets.iter().cloned().map(Query::Reachable));
            let (answers, survey) = ask(&net, &queries, &Budget::default().with_threads(threads));

            assert_eq!(survey.coverage, Ok(Coverage::Complete));
            let counts = [
                survey.search.space().count(),
                survey.tally.visited,
                survey.tally.edges,
                survey.tally.dead_states,
            ];
            let states = graph.markings.len();
            assert_eq!(
                counts,
                [states, states, graph.edge_count(), graph.dead_count()].map(|count| count as u64)
            );
            let most = *graph.markings.iter().flatten().max().unwrap();
            assert_eq!(survey.tally.most_on_a_place, most);
            assert_eq!(survey.tally.most_in_a_marking as i128, graph.bound(&Linear::sum(net.place_ids())));

            let dead: Vec<_> = net
                .transition_ids()
                .filter(|&t| graph.markings.iter().all(|m| !net.can_fire(m, t)))
                .collect();
            let is_stable =
                |place| graph.markings.iter().all(|marking| net.tokens(marking, place) == net[place].initial);
            for (answer, verdict) in
                answers.iter().zip([true, most <= 1, dead.is_empty(), net.place_ids().any(is_stable)])
            {
                assert_eq!(answer.outcome, Outcome::Verdict(verdict));
            }
            assert_eq!(answers[2].transitions, dead);
            assert_eq!(answers[4].outcome, Outcome::Bound(Extent::Finite(graph.bound(&sum))));
            for (answer, target) in answers[5..].iter().zip(&targets) {
                assert_eq!(answer.outcome, Outcome::Verdict(answer.trace.is_some()));
                assert_eq!(answer.trace.as_ref().map(|trace| trace.steps.len()), graph.distance_to(target));
                if let Some(trace) = &answer.trace {
                    assert_eq!(net.satisfies(&trace.replay(&net, |_| ()).unwrap(), target), Ok(true));
                }
            }
        },
    );
}

#[test]
fn every_unbounded_plain_net_is_found_out() {
    for_all(400, nets(Shape { growing: true, tokens: 2, ..Shape::PLAIN }), |net| {
        let (answers, _) = ask(&net, &[BOUNDED], &Budget::default());
        match &answers[0].trace {
            None => assert_eq!(answers[0].outcome, Outcome::Verdict(true)),
            Some(trace) => {
                let Ending::Pump(from) = trace.ending else { panic!("no pump") };
                let mut marking = trace.replay(&net, |_| ()).unwrap();
                for step in trace.steps[from..].iter().cycle().take(200) {
                    net.fire(&mut marking, step).unwrap();
                }
            }
        }
    });
}

#[test]
fn a_pump_of_an_extended_net_really_repeats() {
    for_all(600, nets(Shape { growing: true, ..Shape::EXTENDED }), |net| {
        let mut marking = net.initial();
        let walk = (0..30).map_while(|turn| {
            let steps = net.steps(&marking);
            let step = steps.get(turn / 5 % steps.len().max(1))?.clone();
            net.fire(&mut marking, &step).ok().map(|()| step)
        });
        if let Some(pump) = find_pump(&net, &walk.collect(), None, 10_000) {
            let Ending::Pump(from) = pump.ending else { panic!("no pump") };
            let mut marking = pump.replay(&net, |_| ()).unwrap();
            for step in pump.steps[from..].iter().cycle().take(300) {
                net.fire(&mut marking, step).unwrap();
            }
        }
    });
}

/// Independent counters, each with `tokens + 1` values.
fn counters(count: usize, tokens: u64) -> Net {
    let mut builder = NetBuilder::new("counters");
    for at in 0..count {
        let (from, to) = (builder.place(format!("a{at}"), tokens), builder.place(format!("b{at}"), 0));
        let step = builder.transition(format!("t{at}"));
        builder.arc(ArcKind::Input, from, step, 1);
        builder.arc(ArcKind::Output, to, step, 1);
    }
    builder.build().unwrap()
}

#[test]
fn counts_do_not_depend_on_the_threads() {
    for (net, states) in
        [(counters(17, 1), 1 << 17), (counters(3, 59), 216_000), (counters(1, 49_999), 50_000)]
    {
        for threads in [1, 2, 5] {
            let (_, survey) = ask(&net, &[BOUNDED], &Budget::default().with_threads(threads));
            assert_eq!(
                (survey.search.space().count(), survey.tally.visited, survey.tally.dead_states),
                (states, states, 1)
            );
        }
    }
}

#[test]
fn a_search_that_is_cut_short_gives_no_verdict() {
    let cancelled = Budget::default();
    cancelled.cancel();
    for (budget, limit) in [(cancelled, Limit::Cancelled), (Budget::default().with_memory(1), Limit::Memory)]
    {
        let (answers, _) = ask(&counters(40, 1), &[BOUNDED], &budget);
        assert_eq!(answers[0].outcome, Outcome::Unknown(limit));
    }
}
