use netfold_model::typed::TypedNet;
use netfold_model::{Atom, Formula, Query, Semantics, Source};
use netfold_tester::Graph;

use super::{Options, Program, read};
use crate::property::Dialect;

fn program(text: &str) -> Program {
    read(Source::new("test.pn", text), &Options::default()).unwrap_or_else(|error| panic!("{error}"))
}

/// Each error as `line:column message (help)`.
fn errors(text: &str) -> Vec<String> {
    let errors = read(Source::new("test.pn", text), &Options::default()).unwrap_err().0;
    let show = |error: netfold_model::Diagnostic| {
        let help = error.help.map(|help| format!(" ({help})")).unwrap_or_default();
        format!("{} {}{help}", error.location.unwrap(), error.message)
    };
    errors.into_iter().map(show).collect()
}

/// Each instance in the initial marking, with the last place's tokens after it or with its error.
fn firings(net: &TypedNet) -> Vec<String> {
    let last = net.places.last().unwrap();
    let show = |instance: netfold_model::typed::Instance| {
        let result = instance.result.map_or_else(|e| e.message, |m| m.last().unwrap().show(&last.ty));
        format!("{} {result}", net.show_step(&instance.step))
    };
    net.instances(&net.initial()).into_iter().map(show).collect()
}

const TYPES: &str = "typedef unsigned (0..3) n; typedef int (-7..-5, 0, 3) holes; typedef enum { lo = 2, hi 5 } e;
    typedef struct { n a; bool b; } s; typedef union { n one; s two; } u; typedef n[e] row; typedef unsigned[e] wide;
    typedef n[queue 4] q; typedef n[stack 4] k; typedef n[queue 2] short; n twice (n x) 2 * x;";

#[test]
fn expressions_have_their_documented_values() {
    for (ty, expression, value) in [
        ("unsigned", "1 + 2 * 3 << 1 | 0x10 ^ 01", "31"),
        ("int", "-7 / 2, -7 % 2, is int 0xffffffff, -8 >> 1", "-4,-3,2#-1"),
        ("holes", "+is holes (-5), |<holes", "0,3"),
        ("e", "+lo, >e", "3,hi"),
        ("char", r"'\x41', '\n', +'\377'", r"'\000','\n','A'"),
        ("s", "+is s { 3, false }, (<s).{ a 2 }", "{2,false},{0,true}"),
        ("u", "+is u (one = 3), is n 1", "one=1,two={0,false}"),
        ("n", "is u (one = 2), twice (1), is n 3 ? 0 : 1 : 2 : 3", "0,2#2"),
        ("row", "is row { 0, 1, 2, 3 } << 1, (is row { 0, 1, 2, 3 } >> 5).{ [hi] 0 }", "{3,0,1,0},{1,2,3,0}"),
        ("row", "is wide { 0, 1, 2, 3 }", "{0,1,2,3}"),
        ("q", "is q { 0, 1, 2 }[1] + 3, -is q { 0, 1 }, is short { 2, 2 }", "{1},{2,2},{0,1,3,2}"),
        ("k", "is k { 0, 1 } + 3, is k { 0, 1, 2 }[1] - 2", "{0},{3,0,1}"),
        ("n", "(n i (i > 0): i#i) minus (2, 3) intersect (n i: i)", "1,2,2#3"),
        ("bool", "map c#v { 3#true, 2#false } (v ? 1#!v : c#v)", "3#false"),
        ("unsigned", "min (2#1, 3#2), max empty, cardinality subset v { n i: i } (v > 0)", "0,2,3"),
        ("bool", "(n i && n j || i == j), (n i (i > 3) || true)", "false,true"),
    ] {
        let net = program(&format!("{TYPES} place p {ty}: {expression};")).net;
        assert_eq!(net.places[0].initial.show(&net.places[0].ty), value, "{expression}");
    }
}

#[test]
fn transitions_bind_test_and_fail_instance_by_instance() {
    let places = "place a n: 0, 2#1; place pairs s: { 1, true }; place out_ (0..2) n;";
    for (clauses, expected) in [
        (
            "in { a: x, y; } out { out_: place a; }",
            &["t(x = 0, y = 1) 0,1", "t(x = 1, y = 0) 0,1", "t(x = 1, y = 1) 2#1"][..],
        ),
        ("in { pairs: { +x, true }; a: x; }", &["t(x = 0) empty"]),
        ("in { a: x; pairs: x#p; }", &["t(x = 0) empty", "t(x = 1, p = {1,true}) empty"]),
        ("in { a: x; } gate x != 0, 1 / x == 1", &["t(x = 1) empty"]),
        ("in { a: x; } gate 1 / x == 0, x != 0", &["t(x = 0) division by zero"]),
        ("in { a: 0; } out { out_: n y! (y > 1); }", &["t(y = 2) 2", "t(y = 3) 3"]),
        ("in { a: 0; } out { out_: n y! (y != y); }", &["t an output variable has no admissible value"]),
        (
            "out { out_: 3#0; }",
            &["t place `out_` would hold 3#0, but its capacity does not allow a total of 3"],
        ),
        ("read { a: 2#x; } in { a: x; } out { out_: x; }", &["t(x = 1) 1"]),
        ("in { a: x; } inhibit { a: 2#x; out_; }", &["t(x = 0) empty"]),
        ("inhibit { pairs; }", &[]),
        (
            "in { a: bool b: .v; } gate bool b && (b || is n .v < is n :v)",
            &["t(v[false] = 0, v[true] = 1) empty"],
        ),
    ] {
        assert_eq!(
            firings(&program(&format!("{TYPES} {places} trans t {clauses};")).net),
            expected,
            "{clauses}"
        );
    }
    assert_eq!(
        firings(&program("place p bool: 2#true; trans t reset { p; } out { p: false; };").net),
        ["t false"]
    );
}

