//! PNML symmetric nets (ISO/IEC 15909-2), the coloured models of the Model Checking Contest, as typed nets.
//!
//! A transition's variables are those that its arcs or its condition mention. One that no input token binds
//! takes every value of its sort.

mod multisets;
mod sorts;
mod terms;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use foldhash::HashMap;
use netfold_model::typed::{
    Bag, Expr, Flow, Multiset, Op, Place, Stage, Transition, Type, TypedNet, Unbound, Value,
};
use netfold_model::{Diagnostic, Name, PlaceId, Source};

use crate::read::unknown;
use crate::xml::{Element, Xml};
use crate::{ReadOptions, Result};
use sorts::Declarations;
use terms::Terms;

/// The most values of a sort that are gone through one by one, and the most parts of one term.
const MAX_VALUES: usize = 1 << 24;

/// Reads the symmetric net of a PNML file, and gives it with the warnings.
pub fn read(source: &Source, options: &ReadOptions) -> Result<(TypedNet, Vec<Diagnostic>)> {
    let root = Xml::document(source)?;
    let is_wanted = |net: &&Element| options.net.as_ref().is_none_or(|id| net.has("id", id) == Ok(true));
    let mut nets = root.all("net").filter(is_wanted);
    let element = nets.next().ok_or_else(|| root.error("this file holds no such net"))?;
    let other = nets.next().map(|other| {
        other
            .error("the file holds several nets, and only the first is read")
            .help("choose with --net")
            .warning()
    });
    let parts = Parts::gather(element)?;
    let declarations = Declarations::new(&parts.declarations)?;
    let places =
        parts.places.iter().map(|element| place(element, &declarations)).collect::<Result<Vec<_>>>()?;
    let mut transitions = Vec::new();
    for (element, arcs) in parts.transitions.iter().zip(parts.arcs_by_transition()?) {
        transitions.push(transition(element, &arcs, &places, &declarations)?);
    }
    let Name { id, label } = name(element)?;
    Ok((
        TypedNet { name: label.unwrap_or(id), places, transitions, ..TypedNet::default() },
        Vec::from_iter(other),
    ))
}

#[derive(Clone, Copy)]
enum Node<'a> {
    Place(PlaceId),
    Transition(usize),
    Reference(&'a Element<'a>),
}

struct Arc<'a> {
    element: &'a Element<'a>,
    place: PlaceId,
    is_input: bool,
}

/// What the pages of a net hold.
#[derive(Default)]
struct Parts<'a> {
    declarations: Vec<&'a Element<'a>>,
    places: Vec<&'a Element<'a>>,
    transitions: Vec<&'a Element<'a>>,
    arcs: Vec<&'a Element<'a>>,
    nodes: HashMap<Cow<'a, str>, Node<'a>>,
}

impl<'a> Parts<'a> {
    fn gather(net: &'a Element<'a>) -> Result<Self> {
        let mut parts = Self::default();
        let mut pending: Vec<_> = content(net).rev().collect();
        while let Some(element) = pending.pop() {
            match element.name {
                "page" => pending.extend(content(element).rev()),
                "declaration" => parts.declarations.extend(content(structure(element)?)),
                "arc" => parts.arcs.push(element),
                "place" => {
                    parts.declare(element, Node::Place(PlaceId::new(parts.places.len())))?;
                    parts.places.push(element);
                }
                "transition" => {
                    parts.declare(element, Node::Transition(parts.transitions.len()))?;
                    parts.transitions.push(element);
                }
                "referencePlace" | "referenceTransition" => {
                    parts.declare(element, Node::Reference(element))?
                }
                _ => return Err(element.not_understood()),
            }
        }
        Ok(parts)
    }

    fn declare(&mut self, element: &Element<'a>, node: Node<'a>) -> Result<()> {
        declare(&mut self.nodes, element, node)
    }

    /// The place or transition that an attribute names, directly or through references.
    fn end(&self, arc: &Element, attribute: &str) -> Result<Node<'a>> {
        let mut node = *look_up(&self.nodes, "node", arc, attribute)?;
        for _ in 0..=self.nodes.len() {
            let Node::Reference(reference) = node else { return Ok(node) };
            node = *look_up(&self.nodes, "node", reference, "ref")?;
        }
        Err(arc.error("the references from this arc run in a circle"))
    }

    fn arcs_by_transition(&self) -> Result<Vec<Vec<Arc<'a>>>> {
        let mut arcs: Vec<_> = self.transitions.iter().map(|_| Vec::new()).collect();
        for &element in &self.arcs {
            let (place, transition, is_input) =
                match (self.end(element, "source")?, self.end(element, "target")?) {
                    (Node::Place(place), Node::Transition(transition)) => (place, transition, true),
                    (Node::Transition(transition), Node::Place(place)) => (place, transition, false),
                    _ => return Err(element.error("an arc must join a place and a transition")),
                };
            if let Some(kind) = element.attribute("type")?.filter(|kind| kind != "normal") {
                return Err(element.error(format!("a symmetric net has no arcs of type `{kind}`")));
            }
            arcs[transition].push(Arc { element, place, is_input });
        }
        Ok(arcs)
    }
}

