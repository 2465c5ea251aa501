use std::ops::ControlFlow;

use netfold_model::net::{Arc, ArcKind};
use netfold_model::{Net, NetBuilder, PlaceId, TransitionId};
use netfold_structure::algebra::{Echelon, Matrix};
use netfold_structure::{Class, Effort, FreeChoice, Incidence, NotWorkflow, PlaceSet, Side, Topology};
use netfold_tester::proptest::collection::vec;
use netfold_tester::{Graph, Shape, for_all, nets};

const GROWING: Shape = Shape { growing: true, ..Shape::PLAIN };

fn mask(members: impl Iterator<Item = u32>) -> u32 {
    members.fold(0, |mask, member| mask | 1 << member)
}

fn places_of(arcs: &[Arc]) -> u32 {
    mask(arcs.iter().map(|arc| arc.place.0))
}

/// The minimal subsets of `0..count` with a property, ascending.
fn minimal_subsets(count: usize, has: impl Fn(u32) -> bool) -> Vec<u32> {
    let mut found = Vec::new();
    for set in 1..1 << count {
        if found.iter().all(|smaller| smaller & !set != 0) && has(set) {
            found.push(set);
        }
    }
    found
}

#[test]
fn minimal_semiflows_are_all_found_once() {
    for_all(400, nets(GROWING), |net| {
        let (incidence, effort) = (Incidence::new(&net), &mut Effort::of(u64::MAX));
        for side in [Side::Places, Side::Transitions] {
            let equations = incidence.rows(side.other());
            let mut supports = Vec::new();
            let mut record = |flow: &netfold_structure::algebra::Vector| {
                assert!(incidence.rows(side).weigh_rows(flow).entries().is_empty());
                assert!(
                    flow.entries().iter().all(|entry| entry.1.is_positive())
                        && flow.clone().primitive() == *flow
                );
                supports.push(mask(flow.support()));
                ControlFlow::Continue(())
            };
            incidence.semiflows(side, effort, &mut record).unwrap();
            supports.sort_unstable();
            // A minimal support carries one flow only, so its basis shows it.
            let carries_semiflow = |set: u32| {
                let mut confined: Matrix = equations.clone();
                (0..equations.width() as u32)
                    .filter(|at| set >> at & 1 == 0)
                    .for_each(|at| confined.push([(at, 1)]));
                let basis = Echelon::new(&confined, |_| 0, &mut Effort::of(u64::MAX)).unwrap().basis();
                basis.iter().any(|flow| flow.entries().iter().all(|entry| entry.1.is_positive()))
            };
            assert_eq!(supports, minimal_subsets(equations.width(), carries_semiflow));
        }
    });
}

#[test]
fn minimal_siphons_and_traps_are_all_found_once() {
    for_all(300, nets(GROWING), |net| {
        for kind in [PlaceSet::Siphon, PlaceSet::Trap] {
            let mut found = Vec::new();
            let mut record = |set: &[PlaceId]| {
                found.push(mask(set.iter().map(|place| place.0)));
                ControlFlow::Continue(())
            };
            Topology::new(&net).minimal(kind, &mut Effort::of(u64::MAX), &mut record).unwrap();
            found.sort_unstable();
            let is_closed = |set: u32| {
                net.transitions().iter().all(|transition| {
                    let [takes, puts] =
                        [&transition.inputs, &transition.outputs].map(|arcs| places_of(arcs) & set != 0);
                    if kind == PlaceSet::Siphon { takes || !puts } else { puts || !takes }
                })
            };
            assert_eq!(found, minimal_subsets(net.places().len(), is_closed));
        }
    });
}

