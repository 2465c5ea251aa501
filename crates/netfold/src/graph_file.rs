//! Writing a state graph. No edge is kept in memory, except for a picture: each state is expanded again as it is
//! written.

use std::io::Write;
use std::path::Path;

use netfold_explicit::reach::Survey;
use netfold_formats::AtomicFile;
use netfold_formats::picture::{Drawing, Picture, check_size, escape_dot, tokens_label};
use netfold_kernel::{Batch, StateId};
use netfold_model::{Directory, PlaceId, Semantics, TransitionId};

use crate::model::{Kind, with_semantics};
use crate::story::binding_text;
use crate::{Error, Model};

/// A file that is open before the search, so that a bad path is refused at once.
pub struct GraphFile<'a> {
    path: &'a Path,
    /// `None` for Aldebaran.
    picture: Option<Picture>,
    file: AtomicFile,
}

/// What a walk over the graph meets. States go by their numbers, and the initial one is 0.
enum Part<'a> {
    State(u64, &'a str),
    Edge(u64, &'a str, u64),
}

impl<'a> GraphFile<'a> {
    pub fn create(path: &'a Path) -> Result<Self, Error> {
        let picture = Picture::of_path(path);
        if picture.is_none() && !path.extension().is_some_and(|name| name.eq_ignore_ascii_case("aut")) {
            return Err(Error::usage(format!(
                "{}: a graph's file ends in .aut, .dot, .svg or .tex",
                path.display()
            )));
        }
        let file = AtomicFile::create(path).map_err(|error| Error::file("write", path, error))?;
        Ok(Self { path, picture, file })
    }

    pub fn write(self, model: &Model, survey: &Survey) -> Result<(), Error> {
        let Self { path, picture, mut file } = self;
        let failed = |error| Error::file("write", path, error);
        let mut put = |parts: &[&str]| {
            parts.iter().try_for_each(|part| file.write_all(part.as_bytes())).map_err(failed)
        };
        let (states, edges) = (survey.search.space().count(), survey.tally.edges);
        let (mut first, mut second) = (itoa::Buffer::new(), itoa::Buffer::new());
        match picture {
            None => {
                put(&[&format!("des (0, {edges}, {states})\n")])?;
                walk(model, survey, false, escape_aldebaran, |part| match part {
                    Part::Edge(from, label, to) => {
                        put(&["(", first.format(from), ", \"", label, "\", ", second.format(to), ")\n"])
                    }
                    Part::State(..) => Ok(()),
                })?;
            }
            Some(Picture::Dot) => {
                put(&["digraph states {\n  node [shape=box, style=rounded];\n  0 [penwidth=2];\n"])?;
                walk(model, survey, true, escape_dot, |part| match part {
                    Part::Edge(from, label, to) => put(&[
                        "  ",
                        first.format(from),
                        " -> ",
                        second.format(to),
                        " [label=\"",
                        label,
                        "\"];\n",
                    ]),
                    Part::State(state, label) => {
                        put(&["  ", first.format(state), " [label=\"", label, "\"];\n"])
                    }
                })?;
                put(&["}\n"])?;
            }
            Some(picture) => {
                check_size(states, edges)?;
                let (mut labels, mut edges) = (vec![String::new(); states as usize], Vec::new());
                walk(model, survey, true, str::to_owned, |part| {
                    match part {
                        Part::Edge(from, label, to) => {
                            edges.push((from as usize, to as usize, label.to_owned()))
                        }
                        Part::State(state, label) => labels[state as usize] = label.to_owned(),
                    }
                    Ok(())
                })?;
                let mut drawing = Drawing::of_graph(labels, edges);
                drawing.mark_dead_states();
                put(&[&drawing.render(picture)?])?;
            }
        }
        file.commit().map_err(failed)
    }
}

/// Visits every edge, and on request every state, with its escaped label.
fn walk(
    model: &Model,
    survey: &Survey,
    with_states: bool,
    escape: fn(&str) -> String,
    mut visit: impl FnMut(Part<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (space, directory) = (survey.search.space(), model.directory());
    let names: Vec<_> =
        TransitionId::all(model.transition_count()).map(|t| escape(directory.show_transition(t))).collect();
    let (number, mut explorer) = (space.dense_numbering(), space.explorer());
    let mut all = space.ids().into_iter().flatten().map(StateId);
    while let ids @ [_, ..] = &all.by_ref().take(64).collect::<Vec<_>>()[..] {
        let mut batch = explorer.expand(ids)?;
        for (source, &id) in ids.iter().enumerate() {
            let from = number(id).into();
            if with_states {
                visit(Part::State(from, &escape(&marking(model, &mut batch, source, &directory))))?;
            }
            for (nth, (&transition, &target)) in
                batch.transitions_of(source).iter().zip(batch.targets_of(source)).enumerate()
            {
                let (name, to) = (&names[transition.index()], number(target).into());
                let step = batch.stepper.step(batch.state(source), nth, transition);
                match &with_semantics!(model, net => net.show_binding(&step))[..] {
                    [] => visit(Part::Edge(from, name, to))?,
                    binding => {
                        visit(Part::Edge(from, &format!("{name}{}", escape(&binding_text(binding))), to))?
                    }
                }
            }
        }
    }
    Ok(())
}

fn marking(model: &Model, batch: &mut Batch<'_>, source: usize, directory: &Directory<'_>) -> String {
    let values = batch.stepper.marking(batch.state(source));
    let reading = batch.read(source);
    let mut places = reading.marked.to_vec();
    places.sort_unstable();
    let held = |place: PlaceId| match (&model.kind, &values) {
        (Kind::Typed(net), Some(values)) => net.show_tokens(values, place),
        _ => reading.tokens[place.index()].to_string(),
    };
    tokens_label(places.into_iter().map(|place| (directory.show_place(place), held(place))), values.is_none())
}

pub(crate) fn escape_aldebaran(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r")
}
