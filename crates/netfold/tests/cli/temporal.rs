use serde_json::json;

use crate::harness::{Folder, example};

const SERVED: &str = "wait1 leads to crit1";

#[test]
fn a_lasso_is_short_and_replays() {
    let (folder, mutex) = (Folder::with(&[]), example("mutex.net"));
    let arguments = ["check", &mutex, SERVED, "--no-stubborn-sets", "--json", "--trace", "starved.trace"];
    let run = folder.run(&arguments).exits(1);
    let result = &run.json()["results"][0];
    assert_eq!((result["trace"].as_array().unwrap().len(), &result["loop_from"]), (4, &json!(1)));
    folder.run(&["replay", &mutex, "starved.trace"]).exits(0).says("for ever:");
}

#[test]
fn fairness_options_leave_runs_out() {
    let (folder, mutex) = (Folder::with(&[]), example("mutex.net"));
    let check = |more: &[&str]| folder.run(&[&["check", &mutex, "--weakly-fair", "*"], more].concat());
    check(&[SERVED]).exits(1).says("fair run");
    check(&[SERVED, "--strongly-fair", "enter1,enter2"]).exits(1);
    check(&[SERVED, "--fltl", "G F enter1", "--strongly-fair", "enter1"]).exits(0);
    check(&[SERVED, "--strongly-fair", "entr1"]).exits(2).says("did you mean `enter1`");
    check(&["AG AF crit1"]).exits(2).says("fairness applies to LTL only");
}

#[test]
fn a_dead_marking_repeats_in_ltl_and_ends_a_path_in_ctl() {
    let folder = Folder::with(&[("stop.net", "pl p (1)\ntr t p -> q")]);
    folder.run(&["check", "stop.net", "X X q", "AX AX false", "AX EG q", "--fltl", "t && X !t"]).exits(0);
    folder.run(&["check", "stop.net", "G F p"]).exits(1).says("reaches a dead marking");
    folder.run(&["check", "stop.net", "EX EX true"]).exits(1);
}

#[test]
fn declared_fairness_counts_and_errors_on_the_way_are_reported() {
    let model = "typedef unsigned (0..3) n_t; place p n_t: 0;
        trans idle in { p: v; } out { p: v; };
        trans count in { p: v; } out { p: v + 1; } weakly_fair true;";
    let folder = Folder::with(&[("count.pn", model)]);
    let run = folder.run(&["check", "count.pn", "<> (is n_t 3 subset place p)", "<> [] !deadlock"]).exits(1);
    run.says("true     <> (is n_t 3").says("transition `count(v = 3)` fails");
}

#[test]
fn stubborn_sets_can_be_switched_off() {
    let net: String = (0..8).map(|n| format!("pl a{n} (1)\ntr t{n} a{n} -> b{n}\n")).collect();
    let folder = Folder::with(&[("steps.net", &net)]);
    folder.run(&["check", "steps.net", "F G b0"]).exits(0).says(": 9 markings were searched");
    folder.run(&["check", "steps.net", "F G b0", "--no-stubborn-sets"]).exits(0).says(": 256 markings");
}

#[test]
fn a_search_that_never_ends_does_not_hold_up_the_others() {
    let folder = Folder::with(&[("grow.net", "pl p (1)\ntr t p -> p q")]);
    let run = folder
        .run(&["check", "grow.net", "G F p", "F q", "--memory", "100M", "--json", "--engine", "explicit"])
        .exits(3)
        .json();
    assert_eq!([&run["results"][0]["verdict"], &run["results"][1]["verdict"]], ["unknown", "true"]);
}

#[test]
fn a_counterexample_names_the_step_that_settles_it() {
    let (folder, mutex) = (Folder::with(&[]), example("mutex.net"));
    folder
        .run(&["check", &mutex, "idle1 U crit2 || X X G key"])
        .exits(1)
        .says("violates it, already at step");
    folder.run(&["check", &mutex, "--fltl", "ask1"]).exits(1).says("violates it, already at step 1)");
    folder.run(&["check", &mutex, "crit1 U crit2"]).exits(1).says("already in the initial marking)");
    folder.run(&["check", &mutex, SERVED]).exits(1).says("(this endless run violates it)");
}

#[test]
fn a_run_that_an_error_ends_is_called_so() {
    let model = "typedef unsigned (0..2) n; place p n: 0; trans t in { p: x; } out { p: x + 1; };";
    let run = Folder::with(&[("n.pn", model)]).run(&["check", "n.pn", "G F (place p equals 0)"]);
    run.exits(1).says("this run into an error or a rejected marking violates it");
}

#[test]
fn a_loop_through_thousands_of_fair_sets_is_checked() {
    let ring: String = (0..3000).map(|at| format!("tr t{at} p{at} -> p{}\n", (at + 1) % 3000)).collect();
    let folder = Folder::with(&[("ring.net", &format!("pl p0 (1)\n{ring}"))]);
    let run = folder.run(&["check", "ring.net", "F G p0", "--strongly-fair", "*"]);
    run.exits(1).says("this endless fair run violates it");
}
