//! Emission scores, and the best path through several stretches of text at once.
//!
//! The stretches lie side by side, each followed by two edges. A position's rows also weigh the one
//! before it, so the Viterbi steps run one position behind the rows, and the cuts begin two behind.

use fearless_simd::prelude::*;
use fearless_simd::{i16x16, u8x32};

use super::alphabet::{Class, Symbol};
use super::features::{Features, ROW_STEP, long_word_rows};
use super::lattice::Lattice;
use super::track::{CAPACITY, FIRST, LANES, MAX_POSITIONS, eights, vectors};
use super::viterbi::{BEYOND, Cuts, ENTRY_STEP, GROUP, OPENING, Paths, allows, trace_back};
use super::{Model, Row, STATES, Word, states_of_word};
use crate::simd::dispatch;
use crate::text::bits::set_bits;
use crate::text::rules::gaps::Gap;

/// The score of a state that the rules forbid.
pub const FORBIDDEN: i16 = i16::MIN;
/// In nats, what each state of a user's word gains where the word list's best cover holds the word.
/// It takes much to hold a compound together, and little to leave its edges to the context.
const USER_WORD_BONUS: [f32; STATES] = [5.0, 25.0, 5.0, 0.0];

/// Where a stretch lies among those that are decoded together.
#[derive(Clone, Copy)]
pub struct Place {
    offset: usize,
    pub len: usize,
}

/// Working space. Most of the cost of a short stretch is fixed, so it takes several at a time.
pub struct Decoder {
    lattice: Lattice,
    features: Features,
    /// What long words and the user's words add at each position. It is zero between uses.
    extras: [Row; CAPACITY],
    /// How each position is entered, times [`ENTRY_STEP`].
    entries: [u8; CAPACITY],
    scores: [[i16; STATES]; CAPACITY],
    groups: [u32; MAX_POSITIONS / GROUP],
    cuts: Cuts,
}

impl Default for Decoder {
    fn default() -> Self {
        Self {
            lattice: Lattice::default(),
            features: Features::default(),
            extras: [Row::default(); CAPACITY],
            entries: [BEYOND * ENTRY_STEP; CAPACITY],
            scores: [[0; STATES]; CAPACITY],
            groups: [0; _],
            cuts: [0; _],
        }
    }
}

impl Decoder {
    /// Decodes one stretch with no rules, for the sake of its features and scores.
    pub fn analyse(&mut self, model: &Model, symbols: &[Symbol], classes: &[Class]) -> Place {
        let len = symbols.len();
        let symbols = [symbols, &[0; LANES]].concat();
        let classes = [classes, &[Class::Space; LANES]].concat();
        self.clear();
        let place = dispatch!(simd => {
            self.push(simd, &symbols, &classes, |_| u8x32::splat(simd, Gap::Free as u8), len)
        });
        self.decode(model);
        place
    }

    /// The shared rows found at a unit of the stretch last analysed.
    pub fn rows(&self, unit: usize) -> [u32; 5] {
        self.features.rows.each_ref().map(|rows| (rows.0[FIRST + unit] / ROW_STEP) as u32)
    }

    /// Lists the shared rows that its long words add, as `(unit, row)` in order.
    pub fn long_word_rows(&self, found: &mut Vec<(usize, u32)>) {
        found.clear();
        for &word in self.lattice.long_words() {
            long_word_rows(word, |at, rows| found.extend(rows.map(|row| (at - FIRST, row as u32))));
        }
        found.sort_unstable();
    }

    /// The emission scores of a stretch that has been decoded.
    pub fn scores(&self, place: Place) -> impl Iterator<Item = i16> {
        (FIRST + place.offset..).take(place.len).flat_map(move |at| {
            let entry = self.entries[at] / ENTRY_STEP;
            let scores = self.scores[at].into_iter().enumerate();
            scores.map(move |(state, score)| if allows(entry, state) { score } else { FORBIDDEN })
        })
    }

    /// Some bits that tell which units of a decoded stretch begin a word, and the place of its first.
    #[inline(always)]
    pub fn cuts(&self, place: Place) -> (&[u64], usize) {
        (&self.cuts, place.offset + 2)
    }

    pub fn clear(&mut self) {
        self.lattice.len = 0;
    }

    pub fn has_room(&self, units: usize) -> bool {
        self.lattice.has_room(units)
    }

