//! netfold's searches past the memory: states on disk, checkpoints and lossy storage.
