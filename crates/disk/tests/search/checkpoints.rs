use std::path::Path;
use std::time::Duration;

use netfold_disk::file::{self, Format, Problem};
use netfold_disk::{Checkpoint, FileError, Fingerprint};
use netfold_explicit::reach::Coverage;
use netfold_model::{Extent, Linear, Outcome, PlaceId};

use super::*;

fn resume(folder: &Path, net: &Net, words: usize, quota: u64) -> Result<Result<Search, Limit>, FileError> {
    let checkpoint = Checkpoint::open(folder, Fingerprint::of_net(net), Duration::MAX)?;
    let system = Arc::new(Spread { inner: system_of(net), words, trap: 97 });
    Search::resume(system, checkpoint, scratch(quota), tiny(2, 30), &Budget::default())
}

fn count(folder: &Path, net: &Net, quota: u64) -> Result<Surveyed, FileError> {
    Ok(ask(&mut resume(folder, net, 1, quota)?.unwrap(), net.transitions().len(), &[BOUNDED]).1)
}

#[test]
fn a_search_resumes_after_each_limit_and_then_answers_other_questions() {
    let (folder, net) = (tempfile::tempdir().unwrap(), dials(4, 5));
    let quotas = std::iter::successors(Some(500), |quota| Some(quota * 5 / 4));
    let mut stored = Vec::new();
    for quota in quotas {
        let surveyed = count(folder.path(), &net, quota).unwrap();
        stored.push(surveyed.states);
        if surveyed.coverage == Ok(Coverage::Complete) {
            assert_eq!(counts(&surveyed), [1296, 1296, 8640, 0]);
            break;
        }
    }
    assert!(stored.len() > 5 && stored.is_sorted());
    let highs = Query::Bound(Linear::sum([1, 3, 5, 7].map(PlaceId)));
    let (answers, surveyed) =
        ask(&mut resume(folder.path(), &net, 1, u64::MAX).unwrap().unwrap(), 8, &[highs]);
    assert_eq!((&answers[0].outcome, counts(&surveyed)[2]), (&Outcome::Bound(Extent::Finite(20)), 8640));
    assert_eq!(answers[0].trace.as_ref().unwrap().steps.len(), 20);
}

#[test]
fn thousands_of_levels_are_repacked_resumed_and_traced() {
    let (folder, net) = (tempfile::tempdir().unwrap(), dials(1, 3000));
    let high = [Query::Bound(Linear::sum([PlaceId(1)]))];
    let system = Arc::new(Spread { inner: system_of(&net), words: 1, trap: 2503 });
    assert!(count(folder.path(), &net, 60_000).unwrap().coverage.is_err());
    let resumed = resume(folder.path(), &net, 1, u64::MAX).unwrap().unwrap();
    for mut search in [search(system, None, tiny(1, 30)), resumed] {
        let (answers, surveyed) = ask(&mut search, 2, &high);
        assert_eq!((&answers[0].outcome, surveyed.states), (&Outcome::Bound(Extent::Finite(3000)), 3001));
        assert_eq!(answers[0].trace.as_ref().unwrap().steps.len(), 3000);
    }
}

#[test]
fn every_changed_or_missing_byte_is_noticed() {
    let (folder, net) = (tempfile::tempdir().unwrap(), dials(2, 3));
    count(folder.path(), &net, u64::MAX).unwrap();
    for path in std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path()) {
        let whole = std::fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1 << (at % 8);
            for bytes in [&changed, &whole[..at]] {
                std::fs::write(&path, bytes).unwrap();
                let error = count(folder.path(), &net, u64::MAX).err().unwrap();
                assert!(
                    matches!(error.problem, Problem::Damaged | Problem::Foreign) && error.path == path,
                    "{error}"
                );
                assert_eq!(std::fs::read(&path).unwrap(), bytes);
            }
        }
        std::fs::write(&path, whole).unwrap();
    }
    assert_eq!(count(folder.path(), &net, u64::MAX).unwrap().states, 16);
}

#[test]
fn a_folder_serves_one_process_one_model_and_one_packing() {
    let (folder, net) = (tempfile::tempdir().unwrap(), dials(2, 3));
    let problem = |net: &Net, words| resume(folder.path(), net, words, u64::MAX).err().unwrap().problem;
    let mut first = resume(folder.path(), &net, 1, u64::MAX).unwrap().unwrap();
    ask(&mut first, 4, &[BOUNDED]);
    assert!(matches!(problem(&net, 1), Problem::InUse));
    drop(first);
    assert!(matches!(problem(&dials(2, 4), 1), Problem::OtherModel));
    assert!(matches!(problem(&net, 2), Problem::OtherPacking));
}

#[test]
fn files_of_others_are_left_alone() {
    for name in ["search.checkpoint", "search.levels-0"] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), "my thesis").unwrap();
        assert!(matches!(
            count(folder.path(), &dials(1, 1), u64::MAX).err().unwrap().problem,
            Problem::Foreign
        ));
        assert_eq!(std::fs::read(folder.path().join(name)).unwrap(), b"my thesis");
    }
}

#[test]
fn another_version_is_named() {
    let (folder, model) = (tempfile::tempdir().unwrap(), Fingerprint([7; 16]));
    let (path, format) = (folder.path().join("file"), Format { kind: *b"example\n", version: 2 });
    file::write(&path, format, model, b"body").unwrap();
    assert_eq!(file::read(&path, format, model).unwrap().unwrap(), b"body");
    let error = file::read(&path, Format { version: 1, ..format }, model).unwrap_err();
    assert!(matches!(error.problem, Problem::Version(2)));
}
