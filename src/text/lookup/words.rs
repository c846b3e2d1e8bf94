//! A map from words to small numbers that can find every word in a text at once.
//!
//! A word is found by a hash of all its letters, after a small filter has cleared most places.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::table::{Reader, Table};

/// How many bits a word's value has. Two words are taken to be equal if the other 50 bits of their
/// hashes are.
pub const VALUE_BITS: u32 = 14;
/// How many words share a cell of the filter, at most.
const WORDS_PER_CELL: usize = 2;

/// What the filter says of a prefix. A clear bit is certain, and a set one is likely.
const IS_WORD: u32 = 1;
const GOES_ON: u32 = 2;

/// Two hashes of some letters: one for the table, and one for the filter that suits vectors.
#[derive(Clone, Copy, Default)]
pub struct Prefix {
    long: u64,
    short: u32,
}

const SHORT_MULTIPLIER: u32 = 0x9E37_79B1;

impl Prefix {
    pub const EMPTY: Self = Self { long: 1, short: 1 };

    #[inline(always)]
    pub fn then(self, letter: impl Into<u32>) -> Self {
        let letter = letter.into();
        Self {
            long: (self.long.rotate_left(32) ^ u64::from(letter))
                .wrapping_mul(0x9E37_79B9_7F4A_7C15),
            short: (self.short.rotate_left(15) ^ letter).wrapping_mul(SHORT_MULTIPLIER),
        }
    }

    /// Its cell in a filter, and the two places in the cell that tell of it.
    #[inline(always)]
    fn places(self, filter: &[u32]) -> (usize, u32, u32) {
        ((self.short >> cell_shift(filter)) as usize, self.short >> 4, self.short >> 9)
    }
}

/// Shifting any short hash right by this gives an index into the filter.
#[inline(always)]
fn cell_shift(filter: &[u32]) -> u32 {
    (filter.len() as u32).leading_zeros() + 1
}

/// Some letters of a text that may be a word, or the beginning of one.
#[derive(Clone, Copy, Default)]
pub struct Lead {
    pub prefix: Prefix,
    pub start: u16,
    pub len: u16,
}

/// The filter tells only of whole words, and of prefixes that have at least `SHORTEST` letters.
#[derive(Clone)]
pub struct Words<L, const SHORTEST: usize> {
    table: Table<VALUE_BITS>,
    /// A Bloom filter of the words and their prefixes. Its length is a power of two, and at least 2.
    filter: Vec<u32>,
    /// The words end to end, by length. No search reads them.
    spellings: Vec<Vec<L>>,
    len: usize,
}

impl<L: Copy + Into<u32>, const SHORTEST: usize> Words<L, SHORTEST> {
    pub fn with_capacity(words: usize) -> Self {
        let filter = vec![0; (words / WORDS_PER_CELL).clamp(2, 1 << 30).next_power_of_two()];
        Self { table: Table::with_capacity(words), filter, spellings: Vec::new(), len: 0 }
    }

    #[inline(always)]
    pub fn finder(&self) -> Finder<'_> {
        Finder {
            table: self.table.reader(),
            filter: &self.filter,
            longest: self.spellings.len() as u16,
        }
    }

    /// The values of ever longer prefixes of `letters`, for as long as some word may go on so.
    #[inline]
    pub fn prefixes(&self, letters: impl Iterator<Item = L>) -> impl Iterator<Item = u16> {
        let (mut prefix, mut hints) = (Prefix::EMPTY, GOES_ON);
        (1..).zip(letters).map_while(move |(len, letter)| {
            (len <= SHORTEST || hints & GOES_ON != 0).then(|| {
                prefix = prefix.then(letter);
                hints = self.finder().hints(prefix);
                if hints & IS_WORD == 0 { 0 } else { self.table.get(prefix.long) as u16 }
            })
        })
    }

    /// A word's value, which is zero unless it has been set.
    #[inline]
    pub fn get(&self, letters: impl Iterator<Item = L>) -> u16 {
        let prefix = letters.fold(Prefix::EMPTY, Prefix::then);
        if self.finder().hints(prefix) & IS_WORD == 0 {
            0
        } else {
            self.table.get(prefix.long) as u16
        }
    }

    #[inline]
    pub fn set(&mut self, word: &[L], value: u16) {
        let prefix = Self::mark(&mut self.filter, word);
        if self.table.set(prefix.long, u64::MAX, value.into()) {
            if self.spellings.len() < word.len() {
                self.spellings.resize(word.len(), Vec::new());
            }
            self.spellings[word.len() - 1].extend_from_slice(word);
            self.len += 1;
            if self.len > self.filter.len() * WORDS_PER_CELL {
                self.widen_filter();
            }
        }
    }

    /// Enters a word and its prefixes in a filter, and returns its hash.
    #[inline]
    fn mark(filter: &mut [u32], word: &[L]) -> Prefix {
        let mut prefix = Prefix::EMPTY;
        for (len, &letter) in (1..).zip(word) {
            prefix = prefix.then(letter);
            if len >= SHORTEST.min(word.len()) {
                let hint = if len == word.len() { IS_WORD } else { GOES_ON };
                let (cell, first, second) = prefix.places(filter);
                filter[cell] |= hint.rotate_left(first) | hint.rotate_left(second);
            }
        }
        prefix
    }

    #[cold]
    fn widen_filter(&mut self) {
        let mut filter = vec![0; self.filter.len() * 2];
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
}

