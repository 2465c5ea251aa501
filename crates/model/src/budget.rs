//! The one handle through which time, memory, cancellation and progress pass.
//!
//! Memory is the resident size of the process, so engines keep no accounts: they call [`Budget::check`]
//! about every millisecond, and [`Budget::admit`] before they allocate a large block.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use crate::Turn;

/// How often [`Budget::check`] asks the system for the resident size.
const MEMORY_POLL: Duration = Duration::from_millis(2);

/// How long a reading of the machine's memory serves new budgets.
const MACHINE_POLL: Duration = Duration::from_millis(100);

/// Up to this many bytes the machine is not asked what it has, which takes longer than a small job.
const SURELY_FREE: u64 = 32 << 20;

/// Why a question was left open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Limit {
    /// The time limit passed.
    Time,
    /// The memory limit would be passed.
    Memory,
    /// The user, or a faster engine, ended the work.
    Cancelled,
    /// Anything else, as a sentence: a number too large to hold, a net that the technique does not suit.
    Other(String),
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Time => "the time limit was reached",
            Self::Memory => "the memory limit was reached",
            Self::Cancelled => "the run was interrupted",
            Self::Other(reason) => reason,
        })
    }
}

impl std::error::Error for Limit {}

/// How far the running engine has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// How many were made.
    pub count: u64,
    /// Of what, in the plural: "states", "events".
    pub unit: &'static str,
}

/// Limits on a piece of work. Clones share cancellation and progress.
#[derive(Clone, Debug)]
pub struct Budget {
    shared: Arc<Shared>,
    /// This budget's own flag comes last, after those of its ancestors.
    cancelled: Vec<Arc<AtomicBool>>,
    deadline: Option<Instant>,
    /// The turn to wait for, with a deadline on its own clock.
    turn: Option<(Arc<Turn>, Option<Instant>)>,
    memory: Option<u64>,
    memory_percent: u64,
    threads: Option<usize>,
}

#[derive(Debug)]
struct Shared {
    started: Instant,
    progress: Mutex<Progress>,
    next_poll_micros: AtomicU64,
    resident: AtomicU64,
    machine_memory: OnceLock<u64>,
}

impl Default for Budget {
    /// No time limit, all cores, and most of the memory that the machine or its cgroup allows.
    fn default() -> Self {
        let shared = Shared {
            started: Instant::now(),
            progress: Mutex::default(),
            next_poll_micros: AtomicU64::new(MEMORY_POLL.as_micros() as u64),
            resident: AtomicU64::new(0),
            machine_memory: OnceLock::new(),
        };
        Self {
            shared: Arc::new(shared),
            cancelled: vec![Arc::default()],
            deadline: None,
            turn: None,
            memory: None,
            memory_percent: 100,
            threads: None,
        }
    }
}

