//! From files to documents and back, and from documents to models.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use netfold::editing::{self, Editable, Opened};
use netfold::hierarchy::{Flattened, Hierarchy, Node, Point, Problem, Site};
use netfold::{Budget, Error, Format, LoadOptions, Model, PlaceId, ReadOptions, Target, TransitionId};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::studio::failure::{Failure, Kind, Result, diagnostics, severity, without_nulls};
use crate::studio::process::{Form, Recipe};

/// The page gets the names of a model with at most this many nodes,
const MAX_LISTED: usize = 100_000;
/// and this many of a drawing's problems.
const MAX_PROBLEMS: usize = 200;

pub fn open(name: &str, bytes: &[u8]) -> Result<Value> {
    let Opened { editable, is_lossy, warnings } = editing::open(name, bytes, &ReadOptions::default())?;
    let document = match editable {
        Editable::Drawing(hierarchy) => {
            let mut document = json!(hierarchy);
            document["kind"] = "net".into();
            document
        }
        Editable::Pn(text) => json!({ "kind": "text", "language": "pn", "text": text }),
        Editable::Program(text) => json!({ "kind": "text", "language": "prog", "text": text }),
        Editable::Fixed(reason) => json!({ "kind": "fixed", "reason": reason }),
    };
    let mut opened = json!({ "isImported": is_lossy, "warnings": diagnostics("", &warnings) });
    opened["document"] = document;
    Ok(opened)
}

/// A drawing's file, and what other tools will not find in it.
pub fn write(document: Value, budget: &Budget) -> Result<Value> {
    let hierarchy: Hierarchy = serde_json::from_value(document)?;
    let text = hierarchy.to_pnml().map_err(Error::from)?;
    let flat = netfold::convert(&hierarchy.flatten().net.into(), Target::Net(Format::Pnml), budget);
    let warnings = flat.map(|flat| flat.warnings).unwrap_or_default();
    Ok(json!({ "text": text, "warnings": diagnostics("", &warnings) }))
}

pub fn layout(request: Value) -> Result<Value> {
    #[derive(Deserialize)]
    struct Request {
        document: Hierarchy,
        page: String,
        #[serde(default)]
        sizes: BTreeMap<String, Point>,
    }
    let Request { document, page, sizes } = serde_json::from_value(request)?;
    let page = document.pages.iter().find(|candidate| candidate.id == page);
    let mut page = page.ok_or_else(|| Kind::Input.because("there is no such page"))?.clone();
    page.arrange(&document.pages, &sizes);
    Ok(json!(page))
}

/// The model of a document that has compiled. It is gone if an included file has changed since, so that no answer is
/// about another net than the one that the page shows.
pub fn reload(recipe: &Recipe, bytes: Vec<u8>, root: &Path, budget: &Budget) -> Result<Model> {
    let changed = || Kind::Gone.because("an included file has changed");
    match load(recipe, bytes, root, budget) {
        Ok(model) if includes(&model) != recipe.includes => Err(changed()),
        Err(Failure { kind: Kind::Input, .. }) if recipe.includes.is_some() => Err(changed()),
        loaded => loaded,
    }
}

fn includes(model: &Model) -> Option<String> {
    model.includes_digest().map(|digest| format!("{digest:016x}"))
}

fn load(recipe: &Recipe, bytes: Vec<u8>, root: &Path, budget: &Budget) -> Result<Model> {
    if recipe.form == Form::Drawing {
        return Ok(flat_model(&mut serde_json::from_slice::<Hierarchy>(&bytes)?.flatten(), recipe));
    }
    let mut options = LoadOptions { untimed: recipe.untimed, ..LoadOptions::default() };
    options.pn.confined_to = Some(root.to_owned());
    match (recipe.form, &recipe.memory_model) {
        (Form::Pn, _) => options.read.format = Some(Format::Maria),
        (Form::Program, Some(name)) => options.program.model = name.parse().map_err(Error::usage)?,
        _ => {}
    }
    Model::read_within(&recipe.file, bytes, &options, budget)
        .map_err(|error| Failure::within(&recipe.file, error))
}

fn flat_model(flat: &mut Flattened<'_>, recipe: &Recipe) -> Model {
    if recipe.untimed {
        flat.net.drop_time();
    }
    std::mem::take(&mut flat.net).into()
}

