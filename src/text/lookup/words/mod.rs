//! A map from words to small numbers that can find every word in a text at once.
//!
//! A word is found by a hash of all its letters, after a small filter has cleared most places.

mod brief;
mod filter;
mod prefix;
mod search;

use super::table::Table;
pub use brief::SURE;
use filter::{Filter, Load};
pub use prefix::{LANES, pair_hash, pair_of};
use prefix::{Letter, Prefix};
pub use search::{MAX_PLACES, Search};

/// How many bits a word's value has. Two words are taken to be equal if the other 50 bits of their
/// hashes are.
pub const VALUE_BITS: u32 = 14;

/// Words of three or more letters.
pub type LongWords<L> = Words<L, 1>;

/// `PARTS` is that of the [`Filter`].
#[derive(Clone)]
pub struct Words<L, const PARTS: usize = 2> {
    table: Table<VALUE_BITS>,
    filter: Filter<PARTS>,
    load: Load,
    /// The words end to end, by length. No search reads them.
    spellings: Vec<Vec<L>>,
}

impl<L: Letter, const PARTS: usize> Words<L, PARTS> {
    /// With room for this many words of three or four letters.
    pub fn with_capacity(words: usize) -> Self {
        let mut expected = Load::default();
        expected.add(4, words);
        let (table, filter) = (Table::with_capacity(words), Filter::new(expected));
        Self { table, filter, load: Load::default(), spellings: Vec::new() }
    }

    /// A prefix with one more letter, unless no word begins so.
    #[inline(always)]
    fn go_on(&self, prefix: Prefix, letter: L) -> Option<Prefix> {
        let next = prefix.then(letter);
        (self.filter.may_begin(next) && next.len <= self.spellings.len()).then_some(next)
    }

    #[inline(always)]
    fn value_of(&self, word: Prefix) -> u16 {
        if self.filter.may_hold(word) { self.table.get(word.for_table) as u16 } else { 0 }
    }

    /// The values of ever longer prefixes of `letters`, for as long as some word may go on so.
    #[inline]
    pub fn prefixes(&self, letters: impl Iterator<Item = L>) -> impl Iterator<Item = u16> {
        letters.scan(
            Prefix::EMPTY,
            #[inline(always)]
            |prefix, letter| {
                *prefix = self.go_on(*prefix, letter)?;
                Some(self.value_of(*prefix))
            },
        )
    }

    /// A word's value, which is zero unless it has been set.
    #[inline]
    pub fn get(&self, letters: impl Iterator<Item = L>) -> u16 {
        self.value_of(letters.fold(Prefix::EMPTY, Prefix::then))
    }

    #[inline]
    pub fn prefetch(&self, word: &[L]) {
        self.table.reader().prefetch(Prefix::of(word).for_table);
    }

    #[inline]
    pub fn set(&mut self, word: &[L], value: u16) {
        if self.table.set(Prefix::of(word).for_table, u64::MAX, value.into()) {
            if self.spellings.len() < word.len() {
                self.spellings.resize(word.len(), Vec::new());
            }
            self.spellings[word.len() - 1].extend_from_slice(word);
            self.load.add(word.len(), 1);
        }
        if self.filter.has_room(self.load) { self.filter.set(word, value) } else { self.widen() }
    }

    #[cold]
    fn widen(&mut self) {
        let mut filter = Filter::new(self.load);
        for word in self.words() {
            // Only the briefest words' values are in the filter.
            let value = if word.len() > 2 { 0 } else { self.table.get(Prefix::of(word).for_table) };
            filter.set(word, value as u16);
        }
        self.filter = filter;
    }

    fn words(&self) -> impl Iterator<Item = &[L]> {
        (1..).zip(&self.spellings).flat_map(|(len, letters)| letters.chunks(len))
    }

    /// Every word that was ever set, and its value.
    pub fn iter(&self) -> impl Iterator<Item = (&[L], u16)> {
        self.words().map(|word| (word, self.value_of(Prefix::of(word))))
    }
}
