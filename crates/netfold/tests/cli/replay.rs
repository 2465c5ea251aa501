use crate::harness::{Folder, example};

#[test]
fn saved_traces_replay() {
    for name in ["philosophers.net", "producer.net"] {
        let folder = Folder::with(&[]);
        folder.run(&["check", &example(name), "--trace", "t.txt"]).exits(1);
        assert_eq!(folder.run(&["replay", &example(name), "t.txt", "--json"]).exits(0).json()["valid"], true);
    }
}

#[test]
fn awkward_names_survive_the_file() {
    let net = "pl p (1)\ntr {a \"b\" @ 1} p -> q\ntr {[loop]} q -> r\ntr {#é(x)} r ->";
    let folder = Folder::with(&[("n.net", net)]);
    folder.run(&["check", "n.net", "EF deadlock", "--trace", "t.txt"]).exits(0);
    folder.run(&["replay", "n.net", "t.txt"]).exits(0).says("3. #é(x)");
}

#[test]
fn format_1_and_typed_lists_are_read() {
    for text in [
        "[netfold trace 1]\n\n[run \"bounded\"]\n[pump]\nproduce\nsend\n",
        "\u{feff}# by hand\r\n\r\n  produce \r\n\"send\"",
    ] {
        Folder::with(&[("t", text)])
            .run(&["replay", &example("producer.net"), "t"])
            .exits(0)
            .says("buffer 0 → 1");
    }
}

#[test]
fn a_wrong_trace_is_told_from_a_wrong_file() {
    for (text, status, message) in [
        ("produce\nreceive", 1, "step 2 cannot fire: place `buffer` holds too few tokens"),
        ("produce\n[dead]", 1, "is not dead"),
        ("[loop]\nproduce\nsend", 1, "does not lead back"),
        ("[pump]\nproduce\nsend\nreceive\nconsume", 1, "do not add tokens"),
        ("produce\n sned", 2, "t:2:2"),
        ("produce send", 2, "one step"),
        ("[netfold trace 2]", 2, "newer netfold"),
        ("", 2, "holds no run"),
    ] {
        Folder::with(&[("t", text)])
            .run(&["replay", &example("producer.net"), "t"])
            .exits(status)
            .says(message);
    }
}

#[test]
fn a_binding_can_be_left_out_where_there_is_one() {
    for (text, status, message) in [
        ("take_left(s = 2)\ntake_right", 0, "2. take_right(s = 2)"),
        ("take_left", 2, "4 bindings; write one, such as `(s = 1)`"),
        ("take_left(s = 9)", 1, "`take_left` has no such binding here"),
        ("take_left(s = 1", 2, "not closed"),
    ] {
        let run = Folder::with(&[("t", text)]).run(&["replay", &example("philosophers.pn"), "t"]);
        run.exits(status).says(message);
    }
}
