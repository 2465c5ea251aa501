use netfold_model::net::{Servers, Timing};

use crate::{net, ranking, reads_as, refuses};

pub const TAPAAL: &str = r#"<pnml><shared-place name="café" initialMarking="2" invariant="&lt; inf"/>
<shared-transition name="sync"/><constant name="two" value="2"/>
<net id="A" active="true"><place id="café" name="café" initialMarking="0"/><place id="p" name="p" initialMarking="1"/>
  <transition id="sync" name="sync"/>
  <arc source="p" target="sync" type="transport" inscription="[0,inf):7" weight="two"/>
  <arc source="sync" target="café" type="transport" inscription="[0,inf):7" weight="two"/></net>
<net id="Off" active="false"><place id="x" name="x" initialMarking="1"/></net>
<net id="B" active="true"><place id="p" name="p" initialMarking="0"/><place id="café" name="café"/>
  <transition id="sync" name="sync"/><arc source="sync" target="p" type="normal" inscription="5"/>
  <arc source="café" target="sync" type="tapnInhibitor" inscription="[0,inf)" weight="3"/></net>
<k-bound bound="1"/></pnml>"#;

#[test]
fn tapaal_components_share_only_what_is_declared() {
    let expected = "café=2 A.p=1 B.p=0; sync: A.p*2 !café*3 -> café*2 B.p";
    assert!(!reads_as("a.xml", TAPAAL, expected).time_restricts_runs());
    for (old, new) in [
        ("[0,inf):7", "[1,4]:7"),
        ("&lt; inf", "&lt;= 5"),
        (r#"n name="sync""#, r#"n name="sync" urgent="true""#),
    ] {
        assert!(reads_as("a.tapn", &TAPAAL.replace(old, new), expected).time_restricts_runs(), "{new}");
    }
    refuses("a.tapn", TAPAAL.replace("<k-bound", r#"<feature isColored="true""#), "coloured");
    refuses("a.tapn", TAPAAL.replace("tapnInhibitor", "reset"), "`reset`");
    refuses("a.tapn", TAPAAL.replace(r#"value="2""#, r#"value="two+two""#), "circle");
}

pub const GREATSPN: &str = r#"<project><gspn name="g"><nodes>
  <place name="café" marking="2*(N+K)" x="1" y="1"/><place name="q" x="5" y="1"/>
  <transition name="slow" type="EXP" delay="1/4" nservers="K"/><transition name="now" type="IMM" weight="1e-1"/>
  <transition name="first" type="IMM" priority="2"/>
  <constant name="N" value="3"/><template name="K" last-binding="2"/></nodes><edges>
  <arc kind="INPUT" tail="café" head="slow" mult="K"/><arc kind="OUTPUT" tail="slow" head="q"/>
  <arc kind="INHIBITOR" tail="q" head="now" mult="N"/></edges></gspn><measures/></project>"#;

#[test]
fn greatspn_has_constants_and_templates() {
    let read = reads_as("a.PNPRO", GREATSPN, "café=10 q=0; slow: café*2 -> q; now: !q*3 ->; first: ->");
    assert_eq!(ranking(&read), ["now>slow", "first>slow", "first>now"]);
    assert_eq!(read.transitions()[0].timing, Timing::Exponential { rate: 0.25, servers: Servers::Finite(2) });
    let fixed = net("a.PNPRO", GREATSPN.replace(r#""EXP" delay="1/4""#, r#""GEN" delay="I[N]""#));
    assert_eq!(fixed.transitions()[0].timing, Timing::Delay(3.0));
    for (old, new, words) in [
        (r#" last-binding="2""#, "", "`K` has no value"),
        (r#"mult="N""#, r##"mult="#q""##, "`#q`"),
        (r#"mult="N""#, r#"mult="N/2""#, "whole number"),
        (r#"priority="2""#, r##"guard="#q==1""##, "guard `#q==1`"),
        (r#"name="q""#, r#"name="q" domain="Colour""#, "`Colour`"),
        (r#"name="q""#, r#"name="q" type="CONTINUOUS""#, "`CONTINUOUS`"),
    ] {
        refuses("a.PNPRO", GREATSPN.replace(old, new), words);
    }
}

pub const SNOOPY: &str = r#"<Snoopy><netclass name="Extended Petri Net"/><nodeclasses>
  <nodeclass name="Place"><node id="7"><attribute name="Name"> <![CDATA[café]]> </attribute>
    <attribute name="ID"><![CDATA[9]]></attribute><attribute name="Marking">
    <![CDATA[N]]>
    <graphics/></attribute></node></nodeclass>
  <nodeclass name="Transition"><node id="9"><attribute name="Name"><![CDATA[]]></attribute>
    <attribute name="ID"><![CDATA[0]]></attribute></node></nodeclass>
  <nodeclass name="Coarse Place"><node id="3"/></nodeclass></nodeclasses><edgeclasses>
  <edgeclass name="Edge"><edge source="9" target="7"><attribute name="Multiplicity"><![CDATA[ 2 ]]></attribute></edge></edgeclass>
  <edgeclass name="Reset Edge"><edge source="7" target="9"/></edgeclass></edgeclasses>
  <metadataclasses><metadataclass name="Constant Class"><metadata><attribute name="Name">N</attribute>
    <attribute name="ValueList"><colList><colList_body><colList_row><colList_col>Main</colList_col>
    <colList_col>4</colList_col></colList_row></colList_body></colList></attribute></metadata></metadataclass>
  </metadataclasses></Snoopy>"#;

#[test]
fn snoopy_gives_kinds_by_class() {
    reads_as("a.pn", SNOOPY, "café=4; t0: ~café -> café*2");
    reads_as("a.pn", &SNOOPY.replace("Reset", "Read"), "café=4; t0: ?café -> café*2");
    refuses("a.pn", SNOOPY.replace("Reset", "Transfer"), "`Transfer Edge`");
    refuses("a.pn", SNOOPY.replace("Extended", "Continuous"), "`Continuous Petri Net`");
}

pub const HIPS: &str = r#"<petrinet><page id="page0" name="a">
  <place id="id1" name="café" initialmarking="2" capacity="3" portdir="None"><location x="1" y="2"/></place>
  <place id="id2" name="q" initialmarking="0" capacity="0"/><transition id="id3" name="t"><size/></transition>
  <arc id="id4" source="id1" target="id3" weight="2" delay="0"><points><point x="1" y="1"/></points></arc>
  <arc id="id5" source="id3" target="id2" weight="1" delay="0"/></page></petrinet>"#;

#[test]
fn hips_keeps_its_data_in_attributes() {
    assert!(!reads_as("a.xml", HIPS, "id1=2/3 id2=0; id3: id1*2 -> id2").time_restricts_runs());
    assert!(net("a.xml", HIPS.replace(r#"delay="0""#, r#"delay="4""#)).time_restricts_runs());
    refuses("a.xml", HIPS.replace("</page>", "<subpage/></page>"), "`<subpage>`");
}
