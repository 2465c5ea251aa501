//! Reductions against the reference graph: the same answers, and lifted runs that show them.

use std::cell::RefCell;

use netfold_model::net::ArcKind;
use netfold_model::{
    Atom, Ending, Formula, Global, Linear, Net, NetBuilder, PlaceId, Query, Semantics, Trace, TransitionId,
};
use netfold_structure::Effort;
use netfold_structure::reduction::{Known, Reduction, Rule};
use netfold_tester::proptest::collection::vec;
use netfold_tester::proptest::prelude::*;
use netfold_tester::proptest::sample::Index;
use netfold_tester::{
    FormulaPlan, Graph, Shape, ctl_formulas, for_all, ltl_formulas, nets, propositions, sums,
};

const MAX_STATES: usize = 400;

/// A net made to be reducible: a small random one, refined by the inverses of the rules, which are then spoilt now
/// and then by a stray arc or priority.
fn refined_nets(shape: Shape) -> impl Strategy<Value = Net> {
    let shape = Shape { places: 5, transitions: 5, tokens: 2, ..shape };
    (nets(shape), vec((0..15u8, any::<[Index; 3]>(), any::<[bool; 2]>()), 0..8)).prop_map(
        move |(net, edits)| {
            edits.into_iter().fold(net, |net, (kind, picks, coins)| refined(net, shape, kind, picks, coins))
        },
    )
}

fn refined(net: Net, shape: Shape, kind: u8, picks: [Index; 3], coins: [bool; 2]) -> Net {
    use ArcKind::*;
    let (places, transitions) = (net.places().len(), net.transitions().len());
    if transitions == 0 {
        return net;
    }
    let [p, q] = [picks[0], picks[1]].map(|pick| PlaceId::new(pick.index(places)));
    let [t, u] = [picks[2], picks[1]].map(|pick| TransitionId::new(pick.index(transitions)));
    let weight = 1 + u64::from(coins[0] && coins[1]);
    let mut builder = NetBuilder::from(net.clone());
    let place = |builder: &mut NetBuilder, tokens| {
        let name = format!("p{}", builder.net_mut().places().len());
        builder.place(name, tokens)
    };
    let add = |builder: &mut NetBuilder, like: &[TransitionId], arcs: &[(ArcKind, PlaceId, u64)]| {
        let name = format!("t{}", builder.net_mut().transitions().len());
        let new = builder.transition(name);
        for &old in like {
            builder.transition_mut(new).inputs.extend(&net[old].inputs);
            builder.transition_mut(new).outputs.extend(&net[old].outputs);
        }
        arcs.iter().for_each(|&(kind, place, weight)| builder.arc(kind, place, new, weight));
        new
    };
    match kind {
        0..=3 => {
            let between = place(&mut builder, u64::from(kind == 0 && coins[0]));
            let (is_after, old) = (kind < 2, builder.transition_mut(t));
            let moved = std::mem::take(if is_after { &mut old.outputs } else { &mut old.inputs });
            let (inner, outer) = if is_after { (Output, Input) } else { (Input, Output) };
            builder.arc(inner, between, t, weight);
            let moved = moved.iter().map(|arc| (inner, arc.place, arc.weight));
            add(&mut builder, &[], &moved.chain([(outer, between, 1)]).collect::<Vec<_>>());
            if coins[1] && !coins[0] {
                add(&mut builder, &[], &[(outer, between, 1), (inner, q, 1)]);
            }
        }
        4 => {
            let other = place(&mut builder, u64::from(coins[0]));
            add(&mut builder, &[], &[(Input, p, 1), (Output, other, 1)]);
            add(&mut builder, &[], &[(Input, other, 1), (Output, p, 1)]);
            let arcs = builder.transition_mut(t).inputs.iter_mut();
            arcs.filter(|arc| arc.place == p).for_each(|arc| arc.place = other);
        }
        5 | 6 => {
            let summed = if kind == 5 { vec![p] } else { vec![p, q] };
            let tokens = summed.iter().map(|&place| net[place].initial * weight).sum::<u64>();
            let sum = place(&mut builder, tokens + u64::from(coins[0]));
            for old in net.transition_ids() {
                for (kind, arcs) in [(Input, &net[old].inputs), (Output, &net[old].outputs)] {
                    let arcs = arcs.iter().filter(|arc| summed.contains(&arc.place));
                    arcs.for_each(|arc| builder.arc(kind, sum, old, arc.weight * weight));
                }
            }
        }
        7 => drop(add(&mut builder, &[t, if coins[0] { t } else { u }], &[])),
        8 => drop(add(&mut builder, &[t], &[(Input, p, 1), (Output, p, 1)][..2 * usize::from(coins[0])])),
        9 => {
            let twin = place(&mut builder, u64::from(coins[0]));
            for old in net.transition_ids().filter(|&old| net[old].inputs.iter().any(|arc| arc.place == p)) {
                let new = add(&mut builder, &[old], &[]);
                let arcs = builder.transition_mut(new).inputs.iter_mut();
                arcs.filter(|arc| arc.place == p).for_each(|arc| arc.place = twin);
            }
            let arcs = builder.transition_mut(t).outputs.iter_mut();
            arcs.filter(|arc| arc.place == p).for_each(|arc| arc.place = twin);
        }
        10 => drop(add(&mut builder, &[], &[(Input, p, 1), (Output, q, 1)])),
        11 if shape.growing => drop(add(&mut builder, &[], &[(Output, p, weight)])),
        12 if shape.features.inhibitors => {
            builder.arc(if coins[0] { Inhibitor } else { Reset }, p, t, weight)
        }
        13 if shape.features.priorities && t > u && !net.features().priorities => builder.outrank(t, u),
        14 if shape.features.capacities => builder.place_mut(p).capacity = Some(net[p].initial + weight),
        _ => [Input, Output].into_iter().for_each(|kind| builder.arc(kind, p, t, 1)),
    }
    builder.build().unwrap()
}

