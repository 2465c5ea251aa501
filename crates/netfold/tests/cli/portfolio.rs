use serde_json::{Value, json};

use crate::harness::Folder;

/// Forty counters to a million, next to one without a bound: no search and no diagram ends.
fn counters() -> Folder {
    let counter = |at| format!("pl a{at} (1M)\ntr t{at} a{at} -> b{at}\n");
    let rest = "pl few (30)\ntr use few -> used\ntr pour -> sea";
    Folder::with(&[("n.net", &((0..40).map(counter).collect::<String>() + rest))])
}

fn check(folder: &Folder, model: &str, properties: &[&str], status: i32) -> Value {
    let arguments =
        [&["check", model, "--json", "--no-stubborn-sets", "--timeout", "120"][..], properties].concat();
    folder.run(&arguments).exits(status).json()["results"].clone()
}

#[test]
fn walks_and_proofs_answer_what_no_search_can() {
    let results = check(
        &counters(),
        "n.net",
        &["EF (b7 >= 50 && used = 30)", "AG a3 + b3 = 1000000", "bound(used)"],
        0,
    );
    assert_eq!((&results[0]["engine"], &results[0]["marking"]["used"]), (&json!("walk"), &json!(30)));
    assert_eq!((&results[1]["engine"], &results[1]["verdict"]), (&json!("invariants"), &json!("true")));
    assert_eq!(results[2]["value"], 30);
}

#[test]
fn temporal_formulas_are_simplified_and_reduced_and_their_runs_replay() {
    let folder = counters();
    let properties = [
        "AG EF used = 30",
        "G (b1 > 1000000 -> X a2 = 0)",
        "G (used = 30 && b5 > 40 -> F few > 0)",
        "--trace",
        "run",
    ];
    let results = check(&folder, "n.net", &properties, 1);
    assert_eq!([0, 1, 2].map(|at| results[at]["verdict"].clone()), ["true", "true", "false"]);
    folder.run(&["replay", "n.net", "run"]).exits(0).says("use");
}

#[test]
fn the_standard_properties_need_no_state_space() {
    let ring = |at| format!("pl a{at} (1M)\ntr t{at} a{at} -> b{at}\ntr u{at} b{at} -> a{at}\n");
    let folder = Folder::with(&[(
        "n.net",
        &((0..40).map(ring).collect::<String>() + "tr never a0*2000000 -> a0*2000000"),
    )]);
    let results = check(&folder, "n.net", &[], 1);
    assert_eq!([0, 1, 2].map(|at| results[at]["verdict"].clone()), ["true", "true", "false"]);
    assert!(results[2].to_string().contains("never"), "{results}");
}

/// Sixty tokens of 2^32 values each: no expansion and no search ends.
#[test]
fn a_typed_net_too_large_to_expand_has_its_skeleton_and_walks() {
    let model = "place idle unsigned: ALL; place busy unsigned; place seen unsigned: 0;
        trans start in { place idle: x; } out { place busy: x; };
        trans stop in { place busy: x; place seen: y; } out { place idle: x; place seen: x; };";
    let folder = Folder::with(&[(
        "m.pn",
        &model.replace("ALL", &(1..=60).map(|n| n.to_string()).collect::<Vec<_>>().join(",")),
    )]);
    let arguments =
        ["check", "m.pn", "--json", "--timeout", "12", "AG !deadlock", "EF cardinality place busy == 40"];
    let results = &folder.run(&arguments).exits(0).json()["results"];
    assert_eq!([&results[0]["verdict"], &results[1]["verdict"]], ["true", "true"]);
    assert_eq!(results[0]["engine"], "skeleton");
}

/// Sixty parallel branches of two steps each have 3^60 markings.
#[test]
fn soundness_needs_no_state_space() {
    let all = |name: &str| (0..60).map(|at| format!(" {name}{at}")).collect::<String>();
    let branches: String =
        (0..60).map(|at| format!("tr x{at} a{at} -> b{at}\ntr y{at} b{at} -> c{at}\n")).collect();
    let sound = format!("pl i (1)\ntr fork i ->{}\ntr join{} -> o\n{branches}", all("a"), all("c"));
    let folder = Folder::with(&[("sound.net", &sound), ("hasty.net", &format!("{sound}tr skip c0 c1 -> o"))]);
    folder.run(&["check", "sound.net"]).exits(0).says("true     sound");
    folder.run(&["check", "hasty.net"]).exits(1).says("false    sound");
    let report = folder.run(&["analyze", "sound.net", "--memory", "100M", "--json"]).json();
    assert_eq!(
        ["wf_sound", "deadlock", "live", "reversible"].map(|key| report[key].clone()),
        [true, true, false, false]
    );
}

/// Each `W` doubles the formula, which no step may then rewrite without looking at the budget.
#[test]
fn a_huge_formula_is_left_to_the_search() {
    let formula = (0..14).fold("a0".to_owned(), |inner, at| format!("({inner} W b{at} > 3)"));
    let run = counters().run(&["check", "n.net", &formula, "--timeout", "0.3", "--json"]);
    assert_eq!(run.json()["results"][0]["engine"], "explicit");
}
