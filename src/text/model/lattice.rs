//! Finding every known word in stretches of text, and how well each fits the likeliest way of
//! covering them with known words.

use fearless_simd::prelude::*;
use fearless_simd::{i16x32, u8x32};

use super::alphabet::{Class, Symbol, shape};
use super::cover::least_costs;
use super::lexicon::{Lexicon, MAX_WORD};
use super::track::{
    CAPACITY, FIRST, LANES, Lanes, MAX_POSITIONS, Track, eights, moved_on, vectors,
};
use super::word::Word;
use crate::text::lookup::words::Search;

/// How many positions stand empty after each stretch, so that no feature sees across to the next.
const EDGES: usize = 2;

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

/// Stretches side by side. Entries past the last are left over from earlier ones.
#[repr(align(64))]
pub struct Lattice {
    /// How many positions are in use.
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
    search: Search,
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
            search: Search::default(),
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

    pub fn has_room(&self, units: usize) -> bool {
        self.len + units + EDGES <= MAX_POSITIONS
    }

    /// Appends a stretch of `len` units, which the slices outlast by a vector.
    #[inline(always)]
    pub fn push<S: Simd>(&mut self, simd: S, symbols: &[Symbol], classes: &[Class], len: usize) {
        const _: () = assert!(shape::EDGE == 0 && Class::Space as u8 == 0);
        assert!(self.has_room(len));
        let (symbols, classes): (&[i16], &[u8]) =
            (bytemuck::cast_slice(symbols), bytemuck::cast_slice(classes));
        let start = FIRST + self.len;
        let (lanes, edges) = (i16x32::from_fn(simd, |lane| lane as i16), i16x32::splat(simd, 0));
        let mut from = 0;
        while from < len {
            let is_unit = lanes.simd_lt((len - from) as i16);
            let (low, high) = u8x32::from_slice(simd, &classes[from..][..LANES]).widen();
            self.symbols.store(
                start + from,
                is_unit.select(i16x32::from_slice(simd, &symbols[from..][..LANES]), edges),
            );
            self.classes.store(start + from, is_unit.select(low.combine(high).bitcast(), edges));
            from += LANES;
        }
        for track in [&mut self.symbols, &mut self.classes] {
            track.0[start + from..][..2 * LANES].fill(0);
        }
        self.len += len + EDGES;
    }

    /// Analyses the stretches that have been pushed.
    #[inline(always)]
    pub fn fill<S: Simd>(&mut self, simd: S, lexicon: &Lexicon) {
        let len = self.len;
        assert!(len <= MAX_POSITIONS);
        let symbols = bytemuck::cast_slice(&self.symbols.0[FIRST..]);
        // The long words that the search sends for arrive behind the pairs.
        lexicon.long.begin_search(simd, symbols, [len; 2], &mut self.search);
        find_singles(lexicon, &self.symbols.0[eights(len)], &mut self.costs[0].0[FIRST..]);
        lexicon.long.finish_search(simd, symbols, &mut self.search);
        self.find_pairs(simd, lexicon, len);
        self.find_long_words(lexicon);
        least_costs(simd, &self.costs, len, &mut self.before, &mut self.after);
        self.measure_slack(simd, len);
    }

    #[inline(always)]
    fn find_pairs<S: Simd>(&mut self, simd: S, lexicon: &Lexicon, len: usize) {
        let (pairs, absent) = (lexicon.pair_table(), Lanes::<S>::splat(simd, ABSENT));
        let (lanes, half) = (Lanes::<S>::LEN, S::u32s::LEN);
        for at in vectors::<S>(len) {
            let mut values = [0; LANES];
            for eight in 0..lanes / 8 {
                let place = at - FIRST + 8 * eight;
                if eight == 0 || place < len {
                    let found = pairs.get_eight(simd, self.search.pair_hashes(place));
                    found.store_slice(&mut values[8 * eight..][..8]);
                }
            }
            let low = S::u32s::from_slice(simd, &values[..half]);
            let high = S::u32s::from_slice(simd, &values[half..lanes]);
            (low >> Word::BITS).store_slice(&mut self.pair_rows[at..][..half]);
            (high >> Word::BITS).store_slice(&mut self.pair_rows[at + half..][..half]);
            let words = low.narrow(high).bitcast::<Lanes<S>>() & ((1 << Word::BITS) - 1);
            self.pair_words.store(at, words);

            let (single, pair) = (self.costs[0].load(simd, at) & Word::COST, words & Word::COST);
            let unknown = Lanes::<S>::splat(simd, UNKNOWN_SINGLE);
            self.costs[0].store(at, single.simd_eq(0).select(unknown, single));
            self.costs[1].store(at, pair.simd_eq(0).select(absent, pair));
            self.costs[2].store(at, absent);
            self.costs[3].store(at, absent);
        }
    }

    #[inline(always)]
    fn find_long_words(&mut self, lexicon: &Lexicon) {
        let leads = self.search.leads();
        if self.long_words.len() < leads.len() {
            self.long_words.resize(2 * leads.len(), LongWord::default());
        }
        let (long_words, mut found) = (&mut self.long_words[..], 0);
        for &lead in leads {
            let (word, start, len) =
                (Word(lexicon.long.confirm(lead) as i16), FIRST as u16 + lead.start, lead.len);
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
        let mut earlier = Lanes::<S>::splat(simd, ABSENT);
        for at in vectors::<S>(len) {
            let before = self.before.load(simd, at) - best;
            self.cut_slack.store(at, before + self.after.load(simd, at));
            let cost = self.costs[1].load(simd, at);
            let slack = before + cost + self.after.ahead::<2, S>(simd, at);
            let slack = cost.simd_eq(ABSENT).select(cost, slack);
            self.pair_slack.store(at, slack);
            self.join_slack.store(at, moved_on!(earlier, slack, 1));
            earlier = slack;
        }
        for word in &mut self.long_words[..self.long_count] {
            let start = usize::from(word.start).min(FIRST + MAX_POSITIONS);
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

/// Looks up the words of one unit, eight at a time.
#[inline(always)]
fn find_singles(lexicon: &Lexicon, symbols: &[i16], words: &mut [i16]) {
    for (words, symbols) in words.as_chunks_mut::<8>().0.iter_mut().zip(symbols.as_chunks::<8>().0)
    {
        for (word, &symbol) in words.iter_mut().zip(symbols) {
            *word = lexicon.singles[usize::from(symbol as Symbol)].0;
        }
    }
}
