//! Each behavioural answer against its definition.

use netfold_explicit::behaviour::{Behaviour, Finding};
use netfold_explicit::coverability::{Coverability, OMEGA};
use netfold_model::net::ArcKind;
use netfold_model::{Budget, Extent, Linear, Net, NetBuilder, Semantics, Tokens, TransitionId};
use netfold_tester::proptest::collection::vec;
use netfold_tester::{Graph, Shape, for_all, nets};

/// The states that runs without `avoided` reach from each state.
fn closure(graph: &Graph<Net>, avoided: Option<TransitionId>) -> Vec<Vec<bool>> {
    let from = |start: usize| {
        let (mut seen, mut pending) = (vec![false; graph.edges.len()], vec![start]);
        while let Some(state) = pending.pop() {
            if !std::mem::replace(&mut seen[state], true) {
                let edges = graph.edges[state].iter().filter(|edge| Some(edge.0.transition) != avoided);
                pending.extend(edges.map(|edge| edge.1));
            }
        }
        seen
    };
    (0..graph.edges.len()).map(from).collect()
}

fn edges(graph: &Graph<Net>) -> Vec<(usize, TransitionId, usize)> {
    let rows = graph.edges.iter().enumerate();
    rows.flat_map(|(source, row)| row.iter().map(move |edge| (source, edge.0.transition, edge.1))).collect()
}

/// The most that `ahead` can lead `behind`, by Bellman and Ford.
fn lead(graph: &Graph<Net>, ahead: TransitionId, behind: TransitionId) -> Extent {
    let (mut best, edges) = (vec![0i128; graph.edges.len()], edges(graph));
    for _ in 0..=best.len() {
        let before = best.clone();
        for &(source, label, target) in &edges {
            best[target] =
                best[target].max(best[source] + i128::from(label == ahead) - i128::from(label == behind));
        }
        if best == before {
            return Extent::Finite(best.into_iter().max().unwrap());
        }
    }
    Extent::Infinite
}

/// The verdict, once its runs are replayed.
fn verdict(net: &Net, finding: &Finding) -> Option<bool> {
    finding.traces.iter().for_each(|trace| _ = trace.replay(net, |_| {}).unwrap());
    finding.verdict.clone().ok()
}

fn end_of(net: &Net, finding: &Finding) -> Vec<Tokens> {
    finding.traces[0].replay(net, |_| {}).unwrap()
}

fn covers(high: &[Tokens], low: &[Tokens]) -> bool {
    high.iter().zip(low).all(|(high, low)| high >= low)
}

fn has_conflict(net: &Net, marking: &Vec<Tokens>) -> bool {
    let steps = net.steps(marking);
    steps.iter().any(|step| {
        let mut next = marking.clone();
        net.fire(&mut next, step).unwrap();
        steps.iter().any(|other| other != step && !net.can_fire(&next, other.transition))
    })
}

