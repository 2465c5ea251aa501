use crate::harness::{Folder, example};

fn counts(net: &str) -> [String; 3] {
    let json = Folder::with(&[("n.net", net)]).run(&["states", "n.net", "--json"]).exits(0).json();
    ["states", "edges", "dead_states"].map(|key| json[key].as_str().unwrap().to_owned())
}

#[test]
fn odd_nets_are_ordinary_input() {
    assert_eq!(counts("net empty"), ["1", "0", "1"]);
    assert_eq!(counts("pl alone (3)"), ["1", "0", "1"]);
    assert_eq!(counts("tr alone ->"), ["1", "1", "0"]);
    assert_eq!(counts("pl p (5)\ntr twice p p -> q"), ["3", "2", "1"]);
    assert_eq!(counts("pl p (4000000000000000000)\ntr t p*1000000000000000000 -> q"), ["5", "4", "1"]);
}

#[test]
fn an_unbounded_net_is_an_answer() {
    let json = Folder::with(&[]).run(&["states", &example("producer.net"), "--json"]).exits(0).json();
    assert_eq!(json["states"], "unbounded");
    assert_eq!(json["trace"].as_array().unwrap().len(), 2);
}

#[test]
fn the_graph_is_written_as_aldebaran_and_dot() {
    let folder = Folder::with(&[("n.net", "pl p (1)\ntr {a\"b} p -> q\ntr back q -> p")]);
    folder.run(&["states", "n.net", "--engine", "explicit", "-o", "g.aut"]).exits(0);
    assert_eq!(folder.read("g.aut"), "des (0, 2, 2)\n(0, \"a\\\"b\", 1)\n(1, \"back\", 0)\n");
    folder.run(&["states", "n.net", "-o", "g.dot"]).exits(0);
    assert!(folder.read("g.dot").contains(r#"0 -> 1 [label="a\"b"]"#));
}

#[test]
fn several_threads_number_the_written_states_without_gaps() {
    let net: String = (0..15).map(|at| format!("pl p{at} (1)\ntr t{at} p{at} ->\n")).collect();
    let folder = Folder::with(&[("n.net", &net)]);
    folder.run(&["states", "n.net", "--threads", "4", "-o", "g.aut"]).exits(0);
    let text = folder.read("g.aut");
    let target = |line: &str| line.rsplit(' ').next().unwrap().trim_end_matches(')').parse().unwrap();
    let targets: std::collections::BTreeSet<u32> = text.lines().skip(1).map(target).collect();
    assert!(text.starts_with("des (0, 245760, 32768)") && targets.into_iter().eq(1..32768));
}

#[test]
fn an_incomplete_graph_leaves_the_old_file() {
    let folder = Folder::with(&[("g.aut", "old")]);
    folder.run(&["states", &example("producer.net"), "-o", "g.aut"]).exits(0).says("was not written");
    assert_eq!(folder.read("g.aut"), "old");
}
