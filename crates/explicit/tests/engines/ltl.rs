use netfold_explicit::ltl::{Checker, Options, Order};
use netfold_explicit::stubborn::Relations;
use netfold_kernel::net_system;
use netfold_model::net::ArcKind;
use netfold_model::{Answer, Budget, Ending, Event, FairSet, Formula, Linear, Net, NetBuilder, Outcome};
use netfold_model::{PlaceId, Strength, TransitionId};
use netfold_tester::proptest::prelude::*;
use netfold_tester::{Graph, Shape, fairness, fluent_formulas, for_all, ltl_formulas, nets};

/// A net whose transitions each take from some places and give to others.
pub fn net_of(initial: &[u64], transitions: &[(Vec<usize>, Vec<usize>)]) -> Net {
    let mut builder = NetBuilder::new("test");
    initial.iter().enumerate().for_each(|(at, &tokens)| _ = builder.place(format!("p{at}"), tokens));
    for (at, (inputs, outputs)) in transitions.iter().enumerate() {
        let transition = builder.transition(format!("t{at}"));
        for (kind, places) in [(ArcKind::Input, inputs), (ArcKind::Output, outputs)] {
            places.iter().for_each(|&place| builder.arc(kind, PlaceId::new(place), transition, 1));
        }
    }
    builder.build().unwrap()
}

/// Independent tokens, each going round `length` places, or stopping at the last.
pub fn processes(count: usize, length: usize, are_rings: bool) -> Net {
    let places = 0..count * length;
    let moves = places.clone().filter(|at| are_rings || (at + 1) % length != 0);
    let moves = moves.map(|at| (vec![at], vec![at / length * length + (at + 1) % length]));
    net_of(&places.map(|at| u64::from(at % length == 0)).collect::<Vec<_>>(), &moves.collect::<Vec<_>>())
}

pub fn marked(place: usize) -> Formula {
    Formula::at_least(Linear::sum([PlaceId::new(place)]), 1)
}

pub fn f<A>(a: Formula<A>) -> Formula<A> {
    Formula::Finally(Box::new(a))
}

pub fn g<A>(a: Formula<A>) -> Formula<A> {
    Formula::Globally(Box::new(a))
}

fn with_checker<T>(net: &Net, options: Options, budget: &Budget, ask: impl Fn(&Checker<Net>) -> T) -> T {
    let system = net_system(net, budget).unwrap();
    ask(&Checker { model: net, system, options })
}

fn check(net: &Net, formula: &Formula, options: Options) -> Answer {
    let budget = Budget::default().with_threads(2);
    with_checker(net, options, &budget, |checker| checker.ltl(formula, &budget))
}

pub fn without_next(formula: &Formula) -> Formula {
    let inner = |a: &Formula| Box::new(without_next(a));
    match formula {
        Formula::Next(a) | Formula::Finally(a) => Formula::Finally(inner(a)),
        Formula::Globally(a) => Formula::Globally(inner(a)),
        Formula::Not(a) => Formula::Not(inner(a)),
        Formula::Until(a, b) => Formula::Until(inner(a), inner(b)),
        Formula::And(parts) => Formula::And(parts.iter().map(without_next).collect()),
        Formula::Or(parts) => Formula::Or(parts.iter().map(without_next).collect()),
        leaf => leaf.clone(),
    }
}

fn assert_agrees(answer: Answer, expected: bool) {
    assert_eq!(answer.outcome, Outcome::Verdict(expected));
    assert_eq!(answer.trace.is_some_and(|trace| trace.ending != Ending::Stop), !expected);
}

#[test]
fn ltl_agrees_with_the_full_graph_with_and_without_fairness() {
    let budget = Budget::default();
    for_all(500, (nets(Shape::EXTENDED), ltl_formulas(), fairness()), |(net, formula, fairness)| {
        let Some(graph) = Graph::explore(&net, 80) else { return };
        let relations = Relations::new(&net);
        for formula in [formula.on(&net), !formula.on(&net)] {
            for fairness in [&[][..], &fairness.on(&net)] {
                let options = Options { fairness, relations: relations.as_ref(), ..Options::default() };
                let answer = with_checker(&net, options, &budget, |checker| checker.ltl(&formula, &budget));
                assert_agrees(answer, graph.ltl(&formula, fairness));
            }
        }
    });
}

