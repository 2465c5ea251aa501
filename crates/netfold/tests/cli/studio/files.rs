//! Opening, saving and recovering.

use serde_json::{Value, json};

use super::{Studio, command, pn, workspace};
use crate::harness::example;

const LAMP: &str = "# A lamp.\npl off (1)\ntr press off -> on\n";

fn open(studio: &Studio, path: &str) -> Value {
    studio.call("open", json!({ "path": path }))
}

#[test]
fn a_saved_hierarchy_opens_again_and_the_command_line_counts_it() {
    let folder = workspace(&[]);
    let studio = Studio::start(&folder);
    let mut document = studio.example("pipeline.pnml");
    document["pages"][0]["places"][0]["tokens"] = 1.into();
    let saved = studio.call("save", json!({ "path": "a.pnml", "document": document }));
    let opened = open(&studio, "a.pnml");
    assert_eq!(
        [&opened["document"], &opened["stamp"], &opened["isImported"]],
        [&document, &saved["stamp"], &false.into()]
    );
    assert_eq!(folder.run(&["states", "work/a.pnml", "--json"]).exits(0).json()["states"], "5");

    document["pages"][0]["instances"][1]["connections"] = json!({ "in": "between" });
    studio.call("save", json!({ "path": "a.pnml", "document": document, "stamp": saved["stamp"] }));
    assert_eq!(open(&studio, "a.pnml")["document"], document);
    let compiled = studio.call("compile", json!({ "document": document }));
    assert_eq!((compiled.get("model"), &compiled["diagnostics"][0]["node"]), (None, &"stage2".into()));
}

#[test]
fn a_file_that_changed_on_disk_needs_a_yes_and_is_kept() {
    let folder = workspace(&[("a.pn", "place p bool;\n")]);
    let studio = Studio::start(&folder);
    let stamp = open(&studio, "a.pn")["stamp"].take();
    std::fs::write(folder.path("work/a.pn"), "place theirs bool;\n").unwrap();
    let mut request = json!({ "path": "a.pn", "document": pn("place ours bool;\n") });
    assert_eq!(studio.refusal("save", request.clone()), "conflict");
    request["stamp"] = stamp;
    assert_eq!(studio.refusal("save", request.clone()), "conflict");
    assert_eq!(folder.read("work/a.pn"), "place theirs bool;\n");
    request["overwrite"] = true.into();
    assert_eq!(studio.call("save", request)["backup"], "a.pn.bak");
    assert_eq!(
        [folder.read("work/a.pn"), folder.read("work/a.pn.bak")],
        ["place ours bool;\n", "place theirs bool;\n"]
    );
}

#[test]
fn an_imported_file_is_never_overwritten() {
    let foreign = r#"<pnml><net id="n"><place id="p"><toolspecific tool="other">kept</toolspecific></place></net></pnml>"#;
    let commented =
        std::fs::read_to_string(example("pipeline.pnml")).unwrap().replace("</net>", "<!-- mine --></net>");
    let files = [("lamp.net", LAMP), ("foreign.pnml", foreign), ("commented.pnml", &commented)];
    let folder = workspace(&files);
    std::fs::write(folder.path("work/latin.pn"), b"// caf\xe9\nplace p bool;").unwrap();
    let studio = Studio::start(&folder);
    for (path, other, kind) in [
        ("lamp.net", "lamp.pnml", "input"),
        ("foreign.pnml", "foreign-2.pnml", "imported"),
        ("commented.pnml", "commented-2.pnml", "imported"),
        ("latin.pn", "latin-2.pn", "imported"),
    ] {
        let mut opened = open(&studio, path);
        assert_eq!([&opened["isImported"], &opened["saveAs"]], [&json!(true), &other.into()]);
        opened["document"]["text"] = "place q bool;".into();
        for stamp in [&opened["stamp"], &Value::Null] {
            let request =
                json!({ "path": path, "document": opened["document"], "stamp": stamp, "overwrite": true });
            assert_eq!(studio.refusal("save", request), kind);
        }
        studio.call("save", json!({ "path": other, "document": opened["document"] }));
    }
    files.iter().for_each(|(name, text)| assert_eq!(folder.read(&format!("work/{name}")), *text));
}

#[test]
fn a_text_keeps_its_line_ends_and_has_its_properties_beside_it() {
    let folder = workspace(&[("a.pn", "place p bool;\r\n")]);
    let studio = Studio::start(&folder);
    let (stamp, mut document) = (open(&studio, "a.pn")["stamp"].take(), pn("place p bool;\nplace q bool;\n"));
    document["properties"] = "EF deadlock\n".into();
    let saved = studio.call("save", json!({ "path": "a.pn", "document": document, "stamp": stamp }));
    assert_eq!(folder.read("work/a.pn"), "place p bool;\r\nplace q bool;\r\n");
    let opened = open(&studio, "a.pn");
    assert_eq!(
        [&opened["document"]["properties"], &opened["stamp"]],
        [&document["properties"], &saved["stamp"]]
    );
    folder.run(&["check", "work/a.pn", "--properties", "work/a.pn.props"]).exits(0);
}

