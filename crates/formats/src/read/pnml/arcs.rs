//! Arcs, with the ways in which the dialects name their kinds.

use std::borrow::Cow;

use foldhash::HashSet;
use netfold_model::Tokens;
use netfold_model::net::{ArcKind, Point};

use super::labels::BEHAVIOURAL_ATTRIBUTES;
use super::{Meaning, Reader, Symbol};
use crate::Result;
use crate::read::numbers::{self, position};
use crate::xml::Tag;

/// PIPE and WoPeD give a node's corner for its position, so their bends move by half a node.
const PIPE_RADIUS: f64 = 12.0;
const WOPED_RADIUS: f64 = 20.0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PendingArc {
    ends: [Symbol; 2],
    /// `None` for an ordinary arc.
    kind: Option<ArcKind>,
    weight: Tokens,
    page: u32,
    /// Where its tag starts.
    at: usize,
}

impl<'a> Reader<'a, '_> {
    pub(super) fn arc(&mut self, tag: Tag<'a>, page: usize) -> Result<()> {
        let [id, source, target, mut kind_name, weight] =
            tag.attributes(["id", "source", "target", "type", "weight"])?;
        tag.refuse_attributes(&BEHAVIOURAL_ATTRIBUTES, &["type", "weight"], 2 + usize::from(id.is_some()))?;
        let source = self.symbol(source.ok_or_else(|| tag.lacks("source"))?);
        let target = self.symbol(target.ok_or_else(|| tag.lacks("target"))?);
        let mut inscription = weight.map(|text| (tag, text));
        let (mut bends, mut pipe_path, mut corner) = (Vec::new(), Vec::new(), 0.0);
        let (mut is_pipe, mut looped, mut read) = (false, 0, 0);
        while let Some(label) = self.xml.child()? {
            match label.name {
                "inscription" if inscription.is_some() => return Err(label.error("this arc has two weights")),
                "inscription" => inscription = Some((label, self.word(label)?)),
                "type" | "arctype" => {
                    let name = self.word(label)?;
                    if kind_name.as_ref().is_some_and(|other| !other.eq_ignore_ascii_case(&name)) {
                        return Err(label.error("this arc has two kinds"));
                    }
                    kind_name = Some(name);
                }
                "graphics" => self.positions(|point| bends.push(point))?,
                "arcpath" | "tagged" => {
                    is_pipe = true;
                    pipe_path.extend(position(label, ["x", "y"], 1.0)?);
                    self.xml.skip()?;
                }
                "toolspecific" if !self.draft.is_literal && label.has("tool", "netfold")? => {
                    [looped, read] = self.read_loop(label)?
                }
                "toolspecific" if label.has("tool", "WoPeD")? => {
                    corner = WOPED_RADIUS;
                    self.xml.skip()?;
                }
                _ => self.decoration(label)?,
            }
        }
        let (mut kind, is_two_way) = match &*kind_name.as_deref().map_or(String::new(), str::to_lowercase) {
            "" | "normal" | "ordinary" | "regular" => (None, false),
            "biflow" | "both" => (None, true),
            "read" | "test" => (Some(ArcKind::Read), false),
            "inhibitor" | "inhibit" => (Some(ArcKind::Inhibitor), false),
            "reset" => (Some(ArcKind::Reset), false),
            other => return Err(tag.error(format!("netfold does not understand the arc kind `{other}`"))),
        };
        let (label, text) = inscription.unwrap_or((tag, Cow::Borrowed("")));
        let mut weight = self.tokens(label, &text, 1)?;
        if kind == Some(ArcKind::Inhibitor) {
            // Since it has colours, PIPE asks for an empty place whatever the inscription.
            if text.contains(',') || (is_pipe && weight == 0) {
                weight = 1;
            }
            if self.draft.options.inhibitors_as_reads {
                kind = Some(ArcKind::Read);
            }
        }
        let weight =
            weight.checked_sub(looped).ok_or_else(|| tag.error("this arc is lighter than its loop"))?;
        let arc =
            PendingArc { ends: [source, target], kind, weight, page: page as u32, at: tag.span().start };
        if is_pipe {
            if !self.pipe_arcs.insert((id.unwrap_or_default(), PendingArc { at: 0, ..arc })) {
                return Ok(());
            }
            corner = PIPE_RADIUS;
            bends = numbers::inner(pipe_path);
        }
        if !bends.is_empty() {
            let bends = bends.iter().map(|point| Point { x: point.x - corner, y: point.y - corner });
            self.bends.insert(self.arcs.len(), bends.collect());
        }
        if weight > 0 || looped == 0 {
            self.arcs.push(arc);
        } else if read == 0 {
            self.bends.remove(&self.arcs.len());
        }
        if read > 0 {
            self.arcs.push(PendingArc { kind: Some(ArcKind::Read), weight: read, ..arc });
        }
        if is_two_way {
            self.arcs.push(PendingArc { ends: [target, source], ..arc });
        }
        Ok(())
    }

    /// netfold writes a read arc as a loop that any tool can follow, and notes on each half how many of its
    /// tokens belong to the loop, and on the first what is read.
    fn read_loop(&mut self, label: Tag<'a>) -> Result<[Tokens; 2]> {
        let mut counts = [0; 2];
        for part in &self.xml.tree(label)?.children {
            let slot = ["loop", "read"].iter().position(|&name| name == part.name);
            counts[slot.ok_or_else(|| part.not_understood())?] =
                numbers::count(&part.text).map_err(|why| part.error(why))?;
        }
        Ok(counts)
    }

    pub(super) fn add_arcs(&mut self) -> Result<()> {
        let references: HashSet<_> = self.references.iter().map(|reference| reference.id).collect();
        for (index, arc) in std::mem::take(&mut self.arcs).into_iter().enumerate() {
            let span = arc.at..arc.at + "arc".len();
            let node = |end: Symbol| match self.meanings[end.index()] {
                Meaning::Node(node) => Ok(Some(node)),
                Meaning::Dropped => Ok(None),
                _ => Err(self.missing("place or transition", end, span.clone())),
            };
            let (Some(from), Some(to)) = (node(arc.ends[0])?, node(arc.ends[1])?) else { continue };
            // The bends of an arc to a reference lead to where the node is not drawn.
            let bends = if self.bends.is_empty() { None } else { self.bends.remove(&index) };
            let mut bends =
                bends.filter(|_| !arc.ends.iter().any(|end| references.contains(end))).unwrap_or_default();
            self.pages.shift(arc.page as usize, &mut bends);
            self.draft
                .connect(arc.kind, [from, to], arc.weight, bends)
                .map_err(|why| self.draft.source.error(span, why))?;
        }
        Ok(())
    }
}
