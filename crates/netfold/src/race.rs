//! Two engines side by side, until one has the answer.

use std::sync::OnceLock;
use std::sync::mpsc::channel;
use std::time::Duration;

use netfold_model::{Budget, Global, Query, Trace};

use crate::Model;
use crate::check::explicit::{Extras, survey};

/// The first contender fails at this share of the memory, which leaves the second room to go on.
const FIRST_MEMORY_PERCENT: u64 = 70;

pub struct Contender<Run, Wins> {
    pub run: Run,
    /// Whether a result makes the other's work needless.
    pub wins: Wins,
}

/// Runs both, the second only if the first has not won within its head start.
pub fn race<A, B: Send>(
    budget: &Budget,
    first: Contender<impl FnOnce(&Budget) -> A, impl Fn(&A) -> bool>,
    head_start: Duration,
    second: Contender<impl FnOnce(&Budget) -> B + Send, impl Fn(&B) -> bool + Send>,
) -> (A, Option<B>) {
    let running = &budget.child();
    let (first_result, first_wins) = channel::<()>();
    std::thread::scope(|scope| {
        let other = scope.spawn(move || {
            let is_needed = first_wins.recv_timeout(head_start).is_err();
            is_needed.then(|| (second.run)(running)).inspect(|result| {
                if (second.wins)(result) {
                    running.cancel();
                }
            })
        });
        let own = (first.run)(&running.clone().with_memory_share(FIRST_MEMORY_PERCENT));
        if (first.wins)(&own) {
            running.cancel();
            // Nobody listens once the head start is over.
            first_result.send(()).ok();
        }
        drop(first_result);
        (own, other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Runs work that never ends on an unbounded net. The error is a run that proves the net unbounded.
pub fn beside_pump_search<T: Send>(
    model: &Model,
    budget: &Budget,
    work: impl FnOnce(&Budget) -> T + Send,
) -> Result<T, Trace> {
    let find_pump = |budget: &Budget| {
        let (pump, budget) = (OnceLock::new(), budget.clone().with_threads(1).with_memory_share(25));
        let keep = |_, answer: netfold_model::Answer| drop(pump.set(answer.trace));
        survey(model, &[Query::Global(Global::Bounded)], Extras::default(), &budget, &keep).ok()?;
        pump.into_inner().flatten()
    };
    let searching = Contender { run: find_pump, wins: Option::is_some };
    match race(budget, searching, Duration::ZERO, Contender { run: work, wins: |_: &T| true }) {
        (Some(pump), _) => Err(pump),
        (None, done) => Ok(done.expect("the second runs unless the first wins")),
    }
}
