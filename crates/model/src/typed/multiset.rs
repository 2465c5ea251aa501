//! Multisets of values.

use std::sync::Arc;

use super::{Type, Value};
use crate::{MAX_TOKENS, Tokens};

/// Values with their multiplicities, at most [`MAX_TOKENS`] in all. Clones share their memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Multiset(Arc<Vec<(Value, Tokens)>>);

impl Multiset {
    /// Adds up the entries. `None` if there are too many tokens.
    pub fn new(entries: impl IntoIterator<Item = (Value, Tokens)>) -> Option<Self> {
        let mut entries: Vec<_> = entries.into_iter().filter(|entry| entry.1 > 0).collect();
        let total = entries.iter().try_fold(0, |sum: Tokens, entry| sum.checked_add(entry.1))?;
        MAX_TOKENS.checked_sub(total)?;
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|later, kept| {
            let is_same = later.0 == kept.0;
            if is_same {
                kept.1 += later.1;
            }
            is_same
        });
        Some(Self(Arc::new(entries)))
    }

    /// The distinct values, ascending, each with its multiplicity, which is not zero.
    pub fn entries(&self) -> &[(Value, Tokens)] {
        &self.0
    }

    /// Whether there is no token.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The number of tokens.
    pub fn total(&self) -> Tokens {
        self.0.iter().map(|entry| entry.1).sum()
    }

    /// The multiplicity of a value.
    pub fn count(&self, value: &Value) -> Tokens {
        self.0.binary_search_by(|entry| entry.0.cmp(value)).map_or(0, |at| self.0[at].1)
    }

    /// Whether `other` has each value at least as often.
    pub fn is_subset(&self, other: &Self) -> bool {
        self.0.iter().all(|(value, count)| *count <= other.count(value))
    }

    /// The sum, or `None` if it has too many tokens.
    pub fn plus(&self, other: &Self) -> Option<Self> {
        Self::new(self.0.iter().chain(other.entries()).cloned())
    }

    /// What is left after removing as much of `other` as there is.
    pub fn minus(&self, other: &Self) -> Self {
        self.lowered(|value, count| count.saturating_sub(other.count(value)))
    }

    /// Each value with the lesser of its multiplicities.
    pub fn intersect(&self, other: &Self) -> Self {
        self.lowered(|value, count| count.min(other.count(value)))
    }

    fn lowered(&self, lower: impl Fn(&Value, Tokens) -> Tokens) -> Self {
        let entries = self.0.iter().map(|(value, count)| (value.clone(), lower(value, *count)));
        Self(Arc::new(entries.filter(|entry| entry.1 > 0).collect()))
    }

    /// The tokens as the `.pn` language writes them: `2#a,b`, or `empty`.
    pub fn show(&self, ty: &Type) -> String {
        let show = |(value, count): &(Value, Tokens)| match count {
            1 => ty.show(value),
            _ => format!("{count}#{}", ty.show(value)),
        };
        if self.is_empty() {
            "empty".to_owned()
        } else {
            self.0.iter().map(show).collect::<Vec<_>>().join(",")
        }
    }
}
