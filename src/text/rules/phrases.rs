//! The user's forced and removed words, matched on the text itself.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::unicode::{match_key, quick_match_key};
use super::units::{Gap, Units};
use crate::simd::dispatch;
use crate::text::lookup::set_bits;
use crate::text::lookup::words::{Lead, Prefix, Words};
use crate::text::pages::set_len;

/// What the user asked of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    None,
    Forced,
    Removed,
}

impl Mark {
    fn of(value: u16) -> Self {
        [Self::None, Self::Forced, Self::Removed][usize::from(value) % 3]
    }
}

/// How many code points are searched together, and how many of them share a word of bits.
const CHUNK: usize = 256;
const BITS: usize = 64;
/// Past its end a text reads as line breaks, which no word holds.
const PADDING: [u32; 32] = ['\n' as u32; 32];

/// Words as [`match_key`]s.
#[derive(Clone)]
pub struct Phrases {
    words: Words<u32, 2>,
    has_single: bool,
    pub has_forced: bool,
    pub has_removed: bool,
    pub has_full_stop: bool,
    pub has_blank: bool,
}

/// Working space for [`Phrases::force`].
#[derive(Default)]
pub struct Matcher {
    keys: Vec<u32>,
    leads: Vec<Lead>,
    /// At the front, what may be words in the chunk last searched, the shortest first.
    found: Vec<Lead>,
    count: usize,
    singles: Vec<Lead>,
    /// The unit that starts at each code point, or `usize::MAX`.
    unit_at: Vec<usize>,
}

impl Default for Phrases {
    fn default() -> Self {
        Self {
            words: Words::with_capacity(0),
            has_single: false,
            has_forced: false,
            has_removed: false,
            has_full_stop: false,
            has_blank: false,
        }
    }
}

fn keys(text: &[u32]) -> impl Iterator<Item = u32> {
    text.iter().map(|&code| match_key(code))
}

impl Phrases {
    pub fn set(&mut self, word: &[u32], mark: Mark) {
        let word: Vec<u32> = keys(word).collect();
        self.words.set(&word, mark as u16);
        self.has_single |= word.len() == 1;
        self.has_forced |= mark == Mark::Forced;
        self.has_removed |= mark == Mark::Removed;
        self.has_full_stop |= word.contains(&u32::from('。'));
        self.has_blank |= word.contains(&u32::from(' '));
    }

    #[inline]
    pub fn get(&self, word: &[u32]) -> Mark {
        Mark::of(self.words.get(keys(word)))
    }

    /// The marks of ever longer prefixes of `text`, for as long as some word may go on so.
    pub fn prefixes(&self, text: &[u32]) -> impl Iterator<Item = Mark> {
        self.words.prefixes(keys(text)).map(Mark::of)
    }

    /// Every word with this mark, as keys, in order.
    pub fn words(&self, mark: Mark) -> Vec<String> {
        let words = self.words.iter().filter(|&(_, value)| Mark::of(value) == mark);
        let spell =
            |(word, _): (&[u32], _)| word.iter().filter_map(|&key| char::from_u32(key)).collect();
        let mut words: Vec<String> = words.map(spell).collect();
        words.sort_unstable();
        words
    }

    /// Calls `scan` to fill `units`, and makes one token of each forced word that begins and ends
    /// between them: the leftmost first, then the longest.
    pub fn force(
        &self,
        text: &[u32],
        units: &mut Units,
        matcher: &mut Matcher,
        scan: impl FnOnce(&mut Units),
    ) {
        dispatch!(simd => {
            matcher.read(text);
            self.search(simd, 0, matcher);
            // The table is seldom in the cache, and its buckets arrive behind this work.
            scan(units);
            matcher.index(units, text.len());
            let mut free_from = 0;
            for first in (0..text.len()).step_by(CHUNK) {
                if first > 0 {
                    self.search(simd, first, matcher);
                }
                let mut ends = [0; CHUNK];
                let starts = self.confirm(simd, first, matcher, &mut ends);
                for (base, bits) in (0..text.len() - first).step_by(BITS).zip(starts) {
                    for offset in set_bits(bits).map(|offset| base + offset) {
                        let start = matcher.unit_at[first + offset];
                        if start >= free_from {
                            free_from = matcher.unit_at[first + usize::from(ends[offset])];
                            join(&mut units.gaps, start, free_from);
                        }
                    }
                }
            }
        });
    }

