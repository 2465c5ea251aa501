//! netfold's breadth-first search across processes and hosts, on timely dataflow.
//!
//! As in Stern and Dill's "Parallelizing the Murφ verifier", each state has one owner, which stores and expands it.
//! All processes run the same program, level by level, with the kernels and the store of the single-process search.
//! After each round they tell one another what they saw, and so come to the same decisions and the same answers.

mod checkpoint;
mod crew;
mod door;
mod hosts;
mod ledger;
mod levels;
mod link;
mod local;
mod meeting;
mod mesh;
mod partition;
mod pumps;
mod router;
mod search;
#[cfg(test)]
mod tests;
mod trace;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use netfold_disk::{Fingerprint, Packing};
use netfold_explicit::reach::{Atlas, Coverage, Tally, Task};
use netfold_kernel::System;
use netfold_model::{Budget, Limit};
use serde::{Deserialize, Serialize};

pub use hosts::{DEFAULT_PORT, Host, Hosts, MAX_PROCESSES};
pub use meeting::Cluster;

/// Changes with anything that processes send to one another.
const PROTOCOL: u32 = 2;

/// What all processes of a run are to do.
pub struct Job<'a> {
    /// The model's system, newly made. Its states must not point into tables of the process.
    pub system: Arc<dyn System>,
    /// Tells the model from others.
    pub model: Fingerprint,
    /// The questions. They are answered at the end, in each process.
    pub task: Task<'a>,
    /// A folder to resume from and to save to, and how often to save.
    pub checkpoints: Option<(&'a Path, Duration)>,
}

/// What a [`survey`] saw, in all processes together.
pub struct Survey {
    /// The states found.
    pub states: u64,
    /// The counts so far.
    pub tally: Tally,
    /// Knows the states of the tally's sightings, and shortest runs to them.
    pub atlas: Box<dyn Atlas + Send>,
    /// How far the search went.
    pub coverage: Result<Coverage, Limit>,
    /// How the work was shared.
    pub shares: Vec<Share>,
    /// The states that were read from a checkpoint.
    pub resumed: u64,
}

/// One process's part in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    /// The states that it holds.
    pub states: u64,
    /// The bytes that it has sent, without the headers of TCP.
    pub bytes_sent: u64,
    /// Its largest resident size at the end of a round, in bytes.
    pub memory: u64,
}

/// Why a search did not start, or did not go on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Failure {
    /// The request is wrong: the processes differ, an address is unusable, or a checkpoint is not of this run.
    Refused(String),
    /// A limit was reached, or a process did not come.
    Limit(#[serde(with = "SentLimit")] Limit),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Limit")]
enum SentLimit {
    Time,
    Memory,
    Cancelled,
    Other(String),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Limit::from(self.clone()).fmt(out)
    }
}

impl std::error::Error for Failure {}

impl From<Limit> for Failure {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

impl From<Failure> for Limit {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(reason) => Self::Other(reason),
            Failure::Limit(limit) => limit,
        }
    }
}

fn digest(value: &impl std::fmt::Debug) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(format!("{value:?}").as_bytes()))
}

/// Meets the other processes, and searches with them until every query is decided, the state space ends, or one of
/// them reaches a limit or is lost.
pub fn survey(cluster: Cluster, job: Job<'_>, budget: &Budget) -> Result<Survey, Failure> {
    let packing = Packing::new(job.system.clone());
    let questions = digest(&(job.task.queries, job.task.token_maxima, job.task.gives_up_if_unbounded));
    let terms = [
        ("version of netfold", format!("{} {PROTOCOL}", env!("CARGO_PKG_VERSION"))),
        ("model", digest(&job.model)),
        ("questions", questions.clone()),
        ("way of packing states, so their builds differ", digest(&packing.history())),
        ("use of checkpoints", job.checkpoints.is_some().to_string()),
    ];
    let silence = cluster.silence;
    let party = cluster.meet(terms.map(|(name, value)| (name.to_owned(), value)).into(), budget)?;
    let ticket = party.ticket;
    let mut mesh = mesh::Mesh::new(party, silence, budget)?;
    let survey = checkpoint::resume(&mut mesh, &job, packing, questions, ticket, budget)
        .map(|start| search::run(&mut mesh, job.task, start, budget));
    mesh.finish();
    survey
}
