use crate::harness::Folder;

/// Sixty switches: 2^60 markings, none of them dead.
fn switches() -> Folder {
    let switch = |at| format!("pl off{at} (1)\ntr up{at} off{at} -> on{at}\ntr down{at} on{at} -> off{at}\n");
    Folder::with(&[("n.net", &(0..60).map(switch).collect::<String>())])
}

#[test]
fn a_time_limit_gives_the_counts_so_far() {
    let json = switches()
        .run(&["states", "n.net", "--engine", "explicit", "--timeout", "0.05", "--json"])
        .exits(3)
        .json();
    assert_eq!((&json["complete"], &json["reason"]), (&false.into(), &"the time limit was reached".into()));
}

#[test]
fn a_limit_keeps_the_answers_that_were_found() {
    let arguments = [
        "check",
        "n.net",
        "EF on3 = 1",
        "bound(on1)",
        "--engine",
        "explicit",
        "--memory",
        "40M",
        "--timeout",
        "1",
    ];
    switches()
        .run(&arguments)
        .exits(3)
        .says("true     EF on3 = 1")
        .says("unknown  bound(on1)")
        .says("limit was reached");
}

#[test]
fn a_count_that_outgrows_62_bits_is_unknown() {
    let folder = Folder::with(&[("n.net", "pl fuel (3)\ntr t fuel -> p*4000000000000000000")]);
    folder.run(&["states", "n.net", "--engine", "explicit"]).exits(3).says("would hold more than");
}

#[test]
#[cfg(target_os = "linux")]
fn an_interrupt_gives_what_is_known() {
    use std::process::{Command, Stdio};
    let folder = switches();
    let mut command = folder.command(&["states", "n.net", "--engine", "explicit", "--timeout", "60"]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A second thread shows that the handler is in place.
    while std::fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().count() < 2 {
        std::thread::yield_now();
    }
    Command::new("sh").args(["-c", "kill -INT $0", &child.id().to_string()]).status().unwrap();
    crate::harness::Run::from(child.wait_with_output().unwrap()).exits(3).says("interrupted");
}
