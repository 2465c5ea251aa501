//! The right to run, which a scheduler gives and takes away.
//!
//! Work that has lost its turn sleeps in its next [`Budget::check`](crate::Budget::check), so every engine can be
//! suspended and resumed without knowing it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Whether the work under a budget may run now. At first it may.
#[derive(Debug, Default)]
pub struct Turn {
    is_suspended: AtomicBool,
    suspended_since: Mutex<Option<Instant>>,
    resumed: Condvar,
    rested_nanos: AtomicU64,
}

impl Turn {
    /// Makes the work sleep, and stops its clock.
    pub fn suspend(&self) {
        let mut since = self.lock();
        since.get_or_insert_with(Instant::now);
        self.is_suspended.store(true, Relaxed);
    }

    /// Lets the work go on.
    pub fn resume(&self) {
        let mut since = self.lock();
        if let Some(since) = since.take() {
            self.rested_nanos.fetch_add(since.elapsed().as_nanos() as u64, Relaxed);
            self.is_suspended.store(false, Relaxed);
            self.resumed.notify_all();
        }
    }

    pub(crate) fn wait(&self) {
        if self.is_suspended.load(Relaxed) {
            drop(self.resumed.wait_while(self.lock(), |since| since.is_some()));
        }
    }

    /// The time on a clock that stands still during each suspension.
    pub(crate) fn clock(&self, now: Instant) -> Instant {
        now - Duration::from_nanos(self.rested_nanos.load(Relaxed))
    }

    fn lock(&self) -> MutexGuard<'_, Option<Instant>> {
        self.suspended_since.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
