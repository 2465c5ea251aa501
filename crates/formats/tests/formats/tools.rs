use netfold_model::net::{Servers, Timing};

use crate::{net, ranking, reads_as, refuses};

pub const TAPAAL: &str = include_str!("../samples/tapaal.tapn");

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
    let labelled = TAPAAL.replace(r#"inscription="5"/>"#, "><hlinscription/></arc>");
    refuses("a.tapn", &labelled, "`<hlinscription>`");
    reads_as("a.tapn", &labelled.replace("<k-bound", r#"<feature isColored="false""#), expected);
    refuses("a.tapn", TAPAAL.replace("tapnInhibitor", "reset"), "`reset`");
    refuses("a.tapn", TAPAAL.replace(r#"value="2""#, r#"value="two+two""#), "circle");
}

pub const GREATSPN: &str = include_str!("../samples/greatspn.PNPRO");

#[test]
fn greatspn_has_constants_and_templates() {
    let read = reads_as("a.PNPRO", GREATSPN, "café=10 q=0; slow: café*2 -> q; now: !q*3 ->; first: ->");
    assert_eq!(ranking(&read), ["now>slow", "first>slow", "first>now"]);
    assert_eq!(read.transitions()[0].timing, Timing::Exponential { rate: 0.25, servers: Servers::Finite(2) });
    assert_eq!(net("a.PNPRO", GREATSPN.replace("kind=", "type=").replace("mult=", "multiplicity=")), read);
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

pub const SNOOPY: &str = include_str!("../samples/snoopy.xpn");

#[test]
fn snoopy_gives_kinds_by_class() {
    reads_as("a.pn", SNOOPY, "café=4; t0: ~café -> café*2");
    reads_as("a.pn", &SNOOPY.replace("Reset", "Read"), "café=4; t0: ?café -> café*2");
    refuses("a.pn", SNOOPY.replace("Reset", "Transfer"), "`Transfer Edge`");
    refuses("a.pn", SNOOPY.replace("Extended", "Continuous"), "`Continuous Petri Net`");
}

pub const HIPS: &str = include_str!("../samples/hips.xml");

#[test]
fn hips_keeps_its_data_in_attributes() {
    assert!(!reads_as("a.xml", HIPS, "id1=2/3 id2=0; id3: id1*2 -> id2").time_restricts_runs());
    assert!(net("a.xml", HIPS.replace(r#"delay="0""#, r#"delay="4""#)).time_restricts_runs());
    refuses("a.xml", HIPS.replace("</page>", "<subpage/></page>"), "`<subpage>`");
}