fn any_nets() -> impl Strategy<Value = Net> {
    prop_oneof![
        1 => nets(Shape::EXTENDED),
        3 => refined_nets(Shape::PLAIN),
        3 => refined_nets(Shape::EXTENDED),
    ]
}

/// The transitions that can still fire from each state.
fn futures(graph: &Graph<Net>) -> Vec<Vec<bool>> {
    let can_fire =
        |t| Formula::Exists(Box::new(Formula::Finally(Box::new(Formula::Atom(Atom::Fireable(vec![t]))))));
    graph.model.transition_ids().map(|transition| graph.ctl(&can_fire(transition))).collect()
}

pub fn answer<M: Semantics>(graph: &Graph<M>, query: &Query) -> i128 {
    match query {
        Query::Reachable(body) => graph.distance_to(body).is_some().into(),
        Query::Invariant(body) => graph.distance_to(&!body.clone()).is_none().into(),
        Query::Bound(sum) => graph.bound(sum),
        Query::Ctl(formula) => graph.ctl(formula)[0].into(),
        Query::Ltl(formula) => graph.ltl(formula, &[]).into(),
        _ => panic!("{query:?} has no formula"),
    }
}

fn net_answer(graph: &Graph<Net>, query: &Query) -> i128 {
    let is_stable =
        |place: PlaceId| graph.markings.iter().all(|m| m[place.index()] == graph.model[place].initial);
    i128::from(match query {
        Query::Global(Global::Live) => futures(graph).iter().flatten().all(|&can| can),
        Query::Global(Global::QuasiLive) => futures(graph).iter().all(|can| can[0]),
        Query::Global(Global::Safe) => graph.markings.iter().flatten().all(|&tokens| tokens <= 1),
        Query::Global(Global::StablePlace) => graph.model.place_ids().any(is_stable),
        _ => return answer(graph, query),
    })
}

/// Some runs of a net, each to its first repeated marking or to a dead one, or cut short.
pub fn runs(net: &Net) -> Vec<Trace> {
    let run = |seed: usize| {
        let (mut seen, mut trace) = (vec![net.initial()], Trace::default());
        while trace.ending == Ending::Stop && trace.steps.len() < 40 {
            let mut marking = seen[seen.len() - 1].clone();
            let steps = net.steps(&marking);
            if steps.is_empty() {
                return trace.ending(Ending::Dead);
            }
            let step = &steps[(seed * 7919 + seed * seen.len() * seen.len() / 3) % steps.len()];
            net.fire(&mut marking, step).unwrap();
            trace.steps.push(step.clone());
            trace.ending = seen.iter().position(|old| *old == marking).map_or(Ending::Stop, Ending::Loop);
            seen.push(marking);
        }
        trace
    };
    (0..5).map(run).collect()
}

