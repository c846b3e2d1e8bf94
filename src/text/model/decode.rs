//! Emission scores and the Viterbi pass over the four states.

use fearless_simd::prelude::*;
use fearless_simd::{i16x8, i16x16, i32x4, u8x16};

use super::alphabet::{Class, Symbol};
use super::features::{Features, ROW_STEP, long_word_rows};
use super::lattice::Lattice;
use super::track::{CAPACITY, FIRST, MAX_UNITS, positions};
use super::{BEGIN, END, MIDDLE, Model, Row, SINGLE, STATES, Word, states_of_word};
use crate::simd::dispatch;
use crate::text::rules::units::Gap;

/// The score of a state that the rules forbid.
pub const FORBIDDEN: i16 = i16::MIN;
/// By gap, the most that each state of the next unit may score.
const CEILINGS: [[i16; 8]; 3] = {
    let mut ceilings = [[i16::MAX; 8]; 3];
    let (cut, join) = (Gap::Cut as usize, Gap::Join as usize);
    (ceilings[cut][MIDDLE], ceilings[cut][END]) = (FORBIDDEN, FORBIDDEN);
    (ceilings[join][BEGIN], ceilings[join][SINGLE]) = (FORBIDDEN, FORBIDDEN);
    ceilings
};
/// The two states that can come before each. Only a finished word is followed by a new one.
const SOURCES: [[usize; STATES]; 2] = [[END, BEGIN, BEGIN, END], [SINGLE, MIDDLE, MIDDLE, SINGLE]];
/// From a bit for each state, set if its second source won, to twice each winner in two bits each.
const WINNERS: [u16; 16] = {
    let mut winners = [0; 16];
    let mut at = 0;
    while at < 16 * STATES {
        let (bits, state) = (at / STATES, at % STATES);
        winners[bits] |= (2 * SOURCES[bits >> state & 1][state] as u16) << (2 * state);
        at += 1;
    }
    winners
};
/// In nats, what each state of a user's word gains where the word list's best cover holds the word.
/// It takes much to hold a compound together, and little to leave its edges to the context.
const USER_WORD_BONUS: [f32; STATES] = [5.0, 25.0, 5.0, 0.0];

/// Working space for one stretch of text at a time.
pub struct Decoder {
    lattice: Lattice,
    features: Features,
    /// What long words and the user's words add at each position. It is zero between stretches.
    extras: [Row; CAPACITY],
    /// In their first halves, the emission scores of each position.
    scores: [[i16; 8]; CAPACITY],
    /// At each position, which states were reached from their second source.
    choices: [u8; CAPACITY],
    ends: [u8; MAX_UNITS + 1],
}

impl Default for Decoder {
    fn default() -> Self {
        Self {
            lattice: Lattice::default(),
            features: Features::default(),
            extras: [Row::default(); CAPACITY],
            scores: [[0; 8]; CAPACITY],
            choices: [0; CAPACITY],
            ends: [0; MAX_UNITS + 1],
        }
    }
}

impl Decoder {
    /// Decodes a stretch with no rules, for the sake of its features and scores.
    pub fn analyse(&mut self, model: &Model, symbols: &[Symbol], classes: &[Class]) {
        let gaps = &[Gap::Free; MAX_UNITS][..symbols.len()];
        dispatch!(simd => self.decode(simd, model, symbols, classes, gaps).len());
    }

    /// The shared rows found at a unit of the stretch last decoded.
    pub fn rows(&self, unit: usize) -> [u32; 5] {
        self.features.rows.each_ref().map(|rows| (rows.0[FIRST + unit] / ROW_STEP) as u32)
    }

    /// Lists the shared rows that long words add, as `(unit, row)` in order.
    pub fn long_word_rows(&self, found: &mut Vec<(usize, u32)>) {
        found.clear();
        for &word in self.lattice.long_words() {
            long_word_rows(word, |at, rows| found.extend(rows.map(|row| (at - FIRST, row as u32))));
        }
        found.sort_unstable();
    }

    /// The emission scores of the stretch last decoded.
    pub fn scores(&self) -> impl Iterator<Item = i16> {
        self.scores[positions(self.lattice.len)]
            .iter()
            .flat_map(|scores| &scores[..STATES])
            .copied()
    }

    /// Finds the best path through one to [`MAX_UNITS`] units, given the gap before each, and
    /// returns how many units come before the end of each word.
    #[inline(always)]
    pub fn decode<S: Simd>(
        &mut self,
        simd: S,
        model: &Model,
        symbols: &[Symbol],
        classes: &[Class],
        gaps: &[Gap],
    ) -> &[u8] {
        self.lattice.fill(simd, &model.lexicon, symbols, classes);
        self.features.fill(simd, &self.lattice);
        for &found in self.lattice.long_words() {
            long_word_rows(
                found,
                #[inline(always)]
                |at, rows| {
                    let [first, second] = rows.map(|row| (row as i16).wrapping_mul(ROW_STEP));
                    let extra = &mut self.extras[at % CAPACITY];
                    let rows =
                        model.shared_rows.load(simd, first) + model.shared_rows.load(simd, second);
                    *extra = Row((extra.load(simd) + rows).to_array());
                },
            );
        }
        if model.lexicon.has_user_words {
            self.favour_user_words(USER_WORD_BONUS.map(|nats| (nats * model.scale) as i16));
        }
        let last = self.viterbi(simd, model, gaps);
        self.trace_back(last)
    }

