//! A square matrix that stores only the transitions that exist.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::packing::{Direction, Layout};
use crate::error::ensure;
use crate::memory::cached;
use crate::{Result, memory};

/// A square matrix in compressed sparse rows. A dense matrix is the case with no gaps.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    pattern: Arc<Pattern>,
    values: Vec<f64>,
}

/// Which entries are stored. The models of a fit share it, and so lay it out only once.
#[derive(Debug)]
struct Pattern {
    offsets: Vec<usize>,
    columns: Vec<u32>,
    layouts: [OnceLock<Layout>; 2],
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || (self.offsets == other.offsets && self.columns == other.columns)
    }
}

impl Matrix {
    fn new(offsets: Vec<usize>, columns: Vec<u32>, values: Vec<f64>) -> Self {
        Self {
            pattern: Arc::new(Pattern { offsets, columns, layouts: Default::default() }),
            values,
        }
    }

    /// From `size` rows of `size` values. Zeros are left out.
    pub fn dense(size: usize, values: &[f64]) -> Result<Self> {
        ensure!(
            size > 0 && size.checked_mul(size) == Some(values.len()),
            "transition must have {size} rows of {size} values, not {} values",
            values.len()
        );
        let rows = values.chunks(size).map(|row| row.iter().copied().enumerate());
        Ok(Self::from_rows(rows.map(|row| row.filter(|&(_, value)| value != 0.0))))
    }

    /// From compressed sparse rows: row `i` has `columns[offsets[i]..offsets[i + 1]]`, ascending.
    pub fn sparse(offsets: Vec<usize>, columns: Vec<u32>, values: Vec<f64>) -> Result<Self> {
        ensure!(
            offsets.len() > 1
                && offsets[0] == 0
                && offsets.is_sorted()
                && offsets.last() == Some(&values.len())
                && columns.len() == values.len(),
            "transition has row offsets that do not match its entries"
        );
        let matrix = Self::new(offsets, columns, values);
        for row in 0..matrix.size() {
            let columns = &matrix.columns()[matrix.span(row)];
            ensure!(
                columns.is_sorted_by(|a, b| a < b)
                    && columns.last().is_none_or(|&last| (last as usize) < matrix.size()),
                "transition row {row} has columns out of order or out of range"
            );
        }
        Ok(matrix)
    }

    /// From each row's `(column, value)` pairs, in ascending order of column.
    pub(crate) fn from_rows(
        rows: impl Iterator<Item = impl IntoIterator<Item = (usize, f64)>>,
    ) -> Self {
        let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in rows {
            for (column, value) in row {
                columns.push(column as u32);
                values.push(value);
            }
            offsets.push(values.len());
        }
        Self::new(offsets, columns, values)
    }

    /// Fails unless there is memory for a dense matrix, and for the working copies that using it takes.
    pub(crate) fn require_room_if_dense(size: usize) -> Result<()> {
        let room = memory::zeros::<[f64; 8]>(&[size, size], "a dense model with this many states")?;
        // An allocation that nothing looks at would be optimised away.
        drop(std::hint::black_box(room));
        Ok(())
    }

    /// The number of rows, and of columns.
    #[inline]
    pub fn size(&self) -> usize {
        self.offsets().len() - 1
    }

    /// Where each row starts in [`Self::values`], and where the last one ends.
    #[inline]
    pub fn offsets(&self) -> &[usize] {
        &self.pattern.offsets
    }

    /// The column of each stored value.
    #[inline]
    pub fn columns(&self) -> &[u32] {
        &self.pattern.columns
    }

    /// The stored values, row by row.
    #[inline]
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Where a row lies in [`Self::values`].
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.offsets()[row]..self.offsets()[row + 1]
    }

    /// One row's `(column, value)` pairs.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let span = self.span(row);
        let columns = self.columns()[span.clone()].iter().map(|&column| column as usize);
        columns.zip(self.values[span].iter().copied())
    }

    /// Every stored `(row, column, value)`, in the order of [`Self::values`].
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
        (0..self.size())
            .flat_map(|row| self.row(row).map(move |(column, value)| (row, column, value)))
    }

    /// Where an entry lies in [`Self::values`], if it is stored.
    pub fn position(&self, row: usize, column: usize) -> Option<usize> {
        let span = self.span(row);
        if span.len() == self.size() {
            return Some(span.start + column);
        }
        self.columns()[span.clone()].binary_search(&(column as u32)).ok().map(|at| span.start + at)
    }

    /// One entry; zero if it is not stored.
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.position(row, column).map_or(0.0, |at| self.values[at])
    }

    /// Whether both store the same entries, whatever their values.
    pub fn has_pattern_of(&self, other: &Self) -> bool {
        self.pattern == other.pattern
    }

    /// How the kernels read it in one direction.
    #[inline]
    pub(super) fn layout(&self, direction: Direction) -> Result<&Layout> {
        cached(&self.pattern.layouts[direction as usize], move || {
            let entries = self.entries().map(|(row, column, _)| (row, column));
            Ok(Layout::new(
                self.size(),
                entries,
                self.values.len(),
                self.is_left_right(),
                direction,
            ))
        })
    }

    /// The same pattern with other values.
    pub fn with_values(&self, values: Vec<f64>) -> Self {
        assert_eq!(values.len(), self.values.len());
        Self { pattern: self.pattern.clone(), values }
    }

    /// Every entry, zeros included, row by row.
    pub fn to_dense(&self) -> Result<Vec<f64>> {
        let mut dense = memory::zeros(&[self.size(), self.size()], "a dense transition matrix")?;
        self.entries().for_each(|(row, column, value)| dense[row * self.size() + column] = value);
        Ok(dense)
    }

    /// Rows and columns swapped.
    pub fn transposed(&self) -> Self {
        let mut rows = vec![Vec::new(); self.size()];
        self.entries().for_each(|(row, column, value)| rows[column].push((row, value)));
        Self::from_rows(rows.into_iter())
    }

    /// The rows and columns named in `states`, in that order.
    pub fn select(&self, states: &[usize]) -> Self {
        let mut place = vec![None; self.size()];
        states.iter().enumerate().for_each(|(new, &old)| place[old] = Some(new));
        Self::from_rows(states.iter().map(|&old| {
            let mut row: Vec<_> =
                self.row(old).filter_map(|(column, value)| Some((place[column]?, value))).collect();
            row.sort_unstable_by_key(|&(column, _)| column);
            row
        }))
    }

    /// The row vector `weights` times this matrix.
    pub fn propagate(&self, weights: &[f64]) -> Vec<f64> {
        let mut next = vec![0.0; self.size()];
        for (row, weight) in weights.iter().enumerate() {
            self.row(row).for_each(|(column, value)| next[column] += weight * value);
        }
        next
    }

    /// Whether no stored transition leads to a lower state.
    pub fn is_left_right(&self) -> bool {
        let lowest = |row| self.columns()[self.span(row)].first();
        (1..self.size()).all(|row| lowest(row).is_none_or(|&column| column as usize >= row))
    }
}
