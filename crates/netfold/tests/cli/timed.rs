//! State classes in `check`, `states` and `replay`.

use crate::harness::{Folder, example};

const SAFE: &str = "AG (crossing >= 1 -> down >= 1)";
const RIVALS: &str = "pl p (1)\ntr a ]1,2[ p -> q\ntr b [2,3] p -> r\n";

#[test]
fn time_makes_the_crossing_safe() {
    let (folder, net) = (Folder::with(&[]), example("crossing.net"));
    folder.run(&["check", &net, SAFE, "G F up >= 1"]).exits(0).says("state classes");
    folder.run(&["check", &net, SAFE, "--untimed"]).exits(1);
    folder.run(&["check", &net, "AG EF up >= 1"]).exits(3).says("branching");
    let json = folder.run(&["check", &net, "EF crossing >= 1", "--json"]).exits(0).json();
    let times: Vec<_> =
        json["results"][0]["trace"].as_array().unwrap().iter().map(|step| &step["time"]).collect();
    assert_eq!(times, [4.0, 5.0, 7.0]);
}

#[test]
fn states_counts_classes_and_their_markings() {
    let net = "pl p (1)\npl q (1)\ntr a [2,2] p -> p\ntr b [3,3] q -> q\n";
    let json = Folder::with(&[("n.net", net)]).run(&["states", "n.net", "--json"]).exits(0).json();
    assert_eq!([&json["states"], &json["edges"], &json["markings"]], ["6", "7", "1"]);
}

#[test]
fn a_transition_can_be_enabled_and_yet_never_fire() {
    let folder = Folder::with(&[("n.net", RIVALS)]);
    folder.run(&["check", "n.net", "EF enabled(b)", "AG r == 0"]).exits(0);
    let json = folder.run(&["check", "n.net", "--json"]).exits(1).json();
    let mut results = json["results"].as_array().unwrap().iter();
    assert!(results.any(|result| result["transitions"] == serde_json::json!(["b"])), "{json}");
}

#[test]
fn only_time_decides_whether_a_buffer_grows() {
    let net = |wait| format!("pl p (1)\ntr put [2,2] p -> p q\ntr get [{wait},{wait}] q ->\n");
    let folder = Folder::with(&[("fast.net", &net(1)), ("slow.net", &net(3))]);
    assert_eq!(folder.run(&["states", "fast.net", "--json"]).exits(0).json()["markings"], "2");
    assert_eq!(folder.run(&["states", "slow.net", "--json"]).exits(0).json()["states"], "unbounded");
    std::fs::write(folder.path("pump"), "[pump]\nput\n").unwrap();
    folder.run(&["replay", "fast.net", "pump"]).exits(1).says("repeat for ever");
}

#[test]
fn replay_checks_times_and_finds_missing_ones() {
    let traces = [("bare", "a"), ("fine", "a @ 1.5"), ("early", "a @ 1"), ("late", "b @ 2"), ("never", "b")];
    let folder = Folder::with(&[&traces[..], &[("n.net", RIVALS)]].concat());
    folder.run(&["replay", "n.net", "bare"]).exits(0).says("at 1.1");
    folder.run(&["replay", "n.net", "fine"]).exits(0);
    folder.run(&["replay", "n.net", "early"]).exits(1).says("too early");
    folder.run(&["replay", "n.net", "late"]).exits(1).says("too late");
    folder.run(&["replay", "n.net", "never"]).exits(1).says("runs out first");
    folder.run(&["replay", "n.net", "never", "--untimed"]).exits(0);
}

#[test]
fn the_priority_of_a_waiting_transition_is_refused() {
    let folder = Folder::with(&[("n.net", &format!("{RIVALS}pr b > a\n"))]);
    for command in ["check", "states", "simulate"] {
        folder.run(&[command, "n.net"]).exits(2).says("--untimed");
    }
}

#[test]
fn a_typed_net_reports_its_errors_under_time() {
    let net = |wait| {
        format!(
            "typedef unsigned (0..3) n_t; place p n_t: 0;
             trans count in {{ p: v; }} out {{ p: v + 1; }} delay 2;
             trans clear in {{ p: v; }} out {{ p: 0; }} gate v == 3 delay {wait};"
        )
    };
    let folder = Folder::with(&[
        ("fails.pn", &net(3)),
        ("stops.pn", &net(1).replace("delay 2", "gate v < 3 delay 2")),
    ]);
    for command in ["check", "states", "simulate"] {
        folder.run(&[command, "fails.pn"]).exits(1).says("count(v = 3)");
        folder.run(&[command, "stops.pn"]).exits(0);
    }
}

#[test]
fn classes_with_many_clocks_keep_to_the_limits() {
    let workers = |count| (0..count).map(|n| format!("tr t{n} [1,3] p{n} -> p{n}\n")).collect::<String>();
    let places = |count, after| (0..count).map(|n| format!("p{n}{after} ")).collect::<String>();
    let started = |count| format!("{}pl go (1)\ntr start go -> {}", workers(count), places(count, ""));
    let marked = workers(2001) + "pl " + places(2001, " (1) pl").trim_end_matches("pl ");
    let folder =
        Folder::with(&[("wide.net", &started(400)), ("later.net", &started(2001)), ("now.net", &marked)]);
    folder.run(&["states", "wide.net", "--memory", "64M"]).exits(3).says("memory limit");
    for net in ["later.net", "now.net"] {
        folder.run(&["states", net]).exits(3).says("2001 clocks run at once");
    }
}