/// Lifts a run and checks that it shows in the original what it shows in the reduced net.
fn check_lift(graph: &Graph<Net>, queries: &[Query], reduction: &Reduction, small: &Graph<Net>, run: &Trace) {
    let (net, reduced) = (graph.model, small.model);
    let lifted = reduction.lift(net, run).expect("the run lifts");
    let (last, small_last) = (lifted.replay(net, |_| ()).unwrap(), run.replay(reduced, |_| ()).unwrap());
    for (query, small_query) in queries.iter().zip(reduction.queries()) {
        match (query, small_query) {
            (Query::Bound(sum), Query::Bound(small_sum)) => {
                assert_eq!(sum.value(|p| last[p.index()]), small_sum.value(|p| small_last[p.index()]));
            }
            (Query::Reachable(_) | Query::Invariant(_), _) => {
                let is_shown = reduced.satisfies(&small_last, &small_query.target().unwrap().0).unwrap();
                assert!(!is_shown || net.satisfies(&last, &query.target().unwrap().0).unwrap(), "{run:?}");
            }
            (Query::Ltl(formula), Query::Ltl(small_formula)) => {
                let is_whole = run.ending != Ending::Stop && !matches!(small_formula, Formula::Const(_));
                if is_whole && run.refutes_ltl(reduced, small_formula, &[]).is_ok() {
                    assert_eq!(lifted.refutes_ltl(net, formula, &[]), Ok(()), "{run:?}");
                }
            }
            (_, Query::Global(Global::Live)) if run.ending != Ending::Stop => {
                let state =
                    |graph: &Graph<Net>, marking| graph.markings.iter().position(|m| m == marking).unwrap();
                let (futures, small_futures) = (futures(graph), futures(small));
                for transition in reduced.transition_ids() {
                    assert!(
                        small_futures[transition.index()][state(small, &small_last)]
                            || !futures[reduction.transition(transition).index()][state(graph, &last)]
                    );
                }
            }
            _ => {}
        }
    }
}

/// What a search would have proved.
fn facts(graph: &Graph<Net>) -> Known {
    let net = graph.model;
    let fires = |transition| graph.edges.iter().flatten().any(|edge| edge.0.transition == transition);
    Known {
        dead: net.transition_ids().filter(|&transition| !fires(transition)).step_by(2).collect(),
        bounds: net.place_ids().map(|place| (place, graph.bound(&Linear::sum([place])) as u64)).collect(),
    }
}

fn reduce(net: &Net, queries: &[Query], known: &Known) -> Reduction {
    let reduction = Reduction::new(net, queries, known, &mut Effort::of(1 << 30)).unwrap();
    assert!(reduction.net().transitions().len() <= net.transitions().len());
    reduction
}

/// Compares the answers on random nets, and checks that these rules, at least, were put to the test.
fn compare<S: Strategy>(
    cases: u32,
    plans: S,
    queries: impl Fn(&S::Value, &Net) -> Vec<Query>,
    rules: &[Rule],
) {
    let uses = RefCell::new([0; Rule::COUNT]);
    for_all(cases, (any_nets(), plans, 0..4), |(net, plan, knowledge)| {
        let Some(graph) = Graph::explore(&net, MAX_STATES) else { return };
        let queries = queries(&plan, &net);
        let reduction =
            reduce(&net, &queries, &if knowledge == 0 { facts(&graph) } else { Known::default() });
        let small = Graph::explore(&**reduction.net(), MAX_STATES).expect("no more states than before");
        for (query, small_query) in queries.iter().zip(reduction.queries()) {
            assert_eq!(net_answer(&graph, query), net_answer(&small, small_query), "{query:?} {reduction:?}");
        }
        if let Some(transition) = reduction.not_live() {
            assert!(futures(&graph)[transition.index()].contains(&false));
        }
        for run in runs(small.model) {
            let prefix = |length| Trace::from_iter(run.steps[..length].iter().cloned());
            for run in (0..=run.steps.len().min(3)).map(prefix).chain([run.clone()]) {
                check_lift(&graph, &queries, &reduction, &small, &run);
            }
        }
        uses.borrow_mut().iter_mut().zip(reduction.uses()).for_each(|(total, uses)| *total += uses);
    });
    for &rule in EXACT.iter().chain(rules) {
        assert!(uses.borrow()[rule as usize] > 0, "{rule:?} never applied");
    }
}

const EXACT: [Rule; 7] = [
    Rule::DeadTransition,
    Rule::EmptySiphon,
    Rule::RedundantTest,
    Rule::ConstantPlace,
    Rule::SinkPlace,
    Rule::ParallelPlace,
    Rule::DuplicateTransition,
];

const STUTTERING: [Rule; 8] = [
    Rule::ImplicitPlace,
    Rule::DominatedTransition,
    Rule::Irrelevant,
    Rule::InitialFiring,
    Rule::PostAgglomeration,
    Rule::PreAgglomeration,
    Rule::FreeCycle,
    Rule::EquivalentPlaces,
];

