//! Two engines side by side, until one has the answer.

use std::sync::OnceLock;
use std::sync::mpsc::channel;
use std::time::Duration;

use netfold_model::{Budget, Global, Query, Trace};
use netfold_portfolio::{Claim, Interest, Scheduler};

use crate::Model;
use crate::check::explicit::{Extras, survey};

pub struct Contender<Run, Wins> {
    pub run: Run,
    /// Whether a result makes the other's work needless.
    pub wins: Wins,
}

/// A claim that lasts until its budget ends.
pub fn claim(weight: f64) -> Claim {
    Claim::new(weight, vec![Interest::default()])
}

/// Runs both, the second only if the first has not won within its head start. The first has a seat under `claim`,
/// and the second takes its own.
pub fn race<A, B: Send>(
    budget: &Budget,
    claim: &Claim,
    first: Contender<impl FnOnce(&Budget) -> A, impl Fn(&A) -> bool>,
    head_start: Duration,
    second: Contender<impl FnOnce(&Scheduler, &Budget) -> B + Send, impl Fn(&B) -> bool + Send>,
) -> (A, Option<B>) {
    let (scheduler, running) = (&Scheduler::new(budget.threads()), &budget.child());
    let (first_result, first_wins) = channel::<()>();
    let (seated, is_seated) = channel::<()>();
    std::thread::scope(|scope| {
        let other = scope.spawn(move || {
            is_seated.recv().ok();
            let is_needed = first_wins.recv_timeout(head_start).is_err();
            is_needed.then(|| (second.run)(scheduler, running)).inspect(|result| {
                if (second.wins)(result) {
                    running.cancel();
                }
            })
        });
        let own = scheduler.sharing(running, claim, |seat| {
            drop(seated);
            Ok((first.run)(&seat.budget))
        });
        let own = own.expect("the first to come has the memory");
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
    work: impl FnOnce(&Scheduler, &Budget) -> T + Send,
) -> Result<T, Trace> {
    let find_pump = |budget: &Budget| {
        let (pump, budget) = (OnceLock::new(), budget.clone().with_memory_share(30));
        let keep = |_, answer: netfold_model::Answer| drop(pump.set(answer.trace));
        survey(model, &[Query::Global(Global::Bounded)], Extras::default(), &budget, &keep).ok()?;
        pump.into_inner().flatten()
    };
    let searching = Contender { run: find_pump, wins: Option::is_some };
    let claim = claim(0.2).fading(Duration::from_millis(100));
    match race(budget, &claim, searching, Duration::ZERO, Contender { run: work, wins: |_: &T| true }) {
        (Some(pump), _) => Err(pump),
        (None, done) => Ok(done.expect("the second runs unless the first wins")),
    }
}
