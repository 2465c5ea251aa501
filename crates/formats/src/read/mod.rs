//! From a file's bytes to a net.

mod apt;
mod constants;
pub(crate) mod draft;
mod greatspn;
mod hips;
pub(crate) mod lola;
pub(crate) mod numbers;
mod pages;
mod pep;
mod pnml;
pub(crate) mod scanner;
mod snoopy;
mod stg;
mod tapaal;
pub(crate) mod tina;

use netfold_model::{Diagnostic, Net, Source};

use crate::hierarchy::{self, Saved};
use crate::{Format, Result, cuf, xml};
use draft::Draft;
pub(crate) use draft::unknown;

/// Choices that a file leaves open.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The format; `None` tells it by content and extension.
    pub format: Option<Format>,
    /// Which net of a file that holds several; `None` takes the first, with a warning.
    pub net: Option<String>,
    /// Takes PIPE's inhibitor arcs for read arcs, as Cunf's converter does.
    pub inhibitors_as_reads: bool,
}

/// What a file holds.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant)]
pub enum Contents {
    /// A place/transition net.
    Net(Net),
    /// PNML whose net is a symmetric net, still to be read as such.
    Symmetric(Source),
    /// A model in MARIA's language, still to be read as such.
    Maria(Source),
}

/// A file that was read.
#[derive(Clone, Debug)]
pub struct Reading {
    /// Its format.
    pub format: Format,
    /// What it holds.
    pub contents: Contents,
    /// What the user should know all the same.
    pub warnings: Vec<Diagnostic>,
    /// The pages and properties that netfold saved with the net. Its errors must be heeded.
    pub saved: Saved,
}

impl Reading {
    fn plain(format: Format, contents: Contents) -> Self {
        Self { format, contents, warnings: Vec::new(), saved: Saved::default() }
    }
}

/// Reads a model. `name` is the file's path, for its extension and for messages.
///
/// ```
/// use netfold_formats::{Contents, ReadOptions, read};
///
/// let reading = read("lamp.net", b"pl off (1)\ntr switch off -> on".to_vec(), &ReadOptions::default()).unwrap();
/// assert!(matches!(reading.contents, Contents::Net(net) if net.places().len() == 2));
/// ```
pub fn read(name: &str, bytes: Vec<u8>, options: &ReadOptions) -> Result<Reading> {
    if options.format.map_or_else(|| cuf::is_cuf(name, &bytes), |format| format == Format::Cuf) {
        let net = cuf::read(name, &bytes)?;
        return Ok(Reading::plain(Format::Cuf, Contents::Net(net)));
    }
    let source = xml::decode(name, bytes)?;
    let format = options.format.map_or_else(|| Format::detect(&source), Ok)?;
    let typed = |contents| Ok(Reading::plain(format, contents));
    if format == Format::Maria {
        return typed(Contents::Maria(source));
    }
    if source.text.trim().is_empty() {
        return Err(source.error(0..0, "this file is empty"));
    }
    let mut draft = Draft::new(&source, options);
    match format {
        Format::Pnml => {
            if pnml::read(&mut draft)? == pnml::NetType::Symmetric {
                drop(draft);
                return typed(Contents::Symmetric(source));
            }
        }
        Format::Tina => tina::read_net(&mut draft)?,
        Format::Ndr => tina::read_drawing(&mut draft)?,
        Format::Pep => pep::read(&mut draft)?,
        Format::Tapaal => tapaal::read(&mut draft)?,
        Format::GreatSpn => greatspn::read(&mut draft)?,
        Format::Snoopy => snoopy::read(&mut draft)?,
        Format::Hips => hips::read(&mut draft)?,
        Format::Lola => lola::read(&mut draft)?,
        Format::Apt => apt::read(&mut draft)?,
        Format::Stg => stg::read(&mut draft)?,
        Format::Maria | Format::Prod | Format::Cuf => {
            return Err(Diagnostic::new(format!(
                "netfold writes the format `{format}`, but does not read it"
            )));
        }
    }
    let own_part = draft.own_part.take();
    let (mut net, mut warnings) = draft.finish()?;
    if let Some(part) = &own_part
        && let Some((literal, what)) = with_edited_encodings(&source, options, &net)?
    {
        let warning =
            part.error(format!("the encoding of capacities and read arcs has been edited, at {what}"));
        warnings.push(warning.help("complement places and loops are read as they stand").warning());
        net = literal;
    }
    let saved = own_part.map(|part| hierarchy::file::read(&part, &net, &mut warnings)).transpose()?;
    Ok(Reading { format, contents: Contents::Net(net), warnings, saved: saved.unwrap_or_default() })
}

/// The net that other tools see in a file, and where it differs, if its complement places and loops no longer
/// encode the capacities and read arcs of `net`.
fn with_edited_encodings(source: &Source, options: &ReadOptions, net: &Net) -> Result<Option<(Net, String)>> {
    if !["<complement", "<loop", "<capacity"].iter().any(|label| source.text.contains(label)) {
        return Ok(None);
    }
    let literally = |source: &Source, options: &ReadOptions| {
        let mut draft = Draft::new(source, options);
        draft.is_literal = true;
        pnml::read(&mut draft)?;
        draft.finish().map(|(net, _)| net)
    };
    let encoded = Source::new("", crate::write(net, Format::Pnml)?.text);
    let (expected, found) = (literally(&encoded, &ReadOptions::default())?, literally(source, options)?);
    Ok(hierarchy::difference(&expected, &found).map(|what| (found, what)))
}
