use serde_json::json;

use crate::harness::{Folder, example};

#[test]
fn the_readme_shows_what_its_command_prints() {
    let run = Folder::with(&[]).run(&["check", &example("philosophers.net")]).exits(1);
    assert!(include_str!("../../../../README.md").contains(&run.out), "{}", run.out);
}

#[test]
fn properties_are_answered_in_order_with_their_evidence() {
    let folder = Folder::with(&[("n.net", "pl fuel (2)\ntr burn fuel -> ash*2")]);
    let run =
        folder.run(&["check", "n.net", "AG fuel <= 2", "EF ash = 2", "bound(ash - fuel)", "--json"]).exits(0);
    let results = &run.json()["results"];
    assert_eq!(results[0]["verdict"], "true");
    assert_eq!(
        results[1]["trace"],
        json!([{"transition": "burn", "changes": {"fuel": [2, 1], "ash": [0, 2]}}])
    );
    assert_eq!((&results[2]["property"], &results[2]["value"]), (&json!("bound(ash - fuel)"), &json!(4)));
}

#[test]
fn no_deadlock_says_when_a_final_marking_does_not_count() {
    let folder =
        Folder::with(&[("flow.net", "pl a (1)\ntr t a -> b"), ("ring.net", "pl a (1)\ntr t a -> a")]);
    folder.run(&["check", "flow.net"]).exits(0).says("its final marking, one token on `b`, does not count");
    let ring = folder.run(&["check", "ring.net", "--json"]).exits(0).json();
    assert!(!ring["results"][0]["reason"].to_string().contains("final"));
}

#[test]
fn dead_transitions_are_named() {
    let folder = Folder::with(&[("n.net", "pl p (1)\ntr spin p -> p\ntr never p*2 -> p")]);
    folder.run(&["check", "n.net"]).exits(1).says("true     no deadlock").says("transitions: never");
}

#[test]
fn a_pump_settles_only_boundedness_and_the_bounds_that_it_raises() {
    let folder = Folder::with(&[]);
    let producer = example("producer.net");
    folder.run(&["check", &producer]).exits(1).says("false    bounded").says("adds tokens to buffer");
    let run = folder.run(&["check", &producer, "bound(buffer)", "EF buffer = 500", "--json"]).exits(0);
    assert_eq!(run.json()["results"][0]["value"], "inf");
    assert_eq!(run.json()["results"][1]["verdict"], "true");
}

#[test]
fn growth_that_cannot_go_on_is_no_pump() {
    for stopper in ["tr fill p?-300 -> p", "tr fill -> p\ntr drain p*300 ->\npr drain > fill"] {
        let run = Folder::with(&[("n.net", stopper)]).run(&["check", "n.net", "bound(p)", "--json"]).exits(0);
        assert_eq!(run.json()["results"][0]["value"], 300);
    }
}

#[test]
fn a_misspelt_name_gets_its_position_and_the_nearest_one() {
    let run = Folder::with(&[]).run(&["check", &example("producer.net"), "AG ready <= 1", "EF bufer > 1"]);
    run.exits(2).says("<property 2>:1:4").says("did you mean `buffer`?");
}

#[test]
fn a_position_far_along_a_line_is_exact() {
    let text =
        format!("<pnml><net id='n'>{}<arc id='a' source='x' target='y'/></net></pnml>", " ".repeat(5000));
    let run = Folder::with(&[("n.pnml", &text)]).run(&["check", "n.pnml"]).exits(2).says("n.pnml:1:50");
    assert!(run.err.len() < 600, "{}", run.err);
}

#[test]
fn a_name_cannot_steer_the_terminal() {
    let folder = Folder::with(&[("n.net", "pl p (1)\ntr {a\u{7}\u{1b}[2Jb} p ->")]);
    let run = folder.run(&["check", "n.net", "EF deadlock"]).exits(0).says(r"a\u{7}\u{1b}[2Jb");
    assert!(!run.out.contains(['\u{7}', '\u{1b}']));
}

#[test]
fn a_long_trace_is_shown_without_its_middle() {
    let run = Folder::with(&[("n.net", "pl a (100)\ntr t a -> b")])
        .run(&["check", "n.net", "EF deadlock"])
        .exits(0);
    run.says("30. t  a 71 → 70").says("40 more steps").says("71. t  a 30 → 29").says("100. t  a 1 → 0");
}

#[test]
fn slips_on_the_command_line_are_named() {
    let net = "pl a (1)\ntr t a -> b";
    let folder = Folder::with(&[("n.net", net), ("n.props", "EF b")]);
    folder.run(&["check", "n.net", "n.props"]).exits(2).says("--properties n.props");
    folder.run(&["check", "n.net", "EF b && a"]).exits(0).says("speaks only of the initial marking");
    assert_eq!(folder.run(&["check", "n.net", "a -> EF b", "EF a && EF b"]).exits(0).err, "");
    folder.run(&["convert", "n.net", "-o", "n.cuf"]).exits(2).says("netfold unfold");
    for arguments in [
        &["check", "n.net", "--trace", "./n.net"][..],
        &["check", "n.net", "--properties", "n.props", "--trace", "n.props"],
        &["unfold", "n.net", "-o", "n.net"],
    ] {
        folder.run(arguments).exits(2).says("would replace the input");
    }
    assert_eq!(folder.read("n.net"), net);
}
