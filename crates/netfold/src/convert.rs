//! A model in another format, or as a picture.

use std::path::Path;
use std::str::FromStr;

use netfold_formats::Format;
use netfold_formats::picture::{Drawing, Picture};
use netfold_model::{Budget, Diagnostic};

use crate::model::with_semantics;
use crate::{Error, Model, NamedTrace, exported};

/// What [`convert`] makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// A net file.
    Net(Format),
    /// A picture, in the model's own layout if it has one.
    Picture(Picture),
    /// A picture, in an automatic layout.
    Rearranged(Picture),
}

impl Target {
    /// The target that a file name's extension stands for.
    pub fn of_path(path: &Path) -> Option<Self> {
        Picture::of_path(path).map(Self::Picture).or_else(|| Format::of_path(path).map(Self::Net))
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let target = name.parse().map(Self::Picture).or_else(|_| name.parse().map(Self::Net));
        target.map_err(|_| "choose from pnml, tina, lola, pep, apt, pn, prod, svg, tikz and dot".to_owned())
    }
}

/// A file's text.
#[derive(Clone, Debug)]
pub struct Converted {
    /// The text.
    pub text: String,
    /// What was encoded, renamed or lost.
    pub warnings: Vec<Diagnostic>,
}

/// Writes or draws a model. A typed net is expanded first. A format that cannot express the net's behaviour
/// is refused.
///
/// ```
/// use netfold::{Budget, Format, LoadOptions, Model, Target, convert};
///
/// let model = Model::read("stove.net", "pl fuel (2)".into(), &LoadOptions::default())?;
/// let lola = convert(&model, Target::Net(Format::Lola), &Budget::default())?;
/// assert!(lola.text.contains("fuel: 2;"));
/// # Ok::<(), netfold::Error>(())
/// ```
pub fn convert(model: &Model, target: Target, budget: &Budget) -> Result<Converted, Error> {
    if let (Some(program), Target::Picture(picture) | Target::Rearranged(picture)) =
        (&model.concurrent, target)
    {
        return Ok(Converted {
            text: crate::programs::draw_net(program).render(picture)?,
            warnings: Vec::new(),
        });
    }
    let (net, mut warnings) = exported(model, budget)?;
    let text = match target {
        Target::Net(format) => {
            let written = netfold_formats::write(&net, format)?;
            warnings.extend(written.warnings);
            if model.has_pages || model.saved.is_some() {
                let message = "the flat net is written, without the file's pages and saved properties";
                warnings.push(Diagnostic::new(message).warning());
            }
            written.text
        }
        Target::Picture(picture) => Drawing::of_net(&net).render(picture)?,
        Target::Rearranged(picture) => {
            let mut drawing = Drawing::of_net(&net);
            drawing.nodes.iter_mut().for_each(|node| node.position = None);
            drawing.render(picture)?
        }
    };
    budget.check()?;
    Ok(Converted { text, warnings })
}

impl Model {
    /// A picture of runs, each a chain of markings. Several stand side by side, under their names.
    pub fn draw_traces(&self, traces: &[NamedTrace], picture: Picture) -> Result<String, Error> {
        let mut all = Drawing::default();
        for NamedTrace { name, trace } in traces {
            let mut drawing = with_semantics!(self, net => Drawing::of_trace(net, trace))
                .map_err(|failure| Error::usage(format!("the trace is no run of the model: {failure}")))?;
            if traces.len() > 1 {
                drawing.nodes[0].label.insert_str(0, &format!("{name}\n"));
            }
            all.append(drawing);
        }
        Ok(all.render(picture)?)
    }
}
