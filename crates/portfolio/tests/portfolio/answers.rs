//! Whichever technique wins, on whichever reduced net, the answer is the reference's and its run replays.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use netfold_model::{Answer, Atom, Budget, Ending, Extent, Formula, Global, Net, Outcome, Query, Semantics};
use netfold_portfolio::{Case, Interest, Question, Scheduler, Setting};
use netfold_tester::{Graph, Shape, ctl_formulas, for_all, ltl_formulas, nets, propositions, sums};

fn solve(net: &Arc<Net>, queries: &[Query], threads: usize, first_look: bool) -> Vec<Answer> {
    let questions: Vec<_> = queries
        .iter()
        .map(|query| Question { query: query.clone(), interest: Interest::default() })
        .collect();
    let answers = Mutex::new(vec![None; queries.len()]);
    let report = |at: usize, answer| assert!(answers.lock().unwrap()[at].replace(answer).is_none());
    let (scheduler, budget) = (&Scheduler::new(threads), &Budget::default().with_threads(threads));
    let setting = Setting { scheduler, budget, with_runs: true, stubborn_sets: true, first_look, seed: 1 };
    Case { net, questions: &questions, report: &report, setting, importance: 1.0, is_searched: false }
        .solve();
    answers.into_inner().unwrap().into_iter().map(Option::unwrap).collect()
}

fn expected(graph: &Graph<Net>, query: &Query) -> Outcome {
    let net = graph.model;
    let fireable = |t| Formula::Atom(Atom::Fireable(vec![t]));
    Outcome::Verdict(match query {
        Query::Reachable(target) => graph.distance_to(target).is_some(),
        Query::Invariant(body) => graph.distance_to(&!body.clone()).is_none(),
        Query::Bound(sum) => return Outcome::Bound(Extent::Finite(graph.bound(sum))),
        Query::Ctl(formula) => graph.ctl(formula)[0],
        Query::Ltl(formula) => graph.ltl(formula, &[]),
        Query::Global(Global::Bounded) => true,
        Query::Global(Global::Safe) => graph.markings.iter().flatten().all(|&tokens| tokens <= 1),
        Query::Global(Global::QuasiLive) => {
            net.transition_ids().all(|t| graph.distance_to(&fireable(t)).is_some())
        }
        Query::Global(Global::StablePlace) => net
            .place_ids()
            .any(|place| graph.markings.iter().all(|marking| marking[place.index()] == net[place].initial)),
        Query::Global(Global::Live) => net.transition_ids().all(|t| {
            !graph.ctl(&Formula::Exists(Formula::Finally(fireable(t).into()).into())).contains(&false)
        }),
        other => panic!("{other:?} is not asked"),
    })
}

fn assert_shown(net: &Net, query: &Query, answer: &Answer) {
    let Some(trace) = &answer.trace else {
        return assert!(
            query.target().is_none_or(|target| answer.outcome != Outcome::Verdict(target.1)),
            "no run"
        );
    };
    let last = trace.replay(net, |_| ()).unwrap();
    match query {
        Query::Bound(sum) => {
            assert_eq!(answer.outcome, Outcome::Bound(Extent::Finite(sum.value(|p| last[p.index()]))))
        }
        Query::Ltl(formula) if answer.outcome == Outcome::Verdict(false) && trace.ending != Ending::Stop => {
            trace.refutes_ltl(net, formula, &[]).unwrap();
        }
        _ => assert!(query.target().is_none_or(|target| net.satisfies(&last, &target.0) == Ok(true))),
    }
}

#[test]
fn answers_are_the_reference_s_and_their_runs_replay() {
    let winners = Mutex::new(BTreeSet::new());
    let sparse = Shape { places: 12, transitions: 12, tokens: 1, weight: 1, ..Shape::PLAIN };
    for shape in [Shape::EXTENDED, sparse] {
        let formulas = (
            [propositions(), propositions()],
            sums(),
            [ctl_formulas(), ctl_formulas()],
            [ltl_formulas(), ltl_formulas()],
        );
        for_all(
            120,
            (nets(shape), formulas, 1..3usize, 0..4),
            |(net, ([target, body], sum, ctl, ltl), threads, look)| {
                let net = Arc::new(net);
                let Some(graph) = Graph::explore(&*net, 400) else { return };
                let mut queries = vec![
                    Query::Reachable(target.on(&*net)),
                    Query::Invariant(body.on(&*net)),
                    Query::Bound(sum.on(&*net)),
                ];
                queries.extend(ctl.map(|formula| Query::Ctl(formula.on(&*net))));
                queries.extend(ltl.map(|formula| Query::Ltl(formula.on(&*net))));
                queries.extend(
                    [Global::Bounded, Global::Safe, Global::QuasiLive, Global::StablePlace, Global::Live]
                        .map(Query::Global),
                );
                for (query, answer) in queries.iter().zip(solve(&net, &queries, threads, look == 0)) {
                    assert_eq!(answer.outcome, expected(&graph, query), "{query:?}: {answer:?}");
                    assert_shown(&net, query, &answer);
                    for &named in &answer.transitions {
                        let firing = Formula::Atom(Atom::Fireable(vec![named]));
                        let hopes = graph.ctl(&Formula::Exists(Formula::Finally(firing.into()).into()));
                        assert!(if *query == Query::Global(Global::Live) {
                            hopes.contains(&false)
                        } else {
                            !hopes[0]
                        });
                    }
                    for &named in &answer.places {
                        assert!(
                            graph.markings.iter().all(|marking| marking[named.index()] == net[named].initial)
                        );
                    }
                    winners.lock().unwrap().insert(answer.engine);
                }
            },
        );
    }
    assert!(winners.lock().unwrap().is_superset(&["walk", "dive", "simplification", "reduction"].into()));
}

#[test]
fn counts_are_the_reference_s() {
    for_all(100, (nets(Shape::EXTENDED), 1..3usize), |(net, threads)| {
        let Some(graph) = Graph::explore(&net, 1000) else { return };
        let claim = netfold_portfolio::Claim::new(1.0, vec![Interest::default()]);
        let census =
            netfold_portfolio::count(&net, true, &Scheduler::new(threads), &claim, &Budget::default())
                .unwrap();
        assert_eq!(
            (census.states, census.dead_states),
            (graph.markings.len().into(), Some(graph.dead_count().into()))
        );
    });
}
