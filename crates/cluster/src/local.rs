//! Several processes on this machine, started by the first and gone with it.

use std::hash::{BuildHasher, RandomState};
use std::process::{Child, Command, Stdio};

use netfold_model::Limit;

use crate::{Cluster, Failure, Host};

/// Tells a child its number, where its parent listens, and the name of the run.
const VARIABLE: &str = "NETFOLD_CLUSTER_PARENT";
/// The exit status of a child whose parent has gone: "unknown".
const ORPHANED: i32 = 3;

/// Processes that are ended when this is dropped.
#[derive(Debug, Default)]
pub struct Children(Vec<Child>);

impl Children {
    /// Fails if one has ended.
    pub fn check(&mut self) -> Result<(), Limit> {
        match self.0.iter_mut().zip(1..).find_map(|(child, index)| Some((index, child.try_wait().ok()??))) {
            Some((index, status)) => {
                Err(Limit::Other(format!("process {index} was lost at its start: {status}")))
            }
            None => Ok(()),
        }
    }
}

impl Drop for Children {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| drop(child.kill()));
        self.0.iter_mut().for_each(|child| drop(child.wait()));
    }
}

impl Cluster {
    /// Process 0 of `count` on loopback. It starts the others with `command`, which must get to
    /// [`Self::of_parent`]. They print nothing.
    pub fn spawning(count: usize, command: &mut Command) -> Result<Self, Failure> {
        let run = format!("{:x}", RandomState::new().hash_one(0));
        let mut cluster =
            Self::leading(&Host { name: "127.0.0.1".to_owned(), port: None }, Some(count), &run)?;
        let address = cluster.address().map(|address| address.to_string()).unwrap_or_default();
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        for index in 1..count {
            let child = command.env(VARIABLE, format!("{index} {address} {run}")).spawn();
            let child =
                child.map_err(|error| Failure::Refused(format!("cannot start process {index}: {error}")))?;
            cluster.children.0.push(child);
        }
        Ok(cluster)
    }

    /// The way into the run, if this process was started by [`Self::spawning`]. From here on it exits as soon as its
    /// parent has gone, which closes its standard input.
    pub fn of_parent() -> Option<Self> {
        let text = std::env::var(VARIABLE).ok()?;
        let [index, address, run] = Vec::from_iter(text.split(' '))[..] else { return None };
        let cluster = Self::joining(Host::parse(address).ok()?, Some(index.parse().ok()?), run);
        std::thread::spawn(|| {
            std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).ok();
            std::process::exit(ORPHANED);
        });
        Some(cluster)
    }
}
