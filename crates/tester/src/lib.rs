//! The seeded random tester: every engine and option set is compared with the reference semantics on small
//! random nets and formulas, and a failing case is shrunk.
//!
//! `NETFOLD_TEST_SEED` picks other cases, and `NETFOLD_TEST_SCALE` multiplies their number.

mod formulas;
mod graph;
mod logics;
mod nets;
mod temporal;
mod timed;
mod typed;

pub use formulas::{FormulaPlan, SumPlan, propositions, sums};
pub use graph::Graph;
pub use nets::{Shape, nets};
pub use proptest;
pub use temporal::{
    FairnessPlan, FluentPlan, ctl_formulas, fairness, fluent_formulas, ltl_formulas, ltl_over,
};
pub use timed::{discrete_markings, intervals, rates, timed_nets};
pub use typed::{TypedShape, typed_nets};

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Runs `test` on `cases` values of a strategy, the same ones each time, and panics with the smallest
/// failing value that it can find.
pub fn for_all<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let setting =
        |name, default| std::env::var(name).map_or(default, |text: String| text.parse().expect(name));
    let config = Config {
        cases: cases * setting("NETFOLD_TEST_SCALE", 1),
        rng_seed: RngSeed::Fixed(setting("NETFOLD_TEST_SEED", 1).into()),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        test(value);
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
}