#[test]
fn fluent_ltl_agrees_with_the_full_graph_with_and_without_fairness() {
    let budget = Budget::default();
    for_all(500, (nets(Shape::EXTENDED), fluent_formulas(), fairness()), |(net, formula, fairness)| {
        let Some(graph) = Graph::explore(&net, 40) else { return };
        // Fairness matters most to what happens again and again.
        for formula in [formula.on(&net), g(f(formula.on(&net)))] {
            for fairness in [&[][..], &fairness.on(&net)] {
                let options = Options { fairness, ..Options::default() };
                let answer = with_checker(&net, options, &budget, |c| c.fluent_ltl(&formula, &budget));
                assert_agrees(answer, graph.fluent_ltl(&formula, fairness));
            }
        }
    });
}

/// Nets with enough independent parts to be reduced, and too large for the first round.
pub fn loose_nets() -> impl Strategy<Value = Net> {
    let shape = |shape| nets(Shape { places: 14, transitions: 12, tokens: 2, ..shape });
    prop_oneof![shape(Shape::PLAIN), shape(Shape::EXTENDED)]
}

#[test]
fn stubborn_sets_threads_and_orders_change_no_verdict() {
    let budget = Budget::default();
    for_all(600, (loose_nets(), ltl_formulas(), 1..=3usize), |(net, formula, threads)| {
        let (relations, budget) = (Relations::new(&net), budget.clone().with_threads(threads));
        let formula = without_next(&formula.on(&net));
        for formula in [!formula.clone(), formula] {
            let plain = Options { orders: &[Order::File], ..Options::default() };
            let reduced = Options { relations: relations.as_ref(), ..Options::default() };
            let [plain, reduced] = [plain, reduced]
                .map(|options| with_checker(&net, options, &budget, |c| c.ltl(&formula, &budget)).outcome);
            assert!(matches!(plain, Outcome::Verdict(_)), "{plain:?}");
            assert_eq!(plain, reduced);
        }
    });
}

#[test]
fn stubborn_sets_order_independent_processes() {
    let net = processes(40, 3, false);
    let relations = Relations::new(&net);
    let answer =
        check(&net, &f(g(marked(2))), Options { relations: relations.as_ref(), ..Options::default() });
    assert_eq!(answer.reason.unwrap(), "no run violates it: 81 markings were searched, with stubborn sets");
}

#[test]
fn a_lasso_is_found_beside_an_endless_path() {
    // The first transition pumps for ever, and tempts every depth-first search.
    let net = net_of(&[1, 0, 0], &[(vec![0], vec![0, 2]), (vec![0], vec![1]), (vec![1], vec![1])]);
    let trace = check(&net, &g(f(marked(0))), Options::default()).trace.unwrap();
    assert_eq!((trace.steps.len(), trace.ending), (2, Ending::Loop(1)));
}

#[test]
fn a_prefix_refutes_safety_where_no_marking_repeats() {
    let net = net_of(&[0], &[(vec![], vec![0])]);
    let trace = check(&net, &Formula::Next(Box::new(!marked(0))), Options::default()).trace.unwrap();
    assert_eq!(trace.ending, Ending::Stop);
}

#[test]
fn a_dive_finds_a_lasso_too_long_for_breadth() {
    let net = processes(12, 30, true);
    let trace = check(&net, &f(g(marked(0))), Options::default()).trace.unwrap();
    assert_eq!((trace.steps.len(), trace.ending), (30, Ending::Loop(0)));
}

#[test]
fn only_strong_fairness_serves_what_is_enabled_now_and_then() {
    let net = net_of(&[1, 0, 0], &[(vec![0], vec![1]), (vec![1], vec![0]), (vec![1], vec![2])]);
    for (strength, holds) in [(Strength::Weak, false), (Strength::Strong, true)] {
        let fairness = &[FairSet { strength, transitions: vec![TransitionId(2)] }];
        assert_agrees(check(&net, &f(marked(2)), Options { fairness, ..Options::default() }), holds);
    }
}

#[test]
fn fairness_holds_over_many_rounds_and_sets() {
    let net = processes(4, 10, true);
    let each = net.transition_ids().map(|t| FairSet { strength: Strength::Weak, transitions: vec![t] });
    let options = Options { fairness: &each.collect::<Vec<_>>(), ..Options::default() };
    assert_agrees(check(&net, &g(f(marked(35))), options), true);
    assert_agrees(check(&net, &g(f(Formula::And(vec![marked(5), marked(35)]))), options), false);
}

#[test]
fn a_conjunction_may_have_any_number_of_propositions() {
    let (net, budget) = (processes(1, 200, true), Budget::default());
    let each = Formula::And(net.transition_ids().map(|t| f(Formula::Atom(Event::Fired(t)))).collect());
    let answer = with_checker(&net, Options::default(), &budget, |c| c.fluent_ltl(&g(each.clone()), &budget));
    assert_agrees(answer, true);
}
