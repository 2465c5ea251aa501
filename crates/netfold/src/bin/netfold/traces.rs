//! Showing a run, as text.

use std::collections::HashSet;

use netfold::{Change, Ending, Model, Story, Trace};

use crate::terminal::{FAINT, STRONG, listed, plain};

/// A result shows a longer run without its middle.
pub const BRIEF_STEPS: usize = 60;
const BRIEF_PLACES: usize = 24;
/// A longer change of a place, in bytes, is shown without the tokens that stay.
const BRIEF_CHANGE: usize = 60;

/// The story of a trace that the library has replayed already.
pub fn told(model: &Model, trace: &Trace) -> Story {
    outlined(model, trace, usize::MAX)
}

fn outlined(model: &Model, trace: &Trace, most: usize) -> Story {
    model.outline(trace, most).expect("the library replays a trace before it gives it out")
}

/// The text of such a trace, with at most `most` of its steps.
pub fn brief(model: &Model, trace: &Trace, indent: &str, most: usize) -> String {
    text(&outlined(model, trace, most), indent, most)
}

/// The same for a command without `--trace`, whose `hint` says how else to see every step.
pub fn brief_with_hint(model: &Model, trace: &Trace, indent: &str, most: usize, hint: &str) -> String {
    text_with_hint(&outlined(model, trace, most), indent, most, hint)
}

/// The steps with their changes, at most `most` for each, and then how the run ends.
pub fn text(story: &Story, indent: &str, most: usize) -> String {
    text_with_hint(story, indent, most, "--trace FILE saves them all")
}

fn text_with_hint(story: &Story, indent: &str, most: usize, hint: &str) -> String {
    let hidden = &story.omitted;
    let count = story.steps.len() + hidden.len();
    let shown = || (0..hidden.start).chain(hidden.end..count).zip(&story.steps);
    let name_width = shown().map(|(_, step)| step.label().chars().count()).max().unwrap_or(0).min(40);
    let number_width = count.to_string().len();
    let time_width = shown().filter_map(|(_, step)| Some(step.time?.to_string().len())).max().unwrap_or(0);
    let mut lines = Vec::new();
    for (index, step) in shown() {
        if !hidden.is_empty() && index == hidden.end {
            lines.push(format!("{FAINT}… {} more steps; {hint}{FAINT:#}", hidden.len()));
        }
        if matches!(story.ending, Ending::Loop(from) | Ending::Pump(from) if from == index) {
            lines.push(
                if index == 0 { "from the start, for ever:" } else { "and then, for ever:" }.to_owned(),
            );
        }
        let time = step.time.map(|time| format!("at {time:<time_width$}  ")).unwrap_or_default();
        let changes = step.changes.iter().map(change_text);
        lines.push(format!(
            "{FAINT}{:>number_width$}.{FAINT:#} {STRONG}{:<name_width$}{STRONG:#}  {time}{}",
            index + 1,
            plain(&step.label()),
            listed(changes, most.max(BRIEF_PLACES)),
        ));
    }
    let last = marking(&story.last, if most == usize::MAX { most } else { BRIEF_PLACES });
    lines.push(match story.ending {
        Ending::Stop if count == 0 => format!("in the initial marking: {last}"),
        Ending::Dead if count == 0 => format!("the initial marking is dead: {last}"),
        Ending::Stop => format!("reaches: {last}"),
        Ending::Dead => format!("reaches a dead marking: {last}"),
        Ending::Loop(from) if story.is_renamed => {
            format!("returns, up to renaming of thread ids, to the marking before step {}: {last}", from + 1)
        }
        Ending::Loop(from) => format!("returns to the marking before step {}: {last}", from + 1),
        Ending::Pump(from) => {
            format!(
                "each round from step {} adds tokens to {}",
                from + 1,
                listed(story.growing.iter(), BRIEF_PLACES)
            )
        }
    });
    lines.iter().map(|line| format!("{indent}{}", line.trim_end())).collect::<Vec<_>>().join("\n")
}

fn change_text(Change { place, before, after }: &Change) -> String {
    if before.len() + after.len() <= BRIEF_CHANGE {
        return format!("{place} {before} → {after}");
    }
    let (before, after) = (entries(before), entries(after));
    let only_in = |these: &[&str], others: &[&str]| {
        let others: HashSet<_> = others.iter().collect();
        let mut shown: Vec<_> = these.iter().filter(|entry| !others.contains(entry)).copied().collect();
        shown.extend((shown.len() < these.len()).then_some("…"));
        shown.join(",")
    };
    format!("{place} {} → {}", only_in(&before, &after), only_in(&after, &before))
}

/// Cuts the text of a multiset at the commas that stand outside braces and quotes.
fn entries(tokens: &str) -> Vec<&str> {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    let is_separator = |character: char| {
        match (quote, character) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = Some(open).filter(|&open| open != character),
            (None, '"' | '\'') => quote = Some(character),
            (None, '{') => depth += 1,
            (None, '}') => depth -= 1,
            (None, _) => return character == ',' && depth == 0,
        }
        false
    };
    tokens.split(is_separator).collect()
}

pub fn marking(places: &[(String, String)], most: usize) -> String {
    if places.is_empty() {
        return "no tokens".to_owned();
    }
    listed(places.iter().map(|(place, tokens)| format!("{place} = {tokens}")), most)
}
