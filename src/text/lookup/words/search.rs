//! Finding every word in a stretch of text.

use fearless_simd::prelude::*;

use super::Words;
use super::prefix::{
    BEGINS_WORD, HEAD, IS_WORD, LANES, Letter, Prefix, SHORT, claimed, filter_hashes, short_hash,
};
use crate::simd::gather;
use crate::text::bits::{WORD, lowest, set_bits};

/// The most places that one search covers.
pub const MAX_PLACES: usize = 288;

/// Some letters of a text that the filter takes for a word.
#[derive(Clone, Copy, Default)]
pub struct Lead {
    hash: u64,
    pub start: u16,
    pub len: u16,
}

/// What is known of sixteen places.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Sieve {
    hashes: [[u32; LANES]; SHORT + 1],
    /// The bits of the first two letters together.
    both: [u32; LANES],
    /// A bit for each likely short word, by length and lane.
    short: u64,
    /// A bit for each lane where a longer word may begin.
    long: u64,
}

type Sure = [[u64; HEAD - 1]; MAX_PLACES.div_ceil(WORD)];

/// Working space for a search, and what it found.
pub struct Search {
    sieves: [Sieve; MAX_PLACES / LANES],
    /// For each likely short word, its number among all that could be: by vector, length and lane.
    hits: [u16; MAX_PLACES * SHORT + HITS_AT_ONCE],
    leads: Vec<Lead>,
    sure: Sure,
}

/// A vector seldom has more hits, so listing this many takes no branch that is hard to predict.
const HITS_AT_ONCE: usize = 6;

impl Default for Search {
    fn default() -> Self {
        Self { sieves: [Sieve::default(); _], hits: [0; _], leads: Vec::new(), sure: [[0; _]; _] }
    }
}

impl Search {
    /// For each 64 places, bits for those that begin a word of one letter whose value is
    /// [`SURE`](super::SURE), and for those that begin one of two. Any other word is a lead.
    pub fn sure(&self) -> &Sure {
        &self.sure
    }

    pub fn leads(&self) -> &[Lead] {
        &self.leads
    }
}

impl<L: Letter> Words<L> {
    /// Lists what may be words at the first `places` letters, and sends for their values. The letters
    /// go on for a whole vector after the one with the last place.
    #[inline(always)]
    pub fn search<S: Simd>(&self, simd: S, letters: &[L], places: usize, search: &mut Search) {
        // Each loop has a short chain of dependent steps, so that many of its rounds run at once.
        let vectors = letters.as_chunks().0[..=places.div_ceil(LANES)].windows(2);
        for (sieve, vectors) in search.sieves.iter_mut().zip(vectors) {
            let (here, next) = (L::sixteen(simd, &vectors[0]), L::sixteen(simd, &vectors[1]));
            for (hashes, slots) in filter_hashes(here, next).into_iter().zip(&mut sieve.hashes) {
                hashes.store_array(slots);
            }
            (here | here.slide::<1>(next)).store_array(&mut sieve.both);
        }
        self.sift(simd, places, search);
        self.list(letters, places, search);
    }

    /// Asks the filters about every place.
    #[inline(always)]
    fn sift<S: Simd>(&self, simd: S, places: usize, search: &mut Search) {
        let (filter, sieves) = (&self.filter[..], &mut search.sieves[..places.div_ceil(LANES)]);
        for Sieve { hashes: [.., three, four, five], short, long, .. } in &mut *sieves {
            let cells = gather(simd, filter, three);
            *short = claimed(cells, three, IS_WORD) << (2 * LANES)
                | claimed(cells, four, IS_WORD) << (3 * LANES);
            *long = claimed(cells, five, BEGINS_WORD);
        }
        search.sure = [[0; _]; _];
        if self.shortest <= 2 {
            self.sift_brief::<2, S>(simd, sieves, &mut search.sure);
        }
        if self.shortest <= 1 {
            self.sift_brief::<1, S>(simd, sieves, &mut search.sure);
        }
    }

    #[inline(always)]
    fn sift_brief<const LEN: usize, S: Simd>(
        &self,
        simd: S,
        sieves: &mut [Sieve],
        sure: &mut Sure,
    ) {
        for (first, sieve) in (0..).step_by(LANES).zip(sieves) {
            let letters = if LEN == 1 { &[0; LANES] } else { &sieve.both };
            let (is_sure, is_likely) =
                self.brief[LEN - 1].find(simd, &sieve.hashes[LEN - 1], letters);
            sieve.short |= is_likely << ((LEN - 1) * LANES);
            sure[first / WORD][LEN - 1] |= is_sure << (first % WORD);
        }
    }

    /// Makes a lead of each likely word.
    #[inline(always)]
    fn list(&self, letters: &[L], places: usize, search: &mut Search) {
        let Search { sieves, hits, leads, .. } = search;
        leads.clear();
        let (mut first, mut count) = (0, 0);
        for &Sieve { short, long, .. } in &sieves[..places.div_ceil(LANES)] {
            let in_range = lowest((places - first).min(LANES));
            let short = short & (in_range * 0x0001_0001_0001_0001);
            count += list_bits(short, first * SHORT, &mut hits[count..]);
            if long & in_range != 0 {
                self.follow(letters, first, long & in_range, leads);
            }
            first += LANES;
        }
        let (table, listed) = (self.table.reader(), leads.len());
        leads.reserve(count);
        for (slot, &hit) in leads.spare_capacity_mut().iter_mut().zip(&hits[..count]) {
            table.prefetch(slot.write(short_lead(letters, hit.into())).hash);
        }
        // SAFETY: the loop has written that many items after the last.
        unsafe { leads.set_len(listed + count) };
    }

    /// Lists the likely words of more than [`SHORT`] letters at some lanes of a vector.
    #[cold]
    #[inline(never)]
    fn follow(&self, letters: &[L], first: usize, lanes: u64, leads: &mut Vec<Lead>) {
        for start in set_bits(lanes).map(|lane| first + lane) {
            let (short, rest) = letters[start..].split_at(SHORT);
            let mut prefix = Prefix::of(short);
            for &letter in rest {
                let Some(next) = self.go_on(prefix, letter) else { break };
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

#[inline(always)]
fn short_lead<L: Letter>(letters: &[L], hit: usize) -> Lead {
    let (start, len) = (hit / (LANES * SHORT) * LANES + hit % LANES, hit / LANES % SHORT + 1);
    let hash = short_hash(&letters[start..start + SHORT], len);
    Lead { hash, start: start as u16, len: len as u16 }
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
                    (0..places + 2 * LANES).map(|_| random.random_range(1..5)).collect();
                let spans = (0..places).flat_map(|start| (1..9).map(move |len| (start, len)));
                let expected: Vec<_> = spans
                    .clone()
                    .filter(|&(start, len)| listed.contains(&text[start..start + len]))
                    .collect();
                at_every_level(|| {
                    let (mut search, mut found) = (Search::default(), Vec::new());
                    dispatch!(simd => words.search(simd, &text, places, &mut search));
                    let is_sure = |&(start, len): &(usize, usize)| {
                        len < HEAD
                            && search.sure()[start / WORD][len - 1] >> (start % WORD) & 1 != 0
                    };
                    found.extend(spans.clone().filter(is_sure));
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
