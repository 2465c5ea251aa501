use std::cell::RefCell;
use std::collections::HashMap;

use netfold_model::net::ArcKind;
use netfold_model::{
    Atom, Formula, Linear, Net, NetBuilder, Query, Semantics, Trace, TransitionId, find_pump,
};
use netfold_structure::Effort;
use netfold_structure::prover::{Attempt, Candidate, Prover, Technique, rewrite};
use netfold_tester::proptest::collection::vec;
use netfold_tester::proptest::prelude::*;
use netfold_tester::{Graph, Shape, ctl_formulas, for_all, ltl_formulas, nets, propositions, sums};

use crate::rewrite::verdict;

fn all_shapes() -> impl Strategy<Value = Net> {
    prop_oneof![
        nets(Shape::EXTENDED),
        nets(Shape { growing: true, weight: 3, ..Shape::EXTENDED }),
        nets(Shape { places: 12, transitions: 16, tokens: 1, weight: 1, ..Shape::EXTENDED }),
        nets(Shape { tokens: 5, weight: 4, ..Shape::PLAIN }),
    ]
}

fn effort() -> Effort<'static> {
    Effort::of(1 << 22)
}

#[derive(Debug, Default)]
struct Tally(RefCell<HashMap<String, u32>>);

impl Tally {
    fn count(&self, what: impl std::fmt::Debug) {
        *self.0.borrow_mut().entry(format!("{what:?}")).or_default() += 1;
    }

    fn of(&self, what: impl std::fmt::Debug) -> u32 {
        self.0.borrow().get(&format!("{what:?}")).copied().unwrap_or(0)
    }
}

fn fireable(transition: TransitionId) -> Formula {
    Formula::Atom(Atom::Fireable(vec![transition]))
}

#[test]
fn what_is_refuted_is_unreachable() {
    let tally = Tally::default();
    for_all(2500, (all_shapes(), vec(propositions(), 6)), |(net, plans)| {
        let Some(graph) = Graph::explore(&net, 300) else { return };
        let (mut prover, parts) = (Prover::new(&net), Vec::from_iter(plans.iter().map(|plan| plan.on(&net))));
        let together = parts.chunks(2).map(|both| Formula::And(both.to_vec()));
        for target in together.chain(parts.clone()).chain([Formula::Atom(Atom::Deadlock)]).cycle().take(20) {
            let is_reachable = graph.distance_to(&target).is_some();
            match prover.refute(&target, &mut effort()) {
                Ok(Attempt::Refuted(technique)) => {
                    assert!(!is_reachable, "{technique:?} {target:?}");
                    tally.count(technique);
                }
                _ if is_reachable => {}
                _ => tally.count("missed"),
            }
        }
    });
    let techniques = [
        Technique::Equation,
        Technique::Traps,
        Technique::Causality,
        Technique::Induction,
        Technique::Backward,
    ];
    assert!(techniques.iter().all(|technique| tally.of(technique) > 0), "{tally:?}");
    assert!(tally.of(Technique::Invariants) > 10 * tally.of("missed"), "{tally:?}");
}

#[test]
fn backward_search_refutes_or_gives_a_run() {
    let tally = Tally::default();
    for_all(2500, (all_shapes(), vec(propositions(), 2)), |(net, plans)| {
        let Some(graph) = Graph::explore(&net, 300) else { return };
        let target = Formula::And(plans.iter().map(|plan| plan.on(&net)).collect());
        match Prover::new(&net).search_backwards(&target, &mut effort()) {
            Ok(Attempt::Refuted(_)) => {
                assert_eq!(graph.distance_to(&target), None);
                tally.count("refuted");
            }
            Ok(Attempt::Candidate(Candidate { run: Some(run), .. })) => {
                let follow = |state: usize, &step| {
                    graph.edges[state].iter().find(|e| e.0.transition == step).unwrap().1
                };
                assert!(graph.ctl(&target)[run.iter().fold(0, follow)]);
                tally.count(if run.is_empty() { "initial" } else { "run" });
            }
            attempt => {
                assert!(attempt.is_err() || net.features().priorities || net.features().resets);
                tally.count("missed");
            }
        }
    });
    assert!(tally.of("run").min(tally.of("refuted")) > 5 * tally.of("missed"), "{tally:?}");
}