impl Budget {
    /// Ends the work after this long from now, unless it ends earlier already. Under a [`Turn`], time spent
    /// waiting for it does not count.
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        let (now, deadline) = match &mut self.turn {
            Some((turn, deadline)) => (turn.clock(Instant::now()), deadline),
            None => (Instant::now(), &mut self.deadline),
        };
        *deadline = now.checked_add(timeout).into_iter().chain(*deadline).min();
        self
    }

    /// Makes [`Self::check`] wait for this turn, in place of any earlier one and the timeouts set under that.
    pub fn with_turn(self, turn: Arc<Turn>) -> Self {
        Self { turn: Some((turn, None)), ..self }
    }

    /// Keeps the process's resident memory under this many bytes.
    pub fn with_memory(self, bytes: u64) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Ends the work at this many hundredths of the memory limit, so that work beside it can go on.
    pub fn with_memory_share(self, percent: u64) -> Self {
        Self { memory_percent: self.memory_percent * percent / 100, ..self }
    }

    /// Uses this many threads.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: Some(threads.max(1)), ..self }
    }

    /// A budget that ends with this one, and that can also be cancelled alone.
    pub fn child(&self) -> Self {
        let mut child = self.clone();
        child.cancelled.push(Arc::default());
        child
    }

    /// Ends the work under this budget, its clones and its children.
    pub fn cancel(&self) {
        self.cancelled.last().expect("a budget has its own flag").store(true, Relaxed);
    }

    /// How many threads the work may use.
    pub fn threads(&self) -> usize {
        static CORES: OnceLock<usize> = OnceLock::new();
        self.threads.unwrap_or_else(|| {
            *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
        })
    }

    /// The time since the first budget of this family was made.
    pub fn elapsed(&self) -> Duration {
        self.shared.started.elapsed()
    }

    /// The time that is left, if it is limited.
    pub fn remaining(&self) -> Option<Duration> {
        self.remaining_at(Instant::now())
    }

    fn remaining_at(&self, now: Instant) -> Option<Duration> {
        let own = self.turn.iter().filter_map(|(turn, deadline)| Some((*deadline)? - turn.clock(now)));
        own.chain(self.deadline.map(|deadline| deadline - now)).min()
    }

    /// Whether the work was cancelled or has no time left. Unlike [`Self::check`], this never waits.
    pub fn has_ended(&self) -> bool {
        self.ending_at(Instant::now()).is_some()
    }

    fn ending_at(&self, now: Instant) -> Option<Limit> {
        if self.cancelled.iter().any(|flag| flag.load(Relaxed)) {
            return Some(Limit::Cancelled);
        }
        (self.remaining_at(now) == Some(Duration::ZERO)).then_some(Limit::Time)
    }

    /// Whether the work may go on. Costs about one reading of the clock.
    pub fn check(&self) -> Result<(), Limit> {
        self.turn.iter().for_each(|(turn, _)| turn.wait());
        let now = Instant::now();
        self.ending_at(now).map_or(Ok(()), Err)?;
        let age = now - self.shared.started;
        let is_due = age.as_micros() as u64 >= self.shared.next_poll_micros.load(Relaxed);
        if is_due {
            self.shared.next_poll_micros.store((age + MEMORY_POLL).as_micros() as u64, Relaxed);
        }
        // An old reading over the limit is taken again: the engine that caused it may have let go.
        let resident = self.shared.resident.load(Relaxed);
        if is_due || (self.is_too_much(resident)) { self.admit(0) } else { Ok(()) }
    }

    /// Whether `bytes` more fit under the memory limit.
    pub fn admit(&self, bytes: usize) -> Result<(), Limit> {
        if self.is_too_much(self.resident().saturating_add(bytes as u64)) {
            Err(Limit::Memory)
        } else {
            Ok(())
        }
    }

    fn is_too_much(&self, bytes: u64) -> bool {
        let asked = self.memory.unwrap_or(u64::MAX) / 100 * self.memory_percent;
        bytes > asked.min(SURELY_FREE) && bytes > self.memory_limit()
    }

    /// The resident size of the process, in bytes.
    pub fn resident(&self) -> u64 {
        let bytes = memory_stats::memory_stats().map_or(0, |usage| usage.physical_mem as u64);
        self.shared.resident.store(bytes, Relaxed);
        bytes
    }

    /// The most resident memory allowed, in bytes. A limit beyond what the machine has does not count.
    pub fn memory_limit(&self) -> u64 {
        let machine = *self.shared.machine_memory.get_or_init(|| self.machine_memory() / 100 * 85);
        self.memory.map_or(machine, |asked| asked.min(machine / 85 * 95)) / 100 * self.memory_percent
    }

    /// What the process has and can still get. A host program may start thousands of small jobs in a second, each
    /// shorter than this reading takes, so they share a recent one.
    fn machine_memory(&self) -> u64 {
        static LAST: Mutex<Option<(Instant, u64)>> = Mutex::new(None);
        let last = LAST.try_lock().ok().and_then(|last| *last);
        if let Some((_, bytes)) = last.filter(|(at, _)| at.elapsed() < MACHINE_POLL) {
            return bytes;
        }
        let bytes = self.resident() + free_memory();
        if let Ok(mut last) = LAST.try_lock() {
            *last = Some((Instant::now(), bytes));
        }
        bytes
    }

    /// Tells whoever watches how far the work is.
    pub fn report(&self, count: u64, unit: &'static str) {
        if let Ok(mut progress) = self.shared.progress.try_lock() {
            *progress = Progress { count, unit };
        }
    }

    /// What was last reported.
    pub fn progress(&self) -> Progress {
        self.shared.progress.lock().map(|progress| *progress).unwrap_or_default()
    }
}

/// What the machine, and the cgroup of this process, can still give.
fn free_memory() -> u64 {
    let Ok(mut system) = sysinfo::System::new() else { return u64::MAX / 2 };
    system.refresh_memory();
    let group = sysinfo::get_current_pid().ok().and_then(|pid| {
        let only_this = sysinfo::ProcessesToUpdate::Some(&[pid]);
        system.refresh_processes_specifics(only_this, false, sysinfo::ProcessRefreshKind::nothing());
        system.process(pid)?.cgroup_limits()
    });
    system
        .available_memory()
        .min(group.map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss)))
}
