//! Finding the user's forced words in a text.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::gaps::Forced;
use super::phrases::{Mark, Phrases};
use super::unicode::{match_key, quick_match_keys};
use super::units::Units;
use crate::simd::{dispatch, load_partial};
use crate::text::bits::{WORD, every_other, lowest, set_bits, word_from};
use crate::text::lookup::words::{LANES, SURE, Search};
use crate::text::padded::Padded;

const _: () = assert!(Mark::Forced as u16 == SURE);

/// How many code points are searched together.
const CHUNK: usize = 256;
/// Past its end a text reads as line breaks, which no word holds.
const PADDING: u32 = '\n' as u32;

/// Working space.
pub struct Matcher {
    keys: Padded<u32>,
    search: Search,
    /// A bit for each place of a chunk where a lead is a word, and the length of the longest there.
    confirmed: [u64; CHUNK / WORD],
    lengths: [u16; CHUNK],
    found: Padded<Forced>,
}

impl Default for Matcher {
    fn default() -> Self {
        let (keys, search, found) = Default::default();
        Self { keys, search, lengths: [0; _], confirmed: [0; _], found }
    }
}

impl Matcher {
    /// Calls `scan` to fill `units`, and finds the forced words that begin and end between them: the
    /// leftmost first, then the longest.
    #[inline(never)]
    pub fn find(
        &mut self,
        phrases: &Phrases,
        text: &[u32],
        units: &mut Units,
        scan: impl FnOnce(&mut Units),
    ) -> &[Forced] {
        dispatch!(simd => {
            self.read(simd, text);
            self.found.resize(text.len().div_ceil(WORD));
            // The filter and the table are seldom in the cache, so each arrives behind other work.
            self.begin_chunk(simd, phrases, 0);
            scan(units);
            let mut chooser = Chooser::default();
            for first in (0..text.len()).step_by(CHUNK) {
                phrases.words.finish_search(simd, &self.keys.padded()[first..], &mut self.search);
                if first + CHUNK < text.len() {
                    self.begin_chunk(simd, phrases, first + CHUNK);
                }
                // A word is no longer than a chunk.
                let inner = units.inner.padded()[first / WORD..].first_chunk().expect("it is padded");
                self.confirm(phrases, inner);
                let lengths = self.lengths.as_chunks().0;
                for (index, found) in (0..CHUNK / WORD).zip(&mut self.found[first / WORD..]) {
                    let [singles, pairs] = self.search.sure().map(|bits| bits[index]);
                    let fit = |len| !(inner[index] | word_from(&inner[index..], |&bits| bits, len));
                    let sure = [singles & fit(1), pairs & fit(2)];
                    *found = chooser.choose(sure, self.confirmed[index], &lengths[index]);
                }
            }
        });
        &self.found
    }

    #[inline(always)]
    fn begin_chunk<S: Simd>(&mut self, simd: S, phrases: &Phrases, first: usize) {
        let (keys, len) = (&self.keys.padded()[first..], self.keys.len() - first);
        phrases.words.begin_search(simd, keys, [len.min(CHUNK), len], &mut self.search);
        phrases.words.prefetch_search(&self.search);
    }

    /// Fills `keys`, up to the end of the vector after the text's last.
    #[inline(always)]
    fn read<S: Simd>(&mut self, simd: S, text: &[u32]) {
        let (vectors, _) = self.keys.resize(text.len()).as_chunks_mut::<LANES>();
        let (lanes, padding) =
            (u32x16::from_fn(simd, |lane| lane as u32), u32x16::splat(simd, PADDING));
        let (mut rest, mut index) = (text, 0);
        while !rest.is_empty() {
            let len = rest.len().min(LANES);
            let codes = load_partial(simd, rest).bitcast();
            let (keys, wrong) = quick_match_keys(lanes.simd_lt(len as u32).select(codes, padding));
            keys.store_array(&mut vectors[index]);
            for lane in set_bits(wrong) {
                vectors[index][lane] = match_key(rest[lane]);
            }
            (rest, index) = (&rest[len..], index + 1);
        }
        padding.store_array(&mut vectors[index]);
    }

    /// Finds which leads of the chunk last searched are forced words between units.
    #[inline(always)]
    fn confirm(&mut self, phrases: &Phrases, inner: &[u64; 2 * CHUNK / WORD]) {
        let is_inner = |at: usize| inner[at / WORD % inner.len()] >> (at % WORD) & 1 != 0;
        self.confirmed = [0; _];
        for &lead in self.search.leads() {
            let (start, len) = (usize::from(lead.start) % CHUNK, lead.len);
            let is_match = (phrases.words.confirm(lead) == Mark::Forced as u16)
                & !is_inner(start)
                & !is_inner(start + usize::from(len));
            let (bits, longest) = (&mut self.confirmed[start / WORD], &mut self.lengths[start]);
            *longest =
                (*longest * (*bits >> (start % WORD) & 1) as u16).max(len * u16::from(is_match));
            *bits |= u64::from(is_match) << (start % WORD);
        }
    }
}

