//! The kernel against the reference interpreter, state by state and edge by edge.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use netfold_model::typed::{
    Assertion, Compare, Expr, Judgement, Marking, Op, Transition, Type, TypedNet, Unbound, Value, VarId,
    Variable,
};
use netfold_model::{Budget, Formula, Limit, PlaceId, Semantics, Step};
use netfold_structure::Effort;
use netfold_structure::expansion::expand;
use netfold_tester::{Graph, TypedShape, for_all, typed_nets};

use super::layout::Layout;
use super::shelf::Demand;
use super::stepper::TypedStepper;
use super::{Compile, TypedOptions, TypedSystem, typed_system};
use crate::{IncidentKind, Space, StateId, Stepper, Successors, System, net_system};

/// What should be said of a marking: its edges, and its incidents with whether they are fatal.
type Expected = (Vec<(Step, Marking)>, Vec<(IncidentKind, bool)>);

fn options(compile: Compile) -> TypedOptions {
    TypedOptions { compile, ..TypedOptions::default() }
}

fn expected(net: &TypedNet, marking: &Marking) -> Expected {
    let judge = |assertions, kind| match Judgement::of(assertions, marking) {
        Judgement::Passes => Vec::new(),
        Judgement::Holds { is_fatal, .. } => vec![(kind, is_fatal)],
        Judgement::Error(error) => vec![(IncidentKind::AssertionError, error.is_fatal)],
    };
    if net.is_rejected(marking) {
        return (Vec::new(), judge(&net.rejects, IncidentKind::Rejected));
    }
    if net.is_dead(marking) {
        return (Vec::new(), judge(&net.deadlocks, IncidentKind::Deadlock));
    }
    let (mut edges, mut incidents): Expected = Default::default();
    for instance in net.instances(marking) {
        let kind = IncidentKind::Error(instance.step.transition);
        match instance.result {
            Ok(target) => edges.push((instance.step, target)),
            Err(error) => {
                incidents.pop_if(|last| last.0 == kind);
                incidents.push((kind, error.is_fatal));
            }
        }
    }
    (edges, incidents)
}

fn check_readings(net: &TypedNet, stepper: &mut dyn Stepper, state: &[u64], marking: &Marking) {
    let totals: Vec<_> = marking.iter().map(|tokens| tokens.total()).collect();
    let marked: Vec<_> = PlaceId::all(totals.len()).filter(|place| totals[place.index()] > 0).collect();
    let reading = stepper.read(state);
    assert_eq!((reading.tokens, reading.marked), (&totals[..], &marked[..]));
    let counts = marking.iter().flat_map(|tokens| tokens.entries()).map(|entry| entry.1);
    assert_eq!(stepper.largest_multiplicity(state), counts.max().unwrap_or(0));
    for (_, test) in &net.propositions {
        assert_eq!(stepper.test(state, &Arc::new(test.clone())), net.test(marking, test));
    }
}

/// Compares the first states of a breadth-first search.
fn compare(net: TypedNet, compile: Compile, limit: usize) {
    let net = Arc::new(net);
    let mut system = typed_system(net.clone(), options(compile), &Budget::default()).unwrap();
    let mut stepper = system.clone().stepper();
    let (mut states, mut markings) = (vec![system.initial()], vec![net.initial()]);
    let mut seen = HashSet::from([system.initial()]);
    let mut out = Successors::default();
    for source in 0..limit {
        let Some(marking) = markings.get(source).cloned() else { break };
        out.clear();
        if stepper.expand(&states[source], &mut out).is_err() {
            let Ok(mut wider) = system.widen(&states[source]) else { return };
            for state in &mut states {
                let old = std::mem::replace(state, vec![0; wider.system.words()]);
                (wider.repack)(&old, state);
            }
            (system, seen) = (wider.system, states.iter().cloned().collect());
            stepper = system.clone().stepper();
            out.clear();
            stepper.expand(&states[source], &mut out).expect("there is room now");
        }
        assert_eq!(stepper.marking(&states[source]).as_ref(), Some(&marking));
        check_readings(&net, &mut *stepper, &states[source], &marking);
        let (edges, incidents) = expected(&net, &marking);
        assert_eq!(out.incidents.iter().map(|i| (i.kind, i.is_fatal)).collect::<Vec<_>>(), incidents);
        assert_eq!(out.transitions, edges.iter().map(|edge| edge.0.transition).collect::<Vec<_>>());
        assert_eq!(out.ends, [edges.len() as u32]);
        for (nth, (step, _)) in edges.iter().enumerate().step_by(1 + edges.len() / 3) {
            assert_eq!(stepper.step(&states[source], nth, step.transition), *step);
        }
        let sets = edges.iter().map(|edge| net.fair_sets(&edge.0).iter().map(|set| 1 << set).sum::<u64>());
        assert_eq!(out.fairness, sets.filter(|_| !net.fairness.is_empty()).collect::<Vec<_>>());
        for (state, (_, target)) in out.states.chunks(system.words()).zip(edges) {
            assert_eq!(stepper.marking(state).as_ref(), Some(&target));
            if markings.len() < limit && seen.insert(state.to_vec()) {
                assert!(!markings.contains(&target), "a marking has two codes");
                states.push(state.to_vec());
                markings.push(target);
            }
        }
    }
}