#[test]
fn termination_and_boundedness_hold() {
    let tally = Tally::default();
    for_all(1500, all_shapes(), |net| {
        let (graph, mut prover) = (Graph::explore(&net, 400), Prover::new(&net));
        let is_bounded = prover.prove_bounded(&mut effort()).unwrap();
        let Some(graph) = graph else {
            let (mut marking, mut run) = (net.initial(), Trace::default());
            while let steps @ [_, ..] = &net.steps(&marking)[..]
                && run.steps.len() < 60
            {
                run.steps.push(steps[run.steps.len() % steps.len()].clone());
                net.fire(&mut marking, run.steps.last().unwrap()).unwrap();
            }
            let is_pumped = find_pump(&net, &run, None, 10_000).is_some();
            tally.count(("pumped", is_pumped));
            return assert!(!(is_bounded && is_pumped));
        };
        tally.count(is_bounded);
        let ends =
            graph.ctl(&Formula::All(Box::new(Formula::Finally(Box::new(Formula::Atom(Atom::Deadlock))))))[0];
        let is_proved = prover.always_ends(&mut effort()).unwrap();
        assert!(ends || !is_proved);
        tally.count((ends, is_proved));
    });
    assert!(tally.of(true) > 10 * tally.of(false), "{tally:?}");
    assert!(tally.of(("pumped", true)) > 10, "{tally:?}");
    assert!(tally.of((true, true)) > 4 * tally.of((true, false)), "{tally:?}");
}

#[test]
fn running_out_of_effort_spoils_nothing() {
    for_all(1000, (all_shapes(), vec((propositions(), 0..6000u64), 8)), |(net, questions)| {
        let Some(graph) = Graph::explore(&net, 200) else { return };
        let mut prover = Prover::new(&net);
        for (plan, steps) in questions {
            let target = plan.on(&net);
            let is_refuted =
                matches!(prover.refute(&target, &mut Effort::of(steps)), Ok(Attempt::Refuted(_)));
            assert!(!is_refuted || graph.distance_to(&target).is_none());
        }
    });
}

#[test]
fn bounds_hold_and_are_mostly_tight() {
    let tally = Tally::default();
    for_all(1500, (all_shapes(), sums(), 1..4usize), |(mut net, sum, unit_size)| {
        net.units = Vec::from_iter(net.place_ids()).chunks(unit_size).map(<[_]>::to_vec).collect();
        let Some(graph) = Graph::explore(&net, 300) else { return };
        let (sum, mut prover) = (sum.on(&net), Prover::new(&net));
        let ceiling = prover.upper_bound(&sum, sum.value(|place| net[place].initial), &mut effort()).unwrap();
        assert!(ceiling.proved.is_none_or(|proved| proved.0 >= graph.bound(&sum)));
        tally.count(ceiling.proved.is_some_and(|proved| proved.0 == graph.bound(&sum)));
        let is_safe = graph.markings.iter().flatten().all(|&tokens| tokens <= 1);
        let is_proved = prover.prove_safe(&mut effort()).unwrap();
        assert!(is_safe || !is_proved);
        tally.count((is_safe, is_proved));
        let ranges = prover.ranges(&mut effort()).unwrap();
        for (range, &tokens) in graph.markings.iter().flat_map(|marking| ranges.iter().zip(marking)) {
            assert!(range.least <= tokens && range.most.is_none_or(|most| tokens <= most));
        }
    });
    assert!(tally.of(true) > 10 * tally.of(false), "{tally:?}");
    assert!(tally.of((true, true)) > 10 * tally.of((true, false)), "{tally:?}");
}

#[test]
fn dead_transitions_never_fire_and_liveness_is_right() {
    let tally = Tally::default();
    let small = nets(Shape { places: 3, transitions: 4, weight: 1, ..Shape::PLAIN });
    for_all(2000, prop_oneof![all_shapes(), small], |net| {
        let Some(graph) = Graph::explore(&net, 200) else { return };
        let (mut prover, all) = (Prover::new(&net), Vec::from_iter(net.transition_ids()));
        let can_fire = |t| graph.ctl(&Formula::Exists(Box::new(Formula::Finally(Box::new(fireable(t))))));
        if let Some((is_live, technique)) = prover.liveness(&mut effort()).unwrap() {
            assert_eq!(is_live, all.iter().all(|&transition| !can_fire(transition).contains(&false)));
            tally.count(technique);
        }
        let dead = prover.dead_transitions(&all, &mut effort());
        for transition in all {
            assert!(!(dead.contains(&transition) && can_fire(transition)[0]));
            tally.count((can_fire(transition)[0], dead.contains(&transition)));
        }
    });
    assert!(tally.of((false, true)) > 10 * tally.of((false, false)), "{tally:?}");
    assert!(tally.of(Technique::Repetition) > 50 && tally.of(Technique::Siphons) > 50, "{tally:?}");
}

