//! The caller's data, and the validated blocks that are copied out of it.

use std::marker::PhantomData;
use std::ops::Range;

use super::Block;
use crate::Result;
use crate::error::{ensure, invalid};
use crate::simd::{Tile, dispatch, prefetch};

/// A number type that observations may have.
pub trait Number: Copy + Sync {
    /// Its tag.
    const TYPE: NumberType;
}

macro_rules! numbers {
    ($($type:ty => $tag:ident),*) => {
        /// The tag of a [`Number`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum NumberType { $(#[doc = stringify!($type)] $tag),* }

        $(impl Number for $type { const TYPE: NumberType = NumberType::$tag; })*

        /// # Safety
        /// A number of this type is readable at `start + i * stride` for each `i` of `out`.
        #[inline(always)]
        unsafe fn convert<T>(
            number: NumberType,
            start: *const u8,
            stride: isize,
            out: &mut [T],
            mut map: impl FnMut(f64, Option<u64>) -> T,
        ) {
            match number {
                $(NumberType::$tag => {
                    let mut copy = |stride: isize| {
                        for (step, out) in out.iter_mut().enumerate() {
                            // SAFETY: the caller's promise.
                            let value = unsafe { start.offset(step as isize * stride).cast::<$type>().read_unaligned() };
                            let is_integer = !matches!(NumberType::$tag, NumberType::F64 | NumberType::F32);
                            *out = map(value as f64, is_integer.then_some(value as u64));
                        }
                    };
                    // A constant stride lets the contiguous case vectorise.
                    const SIZE: isize = size_of::<$type>() as isize;
                    if stride == SIZE { copy(SIZE) } else { copy(stride) }
                })*
            }
        }
    };
}
numbers!(f64 => F64, f32 => F32, i64 => I64, i32 => I32, i16 => I16, i8 => I8, u64 => U64, u32 => U32, u16 => U16, u8 => U8);

#[derive(Clone)]
enum Bounds {
    One([usize; 2]),
    Many(Vec<usize>),
}

/// One or many sequences of observations, borrowed. NaN is a missing value.
#[derive(Clone)]
pub struct Observations<'a> {
    start: *const u8,
    number: NumberType,
    /// The bytes from one step to the next, and from one feature to the next.
    strides: [isize; 2],
    steps: usize,
    features: usize,
    bounds: Bounds,
    /// The position of the first step, for messages.
    origin: usize,
    labels: Option<&'a [i32]>,
    weights: Option<&'a [f64]>,
    values: PhantomData<&'a [u8]>,
}

// SAFETY: the pointer stands for a shared borrow of plain numbers, and is only read.
unsafe impl Send for Observations<'_> {}
// SAFETY: as above.
unsafe impl Sync for Observations<'_> {}

impl<'a> Observations<'a> {
    /// One sequence with one value a step.
    pub fn new<T: Number>(values: &'a [T]) -> Self {
        // SAFETY: the slice has a value for each step.
        unsafe {
            Self::from_raw(
                values.as_ptr().cast(),
                T::TYPE,
                [values.len(), 1],
                [size_of::<T>() as isize, 0],
            )
        }
    }

    /// One sequence with `features` values a step, row by row.
    pub fn rows<T: Number>(values: &'a [T], features: usize) -> Result<Self> {
        ensure!(
            features > 0 && values.len().is_multiple_of(features),
            "{} values do not make rows of {features}",
            values.len()
        );
        let strides = [features * size_of::<T>(), size_of::<T>()].map(|bytes| bytes as isize);
        // SAFETY: the slice has exactly these rows.
        Ok(unsafe {
            Self::from_raw(
                values.as_ptr().cast(),
                T::TYPE,
                [values.len() / features, features],
                strides,
            )
        })
    }

