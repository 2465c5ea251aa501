//! The native half of the Python package. It hands over plain data and the library's JSON; `python/netfold` gives
//! them their types, and `_native.pyi` there declares what this module exports.

mod errors;
mod limits;
mod measures;
mod model;
mod net;
mod trace;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::limits::Limits;
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::trace::Trace;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The name, title and summary of each shipped model.
    #[pyo3::pyfunction]
    fn examples() -> Vec<[&'static str; 3]> {
        netfold::examples::ALL.iter().map(|example| [example.name, example.title, example.summary]).collect()
    }
}
