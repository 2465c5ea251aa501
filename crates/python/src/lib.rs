//! netfold for Python.
