//! Stepping through the values of a type, and numbering them.

use super::{Kind, Type, Value};

impl Type {
    /// The least value.
    pub fn first(&self) -> Value {
        self.end(true)
    }

    /// The greatest value.
    pub fn last(&self) -> Value {
        self.end(false)
    }

    /// The next value; after the greatest comes the least.
    pub fn successor(&self, value: &Value) -> Value {
        self.step(value, true).unwrap_or_else(|| self.first())
    }

    /// The previous value; before the least comes the greatest.
    pub fn predecessor(&self, value: &Value) -> Value {
        self.step(value, false).unwrap_or_else(|| self.last())
    }

    /// Every value, ascending.
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        std::iter::successors(Some(self.first()), |value| self.step(value, true))
    }

    /// How many values are less than this one, or `None` if the type has no [`count`](Self::count).
    pub fn rank(&self, value: &Value) -> Option<u128> {
        self.count()?;
        let Some(at) = self.range_of(value) else { return self.shape_rank(value) };
        let before: Option<u128> = self.ranges()[..at].iter().map(|range| self.width(range)).sum();
        Some(before? + (self.shape_rank(value)? - self.shape_rank(&self.ranges()[at].0)?))
    }

    /// The value of a [`rank`](Self::rank), if there is one.
    pub fn unrank(&self, mut rank: u128) -> Option<Value> {
        if rank >= self.count()? {
            return None;
        }
        for range in self.ranges() {
            match rank.checked_sub(self.width(range)?) {
                Some(rest) => rank = rest,
                None => return self.shape_unrank(self.shape_rank(&range.0)? + rank),
            }
        }
        self.shape_unrank(rank)
    }

    pub(super) fn width(&self, (low, high): &(Value, Value)) -> Option<u128> {
        (self.shape_rank(high)? - self.shape_rank(low)?).checked_add(1)
    }

    /// The end at which a walk `up` or down the values starts.
    fn end(&self, up: bool) -> Value {
        match (self.ranges(), self.kind()) {
            ([(low, _), ..], _) if up => low.clone(),
            ([.., (_, high)], _) => high.clone(),
            (_, Kind::Union(components)) => {
                let tag = if up { 0 } else { components.len() - 1 };
                Value::variant(tag, self.part(tag).end(up))
            }
            _ => self.filled(if up && self.is_buffer() { 0 } else { self.length() }, up),
        }
    }

    fn filled(&self, length: usize, up: bool) -> Value {
        (0..length).map(|at| self.part(at).end(up)).collect()
    }

    fn step(&self, value: &Value, up: bool) -> Option<Value> {
        let ranges = self.ranges();
        match self.range_of(value) {
            Some(at) if up && ranges[at].1 == *value => Some(ranges.get(at + 1)?.0.clone()),
            Some(at) if !up && ranges[at].0 == *value => Some(ranges[at.checked_sub(1)?].1.clone()),
            _ => self.shape_step(value, up),
        }
    }

    // The `shape_` functions ignore the type's own ranges, but not those of its parts.

    pub(super) fn shape_step(&self, value: &Value, up: bool) -> Option<Value> {
        let delta: isize = if up { 1 } else { -1 };
        match value {
            Value::Int(number) => number.checked_add(delta as i64).map(Value::Int),
            Value::Variant(tag, payload) => {
                let tag = *tag as usize;
                if let Some(payload) = self.part(tag).step(payload, up) {
                    return Some(Value::variant(tag, payload));
                }
                let tag = tag.checked_add_signed(delta)?;
                Some(Value::variant(tag, self.components().get(tag)?.ty.end(up)))
            }
            Value::List(items) => {
                let mut items = items.to_vec();
                for at in 0..items.len() {
                    if let Some(item) = self.part(at).step(&items[at], up) {
                        items[at] = item;
                        return Some(Value::List(items.into()));
                    }
                    items[at] = self.part(at).end(up);
                }
                let length = items.len().checked_add_signed(delta)?;
                (self.is_buffer() && length <= self.length()).then(|| self.filled(length, up))
            }
        }
    }

    /// The number of values whose tag, or for a buffer whose length, is less than `limit`.
    fn count_below(&self, limit: usize) -> Option<u128> {
        (0..limit).try_fold(0u128, |sum, at| sum.checked_add(self.group_size(at)?))
    }

    fn group_size(&self, at: usize) -> Option<u128> {
        let count = self.part(at).count();
        if self.is_buffer() { if at == 0 { Some(1) } else { count?.checked_pow(at as u32) } } else { count }
    }

    pub(super) fn shape_count(&self) -> Option<u128> {
        match self.kind() {
            Kind::Union(components) => self.count_below(components.len()),
            Kind::Buffer { capacity, .. } => self.count_below(capacity + 1),
            _ => {
                (0..self.length()).try_fold(1u128, |product, at| product.checked_mul(self.part(at).count()?))
            }
        }
    }

    fn shape_rank(&self, value: &Value) -> Option<u128> {
        match value {
            Value::Int(number) => Some(number.abs_diff(i64::MIN).into()),
            Value::Variant(tag, payload) => {
                self.count_below(*tag as usize)?.checked_add(self.part(*tag as usize).rank(payload)?)
            }
            Value::List(items) => {
                let within = items.iter().enumerate().rev().try_fold(0u128, |rank, (at, item)| {
                    rank.checked_mul(self.part(at).count()?)?.checked_add(self.part(at).rank(item)?)
                })?;
                within.checked_add(if self.is_buffer() { self.count_below(items.len())? } else { 0 })
            }
        }
    }

    fn shape_unrank(&self, mut rank: u128) -> Option<Value> {
        let mut group = 0;
        match self.kind() {
            Kind::Leaf(_) => return Some(Value::Int(i64::MIN.wrapping_add_unsigned(rank as u64))),
            Kind::Struct(_) | Kind::Array { .. } => group = self.length(),
            Kind::Union(_) | Kind::Buffer { .. } => {
                while let Some(rest) = self.group_size(group).and_then(|size| rank.checked_sub(size)) {
                    (rank, group) = (rest, group + 1);
                }
            }
        }
        if matches!(self.kind(), Kind::Union(_)) {
            return Some(Value::variant(group, self.part(group).unrank(rank)?));
        }
        (0..group)
            .map(|at| {
                let count = self.part(at).count()?;
                let digit = rank % count;
                rank /= count;
                self.part(at).unrank(digit)
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::typed::{Component, Discipline};

    #[test]
    fn numbering_stepping_and_order_agree() {
        let range = |low, high| (Value::Int(low), Value::Int(high));
        let holes = Type::int().constrained(&[range(3, 4), range(-2, -1), range(4, 5)]).unwrap();
        let queue =
            Type::composite(Kind::Buffer { item: Type::bool(), capacity: 2, discipline: Discipline::Queue });
        let parts = vec![
            Component { name: "a".into(), ty: holes.clone() },
            Component { name: "b".into(), ty: queue },
        ];
        let pair = Type::composite(Kind::Struct(parts.clone()));
        let band = pair.constrained(&[(pair.unrank(3).unwrap(), pair.unrank(11).unwrap())]).unwrap();
        let array = Type::composite(Kind::Array { item: holes, index: Type::bool() });
        for (ty, count) in [(pair, 35), (band, 9), (Type::composite(Kind::Union(parts)), 12), (array, 25)] {
            let values: Vec<_> = ty.values().collect();
            assert_eq!((ty.count(), values.len()), (Some(count as u128), count), "{ty}");
            assert!(values.is_sorted());
            for (rank, value) in values.iter().enumerate() {
                assert!(ty.contains(value));
                assert_eq!(ty.rank(value), Some(rank as u128));
                assert_eq!(ty.unrank(rank as u128).as_ref(), Some(value));
                assert_eq!(ty.predecessor(value), values[(rank + count - 1) % count]);
            }
        }
    }
}
