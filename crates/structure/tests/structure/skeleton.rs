//! Skeletons against the reference graph of their typed nets.

use std::cell::Cell;

use netfold_model::{Formula, Query, Semantics};
use netfold_structure::Effort;
use netfold_structure::skeleton::{Carries, Skeleton};
use netfold_tester::proptest::prelude::*;
use netfold_tester::{
    Graph, TypedShape, ctl_formulas, for_all, ltl_formulas, propositions, sums, typed_nets,
};

use crate::reduction::{answer, runs};

#[test]
fn what_carries_over_is_true_of_the_typed_net() {
    let small = TypedShape { transitions: 3, ..TypedShape::PLAIN };
    let rich = TypedShape { arc_kinds: true, priorities: true, fairness: true, ..small };
    let nets =
        prop_oneof![typed_nets(small), typed_nets(rich), typed_nets(TypedShape { errors: true, ..rich })];
    let (exact, carried) = (Cell::new(0), Cell::new(0));
    for_all(
        1000,
        (nets, propositions(), sums(), ltl_formulas(), ctl_formulas()),
        |(typed, body, sum, ltl, ctl)| {
            let Ok(skeleton) = Skeleton::new(&typed, &mut Effort::of(100_000)) else { return };
            let Some(graph) = Graph::explore(&typed, 100) else { return };
            let instances = graph.markings.iter().flat_map(|marking| typed.instances(marking));
            instances.for_each(|instance| assert!(instance.result.is_ok(), "an error was hidden"));
            let Some(bones) = Graph::explore(&*skeleton.net, 200) else { return };
            for query in [
                Query::Reachable(body.on(&typed)),
                Query::Reachable(Formula::Atom(netfold_model::Atom::Deadlock)),
                Query::Invariant(body.on(&typed)),
                Query::Bound(sum.on(&typed)),
                Query::Ltl(ltl.on(&typed)),
                Query::Ctl(ctl.on(&typed)),
            ] {
                for (question, carries) in skeleton.questions(&query) {
                    let (due, found) = (answer(&graph, &query), answer(&bones, &question));
                    match carries {
                        Carries::Answer => assert_eq!(due, found, "{query:?}"),
                        Carries::UpperBound => assert!(due <= found, "{query:?}"),
                        Carries::Verdict(verdict) if found == verdict.into() => {
                            assert_eq!(due, found, "{query:?}");
                            carried.set(carried.get() + 1);
                        }
                        Carries::Verdict(_) => {}
                    }
                }
            }
            if skeleton.is_exact() {
                exact.set(exact.get() + 1);
                for run in runs(&skeleton.net) {
                    let last = skeleton.typed_trace(&typed, &run).unwrap().replay(&typed, |_| ()).unwrap();
                    let counts: Vec<_> =
                        skeleton.net.place_ids().map(|place| typed.tokens(&last, place)).collect();
                    assert_eq!(counts, run.replay(&*skeleton.net, |_| ()).unwrap());
                }
            }
        },
    );
    assert!(exact.get() > 10 && carried.get() > 100, "{exact:?} exact, {carried:?} carried");
}
