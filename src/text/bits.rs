//! Sets of positions in a text, as the bits of words.

use std::ops::Range;

pub const WORD: usize = u64::BITS as usize;

/// The positions of the set bits, from the lowest.
#[inline(always)]
pub fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = bits.lowest_one()? as usize;
        bits &= bits - 1;
        Some(lowest)
    })
}

/// A word whose lowest `count` bits are set, or all of them if it has fewer.
#[inline(always)]
pub fn lowest(count: usize) -> u64 {
    if count < WORD { (1 << count) - 1 } else { u64::MAX }
}

/// The first set bit at or after `from`, among the `bits` of each item.
#[inline(always)]
pub fn next_set<T>(items: &[T], bits: impl Fn(&T) -> u64, from: usize) -> Option<usize> {
    let mut index = from / WORD;
    let mut found = bits(items.get(index)?) & u64::MAX << (from % WORD);
    while found == 0 {
        index += 1;
        found = bits(items.get(index)?);
    }
    Some(index * WORD + found.trailing_zeros() as usize)
}

/// The last set bit at or before `from`, among the `bits` of each item.
#[inline(always)]
pub fn previous_set<T>(items: &[T], bits: impl Fn(&T) -> u64, from: usize) -> Option<usize> {
    let mut index = from / WORD;
    let mut found = bits(&items[index]) & u64::MAX >> (WORD - 1 - from % WORD);
    while found == 0 {
        index = index.checked_sub(1)?;
        found = bits(&items[index]);
    }
    Some(index * WORD + found.ilog2() as usize)
}

/// A word's worth of `bits` from `from` on. It needs an item to spare after the one that has `from`.
#[inline(always)]
pub fn word_from<T>(items: &[T], bits: impl Fn(&T) -> u64, from: usize) -> u64 {
    let (high, low) = (bits(&items[from / WORD + 1]), bits(&items[from / WORD]));
    ((u128::from(high) << WORD | u128::from(low)) >> (from % WORD)) as u64
}

#[inline(always)]
pub fn set_range(words: &mut [u64], Range { mut start, end }: Range<usize>) {
    while start < end {
        words[start / WORD] |= lowest(end - start) << (start % WORD);
        start = (start / WORD + 1) * WORD;
    }
}

/// The first, third, fifth bit and so on of each run of set bits.
#[inline(always)]
pub fn every_other(bits: u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    // Adding a run's first bit clears the run.
    let from_odd = bits & bits.wrapping_add(bits & !(bits << 1) & EVEN);
    bits & (EVEN ^ from_odd)
}
