//! Sets of positions in a text, as the bits of words.

pub const WORD: usize = u64::BITS as usize;

/// The positions of the set bits, from the lowest.
#[inline(always)]
pub fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

/// A word whose lowest `count` bits are set, or all of them if it has fewer.
#[inline(always)]
pub fn lowest(count: usize) -> u64 {
    if count < WORD { (1 << count) - 1 } else { u64::MAX }
}

/// The first set bit at or after `from`.
#[inline(always)]
pub fn next_set(words: &[u64], from: usize) -> Option<usize> {
    let mut index = from / WORD;
    let mut bits = words.get(index)? & u64::MAX << (from % WORD);
    while bits == 0 {
        index += 1;
        bits = *words.get(index)?;
    }
    Some(index * WORD + bits.trailing_zeros() as usize)
}

/// The last set bit at or before `from`.
#[inline(always)]
pub fn previous_set(words: &[u64], from: usize) -> Option<usize> {
    let mut index = from / WORD;
    let mut bits = words[index] & u64::MAX >> (WORD - 1 - from % WORD);
    while bits == 0 {
        index = index.checked_sub(1)?;
        bits = words[index];
    }
    Some(index * WORD + bits.ilog2() as usize)
}

/// Adds `len` bits of `source` from `from` on to those of `target` from `to` on. Each needs a word
/// to spare after the last bit.
#[inline(always)]
pub fn add_bits(source: &[u64], from: usize, len: usize, target: &mut [u64], to: usize) {
    for index in 0..len.div_ceil(WORD) {
        let pair = &source[from / WORD + index..][..2];
        let pair = u128::from(pair[1]) << WORD | u128::from(pair[0]);
        let bits = (pair >> (from % WORD)) as u64 & lowest(len - index * WORD);
        let (moved, pair) =
            (u128::from(bits) << (to % WORD), &mut target[to / WORD + index..][..2]);
        pair[0] |= moved as u64;
        pair[1] |= (moved >> WORD) as u64;
    }
}
