use netfold_model::PlaceId;

use crate::{net, ranking, reads_as, refuses};

pub const TINA: &str =
    "# a comment\nnet {my net}\ntr a : go ]1,4] p*2 q?3 r?-1K -> {café\\}}\ntr a [0,3[\ntr b\ntr c
pl p (2M)\npl q : queue b -> c*2\nnt n1 1 {a note\\\\nover lines}\npr a > b\npr c < b\n";

#[test]
fn tina_declarations_add_up() {
    let expected = "p=2000000 q=0 r=0 café}=0; a: p*2 ?q*3 !r*1000 -> café}; b: -> q; c: q*2 ->";
    let net = reads_as("a.net", TINA, expected);
    assert_eq!(net.transitions()[0].timing.interval().to_string(), "(1, 3)");
    assert_eq!(net.transitions()[0].name.label.as_deref(), Some("go"));
    assert_eq!(ranking(&net), ["a>b", "a>c", "b>c"]);
    assert!(!crate::net("a.net", "tr t [0,w[ p -> q").time_restricts_runs());
    for (text, words) in [
        ("tr t p!1 ->", "stopwatch"),
        ("tr t -> p?1", "from a place"),
        ("tr t [3,2]", "empty"),
        ("tr t p q", "`->`"),
        ("pl p (9E)", "too large"),
        ("pl {p", "closing"),
        ("pr a > b pr b > a", "above itself"),
    ] {
        refuses("a.net", text, words);
    }
}

pub const DRAWING: &str = "e p 0.1 20.0 t 0.4 30.0 2 n\np 10.0 20.0 p 3 n\np 90.0 20.0 {café au lait} 0 n tea s
t 50.0 20.0 t 0 w n\nt 50.0 70.0 u c -1 5 n {a label} ne\ne {café au lait} t ?-1 n\ne p u ?2 n\ne u t 1 n\nh demo\n";

#[test]
fn tina_drawings_have_short_and_long_lines() {
    let net = reads_as("a.ndr", DRAWING, "p=3 café au lait=0; t: p*2 !café au lait ->; u: ?p*2 ->");
    assert_eq!(net.transitions()[1].timing.interval().to_string(), "(1, 5]");
    assert_eq!((ranking(&net), net.layout.places[&PlaceId(1)].x), (vec!["u>t".to_owned()], 90.0));
    refuses("a.ndr", "p 1 1 p", "fields");
}

pub const LOLA: &str = "{ one } /* two */ PLACE SAFE 1: a, 2; café;\nMARKING a, a: 2, 2;
TRANSITION a CONSUME a, a; PRODUCE;\nTRANSITION <+> STRONG FAIR CONSUME; PRODUCE café : 4;\n";

#[test]
fn lola_entries_add_up() {
    reads_as("a.net", LOLA, "a=3 2=1 café=0; a: a*2 ->; <+>: -> café*4");
    refuses("a.lola", "PLACE a; MARKING b;", "no place `b`");
    refuses("a.lola", "PLACE a, a; MARKING;", "twice");
    refuses("a.lola", "PLACE a; /* MARKING;", "never closed");
    refuses("a.lola", "PLACE a; MARKING; TRANSITION t VAR x: T;", "`VAR`");
}

pub const PEP: &str =
    "PEP\nPetriBox\nFORMAT_N2\nDPT w1t1\nBL\n1 \"B\"1@1\nPL\n\"café\"10@20eM2m0\n5\"M9\"b\"M7\"m1k3\n\"café\"
TR\n\"t\"9@9S\n\"\"\nPTR\n1\"ghost\"\nTP\n1<5w2\nPT\n1>1v4J3@4\nRA\n2<6\n";

#[test]
fn pep_numbers_nodes_with_gaps() {
    reads_as("a.ll_net", PEP, "café=2 M9=0/3 café_2=0; t: café -> M9*2; t2: ?café_2 ->");
    refuses("a.ll_net", PEP.replace("2<6", "2<4"), "no place number 4");
    refuses("a.ll_net", PEP.replace("RA", "XY"), "`XY`");
    refuses("a.ll_net", &PEP[..PEP.find("TP").unwrap()], "`TP`");
    refuses("a.ll_net", "PEP\nMNet\n", "low-level");
}

pub const APT: &str =
    "// c\n.name \"n\"\n.type LPN\n.initial_marking {s, 2*s}\n.places\ns[x=\"1\"] 2\n.transitions
t[label=\"café\", n=1] u[label=\"café\"]\n.flows\nt: {s, s} -> {3*2}\nu: {} -> {}\n.final_markings {2, 2}\n";

#[test]
fn apt_labels_are_not_ids() {
    assert_eq!(reads_as("a.apt", APT, "s=3 2=0; t: s*2 -> 2*3; u: ->").final_markings, [[(PlaceId(1), 2)]]);
    refuses("a.apt", ".type LTS\n.states", "`LTS`");
}

pub const STG: &str =
    ".model m\n.inputs a\n.outputs b # c\n.dummy go\n.graph\na+ b-/1 café(2)\nb-/1 a+/0 a+/1
café go\nc+ go\n.marking { <b-/1, a+> café=2 }\n.end\n";

#[test]
fn arcs_between_signal_edges_hide_places() {
    let expected = "<a+,b-/1>=0 café=2 <b-/1,a+>=1 <b-/1,a+/1>=0 c+=0; a+: <b-/1,a+> -> <a+,b-/1> café*2; \
        b-/1: <a+,b-/1> -> <b-/1,a+> <b-/1,a+/1>; a+/1: <b-/1,a+/1> ->; go: café c+ ->";
    assert_eq!(reads_as("a.g", STG, expected).name, "m");
    assert_eq!(net("a.txt", STG).name, "m");
    refuses("a.g", ".graph\nx+ y+\n.end", "two places");
    refuses("a.g", STG.replace(".end", ""), "`.end`");
}
