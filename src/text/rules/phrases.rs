//! The user's forced and removed words, matched on the text itself.

use fearless_simd::Simd;

use super::unicode::{match_key, quick_match_key};
use super::units::{Gap, Units};
use crate::simd::dispatch;
use crate::text::bits::{WORD, set_bits};
use crate::text::lookup::words::{LOOK_AHEAD, Search, Words};
use crate::text::pages::Padded;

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

/// How many code points are searched together.
const CHUNK: usize = 256;
/// Past its end a text reads as line breaks, which no word holds.
const PADDING: u32 = '\n' as u32;

/// Words as [`match_key`]s.
#[derive(Clone)]
pub struct Phrases {
    words: Words<u32>,
    pub has_forced: bool,
    pub has_removed: bool,
    pub has_full_stop: bool,
    pub has_blank: bool,
}

/// Working space for [`Phrases::force`].
pub struct Matcher {
    keys: Padded<u32>,
    search: Search,
    /// Where the longest forced word from each place of a chunk ends. It is zero between chunks.
    ends: [u16; CHUNK],
    unit_at: Padded<usize>,
}

impl Default for Matcher {
    fn default() -> Self {
        let (keys, search, unit_at) = Default::default();
        Self { keys, search, ends: [0; CHUNK], unit_at }
    }
}

impl Default for Phrases {
    fn default() -> Self {
        Self {
            words: Words::with_capacity(0),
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
            self.words.search(simd, &matcher.keys, text.len().min(CHUNK), &mut matcher.search);
            // The table is seldom in the cache, and its buckets arrive behind this work.
            scan(units);
            // Mostly each code point is a unit, so that `starts` is its own inverse.
            let is_one_to_one = units.len() == text.len() && units.inner_gaps.is_empty();
            let unit_at = if is_one_to_one { &units.starts } else { index(units, &mut matcher.unit_at) };
            let mut free_from = 0;
            for first in (0..text.len()).step_by(CHUNK) {
                if first > 0 {
                    let (keys, places) = (&matcher.keys[first..], CHUNK.min(text.len() - first));
                    self.words.search(simd, keys, places, &mut matcher.search);
                }
                let (unit_at, gaps) = (&unit_at[first..], &mut units.gaps[..]);
                let starts = self.confirm(simd, &matcher.search, unit_at, &mut matcher.ends);
                for (base, bits) in (0..text.len() - first).step_by(WORD).zip(starts) {
                    for offset in set_bits(bits).map(|offset| base + offset) {
                        let end = std::mem::take(&mut matcher.ends[offset]);
                        if unit_at[offset] >= free_from {
                            free_from = unit_at[usize::from(end)];
                            join(gaps, unit_at[offset], free_from);
                        }
                    }
                }
            }
        });
    }

    /// A bit for each code point of the chunk last searched where a forced word begins.
    #[inline(always)]
    fn confirm<S: Simd>(
        &self,
        simd: S,
        search: &Search,
        unit_at: &[usize],
        ends: &mut [u16; CHUNK],
    ) -> [u64; CHUNK / WORD] {
        let is_bound = |at: usize| unit_at.get(at).is_some_and(|&unit| unit != usize::MAX);
        let mut starts = [0; CHUNK / WORD];
        for &lead in search.leads() {
            let (start, end) = (usize::from(lead.start) % CHUNK, lead.start + lead.len);
            let is_match = (self.words.confirm(simd, lead) == Mark::Forced as u16)
                & is_bound(start)
                & is_bound(end.into());
            ends[start] = ends[start].max(end * u16::from(is_match));
            starts[start / WORD] |= u64::from(is_match) << (start % WORD);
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
        let slots = self.keys.resize(text.len() + LOOK_AHEAD);
        if let Some(last) = text.len().checked_sub(16) {
            // Whole vectors, the last overlapping, so that no loop is left over for a few.
            for first in (0..text.len()).step_by(16).map(|first| first.min(last)) {
                write_keys(&text[first..first + 16], &mut slots[first..first + 16]);
            }
        } else {
            write_keys(text, slots);
        }
        slots[text.len()..][..LOOK_AHEAD].fill(PADDING);
    }
}

#[inline(always)]
fn write_keys(text: &[u32], slots: &mut [u32]) {
    let mut all_right = true;
    for (slot, &code) in slots.iter_mut().zip(text) {
        let (key, is_right) = quick_match_key(code);
        (*slot, all_right) = (key, all_right & is_right);
    }
    if !all_right {
        slots.iter_mut().zip(keys(text)).for_each(|(slot, key)| *slot = key);
    }
}

/// The unit that starts at each code point, or `usize::MAX`.
#[inline(never)]
fn index<'a>(units: &Units, room: &'a mut Padded<usize>) -> &'a [usize] {
    room.resize(units.starts[units.len()] + 1);
    let unit_at = &mut room[..];
    unit_at.fill(usize::MAX);
    for (unit, (&start, &gap)) in units.starts.iter().zip(&*units.gaps).enumerate() {
        unit_at[start] = if gap == Gap::Join { usize::MAX } else { unit };
    }
    unit_at
}
