//! SVG from plain shapes, without styles or markers, so that every converter to PDF draws the same.

use super::figure::{Body, Connector, Figure, PLACE_RADIUS, TOKEN_RADIUS, Text};
use super::geometry::{FONT_SIZE, LINE_HEIGHT, Piece, Vector, rounded};
use super::{Shape, Stroke};
use crate::xml::escape;

const HEAD_LENGTH: f64 = 8.0;
const INHIBITOR_RADIUS: f64 = 3.5;

pub fn render(figure: &Figure) -> String {
    let mut out = String::new();
    let (width, height) = (figure.size.x.ceil(), figure.size.y.ceil());
    emit!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="{} {width} {height}">"#,
        pair(figure.origin)
    );
    let [x, y] = [figure.origin.x, figure.origin.y].map(rounded);
    emit!(out, r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="white"/>"#);
    emit!(out, r#"<g fill="none" stroke="black">"#);
    figure.connectors.iter().for_each(|connector| draw_connector(&mut out, connector));
    emit!(out, "</g>\n<g fill=\"white\" stroke=\"black\" stroke-width=\"1.3\">");
    figure.bodies.iter().for_each(|body| draw_body(&mut out, body));
    emit!(out, "</g>");
    emit!(
        out,
        r#"<g font-family="Helvetica, Arial, sans-serif" font-size="{FONT_SIZE}" text-anchor="middle">"#
    );
    for Text { centre, text } in &figure.texts {
        let first = centre.y + 0.35 * FONT_SIZE - (text.lines().count() as f64 - 1.0) * LINE_HEIGHT / 2.0;
        for (index, line) in text.lines().enumerate() {
            let [x, y] = [centre.x, first + index as f64 * LINE_HEIGHT].map(rounded);
            emit!(out, r#"<text x="{x}" y="{y}">{}</text>"#, escape(line));
        }
    }
    emit!(out, "</g>\n</svg>");
    out
}

fn pair(point: Vector) -> String {
    format!("{} {}", rounded(point.x), rounded(point.y))
}

fn circle(out: &mut String, centre: Vector, radius: f64, style: &str) {
    emit!(out, r#"<circle cx="{}" cy="{}" r="{radius}"{style}/>"#, rounded(centre.x), rounded(centre.y));
}

fn draw_body(out: &mut String, body: &Body) {
    let fill = match body.shape {
        _ if body.is_shaded => r##" fill="#ccc""##,
        Shape::Immediate => r#" fill="black""#,
        _ => "",
    };
    if let Shape::Place(_) = body.shape {
        circle(out, body.centre, PLACE_RADIUS, fill);
        for dot in body.dots() {
            circle(out, dot, TOKEN_RADIUS, r#" fill="black" stroke="none""#);
        }
    } else {
        let corner = body.centre - body.size * 0.5;
        let [x, y, width, height] = [corner.x, corner.y, body.size.x, body.size.y].map(rounded);
        let rounding = if body.shape == Shape::State { r#" rx="7""# } else { "" };
        emit!(out, r#"<rect x="{x}" y="{y}" width="{width}" height="{height}"{rounding}{fill}/>"#);
    }
}

fn draw_connector(out: &mut String, Connector { stroke, curve }: &Connector) {
    let samples = curve.samples(1.0);
    let tip = samples[samples.len() - 1];
    let behind =
        samples.iter().rfind(|&&point| (point - tip).length() >= HEAD_LENGTH).unwrap_or(&curve.start);
    let back = (*behind - tip).unit();
    let mut path = format!("M{}", pair(curve.start));
    for (index, piece) in curve.pieces.iter().enumerate() {
        path += &match *piece {
            // The line stops short, so that it does not blunt the head.
            Piece::Line(_) if index + 1 == curve.pieces.len() && *stroke != Stroke::Line => {
                format!("L{}", pair(tip + back * 3.0))
            }
            Piece::Line(end) => format!("L{}", pair(end)),
            Piece::Bend(points) => format!("C{}", points.map(pair).join(" ")),
        };
    }
    let dashes = if *stroke == Stroke::Dashed { r#" stroke-dasharray="4 3""# } else { "" };
    emit!(out, r#"<path d="{path}"{dashes}/>"#);
    let heads: &[f64] = match stroke {
        Stroke::Line => &[],
        Stroke::Circle => {
            return circle(out, tip + back * (INHIBITOR_RADIUS + 0.8), INHIBITOR_RADIUS, r#" fill="white""#);
        }
        Stroke::Arrow | Stroke::Dashed => &[0.3],
        Stroke::DoubleArrow => &[0.3, 6.5],
    };
    for &distance in heads {
        let at = |along: f64, across: f64| {
            pair(tip + back * (distance + along * HEAD_LENGTH) + back.normal() * across)
        };
        let outline = [at(0.0, 0.0), at(1.0, 3.2), at(0.75, 0.0), at(1.0, -3.2)].join("L");
        emit!(out, r#"<path d="M{outline}Z" fill="black" stroke="none"/>"#);
    }
}