/// Takes words from left to right, 64 places at a time, leaving out those that overlap the one before.
#[derive(Default)]
struct Chooser {
    /// How many of the next places the last word taken still covers.
    reach: usize,
    /// One if a word covers the last place so far.
    is_covered: u64,
}

impl Chooser {
    /// There are words of one letter, of two, and of the given lengths at `others`.
    #[inline(always)]
    fn choose(&mut self, [singles, pairs]: [u64; 2], others: u64, lengths: &[u16; WORD]) -> Forced {
        // A word of one letter is in no other's way.
        let (mut joined, mut covered) = (lowest(self.reach), singles);
        let mut starts = (pairs | others) & !joined;
        let mut taken = every_other(starts);
        while taken & others != 0 {
            // All the pairs up to the next other word, and then that.
            let other = (taken & others).trailing_zeros() as usize;
            taken &= lowest(other);
            self.reach = other + usize::from(lengths[other]).max(2 * (pairs >> other & 1) as usize);
            joined |= taken << 1 | lowest(self.reach) & u64::MAX << other << 1;
            covered |= taken | 1 << other;
            starts &= !lowest(self.reach);
            taken = every_other(starts);
        }
        joined |= taken << 1;
        covered |= taken | joined;
        self.reach = self.reach.saturating_sub(WORD) | (taken >> (WORD - 1)) as usize;
        let cut = covered | covered << 1 | self.is_covered;
        self.is_covered = covered >> (WORD - 1);
        Forced { cut, joined }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use rand::RngExt;
    use rand::seq::IndexedRandom;

    use super::super::gaps::{Gap, Gaps};
    use super::super::unicode::codes;
    use super::*;
    use crate::random::generator;
    use crate::simd::at_every_level;
    use crate::text::model::alphabet::Alphabet;

    fn naive(marks: &HashMap<Vec<u32>, Mark>, text: &[u32], units: &Units) -> Vec<Gap> {
        let keys: Vec<u32> = text.iter().map(|&code| match_key(code)).collect();
        let (len, starts) = (units.len(), &units.starts);
        let alone = |unit: usize| unit >= len || units.classes[unit].stands_alone();
        let mut gaps: Vec<Gap> = (0..=len)
            .map(|gap| match () {
                () if units.is_inner(gap) => Gap::Join,
                () if alone(gap) || alone(gap.wrapping_sub(1)) => Gap::Cut,
                () => Gap::Free,
            })
            .collect();
        let longest = marks.keys().map(Vec::len).max().unwrap_or(0);
        let mut start = 0;
        while start < len {
            let is_word = |&end: &usize| {
                let mark = marks.get(&keys[starts[start]..starts[end]]);
                mark == Some(&Mark::Forced) && !units.is_inner(start) && !units.is_inner(end)
            };
            let end = (start + 1..=len.min(start + longest)).rev().find(is_word);
            if let Some(end) = end {
                gaps[start..end].fill(Gap::Join);
                (gaps[start], gaps[end]) = (Gap::Cut, Gap::Cut);
            }
            start = end.unwrap_or(start + 1);
        }
        gaps
    }

    #[test]
    fn agrees_with_trying_every_word() {
        let random = &mut generator(0, 0);
        // Before a letter, the last two give the hashes of pairs of narrow letters.
        let pool = codes("一丁七万丈三上下不与aAｂÉé1 。，\u{301}\u{14E00}\u{24E00}");
        for trial in 0..240 {
            let letters = &pool[..[2, 5, pool.len()][trial % 3]];
            let len = [trial, 64, 256, 257, 700][trial % 5];
            let text: Vec<u32> = (0..len).map(|_| *letters.choose(random).unwrap()).collect();
            let (mut phrases, mut marks) = (Phrases::default(), HashMap::<Vec<u32>, _>::new());
            for _ in 0..[3, 30, 400, 12][trial % 4] * usize::from(len > 0) {
                let most = *[2, 2, 2, 2, 3, 4, 6, 70, 256].choose(random).unwrap();
                let size = random.random_range(1 + trial % 7 / 2 % 2..=most).min(len);
                let word = &text[random.random_range(0..=len - size)..][..size];
                let mark = *[Mark::Forced, Mark::Forced, Mark::Removed, Mark::None]
                    .choose(random)
                    .unwrap();
                phrases.set(word, mark);
                marks.insert(word.iter().map(|&code| match_key(code)).collect(), mark);
            }
            assert!(marks.iter().all(|(word, &mark)| phrases.get(word) == mark));
            let alphabet = Alphabet::new((trial % 11 > 2).then_some(&[]));
            let (mut units, mut matcher, mut gaps) = <(Units, Matcher, Gaps)>::default();
            units.scan(&alphabet, &text);
            let expected = naive(&marks, &text, &units);
            at_every_level(|| {
                let forced = matcher.find(&phrases, &text, &mut units, |_| {});
                dispatch!(simd => gaps.read(simd, &units));
                dispatch!(simd => gaps.force(simd, forced, &units));
                let found: Vec<Gap> = (0..=units.len()).map(|gap| gaps.get(gap)).collect();
                assert_eq!(found, expected, "trial {trial}");
            });
        }
    }
}
