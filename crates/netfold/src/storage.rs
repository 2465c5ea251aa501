//! Where an explicit search keeps its states: in memory, on disk, in a checkpoint, or lossily.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use netfold_disk::{Checkpoint, FileError, Fingerprint, Lossy, Plan, Scratch, Search, Surveyed};
use netfold_explicit::reach::Task;
use netfold_model::{Answer, Budget, Diagnostic, Global, Limit, Query, Trace};

use crate::check::explicit::{Extras, survey};
use crate::model::Kind;
use crate::{Error, Finding, Model, findings};

/// A search in memory notices its limit late, by a huge page for each thread and two more.
const HUGE_PAGE: u64 = 2 << 20;
/// The memory of the search for a pump that comes before one on disk.
const PUMP_MEMORY: u64 = 32 << 20;

/// Where a search for single markings keeps its states. By default that is memory, and then the disk.
#[derive(Clone, Debug)]
pub struct Storage {
    /// The folder for states that do not fit in memory. By default the checkpoint's, or a temporary one on a disk.
    pub spill_dir: Option<PathBuf>,
    /// The most bytes on disk; by default half of what is free. Zero keeps a search in memory.
    pub disk: Option<u64>,
    /// A folder in which the search saves its progress, and from which it resumes.
    pub checkpoint: Option<PathBuf>,
    /// The least time between two checkpoints.
    pub checkpoint_interval: Duration,
    /// Keeps only hashes of states. The search can then find runs, but rule none out.
    pub lossy: Option<Lossy>,
}

impl Default for Storage {
    fn default() -> Self {
        Self {
            spill_dir: None,
            disk: None,
            checkpoint: None,
            checkpoint_interval: Duration::from_secs(2),
            lossy: None,
        }
    }
}

impl From<FileError> for Error {
    fn from(error: FileError) -> Self {
        Self::usage(error.to_string())
    }
}

/// What a search on disk saw.
pub(crate) struct Searched {
    pub surveyed: Surveyed,
    pub findings: Vec<Finding>,
    pub disk_bytes: u64,
}

impl Model {
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        match &self.kind {
            Kind::Net(net) => Fingerprint::of_net(net),
            Kind::Typed(net) => Fingerprint::of_typed(net),
        }
    }

    /// Why its states cannot be written down, or a search of them may well never end.
    fn stays_in_memory(&self) -> Option<Diagnostic> {
        let refusal =
            |what: &str| Diagnostic::new(format!("checkpoints and lossy storage do not serve {what}"));
        if self.has_threads() {
            Some(refusal("nets with thread ids"))
        } else if self.time_restricts_runs() {
            Some(refusal("state classes").help("`--untimed` analyses the net without its time constraints"))
        } else {
            None
        }
    }
}

impl Storage {
    /// Whether it asks for what only the search on disk does, which is then the one engine.
    pub fn steers_search(&self) -> bool {
        self.checkpoint.is_some() || self.lossy.is_some()
    }

    /// Refuses, before any work, what cannot be done for this model.
    pub(crate) fn validate(&self, model: &Model, engine: crate::Engine) -> Result<(), Error> {
        self.spill_dir.iter().try_for_each(|folder| Scratch::new(folder, None).map(drop))?;
        if !self.steers_search() {
            Ok(())
        } else if self.checkpoint.is_some() && self.lossy.is_some() {
            Err(Error::usage("a lossy search keeps no checkpoint"))
        } else if self.disk == Some(0) {
            Err(Error::usage("checkpoints and lossy storage write to disk, which `--disk 0` forbids"))
        } else if !matches!(engine, crate::Engine::Auto | crate::Engine::Explicit) {
            Err(Error::usage("only the explicit engine has checkpoints and lossy storage"))
        } else if model.concurrent.is_some() {
            Err(Error::usage("checkpoints and lossy storage do not serve .prog programs"))
        } else {
            model.stays_in_memory().map_or(Ok(()), |refusal| Err(refusal.into()))
        }
    }

    pub(crate) fn may_spill(&self, model: &Model) -> bool {
        self.disk != Some(0) && model.stays_in_memory().is_none()
    }

    /// Runs one search on disk for all the queries.
    pub(crate) fn survey(
        &self,
        model: &Model,
        queries: &[Query],
        token_maxima: bool,
        budget: &Budget,
        on_answer: &(dyn Fn(usize, Answer) + Sync),
    ) -> Result<Searched, Error> {
        let open = |folder: &PathBuf| Checkpoint::open(folder, model.fingerprint(), self.checkpoint_interval);
        let checkpoint = self.checkpoint.as_ref().map(open).transpose()?;
        let (scratch, system) = (self.scratch(checkpoint.as_ref())?, model.system(budget)?);
        let plan = Plan::within(budget);
        let mut search = match checkpoint {
            Some(checkpoint) => Search::resume(system, checkpoint, scratch, plan, budget)??,
            None => Search::new(system, self.lossy, scratch, plan, budget)?,
        };
        let transition_count = model.transition_count();
        let task = Task {
            queries,
            transition_count,
            pumps: None,
            token_maxima,
            gives_up_if_unbounded: false,
            on_answer,
        };
        let surveyed = search.survey(task);
        let findings = findings::of_traces(model, search.atlas(), &surveyed.tally.sightings, budget);
        Ok(Searched { surveyed, findings, disk_bytes: search.scratch().peak_bytes() })
    }

    fn scratch(&self, checkpoint: Option<&Checkpoint>) -> Result<Scratch, Error> {
        let scratch = match &self.spill_dir {
            Some(folder) => Scratch::new(folder, self.disk)?,
            None => Scratch::on_some_disk(self.checkpoint.as_deref(), self.disk).ok_or_else(|| {
                Limit::Other(
                    "the search needs a folder on a disk, and found none; `--spill-dir` names one".to_owned(),
                )
            })?,
        };
        Ok(match checkpoint.filter(|_| self.disk.is_none()) {
            Some(checkpoint) => scratch.shared_with(checkpoint),
            None => scratch,
        })
    }
}

/// The budget of a search in memory that must end before the limit, and not just after it.
pub(crate) fn with_headroom(budget: &Budget) -> Budget {
    let limit = budget.memory_limit();
    let headroom = limit / 50 + HUGE_PAGE * (budget.threads() as u64 + 2);
    budget.clone().with_memory(limit - headroom.min(limit.saturating_sub(budget.resident()) / 2))
}

/// The budget of a short search in memory.
pub(crate) fn for_pumps(budget: &Budget) -> Budget {
    with_headroom(&budget.clone().with_memory(budget.memory_limit().min(budget.resident() + PUMP_MEMORY)))
}

/// A run that proves the net unbounded, if a short search in memory finds one. A search on disk looks for none.
pub(crate) fn pump(model: &Model, budget: &Budget) -> Option<Trace> {
    model.system(budget).ok().filter(|system| system.may_be_unbounded())?;
    let (pump, budget) = (OnceLock::new(), for_pumps(budget));
    let keep = |_, answer: Answer| drop(pump.set(answer.trace));
    survey(model, &[Query::Global(Global::Bounded)], Extras::default(), &budget, &keep).ok()?;
    pump.into_inner().flatten()
}
