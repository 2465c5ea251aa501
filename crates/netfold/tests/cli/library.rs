//! The library, as another crate sees it.

use std::path::Path;
use std::time::Duration;

use netfold::{Budget, Limit, LoadOptions, Model, Outcome, Progress};

fn sources(folder: &Path) -> Vec<std::path::PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn the_command_line_and_the_studio_use_no_crate_below_the_library() {
    let files = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/bin"));
    assert!(files.len() > 20);
    for file in files {
        assert!(!std::fs::read_to_string(&file).unwrap().contains("netfold_"), "{}", file.display());
    }
}

fn read(name: &str, text: &str) -> Model {
    Model::read(name, text.into(), &LoadOptions::default()).unwrap()
}

#[test]
fn an_observer_sees_progress_and_can_cancel() {
    let model =
        read("count.net", "pl a (100000)\npl b (100000)\npl c (100000)\ntr t a ->\ntr u b ->\ntr v c ->");
    let options = netfold::search::StatesOptions { engine: netfold::Engine::Explicit, ..Default::default() };
    let budget = Budget::default();
    let observer = |progress: Progress| {
        if progress.count > 0 {
            budget.cancel();
        }
    };
    let space = netfold::watch(&budget, Duration::from_millis(1), observer, || {
        netfold::states(&model, &options, &budget)
    });
    assert_eq!(space.unwrap().limit, Some(Limit::Cancelled));
    let reply = model.ask_within("AG !deadlock", &budget).unwrap();
    assert_eq!((reply.holds(), reply.answer.outcome), (None, Outcome::Unknown(Limit::Cancelled)));
}

#[test]
fn soundness_is_one_call() {
    let verdict = |text| read("n.net", text).soundness(&Budget::default()).unwrap().finding.verdict;
    assert_eq!(verdict("pl i (1)\ntr t i -> o"), Ok(true));
    assert_eq!(verdict("pl i (1)\ntr t i -> a b\ntr u a -> o\ntr v b -> o"), Ok(false));
    assert_eq!(verdict("pl a (1)\ntr t a -> a"), Ok(false));
}

#[test]
fn a_chain_that_keeps_restarting_is_solved_from_its_other_end() {
    let stages = (0..2000).map(|at| format!("tr on{at} p{at} -> p{0}\ntr back{at} p{0} -> p0\n", at + 1));
    let model = read("ring.net", &format!("pl p0 (1)\n{}", stages.collect::<String>()));
    let solution = netfold::solve(&model, &Default::default(), &Budget::default()).unwrap();
    for (place, tokens) in solution.steady.unwrap().tokens.iter().enumerate().take(40) {
        assert!((tokens * 2f64.powi(place as i32 + 1) - 1.0).abs() < 1e-12, "{place}: {tokens}");
    }
}
