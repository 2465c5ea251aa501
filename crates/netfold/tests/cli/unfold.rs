use serde_json::Value;

use crate::harness::{Folder, example};

const RING: &str = "pl a (1)\ntr go a -> b\ntr back b -> a";

/// `look` reads the token that `take` takes.
const RACE: &str = "pl ready (1)\npl shared (1)\ntr look ready shared?1 -> seen\ntr take shared -> gone";

fn size(json: &Value) -> [u64; 4] {
    ["histories", "events", "conditions", "cutoffs"].map(|key| json[key].as_u64().unwrap())
}

fn verdicts(json: &Value) -> Vec<&str> {
    json["results"].as_array().unwrap().iter().map(|result| result["verdict"].as_str().unwrap()).collect()
}

#[test]
fn read_arcs_keep_the_prefix_of_dekker_small() {
    let folder = Folder::with(&[]);
    let dekker = example("dekker.pn");
    let unfold =
        |option| size(&folder.run(&["unfold", &dekker, "-D", "N=10", "--json", option]).exits(0).json());
    assert_eq!(unfold("--stats"), [1020, 120, 250, 910]);
    assert_eq!(unfold("--reads-as-loops")[1], 1020);
    let exclusion = "AG (cardinality place critical <= 1)";
    let run = folder.run(&[
        "check",
        &dekker,
        "-D",
        "N=30",
        exclusion,
        "EF deadlock",
        "--engine",
        "unfolding",
        "--json",
    ]);
    assert_eq!(verdicts(&run.exits(1).json()), ["true", "false"]);
}

#[test]
fn both_engines_find_the_hazards_of_the_c_element() {
    let (net, properties) = (example("c-element.net"), example("c-element.props"));
    for engine in ["unfolding", "explicit"] {
        let run = Folder::with(&[]).run(&[
            "check",
            &net,
            "--properties",
            &properties,
            "--engine",
            engine,
            "--json",
        ]);
        assert_eq!(verdicts(&run.exits(1).json()), ["false", "false", "false", "true"]);
    }
}

#[test]
fn a_limit_gives_an_incomplete_prefix_that_proves_nothing() {
    let folder = Folder::with(&[("ring.net", RING)]);
    let run = folder.run(&[
        "unfold",
        "ring.net",
        "--cutoff=none",
        "--max-events=7",
        "--save-unf=ring.unf",
        "--json",
    ]);
    let json = run.exits(3).says("limit of 7 events").json();
    assert_eq!((size(&json), &json["complete"]), ([7, 7, 8, 0], &Value::Bool(false)));
    folder.run(&["check", "ring.unf", "EF deadlock"]).exits(2).says("was cut short");
}

#[test]
fn a_saved_prefix_answers_a_specification() {
    let spec = "deadlock && seen;\n# Too late to look.\ngone && look;";
    let folder = Folder::with(&[("race.net", RACE), ("race.txt", spec)]);
    folder
        .run(&["unfold", "race.net", "-o", "race.cuf"])
        .exits(0)
        .says("2 events, 4 conditions, 3 histories");
    let run =
        folder.run(&["check", "race.cuf", "--properties", "race.txt", "--engine", "unfolding", "--json"]);
    let json = run.exits(1).json();
    assert_eq!(verdicts(&json), ["true", "false"]);
    assert_eq!(json["results"][0]["trace"][0]["transition"], "look");
}

#[test]
fn a_net_that_is_not_safe_is_saved_as_its_encoding() {
    let folder = Folder::with(&[(
        "n.net",
        "pl a (3)\npl on (1)\ntr go a on?1 -> b\ntr back b*2 -> a*2\ntr off on a?-1 ->",
    )]);
    folder.run(&["unfold", "n.net", "-o", "n.cuf"]).exits(0).says("encoded as a safe net");
    let counts = |file| {
        let json = folder.run(&["states", file, "--json"]).exits(0).json();
        ["states", "edges", "dead_states"].map(|key| json[key].clone())
    };
    assert_eq!(counts("n.cuf"), counts("n.net"));
    folder.run(&["check", "n.cuf", "EF \"b=3\" == 1"]).exits(0);
}

#[test]
fn a_prefix_is_written_as_a_net_and_as_a_picture() {
    let folder = Folder::with(&[("ring.net", RING)]);
    for file in ["p.pnml", "p.dot", "p.svg"] {
        folder.run(&["unfold", "ring.net", "-o", file]).exits(0).says("1 cut-off");
        assert!(folder.read(file).contains("back"));
    }
    assert_eq!(folder.run(&["states", "p.pnml", "--json"]).json()["states"], "3");
    folder.run(&["unfold", "ring.net", "-o", "p.docx"]).exits(2).says("cannot tell a format");
}

#[test]
fn unbounded_and_timed_nets_are_explained() {
    let folder = Folder::with(&[("timed.net", "pl a (1)\ntr t [1,2] a -> b")]);
    let producer = example("producer.net");
    assert!(
        folder.run(&["unfold", &producer, "--json"]).exits(3).says("unbounded").json()["pump_from"].is_u64()
    );
    let json = folder.run(&["check", &producer, "--engine", "unfolding", "--json"]).exits(1).json();
    assert_eq!(verdicts(&json), ["unknown", "false", "true"]);
    folder.run(&["unfold", "timed.net"]).exits(2).says("--untimed");
    folder.run(&["unfold", "timed.net", "--untimed"]).exits(0);
    folder.run(&["states", &producer, "--engine", "unfolding"]).exits(2).says("does not count");
}

#[test]
fn a_saved_prefix_without_an_idle_transition_gives_no_verdict() {
    let folder = Folder::with(&[("n.net", "pl p (1)\ntr idle p -> p")]);
    folder
        .run(&["unfold", "n.net", "--loops-as-reads", "-o", "n.cuf"])
        .exits(0)
        .says("`idle` changes nothing");
    folder.run(&["check", "n.cuf", "EF deadlock"]).exits(2).says("cut short");
}
