//! A filter for the words of one letter, or for those of two, which is certain of nearly all that it holds.
//!
//! They are most of the user's words that a text has, so this saves most look-ups in the table.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::cell_shift;
use super::prefix::{LANES, Letter, Prefix};
use crate::simd::gather;

/// The value of the words that a cell can be certain of.
pub const SURE: u16 = 1;

/// A cell holds these bits of one word's hash, and its place tells the others. No two letters
/// have the same hash, nor two pairs of narrow letters.
const HASH: u32 = (1 << 23) - 1;
const NARROW: u32 = 1 << 16;
const IS_HELD: u32 = HASH + 1;
const HELD: u32 = IS_HELD | HASH;
const FEWEST_CELLS: usize = 1 << HASH.leading_zeros();
/// Any other word sets one of the eight highest bits, picked by three bits of its hash.
const PICK_SHIFT: u32 = 12;
const CELLS_FOR_EACH: usize = 4;

/// The number of cells is a power of two.
#[derive(Clone)]
pub struct Brief(Vec<u32>);

#[inline(always)]
fn held(hash: u32) -> u32 {
    hash & HASH | IS_HELD
}

#[inline(always)]
fn picked(hash: u32) -> u32 {
    1 << 31 >> (hash >> PICK_SHIFT & 7)
}

impl Brief {
    pub fn with_capacity(words: usize) -> Self {
        Self(vec![0; (words * CELLS_FOR_EACH).clamp(FEWEST_CELLS, 1 << 30).next_power_of_two()])
    }

    pub fn capacity(&self) -> usize {
        self.0.len() / CELLS_FOR_EACH
    }

    #[inline]
    pub fn may_hold(&self, hash: u32) -> bool {
        let cell = self.0[(hash >> cell_shift(&self.0)) as usize];
        (cell & HELD == held(hash)) | (cell & picked(hash) != 0)
    }

    /// Enters a word or changes its value, and returns its hash for the table.
    #[inline]
    pub fn set<L: Letter>(&mut self, word: &[L], value: u16) -> u64 {
        let Prefix { for_filter: hash, for_table, .. } = Prefix::of(word);
        let shift = cell_shift(&self.0);
        let cell = &mut self.0[(hash >> shift) as usize];
        let can_hold = (word.len() == 1 || word.iter().all(|&letter| letter.into() < NARROW))
            && [0, held(hash)].contains(&(*cell & HELD));
        *cell = match (can_hold, value) {
            (true, SURE) => *cell | held(hash),
            (true, _) => *cell & !HELD | picked(hash),
            (false, _) => *cell | picked(hash),
        };
        for_table
    }

    /// For sixteen places, a bit for each that surely begins a word of value [`SURE`], and one for each
    /// other that may begin a word. `letters` has the bits of a pair together.
    #[inline(always)]
    pub fn find<S: Simd>(
        &self,
        simd: S,
        hashes: &[u32; LANES],
        letters: &[u32; LANES],
    ) -> (u64, u64) {
        let (cells, hashes) = (gather(simd, &self.0, hashes), u32x16::load_array_ref(simd, hashes));
        let is_narrow = u32x16::load_array_ref(simd, letters).simd_lt(NARROW);
        let sure = ((cells & HELD).simd_eq(hashes & HASH | IS_HELD) & is_narrow).to_bitmask();
        let likely = (cells << (hashes >> PICK_SHIFT & 7)).simd_ge(1 << 31).to_bitmask();
        (sure, likely & !sure)
    }
}
