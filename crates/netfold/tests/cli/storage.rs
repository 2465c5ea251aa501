//! Searches past the memory, checkpoints, stored graphs and lossy storage.

use std::process::Stdio;

use crate::harness::Folder;

/// Independent switches: 2^count markings, with `count` edges each.
fn switches(count: usize) -> Folder {
    let switch = |at| format!("pl off{at} (1)\ntr up{at} off{at} -> on{at}\ntr down{at} on{at} -> off{at}\n");
    Folder::with(&[("n.net", &(0..count).map(switch).collect::<String>())])
}

/// A place that outgrows its packing, an error at the far end, and a nested type that `-D` changes.
const TYPED: &str = "int N = 9; typedef unsigned (0..N) n; typedef struct { n a; } s;
    place p s: { 0 }; place seen n;
    trans up in { p: { v }; } out { p: { v + 1 }; seen: v; };
    trans forget in { seen: v; } gate v < 3;";

fn names(folder: &Folder, inner: &str) -> Vec<String> {
    let entries = std::fs::read_dir(folder.path(inner)).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn a_search_goes_on_past_the_memory_and_leaves_nothing() {
    let folder = switches(21);
    let limits = ["--engine", "explicit", "--memory", "32M", "--threads", "2", "--spill-dir", "."];
    let json = folder.run(&[&["states", "n.net", "--json"], &limits[..]].concat()).exits(0).json();
    assert_eq!((&json["states"], &json["edges"]), (&"2097152".into(), &"44040192".into()));
    assert!(json["disk_bytes"].as_u64() > Some(1 << 21));
    let sum = Vec::from_iter((0..21).map(|at| format!("on{at}"))).join(" + ");
    let bound = format!("bound({sum})");
    let json = folder.run(&[&["check", "n.net", &bound, "--json"], &limits[..]].concat()).exits(0).json();
    assert_eq!(
        (&json["results"][0]["value"], json["results"][0]["trace"].as_array().unwrap().len()),
        (&21.into(), 21)
    );
    assert_eq!(names(&folder, ""), ["n.net"]);
}

#[test]
#[cfg(target_os = "linux")]
fn the_resident_size_stays_under_the_limit() {
    let folder = switches(21);
    let mut command = folder.command(&[
        "states",
        "n.net",
        "--engine",
        "explicit",
        "--memory",
        "32M",
        "--threads",
        "2",
        "--spill-dir",
        ".",
    ]);
    let (mut child, mut peak) = (command.stdout(Stdio::null()).spawn().unwrap(), 0);
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kilobytes = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
        peak = kilobytes.unwrap_or(peak);
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    assert!(child.wait().unwrap().success() && (1..=32 << 10).contains(&peak), "{peak} kB");
}

#[test]
fn the_disk_is_bounded_and_an_unbounded_net_stays_off_it() {
    let (folder, limits) =
        (switches(40), ["--engine", "explicit", "--memory", "32M", "--threads", "2", "--spill-dir"]);
    let states = |more: &[&str]| folder.run(&[&["states", "n.net"], &limits[..], more].concat());
    states(&[".", "--disk", "100K"]).exits(3).says("the disk limit of 102400 bytes was reached");
    states(&[".", "--disk", "0"]).exits(3).says("the memory limit was reached");
    states(&["nowhere"]).exits(2).says("cannot write nowhere");
    let folder = Folder::with(&[("n.net", "pl p (1)\ntr s p -> p a\ntr t p -> p b\ntr u p -> p c")]);
    let arguments =
        [&["check", "n.net", "AG p = 1", "--no-stubborn-sets", "--disk", "1K"], &limits[..], &["."]].concat();
    folder.run(&arguments).exits(3).says("the memory limit was reached");
    folder.run(&["states", "n.net", "--checkpoint", "saved"]).exits(0).says("unbounded");
}

#[test]
fn twenty_kills_change_no_count() {
    let (folder, mut random) = (switches(18), fastrand::Rng::with_seed(1));
    let arguments = ["states", "n.net", "--checkpoint", "saved", "--checkpoint-every", "0"];
    let written = || std::fs::metadata(folder.path("saved/search.levels-0")).map_or(0, |file| file.len());
    for round in 0..20 {
        // The journal's length picks the moment, so that kills fall all over the search on any machine.
        let due = round * 13_000 + random.u64(..13_000);
        let mut child = folder.command(&arguments).stdout(Stdio::null()).spawn().unwrap();
        let at_start = written();
        while child.try_wait().unwrap().is_none() && (written() < due || written() == at_start) {
            std::thread::sleep(std::time::Duration::from_micros(random.u64(..300)));
        }
        child.kill().unwrap();
        assert!(child.wait().unwrap().code().is_none_or(|status| status == 0));
    }
    folder.run(&arguments).exits(0).says("262,144 states, 4,718,592 edges, 0 dead states");
    assert_eq!(names(&folder, "saved").len(), 3);
}

#[test]
fn a_checkpoint_keeps_findings_and_answers_questions_about_its_own_model() {
    let folder =
        Folder::with(&[("m.pn", TYPED), ("timed.net", "pl p (1)\ntr t [1,2] p -> q\ntr u [3,4] p -> q")]);
    let saved = |arguments: &[&str]| folder.run(&[arguments, &["--checkpoint", "saved"]].concat());
    let plain = folder.run(&["states", "m.pn", "--engine", "explicit", "--json"]).exits(1).json();
    for _ in 0..2 {
        let json = saved(&["states", "m.pn", "--json"]).exits(1).json();
        for key in ["states", "edges", "dead_states", "errors"] {
            assert_eq!(json[key], plain[key]);
        }
    }
    saved(&["check", "m.pn", "bound(seen)", "AG EF deadlock"])
        .exits(1)
        .says("9        bound(seen)")
        .says("single markings");
    saved(&["states", "m.pn", "-D", "N=8"]).exits(2).says("belongs to another model");
    saved(&["check", "m.pn", "--engine", "symbolic"]).exits(2).says("only the explicit engine");
    saved(&["states", "m.pn", "--disk", "0"]).exits(2).says("`--disk 0` forbids");
    saved(&["states", "timed.net"]).exits(2).says("--untimed");
}

#[test]
fn lossy_storage_refutes_and_never_proves() {
    let folder = switches(8);
    for kind in ["hash", "bitstate"] {
        let json = folder.run(&["states", "n.net", "--lossy", kind, "--json"]).exits(3).json();
        assert_eq!((&json["states"], &json["complete"]), (&"256".into(), &false.into()));
        assert!(json["miss_chance"].as_f64().is_some_and(|chance| chance > 0.0 && chance < 1e-3));
        let run =
            folder.run(&["check", "n.net", "AG on1 + on2 <= 1", "AG on1 <= 1", "--lossy", kind]).exits(1);
        run.says("false    AG on1 + on2 <= 1")
            .says("up2")
            .says("unknown  AG on1 <= 1")
            .says("chance that it missed");
    }
    let folder = Folder::with(&[("m.pn", "place p bool: true; trans t in { p: x; } out { p: !x; };")]);
    for option in ["-M", "-P"] {
        let run = folder
            .run(&["maria", option, "m.pn", "-e", "breadth; [] cardinality place p == 1; exit"])
            .exits(0);
        assert!(!run.says("chance that it missed").says("2 states").err.contains("holds"));
    }
}

#[test]
fn a_reopened_graph_answers_as_the_first_did() {
    let queries = "stats; show @3; pred @3; succ @2; path @3; strong; breadth; exit";
    for (model, options, growth) in [
        (TYPED, &["-DN=7"][..], "succ; succ @1; succ @2"),
        (TYPED, &[], "depth; trans out { seen: 8; }"),
        (crate::pn::WORKERS, &["-R"], "breadth"),
    ] {
        let folder = Folder::with(&[("m.pn", model)]);
        let maria = |arguments: &[&str]| folder.run(&[&["maria"], arguments].concat()).exits(0).err;
        let direct = maria(&[options, &["-m", "m.pn", "-e", growth, "-e", queries]].concat());
        std::fs::remove_file(folder.path("m.rgn")).unwrap();
        let earlier = maria(&[options, &["-m", "m.pn", "-e", growth, "-e", "exit"]].concat());
        assert_eq!(earlier + &maria(&["-g", "m", "-e", queries]), direct);
    }
}

#[test]
fn a_graph_that_cannot_be_trusted_is_refused() {
    let folder = Folder::with(&[("m.pn", TYPED)]);
    let maria = |option, name| folder.run(&["maria", option, name, "-e", "stats; exit"]).exits(0);
    maria("-g", "m").says("there is no graph m.rgn");
    maria("-b", "m.pn");
    std::fs::write(folder.path("m.pn"), TYPED.replace("9", "8")).unwrap();
    maria("-g", "m").says("m.pn has changed").says("no model has been loaded");
    let stored = std::fs::read(folder.path("m.rgn")).unwrap();
    std::fs::write(folder.path("m.rgn"), &stored[..stored.len() - 1]).unwrap();
    maria("-g", "m").says("damaged or cut short");
    std::fs::write(folder.path("m.rgn"), "my thesis").unwrap();
    maria("-b", "m.pn").says("the graph is not stored");
    assert_eq!(folder.read("m.rgn"), "my thesis");
}

const COUNTER: &str =
    "typedef unsigned (0..99) n; place p n: 0; trans up in { p: x; } out { p: x + 1; } gate x < 3;";

#[test]
fn a_graph_is_tied_to_its_enabledness_sets() {
    let folder = Folder::with(&[]);
    let write = |end: &str| std::fs::write(folder.path("m.pn"), format!("{COUNTER} {end}")).unwrap();
    for changed in ["enabled trans up: x == 1;", ""] {
        write("enabled trans up: x == 7;");
        folder.run(&["maria", "-b", "m.pn", "-e", "exit"]).exits(0);
        write(changed);
        folder.run(&["maria", "-g", "m", "-e", "breadth; exit"]).exits(0).says("m.pn has changed");
    }
}

#[test]
fn stored_work_is_never_lost_silently() {
    let folder = Folder::with(&[("m.pn", COUNTER), ("m.txt", &COUNTER.replace("< 3", "< 5"))]);
    let maria = |option, name, script| folder.run(&["maria", option, name, "-e", script]).exits(0);
    maria("-b", "m.pn", "exit");
    for (option, name) in [("-m", "m.pn"), ("-m", "m.txt"), ("-d", "m.pn")] {
        assert!(!maria(option, name, "exit").err.contains("warning"));
    }
    maria("-m", "m.pn", "succ; exit").says("this graph is not stored");
    maria("-g", "m", "stats; exit").says("4 states");
    maria("-b", "m.txt", "exit").says("is now m.1.rgn");
    maria("-g", "m.1", "stats; exit").says("4 states");
    maria("-g", "m", "stats; exit").says("6 states");
    std::fs::write(folder.path("m.txt"), COUNTER.replace("< 3", "< 1")).unwrap();
    maria("-b", "m.txt", "exit").says("its earlier graph in m.rgn is replaced");
    maria("-g", "m", "stats; exit").says("2 states");
}

#[test]
fn an_unbounded_net_is_searched_with_the_storage_that_was_asked_for() {
    let folder = Folder::with(&[("n.net", "pl p (1)\ntr s p -> p a\ntr t p -> p b\ntr u p -> p c")]);
    for storage in [["--lossy", "bitstate"], ["--checkpoint", "saved"]] {
        let check = [
            "check",
            "n.net",
            "AG a + b + c != 900",
            "bound(a)",
            "--no-stubborn-sets",
            "--disk",
            "1K",
            "--memory",
            "40M",
        ];
        let json = folder.run(&[&check[..], &storage, &["--json"]].concat()).json();
        assert!(json["results"][0]["reason"].as_str().unwrap().starts_with("the disk limit of 1024 bytes"));
        assert!(json["results"][1]["trace"].is_array());
    }
}

#[test]
fn states_advises_only_options_that_it_has() {
    let folder = Folder::with(&[
        ("m.pn", &COUNTER.replace(" gate x < 3", "")),
        ("n.net", "pl p (99)\ntr t p -> q\ntr u q*99 -> p*99 r"),
    ]);
    for model in ["m.pn", "n.net"] {
        folder.run(&["states", model, "--engine", "explicit"]).says("more steps; --json shows them all");
    }
}

/// These files are as users have them. If they no longer open, the format needs a new version.
#[test]
fn the_samples_of_each_format_version_open() {
    let folder = Folder::with(&[]);
    for entry in
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/version-1")).unwrap().flatten()
    {
        std::fs::copy(entry.path(), folder.path("").join(entry.file_name())).unwrap();
    }
    folder.run(&["states", "dials.net", "--checkpoint", "."]).exits(0).says("1,331 states, 7,260 edges");
    folder
        .run(&["maria", "-g", "steps", "-e", "stats; show @9; exit"])
        .says("10 states (8 bytes), 9 arcs")
        .says("8\n)");
}
