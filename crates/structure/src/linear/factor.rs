//! The inverse of a simplex basis, as a product of elementary matrices.
//!
//! A basis of a net is mostly slack columns, which cost nothing, and the rest is nearly triangular. Only what is
//! left after peeling off single entries is eliminated, from left to right.

/// Values below this are rounding errors.
pub const NOISE: f64 = 1e-11;

/// The smallest pivot.
pub const PIVOT: f64 = 1e-7;

/// A dense vector that lists where it may not be zero.
#[derive(Default)]
pub struct Sparse {
    pub values: Vec<f64>,
    pub support: Vec<u32>,
    is_listed: Vec<bool>,
}

impl Sparse {
    /// Makes it a zero vector of this length.
    pub fn clear(&mut self, length: usize) {
        for index in self.support.drain(..) {
            (self.values[index as usize], self.is_listed[index as usize]) = (0.0, false);
        }
        self.values.resize(length, 0.0);
        self.is_listed.resize(length, false);
    }

    #[inline]
    pub fn add(&mut self, index: u32, value: f64) {
        self.values[index as usize] += value;
        if !std::mem::replace(&mut self.is_listed[index as usize], true) {
            self.support.push(index);
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = (u32, f64)> + Clone + '_ {
        self.support.iter().map(|&index| (index, self.values[index as usize])).filter(|e| e.1.abs() > NOISE)
    }
}

struct Eta {
    row: u32,
    pivot: f64,
    entries: std::ops::Range<u32>,
}

#[derive(Default)]
pub struct Factor {
    etas: Vec<Eta>,
    entries: Vec<(u32, f64)>,
}

impl Factor {
    /// The steps of one pass through it.
    pub fn size(&self) -> usize {
        2 * self.etas.len() + self.entries.len()
    }

    pub fn clear(&mut self) {
        self.etas.clear();
        self.entries.clear();
    }

    /// Puts a column, which [`Self::forward`] has transformed, in the place of a row's.
    pub fn push(&mut self, row: u32, column: impl IntoIterator<Item = (u32, f64)>) {
        let (start, mut pivot) = (self.entries.len() as u32, 1.0);
        for entry in column {
            if entry.0 == row {
                pivot = entry.1;
            } else {
                self.entries.push(entry);
            }
        }
        self.etas.push(Eta { row, pivot, entries: start..self.entries.len() as u32 });
    }

    fn entries(&self, eta: &Eta) -> &[(u32, f64)] {
        &self.entries[eta.entries.start as usize..eta.entries.end as usize]
    }

    /// Multiplies a column by the inverse.
    pub fn forward(&self, vector: &mut Sparse) {
        self.forward_from(0, vector);
    }

    fn forward_from(&self, first: usize, vector: &mut Sparse) {
        for eta in &self.etas[first..] {
            let value = vector.values[eta.row as usize];
            if value.abs() > NOISE {
                let value = value / eta.pivot;
                vector.values[eta.row as usize] = value;
                self.entries(eta).iter().for_each(|&(row, entry)| vector.add(row, -entry * value));
            }
        }
    }

    /// Multiplies a row by the inverse.
    pub fn backward(&self, vector: &mut Sparse) {
        for eta in self.etas.iter().rev() {
            let old = vector.values[eta.row as usize];
            let sum: f64 =
                self.entries(eta).iter().map(|&(row, entry)| entry * vector.values[row as usize]).sum();
            if old != 0.0 || sum.abs() > NOISE {
                vector.add(eta.row, (old - sum) / eta.pivot - old);
            }
        }
    }

    /// Inverts the basis of the negatives of these columns and the slacks of all rows that are not open.
    /// Gives the row of each column, or `None` if the basis is singular.
    pub fn rebuild(&mut self, columns: &[&[(u32, i64)]], mut is_open: Vec<bool>) -> Option<Vec<u32>> {
        self.clear();
        let floats = |column: usize| columns[column].iter().map(|&(row, value)| (row, -value as f64));
        let mut crossing = vec![Vec::new(); is_open.len()];
        let mut lengths = vec![0u32; columns.len()];
        for (column, entries) in columns.iter().enumerate() {
            for &(row, _) in entries.iter().filter(|entry| is_open[entry.0 as usize]) {
                crossing[row as usize].push(column);
                lengths[column] += 1;
            }
        }
        let mut counts: Vec<_> = crossing.iter().map(Vec::len).collect();
        let mut rows = vec![None; columns.len()];
        let mut single_rows: Vec<_> = (0..counts.len()).filter(|&row| counts[row] == 1).collect();
        while let Some(row) = single_rows.pop() {
            let column = *crossing[row].iter().find(|&&column| rows[column].is_none())?;
            (rows[column], is_open[row]) = (Some(row as u32), false);
            self.push(row as u32, floats(column));
            for &(other, _) in columns[column].iter().filter(|entry| is_open[entry.0 as usize]) {
                counts[other as usize] -= 1;
                single_rows.extend((counts[other as usize] == 1).then_some(other as usize));
            }
        }
        let mut single_columns: Vec<_> =
            (0..rows.len()).filter(|&c| rows[c].is_none() && lengths[c] == 1).collect();
        let mut last = Vec::new();
        while let Some(column) = single_columns.pop() {
            let row = columns[column].iter().find(|entry| is_open[entry.0 as usize])?.0;
            (rows[column], is_open[row as usize]) = (Some(row), false);
            last.push((row, column));
            for &other in crossing[row as usize].iter().filter(|&&other| rows[other].is_none()) {
                lengths[other] -= 1;
                single_columns.extend((lengths[other] == 1).then_some(other));
            }
        }
        let mut rest: Vec<_> = (0..rows.len()).filter(|&column| rows[column].is_none()).collect();
        rest.sort_by_key(|&column| lengths[column]);
        let (first, mut work, mut upper) = (self.etas.len(), Sparse::default(), Vec::new());
        for column in rest {
            work.clear(is_open.len());
            floats(column).for_each(|(row, value)| work.add(row, value));
            self.forward_from(first, &mut work);
            let (below, above): (Vec<_>, Vec<_>) =
                work.entries().partition(|entry| is_open[entry.0 as usize]);
            let threshold = below.iter().fold(PIVOT, |most, entry| most.max(0.1 * entry.1.abs()));
            let stable = below.iter().filter(|entry| entry.1.abs() >= threshold);
            let row = stable.min_by_key(|entry| counts[entry.0 as usize])?.0;
            (rows[column], is_open[row as usize]) = (Some(row), false);
            let inherited = counts[row as usize];
            below.iter().for_each(|entry| {
                counts[entry.0 as usize] =
                    (counts[entry.0 as usize] + inherited).saturating_sub(2).min(columns.len())
            });
            self.push(row, below);
            upper.push((row, above));
        }
        upper
            .into_iter()
            .rev()
            .filter(|eta| !eta.1.is_empty())
            .for_each(|(row, above)| self.push(row, above));
        last.into_iter().rev().for_each(|(row, column)| self.push(row, floats(column)));
        rows.into_iter().collect()
    }
}
