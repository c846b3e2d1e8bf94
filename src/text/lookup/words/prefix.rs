//! How the first letters of a word are hashed, one place at a time or sixteen.

use fearless_simd::prelude::*;
use fearless_simd::{u16x16, u32x16};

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
/// A hash for the filter begins as a weighted sum, so that no letter waits for the one before. The
/// first two weights give each pair of 16-bit letters a hash of its own.
const FILTER_MULTIPLIERS: [u32; SHORT + 1] =
    [0x9E37_79B1, 0x9E37_79B1 << 16, 0x846C_A68B, 0x2C1B_3C6D, 0xED5A_D4BB];

/// So does the hash for the table, of each letter plus one.
const TABLE_MULTIPLIERS: [u64; SHORT] =
    [0x9E37_79B9_7F4A_7C15, 0xD6E8_FEB8_6659_FD93, 0xA076_1D64_78BD_642F, 0xE703_7ED1_A0B4_28DB];

pub const LANES: usize = 16;

pub trait Letter: Copy + Into<u32> {
    fn sixteen<S: Simd>(simd: S, letters: &[Self; LANES]) -> u32x16<S>;
}

impl Letter for u16 {
    #[inline(always)]
    fn sixteen<S: Simd>(simd: S, letters: &[Self; LANES]) -> u32x16<S> {
        let (low, high) = u16x16::load_array_ref(simd, letters).widen();
        low.combine(high)
    }
}

impl Letter for u32 {
    #[inline(always)]
    fn sixteen<S: Simd>(simd: S, letters: &[Self; LANES]) -> u32x16<S> {
        u32x16::load_array_ref(simd, letters)
    }
}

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
    pub const EMPTY: Self = Self { len: 0, for_table: 0, for_filter: 0, for_cell: 0 };

    #[inline(always)]
    pub fn of<L: Letter>(letters: &[L]) -> Self {
        letters.iter().copied().fold(Self::EMPTY, Self::then)
    }

    #[inline(always)]
    pub fn then<L: Letter>(self, letter: L) -> Self {
        let (letter, len) = (letter.into(), self.len + 1);
        let for_table = match TABLE_MULTIPLIERS.get(self.len) {
            Some(&by) => self.for_table.wrapping_add(weigh(letter, by)),
            None => (self.for_table.rotate_left(32) ^ u64::from(letter))
                .wrapping_mul(TABLE_MULTIPLIERS[0]),
        };
        let for_filter = match FILTER_MULTIPLIERS.get(self.len) {
            Some(&by) => self.for_filter.wrapping_add(letter.wrapping_mul(by)),
            None => (self.for_filter.rotate_left(15) ^ letter).wrapping_mul(FILTER_MULTIPLIERS[0]),
        };
        Self {
            len,
            for_table,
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

#[inline(always)]
fn weigh(letter: u32, by: u64) -> u64 {
    (u64::from(letter) + 1).wrapping_mul(by)
}

/// [`Prefix::for_table`] of the first `len` of [`SHORT`] letters, with no branch on the length.
#[inline(always)]
pub fn short_hash<L: Letter>(letters: &[L], len: usize) -> u64 {
    static MULTIPLIERS: [[u64; SHORT]; SHORT] = {
        let [a, b, c, d] = TABLE_MULTIPLIERS;
        [[a, 0, 0, 0], [a, b, 0, 0], [a, b, c, 0], [a, b, c, d]]
    };
    let terms =
        letters.iter().zip(MULTIPLIERS[len - 1]).map(|(&letter, by)| weigh(letter.into(), by));
    terms.fold(0, u64::wrapping_add)
}

/// [`Prefix::for_filter`] of one to five letters from sixteen places, given those and the next sixteen.
#[inline(always)]
pub fn filter_hashes<S: Simd>(here: u32x16<S>, next: u32x16<S>) -> [u32x16<S>; SHORT + 1] {
    let one = here * FILTER_MULTIPLIERS[0];
    let two = one + here.slide::<1>(next) * FILTER_MULTIPLIERS[1];
    let three = two + here.slide::<2>(next) * FILTER_MULTIPLIERS[2];
    let four = three + here.slide::<3>(next) * FILTER_MULTIPLIERS[3];
    [one, two, three, four, four + here.slide::<4>(next) * FILTER_MULTIPLIERS[4]]
}

/// A bit for each of sixteen cells that has its hash's [`Prefix::bits`].
#[inline(always)]
pub fn claimed<S: Simd>(cells: u32x16<S>, hashes: &[u32; LANES], claim: u32) -> u64 {
    let (mixed, [first, second, third]) =
        (u32x16::load_array_ref(cells.simd, hashes) * claim, BIT_SHIFTS);
    let all = cells >> (mixed >> first) & cells >> (mixed >> second & 31);
    (all & cells >> (mixed >> third & 31) & 1).simd_ne(0).to_bitmask()
}
