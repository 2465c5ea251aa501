use crate::harness::Folder;

const MODEL: &str = r#"<pnml><net id="n" type="http://www.pnml.org/version-2009/grammar/ptnet"><page id="g">
<place id="p"><initialMarking><text>2</text></initialMarking></place><place id="q"/><place id="r"/><transition id="t"/>
<arc id="a" source="p" target="t"/><arc id="b" source="t" target="q"><inscription><text>2</text></inscription></arc>
</page></net></pnml>"#;

const BOUNDS: &str = "<property-set><property><id>b-0</id><formula>
<place-bound><place>p</place><place>q</place></place-bound></formula></property></property-set>";

#[test]
fn examinations_follow_the_protocol() {
    let folder = Folder::with(&[("model.pnml", MODEL), ("UpperBounds.xml", BOUNDS)]);
    for (examination, line) in [
        ("StateSpace", "STATE_SPACE STATES 3"),
        ("StateSpace", "STATE_SPACE TRANSITIONS 2"),
        ("StateSpace", "STATE_SPACE MAX_TOKEN_IN_PLACE 4"),
        ("StateSpace", "STATE_SPACE MAX_TOKEN_PER_MARKING 4"),
        ("UpperBounds", "FORMULA b-0 4"),
        ("ReachabilityDeadlock", "FORMULA ReachabilityDeadlock TRUE"),
        ("OneSafe", "FORMULA OneSafe FALSE"),
        ("QuasiLiveness", "FORMULA QuasiLiveness TRUE"),
        ("StableMarking", "FORMULA StableMarking TRUE"),
        ("Liveness", "FORMULA Liveness FALSE"),
    ] {
        folder.run(&["mcc", ".", examination]).exits(0).says(&format!("{line} TECHNIQUES "));
    }
    folder.run(&["mcc", ".", "LTLCardinality"]).exits(2).says("cannot read");
}

#[cfg(unix)]
#[test]
fn the_contest_s_entry_point_answers_or_says_that_it_cannot() {
    let folder = Folder::with(&[("model.pnml", MODEL)]);
    let enter = |examination| {
        let mut command = std::process::Command::new(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../contest/BenchKit_head.sh"
        ));
        let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_netfold")).parent().unwrap();
        command.current_dir(folder.path("")).env("BK_BIN_PATH", binaries).env("BK_EXAMINATION", examination);
        crate::harness::Run::from(command.env("BK_MEMORY_CONFINEMENT", "16384").output().unwrap())
            .exits(0)
            .out
    };
    assert!(enter("OneSafe").starts_with("FORMULA OneSafe FALSE TECHNIQUES "));
    assert_eq!(enter("NoSuchExamination"), "CANNOT_COMPUTE\n");
}
