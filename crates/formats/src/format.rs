//! The formats, and how a file shows which one it is in.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use netfold_model::{Diagnostic, Source};

use crate::Result;
use crate::read::scanner::Scanner;
use crate::xml::{Xml, is_xml};

/// A format of net files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// ISO PNML and its dialects.
    Pnml,
    /// TAPAAL's XML.
    Tapaal,
    /// A project of GreatSPN's editor.
    GreatSpn,
    /// Snoopy's XML.
    Snoopy,
    /// HiPS's XML.
    Hips,
    /// Tina's text.
    Tina,
    /// Tina's drawings.
    Ndr,
    /// LoLA's low-level nets.
    Lola,
    /// PEP's low-level nets.
    Pep,
    /// APT's nets.
    Apt,
    /// Signal transition graphs.
    Stg,
    /// MARIA's language.
    Maria,
    /// PROD's language, which is only written.
    Prod,
    /// Cunf's prefixes of unfoldings, read as the net that was unfolded.
    Cuf,
}

/// Each format with its name and its extensions.
const TABLE: [(Format, &str, &[&str]); 14] = [
    (Format::Pnml, "pnml", &["pnml", "xml"]),
    (Format::Tapaal, "tapaal", &["tapn"]),
    (Format::GreatSpn, "greatspn", &["pnpro"]),
    (Format::Snoopy, "snoopy", &["spped", "spept", "xpn", "spn", "spstochpn"]),
    (Format::Hips, "hips", &["hps"]),
    (Format::Tina, "tina", &["net"]),
    (Format::Ndr, "ndr", &["ndr"]),
    (Format::Lola, "lola", &["lola", "llnet"]),
    (Format::Pep, "pep", &["ll_net"]),
    (Format::Apt, "apt", &["apt"]),
    (Format::Stg, "stg", &["g"]),
    (Format::Maria, "pn", &["pn"]),
    (Format::Prod, "prod", &["prod"]),
    (Format::Cuf, "cuf", &["cuf"]),
];

impl Format {
    /// The names that [`FromStr`] takes.
    pub fn names() -> impl Iterator<Item = &'static str> + Clone {
        TABLE.iter().map(|row| row.1)
    }

    /// The format that a file name's extension stands for.
    pub fn of_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?.to_lowercase();
        TABLE.iter().find(|row| row.2.contains(&&*extension)).map(|row| row.0)
    }

    /// Tells the format by content, and by extension where the content leaves it open.
    pub(crate) fn detect(source: &Source) -> Result<Self> {
        if is_xml(source) {
            return Self::of_xml(source);
        }
        match Self::of_path(Path::new(&source.name)) {
            Some(sure @ (Self::Maria | Self::Ndr | Self::Apt | Self::Stg)) => Ok(sure),
            by_extension => Self::of_text(source).or(by_extension).ok_or_else(|| {
                let names: Vec<_> = Self::names().filter(|&name| name != "prod").collect();
                Diagnostic::new(format!("cannot tell the format of `{}`", source.name))
                    .help(format!("name it with --format: {}", names.join(", ")))
            }),
        }
    }

    fn of_xml(source: &Source) -> Result<Self> {
        let (mut xml, root) = Xml::open(source)?;
        match root.name {
            "pnml" => {}
            "project" => return Ok(Self::GreatSpn),
            "Snoopy" => return Ok(Self::Snoopy),
            "petrinet" => return Ok(Self::Hips),
            other => return Err(root.error(format!("this XML is no Petri net: its root is `<{other}>`"))),
        }
        // TAPAAL shares PNML's root, and keeps its data in attributes.
        while let Some(tag) = xml.child()? {
            let is_tapaal = match tag.name {
                "shared-place" | "shared-transition" | "constant" => true,
                "net" | "place" => tag.attributes(["active", "initialMarking"])?.iter().any(Option::is_some),
                _ => false,
            };
            match tag.name {
                _ if is_tapaal => return Ok(Self::Tapaal),
                "place" | "page" => break,
                "net" => {}
                _ => xml.skip()?,
            }
        }
        Ok(Self::Pnml)
    }

    fn of_text(source: &Source) -> Option<Self> {
        let mut scanner =
            Scanner::new(source, &[("#", "\n"), ("%", "\n"), ("//", "\n"), ("/*", "*/"), ("{", "}")]);
        match scanner.take_while(|c| c.is_alphanumeric() || matches!(c, '.' | '_')) {
            "PEP" => Some(Self::Pep),
            "PLACE" => Some(Self::Lola),
            "net" | "tr" | "pl" | "nt" | "lb" | "pr" => Some(Self::Tina),
            "p" | "t" | "n" | "h" => Some(Self::Ndr),
            "typedef" | "place" | "trans" | "subnet" => Some(Self::Maria),
            ".model" | ".inputs" | ".outputs" | ".internal" | ".dummy" | ".graph" => Some(Self::Stg),
            ".name" if source.text.contains("\n.graph") => Some(Self::Stg),
            ".name" | ".type" | ".description" | ".options" | ".places" => Some(Self::Apt),
            _ => None,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(TABLE[*self as usize].1)
    }
}

impl FromStr for Format {
    type Err = String;

    /// Takes a format's name or one of its extensions.
    fn from_str(name: &str) -> Result<Self, String> {
        let lower = name.to_lowercase();
        TABLE.iter().find(|row| row.1 == lower || row.2.contains(&&*lower)).map(|row| row.0).ok_or_else(
            || {
                format!(
                    "there is no format `{name}`; choose from {}",
                    Self::names().collect::<Vec<_>>().join(", ")
                )
            },
        )
    }
}