/// The formula without what forbids most rules: `X` and `deadlock`.
fn stuttering(formula: &Formula) -> Formula {
    use Formula::*;
    let inner = |part: &Formula| Box::new(stuttering(part));
    match formula {
        Atom(netfold_model::Atom::Deadlock) => Const(false),
        Const(_) | Atom(_) => formula.clone(),
        Not(a) => Not(inner(a)),
        And(parts) => And(parts.iter().map(stuttering).collect()),
        Or(parts) => Or(parts.iter().map(stuttering).collect()),
        Next(a) | Finally(a) => Finally(inner(a)),
        Globally(a) => Globally(inner(a)),
        Until(a, b) => Until(inner(a), inner(b)),
        Exists(a) => Exists(inner(a)),
        All(a) => All(inner(a)),
    }
}

/// A formula that sees two places at most, and so leaves the rules some room.
fn narrow(plan: &FormulaPlan, net: &Net, picks: &[Index; 2]) -> Formula {
    let mut turn = 0;
    stuttering(&plan.on(net)).substitute(&mut |atom| {
        turn += 1;
        let most = if let Atom::AtMost(_, most) = atom { most.rem_euclid(3) / 2 } else { 0 };
        Formula::at_most(Linear::sum([PlaceId::new(picks[turn % 2].index(net.places().len()))]), most)
    })
}

#[test]
fn reachability_is_kept() {
    let rules =
        [Rule::FreeAgglomeration, Rule::PartialAgglomeration, Rule::Composition, Rule::NeutralTransition];
    let queries = |(plan, is_invariant): &(FormulaPlan, bool), net: &Net| {
        vec![if *is_invariant { Query::Invariant(plan.on(net)) } else { Query::Reachable(plan.on(net)) }]
    };
    compare(2000, (propositions(), any::<bool>()), queries, &[&STUTTERING[..], &rules].concat());
}

#[test]
fn bounds_are_kept() {
    let rules = [Rule::FreeAgglomeration, Rule::PartialAgglomeration, Rule::Composition];
    compare(2000, sums(), |plan, net| vec![Query::Bound(plan.on(net))], &[&STUTTERING[..], &rules].concat());
}

#[test]
fn dead_markings_are_kept() {
    let queries = |(plan, is_alone): &(FormulaPlan, bool), net: &Net| {
        let also = if *is_alone { Formula::Const(true) } else { stuttering(&plan.on(net)) };
        vec![Query::Reachable(Formula::And(vec![Formula::Atom(Atom::Deadlock), also]))]
    };
    let rules = [Rule::Composition, Rule::NeutralTransition];
    compare(2000, (propositions(), any::<bool>()), queries, &[&STUTTERING[..], &rules].concat());
}

#[test]
fn ltl_without_next_is_kept() {
    let queries = |(plan, picks): &_, net: &Net| vec![Query::Ltl(narrow(plan, net, picks))];
    compare(2000, (ltl_formulas(), any::<[Index; 2]>()), queries, &STUTTERING);
}

#[test]
fn ctl_without_next_is_kept() {
    let queries = |(plan, picks): &_, net: &Net| vec![Query::Ctl(narrow(plan, net, picks))];
    compare(2000, (ctl_formulas(), any::<[Index; 2]>()), queries, &STUTTERING);
}

#[test]
fn formulas_with_next_are_kept() {
    let queries = |(ltl, ctl, is_ltl): &(FormulaPlan, FormulaPlan, bool), net: &Net| {
        vec![if *is_ltl { Query::Ltl(ltl.on(net)) } else { Query::Ctl(ctl.on(net)) }]
    };
    compare(800, (ltl_formulas(), ctl_formulas(), any::<bool>()), queries, &[Rule::DominatedTransition]);
}

#[test]
fn standard_properties_are_kept() {
    let properties = [Global::Live, Global::Live, Global::QuasiLive, Global::Safe, Global::StablePlace];
    let rules = [Rule::PostAgglomeration, Rule::PreAgglomeration, Rule::FreeCycle, Rule::NeutralTransition];
    compare(2000, 0..properties.len(), |&at, _| vec![Query::Global(properties[at])], &rules);
}

