//! Hash tables built for text that is looked up at every position.
//!
//! Cache misses set the pace, so no look-up depends on another, and each has a prefetch.

pub mod table;
pub mod words;

/// The positions of the set bits, from the lowest.
#[inline(always)]
pub fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}