#[test]
fn priority_follows_the_order_of_definition_and_immediate_comes_first() {
    let model = "place p bool; trans a; trans b 7; trans c 9; trans d; trans e 7;";
    assert_eq!(firings(&program(model).net), ["a empty", "b empty", "e empty"]);
    assert_eq!(
        firings(&program(&format!("{model} trans f rate 1/2; trans g immediate (0.5);")).net),
        ["g empty"]
    );
}

#[test]
fn subnets_exchange_values_when_they_synchronise() {
    let net = program(
        "trans :send { bool data; };
         subnet left { place p bool: true; trans put :send in { p: x; } { bool data = !x; }; };
         subnet right { place p bool; trans get :send out { p: data; }; };",
    )
    .net;
    assert_eq!(firings(&net), [":send(x = true) false"]);
    assert_eq!(net.places[1].name.id, "right.p");
}

#[test]
fn the_command_line_defines_symbols_and_constants() {
    let text = "unsigned n = 2;\n#ifdef more\nplace p int: n, more;\n#else\nit's skipped\n#endif\n";
    let mut options = Options::default();
    ["n=5", "more=-1"].into_iter().for_each(|definition| options.define(definition).unwrap());
    let net = read(Source::new("test.pn", text.replace('\n', "\r\n")), &options).unwrap().net;
    assert_eq!(net.show_tokens(&net.initial(), netfold_model::PlaceId(0)), "-1,5");
    assert!(options.define("n=two").is_err());
}

#[test]
fn several_errors_are_reported_without_their_consequences() {
    let text = "typedef unsigned (0..3) small;\nplace p smal;\nplace stock small: 4;\nplace q small;\n\
                #line 50 \"other.pn\"\ntrans t in { p: x; };\ntrans u in { q: value; } out { q: valeu; };";
    assert_eq!(
        errors(text),
        [
            "test.pn:2:9 there is no type `smal` (did you mean `small`?)",
            "test.pn:3:20 the value 4 is outside the type `small`",
            "other.pn:51:35 no input token of `u` gives `valeu` a value (did you mean `value`?)",
        ]
    );
    assert_eq!(errors("place p bool\ntrans t in { p x };\nplace q bool: (;").len(), 3);
}

#[test]
fn limits_are_refused_with_a_message() {
    let doubling: String = (0..60).map(|n| format!("int f{} (int x) f{n} (x) + f{n} (x);", n + 1)).collect();
    for (text, message) in [
        (format!("place p int: {}1;", "(".repeat(100_000)), "nests more than"),
        (format!("int f (int x) x{};", " + x".repeat(100_000)), "nests more than"),
        ("subnet {".repeat(100_000), "nests more than"),
        (format!("int f0 (int x) x; {doubling}"), "expands to more than"),
        ("place p int: int i: i;".to_owned(), "values to go through"),
        ("typedef char[char][char][char] t;".to_owned(), "parts"),
    ] {
        assert!(errors(&text).iter().any(|error| error.contains(message)), "{message}");
    }
}

#[test]
fn properties_have_both_grammars() {
    let program = program(
        "typedef unsigned (0..2) n; place p n: 0; place q n; bool at (n v) v subset place p;
         trans t in { p: x; } out { p: +x; } gate x < 2;",
    );
    let query = |text: &str| program.query(&Source::new("property", text), 0..text.len());
    let graph = Graph::explore(&*program.net, 100).unwrap();
    for (text, distance) in [
        ("EF at (2)", Some(2)),
        ("[] !deadlock", Some(2)),
        ("AG !p - 2*q >= 2", None),
        ("EF !enabled(t)", Some(2)),
    ] {
        assert_eq!(graph.distance_to(&query(text).unwrap().target().unwrap().0), distance, "{text}");
    }
    assert_eq!(query("at (0) U at (1) -> X F at (2)"), query("(at (0) until at (1)) => () <> at (2)"));
    assert!(matches!(query("n v && EF AG at (v)"), Ok(Query::Ctl(Formula::And(parts))) if parts.len() == 3));
    assert!(matches!(
        query("AG cardinality place p <= 1"),
        Ok(Query::Invariant(Formula::Atom(Atom::AtMost(_, 1))))
    ));
    assert!(matches!(query("bound(p + 2*q)"), Ok(Query::Bound(sum)) if sum.terms().len() == 2));
    assert_eq!(query("EF att (1)").unwrap_err().help.unwrap(), "did you mean `at`?");
}
