use netfold_explicit::dive::{self, Board, Knowledge};
use netfold_model::net::Arc;
use netfold_model::{Atom, Budget, Ending, Formula, Linear, Net, Outcome, PlaceId, Semantics, TransitionId};
use netfold_tester::proptest::collection::vec;
use netfold_tester::proptest::prelude::*;
use netfold_tester::{Graph, Shape, ctl_formulas, for_all, ltl_formulas, nets};

use crate::ctl::{every, some};
use crate::ltl::{f, g, loose_nets, marked, net_of, processes};

fn all_nets() -> impl Strategy<Value = Net> {
    prop_oneof![nets(Shape::EXTENDED), loose_nets()]
}

fn singletons(net: &Net) -> Vec<Vec<TransitionId>> {
    net.transition_ids().map(|transition| vec![transition]).collect()
}

#[test]
fn ctl_agrees_with_the_full_graph() {
    let budget = Budget::default();
    for_all(800, (all_nets(), vec(ctl_formulas(), 4), any::<u64>()), |(net, formulas, seed)| {
        let Some(graph) = Graph::explore(&net, 400) else { return };
        let board = Board::new(&net);
        for formula in formulas.iter().map(|plan| plan.on(&net)) {
            let (answer, expected) = (dive::ctl(&board, &formula, seed, &budget), graph.ctl(&formula)[0]);
            assert_eq!(answer.outcome, Outcome::Verdict(expected), "{formula:?}");
            if let Formula::Exists(path) | Formula::All(path) = &formula {
                assert_eq!(answer.trace.is_some(), expected == matches!(formula, Formula::Exists(_)));
                let is_flat =
                    path.children().all(Formula::is_propositional) && !matches!(**path, Formula::Next(_));
                if let Some(trace) = answer.trace.as_ref().filter(|_| is_flat) {
                    let refuted = if expected { !(**path).clone() } else { (**path).clone() };
                    trace.refutes_ltl(&net, &refuted, &[]).unwrap();
                }
            }
            if let Some(trace) = answer.trace {
                trace.replay(&net, |_| ()).unwrap();
            }
        }
    });
}

#[test]
fn ltl_agrees_with_the_full_graph_whatever_is_known() {
    let budget = Budget::default();
    for_all(800, (all_nets(), ltl_formulas(), any::<u64>()), |(net, formula, seed)| {
        let Some(graph) = Graph::explore(&net, 150) else { return };
        let is_impossible = |target: &Formula| !graph.ctl(target).contains(&true);
        let ends_dead = graph.ctl(&every(f(Formula::Atom(Atom::Deadlock))))[0];
        let board = Board::new(&net);
        for formula in [formula.on(&net), !formula.on(&net)] {
            let expected = graph.ltl(&formula, &[]);
            for knowledge in
                [Knowledge::default(), Knowledge { ends_dead, is_impossible: Some(&is_impossible) }]
            {
                let answer = dive::ltl(&board, &formula, &knowledge, seed, &budget);
                assert_eq!(answer.outcome, Outcome::Verdict(expected), "{formula:?}");
                assert_eq!(answer.trace.is_some(), !expected);
            }
        }
    });
}

/// Nets in which each transition has a partner that undoes its moves, so that many are live.
fn lively_nets() -> impl Strategy<Value = Net> {
    let places = || vec(0..7usize, 1..3);
    (vec(0..3u64, 7), vec((places(), places(), 0..4u8), 1..6)).prop_map(|(initial, moves)| {
        let back = moves.iter().filter(|each| each.2 > 0).map(|(from, to, _)| (to.clone(), from.clone()));
        net_of(
            &initial,
            &moves.iter().map(|(from, to, _)| (from.clone(), to.clone())).chain(back).collect::<Vec<_>>(),
        )
    })
}

#[test]
fn liveness_agrees_with_its_formula() {
    let budget = Budget::default();
    let cases = (prop_oneof![all_nets(), lively_nets()], 1..5usize, any::<u64>());
    for_all(1500, cases, |(net, size, seed)| {
        let Some(graph) = Graph::explore(&net, 300) else { return };
        let groups: Vec<_> = singletons(&net).chunks(size).map(<[_]>::concat).collect();
        let revives = |group: &Vec<_>| some(f(Formula::Atom(Atom::Fireable(group.clone()))));
        let all_revive = graph.ctl(&Formula::And(groups.iter().map(revives).collect()));
        let answer = dive::liveness(&Board::new(&net), &groups, seed, &budget);
        assert_eq!(answer.outcome, Outcome::Verdict(!all_revive.contains(&false)));
        if let Some(trace) = answer.trace {
            let last = trace.replay(&net, |_| ()).unwrap();
            let last = graph.markings.iter().position(|marking| *marking == last).unwrap();
            assert!(!answer.transitions.is_empty() && !graph.ctl(&revives(&answer.transitions))[last]);
        }
    });
}

