//! The nested units of a NUPN, which say what belongs together.

use foldhash::HashMap;

use super::{Meaning, Node, Reader};
use crate::Result;
use crate::xml::{Element, Tag};

impl<'a> Reader<'a, '_> {
    /// Keeps the units depth first. They are only a hint, so what does not fit the net is passed over.
    pub(super) fn units(&mut self, tag: Tag<'a>) -> Result<()> {
        let tree = self.xml.tree(tag)?;
        let Some(structure) = tree.find("structure") else { return Ok(()) };
        let named =
            structure.all("unit").map(|unit| Ok((unit.tag.attribute("id")?.unwrap_or_default(), unit)));
        let mut unvisited: HashMap<_, _> = named.collect::<Result<_>>()?;
        let root = structure.tag.attribute("root")?.unwrap_or_default();
        let mut pending = vec![&*root];
        while let Some(id) = pending.pop() {
            let Some(unit) = unvisited.remove(id) else { continue };
            let place = |name| match self.meanings[self.symbols.get(name)?.index()] {
                Meaning::Node(Node::Place(place)) => Some(place),
                _ => None,
            };
            let places = words(unit, "places").filter_map(place).collect();
            self.draft.builder.net_mut().units.push(places);
            pending.extend(words(unit, "subunits").rev());
        }
        Ok(())
    }
}

fn words<'e>(unit: &'e Element<'_>, list: &str) -> impl DoubleEndedIterator<Item = &'e str> + use<'e> {
    unit.find(list).map_or("", |list| &*list.text).split_whitespace()
}
