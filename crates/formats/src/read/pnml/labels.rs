//! The labels that nodes and arcs share.

use std::borrow::Cow;

use netfold_model::Tokens;
use netfold_model::net::Point;

use super::Reader;
use crate::Result;
use crate::read::numbers::{self, position};
use crate::xml::Tag;

/// Elements that never bear on behaviour.
const DECORATIONS: [&str; 16] = [
    "name",
    "graphics",
    "toolspecific",
    "label",
    "labels",
    "note",
    "description",
    "documentation",
    "comment",
    "annotation",
    "orientation",
    "tagged",
    "subNet",
    "status",
    "readVariable",
    "writeVariable",
];

/// Attributes that would bear on behaviour. PNML gives such data in labels.
pub const BEHAVIOURAL_ATTRIBUTES: [&str; 21] = [
    "tokens",
    "token",
    "marking",
    "initialMarking",
    "initialTokens",
    "capacity",
    "priority",
    "rate",
    "delay",
    "timed",
    "interval",
    "invariant",
    "urgent",
    "guard",
    "weight",
    "inscription",
    "multiplicity",
    "type",
    "kind",
    "arcType",
    "inhibitor",
];

impl<'a> Reader<'a, '_> {
    /// Passes over an element that has no bearing on behaviour, and refuses any other.
    pub(super) fn decoration(&mut self, tag: Tag<'a>) -> Result<()> {
        let feature = match tag.name {
            name if DECORATIONS.contains(&name) => return self.xml.skip(),
            "condition" | "guard" => "a guard",
            "hlinitialMarking" | "hlinscription" | "declaration" | "multiset" | "variable" | "structure" => {
                "colours"
            }
            _ => return Err(tag.not_understood()),
        };
        Err(tag.error(format!("`<{}>` brings {feature}, which a place/transition net cannot have", tag.name)))
    }

    /// The text of a label: in `<text>`, in PIPE's `<value>`, or bare.
    pub(super) fn label(&mut self) -> Result<Cow<'a, str>> {
        let (mut bare, mut text) = (Cow::Borrowed(""), None);
        while let Some(tag) = self.xml.text_or_child(&mut bare)? {
            match tag.name {
                "text" | "value" if text.is_some() => return Err(tag.error("this label has two values")),
                "text" | "value" => text = Some(self.xml.text()?),
                _ => self.decoration(tag)?,
            }
        }
        Ok(text.unwrap_or(bare))
    }

    /// The text of a label that may also be written `<type value="…"/>`.
    pub(super) fn word(&mut self, tag: Tag<'a>) -> Result<Cow<'a, str>> {
        let (text, value) = (self.label()?, tag.attribute("value")?);
        tag.refuse_attributes(&BEHAVIOURAL_ATTRIBUTES, &[], usize::from(value.is_some()))?;
        match value {
            Some(value) if !text.is_empty() && value.trim() != text => {
                Err(tag.error("this label has two values"))
            }
            value => Ok(value.unwrap_or(text)),
        }
    }

    /// A count, or PIPE's list of colours and counts as long as the net uses one colour only.
    pub(super) fn tokens(&mut self, tag: Tag<'a>, text: &str, if_empty: Tokens) -> Result<Tokens> {
        if text.is_empty() {
            return Ok(if_empty);
        }
        if text.as_bytes()[0].is_ascii_digit() || !text.contains(',') {
            return numbers::count(text).map_err(|why| tag.error(why));
        }
        let (mut total, mut parts): (Tokens, _) = (0, text.trim_end_matches(',').split(','));
        while let Some(colour) = parts.next().map(str::trim) {
            let count = numbers::count(parts.next().unwrap_or("")).map_err(|why| tag.error(why))?;
            if count > 0 && self.colour.get_or_insert_with(|| colour.to_owned()) != colour {
                return Err(tag.error(format!(
                    "netfold does not read PIPE's coloured nets, and `{colour}` is a second token colour"
                )));
            }
            total = total.saturating_add(count);
        }
        Ok(total)
    }

    /// The positions in a `<graphics>`.
    pub(super) fn positions(&mut self, mut found: impl FnMut(Point)) -> Result<()> {
        while let Some(tag) = self.xml.child()? {
            if tag.name == "position" {
                position(tag, ["x", "y"], 1.0)?.map(&mut found);
            }
            self.xml.skip()?;
        }
        Ok(())
    }
}
