use crate::harness::Folder;

const NET: &str = "pl p (2)\ntr go p r?-1 -> q\ntr stop q*2 -> r";

#[test]
fn a_converted_net_has_the_same_states() {
    let folder = Folder::with(&[("n.net", NET)]);
    for name in ["out.pnml", "out.pn", "out.net"] {
        folder.run(&["convert", "n.net", "-o", name]).exits(0);
        assert_eq!(folder.run(&["states", name, "--json"]).json()["states"], "4", "{name}");
    }
}

#[test]
fn a_refusal_leaves_no_file() {
    let folder = Folder::with(&[("n.net", NET)]);
    folder.run(&["convert", "n.net", "-o", "n.lola"]).exits(2).says("inhibitor arc of transition `go`");
    assert!(!folder.path("n.lola").exists());
    folder.run(&["convert", "n.net", "-o", "n.net"]).exits(2).says("would replace the input");
    folder.run(&["convert", "n.net", "-o", "n.png"]).exits(2).says("--to");
}

#[test]
fn a_typed_net_is_expanded() {
    let folder = Folder::with(&[("n.pn", "place p bool: true; trans flip in { p: x; } out { p: !x; };")]);
    folder.run(&["convert", "n.pn", "--to", "pep"]).exits(0).says("\"p(false)\"");
    folder.run(&["states", "n.pn", "-o", "g.svg"]).exits(0);
    assert!(folder.read("g.svg").contains(">p: false<"));
}

#[test]
fn nets_graphs_and_traces_are_drawn() {
    let folder =
        Folder::with(&[("n.net", NET), ("run.trace", "go\ngo"), ("big.net", "pl p (3000) tr t p ->")]);
    folder.run(&["convert", "n.net", "-o", "net.tex", "--auto-layout"]).exits(0);
    assert!(folder.read("net.tex").contains("\\draw[inhibitor]"));
    folder.run(&["convert", "n.net", "--trace", "run.trace", "--to", "svg"]).exits(0).says(">q: 2<");
    folder.run(&["check", "n.net", "AG !deadlock", "--trace", "why.svg"]).exits(1);
    assert!(folder.read("why.svg").contains(">stop<"));
    folder.run(&["states", "big.net", "-o", "g.svg"]).exits(2).says("too large to draw");
}

#[test]
fn data_in_unknown_attributes_is_not_dropped() {
    for (body, attribute) in [
        ("<place id='q' tokens='3'/>", "`tokens`"),
        ("<place name='a=b' id='q' Capacity='3'/>", "`Capacity`"),
        ("<transition id='u' priority='2'/>", "`priority`"),
        ("<arc source='p' target='t' kind='inhibitor'/>", "`kind`"),
    ] {
        let net =
            |body| format!("<pnml><net id='n'><place id='p' x='1'/><transition id='t'/>{body}</net></pnml>");
        let folder = Folder::with(&[("bad.pnml", &net(body)), ("good.pnml", &net(""))]);
        folder.run(&["states", "bad.pnml"]).exits(2).says(attribute);
        folder.run(&["states", "good.pnml"]).exits(0);
    }
}

#[test]
fn a_complement_that_would_restart_clocks_is_refused() {
    let net = "<pnml><net id='n'><place id='p'><capacity>1</capacity></place>
        <transition id='fill'><delay><interval><cn>3</cn><cn>3</cn></interval></delay></transition>
        <transition id='clear'><delay><interval><cn>2</cn><cn>2</cn></interval></delay></transition>
        <arc source='fill' target='p'/><arc source='p' target='clear' type='reset'/></net></pnml>";
    let folder = Folder::with(&[("n.pnml", net)]);
    folder.run(&["check", "n.pnml", "EF p == 1"]).exits(0);
    folder.run(&["convert", "n.pnml", "--to", "pn"]).exits(2).says("`clear`");
    folder.run(&["convert", "n.pnml", "--to", "pn", "--untimed"]).exits(0);
}

#[test]
fn no_value_in_a_label_is_dropped_or_rounded() {
    let convert = |body: &str| {
        let net = format!("<pnml><net id='n'><place id='p'/><transition id='t'/>{body}</net></pnml>");
        Folder::with(&[("n.pnml", &net)]).run(&["convert", "n.pnml", "--to", "tina"])
    };
    let place = |label| format!("<place id='q'>{label}</place>");
    convert(&place("<initialMarking value='3'/>")).exits(0).says("pl q (3)");
    convert(&place("<initialMarking tokens='3'/>")).exits(2).says("`tokens`");
    convert(&place("<initialMarking value='3'><text>2</text></initialMarking>")).exits(2).says("two values");
    convert("<arc source='p' target='t'><inscription value='2'/></arc>").exits(0).says("tr t p*2 ->");
    convert("<arc source='p' target='t' type='inhibitor'><type value='normal'/></arc>")
        .exits(2)
        .says("two kinds");
    for (key, words) in [("priority", "`1,5` is not a priority"), ("weight", "the weight of transition `u`")]
    {
        let labels = format!(
            "<property key='distributionType'>IMMEDIATE</property><property key='{key}'>1,5</property>"
        );
        convert(&format!(
            "<transition id='u'><toolspecific tool='StochasticPetriNet'>{labels}</toolspecific></transition>"
        ))
        .exits(2)
        .says(words);
    }
    let project =
        "<project><gspn name='n'><nodes><transition name='t' nservers='2.5'/></nodes></gspn></project>";
    Folder::with(&[("n.PNPRO", project)]).run(&["simulate", "n.PNPRO"]).exits(2).says("transition `t`");
}
