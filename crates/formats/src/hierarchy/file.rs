//! Pages and properties in PNML: a part of netfold's own, after the flat net that all tools read.
//!
//! The flat net is what counts. The pages are believed only if they flatten to it, so a tool that edits the net
//! and keeps our part cannot make netfold check another net than the one that it shows. The elements here are
//! named unlike PNML's, since some tools collect every `<place>` wherever it stands.

use std::fmt::Display;
use std::str::FromStr;

use netfold_model::net::ArcKind;
use netfold_model::{Diagnostic, Net};

use super::likeness::difference;
use super::{Arc, Hierarchy, Instance, Node, Page, Place, Point, Port, Problem, Timing, Transition, is_id};
use crate::Result;
use crate::xml::{Element, escape};

const VERSION: &str = "1";
const PORTS: [(Port, &str); 2] = [(Port::In, "in"), (Port::Out, "out")];
const ARC_KINDS: [(ArcKind, &str); 5] = [
    (ArcKind::Input, "input"),
    (ArcKind::Output, "output"),
    (ArcKind::Read, "read"),
    (ArcKind::Inhibitor, "inhibitor"),
    (ArcKind::Reset, "reset"),
];

/// What netfold's own part of a file adds to its net.
#[derive(Clone, Debug, Default)]
pub struct Saved {
    /// The pages, unless they are unreadable or have another meaning than the flat net.
    pub hierarchy: Option<Hierarchy>,
    /// The text of a property file.
    pub properties: String,
    /// Why the pages are unfinished. If there is any, the flat net is not what they mean.
    pub errors: Vec<Diagnostic>,
}

impl Hierarchy {
    /// The text of a PNML file. An unfinished hierarchy is written too, with as much of a flat net as it has.
    pub fn to_pnml(&self) -> Result<String> {
        let mut out = String::new();
        emit!(out, r#"    <toolspecific tool="netfold" version="1">"#);
        emit!(out, "      {}>", Start::new("drawing").with("version", VERSION).with("name", &self.name));
        self.pages.iter().for_each(|page| write_page(&mut out, page));
        emit!(out, "      </drawing>");
        if !self.properties.is_empty() {
            emit!(out, "      <properties>");
            for line in self.properties.split('\n') {
                emit!(out, "        {}/>", Start::new("line").with("text", line));
            }
            emit!(out, "      </properties>");
        }
        emit!(out, "    </toolspecific>");
        crate::write::pnml_with(&self.flatten().net, &out)
    }
}

/// A start tag without its closing bracket.
struct Start(String);

impl Start {
    fn new(name: &str) -> Self {
        Self(format!("<{name}"))
    }

    fn of_node(name: &str, node: &Node) -> Self {
        Self::new(name)
            .with("id", &node.id)
            .with("name", &node.name)
            .with("x", node.at.x)
            .with("y", node.at.y)
    }

