//! Finding every word in a stretch of text.

use fearless_simd::prelude::*;
use fearless_simd::{u16x16, u32x16};

use super::prefix::{BEGINS_WORD, HEAD, IS_WORD, Prefix, SHORT, claimed, lengthen};
use super::{Words, cell_shift};
use crate::text::bits::{lowest, set_bits};

/// The most places that one search covers.
pub const MAX_PLACES: usize = 288;
/// How many letters must follow the last place of a search.
pub const LOOK_AHEAD: usize = LANES + SHORT;
const LANES: usize = 16;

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

/// Some letters of a text that the filter takes for a word.
#[derive(Clone, Copy, Default)]
pub struct Lead {
    hash: u64,
    pub start: u16,
    pub len: u16,
}

type Cells = [[[u32; LANES]; MAX_PLACES / LANES]; HEAD];

/// Working space for a search, and what it found.
#[repr(C, align(64))]
pub struct Search {
    /// For each length and place, the number of its cell and then the cell.
    cells: Cells,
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

impl<L: Letter> Words<L> {
    /// Lists what may be words at the first `places` letters, and sends for their values.
    #[inline(always)]
    pub fn search<S: Simd>(&self, simd: S, letters: &[L], places: usize, search: &mut Search) {
        let Search { cells, hits, leads } = search;
        self.read_cells(simd, letters, places, cells);
        leads.clear();
        let mut count = 0;
        for index in 0..places.div_ceil(LANES) {
            let first = index * LANES;
            let (short, long) = self.sift(simd, &letters[first..][..LOOK_AHEAD], cells, index);
            let in_range = lowest((places - first).min(LANES));
            count += list_bits(
                short & (in_range * 0x0001_0001_0001_0001),
                first * SHORT,
                &mut hits[count..],
            );
            for lane in set_bits(long & in_range) {
                self.follow(letters, first + lane, leads);
            }
        }
        let table = self.table.reader();
        for &hit in &hits[..count] {
            let lead = short_lead(letters, hit.into());
            table.prefetch(lead.hash);
            leads.push(lead);
        }
    }

    #[inline(always)]
    fn read_cells<S: Simd>(&self, simd: S, letters: &[L], places: usize, cells: &mut Cells) {
        let (filter, shortest) = (&self.filter[..], self.shortest.min(HEAD));
        for index in 0..places.div_ceil(LANES) {
            let ahead = &letters[index * LANES..][..LOOK_AHEAD];
            let mut hashes = u32x16::splat(simd, Prefix::EMPTY.for_filter);
            for (len, cells) in (1..).zip(&mut *cells) {
                hashes = lengthen(hashes, L::sixteen(simd, &ahead[len - 1..]));
                if len >= shortest {
                    (hashes >> cell_shift(filter)).store_slice(&mut cells[index]);
                }
            }
        }
        for cells in &mut cells[shortest - 1..] {
            let eights = cells.as_flattened_mut().as_chunks_mut::<8>().0;
            for eight in &mut eights[..places.div_ceil(8)] {
                // Unchecked, this would become a gather instruction, which many processors run slowly.
                eight.iter_mut().for_each(|cell| *cell = filter[*cell as usize]);
            }
        }
    }

    /// For the places of one vector: a bit for each likely short word, by length and lane, and one for
    /// each lane where a longer word may begin.
    #[inline(always)]
    fn sift<S: Simd>(&self, simd: S, ahead: &[L], cells: &Cells, index: usize) -> (u64, u64) {
        let (mut hashes, mut short) = (u32x16::splat(simd, Prefix::EMPTY.for_filter), 0);
        for len in 1..=SHORT {
            hashes = lengthen(hashes, L::sixteen(simd, &ahead[len - 1..]));
            if len >= self.shortest.min(HEAD) {
                let cells = u32x16::load_array_ref(simd, &cells[len.min(HEAD) - 1][index]);
                short |= claimed(cells, hashes, IS_WORD) << (LANES * (len - 1));
            }
        }
        hashes = lengthen(hashes, L::sixteen(simd, &ahead[SHORT..]));
        (short, claimed(u32x16::load_array_ref(simd, &cells[HEAD - 1][index]), hashes, BEGINS_WORD))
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

/// Writes `base` plus the position of each set bit, and tells how many there are.
#[inline(always)]
fn list_bits(mut bits: u64, base: usize, list: &mut [u16]) -> usize {
    let (count, mut written) = (bits.count_ones() as usize, 0);
    loop {
        for slot in &mut list[written..written + HITS_AT_ONCE] {
            *slot = base as u16 + bits.trailing_zeros() as u16;
            bits &= bits.wrapping_sub(1);
        }
        written += HITS_AT_ONCE;
        if bits == 0 {
            return count;
        }
    }
}

/// Hashing every length and picking one takes no branch.
#[inline(always)]
fn short_lead<L: Letter>(letters: &[L], hit: usize) -> Lead {
    let (start, last) = (hit / (LANES * SHORT) * LANES + hit % LANES, hit / LANES % SHORT);
    let (mut prefix, mut hashes) = (Prefix::EMPTY, [0; SHORT]);
    for (hash, &letter) in hashes.iter_mut().zip(&letters[start..][..SHORT]) {
        prefix = prefix.then(letter);
        *hash = prefix.for_table;
    }
    Lead { hash: hashes[last], start: start as u16, len: last as u16 + 1 }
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
