//! Finding every known word in a stretch of text, and how well each fits the likeliest way of
//! covering the stretch with known words.

use fearless_simd::prelude::*;
use fearless_simd::{i16x32, u16x16, u32x16};

use super::alphabet::{Class, Symbol, shape};
use super::cover::least_costs;
use super::lexicon::{Lexicon, MAX_WORD, pair_key};
use super::track::{CAPACITY, FIRST, MAX_UNITS, Track, positions, vectors};
use super::word::Word;
use crate::text::lookup::set_bits;
use crate::text::lookup::table::prefetch;
use crate::text::lookup::words::{Finder, Lead, Prefix};

/// The cost of a word that does not exist: more than any way round it.
pub const ABSENT: i16 = 4000;
/// The cost of a character that is not known as a word.
const UNKNOWN_SINGLE: i16 = 132;

/// A known word of three or more units.
#[derive(Clone, Copy, Default)]
pub struct LongWord {
    pub start: u16,
    pub len: u16,
    pub word: Word,
    /// How much more the best cover with this word costs than the best of all.
    pub slack: i16,
}

/// Entries past the end of the stretch are left over from earlier ones.
pub struct Lattice {
    pub len: usize,
    pub symbols: Track,
    pub classes: Track,
    /// The row of weights of the pair that starts at each position.
    pub pair_rows: [u32; CAPACITY],
    /// The word of two units that starts at each position, and its slack.
    pub pair_words: Track,
    pub pair_slack: Track,
    /// The slack of the best cover that cuts each gap, and of the best that does not.
    pub cut_slack: Track,
    pub join_slack: Track,
    long_words: Vec<LongWord>,
    long_count: usize,
    /// The key of the pair that ends at each position.
    pair_keys: [u32; CAPACITY],
    leads: [Lead; CAPACITY],
    candidates: Vec<Lead>,
    /// The costs of the words of one to four units that start at each position. Longer words are
    /// rare, so they take no part in the cover and may have negative slack.
    costs: [Track; 4],
    before: Track,
    after: Track,
}

impl Default for Lattice {
    fn default() -> Self {
        Self {
            len: 0,
            symbols: Track::default(),
            classes: Track::default(),
            pair_rows: [0; CAPACITY],
            pair_words: Track::default(),
            pair_slack: Track::default(),
            cut_slack: Track::default(),
            join_slack: Track::default(),
            long_words: Vec::new(),
            long_count: 0,
            pair_keys: [0; CAPACITY],
            leads: [Lead::default(); CAPACITY],
            candidates: Vec::new(),
            costs: [UNKNOWN_SINGLE, ABSENT, ABSENT, ABSENT].map(|cost| Track([cost; CAPACITY])),
            before: Track::default(),
            after: Track::default(),
        }
    }
}

impl Lattice {
    pub fn long_words(&self) -> &[LongWord] {
        &self.long_words[..self.long_count]
    }

    /// Analyses at most [`MAX_UNITS`] units.
    #[inline(always)]
    pub fn fill<S: Simd>(
        &mut self,
        simd: S,
        lexicon: &Lexicon,
        symbols: &[Symbol],
        classes: &[Class],
    ) {
        let len = symbols.len();
        assert!(len <= MAX_UNITS && classes.len() == len);
        self.len = len;
        let absent = i16x32::splat(simd, ABSENT);
        // In this order, each table has other work to arrive behind.
        let finder = lexicon.long.finder();
        self.take_in(simd, lexicon, symbols, classes);
        let leads = self.find_leads(simd, finder, len);
        let symbol_at = |at: usize| (self.symbols.0[at % CAPACITY] as Symbol).into();
        let candidates =
            finder.follow(&mut self.leads[..leads], 3, symbol_at, &mut self.candidates).len();
        self.find_pairs(simd, lexicon, len);
        self.find_long_words(simd, finder, candidates);
        for at in vectors(len) {
            let single = self.costs[0].load(simd, at) & Word::COST;
            self.costs[0]
                .store(at, single.simd_eq(0).select(i16x32::splat(simd, UNKNOWN_SINGLE), single));
            let pair = self.pair_words.load(simd, at) & Word::COST;
            self.costs[1].store(at, pair.simd_eq(0).select(absent, pair));
        }
        least_costs(simd, &self.costs, len, &mut self.before, &mut self.after);
        self.measure_slack(simd, len);
    }

