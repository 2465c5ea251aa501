use netfold_formats::read_properties;
use netfold_model::{Atom, Diagnostic, Directory, Formula, Linear, PlaceId, Query, Source};

fn query(id: &str, formula: &str) -> Result<Query, Diagnostic> {
    let net = crate::net("a.net", "tr t left -> right");
    let text = format!(
        "<property-set><property><id>{id}</id><formula>{formula}</formula></property></property-set>"
    );
    Ok(read_properties(&Source::new("a.xml", text), &Directory::new(&net))?.remove(0).query)
}

#[test]
fn comparisons_become_linear_atoms() {
    let formula = "<exists-path><finally><integer-le><integer-constant>3</integer-constant>
        <tokens-count><place>left</place><place>right</place></tokens-count></integer-le></finally></exists-path>";
    let sum = Linear::sum([PlaceId(0), PlaceId(1)]);
    assert_eq!(query("a", formula), Ok(Query::Reachable(Formula::at_most(sum.negated(), -3))));
    assert_eq!(
        query("a", "<place-bound><place>right</place><place>left</place></place-bound>"),
        Ok(Query::Bound(sum))
    );
}

#[test]
fn the_examination_tells_ltl_from_ctl() {
    let formula = "<all-paths><next><deadlock/></next></all-paths>";
    let next = Formula::Next(Box::new(Formula::Atom(Atom::Deadlock)));
    assert_eq!(query("N-LTLFireability-00", formula), Ok(Query::Ltl(next.clone())));
    assert_eq!(query("N-CTLFireability-00", formula), Ok(Query::Ctl(Formula::All(Box::new(next)))));
}

#[test]
fn bad_formulas_are_refused() {
    let deep = format!("{}<true/>{}", "<next>".repeat(600), "</next>".repeat(600));
    for (formula, words) in [
        ("<place-bound><place>lfet</place></place-bound>", "did you mean `left`?"),
        ("<is-live/>", "`<is-live>`"),
        ("<exists-path><next><next><true/></next></next></exists-path>", "neither CTL nor LTL"),
        (&deep, "nests more than"),
    ] {
        assert!(query("a", formula).unwrap_err().message.contains(words), "{words}");
    }
}
