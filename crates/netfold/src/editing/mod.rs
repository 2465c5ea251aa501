//! What an editor needs: a file as something to edit, and a drawing of any model.
//!
//! ```
//! use netfold::editing::{Editable, open};
//!
//! let opened = open("stove.net", b"pl fuel (2)\ntr burn fuel -> ash", &Default::default())?;
//! let Editable::Drawing(mut hierarchy) = opened.editable else { unreachable!() };
//! hierarchy.pages[0].places[0].tokens = 3;
//! assert!(hierarchy.to_pnml()?.contains("<text>3</text>"));
//! # Ok::<(), netfold::Error>(())
//! ```

mod sketch;

use std::hash::{DefaultHasher, Hasher};

use netfold_formats::hierarchy::Hierarchy;
use netfold_formats::{Contents, ReadOptions};
use netfold_model::typed::Span;
use netfold_model::{Diagnostic, Net, Source, Tokens};

pub use sketch::{Note, Sketch};

use crate::programs::is_program;
use crate::{Error, Model};

/// The most places and transitions that are drawn on a page made from a file.
pub const MAX_DRAWN_NODES: usize = 5000;
/// The most arcs there.
pub const MAX_DRAWN_ARCS: usize = 20_000;
/// The most bytes of a text that is edited.
const MAX_TEXT: usize = 8 << 20;
/// The largest count that JSON holds exactly.
const MAX_COUNT: Tokens = 1 << 53;

/// A file's content, in the form in which it is edited.
#[derive(Clone, Debug)]
pub enum Editable {
    /// A place/transition net.
    Drawing(Hierarchy),
    /// A `.pn` model, which may have errors.
    Pn(String),
    /// A program, which may have errors.
    Program(String),
    /// A model that can only be analysed, for this reason.
    Fixed(String),
}

/// The outcome of [`open()`].
#[derive(Clone, Debug)]
pub struct Opened {
    /// The content.
    pub editable: Editable,
    /// Whether writing the content back would drop something of the file, if only a comment.
    pub is_lossy: bool,
    /// What the reader had to say.
    pub warnings: Vec<Diagnostic>,
}

/// Reads a file of any format for editing. Unfinished drawings and texts with errors open too.
pub fn open(name: &str, bytes: &[u8], options: &ReadOptions) -> Result<Opened, Error> {
    let fixed =
        |reason: String, warnings| Opened { editable: Editable::Fixed(reason), is_lossy: false, warnings };
    let text = |kind: fn(String) -> Editable, Source { text, .. }| match text.len() {
        ..=MAX_TEXT => {
            let is_lossy = text.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(bytes).is_err();
            Opened { editable: kind(text), is_lossy, warnings: Vec::new() }
        }
        _ => fixed(format!("A text of more than {} MiB is not edited.", MAX_TEXT >> 20), Vec::new()),
    };
    if options.format.is_none() && is_program(name) {
        return Ok(text(Editable::Program, Source::decode(name, bytes)));
    }
    let netfold_formats::Reading { contents, warnings, saved, .. } =
        netfold_formats::read(name, bytes.to_vec(), options)?;
    let net = match contents {
        Contents::Maria(source) => return Ok(text(Editable::Pn, source)),
        Contents::Symmetric(_) => {
            return Ok(fixed(
                "A coloured net is played and checked here, but not edited.".to_owned(),
                warnings,
            ));
        }
        Contents::Net(net) => net,
    };
    if largest_count(&net) > MAX_COUNT {
        return Ok(fixed("A net with a count above 2^53 is not edited.".to_owned(), warnings));
    }
    if let Some(hierarchy) = saved.hierarchy {
        let written = hierarchy.to_pnml()?;
        let is_lossy = !written.lines().eq(Source::decode(name, bytes).text.trim().lines());
        return Ok(Opened { editable: Editable::Drawing(hierarchy), is_lossy, warnings });
    }
    if !is_drawable(&net) {
        let limit = format!("{MAX_DRAWN_NODES} nodes or {MAX_DRAWN_ARCS} arcs");
        return Ok(fixed(format!("A net of more than {limit} is analysed without being drawn."), warnings));
    }
    Ok(match Hierarchy::of_net(&net) {
        Ok(hierarchy) => {
            let editable = Editable::Drawing(Hierarchy { properties: saved.properties, ..hierarchy });
            Opened { editable, is_lossy: true, warnings }
        }
        Err(what) => fixed(format!("The editor cannot express all of this net: {what}."), warnings),
    })
}

impl Model {
    /// For a model that includes files: a number that changes with any of the texts that it was read from.
    pub fn includes_digest(&self) -> Option<u64> {
        let sources = &self.program.as_ref()?.net.sources;
        // Files count from 1.
        sources.text(Span { file: 2, start: 0, end: 0 })?;
        let mut hasher = DefaultHasher::new();
        hasher.write(format!("{sources:?}").as_bytes());
        Some(hasher.finish())
    }
}

fn arc_lists(net: &Net) -> impl Iterator<Item = &Vec<netfold_model::net::Arc>> {
    net.transitions().iter().flat_map(|t| [&t.inputs, &t.outputs, &t.reads, &t.inhibitors])
}

pub(crate) fn is_drawable(net: &Net) -> bool {
    let resets = net.transitions().iter().map(|transition| transition.resets.len());
    net.places().len() + net.transitions().len() <= MAX_DRAWN_NODES
        && arc_lists(net).map(Vec::len).chain(resets).sum::<usize>() <= MAX_DRAWN_ARCS
}

fn largest_count(net: &Net) -> Tokens {
    let held = net.places().iter().map(|place| place.capacity.unwrap_or(place.initial));
    let finals = net.final_markings.iter().flatten().map(|entry| entry.1);
    held.chain(finals).chain(arc_lists(net).flatten().map(|arc| arc.weight)).max().unwrap_or(0)
}
