//! TAPAAL's nets, whose components share the places and transitions that are declared as shared.
//!
//! Tokens there have ages, which netfold does not follow: whatever tests an age is noted as unfollowed time.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use netfold_model::Name;
use netfold_model::net::{ArcKind, Point};

use super::constants::Constants;
use super::draft::{Draft, Namer, Node, unknown};
use super::numbers::position;
use super::pages::Pages;
use crate::Result;
use crate::xml::{Element, Xml};

/// TAPAAL gives a node's corner for its position.
const RADIUS: f64 = 15.0;

/// Whether a node is a place, and its name.
type Key<'a> = (bool, Cow<'a, str>);

struct Reader<'a, 'd, 'e> {
    draft: &'d mut Draft<'a>,
    constants: Constants,
    /// Each shared node's declaration, and the node once a component has used it.
    shared: HashMap<Key<'a>, (&'e Element<'a>, Option<Node>)>,
    /// The names that several components use for different nodes.
    ambiguous: HashSet<Key<'a>>,
    names: [Namer; 2],
    pages: Pages,
    /// The file says that it has no colours, so its high-level labels only repeat the attributes.
    is_declared_plain: bool,
}

pub fn read(draft: &mut Draft<'_>) -> Result<()> {
    let root = Xml::document(draft.source)?;
    let (constants, shared, ambiguous, names, pages) = Default::default();
    let is_declared_plain = root.find("feature").map_or(Ok(false), |all| all.has("isColored", "false"))?;
    let mut reader = Reader { draft, constants, shared, ambiguous, names, pages, is_declared_plain };
    let mut components = Vec::new();
    for element in &root.children {
        match element.name {
            "net" if element.has("active", "false")? => {}
            "net" => components.push(element),
            "constant" => reader.constants.define(&element.required("name")?, &element.required("value")?),
            "shared-place" | "shared-transition" => {
                reader.shared.insert(key(element)?, (element, None));
            }
            "feature" if element.has("isColored", "true")? => {
                return Err(element
                    .error("netfold does not read TAPAAL's coloured nets")
                    .help("export it as PNML"));
            }
            "feature" if element.has("isStochastic", "true")? => {
                reader.draft.unfollowed_time(|| "TAPAAL's firing distributions".to_owned());
            }
            "feature" | "query" | "k-bound" | "declaration" | "custom_distribution" => {}
            _ => return Err(element.not_understood()),
        }
    }
    if root.find("net").is_none() {
        return Err(reader.draft.no_net(root.span()));
    }
    let mut seen = HashSet::default();
    for node in components.iter().flat_map(|component| nodes(component)) {
        if !seen.insert(key(node)?) {
            reader.ambiguous.insert(key(node)?);
        }
    }
    let scopes: Vec<_> =
        components.iter().map(|component| reader.add_nodes(component)).collect::<Result<_>>()?;
    reader.pages.stack(reader.draft);
    for (page, (component, scope)) in components.iter().zip(&scopes).enumerate() {
        component.children.iter().try_for_each(|element| reader.add_arc(element, scope, page))?;
    }
    Ok(())
}

fn nodes<'a, 'e>(component: &'e Element<'a>) -> impl Iterator<Item = &'e Element<'a>> {
    component.children.iter().filter(|element| matches!(element.name, "place" | "transition"))
}

fn key<'a>(node: &Element<'a>) -> Result<Key<'a>> {
    let [name, id] = node.attributes(["name", "id"])?;
    Ok((node.name.ends_with("place"), name.or(id).ok_or_else(|| node.lacks("name"))?))
}

