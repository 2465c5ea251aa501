//! Where the processes of a run are: a hosts file, or Slurm's environment.

use std::collections::HashMap;
use std::fmt;
use std::net::Ipv6Addr;

use netfold_model::{Diagnostic, Source};

/// The most processes in a run. Each holds a socket and two threads for every other.
pub const MAX_PROCESSES: usize = 512;

/// The port of process 0, where the hosts file names none.
pub const DEFAULT_PORT: u16 = 7421;

/// Where one process listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    /// A host name or an IP address.
    pub name: String,
    /// Without one, process 0 takes [`DEFAULT_PORT`] and the others any free port.
    pub port: Option<u16>,
}

impl Host {
    /// Reads `name`, `name:port`, an IPv6 address, or `[address]:port`.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !text.ends_with(']') && text.parse::<Ipv6Addr>().is_err() => {
                let port = port.parse().ok().filter(|&port| port != 0);
                (name, Some(port.ok_or("expected a port from 1 to 65535 after the colon")?))
            }
            _ => (text, None),
        };
        let name = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name);
        let is_name =
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        if is_name || name.parse::<Ipv6Addr>().is_ok() {
            Ok(Self { name: name.to_owned(), port })
        } else {
            Err("expected one host, as `name` or `name:port`")
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) if self.name.contains(':') => write!(out, "[{}]:{port}", self.name),
            Some(port) => write!(out, "{}:{port}", self.name),
            None => out.write_str(&self.name),
        }
    }
}

/// All processes of a run, and which of them this one is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hosts {
    pub(crate) hosts: Vec<Host>,
    pub(crate) index: usize,
    /// Tells this run from another on the same hosts.
    pub(crate) job: String,
}

impl Hosts {
    /// Reads a hosts file: a line for each process, with `#` comments.
    pub fn read(source: &Source, index: usize) -> Result<Self, Diagnostic> {
        let (mut hosts, mut taken, mut end) = (Vec::new(), HashMap::new(), 0);
        for line in source.text.split_inclusive(['\n', '\r']) {
            let start = end + line.len() - line.trim_start().len();
            end += line.len();
            let text = line.split('#').next().unwrap_or_default().trim();
            if text.is_empty() {
                continue;
            }
            let refuse = |message: String| source.error(start..start + text.len(), message);
            let host = Host::parse(text).map_err(|message| refuse(message.to_owned()))?;
            if hosts.len() == MAX_PROCESSES {
                return Err(refuse(too_many()));
            }
            if let Some(port) = host.port.or(hosts.is_empty().then_some(DEFAULT_PORT))
                && let Some(other) = taken.insert((host.name.clone(), port), hosts.len())
            {
                return Err(refuse(format!("process {other} already has this host and port")));
            }
            hosts.push(host);
        }
        match hosts.len() {
            0 => Err(Diagnostic::new(format!("{} names no host", source.name))),
            count if index >= count => Err(Diagnostic::new(format!(
                "there is no process {index}: those of {} are numbered 0 to {}",
                source.name,
                count - 1
            ))),
            _ => Ok(Self { hosts, index, job: String::new() }),
        }
    }

