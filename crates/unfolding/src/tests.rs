//! The unfolder and its queries against the reference semantics. These are unit tests so that they run with the
//! small quotas and thresholds of `cfg(test)`.

use std::collections::{BTreeSet, HashSet};

use netfold_model::net::{ArcKind, Timing};
use netfold_model::{
    Answer, Atom, Budget, Ending, Extent, Formula, Global, Limit, Linear, Net, NetBuilder, Outcome, PlaceId,
    Query, Semantics, Tokens,
};
use netfold_tester::proptest::collection::vec;
use netfold_tester::proptest::prelude::*;
use netfold_tester::proptest::sample::select;
use netfold_tester::{Graph, Shape, for_all, nets, propositions, sums};

use crate::*;

/// A net from lines such as `t: a b ?c -> d`, where `?` reads. The places in `marked` hold a token for each mention.
fn net(marked: &str, transitions: &[String]) -> Net {
    let (mut builder, mut places) = (NetBuilder::new("test"), std::collections::HashMap::new());
    let mut place = |builder: &mut NetBuilder, name: &str| {
        *places.entry(name.to_owned()).or_insert_with(|| builder.place(name, 0))
    };
    for name in marked.split_whitespace() {
        let id = place(&mut builder, name);
        builder.place_mut(id).initial += 1;
    }
    for line in transitions {
        let (name, arcs) = line.split_once(':').unwrap();
        let (transition, mut kind) = (builder.transition(name), ArcKind::Input);
        for word in arcs.split_whitespace() {
            if word == "->" {
                kind = ArcKind::Output;
            } else {
                let id = place(&mut builder, word.trim_start_matches('?'));
                builder.arc(if word.starts_with('?') { ArcKind::Read } else { kind }, id, transition, 1);
            }
        }
    }
    builder.build().unwrap()
}

fn lines(text: &str) -> Vec<String> {
    text.split(';').map(str::to_owned).collect()
}

/// Safe nets of up to four state machines that move together and read one another.
fn machines() -> impl Strategy<Value = Net> {
    let part = (0..4usize, 0..3u8, 0..3u8, prop::bool::weighted(0.45));
    vec(vec(part, 1..=3), 1..=24).prop_map(|transitions| {
        let line = |(number, mut parts): (usize, Vec<(usize, u8, u8, bool)>)| {
            parts[0].3 &= number == 5;
            parts.sort_by_key(|part| part.0);
            parts.dedup_by_key(|part| part.0);
            let needs = parts
                .iter()
                .map(|(m, from, _, reads)| format!("{}m{m}s{from} ", if *reads { "?" } else { "" }));
            let gives = parts.iter().filter(|part| !part.3).map(|(m, _, to, _)| format!(" m{m}s{to}"));
            format!("t{number}: {}->{}", String::from_iter(needs), String::from_iter(gives))
        };
        net("m0s0 m1s0 m2s0 m3s0", &transitions.into_iter().enumerate().map(line).collect::<Vec<_>>())
    })
}

fn small_nets() -> impl Strategy<Value = Net> {
    prop_oneof![3 => machines(), 1 => nets(Shape::EXTENDED), 1 => nets(Shape { tokens: 1, growing: true, ..Shape::EXTENDED })]
}

fn unfolded(net: &Net, options: Options) -> Unfolding {
    unfold(net, &options, &Budget::default().with_threads(1)).unwrap()
}

fn answers(net: &Net, queries: &[Query], budget: &Budget) -> Vec<Answer> {
    let mut answers = vec![None; queries.len()];
    check(net, queries, budget, &mut |index, answer| assert!(answers[index].replace(answer).is_none()));
    answers.into_iter().map(Option::unwrap).collect()
}

fn deadlock() -> Query {
    Query::Reachable(Formula::Atom(Atom::Deadlock))
}

