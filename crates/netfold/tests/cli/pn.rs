//! `.pn` models in `check`, `states` and `replay`.

use crate::harness::{Folder, example};

const COUNTER: &str =
    "typedef unsigned (0..3) n;\nplace p (1) n: 0;\ntrans up in { p: x; } out { p: x + 1; };\n";

pub const WORKERS: &str = "typedef unsigned (0..2) n; trans :meet;
    subnet a { place p n: 0; trans step in { p: x; } out { p: +x; } gate x < 2; trans wait :meet in { p: 2; } out { p: 0; }; };
    subnet b { place p n: 0; trans step in { p: x; } out { p: +x; } gate x < 2; trans wait :meet in { p: y; } out { p: y; } gate y > 0; };";

fn counts(folder: &Folder, arguments: &[&str], status: i32) -> [String; 5] {
    let keys = folder.run(&[&["states", "--json"], arguments].concat()).exits(status).json();
    ["states", "edges", "deadlocks", "rejects", "errors"].map(|key| keys[key].as_str().unwrap().to_owned())
}

#[test]
fn the_examples_do_what_they_say() {
    let folder = Folder::with(&[]);
    assert_eq!(counts(&folder, &[&example("philosophers.pn")], 0), ["34", "88", "0", "0", "0"]);
    assert_eq!(counts(&folder, &[&example("philosophers.pn"), "-D", "guests=3"], 0)[..2], ["14", "27"]);
    folder.run(&["check", &example("money.pn"), "AG (worth_of_purse == 25)"]).exits(0);
    folder.run(&["check", &example("window.pn")]).exits(0);
    folder.run(&["check", &example("window.pn"), "-D", "numbers=2"]).exits(1).says("the model rejects");
}

#[test]
fn an_evaluation_error_is_reported_whatever_the_verdict() {
    let folder = Folder::with(&[("counter.pn", COUNTER)]);
    assert_eq!(counts(&folder, &["counter.pn"], 1), ["4", "3", "0", "0", "1"]);
    for property in ["AG p == 1", "AG EF p == 1", "<> [] !(2 subset place p)"] {
        let run = folder.run(&["check", "counter.pn", property, "--trace", "run"]).exits(1);
        run.says("`up(x = 3)` fails").says("counter.pn:3:32").says("3. up(x = 2)");
        folder.run(&["replay", "counter.pn", "run"]).exits(0);
    }
}

#[test]
fn fatal_leaves_the_counts_so_far() {
    let folder = Folder::with(&[("m.pn", &format!("{COUNTER} reject 2 subset place p && fatal;"))]);
    let keys = folder.run(&["states", "m.pn", "--json"]).exits(1).json();
    assert_eq!(
        (&keys["states"], &keys["rejects"], &keys["complete"]),
        (&"3".into(), &"1".into(), &false.into())
    );
}

#[test]
fn modular_counting_changes_no_verdict() {
    let failing = WORKERS.replacen("gate x < 2;", "gate 2 / (2 - x) > 0;", 1);
    let folder = Folder::with(&[("m.pn", WORKERS), ("failing.pn", &failing)]);
    assert_eq!(counts(&folder, &["m.pn"], 0)[..2], ["9", "14"]);
    assert_eq!(counts(&folder, &["m.pn", "--modular"], 0)[..2], ["3", "5"]);
    assert_eq!(counts(&folder, &["failing.pn", "--modular"], 1)[4], "1");
    folder
        .run(&["check", "m.pn", "--modular", "EF 1 subset place \"a.p\""])
        .exits(0)
        .says("1. a.step(x = 0)");
}

#[test]
fn included_files_are_found_and_named_in_errors() {
    let folder = Folder::with(&[
        ("m.pn", "#include \"part\"\n"),
        ("part", "\nplace p boll;\n"),
        ("loop.pn", "#include \"loop.pn\"\n"),
    ]);
    folder.run(&["states", "m.pn"]).exits(2).says("part:2:9").says("did you mean `bool`?");
    folder.run(&["states", "loop.pn"]).exits(2).says("include one another");
}

#[test]
fn every_example_is_read_with_its_defaults() {
    let folder = Folder::with(&[]);
    let paths = std::fs::read_dir(example("")).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "pn")) {
        let run = folder.run(&["states", path.to_str().unwrap(), "--untimed", "--timeout", "0.2"]);
        assert_ne!(run.status, 2, "{}", run.err);
    }
}

#[test]
fn a_constant_that_nothing_uses_gets_a_warning() {
    let folder = Folder::with(&[("n.net", "pl p (1)")]);
    let states = |constant| folder.run(&["states", &example("philosophers.pn"), "-D", constant]).exits(0);
    states("guest=3").says("does not use").says("did you mean `guests`?");
    assert_eq!(states("guests=3").err, "");
    folder.run(&["states", "n.net", "-D", "n=3"]).exits(0).says("`-D` has no effect");
}

#[test]
fn casts_and_branches_are_as_lenient_as_in_maria() {
    let small = "unsigned last = 3; typedef unsigned (0..last) n;";
    let folder = Folder::with(&[
        ("cast.pn", &format!("{small} place p n: n i: i; trans t in {{ p: x; }} gate is bool (x & 2);")),
        ("unused.pn", &format!("{small} place p n: last < 3 ? last + 1 : 0;")),
        ("used.pn", &format!("{small} place p n: last > 2 ? last + 1 : 0;")),
        ("late.pn", &format!("{small} place p n: 0; trans t in {{ p: x; }} out {{ p: x == 2 ? 7 : +x; }};")),
    ]);
    assert_eq!(counts(&folder, &["cast.pn"], 0)[..2], ["4", "4"]);
    assert_eq!(counts(&folder, &["unused.pn"], 0)[0], "1");
    folder.run(&["states", "used.pn"]).exits(2).says("the value 4 is outside");
    assert_eq!(counts(&folder, &["late.pn"], 1), ["3", "2", "0", "0", "1"]);
}

#[test]
fn a_step_is_shown_without_the_many_tokens_that_stay() {
    let text = "typedef unsigned (0..30) n; place p struct { n a; char b; }: n i: { i, ',' }; place q n;
        trans t in { p: { 7, c }; } out { q: 7; };";
    let run = Folder::with(&[("m.pn", text)]).run(&["check", "m.pn", "EF q"]);
    run.exits(0).says("p {7,','},… → …, q empty → 7");
}

#[test]
fn limits_hold_while_quantifiers_are_written_out() {
    let text = "typedef unsigned (0..999) n; place p n: n i: n j: n k (false): i;";
    let run = Folder::with(&[("m.pn", text)]).run(&["states", "m.pn", "--timeout", "0.01", "--json"]);
    assert_eq!(run.exits(3).json()["reason"], "the time limit was reached");
}

#[test]
fn modular_counting_refuses_priorities_in_subnets_and_counts_their_errors() {
    let ranked = WORKERS.replacen("trans step", "trans step 1", 1);
    let rejecting = WORKERS.replacen("trans step", "reject 2 subset place p; trans step", 1);
    let folder = Folder::with(&[("ranked.pn", &ranked), ("rejecting.pn", &rejecting)]);
    folder.run(&["states", "ranked.pn"]).exits(0);
    folder.run(&["states", "ranked.pn", "--modular"]).exits(2).says("the priority of `a.step`");
    folder.run(&["maria", "-R", "-b", "rejecting.pn", "-e", "exit"]).says("rejected state").says("1 error,");
}
