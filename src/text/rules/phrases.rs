//! The user's forced and removed words, matched on the text itself.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::unicode::{match_key, quick_match_key};
use super::units::{Gap, Units};
use crate::simd::dispatch;
use crate::text::lookup::set_bits;
use crate::text::lookup::words::{Lead, Prefix, Words};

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

/// How many code points are searched together: one for each bit of a word.
const CHUNK: usize = 64;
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
    found: Vec<Lead>,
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

    /// Makes one token of each forced word that begins and ends between units: the leftmost first,
    /// then the longest.
    pub fn force(&self, text: &[u32], units: &mut Units, matcher: &mut Matcher) {
        dispatch!(simd => {
            matcher.prepare(text, units);
            let mut free_from = 0;
            for first in (0..text.len()).step_by(CHUNK) {
                let mut ends = [0; CHUNK];
                for offset in set_bits(self.find(simd, first, matcher, &mut ends)) {
                    let (start, end) = (matcher.unit_at[first + offset], matcher.unit_at[first + usize::from(ends[offset])]);
                    if start >= free_from {
                        units.gaps[start + 1] = Gap::Join;
                        units.gaps[end - 1] = Gap::Join;
                        if end - start > 3 {
                            units.gaps[start + 2..end - 1].fill(Gap::Join);
                        }
                        (units.gaps[start], units.gaps[end], free_from) = (Gap::Cut, Gap::Cut, end);
                    }
                }
            }
        });
    }

    /// A bit for each code point of the chunk from `first` where a forced word begins. `ends` gets
    /// the end of the longest, counted from `first`.
    #[inline(always)]
    fn find<S: Simd>(
        &self,
        simd: S,
        first: usize,
        matcher: &mut Matcher,
        ends: &mut [u16; CHUNK],
    ) -> u64 {
        let Matcher { keys, leads, found, unit_at } = matcher;
        let (finder, keys, unit_at) = (self.words.finder(), &keys[first..], &unit_at[first..]);
        let (mut singles, mut pairs) = (0, 0);
        for at in (0..CHUNK.min(keys.len() - PADDING.len())).step_by(16) {
            let [here, next] = [at, at + 1].map(|at| &keys[at..at + 16]);
            let (here, next) = (u32x16::from_slice(simd, here), u32x16::from_slice(simd, next));
            pairs |= finder.leads(simd, [here, next]) << at;
            if self.has_single {
                singles |= finder.leads(simd, [here]) << at;
            }
        }
        let lead = |start: usize, len: usize| {
            let prefix = keys[start..start + len].iter().copied().fold(Prefix::EMPTY, Prefix::then);
            Lead { prefix, start: start as u16, len: len as u16 }
        };
        leads.clear();
        leads.extend(set_bits(pairs).map(|start| lead(start, 2)));
        let longer = finder.follow(leads, 2, |at| keys[at.min(keys.len() - 1)], found);
        let mut starts = 0;
        for Lead { prefix, start, len } in
            set_bits(singles).map(|start| lead(start, 1)).chain(longer.iter().copied())
        {
            let (start, end) = (usize::from(start) % CHUNK, start + len);
            let is_bound = |at: usize| unit_at.get(at).is_some_and(|&unit| unit != usize::MAX);
            let is_match = (finder.value(simd, prefix) == Mark::Forced as u16)
                & is_bound(start)
                & is_bound(end.into());
            ends[start] = std::hint::select_unpredictable(is_match, end, ends[start]);
            starts |= u64::from(is_match) << start;
        }
        starts
    }
}

impl Matcher {
    #[inline(always)]
    fn prepare(&mut self, text: &[u32], units: &Units) {
        self.keys.resize(text.len(), 0);
        let mut all_right = true;
        for (slot, &code) in self.keys.iter_mut().zip(text) {
            let (key, is_right) = quick_match_key(code);
            (*slot, all_right) = (key, all_right & is_right);
        }
        if !all_right {
            self.keys.iter_mut().zip(keys(text)).for_each(|(slot, key)| *slot = key);
        }
        self.keys.extend(PADDING);
        self.unit_at.clear();
        self.unit_at.resize(text.len() + 1, usize::MAX);
        for (unit, (&start, &gap)) in units.starts.iter().zip(&units.gaps).enumerate() {
            self.unit_at[start] = if gap == Gap::Join { usize::MAX } else { unit };
        }
    }
}
