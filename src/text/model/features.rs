//! The features that are not a character or a pair, as indices into one table of weight rows.
//!
//! A row found at some position weighs the four states of four positions: the one before, itself
//! and the two after. The trainer and the decoder both read their rows from here.

use bytemuck::{Pod, Zeroable};
use fearless_simd::i16x16;
use fearless_simd::prelude::*;

use super::Row;
use super::alphabet::{Class, shape};
use super::lattice::{ABSENT, Lattice, LongWord};
use super::track::{Lanes, Track, vectors};
use super::word::Word;

const CLASSES: i16 = Class::ALL.len() as i16;
const MARGIN_LEVELS: i16 = 16;
/// The highest margin level at which the word list still cuts.
const CUT_LEVEL: i16 = 6;
const FREQUENCY_LEVELS: i16 = 16;
/// A word's slack is graded by how many of these it exceeds.
const SLACK_STEPS: [i16; 3] = [0, 21, 56];
/// Words of two, three and four units, then the head and the tail of a longer one.
const WORD_PARTS: i16 = 5;
const ROWS_BY_FREQUENCY: i16 = (SLACK_STEPS.len() as i16 + 1) * FREQUENCY_LEVELS;
const ROWS_BY_KIND: i16 = 2 * Word::KINDS;

/// Row zero stands for no feature, and stays zero.
const CLASS_TRIPLES: i16 = 1;
const MARGINS: i16 = CLASS_TRIPLES + CLASSES * CLASSES * CLASSES;
const REPEATS: i16 = MARGINS + MARGIN_LEVELS * MARGIN_LEVELS;
const WORD_FREQUENCIES: i16 = REPEATS + 32 * CLASSES;
const WORD_KINDS: i16 = WORD_FREQUENCIES + WORD_PARTS * ROWS_BY_FREQUENCY;
/// How many rows the table has.
pub const ROWS: usize = (WORD_KINDS + WORD_PARTS * ROWS_BY_KIND) as usize;

/// Grades a cost, or a vector of them: each level is about twice as frequent as the next.
macro_rules! frequency_level {
    ($cost:expr) => {
        (($cost.max(35).min(125) - 35) * 43) >> 8
    };
}

/// Rows are found by their number times this, which a processor scales to bytes at no cost.
pub const ROW_STEP: i16 = 4;

/// The weights of the rows. Any 16-bit offset lies inside, so that reading needs no check.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct SharedRows(pub [Row; (1 << 16) / ROW_STEP as usize + 1]);

impl SharedRows {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, offset: i16) -> i16x16<S> {
        let start = usize::from(offset as u16) * (16 / ROW_STEP as usize);
        i16x16::from_slice(simd, &bytemuck::cast_slice(&self.0)[start..start + 16])
    }
}

/// The five rows at each position, times [`ROW_STEP`].
#[derive(Default)]
pub struct Features {
    pub rows: [Track; 5],
    margins: Track,
}

impl Features {
    #[inline(always)]
    pub fn fill<S: Simd>(&mut self, simd: S, lattice: &Lattice) {
        let zero = Lanes::<S>::splat(simd, 0);
        macro_rules! when {
            ($mask:expr, $value:expr) => {
                $mask.select(zero + $value, zero)
            };
        }
        // How strongly the word list alone wants each gap cut, in steps of about two nats.
        for at in vectors::<S>(lattice.len) {
            let (cut, join) = (lattice.cut_slack.load(simd, at), lattice.join_slack.load(simd, at));
            let level = (((cut - join + 15) >> 4) + CUT_LEVEL).max(1).min(MARGIN_LEVELS - 1);
            self.margins.store(at, when!(join.simd_lt(ABSENT), level));
        }
        for at in vectors::<S>(lattice.len) {
            let classes = &lattice.classes;
            let (previous, class) = (classes.load(simd, at - 1), classes.load(simd, at));
            let triple = (previous * CLASSES + class) * CLASSES + classes.load(simd, at + 1);
            let is_unit = lattice.symbols.load(simd, at).simd_ne(shape::EDGE as i16);
            self.rows[0].store(at, when!(is_unit, triple + CLASS_TRIPLES) * ROW_STEP);

            let (left, right) = (self.margins.load(simd, at), self.margins.ahead::<1, S>(simd, at));
            self.rows[1]
                .store(at, when!(is_unit, left * MARGIN_LEVELS + right + MARGINS) * ROW_STEP);

            let symbols = &lattice.symbols;
            let (here, next) = (symbols.load(simd, at), symbols.load(simd, at + 1));
            let pattern = when!(here.simd_eq(next), 1)
                + when!(symbols.load(simd, at - 1).simd_eq(next), 2)
                + when!(here.simd_eq(symbols.load(simd, at + 2)), 4)
                + when!(left.simd_gt(CUT_LEVEL), 8)
                + when!(right.simd_gt(CUT_LEVEL), 16);
            self.rows[2].store(at, when!(is_unit, pattern * CLASSES + class + REPEATS) * ROW_STEP);

            let (word, slack) =
                (lattice.pair_words.load(simd, at), lattice.pair_slack.load(simd, at));
            let mut by_frequency = frequency_level!(word & Word::COST) + WORD_FREQUENCIES;
            for step in SLACK_STEPS {
                by_frequency += when!(slack.simd_gt(step), FREQUENCY_LEVELS);
            }
            let kind = (word >> Word::KIND_SHIFT) & (Word::KINDS - 1);
            let by_kind = kind + when!(slack.simd_gt(0), Word::KINDS) + WORD_KINDS;
            self.rows[3].store(at, when!(word.simd_ne(0), by_frequency) * ROW_STEP);
            self.rows[4].store(at, when!(word.simd_ne(0), by_kind) * ROW_STEP);
        }
    }
}

/// Calls `add` with the position and the two rows of each part of a long word.
#[inline(always)]
pub fn long_word_rows(found: LongWord, mut add: impl FnMut(usize, [usize; 2])) {
    let LongWord { start, len, word, slack } = found;
    let grade: i16 = SLACK_STEPS.iter().map(|&step| i16::from(slack > step)).sum();
    let by_frequency = WORD_FREQUENCIES + grade * FREQUENCY_LEVELS + frequency_level!(word.cost());
    let kind = (word.0 >> Word::KIND_SHIFT) & (Word::KINDS - 1);
    let by_kind = WORD_KINDS + i16::from(slack > 0) * Word::KINDS + kind;
    let rows = |part: i16| {
        [
            (by_frequency + part * ROWS_BY_FREQUENCY) as usize,
            (by_kind + part * ROWS_BY_KIND) as usize,
        ]
    };
    add(usize::from(start) + 1, rows(len.min(5) as i16 - 2));
    if len >= 5 {
        add(usize::from(start + len) - 3, rows(WORD_PARTS - 1));
    }
}
