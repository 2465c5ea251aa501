use netfold_formats::{Contents, ReadOptions, read};
use netfold_model::net::{Interval, Point, Servers, Timing};
use netfold_model::{PlaceId, TransitionId};

use crate::{net, outline, pnml, ranking, reads_as, refuses, try_read};

const P_AND_T: &str = "<place id='p'/><transition id='t'/>";

#[test]
fn references_join_nested_pages() {
    let text = pnml(
        "<page id='a'><arc id='early' source='far' target='go'/>
           <place id='p'><initialMarking><text> 2 </text></initialMarking><graphics><position x='5' y='7'/></graphics></place>
           <page id='b'><transition id='t'><graphics><position x='5' y='7'/></graphics></transition>
             <referencePlace id='near' ref='p'/><place id='q'/></page></page>
         <page id='c'><referencePlace id='far' ref='near'/><referenceTransition id='go' ref='t'/>
           <arc id='x' source='go' target='q'><inscription><text>3</text></inscription></arc>
           <arc id='y' source='t' target='q'/></page>",
    );
    let net = reads_as("a.pnml", &text, "p=2 q=0; t: p -> q*4");
    assert_eq!(net.layout.places[&PlaceId(0)], Point { x: 5.0, y: 7.0 });
    assert!(net.layout.transitions[&TransitionId(0)].y > 50.0, "pages lie one below the other");
}

#[test]
fn xml_may_be_written_in_many_ways() {
    let text = "<?xml version='1.0'?><!DOCTYPE pnml SYSTEM 'pnml.dtd'><x:pnml xmlns:x='u'><x:net id='n'><!-- <place id='no'/> -->
        <x:place id = \"a&amp;b>\" ><name><text>x &lt; <![CDATA[<y>]]>&#33;</text></name>
          <initialMarking><text>1<!-- and -->2</text></initialMarking></x:place >
        <toolspecific tool='other'><place id='no'/></toolspecific></x:net></x:pnml>";
    assert_eq!(reads_as("a.pnml", text, "a&b>=12").places()[0].name.label.as_deref(), Some("x < <y>!"));
    reads_as("a.pnml", &pnml(""), "");
}

#[test]
fn each_tool_names_arc_kinds_in_its_own_way() {
    for (arc, expected) in [
        ("source='p' target='t'><arctype><text>reset</text></arctype>", "~p ->"),
        ("source='p' target='t'><name><text>7</text></name><arctype><text>normal</text></arctype>", "p ->"),
        ("source='t' target='p'><type><text>inhibitor</text></type>", "!p ->"),
        ("source='t' target='p'><type><text>reset</text></type>", "~p ->"),
        ("source='t' target='p'><type><text>biflow</text></type>", "p -> p"),
        ("source='p' target='t'><type value='test'/><inscription><text>2</text></inscription>", "?p*2 ->"),
        ("source='p' target='t' type='inhibitor'><inscription><text>3</text></inscription>", "!p*3 ->"),
    ] {
        reads_as("a.pnml", &pnml(&format!("{P_AND_T}<arc {arc}</arc>")), &format!("p=0; t: {expected}"));
    }
}

const PIPE: &str = include_str!("../samples/pnml.xml");

#[test]
fn pipe_has_values_capacities_and_immediate_transitions() {
    let expected = "in tray=2 out=0/3; slow: in tray*2 ->; now: !out ->; first: !out ->";
    let net = reads_as("a.xml", PIPE, expected);
    assert_eq!(ranking(&net), ["now>slow", "first>slow", "first>now"]);
    assert_eq!(net.transitions()[0].timing, Timing::Exponential { rate: 2.5, servers: Servers::Infinite });
    let for_cunf = ReadOptions { inhibitors_as_reads: true, ..ReadOptions::default() };
    assert_eq!(outline(&try_read("a.xml", PIPE, &for_cunf).unwrap()), expected.replace('!', "?"));
    refuses("a.xml", PIPE.replace("Red,0", "Red,1"), "`Red` is a second token colour");
    let by_marking = crate::net("a.xml", PIPE.replace(">fast<", ">#(out)<"));
    assert!(by_marking.unfollowed_time.unwrap().contains("#(out)"));
}

#[test]
fn a_woped_subprocess_replaces_its_transition() {
    let outer = "<place id='i'><initialMarking><text>1</text></initialMarking></place><place id='o'/><transition id='sub'/>
        <arc id='a1' source='i' target='sub'/><arc id='a2' source='sub' target='o'/>
        <page id='sub'><net><place id='i'><initialMarking><text>1</text></initialMarking></place><place id='o'/>";
    let inner =
        "<transition id='t'/><arc id='a1' source='i' target='t'/><arc id='a2' source='t' target='o'/>";
    reads_as("a.pnml", &pnml(&format!("{outer}{inner}</net></page>")), "i=1 o=0; t: i -> o");
    reads_as("a.pnml", &pnml(&format!("{outer}</net></page>")), "i=1 o=0; sub: i -> o");
}

