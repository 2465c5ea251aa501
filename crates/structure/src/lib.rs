//! What a net's structure proves without a search of its markings. Every result is exact.

pub mod algebra;
mod effort;
pub mod expansion;
mod flows;
mod incidence;
pub mod sat;

pub use effort::Effort;
pub use flows::{Implied, implied_places};
pub use incidence::{Incidence, Side};
