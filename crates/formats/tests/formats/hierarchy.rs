//! Pages, ports and instances: what they flatten to, and how they are saved.

use netfold_formats::hierarchy::{
    Arc, Hierarchy, Instance, MAX_DEPTH, Node, Page, Place, Point, Port, Timing, Transition,
};
use netfold_formats::{Contents, Format, ReadOptions, Reading, read, write};
use netfold_model::net::ArcKind;
use netfold_tester::{Shape, for_all, intervals, nets, timed_nets};

use crate::{net, outline};

/// A file of version 1, as it was released.
const SAMPLE: &str = include_str!("../samples/hierarchy-1.pnml");

fn reading(text: &str) -> Reading {
    read("a.pnml", text.into(), &ReadOptions::default()).unwrap()
}

fn pipeline() -> Hierarchy {
    reading(SAMPLE).saved.hierarchy.unwrap()
}

fn node(name: &str) -> Node {
    Node { id: name.into(), name: name.into(), at: Point::default() }
}

fn instance(name: &str, page: &str, connections: &[(&str, &str)]) -> Instance {
    let connections = connections.iter().map(|&(port, outer)| (port.into(), outer.into())).collect();
    Instance { node: node(name), page: page.into(), connections }
}

fn page(id: &str, instances: Vec<Instance>) -> Page {
    Page { id: id.into(), name: id.into(), instances, ..Page::default() }
}

fn of_pages(pages: impl IntoIterator<Item = Page>) -> Hierarchy {
    Hierarchy { pages: pages.into_iter().collect(), ..Hierarchy::default() }
}

fn errors(hierarchy: &Hierarchy) -> Vec<String> {
    let problems = hierarchy.flatten().problems.into_iter();
    problems.filter(|problem| !problem.is_warning).map(|problem| problem.message).collect()
}

#[test]
fn the_stored_sample_has_its_pages_and_is_written_again_unchanged() {
    let hierarchy = pipeline();
    assert_eq!(
        outline(&hierarchy.flatten().net),
        "waiting=3 between=0/1 done=0 stage1.buffer=0 stage1.free=1 stage2.buffer=0 stage2.free=1; \
         reuse: done -> waiting; stage1.take: waiting stage1.free -> stage1.buffer; \
         stage1.pass: stage1.buffer -> between stage1.free; stage2.take: between stage2.free -> stage2.buffer; \
         stage2.pass: stage2.buffer -> done stage2.free"
    );
    assert_eq!(net("a.pnml", SAMPLE), hierarchy.flatten().net);
    assert!(hierarchy.properties.starts_with("one-at-a-time: AG stage2.buffer <= 1\n"));
    assert!(hierarchy.to_pnml().unwrap().lines().eq(SAMPLE.lines()));
}

#[test]
fn a_transition_port_leads_through_several_levels() {
    let tick = |port| vec![Transition { node: node("tick"), port, ..Transition::default() }];
    let (kind, place, transition) = (ArcKind::Output, "count".into(), "tick".into());
    let counter = Page {
        places: vec![Place { node: node("count"), ..Place::default() }],
        transitions: tick(Some(Port::In)),
        arcs: vec![Arc { id: "a".into(), kind, place, transition, weight: 2, bends: Vec::new() }],
        ..page("counter", Vec::new())
    };
    let twice = |inner| ["a", "b"].map(|name| instance(name, inner, &[("tick", "tick")])).to_vec();
    let pair = Page { transitions: tick(Some(Port::In)), ..page("pair", twice("counter")) };
    let hierarchy =
        of_pages([Page { transitions: tick(None), ..page("main", twice("pair")) }, pair, counter]);
    let flat = hierarchy.flatten();
    assert_eq!(
        outline(&flat.net),
        "a.a.count=0 a.b.count=0 b.a.count=0 b.b.count=0; tick: -> a.a.count*2 a.b.count*2 b.a.count*2 b.b.count*2"
    );
    assert_eq!((flat.path(flat.places[2].1), flat.transitions.len()), (vec!["b", "a"], 7));
}

#[test]
fn an_unfinished_drawing_is_saved_and_its_faults_have_positions() {
    let (mut open, mut recursive, mut crossed) = (pipeline(), pipeline(), pipeline());
    open.pages[0].instances[1].connections.remove("out");
    recursive.pages[1].instances.push(instance("again", "stage", &[("in", "in"), ("out", "out")]));
    crossed.pages[0].instances[0].connections.insert("in".into(), "reuse".into());
    for (hierarchy, id, message) in [
        (open, "stage2", "port `out` of instance `stage2` is not connected"),
        (recursive, "again", "instance `again` puts page `stage` inside itself"),
        (crossed, "stage1", "port `in` of instance `stage1` must be connected to a place"),
    ] {
        let text = hierarchy.to_pnml().unwrap();
        let Reading { saved, warnings, .. } = reading(&text);
        assert_eq!(
            (saved.hierarchy, warnings.len(), &*saved.errors[0].message),
            (Some(hierarchy), 0, message)
        );
        let line = text.lines().nth(saved.errors[0].location.as_ref().unwrap().line - 1).unwrap();
        assert!(line.contains(&format!("<instance id=\"{id}\"")), "{line}");
    }
}

