//! Tina's `.net`.

use std::collections::BTreeMap;

use netfold_model::net::{ArcKind, Interval, Priorities, Timing};
use netfold_model::{Name, TransitionId};

use super::names::{Rules, is_identifier_part, label};
use super::{Job, arcs};
use crate::Result;
use crate::read::tina::KEYWORDS;

const RULES: Rules = Rules {
    allows: |c| !c.is_control() && c != char::REPLACEMENT_CHARACTER,
    is_reserved: |_| false,
    has_one_namespace: false,
    has_labels: true,
};

pub fn write(job: &mut Job<'_>) -> Result<()> {
    job.refuse("reset arc", |t| !t.resets.is_empty())?;
    job.check_time(|timing| matches!(timing, Timing::Interval(_) | Timing::Delay(_)))?;
    let is_whole = |span: Interval| {
        span.earliest.fract() == 0.0 && (span.latest.is_infinite() || span.latest.fract() == 0.0)
    };
    job.refuse("fractional time", |t| !is_whole(t.timing.interval()))?;
    // Beside intervals, an immediate transition must stay urgent.
    let is_timed = job.net.time_restricts_runs();
    job.encode_capacities(false)?;
    let names = job.names(&RULES);
    let (net, out) = (&*job.net, &mut job.out);
    emit!(out, "net {}", quoted(&net.name));
    for (id, place) in net.place_ids().zip(net.places()) {
        let marking = if place.initial > 0 { format!(" ({})", place.initial) } else { String::new() };
        emit!(out, "pl {}{marking}", heading(&place.name, names.place(id)));
    }
    for (id, transition) in net.transition_ids().zip(net.transitions()) {
        let mut sides = [String::new(), String::new()];
        for (kind, place, weight) in arcs(transition) {
            let mark = match kind {
                ArcKind::Read => format!("?{weight}"),
                ArcKind::Inhibitor => format!("?-{weight}"),
                _ if weight == 1 => String::new(),
                _ => format!("*{weight}"),
            };
            sides[usize::from(kind == ArcKind::Output)] += &format!(" {}{mark}", quoted(names.place(place)));
        }
        let time = if is_timed { interval(transition.timing.interval()) } else { String::new() };
        emit!(out, "tr {}{time}{} ->{}", heading(&transition.name, names.transition(id)), sides[0], sides[1]);
    }
    let list =
        |all: &[TransitionId]| all.iter().map(|&t| quoted(names.transition(t))).collect::<Vec<_>>().join(" ");
    match net.priorities() {
        Priorities::None => {}
        Priorities::Levels(levels) => {
            let mut classes: BTreeMap<_, Vec<_>> = BTreeMap::new();
            net.transition_ids().for_each(|id| classes.entry(levels[id.index()]).or_default().push(id));
            for (lower, higher) in classes.values().zip(classes.values().skip(1)) {
                emit!(out, "pr {} > {}", list(higher), list(lower));
            }
        }
        Priorities::Order(above) => {
            for (lower, higher) in net.transition_ids().zip(above).filter(|(_, higher)| !higher.is_empty()) {
                emit!(out, "pr {} > {}", list(higher), list(&[lower]));
            }
        }
    }
    Ok(())
}

fn heading(name: &Name, written: &str) -> String {
    label(name, written)
        .map_or_else(|| quoted(written), |label| format!("{} : {}", quoted(written), quoted(label)))
}

fn quoted(name: &str) -> String {
    if !name.is_empty() && name.chars().all(is_identifier_part) && !KEYWORDS.contains(&name) {
        return name.to_owned();
    }
    let name = name.replace(|c| !(RULES.allows)(c), " ");
    format!("{{{}}}", name.replace('\\', r"\\").replace('{', r"\{").replace('}', r"\}"))
}

fn interval(span: Interval) -> String {
    let start = if span.open_start { ']' } else { '[' };
    match span.latest {
        f64::INFINITY => format!(" {start}{},w[", span.earliest),
        latest => format!(" {start}{},{latest}{}", span.earliest, if span.open_end { '[' } else { ']' }),
    }
}
