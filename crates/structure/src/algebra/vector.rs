//! Sparse vectors.

use super::Int;

/// The entries that are not zero, by ascending index.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Vector(pub(crate) Vec<(u32, Int)>);

impl Vector {
    /// The entries that are not zero, by ascending index.
    pub fn entries(&self) -> &[(u32, Int)] {
        &self.0
    }

    /// The indexes of the entries that are not zero.
    pub fn support(&self) -> impl ExactSizeIterator<Item = u32> + Clone + '_ {
        self.0.iter().map(|entry| entry.0)
    }

    /// The entry at an index.
    pub fn get(&self, index: u32) -> Int {
        self.0.binary_search_by_key(&index, |entry| entry.0).map_or(Int::ZERO, |at| self.0[at].1.clone())
    }

    /// The sum of each entry times the value at its index.
    pub fn dot(&self, value: impl Fn(u32) -> Int) -> Int {
        self.0.iter().map(|(index, weight)| weight * &value(*index)).sum()
    }

    /// The same direction, with entries that have no common divisor.
    pub fn primitive(mut self) -> Self {
        remove_common_divisor(&mut self.0, Int::ZERO);
        self
    }

    /// Each entry times a factor that is not zero.
    pub fn scaled(mut self, factor: &Int) -> Self {
        for (_, value) in &mut self.0 {
            *value = &*value * factor;
        }
        self
    }

    /// `factor * self + other_factor * other`.
    pub fn combine(&self, factor: &Int, other: &Self, other_factor: &Int) -> Self {
        let terms = [(self, factor), (other, other_factor)].into_iter();
        terms
            .flat_map(|(vector, by)| vector.0.iter().map(move |(index, value)| (*index, value * by)))
            .collect()
    }
}

impl FromIterator<(u32, Int)> for Vector {
    /// Adds up the entries, which may come in any order.
    fn from_iter<I: IntoIterator<Item = (u32, Int)>>(entries: I) -> Self {
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by_key(|entry| entry.0);
        entries.dedup_by(|later, kept| {
            let is_repeated = later.0 == kept.0;
            if is_repeated {
                kept.1 += &later.1;
            }
            is_repeated
        });
        entries.retain(|entry| !entry.1.is_zero());
        Self(entries)
    }
}

/// Divides the entries and one more number by their greatest common divisor, and gives what became of that number.
pub(super) fn remove_common_divisor(entries: &mut [(u32, Int)], extra: Int) -> Int {
    let mut divisor = extra.abs();
    for (_, value) in &*entries {
        if divisor.is_one() {
            break;
        }
        divisor = value.gcd(&divisor);
    }
    if divisor <= Int::ONE {
        return extra;
    }
    for (_, value) in entries {
        *value = &*value / &divisor;
    }
    &extra / &divisor
}
