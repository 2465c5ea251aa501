//! Shares the memory among techniques that can fill it.
//!
//! They all start together. One that meets the limit gives back what it holds, and starts again when it can have the
//! memory alone, so no answer is lost to another technique's appetite.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use netfold_model::{Budget, Limit};

use crate::{Claim, Interest, Scheduler, Seat};

/// Together they stop at this share of the memory, which leaves the frugal techniques room to go on.
const SHARED_PERCENT: u64 = 80;

/// How often a waiting technique looks whether it is still wanted.
const PATIENCE: Duration = Duration::from_millis(20);

#[derive(Default)]
struct Guests {
    sharing: usize,
    waiting: usize,
    is_taken: bool,
}

#[derive(Default)]
pub struct Pantry {
    guests: Mutex<Guests>,
    left: Condvar,
}

/// Undoes an entry, after a panic too.
struct Leaving<'a>(&'a Pantry, fn(&mut Guests));

impl Drop for Leaving<'_> {
    fn drop(&mut self) {
        self.1(&mut self.0.guests.lock().unwrap_or_else(PoisonError::into_inner));
        self.0.left.notify_all();
    }
}

impl Pantry {
    /// Waits until `enter` lets the caller in, unless it is no longer wanted.
    fn wait(&self, budget: &Budget, claim: &Claim, enter: impl Fn(&mut Guests) -> bool) -> Result<(), Limit> {
        let mut guests = self.guests.lock().unwrap_or_else(PoisonError::into_inner);
        while !enter(&mut guests) {
            if budget.has_ended() || !claim.serves.iter().any(Interest::is_open) {
                return Err(Limit::Memory);
            }
            guests = self.left.wait_timeout(guests, PATIENCE).unwrap_or_else(PoisonError::into_inner).0;
        }
        Ok(())
    }
}

impl Scheduler {
    /// Runs work that can fill the memory beside other such work. If it meets the limit, it runs again alone.
    pub fn hungry<T>(
        &self,
        budget: &Budget,
        claim: &Claim,
        mut work: impl FnMut(&Seat) -> Result<T, Limit>,
    ) -> Result<T, Limit> {
        let mut waiting = None;
        let first = self.sharing(budget, claim, |seat| {
            let result = work(seat);
            // Counted before its place is free, so that work of the last resort does not slip in.
            if matches!(result, Err(Limit::Memory)) {
                self.pantry.guests.lock().unwrap_or_else(PoisonError::into_inner).waiting += 1;
                waiting = Some(Leaving(&self.pantry, |guests| guests.waiting -= 1));
            }
            result
        });
        if waiting.is_none() {
            return first;
        }
        self.alone(budget, claim, |_| true, work)
    }

    /// Runs work that can fill the memory, once, beside other such work.
    pub fn sharing<T>(
        &self,
        budget: &Budget,
        claim: &Claim,
        work: impl FnOnce(&Seat) -> Result<T, Limit>,
    ) -> Result<T, Limit> {
        self.pantry.wait(budget, claim, |guests| {
            guests.sharing += usize::from(!guests.is_taken);
            !guests.is_taken
        })?;
        let _leaving = Leaving(&self.pantry, |guests| guests.sharing -= 1);
        work(&self.seat(&budget.clone().with_memory_share(SHARED_PERCENT), claim.clone()))
    }

    /// Runs work that may never give the memory back, once all other hungry work has had its turn.
    pub fn last<T>(
        &self,
        budget: &Budget,
        claim: &Claim,
        work: impl FnOnce(&Seat) -> Result<T, Limit>,
    ) -> Result<T, Limit> {
        self.alone(budget, claim, |guests| guests.waiting == 0, work)
    }

    fn alone<T>(
        &self,
        budget: &Budget,
        claim: &Claim,
        is_next: fn(&Guests) -> bool,
        work: impl FnOnce(&Seat) -> Result<T, Limit>,
    ) -> Result<T, Limit> {
        self.pantry.wait(budget, claim, |guests| {
            let is_free = guests.sharing == 0 && !guests.is_taken && is_next(guests);
            guests.is_taken |= is_free;
            is_free
        })?;
        let _leaving = Leaving(&self.pantry, |guests| guests.is_taken = false);
        work(&self.seat(budget, claim.clone()))
    }
}
