use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use netfold_structure::{Effort, state_equation};
use netfold_tester::{Graph, Shape, for_all, nets, propositions};

#[test]
fn what_is_excluded_is_unreachable() {
    let excluded = AtomicUsize::new(0);
    for_all(600, (nets(Shape::EXTENDED), propositions()), |(net, target)| {
        let target = target.on(&net);
        if let Some(graph) = Graph::explore(&net, 200)
            && state_equation::excludes(&net, &target, &mut Effort::of(1 << 20)).unwrap()
        {
            assert_eq!(graph.distance_to(&target), None);
            excluded.fetch_add(1, Relaxed);
        }
    });
    assert!(excluded.into_inner() > 30);
}