#[test]
fn configurations_give_exactly_the_reachable_markings_and_edges() {
    let orders = select(vec![Order::Erv, Order::Erv, Order::Parikh, Order::McMillan]);
    let readings = select(vec![ReadArcs::AsWritten, ReadArcs::AsLoops, ReadArcs::FromLoops]);
    for_all(6000, (small_nets(), orders, readings), |(net, order, read_arcs)| {
        let Some(graph) = Graph::explore(&net, 150) else { return };
        let Unfolding { prefix, end } =
            unfolded(&net, Options { order, read_arcs, max_histories: Some(400), ..Options::default() });
        let Size { histories, cutoffs, .. } = prefix.size();
        if order == Order::Erv {
            assert!(histories - cutoffs < graph.markings.len() as u64);
        }
        let occurrences = prefix.to_net(&net);
        let Some(cuts) = Graph::explore(&occurrences, 1500).filter(|_| histories < 400) else { return };
        assert_eq!(end, End::Complete);
        let fold = |cut: &Vec<Tokens>| {
            let mut marking = vec![0; net.places().len()];
            for (id, condition) in prefix.conditions() {
                marking[condition.place.index()] += cut[id.index()] * condition.count.unwrap_or(1);
            }
            marking
        };
        let markings: Vec<_> = cuts.markings.iter().map(fold).collect();
        assert_eq!(BTreeSet::from_iter(&markings), BTreeSet::from_iter(&graph.markings));
        let (mut found, mut wanted) = (BTreeSet::new(), BTreeSet::new());
        for (marking, edges) in markings.iter().zip(&cuts.edges) {
            found.extend(edges.iter().map(|(step, to)| {
                (marking, prefix.event(EventId(step.transition.0)).transition, &markings[*to])
            }));
        }
        for (marking, edges) in graph.markings.iter().zip(&graph.edges) {
            wanted.extend(edges.iter().map(|(step, to)| (marking, step.transition, &graph.markings[*to])));
        }
        wanted.retain(|edge| {
            read_arcs != ReadArcs::FromLoops || net.touches(edge.1).iter().any(|touch| touch.writes())
        });
        assert_eq!(found, wanted);
    });
}

#[test]
fn threads_do_not_change_the_prefix() {
    for_all(200, machines(), |net| {
        let shared = unfold(&net, &Options::default(), &Budget::default().with_threads(3)).unwrap().prefix;
        let alone = unfolded(&net, Options::default()).prefix;
        assert_eq!((shared.size(), shared.to_net(&net)), (alone.size(), alone.to_net(&net)));
    });
}

#[test]
fn answers_agree_with_the_reachability_graph() {
    for_all(3000, (small_nets(), propositions(), propositions(), sums()), |(net, first, second, sum)| {
        let Some(graph) = Graph::explore(&net, 400) else { return };
        let sum = sum.on(&net);
        let queries = [
            deadlock(),
            Query::Reachable(first.on(&net)),
            Query::Invariant(second.on(&net)),
            Query::Bound(sum.clone()),
        ];
        for (query, answer) in queries.iter().zip(answers(&net, &queries, &Budget::default().with_threads(1)))
        {
            let last = answer.trace.map(|trace| trace.replay(&net, |_| ()).unwrap());
            if let Some((target, verdict)) = query.target() {
                let is_reachable = graph.distance_to(&target).is_some();
                assert_eq!(answer.outcome, Outcome::Verdict(is_reachable == verdict));
                assert_eq!(last.map(|last| net.satisfies(&last, &target)), is_reachable.then_some(Ok(true)));
            } else {
                assert_eq!(answer.outcome, Outcome::Bound(Extent::Finite(graph.bound(&sum))));
                assert_eq!(sum.value(|place| last.as_ref().unwrap()[place.index()]), graph.bound(&sum));
            }
        }
    });
}

#[test]
fn standard_properties_agree_with_the_reachability_graph() {
    for_all(1500, small_nets(), |net| {
        let Some(graph) = Graph::explore(&net, 400) else { return };
        let queries =
            [Global::Bounded, Global::Safe, Global::QuasiLive, Global::StablePlace].map(Query::Global);
        let answers = answers(&net, &queries, &Budget::default().with_threads(1));
        let is_safe = graph.markings.iter().flatten().all(|&tokens| tokens <= 1);
        let fired: HashSet<_> = graph.edges.iter().flatten().map(|edge| edge.0.transition).collect();
        let dead: Vec<_> = net.transition_ids().filter(|transition| !fired.contains(transition)).collect();
        let is_stable =
            |&place: &PlaceId| graph.markings.iter().all(|m| m[place.index()] == net[place].initial);
        let stable: Vec<_> = net.place_ids().filter(is_stable).collect();
        let verdicts = [true, is_safe, dead.is_empty(), !stable.is_empty()].map(Outcome::Verdict);
        assert_eq!(Vec::from_iter(answers.iter().map(|answer| answer.outcome.clone())), verdicts);
        assert_eq!((&answers[2].transitions, &answers[3].places), (&dead, &stable));
    });
}

#[test]
fn an_unbounded_net_gets_a_pump() {
    let shape = Shape { growing: true, places: 4, transitions: 5, tokens: 1, ..Shape::PLAIN };
    for_all(
        1500,
        (nets(shape), select(vec![ReadArcs::AsWritten, ReadArcs::FromLoops])),
        |(net, read_arcs)| match unfolded(&net, Options { read_arcs, ..Options::default() }).end {
            End::Complete => assert!(Graph::explore(&net, 100_000).is_some()),
            End::Unbounded(trace) => {
                assert!(matches!(trace.ending, Ending::Pump(_)) && trace.replay(&net, |_| ()).is_ok())
            }
            End::CutShort(limit) => panic!("{limit}"),
        },
    );
}

