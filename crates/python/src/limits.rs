//! Long work without the interpreter lock.
//!
//! Python runs signal handlers only on its main thread, so the work gets a thread of its own while the caller's
//! waits, and wakes now and then to look for Ctrl-C. No call returns before its threads have ended.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use netfold::{Budget, Error, Progress};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::errors::raise;

const TICK: Duration = Duration::from_millis(100);
/// That of a main thread, for which the library's limits on nesting are set.
const STACK: usize = 8 << 20;

#[pyclass(frozen, module = "netfold._native")]
pub struct Limits {
    timeout: Option<Duration>,
    memory: Option<u64>,
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
    cancel: Option<Py<PyAny>>,
}

#[pymethods]
impl Limits {
    #[new]
    #[pyo3(signature = (*, timeout=None, memory=None, threads=None, progress=None, cancel=None))]
    fn new(
        timeout: Option<f64>,
        memory: Option<u64>,
        threads: Option<usize>,
        progress: Option<Py<PyAny>>,
        cancel: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let timeout =
            timeout.filter(|&seconds| seconds != f64::INFINITY).map(Duration::try_from_secs_f64).transpose();
        let timeout =
            timeout.map_err(|_| PyValueError::new_err("timeout is a number of seconds, from 0 on"))?;
        if threads.is_some_and(|threads| !(1..=1024).contains(&threads)) {
            return Err(PyValueError::new_err("threads is a number from 1 to 1024"));
        }
        Ok(Self { timeout, memory, threads, progress, cancel })
    }
}

impl Limits {
    /// Does the work within the limits. An exception from a signal handler or the callback ends it, and is raised.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Budget) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let budget = self.timeout.into_iter().fold(Budget::default(), Budget::with_timeout);
        let budget = self.memory.into_iter().fold(budget, Budget::with_memory);
        let budget = &self.threads.into_iter().fold(budget, Budget::with_threads);
        self.heed_cancel(py, budget)?;
        py.detach(|| {
            std::thread::scope(|scope| {
                let (running, ended) = channel::<()>();
                let worker =
                    std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, move || {
                        let _running = running;
                        work(budget)
                    })?;
                let mut watched = Ok(());
                while watched.is_ok() && ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    watched = Python::attach(|py| self.tick(py, budget)).inspect_err(|_| budget.cancel());
                }
                let result = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                watched.and_then(|()| result.map_err(raise))
            })
        })
    }

    fn tick(&self, py: Python<'_>, budget: &Budget) -> PyResult<()> {
        py.check_signals()?;
        if let Some(callback) = &self.progress {
            let Progress { count, unit } = budget.progress();
            let class = py.import("netfold._results")?.getattr("Progress")?;
            callback.call1(py, (class.call1((count, unit, budget.elapsed().as_secs_f64()))?,))?;
        }
        self.heed_cancel(py, budget)
    }

    fn heed_cancel(&self, py: Python<'_>, budget: &Budget) -> PyResult<()> {
        if let Some(event) = &self.cancel
            && event.call_method0(py, "is_set")?.is_truthy(py)?
        {
            budget.cancel();
        }
        Ok(())
    }
}