#[test]
fn simplifying_keeps_verdicts() {
    let tally = Tally::default();
    for_all(
        2000,
        (all_shapes(), ctl_formulas(), ltl_formulas(), any::<bool>()),
        |(net, ctl, ltl, is_ctl)| {
            let Some(graph) = Graph::explore(&net, 60) else { return };
            let query = if is_ctl { Query::Ctl(ctl.on(&net)) } else { Query::Ltl(ltl.on(&net)) };
            let (mut prover, expected) = (Prover::new(&net), verdict(&graph, &query));
            let shorter = prover.shorten(&query, &mut effort());
            assert_eq!(verdict(&graph, &shorter), expected, "{shorter:?}");
            tally.count(("shorter", shorter != rewrite(&query, &net, |_| None)));
            let simpler = rewrite(&query, &net, |part| prover.constant(part, &mut effort()).ok().flatten());
            let simpler = prover.shorten(&simpler, &mut effort());
            assert_eq!(verdict(&graph, &simpler), expected, "{simpler:?}");
            tally.count(matches!(simpler, Query::Ctl(Formula::Const(_))));
        },
    );
    assert!(tally.of(true) > tally.of(false) && tally.of(("shorter", true)) > 200, "{tally:?}");
}

#[test]
fn a_prover_can_move_to_another_thread() {
    let net = Net::default();
    let mut prover = Prover::new(&net);
    let attempt = std::thread::scope(|scope| {
        scope.spawn(move || prover.refute(&!Formula::Atom(Atom::Deadlock), &mut effort())).join().unwrap()
    });
    assert_eq!(attempt, Ok(Attempt::Refuted(Technique::Invariants)));
}

#[test]
fn huge_numbers_refute_nothing_that_a_run_reaches() {
    let shape = Shape { tokens: 1 << 60, weight: 1 << 58, growing: true, ..Shape::EXTENDED };
    for_all(300, (nets(shape), sums(), vec(any::<usize>(), 1..8)), |(net, sum, picks)| {
        let (mut marking, sum) = (net.initial(), sum.on(&net));
        for pick in picks {
            let steps = net.steps(&marking);
            steps.get(pick % steps.len().max(1)).inspect(|step| _ = net.fire(&mut marking, step));
        }
        let value = sum.value(|place| marking[place.index()]);
        let target = Formula::And(vec![Formula::at_least(sum.clone(), value), Formula::at_most(sum, value)]);
        let attempt = Prover::new(&net).refute(&target, &mut Effort::of(1 << 18));
        assert!(!matches!(attempt, Ok(Attempt::Refuted(_))));
    });
}

#[test]
fn a_long_leaky_ring_gains_no_token() {
    let mut builder = NetBuilder::new("ring");
    let places: Vec<_> =
        (0..400).map(|at| builder.place(format!("p{at}"), if at == 0 { 3 } else { 0 })).collect();
    for (at, &place) in places.iter().enumerate() {
        let [step, leak] = ["step", "leak"].map(|name| builder.transition(format!("{name}{at}")));
        builder.arc(ArcKind::Input, place, step, 1);
        builder.arc(ArcKind::Input, place, leak, 1);
        builder.arc(ArcKind::Output, places[(at + 1) % places.len()], step, 1);
    }
    let net = builder.build().unwrap();
    let ceiling =
        Prover::new(&net).upper_bound(&Linear::sum([places[399]]), 0, &mut Effort::of(1 << 28)).unwrap();
    assert_eq!(ceiling.proved.map(|proved| proved.0), Some(3));
    assert_eq!(ceiling.candidate.unwrap().length(), 3 * 399);
}
