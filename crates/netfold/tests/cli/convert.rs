use crate::harness::Folder;

const NET: &str = "pl p (2)\ntr go p r?-1 -> q\ntr stop q*2 -> r";

#[test]
fn a_converted_net_has_the_same_states() {
    let folder = Folder::with(&[("n.net", NET)]);
    for name in ["out.pnml", "out.pn", "out.net"] {
        folder.run(&["convert", "n.net", "-o", name]).exits(0);
        assert_eq!(folder.run(&["states", name, "--json"]).json()["states"], "4", "{name}");
    }
}

#[test]
fn a_refusal_leaves_no_file() {
    let folder = Folder::with(&[("n.net", NET)]);
    folder.run(&["convert", "n.net", "-o", "n.lola"]).exits(2).says("inhibitor arc of transition `go`");
    assert!(!folder.path("n.lola").exists());
    folder.run(&["convert", "n.net", "-o", "n.net"]).exits(2).says("would replace the input");
    folder.run(&["convert", "n.net", "-o", "n.png"]).exits(2).says("--to");
}

#[test]
fn a_typed_net_is_expanded() {
    let folder = Folder::with(&[("n.pn", "place p bool: true; trans flip in { p: x; } out { p: !x; };")]);
    folder.run(&["convert", "n.pn", "--to", "pep"]).exits(0).says("\"p(false)\"");
    folder.run(&["states", "n.pn", "-o", "g.svg"]).exits(0);
    assert!(folder.read("g.svg").contains(">p: false<"));
}

#[test]
fn nets_graphs_and_traces_are_drawn() {
    let folder =
        Folder::with(&[("n.net", NET), ("run.trace", "go\ngo"), ("big.net", "pl p (3000) tr t p ->")]);
    folder.run(&["convert", "n.net", "-o", "net.tex", "--auto-layout"]).exits(0);
    assert!(folder.read("net.tex").contains("\\draw[inhibitor]"));
    folder.run(&["convert", "n.net", "--trace", "run.trace", "--to", "svg"]).exits(0).says(">q: 2<");
    folder.run(&["check", "n.net", "AG !deadlock", "--trace", "why.svg"]).exits(1);
    assert!(folder.read("why.svg").contains(">stop<"));
    folder.run(&["states", "big.net", "-o", "g.svg"]).exits(2).says("too large to draw");
}