#[test]
fn interpreted_code_agrees_with_the_reference() {
    for_all(800, typed_nets(TypedShape::FULL), |net| compare(net, Compile::Never, 40));
}

#[test]
fn compiled_code_agrees_with_the_reference() {
    for_all(200, typed_nets(TypedShape::FULL), |net| compare(net, Compile::Always, 40));
}

/// The tests above would pass if the reference interpreter did all the work.
#[test]
fn lowered_code_gives_up_at_errors_and_seldom_elsewhere() {
    let (edges, states, given_up) = (Cell::new(0), Cell::new(0), Cell::new(0));
    for_all(600, typed_nets(TypedShape::FULL), |net| {
        let net = Arc::new(net);
        let Some(graph) = Graph::explore(&*net, 60) else { return };
        let demand = |place: usize| graph.markings.iter().map(|m| Demand::of(&m[place])).reduce(Demand::max);
        let demands: Vec<_> = (0..net.places.len()).filter_map(demand).collect();
        let Ok(layout) = Layout::new(net.clone()).unwrap().grown(&demands) else { return };
        let system = TypedSystem::new(layout, options(Compile::Never), true, &Budget::default());
        let mut stepper = TypedStepper::new(system.clone());
        for marking in &graph.markings {
            let (mut state, mut out) = (vec![0; system.words()], Successors::default());
            system.layout.encode(marking, false, &mut state);
            stepper.expand(&state, &mut out).unwrap();
            if out.incidents.is_empty() {
                edges.set(edges.get() + out.transitions.len());
                states.set(states.get() + 1);
                given_up.set(given_up.get() + usize::from(stepper.gave_up()));
            }
        }
    });
    assert!(edges.get() > 10_000 && given_up.get() * 25 < states.get(), "{edges:?} {states:?} {given_up:?}");
}

/// The states and edges, through the store.
fn count(system: Arc<dyn System>) -> (usize, usize) {
    let space = Space::new(system, &Budget::default()).unwrap();
    let (mut explorer, mut done, mut edges) = (space.explorer(), 0, 0);
    while done < space.count() as u32 {
        let ids: Vec<_> = (done..space.count() as u32).map(StateId).collect();
        let batch = explorer.expand(&ids).unwrap();
        edges += (0..ids.len()).map(|source| batch.targets_of(source).len()).sum::<usize>();
        done += ids.len() as u32;
    }
    (done as usize, edges)
}

#[test]
fn counts_agree_compiled_interpreted_and_expanded() {
    let (compared, expanded) = (Cell::new(0), Cell::new(0));
    let errorless = TypedShape { errors: false, assertions: false, ..TypedShape::FULL };
    for shape in [TypedShape::FULL, errorless] {
        for_all(150, typed_nets(shape), |net| {
            let net = Arc::new(net);
            let Some(graph) = Graph::explore(&*net, 300) else { return };
            let counts = (graph.markings.len(), graph.edge_count());
            let most = graph.markings.iter().flatten().map(|tokens| tokens.total()).max();
            if most > Some(u32::MAX.into()) {
                return;
            }
            for compile in [Compile::Always, Compile::Never] {
                assert_eq!(
                    count(typed_system(net.clone(), options(compile), &Budget::default()).unwrap()),
                    counts
                );
            }
            compared.set(compared.get() + 1);
            let Ok(expansion) = expand(&net, &mut Effort::of(20_000)) else { return };
            if shape.errors && expansion.flaws() != Ok(Formula::Const(false)) {
                return;
            }
            assert_eq!(count(net_system(&expansion.net, &Budget::default()).unwrap()), counts);
            expanded.set(expanded.get() + 1);
        });
    }
    assert!(compared.get() > 180 && expanded.get() > 100, "{compared:?} {expanded:?}");
}