/// What the page is told about a document, and its model unless it has errors.
pub fn compile(
    recipe: &Recipe,
    bytes: Vec<u8>,
    root: &Path,
    budget: &Budget,
) -> Result<(Value, Option<Model>)> {
    if recipe.form == Form::Drawing {
        return Ok(compile_drawing(&serde_json::from_slice(&bytes)?, recipe));
    }
    let model = match load(recipe, bytes, root, budget) {
        Ok(model) => model,
        Err(Failure { message, mut diagnostics, .. }) => {
            if diagnostics.is_empty() {
                let message = format!("the model is too large to read while it is edited: {message}");
                diagnostics.push(json!({ "severity": severity(false), "message": message }));
            }
            return Ok((describe(&netfold::Net::default().into(), diagnostics), None));
        }
    };
    let mut compiled = describe(&model, diagnostics(&recipe.file, model.warnings()));
    if let Some(includes) = includes(&model) {
        compiled["includes"] = includes.into();
    }
    if let Some(sketch) = model.sketch() {
        let page = &sketch.page;
        let places: Vec<_> = page.places.iter().map(|place| &place.node).collect();
        let transitions = page.transitions.iter().map(|transition| &transition.node).collect();
        for (key, drawn) in [("places", places), ("transitions", transitions)] {
            let ids: HashMap<_, _> = drawn.into_iter().map(|node: &Node| (&*node.name, &node.id)).collect();
            for node in compiled[key].as_array_mut().into_iter().flatten() {
                let id = node["name"].as_str().and_then(|name| ids.get(name));
                node["sites"] = id.map(|id| json!({ "path": [], "id": id })).into_iter().collect();
            }
        }
        let notes = sketch.notes.iter().map(|(id, note)| {
            let [text, marking] =
                [&note.text, &note.marking].map(|text| Some(text).filter(|text| !text.is_empty()));
            let line = note.location.as_ref().filter(|at| at.file == recipe.file).map(|at| at.line);
            (id, without_nulls(json!({ "text": text, "marking": marking, "line": line })))
        });
        (compiled["notes"], compiled["drawing"]) = (notes.collect(), json!(page));
    }
    Ok((compiled, Some(model)))
}

/// All but the handle and the sites.
fn describe(model: &Model, diagnostics: Vec<Value>) -> Value {
    let (places, transitions) = (model.place_count(), model.transition_count());
    let mut compiled = json!({
        "diagnostics": diagnostics,
        "placeCount": places,
        "transitionCount": transitions,
        "places": [],
        "transitions": [],
        "isTyped": model.as_net().is_none(),
        "isTimed": model.has_timing(),
    });
    if places + transitions <= MAX_LISTED {
        let (names, node) = (model.directory(), |name| json!({ "name": name, "sites": [] }));
        compiled["places"] = PlaceId::all(places).map(|id| node(names.show_place(id))).collect();
        compiled["transitions"] =
            TransitionId::all(transitions).map(|id| node(names.show_transition(id))).collect();
    }
    compiled
}

fn compile_drawing(hierarchy: &Hierarchy, recipe: &Recipe) -> (Value, Option<Model>) {
    let mut flat = hierarchy.flatten();
    let model = flat_model(&mut flat, recipe);
    let mut problems = flat.problems.clone();
    problems.extend(namesakes(&flat, &model));
    let problems =
        problems.into_iter().take(MAX_PROBLEMS).map(|Problem { message, page, node, is_warning }| {
            let [page, node] = [page, node].map(|id| Some(id).filter(|id| !id.is_empty()));
            without_nulls(
                json!({ "severity": severity(is_warning), "message": message, "page": page, "node": node }),
            )
        });
    let mut compiled = describe(&model, problems.collect());
    let places = flat.places.iter().map(|&(id, site)| ("places", id.index(), site));
    let transitions = flat.transitions.iter().map(|&(id, site)| ("transitions", id.index(), site));
    for (key, index, site) in places.chain(transitions) {
        if let Some(sites) = compiled[key].get_mut(index).and_then(|node| node["sites"].as_array_mut()) {
            sites.push(json!({ "path": flat.path(site), "id": site.node.id }));
        }
    }
    (compiled, flat.is_sound().then_some(model))
}

/// One warning for each name that does not lead to its node, since answers then give an id in its place.
fn namesakes(flat: &Flattened<'_>, model: &Model) -> Vec<Problem> {
    let (Some(net), names) = (model.as_net(), model.directory()) else { return Vec::new() };
    let places = flat.places.iter().map(|&(id, site)| ("place", &net[id].name, names.show_place(id), site));
    let transitions = flat
        .transitions
        .iter()
        .map(|&(id, site)| ("transition", &net[id].name, names.show_transition(id), site));
    let (mut seen, mut reported, mut problems) = (HashSet::new(), HashSet::new(), Vec::new());
    for (kind, name, shown, Site { page, node, .. }) in places.chain(transitions) {
        let is_port = !seen.insert((kind, shown));
        if let Some(label) = name.label.as_ref().filter(|&label| label != shown && !is_port)
            && reported.insert((kind, &page.id, node.shown()))
        {
            let message =
                format!("another {kind} is called `{label}` too, so properties must call this one `{shown}`");
            problems.push(Problem {
                message,
                page: page.id.clone(),
                node: node.id.clone(),
                is_warning: true,
            });
        }
    }
    problems
}
