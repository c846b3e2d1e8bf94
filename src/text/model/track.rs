//! Arrays with a small number for each position of some stretches of text, worked on in vectors.

use fearless_simd::prelude::*;

/// The most units in a stretch.
pub const MAX_UNITS: usize = 255;
/// The most positions that are decoded together.
pub const MAX_POSITIONS: usize = crate::text::lookup::words::MAX_PLACES;
/// The most lanes that a vector has.
pub const LANES: usize = 32;
/// The position of the first unit. It leaves room to look back, and keeps vectors aligned.
pub const FIRST: usize = LANES;
/// A power of two, so that an index is checked with a mask.
pub const CAPACITY: usize = 512;

/// As many positions as one register holds.
pub type Lanes<S> = <S as Simd>::i16s;

/// The lanes of `$here`, moved `$n` places on to let in the last of `$previous`.
macro_rules! moved_on {
    ($previous:expr, $here:expr, $n:literal) => {
        match Lanes::<S>::LEN {
            32 => $previous.slide::<{ 32 - $n }>($here),
            16 => $previous.slide::<{ 16 - $n }>($here),
            _ => $previous.slide::<{ 8usize.saturating_sub($n) }>($here),
        }
    };
}
pub(super) use moved_on;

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
    pub fn load<S: Simd>(&self, simd: S, at: usize) -> Lanes<S> {
        Lanes::<S>::from_slice(simd, &self.0[at..at + Lanes::<S>::LEN])
    }

    /// The vector `N` places after the one stored at `at`. Loading across two stores would have to
    /// wait for both to reach the cache.
    #[inline(always)]
    pub fn ahead<const N: usize, S: Simd>(&self, simd: S, at: usize) -> Lanes<S> {
        self.load(simd, at).slide::<N>(self.load(simd, at + Lanes::<S>::LEN))
    }

    #[inline(always)]
    pub fn store<S: Simd, V: SimdBase<S, Element = i16>>(&mut self, at: usize, values: V) {
        values.store_slice(&mut self.0[at..at + V::LEN]);
    }
}

/// The first position of each vector that covers `len` positions.
#[inline(always)]
pub fn vectors<S: Simd>(len: usize) -> impl DoubleEndedIterator<Item = usize> {
    let count = len.min(MAX_POSITIONS).div_ceil(Lanes::<S>::LEN);
    (0..count).map(|index| FIRST + index * Lanes::<S>::LEN)
}

/// The first `len` positions, and a few more so that a loop can take eight at a time.
#[inline(always)]
pub fn eights(len: usize) -> std::ops::Range<usize> {
    FIRST..FIRST + len.min(MAX_POSITIONS).next_multiple_of(8)
}
