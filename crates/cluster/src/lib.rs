//! netfold's search across processes and hosts, on timely dataflow.
