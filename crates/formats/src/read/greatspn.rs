//! Projects of GreatSPN's editor (`.PNPRO`).

use netfold_model::net::{ArcKind, Point, Servers, Timing};

use super::constants::Constants;
use super::draft::{Draft, Node, word};
use super::numbers::{self, position};
use crate::Result;
use crate::xml::{Element, Xml};

/// Pixels for one of the editor's units.
const SCALE: f64 = 14.0;

pub fn read(draft: &mut Draft<'_>) -> Result<()> {
    let root = Xml::document(draft.source)?;
    let mut chosen = None;
    for net in root.all("gspn") {
        if draft.wants_net(&net.required("name")?, net.span(), chosen.is_some()) {
            chosen = Some(net);
        }
    }
    let net = chosen.ok_or_else(|| draft.no_net(root.span()))?;
    draft.name(&net.required("name")?);
    let nodes = || net.all("nodes").flat_map(|nodes| &nodes.children);
    let mut constants = Constants::default();
    for element in nodes().filter(|element| matches!(element.name, "constant" | "template")) {
        let [value, binding] = element.attributes(["value", "last-binding"])?;
        constants.define(&element.required("name")?, &value.or(binding).unwrap_or_default());
    }
    for element in nodes() {
        match element.name {
            "place" => place(draft, element, &constants)?,
            "transition" => transition(draft, element, &constants)?,
            "constant" | "template" | "text-box" | "color-class" | "color-var" => {}
            _ => return Err(element.not_understood()),
        }
    }
    net.all("edges").flat_map(|edges| &edges.children).try_for_each(|element| arc(draft, element, &constants))
}

/// The centre of a node, whose corner the file gives.
fn centre(element: &Element<'_>, half_width: f64) -> Result<Option<Point>> {
    let corner = position(element.tag, ["x", "y"], SCALE)?;
    Ok(corner.map(|Point { x, y }| Point { x: x + half_width * SCALE, y: y + SCALE }))
}

fn place(draft: &mut Draft<'_>, element: &Element<'_>, constants: &Constants) -> Result<()> {
    let [marking, domain, kind] =
        element.attributes(["marking", "domain", "type"])?.map(Option::unwrap_or_default);
    if !domain.trim().is_empty() {
        let error =
            element.error(format!("netfold does not read GreatSPN's colours, and this place has `{domain}`"));
        return Err(error.help("export the net as PNML"));
    }
    if !matches!(&*kind, "" | "DISCRETE") {
        return Err(element.error(format!("netfold does not understand the place type `{kind}`")));
    }
    let place = draft.declare_place(&word(element, "name")?)?;
    if !marking.trim().is_empty() {
        draft.mark(place, constants.count(&marking).map_err(|why| element.error(why))?);
    }
    draft.locate(Node::Place(place), centre(element, 1.0)?);
    Ok(())
}

fn transition(draft: &mut Draft<'_>, element: &Element<'_>, constants: &Constants) -> Result<()> {
    let name = word(element, "name")?;
    let transition = draft.declare_transition(&name)?;
    let [kind, guard, delay, weight, priority, servers] =
        element.attributes(["type", "guard", "delay", "weight", "priority", "nservers"])?;
    if let Some(guard) = guard.filter(|guard| !matches!(guard.trim(), "" | "True" | "true")) {
        return Err(element.error(format!("netfold does not understand the guard `{guard}`")));
    }
    let mut real = |text: Option<&str>, what: &str| {
        let text = text.unwrap_or("1");
        constants.real(text).unwrap_or_else(|_| {
            draft.unfollowed_time(|| format!("the {what} `{text}` of transition `{}`", name.text));
            1.0
        })
    };
    let (timing, half_width) = match kind.as_deref().unwrap_or("EXP") {
        "EXP" => {
            let servers = match servers.as_deref().filter(|count| !count.eq_ignore_ascii_case("infinite")) {
                Some(count) => {
                    // A fraction is not rounded: it becomes 0, which `Draft::time` notes as unfollowed.
                    let count = real(Some(count), "number of servers");
                    Servers::Finite(if count.fract() == 0.0 { count as u32 } else { 0 })
                }
                None => Servers::Infinite,
            };
            (Timing::Exponential { rate: real(delay.as_deref(), "rate"), servers }, 0.45)
        }
        "IMM" => (Timing::Immediate { weight: real(weight.as_deref(), "weight") }, 0.15),
        "GEN" => {
            // `I[t]` is the impulse at `t`. Any other density stays in the text, and is reported.
            let density = delay.as_deref().unwrap_or("I[1]").trim();
            let impulse = density.strip_prefix("I[").and_then(|rest| rest.strip_suffix(']'));
            (Timing::Delay(real(impulse.or(Some(&format!("f(x) = {density}"))), "distribution")), 0.45)
        }
        other => {
            return Err(element.error(format!("netfold does not understand the transition type `{other}`")));
        }
    };
    if let Timing::Immediate { .. } = timing {
        let text = priority.as_deref().unwrap_or("1");
        let level = numbers::level(text).or_else(|_| constants.count(text).map(|level| level as i64));
        draft.builder.level(transition, level.map_err(|why| element.error(why))?);
    }
    draft.time(transition, timing);
    draft.locate(Node::Transition(transition), centre(element, half_width)?);
    Ok(())
}

fn arc(draft: &mut Draft<'_>, element: &Element<'_>, constants: &Constants) -> Result<()> {
    if element.name != "arc" {
        return Err(element.not_understood());
    }
    // Early versions of the editor have other names for both.
    let [kind, old_kind, weight, old_weight] =
        element.attributes(["kind", "type", "mult", "multiplicity"])?;
    let (kind, [place, transition]) = match &*kind.or(old_kind).ok_or_else(|| element.lacks("kind"))? {
        "INPUT" => (ArcKind::Input, ["tail", "head"]),
        "OUTPUT" => (ArcKind::Output, ["head", "tail"]),
        "INHIBITOR" => (ArcKind::Inhibitor, ["tail", "head"]),
        other => return Err(element.error(format!("netfold does not understand the arc kind `{other}`"))),
    };
    let place = Node::Place(draft.known_place(&word(element, place)?)?);
    let transition =
        Node::Transition(draft.known("transition", &word(element, transition)?, &draft.transitions)?);
    let weight = weight.or(old_weight).filter(|text| !text.trim().is_empty());
    let weight = constants.count(weight.as_deref().unwrap_or("1")).map_err(|why| element.error(why))?;
    let ends = if kind == ArcKind::Output { [transition, place] } else { [place, transition] };
    draft
        .connect(Some(kind), ends, weight, numbers::points(element, SCALE)?)
        .map_err(|why| element.error(why))
}
