//! Line charts in SVG.

use super::geometry::rounded;
use crate::xml::escape;

const LEFT: f64 = 70.0;
const TOP: f64 = 20.0;
const WIDTH: f64 = 600.0;
const HEIGHT: f64 = 320.0;
const LEGEND_LINE: f64 = 18.0;

/// Okabe and Ito's colours, which colour-blind readers can tell apart. Later curves repeat them with dashes.
const COLOURS: [&str; 7] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const DASHES: [&str; 3] = ["none", "6 3", "2 3"];

/// One line of a chart.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Curve {
    /// Plain text for the legend.
    pub label: String,
    /// Its value at each of the chart's positions.
    pub values: Vec<f64>,
    /// The lower and upper edge of a band around each value, or nothing.
    pub band: Vec<(f64, f64)>,
}

/// Curves over shared positions. Both axes start at zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chart {
    /// What the horizontal and the vertical axis show.
    pub axes: [String; 2],
    /// The horizontal positions, ascending.
    pub positions: Vec<f64>,
    /// The curves.
    pub curves: Vec<Curve>,
}

/// An axis from zero to a round number.
struct Axis {
    /// The distance between two marks is `digit * 10^power`.
    digit: u32,
    power: i32,
    marks: u32,
}

impl Axis {
    fn new(values: impl Iterator<Item = f64>) -> Self {
        let most = values.filter(|value| value.is_normal()).reduce(f64::max).unwrap_or(1.0);
        let power = (most / 6.0).log10().floor() as i32;
        let marks = |digit| (most / 10f64.powi(power) / f64::from(digit) - 1e-9).ceil() as u32;
        let digit = [1, 2, 5].into_iter().find(|&digit| marks(digit) <= 6).unwrap_or(10);
        Self { digit, power, marks: marks(digit).max(1) }
    }

    fn share(&self, value: f64) -> f64 {
        value / 10f64.powi(self.power) / f64::from(self.digit * self.marks)
    }

    /// Each mark's share of the axis, and its text.
    fn labels(&self) -> impl Iterator<Item = (f64, String)> {
        (0..=self.marks).map(|mark| {
            let digits = mark * self.digit;
            let text = match self.power {
                _ if mark == 0 => "0".to_owned(),
                power @ -4..=5 => {
                    format!("{:.*}", (-power).max(0) as usize, f64::from(digits) * 10f64.powi(power))
                }
                power => format!("{digits}e{power}"),
            };
            (f64::from(mark) / f64::from(self.marks), text)
        })
    }
}

impl Chart {
    /// The text of an SVG file.
    pub fn svg(&self) -> String {
        let across = Axis::new(self.positions.iter().copied());
        let tops =
            self.curves.iter().flat_map(|curve| curve.band.iter().map(|band| &band.1).chain(&curve.values));
        let up = Axis::new(tops.copied());
        let (right, bottom) = (LEFT + WIDTH, TOP + HEIGHT);
        let longest = self.curves.iter().map(|curve| curve.label.chars().count()).max().unwrap_or(0);
        let width = right + 60.0 + 8.0 * longest as f64;
        let height = (bottom + 50.0).max(TOP + LEGEND_LINE * (self.curves.len() + 1) as f64);

        let mut out = String::new();
        emit!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}""#);
        emit!(
            out,
            r#" viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" font-size="12">"#
        );
        emit!(out, r#"<rect width="{width}" height="{height}" fill="white"/>"#);
        for (share, text) in across.labels() {
            let x = rounded(LEFT + share * WIDTH);
            emit!(out, r##"<path d="M{x} {TOP}V{bottom}" stroke="#ddd"/>"##);
            emit!(out, r#"<text x="{x}" y="{}" text-anchor="middle">{text}</text>"#, bottom + 17.0);
        }
        for (share, text) in up.labels() {
            let y = rounded(bottom - share * HEIGHT);
            emit!(out, r##"<path d="M{LEFT} {y}H{right}" stroke="#ddd"/>"##);
            emit!(
                out,
                r#"<text x="{}" y="{}" text-anchor="end">{text}</text>"#,
                LEFT - 6.0,
                rounded(y + 4.0)
            );
        }
        emit!(out, r#"<path d="M{LEFT} {TOP}V{bottom}H{right}" fill="none" stroke="black"/>"#);
        let (centre, middle) = (LEFT + WIDTH / 2.0, TOP + HEIGHT / 2.0);
        let frames =
            [format!("translate({centre} {})", bottom + 38.0), format!("translate(16 {middle}) rotate(-90)")];
        for (frame, title) in frames.iter().zip(&self.axes) {
            emit!(out, r#"<text transform="{frame}" text-anchor="middle">{}</text>"#, escape(title));
        }

        let point = |(&position, value): (&f64, f64)| {
            let (x, y) = (LEFT + across.share(position) * WIDTH, bottom - up.share(value) * HEIGHT);
            format!("{},{} ", rounded(x), rounded(y))
        };
        for (index, Curve { label, values, band }) in self.curves.iter().enumerate() {
            let (colour, dashes) =
                (COLOURS[index % COLOURS.len()], DASHES[index / COLOURS.len() % DASHES.len()]);
            let lower = self.positions.iter().zip(band.iter().map(|band| band.0));
            let upper = self.positions.iter().zip(band.iter().map(|band| band.1));
            let outline: String = lower.chain(upper.rev()).map(point).collect();
            if !outline.is_empty() {
                emit!(out, r#"<polygon points="{outline}" fill="{colour}" fill-opacity="0.15"/>"#);
            }
            let style =
                format!(r#"fill="none" stroke="{colour}" stroke-width="1.6" stroke-dasharray="{dashes}""#);
            let line: String = self.positions.iter().zip(values.iter().copied()).map(point).collect();
            emit!(out, r#"<polyline points="{line}" {style}/>"#);
            let y = TOP + LEGEND_LINE * (index as f64 + 0.5);
            emit!(out, r#"<path d="M{} {y}h24" {style}/>"#, right + 16.0);
            emit!(out, r#"<text x="{}" y="{}">{}</text>"#, right + 46.0, y + 4.0, escape(label));
        }
        emit!(out, "</svg>");
        out
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn axes_end_at_round_numbers() {
        let labels = |most| Axis::new([most].into_iter()).labels().map(|label| label.1).collect::<Vec<_>>();
        assert_eq!(labels(0.27), ["0", "0.05", "0.10", "0.15", "0.20", "0.25", "0.30"]);
        assert_eq!(labels(100.0), ["0", "20", "40", "60", "80", "100"]);
        assert_eq!(labels(0.0).last().unwrap(), "1.0");
    }

    #[test]
    fn labels_stay_text() {
        let curve = Curve { label: "<b>".to_owned(), values: vec![0.0, 1.0], band: Vec::new() };
        let svg = Chart { positions: vec![0.0, 1.0], curves: vec![curve], ..Chart::default() }.svg();
        assert!(svg.contains("&lt;b&gt;") && svg.contains(r#"points="70,340 670,20 ""#), "{svg}");
    }
}