/// One state, with a loop for each of the ways to bind so many variables of a type to `wanted` or less.
fn needles(variables: usize, ty: &Type, wanted: i64) -> Arc<TypedNet> {
    let is_wanted = |id| {
        let (variable, wanted) =
            (Expr::new(ty.clone(), Op::Var(id)), Expr::constant(ty.clone(), Value::Int(wanted)));
        Expr::compare(Compare::Le, variable, wanted)
    };
    let mut transition = Transition {
        variables: vec![Variable::new("x", ty.clone()); variables],
        gates: vec![Expr::new(Type::bool(), Op::And(VarId::all(variables).map(is_wanted).collect()))],
        ..Transition::default()
    };
    transition.make_plan(&[], Unbound::Enumerate).unwrap();
    Arc::new(TypedNet { transitions: vec![transition], ..TypedNet::default() })
}

#[test]
fn a_long_search_in_one_state_starts_again_compiled() {
    let system = typed_system(needles(3, &Type::char(), 9), options(Compile::WhenHot), &Budget::default());
    assert_eq!(count(system.unwrap()), (1, 1000));
}

#[test]
fn an_endless_search_in_one_state_heeds_the_budget() {
    for compile in [Compile::Always, Compile::Never] {
        let budget = Budget::default().with_timeout(Duration::from_millis(20));
        let system = typed_system(needles(2, &Type::unsigned(), 0), options(compile), &budget).unwrap();
        let space = Space::new(system, &Budget::default()).unwrap();
        assert_eq!(space.explorer().expand(&[Space::INITIAL]).err(), Some(Limit::Time));
    }
}

#[test]
fn counts_up_to_a_fatal_incident_do_not_depend_on_the_batches() {
    let ended = Cell::new(0);
    for_all(300, typed_nets(TypedShape::PLAIN), |mut net| {
        let fatal = Expr::new(Type::bool(), Op::Fail { fatal: true });
        net.deadlocks.push(Assertion { test: fatal, module: <_>::default() });
        let system = typed_system(Arc::new(net), options(Compile::Never), &Budget::default()).unwrap();
        assert!(system.may_end_search());
        let counts = [1, 64].map(|most| {
            let space = Space::new(system.clone(), &Budget::default()).unwrap();
            let (mut explorer, mut done, mut edges) = (space.explorer().ending_at_fatal(), 0, 0);
            while done < space.count().min(200) as u32 {
                let ids: Vec<_> = (done..space.count().min(200) as u32).take(most).map(StateId).collect();
                let batch = explorer.expand(&ids).unwrap();
                (done, edges) = (done + batch.ids.len() as u32, edges + batch.targets.len());
                if !batch.successors.incidents.is_empty() {
                    ended.set(ended.get() + usize::from(batch.ids.len() < ids.len()));
                    break;
                }
            }
            (space.count(), done, edges)
        });
        assert_eq!(counts[0], counts[1]);
    });
    assert!(ended.get() > 10, "{ended:?}");
}

#[test]
fn a_net_called_bounded_gains_no_tokens_where_there_is_no_capacity() {
    let bounded = Cell::new(0);
    for_all(300, typed_nets(TypedShape::FULL), |net| {
        let unlimited = |marking: &Marking| -> u64 {
            let places = net.places.iter().zip(marking).filter(|(place, _)| place.most_tokens().is_none());
            places.map(|(_, tokens)| tokens.total()).sum()
        };
        if super::growth::is_evidently_bounded(&net)
            && let Some(graph) = Graph::explore(&net, 30)
        {
            assert!(graph.markings.iter().all(|marking| unlimited(marking) <= unlimited(&net.initial())));
            bounded.set(bounded.get() + 1);
        }
    });
    assert!(bounded.get() > 30, "{bounded:?}");
}
