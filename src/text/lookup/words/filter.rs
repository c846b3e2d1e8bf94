//! A filter that clears most places of a text with one read for each.
//!
//! Each pair of adjacent letters has a cell. A word of three or four letters sets the same two bits
//! in the cell of every pair in it, and so do the first five letters of a longer one. The cell of a
//! common pair has most bits set, but its neighbours' seldom have.
//!
//! Many words from a small alphabet do fill the cells of all its pairs. So where many places seem
//! likely, a plain Bloom filter is asked as well.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::brief;
use super::prefix::{LANES, Letter, Prefix, SHORT, STIRRER, pair_hashes};
use crate::memory::HugePages;
use crate::simd::{gather, prefetch, read_lane};

/// What the filter can say of more than [`SHORT`] letters, as a shift of their hash.
const IS_WORD: u32 = 0;
const BEGINS_WORD: u32 = 10;
const BIT_SHIFTS: [u32; 2] = [27, 22];
/// How many claims a cell takes on average, at most.
const CLAIMS_FOR_EACH: usize = 3;
/// More likely words than this at sixteen places are worth a second opinion.
const MANY: u32 = 5;

/// With two `PARTS` it takes any words: the second part of a cell is for those of two letters. With
/// one it takes longer words from a large alphabet. The numbers of cells are powers of two.
#[derive(Clone)]
pub struct Filter<const PARTS: usize> {
    cells: Vec<[u32; PARTS], HugePages>,
    /// For the words of one letter, if there are any.
    singles: Vec<[u32; 1], HugePages>,
    /// The plain Bloom filter.
    plain: Vec<[u32; 1], HugePages>,
    /// For the later letters of long words. Few places get that far, so it stays out of the cache.
    long: Vec<[u32; 1], HugePages>,
}

/// What the filter says of sixteen places, as a bit for each.
pub struct Verdict {
    /// Words of one letter and of two whose value is [`brief::SURE`].
    pub sure: [u64; 2],
    /// Any other short words that are likely, by length and lane.
    pub short: u64,
    /// Where a longer word may begin.
    pub long: u64,
}

/// The hashes of the pairs at sixteen places, and the bits of their letters together.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Pairs {
    pub hashes: [u32; LANES],
    letters: [u32; LANES],
    /// The hashes of the first letters alone.
    singles: [u32; LANES],
}

/// For sixteen places, [`Prefix::pairs`] of some letters, and the bits that all their cells have.
#[derive(Clone, Copy)]
pub struct Cells<S: Simd> {
    hashes: u32x16<S>,
    cells: u32x16<S>,
}

impl<S: Simd> Cells<S> {
    /// Those past the end of a text.
    #[inline(always)]
    pub fn empty(simd: S) -> Self {
        let zero = u32x16::splat(simd, 0);
        Self { hashes: zero, cells: zero }
    }

    /// With the pair `N` places on as well, given the pairs here and at the next sixteen places.
    #[inline(always)]
    fn and<const N: usize>(self, [here, next]: [Self; 2]) -> Self {
        Self {
            hashes: self.hashes * STIRRER + here.hashes.slide::<N>(next.hashes),
            cells: self.cells & here.cells.slide::<N>(next.cells),
        }
    }

    /// A bit for each place that has its hash's [`bits`].
    #[inline(always)]
    fn claimed(self) -> u64 {
        let (Self { hashes, cells }, [first, second]) = (self, BIT_SHIFTS);
        (cells >> (hashes >> first) & cells >> (hashes >> second & 31) & 1).simd_ne(0).to_bitmask()
    }
}

fn cells<const PARTS: usize>(count: usize) -> Vec<[u32; PARTS], HugePages> {
    HugePages::table(count.clamp(brief::FEWEST_CELLS, 1 << 30).next_power_of_two(), || [0; PARTS])
}

/// By the highest bits of the hash. It lies outside a table that is empty.
#[inline(always)]
fn place<T>(cells: &[T], hash: u32) -> usize {
    hash.wrapping_shr((cells.len() as u32).leading_zeros() + 1) as usize
}

