//! The queue of a breadth-first search on several threads.
//!
//! States wait as ranges of numbers, so the store doubles as the queue. A level is finished before the next
//! begins, which makes every trace a shortest one. Each thread expands the states that it found, whose
//! neighbours are in its caches, and only then helps the others.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use netfold_kernel::StateId;
use netfold_model::Limit;

use super::Coverage;

/// A level this small is not worth sharing out.
const SMALLEST_SHARE: usize = 16;
/// The end of a level is usually microseconds away, and waking a thread takes far longer.
const SPINS: u32 = 4000;

pub struct Frontier {
    state: Mutex<State>,
    wake: Condvar,
    /// Changes whenever waiting threads have something to look at.
    epoch: AtomicU32,
    threads: usize,
}

#[derive(Default)]
struct State {
    /// For each thread, what is left of this level and what it found of the next.
    current: Vec<VecDeque<Range<u32>>>,
    next: Vec<VecDeque<Range<u32>>>,
    waiting_states: usize,
    busy: usize,
    sleeping: usize,
    found: u64,
    /// In place of a parent for each state: the batch in which each range of states was found.
    origins: Vec<Origin>,
    end: Option<Result<Coverage, Limit>>,
}

impl State {
    /// The front of the thread's own queue, else the back of the longest.
    fn take(&mut self, thread: usize, most: u32) -> Option<Range<u32>> {
        if let Some(ids) = self.current[thread].pop_front() {
            let cut = ids.end.min(ids.start + most);
            if cut < ids.end {
                self.current[thread].push_front(cut..ids.end);
            }
            return Some(ids.start..cut);
        }
        let queue = self.current.iter_mut().max_by_key(|queue| queue.len())?;
        let ids = queue.pop_back()?;
        let cut = ids.start.max(ids.end.saturating_sub(most));
        queue.extend((ids.start < cut).then_some(ids.start..cut));
        Some(cut..ids.end)
    }
}

struct Origin {
    found: Range<u32>,
    batch: Range<u32>,
}

/// A batch that a thread has expanded, and the states that it found.
pub type Finished<'a> = (Range<u32>, &'a [Range<u32>]);

impl Frontier {
    /// A frontier that holds the initial state.
    pub fn new(threads: usize) -> Self {
        let queues = vec![VecDeque::new(); threads];
        let mut state = State { current: queues.clone(), next: queues, found: 1, ..State::default() };
        state.next[0].push_back(0..1);
        Self { state: Mutex::new(state), wake: Condvar::new(), epoch: AtomicU32::new(0), threads }
    }

    /// Hands in a batch and takes the next, of at most `most` states, with the number of states found so far.
    pub fn exchange(
        &self,
        thread: usize,
        finished: Option<Finished<'_>>,
        most: usize,
    ) -> Option<(Range<u32>, u64)> {
        let mut state = self.lock();
        if let Some((batch, fresh)) = finished {
            state.busy -= 1;
            for found in fresh {
                state.found += found.len() as u64;
                state.origins.push(Origin { found: found.clone(), batch: batch.clone() });
                match state.next[thread].back_mut() {
                    Some(last) if last.end == found.start => last.end = found.end,
                    _ => state.next[thread].push_back(found.clone()),
                }
            }
        }
        while state.end.is_none() {
            let share = most.min((state.waiting_states / self.threads).max(SMALLEST_SHARE));
            if let Some(batch) = state.take(thread, share as u32) {
                state.waiting_states -= batch.len();
                state.busy += 1;
                return Some((batch, state.found));
            }
            if state.busy > 0 {
                state = self.wait(state);
            } else if state.next.iter().all(VecDeque::is_empty) {
                state.end = Some(Ok(Coverage::Complete));
                self.announce(&state);
            } else {
                let state = &mut *state;
                std::mem::swap(&mut state.current, &mut state.next);
                state.waiting_states = state.current.iter().flatten().map(|ids| ids.len()).sum();
                if state.waiting_states > most.min(SMALLEST_SHARE) {
                    self.announce(state);
                }
            }
        }
        None
    }

    /// Ends the search, unless it has ended.
    pub fn close(&self, end: Result<Coverage, Limit>) {
        let mut state = self.lock();
        state.end.get_or_insert(end);
        self.announce(&state);
    }

    /// How the search ended.
    pub fn end(&self) -> Result<Coverage, Limit> {
        self.lock().end.clone().expect("the search has ended")
    }

    /// The batch that holds a parent of a state. Origins are searched backwards from `before`, which is moved
    /// along, since a parent's origin precedes its child's.
    pub fn origin(&self, id: StateId, before: &mut usize) -> Range<u32> {
        let state = self.lock();
        let earlier = &state.origins[..state.origins.len().min(*before)];
        *before =
            earlier.iter().rposition(|origin| origin.found.contains(&id.0)).expect("the state was queued");
        earlier[*before].batch.clone()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn announce(&self, state: &State) {
        self.epoch.fetch_add(1, Relaxed);
        if state.sleeping > 0 {
            self.wake.notify_all();
        }
    }

    fn wait<'a>(&'a self, state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let epoch = self.epoch.load(Relaxed);
        drop(state);
        (0..SPINS).take_while(|_| self.epoch.load(Relaxed) == epoch).for_each(|_| std::hint::spin_loop());
        let mut state = self.lock();
        state.sleeping += 1;
        let is_quiet = |_: &mut State| self.epoch.load(Relaxed) == epoch;
        state = self.wake.wait_while(state, is_quiet).unwrap_or_else(PoisonError::into_inner);
        state.sleeping -= 1;
        state
    }
}
