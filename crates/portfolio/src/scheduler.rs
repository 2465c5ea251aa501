//! Shares the cores among techniques, after Waldspurger and Weihl, "Stride scheduling".
//!
//! Each technique has a thread and a [`Seat`], and is written as if it ran alone. Those that have had the least
//! time for their weight run, and the others sleep in their next look at the budget, so no work is ever repeated.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use netfold_model::{Budget, Turn};

use crate::Interest;
use crate::pantry::Pantry;

/// A slice is this share of the time so far, within these bounds: long ones keep the caches warm.
const SLICES_SO_FAR: u32 = 100;
const SHORTEST_SLICE: Duration = Duration::from_millis(2);
const LONGEST_SLICE: Duration = Duration::from_millis(40);

/// What a technique asks of the scheduler.
#[derive(Clone, Debug)]
pub struct Claim {
    /// Its share of the time, for each open question that it serves.
    pub weight: f64,
    /// The questions. The technique is cancelled when none is open.
    pub serves: Vec<Interest>,
    /// The threads that it runs.
    pub threads: usize,
    /// After this much time its weight has halved: for a technique that succeeds early or never.
    pub half_life: Option<Duration>,
}

impl Claim {
    /// One thread, at a constant weight.
    pub fn new(weight: f64, serves: Vec<Interest>) -> Self {
        Self { weight, serves, threads: 1, half_life: None }
    }

    /// The same at another weight, as a multiple of this one.
    pub fn times(&self, factor: f64) -> Self {
        Self { weight: self.weight * factor, ..self.clone() }
    }

    /// The same with a weight that fades.
    pub fn fading(self, half_life: Duration) -> Self {
        Self { half_life: Some(half_life), ..self }
    }
}

struct Entry {
    claim: Claim,
    turn: Arc<Turn>,
    budget: Budget,
    is_running: bool,
    used: Duration,
    /// The time used, each piece divided by the weight that it had then.
    pass: f64,
}

impl Entry {
    fn weight(&self) -> f64 {
        let fading = |half_life| 1.0 / (1.0 + 3.0 * self.used.div_duration_f64(half_life)).sqrt();
        self.claim.weight * self.claim.serves.len().max(1) as f64 * self.claim.half_life.map_or(1.0, fading)
    }
}

struct State {
    entries: Vec<Entry>,
    cores: usize,
    dispatched: Instant,
    is_over: bool,
}

impl State {
    fn dispatch(&mut self) {
        let slice = std::mem::replace(&mut self.dispatched, Instant::now()).elapsed();
        for entry in &mut self.entries {
            if entry.is_running {
                let time = slice * entry.claim.threads as u32;
                entry.pass += time.as_secs_f64() / entry.weight();
                entry.used += time;
            }
            entry.claim.serves.retain(Interest::is_open);
            if entry.claim.serves.is_empty() {
                entry.budget.cancel();
            }
        }
        self.entries.sort_by(|a, b| a.pass.total_cmp(&b.pass));
        let mut free = self.cores;
        for entry in &mut self.entries {
            // Work that has ended must wake to see that, and takes no core for long.
            let has_ended = entry.budget.has_ended();
            entry.is_running = !has_ended && entry.claim.threads <= free;
            free -= if entry.is_running { entry.claim.threads } else { 0 };
            if entry.is_running || has_ended { entry.turn.resume() } else { entry.turn.suspend() }
        }
    }
}

struct Shared {
    state: Mutex<State>,
    ended: Condvar,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn dispatch_until_over(&self) {
        let (started, mut state) = (Instant::now(), self.lock());
        while !state.is_over {
            state.dispatch();
            let slice = (started.elapsed() / SLICES_SO_FAR).clamp(SHORTEST_SLICE, LONGEST_SLICE);
            state = self.ended.wait_timeout(state, slice).unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

/// The threads and the memory of one budget, shared among techniques.
pub struct Scheduler {
    shared: Arc<Shared>,
    /// Starts with the second seat, so that a small job pays for no thread.
    dispatcher: Mutex<Option<JoinHandle<()>>>,
    pub(crate) pantry: Pantry,
}

impl Scheduler {
    /// A scheduler that keeps this many threads running.
    pub fn new(cores: usize) -> Self {
        let state = State { entries: Vec::new(), cores, dispatched: Instant::now(), is_over: false };
        let shared = Arc::new(Shared { state: Mutex::new(state), ended: Condvar::new() });
        Self { shared, dispatcher: Mutex::default(), pantry: Pantry::default() }
    }

    /// A place in the rota, for work under a budget. It must be given up before waiting for other work.
    pub fn seat(&self, budget: &Budget, claim: Claim) -> Seat<'_> {
        let mut state = self.shared.lock();
        let (turn, threads) = (Arc::new(Turn::default()), claim.threads.min(state.cores));
        let budget = budget.child().with_threads(threads).with_turn(turn.clone());
        // Starting level with the others, a newcomer neither starves them nor waits.
        let pass = state.entries.iter().map(|entry| entry.pass).min_by(f64::total_cmp).unwrap_or(0.0);
        let (claim, used) = (Claim { threads, ..claim }, Duration::ZERO);
        state.entries.push(Entry {
            claim,
            turn: turn.clone(),
            budget: budget.clone(),
            is_running: false,
            used,
            pass,
        });
        state.dispatch();
        if state.entries.len() > 1 {
            let shared = self.shared.clone();
            let mut dispatcher = self.dispatcher.lock().unwrap_or_else(PoisonError::into_inner);
            dispatcher.get_or_insert_with(|| std::thread::spawn(move || shared.dispatch_until_over()));
        }
        drop(state);
        // A limit shows again in the work's own first look.
        budget.check().ok();
        Seat { budget, turn, shared: &self.shared }
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.shared.lock().is_over = true;
        self.shared.ended.notify_all();
        if let Ok(Some(dispatcher)) = self.dispatcher.get_mut().map(Option::take) {
            dispatcher.join().ok();
        }
    }
}

/// A place in the [`Scheduler`]'s rota.
pub struct Seat<'a> {
    /// What the work must poll.
    pub budget: Budget,
    turn: Arc<Turn>,
    shared: &'a Shared,
}

impl Seat<'_> {
    /// Changes the claim, but not its threads.
    pub fn reclaim(&self, claim: Claim) {
        let mut state = self.shared.lock();
        if let Some(entry) = state.entries.iter_mut().find(|entry| Arc::ptr_eq(&entry.turn, &self.turn)) {
            entry.claim = Claim { threads: entry.claim.threads, ..claim };
        }
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut state = self.shared.lock();
        state.entries.retain(|entry| !Arc::ptr_eq(&entry.turn, &self.turn));
        self.turn.resume();
        state.dispatch();
    }
}