#[test]
fn bounded_nets_get_every_answer() {
    let shape = Shape { places: 5, transitions: 7, tokens: 2, ..Shape::EXTENDED };
    for_all(1500, (nets(shape), 1..4u32, vec(0..2u64, 5)), |(net, sample, wanted)| {
        let Some(graph) = Graph::explore(&net, 80) else { return };
        let budget = Budget::default();
        let found = Behaviour::with_sample(&net, sample.pow(sample), &budget).unwrap();
        let (reaches, edges, states) = (closure(&graph, None), edges(&graph), 0..graph.edges.len());
        let is =
            |finding: &Finding, truth: bool| assert_eq!(verdict(&net, finding), Some(truth), "{finding:?}");
        let number =
            |marking: Vec<Tokens>| graph.markings.iter().position(|other| *other == marking).unwrap();

        is(&found.bounded(), true);
        let bounds = net.place_ids().map(|place| Extent::Finite(graph.bound(&Linear::sum([place]))));
        assert_eq!(found.bounds().unwrap(), bounds.collect::<Vec<_>>());
        let size = found.size().unwrap();
        assert_eq!(
            [size.states, size.edges, size.dead_states],
            [states.len(), edges.len(), graph.dead_count()].map(|n| n as u64)
        );
        is(&found.deadlock(), graph.dead_count() > 0);

        let fires_from = |state: usize, t| edges.iter().any(|edge| edge.1 == t && reaches[state][edge.0]);
        let level = |t| match () {
            _ if states.clone().all(|state| fires_from(state, t)) => 4,
            _ if edges.iter().any(|edge| edge.1 == t && reaches[edge.2][edge.0]) => 3,
            _ => u8::from(fires_from(0, t)),
        };
        for (transition, found) in net.transition_ids().zip(found.levels()) {
            assert_eq!([found.at_least, found.at_most], [level(transition); 2]);
        }
        let live = found.live();
        is(&live, net.transition_ids().all(|t| level(t) == 4));
        assert!(
            live.traces.is_empty()
                || !net.transition_ids().all(|t| fires_from(number(end_of(&net, &live)), t))
        );

        let homes: Vec<_> = states.clone().filter(|&home| reaches.iter().all(|row| row[home])).collect();
        let reversible = found.reversible();
        is(&reversible, homes.contains(&0));
        assert!(homes.contains(&0) || !reaches[number(end_of(&net, &reversible))][0]);
        is(&found.home_states().exist, !homes.is_empty());
        assert_eq!(found.home_states().count, Some(homes.len() as u64));

        let persistent = found.persistent();
        is(&persistent, !graph.markings.iter().any(|marking| has_conflict(&net, marking)));
        assert!(persistent.verdict == Ok(true) || has_conflict(&net, &end_of(&net, &persistent)));

        let (distances, mut is_fair) = (found.distances().unwrap(), true);
        for first in net.transition_ids() {
            let without = closure(&graph, Some(first));
            let cycles = |&t: &TransitionId| {
                t != first && edges.iter().any(|edge| edge.1 == t && without[edge.2][edge.0])
            };
            assert_eq!(
                found.starving(first).unwrap(),
                net.transition_ids().filter(cycles).collect::<Vec<_>>()
            );
            is_fair &= !net.transition_ids().any(|t| cycles(&t));
            for second in TransitionId::all(first.index()) {
                let distance = lead(&graph, first, second).max(lead(&graph, second, first));
                assert_eq!(distances.between(first, second), Ok(distance));
            }
        }
        is(&found.fairness().bounded, is_fair);
        is(&found.fairness().unconditional, is_fair);

        let wanted = &wanted[..net.places().len()];
        is(&found.reachable(wanted), graph.markings.iter().any(|marking| marking == wanted));
        is(&found.coverable(wanted), graph.markings.iter().any(|marking| covers(marking, wanted)));

        let last = states.end - 1;
        let end = &graph.markings[last];
        let soundness = found.soundness(std::slice::from_ref(end));
        is(&soundness.can_complete, homes.contains(&last));
        let exceeds =
            |marking: &Vec<Tokens>| marking != end && covers(marking, end) && end.iter().any(|&n| n > 0);
        is(&soundness.proper, !graph.markings.iter().any(exceeds));
        is(&soundness.no_dead, net.transition_ids().all(|t| level(t) > 0));
    });
}

/// The first markings in breadth-first order from `start`, and whether those are all.
fn first_markings(net: &Net, start: Vec<Tokens>, count: usize) -> (Vec<Vec<Tokens>>, bool) {
    let (mut seen, mut markings) = (std::collections::HashSet::from([start.clone()]), vec![start]);
    for at in 0..count {
        let Some(marking) = markings.get(at).cloned() else { return (markings, true) };
        for step in net.steps(&marking) {
            let mut next = marking.clone();
            net.fire(&mut next, &step).unwrap();
            markings.extend(seen.insert(next.clone()).then_some(next));
        }
    }
    (markings, false)
}

#[test]
fn answers_on_unbounded_nets_are_sound() {
    let small = Shape { places: 4, transitions: 5, tokens: 1, growing: true, ..Shape::PLAIN };
    let features = netfold_model::net::Features { reads: true, capacities: true, ..small.features };
    for_all(1200, (nets(Shape { features, ..small }), vec(0..6u64, 4)), |(net, wanted)| {
        let ((markings, false), budget) = (first_markings(&net, net.initial(), 150), Budget::default())
        else {
            return;
        };
        let found = Behaviour::with_sample(&net, 2, &budget).unwrap();
        let Some(cover) = found.coverability().unwrap() else { return };
        let never = |finding: Finding, is_refuted: bool, wrong: bool| {
            assert!(verdict(&net, &finding) != Some(wrong) || !is_refuted, "{finding:?}");
        };
        assert_eq!(verdict(&net, &found.bounded()), Some(false));
        never(found.deadlock(), markings.iter().any(|marking| net.is_dead(marking)), false);
        let persistent = found.persistent();
        assert!(persistent.verdict != Ok(false) || has_conflict(&net, &end_of(&net, &persistent)));
        never(persistent, markings.iter().any(|marking| has_conflict(&net, marking)), true);

        let stands_for = |node: u32, marking: &[Tokens]| {
            cover.marking(node).iter().zip(marking).all(|(&shown, &real)| shown == real || (shown == OMEGA))
        };
        assert!(markings.iter().all(|marking| cover.graph().nodes().any(|node| stands_for(node, marking))));
        for node in cover.graph().nodes() {
            let end =
                cover.run_to(node, &[9; 4][..net.places().len()]).unwrap().replay(&net, |_| {}).unwrap();
            assert!(stands_for(node, &end));
            assert!(cover.marking(node).iter().zip(&end).all(|(&shown, &real)| shown != OMEGA || real >= 9));
        }
        let wanted = &wanted[..net.places().len()];
        let coverable = found.coverable(wanted);
        assert!(coverable.verdict == Ok(false) || covers(&end_of(&net, &coverable), wanted));
        never(coverable, markings.iter().any(|marking| covers(marking, wanted)), false);
        never(found.reachable(markings.last().unwrap()), true, false);

        let fires_from = |start: &Vec<Tokens>, t| {
            first_markings(&net, start.clone(), 60).0.iter().any(|m| net.can_fire(m, t))
        };
        for (transition, level) in net.transition_ids().zip(found.levels()) {
            assert!(level.at_least == level.at_most || [level.at_least, level.at_most] == [3, 4]);
            assert!(level.at_most > 0 || !fires_from(&net.initial(), transition));
            assert!(
                level.at_least < 4 || markings.iter().take(10).all(|marking| fires_from(marking, transition))
            );
        }
        for finding in
            [found.live(), found.reversible()].into_iter().filter(|finding| !finding.traces.is_empty())
        {
            let end = end_of(&net, &finding);
            assert!(!net.transition_ids().all(|transition| fires_from(&end, transition)));
        }
        let returns =
            |marking: &Vec<Tokens>| first_markings(&net, marking.clone(), 100).0.contains(&net.initial());
        assert!(found.reversible().verdict != Ok(false) || !markings.iter().all(returns));
    });
}

