//! The formats of plain nets: LoLA, PEP and APT.

use netfold_model::net::{Arc, ArcKind, Point};
use netfold_model::{Name, Net};

use super::encode::weight;
use super::names::{Rules, is_identifier_part, label};
use super::{Job, arcs};
use crate::Result;
use crate::read::lola;

/// The initial marking in the form of arcs.
fn marked(net: &Net) -> Vec<Arc> {
    net.place_ids()
        .map(|place| Arc { place, weight: net[place].initial })
        .filter(|arc| arc.weight > 0)
        .collect()
}

fn joined(arcs: &[Arc], show: impl Fn(&Arc) -> String) -> String {
    arcs.iter().map(show).collect::<Vec<_>>().join(", ")
}

pub fn write_lola(job: &mut Job<'_>) -> Result<()> {
    job.make_plain(false)?;
    if job.net.places().is_empty() || job.net.transitions().is_empty() {
        job.warn("LoLA itself reads no net without places or without transitions");
    }
    let names = job.names(&Rules {
        allows: |c| lola::is_name_part(c) && !c.is_control() && c != char::REPLACEMENT_CHARACTER,
        is_reserved: |name| lola::KEYWORDS.contains(&name) || name.starts_with("/*"),
        has_one_namespace: false,
        has_labels: false,
    });
    let (net, out) = (&*job.net, &mut job.out);
    let list = |arcs: &[Arc]| joined(arcs, |arc| format!("{}: {}", names.place(arc.place), arc.weight));
    emit!(out, "PLACE\n  {};\n", net.place_ids().map(|id| names.place(id)).collect::<Vec<_>>().join(",\n  "));
    emit!(out, "MARKING\n  {};", list(&marked(net)));
    for (id, transition) in net.transition_ids().zip(net.transitions()) {
        emit!(out, "\nTRANSITION {}", names.transition(id));
        emit!(out, "  CONSUME {};\n  PRODUCE {};", list(&transition.inputs), list(&transition.outputs));
    }
    Ok(())
}

pub fn write_pep(job: &mut Job<'_>) -> Result<()> {
    job.make_plain(true)?;
    let is_beyond_cunf = |t: &netfold_model::net::Transition| {
        arcs(t).any(|(kind, place, tokens)| {
            tokens > 1 || (kind == ArcKind::Read && weight(&t.inputs, place) > 0)
        })
    };
    if job.net.transitions().iter().any(is_beyond_cunf) {
        job.warn("this net has weighted or overlapping arcs, which some readers of PEP's format ignore");
    }
    let names = job.names(&Rules {
        allows: |c| !c.is_control() && !matches!(c, '"' | char::REPLACEMENT_CHARACTER),
        is_reserved: |_| false,
        has_one_namespace: false,
        has_labels: false,
    });
    let (net, out) = (&*job.net, &mut job.out);
    let at = |point: &Point| format!("{:.0}@{:.0}", point.x, point.y);
    emit!(out, "PEP\nPTNet\nFORMAT_N2\nPL");
    for (id, place) in net.place_ids().zip(net.places()) {
        let marking = if place.initial > 0 { format!("M{0}m{0}", place.initial) } else { String::new() };
        let position = net.layout.places.get(&id).map(at).unwrap_or_default();
        emit!(out, "{}\"{}\"{position}{marking}", id.0 + 1, names.place(id));
    }
    emit!(out, "TR");
    for id in net.transition_ids() {
        let position = net.layout.transitions.get(&id).map(at).unwrap_or_default();
        emit!(out, "{}\"{}\"{position}", id.0 + 1, names.transition(id));
    }
    let sections = [("TP", ArcKind::Output), ("PT", ArcKind::Input), ("RA", ArcKind::Read)];
    for &(section, wanted) in &sections[..2 + usize::from(net.features().reads)] {
        emit!(out, "{section}");
        for id in net.transition_ids() {
            for (kind, place, weight) in arcs(&net[id]).filter(|arc| arc.0 == wanted) {
                let weight = if weight == 1 { String::new() } else { format!("w{weight}") };
                match kind {
                    ArcKind::Input => emit!(out, "{}>{}{weight}", place.0 + 1, id.0 + 1),
                    _ => emit!(out, "{}<{}{weight}", id.0 + 1, place.0 + 1),
                }
            }
        }
    }
    Ok(())
}

pub fn write_apt(job: &mut Job<'_>) -> Result<()> {
    job.make_plain(false)?;
    let names = job.names(&Rules {
        allows: is_identifier_part,
        is_reserved: |name| name.starts_with(|c: char| c.is_ascii_digit()),
        has_one_namespace: true,
        has_labels: true,
    });
    let (net, out) = (&*job.net, &mut job.out);
    // APT's strings have no escapes.
    let string =
        |text: &str| text.replace('"', "'").replace(|c: char| c.is_control() || c == '\u{fffd}', " ");
    let node = |name: &Name, written: &str| match label(name, written) {
        Some(label) => format!("{written}[label=\"{}\"]", string(label)),
        None => written.to_owned(),
    };
    let set = |arcs: &[Arc]| joined(arcs, |arc| format!("{}*{}", arc.weight, names.place(arc.place)));
    emit!(out, ".name \"{}\"\n.type LPN\n\n.places", string(&net.name));
    for id in net.place_ids() {
        emit!(out, "{}", node(&net[id].name, names.place(id)));
    }
    emit!(out, "\n.transitions");
    for id in net.transition_ids() {
        emit!(out, "{}", node(&net[id].name, names.transition(id)));
    }
    emit!(out, "\n.flows");
    for (id, transition) in net.transition_ids().zip(net.transitions()) {
        emit!(
            out,
            "{}: {{{}}} -> {{{}}}",
            names.transition(id),
            set(&transition.inputs),
            set(&transition.outputs)
        );
    }
    emit!(out, "\n.initial_marking {{{}}}", set(&marked(net)));
    Ok(())
}
