//! `netfold simulate`.

use std::io::Write;
use std::process::Stdio;

use serde_json::Value;

use crate::harness::{Folder, Run, example};

fn covers(estimate: &Value, truth: &Value) -> bool {
    (estimate["low"].as_f64()..=estimate["high"].as_f64()).contains(&truth.as_f64())
}

#[test]
fn saved_runs_replay_on_every_kind_of_model() {
    let folder = Folder::with(&[]);
    for (name, more) in [
        ("philosophers.net", &[][..]),
        ("crossing.net", &[]),
        ("workshop.pn", &[]),
        ("workshop.pn", &["--untimed"]),
    ] {
        let net = example(name);
        folder.run(&[&["simulate", &net, "--steps", "200", "--trace", "run"], more].concat()).exits(0);
        folder.run(&[&["replay", &net, "run"], more].concat()).exits(0).says("valid");
    }
}

#[test]
fn the_seed_alone_decides_the_output() {
    let (folder, net) = (Folder::with(&[]), example("workshop.pn"));
    let output = |seed, threads| {
        folder
            .run(&["simulate", &net, "--steps", "500", "--json", "--seed", seed, "--threads", threads])
            .exits(0)
            .json()
    };
    assert_eq!(output("7", "1"), output("7", "4"));
    assert_ne!(output("7", "1")["tokens"], output("8", "1")["tokens"]);
}

#[test]
fn estimates_cover_the_exact_values_of_a_queue() {
    let (folder, net, full) = (Folder::with(&[]), example("queue.pn"), "cardinality place room == 0");
    let run = |more: &[&str]| folder.run(&[&["simulate", &net, "--json"], more].concat()).exits(0).json();
    let exact = run(&["--exact", "--probability", full]);
    let weights: f64 = 1.0 + (0..10).map(|waiting| 1.5 * 0.75f64.powi(waiting)).sum::<f64>();
    assert!((exact["probability"][full].as_f64().unwrap() - 1.5 * 0.75f64.powi(9) / weights).abs() < 1e-12);
    let random = run(&["--time", "2000", "--warmup", "50", "--confidence", "0.999", "--probability", full]);
    for (measure, name) in [("throughput", "serve"), ("tokens", "customers"), ("probability", full)] {
        assert!(covers(&random[measure][name], &exact[measure][name]), "{random} {exact}");
    }
    let (exact, random) = (
        run(&["--exact", "--until", full]),
        run(&["--runs", "500", "--confidence", "0.999", "--until", full]),
    );
    assert!(covers(&random["time_until"][full], &exact["time_until"][full]), "{random} {exact}");
}

#[test]
fn timing_survives_pnml() {
    let (folder, net) =
        (Folder::with(&[("n.net", "pl p (1)\ntr a [3,3] p -> q\ntr b [1,1] q -> p\n")]), "n.pnml");
    folder.run(&["convert", "n.net", "-o", net]).exits(0);
    assert_eq!(folder.run(&["simulate", net, "--json"]).exits(0).json()["tokens"]["p"]["mean"], 0.75);
}

#[test]
fn names_stay_text_in_tables_and_plots() {
    let folder = Folder::with(&[("n.net", "pl {=a<\"b\">} (1)\ntr t {=a<\"b\">} -> {=a<\"b\">}\n")]);
    folder
        .run(&["simulate", "n.net", "--csv", "--plot", "p.svg"])
        .exits(0)
        .says(",tokens,\"'=a<\"\"b\"\">\",1,,");
    assert!(folder.read("p.svg").contains("=a&lt;"));
    folder.run(&["simulate", "n.net", "--exact", "--time", "5", "--plot", "p.csv"]).exits(0);
    assert_eq!(folder.read("p.csv").lines().count(), 202);
}

#[test]
fn the_solver_says_what_it_cannot_give() {
    let trap = "typedef bool b; place p b: true; trans spin in { p: x; } out { p: !x; } immediate;";
    let folder = Folder::with(&[("fork.net", "pl p (1)\ntr a p -> q\ntr b p -> r\n"), ("trap.pn", trap)]);
    folder.run(&["simulate", "fork.net", "--exact"]).exits(0).says("no single steady state");
    folder.run(&["simulate", "trap.pn", "--exact"]).exits(3).says("loop for ever");
    folder.run(&["simulate", "trap.pn"]).exits(3).says("time stands still");
    folder.run(&["simulate", &example("producer.net"), "--exact"]).exits(3).says("unbounded");
    folder.run(&["simulate", &example("crossing.net"), "--exact"]).exits(2).says("Markov chain");
    let few = ["simulate", &example("queue.pn"), "--exact", "--iterate", "--max-sweeps", "3", "--json"];
    assert_eq!(folder.run(&few).exits(3).says("did not converge").json()["complete"], false);
}

#[test]
fn the_token_game_offers_what_time_allows_and_steps_back() {
    let folder = Folder::with(&[]);
    let mut command = folder.command(&["simulate", &example("crossing.net"), "-i", "--trace", "run"]);
    let mut game =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    game.stdin.take().unwrap().write_all(b"1\nenter\nlower\nrandom 3\nback 2\nshow\n").unwrap();
    Run::from(game.wait_with_output().unwrap()).exits(0).says("`enter` cannot fire now");
    assert!(folder.read("run").ends_with("approach @ 4\nlower @ 5\nenter @ 7\n"));
}

#[test]
fn measures_of_a_model_without_timing_name_their_unit() {
    let folder = Folder::with(&[("n.net", "pl a (2)\ntr t a -> b\ntr u b -> a\n")]);
    folder.run(&["simulate", "n.net"]).exits(0).says("a step is the unit of time");
    folder.run(&["simulate", "n.net", "--exact"]).exits(0).says("each transition has rate 1");
}

#[test]
fn plots_and_saved_runs_stay_within_limits() {
    let ring: String = (0..1001).map(|n| format!("tr t{n} p{n} -> p{}\n", (n + 1) % 1001)).collect();
    let folder = Folder::with(&[("n.net", &(ring + "pl p0 (1)"))]);
    folder.run(&["simulate", "n.net", "--plot", "p.csv"]).exits(0).says("first 1000 places");
    assert_eq!(folder.read("p.csv").lines().count(), 1 + 1000 * 201);
    let endless = ["simulate", "n.net", "--time", "1e50", "--trace", "run", "--memory", "64M", "--json"];
    let steps = folder.run(&endless).exits(3).says("memory limit").json()["steps"].clone();
    assert!(steps.as_str().unwrap().parse::<u64>().unwrap() < 600_000, "{steps}");
}

#[test]
fn no_output_replaces_the_model() {
    let net = "pl p (1)\ntr t p -> p\n";
    let folder = Folder::with(&[("n.net", net), ("n.svg", net)]);
    folder.run(&["simulate", "n.net", "--trace", "./n.net"]).exits(2).says("would replace the input");
    for [command, option] in [["simulate", "--plot"], ["states", "-o"], ["analyze", "--coverability-graph"]] {
        folder.run(&[command, "n.svg", "--format", "tina", option, "n.svg"]).exits(2).says("would replace");
    }
    let mut command = folder.command(&["simulate", "n.net", "-i"]);
    let mut game =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    game.stdin.take().unwrap().write_all(b"save n.net\n").unwrap();
    let run = Run::from(game.wait_with_output().unwrap()).exits(0).says("error: the output would replace");
    assert!(!run.err.contains("error: error"), "{}", run.err);
    assert_eq!([folder.read("n.net"), folder.read("n.svg")], [net, net]);
}
