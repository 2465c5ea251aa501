//! The choices that shape a prefix.

/// The order on histories. One is a cut-off if a smaller one reaches the same marking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// Esparza, Römer and Vogler's total order: by size, then Parikh vector, then Foata normal form. Of two
    /// Foata levels the shorter comes first, as in the unfolder Mole.
    #[default]
    Erv,
    /// By size, then Parikh vector.
    Parikh,
    /// By size alone.
    McMillan,
    /// No history is a cut-off, so the prefix is finite only if every run is.
    None,
}

/// What counts as reading a place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReadArcs {
    /// Read arcs read, and loops take and return.
    #[default]
    AsWritten,
    /// Read arcs take and return too.
    AsLoops,
    /// Loops read too, and a transition that changes nothing has no events. The markings stay the same.
    FromLoops,
}

/// How to unfold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// What makes a cut-off.
    pub order: Order,
    /// What counts as reading.
    pub read_arcs: ReadArcs,
    /// Leaves out deeper histories. An event that is enabled at the start has depth 1.
    pub max_depth: Option<u64>,
    /// Stops before the prefix has more events.
    pub max_events: Option<u64>,
    /// Stops before an event brings the prefix to more conditions.
    pub max_conditions: Option<u64>,
    /// Stops before the prefix has more histories.
    pub max_histories: Option<u64>,
}

impl Options {
    /// Whether a limit keeps the prefix finite.
    pub(crate) fn limits_size(&self) -> bool {
        self.max_depth.or(self.max_events).or(self.max_conditions).or(self.max_histories).is_some()
    }
}
