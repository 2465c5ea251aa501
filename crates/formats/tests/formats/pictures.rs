use netfold_formats::picture::{Drawing, MAX_NODES, Picture, Stroke};
use netfold_formats::xml::{Element, Xml};
use netfold_model::{Ending, NetBuilder, Source, Trace, TransitionId};
use netfold_tester::{Graph, Shape, for_all, nets};

use crate::net;

/// The left, top, right and bottom of each node in an SVG picture, and its texts.
fn inspect(drawing: &Drawing) -> (Vec<[f64; 4]>, Vec<String>) {
    let source = Source::new("a.svg", drawing.render(Picture::Svg).unwrap());
    assert!(!source.text.contains("NaN") && !source.text.contains("inf"));
    let svg = Xml::document(&source).unwrap();
    let groups: Vec<_> = svg.all("g").collect();
    let bounds = |shape: &Element<'_>| {
        let get = |name| shape.required(name).unwrap().parse::<f64>().unwrap();
        match shape.name {
            "circle" => {
                [get("cx") - get("r"), get("cy") - get("r"), get("cx") + get("r"), get("cy") + get("r")]
            }
            _ => [get("x"), get("y"), get("x") + get("width"), get("y") + get("height")],
        }
    };
    let nodes = groups[1].children.iter().filter(|shape| !shape.has("stroke", "none").unwrap());
    (nodes.map(bounds).collect(), groups[2].children.iter().map(|text| text.text.to_string()).collect())
}

#[test]
fn nodes_never_overlap() {
    for_all(40, nets(Shape::EXTENDED), |net| {
        let mut drawings = vec![Drawing::of_net(&net)];
        if let Some(graph) = Graph::explore(&net, 15) {
            let edges = graph
                .edges
                .iter()
                .enumerate()
                .flat_map(|(from, out)| out.iter().map(move |edge| (from, edge.1, "t")));
            drawings
                .push(Drawing::of_graph(graph.markings.iter().map(|marking| format!("{marking:?}")), edges));
        }
        for drawing in drawings {
            let (nodes, _) = inspect(&drawing);
            assert_eq!(nodes.len(), drawing.nodes.len());
            for (index, a) in nodes.iter().enumerate() {
                assert!(
                    nodes[..index].iter().all(|b| a[2] < b[0] || b[2] < a[0] || a[3] < b[1] || b[3] < a[1])
                );
            }
        }
    });
}

#[test]
fn a_net_flows_to_the_right_unless_it_has_a_layout() {
    let (nodes, texts) = inspect(&Drawing::of_net(&net("a.net", "pl q pl p (12) tr t p*3 -> q")));
    assert!(nodes[1][0] < nodes[2][0] && nodes[2][0] < nodes[0][0] && nodes[0][1] == nodes[1][1]);
    assert_eq!(texts, ["3", "q", "12", "p", "t"]);
    let (nodes, _) = inspect(&Drawing::of_net(&net("a.ndr", "p 0 90 p 1 n\nt 0 0 t 0 w n\ne p t 1 n")));
    assert!(nodes[1][3] < nodes[0][1]);
    assert_eq!(inspect(&Drawing::default()).0.len(), 0);
}

#[test]
fn an_arc_goes_around_a_node_in_its_way() {
    let is_curved = |y: u32| {
        let text = format!("p 0 0 p 1 n\np 100 {y} q 0 n\nt 200 0 t 0 w n\ne p t 1 n");
        Drawing::of_net(&net("a.ndr", text)).render(Picture::Tikz).unwrap().contains("controls")
    };
    assert!(is_curved(0) && !is_curved(90));
}

#[test]
fn arc_kinds_and_cut_offs_look_different() {
    let mut drawing = Drawing::of_net(&net("a.net", "tr t a b?1 c?-1 -> d"));
    let strokes: Vec<_> = drawing.edges.iter().map(|edge| edge.stroke).collect();
    assert_eq!(strokes, [Stroke::Arrow, Stroke::Line, Stroke::Circle, Stroke::Arrow]);
    drawing.mark_cut_off(TransitionId(0));
    assert!(drawing.render(Picture::Tikz).unwrap().contains("shaded] (n4)"));
}

#[test]
fn names_stay_text() {
    let mut builder = NetBuilder::new("n");
    let names = ["</text><script>", "\\input{x}", "a\"b", "^^5c%\\"];
    names.into_iter().for_each(|name| _ = builder.place(name, 0));
    let drawing = Drawing::of_net(&builder.build().unwrap());
    assert_eq!(inspect(&drawing).1, names);
    let (tikz, dot) = (drawing.render(Picture::Tikz).unwrap(), drawing.render(Picture::Dot).unwrap());
    assert!(tikz.contains(r"{\textbackslash{}input\{x\}}") && !tikz.contains('^'));
    assert!(dot.contains(r#""a\"b""#) && dot.contains(r#""^^5c%\\""#));
}

#[test]
fn a_lasso_closes() {
    let net = net("a.net", "pl a (1) tr s a -> b tr t b -> c tr u c -> b");
    let trace = Trace::from_iter([0, 1, 2].map(TransitionId)).ending(Ending::Loop(1));
    let drawing = Drawing::of_trace(&net, &trace).unwrap();
    assert_eq!(drawing.edges.iter().map(|edge| edge.ends).collect::<Vec<_>>(), [[0, 1], [1, 2], [2, 1]]);
    assert_eq!(inspect(&drawing).1, ["s", "t", "u", "a", "b", "c"]);
}

#[test]
fn too_large_a_graph_is_refused_with_advice() {
    let drawing = Drawing::of_graph(vec!["s"; MAX_NODES + 1], [(0, 1, "t")]);
    assert!(drawing.render(Picture::Svg).unwrap_err().help.unwrap().contains(".dot"));
    assert!(drawing.render(Picture::Dot).is_ok());
}