#[test]
fn queries_of_several_kinds_are_kept_together() {
    let plans =
        (propositions(), sums(), ltl_formulas(), ctl_formulas(), any::<[Index; 2]>(), vec(0..7usize, 2..4));
    let queries = |plan: &(FormulaPlan, netfold_tester::SumPlan, _, _, _, Vec<usize>), net: &Net| {
        let (proposition, sum, ltl, ctl, picks, chosen) = plan;
        let all = [
            Query::Reachable(proposition.on(net)),
            Query::Bound(sum.on(net)),
            Query::Ltl(narrow(ltl, net, picks)),
            Query::Ctl(narrow(ctl, net, picks)),
            Query::Reachable(Formula::Atom(Atom::Deadlock)),
            Query::Global(Global::Live),
            Query::Global(Global::QuasiLive),
        ];
        chosen.iter().map(|&at| all[at].clone()).collect()
    };
    compare(1000, plans, queries, &[Rule::PostAgglomeration]);
}

/// The largest value of a sum within some steps of the start.
fn largest_within(net: &Net, sum: &Linear, steps: usize) -> i128 {
    let mut seen = std::collections::BTreeSet::from([net.initial()]);
    for _ in 0..steps {
        for marking in seen.clone().into_iter().take(200) {
            for step in net.steps(&marking) {
                let mut next = marking.clone();
                net.fire(&mut next, &step).unwrap();
                seen.insert(next);
            }
        }
    }
    seen.iter().map(|marking| sum.value(|place| marking[place.index()])).max().unwrap()
}

#[test]
fn unbounded_nets_keep_their_bounds_and_pumps() {
    let (sources, pumps) = (RefCell::new(0), RefCell::new(0));
    let growing = |shape| refined_nets(Shape { growing: true, ..shape });
    for_all(1500, (prop_oneof![growing(Shape::PLAIN), growing(Shape::EXTENDED)], sums()), |(net, sum)| {
        let sum = sum.on(&net);
        let reduction = reduce(&net, &[Query::Bound(sum.clone())], &Known::default());
        let (reduced, Query::Bound(small_sum)) = (&**reduction.net(), &reduction.queries()[0]) else {
            panic!()
        };
        *sources.borrow_mut() += reduction.uses()[Rule::SourceTransition as usize];
        if let Some(small) = Graph::explore(reduced, 100) {
            assert!(largest_within(&net, &sum, 4) <= small.bound(small_sum));
        }
        for run in runs(reduced) {
            let pump = netfold_model::find_pump(reduced, &run, Some(small_sum), 200);
            *pumps.borrow_mut() += usize::from(pump.is_some());
            let run = pump.unwrap_or(run);
            let lifted = reduction.lift(&net, &run).expect("the run lifts");
            let (last, small_last) =
                (lifted.replay(&net, |_| ()).unwrap(), run.replay(reduced, |_| ()).unwrap());
            let (value, small_value) =
                (sum.value(|p| last[p.index()]), small_sum.value(|p| small_last[p.index()]));
            if matches!(run.ending, Ending::Pump(_)) {
                assert!(matches!(lifted.ending, Ending::Pump(_)) && value >= small_value);
            } else {
                assert_eq!(value, small_value);
            }
        }
    });
    assert!(*sources.borrow() > 0 && *pumps.borrow() > 0);
}

/// A fork into lines of moves, and a join that marks the last place.
fn forked_lines(lines: usize, length: usize) -> Net {
    let mut builder = NetBuilder::new("lines");
    let (start, fork, join) =
        (builder.place("start", 1), builder.transition("fork"), builder.transition("join"));
    builder.arc(ArcKind::Input, start, fork, 1);
    for line in 0..lines {
        let mut before = fork;
        for at in 0..=length {
            let place = builder.place(format!("p{line}.{at}"), 0);
            let after = if at == length { join } else { builder.transition(format!("t{line}.{at}")) };
            builder.arc(ArcKind::Output, place, before, 1);
            builder.arc(ArcKind::Input, place, after, 1);
            before = after;
        }
    }
    let end = builder.place("end", 0);
    builder.arc(ArcKind::Output, end, join, 1);
    builder.build().unwrap()
}

#[test]
fn long_and_wide_nets_collapse_within_the_work_allowed() {
    for (lines, length) in [(1, 50_000), (200, 200), (280, 20)] {
        let net = forked_lines(lines, length);
        let end = Linear::sum(net.place_ids().next_back());
        let reduction = reduce(&net, &[Query::Reachable(Formula::at_least(end, 1))], &Known::default());
        assert_eq!(reduction.verdict(0), Some(true), "{lines} lines of {length}");
        let run = reduction.lift(&net, &Trace::default()).unwrap();
        assert_eq!(run.replay(&net, |_| ()).unwrap().last(), Some(&1));
    }
}
