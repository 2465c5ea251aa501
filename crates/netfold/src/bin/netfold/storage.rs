//! The options that say where a search keeps its states.

use std::path::PathBuf;
use std::time::Duration;

use netfold::{Lossy, Storage};

use crate::arguments::{parse_seconds, parse_size};

const HEADING: &str = "Past the memory";

#[derive(clap::Args)]
pub struct Storing {
    /// Where states go that do not fit in memory [default: a temporary folder on a disk]
    #[arg(long, value_name = "DIR", help_heading = HEADING)]
    spill_dir: Option<PathBuf>,
    /// Disk space to stay under; 0 for none [default: half of what is free]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = HEADING)]
    disk: Option<u64>,
    /// Save the search in this folder, and resume from what is there
    #[arg(long, value_name = "DIR", help_heading = HEADING)]
    checkpoint: Option<PathBuf>,
    /// The least time between two checkpoints [default: 2]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, requires = "checkpoint", help_heading = HEADING)]
    checkpoint_every: Option<Duration>,
    /// Keep only hashes of states: finds runs, and rules none out
    #[arg(long, value_enum, value_name = "KIND", conflicts_with = "checkpoint", help_heading = HEADING)]
    lossy: Option<Kind>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Hash compaction: eight bytes a state
    Hash,
    /// Bit-state hashing: as many states as you like, missing more as the memory fills
    Bitstate,
}

impl Storing {
    pub fn options(&self) -> Storage {
        Storage {
            spill_dir: self.spill_dir.clone(),
            disk: self.disk,
            checkpoint: self.checkpoint.clone(),
            checkpoint_interval: self.checkpoint_every.unwrap_or(Storage::default().checkpoint_interval),
            lossy: self.lossy.map(|kind| match kind {
                Kind::Hash => Lossy::HashCompaction,
                Kind::Bitstate => Lossy::BitState,
            }),
        }
    }
}
