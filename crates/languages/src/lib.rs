//! The languages in which users write models and properties.

pub mod cunf;
pub mod pn;
pub mod prog;
pub mod property;
