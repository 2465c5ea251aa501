//! Walks against the reference graph.

use netfold_model::{Budget, Semantics};
use netfold_simulation::{Hunt, Quarry, Rules};
use netfold_tester::{Graph, Shape, for_all, nets, propositions, sums};

#[test]
fn walks_find_what_small_nets_hold_and_their_runs_replay() {
    for_all(400, (nets(Shape::EXTENDED), propositions(), sums()), |(net, target, sum)| {
        let Some(graph) = Graph::explore(&net, 20) else { return };
        let (target, sum, rules) = (target.on(&net), sum.on(&net), Rules::new(&net));
        let quarries = [Quarry::Marking(target.clone()), Quarry::Peak(sum.clone())];
        let mut hunt = Hunt::new(&rules, &quarries, 1);
        let (budget, counts) =
            (Budget::default(), net.transition_ids().map(|t| (vec![t], 1)).collect::<Vec<_>>());
        hunt.follow(0, &counts, &budget).unwrap();
        for _ in 0..200 {
            hunt.walk(&budget).unwrap();
        }
        let last = |quarry| hunt.run(quarry).map(|run| (run.steps.len(), run.replay(&net, |_| ()).unwrap()));
        assert_eq!(
            last(0).is_some_and(|last| net.satisfies(&last.1, &target) == Ok(true)),
            graph.distance_to(&target).is_some()
        );
        let (length, peak) = last(1).unwrap();
        assert_eq!(
            (hunt.best(1), sum.value(|place| peak[place.index()])),
            (Some(graph.bound(&sum)), graph.bound(&sum))
        );
        assert!(length < graph.markings.len());
    });
}
