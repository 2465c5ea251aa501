//! Sparse matrices of rates, by rows.

use netfold_model::{Budget, Limit};

#[derive(Clone, Debug)]
pub(super) struct Matrix {
    starts: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Default for Matrix {
    fn default() -> Self {
        Self { starts: vec![0], columns: Vec::new(), values: Vec::new() }
    }
}

impl Matrix {
    /// Adds an entry to the row that is not closed yet.
    #[inline]
    pub fn push(&mut self, column: u32, value: f64) {
        self.columns.push(column);
        self.values.push(value);
    }

    #[inline]
    pub fn close_row(&mut self) {
        self.starts.push(self.columns.len());
    }

    pub fn pop_row(&mut self) {
        self.starts.pop();
        self.columns.truncate(self.starts[self.starts.len() - 1]);
        self.values.truncate(self.columns.len());
    }

    /// The number of closed rows.
    pub fn size(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    pub fn entries(&self) -> usize {
        self.columns.len()
    }

    /// The positions of a row's entries among all.
    #[inline]
    pub fn span(&self, row: u32) -> std::ops::Range<usize> {
        self.starts[row as usize]..self.starts[row as usize + 1]
    }

    #[inline]
    pub fn columns(&self, row: u32) -> impl Iterator<Item = u32> + Clone + use<'_> {
        self.columns[self.span(row)].iter().copied()
    }

    #[inline]
    pub fn row(&self, row: u32) -> impl Iterator<Item = (u32, f64)> + use<'_> {
        self.columns(row).zip(self.values[self.span(row)].iter().copied())
    }

    pub fn row_sum(&self, row: u32) -> f64 {
        self.values[self.span(row)].iter().sum()
    }

    /// A square matrix with its states numbered from the other end.
    pub fn reversed(&self, budget: &Budget) -> Result<Self, Limit> {
        budget.admit(12 * self.entries() + 8 * self.starts.len())?;
        Ok(Self {
            starts: self.starts.iter().rev().map(|start| self.entries() - start).collect(),
            columns: self.columns.iter().rev().map(|column| self.size() - 1 - column).collect(),
            values: self.values.iter().rev().copied().collect(),
        })
    }

    /// The transpose of a square matrix.
    pub fn transposed(&self, budget: &Budget) -> Result<Self, Limit> {
        budget.admit(12 * self.entries() + 8 * self.starts.len())?;
        let mut starts = vec![0; self.starts.len()];
        self.columns.iter().for_each(|&column| starts[column as usize] += 1);
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        let (mut columns, mut values) = (vec![0; self.entries()], vec![0.0; self.entries()]);
        for row in (0..self.size()).rev() {
            for (column, value) in self.row(row) {
                let slot = &mut starts[column as usize];
                *slot -= 1;
                (columns[*slot], values[*slot]) = (row, value);
            }
        }
        Ok(Self { starts, columns, values })
    }
}

/// Polls a budget once in so much work.
pub(super) struct Pace<'a> {
    pub budget: &'a Budget,
    unpolled: usize,
}

impl<'a> Pace<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self { budget, unpolled: 0 }
    }

    #[inline]
    pub fn spend(&mut self, work: usize) -> Result<(), Limit> {
        self.unpolled += work + 1;
        if self.unpolled < 1 << 16 {
            return Ok(());
        }
        self.unpolled = 0;
        self.budget.check()
    }
}