    fn with(self, name: &str, value: impl Display) -> Self {
        // In an attribute, XML would read these as blanks.
        let value =
            escape(&value.to_string()).replace('\n', "&#10;").replace('\r', "&#13;").replace('\t', "&#9;");
        Self(format!(r#"{} {name}="{value}""#, self.0))
    }

    fn maybe(self, name: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |start, value| start.with(name, value))
    }

    fn list(self, name: &str, values: impl IntoIterator<Item = impl Display>) -> Self {
        let values: Vec<_> = values.into_iter().map(|value| value.to_string()).collect();
        self.maybe(name, (!values.is_empty()).then(|| values.join(" ")))
    }

    fn word<T: PartialEq>(self, name: &str, words: &[(T, &str)], value: Option<T>) -> Self {
        self.maybe(name, words.iter().find(|word| Some(&word.0) == value.as_ref()).map(|word| word.1))
    }
}

impl Display for Start {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

fn write_page(out: &mut String, page: &Page) {
    emit!(out, "        {}>", Start::new("sheet").with("id", &page.id).with("name", &page.name));
    for place in &page.places {
        let start = Start::of_node("p", &place.node)
            .maybe("tokens", Some(place.tokens).filter(|&tokens| tokens > 0))
            .maybe("capacity", place.capacity)
            .list("final", &place.final_tokens);
        emit!(out, "          {}/>", start.word("port", &PORTS, place.port));
    }
    for transition in &page.transitions {
        let start = Start::of_node("t", &transition.node)
            .maybe("priority", transition.priority)
            .list("outranks", transition.outranks.iter().filter(|id| is_id(id)));
        let start = match transition.timing {
            None => start,
            Some(Timing::Immediate { weight }) => start.with("weight", weight),
            Some(Timing::Delay { delay }) => start.with("delay", delay),
            Some(Timing::Exponential { rate, servers }) => start.with("rate", rate).maybe("servers", servers),
            Some(Timing::Interval { earliest, latest, open_start, open_end }) => start
                .with("earliest", earliest)
                .maybe("latest", latest)
                .maybe("openStart", open_start.then_some(true))
                .maybe("openEnd", open_end.then_some(true)),
        };
        emit!(out, "          {}/>", start.word("port", &PORTS, transition.port));
    }
    for arc in &page.arcs {
        let start = Start::new("a")
            .with("id", &arc.id)
            .word("kind", &ARC_KINDS, Some(arc.kind))
            .with("p", &arc.place)
            .with("t", &arc.transition)
            .maybe("weight", Some(arc.weight).filter(|&weight| weight != 1))
            .list("bends", arc.bends.iter().flat_map(|bend| [bend.x, bend.y]));
        emit!(out, "          {start}/>");
    }
    for instance in &page.instances {
        emit!(out, "          {}>", Start::of_node("instance", &instance.node).with("sheet", &instance.page));
        for (port, node) in &instance.connections {
            emit!(out, "            {}/>", Start::new("connection").with("port", port).with("to", node));
        }
        emit!(out, "          </instance>");
    }
    emit!(out, "        </sheet>");
}

/// Reads netfold's own part of a file whose flat net has been read.
pub fn read(part: &Element<'_>, net: &Net, warnings: &mut Vec<Diagnostic>) -> Result<Saved> {
    let lines = part.all("properties").flat_map(|list| list.all("line")).map(|line| line.required("text"));
    let mut saved = Saved { properties: lines.collect::<Result<Vec<_>>>()?.join("\n"), ..Saved::default() };
    let Some(drawing) = part.find("drawing") else { return Ok(saved) };
    let mut hierarchy = match read_drawing(drawing) {
        Ok(hierarchy) => hierarchy,
        Err(error) => {
            warnings.push(error.help("the pages are left out, and the file's flat net is read").warning());
            return Ok(saved);
        }
    };
    hierarchy.properties.clone_from(&saved.properties);
    hierarchy.unfollowed_time.clone_from(&net.unfollowed_time);
    let flat = hierarchy.flatten();
    let errors = flat.problems.iter().filter(|problem| !problem.is_warning).take(20);
    saved.errors = errors.map(|problem| locate(drawing, problem)).collect();
    if let Some(what) = difference(&flat.net, net) {
        let warning = drawing.error(format!("the flat net and the pages differ in {what}")).warning();
        if flat.is_sound() {
            warnings
                .push(warning.help("another tool may have edited the net; it is read, without the pages"));
            return Ok(saved);
        }
        warnings.push(warning.help("without the element `<drawing>`, the flat net is read"));
    }
    Ok(Saved { hierarchy: Some(hierarchy), ..saved })
}

fn locate(drawing: &Element<'_>, problem: &Problem) -> Diagnostic {
    fn child<'e, 'a>(element: &'e Element<'a>, id: &str) -> &'e Element<'a> {
        element.children.iter().find(|child| child.has("id", id) == Ok(true)).unwrap_or(element)
    }
    child(child(drawing, &problem.page), &problem.node).error(&problem.message)
}

fn read_drawing(drawing: &Element<'_>) -> Result<Hierarchy> {
    let version = drawing.required("version")?;
    if version != VERSION {
        return Err(drawing.error(format!("pages of version {version} need a newer netfold")));
    }
    let pages = drawing.children.iter().map(read_page).collect::<Result<Vec<_>>>()?;
    drawing.expect("sheet")?;
    Ok(Hierarchy { name: text(drawing, "name")?, pages, ..Hierarchy::default() })
}

fn read_page(sheet: &Element<'_>) -> Result<Page> {
    if sheet.name != "sheet" {
        return Err(sheet.not_understood());
    }
    let mut page = Page { id: text(sheet, "id")?, name: text(sheet, "name")?, ..Page::default() };
    for part in &sheet.children {
        match part.name {
            "p" => page.places.push(Place {
                node: node(part)?,
                tokens: value(part, "tokens")?.unwrap_or(0),
                capacity: value(part, "capacity")?,
                final_tokens: list(part, "final")?,
                port: word(part, "port", &PORTS)?,
            }),
            "t" => page.transitions.push(Transition {
                node: node(part)?,
                priority: value(part, "priority")?,
                outranks: list(part, "outranks")?,
                timing: timing(part)?,
                port: word(part, "port", &PORTS)?,
            }),
            "a" => page.arcs.push(Arc {
                id: text(part, "id")?,
                kind: word(part, "kind", &ARC_KINDS)?.ok_or_else(|| part.lacks("kind"))?,
                place: text(part, "p")?,
                transition: text(part, "t")?,
                weight: value(part, "weight")?.unwrap_or(1),
                bends: (list(part, "bends")?.as_chunks().0.iter())
                    .map(|&[Finite(x), Finite(y)]| Point { x, y })
                    .collect(),
            }),
            "instance" => page.instances.push(Instance {
                node: node(part)?,
                page: text(part, "sheet")?,
                connections: (part.all("connection"))
                    .map(|connection| Ok((text(connection, "port")?, text(connection, "to")?)))
                    .collect::<Result<_>>()?,
            }),
            _ => return Err(part.not_understood()),
        }
    }
    Ok(page)
}

fn node(element: &Element<'_>) -> Result<Node> {
    let at = Point { x: real(element, "x")?.unwrap_or(0.0), y: real(element, "y")?.unwrap_or(0.0) };
    Ok(Node { id: text(element, "id")?, name: text(element, "name")?, at })
}

fn timing(element: &Element<'_>) -> Result<Option<Timing>> {
    Ok(if let Some(weight) = real(element, "weight")? {
        Some(Timing::Immediate { weight })
    } else if let Some(delay) = real(element, "delay")? {
        Some(Timing::Delay { delay })
    } else if let Some(rate) = real(element, "rate")? {
        Some(Timing::Exponential { rate, servers: value(element, "servers")? })
    } else if let Some(earliest) = real(element, "earliest")? {
        let (open_start, open_end) = (element.has("openStart", "true")?, element.has("openEnd", "true")?);
        Some(Timing::Interval { earliest, latest: real(element, "latest")?, open_start, open_end })
    } else {
        None
    })
}

struct Finite(f64);

impl FromStr for Finite {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        text.parse().ok().filter(|value: &f64| value.is_finite()).map(Self).ok_or(())
    }
}

fn text(element: &Element<'_>, name: &str) -> Result<String> {
    Ok(element.required(name)?.into_owned())
}

fn real(element: &Element<'_>, name: &str) -> Result<Option<f64>> {
    Ok(value(element, name)?.map(|Finite(value)| value))
}

fn unfit(element: &Element<'_>, name: &str, text: &str) -> Diagnostic {
    element.error(format!("`{text}` is no value for `{name}`"))
}

fn value<T: FromStr>(element: &Element<'_>, name: &str) -> Result<Option<T>> {
    let parse = |text: &str| text.trim().parse().map_err(|_| unfit(element, name, text));
    element.attribute(name)?.as_deref().map(parse).transpose()
}

fn list<T: FromStr>(element: &Element<'_>, name: &str) -> Result<Vec<T>> {
    let parse = |text: &str| text.parse().map_err(|_| unfit(element, name, text));
    element.attribute(name)?.unwrap_or_default().split_whitespace().map(parse).collect()
}

fn word<T: Copy>(element: &Element<'_>, name: &str, words: &[(T, &str)]) -> Result<Option<T>> {
    let find = |text: &str| {
        words.iter().find(|word| word.1 == text).map(|word| word.0).ok_or_else(|| unfit(element, name, text))
    };
    element.attribute(name)?.as_deref().map(find).transpose()
}
