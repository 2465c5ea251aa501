//! Sparse linear algebra over integers of any size.

mod echelon;
mod int;
mod matrix;
mod vector;

pub use echelon::Echelon;
pub use int::Int;
pub use matrix::Matrix;
pub use vector::Vector;
