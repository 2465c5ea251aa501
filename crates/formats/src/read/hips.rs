//! HiPS's nets, without subpages.

use foldhash::HashMap;

use super::draft::{Draft, Node, word};
use super::numbers::{self, position};
use super::pages::Pages;
use crate::Result;
use crate::xml::{Element, Xml};

pub fn read(draft: &mut Draft<'_>) -> Result<()> {
    let root = Xml::document(draft.source)?;
    only(&root, &["page"])?;
    let (mut nodes, mut pages) = (HashMap::default(), Pages::default());
    for page in &root.children {
        only(page, &["place", "transition", "arc"])?;
        let number = pages.add();
        for element in page.children.iter().filter(|element| element.name != "arc") {
            only(element, &["location", "size"])?;
            let id = word(element, "id")?;
            let node = if element.name == "place" {
                let place = draft.declare_place(&id)?;
                draft.mark(place, count(element, "initialmarking", 0)?);
                draft.builder.place_mut(place).capacity =
                    Some(count(element, "capacity", 0)?).filter(|&limit| limit > 0);
                Node::Place(place)
            } else {
                Node::Transition(draft.declare_transition(&id)?)
            };
            note_delay(draft, element)?;
            draft.label(node, &element.attribute("name")?.unwrap_or_default());
            if let Some(location) = element.find("location") {
                pages.locate(number, node, position(location.tag, ["x", "y"], 1.0)?);
            }
            if nodes.insert(id.text.to_string(), node).is_some() {
                return Err(element.error(format!("the id `{}` is used twice", id.text)));
            }
        }
    }
    pages.stack(draft);
    for (number, page) in root.children.iter().enumerate() {
        for arc in page.all("arc") {
            only(arc, &["points"])?;
            if let Some(kind) = arc.attribute("type")?.filter(|kind| !kind.eq_ignore_ascii_case("normal")) {
                return Err(arc.error(format!("netfold does not understand the arc kind `{kind}`")));
            }
            note_delay(draft, arc)?;
            let end = |attribute| draft.known("place or transition", &word(arc, attribute)?, &nodes);
            let ends = [end("source")?, end("target")?];
            let path = arc.find("points").map(|path| numbers::points(path, 1.0)).transpose()?;
            let mut bends = numbers::inner(path.unwrap_or_default());
            pages.shift(number, &mut bends);
            draft.connect(None, ends, count(arc, "weight", 1)?, bends).map_err(|why| arc.error(why))?;
        }
    }
    Ok(())
}

/// Refuses any child but these.
fn only(element: &Element<'_>, names: &[&str]) -> Result<()> {
    element
        .children
        .iter()
        .find(|child| !names.contains(&child.name))
        .map_or(Ok(()), |child| Err(child.not_understood()))
}

fn count(element: &Element<'_>, attribute: &str, if_absent: u64) -> Result<u64> {
    element
        .attribute(attribute)?
        .map_or(Ok(if_absent), |text| numbers::count(&text).map_err(|why| element.error(why)))
}

fn note_delay(draft: &mut Draft<'_>, element: &Element<'_>) -> Result<()> {
    if let Some(delay) = element.attribute("delay")?.filter(|delay| numbers::real(delay) != Ok(0.0)) {
        draft.unfollowed_time(|| format!("the delay `{delay}` of an element `<{}>`", element.name));
    }
    Ok(())
}
