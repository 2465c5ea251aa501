//! Files with pages and saved properties, on the command line.

use crate::harness::{Folder, example};

fn pipeline(old: &str, new: &str) -> Folder {
    let text = std::fs::read_to_string(example("pipeline.pnml")).unwrap();
    assert!(text.contains(old));
    Folder::with(&[("a.pnml", &text.replace(old, new))])
}

#[test]
fn commands_see_the_flat_net_under_dotted_names() {
    let folder = pipeline("", "");
    assert_eq!(folder.run(&["states", "a.pnml", "--json"]).exits(0).json()["states"], "20");
    let results =
        folder.run(&["check", "a.pnml", "bound(stage1.buffer+stage2.buffer)", "--json"]).exits(0).json();
    assert_eq!((results["results"][0]["value"].as_u64(), results["results"].get(1)), (Some(2), None));
    folder.run(&["convert", "a.pnml", "-o", "flat.pnml"]).exits(0).says("without the file's pages");
}

#[test]
fn a_plain_check_adds_the_saved_properties() {
    let results = pipeline("&lt;= 1", "&lt;= 0").run(&["check", "a.pnml", "--json"]).exits(1).json();
    let verdicts = results["results"].as_array().unwrap().iter();
    let verdicts: Vec<_> = verdicts.map(|one| [&one["property"], &one["verdict"]]).collect();
    assert_eq!(
        verdicts[2..5],
        [["no dead transitions", "true"], ["one-at-a-time", "false"], ["both-busy", "true"]]
    );
}

#[test]
fn a_wrong_saved_property_stops_only_a_plain_check() {
    let folder = pipeline("AG stage2.buffer", "AG stage3.buffer");
    folder
        .run(&["check", "a.pnml"])
        .exits(2)
        .says("<properties of a.pnml>:1:19")
        .says("no place `stage3.buffer`");
    folder.run(&["check", "a.pnml", "EF done"]).exits(0);
}

#[test]
fn unfinished_pages_are_refused_with_their_position() {
    let folder = pipeline(r#"<connection port="out" to="done"/>"#, "");
    folder
        .run(&["states", "a.pnml"])
        .exits(2)
        .says("port `out` of instance `stage2` is not connected")
        .says("a.pnml:49:");
}
