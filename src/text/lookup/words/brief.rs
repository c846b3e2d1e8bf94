//! A cell of a filter for words of one or two letters, which is certain of nearly all that it holds.
//!
//! They are most of the user's words that a text has, so this saves most look-ups in the table.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::prefix::Letter;

/// The value of the words that a cell can be certain of.
pub const SURE: u16 = 1;

/// A cell holds these bits of one word's hash, and its place tells the others. No two letters
/// have the same hash, nor two pairs of narrow letters.
const HASH: u32 = (1 << 23) - 1;
const NARROW: u32 = 1 << 16;
const IS_HELD: u32 = HASH + 1;
const HELD: u32 = IS_HELD | HASH;
pub const FEWEST_CELLS: usize = 1 << HASH.leading_zeros();
/// Any other word sets one of the eight highest bits, picked by three bits of its hash.
const PICK_SHIFT: u32 = 12;
pub const CELLS_FOR_EACH: usize = 3;

#[inline(always)]
fn held(hash: u32) -> u32 {
    hash & HASH | IS_HELD
}

#[inline(always)]
fn picked(hash: u32) -> u32 {
    1 << 31 >> (hash >> PICK_SHIFT & 7)
}

#[inline]
pub fn may_hold(cell: u32, hash: u32) -> bool {
    (cell & HELD == held(hash)) | (cell & picked(hash) != 0)
}

/// Enters a word or changes its value.
#[inline]
pub fn set<L: Letter>(cell: &mut u32, word: &[L], hash: u32, value: u16) {
    let can_hold = (word.len() == 1 || word.iter().all(|&letter| letter.into() < NARROW))
        && [0, held(hash)].contains(&(*cell & HELD));
    *cell = match (can_hold, value) {
        (true, SURE) => *cell | held(hash),
        (true, _) => *cell & !HELD | picked(hash),
        (false, _) => *cell | picked(hash),
    };
}

/// For sixteen places, a bit for each that surely begins a word of value [`SURE`], and one for each
/// other that may begin a word. `letters` has the bits of a pair together.
#[inline(always)]
pub fn find<S: Simd>(cells: u32x16<S>, hashes: u32x16<S>, letters: u32x16<S>) -> (u64, u64) {
    let is_held = (cells & HELD).simd_eq(hashes & HASH | IS_HELD);
    let sure = (is_held & letters.simd_lt(NARROW)).to_bitmask();
    let likely = (cells << (hashes >> PICK_SHIFT & 7)).simd_ge(1 << 31).to_bitmask();
    (sure, likely & !sure)
}
