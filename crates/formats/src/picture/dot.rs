//! Graphviz's language, which leaves the layout to Graphviz.

use super::{Drawing, Edge, Shape, Stroke};

pub fn render(drawing: &Drawing) -> String {
    let mut out = String::new();
    emit!(out, "digraph {{\n  rankdir={};", if drawing.shows_states() { "TB" } else { "LR" });
    emit!(
        out,
        "  node [fontname=Helvetica, fontsize=11];\n  edge [fontname=Helvetica, fontsize=11, arrowsize=0.7];"
    );
    for (index, node) in drawing.nodes.iter().enumerate() {
        let label = escape(&node.label);
        let outside = |shape: &str, inside: &str| {
            format!("{shape}, fixedsize=true, label=\"{inside}\", xlabel=\"{label}\"")
        };
        let look = match node.shape {
            Shape::Place(count @ 0..=3) => outside("shape=circle, width=0.4", &"•".repeat(count as usize)),
            Shape::Place(count) => outside("shape=circle, width=0.4", &count.to_string()),
            Shape::Transition => outside("shape=square, width=0.33", ""),
            Shape::Immediate => outside("shape=box, width=0.1, height=0.4", ""),
            Shape::State => format!("shape=box, height=0.3, label=\"{label}\""),
        };
        let fill = match node.shape {
            _ if node.is_shaded => "gray80",
            Shape::Immediate => "black",
            _ => "white",
        };
        let style = if node.shape == Shape::State { "rounded,filled" } else { "filled" };
        let position = node.position.map(|at| format!(", pos=\"{},{}\"", at.x, -at.y)).unwrap_or_default();
        emit!(out, "  n{index} [{look}, style=\"{style}\", fillcolor={fill}{position}];");
        if node.is_initial && node.shape == Shape::State {
            emit!(
                out,
                "  start{index} [shape=none, label=\"\", width=0, height=0];\n  start{index} -> n{index};"
            );
        }
    }
    for Edge { ends: [from, to], stroke, label, .. } in &drawing.edges {
        let look = match stroke {
            Stroke::Arrow => "",
            Stroke::Line => ", arrowhead=none",
            Stroke::Circle => ", arrowhead=odot",
            Stroke::DoubleArrow => ", arrowhead=normalnormal",
            Stroke::Dashed => ", style=dashed",
        };
        emit!(out, "  n{from} -> n{to} [label=\"{}\"{look}];", escape(label));
    }
    emit!(out, "}}");
    out
}

/// Makes text safe between DOT's double quotes.
pub fn escape(text: &str) -> String {
    let text = text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', r"\n");
    text.replace(char::is_control, " ")
}
