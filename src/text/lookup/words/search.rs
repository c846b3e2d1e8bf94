//! Finding every word in a stretch of text.

use fearless_simd::prelude::*;

use super::Words;
use super::filter::{Cells, Pairs, Verdict};
use super::prefix::{LANES, Letter, Prefix, SHORT, short_hash};
use crate::simd::list_bits;
use crate::text::bits::{WORD, set_bits};

/// The most places that one search covers.
pub const MAX_PLACES: usize = 288;

/// Some letters of a text that the filter takes for a word.
#[derive(Clone, Copy, Default)]
pub struct Lead {
    hash: u64,
    pub start: u16,
    pub len: u16,
}

/// A bit for each place that begins a word of one letter whose value is [`SURE`](super::SURE), and
/// one for each that begins such a word of two. Any other word is a lead.
type Sure = [[u64; MAX_PLACES.div_ceil(WORD).next_power_of_two()]; 2];

/// Working space for a search, and what it found.
pub struct Search {
    places: usize,
    /// How many vectors of `pairs` are in use. A word at one of the last places may reach one more.
    hashed: usize,
    pairs: [Pairs; MAX_PLACES / LANES + 1],
    /// For each likely short word, its number among all that could be: by vector, length and lane.
    hits: [u16; MAX_PLACES * SHORT + WORD],
    leads: Vec<Lead>,
    sure: Sure,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            places: 0,
            hashed: 0,
            pairs: [Pairs::default(); _],
            hits: [0; _],
            leads: Vec::new(),
            sure: [[0; _]; _],
        }
    }
}

impl Search {
    pub fn sure(&self) -> &Sure {
        &self.sure
    }

    /// The hashes of the pairs at eight places, from a multiple of eight on.
    #[inline(always)]
    pub fn pair_hashes(&self, place: usize) -> &[u32; 8] {
        &self.pairs[place / LANES].hashes.as_chunks().0[place % LANES / 8]
    }

    pub fn leads(&self) -> &[Lead] {
        &self.leads
    }
}

impl<L: Letter, const PARTS: usize> Words<L, PARTS> {
    /// Begins a search at the first `places` of `len` letters. The slice goes on for a whole vector
    /// after the one with the last letter. What the last search found stays until this one finishes.
    #[inline(always)]
    pub fn begin_search<S: Simd>(
        &self,
        simd: S,
        letters: &[L],
        [places, len]: [usize; 2],
        search: &mut Search,
    ) {
        (search.places, search.hashed) = (places, len.min(places + SHORT).div_ceil(LANES));
        let vectors = letters.as_chunks().0[..=search.hashed].array_windows();
        for (pairs, [here, next]) in search.pairs.iter_mut().zip(vectors) {
            self.filter.hash(L::sixteen(simd, here), L::sixteen(simd, next), pairs);
        }
    }

    /// Sends for what a search that has begun reads next.
    #[inline(always)]
    pub fn prefetch_search(&self, search: &Search) {
        for pairs in &search.pairs[..search.hashed] {
            self.filter.prefetch_sixteen(pairs);
        }
    }

    /// The same for one place, at any time, given the hash of the pair there.
    #[inline(always)]
    pub fn prefetch_place(&self, pair: u32) {
        self.filter.prefetch(pair);
    }

    /// Lists what may be words, and sends for their values.
    #[inline(always)]
    pub fn finish_search<S: Simd>(&self, simd: S, letters: &[L], search: &mut Search) {
        let count = self.sift(simd, letters, search);
        let Search { hits, leads, .. } = search;
        let (table, listed) = (self.table.reader(), leads.len());
        leads.reserve(count);
        for (slot, &hit) in leads.spare_capacity_mut().iter_mut().zip(&hits[..count]) {
            table.prefetch(slot.write(short_lead(letters, hit.into())).hash);
        }
        // SAFETY: the loop has written that many items after the last.
        unsafe { leads.set_len(listed + count) };
    }

    /// Asks the filter about every place, and counts the hits.
    #[inline(always)]
    fn sift<S: Simd>(&self, simd: S, letters: &[L], search: &mut Search) -> usize {
        const EACH_LENGTH: u64 = 0x0001_0001_0001_0001;
        let &mut Search { places, hashed, ref pairs, ref mut hits, ref mut leads, ref mut sure } =
            search;
        leads.clear();
        let (vectors, after) = pairs.split_at(places.div_ceil(LANES));
        let mut next = Cells::empty(simd);
        if hashed > vectors.len() {
            self.filter.ask(simd, &after[0], &mut next);
        }
        let mut in_range = (0xFFFF >> (places.wrapping_neg() % LANES)) * EACH_LENGTH;
        let (mut count, mut singles, mut doubles) = (0, 0, 0);
        // From the end back, since a word's bits are in the cells after its first.
        for (index, pairs) in vectors.iter().enumerate().rev() {
            let Verdict { sure: [single, double], short, long } =
                self.filter.ask(simd, pairs, &mut next);
            let first = index * LANES;
            if PARTS == 2 {
                (singles, doubles) = (singles << LANES | single, doubles << LANES | double);
                let word = first / WORD % sure[0].len();
                (sure[0][word], sure[1][word]) = (singles, doubles);
            }
            let room = hits[count..].first_chunk_mut().expect("there is room for every hit");
            count += list_bits(simd, short & in_range, (first * SHORT) as u16, room);
            if long != 0 {
                self.follow(letters, first, long & in_range, leads);
            }
            in_range = u64::MAX;
        }
        count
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
                if self.filter.may_hold(next) {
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
    pub fn confirm(&self, lead: Lead) -> u16 {
        self.table.get(lead.hash) as u16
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
                    (0..places + 3 * LANES).map(|_| random.random_range(1..5)).collect();
                let spans = (0..places).flat_map(|start| (1..9).map(move |len| (start, len)));
                let expected: Vec<_> = spans
                    .clone()
                    .filter(|&(start, len)| listed.contains(&text[start..start + len]))
                    .collect();
                at_every_level(|| {
                    let (mut search, mut found) = (Search::default(), Vec::new());
                    dispatch!(simd => {
                        words.begin_search(simd, &text, [places, places + 8], &mut search);
                        words.finish_search(simd, &text, &mut search);
                    });
                    let is_sure = |&(start, len): &(usize, usize)| {
                        len <= 2 && search.sure()[len - 1][start / WORD] >> (start % WORD) & 1 != 0
                    };
                    found.extend(spans.clone().filter(is_sure));
                    for &lead in search.leads() {
                        if words.confirm(lead) != 0 {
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
