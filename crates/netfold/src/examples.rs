//! The example models, which are part of every build. Wherever a file is read, `example:NAME` stands for one.
//!
//! ```
//! let model = netfold::Model::open("example:mutex.net")?;
//! assert_eq!(model.transition_count(), 6);
//! # Ok::<(), netfold::Error>(())
//! ```

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use netfold_model::{Diagnostic, nearest};

use crate::Error;

/// A shipped model.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    /// Its path in the folder `examples`.
    pub name: &'static str,
    /// A few words.
    pub title: &'static str,
    /// What it shows, in one sentence.
    pub summary: &'static str,
    /// The file.
    pub bytes: &'static [u8],
    /// The text of the property file that goes with it, or nothing.
    pub properties: &'static str,
}

macro_rules! examples {
    ($($name:literal $(+ $properties:literal)?, $title:literal, $summary:literal;)*) => {
        &[$(Example {
            name: $name,
            title: $title,
            summary: $summary,
            bytes: include_bytes!(concat!("../gallery/", $name)),
            properties: concat!($(include_str!(concat!("../gallery/", $properties)))?),
        }),*]
    };
}

/// All of them, the simplest first.
pub const ALL: &[Example] = examples! {
    "philosophers.net", "Dining philosophers", "Three of them each take the left fork first, and can all starve.";
    "mutex.net", "Mutual exclusion", "Two processes share a key, and one can starve the other.";
    "pipeline.pnml", "Pipeline", "Two instances of one page pass items on through their ports.";
    "producer.net", "Producer and consumer", "The producer never waits, so the buffer has no bound.";
    "crossing.net", "Level crossing", "It is safe only because the gate is faster than the train.";
    "c-element.net" + "c-element.props", "Muller C-element", "A circuit of gates with read arcs, and its hazards.";
    "dining.pnml", "Coloured philosophers", "Four philosophers as one symmetric net.";
    "philosophers.pn", "Typed philosophers", "The philosophers in the text language, for any number of them.";
    "money.pn", "Changing coins", "A customer breaks coins at a till, and no money is made or lost.";
    "dekker.pn", "Dekker's algorithm", "Its markings grow exponentially, and its unfolding does not.";
    "window.pn", "Sliding window", "Go-back-N over channels that lose frames.";
    "queue.pn", "M/M/2/10 queue", "Two servers, and room for ten customers.";
    "workshop.pn", "Workshop", "Three machines that fail at random share one repairman.";
    "threads/server.pn", "Threaded server", "Listeners create handlers, whose ids are never reused.";
    "threads/relay.pn", "Relay of threads", "Each worker hands over to a child and ends.";
    "threads/rings.pn", "Rings of threads", "Up to renaming, there is one marking for each partition.";
    "threads/kin.pn", "Kinship of threads", "A renaming of ids must keep who created whom.";
    "threads/gap.pn", "Gaps between siblings", "Two markings with the same tokens can differ.";
    "peterson.prog", "Peterson's algorithm", "It holds under sequential consistency, and fails under TSO.";
    "peterson-fenced.prog", "Peterson with a fence", "The fence that it needs under TSO.";
    "store-buffering.prog", "Store buffering", "Under TSO, both threads can miss the other's flag.";
    "torn-commit.prog", "Torn commit", "After a crash, a flag can survive without its value.";
    "two-threads.prog", "Two threads", "A small program with four results and seven traces.";
    "outline.prog", "Proof outline", "Message passing: whoever sees the flag sees the data.";
};

/// The example with this name.
pub fn named(name: &str) -> Option<&'static Example> {
    ALL.iter().find(|example| example.name == name)
}

/// The name and the bytes of each file: the models, and their property files.
pub fn files() -> impl Iterator<Item = (String, &'static [u8])> {
    ALL.iter().flat_map(|example| {
        let stem = example.name.rsplit_once('.').map_or(example.name, |(stem, _)| stem);
        let properties = (!example.properties.is_empty())
            .then(|| (format!("{stem}.props"), example.properties.as_bytes()));
        [(example.name.to_owned(), example.bytes)].into_iter().chain(properties)
    })
}

/// The one of the [`files`] that a path such as `example:mutex.net` stands for. A real file of that name wins.
pub fn at(path: &Path) -> Result<Option<(String, &'static [u8])>, Error> {
    let name = path.to_str().and_then(|path| path.strip_prefix("example:"));
    let Some(name) = name.filter(|_| !path.exists()) else { return Ok(None) };
    let missing = || {
        let near = nearest(name, ALL.iter().map(|example| example.name));
        let help = near.map_or("`netfold examples` lists them".to_owned(), |near| {
            format!("did you mean `example:{near}`?")
        });
        Diagnostic::new(format!("there is no example `{name}`")).help(help).into()
    };
    files().find(|file| file.0 == name).map(Some).ok_or_else(missing)
}

/// Writes one of the [`files`] into a folder, unless something has its name there. Gives its path, and whether it
/// was written.
pub fn write(folder: &Path, (name, bytes): (String, &[u8])) -> Result<(PathBuf, bool), Error> {
    let path = folder.join(name);
    let create = |parent: &Path| {
        std::fs::create_dir_all(parent)?;
        let mut draft = tempfile::Builder::new().make_in(parent, |path| std::fs::File::create_new(path))?;
        draft.write_all(bytes)?;
        match draft.persist_noclobber(&path) {
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            persisted => Ok(persisted.map(|_| true)?),
        }
    };
    let is_written =
        create(path.parent().unwrap_or(folder)).map_err(|error| Error::file("write", &path, error))?;
    Ok((path, is_written))
}
