//! Copying observations out, a validated block at a time.

use std::ops::Range;

use super::{Number, NumberType, Observations, convert};
use crate::Result;
use crate::emission::Block;
use crate::simd::{Tile, dispatch, prefetch};

impl Observations<'_> {
    /// Whether any value is missing.
    pub fn has_missing(&self) -> Result<bool> {
        let mut blocks =
            (0..self.steps()).step_by(256).map(|first| first..self.steps().min(first + 256));
        blocks.try_fold(false, |found, steps| {
            Ok(found || self.read(steps, 0, |block| Ok(block.has_missing()))?)
        })
    }

    /// Copies one feature, from step `first` on, unchecked.
    #[inline(always)]
    pub(crate) fn copy(&self, feature: usize, first: usize, out: &mut [f64]) {
        self.copy_as(feature, first, out, |value, _| value);
    }

    /// Like [`Self::copy`], passing each value through `map`. That also gets the bits of an integer,
    /// with its sign extended.
    #[inline(always)]
    pub(in crate::emission) fn copy_as<T>(
        &self,
        feature: usize,
        first: usize,
        out: &mut [T],
        map: impl FnMut(f64, Option<u64>) -> T,
    ) {
        assert!(feature < self.features && first + out.len() <= self.steps());
        // SAFETY: these positions are inside the array, as just checked.
        unsafe {
            let start = self.start.wrapping_offset(
                first as isize * self.strides[0] + feature as isize * self.strides[1],
            );
            convert(self.number, start, self.strides[0], out, map);
        }
    }

    /// One value, unchecked.
    pub(crate) fn value(&self, step: usize, feature: usize) -> f64 {
        let mut value = [0.0];
        self.copy(feature, step, &mut value);
        value[0]
    }

    /// Copies and checks `steps`, which are not empty, each with the `look_back` steps before it.
    pub fn read<R>(
        &self,
        steps: Range<usize>,
        look_back: usize,
        then: impl FnOnce(&Block) -> Result<R>,
    ) -> Result<R> {
        let mut tile = Tile::new(self.features * (1 + look_back), steps.len())?;
        self.send_for_later(&steps);
        let is_finite = self.copy_present(&steps, &mut tile);
        for lag in 1..=look_back {
            self.copy_past(&steps, lag, &mut tile);
        }
        let block = Block {
            tile: &tile,
            data: self,
            columns: 0..self.features,
            first: steps.start,
            has_missing: !is_finite,
        };
        if !is_finite {
            block.require(
                |value| !value.is_infinite(),
                || "observations must be finite, or NaN if missing".into(),
            )?;
        }
        then(&block)
    }

    /// Steps are read in bursts between recursions, too short for the processor to look ahead itself.
    #[inline]
    pub(in crate::emission) fn send_for_later(&self, steps: &Range<usize>) {
        const AHEAD: usize = 1024;
        if steps.end + AHEAD < self.steps() && (1..=8).contains(&self.strides[0]) {
            let [first, end] =
                [steps.start, steps.end].map(|step| (step + AHEAD) * self.strides[0] as usize);
            (first..end).step_by(64).for_each(|byte| prefetch(self.start.wrapping_add(byte)));
        }
    }

    /// True if every value is finite.
    fn copy_present(&self, steps: &Range<usize>, tile: &mut Tile) -> bool {
        match (self.features > 1, self.number, self.strides[1]) {
            (true, NumberType::F64, 8) => self.copy_rows(steps, tile, |value: f64| value),
            (true, NumberType::F32, 4) => self.copy_rows(steps, tile, |value: f32| value.into()),
            (true, NumberType::I64, 8) => self.copy_rows(steps, tile, |value: i64| value as f64),
            _ => self.copy_columns(steps, tile),
        }
    }

    /// For several features that lie side by side.
    fn copy_rows<T: Number>(
        &self,
        steps: &Range<usize>,
        tile: &mut Tile,
        convert: impl Fn(T) -> f64,
    ) -> bool {
        assert!(self.number == T::TYPE && self.strides[1] == size_of::<T>() as isize);
        assert!(steps.start + tile.steps() <= self.steps);
        let (start, stride) = (self.start, self.strides[0]);
        let start = start.wrapping_offset(steps.start as isize * stride);
        dispatch!(simd => tile.transpose(
            simd,
            self.features,
            // SAFETY: the tile asks only for its own steps, which are inside the array, and for
            // features under the count that it was given.
            #[inline(always)]
            |step, feature| convert(unsafe {
                start.offset(step as isize * stride).cast::<T>().add(feature).read_unaligned()
            }),
        ))
    }

    fn copy_columns(&self, steps: &Range<usize>, tile: &mut Tile) -> bool {
        dispatch!(_simd => {
            let mut is_finite = true;
            for feature in 0..self.features {
                let (real, padding) = tile.series_mut(feature).split_at_mut(steps.len());
                self.copy(feature, steps.start, real);
                padding.fill(real[0]);
                for value in tile.series(feature) {
                    is_finite &= value.abs() < f64::INFINITY;
                }
            }
            is_finite
        })
    }

    fn copy_past(&self, steps: &Range<usize>, lag: usize, tile: &mut Tile) {
        for feature in 0..self.features {
            let series = tile.series_mut(lag * self.features + feature);
            series.fill(f64::NAN);
            let spans = self.bounds()[self.sequence_at(steps.start)..]
                .array_windows()
                .map(|&[start, end]| start..end);
            for span in spans.take_while(|span| span.start < steps.end) {
                let known = (span.start + lag).max(steps.start)..span.end.min(steps.end);
                if !known.is_empty() {
                    self.copy(
                        feature,
                        known.start - lag,
                        &mut series[known.start - steps.start..known.end - steps.start],
                    );
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_every_level;

    #[test]
    fn copying_by_rows_agrees_with_copying_by_columns() {
        fn check<T: Number>(values: &[T], features: usize) {
            let data = Observations::rows(values, features).unwrap();
            for steps in [0..1, 0..8, 3..12, 5..data.steps()] {
                let [mut rows, mut columns] =
                    [(); 2].map(|()| Tile::new(features, steps.len()).unwrap());
                let is_finite = data.copy_columns(&steps, &mut columns);
                assert_eq!(data.copy_present(&steps, &mut rows), is_finite);
                for feature in 0..features {
                    let [rows, columns] = [&rows, &columns]
                        .map(|tile| bytemuck::cast_slice::<_, u64>(tile.series(feature)));
                    assert_eq!(rows, columns);
                }
            }
        }
        at_every_level(|| {
            for features in 2..20 {
                let whole: Vec<i64> = (-7..).take(30 * features).collect();
                let mut real: Vec<f64> = whole.iter().map(|&value| value as f64 / 4.0).collect();
                (real[9 * features - 1], real[20 * features]) = (f64::NAN, f64::NEG_INFINITY);
                check(&whole, features);
                check(&real, features);
                check(&real.iter().map(|&value| value as f32).collect::<Vec<_>>(), features);
            }
        });
    }
}
