//! A map from words to small numbers that can find every word in a text at once.
//!
//! A word is found by a hash of all its letters, after a small filter has cleared most places.

use fearless_simd::prelude::*;
use fearless_simd::{u16x16, u32x16};

use super::table::Table;
use crate::text::bits::set_bits;

/// How many bits a word's value has. Two words are taken to be equal if the other 50 bits of their
/// hashes are.
pub const VALUE_BITS: u32 = 14;
/// The most places that one search covers.
pub const MAX_PLACES: usize = 288;
/// How many letters must follow the last place of a search.
pub const LOOK_AHEAD: usize = LANES + SHORT;
const LANES: usize = 16;
/// Words of up to this many letters are sought in vectors, and longer ones a letter at a time.
const SHORT: usize = 4;
/// Short words that begin with the same this many letters share a cell of the filter. With fewer,
/// the cells of common beginnings would have every bit set.
const HEAD: usize = 3;
/// With fewer, a few words would make too many places look likely.
const FEWEST_CELLS: usize = 256;

/// What the filter can say of some letters, as the multiplier that picks three bits of a cell to say
/// it. A clear bit is certain, and a set one is likely.
const IS_WORD: u32 = 0x85EB_CA6B;
const BEGINS_WORD: u32 = 0xC2B2_AE35;
const BIT_SHIFTS: [u32; 3] = [27, 22, 17];
const FILTER_MULTIPLIER: u32 = 0x9E37_79B1;

pub trait Letter: Copy + Into<u32> {
    fn sixteen<S: Simd>(simd: S, letters: &[Self]) -> u32x16<S>;
}

impl Letter for u16 {
    #[inline(always)]
    fn sixteen<S: Simd>(simd: S, letters: &[Self]) -> u32x16<S> {
        let (low, high) = u16x16::from_slice(simd, &letters[..LANES]).widen();
        low.combine(high)
    }
}

impl Letter for u32 {
    #[inline(always)]
    fn sixteen<S: Simd>(simd: S, letters: &[Self]) -> u32x16<S> {
        u32x16::from_slice(simd, &letters[..LANES])
    }
}

/// The hashes of the first letters of a word.
#[derive(Clone, Copy)]
struct Prefix {
    len: usize,
    for_table: u64,
    for_filter: u32,
    /// Picks the cell that tells of these letters.
    for_cell: u32,
}

impl Prefix {
    const EMPTY: Self = Self { len: 0, for_table: 1, for_filter: 1, for_cell: 0 };

    #[inline(always)]
    fn then(self, letter: impl Into<u32>) -> Self {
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
    fn bits(self, claim: u32) -> u32 {
        let mixed = self.for_filter.wrapping_mul(claim);
        BIT_SHIFTS.iter().fold(0, |bits, shift| bits | 1 << (mixed >> shift & 31))
    }
}

/// [`Prefix::then`] for the filter's hashes of sixteen places.
#[inline(always)]
fn lengthen<S: Simd>(hashes: u32x16<S>, letters: u32x16<S>) -> u32x16<S> {
    ((hashes << 15 | hashes >> 17) ^ letters) * FILTER_MULTIPLIER
}

/// A bit for each of sixteen cells that has its hash's [`Prefix::bits`].
#[inline(always)]
fn claimed<S: Simd>(cells: u32x16<S>, hashes: u32x16<S>, claim: u32) -> u64 {
    let (mixed, [first, second, third]) = (hashes * claim, BIT_SHIFTS);
    let all = cells >> (mixed >> first) & cells >> (mixed >> second & 31);
    (all & cells >> (mixed >> third & 31) & 1).simd_ne(0).to_bitmask()
}

/// Some letters of a text that the filter takes for a word.
#[derive(Clone, Copy, Default)]
pub struct Lead {
    hash: u64,
    pub start: u16,
    pub len: u16,
}

/// Working space for a search, and what it found.
#[repr(C, align(64))]
pub struct Search {
    /// For each length and place, the number of its cell and then the cell.
    cells: [[[u32; LANES]; MAX_PLACES / LANES]; HEAD],
    /// For each likely short word, its number among all that could be: by vector, length and lane.
    hits: [u16; MAX_PLACES * SHORT + HITS_AT_ONCE],
    leads: Vec<Lead>,
}

/// A vector seldom has more hits, so listing this many takes no branch that is hard to predict.
const HITS_AT_ONCE: usize = 6;

impl Default for Search {
    fn default() -> Self {
        Self { cells: [[[0; _]; _]; _], hits: [0; _], leads: Vec::new() }
    }
}

impl Search {
    pub fn leads(&self) -> &[Lead] {
        &self.leads
    }
}

#[derive(Clone)]
pub struct Words<L> {
    table: Table<VALUE_BITS>,
    /// A Bloom filter of the words and their prefixes. Its length is a power of two.
    filter: Vec<u32>,
    /// The words end to end, by length. No search reads them.
    spellings: Vec<Vec<L>>,
    /// How many claims the filter holds. It has a cell for each.
    claims: usize,
    shortest: usize,
}

impl<L: Letter> Words<L> {
    pub fn with_capacity(words: usize) -> Self {
        let filter = vec![0; words.clamp(FEWEST_CELLS, 1 << 30).next_power_of_two()];
        let table = Table::with_capacity(words);
        Self { table, filter, spellings: Vec::new(), claims: 0, shortest: HEAD }
    }