#[test]
fn choice_classes_follow_their_definitions() {
    for_all(1000, nets(Shape { weight: 1, transitions: 4, ..GROWING }), |net| {
        let choices = |place: PlaceId| {
            mask(net.transition_ids().filter(|&t| places_of(&net[t].inputs) >> place.0 & 1 == 1).map(|t| t.0))
        };
        let ordinary =
            net.transitions().iter().all(|t| t.inputs.iter().chain(&t.outputs).all(|arc| arc.weight == 1));
        let pairs = net.place_ids().flat_map(|p| (0..p.0).map(move |q| (choices(p), choices(PlaceId(q)))));
        let all =
            |rule: fn(u32, u32) -> bool| ordinary && pairs.clone().all(|(p, q)| p & q == 0 || rule(p, q));
        let classes = Topology::new(&net).classes();
        assert_eq!(classes.contains(&Class::FreeChoice), all(|p, q| (p | q).count_ones() == 1));
        assert_eq!(classes.contains(&Class::ExtendedFreeChoice), all(|p, q| p == q));
        assert_eq!(classes.contains(&Class::AsymmetricChoice), all(|p, q| p & q == p || p & q == q));
    });
}

/// Each place joins a cluster, and each transition takes from all of one cluster.
fn free_choice_net(places: &[(u32, u64)], transitions: &[(u32, Vec<u32>)]) -> Net {
    let mut builder = NetBuilder::new("free choice");
    let ids: Vec<_> =
        (0..).zip(places).map(|(at, place): (u32, _)| builder.place(format!("p{at}"), place.1)).collect();
    for (at, (cluster, outputs)) in transitions.iter().enumerate() {
        let transition = builder.transition(format!("t{at}"));
        for (&id, place) in ids.iter().zip(places) {
            builder.arc(ArcKind::Input, id, transition, u64::from(place.0 == *cluster));
            builder.arc(ArcKind::Output, id, transition, u64::from(outputs.contains(&id.0)));
        }
    }
    builder.build().unwrap()
}

#[test]
fn free_choice_theorems_agree_with_the_state_space() {
    let plans = (vec((0..3u32, 0..2u64), 4), vec((0..3u32, vec(0..4u32, 1..3)), 2..5));
    for_all(3000, plans, |(places, transitions)| {
        let net = free_choice_net(&places, &transitions);
        let Some(graph) = Graph::explore(&net, 60) else { return };
        let is_live = |transition: TransitionId| {
            let mut can = vec![false; graph.edges.len()];
            for state in (0..can.len()).cycle().take(can.len() * can.len()) {
                can[state] =
                    graph.edges[state].iter().any(|(step, next)| step.transition == transition || can[*next]);
            }
            !can.contains(&false)
        };
        let peak =
            |place: PlaceId| graph.markings.iter().map(|marking| marking[place.index()]).max().unwrap();
        let found =
            FreeChoice::of(&net, &Topology::new(&net), &Incidence::new(&net), &mut Effort::of(u64::MAX))
                .unwrap();
        assert_eq!(net.transition_ids().all(is_live), !matches!(found, FreeChoice::NotLive(_)));
        match found {
            FreeChoice::NotLive(_) => {}
            FreeChoice::LiveUnsafe(place) => assert!(peak(place) > 1),
            FreeChoice::LiveSafe(_) => assert!(net.place_ids().all(|place| peak(place) <= 1)),
        }
    });
}

#[test]
fn a_net_says_why_it_is_no_workflow() {
    let workflow = |transitions: &[(u32, Vec<u32>)]| {
        Topology::new(&free_choice_net(&[(0, 1), (1, 0), (2, 0)], transitions)).workflow()
    };
    assert_eq!(workflow(&[(0, vec![1]), (1, vec![2])]).unwrap().sink, PlaceId(2));
    assert_eq!(workflow(&[(0, vec![1, 2])]), Err(NotWorkflow::Sinks(vec![PlaceId(1), PlaceId(2)])));
    let trapped = NotWorkflow::OffPath(vec![PlaceId(1)], vec![TransitionId(1)]);
    assert_eq!(workflow(&[(0, vec![1, 2]), (1, vec![1])]), Err(trapped));
}
