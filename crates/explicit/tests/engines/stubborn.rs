//! Stubborn sets towards a marking. Those for LTL are tested with it.

use std::sync::Mutex;

use netfold_explicit::reach::{Task, survey_reduced};
use netfold_explicit::stubborn::Relations;
use netfold_kernel::net_system;
use netfold_model::{Answer, Atom, Budget, Formula, Linear, Net, Outcome, Query, Semantics};
use netfold_tester::{Graph, for_all, propositions};

use crate::ltl::{loose_nets, processes};

/// The answer for each target, and the number of states visited.
fn reach(net: &Net, targets: &[Formula], budget: &Budget) -> (Vec<Answer>, u64) {
    let (answers, relations) = (Mutex::new(vec![None; targets.len()]), Relations::new(net));
    let task = Task {
        queries: &targets.iter().cloned().map(Query::Reachable).collect::<Vec<_>>(),
        transition_count: net.transitions().len(),
        pumps: None,
        token_maxima: false,
        gives_up_if_unbounded: false,

        on_answer: &|at, answer| answers.lock().unwrap()[at] = Some(answer),
    };
    let visited = survey_reduced(net_system(net, budget).unwrap(), task, relations.as_ref(), budget)
        .unwrap()
        .tally
        .visited;
    (answers.into_inner().unwrap().into_iter().map(Option::unwrap).collect(), visited)
}

#[test]
fn every_goal_keeps_a_shortest_run() {
    let budget = Budget::default().with_threads(2);
    for_all(1500, (loose_nets(), propositions(), propositions()), |(net, a, b)| {
        let Some(graph) = Graph::explore(&net, 500) else { return };
        let (a, b, deadlock) = (a.on(&net), b.on(&net), Formula::Atom(Atom::Deadlock));
        // A goal that holds in one marking at most shows any run that is lost.
        let last = graph.markings.last().unwrap();
        let sums = net.place_ids().map(|place| (Linear::sum([place]), i128::from(last[place.index()])));
        let exactly = sums.flat_map(|(sum, n)| [Formula::at_most(sum.clone(), n), Formula::at_least(sum, n)]);
        let all =
            [Formula::And(vec![a.clone(), !b.clone()]), Formula::And(exactly.collect()), deadlock, !a, b];
        for targets in all.chunks(1).chain([&all[..]]) {
            for (answer, target) in reach(&net, targets, &budget).0.into_iter().zip(targets) {
                assert_eq!(answer.outcome, Outcome::Verdict(answer.trace.is_some()));
                assert_eq!(answer.trace.as_ref().map(|trace| trace.steps.len()), graph.distance_to(target));
                if let Some(trace) = answer.trace {
                    assert_eq!(net.satisfies(&trace.replay(&net, |_| ()).unwrap(), target), Ok(true));
                }
            }
        }
    });
}

#[test]
fn independent_processes_run_one_after_another() {
    let (answers, visited) =
        reach(&processes(50, 3, false), &[Formula::Atom(Atom::Deadlock)], &Budget::default());
    assert_eq!((&answers[0].outcome, visited), (&Outcome::Verdict(true), 101));
}