    #[inline(always)]
    fn says(&self, cell: Prefix, claim: u32, letters: Prefix) -> bool {
        letters.bits(claim) & !self.filter[(cell.for_cell >> cell_shift(&self.filter)) as usize]
            == 0
    }

    /// A prefix with one more letter, unless no word begins so.
    #[inline(always)]
    fn go_on(&self, prefix: Prefix, letter: L) -> Option<Prefix> {
        let next = prefix.then(letter);
        let may_go_on = next.len <= SHORT || self.says(prefix, BEGINS_WORD, next);
        (may_go_on && next.len <= self.spellings.len()).then_some(next)
    }

    #[inline]
    fn value_of(&self, word: Prefix) -> u16 {
        let is_likely = word.len >= self.shortest && self.says(word, IS_WORD, word);
        if is_likely { self.table.get(word.for_table) as u16 } else { 0 }
    }

    /// The values of ever longer prefixes of `letters`, for as long as some word may go on so.
    #[inline]
    pub fn prefixes(&self, letters: impl Iterator<Item = L>) -> impl Iterator<Item = u16> {
        letters.scan(Prefix::EMPTY, |prefix, letter| {
            *prefix = self.go_on(*prefix, letter)?;
            Some(self.value_of(*prefix))
        })
    }

    /// A word's value, which is zero unless it has been set.
    #[inline]
    pub fn get(&self, letters: impl Iterator<Item = L>) -> u16 {
        self.value_of(letters.fold(Prefix::EMPTY, Prefix::then))
    }

    #[inline]
    pub fn set(&mut self, word: &[L], value: u16) {
        let hash = Self::mark(&mut self.filter, word);
        if self.table.set(hash, u64::MAX, value.into()) {
            if self.spellings.len() < word.len() {
                self.spellings.resize(word.len(), Vec::new());
            }
            self.spellings[word.len() - 1].extend_from_slice(word);
            self.shortest = self.shortest.min(word.len());
            self.claims += 1 + word.len().saturating_sub(SHORT);
            if self.claims > self.filter.len() {
                self.widen_filter();
            }
        }
    }

    /// Enters a word and its prefixes in a filter, and returns its hash for the table.
    #[inline]
    fn mark(filter: &mut [u32], word: &[L]) -> u64 {
        let (mut prefix, shift) = (Prefix::EMPTY, cell_shift(filter));
        for &letter in word {
            let cell = (prefix.for_cell >> shift) as usize;
            prefix = prefix.then(letter);
            if prefix.len > SHORT {
                filter[cell] |= prefix.bits(BEGINS_WORD);
            }
        }
        filter[(prefix.for_cell >> shift) as usize] |= prefix.bits(IS_WORD);
        prefix.for_table
    }

    #[cold]
    fn widen_filter(&mut self) {
        let mut filter = vec![0; self.claims.next_power_of_two()];
        for (word, _) in self.iter() {
            Self::mark(&mut filter, word);
        }
        self.filter = filter;
    }

    /// Every word that was ever set, and its value.
    pub fn iter(&self) -> impl Iterator<Item = (&[L], u16)> {
        let words = (1..).zip(&self.spellings).flat_map(|(len, letters)| letters.chunks(len));
        words.map(|word| (word, self.get(word.iter().copied())))
    }