    /// One sequence in a strided array of `[steps, features]`; `strides` are in bytes.
    ///
    /// Values are copied before they are checked or used, so a foreign thread that writes to the
    /// array can change the answer, but cannot break anything.
    ///
    /// # Safety
    /// For all of `'a`, a number of this type is readable at each position of the array.
    #[inline]
    pub unsafe fn from_raw(
        start: *const u8,
        number: NumberType,
        shape: [usize; 2],
        strides: [isize; 2],
    ) -> Self {
        let bounds = Bounds::One([0, shape[0]]);
        Self {
            start,
            number,
            strides,
            steps: shape[0],
            features: shape[1],
            bounds,
            origin: 0,
            labels: None,
            weights: None,
            values: PhantomData,
        }
    }

    /// The same steps, as consecutive sequences of these lengths.
    pub fn with_lengths(self, lengths: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut total = 0usize;
        let ends = lengths.into_iter().map(|length| {
            total = total.saturating_add(length);
            total
        });
        let bounds: Vec<usize> = std::iter::once(0).chain(ends).collect();
        ensure!(
            total == self.steps(),
            "lengths add up to {total}, but there are {} steps",
            self.steps()
        );
        Ok(Self { bounds: Bounds::Many(bounds), weights: None, ..self })
    }

    /// As the part of a longer sequence that begins at position `origin`.
    #[inline]
    pub(crate) fn starting_at(self, origin: usize) -> Self {
        Self { origin, ..self }
    }

    /// With the known state of each step; a negative label leaves a step open.
    pub fn with_labels(self, labels: &'a [i32]) -> Result<Self> {
        ensure!(
            labels.len() == self.steps(),
            "labels has {} entries for {} steps",
            labels.len(),
            self.steps()
        );
        Ok(Self { labels: Some(labels), ..self })
    }

    /// With how many times each sequence counts in learning.
    pub fn with_weights(self, weights: &'a [f64]) -> Result<Self> {
        ensure!(
            weights.len() == self.sequences(),
            "weights has {} entries for {} sequences",
            weights.len(),
            self.sequences()
        );
        if let Some(at) = weights.iter().position(|weight| !(0.0..1e15).contains(weight)) {
            return Err(invalid!(
                "weights[{at}] is {}, but a weight must be at least 0 and under 1e15",
                weights[at]
            ));
        }
        Ok(Self { weights: Some(weights), ..self })
    }

    /// Sequence `k` has the steps `bounds[k]..bounds[k + 1]`.
    #[inline]
    pub fn bounds(&self) -> &[usize] {
        match &self.bounds {
            Bounds::One(bounds) => bounds,
            Bounds::Many(bounds) => bounds,
        }
    }

    /// The steps of each sequence.
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> + Clone {
        self.bounds().windows(2).map(|pair| pair[0]..pair[1])
    }

    /// The number of steps in all sequences.
    #[inline]
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// The number of sequences.
    #[inline]
    pub fn sequences(&self) -> usize {
        self.bounds().len() - 1
    }

    /// Whether it was given lengths, even those of one sequence.
    #[inline]
    pub fn is_batch(&self) -> bool {
        matches!(self.bounds, Bounds::Many(_))
    }

    /// The number of values a step.
    #[inline]
    pub fn features(&self) -> usize {
        self.features
    }

    /// Each step's known state, if any were given.
    pub fn labels(&self) -> Option<&'a [i32]> {
        self.labels
    }

    /// Each sequence's weight, if any were given.
    pub fn weights(&self) -> Option<&'a [f64]> {
        self.weights
    }

    /// One sequence's weight.
    pub fn weight(&self, sequence: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[sequence])
    }

    /// The sequence that holds `step`.
    pub fn sequence_at(&self, step: usize) -> usize {
        self.bounds().partition_point(|&bound| bound <= step) - 1
    }

    /// Where a step is, in words.
    pub fn place(&self, step: usize) -> String {
        let sequence = self.sequence_at(step);
        match self.bounds {
            Bounds::One(_) => format!("position {}", self.origin + step),
            Bounds::Many(_) => {
                format!("position {} of sequence {sequence}", step - self.bounds()[sequence])
            }
        }
    }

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
    pub(super) fn copy_as<T>(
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
    pub(super) fn send_for_later(&self, steps: &Range<usize>) {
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
                .windows(2)
                .map(|pair| pair[0]..pair[1]);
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
