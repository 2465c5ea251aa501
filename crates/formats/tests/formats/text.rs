use netfold_model::PlaceId;

use crate::{net, ranking, reads_as, refuses};

pub const TINA: &str = include_str!("../samples/tina.net");

#[test]
fn tina_declarations_add_up() {
    let expected = "p=2000000 q=0 r=0 café}=0; a: p*2 ?q*3 !r*1000 -> café}; b: -> q; c: q*2 ->";
    let net = reads_as("a.net", TINA, expected);
    assert_eq!(net.transitions()[0].timing.interval().to_string(), "(1, 3)");
    assert_eq!(net.transitions()[0].name.label.as_deref(), Some("go"));
    assert_eq!(ranking(&net), ["a>b", "a>c", "b>c"]);
    reads_as("a.net", "pl cafe\u{301} (1)", "cafe\u{301}=1");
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

pub const DRAWING: &str = include_str!("../samples/ndr.ndr");

#[test]
fn tina_drawings_have_short_and_long_lines() {
    let net = reads_as("a.ndr", DRAWING, "p=3 café au lait=0; t: p*2 !café au lait ->; u: ?p*2 ->");
    assert_eq!(net.transitions()[1].timing.interval().to_string(), "(1, 5]");
    assert_eq!((ranking(&net), net.layout.places[&PlaceId(1)].x), (vec!["u>t".to_owned()], 90.0));
    refuses("a.ndr", "p 1 1 p", "fields");
}

pub const LOLA: &str = include_str!("../samples/lola.lola");

#[test]
fn lola_entries_add_up() {
    reads_as("a.net", LOLA, "a=3 2=1 café=0; a: a*2 ->; <+>: -> café*4");
    refuses("a.lola", "PLACE a; MARKING b;", "no place `b`");
    refuses("a.lola", "PLACE a, a; MARKING;", "twice");
    refuses("a.lola", "PLACE a; /* MARKING;", "never closed");
    refuses("a.lola", "PLACE a; MARKING; TRANSITION t VAR x: T;", "`VAR`");
}

pub const PEP: &str = include_str!("../samples/pep.ll_net");

#[test]
fn pep_numbers_nodes_with_gaps() {
    reads_as("a.ll_net", PEP, "café=2 M9=0/3 café_2=0; t: café -> M9*2; t2: ?café_2 ->");
    refuses("a.ll_net", PEP.replace("2<6", "2<4"), "no place number 4");
    refuses("a.ll_net", PEP.replace("RA", "XY"), "`XY`");
    refuses("a.ll_net", &PEP[..PEP.find("TP").unwrap()], "`TP`");
    refuses("a.ll_net", "PEP\nMNet\n", "low-level");
}

pub const APT: &str = include_str!("../samples/apt.apt");

#[test]
fn apt_labels_are_not_ids() {
    assert_eq!(reads_as("a.apt", APT, "s=3 2=0; t: s*2 -> 2*3; u: ->").final_markings, [[(PlaceId(1), 2)]]);
    refuses("a.apt", ".type LTS\n.states", "`LTS`");
}

pub const STG: &str = include_str!("../samples/stg.g");

#[test]
fn arcs_between_signal_edges_hide_places() {
    let expected = "<a+,b-/1>=0 café=2 <b-/1,a+>=1 <b-/1,a+/1>=0 c+=0; a+: <b-/1,a+> -> <a+,b-/1> café*2; \
        b-/1: <a+,b-/1> -> <b-/1,a+> <b-/1,a+/1>; a+/1: <b-/1,a+/1> ->; go: café c+ ->";
    assert_eq!(reads_as("a.g", STG, expected).name, "m");
    assert_eq!(net("a.txt", STG).name, "m");
    refuses("a.g", ".graph\nx+ y+\n.end", "two places");
    refuses("a.g", STG.replace(".end", ""), "`.end`");
}