/// The look-ups of the hot loops, with what they need in registers.
#[derive(Clone, Copy)]
pub struct Finder<'a> {
    table: Reader<'a, VALUE_BITS>,
    filter: &'a [u32],
    longest: u16,
}

impl Finder<'_> {
    #[inline(always)]
    fn cell(self, index: usize) -> u32 {
        // SAFETY: every index is a 32-bit hash shifted by `cell_shift`, which leaves fewer bits than
        // the filter's length has.
        unsafe { *self.filter.get_unchecked(index) }
    }

    #[inline(always)]
    fn hints(self, prefix: Prefix) -> u32 {
        let (index, first, second) = prefix.places(self.filter);
        self.cell(index).rotate_right(first) & self.cell(index).rotate_right(second)
    }

    /// For sixteen places at once, a bit if some word may begin with these letters.
    #[inline(always)]
    pub fn leads<S: Simd, const N: usize>(self, simd: S, letters: [u32x16<S>; N]) -> u64 {
        let mut hashes = u32x16::splat(simd, Prefix::EMPTY.short);
        for letters in letters {
            hashes = ((hashes << 15 | hashes >> 17) ^ letters) * SHORT_MULTIPLIER;
        }
        let mut cells = (hashes >> cell_shift(self.filter)).to_array();
        for cell in &mut cells {
            *cell = self.cell(*cell as usize);
        }
        let (cells, mut hints) =
            (u32x16::load_array(simd, cells), u32x16::splat(simd, IS_WORD | GOES_ON));
        for places in [hashes >> 4, hashes >> 9] {
            hints &= cells >> (places & 31) | cells << ((!places + 1) & 31);
        }
        hints.simd_ne(0).to_bitmask()
    }

    /// Lengthens leads of `len` letters together, by the filter alone, with no branch on any one of
    /// them. Lists those that may be words at the front of `found`, the shortest first, and sends
    /// for their values.
    #[inline(always)]
    pub fn follow<'f>(
        self,
        mut leads: &mut [Lead],
        mut len: u16,
        letter_at: impl Fn(usize) -> u32,
        found: &'f mut Vec<Lead>,
    ) -> &'f [Lead] {
        let mut count = 0;
        while !leads.is_empty() && len <= self.longest {
            if found.len() < count + leads.len() {
                found.resize(2 * (count + leads.len()), Lead::default());
            }
            let (found, mut kept) = (&mut found[..], 0);
            for index in 0..leads.len() {
                let Lead { prefix, start, .. } = leads[index];
                let hints = self.hints(prefix);
                found[count] = Lead { prefix, start, len };
                count += usize::from(hints & IS_WORD != 0);
                leads[kept] =
                    Lead { prefix: prefix.then(letter_at(usize::from(start + len))), start, len };
                kept += usize::from(hints & GOES_ON != 0);
            }
            (leads, len) = (&mut leads[..kept], len + 1);
        }
        found[..count].iter().for_each(|lead| self.table.prefetch(lead.prefix.long));
        &found[..count]
    }

    #[inline(always)]
    pub fn value<S: Simd>(self, simd: S, word: Prefix) -> u16 {
        self.table.probe(simd, word.long) as u16
    }
}