/// A net from lines such as `name: a b b -> c`. Capital letters start with a token.
fn net(lines: &str) -> Net {
    let (mut builder, mut places) = (NetBuilder::new("example"), std::collections::HashMap::new());
    for (name, arcs) in lines.split(';').map(|line| line.split_once(':').unwrap()) {
        let (transition, mut kind) = (builder.transition(name.trim()), ArcKind::Input);
        for word in arcs.split_whitespace() {
            if word == "->" {
                kind = ArcKind::Output;
                continue;
            }
            let (name, kind) = word.strip_prefix('!').map_or((word, kind), |name| (name, ArcKind::Inhibitor));
            let place = *places.entry(name).or_insert_with(|| builder.place(name, u64::from(name < "a")));
            builder.arc(kind, place, transition, 1);
        }
    }
    builder.build().unwrap()
}

#[test]
fn levels_two_to_four_are_told_apart() {
    let net =
        net("fill: A -> A b; turn: A -> c; use: c b b -> d; back: d -> c b; never: A c ->; spin: E -> E");
    let budget = Budget::default();
    let found = Behaviour::explore(&net, &budget).unwrap();
    let levels: Vec<_> = found.levels().iter().map(|level| [level.at_least, level.at_most]).collect();
    assert_eq!(levels, [3, 1, 2, 2, 0, 4].map(|level| [level; 2]));
}

#[test]
fn a_growing_cycle_is_unconditionally_fair_only() {
    let (net, budget) = (net("split: A -> b b; join: b -> A"), Budget::default());
    let found = Behaviour::explore(&net, &budget).unwrap();
    assert_eq!(
        [&found.fairness().bounded.verdict, &found.fairness().unconditional.verdict],
        [&Ok(false), &Ok(true)]
    );
    let extended = found.coverability().unwrap().unwrap().extended(&budget).unwrap();
    assert_eq!((extended.nodes.len(), extended.graph.edge_count()), (5, 8));
}

#[test]
fn an_inhibiting_place_never_becomes_omega() {
    let net = net("once: !a -> a; grow: a -> a b; never: !a b -> c");
    let cover = Coverability::new(&net, &Budget::default()).unwrap();
    let maximal = cover.cover_set(&Budget::default()).unwrap();
    assert_eq!(maximal.iter().map(|&node| cover.marking(node)).collect::<Vec<_>>(), [[1, OMEGA, 0]]);
}

#[test]
fn a_search_that_is_cut_short_keeps_its_witnesses() {
    let mut builder = NetBuilder::from(net("count: A B -> B; stop: B ->"));
    builder.place_mut(netfold_model::PlaceId(0)).initial = 1 << 40;
    let (net, budget) =
        (builder.build().unwrap(), Budget::default().with_timeout(std::time::Duration::from_millis(300)));
    let Ok(found) = Behaviour::with_sample(&net, 4, &budget) else { return assert!(budget.check().is_err()) };
    assert!(found.bounds().is_err() && found.home_states().count.is_none());
    let verdicts = [found.deadlock(), found.live(), found.reversible(), found.persistent()]
        .map(|finding| verdict(&net, &finding));
    assert_eq!(verdicts, [Some(true), Some(false), Some(false), Some(false)]);
}
