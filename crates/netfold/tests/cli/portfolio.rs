use serde_json::json;

use crate::harness::Folder;

/// Forty counters to a million, next to one without a bound: no search and no diagram ends.
#[test]
fn walks_and_the_state_equation_answer_what_no_search_can() {
    let counter = |at| format!("pl a{at} (1M)\ntr t{at} a{at} -> b{at}\n");
    let folder = Folder::with(&[(
        "n.net",
        &((0..40).map(counter).collect::<String>() + "pl few (30)\ntr use few -> used\ntr pour -> sea"),
    )]);
    let properties = ["EF (b7 >= 50 && used = 30)", "AG a3 + b3 = 1000000", "bound(used)"];
    let arguments =
        [&["check", "n.net", "--json", "--no-stubborn-sets", "--timeout", "120"][..], &properties].concat();
    let results = &folder.run(&arguments).exits(0).json()["results"];
    assert_eq!((&results[0]["engine"], &results[0]["marking"]["used"]), (&json!("walk"), &json!(30)));
    assert_eq!((&results[1]["engine"], &results[1]["verdict"]), (&json!("equation"), &json!("true")));
    assert_eq!(results[2]["value"], 30);
}
