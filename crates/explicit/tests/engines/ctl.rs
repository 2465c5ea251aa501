use std::sync::Mutex;

use netfold_explicit::ctl;
use netfold_kernel::net_system;
use netfold_model::{Answer, Atom, Budget, Ending, Formula, Net, Outcome};
use netfold_tester::proptest::collection::vec;
use netfold_tester::{Graph, Shape, ctl_formulas, for_all, nets};

use crate::ltl::{f, g, loose_nets, marked, net_of, processes};

pub fn some(path: Formula) -> Formula {
    Formula::Exists(Box::new(path))
}

pub fn every(path: Formula) -> Formula {
    Formula::All(Box::new(path))
}

fn check(net: &Net, formulas: &[Formula], budget: &Budget) -> Vec<Answer> {
    let answers = Mutex::new(vec![None; formulas.len()]);
    let keep = |at: usize, answer| assert!(answers.lock().unwrap()[at].replace(answer).is_none());
    let formulas: Vec<_> = formulas.iter().collect();
    ctl::check(net_system(net, budget).unwrap(), &formulas, budget, &keep);
    answers.into_inner().unwrap().into_iter().map(Option::unwrap).collect()
}

fn liveness(net: &Net, budget: &Budget) -> Answer {
    ctl::liveness(net_system(net, budget).unwrap(), net.transitions().len(), budget)
}

fn assert_agrees(net: &Net, formulas: &[Formula], states: usize, budget: &Budget) {
    let Some(graph) = Graph::explore(net, states) else { return };
    for (formula, answer) in formulas.iter().zip(check(net, formulas, budget)) {
        let expected = graph.ctl(formula)[0];
        assert_eq!(answer.outcome, Outcome::Verdict(expected), "{formula:?}");
        if let Formula::Exists(_) | Formula::All(_) = formula {
            let is_shown_by_a_path = expected == matches!(formula, Formula::Exists(_));
            assert_eq!(answer.trace.is_some(), is_shown_by_a_path, "{formula:?}");
        }
        if let Some(trace) = answer.trace {
            trace.replay(net, |_| ()).unwrap();
        }
    }
}

#[test]
fn ctl_agrees_with_the_full_graph() {
    let budget = Budget::default().with_threads(2);
    for_all(400, (nets(Shape::EXTENDED), vec(ctl_formulas(), 1..6)), |(net, formulas)| {
        assert_agrees(&net, &formulas.iter().map(|plan| plan.on(&net)).collect::<Vec<_>>(), 500, &budget);
    });
}

#[test]
fn ctl_agrees_where_early_rounds_see_only_a_part() {
    let net = processes(8, 3, false);
    for_all(3, vec(ctl_formulas(), 25), |formulas| {
        let formulas: Vec<_> = formulas.iter().map(|plan| plan.on(&net)).collect();
        assert_agrees(&net, &formulas, usize::MAX, &Budget::default().with_threads(2));
    });
}

#[test]
fn a_path_goes_on_through_nested_operators() {
    let net =
        net_of(&[1, 0, 0], &[(vec![0], vec![1]), (vec![1], vec![0]), (vec![1], vec![2]), (vec![2], vec![2])]);
    let answer = check(&net, &[every(g(every(f(!marked(2)))))], &Budget::default()).remove(0);
    let trace = answer.trace.unwrap();
    assert_eq!(
        (answer.outcome, trace.steps.len(), trace.ending),
        (Outcome::Verdict(false), 3, Ending::Loop(2))
    );
}

#[test]
fn unbounded_nets_are_decided_by_a_finite_part() {
    let net = net_of(&[1, 0, 0], &[(vec![0], vec![0, 2]), (vec![0], vec![1])]);
    let answers =
        check(&net, &[every(g(some(f(marked(0))))), some(f(every(g(marked(1)))))], &Budget::default());
    assert_eq!(
        answers.iter().map(|a| a.outcome.clone()).collect::<Vec<_>>(),
        [false, true].map(Outcome::Verdict)
    );
    assert_eq!(liveness(&net, &Budget::default()).outcome, Outcome::Verdict(false));
}

#[test]
fn liveness_agrees_with_its_formula() {
    let budget = Budget::default();
    for_all(400, loose_nets(), |net| {
        let Some(graph) = Graph::explore(&net, 300) else { return };
        let revives = net.transition_ids().map(|t| some(f(Formula::Atom(Atom::Fireable(vec![t])))));
        let all_revive = graph.ctl(&Formula::And(revives.collect()));
        let answer = liveness(&net, &budget);
        assert_eq!(answer.outcome, Outcome::Verdict(!all_revive.contains(&false)));
        if let Some(trace) = answer.trace {
            let last = trace.replay(&net, |_| ()).unwrap();
            assert!(!all_revive[graph.markings.iter().position(|marking| *marking == last).unwrap()]);
        }
    });
    assert_eq!(liveness(&processes(5, 6, true), &budget).outcome, Outcome::Verdict(true));
}
