//! Arrays with a small number for each position of some stretches of text, worked on in vectors.

use fearless_simd::i16x32;
use fearless_simd::prelude::*;

/// The most units in a stretch.
pub const MAX_UNITS: usize = 255;
/// The most positions that are decoded together.
pub const MAX_POSITIONS: usize = crate::text::lookup::words::MAX_PLACES;
pub const LANES: usize = 32;
/// The position of the first unit. It leaves room to look back, and keeps vectors aligned.
pub const FIRST: usize = LANES;
/// A power of two, so that an index is checked with a mask.
pub const CAPACITY: usize = 512;

/// Unit `i` is at position `FIRST + i`, and gap `p` comes before position `p`.
#[derive(Clone)]
#[repr(align(64))]
pub struct Track(pub [i16; CAPACITY]);

impl Default for Track {
    fn default() -> Self {
        Self([0; CAPACITY])
    }
}

impl Track {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, at: usize) -> i16x32<S> {
        i16x32::from_slice(simd, &self.0[at..at + LANES])
    }

    /// The vector `N` places after the one stored at `at`. Loading across two stores would have to
    /// wait for both to reach the cache.
    #[inline(always)]
    pub fn ahead<const N: usize, S: Simd>(&self, simd: S, at: usize) -> i16x32<S> {
        self.load(simd, at).slide::<N>(self.load(simd, at + LANES))
    }

    /// The vector `LANES - N` places before the one stored at `at`.
    #[inline(always)]
    pub fn behind<const N: usize, S: Simd>(&self, simd: S, at: usize) -> i16x32<S> {
        self.ahead::<N, S>(simd, at - LANES)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, at: usize, values: i16x32<S>) {
        values.store_slice(&mut self.0[at..at + LANES]);
    }
}

/// The first position of each vector that covers `len` positions.
#[inline(always)]
pub fn vectors(len: usize) -> impl DoubleEndedIterator<Item = usize> {
    (0..len.min(MAX_POSITIONS).div_ceil(LANES)).map(|index| FIRST + index * LANES)
}

/// The first `len` positions, and a few more so that a loop can take eight at a time.
#[inline(always)]
pub fn eights(len: usize) -> std::ops::Range<usize> {
    FIRST..FIRST + len.min(MAX_POSITIONS).next_multiple_of(8)
}
