//! Timelines: lanes, with bars that may overlap in time.

use crate::xml::escape;

const CHARACTER_WIDTH: usize = 7;
const ROW_HEIGHT: usize = 42;
const MARGIN: usize = 12;

/// Something that lasts from one moment to another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bar {
    /// The position of its lane.
    pub lane: usize,
    /// Its first moment.
    pub first: usize,
    /// Its last moment.
    pub last: usize,
    /// Plain text of one or two lines.
    pub label: String,
    /// Whether it is grey.
    pub is_shaded: bool,
}

/// Bars in lanes. Time runs from left to right, and only the order of the moments counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timeline {
    /// What stands above it.
    pub title: String,
    /// The name of each lane.
    pub lanes: Vec<String>,
    /// The bars.
    pub bars: Vec<Bar>,
}

fn text_width(text: &str) -> usize {
    text.lines().map(|line| line.chars().count()).max().unwrap_or(0) * CHARACTER_WIDTH + 2 * MARGIN
}

impl Timeline {
    /// An SVG file with timelines one below the other.
    pub fn render(timelines: &[Self]) -> String {
        let (mut body, mut width, mut height) = (String::new(), MARGIN, MARGIN);
        for timeline in timelines {
            width = width.max(timeline.draw(&mut body, &mut height));
        }
        let mut out = String::new();
        emit!(
            out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">"#
        );
        emit!(out, r#"<rect width="{width}" height="{height}" fill="white"/>"#);
        emit!(out, "<g font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\">\n{body}</g>\n</svg>");
        out
    }

    /// Draws from `top` down, moves that below the picture, and gives the width.
    fn draw(&self, out: &mut String, top: &mut usize) -> usize {
        let mut moments: Vec<_> = self.bars.iter().flat_map(|bar| [bar.first, bar.last]).collect();
        moments.sort_unstable();
        moments.dedup();
        let column = |moment| moments.partition_point(|&earlier| earlier < moment);
        let mut widths = vec![0; moments.len()];
        for bar in &self.bars {
            let each = text_width(&bar.label) / if bar.first == bar.last { 1 } else { 2 };
            [bar.first, bar.last]
                .into_iter()
                .for_each(|end| widths[column(end)] = widths[column(end)].max(each));
        }
        let mut edges = vec![self.lanes.iter().map(|lane| text_width(lane)).max().unwrap_or(0)];
        widths.iter().for_each(|width| edges.push(edges[edges.len() - 1] + width));
        let right = edges[edges.len() - 1];
        emit!(
            out,
            r#"<text x="{MARGIN}" y="{}" font-weight="bold">{}</text>"#,
            *top + MARGIN,
            escape(&self.title)
        );
        *top += 2 * MARGIN;
        for (lane, name) in self.lanes.iter().enumerate() {
            emit!(out, r##"<path d="M{MARGIN} {top}H{right}" stroke="#bbb"/>"##);
            emit!(out, r#"<text x="{MARGIN}" y="{}">{}</text>"#, *top + ROW_HEIGHT / 2 + 4, escape(name));
            let mut bars: Vec<_> = self.bars.iter().filter(|bar| bar.lane == lane).collect();
            bars.sort_by_key(|bar| bar.first);
            // The first free moment of each row: bars that overlap in one lane stand below one another.
            let mut rows = vec![0];
            for bar in bars {
                let row = rows.iter().position(|&free| free <= bar.first).unwrap_or(rows.len());
                rows.resize(rows.len().max(row + 1), 0);
                rows[row] = bar.last + 1;
                let (x, y) = (edges[column(bar.first)] + 3, *top + row * ROW_HEIGHT + 4);
                let width = edges[column(bar.last) + 1].saturating_sub(x + 3);
                let fill = if bar.is_shaded { "#ddd" } else { "white" };
                emit!(
                    out,
                    r#"<rect x="{x}" y="{y}" width="{width}" height="34" rx="4" fill="{fill}" stroke="black"/>"#
                );
                for (line, y) in bar.label.lines().zip([y + 14, y + 28]) {
                    emit!(
                        out,
                        r#"<text x="{}" y="{y}" text-anchor="middle">{}</text>"#,
                        x + width / 2,
                        escape(line)
                    );
                }
            }
            *top += rows.len() * ROW_HEIGHT;
        }
        *top += MARGIN;
        (right + MARGIN).max(text_width(&self.title))
    }
}
