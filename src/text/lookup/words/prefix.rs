//! How the first letters of a word are hashed, one place at a time or sixteen.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

/// Words of up to this many letters are sought in vectors, and longer ones a letter at a time.
pub const SHORT: usize = 4;
/// Short words that begin with the same this many letters share a cell of the filter. With fewer,
/// the cells of common beginnings would have every bit set.
pub const HEAD: usize = 3;

/// What the filter can say of some letters, as the multiplier that picks three bits of a cell to say
/// it. A clear bit is certain, and a set one is likely.
pub const IS_WORD: u32 = 0x85EB_CA6B;
pub const BEGINS_WORD: u32 = 0xC2B2_AE35;
const BIT_SHIFTS: [u32; 3] = [27, 22, 17];
const FILTER_MULTIPLIER: u32 = 0x9E37_79B1;

/// The hashes of the first letters of a word.
#[derive(Clone, Copy)]
pub struct Prefix {
    pub len: usize,
    pub for_table: u64,
    pub for_filter: u32,
    /// Picks the cell that tells of these letters.
    pub for_cell: u32,
}

impl Prefix {
    pub const EMPTY: Self = Self { len: 0, for_table: 1, for_filter: 1, for_cell: 0 };

    #[inline(always)]
    pub fn then(self, letter: impl Into<u32>) -> Self {
        let (letter, len) = (letter.into(), self.len + 1);
        let for_table = self.for_table.rotate_left(32) ^ u64::from(letter);
        let for_filter = (self.for_filter.rotate_left(15) ^ letter).wrapping_mul(FILTER_MULTIPLIER);
        Self {
            len,
            for_table: for_table.wrapping_mul(0x9E37_79B9_7F4A_7C15),
            for_filter,
            for_cell: if len > HEAD && len <= SHORT { self.for_cell } else { for_filter },
        }
    }

    #[inline(always)]
    pub fn bits(self, claim: u32) -> u32 {
        let mixed = self.for_filter.wrapping_mul(claim);
        BIT_SHIFTS.iter().fold(0, |bits, shift| bits | 1 << (mixed >> shift & 31))
    }
}

/// [`Prefix::then`] for the filter's hashes of sixteen places.
#[inline(always)]
pub fn lengthen<S: Simd>(hashes: u32x16<S>, letters: u32x16<S>) -> u32x16<S> {
    ((hashes << 15 | hashes >> 17) ^ letters) * FILTER_MULTIPLIER
}

/// A bit for each of sixteen cells that has its hash's [`Prefix::bits`].
#[inline(always)]
pub fn claimed<S: Simd>(cells: u32x16<S>, hashes: u32x16<S>, claim: u32) -> u64 {
    let (mixed, [first, second, third]) = (hashes * claim, BIT_SHIFTS);
    let all = cells >> (mixed >> first) & cells >> (mixed >> second & 31);
    (all & cells >> (mixed >> third & 31) & 1).simd_ne(0).to_bitmask()
}
