//! The caller's data, of any number type and layout.

mod read;

use std::marker::PhantomData;
use std::ops::Range;

use crate::Result;
use crate::error::{ensure, invalid};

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
        self.bounds().array_windows().map(|&[start, end]| start..end)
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
}
