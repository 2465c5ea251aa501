//! Net files as other tools save them: readers, writers and pictures.
//!
//! A reader never drops what changes a net's meaning: what it does not understand is an error that names it.

/// Adds a formatted line to a `String`.
macro_rules! emit {
    ($out:expr, $($format:tt)*) => {{
        use std::fmt::Write;
        writeln!($out, $($format)*).expect("a string takes any text")
    }};
}

mod atomic;
pub mod cuf;
mod format;
pub mod hierarchy;
pub mod picture;
mod properties;
mod read;
pub mod symmetric;
mod write;
pub mod xml;

pub use atomic::{AtomicFile, write_atomically};
pub use format::Format;
pub use properties::read_properties;
pub use read::{Contents, ReadOptions, Reading, read};
pub use write::{Written, write};

/// A reader's result.
type Result<T, E = netfold_model::Diagnostic> = std::result::Result<T, E>;
