//! `netfold maria`.

use crate::harness::{Folder, Run};

/// From 0 either round 1 and 2 for ever, or over 3 into the deadlock 4.
const FORK: &str =
    "typedef unsigned (0..5) n; place p (1) n: 0; bool at (n v) v subset place p; prop low: at (0);
    trans live in { p: 0; } out { p: 1; };
    trans turn in { p: v; } out { p: 3 - v; } gate v == 1 || v == 2 enabled v == 5;
    trans doom in { p: 0; } out { p: 3; } hide true;
    trans die in { p: 3; } out { p: 4; };
    deadlock true;";

fn script(folder: &Folder, script: &str) -> Run {
    folder.run(&["maria", "-wC", "needless", "--mode=m.pn", "-e", script, "-e", "exit"]).exits(0)
}

fn fork() -> Folder {
    Folder::with(&[("m.pn", FORK)])
}

#[test]
fn statements_give_the_lines_that_scripts_read() {
    for (statements, lines) in [
        (
            "breadth",
            "deadlock state @4\n\"m.pn\": 5 states (8 bytes), 1 error, 5 arcs\ndisabled enabledness sets:0\n",
        ),
        ("depth", "deadlock state @3\n"),
        ("succ; go @1; succ", "transition turn->@3\n<\n v:1\n>\n"),
        ("breadth; pred @4", "transition die<-@2\n"),
        ("succ; show @2", "@2:unprocessed state (\n p:\n  3\n)\n1 predecessor\n"),
        ("hide p; show", "@0:unprocessed state (\n)\n"),
        ("breadth; @3 place p; @3 at (2)", "p:\n 2\ntrue\n"),
        (
            "breadth; strong; terminal",
            "4 components, 2 terminal components\ndisabled enabledness sets:0\nnon-trivial terminal component",
        ),
        ("breadth; path at (4)", "shortest path from @0 to condition (3 nodes):\n"),
        ("breadth; path @4, !at (3)", "no path from @0 to @4\n"),
        (
            "breadth; trans in { p: x; } out { p: 5; }; succ @3; show @5",
            "@5:unprocessed state (\n p:\n  5\n)\ntransition turn->@1",
        ),
        ("[] !at (4)", ":1:counterexample path:\n"),
        ("breadth; eval @1 [] <> at (2)", ":1:property holds\n"),
        ("dump", "trans turn\n  in { p: v; }\n  out { p: is n (3 - v); }\n"),
        ("shwo; show @9; 6 * 7", "the graph only has 1 states\n42\n"),
    ] {
        script(&fork(), statements).says(lines);
    }
}

#[test]
fn files_are_written() {
    let folder = fork();
    script(
        &folder,
        "lsts \"out\"; log \"log\"; breadth; log; visual dumpgraph; visual dump; unfold \"lnet.lola\"",
    );
    assert!(folder.read("out").contains("State_cnt=5\nAction_cnt=4\nTransition_cnt=5"));
    assert!(folder.read("out-trans").contains("\n1 2 1 3 0;\n"));
    assert!(folder.read("log").starts_with("deadlock state @4"));
    assert!(folder.read("m-1.svg").contains("turn(v = 1)") && folder.read("m-2.svg").contains("3 - v"));
    assert!(folder.read("net.lola").contains("TRANSITION"));
}

#[test]
fn subnets_have_graphs_of_their_own() {
    let folder = Folder::with(&[("m.pn", crate::pn::WORKERS)]);
    let run = folder.run(&["maria", "-R", "-b", "m.pn", "-e", "subnet b; stats; exit"]).exits(0);
    run.says("\"m.pn\": 3 states (8 bytes), 5 arcs").says("\"m.pn\"/b: 3 states (8 bytes), 2 arcs");
}

#[test]
fn exit_statuses_are_marias() {
    let folder = Folder::with(&[("bad.pn", "place p;")]);
    folder.run(&["maria", "-b", "bad.pn"]).exits(0).says("bad.pn:1:8");
    folder.run(&["maria", "-t", "many"]).exits(1);
    folder.run(&["maria", "no-such-script"]).exits(4);
}

#[cfg(unix)]
#[test]
fn a_link_named_maria_reads_scripts_and_standard_input() {
    let folder = Folder::with(&[
        ("m.pn", FORK),
        ("script", "#!/usr/bin/maria\nmodel \"m.pn\";\n"),
        ("input", "trans in {\np: 0; }\r\n"),
    ]);
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_netfold"), folder.path("maria")).unwrap();
    let mut command = std::process::Command::new(folder.path("maria"));
    command
        .arg("script")
        .current_dir(folder.path(""))
        .stdin(std::fs::File::open(folder.path("input")).unwrap());
    Run::from(command.output().unwrap()).exits(0).says("@0$@0>error: transition `trans` fails");
}
