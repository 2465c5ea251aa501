//! CTL on the fly, and liveness. A path ends at a marking without successors.
//!
//! The work goes in rounds of growing size. All threads extend one shared graph breadth-first; then each formula
//! that is still open is evaluated locally on it, with an allowance to expand the further states that it needs.
//! So a formula is decided as soon as its evidence is in, however large or endless the rest.

mod constants;
pub(crate) mod dive;
mod explain;
mod liveness;

mod local;
mod plan;
mod stored;

use std::sync::{Arc, Mutex};

pub use liveness::liveness;
use local::{Evaluator, Spot};
use netfold_kernel::{Space, StateId, System};
use netfold_model::{Answer, Budget, Formula, Limit, Outcome};
use plan::Plan;
use stored::Stored;

use crate::ENGINE;
use crate::partial::{Filler, Known, Labels, PartialGraph, Table, View, join};

/// The states and edges of the first round, and the least allowance.
const FIRST_ROUND: u64 = 1 << 12;
const ROUND_GROWTH: u64 = 4;

/// A search of its own may make one edge for this many of the shared graph.
const ALLOWANCE_SHARE: u64 = 8;

/// The shared graph, as it grows.
struct Rounds<'a> {
    graph: PartialGraph<'a>,
    filler: Filler<StateId>,
    reached: Table<bool>,
    count: u64,
}

impl<'a> Rounds<'a> {
    fn new(space: &'a Space) -> Self {
        let mut reached = Table::default();
        *reached.entry(Space::INITIAL.0) = true;
        let graph = PartialGraph::new(space, Labels::default(), None);
        Self { graph, filler: Filler::new(Space::INITIAL), reached, count: 0 }
    }

    fn extend(&mut self) -> Result<(), Limit> {
        let work = FIRST_ROUND.max(self.filler.work.saturating_mul(ROUND_GROWTH));
        self.count += 1;
        while self.filler.work < work && !self.is_complete() {
            self.filler.advance(
                &mut self.graph,
                |state| state,
                |_, row, queue| {
                    queue.extend(
                        row.targets().filter(|to| !std::mem::replace(self.reached.entry(to.0), true)),
                    );
                },
            )?;
        }
        Ok(())
    }

    fn is_complete(&self) -> bool {
        self.filler.is_complete()
    }

    fn allowance(&self) -> u64 {
        if self.is_complete() { 0 } else { 4 * FIRST_ROUND + self.filler.work / ALLOWANCE_SHARE }
    }

    /// The order of the file closes cycles soon, and a random one gets around: the rounds take turns.
    fn seed(&self) -> Option<u64> {
        (self.count.is_multiple_of(2) && !self.is_complete()).then_some(self.count)
    }
}

/// Decides CTL formulas on one shared graph. `answer` is called once for each, with its position, as soon as it is
/// known. The traces are not replayed here.
pub fn check(
    system: Arc<dyn System>,
    formulas: &[&Formula],
    budget: &Budget,
    answer: &(dyn Fn(usize, Answer) + Sync),
) {
    let mut open: Vec<_> = (0..formulas.len()).collect();
    let outcome = Space::new(system, budget).and_then(|space| {
        let mut rounds = Rounds::new(&space);
        let mut outcome = Ok(());
        while outcome.is_ok() && !open.is_empty() {
            outcome = rounds.extend();
            // What was found before the model said `fatal`, or a number grew too large, can still decide.
            if matches!(outcome, Ok(()) | Err(Limit::Other(_))) {
                let allowance = outcome.as_ref().map_or(0, |()| rounds.allowance());
                let round = Round { known: rounds.graph.known(), allowance, seed: rounds.seed(), budget };
                open = round.evaluate_all(formulas, &open, answer);
            }
        }
        outcome
    });
    if let Err(limit) = outcome {
        open.into_iter().for_each(|at| answer(at, Answer::new(ENGINE, Outcome::Unknown(limit.clone()))));
    }
}

struct Round<'a> {
    known: Known<'a>,
    allowance: u64,
    seed: Option<u64>,
    budget: &'a Budget,
}

impl Round<'_> {
    /// Shares the open formulas among the threads, and gives those that stay open.
    fn evaluate_all(
        &self,
        formulas: &[&Formula],
        open: &[usize],
        answer: &(dyn Fn(usize, Answer) + Sync),
    ) -> Vec<usize> {
        let waiting = Mutex::new(open.iter().copied());
        let work = || {
            let taken = std::iter::from_fn(|| waiting.lock().expect("no thread panicked").next());
            let stays_open = |&at: &usize| {
                let unknown = |limit| Some(Answer::new(ENGINE, Outcome::Unknown(limit)));
                self.evaluate(formulas[at]).unwrap_or_else(unknown).map(|found| answer(at, found)).is_none()
            };
            taken.filter(stays_open).collect::<Vec<_>>()
        };
        std::thread::scope(|scope| {
            let helpers: Vec<_> =
                (1..self.budget.threads().min(open.len())).map(|_| scope.spawn(work)).collect();
            work().into_iter().chain(helpers.into_iter().flat_map(join)).collect()
        })
    }

    fn evaluate(&self, formula: &Formula) -> Result<Option<Answer>, Limit> {
        let mut plan = Plan::default();
        let root = plan.add(formula);
        let view = View::new(self.known, self.allowance, self.budget);
        let mut evaluator =
            Evaluator::new(&plan, Stored { view, random: self.seed.map(fastrand::Rng::with_seed) });
        let Some(verdict) = evaluator.value(root, Spot::INITIAL)? else { return Ok(None) };
        let answer = Answer::new(ENGINE, Outcome::Verdict(verdict));
        Ok(Some(match evaluator.explain(root)? {
            Some(trace) => answer.with_trace(trace),
            None => answer.because("every marking that bears on it was searched"),
        }))
    }
}
