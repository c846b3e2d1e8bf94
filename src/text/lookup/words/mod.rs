//! A map from words to small numbers that can find every word in a text at once.
//!
//! A word is found by a hash of all its letters, after a small filter has cleared most places.

mod brief;
mod prefix;
mod search;

use super::table::Table;
use brief::Brief;
pub use brief::SURE;
pub use prefix::LANES;
use prefix::{BEGINS_WORD, HEAD, IS_WORD, Letter, Prefix, SHORT};
pub use search::{MAX_PLACES, Search};

/// How many bits a word's value has. Two words are taken to be equal if the other 50 bits of their
/// hashes are.
pub const VALUE_BITS: u32 = 14;
/// With fewer, a few words would make too many places look likely.
const FEWEST_CELLS: usize = 256;

#[derive(Clone)]
pub struct Words<L> {
    table: Table<VALUE_BITS>,
    /// A Bloom filter of the longer words and their prefixes. Its length is a power of two.
    filter: Vec<u32>,
    /// The filters of the words that are shorter than [`HEAD`], by length.
    brief: [Brief; HEAD - 1],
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
        Self {
            table,
            filter,
            brief: std::array::from_fn(|_| Brief::with_capacity(0)),
            spellings: Vec::new(),
            claims: 0,
            shortest: HEAD,
        }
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
        let is_likely = word.len >= self.shortest
            && match self.brief.get(word.len - 1) {
                Some(brief) => brief.may_hold(word.for_filter),
                None => self.says(word, IS_WORD, word),
            };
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
    pub fn prefetch(&self, word: &[L]) {
        self.table.reader().prefetch(Prefix::of(word).for_table);
    }

    #[inline]
    pub fn set(&mut self, word: &[L], value: u16) {
        let hash = match self.brief.get_mut(word.len() - 1) {
            Some(brief) => brief.set(word, value),
            None => Self::mark(&mut self.filter, word),
        };
        if !self.table.set(hash, u64::MAX, value.into()) {
            return;
        }
        if self.spellings.len() < word.len() {
            self.spellings.resize(word.len(), Vec::new());
        }
        self.spellings[word.len() - 1].extend_from_slice(word);
        self.shortest = self.shortest.min(word.len());
        if word.len() >= HEAD {
            self.claims += 1 + word.len().saturating_sub(SHORT);
            if self.claims > self.filter.len() {
                self.widen_filter();
            }
        } else if self.spellings[word.len() - 1].len()
            > word.len() * self.brief[word.len() - 1].capacity()
        {
            self.widen_brief(word.len());
        }
    }

    #[cold]
    fn widen_brief(&mut self, len: usize) {
        let mut brief = Brief::with_capacity(2 * self.brief[len - 1].capacity());
        for word in self.spellings[len - 1].chunks(len) {
            brief.set(word, self.value_of(Prefix::of(word)));
        }
        self.brief[len - 1] = brief;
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
        for word in self.words().filter(|word| word.len() >= HEAD) {
            Self::mark(&mut filter, word);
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

/// Shifting any hash for a cell right by this gives an index into the filter.
#[inline(always)]
fn cell_shift(filter: &[u32]) -> u32 {
    (filter.len() as u32).leading_zeros() + 1
}
