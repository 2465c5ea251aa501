//! The symbolic engine against the reference graph. In this build garbage is collected all the time, and runs
//! are soon walked back.

use std::sync::Mutex;

use dashu_int::UBig;
use netfold_model::net::ArcKind;
use netfold_model::{
    Atom, Budget, Ending, Extent, Formula, Global, Limit, Linear, Net, NetBuilder, Outcome, Query, Semantics,
    Trace,
};
use netfold_tester::{Graph, Shape, ctl_formulas, for_all, nets, propositions, sums};

use crate::reachable::Reachable;
use crate::{Census, Diagram, order, orders};

fn diagram(net: &Net) -> Result<Diagram<'_>, Limit> {
    Diagram::new(net, &orders(net, &Budget::default())?[0], &Budget::default())
}

fn count(net: &Net, with_dead_states: bool) -> Result<Census, Limit> {
    let merged = netfold_structure::Agglomeration::new(net, &Budget::default())?;
    diagram(merged.as_ref().map_or(net, |merged| &merged.net))?.count(net, merged.as_ref(), with_dead_states)
}

fn check(
    net: &Net,
    queries: &[Query],
    on_answer: &dyn Fn(usize, netfold_model::Answer),
) -> Result<(), Limit> {
    diagram(net)?.check(queries, &|_| true, true, &Budget::default(), on_answer)
}

const SHAPES: [Shape; 4] = [
    Shape::PLAIN,
    Shape { growing: true, ..Shape::EXTENDED },
    Shape { places: 12, transitions: 14, tokens: 1, weight: 1, ..Shape::PLAIN },
    Shape { places: 10, transitions: 12, tokens: 1, weight: 1, ..Shape::EXTENDED },
];

#[test]
fn counts_are_the_reference_s() {
    for shape in SHAPES {
        for_all(300, nets(shape), |net| {
            let Some(graph) = Graph::explore(&net, 1500) else { return };
            let expected = Census {
                states: graph.markings.len().into(),
                edges: graph.edge_count().into(),
                dead_states: Some(graph.dead_count().into()),
                most_on_a_place: *graph.markings.iter().flatten().max().unwrap(),
                most_in_a_marking: graph.bound(&Linear::sum(net.place_ids())) as u128,
            };
            assert_eq!(count(&net, true), Ok(expected));
        });
    }
}

#[test]
fn every_order_gives_the_same_markings() {
    for shape in SHAPES {
        for_all(100, nets(shape), |net| {
            let Some(graph) = Graph::explore(&net, 500) else { return };
            for variables in order::candidates(&net, &Budget::default()).unwrap() {
                let Reachable { mut forest, all, .. } =
                    Reachable::new(&net, variables, &Budget::default()).unwrap();
                let sizes = forest.fold(all, 1, |_, arcs| arcs.map(|arc| arc.1).sum::<usize>()).unwrap();
                assert_eq!(sizes[&all], graph.markings.len());
            }
        });
    }
}

#[test]
fn answers_are_the_reference_s_and_their_runs_replay() {
    for shape in SHAPES {
        for_all(250, (nets(shape), propositions(), sums(), ctl_formulas()), |(net, target, sum, ctl)| {
            let Some(graph) = Graph::explore(&net, 600) else { return };
            let (target, sum, ctl) = (target.on(&net), sum.on(&net), ctl.on(&net));
            let can_still_fire =
                |t| Formula::Exists(Formula::Finally(Formula::Atom(Atom::Fireable(vec![t])).into()).into());
            let hopes: Vec<_> = net.transition_ids().map(|t| graph.ctl(&can_still_fire(t))).collect();
            let is_stable =
                |place| graph.markings.iter().all(|marking| net.tokens(marking, place) == net[place].initial);
            let cases = [
                (Query::Reachable(target.clone()), Outcome::Verdict(graph.distance_to(&target).is_some())),
                (Query::Bound(sum.clone()), Outcome::Bound(Extent::Finite(graph.bound(&sum)))),
                (Query::Ctl(ctl.clone()), Outcome::Verdict(graph.ctl(&ctl)[0])),
                (
                    Query::Global(Global::Safe),
                    Outcome::Verdict(graph.markings.iter().flatten().all(|&tokens| tokens <= 1)),
                ),
                (Query::Global(Global::StablePlace), Outcome::Verdict(net.place_ids().any(is_stable))),
                (Query::Global(Global::QuasiLive), Outcome::Verdict(hopes.iter().all(|hope| hope[0]))),
                (Query::Global(Global::Live), Outcome::Verdict(hopes.iter().flatten().all(|&hope| hope))),
            ];
            let (queries, answers): (Vec<_>, _) =
                (cases.iter().map(|case| case.0.clone()).collect(), Mutex::new(Vec::new()));
            check(&net, &queries, &|at, answer| answers.lock().unwrap().push((at, answer))).unwrap();
            let answers = answers.into_inner().unwrap();
            assert_eq!(answers.len(), cases.len());
            for (at, answer) in answers {
                assert_eq!(answer.outcome, cases[at].1, "{:?}", cases[at].0);
                match (at, answer.trace.map(|trace| trace.replay(&net, |_| ()).unwrap())) {
                    (0, last) => assert_eq!(
                        last.is_some_and(|last| net.satisfies(&last, &target) == Ok(true)),
                        answer.outcome == Outcome::Verdict(true)
                    ),
                    (1, last) => assert_eq!(
                        sum.value(|place| last.as_ref().unwrap()[place.index()]),
                        graph.bound(&sum)
                    ),
                    _ => {}
                }
            }
        });
    }
}

