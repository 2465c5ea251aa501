//! Proofs without search.

mod rewrite;

pub use rewrite::{decisive_target, rewrite};