#[inline(always)]
fn bits(hash: u32) -> u32 {
    BIT_SHIFTS.iter().fold(0, |bits, shift| bits | 1 << (hash >> shift & 31))
}

/// Sets some bits in the cell of a hash.
#[inline(always)]
fn claim<const PARTS: usize>(cells: &mut [[u32; PARTS]], (hash, bits): (u32, u32)) {
    cells[place(cells, hash)][0] |= bits;
}

/// Whether they are set.
#[inline(always)]
fn says<const PARTS: usize>(cells: &[[u32; PARTS]], (hash, bits): (u32, u32)) -> bool {
    bits & !cells[place(cells, hash)][0] == 0
}

/// How much a filter has to hold.
#[derive(Clone, Copy, Default)]
pub struct Load {
    singles: usize,
    pairs: usize,
    claims: usize,
    long_claims: usize,
}

impl Load {
    pub fn add(&mut self, len: usize, words: usize) {
        match len {
            1 => self.singles += words,
            2 => self.pairs += words,
            _ => {
                self.claims += words * SHORT.min(len - 1);
                self.long_claims += words * len.saturating_sub(SHORT);
            }
        }
    }

    fn cells(self) -> [usize; 3] {
        let [singles, pairs] =
            [self.singles, self.pairs].map(|words| words * brief::CELLS_FOR_EACH);
        [singles, pairs.max(self.claims / CLAIMS_FOR_EACH), self.long_claims / CLAIMS_FOR_EACH]
    }
}

impl<const PARTS: usize> Filter<PARTS> {
    const BRIEF: usize = PARTS - 1;

    pub fn new(load: Load) -> Self {
        let [singles, pairs, long] = load.cells();
        let only_if =
            |needed: bool, count| if needed { cells(count) } else { Vec::new_in(HugePages) };
        Self {
            cells: cells(pairs),
            singles: only_if(singles > 0, singles),
            plain: only_if(PARTS == 2, pairs),
            // With room to spare, since outgrowing it means entering every word again.
            long: cells(long.max(pairs / 4)),
        }
    }

    #[inline]
    pub fn has_room(&self, load: Load) -> bool {
        let [singles, pairs, long] = load.cells();
        singles <= self.singles.len() && pairs <= self.cells.len() && long <= self.long.len()
    }

    /// Enters a word for which there is room, or changes its value.
    #[inline]
    pub fn set<L: Letter>(&mut self, word: &[L], value: u16) {
        if word.len() > 2 {
            return self.set_longer(word);
        }
        assert!(PARTS == 2, "this filter is for longer words");
        let hash = Prefix::of(word).pair;
        let (single, pair) = (place(&self.singles, hash), place(&self.cells, hash));
        let cell = if word.len() == 1 {
            &mut self.singles[single][0]
        } else {
            &mut self.cells[pair][Self::BRIEF]
        };
        brief::set(cell, word, hash, value);
    }

    #[inline]
    fn set_longer<L: Letter>(&mut self, word: &[L]) {
        let (head, tail) = word.split_at(word.len().min(SHORT + 1));
        let mut prefix = Prefix::of(head);
        if PARTS == 2 {
            claim(&mut self.plain, (prefix.pairs, bits(prefix.pairs.wrapping_mul(STIRRER))));
        }
        for pair in head.windows(2) {
            claim(&mut self.cells, (Prefix::of(pair).pair, bits(prefix.pairs)));
        }
        for &letter in tail {
            prefix = prefix.then(letter);
            claim(&mut self.long, long_claim(prefix, BEGINS_WORD));
        }
        if word.len() > SHORT {
            claim(&mut self.long, long_claim(prefix, IS_WORD));
        }
    }

    /// Whether a word may begin with, or be, these letters.
    #[inline(always)]
    pub fn may_begin(&self, prefix: Prefix) -> bool {
        match prefix.len {
            ..=SHORT => true,
            len if len == SHORT + 1 => says(&self.cells, (prefix.pair, bits(prefix.pairs))),
            _ => says(&self.long, long_claim(prefix, BEGINS_WORD)),
        }
    }

