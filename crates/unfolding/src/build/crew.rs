//! Sharing a batch of parents out among threads.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use netfold_model::Budget;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::configuration::Configuration;
use super::extensions::{Explorer, Harvest, Task};
use super::{Shared, Stop};

/// A batch is cut into about this many parts for each thread.
const PARTS: usize = 8;

/// The work for which it pays to wake a thread.
const THREAD_WORK: Duration = Duration::from_nanos(if cfg!(test) { 1 } else { 100_000 });

/// Parents that cost less stay on one thread, since moving what they read between cores would cost more.
const LEAST_PACE: Duration = Duration::from_micros(if cfg!(test) { 0 } else { 2 });

/// The explorers, each with the state of its own search.
pub(super) struct Crew {
    budget: Budget,
    own: Explorer,
    others: Vec<Explorer>,
    /// The threads of the others, started when they are first needed.
    pool: Option<ThreadPool>,
    /// What one parent has cost lately.
    pace: Duration,
}

impl Crew {
    pub fn new(shared: &Shared<'_>, budget: &Budget) -> Self {
        let own = Explorer::new(shared, budget.clone());
        Self { budget: budget.clone(), own, others: Vec::new(), pool: None, pace: Duration::ZERO }
    }

    /// The configuration of the calling thread.
    pub fn configuration(&mut self) -> &mut Configuration {
        &mut self.own.configuration
    }

    /// Extends the parents on as many threads as pay, and gives the harvests in their order.
    pub fn extend(&mut self, shared: &Shared<'_>, parents: &[u32], task: Task) -> Result<Vec<Harvest>, Stop> {
        let worthwhile = (self.pace * parents.len() as u32).as_nanos() / THREAD_WORK.as_nanos();
        let cores = if self.pace < LEAST_PACE { 1 } else { self.budget.threads() };
        let threads = cores.min(parents.len()).min(worthwhile as usize);
        if threads > 1 && self.pool.is_none() {
            self.pool = ThreadPoolBuilder::new().num_threads(self.budget.threads() - 1).build().ok();
        }
        let started = Instant::now();
        let Some(pool) = self.pool.as_ref().filter(|_| threads > 1) else {
            let harvest = reap(&mut self.own, shared, parents, task)?;
            self.pace = started.elapsed() / parents.len() as u32;
            return Ok(vec![harvest]);
        };
        while self.others.len() + 1 < threads {
            self.others.push(Explorer::new(shared, self.budget.clone()));
        }
        let parts: Vec<_> = parents.chunks(parents.len().div_ceil(threads * PARTS)).collect();
        let (next, harvests) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = |explorer: &mut Explorer| {
            let mut share = 0;
            loop {
                let index = next.fetch_add(1, Relaxed);
                let Some(part) = parts.get(index) else { return share };
                let harvest = reap(explorer, shared, part, task);
                if harvest.is_err() {
                    next.store(parts.len(), Relaxed);
                }
                harvests.lock().expect("pushing does not panic").push((index, harvest));
                share += part.len() as u32;
            }
        };
        pool.in_place_scope(|scope| {
            self.others[..threads - 1].iter_mut().for_each(|explorer| scope.spawn(|_| _ = work(explorer)));
            let share = work(&mut self.own);
            self.pace = started.elapsed() / share.max(1);
        });
        let mut harvests = harvests.into_inner().expect("pushing does not panic");
        harvests.sort_unstable_by_key(|harvest| harvest.0);
        harvests.into_iter().map(|harvest| harvest.1).collect()
    }
}

fn reap(explorer: &mut Explorer, shared: &Shared<'_>, parents: &[u32], task: Task) -> Result<Harvest, Stop> {
    let mut harvest = Harvest::default();
    parents.iter().try_for_each(|&parent| explorer.extend(shared, parent, task, &mut harvest))?;
    Ok(harvest)
}
