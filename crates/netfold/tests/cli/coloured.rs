use crate::harness::{Folder, example};

const COUNTER: &str = "typedef unsigned (0..9) digit;
    place count (0..1) digit: 0;
    trans step in { place count: x; } out { place count: x + 1; }";

#[test]
fn a_symmetric_net_and_its_expansion_have_the_same_counts() {
    let (folder, model) = (Folder::with(&[]), example("dining.pnml"));
    folder.run(&["convert", &model, "-o", "flat.net"]).exits(0);
    assert!(folder.read("flat.net").contains("left(x=north)"));
    for arguments in [vec![&*model], vec![&model, "--engine", "explicit"], vec!["flat.net"]] {
        let counts = folder.run(&[vec!["states", "--json"], arguments].concat()).exits(0).json();
        assert_eq!([&counts["states"], &counts["edges"]], ["34", "88"]);
    }
}

#[test]
fn answers_come_back_in_the_coloured_names() {
    let (folder, model) = (Folder::with(&[]), example("dining.pnml"));
    for engine in ["auto", "explicit", "unfolding"] {
        let arguments =
            ["check", &model, "--engine", engine, "--trace", "run", "never deadlock", "bound(eating)"];
        let report = folder.run(&[&arguments[..], &["--json"]].concat()).exits(1).json();
        assert_eq!(report["results"][0]["formula"], "G !deadlock");
        assert_eq!(report["results"][1]["value"], 2);
        folder.run(&["replay", &model, "run"]).says("left").says("north");
    }
    folder.run(&["check", &model, "G F fireable(finish)"]).exits(1).says("left(x = north)");
    folder.run(&["check", &model, "AG (eating -> EF fork)", "--fltl", "left precedes right"]).exits(0);
}

#[test]
fn the_standard_examinations_speak_of_coloured_nodes() {
    let folder = Folder::with(&[("model.pnml", &std::fs::read_to_string(example("dining.pnml")).unwrap())]);
    for engine in ["auto", "explicit", "unfolding"] {
        for (examination, verdict) in
            [("OneSafe", "FALSE"), ("QuasiLiveness", "TRUE"), ("StableMarking", "FALSE")]
        {
            folder
                .run(&["mcc", ".", examination, "--engine", engine])
                .says(&format!("{examination} {verdict}"));
        }
    }
    folder.run(&["mcc", ".", "Liveness"]).says("Liveness FALSE");
    folder.run(&["mcc", ".", "StateSpace"]).says("MAX_TOKEN_IN_PLACE 1 ");
}

#[test]
fn an_expansion_is_exact_or_declined() {
    let guarded = format!("{COUNTER} gate x < 3; reject 5 subset place count;");
    let rejecting = guarded.replace("reject 5", "reject 2");
    let folder = Folder::with(&[
        ("errs.pn", &format!("{COUNTER};")),
        ("guarded.pn", &guarded),
        ("rejects.pn", &rejecting),
    ]);
    folder.run(&["convert", "errs.pn", "-o", "out.net"]).exits(3).says("step(x = 9)");
    folder.run(&["convert", "rejects.pn", "-o", "out.net"]).exits(3).says("`reject` formula holds");
    folder.run(&["convert", "guarded.pn", "-o", "out.net"]).exits(0);
    assert_eq!(folder.run(&["states", "out.net", "--json"]).json()["states"], "4");
}

#[test]
fn a_search_narrows_an_expansion_that_would_never_end() {
    let model = "place count unsigned: 0; place fuel bool: 3#true;
        trans step in { place count: x; place fuel: true; } out { place count: x + 1; };";
    let folder = Folder::with(&[("fuel.pn", model)]);
    folder.run(&["convert", "fuel.pn", "-o", "out.net"]).exits(0);
    assert_eq!(folder.run(&["states", "out.net", "--json"]).json()["transitions"], 3);
}

#[test]
fn property_files_work_over_a_language_of_expressions() {
    let properties = "# digits\nrises: (1#1) subset place count precedes (2 subset place count)\n\
                      fluent moved = fl(step; ; 0)\nfltl eventually moved\n";
    let folder = Folder::with(&[("count.pn", &format!("{COUNTER} gate x < 3;")), ("asked.txt", properties)]);
    folder.run(&["check", "count.pn", "--properties", "asked.txt"]).exits(0).says("rises").says("F moved");
}
