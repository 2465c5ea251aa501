//! TikZ, with the look of each kind of node and arc in a style that an author can change.

use super::figure::{Connector, Figure, PLACE_RADIUS, TOKEN_RADIUS, Text};
use super::geometry::{Piece, Vector, rounded};
use super::{Shape, Stroke, too_large};
use crate::Result;

/// TeX's points for one of our pixels.
const UNIT: f64 = 0.75;
/// TeX's largest dimension, in points.
const MAX_DIMENSION: f64 = 16_000.0;

const STYLES: &str = r"  shape style/.style={draw, semithick, fill=white, inner sep=0pt},
  place/.style={shape style, circle},
  transition/.style={shape style},
  immediate/.style={shape style, fill=black},
  state/.style={shape style, rounded corners=5pt},
  shaded/.style={fill=black!20},
  caption/.style={font=\footnotesize, align=center, inner sep=0pt},
  flow/.style={-{Stealth[length=6pt]}},
  read/.style={-},
  inhibitor/.style={-{Circle[open, fill=white, length=5.5pt]}},
  reset/.style={-{Stealth[length=6pt, sep=-1pt] Stealth[length=6pt]}},
  repetition/.style={flow, dashed}]";

pub fn render(figure: &Figure) -> Result<String> {
    if figure.size.x.max(figure.size.y) * UNIT > MAX_DIMENSION {
        return Err(too_large("it would pass TeX's largest dimension"));
    }
    let at = |point: Vector| {
        format!("({},{})", rounded(point.x - figure.origin.x), rounded(point.y - figure.origin.y))
    };
    let mut out = String::new();
    emit!(out, "% Needs \\usepackage{{tikz}}.\n\\usetikzlibrary{{arrows.meta}}%");
    emit!(out, "\\begin{{tikzpicture}}[x={UNIT}pt, y=-{UNIT}pt,\n{STYLES}");
    for Connector { stroke, curve } in &figure.connectors {
        let style = match stroke {
            Stroke::Arrow => "flow",
            Stroke::Line => "read",
            Stroke::Circle => "inhibitor",
            Stroke::DoubleArrow => "reset",
            Stroke::Dashed => "repetition",
        };
        let pieces = curve.pieces.iter().map(|piece| match *piece {
            Piece::Line(end) => format!(" -- {}", at(end)),
            Piece::Bend([a, b, end]) => format!(" .. controls {} and {} .. {}", at(a), at(b), at(end)),
        });
        emit!(out, "  \\draw[{style}] {}{};", at(curve.start), pieces.collect::<String>());
    }
    for (index, body) in figure.bodies.iter().enumerate() {
        let [width, height] = [body.size.x, body.size.y].map(|length| rounded(length * UNIT));
        let boxed = |style| format!("{style}, minimum width={width}pt, minimum height={height}pt");
        let style = match body.shape {
            Shape::Place(_) => format!("place, minimum size={}pt", 2.0 * PLACE_RADIUS * UNIT),
            Shape::Transition => boxed("transition"),
            Shape::Immediate => boxed("immediate"),
            Shape::State => boxed("state"),
        };
        let shade = if body.is_shaded { ", shaded" } else { "" };
        emit!(out, "  \\node[{style}{shade}] (n{index}) at {} {{}};", at(body.centre));
        for dot in body.dots() {
            emit!(out, "  \\fill {} circle[radius={}pt];", at(dot), TOKEN_RADIUS * UNIT);
        }
    }
    for Text { centre, text } in &figure.texts {
        let lines: Vec<_> = text.lines().map(escape).collect();
        emit!(out, "  \\node[caption] at {} {{{}}};", at(*centre), lines.join(r"\\"));
    }
    emit!(out, "\\end{{tikzpicture}}");
    Ok(out)
}

fn escape(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        out += &match c {
            '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{c}"),
            // In braces, these are no argument of a line break and join no ligature.
            '[' | ']' | '*' | '-' | '`' | '\'' => format!("{{{c}}}"),
            '\\' => r"\textbackslash{}".to_owned(),
            '^' => r"\textasciicircum{}".to_owned(),
            '~' => r"\textasciitilde{}".to_owned(),
            '"' => r"\texttt{\char34}".to_owned(),
            '<' | '>' | '|' => format!("${c}$"),
            '…' => r"\dots{}".to_owned(),
            '×' => r"$\times$".to_owned(),
            '→' => r"$\to$".to_owned(),
            '∞' => r"$\infty$".to_owned(),
            '∅' => r"$\emptyset$".to_owned(),
            'λ' => r"$\lambda$".to_owned(),
            'τ' => r"$\tau$".to_owned(),
            'ω' => r"$\omega$".to_owned(),
            _ => c.to_string(),
        };
    }
    out
}
