use serde_json::json;

use crate::harness::{Folder, example};

/// A hundred lamps that burn out: 3^100 markings, one of them dead.
fn lamps() -> Folder {
    let lamp = |at| {
        format!(
            "pl off{at} (1)\ntr up{at} off{at} -> on{at}\ntr down{at} on{at} -> off{at}\ntr pop{at} on{at} -> gone{at}\n"
        )
    };
    Folder::with(&[("n.net", &(0..100).map(lamp).collect::<String>())])
}

#[test]
fn auto_counts_what_cannot_be_listed() {
    let json = lamps().run(&["states", "n.net", "--json"]).exits(0).json();
    assert_eq!(json["states"], "515377520732011331036461129765621272702107522001");
    assert_eq!(json["edges"], "51537752073201133103646112976562127270210752200100");
    assert_eq!((&json["dead_states"], &json["engine"]), (&json!("1"), &json!("symbolic")));
}

#[test]
fn properties_are_decided_with_runs() {
    let properties = ["EF deadlock", "AG EF on1 = 1", "bound(on1 + gone2)", "AG EF gone7 = 1"];
    let arguments = [&["check", "n.net", "--engine", "symbolic", "--json"][..], &properties].concat();
    let results = &lamps().run(&arguments).exits(1).json()["results"];
    assert_eq!((&results[0]["dead"], &results[1]["verdict"]), (&json!(true), &json!("false")));
    assert_eq!(results[1]["trace"].as_array().unwrap().len(), 2);
    assert_eq!((&results[2]["value"], &results[3]["verdict"]), (&json!(2), &json!("true")));
}

#[test]
fn an_unbounded_net_is_recognised() {
    let (folder, producer) = (Folder::with(&[]), example("producer.net"));
    assert_eq!(
        folder.run(&["states", &producer, "--engine", "symbolic", "--json"]).exits(0).json()["states"],
        "unbounded"
    );
    folder
        .run(&["check", &producer, "--engine", "symbolic"])
        .exits(1)
        .says("false    bounded")
        .says("unknown  no deadlock");
}

#[test]
fn a_coloured_net_has_the_counts_of_the_search() {
    let count = |engine| {
        let json = Folder::with(&[])
            .run(&["states", &example("dining.pnml"), "--engine", engine, "--json"])
            .exits(0)
            .json();
        ["states", "edges", "dead_states"].map(|key| json[key].clone())
    };
    assert_eq!(count("symbolic"), count("explicit"));
}

#[test]
fn a_ctl_path_goes_on_through_nested_operators() {
    let (folder, mutex) = (Folder::with(&[]), example("mutex.net"));
    let arguments = ["check", &mutex, "--engine", "symbolic", "AG (wait1 -> AF crit1)", "EX wait2", "--json"];
    let results = &folder.run(&arguments).exits(1).json()["results"];
    assert_eq!((results[0]["trace"].as_array().unwrap().len(), &results[0]["loop_from"]), (4, &json!(1)));
    assert_eq!(results[1]["trace"][0]["transition"], "ask2");
}

#[test]
fn many_tokens_cost_no_memory() {
    let folder = Folder::with(&[("n.net", "pl a (1)\ntr t a -> b*4000000000 c*16000000")]);
    let arguments = ["states", "n.net", "--engine", "symbolic", "--memory", "100M"];
    folder.run(&arguments).exits(0).says("2 states, 1 edge");
}

#[test]
fn a_count_without_a_diagram_says_what_was_met() {
    let model = "typedef unsigned (0..2) n; place p n: 0; trans t in { p: x; } out { p: x + 1; };";
    let folder = Folder::with(&[("n.pn", model)]);
    let json = folder.run(&["states", "n.pn", "--engine", "symbolic", "--json"]).exits(1).json();
    assert_eq!((&json["complete"], json["findings"].as_array().unwrap().len()), (&json!(false), 1));
}

#[test]
fn ctl_says_that_it_leaves_declared_fairness_out() {
    let model = "place p bool: false; trans t in { p: x; } out { p: !x; } weakly_fair true;";
    let folder = Folder::with(&[("n.pn", model)]);
    for engine in ["explicit", "symbolic"] {
        let run = folder.run(&["check", "n.pn", "AF (place p equals true)", "--engine", engine]);
        run.exits(0).says("CTL does not follow the model's fairness");
    }
}
