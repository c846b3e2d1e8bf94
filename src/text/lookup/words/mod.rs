//! A map from words to small numbers that can find every word in a text at once.
//!
//! A word is found by a hash of all its letters, after a small filter has cleared most places.

mod pairs;
mod prefix;
mod search;

use super::table::Table;
use pairs::Pairs;
pub use pairs::SURE;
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
    /// A Bloom filter of the words and their prefixes, but for `pairs`. Its length is a power of two.
    filter: Vec<u32>,
    pairs: Pairs,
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
            pairs: Pairs::with_capacity(0),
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
            && match word.len {
                2 => self.pairs.may_hold(word.for_filter),
                _ => self.says(word, IS_WORD, word),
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
        let word = word.iter().copied().fold(Prefix::EMPTY, Prefix::then);
        self.table.reader().prefetch(word.for_table);
    }

    #[inline]
    pub fn set(&mut self, word: &[L], value: u16) {
        let hash = match *word {
            [first, second] => self.pairs.set([first, second], value),
            _ => Self::mark(&mut self.filter, word),
        };
        if !self.table.set(hash, u64::MAX, value.into()) {
            return;
        }
        if self.spellings.len() < word.len() {
            self.spellings.resize(word.len(), Vec::new());
        }
        self.spellings[word.len() - 1].extend_from_slice(word);
        self.shortest = self.shortest.min(word.len());
        self.claims += usize::from(word.len() != 2) + word.len().saturating_sub(SHORT);
        if self.claims > self.filter.len() {
            self.widen_filter();
        } else if word.len() == 2 && self.spellings[1].len() / 2 > self.pairs.capacity() {
            self.widen_pairs();
        }
    }

    #[cold]
    fn widen_pairs(&mut self) {
        let mut pairs = Pairs::with_capacity(2 * self.pairs.capacity());
        for &pair in self.spellings[1].as_chunks().0 {
            pairs.set(pair, self.get(pair.into_iter()));
        }
        self.pairs = pairs;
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
        for word in self.words().filter(|word| word.len() != 2) {
            Self::mark(&mut filter, word);
        }
        self.filter = filter;
    }

    fn words(&self) -> impl Iterator<Item = &[L]> {
        (1..).zip(&self.spellings).flat_map(|(len, letters)| letters.chunks(len))
    }

    /// Every word that was ever set, and its value.
    pub fn iter(&self) -> impl Iterator<Item = (&[L], u16)> {
        self.words().map(|word| (word, self.get(word.iter().copied())))
    }
}

/// Shifting any hash for a cell right by this gives an index into the filter.
#[inline(always)]
fn cell_shift(filter: &[u32]) -> u32 {
    (filter.len() as u32).leading_zeros() + 1
}