#[test]
fn drafts_outlive_a_killed_server_and_stay_with_their_folder() {
    let folder = workspace(&[]);
    let first = Studio::start(&folder);
    let coloured = std::fs::read_to_string(example("dining.pnml")).unwrap();
    let uploaded: Value = first.post("upload?name=dining.pnml", &coloured).body.parse().unwrap();
    first.call(
        "keep-draft",
        json!({ "id": "one", "name": "a.pn", "path": "a.pn", "document": pn("place p") }),
    );
    first.call("keep-draft", json!({ "id": "two", "name": "dining.pnml", "document": uploaded["document"] }));
    drop(first);

    let elsewhere = Studio::launch(&mut command(&folder, &["state", "--no-open"]));
    assert_eq!(elsewhere.call("drafts", json!({})), json!([]));
    assert_eq!(elsewhere.refusal("draft", json!({ "id": "one" })), "forbidden");

    let second = Studio::start(&folder);
    let [one, two] = ["one", "two"].map(|id| second.call("draft", json!({ "id": id })));
    assert_eq!([&one["document"], &one["path"]], [&pn("place p"), &"a.pn".into()]);
    assert_eq!(second.job("states", json!({ "model": second.model(&two["document"]) }))["states"], "34");
    second.call("drop-draft", json!({ "id": "two" }));
    let left = second.call("drafts", json!({}));
    assert_eq!((&left[0]["id"], left.get(1)), (&"one".into(), None));
}

#[test]
fn the_named_model_and_its_folder_are_offered() {
    let folder = workspace(&[("lamp.net", LAMP), ("notes.txt", ""), (".hidden.net", LAMP)]);
    std::fs::create_dir(folder.path("work/sub")).unwrap();
    let studio = Studio::launch(&mut command(&folder, &["work/lamp.net", "--no-open"]));
    assert_eq!(studio.call("session", json!({}))["path"], "lamp.net");
    let listed = studio.call("list", json!({ "path": "" }));
    assert!(listed.as_array().unwrap().iter().map(|entry| &entry["path"]).eq(["sub", "lamp.net"].iter()));
    folder.run(&["studio", "missing.net", "--no-open"]).exits(2).says("cannot open missing.net");
}

#[test]
fn a_write_protected_file_is_not_replaced() {
    for protected in ["work/a.pn", "work/a.pn.props"] {
        let folder = workspace(&[("a.pn", "place p bool;"), ("a.pn.props", "EF deadlock")]);
        let mut permissions = folder.path(protected).metadata().unwrap().permissions();
        permissions.set_readonly(true);
        std::fs::set_permissions(folder.path(protected), permissions).unwrap();
        let studio = Studio::start(&folder);
        let stamp = open(&studio, "a.pn")["stamp"].take();
        let request =
            json!({ "path": "a.pn", "document": pn("place q bool;"), "stamp": stamp, "overwrite": true });
        assert_eq!(studio.refusal("save", request), "forbidden");
        assert_eq!(
            [folder.read("work/a.pn"), folder.read("work/a.pn.props")],
            ["place p bool;", "EF deadlock"]
        );
    }
}

#[test]
fn a_model_starts_from_the_properties_beside_it_until_it_has_its_own() {
    let folder = workspace(&[("a.net", LAMP), ("a.pn", "place p bool;"), ("a.props", "EF deadlock\n")]);
    let studio = Studio::start(&folder);
    for (path, saved) in [("a.net", "a.pnml"), ("a.pn", "a.pn")] {
        let mut opened = open(&studio, path);
        assert_eq!(opened["document"]["properties"], "EF deadlock\n");
        opened["document"]["properties"] = "".into();
        studio
            .call("save", json!({ "path": saved, "document": opened["document"], "stamp": opened["stamp"] }));
        assert_eq!(open(&studio, saved)["document"]["properties"], "");
    }
    assert_eq!(folder.read("work/a.props"), "EF deadlock\n");
}

#[test]
fn a_draft_is_kept_by_a_server_that_has_not_seen_its_model() {
    let coloured = std::fs::read_to_string(example("dining.pnml")).unwrap();
    let folder = workspace(&[("a.pnml", &format!("{coloured}\n"))]);
    let first = Studio::start(&folder);
    let uploaded: Value = first.post("upload?name=b.pnml", &format!("{coloured}\n\n")).body.parse().unwrap();
    let documents = [
        open(&first, "a.pnml")["document"].take(),
        first.example("dining.pnml"),
        uploaded["document"].clone(),
    ];
    drop(first);

    let second = Studio::start(&folder);
    for (document, is_lost) in documents.into_iter().zip([false, false, true]) {
        second.call(
            "keep-draft",
            json!({ "id": "one", "name": "a.pnml", "path": "a.pnml", "document": document }),
        );
        let draft = second.call("draft", json!({ "id": "one" }));
        assert_eq!([&draft["document"], &draft["lacksModel"]], [&document, &is_lost.into()]);
    }
}
