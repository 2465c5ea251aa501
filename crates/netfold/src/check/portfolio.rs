//! `auto` on a place/transition net: the explicit search, and beside it, if that takes a while, walks, the state
//! equation and the symbolic engine. The first answer to each query stands.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use netfold_model::{Answer, Limit, Outcome, Query};

use super::{Engine, Job, POISONED, Stated, shortcuts, symbolic};

/// How long the search runs alone. Its traces are the shortest, so it gets longer where a user will read them.
const HEAD_START: Duration = Duration::from_secs(1);
const HEAD_START_FOR_VERDICTS: Duration = Duration::from_millis(30);

/// The diagram gives way to the search at this share of the memory, and gets its turn after it.
const DIAGRAM_MEMORY_PERCENT: u64 = 50;

/// Answers the open queries that `search` does.
pub fn answer(job: &Job<'_>, search: impl FnOnce(&Job<'_>)) {
    let Some(net) = job.model.as_net().filter(|_| job.options.engine == Engine::Auto) else {
        return search(job);
    };
    let running = job.budget.child();
    let is_settled: Vec<_> = job.properties.iter().map(|_| AtomicBool::new(false)).collect();
    let doubts = Mutex::new(vec![None; job.properties.len()]);
    let settle = |stated: &Stated, answer: &Answer| {
        let index = job.properties.element_offset(stated).expect("both jobs have the same properties");
        if !answer.is_decided() {
            doubts.lock().expect(POISONED)[index].get_or_insert_with(|| answer.clone());
        } else if !is_settled[index].swap(true, Relaxed) {
            job.record(index, answer.clone());
            if job.open(|_| true).is_empty() {
                running.cancel();
            }
        }
    };
    let racing = |budget| Job {
        budget,
        on_answer: &settle,
        answers: Mutex::new(job.answers.lock().expect(POISONED).clone()),
        relations: OnceLock::new(),
        findings: Mutex::default(),
        ..*job
    };
    let race = &racing(&running);
    let (searching, search_ended) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let head_start = if job.options.verdicts_only { HEAD_START_FOR_VERDICTS } else { HEAD_START };
            if search_ended.recv_timeout(head_start) == Err(RecvTimeoutError::Timeout) {
                scope.spawn(move || shortcuts::walk_and_prove(race, net));
                let (indexes, queries): (Vec<_>, Vec<Query>) =
                    race.open(netfold_symbolic::accepts).into_iter().unzip();
                let budget = race.budget.clone().with_memory_share(DIAGRAM_MEMORY_PERCENT);
                if !queries.is_empty() {
                    // Whatever ends the diagram, the search has the last word on what is left.
                    netfold_symbolic::check(
                        net,
                        &queries,
                        !job.options.verdicts_only,
                        &budget,
                        &|at, answer| race.answer(indexes[at], answer),
                    )
                    .ok();
                }
            }
        });
        let _searching = searching;
        let _stopper = Stopper(race);
        search(race);
    });
    let lacked_memory = |index: usize| {
        doubts.lock().expect(POISONED)[index]
            .as_ref()
            .is_some_and(|doubt: &Answer| doubt.outcome == Outcome::Unknown(Limit::Memory))
    };
    if job.open(netfold_symbolic::accepts).iter().any(|(index, _)| lacked_memory(*index)) {
        symbolic::answer(&racing(job.budget));
    }
    for (index, _) in job.open(|_| true) {
        if let Some(doubt) = doubts.lock().expect(POISONED)[index].take() {
            job.record(index, doubt);
        }
    }
}

/// Ends the others when the search ends, by a panic too.
struct Stopper<'a>(&'a Job<'a>);

impl Drop for Stopper<'_> {
    fn drop(&mut self) {
        self.0.budget.cancel();
    }
}
