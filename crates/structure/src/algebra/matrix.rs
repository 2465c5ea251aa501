//! Sparse matrices of machine integers, stored row after row.

use super::{Int, Vector};

/// A matrix whose rows list their entries that are not zero, by ascending column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Matrix {
    width: usize,
    starts: Vec<usize>,
    entries: Vec<(u32, i64)>,
}

impl Matrix {
    /// A matrix with this many columns and no row yet.
    pub fn new(width: usize) -> Self {
        Self { width, starts: vec![0], entries: Vec::new() }
    }

    /// Appends a row. Its entries may come in any order, and those of one column add up.
    pub fn push(&mut self, row: impl IntoIterator<Item = (u32, i64)>) {
        let start = self.entries.len();
        self.entries.extend(row);
        self.entries[start..].sort_unstable_by_key(|entry| entry.0);
        let (mut end, mut at) = (start, start);
        while let Some(&(column, _)) = self.entries.get(at) {
            let mut sum = 0i64;
            while let Some(entry) = self.entries.get(at).filter(|entry| entry.0 == column) {
                sum = sum.checked_add(entry.1).expect("the entries of a matrix fit 64 bits");
                at += 1;
            }
            self.entries[end] = (column, sum);
            end += usize::from(sum != 0);
        }
        self.entries.truncate(end);
        self.starts.push(end);
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of entries that are not zero.
    pub fn size(&self) -> usize {
        self.entries.len()
    }

    /// One row.
    #[inline]
    pub fn row(&self, index: usize) -> &[(u32, i64)] {
        &self.entries[self.starts[index]..self.starts[index + 1]]
    }

    /// The columns in which a row is not zero.
    #[inline]
    pub fn columns(&self, row: u32) -> impl ExactSizeIterator<Item = u32> + Clone + '_ {
        self.row(row as usize).iter().map(|entry| entry.0)
    }

    /// Whether an entry is not zero.
    pub fn has(&self, row: u32, column: u32) -> bool {
        self.row(row as usize).binary_search_by_key(&column, |entry| entry.0).is_ok()
    }

    /// Every row.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[(u32, i64)]> + Clone {
        (0..self.height()).map(|index| self.row(index))
    }

    /// The matrix whose rows are the columns of this one.
    pub fn transposed(&self) -> Self {
        // Each row's start is kept one slot late, where filling the row moves it to the row's end.
        let mut starts = vec![0; self.width + 2];
        for &(column, _) in &self.entries {
            starts[column as usize + 2] += 1;
        }
        for column in 2..starts.len() {
            starts[column] += starts[column - 1];
        }
        let mut entries = vec![(0, 0); self.size()];
        for (index, row) in (0..).zip(self.rows()) {
            for &(column, value) in row {
                let next = &mut starts[column as usize + 1];
                entries[*next] = (index, value);
                *next += 1;
            }
        }
        starts.pop();
        Self { width: self.height(), starts, entries }
    }

    /// The sum of the rows, each times its weight.
    pub fn weigh_rows(&self, weights: &Vector) -> Vector {
        let mut sums = vec![Int::ZERO; self.width];
        for (index, weight) in weights.entries() {
            for &(column, value) in self.row(*index as usize) {
                sums[column as usize] += &(weight * &value.into());
            }
        }
        Vector((0..).zip(sums).filter(|entry| !entry.1.is_zero()).collect())
    }
}