    /// Appends a stretch of `len` units, which the slices outlast by a vector. `gaps(unit)` gives
    /// the [`Gap`]s before that unit and the next ones.
    #[inline(always)]
    pub fn push<S: Simd>(
        &mut self,
        simd: S,
        symbols: &[Symbol],
        classes: &[Class],
        gaps: impl Fn(usize) -> u8x32<S>,
        len: usize,
    ) -> Place {
        let offset = self.lattice.len;
        self.lattice.push(simd, symbols, classes, len);
        let entries = &mut self.entries[FIRST + offset..];
        for from in (0..len).step_by(LANES) {
            (gaps(from) << ENTRY_STEP.ilog2()).store_slice(&mut entries[from..][..LANES]);
        }
        entries[0] = OPENING * ENTRY_STEP;
        entries[len..][..2 * GROUP].fill(BEYOND * ENTRY_STEP);
        Place { offset, len }
    }

    /// Finds the best path through each stretch.
    pub fn decode(&mut self, model: &Model) {
        dispatch!(simd => {
            self.lattice.fill(simd, &model.lexicon);
            self.features.fill(simd, &self.lattice);
            self.weigh_long_words(simd, model);
            if model.lexicon.has_user_words {
                self.favour_user_words(simd, USER_WORD_BONUS.map(|nats| (nats * model.scale) as i16));
            }
            let groups = self.viterbi(simd, model);
            trace_back(&self.groups[..groups], &mut self.cuts);
        });
    }

    #[inline(always)]
    fn weigh_long_words<S: Simd>(&mut self, simd: S, model: &Model) {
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
    }

    #[inline(always)]
    fn favour_user_words<S: Simd>(&mut self, simd: S, bonus: [i16; STATES]) {
        let lattice = &self.lattice;
        let mut favour = |start: usize, len: usize| {
            for (at, state) in (start..).zip(states_of_word(len)) {
                let own = &mut self.extras[at].0[STATES + state];
                *own = own.saturating_add(bonus[state]);
            }
        };
        for at in vectors::<S>(lattice.len) {
            let from_user = (lattice.pair_words.load(simd, at) & Word::USER).simd_ne(0);
            let favoured = from_user & lattice.pair_slack.load(simd, at).simd_le(0);
            set_bits(favoured.to_bitmask()).for_each(|lane| favour(at + lane, 2));
        }
        for long in lattice.long_words() {
            if long.word.is_from_user() & (long.slack <= 0) {
                favour(long.start.into(), long.len.into());
            }
        }
    }

    /// Sums the rows and steps through the states in one loop, so that each hides the other's
    /// latency. Returns how many groups of steps it took.
    #[inline(always)]
    fn viterbi<S: Simd>(&mut self, simd: S, model: &Model) -> usize {
        let (shared, own, pairs) =
            (&*model.shared_rows, &model.symbol_rows[..], &model.lexicon.pair_weights[..]);
        let (mut paths, zero) = (Paths::new(simd, &model.steps), i16x16::splat(simd, 0));
        // The scores of four positions so far. Once a position's rows are in, the first is whole.
        let mut window = zero;
        let groups = eights(self.lattice.len).len() / GROUP;
        for group in 0..groups {
            // A loop would not be unrolled, and then `step` could not know its bit in advance.
            macro_rules! steps {
                ($($index:literal)*) => {$(
                    let at = FIRST + group * GROUP + $index;
                    let pair = pairs[self.lattice.pair_rows[at] as usize].map(i16::from);
                    let mut sum = std::mem::take(&mut self.extras[at]).load(simd)
                        + i16x16::load_array(simd, pair);
                    sum += own[usize::from(self.lattice.symbols.0[at] as Symbol)].load(simd);
                    for rows in &self.features.rows {
                        sum += shared.load(simd, rows.0[at]);
                    }
                    // A plain sum would be rearranged into one long chain from step to step.
                    window = window.slide::<STATES>(zero).saturating_add(sum);
                    let whole = window.split().0;
                    self.scores[at - 1].copy_from_slice(&whole.as_slice()[..STATES]);
                    paths.step(simd, $index, self.entries[at - 1], whole.widen().0);
                )*};
            }
            steps!(0 1 2 3 4 5 6 7);
            self.groups[group] = paths.end_group(simd);
        }
        groups
    }
}