#[test]
fn constants_found_at_homes_change_no_verdict() {
    let budget = Budget::default();
    for_all(60, (lively_nets(), vec(ctl_formulas(), 6), any::<u64>()), |(core, formulas, seed)| {
        // Chains beside the net make its graph large, and leave the reduced one small.
        let places =
            |arcs: &[Arc]| arcs.iter().flat_map(|arc| vec![arc.place.index(); arc.weight as usize]).collect();
        let own = core.transitions().iter().map(|each| (places(&each.inputs), places(&each.outputs)));
        let chains = (7..12).map(|place| (vec![place], Vec::new()));
        let net = net_of(&[core.initial(), vec![1; 5]].concat(), &own.chain(chains).collect::<Vec<_>>());
        let Some(graph) = Graph::explore(&net, 1500) else { return };
        let board = Board::new(&net);
        for inner in formulas.iter().map(|plan| plan.on(&core)) {
            for formula in
                [every(g(some(f(inner.clone())))), every(g(every(f(inner.clone())))), every(g(inner))]
            {
                let answer = dive::ctl(&board, &formula, seed, &budget);
                assert_eq!(answer.outcome, Outcome::Verdict(graph.ctl(&formula)[0]), "{formula:?}");
            }
        }
    });
}

#[test]
fn one_home_stands_for_all_markings_of_a_reversible_net() {
    let net = processes(60, 5, true);
    let formula = every(g(some(f(Formula::And(vec![marked(3), marked(299)])))));
    assert_eq!(dive::ctl(&Board::new(&net), &formula, 0, &Budget::default()).outcome, Outcome::Verdict(true));
}

#[test]
fn long_sums_and_lists_follow_the_game() {
    let budget = Budget::default();
    for_all(300, (all_nets(), 0..6i128, any::<u64>()), |(net, most, seed)| {
        let Some(graph) = Graph::explore(&net, 300) else { return };
        let sum = Linear::new(net.place_ids().map(|place| (place, i64::from(place.0 % 4) - 1))).unwrap();
        let list = Formula::Atom(Atom::Fireable(net.transition_ids().filter(|t| t.0 % 3 != 0).collect()));
        let few = Formula::at_most(sum, most);
        for formula in
            [every(g(some(f(few.clone())))), every(f(Formula::And(vec![!list.clone(), few]))), some(g(list))]
        {
            let answer = dive::ctl(&Board::new(&net), &formula, seed, &budget);
            assert_eq!(answer.outcome, Outcome::Verdict(graph.ctl(&formula)[0]), "{formula:?}");
        }
    });
}

#[test]
fn a_hard_conjunct_does_not_hide_an_easy_one() {
    let net = processes(60, 5, true);
    let hard = every(g(some(Formula::Next(Box::new(Formula::Const(true))))));
    let easy = every(g(Formula::Or((0..60).map(|process| !marked(5 * process + 3)).collect())));
    let answer = dive::ctl(&Board::new(&net), &Formula::And(vec![hard, easy]), 0, &Budget::default());
    assert_eq!(answer.outcome, Outcome::Verdict(false));
    let last = answer.trace.unwrap().replay(&net, |_| ()).unwrap();
    assert!((0..60).all(|process| net.tokens(&last, PlaceId::new(5 * process + 3)) == 1));
}

#[test]
fn a_cycle_is_closed_among_many_processes() {
    let net = processes(200, 20, true);
    let formula = Formula::Or(vec![f(g(!marked(7))), f(g(!marked(3011)))]);
    let answer = dive::ltl(&Board::new(&net), &formula, &Knowledge::default(), 0, &Budget::default());
    assert!(matches!(answer.trace.unwrap().ending, Ending::Loop(_)));
}

#[test]
fn counters_outgrow_their_fields() {
    let net = net_of(&[70_000, 0], &[(vec![0], vec![1]), (vec![1], vec![0])]);
    let is_full = Formula::at_least(Linear::sum([PlaceId::new(1)]), 70_000);
    let answer = dive::ctl(&Board::new(&net), &every(g(some(f(is_full)))), 0, &Budget::default());
    assert_eq!(answer.outcome, Outcome::Verdict(true));
}

#[test]
fn stubborn_sets_prove_many_processes_live() {
    let net = processes(100, 6, true);
    let answer = dive::liveness(&Board::new(&net), &singletons(&net), 0, &Budget::default());
    assert_eq!(answer.outcome, Outcome::Verdict(true));
}
