//! Nets that create threads.

use crate::harness::{Folder, example};

fn model(name: &str) -> String {
    example(&format!("threads/{name}.pn"))
}

/// States, edges, firings and dead states.
fn counts(name: &str, options: &str) -> [u64; 4] {
    let path = model(name);
    let arguments = Vec::from_iter(["states", &path, "--json"].into_iter().chain(options.split_whitespace()));
    let json = Folder::with(&[]).run(&arguments).exits(0).json();
    ["states", "edges", "firings", "dead_states"].map(|key| json[key].as_str().unwrap().parse().unwrap())
}

#[test]
fn the_server_is_counted_up_to_renaming() {
    for (k, m, [states, edges, firings], with_all) in [
        (1, 1, [7, 7, 7], Some([7, 7, 7, 0])),
        (1, 2, [22, 37, 42], Some([62, 122, 122, 0])),
        (2, 1, [22, 37, 43], Some([37, 73, 73, 0])),
        (1, 3, [57, 127, 162], Some([612, 1810, 1822, 0])),
        (3, 1, [57, 127, 169], Some([217, 649, 649, 0])),
        (2, 2, [232, 757, 903], Some([3722, 14763, 14763, 0])),
        (2, 3, [1597, 7057, 9178], None),
        (3, 2, [1772, 8317, 10374], None),
        (4, 2, [10627, 63757, 82985], None),
        (3, 3, [30857, 201097, 266134], None),
    ] {
        let size = format!("-D K={k} -D M={m}");
        assert_eq!(counts("server", &size), [states, edges, firings, 0], "{size}");
        if let Some(expected) = with_all {
            assert_eq!(counts("server", &format!("{size} --thread-ids all")), expected, "{size}");
        }
    }
    assert_eq!(counts("server", "-D K=1 -D M=12")[0], 6189);
}

#[test]
fn no_shortcut_is_taken() {
    for (name, size, reduced, unreduced) in [
        ("gap", "", [9, 8, 8, 2], Some(9)),
        ("kin", "", [6, 5, 5, 2], Some(6)),
        ("relay", "", [4, 5, 5, 0], None),
        ("rings", "-D N=4", [6, 11, 61, 0], Some(25)),
        ("rings", "-D N=6", [12, 35, 331, 0], Some(721)),
    ] {
        assert_eq!(counts(name, size), reduced, "{name}");
        if let Some(states) = unreduced {
            assert_eq!(counts(name, &format!("{size} --thread-ids exact"))[0], states, "{name}");
        }
    }
    assert_eq!(counts("rings", "-D N=12")[0], 78);
}

#[test]
fn twins_cost_no_branching() {
    let text = "typedef unsigned (1..40) n_t; typedef struct { pid self; pid boss; } w_t;
        place start control pid: main; place idle control w_t; place busy control w_t;
        trans init in { start: p; } out { idle: n_t i: {spawn(p), p}; };
        trans work in { idle: w; } out { busy: w; };";
    assert_eq!(
        Folder::with(&[("m.pn", text)]).run(&["states", "m.pn", "--json"]).exits(0).json()["states"],
        "42"
    );
}

#[test]
fn traces_are_real_runs_whose_loops_close_up_to_renaming() {
    let (folder, server) = (Folder::with(&[]), model("server"));
    for property in ["F G (h1 == 0)", "AF deadlock"] {
        folder.run(&["check", &server, property, "--trace", "run"]).exits(1).says("init(p = 1,");
        folder.run(&["replay", &server, "run"]).exits(0).says("up to renaming");
        folder.run(&["replay", &server, "run", "--thread-ids", "exact"]).exits(1).says("does not lead back");
    }
    folder.run(&["check", &server, "EF f2 == 4", "--trace", "run"]).exits(0).says("1.2.2.1");
    folder.run(&["convert", &server, "--trace", "run", "--marking", "--to", "dot"]).exits(0).says("parent");
    folder.run(&["check", &server, "AG !deadlock", "G F enabled(wait)", "AG EF h1 == 4"]).exits(0);
    folder.run(&["check", &server]).exits(0);
    folder.run(&["simulate", &server, "--steps", "200", "--trace", "walk"]).exits(0);
    folder.run(&["replay", &server, "walk"]).exits(0);
    folder.run(&["states", &server, "-o", "graph.aut"]).exits(0);
    assert!(folder.read("graph.aut").starts_with("des (0, 757, 232)\n(0, \"init\", 1)"));
}

#[test]
fn a_property_adds_its_relations_and_names_no_thread() {
    let (folder, server) = (Folder::with(&[]), model("server"));
    let adjacent =
        "EF cardinality (subset a { place h1 } (cardinality (subset b { place h4 } prev(a, b)) > 0)) > 0";
    folder.run(&["check", &server, adjacent]).exits(0);
    folder.run(&["check", &server, "EF (place start equals main)"]).exits(2).says("one particular thread");
}

#[test]
fn a_broken_rule_is_named_with_its_position() {
    let places = "place a control pid: main; place b control pid; place d pid; place n unsigned;\n";
    for (clauses, rule) in [
        ("in { d: p; } out { d: p; }", 1),
        ("in { a: p; b: p; }", 1),
        ("in { a: p; } out { a: p; d: q; }", 1),
        ("in { a: p; } out { a: p; b: p; }", 2),
        ("in { a: p; d: q; } out { b: spawn(q); }", 3),
        ("in { a: p; } out { d: spawn(p); }", 3),
        ("in { a: p; d: q; } out { b: q; }", 3),
        ("in { a: p; } out { d: 1; }", 4),
        ("in { a: p; b: q; } gate p < q", 5),
        ("in { a: p; } out { n: p + 1; }", 5),
    ] {
        let folder = Folder::with(&[("m.pn", &format!("{places}trans t {clauses};"))]);
        folder.run(&["states", "m.pn"]).exits(2).says("m.pn:2:").says(&format!("thread rule {rule}"));
    }
}

#[test]
fn the_words_are_free_in_other_models() {
    let text = "typedef unsigned (0..2) pid; typedef pid control; pid spawn(pid main) +main; bool parent(pid a, pid b) a < b;
        place prev control: 0; trans elder in { prev: main; } out { prev: spawn(main); } gate parent(main, 2);";
    assert_eq!(
        Folder::with(&[("m.pn", text)]).run(&["states", "m.pn", "--json"]).exits(0).json()["states"],
        "3"
    );
}

#[test]
fn growth_gets_a_hint_and_other_engines_decline() {
    let text = "place a control pid: main; place busy control pid; trans t in { a: p; } out { a: p; busy: spawn(p); };";
    let (folder, server) = (Folder::with(&[("m.pn", text)]), model("server"));
    folder.run(&["states", "m.pn"]).exits(3).says("`busy` has grown");
    for engine in ["unfolding", "symbolic"] {
        folder.run(&["check", &server, "EF deadlock", "--engine", engine]).exits(3).says("thread ids");
    }
    for command in ["unfold", "analyze"] {
        assert_ne!(folder.run(&[command, &server]).says("thread ids").status, 0);
    }
}
