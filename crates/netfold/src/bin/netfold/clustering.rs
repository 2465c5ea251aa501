//! The options that spread a search over several processes.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use netfold::cluster::{Cluster, Hosts, MAX_PROCESSES, Run};
use netfold::{Budget, Error, Source};
use serde_json::{Value, json};

use crate::arguments::{Context, parse_seconds};
use crate::terminal;

const HEADING: &str = "On a cluster";

#[derive(clap::Args)]
pub struct Clustering {
    /// Search in this many processes on this machine
    #[arg(long, value_name = "N", group = "cluster", help_heading = HEADING)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=MAX_PROCESSES as i64))]
    processes: Option<u16>,
    /// Search together with the processes in this file, one `host` or `host:port` a line
    #[arg(long, value_name = "FILE", group = "cluster", requires = "index", help_heading = HEADING)]
    hosts: Option<PathBuf>,
    /// Which process of the hosts file this is, from 0
    #[arg(long, value_name = "I", requires = "hosts", conflicts_with_all = ["processes", "slurm"], help_heading = HEADING)]
    index: Option<usize>,
    /// Search together with the other tasks of this Slurm job step
    #[arg(long, group = "cluster", help_heading = HEADING)]
    slurm: bool,
    /// How long to wait for the other processes to start [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, requires = "cluster", help_heading = HEADING)]
    wait: Option<Duration>,
    /// How long a process may be silent before it counts as lost [default: 20]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, requires = "cluster", help_heading = HEADING)]
    silence: Option<Duration>,
}

/// This process as one of several.
pub struct Member {
    cluster: Cluster,
    budget: Budget,
}

impl Clustering {
    /// Enters the cluster, if one is asked for. Local processes start here, so that all read their `inputs` at once.
    /// All but process 0 print no results from here on.
    pub fn enter<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
        context: &Context,
    ) -> Result<Option<Member>, Error> {
        let (mut cluster, budget) = if let Some(count) = self.processes.map(usize::from) {
            let cluster = Cluster::of_parent().map_or_else(|| spawn(count, inputs), Ok)?;
            (cluster, context.shared_among(count, count))
        } else if let Some((path, index)) = self.hosts.as_ref().zip(self.index) {
            let bytes = std::fs::read(path).map_err(|error| Error::file("read", path, error))?;
            let hosts = Hosts::read(&Source::decode(path.display().to_string(), &bytes), index)?;
            (Cluster::of_hosts(&hosts)?, context.shared_among(hosts.neighbours(), hosts.neighbours()))
        } else if self.slurm {
            let hosts = Hosts::of_slurm(&|name| std::env::var(name).ok())?;
            // Slurm gives each task cores of its own.
            (Cluster::of_hosts(&hosts)?, context.shared_among(1, hosts.neighbours()))
        } else {
            return Ok(None);
        };
        cluster.wait = self.wait.unwrap_or(cluster.wait);
        cluster.silence = self.silence.unwrap_or(cluster.silence);
        if !cluster.leads() {
            terminal::mute();
        }
        Ok(Some(Member { cluster, budget }))
    }
}

fn spawn<'a>(count: usize, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<Cluster, Error> {
    let is_stream = |path: &&PathBuf| {
        path.ends_with("dev/stdin") || path.metadata().is_ok_and(|kind| !kind.is_file() && !kind.is_dir())
    };
    if let Some(path) = inputs.into_iter().find(is_stream) {
        return Err(Error::usage(format!(
            "each process reads {} for itself, so it must be a file",
            path.display()
        )));
    }
    let program =
        std::env::current_exe().map_err(|error| Error::usage(format!("cannot find netfold: {error}")))?;
    Ok(Cluster::spawning(count, Command::new(program).args(std::env::args_os().skip(1)))?)
}

impl Member {
    /// Does this process's part of the work, and gives the result with the JSON that tells how it was shared.
    pub fn work<T>(
        self,
        context: &Context,
        work: impl FnOnce(Cluster, &Budget) -> Result<(T, Run), Error>,
    ) -> Result<(T, Option<Value>), Error> {
        let (result, run) = context.work(|_| work(self.cluster, &self.budget))?;
        if let Some(limit) = run.limit.filter(|_| terminal::is_muted()) {
            terminal::report_error(&limit.into());
        }
        let processes = run.shares.iter().map(|share| {
            json!({ "states": share.states.to_string(), "bytes_sent": share.bytes_sent, "memory": share.memory })
        });
        Ok((
            result,
            Some(json!({ "processes": Value::from_iter(processes), "resumed": run.resumed.to_string() })),
        ))
    }
}
