//! Programs on the command line.

use serde_json::json;

use crate::harness::{Folder, Run, example};

fn on_example(command: &str, name: &str, options: &[&str]) -> Run {
    Folder::with(&[]).run(&[&[command, &example(name)], options].concat())
}

fn on_text(command: &str, text: &str, options: &[&str]) -> Run {
    Folder::with(&[("p.prog", text)]).run(&[&[command, "p.prog"], options].concat())
}

#[test]
fn the_papers_example_has_four_outcomes_and_seven_traces() {
    let found = on_example("runs", "two-threads.prog", &["--count", "--json"]).exits(0).json();
    assert_eq!(found["outcomes"], json!([[1, 1], [2, 0], [3, 0], [3, 1]]));
    assert_eq!(
        ["runs", "traces", "rf_classes", "step_sequences"].map(|key| found[key].as_str().unwrap()),
        ["13", "7", "4", "27"]
    );
    let found = on_example("runs", "two-threads.prog", &["--count", "--model", "interval", "--json"]).json();
    assert_eq!((&found["be_sequences"], &found["orders"]), (&json!("23"), &json!("17")));
    on_example("runs", "two-threads.prog", &["--equivalence", "traces"]).exits(0).says("7 classes");
}

#[test]
fn weak_memory_adds_outcomes_and_failures() {
    on_example("runs", "store-buffering.prog", &[]).exits(0).says("the final condition holds");
    on_example("runs", "store-buffering.prog", &["--model", "tso"])
        .exits(1)
        .says("A.saw = 0, B.saw = 0  (not under sc)");
    for engine in ["explicit", "unfolding", "symbolic"] {
        on_example("check", "store-buffering.prog", &["--engine", engine]).exits(0);
        on_example("check", "store-buffering.prog", &["--engine", engine, "--model", "tso"]).exits(1);
    }
    on_example("check", "peterson.prog", &[]).exits(0);
    on_example("check", "peterson.prog", &["--model", "tso"]).exits(1).says("assert !taken [fail]");
    on_example("check", "peterson-fenced.prog", &["--model", "tso"]).exits(0);
    let torn = on_example("runs", "torn-commit.prog", &["--model", "crash", "--json"]).exits(0).json();
    let can_leave = |state| torn["crash_states"].as_array().unwrap().contains(&state);
    assert!(can_leave(json!([1, 0, 1])) && !can_leave(json!([0, 1, 1])));
}

#[test]
fn a_full_buffer_leaves_absence_unknown() {
    let text =
        "shared x = 0 in 0..1; thread T { reg r = 0 in 0..1; a: store x, 1; r := load x; assert r; goto a; }";
    let found = on_text("runs", text, &["--model", "tso", "--json"]).exits(3).says("buffer full").json();
    assert_eq!(found["failure"], json!(null));
    on_text("check", text, &["--model", "tso"]).exits(3);
    on_text("check", text, &["--model", "tso", "AG (x <= 1)"]).exits(3);
    on_text("check", text, &["--model", "tso", "EF (x == 1)"]).exits(0);
    on_text("states", text, &["--model", "tso"]).exits(3);
}

#[test]
fn only_waiting_for_locks_is_a_deadlock() {
    let text = "mutex m; mutex n; thread A { lock m; lock n; unlock m; unlock n; } thread B { lock n; lock m; unlock m; unlock n; }";
    for engine in ["auto", "explicit", "unfolding"] {
        on_text("check", text, &["--engine", engine]).exits(1).says("false    no deadlock");
        on_text("check", "thread A { assume 0; } thread B { }", &["--engine", engine]).exits(0);
    }
    on_text("runs", text, &[]).exits(1).says("A waits at `lock n`");
}

#[test]
fn twelve_writers_have_thirteen_reads_from_classes() {
    let writers: String = (1..=12).map(|n| format!("thread W{n} {{ store x, {n}; }}\n")).collect();
    let text = format!(
        "shared x = 0 in 0..12; thread R {{ reg r = 0 in 0..12; r := load x; }} {writers} observe R.r;"
    );
    on_text("runs", &text, &["--equivalence", "rf"]).exits(0).says("13 classes");
    on_text("runs", &text, &["--equivalence", "traces", "--most", "5"]).exits(3).says("more than 5 classes");
}

#[test]
fn overflow_of_64_bits_fails() {
    let fails = |value: &str, expression: &str| {
        let text = format!(
            "thread T {{ reg r = {value} in -9223372036854775808..9223372036854775807; r := {expression}; }}"
        );
        on_text("runs", &text, &["--json"]).json()["failure"] == json!(true)
    };
    assert!(fails("9223372036854775807", "r + 1") && !fails("9223372036854775806", "r + 1"));
    assert!(fails("-9223372036854775808", "-r") && !fails("-9223372036854775807", "-r"));
    assert!(fails("3037000500", "r * r") && !fails("-3037000499", "r * r"));
    assert!(fails("4294967296", "r * r == 0") && !fails("4294967296", "0 && r * r"));
}

