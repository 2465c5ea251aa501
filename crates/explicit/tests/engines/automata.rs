use netfold_explicit::ltl::Automaton;
use netfold_kernel::graph::Components;
use netfold_model::{Budget, Formula, Lasso};
use netfold_tester::proptest::collection::vec;
use netfold_tester::proptest::prelude::*;
use netfold_tester::proptest::sample::Index;
use netfold_tester::{for_all, ltl_over};

/// Whether the product with a lasso word has a reachable accepting component.
fn accepts(automaton: &Automaton, word: &[u64], back_to: usize) -> bool {
    let length = word.len() as u32;
    let edges = |node: u32| {
        let at = node % length;
        let next = if at + 1 < length { at + 1 } else { back_to as u32 };
        automaton
            .moves(node / length, word[at as usize])
            .map(move |(target, promises)| (target * length + next, promises))
    };
    let nodes = automaton.state_count() * word.len();
    let components = Components::new(nodes, |node| edges(node).map(|e| e.0), &Budget::default()).unwrap();
    let mut leads_to_acceptance = Vec::new();
    for component in 0..components.count() {
        let out = components.members(component).iter().flat_map(|&node| edges(node));
        let (inner, leaving): (Vec<_>, Vec<_>) = out.partition(|edge| components.of(edge.0) == component);
        leads_to_acceptance.push(
            inner.iter().fold(u64::MAX, |common, edge| common & edge.1) == 0
                || leaving.iter().any(|edge| leads_to_acceptance[components.of(edge.0) as usize]),
        );
    }
    leads_to_acceptance[components.of(0) as usize]
}

#[test]
fn automata_accept_the_words_that_satisfy_their_formula() {
    let literal = prop_oneof![
        12 => (0..3u32, any::<bool>()).prop_map(|(p, sign)| if sign { Formula::Atom(p) } else { !Formula::Atom(p) }),
        1 => any::<bool>().prop_map(Formula::Const),
    ];
    let words = vec((vec(0..8u64, 1..6), any::<Index>()), 12);
    let budget = Budget::default();
    for_all(1000, (ltl_over(literal, 5), words), |(formula, words)| {
        for formula in [!formula.clone(), formula] {
            let automaton = Automaton::new(&formula, &budget).unwrap();
            for (word, back_to) in &words {
                let back_to = back_to.index(word.len());
                let lasso = Lasso { length: word.len(), back_to: Some(back_to) };
                let expected = lasso.satisfies(&formula, &mut |p, at| word[at] >> p & 1 == 1);
                assert_eq!(accepts(&automaton, word, back_to), expected, "{word:?} back to {back_to}");
            }
        }
    });
}

#[test]
fn common_formulas_have_the_fewest_states() {
    let f = |a| Formula::Finally(Box::new(a));
    let g = |a| Formula::Globally(Box::new(a));
    let p = Formula::Atom;
    let response = |a, b| g(Formula::Or(vec![!p(a), f(p(b))]));
    let recurring = |count| Formula::And((0..count).map(|a| g(f(p(a)))).collect());
    for (formula, states) in [
        (!response(0, 1), 2),
        (response(0, 1), 2),
        (recurring(40), 1),
        (f(g(f(g(p(0))))), 2),
        (Formula::And(vec![f(g(p(0))), f(g(p(1)))]), 2),
        (Formula::And(vec![recurring(3), !response(4, 5)]), 2),
        (Formula::And(vec![g(p(0)), f(!p(0))]), 1),
    ] {
        assert_eq!(
            Automaton::new(&formula, &Budget::default()).unwrap().state_count(),
            states,
            "{formula:?}"
        );
    }
}