#[test]
fn final_markings_are_neither_places_nor_tokens() {
    let end = "<place id='q'/><finalmarkings><marking><place idref='p'><text>0</text></place>
        <place idref='q'><text>2</text></place></marking></finalmarkings>";
    let net = reads_as("a.pnml", &pnml(&format!("{P_AND_T}{end}")), "p=0 q=0; t: ->");
    assert_eq!(net.final_markings, [[(PlaceId(1), 2)]]);
    let net =
        reads_as("a.pnml", &pnml("<place id='p'><finalMarking><text>3</text></finalMarking></place>"), "p=0");
    assert_eq!(net.final_markings, [[(PlaceId(0), 3)]]);
}

#[test]
fn time_is_kept_or_noted() {
    let read = |labels: &str| net("a.pnml", pnml(&format!("<transition id='t'>{labels}</transition>")));
    let tina = read("<delay><interval closure='open'><cn>2</cn><ci>infty</ci></interval></delay>");
    assert_eq!(tina.transitions()[0].timing.interval().to_string(), "(2, inf)");
    let prom = "<toolspecific tool='StochasticPetriNet'><property key='distributionType'>UNIFORM</property>
        <property key='distributionParameters'>1.0;4.0</property></toolspecific>";
    assert_eq!(read(prom).transitions()[0].timing, Timing::Interval(Interval::closed(1.0, 4.0)));
    assert!(read(&prom.replace("UNIFORM", "NORMAL")).time_restricts_runs());
}

#[test]
fn of_several_nets_one_is_chosen() {
    let text = "<pnml><net id='a'><place id='p'/></net><net id='b'><place id='q'/></net></pnml>";
    assert_eq!(read("a.pnml", text.into(), &ReadOptions::default()).unwrap().warnings.len(), 1);
    let choosing =
        |name: &str| try_read("a.pnml", text, &ReadOptions { net: Some(name.into()), ..Default::default() });
    assert_eq!(outline(&choosing("b").unwrap()), "q=0");
    assert!(choosing("c").unwrap_err().message.contains("no net `c`"));
}

#[test]
fn symmetric_nets_are_handed_on() {
    let reading = read("a.pnml", pnml("").replace("ptnet", "symmetricnet").into(), &ReadOptions::default());
    assert!(matches!(reading.unwrap().contents, Contents::Symmetric(_)));
}

#[test]
fn what_is_not_understood_is_named() {
    for (body, words) in [
        ("<arc source='p' target='t'><type value='stopwatch'/></arc>", "`stopwatch`"),
        ("<arc source='p' target='tt'/>", "no place or transition `tt`; did you mean `t`?"),
        ("<arc source='p' target='p'/>", "joins two places"),
        ("<arc source='p'/>", "`target`"),
        ("<arc source='p' source='t' target='t'/>", "given twice"),
        ("<arc source='p' target='t'><inscription><variable/></inscription></arc>", "colours"),
        ("<arc source='p' target='t'><inscription><text>x</text></inscription></arc>", "`x` is not a number"),
        ("<place id='q'><initialMarking><text>-1</text></initialMarking></place>", "`-1` is not a number"),
        (
            "<place id='q'><initialMarking><text>99999999999999999999</text></initialMarking></place>",
            "too large",
        ),
        (
            "<place id='q'><initialMarking>3</initialMarking><capacity>2</capacity></place>",
            "over its capacity",
        ),
        ("<place id='t'/>", "`t` is used twice"),
        ("<transition id='u' guard='x&gt;1'/>", "guard `x>1`"),
        ("<transition id='u'><condition/></transition>", "a guard"),
        ("<transition id='u'><type><text>XOR</text></type></transition>", "`XOR`"),
        ("<module/>", "`<module>`"),
        ("<referencePlace id='a' ref='b'/><referencePlace id='b' ref='a'/>", "circle"),
        ("<referencePlace id='a' ref='t'/>", "no place `t`"),
    ] {
        let error = refuses("a.pnml", pnml(&format!("{P_AND_T}\n{body}")), words);
        assert_eq!(error.location.unwrap().line, 2, "{body}");
    }
}

#[test]
fn broken_and_hostile_xml_is_refused() {
    let whole = pnml("<place id=\"p\"><name><text>é &amp;</text></name></place><!-- c -->");
    for (cut, _) in whole.char_indices().skip(1) {
        refuses("a.pnml", &whole[..cut], "");
    }
    refuses("a.xml", "<html/>", "no Petri net");
    refuses("a.pnml", "<pnml/>", "no net");
    refuses("a.pnml", pnml("<place id='p'></transition>"), "expected `</place>`");
    refuses("a.pnml", pnml("") + "<pnml/>", "one root");
    refuses("a.pnml", pnml(&"<page>".repeat(100_000)), "nest more than");
    refuses("a.pnml", pnml("<name><text>&secret;</text></name>"), "no entity");
    for entity in ["<!ENTITY a 'aa'><!ENTITY b '&a;&a;'>", "<!ENTITY a SYSTEM 'other.xml'>"] {
        refuses("a.pnml", format!("<!DOCTYPE pnml [{entity}]>{}", pnml("")), "declares entities");
    }
}
