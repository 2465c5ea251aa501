//! Snoopy's plain, extended and stochastic nets.
//!
//! Nodes and edges are listed by class. Coarse nodes only fold the picture: the nodes inside them are in the
//! same lists, and edges join those.

use std::borrow::Cow;

use foldhash::HashMap;
use netfold_model::net::{ArcKind, Servers, Timing};

use super::constants::Constants;
use super::draft::{Draft, Namer, Node};
use super::numbers::{self, position};
use super::pages::Pages;
use crate::Result;
use crate::xml::{Element, Xml};

struct Reader<'a, 'd> {
    draft: &'d mut Draft<'a>,
    constants: Constants,
    nodes: HashMap<Cow<'a, str>, Node>,
    names: [Namer; 2],
    pages: Pages,
    page_numbers: HashMap<Cow<'a, str>, usize>,
}

pub fn read(draft: &mut Draft<'_>) -> Result<()> {
    let root = Xml::document(draft.source)?;
    let class = root.expect("netclass")?;
    let net_class = class.required("name")?;
    if !["Petri Net", "Extended Petri Net", "Stochastic Petri Net"].contains(&&*net_class) {
        return Err(class.error(format!("netfold does not read Snoopy's net class `{net_class}`")));
    }
    let (constants, nodes, names, pages, page_numbers) = Default::default();
    let mut reader = Reader { draft, constants, nodes, names, pages, page_numbers };
    for (class, entry) in members(&root, "metadataclasses")?.into_iter().chain(members(&root, "nodeclasses")?)
    {
        if let ("Constant Class" | "Parameter", Some(name)) = (&*class, value(entry, "Name")) {
            let given = value(entry, "ValueList").or_else(|| value(entry, "ParameterList"));
            reader.constants.define(name, given.unwrap_or(""));
        }
    }
    for (class, node) in members(&root, "nodeclasses")? {
        reader.add_node(&class, node)?;
    }
    reader.pages.stack(reader.draft);
    members(&root, "edgeclasses")?.into_iter().try_for_each(|(class, edge)| reader.add_edge(&class, edge))
}

/// The members of all classes in a list, each with its class's name.
fn members<'a, 'e>(root: &'e Element<'a>, list: &'e str) -> Result<Vec<(Cow<'a, str>, &'e Element<'a>)>> {
    let mut members = Vec::new();
    for class in root.all(list).flat_map(|list| &list.children) {
        let name = class.required("name")?;
        members.extend(class.children.iter().map(|member| (name.clone(), member)));
    }
    Ok(members)
}

/// The value of an `<attribute>`. Where it is a table of value sets, the one that is active counts.
fn value<'e>(element: &'e Element<'_>, name: &str) -> Option<&'e str> {
    let attribute = element.all("attribute").find(|attribute| attribute.has("name", name) == Ok(true))?;
    let Some(table) = attribute.find("colList") else { return Some(&attribute.text) };
    let [row, column] =
        table.attributes(["active_row", "active_col"]).ok()?.map(|at| at.and_then(|at| at.parse().ok()));
    let cells = &table.find("colList_body")?.children.get(row.unwrap_or(0))?.children;
    let active = cells.get(column.unwrap_or(0).max(1)).filter(|cell| !cell.text.is_empty());
    active.or(cells.get(1)).map(|cell| &*cell.text)
}

impl<'a> Reader<'a, '_> {
    fn count(&self, element: &Element<'_>, text: Option<&str>, if_empty: u64) -> Result<u64> {
        let text = text.filter(|text| !text.is_empty());
        text.map_or(Ok(if_empty), |text| self.constants.count(text).map_err(|why| element.error(why)))
    }

    fn add_node(&mut self, class: &str, element: &Element<'a>) -> Result<()> {
        let (id, wish) = (element.required("id")?, value(element, "Name").unwrap_or(""));
        let number = value(element, "ID").unwrap_or(&id);
        let node = match class {
            "Coarse Place" | "Coarse Transition" | "Parameter" | "Coarse Parameter" | "Comment" => {
                return Ok(());
            }
            "Place" => {
                if value(element, "Fixed") == Some("1") {
                    return Err(element.error("netfold does not understand a place whose marking is `Fixed`"));
                }
                let tokens =
                    self.count(element, value(element, "MarkingList").or(value(element, "Marking")), 0)?;
                let place =
                    self.draft.add_place(self.names[0].name(wish, || format!("p{number}")), element.span());
                self.draft.mark(place, tokens);
                Node::Place(place)
            }
            "Transition" | "Immediate Transition" | "Deterministic Transition" | "Scheduled Transition" => {
                let name = self.names[1].name(wish, || format!("t{number}"));
                let timing = self.timing(class, element, &name.id);
                let transition = self.draft.add_transition(name, element.span());
                self.draft.time(transition, timing);
                Node::Transition(transition)
            }
            _ => return Err(element.error(format!("netfold does not understand the node class `{class}`"))),
        };
        if let Some(graphic) = element.find("graphics").and_then(|graphics| graphics.find("graphic")) {
            let page = self.page_numbers.entry(graphic.attribute("net")?.unwrap_or_default());
            let page = *page.or_insert_with(|| self.pages.add());
            self.pages.locate(page, node, position(graphic.tag, ["x", "y"], 1.0)?);
        }
        self.nodes
            .insert(id.clone(), node)
            .map_or(Ok(()), |_| Err(element.error(format!("the id `{id}` is used twice"))))
    }

    fn timing(&mut self, class: &str, element: &Element<'_>, name: &str) -> Timing {
        let text =
            ["FunctionList", "DelayList", "PeriodicList"].into_iter().find_map(|list| value(element, list));
        let number =
            text.filter(|_| class != "Scheduled Transition").and_then(|text| self.constants.real(text).ok());
        if number.is_none() && (text.is_some() || class == "Scheduled Transition") {
            self.draft
                .unfollowed_time(|| format!("the timing `{}` of transition `{name}`", text.unwrap_or(class)));
        }
        match (class, number) {
            ("Immediate Transition", _) => Timing::Immediate { weight: number.unwrap_or(1.0) },
            ("Deterministic Transition", Some(delay)) => Timing::Delay(delay),
            (_, Some(rate)) => Timing::Exponential { rate, servers: Servers::Finite(1) },
            (_, None) => Timing::Untimed,
        }
    }

    fn add_edge(&mut self, class: &str, element: &Element<'a>) -> Result<()> {
        let kind = match class {
            "Edge" => None,
            "Read Edge" => Some(ArcKind::Read),
            "Inhibitor Edge" => Some(ArcKind::Inhibitor),
            "Reset Edge" => Some(ArcKind::Reset),
            // It only lets a rate mention the place.
            "Modifier Edge" => return Ok(()),
            _ => return Err(element.error(format!("netfold does not understand the arc kind `{class}`"))),
        };
        let node = |attribute| {
            let id = element.required(attribute)?;
            self.nodes
                .get(&id)
                .copied()
                .ok_or_else(|| element.error(format!("there is no place or transition `{id}`")))
        };
        let ends = [node("source")?, node("target")?];
        let weight = self.count(element, value(element, "Multiplicity"), 1)?;
        // With several pages, an edge may be drawn to a coarse node, which is left out.
        let path =
            ["graphics", "graphic", "points"].into_iter().try_fold(element, |parent, name| parent.find(name));
        let path = path
            .filter(|_| self.page_numbers.len() == 1)
            .map(|path| numbers::points(path, 1.0))
            .transpose()?;
        let bends = numbers::inner(path.unwrap_or_default());
        self.draft.connect(kind, ends, weight, bends).map_err(|why| element.error(why))
    }
}
