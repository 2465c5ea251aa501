use netfold_formats::{Format, write};
use netfold_languages::pn;
use netfold_model::net::{ArcKind, Interval, Point, Priorities, Servers, Timing};
use netfold_model::{Directory, Net, NetBuilder, PlaceId, Semantics, Source, TransitionId};
use netfold_tester::{Graph, Shape, for_all, nets};

use crate::{net, outline, reads_as};

const READ_BACK: [Format; 5] = [Format::Pnml, Format::Tina, Format::Lola, Format::Pep, Format::Apt];

/// Every edge of the state space, as the tokens before, the transition's name and the tokens after.
fn behaviour(model: &impl Semantics, places: usize) -> Vec<(Vec<u64>, String, Vec<u64>)> {
    let graph = Graph::explore(model, 100_000).expect("the net is small");
    let tokens =
        |state: usize| PlaceId::all(places).map(|p| model.tokens(&graph.markings[state], p)).collect();
    let mut edges = vec![(Vec::new(), format!("{} states", graph.markings.len()), tokens(0))];
    for (from, out) in graph.edges.iter().enumerate() {
        edges.extend(out.iter().map(|(step, to)| {
            (tokens(from), model.transition_name(step.transition).id.clone(), tokens(*to))
        }));
    }
    edges.sort();
    edges
}

fn read_pn(text: String) -> pn::Program {
    pn::read(Source::new("a.pn", &*text), &pn::Options::default())
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn can_express(format: Format, net: &Net) -> bool {
    let features = net.features();
    let inhibits_freely =
        net.transitions().iter().flat_map(|t| &t.inhibitors).any(|arc| net[arc.place].capacity.is_none());
    match format {
        Format::Pnml => true,
        Format::Tina => !features.resets,
        Format::Maria => !matches!(net.priorities(), Priorities::Order(_)),
        _ => !(features.resets || features.priorities || inhibits_freely),
    }
}

#[test]
fn writing_then_reading_keeps_the_state_space() {
    for_all(400, nets(Shape { places: 5, tokens: 2, ..Shape::EXTENDED }), |original| {
        let places = original.places().len();
        let expected = behaviour(&original, places);
        for format in READ_BACK.into_iter().chain([Format::Maria]) {
            let written = write(&original, format);
            assert_eq!(written.is_ok(), can_express(format, &original), "{format}");
            let Ok(written) = written else { continue };
            let found = match format {
                Format::Maria => behaviour(&*read_pn(written.text).net, places),
                _ => behaviour(&net("a", written.text), places),
            };
            assert_eq!(found, expected, "{format}");
        }
    });
}

#[test]
fn pnml_reads_back_as_it_was_and_behaves_the_same_without_our_labels() {
    for_all(400, nets(Shape { places: 5, tokens: 2, ..Shape::EXTENDED }), |original| {
        let text = write(&original, Format::Pnml).unwrap().text;
        assert_eq!(net("a.pnml", &text), original);
        if !original.features().priorities {
            let (foreign, places) =
                (net("a.pnml", text.replace("\"netfold\"", "\"other\"")), original.places().len());
            assert_eq!(behaviour(&foreign, places), behaviour(&original, places));
        }
    });
}

fn timed_net() -> Net {
    let mut builder = NetBuilder::new("timed");
    let place = builder.place("p", 1);
    let open = Interval { open_start: true, ..Interval::closed(1.0, f64::INFINITY) };
    let timings = [
        Timing::Immediate { weight: 0.25 },
        Timing::Delay(2.0),
        Timing::Interval(open),
        Timing::Exponential { rate: 1.5, servers: Servers::Infinite },
        Timing::Exponential { rate: 3.0, servers: Servers::Finite(2) },
    ];
    for (index, timing) in timings.into_iter().enumerate() {
        let transition = builder.transition(format!("t{index}"));
        builder.transition_mut(transition).timing = timing;
        builder.arc(ArcKind::Read, place, transition, 1);
    }
    builder.build().unwrap()
}

#[test]
fn time_layout_and_final_markings_are_kept_where_the_format_has_them() {
    let mut original = timed_net();
    let timings = |net: &Net| net.transitions().iter().map(|t| t.timing).collect::<Vec<_>>();
    let typed = read_pn(write(&original, Format::Maria).unwrap().text).net;
    assert_eq!(typed.transitions.iter().map(|t| t.timing).collect::<Vec<_>>(), timings(&original));
    let tina = write(&original, Format::Tina).unwrap();
    assert!(tina.warnings[0].message.contains("rates"));
    let intervals = |net: &Net| timings(net).iter().map(Timing::interval).collect::<Vec<_>>();
    assert_eq!(intervals(&net("a.net", tina.text)), intervals(&original));

    let point = Point { x: 1.5, y: -2.0 };
    original.layout.places.insert(PlaceId(0), point);
    original.layout.bends.insert((ArcKind::Read, PlaceId(0), TransitionId(1)), vec![point; 2]);
    original.final_markings.push(vec![(PlaceId(0), 3)]);
    original.unfollowed_time = Some("the ages of <tokens>".to_owned());
    assert_eq!(net("a.pnml", write(&original, Format::Pnml).unwrap().text), original);
    assert!(write(&original, Format::Tina).unwrap_err().help.unwrap().contains("--untimed"));
    assert!(write(&net("a.net", "tr t [1,2] p -> q"), Format::Lola).unwrap_err().message.contains("timing"));
}

#[test]
fn any_names_stay_text_and_stay_apart() {
    let names = [
        "</text><script>",
        "\\input{x}",
        "a\"b",
        "a_b",
        "a b",
        "a\nb",
        "",
        "tr",
        "PLACE",
        "/*",
        "3",
        "é",
        "arc0",
        "in",
    ];
    let mut builder = NetBuilder::new("a \"net\" }");
    for (index, name) in names.into_iter().enumerate() {
        let (place, transition) = (builder.place(name, index as u64), builder.transition(name));
        builder.arc(ArcKind::Input, place, transition, 1);
    }
    let original = builder.build().unwrap();
    let arcs = |net: &Net| net.transitions().iter().map(|t| t.inputs.clone()).collect::<Vec<_>>();
    for format in READ_BACK {
        let back = net("a", write(&original, format).unwrap().text);
        assert_eq!((back.initial(), arcs(&back)), (original.initial(), arcs(&original)), "{format}");
        assert_eq!(Directory::new(&back).place("a_b"), Ok(PlaceId(3)), "{format}");
        if matches!(format, Format::Pnml | Format::Tina) {
            assert_eq!(Directory::new(&back).place(names[0]), Ok(PlaceId(0)));
        }
    }
    assert_eq!(read_pn(write(&original, Format::Maria).unwrap().text).net.places[2].name.id, "a\"b");
    assert!(!write(&original, Format::Prod).unwrap().text.contains(['"', '\\', '*']));
}

#[test]
fn empty_nets_are_written_too() {
    for format in READ_BACK {
        assert_eq!(outline(&net("a", write(&Net::default(), format).unwrap().text)), "");
    }
}

#[test]
fn prod_gets_tokens_that_carry_nothing() {
    let net = reads_as("a.net", "pl a (2) tr t a -> b*3", "a=2 b=0; t: a -> b*3");
    let expected = "#place p_a mk(2<..>)\n#place p_b\n\n#trans t_t\n  in { p_a: <..>; }\n  out { p_b: 3<..>; }\n#endtr\n";
    assert_eq!(write(&net, Format::Prod).unwrap().text, expected);
}
