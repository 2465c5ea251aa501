//! Measures as a table, JSON or CSV, and the plot.

use netfold::Error;
use netfold::simulation::{Chart, Course, Curve, Estimate};
use serde_json::{Map, Value, json};

use super::Request;
use crate::terminal::{FAINT, STRONG, grouped, plain};

/// A table shows no more rows of one measure.
const BRIEF_ROWS: usize = 50;
const CSV_HEADER: &str = "time,measure,name,value,low,high";

/// One measure of some nodes or conditions.
struct Block<'a> {
    key: &'static str,
    title: &'static str,
    rows: Vec<(&'a str, Estimate)>,
}

/// The measures of the long run, or of one time.
pub struct Sheet<'a> {
    pub time: Option<f64>,
    is_exact: bool,
    blocks: Vec<Block<'a>>,
}

/// A value without an interval.
pub fn point(mean: f64) -> Estimate {
    Estimate { mean, interval: None }
}

impl<'a> Sheet<'a> {
    pub fn new(request: &Request, time: Option<f64>) -> Self {
        Self { time, is_exact: request.options.exact, blocks: Vec::new() }
    }

    fn add(
        &mut self,
        key: &'static str,
        title: &'static str,
        rows: impl Iterator<Item = (&'a str, Estimate)>,
    ) {
        self.blocks
            .extend(Some(Block { key, title, rows: rows.collect() }).filter(|block| !block.rows.is_empty()));
    }

    /// Adds the throughputs, mean tokens and probabilities that were asked for.
    pub fn averages(&mut self, request: &Request<'a>, [throughput, tokens, conditions]: [&[Estimate]; 3]) {
        let transitions = request.transitions.iter().map(|&(t, name)| (name, throughput[t.index()]));
        self.add("throughput", "throughput", transitions);
        self.add(
            "tokens",
            "mean tokens",
            request.places.iter().map(|&(place, name)| (name, tokens[place.index()])),
        );
        let texts = request.options.probability.iter().map(String::as_str);
        self.add("probability", "probability", texts.zip(conditions.iter().copied()));
    }

    /// Adds how likely the goal is reached, and when.
    pub fn passage(&mut self, request: &Request<'a>, reached: Option<Estimate>, time: Option<Estimate>) {
        let goal = || request.options.until.as_deref().into_iter();
        let is_partial = !self.is_exact && reached.is_some_and(|reached| reached.mean < 1.0);
        self.add("reached", "chance to reach", goal().zip(reached));
        self.add("time_until", if is_partial { "time, if reached" } else { "time until" }, goal().zip(time));
    }

    pub fn table(&self, confidence: f64) -> String {
        let digits = if self.is_exact { 10 } else { 5 };
        let rows = || self.blocks.iter().flat_map(|block| block.rows.iter().take(BRIEF_ROWS));
        let names = rows().map(|row| plain(row.0).chars().count() + 2);
        let width = names.chain(self.blocks.iter().map(|block| block.title.len())).max().unwrap_or(0).min(48);
        let mut lines = Vec::new();
        for Block { title, rows, .. } in &self.blocks {
            let level = rows[0].1.interval.map(|_| format!("{}% interval", number(100.0 * confidence, 9)));
            let level = level.map(|level| format!("{:16}{FAINT}{level}{FAINT:#}", ""));
            let width_of_title = if level.is_some() { width } else { 0 };
            lines.push(format!("\n{STRONG}{title:width_of_title$}{STRONG:#}{}", level.unwrap_or_default()));
            for (name, Estimate { mean, interval }) in rows.iter().take(BRIEF_ROWS) {
                let range = interval
                    .map(|(low, high)| format!("{} to {}", number(low, digits), number(high, digits)));
                let (name, mean) = (format!("  {}", plain(name)), number(*mean, digits));
                lines.push(
                    format!("{name:width$}  {mean:12}  {}", range.unwrap_or_default()).trim_end().to_owned(),
                );
            }
            if rows.len() > BRIEF_ROWS {
                let more = grouped(rows.len() - BRIEF_ROWS);
                lines.push(format!("  {FAINT}… {more} more; --csv and --json have them all{FAINT:#}"));
            }
        }
        lines.iter().map(|line| format!("\n{line}")).collect()
    }

    pub fn json(&self) -> Map<String, Value> {
        let value = |Estimate { mean, interval }: Estimate| match self.is_exact {
            true if mean.is_infinite() => json!("inf"),
            true => json!(mean),
            false => {
                json!({ "mean": mean, "low": interval.map(|ends| ends.0), "high": interval.map(|ends| ends.1) })
            }
        };
        let block =
            |block: &Block| block.rows.iter().map(|&(name, estimate)| (name, value(estimate))).collect();
        let time = self.time.map(|time| ("time".to_owned(), json!(time)));
        time.into_iter().chain(self.blocks.iter().map(|one| (one.key.to_owned(), block(one)))).collect()
    }
}

/// A number with at most this many significant digits.
pub fn number(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e12).contains(&rounded) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

pub fn csv(sheets: &[Sheet]) -> String {
    let mut lines = vec![CSV_HEADER.to_owned()];
    for Sheet { time, blocks, .. } in sheets {
        for Block { key, rows, .. } in blocks {
            lines.extend(rows.iter().map(|&(name, estimate)| csv_line(*time, key, name, estimate)));
        }
    }
    lines.join("\n")
}

fn csv_line(time: Option<f64>, measure: &str, name: &str, Estimate { mean, interval }: Estimate) -> String {
    // A spreadsheet would run a name that starts like a formula.
    let guard = if name.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    let name = plain(name).replace('"', "\"\"");
    let [time, mean, low, high] =
        [time, Some(mean), interval.map(|ends| ends.0), interval.map(|ends| ends.1)]
            .map(|value| value.map(|value| number(value, 17)).unwrap_or_default());
    format!("{time},{measure},\"{guard}{name}\",{mean},{low},{high}")
}

impl Request<'_> {
    /// Writes the plot, if one was asked for. Its curves are those of the first places that are shown.
    pub fn save_plot(&self, course: &Course, axis: &str) -> Result<(), Error> {
        let (Some(path), Some(is_picture)) = (&self.options.plot, self.plots_picture()?) else {
            return Ok(());
        };
        let curves = self.places.iter().map(|place| place.1).zip(&course.tokens);
        let text = if is_picture {
            let curves = curves.map(|(name, tokens)| Curve {
                label: name.to_owned(),
                values: tokens.iter().map(|estimate| estimate.mean).collect(),
                band: tokens.iter().map_while(|estimate| estimate.interval).collect(),
            });
            let axes = [axis.to_owned(), "mean tokens".to_owned()];
            Chart { axes, positions: course.times.clone(), curves: curves.collect() }.svg()
        } else {
            let lines = curves.flat_map(|(name, tokens)| {
                let points = course.times.iter().zip(tokens);
                points.map(move |(&time, &estimate)| csv_line(Some(time), "tokens", name, estimate))
            });
            [CSV_HEADER.to_owned()].into_iter().chain(lines).map(|line| line + "\n").collect()
        };
        netfold::write_atomically(path, text).map_err(|error| Error::file("write", path, error))
    }
}
