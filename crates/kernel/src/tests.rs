//! The kernels and the store against the reference semantics. In this build the store starts tiny and
//! counters start tight, so that small nets grow, overflow and repack.

use netfold_model::net::ArcKind;
use netfold_model::{Budget, Limit, MAX_TOKENS, Net, NetBuilder, Semantics};
use netfold_tester::{Graph, Shape, for_all, nets};

use crate::{Space, StateId, net_system};

/// With one explorer, states are numbered breadth first, as the reference numbers them.
fn assert_same_graph(net: &Net) {
    let Some(graph) = Graph::explore(net, 1500) else { return };
    let budget = Budget::default();
    let space = Space::new(net_system(net, &budget).unwrap(), &budget).unwrap();
    let mut explorer = space.explorer();
    let mut done = 0;
    while done < space.count() as u32 {
        let ids: Vec<_> = (done..(space.count() as u32).min(done + 5)).map(StateId).collect();
        let mut batch = explorer.expand(&ids).unwrap();
        for (source, id) in ids.iter().enumerate() {
            assert_eq!(batch.read(source).tokens, graph.markings[id.index()]);
            let edges = batch.transitions_of(source).iter().zip(batch.targets_of(source));
            let edges: Vec<_> =
                edges.map(|(&transition, target)| (transition.into(), target.index())).collect();
            assert_eq!(edges, graph.edges[id.index()]);
            assert_eq!(batch.is_dead(source), net.is_dead(&graph.markings[id.index()]));
        }
        done += ids.len() as u32;
    }
    assert_eq!(done as usize, graph.markings.len());
}

#[test]
fn random_nets_have_the_reference_graph() {
    let safe = Shape { places: 12, transitions: 14, tokens: 1, weight: 1, ..Shape::EXTENDED };
    let heavy = Shape { places: 5, tokens: 300, weight: 200, growing: true, ..Shape::EXTENDED };
    let wide = Shape { places: 90, transitions: 150, tokens: 1, ..Shape::PLAIN };
    for (cases, shape) in
        [(1500, Shape::PLAIN), (1500, Shape::EXTENDED), (1500, safe), (300, heavy), (20, wide)]
    {
        for_all(cases, nets(shape), |net| assert_same_graph(&net));
    }
}

/// Rings with one token each, whose steps the neighbouring ring must allow.
fn rings(count: usize, length: usize) -> Net {
    let mut builder = NetBuilder::new("rings");
    let places: Vec<_> =
        (0..count * length).map(|at| builder.place(format!("p{at}"), (at % length == 0).into())).collect();
    for (at, &place) in places.iter().enumerate() {
        let step = builder.transition(format!("t{at}"));
        builder.arc(ArcKind::Input, place, step, 1);
        builder.arc(ArcKind::Output, places[at / length * length + (at + 1) % length], step, 1);
        if at >= length {
            builder.arc(ArcKind::Read, places[at - length], step, 1);
        }
    }
    builder.build().unwrap()
}

#[test]
fn processes_of_every_size_have_the_reference_graph() {
    for (count, length) in [(3, 5), (3, 11), (2, 33), (2, 38), (1, 201), (1, 499), (1, 601), (1, 1200)] {
        assert_same_graph(&rings(count, length));
    }
}

#[test]
fn a_count_too_large_to_hold_is_a_limit() {
    let mut builder = NetBuilder::new("flood");
    let (sea, pour) = (builder.place("sea", 0), builder.transition("pour"));
    builder.arc(ArcKind::Output, sea, pour, MAX_TOKENS / 2);
    let budget = Budget::default();
    let space = Space::new(net_system(&builder.build().unwrap(), &budget).unwrap(), &budget).unwrap();
    let mut explorer = space.explorer();
    assert!(explorer.expand(&[StateId(0)]).is_ok() && explorer.expand(&[StateId(1)]).is_ok());
    assert!(matches!(explorer.expand(&[StateId(2)]), Err(Limit::Other(_))));
}
