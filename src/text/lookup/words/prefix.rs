//! How the first letters of a word are hashed, one place at a time or sixteen.

use fearless_simd::prelude::*;
use fearless_simd::{u16x16, u32x16};

/// Words of up to this many letters are sought in vectors, and longer ones a letter at a time.
pub const SHORT: usize = 4;
pub const LANES: usize = 16;

/// Gives each letter, and each pair of 16-bit letters, a hash of its own.
const MULTIPLIER: u32 = 0x9E37_79B1;
const INVERSE: u32 = 0x0E8B_2F51;
const _: () = assert!(MULTIPLIER.wrapping_mul(INVERSE) == 1);
/// Makes the order of pairs count.
pub const STIRRER: u32 = 0x85EB_CA6B;
/// A hash for the table begins as a weighted sum of each letter plus one, so that no letter waits
/// for the one before.
const TABLE_MULTIPLIERS: [u64; SHORT] =
    [0x9E37_79B9_7F4A_7C15, 0xD6E8_FEB8_6659_FD93, 0xA076_1D64_78BD_642F, 0xE703_7ED1_A0B4_28DB];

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
    last: u32,
    /// The hash of the last two letters, or of the only one.
    pub pair: u32,
    /// The hashes of all its pairs, stirred together.
    pub pairs: u32,
}

impl Prefix {
    pub const EMPTY: Self = Self { len: 0, for_table: 0, last: 0, pair: 0, pairs: 0 };

    #[inline(always)]
    pub fn of<L: Letter>(letters: &[L]) -> Self {
        letters.iter().copied().fold(Self::EMPTY, Self::then)
    }

    #[inline(always)]
    pub fn then<L: Letter>(self, letter: L) -> Self {
        let letter = letter.into();
        let for_table = match TABLE_MULTIPLIERS.get(self.len) {
            Some(&by) => self.for_table.wrapping_add(weigh(letter, by)),
            None => (self.for_table.rotate_left(32) ^ u64::from(letter))
                .wrapping_mul(TABLE_MULTIPLIERS[0]),
        };
        let (pair, pairs) = if self.len == 0 {
            (pair_hash(letter, 0), 0)
        } else {
            let pair = pair_hash(self.last, letter);
            (pair, self.pairs.wrapping_mul(STIRRER).wrapping_add(pair))
        };
        Self { len: self.len + 1, for_table, last: letter, pair, pairs }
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

/// A letter by itself has zero for the second. Of 16-bit letters, only two zeros give zero.
#[inline(always)]
pub fn pair_hash(first: u32, second: u32) -> u32 {
    (first ^ second << 16).wrapping_mul(MULTIPLIER)
}

/// The 16-bit letters that have this [`pair_hash`].
pub fn pair_of(hash: u32) -> [u16; 2] {
    let pair = hash.wrapping_mul(INVERSE);
    [pair as u16, (pair >> 16) as u16]
}

/// [`pair_hash`] for sixteen places.
#[inline(always)]
pub fn pair_hashes<S: Simd>(first: u32x16<S>, second: u32x16<S>) -> u32x16<S> {
    (first ^ second << 16) * MULTIPLIER
}
