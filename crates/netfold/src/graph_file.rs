//! Writing a state graph. No edge is kept in memory: each state is expanded again as it is written.

use std::io::Write;
use std::path::Path;

use netfold_explicit::reach::Survey;
use netfold_formats::AtomicFile;
use netfold_kernel::{Batch, StateId};
use netfold_model::{Directory, PlaceId, TransitionId};

use crate::model::with_semantics;
use crate::{Error, Model};

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Aldebaran,
    Dot,
}

/// A file that is open before the search, so that a bad path is refused at once.
pub struct GraphFile<'a> {
    path: &'a Path,
    syntax: Syntax,
    file: AtomicFile,
}

impl<'a> GraphFile<'a> {
    pub fn create(path: &'a Path) -> Result<Self, Error> {
        let syntax = match path.extension().map(|name| name.to_string_lossy().to_lowercase()).as_deref() {
            Some("aut") => Syntax::Aldebaran,
            Some("dot" | "gv") => Syntax::Dot,
            _ => {
                return Err(Error::usage(format!("{}: a graph's file ends in .aut or .dot", path.display())));
            }
        };
        Ok(Self {
            path,
            syntax,
            file: AtomicFile::create(path).map_err(|error| Error::file("write", path, error))?,
        })
    }

    pub fn write(self, model: &Model, survey: &Survey) -> Result<(), Error> {
        let Self { path, syntax, mut file } = self;
        let failed = |error| Error::file("write", path, error);
        let space = survey.search.space();
        let directory = model.directory();
        let transitions = TransitionId::all(model.transition_count());
        let labels: Vec<_> =
            transitions.map(|transition| escaped(directory.show_transition(transition))).collect();
        let mut text = match syntax {
            Syntax::Aldebaran => format!("des (0, {}, {})\n", survey.tally.edges, space.count()),
            Syntax::Dot => {
                "digraph states {\n  node [shape=box, style=rounded];\n  0 [penwidth=2];\n".to_owned()
            }
        };
        let [open, middle, close] =
            if syntax == Syntax::Dot { ["  ", " -> ", "\"];\n"] } else { ["(", ", \"", ")\n"] };
        let (number, mut explorer) = (space.dense_numbering(), space.explorer());
        let (mut from, mut to) = (itoa::Buffer::new(), itoa::Buffer::new());
        let mut all = space.ids().into_iter().flatten().map(StateId);
        while let ids @ [_, ..] = &all.by_ref().take(64).collect::<Vec<_>>()[..] {
            let mut batch = explorer.expand(ids)?;
            for (source, &id) in ids.iter().enumerate() {
                let from = from.format(number(id));
                if syntax == Syntax::Dot {
                    text.extend([
                        "  ",
                        from,
                        " [label=\"",
                        &escaped(&marking(&mut batch, source, &directory)),
                        close,
                    ]);
                }
                for (nth, (&transition, &target)) in
                    batch.transitions_of(source).iter().zip(batch.targets_of(source)).enumerate()
                {
                    let step = batch.stepper.step(batch.state(source), nth, transition);
                    let binding = escaped(&crate::story::binding_text(
                        &with_semantics!(model, net => netfold_model::Semantics::show_binding(net, &step)),
                    ));
                    let (label, to) = (&*labels[transition.index()], to.format(number(target)));
                    text.extend(match syntax {
                        Syntax::Aldebaran => [open, from, middle, label, &binding, "\", ", to, close],
                        Syntax::Dot => [open, from, middle, to, " [label=\"", label, &binding, close],
                    });
                }
            }
            file.write_all(text.as_bytes()).map_err(failed)?;
            text.clear();
        }
        if syntax == Syntax::Dot {
            file.write_all(b"}\n").map_err(failed)?;
        }
        file.commit().map_err(failed)
    }
}

fn marking(batch: &mut Batch<'_>, source: usize, directory: &Directory<'_>) -> String {
    let reading = batch.read(source);
    let mut places = reading.marked.to_vec();
    places.sort_unstable();
    let show = |place: PlaceId| match reading.tokens[place.index()] {
        1 => directory.show_place(place).to_owned(),
        tokens => format!("{}*{tokens}", directory.show_place(place)),
    };
    places.into_iter().map(show).collect::<Vec<_>>().join(" ")
}

/// Text for the inside of double quotes, in both syntaxes.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r")
}