    #[inline(never)]
    fn favour_user_words(&mut self, bonus: [i16; STATES]) {
        let lattice = &self.lattice;
        let mut favour = |start: usize, len: usize, word: Word, slack: i16| {
            if word.is_from_user() & (slack <= 0) {
                for (at, state) in (start..).zip(states_of_word(len)) {
                    let own = &mut self.extras[at].0[STATES + state];
                    *own = own.saturating_add(bonus[state]);
                }
            }
        };
        for at in positions(lattice.len) {
            favour(at, 2, Word(lattice.pair_words.0[at]), lattice.pair_slack.0[at]);
        }
        for long in lattice.long_words() {
            favour(long.start.into(), long.len.into(), long.word, long.slack);
        }
    }

    /// Sums the rows and steps through the states in one loop, so that each hides the other's
    /// latency. Returns the last state.
    #[inline(always)]
    fn viterbi<S: Simd>(&mut self, simd: S, model: &Model, gaps: &[Gap]) -> usize {
        const NEVER: i32 = i32::MIN / 2;
        let (shared, own, pairs) =
            (&*model.shared_rows, &model.symbol_rows[..], &model.lexicon.pair_weights[..]);
        let zero = i16x16::splat(simd, 0);
        // The scores of four positions so far. Once a position's rows are in, the first is whole.
        let mut window = zero;
        macro_rules! take_rows {
            ($at:expr) => {{
                let at = $at % CAPACITY;
                let pair = pairs[self.lattice.pair_rows[at] as usize].map(i16::from);
                let mut sum = std::mem::take(&mut self.extras[at]).load(simd)
                    + i16x16::load_array(simd, pair);
                sum += own[usize::from(self.lattice.symbols.0[at] as Symbol)].load(simd);
                for rows in &self.features.rows {
                    sum += shared.load(simd, rows.0[at]);
                }
                // A plain sum would be rearranged into one long chain from step to step.
                window = window.slide::<STATES>(zero).saturating_add(sum);
            }};
        }
        let weights =
            SOURCES.map(|from| std::array::from_fn(|to| model.transition[from[to]][to].into()));
        let picks =
            SOURCES.map(|from| std::array::from_fn(|byte| (4 * from[byte / 4] + byte % 4) as u8));
        let weights = [i32x4::load_array(simd, weights[0]), i32x4::load_array(simd, weights[1])];
        let picks = [u8x16::load_array(simd, picks[0]), u8x16::load_array(simd, picks[1])];
        let start = i32x4::load_array(
            simd,
            [model.start[BEGIN].into(), NEVER, NEVER, model.start[SINGLE].into()],
        );
        let mut arriving = [start; 2];
        macro_rules! step {
            ($at:expr, $gap:expr) => {{
                let scores =
                    window.split().0.min(i16x8::load_array_ref(simd, &CEILINGS[$gap as usize]));
                self.scores[$at % CAPACITY] = scores.to_array();
                self.choices[$at % CAPACITY] = arriving[1].simd_gt(arriving[0]).to_bitmask() as u8;
                arriving[0].max(arriving[1]) + scores.widen().0
            }};
        }
        take_rows!(FIRST);
        let last = gaps.len() - 1;
        for (at, &gap) in positions(last).zip(gaps) {
            take_rows!(at + 1);
            let best = step!(at, gap);
            arriving = [
                best.swizzle_dyn_within_blocks(picks[0]) + weights[0],
                best.swizzle_dyn_within_blocks(picks[1]) + weights[1],
            ];
        }
        window = window.slide::<STATES>(zero);
        let best = step!(FIRST + last, gaps[last]);
        let ending = |state: usize| best[state] + i32::from(model.end[state]);
        std::hint::select_unpredictable(ending(SINGLE) > ending(END), SINGLE, END)
    }

    #[inline(always)]
    fn trace_back(&mut self, last_state: usize) -> &[u8] {
        let (mut doubled, mut free) = (2 * last_state, u8::MAX);
        for at in positions(self.lattice.len).rev() {
            self.ends[usize::from(free)] = (at + 1 - FIRST) as u8;
            free = free.wrapping_sub(u8::from(doubled >= 2 * END));
            doubled = usize::from(WINNERS[usize::from(self.choices[at] % 16)]) >> doubled & 6;
        }
        &self.ends[usize::from(free) + 1..]
    }
}
