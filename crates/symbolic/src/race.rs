//! Trying variable orders against one another.
//!
//! One thread keeps to the most promising order. The others, or the only one, take all in turn, each for a
//! slice of time that doubles every round.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use netfold_model::{Budget, Limit, Net};

use crate::order;
use crate::reachable::Reachable;

const FIRST_SLICE: Duration = Duration::from_millis(150);
/// The recursions go one level deep for each variable.
const STACK_FOR_A_PLACE: usize = 4096;

/// Builds the reachable set under the first order that finishes, and gives it to `then`.
pub fn race<T: Send>(
    net: &Net,
    budget: &Budget,
    then: &(dyn Fn(Reachable<'_>) -> crate::Result<T> + Sync),
) -> Result<T, Limit> {
    let orders = order::candidates(net, budget)?;
    let threads = budget.threads().min(orders.len());
    let (running, turn) = (budget.child(), AtomicUsize::new(0));
    // What ended each order for good.
    let failures = Mutex::new(vec![None; orders.len()]);
    let winners = AtomicUsize::new(0);
    let run = |is_steady: bool| {
        while running.check().is_ok() || budget.check() == Err(Limit::Memory) {
            let open: Vec<_> = failures
                .lock()
                .expect(POISONED)
                .iter()
                .enumerate()
                .filter(|order| order.1.is_none())
                .map(|order| order.0)
                .collect();
            let mut slice = running.child();
            let chosen = match &open[..] {
                [first, ..] if is_steady || (threads == 1 && open.len() == 1) => *first,
                open => {
                    let taking_turns =
                        open.get(usize::from(threads > 1)..).filter(|rest| !rest.is_empty())?;
                    let turn = turn.fetch_add(1, Relaxed);
                    slice = slice.with_timeout(FIRST_SLICE * (1 << (turn / taking_turns.len()).min(24)));
                    taking_turns[turn % taking_turns.len()]
                }
            };
            match Reachable::new(net, orders[chosen].clone(), &slice).map_err(|limit| *limit) {
                Ok(mut reachable) if winners.fetch_add(1, Relaxed) == 0 => {
                    running.cancel();
                    reachable.forest.budget = budget.clone();
                    return Some(then(reachable).map_err(|limit| *limit));
                }
                Ok(_) | Err(Limit::Time | Limit::Cancelled) => {}
                Err(limit) => failures.lock().expect(POISONED)[chosen] = Some(limit),
            }
        }
        None
    };
    let outcome = std::thread::scope(|scope| {
        let spawn = |thread| {
            let builder =
                std::thread::Builder::new().stack_size((4 << 20) + STACK_FOR_A_PLACE * net.places().len());
            builder.spawn_scoped(scope, move || run(thread == 0 && threads > 1)).ok()
        };
        let spawned: Vec<_> = (0..threads).map_while(spawn).collect();
        spawned
            .into_iter()
            .filter_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .last()
    });
    outcome.unwrap_or_else(|| {
        budget.check()?;
        Err(failures.into_inner().expect(POISONED).into_iter().flatten().next().unwrap_or(Limit::Memory))
    })
}

const POISONED: &str = "another order's thread panicked";