    /// The tasks of the job step that `srun` has started this process in. `variable` reads the environment.
    pub fn of_slurm(variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, Diagnostic> {
        fn read<T>(
            variable: &dyn Fn(&str) -> Option<String>,
            name: &str,
            parse: impl FnOnce(&str) -> Option<T>,
        ) -> Result<T, Diagnostic> {
            let text = variable(name).ok_or_else(|| {
                Diagnostic::new(format!("`{name}` is not set"))
                    .help("`srun` starts the processes, and sets it")
            })?;
            parse(text.trim())
                .ok_or_else(|| Diagnostic::new(format!("cannot use `{name}`, which is {text:?}")))
        }
        let first_set = |names: [&'static str; 2]| names.into_iter().find(|name| variable(name).is_some());
        let nodes = first_set(["SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST"]).unwrap_or("SLURM_STEP_NODELIST");
        let tasks = first_set(["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"]).unwrap_or("SLURM_STEP_NUM_TASKS");
        let nodes = read(variable, nodes, node_list)?;
        let count: usize = read(variable, tasks, |text| text.parse().ok())?;
        if count > MAX_PROCESSES {
            return Err(
                Diagnostic::new(too_many()).help("start one task on each node: it uses all its cores")
            );
        }
        let index = read(variable, "SLURM_PROCID", |text| text.parse().ok().filter(|&index| index < count))?;
        let number = |name| variable(name).and_then(|text| text.parse::<u64>().ok()).unwrap_or(0);
        let (job, step) = (number("SLURM_JOB_ID"), number("SLURM_STEP_ID"));
        // Task 0 is on the first node. The others tell it where they are, so their order does not matter.
        let host = |task: usize| Host { name: nodes[task * nodes.len() / count].clone(), port: None };
        let mut hosts: Vec<_> = (0..count).map(host).collect();
        hosts[0].port = Some(20_000 + (job.wrapping_mul(61).wrapping_add(step) % 10_000) as u16);
        Ok(Self { hosts, index, job: format!("{job}.{step}") })
    }

    /// The number of this process, from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// How many of the processes are on the host of this one.
    pub fn neighbours(&self) -> usize {
        self.hosts.iter().filter(|host| host.name == self.hosts[self.index].name).count()
    }
}

fn too_many() -> String {
    format!("a run has at most {MAX_PROCESSES} processes")
}

/// The names in a list such as `login,rack[1-2]n[01-03,07]`.
fn node_list(mut text: &str) -> Option<Vec<String>> {
    let (mut all, mut names) = (Vec::new(), vec![String::new()]);
    loop {
        let (plain, rest) = text.split_at(text.find(['[', ',']).unwrap_or(text.len()));
        names.iter_mut().for_each(|name| name.push_str(plain));
        if let Some(rest) = rest.strip_prefix('[') {
            let (ranges, rest) = rest.split_once(']')?;
            let numbers = numbers(ranges).filter(|numbers| numbers.len() * names.len() <= MAX_PROCESSES)?;
            names = names.iter().flat_map(|name| numbers.iter().map(move |n| format!("{name}{n}"))).collect();
            text = rest;
            continue;
        }
        all.extend(std::mem::replace(&mut names, vec![String::new()]));
        match rest.strip_prefix(',') {
            _ if all.len() > MAX_PROCESSES => return None,
            Some(rest) => text = rest,
            None => return all.iter().all(|name| Host::parse(name).is_ok()).then_some(all),
        }
    }
}

/// The numbers of `01-03,07`, each as wide as the start of its range.
fn numbers(ranges: &str) -> Option<Vec<String>> {
    let mut numbers = Vec::new();
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (width, first, last) = (first.len(), first.parse::<usize>().ok()?, last.parse::<usize>().ok()?);
        if width > 20 || last.checked_sub(first)? >= MAX_PROCESSES - numbers.len() {
            return None;
        }
        numbers.extend((first..=last).map(|number| format!("{number:0width$}")));
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, index: usize) -> Result<Vec<String>, String> {
        match Hosts::read(&Source::decode("hosts", text.as_bytes()), index) {
            Ok(hosts) => Ok(hosts.hosts.iter().map(Host::to_string).collect()),
            Err(error) => {
                Err(format!("{:?} {}", error.location.map(|at| (at.line, at.column)), error.message))
            }
        }
    }

    #[test]
    fn a_hosts_file_is_read_as_users_save_it() {
        let text = "\u{feff}# two racks\r\n\r\n  a.example:9 # first\r\nb\rb\n::1\n[::1]:8\n[::1]";
        assert_eq!(read(text, 5).unwrap(), ["a.example:9", "b", "b", "::1", "[::1]:8", "::1"]);
    }

    #[test]
    fn a_wrong_hosts_file_is_refused_at_its_line() {
        for (text, index, expected) in [
            ("a\n  b:70000", 0, "Some((2, 3)) expected a port"),
            ("a\nb slots=4", 0, "Some((2, 1)) expected one host"),
            ("a\nb\na:7421", 0, "Some((3, 1)) process 0 already"),
            ("# none", 0, "None hosts names no host"),
            ("a\nb", 2, "None there is no process 2"),
            (&"a\n".repeat(600), 0, "Some((513, 1)) a run has at most"),
        ] {
            let error = read(text, index).unwrap_err();
            assert!(error.starts_with(expected), "{error}");
        }
    }

    #[test]
    fn node_lists_have_ranges() {
        let expected = ["login", "r1n09x", "r1n10x", "r1n7x", "r2n09x", "r2n10x", "r2n7x", "z"];
        assert_eq!(node_list("login,r[1-2]n[09-10,7]x,z").unwrap(), expected);
        for wrong in ["", "a,", "a[1-", "a[3-1]", "a[x]", "a[0-18446744073709551615]", "a[1-99][1-99]", "a]"]
        {
            assert_eq!(node_list(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn slurm_s_step_comes_before_its_job() {
        let variables = HashMap::from([
            ("SLURM_JOB_NODELIST", "n[1-9]"),
            ("SLURM_STEP_NODELIST", "n[3-4]"),
            ("SLURM_NTASKS", "4"),
            ("SLURM_PROCID", "3"),
            ("SLURM_JOB_ID", "2"),
        ]);
        let hosts = Hosts::of_slurm(&|name| variables.get(name).map(|text| text.to_string())).unwrap();
        assert_eq!(Vec::from_iter(hosts.hosts.iter().map(Host::to_string)), ["n3:20122", "n3", "n4", "n4"]);
        assert_eq!((hosts.index(), hosts.neighbours()), (3, 2));
        assert!(Hosts::of_slurm(&|_| None).unwrap_err().message.contains("is not set"));
    }
}
