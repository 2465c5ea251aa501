use netfold_explicit::reach::{self, Coverage};
use netfold_kernel::{Compile, TypedOptions, typed_system};
use netfold_model::{Extent, Outcome, Semantics};
use netfold_tester::proptest::collection::vec;
use netfold_tester::{Graph, Shape, TypedShape, for_all, nets, propositions, sums, typed_nets};

use super::*;

#[test]
fn counts_answers_and_trace_lengths_are_the_reference_s() {
    let shape = Shape { growing: true, tokens: 6, ..Shape::EXTENDED };
    let settings = (1..4usize, 1..5usize, 1..7usize, 2..200u64, 0..6usize);
    for_all(600, (nets(shape), vec(propositions(), 2), sums(), settings), |(net, targets, sum, settings)| {
        let Some(graph) = Graph::explore(&net, 1000) else { return };
        let (threads, scale, words, trap, storage) = settings;
        let (sum, targets) = (sum.on(&net), Vec::from_iter(targets.iter().map(|plan| plan.on(&net))));
        let mut queries = vec![BOUNDED, Query::Bound(sum.clone())];
        queries.extend(targets.iter().cloned().map(Query::Reachable));
        let lossy = [Lossy::HashCompaction, Lossy::BitState].get(storage).copied();
        let system = Arc::new(Spread { inner: system_of(&net), words, trap });
        let (answers, surveyed) =
            ask(&mut search(system, lossy, tiny(threads, scale)), net.transition_count(), &queries);

        let states = graph.markings.len();
        let is_exact = counts(&surveyed) == [states, states, graph.edge_count(), graph.dead_count()];
        for (answer, target) in answers[2..].iter().zip(&targets) {
            if is_exact {
                assert_eq!(answer.trace.as_ref().map(|trace| trace.steps.len()), graph.distance_to(target));
            }
            match &answer.trace {
                Some(trace) => {
                    assert_eq!(net.satisfies(&trace.replay(&net, |_| ()).unwrap(), target), Ok(true))
                }
                None => assert_eq!(answer.outcome == Outcome::Verdict(false), lossy.is_none()),
            }
        }
        if lossy.is_some() {
            assert!(surveyed.coverage.is_err() && !answers[0].is_decided() && !answers[1].is_decided());
            assert!(is_exact || (lossy == Some(Lossy::BitState) && surveyed.states < states as u64));
        } else {
            assert!(is_exact && surveyed.coverage == Ok(Coverage::Complete));
            assert_eq!(answers[1].outcome, Outcome::Bound(Extent::Finite(graph.bound(&sum))));
            let richest = answers[1].trace.as_ref().unwrap().replay(&net, |_| ()).unwrap();
            assert_eq!(sum.value(|place| net.tokens(&richest, place)), graph.bound(&sum));
        }
    });
}

#[test]
fn typed_nets_give_the_counts_and_sightings_of_the_search_in_memory() {
    for_all(300, (typed_nets(TypedShape::FULL), 1..3usize, 1..4usize), |(net, threads, scale)| {
        let (net, budget) = (Arc::new(net), Budget::default());
        let Some(graph) = Graph::explore(&*net, 300) else { return };
        let options = TypedOptions { compile: Compile::Never, ..TypedOptions::default() };
        let system = typed_system(net.clone(), options, &budget).unwrap();
        let transition_count = net.transition_count();
        let task = Task {
            queries: &[BOUNDED],
            transition_count,
            pumps: None,
            token_maxima: false,
            gives_up_if_unbounded: false,
            on_answer: &|_, _| (),
        };
        let in_memory = reach::survey(system.clone(), task, &budget).unwrap();
        let mut search = search(system, None, tiny(threads, scale));
        let surveyed = search.survey(task);
        assert_eq!(surveyed.coverage, in_memory.coverage);
        if surveyed.coverage == Ok(Coverage::Complete) {
            let states = graph.markings.len();
            assert_eq!(
                counts(&surveyed),
                [states, states, graph.edge_count(), in_memory.tally.dead_states as usize]
            );
            assert_eq!(surveyed.tally.sightings.len(), in_memory.tally.sightings.len());
            for seen in &in_memory.tally.sightings {
                let same = surveyed.tally.sightings.iter().find(|other| other.kind == seen.kind).unwrap();
                let trace = search.atlas().trace_to(same.first).unwrap();
                assert_eq!(
                    (same.count, trace.steps.len()),
                    (seen.count, in_memory.search.trace_to(seen.first).unwrap().steps.len())
                );
                assert_eq!(trace.replay(&*net, |_| ()).ok(), search.atlas().marking(same.first));
            }
        }
    });
}

#[test]
fn levels_of_many_pages_are_counted_at_every_width() {
    for (words, threads, scale) in [(1, 3, 1), (1, 2, 40), (2, 2, 9), (3, 1, 3), (4, 3, 20), (6, 2, 5)] {
        let system = Arc::new(Spread { inner: system_of(&dials(5, 4)), words, trap: 1499 });
        let (_, surveyed) = ask(&mut search(system, None, tiny(threads, scale)), 10, &[BOUNDED]);
        assert_eq!(counts(&surveyed), [3125, 3125, 3125 * 8, 0]);
    }
}

#[test]
fn the_quota_is_kept() {
    let mut search =
        Search::new(system_of(&dials(5, 4)), None, scratch(4000), tiny(2, 4), &Budget::default()).unwrap();
    let (answers, _) = ask(&mut search, 10, &[BOUNDED]);
    assert_eq!(
        answers[0].outcome,
        Outcome::Unknown(Limit::Other("the disk limit of 4000 bytes was reached".into()))
    );
    assert!((2000..=4000).contains(&search.scratch().peak_bytes()));
}

#[test]
fn lossy_tables_tell_their_risk_and_their_limit() {
    let run = |lossy, table_bytes| {
        let plan = Plan { table_bytes, ..tiny(1, 50) };
        ask(&mut search(system_of(&dials(5, 4)), Some(lossy), plan), 10, &[BOUNDED]).1
    };
    let (crowded, roomy) = (run(Lossy::BitState, 1024), run(Lossy::HashCompaction, 1 << 20));
    assert!(crowded.states < 3125 && crowded.miss_chance > Some(0.999));
    assert!(roomy.states == 3125 && (1e-17..1e-12).contains(&roomy.miss_chance.unwrap()));
    assert_eq!(run(Lossy::HashCompaction, 1024).coverage, Err(Limit::Memory));
}
