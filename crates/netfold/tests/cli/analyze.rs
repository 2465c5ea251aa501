use serde_json::json;

use crate::harness::Folder;

const LOCKS: &str = "pl a (1)\npl b (1)\ntr take_a a -> has_a\ntr take_b b -> has_b\n\
                     tr both_a has_a b -> a b\ntr both_b has_b a -> a b\n";
const QUEUE: &str = "pl on (1)\ntr put on -> on item\ntr get item ->\n";
const ORDER: &str = "pl start (1)\ntr fork start -> pay ship\ntr join pay ship -> end\n";
const LEAK: &str = "pl start\ntr fork start -> pay ship\ntr paid pay -> end\ntr shipped ship -> end\n";

fn folder(net: &str) -> Folder {
    Folder::with(&[("a.net", net)])
}

#[test]
fn the_summary_comes_before_the_evidence() {
    let run = folder(LOCKS)
        .run(&["analyze", "a.net"])
        .exits(0)
        .says("reaches a dead marking")
        .says("P-flows: a basis of 2");
    assert!(run.out.find("partially consistent").unwrap() < run.out.find("Run for deadlock").unwrap());
    assert!(!run.out.contains("siphons"));
}

#[test]
fn all_adds_the_lists() {
    let report = folder(LOCKS).run(&["analyze", "a.net", "--all", "--json"]).exits(0).json();
    assert_eq!([&report["deadlock"], &report["live"], &report["conservative"]], [true, false, true]);
    assert_eq!(report["levels"]["take_a"], json!([3, 3]));
    assert_eq!(report["distances"]["take_a"], json!({"take_b": "inf", "both_a": 1, "both_b": "inf"}));
    assert_eq!(report["p_semiflows"].as_array().unwrap().len(), 2);
    assert_eq!(report["evidence"]["deadlock"]["runs"][0]["marking"], json!({"has_a": 1, "has_b": 1}));
}

#[test]
fn options_choose_analyses() {
    let report = folder(LOCKS)
        .run(&["analyze", "a.net", "--only", "bounds,traps", "--skip", "bounds", "--json"])
        .json();
    assert_eq!(
        report.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["places", "transitions", "traps", "evidence"]
    );
}

#[test]
fn an_unbounded_net_gets_what_the_rules_allow() {
    let folder = folder(QUEUE);
    let report = folder.run(&["analyze", "a.net", "--all", "--json"]).exits(3).json();
    assert_eq!(report["bounds"], json!({"on": 1, "item": "inf"}));
    assert_eq!([&report["live"], &report["reversible"]], [&json!(true), &json!(null)]);
    assert_eq!(report["cover_set"], json!([{"on": 1, "item": "inf"}]));
    let report = folder
        .run(&["analyze", "a.net", "--json", "--cover", "5000*item", "--reach", "item"])
        .exits(0)
        .json();
    assert_eq!([&report["coverable:5000*item"], &report["reachable:item"]], [true, false]);
    folder.run(&["analyze", "a.net", "--cover", "2*iten"]).exits(2).says("item");
}

#[test]
fn coverability_graphs_are_written() {
    let folder = folder(QUEUE);
    folder.run(&["analyze", "a.net", "--coverability-graph", "c.aut", "--extended-graph", "e.dot"]).exits(0);
    assert!(folder.read("c.aut").starts_with("des (0, 3, 2)\n"));
    assert!(folder.read("e.dot").contains("item*Nd"));
    folder.run(&["analyze", "a.net", "--coverability-graph", "c.png"]).exits(2);
}

#[test]
fn soundness_starts_from_the_source() {
    let report = folder(LEAK).run(&["analyze", "a.net", "--json"]).json();
    assert_eq!([&report["workflow"], &report["wf_proper"], &report["wf_no_dead"]], [true, false, true]);
    folder(LEAK).run(&["check", "a.net"]).exits(1).says("false    sound");
    folder(LOCKS).run(&["analyze", "a.net"]).says("it has no source");
}

#[test]
fn the_end_of_a_workflow_is_no_deadlock_to_plain_check() {
    folder(ORDER).run(&["check", "a.net"]).exits(0).says("true     sound");
    folder(ORDER).run(&["check", "a.net", "AG !deadlock"]).exits(1);
}

#[test]
fn a_final_marking_in_the_file_is_honoured() {
    let net = |tokens: u32| {
        format!(
            r#"<pnml><net id="n"><page id="g"><place id="p"><initialMarking><text>2</text></initialMarking></place>
            <place id="q"/><transition id="t"/><arc id="a" source="p" target="t"/><arc id="b" source="t" target="q"/>
            </page><finalmarkings><marking><place idref="q"><text>{tokens}</text></place></marking></finalmarkings>
            </net></pnml>"#
        )
    };
    let folder = Folder::with(&[("two.pnml", &net(2)), ("one.pnml", &net(1))]);
    folder.run(&["check", "two.pnml"]).exits(0).says("true     sound");
    folder.run(&["check", "one.pnml"]).exits(1).says("false    sound");
}

#[test]
fn an_inhibitor_arc_voids_only_promises_of_runs() {
    let report =
        folder("pl q\ntr put q?-1 -> q\ntr get q ->\n").run(&["analyze", "a.net", "--json"]).exits(0).json();
    assert_eq!([&report["bounded"], &report["structurally_bounded"]], [&json!(true), &json!(null)]);
    assert_eq!(report["evidence"]["structurally_bounded"]["applies"], false);
}

#[test]
fn a_typed_net_is_analysed_through_its_expansion() {
    let net = "place p bool: false;\ntrans flip in { place p: x; } out { place p: !x; };\n";
    let report = Folder::with(&[("a.pn", net)]).run(&["analyze", "a.pn", "--json"]).exits(0).json();
    assert_eq!([&report["places"], &report["live"]], [&json!(2), &json!(true)]);
}

#[test]
fn a_shortened_run_names_an_option_that_shows_it_all() {
    let folder = Folder::with(&[("n.net", "pl p (100)\ntr t p ->\n")]);
    folder.run(&["analyze", "n.net"]).exits(0).says("40 more steps; --only");
    folder.run(&["analyze", "n.net", "--only", "deadlock"]).exits(0).says(" 50. t");
}
