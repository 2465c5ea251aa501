//! Compiling, playing and analysing.

use serde_json::{Value, json};

use super::{Studio, pn, workspace};
use crate::harness::example;

#[test]
fn every_example_opens_without_a_complaint_and_is_drawn() {
    let folder = workspace(&[]);
    let studio = Studio::start(&folder);
    for listed in studio.call("session", json!({}))["examples"].as_array().unwrap() {
        let document = studio.example(listed["name"].as_str().unwrap());
        let compiled = studio.call("compile", json!({ "document": document }));
        let linted =
            studio.call("lint", json!({ "model": compiled["model"], "properties": document["properties"] }));
        assert_eq!([&compiled["diagnostics"], &linted["diagnostics"]], [&json!([]); 2], "{listed}");
        assert!(compiled["transitions"][0]["sites"][0]["id"].is_string(), "{listed}");
    }
}

#[test]
fn a_deadlock_is_found_and_replayed() {
    let folder = workspace(&[]);
    let studio = Studio::start(&folder);
    for name in ["philosophers.net", "dining.pnml"] {
        let model = studio.model(&studio.example(name));
        let events: Vec<_> =
            studio.watch("check", json!({ "model": model, "properties": "# none\n" })).collect();
        let result = &events.last().unwrap()["done"]["results"][0];
        assert!(events.iter().any(|event| event["start"][0] == "no deadlock"));
        assert!(events.iter().any(|event| event["index"] == 0 && event["answer"]["verdict"] == "false"));
        let played = studio.call("replay", json!({ "model": model, "file": result["file"] }));
        assert_eq!(played, studio.call("replay", json!({ "model": model, "trace": result["trace"] })));
        let last = &played["steps"].as_array().unwrap().last().unwrap()["state"];
        let position = studio.call("position", json!({ "model": model, "state": last, "lacks": true }));
        assert_eq!(
            [&played["dead"], &position["dead"], &position["moves"]],
            [&json!(true), &json!(true), &json!([])]
        );
        assert!(position["lacks"].as_object().unwrap().values().all(|lacks| lacks[0]["kind"] == "tokens"));
    }
}

#[test]
fn flat_names_lead_to_each_node_and_port() {
    let folder = workspace(&[]);
    let studio = Studio::start(&folder);
    let compiled = studio.call("compile", json!({ "document": studio.example("pipeline.pnml") }));
    let sites = json!([{ "path": [], "id": "between" }, { "path": ["stage1"], "id": "out" }, { "path": ["stage2"], "id": "in" }]);
    assert_eq!(compiled["places"][1], json!({ "name": "between", "sites": sites }));
    let played =
        studio.call("play", json!({ "model": compiled["model"], "state": 0, "steps": 1, "seed": 1 }));
    assert_eq!(played["steps"][0]["changes"]["stage1.buffer"], json!({ "count": 1 }));
    assert_eq!(studio.refusal("position", json!({ "model": compiled["model"], "state": 99 })), "gone");
    assert_eq!(studio.refusal("position", json!({ "model": "old", "state": 0 })), "gone");
}

#[test]
fn errors_in_texts_and_properties_have_positions() {
    let folder = workspace(&[]);
    let studio = Studio::start(&folder);
    let compiled = studio.call("compile", json!({ "document": pn("place p bool;\nplace q nothing;") }));
    let at = |diagnostics: &Value| ["line", "column", "file"].map(|key| diagnostics[0][key].as_u64());
    assert_eq!((compiled.get("model"), at(&compiled["diagnostics"])), (None, [Some(2), Some(9), None]));
    let model = studio.model(&studio.example("mutex.net"));
    let linted =
        studio.call("lint", json!({ "model": model, "properties": "a: wait1 leads to crit1\nEF nowhere" }));
    assert_eq!(linted["properties"], json!([{ "name": "a", "formula": "G (wait1 -> F crit1)" }]));
    assert_eq!(at(&linted["diagnostics"]), [Some(2), Some(4), None]);
}

#[test]
fn jobs_give_the_json_of_the_command_line() {
    let folder = workspace(&[]);
    let studio = Studio::start(&folder);
    let model = studio.model(&studio.example("dining.pnml"));
    let mut report = studio.job("analyze", json!({ "model": model, "only": ["siphons"] }));
    assert_eq!(report.as_object_mut().unwrap().remove("origins").unwrap()["places"]["fork(north)"], "fork");
    assert_eq!(
        report,
        folder.run(&["analyze", &example("dining.pnml"), "--only", "siphons", "--json"]).json()
    );
    let unfolded = studio.job("unfold", json!({ "model": model, "maxEvents": 100 }));
    assert_eq!(unfolded["cutoffEvents"].as_array().unwrap().len(), 4);
    assert_eq!((&unfolded["events"], &unfolded["origins"]["e0"]), (&json!(12), &json!("left")));
    let exported = studio.call("export", json!({ "model": model, "format": "tikz" }));
    assert!(exported["text"].as_str().unwrap().contains("tikzpicture") && exported["extension"] == "tex");

    let program = studio.model(&studio.example("store-buffering.prog"));
    let runs = studio.job("runs", json!({ "model": program, "memoryModel": "tso" }));
    assert_eq!(runs["added_to_sc"]["outcomes"], json!([[0, 0]]));
}

#[test]
fn a_net_too_large_to_draw_is_analysed_all_the_same() {
    let ring: String = (0..3000).map(|at| format!("tr t{at} p{at} -> p{}\n", (at + 1) % 3000)).collect();
    let folder = workspace(&[("ring.net", &format!("pl p0 (1)\n{ring}"))]);
    let studio = Studio::start(&folder);
    let document = studio.call("open", json!({ "path": "ring.net" }))["document"].take();
    assert_eq!(document["kind"], "fixed");
    assert_eq!(studio.job("states", json!({ "model": studio.model(&document) }))["states"], "3000");
}

#[test]
fn a_model_is_gone_once_an_included_file_changes() {
    let folder = workspace(&[("part.pn", "place p bool: true;")]);
    let studio = Studio::start(&folder);
    let request = json!({ "model": studio.model(&pn("#include \"part.pn\"\n")) });
    studio.call("confirm", request.clone());
    for changed in ["place p bool: false;", "place p"] {
        std::fs::write(folder.path("work/part.pn"), changed).unwrap();
        assert_eq!(studio.refusal("confirm", request.clone()), "gone");
        assert_eq!(studio.watch("check", request.clone()).last().unwrap()["error"]["kind"], "gone");
    }
}
