//! Net files as other tools save them: readers, writers and pictures.
//!
//! A reader never drops what changes a net's meaning: what it does not understand is an error that names it.

mod atomic;
pub mod cuf;
mod format;
mod properties;
mod read;
pub mod symmetric;
pub mod xml;

pub use atomic::{AtomicFile, write_atomically};
pub use format::Format;
pub use properties::read_properties;
pub use read::{Contents, ReadOptions, Reading, read};

/// A reader's result.
type Result<T, E = netfold_model::Diagnostic> = std::result::Result<T, E>;