    /// Copies the units, with edges after them, and sends for every pair's bucket.
    #[inline(always)]
    fn take_in<S: Simd>(
        &mut self,
        simd: S,
        lexicon: &Lexicon,
        symbols: &[Symbol],
        classes: &[Class],
    ) {
        const _: () = assert!(shape::EDGE == 0 && Class::Space as u8 == 0 && Word::NONE.0 == 0);
        let (zero, absent) = (i16x32::splat(simd, 0), i16x32::splat(simd, ABSENT));
        for at in vectors(symbols.len()) {
            self.symbols.store(at, zero);
            self.classes.store(at, zero);
            self.pair_words.store(at, zero);
            self.costs[2].store(at, absent);
            self.costs[3].store(at, absent);
        }
        let (pairs, singles) = (lexicon.pair_finder(), &*lexicon.singles);
        let mut previous = shape::EDGE;
        for ((at, &symbol), &class) in positions(symbols.len()).zip(symbols).zip(classes) {
            let at = at % CAPACITY;
            let key = pair_key(std::mem::replace(&mut previous, symbol), symbol);
            pairs.prefetch(key);
            (self.symbols.0[at], self.classes.0[at], self.pair_keys[at]) =
                (symbol as i16, class as i16, key);
            self.costs[0].0[at] = singles[usize::from(symbol)].0;
        }
        self.symbols.0[positions(symbols.len()).end + 1] = shape::EDGE as i16;
    }

    #[inline(always)]
    fn find_pairs<S: Simd>(&mut self, simd: S, lexicon: &Lexicon, len: usize) {
        let (finder, starts) = (lexicon.pair_finder(), positions(len.saturating_sub(1)));
        self.pair_rows[starts.end] = 0;
        for at in starts {
            let (word, row) = finder.find(simd, self.pair_keys[at + 1]);
            (self.pair_words.0[at], self.pair_rows[at]) = (word.0, row);
            // The Viterbi pass would otherwise wait for this row.
            prefetch(lexicon.pair_weights.as_ptr().wrapping_add(row as usize));
        }
    }

    /// Lists where longer words may start.
    #[inline(always)]
    fn find_leads<S: Simd>(&mut self, simd: S, finder: Finder, len: usize) -> usize {
        let (symbols, starts): (&[Symbol], _) =
            (bytemuck::cast_slice(&self.symbols.0), positions(len.saturating_sub(2)));
        let mut count = 0;
        for first in starts.clone().step_by(64) {
            let mut bits = 0;
            for at in (first..starts.end.min(first + 64)).step_by(16) {
                let triples = [
                    sixteen(simd, symbols, at),
                    sixteen(simd, symbols, at + 1),
                    sixteen(simd, symbols, at + 2),
                ];
                bits |= finder.leads(simd, triples) << (at - first);
            }
            for at in set_bits(bits).map(|offset| first + offset) {
                let prefix = symbols[at..at + 3].iter().copied().fold(Prefix::EMPTY, Prefix::then);
                self.leads[count % CAPACITY] = Lead { prefix, start: at as u16, len: 3 };
                count += usize::from(at < starts.end);
            }
        }
        count
    }

    #[inline(always)]
    fn find_long_words<S: Simd>(&mut self, simd: S, finder: Finder, candidates: usize) {
        if self.long_words.len() < candidates {
            self.long_words.resize(2 * candidates, LongWord::default());
        }
        let (long_words, mut found) = (&mut self.long_words[..], 0);
        for &Lead { prefix, start, len } in &self.candidates[..candidates] {
            let word = Word(finder.value(simd, prefix) as i16);
            long_words[found] = LongWord { start, len, word, slack: 0 };
            found += usize::from(word.exists());
            // Any other cost goes to position zero, which nothing reads.
            let place = std::hint::select_unpredictable(word.exists() & (len <= 4), start, 0);
            self.costs[usize::from(len - 1) % 4].0[usize::from(place) % CAPACITY] = word.cost();
        }
        self.long_count = found;
    }

    #[inline(always)]
    fn measure_slack<S: Simd>(&mut self, simd: S, len: usize) {
        let best = self.after.0[FIRST];
        let mut earlier = i16x32::splat(simd, ABSENT);
        for at in vectors(len) {
            let before = self.before.load(simd, at) - best;
            self.cut_slack.store(at, before + self.after.load(simd, at));
            let cost = self.costs[1].load(simd, at);
            let slack = before + cost + self.after.load(simd, at + 2);
            let slack = cost.simd_eq(ABSENT).select(cost, slack);
            self.pair_slack.store(at, slack);
            self.join_slack.store(at, earlier.slide::<31>(slack));
            earlier = slack;
        }
        for word in &mut self.long_words[..self.long_count] {
            let start = usize::from(word.start).min(FIRST + MAX_UNITS);
            let end = start + usize::from(word.len).clamp(3, MAX_WORD);
            let around = self.before.0[start].wrapping_add(self.after.0[end]).wrapping_sub(best);
            word.slack = around.wrapping_add(word.word.cost());
            let mut lower =
                |gap: usize| self.join_slack.0[gap] = self.join_slack.0[gap].min(word.slack);
            // Three gaps cover most words, with no loop to mispredict.
            [start + 1, start + 2, end - 1].into_iter().for_each(&mut lower);
            if word.len > 4 {
                (start + 3..end - 1).for_each(lower);
            }
        }
    }
}

#[inline(always)]
fn sixteen<S: Simd>(simd: S, symbols: &[Symbol], from: usize) -> u32x16<S> {
    let (low, high) = u16x16::from_slice(simd, &symbols[from..from + 16]).widen();
    low.combine(high)
}