#[test]
fn a_path_shows_each_e_that_holds_and_each_a_that_fails() {
    for shape in SHAPES {
        for_all(400, (nets(shape), ctl_formulas()), |(net, ctl)| {
            let Some(graph) = Graph::explore(&net, 600) else { return };
            let mut formulas = vec![ctl.on(&net)];
            while let Some(formula) = formulas.pop() {
                formulas.extend(formula.children().cloned());
                let (Formula::Exists(path) | Formula::All(path)) = &formula else { continue };
                let holds = graph.ctl(&formula)[0];
                let query = [Query::Ctl(formula.clone())];
                check(&net, &query, &|_, answer| {
                    assert_eq!(answer.outcome, Outcome::Verdict(holds));
                    assert_eq!(answer.trace.is_some(), holds == matches!(formula, Formula::Exists(_)));
                    assert!(answer.trace.is_none_or(|run| shows(&graph, &run, path, holds)), "{formula:?}");
                })
                .unwrap();
            }
        });
    }
}

/// Whether a run gives a temporal operator the value `holds`.
fn shows(graph: &Graph<Net>, run: &Trace, path: &Formula, holds: bool) -> bool {
    let mut states = Vec::new();
    let visit = |marking: &_| states.extend(graph.markings.iter().position(|other| other == marking));
    run.replay(graph.model, visit).unwrap();
    let along = |part| {
        let values = graph.ctl(part);
        states.iter().map(|&state| values[state] == holds).collect::<Vec<_>>()
    };
    let sets: Vec<_> = path.children().map(along).collect();
    let lasts = |set: &[bool]| run.ending != Ending::Stop && !set.contains(&false);
    let until =
        |a: &[bool], b: &dyn Fn(usize) -> bool| (0..a.len()).any(|at| b(at) && !a[..at].contains(&false));
    match path {
        Formula::Next(_) => sets[0][1],
        Formula::Until(..) if holds => until(&sets[0], &|at| sets[1][at]),
        Formula::Until(..) => lasts(&sets[1]) || until(&sets[1], &|at| sets[0][at] && sets[1][at]),
        _ if matches!(path, Formula::Finally(_)) == holds => sets[0].contains(&true),
        _ => lasts(&sets[0]),
    }
}

/// Philosophers who take either fork first: 3^n markings, two of them dead.
fn philosophers(count: usize) -> Net {
    let mut builder = NetBuilder::new("philosophers");
    let kinds = [("think", 1), ("fork", 1), ("left", 0), ("right", 0), ("eat", 0)];
    let [think, fork, left, right, eat] = kinds.map(|(kind, tokens)| {
        (0..count).map(|at| builder.place(format!("{kind}{at}"), tokens)).collect::<Vec<_>>()
    });
    for at in 0..count {
        let (own, next) = (fork[at], fork[(at + 1) % count]);
        let steps: [(&[_], &[_]); 5] = [
            (&[think[at], own], &[left[at]]),
            (&[think[at], next], &[right[at]]),
            (&[left[at], next], &[eat[at]]),
            (&[right[at], own], &[eat[at]]),
            (&[eat[at]], &[think[at], own, next]),
        ];
        for (step, (inputs, outputs)) in steps.into_iter().enumerate() {
            let transition = builder.transition(format!("t{at}_{step}"));
            inputs.iter().for_each(|&place| builder.arc(ArcKind::Input, place, transition, 1));
            outputs.iter().for_each(|&place| builder.arc(ArcKind::Output, place, transition, 1));
        }
    }
    builder.build().unwrap()
}

#[test]
fn counts_pass_machine_words() {
    let census = count(&philosophers(100), true).unwrap();
    assert_eq!((census.states, census.dead_states), (UBig::from(3u8).pow(100), Some(2u8.into())));
}

#[test]
fn an_unbounded_net_ends_at_a_limit() {
    let mut builder = NetBuilder::new("flood");
    let (sea, pour) = (builder.place("sea", 0), builder.transition("pour"));
    builder.arc(ArcKind::Output, sea, pour, 1 << 22);
    assert!(matches!(count(&builder.build().unwrap(), false), Err(Limit::Other(_))));
}