#[test]
fn an_outline_is_proved_or_its_flaw_is_named() {
    on_example("runs", "outline.prog", &["--outline"]).exits(0).says("is valid");
    on_example("check", "outline.prog", &[]).exits(0).says("true     proof outline");
    let outline =
        |threads: &str| on_text("runs", &format!("shared x = 0 in 0..2;\n{threads}"), &["--outline"]);
    outline("thread A { { x == 1 } skip; }").exits(1).says("`x == 1` is false at the start, with x = 0");
    outline("thread A { store x, 1; { x == 2 } }").exits(1).says("does not follow from `store x, 1` of A");
    outline("thread A { { x == 0 } skip; } thread B { store x, 2; }")
        .exits(1)
        .says("of A is broken by `store x, 2` of B on line 2, with x = 0");
    outline("thread A { { x == 0 || B@end } skip; } thread B { store x, 2; }").exits(0);
    outline("thread A { skip; }").exits(2).says("no proof outline");
}

#[test]
fn bad_programs_are_refused_with_positions() {
    for (text, message) in [
        ("shared x = 2 in 0..1; thread T { }", "p.prog:1:12"),
        ("shared x = 0 in 0..1; mutex x; thread T { }", "already a shared variable `x`"),
        ("shared flag = 0 in 0..1; thread T { store flog, 1; }", "did you mean `flag`?"),
        (
            "shared x = 0 in 0..1; thread T { assert x; }",
            "`x` is a shared variable, and a register is needed",
        ),
        ("thread T { goto out; }", "no label `out`"),
        ("thread T { skip\n}", "expected `;` after this"),
        ("thread T { } final 1; final 1;", "at most one `final`"),
        ("", "no thread"),
        (&format!("thread T {{ assert {}1; }}", "(".repeat(100_000)), "nests more than"),
        (&format!("thread T {{ {} }}", "if 1 {".repeat(100_000)), "nests more than"),
    ] {
        on_text("runs", text, &[]).exits(2).says(message);
    }
}

#[test]
fn every_command_takes_a_program() {
    let (folder, program) = (Folder::with(&[]), example("store-buffering.prog"));
    for (model, states) in [("sc", "13"), ("interval", "20"), ("tso", "34")] {
        assert_eq!(
            folder.run(&["states", &program, "--model", model, "--json"]).exits(0).json()["states"],
            states
        );
        folder.run(&["convert", &program, "--model", model, "-o", "net.pnml"]).exits(0);
        assert_eq!(folder.run(&["states", "net.pnml", "--json"]).json()["states"], states);
    }
    folder.run(&["unfold", &program]).exits(0);
    folder.run(&["simulate", &program]).exits(0);
    folder.run(&["check", &program, "EF (left == 0 && right + \"A.saw\" == 1)"]).exits(0);
    folder.run(&["check", &program, "AG (left == 1)"]).exits(1);
    folder.run(&["check", &program, "--model", "tso", "--engine", "explicit", "--trace", "t.json"]).exits(1);
    folder.run(&["replay", &program, "t.json", "--model", "tso"]).exits(0);
    folder.run(&["convert", &program, "-o", "net.svg"]).exits(0);
    folder
        .run(&["runs", &program, "--model", "interval", "--timeline", "t.svg", "--hasse", "h.svg"])
        .exits(0);
    assert!(["net.svg", "t.svg", "h.svg"].iter().all(|picture| folder.read(picture).contains("left")));
}

#[test]
fn any_net_can_be_split() {
    let typed = "place p unsigned (0..1): 0; trans t in { p: x; } out { p: +x; };";
    let folder = Folder::with(&[("n.net", "pl a (1)\npl c (1)\ntr t a -> b\ntr u c -> d"), ("n.pn", typed)]);
    let states = |file, split| {
        folder.run(&["states", file, "--split", split, "--json"]).exits(0).json()["states"].clone()
    };
    assert_eq!([states("n.net", "t"), states("n.net", "*"), states("n.pn", "t")], ["6", "9", "4"]);
    folder.run(&["check", "n.net", "--split", "t,u", "EF (\"t.busy\" + \"u.busy\" == 2)"]).exits(0);
}

#[test]
fn what_is_not_examined_is_named() {
    let folder = Folder::with(&[
        ("outlined.prog", "shared x = 0 in 0..1; thread A { {x == 1} store x, 1; }"),
        ("looping.prog", "thread A { reg i = 0 in 0..3; while i < 2 { i := i + 1; } }"),
    ]);
    folder
        .run(&["check", "outlined.prog", "--model", "tso"])
        .exits(3)
        .says("says nothing about the model `tso`");
    folder.run(&["runs", "looping.prog", "--equivalence", "rf"]).exits(0).says("`--bound` allows more");
}
