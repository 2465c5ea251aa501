//! netfold's searches past the memory: states on disk, checkpoints and lossy storage.

pub mod codec;
pub mod file;
mod fingerprint;
mod packing;

pub use file::FileError;
pub use fingerprint::Fingerprint;
pub use packing::{History, Packing};
