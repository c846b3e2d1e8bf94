//! A few series over a block of steps, with time along the vector lanes.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8};

use super::math::{load, store};
use crate::Result;
use crate::memory::Scratch;

/// Several series of equal length, each padded to whole vectors of eight.
///
/// Emissions work in this layout, which fills every lane whatever the number of states. The
/// recursions want one row a step, so a tile converts to and from rows.
pub struct Tile {
    values: Scratch,
    steps: usize,
    stride: usize,
}

impl Tile {
    /// `count` series of `steps` values, with arbitrary contents.
    #[inline]
    pub fn new(count: usize, steps: usize) -> Result<Self> {
        // An odd number of cache lines keeps the series out of each other's cache sets.
        let stride = (steps.div_ceil(8) | 1) * 8;
        Ok(Self { values: Scratch::new(count * stride)?, steps, stride })
    }

    /// `count` series of zeros.
    #[inline]
    pub fn zeros(count: usize, steps: usize) -> Result<Self> {
        let mut tile = Self::new(count, steps)?;
        tile.clear(count);
        Ok(tile)
    }

    /// Sets the first `count` series to zero.
    #[inline]
    pub fn clear(&mut self, count: usize) {
        self.values[..count * self.stride].fill(0.0);
    }

    /// How many values of each series are real.
    #[inline(always)]
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// The length of each series with its padding.
    #[inline(always)]
    pub fn padded(&self) -> usize {
        self.steps.next_multiple_of(8)
    }

    /// One series, padding included.
    #[inline(always)]
    pub fn series(&self, index: usize) -> &[f64] {
        &self.values[index * self.stride..][..self.padded()]
    }

    /// One series, padding included.
    #[inline(always)]
    pub fn series_mut(&mut self, index: usize) -> &mut [f64] {
        let padded = self.padded();
        &mut self.values[index * self.stride..][..padded]
    }

    /// All the values, and the distance from one series to the next.
    #[inline(always)]
    pub(crate) fn flat(&self) -> (&[f64], usize) {
        (&self.values, self.stride)
    }

    /// All the values, and the distance from one series to the next.
    #[inline(always)]
    pub(crate) fn flat_mut(&mut self) -> (&mut [f64], usize) {
        (&mut self.values, self.stride)
    }

    /// Writes the first `width` series (4, or a multiple of 8) as rows, padding steps included.
    #[inline(always)]
    pub(crate) fn write_rows<S: Simd>(&self, simd: S, width: usize, rows: &mut [f64]) {
        if width == 4 {
            self.write_groups::<S, 4>(simd, 4, rows)
        } else {
            self.write_groups::<S, 8>(simd, width, rows)
        }
    }

    #[inline(always)]
    fn write_groups<S: Simd, const GROUP: usize>(&self, simd: S, width: usize, rows: &mut [f64]) {
        let values = &*self.values;
        for step in (0..self.steps).step_by(8) {
            for first in (0..width).step_by(GROUP) {
                let mut vectors = [f64x8::splat(simd, 0.0); GROUP];
                for (index, vector) in vectors.iter_mut().enumerate() {
                    *vector = load(simd, values, (first + index) * self.stride + step);
                }
                for (index, vector) in shuffle(vectors, GROUP.ilog2()).into_iter().enumerate() {
                    store(vector, rows, step * width + index * width.max(8) + first);
                }
            }
        }
    }

    /// The inverse of `write_rows`; `rows` must cover the padding steps, which become zero.
    #[inline(always)]
    pub(crate) fn read_rows<S: Simd>(&mut self, simd: S, width: usize, rows: &[f64]) {
        if width == 4 {
            self.read_groups::<S, 4>(simd, 4, rows)
        } else {
            self.read_groups::<S, 8>(simd, width, rows)
        }
        let steps = self.steps;
        if !steps.is_multiple_of(8) {
            (0..width).for_each(|index| self.series_mut(index)[steps..].fill(0.0));
        }
    }

    #[inline(always)]
    fn read_groups<S: Simd, const GROUP: usize>(&mut self, simd: S, width: usize, rows: &[f64]) {
        let values = &mut *self.values;
        for step in (0..self.steps).step_by(8) {
            for first in (0..width).step_by(GROUP) {
                let mut vectors = [f64x8::splat(simd, 0.0); GROUP];
                for (index, vector) in vectors.iter_mut().enumerate() {
                    *vector = load(simd, rows, step * width + index * width.max(8) + first);
                }
                for (index, vector) in shuffle(vectors, 3).into_iter().enumerate() {
                    store(vector, values, (first + index) * self.stride + step);
                }
            }
        }
    }

    /// Fills `count` series, at least two, with `value(step, series)`, and pads each with its first.
    /// It suits values that lie together by step. True if all are finite.
    #[inline(always)]
    pub(crate) fn transpose<S: Simd>(
        &mut self,
        simd: S,
        count: usize,
        value: impl Fn(usize, usize) -> f64,
    ) -> bool {
        match count {
            ..4 => self.transpose_groups::<S, 2>(simd, count, value),
            4..8 => self.transpose_groups::<S, 4>(simd, count, value),
            _ => self.transpose_groups::<S, 8>(simd, count, value),
        }
    }

    #[inline(always)]
    fn transpose_groups<S: Simd, const GROUP: usize>(
        &mut self,
        simd: S,
        count: usize,
        value: impl Fn(usize, usize) -> f64,
    ) -> bool {
        assert!(count >= GROUP);
        let (values, mut is_finite) = (&mut *self.values, mask64x8::splat(simd, true));
        for step in (0..self.steps).step_by(8) {
            let mut rows = [0; 8];
            for (row, step) in rows.iter_mut().zip(step..) {
                *row = if step < self.steps { step } else { 0 };
            }
            // The last group overlaps the one before, so that it is whole.
            for first in (0..count).step_by(GROUP).map(|first| first.min(count - GROUP)) {
                let mut vectors = [f64x8::splat(simd, 0.0); GROUP];
                for (vector, rows) in vectors.iter_mut().zip(rows.chunks(8 / GROUP)) {
                    let mut lanes = [0.0; 8];
                    for (at, lane) in lanes.iter_mut().enumerate() {
                        *lane = value(rows[at / GROUP], first + at % GROUP);
                    }
                    *vector = f64x8::load_array(simd, lanes);
                    is_finite &= vector.abs().simd_lt(f64::INFINITY);
                }
                for (index, vector) in shuffle(vectors, 3).into_iter().enumerate() {
                    store(vector, values, (first + index) * self.stride + step);
                }
            }
        }
        is_finite.all_true()
    }
}

/// Perfect shuffles. Each rotates the bits of an element's index by one, so `log2(r)` of them
/// transpose a matrix of `r` rows.
#[inline(always)]
fn shuffle<S: Simd, const GROUP: usize>(
    mut vectors: [f64x8<S>; GROUP],
    rounds: u32,
) -> [f64x8<S>; GROUP] {
    for _ in 0..rounds {
        let before = vectors;
        for index in 0..GROUP / 2 {
            (vectors[2 * index], vectors[2 * index + 1]) =
                before[index].interleave(before[index + GROUP / 2]);
        }
    }
    vectors
}