#[test]
fn a_page_without_instances_cannot_make_the_net_wrong() {
    let mut hierarchy = pipeline();
    hierarchy.pages.push(page("spare", vec![instance("itself", "spare", &[])]));
    let flat = hierarchy.flatten();
    assert!(flat.is_sound() && flat.problems.len() == 1 && flat.net == pipeline().flatten().net);
}

#[test]
fn depth_and_size_are_limited() {
    let tower = |height: usize, width: usize| {
        let level = |at: usize| {
            let below = (0..width)
                .filter(|_| at < height)
                .map(|i| instance(&format!("i{i}"), &format!("p{}", at + 1), &[]));
            Page {
                places: vec![Place { node: node("p"), ..Place::default() }],
                ..page(&format!("p{at}"), below.collect())
            }
        };
        of_pages((0..=height).map(level))
    };
    assert_eq!(net("a.pnml", tower(MAX_DEPTH, 1).to_pnml().unwrap()).places().len(), MAX_DEPTH + 1);
    assert!(errors(&tower(MAX_DEPTH + 1, 1))[0].contains("deep"));
    assert!(errors(&tower(20_000, 1))[0].contains("deep"));
    assert!(errors(&tower(100, 3))[0].contains("would have more than"));
}

#[test]
fn the_flat_net_counts_when_another_tool_has_edited_it() {
    let arc = r#"<arc id="arc2" source="waiting" target="stage1.take"/>"#;
    for (old, new, shows) in [
        ("<text>3</text>", "<text>4</text>", "waiting=4"),
        (arc, "", "stage1.take: stage1.free ->"),
        (arc, &format!(r#"{arc}<place id="new"/>"#), "new=0"),
        ("<text>done</text>", "<text>finished</text>", "done=0"),
        (r#"<arc id="arc6" source="between_room" target="stage1.pass"/>"#, "", "between=0 done=0"),
        (r#"<drawing version="1""#, r#"<drawing version="2""#, "waiting=3"),
        (r#"tokens="3""#, r#"tokens="many""#, "waiting=3"),
    ] {
        let Reading { contents: Contents::Net(net), warnings, saved, .. } =
            reading(&SAMPLE.replace(old, new))
        else {
            panic!("no net")
        };
        assert!(outline(&net).contains(shows), "{}", outline(&net));
        assert!(saved.hierarchy.is_none() && saved.errors.is_empty() && !warnings.is_empty(), "{old}");
        assert_eq!(saved.properties, pipeline().properties);
    }
}

#[test]
fn the_pages_stay_when_another_tool_has_only_moved_and_reordered_nodes() {
    let mut lines: Vec<_> = SAMPLE.lines().collect();
    lines[5..18].reverse();
    let Reading { saved, warnings, .. } =
        reading(&lines.join("\r\n").replace("<position x=\"", "<position x=\"1"));
    assert_eq!((saved.hierarchy, warnings), (Some(pipeline()), Vec::new()));
}

#[test]
fn every_net_is_one_page_that_is_saved_whole() {
    let survives = |original: netfold_model::Net| {
        let hierarchy = Hierarchy::of_net(&original).unwrap();
        let text = hierarchy.to_pnml().unwrap();
        assert_eq!(reading(&text).saved.hierarchy, Some(hierarchy));
        let mut back = net("a.pnml", text);
        (back.layout, back.name) = (original.layout.clone(), original.name.clone());
        assert_eq!(back, original);
    };
    for_all(200, nets(Shape::EXTENDED), survives);
    for_all(100, timed_nets(Shape::EXTENDED, intervals(true)), |timed| {
        survives(net("a.pnml", write(&timed, Format::Pnml).unwrap().text))
    });
}

#[test]
fn any_names_and_unfinished_numbers_are_saved_as_they_are() {
    let mut hierarchy = pipeline();
    hierarchy.pages[1].places[1].node.name = " <b>\"a\"\n&\tz ".into();
    hierarchy.pages[0].instances[0].node.name = "é é".into();
    hierarchy.pages[0].places[2].final_tokens = vec![0, 3];
    hierarchy.pages[0].transitions[0].timing = Some(Timing::Exponential { rate: 0.0, servers: None });
    hierarchy.properties = "  # ]]> \r\n\nEF done".into();
    let Reading { saved, warnings, .. } = reading(&hierarchy.to_pnml().unwrap());
    assert!(warnings.is_empty() && saved.errors[0].message.contains("rate must be positive"));
    assert_eq!(saved.hierarchy, Some(hierarchy));
}

#[test]
fn a_layout_keeps_nodes_apart_and_follows_ports() {
    let mut hierarchy = pipeline();
    let pages = hierarchy.pages.clone();
    hierarchy.pages[0].arrange(&pages, &Default::default());
    let across = |id| hierarchy.pages[0].nodes().find(|node| node.id == id).unwrap().at.x;
    let positions = ["waiting", "stage1", "between", "stage2", "done"].map(across);
    assert!(positions.windows(2).all(|pair| pair[1] - pair[0] >= 100.0), "{positions:?}");
}
