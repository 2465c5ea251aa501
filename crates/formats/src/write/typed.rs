//! Place/transition nets in the languages of high-level nets, with tokens that carry nothing.

use std::borrow::Cow;
use std::cmp::Reverse;

use netfold_model::net::{Arc, Priorities, Servers, Timing};
use netfold_model::{PlaceId, Tokens, TransitionId};

use super::names::{Rules, is_identifier_part};
use super::{Job, arcs, encode};
use crate::Result;

/// The words of MARIA's language, and of netfold's additions to it, that need quotes to be names.
const MARIA_KEYWORDS: &str = "atom cardinality const deadlock empty enabled enum equals false fatal gate hide id in \
    infinite intersect is map max min minus out place prop queue reject release stack strongly_fair struct subnet \
    subset trans true typedef undefined union until weakly_fair read inhibit reset immediate delay interval rate servers";

/// MARIA's multiplicities have 32 bits.
const MARIA_MAX: Tokens = u32::MAX as Tokens;

pub fn write_maria(job: &mut Job<'_>) -> Result<()> {
    if let Priorities::Order(_) = job.net.priorities() {
        return Err(job.cannot("priorities that are not levels"));
    }
    job.check_time(|_| true)?;
    if job.net.time_restricts_runs() {
        // The complement would be reset too, which restarts the clocks of the transitions that wait for room.
        let net = &job.net;
        job.refuse("reset arc from a place with a capacity, under time constraints,", |t| {
            t.resets.iter().any(|&place| net[place].capacity.is_some())
        })?;
    }
    // Passing a capacity is an error in MARIA, where here it disables a transition.
    job.encode_capacities(false)?;
    if job.net.features().reads && !job.net.has_timing() {
        // Without clocks a loop is the same, and MARIA itself reads it.
        job.net = Cow::Owned(encode::reads_as_loops(&job.net).map_err(|why| job.cannot(why))?);
    }
    job.refuse("heavy arc", |t| arcs(t).any(|arc| arc.2 > MARIA_MAX))?;
    if let Some(place) = job.net.places().iter().find(|place| place.initial > MARIA_MAX) {
        return Err(job.cannot(format!("the many tokens of place `{}`", place.name.id)));
    }
    let names = job.names(&Rules {
        allows: |c| !c.is_control() && c != char::REPLACEMENT_CHARACTER,
        is_reserved: |_| false,
        has_one_namespace: false,
        has_labels: false,
    });
    let (net, out) = (&*job.net, &mut job.out);
    let place = |id: PlaceId| maria_name(names.place(id));
    let tokens = |count: Tokens| if count == 1 { "{}".to_owned() } else { format!("{count}#{{}}") };
    emit!(out, "typedef struct {{}} token;\n");
    for id in net.place_ids() {
        let marking =
            if net[id].initial > 0 { format!(": {}", tokens(net[id].initial)) } else { String::new() };
        emit!(out, "place {} token{marking};", place(id));
    }
    // Priority follows the order of definition, and a class of 0 blocks nothing.
    let level = |id: TransitionId| {
        if let Priorities::Levels(levels) = net.priorities() { levels[id.index()] } else { 0 }
    };
    let mut order: Vec<_> = net.transition_ids().collect();
    order.sort_by_key(|&id| Reverse(level(id)));
    for id in order {
        let transition = &net[id];
        let class = if level(id) > 0 { format!(" {}", level(id)) } else { String::new() };
        let mut text = format!("\ntrans {}{class}", maria_name(names.transition(id)));
        let flows = |arcs: &[Arc]| -> String {
            arcs.iter()
                .filter(|arc| arc.weight > 0)
                .map(|arc| format!(" {}: {};", place(arc.place), tokens(arc.weight)))
                .collect()
        };
        let clauses = [
            ("in", flows(&transition.inputs)),
            ("read", flows(&transition.reads)),
            ("inhibit", flows(&transition.inhibitors)),
            ("reset", transition.resets.iter().map(|&id| format!(" {};", place(id))).collect()),
            ("out", flows(&transition.outputs)),
        ];
        for (keyword, body) in clauses.into_iter().filter(|clause| !clause.1.is_empty()) {
            text += &format!("\n  {keyword} {{{body} }}");
        }
        if transition.inhibitors.iter().any(|arc| arc.weight == 0) {
            text += "\n  gate false";
        }
        emit!(out, "{text}{};", maria_timing(transition.timing));
    }
    Ok(())
}

fn maria_name(name: &str) -> String {
    let is_plain = name.chars().all(is_identifier_part) && !name.starts_with(|c: char| c.is_ascii_digit());
    if is_plain && !MARIA_KEYWORDS.split(' ').any(|keyword| keyword == name) {
        return name.to_owned();
    }
    format!("\"{}\"", name.replace('\\', r"\\").replace('"', "\\\""))
}

fn maria_timing(timing: Timing) -> String {
    match timing {
        Timing::Untimed => String::new(),
        Timing::Immediate { weight } => format!("\n  immediate ({weight})"),
        Timing::Delay(delay) => format!("\n  delay {delay}"),
        Timing::Interval(span) => format!("\n  interval {span}"),
        Timing::Exponential { rate, servers: Servers::Infinite } => {
            format!("\n  rate {rate} servers infinite")
        }
        Timing::Exponential { rate, servers: Servers::Finite(count) } => {
            format!("\n  rate {rate} servers {count}")
        }
    }
}

/// PROD's descriptions pass through C's preprocessor and compiler, so every name gets a prefix.
pub fn write_prod(job: &mut Job<'_>) -> Result<()> {
    job.make_plain(false)?;
    let rules = Rules {
        allows: is_identifier_part,
        is_reserved: |_| false,
        has_one_namespace: false,
        has_labels: false,
    };
    let names = job.names(&rules);
    let (net, out) = (&*job.net, &mut job.out);
    let tokens = |count: Tokens| if count == 1 { "<..>".to_owned() } else { format!("{count}<..>") };
    for id in net.place_ids() {
        let marking =
            if net[id].initial > 0 { format!(" mk({})", tokens(net[id].initial)) } else { String::new() };
        emit!(out, "#place p_{}{marking}", names.place(id));
    }
    for (id, transition) in net.transition_ids().zip(net.transitions()) {
        emit!(out, "\n#trans t_{}", names.transition(id));
        for (keyword, arcs) in [("in", &transition.inputs), ("out", &transition.outputs)] {
            let body: String = arcs
                .iter()
                .map(|arc| format!(" p_{}: {};", names.place(arc.place), tokens(arc.weight)))
                .collect();
            if !body.is_empty() {
                emit!(out, "  {keyword} {{{body} }}");
            }
        }
        emit!(out, "#endtr");
    }
    Ok(())
}
