//! The known words, and the weights of adjacent pairs of symbols.

use super::alphabet::{SYMBOLS, Symbol, table};
use super::word::Word;
use crate::memory::HugePages;
use crate::text::lookup::table::{Reader, Table};
use crate::text::lookup::words::{LongWords, VALUE_BITS, pair_hash, pair_of};

/// The most units in a word of the lexicon.
pub const MAX_WORD: usize = 32;
/// The most pairs that can have weights.
pub const MAX_WEIGHTED_PAIRS: usize = (1 << (32 - Word::BITS)) - 1;

pub type PairWeights = [i8; 16];

const WORD_MASK: u64 = (1 << Word::BITS) - 1;
const _: () = assert!(Word::BITS <= VALUE_BITS);

/// The table keeps a pair's whole hash as its key.
#[inline(always)]
fn key(first: Symbol, second: Symbol) -> u64 {
    u64::from(pair_hash(first.into(), second.into())) << 32
}

#[derive(Clone)]
pub struct Lexicon {
    pub singles: Box<[Word; SYMBOLS]>,
    /// A pair's word, under the number of its row of weights.
    pairs: Table<32>,
    /// Row zero is blank, for the pairs that have no weights.
    pub pair_weights: Vec<PairWeights, HugePages>,
    pub long: LongWords<Symbol>,
    pub has_user_words: bool,
}

impl Lexicon {
    pub fn with_capacity(pairs: usize, long_words: usize) -> Self {
        Self {
            singles: table(Word::NONE),
            pairs: Table::with_capacity(pairs),
            pair_weights: HugePages::table(1, || [0; 16]),
            long: LongWords::with_capacity(long_words),
            has_user_words: false,
        }
    }

    #[inline(always)]
    pub fn pair_table(&self) -> Reader<'_, 32> {
        self.pairs.reader()
    }

    /// A bit for the length of each word of two or more symbols that `symbols` begins with.
    #[inline(always)]
    pub fn word_lengths(&self, symbols: &[Symbol]) -> u64 {
        let &[first, second, ref rest @ ..] = symbols else { return 0 };
        let mut lengths = u64::from(self.pair(first, second).exists()) << 2;
        if !rest.is_empty() {
            for (len, value) in (1..).zip(self.long.prefixes(symbols.iter().copied())) {
                lengths |= u64::from(value != 0) << len;
            }
        }
        lengths
    }

    #[inline(always)]
    fn pair(&self, first: Symbol, second: Symbol) -> Word {
        split(self.pairs.get(key(first, second))).0
    }

    #[inline]
    pub fn get(&self, symbols: &[Symbol]) -> Word {
        match *symbols {
            [symbol] => self.singles[usize::from(symbol)],
            [first, second] => self.pair(first, second),
            _ => Word(self.long.get(symbols.iter().copied()) as i16),
        }
    }

    /// Sends for the place of a word that will be set soon.
    #[inline]
    pub fn prefetch(&self, symbols: &[Symbol]) {
        match *symbols {
            [first, second] => self.pairs.reader().prefetch(key(first, second)),
            _ => self.long.prefetch(symbols),
        }
    }

    /// Sends for what decoding reads first at a place, given the two symbols there.
    #[inline(always)]
    pub fn prefetch_place(&self, symbols: [Symbol; 2]) {
        let key = key(symbols[0], symbols[1]);
        self.pairs.reader().prefetch(key);
        self.long.prefetch_place((key >> 32) as u32);
    }

    /// Enters, changes or removes a word of one to [`MAX_WORD`] symbols.
    #[inline]
    pub fn set(&mut self, symbols: &[Symbol], word: Word) {
        self.has_user_words |= word.is_from_user();
        match *symbols {
            [symbol] => self.singles[usize::from(symbol)] = word,
            [first, second] => {
                self.pairs.set(key(first, second), WORD_MASK, word.0 as u64);
            }
            _ => self.long.set(symbols, word.0 as u16),
        }
    }

    /// A pair's weights, which are made if it has none and there is room.
    pub fn weights_mut(&mut self, first: Symbol, second: Symbol) -> Option<&mut PairWeights> {
        let hash = key(first, second);
        let mut row = split(self.pairs.get(hash)).1 as usize;
        if row == 0 {
            row = Some(self.pair_weights.len()).filter(|&row| row <= MAX_WEIGHTED_PAIRS)?;
            self.pair_weights.push([0; 16]);
            self.pairs.set(hash, !WORD_MASK, (row as u64) << Word::BITS);
        }
        Some(&mut self.pair_weights[row])
    }

    /// Every pair with its word and its weights, in no particular order.
    pub fn pairs(&self) -> impl Iterator<Item = ([Symbol; 2], Word, &PairWeights)> {
        self.pairs.iter().map(|(hash, value)| {
            let (word, row) = split(value);
            (pair_of((hash >> 32) as u32), word, &self.pair_weights[row as usize])
        })
    }

    /// Calls `visit` with every word, in no particular order.
    pub fn for_each_word(&self, mut visit: impl FnMut(&[Symbol], Word)) {
        let mut visit =
            |symbols: &[Symbol], word: Word| word.exists().then(|| visit(symbols, word));
        for (symbol, &word) in (0..=Symbol::MAX).zip(self.singles.iter()) {
            visit(&[symbol], word);
        }
        for (symbols, word, _) in self.pairs() {
            visit(&symbols, word);
        }
        for (symbols, value) in self.long.iter() {
            visit(symbols, Word(value as i16));
        }
    }

    pub fn word_count(&self) -> usize {
        let mut count = 0;
        self.for_each_word(|_, _| count += 1);
        count
    }
}

#[inline(always)]
fn split(value: u64) -> (Word, u32) {
    (Word((value & WORD_MASK) as i16), (value >> Word::BITS) as u32)
}
