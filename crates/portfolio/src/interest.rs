//! Whether somebody still waits for an answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Open until it is closed, or until all the interests that it serves have ended. Clones are the same interest.
#[derive(Clone, Debug, Default)]
pub struct Interest(Arc<Inner>);

#[derive(Debug, Default)]
struct Inner {
    is_closed: AtomicBool,
    serves: Vec<Interest>,
}

impl Interest {
    /// An interest for the sake of any of these.
    pub fn of_any<'a>(served: impl IntoIterator<Item = &'a Self>) -> Self {
        Self(Arc::new(Inner {
            is_closed: AtomicBool::new(false),
            serves: served.into_iter().cloned().collect(),
        }))
    }

    /// Whether the answer is still wanted.
    pub fn is_open(&self) -> bool {
        !self.0.is_closed.load(Relaxed)
            && (self.0.serves.is_empty() || self.0.serves.iter().any(Self::is_open))
    }

    /// Ends it. True for the one caller that does.
    pub fn close(&self) -> bool {
        self.is_open() && !self.0.is_closed.swap(true, Relaxed)
    }
}
