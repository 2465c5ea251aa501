//! The three logics on typed nets, with their declared fairness, errors and rejected states.

use std::sync::Arc;

use netfold_explicit::ctl;
use netfold_explicit::ltl::{Checker, Options};
use netfold_kernel::{Compile, TypedOptions, typed_system};
use netfold_model::{Answer, Atom, Budget, Formula, Outcome};
use netfold_tester::{Graph, TypedShape, ctl_formulas, fluent_formulas, for_all, ltl_formulas, typed_nets};

use crate::ltl::{f, g};

#[test]
fn typed_nets_agree_with_the_full_graph() {
    let budget = Budget::default();
    let cases = (typed_nets(TypedShape::FULL), ltl_formulas(), fluent_formulas(), ctl_formulas());
    for_all(400, cases, |(net, linear, fluent, branching)| {
        let net = Arc::new(net);
        let Some(graph) = Graph::explore(&*net, 40) else { return };
        let interpreted = TypedOptions { compile: Compile::Never, ..TypedOptions::default() };
        let system = typed_system(net.clone(), interpreted, &Budget::default()).unwrap();
        let assert_agrees = |answer: Answer, expected| match answer.outcome {
            Outcome::Unknown(limit) => {
                let reason = limit.to_string();
                assert!(reason.contains("`fatal`") || reason.contains("cannot be evaluated"), "{reason}");
            }
            outcome => assert_eq!(outcome, Outcome::Verdict(expected)),
        };
        let checker = Checker { model: &*net, system: system.clone(), options: Options::default() };
        let test = Formula::Atom(Atom::Test(Arc::new(net.propositions[0].1.clone())));
        for formula in [linear.on(&*net), g(f(test))] {
            assert_agrees(checker.ltl(&formula, &budget), graph.ltl(&formula, &[]));
        }
        let fluent = g(f(fluent.on(&*net)));
        assert_agrees(checker.fluent_ltl(&fluent, &budget), graph.fluent_ltl(&fluent, &[]));
        let branching = branching.on(&*net);
        let expected = graph.ctl(&branching)[0];
        ctl::check(system, &[&branching], &budget, &|_, answer| assert_agrees(answer, expected));
    });
}