impl<'a> Reader<'a, '_, '_> {
    /// Refuses the children that bring colours or guards.
    fn check_children(&self, element: &Element<'_>) -> Result<()> {
        let is_harmless = |child: &Element<'_>| match child.name {
            "arcpath" | "graphics" | "name" => true,
            "type" => child.find("text").is_some_and(|sort| sort.text.eq_ignore_ascii_case("dot")),
            "hlinitialMarking" | "hlinscription" => self.is_declared_plain,
            _ => false,
        };
        element
            .children
            .iter()
            .find(|child| !is_harmless(child))
            .map_or(Ok(()), |child| Err(child.not_understood()))
    }

    /// Adds a component's nodes, and gives them by id.
    fn add_nodes(&mut self, component: &Element<'a>) -> Result<HashMap<Cow<'a, str>, Node>> {
        let (page, mut scope) = (self.pages.add(), HashMap::default());
        let prefix = component.attribute("id")?.unwrap_or_default();
        for element in nodes(component) {
            self.check_children(element)?;
            let key = key(element)?;
            let node = match self.shared.get(&key).copied() {
                Some((_, Some(node))) => node,
                shared => {
                    let is_qualified = shared.is_none() && self.ambiguous.contains(&key);
                    let wish = if is_qualified { format!("{prefix}.{}", key.1) } else { key.1.to_string() };
                    let name = self.names[usize::from(key.0)].name(&wish, || element.name.to_owned());
                    let node = self.add_node(name, element, shared.map_or(element, |shared| shared.0))?;
                    self.pages.locate(page, node, position(element.tag, ["positionX", "positionY"], 1.0)?);
                    self.shared.entry(key.clone()).and_modify(|shared| shared.1 = Some(node));
                    node
                }
            };
            let id = element.attribute("id")?.unwrap_or(key.1);
            if scope.insert(id.clone(), node).is_some() {
                return Err(element.error(format!("the id `{id}` is used twice")));
            }
        }
        Ok(scope)
    }

    /// Adds a node, whose data a shared declaration may hold.
    fn add_node(&mut self, name: Name, element: &Element<'a>, declaration: &Element<'a>) -> Result<Node> {
        let [marking, invariant] = declaration.attributes(["initialMarking", "invariant"])?;
        if let Some(invariant) = invariant.filter(|invariant| invariant.replace(' ', "") != "<inf") {
            self.draft.unfollowed_time(|| format!("the age invariant `{invariant}` of place `{}`", name.id));
        }
        if element.has("urgent", "true")? || declaration.has("urgent", "true")? {
            self.draft.unfollowed_time(|| format!("the urgency of transition `{}`", name.id));
        }
        if element.name == "transition" {
            return Ok(Node::Transition(self.draft.add_transition(name, element.span())));
        }
        let tokens =
            self.constants.count(marking.as_deref().unwrap_or("0")).map_err(|why| declaration.error(why))?;
        let place = self.draft.add_place(name, element.span());
        self.draft.mark(place, tokens);
        Ok(Node::Place(place))
    }

    fn add_arc(
        &mut self,
        element: &Element<'a>,
        scope: &HashMap<Cow<'a, str>, Node>,
        page: usize,
    ) -> Result<()> {
        let [kind, weight, inscription] = element.attributes(["type", "weight", "inscription"])?;
        let (kind, path) = match (element.name, kind.as_deref().unwrap_or("normal")) {
            ("place" | "transition" | "labels", _) => return Ok(()),
            ("inhibitorArc", _) | ("arc", "tapnInhibitor" | "inhibitor") => {
                (Some(ArcKind::Inhibitor), &["source", "target"][..])
            }
            ("inputArc" | "outputArc", _) | ("arc", "normal" | "timed" | "transport") => {
                (None, &["source", "target"][..])
            }
            ("transportArc", _) => (None, &["source", "transition", "target"][..]),
            ("arc", other) => {
                return Err(element.error(format!("netfold does not understand the arc kind `{other}`")));
            }
            _ => return Err(element.not_understood()),
        };
        self.check_children(element)?;
        let weight =
            self.constants.count(weight.as_deref().unwrap_or("1")).map_err(|why| element.error(why))?;
        // After a colon comes the number that pairs the halves of a transport arc.
        let ages =
            inscription.as_deref().and_then(|text| text.split(':').next()).unwrap_or("").replace(' ', "");
        if ages.starts_with(['[', '(']) && ages != "[0,inf)" {
            self.draft.unfollowed_time(|| format!("the age interval `{ages}` of an arc"));
        }
        let mut bends = Vec::new();
        for point in element.all("arcpath").skip(1) {
            let point = position(point.tag, ["xCoord", "yCoord"], 1.0)?;
            bends.extend(point.map(|Point { x, y }| Point { x: x - RADIUS, y: y - RADIUS }));
        }
        bends.pop();
        self.pages.shift(page, &mut bends);
        let node = |attribute| {
            let id = element.required(attribute)?;
            let missing = || element.error(unknown("place or transition", &id, scope.keys().map(|id| &**id)));
            scope.get(&id).copied().ok_or_else(missing)
        };
        for &[from, to] in path.array_windows() {
            self.draft
                .connect(kind, [node(from)?, node(to)?], weight, bends.clone())
                .map_err(|why| element.error(why))?;
        }
        Ok(())
    }
}
