//! What the binary brings along: examples, completions and manual pages.

use crate::harness::{Folder, example};

#[test]
fn commands_open_the_shipped_examples() {
    let folder = Folder::with(&[("run", "take_left1\n")]);
    folder.run(&["examples"]).exits(0).says("philosophers.net");
    folder.run(&["check", "example:philosophers.net"]).exits(1).says("reaches a dead marking");
    folder.run(&["replay", "example:philosophers.net", "run"]).exits(0);
    folder.run(&["check", "example:c-element.net", "--properties", "example:c-element.props"]).says("true");
    folder.run(&["runs", "example:two-threads.prog"]).exits(0);
    folder.run(&["maria", "-b", "example:money.pn"]).exits(0).says("states");
    folder.run(&["states", "example:threads/server.pn"]).exits(0);
    folder.run(&["states", "example:mutex.nt"]).exits(2).says("did you mean `example:mutex.net`?");
}

#[test]
fn examples_are_written_out_and_replace_nothing() {
    let folder = Folder::with(&[("mutex.net", "mine")]);
    let told = folder.run(&["examples", ".", "--json"]).exits(0).json();
    assert_eq!((told["kept"].as_array().unwrap().len(), folder.read("mutex.net")), (1, "mine".into()));
    for name in ["threads/kin.pn", "c-element.props", "dining.pnml"] {
        assert_eq!(folder.read(name), std::fs::read_to_string(example(name)).unwrap());
    }
    folder.run(&["examples", "."]).exits(0).says("wrote 0 files");
    folder.run(&["examples", "mutex.net"]).exits(2).says("cannot write");
}

#[test]
fn completions_and_manual_pages_know_the_options() {
    let folder = Folder::with(&[]);
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        folder.run(&["completions", shell]).exits(0).says("weakly-fair");
    }
    folder.run(&["manual"]).exits(0).says(".TH netfold 1");
    folder.run(&["manual", "man1"]).exits(0);
    assert!(folder.read("man1/netfold-check.1").contains("weakly\\-fair"));
}
