//! PNML that netfold reads back in full, and in which other tools find the same behaviour as far as they can.
//!
//! Read arcs are loops and capacities are complement places, each marked so that netfold undoes it. Inhibitor
//! and reset arcs carry the labels of both ProM and Tina. Priorities and timing are netfold's own labels.

use netfold_model::net::{ArcKind, Point, Priorities, Servers, Timing};
use netfold_model::{Name, Net, TransitionId};

use super::encode::{self, loop_weight, weight};
use super::names::{Names, Rules, label};
use super::{Job, arcs};
use crate::Result;
use crate::xml::escape;

const RULES: Rules = Rules {
    allows: |c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.') || (c >= 'À' && c.is_alphabetic()),
    is_reserved: |name| !name.starts_with(|c: char| c.is_alphabetic() || c == '_'),
    has_one_namespace: true,
    has_labels: true,
};

pub fn write(job: &mut Job<'_>, last_lines: &str) -> Result<()> {
    let original = job.net.clone();
    let features = original.features();
    if features.capacities {
        *job.net.to_mut() = encode::complemented(&job.net, false).map_err(|why| job.cannot(why))?;
    }
    if features.reads {
        *job.net.to_mut() = encode::reads_as_loops(&job.net).map_err(|why| job.cannot(why))?;
    }
    if features.priorities || original.time_restricts_runs() {
        job.warn(
            "PNML has no standard for priorities and time, so only netfold will follow them in this file",
        );
    }
    let names = job.names(&RULES);
    let (net, out) = (&*job.net, &mut job.out);
    emit!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#);
    emit!(out, r#"<pnml xmlns="http://www.pnml.org/version-2009/grammar/pnml">"#);
    emit!(
        out,
        r#"  <net id="{}" type="http://www.pnml.org/version-2009/grammar/ptnet">"#,
        names.free_prefix("net")
    );
    emit!(out, "    <name><text>{}</text></name>", escape(&net.name));
    if let Some(what) = &net.unfollowed_time {
        emit!(out, "    {}", own(&format!("<unfollowedTime>{}</unfollowedTime>", escape(what))));
    }
    emit!(out, r#"    <page id="{}">"#, names.free_prefix("page"));
    for (id, place) in net.place_ids().zip(net.places()) {
        let mut labels = heading(&place.name, names.place(id), net.layout.places.get(&id));
        if place.initial > 0 {
            labels += &format!("<initialMarking><text>{}</text></initialMarking>", place.initial);
        }
        labels += &own(&match original.places().get(id.index()) {
            Some(place) => {
                place.capacity.map(|limit| format!("<capacity>{limit}</capacity>")).unwrap_or_default()
            }
            None => "<complement/>".to_owned(),
        });
        emit!(out, r#"      <place id="{}">{labels}</place>"#, names.place(id));
    }
    for id in net.transition_ids() {
        let heading = heading(&net[id].name, names.transition(id), net.layout.transitions.get(&id));
        let extras = own(&(priority(net, &names, id) + &timing(net[id].timing)));
        emit!(out, r#"      <transition id="{}">{heading}{extras}</transition>"#, names.transition(id));
    }
    write_arcs(out, net, &original, &names);
    emit!(out, "    </page>");
    if !net.final_markings.is_empty() {
        emit!(out, "    <finalmarkings>");
        for marking in &net.final_markings {
            let entry = |place, tokens| {
                format!(r#"<place idref="{}"><text>{tokens}</text></place>"#, names.place(place))
            };
            let mut entries: Vec<_> = marking.iter().map(|&(place, tokens)| entry(place, tokens)).collect();
            let limited = original.place_ids().filter_map(|place| Some((place, original[place].capacity?)));
            for ((place, capacity), complement) in limited.zip(net.place_ids().skip(original.places().len()))
            {
                let tokens = marking.iter().find(|entry| entry.0 == place).map_or(0, |entry| entry.1);
                entries.push(entry(complement, capacity.saturating_sub(tokens)));
            }
            emit!(out, "      <marking>{}</marking>", entries.concat());
        }
        emit!(out, "    </finalmarkings>");
    }
    emit!(out, "{last_lines}  </net>\n</pnml>");
    Ok(())
}

fn write_arcs(out: &mut String, net: &Net, original: &Net, names: &Names) {
    let prefix = names.free_prefix("arc");
    let all = net.transition_ids().flat_map(|id| arcs(&net[id]).map(move |arc| (id, arc)));
    for (number, (id, (kind, place, tokens))) in all.enumerate() {
        let (mut labels, mut drawn_kind) = (String::new(), kind);
        if tokens != 1 {
            labels += &format!("<inscription><text>{tokens}</text></inscription>");
        }
        let (read, looped) = (weight(&original[id].reads, place), loop_weight(&original[id], place));
        let special = |name| format!(r#"<arctype><text>{name}</text></arctype><type value="{name}"/>"#);
        match kind {
            ArcKind::Inhibitor => labels += &special("inhibitor"),
            ArcKind::Reset => labels += &special("reset"),
            ArcKind::Input if read > 0 => {
                labels += &own(&format!("<loop>{looped}</loop><read>{read}</read>"));
                drawn_kind = if looped == tokens { ArcKind::Read } else { kind };
            }
            ArcKind::Output if looped > 0 && original[id].resets.binary_search(&place).is_err() => {
                labels += &own(&format!("<loop>{looped}</loop>"));
            }
            _ => {}
        }
        labels += &graphics(net.layout.bends.get(&(drawn_kind, place, id)).into_iter().flatten());
        let (place, transition) = (names.place(place), names.transition(id));
        let (source, target) =
            if kind == ArcKind::Output { (transition, place) } else { (place, transition) };
        let end = if labels.is_empty() { "/>".to_owned() } else { format!(">{labels}</arc>") };
        emit!(out, r#"      <arc id="{prefix}{number}" source="{source}" target="{target}"{end}"#);
    }
}

fn heading(name: &Name, written: &str, position: Option<&Point>) -> String {
    format!(
        "<name><text>{}</text></name>{}",
        escape(label(name, written).unwrap_or(written)),
        graphics(position)
    )
}

fn graphics<'a>(points: impl IntoIterator<Item = &'a Point>) -> String {
    let positions: String =
        points.into_iter().map(|Point { x, y }| format!(r#"<position x="{x}" y="{y}"/>"#)).collect();
    if positions.is_empty() { positions } else { format!("<graphics>{positions}</graphics>") }
}

/// Wraps netfold's own labels, if there are any.
fn own(labels: &str) -> String {
    if labels.is_empty() {
        return String::new();
    }
    format!(r#"<toolspecific tool="netfold" version="1">{labels}</toolspecific>"#)
}

fn priority(net: &Net, names: &Names, transition: TransitionId) -> String {
    match net.priorities() {
        Priorities::None => String::new(),
        Priorities::Levels(levels) => format!("<priority>{}</priority>", levels[transition.index()]),
        Priorities::Order(above) => above[transition.index()]
            .iter()
            .map(|&t| format!(r#"<below transition="{}"/>"#, names.transition(t)))
            .collect(),
    }
}

fn timing(timing: Timing) -> String {
    match timing {
        Timing::Untimed => String::new(),
        Timing::Immediate { weight } => format!(r#"<immediate weight="{weight}"/>"#),
        Timing::Delay(delay) => format!(r#"<deterministic delay="{delay}"/>"#),
        Timing::Exponential { rate, servers: Servers::Infinite } => {
            format!(r#"<exponential rate="{rate}" servers="infinite"/>"#)
        }
        Timing::Exponential { rate, servers: Servers::Finite(count) } => {
            format!(r#"<exponential rate="{rate}" servers="{count}"/>"#)
        }
        Timing::Interval(span) => {
            let closure = [["closed", "closed-open"], ["open-closed", "open"]];
            let closure = closure[usize::from(span.open_start)][usize::from(span.open_end)];
            let latest = if span.latest.is_finite() {
                format!("<cn>{}</cn>", span.latest)
            } else {
                "<infinity/>".into()
            };
            format!(r#"<interval closure="{closure}"><cn>{}</cn>{latest}</interval>"#, span.earliest)
        }
    }
}