    #[inline(always)]
    pub fn may_hold(&self, word: Prefix) -> bool {
        let may_hold = |cell| brief::may_hold(cell, word.pair);
        match word.len {
            ..=2 if PARTS == 1 => false,
            ..=1 => self
                .singles
                .get(place(&self.singles, word.pair))
                .is_some_and(|cell| may_hold(cell[0])),
            2 => may_hold(self.cells[place(&self.cells, word.pair)][Self::BRIEF]),
            3..=SHORT => says(&self.cells, (word.pair, bits(word.pairs))),
            _ => says(&self.long, long_claim(word, IS_WORD)),
        }
    }

    /// Hashes the pairs at sixteen letters, given the next sixteen too.
    #[inline(always)]
    pub fn hash<S: Simd>(&self, letters: u32x16<S>, next: u32x16<S>, pairs: &mut Pairs) {
        let seconds = letters.slide::<1>(next);
        pair_hashes(letters, seconds).store_array(&mut pairs.hashes);
        if PARTS == 2 {
            (letters | seconds).store_array(&mut pairs.letters);
            pair_hashes(letters, u32x16::splat(letters.simd, 0)).store_array(&mut pairs.singles);
        }
    }

    /// Sends for the cell of a pair.
    #[inline(always)]
    pub fn prefetch(&self, hash: u32) {
        prefetch(self.cells.as_ptr().wrapping_add(place(&self.cells, hash)));
    }

    /// Sends for the cells of sixteen.
    #[inline(always)]
    pub fn prefetch_sixteen(&self, pairs: &Pairs) {
        (0..LANES).for_each(|lane| self.prefetch(read_lane(&pairs.hashes, lane)));
    }

    /// Asks about sixteen places, which come before `next` and then take its place.
    #[inline(always)]
    pub fn ask<S: Simd>(&self, simd: S, pairs: &Pairs, next: &mut Cells<S>) -> Verdict {
        let parts = gather(simd, &self.cells, &pairs.hashes);
        let load = |lanes| u32x16::load_array_ref(simd, lanes);
        let two = Cells { hashes: load(&pairs.hashes), cells: parts[0] };
        let both = [two, std::mem::replace(next, two)];
        let three = two.and::<1>(both);
        let four = three.and::<2>(both);
        let five = four.and::<3>(both);
        let mut likely = three.claimed() | four.claimed() << LANES | five.claimed() << (2 * LANES);
        if PARTS == 2 && likely.count_ones() > MANY {
            likely &= self.ask_plainly(three)
                | self.ask_plainly(four) << LANES
                | self.ask_plainly(five) << (2 * LANES);
        }
        let mut verdict =
            Verdict { sure: [0; 2], short: likely << (2 * LANES), long: likely >> (2 * LANES) };
        if PARTS == 2 {
            let (sure, likely) = brief::find(parts[Self::BRIEF], two.hashes, load(&pairs.letters));
            (verdict.sure[1], verdict.short) = (sure, verdict.short | likely << LANES);
            if !self.singles.is_empty() {
                let [cells] = gather(simd, &self.singles, &pairs.singles);
                let (sure, likely) = brief::find(cells, load(&pairs.singles), load(&[0; LANES]));
                (verdict.sure[0], verdict.short) = (sure, verdict.short | likely);
            }
        }
        verdict
    }

    #[inline(always)]
    fn ask_plainly<S: Simd>(&self, Cells { hashes, .. }: Cells<S>) -> u64 {
        let [cells] = gather(hashes.simd, &self.plain, &hashes.to_array());
        Cells { hashes: hashes * STIRRER, cells }.claimed()
    }
}

/// The hash of the cell, and the bits, that say something of more than [`SHORT`] letters.
#[inline(always)]
fn long_claim(prefix: Prefix, claim: u32) -> (u32, u32) {
    ((prefix.for_table >> 32) as u32, bits((prefix.for_table as u32) << claim))
}