    /// Lists what may be words at the first `places` letters, and sends for their values.
    #[inline(always)]
    pub fn search<S: Simd>(&self, simd: S, letters: &[L], places: usize, search: &mut Search) {
        let Search { cells, hits, leads } = search;
        let (vectors, shift) = (places.div_ceil(LANES), cell_shift(&self.filter));
        let empty = u32x16::splat(simd, Prefix::EMPTY.for_filter);
        for index in 0..vectors {
            let (ahead, mut hashes) = (&letters[index * LANES..][..LOOK_AHEAD], empty);
            for (len, cells) in (1..).zip(&mut *cells) {
                hashes = lengthen(hashes, L::sixteen(simd, &ahead[len - 1..]));
                if len >= self.shortest.min(HEAD) {
                    (hashes >> shift).store_slice(&mut cells[index]);
                }
            }
        }
        let filter = &self.filter[..];
        for cells in &mut cells[self.shortest.min(HEAD) - 1..] {
            for eight in &mut cells.as_flattened_mut().as_chunks_mut::<8>().0[..places.div_ceil(8)]
            {
                // Unchecked, this would become a gather instruction, which is slow on many processors.
                eight.iter_mut().for_each(|cell| *cell = filter[*cell as usize]);
            }
        }
        leads.clear();
        let mut count = 0;
        for index in 0..vectors {
            let first = index * LANES;
            let (ahead, mut hashes, mut bits) = (&letters[first..][..LOOK_AHEAD], empty, 0);
            for len in 1..=SHORT {
                hashes = lengthen(hashes, L::sixteen(simd, &ahead[len - 1..]));
                if len >= self.shortest.min(HEAD) {
                    let cells = u32x16::load_array_ref(simd, &cells[len.min(HEAD) - 1][index]);
                    bits |= claimed(cells, hashes, IS_WORD) << (LANES * (len - 1));
                }
            }
            let in_range = u64::MAX >> (64 - (places - first).min(LANES));
            bits &= in_range * 0x0001_0001_0001_0001;
            loop {
                let found = (bits.count_ones() as usize).min(HITS_AT_ONCE);
                for hit in &mut hits[count..count + HITS_AT_ONCE] {
                    *hit = (first * SHORT) as u16 + bits.trailing_zeros() as u16;
                    bits &= bits.wrapping_sub(1);
                }
                count += found;
                if bits == 0 {
                    break;
                }
            }
            hashes = lengthen(hashes, L::sixteen(simd, &ahead[SHORT..]));
            let cells = u32x16::load_array_ref(simd, &cells[HEAD - 1][index]);
            for lane in set_bits(claimed(cells, hashes, BEGINS_WORD) & in_range) {
                self.follow(letters, first + lane, leads);
            }
        }
        let table = self.table.reader();
        for &hit in &hits[..count] {
            let hit = usize::from(hit);
            let (start, last) = (hit / (LANES * SHORT) * LANES + hit % LANES, hit / LANES % SHORT);
            let (mut prefix, mut hashes) = (Prefix::EMPTY, [0; SHORT]);
            for (hash, &letter) in hashes.iter_mut().zip(&letters[start..][..SHORT]) {
                prefix = prefix.then(letter);
                *hash = prefix.for_table;
            }
            table.prefetch(hashes[last]);
            leads.push(Lead { hash: hashes[last], start: start as u16, len: last as u16 + 1 });
        }
    }

    /// Lists the likely words of more than [`SHORT`] letters at one place.
    #[inline(never)]
    fn follow(&self, letters: &[L], start: usize, leads: &mut Vec<Lead>) {
        let (short, rest) = letters[start..].split_at(SHORT);
        let mut prefix = short.iter().copied().fold(Prefix::EMPTY, Prefix::then);
        for &letter in rest {
            let Some(next) = self.go_on(prefix, letter) else { return };
            prefix = next;
            if self.says(next, IS_WORD, next) {
                self.table.reader().prefetch(next.for_table);
                leads.push(Lead {
                    hash: next.for_table,
                    start: start as u16,
                    len: next.len as u16,
                });
            }
        }
    }

    /// The value of a lead, which is zero if it is no word.
    #[inline(always)]
    pub fn confirm<S: Simd>(&self, simd: S, lead: Lead) -> u16 {
        self.table.reader().probe(simd, lead.hash) as u16
    }
}

/// Shifting any hash for a cell right by this gives an index into the filter.
#[inline(always)]
fn cell_shift(filter: &[u32]) -> u32 {
    (filter.len() as u32).leading_zeros() + 1
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::RngExt;

    use super::*;
    use crate::random::generator;
    use crate::simd::{at_every_level, dispatch};

    #[test]
    fn a_search_finds_exactly_the_words() {
        let random = &mut generator(0, 0);
        for (shortest, count) in [(1, 40), (2, 400), (3, 4000), (5, 400)] {
            let (mut words, mut listed) = (Words::<u16>::with_capacity(0), BTreeSet::new());
            for _ in 0..count {
                let len = random.random_range(shortest..9);
                let word: Vec<u16> = (0..len).map(|_| random.random_range(1..5)).collect();
                words.set(&word, 1);
                listed.insert(word);
            }
            for places in [0, 1, 15, 16, 17, 100, MAX_PLACES] {
                let text: Vec<u16> =
                    (0..places + LOOK_AHEAD).map(|_| random.random_range(1..5)).collect();
                let spans = (0..places).flat_map(|start| (1..9).map(move |len| (start, len)));
                let expected: Vec<_> = spans
                    .filter(|&(start, len)| listed.contains(&text[start..start + len]))
                    .collect();
                at_every_level(|| {
                    let (mut search, mut found) = (Search::default(), Vec::new());
                    dispatch!(simd => words.search(simd, &text, places, &mut search));
                    for &lead in search.leads() {
                        if dispatch!(simd => words.confirm(simd, lead)) != 0 {
                            found.push((usize::from(lead.start), usize::from(lead.len)));
                        }
                    }
                    found.sort_unstable();
                    assert_eq!(found, expected);
                });
            }
        }
    }
}
