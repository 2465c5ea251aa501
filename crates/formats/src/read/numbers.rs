//! Numbers as net files write them. Errors are messages, to which the caller adds the position.

use netfold_model::net::{Interval, Point, Servers, Timing};
use netfold_model::{MAX_TOKENS, Tokens};

use crate::xml::{Element, Tag};

/// A number of tokens.
pub fn count(text: &str) -> Result<Tokens, String> {
    if let &[digit @ b'0'..=b'9'] = text.as_bytes() {
        return Ok((digit - b'0').into());
    }
    let text = text.trim();
    if text.is_empty() {
        return Err("expected a number of tokens".to_owned());
    }
    if !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("`{text}` is not a number of tokens"));
    }
    text.parse().ok().filter(|&count| count <= MAX_TOKENS).ok_or_else(|| too_large(text))
}

/// The message for a count past [`MAX_TOKENS`].
pub fn too_large(text: &str) -> String {
    format!("`{text}` is too large: a count is at most {MAX_TOKENS}")
}

/// A time, rate or weight: finite and not negative.
pub fn real(text: &str) -> Result<f64, String> {
    let value = text.trim().parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
    value.ok_or_else(|| format!("`{text}` is not a number from 0 up"))
}

/// A priority level.
pub fn level(text: &str) -> Result<i64, String> {
    text.trim().parse().map_err(|_| format!("`{text}` is not a priority"))
}

/// A position, or `None` if it makes no sense: layout never stops a net from being read.
pub fn point(x: &str, y: &str, scale: f64) -> Option<Point> {
    let coordinate = |text: &str| text.trim().parse().ok().filter(|value: &f64| value.abs() < 1e9);
    Some(Point { x: coordinate(x)? * scale, y: coordinate(y)? * scale })
}

/// The timing of a transition that fires within an interval.
pub fn within(span: Interval) -> Result<Timing, String> {
    let Interval { earliest, latest, open_start, open_end } = span;
    if earliest > latest || (earliest == latest && (open_start || open_end)) {
        return Err("this time interval is empty".to_owned());
    }
    let timing = Timing::Interval(Interval { open_end: open_end || latest.is_infinite(), ..span });
    Ok(if timing.restricts_runs() { timing } else { Timing::Untimed })
}

/// The position in two attributes of a tag.
pub fn position(tag: Tag<'_>, names: [&str; 2], scale: f64) -> crate::Result<Option<Point>> {
    let [x, y] = tag.attributes(names)?;
    Ok(x.zip(y).and_then(|(x, y)| point(&x, &y, scale)))
}

/// The `<point>` children of an element.
pub fn points(path: &Element<'_>, scale: f64) -> crate::Result<Vec<Point>> {
    path.all("point").filter_map(|point| position(point.tag, ["x", "y"], scale).transpose()).collect()
}

/// The bends of a path whose first and last points are on its nodes.
pub fn inner(mut path: Vec<Point>) -> Vec<Point> {
    path.pop();
    path.into_iter().skip(1).collect()
}

/// A number of servers.
pub fn servers(text: &str) -> Result<Servers, String> {
    if text.eq_ignore_ascii_case("infinite") {
        return Ok(Servers::Infinite);
    }
    let count = text.trim().parse().ok().filter(|&count| count > 0);
    count.map(Servers::Finite).ok_or_else(|| format!("`{text}` is not a number of servers"))
}