#[test]
fn an_unbounded_net_has_witnesses_but_no_proofs() {
    let net = net("on", &lines("make: on -> on stock"));
    let stock = Linear::sum([PlaceId(1)]);
    let queries = [Query::Reachable(Formula::at_least(stock.clone(), 9)), Query::Bound(stock), deadlock()];
    let answers = answers(&net, &queries, &Budget::default());
    assert_eq!(answers[0].outcome, Outcome::Verdict(true));
    assert_eq!(answers[1].outcome, Outcome::Bound(Extent::Infinite));
    assert!(!answers[2].is_decided() && matches!(answers[2].trace.as_ref().unwrap().ending, Ending::Pump(_)));
}

/// `count` readers of one token, and one transition that takes it.
fn readers(count: usize, more: &str) -> Net {
    let marked: String = (0..count).map(|n| format!(" ready{n}")).collect();
    let mut transitions: Vec<_> =
        (0..count).map(|n| format!("read{n}: ready{n} ?shared -> done{n}")).collect();
    transitions.extend(lines(more));
    net(&format!("shared{marked}"), &transitions)
}

#[test]
fn a_taker_has_a_history_for_each_set_of_readers() {
    let net = readers(7, "take: shared -> gone");
    let size = unfolded(&net, Options::default()).prefix.size();
    assert_eq!(size, Size { histories: 7 + 128, events: 8, conditions: 16, cutoffs: 0 });
    let loops = unfolded(&net, Options { read_arcs: ReadArcs::AsLoops, ..Options::default() }).prefix.size();
    assert_eq!((loops.events, loops.histories), (7 * 64 + 128, 7 * 64 + 128));
}

#[test]
fn a_shallow_deadlock_is_found_in_a_huge_unfolding() {
    let net = readers(60, "take: shared -> gone; idle: ?shared ->");
    let answer = answers(&net, &[deadlock()], &Budget::default().with_memory(1 << 30)).remove(0);
    assert_eq!(answer.outcome, Outcome::Verdict(true));
}

#[test]
fn a_cycle_of_asymmetric_conflict_is_no_run() {
    let net = net("a b c", &lines("x: a ?b -> p; y: b ?c -> q; z: c ?a -> r"));
    let moved = Query::Bound(Linear::sum((3..6).map(PlaceId)));
    assert_eq!(answers(&net, &[moved], &Budget::default())[0].outcome, Outcome::Bound(Extent::Finite(2)));
}

#[test]
fn finer_orders_give_smaller_prefixes() {
    let diamonds: Vec<_> =
        (0..6).flat_map(|n| ["l", "r"].map(|side| format!("{side}{n}: p{n} -> p{}", n + 1))).collect();
    let events =
        |order| unfolded(&net("p0", &diamonds), Options { order, ..Options::default() }).prefix.size().events;
    assert_eq!([Order::Erv, Order::Parikh, Order::McMillan, Order::None].map(events), [12, 12, 126, 126]);
}

#[test]
fn limits_cut_the_prefix_short() {
    let ring = net("a", &lines("go: a -> b; back: b -> a"));
    let endless = Options { order: Order::None, ..Options::default() };
    let limited = [
        Options { max_depth: Some(5), ..endless },
        Options { max_events: Some(5), ..endless },
        Options { max_histories: Some(5), ..endless },
        Options { max_conditions: Some(6), ..endless },
    ];
    let mut reasons = HashSet::new();
    for options in limited {
        let Unfolding { prefix, end: End::CutShort(limit) } = unfolded(&ring, options) else {
            panic!("{options:?}")
        };
        assert_eq!(prefix.size(), Size { histories: 5, events: 5, conditions: 6, cutoffs: 0 });
        assert!(reasons.insert(limit.to_string()));
        assert_eq!(unfolded(&ring, Options { order: Order::Erv, ..options }).end, End::Complete);
    }
}

#[test]
fn work_that_is_cut_short_or_declined_proves_nothing() {
    let ring = net("a", &lines("go: a -> b; back: b -> a"));
    let budget = Budget::default();
    budget.cancel();
    assert_eq!(answers(&ring, &[deadlock()], &budget)[0].outcome, Outcome::Unknown(Limit::Cancelled));
    let mut timed = NetBuilder::from(ring);
    timed.transition_mut(netfold_model::TransitionId(0)).timing = Timing::Delay(1.0);
    assert!(!answers(&timed.build().unwrap(), &[deadlock()], &Budget::default())[0].is_decided());
}
