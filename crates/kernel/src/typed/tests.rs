//! The kernel against the reference interpreter, state by state and edge by edge.

use std::collections::HashSet;
use std::sync::Arc;

use netfold_model::typed::{Judgement, Marking, TypedNet};
use netfold_model::{PlaceId, Semantics, Step};
use netfold_tester::{TypedShape, for_all, typed_nets};

use super::{Compile, typed_system_with};
use crate::{IncidentKind, Stepper, Successors};

/// What should be said of a marking: its edges, and its incidents with whether they are fatal.
type Expected = (Vec<(Step, Marking)>, Vec<(IncidentKind, bool)>);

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
    let mut system = typed_system_with(net.clone(), compile).unwrap();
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
        if let Some((step, _)) = edges.last() {
            assert_eq!(stepper.step(&states[source], edges.len() - 1, step.transition), *step);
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
    for_all(1500, typed_nets(TypedShape::FULL), |net| compare(net, Compile::Never, 40));
}

#[test]
fn compiled_code_agrees_with_the_reference() {
    for_all(200, typed_nets(TypedShape::FULL), |net| compare(net, Compile::Always, 40));
}