fn place(element: &Element, declarations: &Declarations) -> Result<Place> {
    let [sort, marking] = labels(element, ["type", "hlinitialMarking"])?;
    let ty = sort.map_or_else(|| Ok(sorts::dot()), |sort| declarations.sort(sort))?;
    let initial = match marking {
        Some(term) => Terms::new(declarations).constant_tokens(term, &ty)?,
        None => Multiset::default(),
    };
    Ok(Place::new(name(element)?, ty, initial))
}

fn transition(
    element: &Element,
    arcs: &[Arc],
    places: &[Place],
    declarations: &Declarations,
) -> Result<Transition> {
    let mut transition = Transition { name: name(element)?, ..Transition::default() };
    let mut terms = Terms::new(declarations);
    for &Arc { element, place, is_input } in arcs {
        let ty: &Type = &places[place.index()].ty;
        let tokens = match labels(element, ["hlinscription"])? {
            [Some(term)] => terms.tokens(term, ty)?,
            [None] if *ty == sorts::dot() => Bag::token(Expr::constant(ty.clone(), Value::from_iter([]))),
            [None] => {
                return Err(element.error("this arc needs an `<hlinscription>`, since its place has colours"));
            }
        };
        (if is_input { &mut transition.inputs } else { &mut transition.outputs })
            .push(Flow { place, tokens });
    }
    if let [Some(condition)] = labels(element, ["condition"])? {
        // Each conjunct is tested as soon as its own variables are bound.
        let mut pending = vec![terms.condition(condition)?];
        while let Some(test) = pending.pop() {
            match &*test.op {
                Op::And(parts) => pending.extend(parts.iter().rev().cloned()),
                _ => transition.gates.push(test),
            }
        }
    }
    transition.variables = terms.into_variables();
    transition.make_plan(places, Unbound::Enumerate).expect("unbound variables are enumerated");
    for stage in &transition.plan.stages {
        if let Stage::Enumerate(variable) = stage
            && let variable = &transition.variables[variable.index()]
            && variable.ty.count().is_none_or(|count| count > MAX_VALUES as u128)
        {
            let name = &variable.name;
            return Err(element
                .error(format!("no input binds `{name}`, and its sort has more than {MAX_VALUES} values")));
        }
    }
    Ok(transition)
}

fn name(element: &Element) -> Result<Name> {
    let label = element.find("name").map(|name| name.find("text").unwrap_or(name));
    Ok(Name::labelled(element.required("id")?, label.map_or("", |label| &label.text)))
}

/// The children that bear on behaviour.
fn content<'a>(element: &'a Element<'a>) -> impl DoubleEndedIterator<Item = &'a Element<'a>> {
    element.children.iter().filter(|child| !matches!(child.name, "name" | "graphics" | "toolspecific"))
}

/// The terms of these labels, which are the only ones that the element may have.
fn labels<'a, const N: usize>(
    element: &'a Element<'a>,
    names: [&str; N],
) -> Result<[Option<&'a Element<'a>>; N]> {
    let mut terms = [None; N];
    for label in content(element) {
        let slot = names.iter().position(|&name| name == label.name).ok_or_else(|| label.not_understood())?;
        let is_blank = label.text.is_empty()
            && content(label).all(|part| part.text.is_empty() && part.children.is_empty());
        if !is_blank && terms[slot].replace(structure(label)?).is_some() {
            return Err(label.error(format!("there is a `<{}>` already", label.name)));
        }
    }
    Ok(terms)
}

fn structure<'a>(label: &'a Element<'a>) -> Result<&'a Element<'a>> {
    let help = "PNML gives a label its meaning in `<structure>`; its `<text>` is only a caption";
    label.expect("structure").map_err(|error| error.help(help))?.only_child()
}

fn declare<'a, T>(table: &mut HashMap<Cow<'a, str>, T>, element: &Element<'a>, meaning: T) -> Result<()> {
    let id = element.required("id")?;
    match table.insert(id.clone(), meaning) {
        None => Ok(()),
        Some(_) => Err(element.error(format!("the id `{id}` is used twice"))),
    }
}

/// What an attribute of the element refers to.
fn look_up<'t, T>(
    table: &'t HashMap<Cow<str>, T>,
    kind: &str,
    element: &Element,
    attribute: &str,
) -> Result<&'t T> {
    let id = element.required(attribute)?;
    table.get(&*id).ok_or_else(|| element.error(unknown(kind, &id, table.keys().map(|known| &**known))))
}
