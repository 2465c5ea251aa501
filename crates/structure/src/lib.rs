//! What a net's structure proves without a search of its markings. Every result is exact.

mod agglomeration;
pub mod algebra;
mod classes;
mod components;
mod effort;
pub mod expansion;
mod flows;
mod free_choice;
mod incidence;
pub mod linear;
mod properties;
pub mod prover;
pub mod reduction;
pub mod sat;
mod semiflows;
mod siphons;
pub mod skeleton;
mod topology;

pub use agglomeration::Agglomeration;
pub use classes::{Class, NotWorkflow, Workflow};
pub use components::Components;
pub use effort::Effort;
pub use flows::{Implied, implied_places};
pub use free_choice::FreeChoice;
pub use incidence::{Incidence, Side};
pub use properties::{Structural, StructuralSolver, Witness};
pub use siphons::PlaceSet;
pub use topology::Topology;
