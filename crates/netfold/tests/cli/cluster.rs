//! Searches in several processes, on loopback.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use crate::harness::{Folder, Run};

/// Independent counters, each with `tokens + 1` values.
fn counters(count: usize, tokens: u64) -> String {
    (0..count).map(|at| format!("pl a{at} ({tokens})\ntr t{at} a{at} -> b{at}\n")).collect()
}

const GRID: &str = "typedef unsigned (0..59) n;
place x n: 0; place y n: 0; place z n: 0;
trans a in { place x: v; } out { place x: +v; };
trans b in { place y: v; } out { place y: +v; };
trans c in { place z: v; } out { place z: +v; };
";

/// A running process, which does not outlive a failed test.
struct Process(Option<Child>);

impl Process {
    fn of(command: &mut Command) -> Self {
        Self(Some(
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap(),
        ))
    }

    fn end(mut self) -> Run {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }

    /// Waits until the process with this index has written a checkpoint, or this one has ended.
    fn await_checkpoint(&mut self, folder: &Folder, index: usize) {
        let is_saved = || folder.path(&format!("saved/cluster-{index}/index-0")).exists();
        while !is_saved() && self.0.as_mut().unwrap().try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            child.kill().ok();
            child.wait().ok();
        }
    }
}

/// A port that is free, from below the range that the system hands out. Each test has its own to try.
fn free_port(test: u16) -> u16 {
    let first = 20_000 + test * 1000 + (std::process::id() % 500) as u16;
    (first..first + 500).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

/// Starts a command once for each line of a new hosts file.
fn on_hosts(folder: &Folder, port: u16, commands: &[&[&str]]) -> Vec<Process> {
    let hosts = format!("127.0.0.1:{port}\n{}", "127.0.0.1\n".repeat(commands.len() - 1));
    std::fs::write(folder.path("hosts"), hosts).unwrap();
    let start = |(index, arguments): (usize, &&[&str])| {
        Process::of(folder.command(arguments).args(["--hosts", "hosts", "--index", &index.to_string()]))
    };
    commands.iter().enumerate().map(start).collect()
}

const SAVING: [&str; 4] = ["--checkpoint", "saved", "--checkpoint-every", "0"];

#[test]
fn local_processes_share_the_states_and_give_runs_that_replay() {
    let folder = Folder::with(&[("c.net", &counters(4, 19))]);
    for processes in ["2", "4"] {
        let counts = folder.run(&["states", "c.net", "--json", "--processes", processes]).exits(0).json();
        assert_eq!([&counts["states"], &counts["edges"], &counts["dead_states"]], ["160000", "608000", "1"]);
        let shares = counts["cluster"]["processes"].as_array().unwrap();
        assert_eq!(shares.len().to_string(), processes);
        assert!(
            shares.iter().all(|share| share["states"].as_str().unwrap().parse::<u32>().unwrap() > 20_000)
        );
    }
    let asked = ["check", "c.net", "AG !deadlock", "bound(b0 + b1)", "AG (a0 + b0 == 19)", "G F enabled(t0)"];
    let options = ["--json", "--processes", "3", "--threads", "2", "--trace", "run"];
    let results = &folder.run(&[&asked[..], &options].concat()).exits(1).json()["results"];
    assert_eq!(results[0]["trace"].as_array().unwrap().len(), 76);
    assert_eq!((&results[1]["value"], &results[2]["verdict"]), (&38.into(), &"true".into()));
    assert!(results[3]["reason"].as_str().unwrap().contains("only questions about single markings"));
    folder.run(&["replay", "c.net", "run"]).exits(0);
}

#[test]
fn a_typed_net_s_assertions_are_reported_as_in_one_process() {
    let model = format!("{GRID}reject place x equals 59 && place y equals 50 && place z equals 40;");
    let folder = Folder::with(&[("grid.pn", &model)]);
    let alone = folder.run(&["states", "grid.pn", "--json", "--engine", "explicit"]).exits(1).json();
    let together = folder.run(&["states", "grid.pn", "--json", "--processes", "2"]).exits(1).json();
    assert_eq!(together["states"], "216000");
    for key in ["edges", "rejects", "errors"] {
        assert_eq!(together[key], alone[key]);
    }
    assert_eq!(together["findings"][0]["trace"].as_array().unwrap().len(), 149);
}

#[test]
fn a_deep_and_narrow_net_takes_no_round_for_each_level() {
    let folder = Folder::with(&[("c.net", &counters(1, 30_000))]);
    let report = folder.run(&["check", "c.net", "EF deadlock", "--json", "--processes", "2"]).exits(0).json();
    let short = Folder::with(&[("c.net", &format!("{}pl idle (1)", counters(1, 3)))]);
    let bound =
        short.run(&["check", "c.net", "EF deadlock", "bound(idle)", "--json", "--processes", "2"]).json();
    assert_eq!(bound["results"][1]["trace"], serde_json::json!([]));
    assert_eq!(report["results"][0]["trace"].as_array().unwrap().len(), 30_000);
    assert!(report["cluster"]["processes"][1]["bytes_sent"].as_u64().unwrap() < 300_000);
}

#[test]
fn what_cannot_be_distributed_says_so() {
    let folder =
        Folder::with(&[("c.net", &counters(1, 1)), ("t.net", "pl p (1)\ntr t [1,2] p ->\ntr u [3,4] p ->")]);
    for (arguments, reason) in [
        (&["c.net", "--engine", "symbolic"][..], "only the explicit engine"),
        (&["c.net", "-o", "c.aut"], "neither writes a graph"),
        (&["c.net", "--lossy", "hash"], "no lossy or disk storage"),
        (&["t.net"], "--untimed"),
    ] {
        folder.run(&[&["states", "--processes", "2"], arguments].concat()).exits(2).says(reason);
    }
}

#[test]
fn processes_with_different_models_all_refuse() {
    let folder = Folder::with(&[("a.net", &counters(2, 3)), ("b.net", &counters(2, 4))]);
    for process in
        on_hosts(&folder, free_port(0), &[&["states", "a.net"], &["states", "a.net"], &["states", "b.net"]])
    {
        process.end().exits(2).says("processes 0 and 2 do not have the same model");
    }
}

#[test]
fn a_killed_process_leaves_the_others_with_unknown() {
    for victim in [0, 2] {
        let folder = Folder::with(&[("c.net", &counters(2, 1_000_000_000))]);
        let command = [&["check", "c.net", "AG !deadlock"][..], &SAVING].concat();
        let mut processes = on_hosts(&folder, free_port(1), &[&command[..]; 3]);
        processes[victim].await_checkpoint(&folder, victim);
        drop(processes.remove(victim));
        for (process, prints) in processes.into_iter().zip([victim != 0, false]) {
            let run = process.end().exits(3).says("unknown").says("was lost");
            assert!(!run.err.contains("panicked") && run.out.is_empty() != prints, "{}{}", run.out, run.err);
        }
    }
}

#[test]
fn a_killed_run_resumes_to_the_exact_counts() {
    let folder = Folder::with(&[("c.net", &counters(5, 9))]);
    let command = [&["states", "c.net", "--json"][..], &SAVING].concat();
    let mut processes = on_hosts(&folder, free_port(2), &[&command[..]; 2]);
    processes[1].await_checkpoint(&folder, 1);
    drop(processes.pop());
    processes.remove(0).end();
    let counts = folder.run(&[&command[..], &["--processes", "2"]].concat()).exits(0).json();
    assert_eq!([&counts["states"], &counts["edges"]], ["100000", "450000"]);
    assert_ne!(counts["cluster"]["resumed"], "0");
}

#[test]
fn local_processes_end_with_their_parent() {
    let folder = Folder::with(&[("c.net", &counters(2, 1_000_000_000))]);
    let mut parent = Process::of(folder.command(&["states", "c.net", "--processes", "2"]).args(SAVING));
    parent.await_checkpoint(&folder, 1);
    let held = std::fs::File::open(folder.path("saved/cluster-1/lock")).unwrap();
    assert!(held.try_lock().is_err());
    drop(parent);
    held.lock().unwrap();
}

#[test]
fn slurm_s_environment_counts_only_on_request() {
    let (folder, step) = (Folder::with(&[("c.net", &counters(2, 3))]), (free_port(3) - 20_000).to_string());
    let task = |index: &str, request: &[&str]| {
        let mut command = folder.command(&["states", "c.net", "--json"]);
        command.envs([
            ("SLURM_STEP_NODELIST", "127.0.0.[1]"),
            ("SLURM_STEP_NUM_TASKS", "2"),
            ("SLURM_JOB_ID", "0"),
        ]);
        Process::of(command.envs([("SLURM_STEP_ID", &*step), ("SLURM_PROCID", index)]).args(request))
    };
    assert!(task("1", &[]).end().exits(0).json()["cluster"].is_null());
    let [first, second] = ["0", "1"].map(|index| task(index, &["--slurm"])).map(|task| task.end().exits(0));
    assert_eq!(first.json()["cluster"]["processes"].as_array().unwrap().len(), 2);
    assert_eq!(second.out, "");
}

#[test]
fn maria_s_server_counts_with_its_worker() {
    let (folder, port) = (Folder::with(&[("grid.pn", GRID)]), free_port(4));
    let start = |connect: String| {
        Process::of(
            &mut folder.command(&["maria", "-k", &connect, "-L", "grid.pn", "-e", "breadth", "-e", "exit"]),
        )
    };
    let [server, worker] = [port.to_string(), format!("{port}/localhost")].map(start).map(Process::end);
    server.exits(0).says("216000 states").says("648000 arcs");
    assert_eq!(worker.exits(0).err, "");
}