    /// Lists what the filter takes for words in the chunk from `first`, and sends for their values.
    #[inline(always)]
    fn search<S: Simd>(&self, simd: S, first: usize, matcher: &mut Matcher) {
        let Matcher { keys, leads, found, count, singles, .. } = matcher;
        let (finder, keys) = (self.words.finder(), &keys[first..]);
        let end = CHUNK.min(keys.len() - PADDING.len());
        let lead = |start: usize, len: usize| {
            let prefix = keys[start..start + len].iter().copied().fold(Prefix::EMPTY, Prefix::then);
            Lead { prefix, start: start as u16, len: len as u16 }
        };
        leads.resize(CHUNK, Lead::default());
        singles.clear();
        let (leads, mut taken) = (&mut leads[..CHUNK], 0);
        for base in (0..end).step_by(BITS) {
            let (mut ones, mut pairs) = (0, 0);
            for at in (base..end.min(base + BITS)).step_by(16) {
                let [here, next] = [at, at + 1].map(|at| &keys[at..at + 16]);
                let (here, next) = (u32x16::from_slice(simd, here), u32x16::from_slice(simd, next));
                pairs |= finder.leads(simd, [here, next]) << (at - base);
                if self.has_single {
                    ones |= finder.leads(simd, [here]) << (at - base);
                }
            }
            for offset in set_bits(pairs) {
                leads[taken % CHUNK] = lead(base + offset, 2);
                taken += 1;
            }
            for offset in set_bits(ones) {
                singles.push(lead(base + offset, 1));
            }
        }
        let key_at = |at: usize| keys[at.min(keys.len() - 1)];
        *count = finder.follow(&mut leads[..taken], 2, key_at, found).len();
    }

    /// A bit for each code point of the chunk last searched where a forced word begins. `ends` gets
    /// the end of the longest, counted from `first`.
    #[inline(always)]
    fn confirm<S: Simd>(
        &self,
        simd: S,
        first: usize,
        matcher: &Matcher,
        ends: &mut [u16; CHUNK],
    ) -> [u64; CHUNK / BITS] {
        let (finder, unit_at) = (self.words.finder(), &matcher.unit_at[first..]);
        let is_bound = |at: usize| unit_at.get(at).is_some_and(|&unit| unit != usize::MAX);
        let mut starts = [0; CHUNK / BITS];
        for leads in [&matcher.singles[..], &matcher.found[..matcher.count]] {
            for &Lead { prefix, start, len } in leads {
                let (start, end) = (usize::from(start) % CHUNK, start + len);
                let is_match = (finder.value(simd, prefix) == Mark::Forced as u16)
                    & is_bound(start)
                    & is_bound(end.into());
                ends[start] = std::hint::select_unpredictable(is_match, end, ends[start]);
                starts[start / BITS] |= u64::from(is_match) << (start % BITS);
            }
        }
        starts
    }
}

/// Makes one token of the units from `start` to `end`.
#[inline(always)]
fn join(gaps: &mut [Gap], start: usize, end: usize) {
    // Three gaps cover most words, with no loop to mispredict.
    for gap in [start + 1, start.midpoint(end), end - 1] {
        gaps[gap] = Gap::Join;
    }
    if end - start > 4 {
        gaps[start + 2..end - 1].fill(Gap::Join);
    }
    (gaps[start], gaps[end]) = (Gap::Cut, Gap::Cut);
}

impl Matcher {
    #[inline(always)]
    fn read(&mut self, text: &[u32]) {
        set_len(&mut self.keys, text.len(), 0);
        let mut all_right = true;
        for (slot, &code) in self.keys.iter_mut().zip(text) {
            let (key, is_right) = quick_match_key(code);
            (*slot, all_right) = (key, all_right & is_right);
        }
        if !all_right {
            self.keys.iter_mut().zip(keys(text)).for_each(|(slot, key)| *slot = key);
        }
        self.keys.extend(PADDING);
    }

    /// Out of line, where its loop has registers enough.
    #[inline(never)]
    fn index(&mut self, units: &Units, len: usize) {
        self.unit_at.clear();
        set_len(&mut self.unit_at, len + 1, usize::MAX);
        let unit_at = &mut self.unit_at[..];
        for (unit, (&start, &gap)) in units.starts.iter().zip(&units.gaps).enumerate() {
            unit_at[start] = if gap == Gap::Join { usize::MAX } else { unit };
        }
    }
}
