//! The Viterbi pass over the four states.
//!
//! A path carries its last eight choices in the low byte of its score, so taking the better of two
//! paths also records which it was, and the way back is traced eight positions at a time.

use fearless_simd::prelude::*;
use fearless_simd::{i32x4, u8x16};

use super::track::MAX_POSITIONS;
use super::{BEGIN, END, MIDDLE, SINGLE, STATES, opens_word};
use crate::text::bits::WORD;
use crate::text::rules::gaps::Gap;

/// How many positions' choices a score carries.
pub const GROUP: usize = 8;
const CHOICES: i32 = (1 << GROUP) - 1;
/// The states by whether the gap before (the low bit) and the gap after are cut.
const BETWEEN: [usize; STATES] = [MIDDLE, BEGIN, END, SINGLE];
/// The two states that can come before each. Only a finished word is followed by a new one.
const SOURCES: [[usize; STATES]; 2] = [[END, BEGIN, BEGIN, END], [SINGLE, MIDDLE, MIDDLE, SINGLE]];
/// The weight of a forbidden step: more than any detour round it, which takes under four steps.
const NEVER: i32 = -(1 << 19);

/// How a position is entered: across a [`Gap`], or as one of these.
pub const OPENING: u8 = 3;
pub const BEYOND: u8 = 4;
/// A way of entering is kept as its number times this, which a processor scales to bytes at no cost.
pub const ENTRY_STEP: u8 = 4;

type Weights = ([i16; STATES], [[i16; STATES]; STATES], [i16; STATES]);

/// The start, transition and end weights. Beyond a stretch the one state is `SINGLE`, so starting
/// and ending are steps like any other.
#[derive(Clone)]
pub struct Steps {
    weights: Weights,
    /// For each way of entering, the weights from each source. Any 8-bit offset lies inside.
    by_entry: Box<[[i32; 2]; 256 + STATES]>,
}

impl Steps {
    pub fn new(
        start: [i16; STATES],
        transition: [[i16; STATES]; STATES],
        end: [i16; STATES],
    ) -> Self {
        let weight = |entry: u8, from: usize, to: usize| match entry {
            OPENING => (from == SINGLE && opens_word(to)).then_some(start[to]),
            BEYOND => (to == SINGLE).then_some(end[from]),
            _ => allows(entry, to).then_some(transition[from][to]),
        };
        let mut by_entry = Box::new([[0; 2]; _]);
        for (entry, row) in (0..=BEYOND).zip(by_entry.as_flattened_mut().chunks_mut(2 * STATES)) {
            for ((slot, &from), to) in
                row.iter_mut().zip(SOURCES.as_flattened()).zip((0..STATES).cycle())
            {
                *slot = weight(entry, from, to).map_or(NEVER, i32::from) << GROUP;
            }
        }
        Self { weights: (start, transition, end), by_entry }
    }

    pub fn weights(&self) -> Weights {
        self.weights
    }
}

/// Whether the rules leave a state open to a position that is entered so.
pub fn allows(entry: u8, state: usize) -> bool {
    let barred = if opens_word(state) { Gap::Join } else { Gap::Cut };
    entry != barred as u8
}

/// The best path to each state so far.
pub struct Paths<'a, S: Simd> {
    scores: i32x4<S>,
    by_entry: &'a [[i32; 2]; 256 + STATES],
}

/// The bytes of these lanes of a vector of scores.
const fn lanes(from: [usize; STATES]) -> [u8; 16] {
    let (mut bytes, mut at) = ([0; 16], 0);
    while at < 16 {
        bytes[at] = (4 * from[at / 4] + at % 4) as u8;
        at += 1;
    }
    bytes
}

impl<'a, S: Simd> Paths<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, steps: &'a Steps) -> Self {
        Self { scores: i32x4::splat(simd, 0), by_entry: &steps.by_entry }
    }

    #[inline(always)]
    fn pick(&self, simd: S, bytes: [u8; 16]) -> i32x4<S> {
        self.scores.swizzle_dyn_within_blocks(u8x16::load_array(simd, bytes))
    }

    /// Takes the position at `index` in its group. The newest choice is the highest bit, and is set
    /// for the first source, which therefore wins a tie.
    #[inline(always)]
    pub fn step(&mut self, simd: S, index: usize, entry: u8, emission: i32x4<S>) {
        let weights = self.by_entry[usize::from(entry)..][..STATES].as_flattened();
        let emission = emission << GROUP as u32;
        let first = (i32x4::from_slice(simd, &weights[..STATES]) + emission) | 1 << index;
        // The mask changes nothing, but keeps this sum out of the chain from step to step.
        let second = (i32x4::from_slice(simd, &weights[STATES..]) + emission) & !CHOICES;
        let first = self.pick(simd, const { lanes(SOURCES[0]) }) + first;
        self.scores = first.max(self.pick(simd, const { lanes(SOURCES[1]) }) + second);
    }

    /// Ends a group, and returns a byte of choices for each state, in the order of [`BETWEEN`].
    #[inline(always)]
    pub fn end_group(&mut self, simd: S) -> u32 {
        let bytes = std::array::from_fn(|at| 4 * BETWEEN[at % STATES] as u8);
        let choices = self.pick(simd, bytes)[0] as u32;
        self.scores =
            (self.scores | CHOICES) - (self.pick(simd, const { lanes([0; _]) }) | CHOICES);
        choices
    }
}

/// A bit for each gap that the best path cuts. The first is the gap before the position before the
/// first step.
pub type Cuts = [u64; MAX_POSITIONS / WORD + 2];

/// Follows the choices back from a last position that lies beyond the text.
#[inline(always)]
pub fn trace_back(groups: &[u32], cuts: &mut Cuts) {
    let mut recent = 0b11u64;
    for (index, &choices) in groups.iter().enumerate().rev() {
        // A first source is `BEGIN` or `END`, whose two gaps differ. So each gap is the last state's
        // first gap, flipped by every choice from there on.
        let mut gaps = choices ^ (choices >> 1 & 0x7F7F_7F7F);
        gaps ^= gaps >> 2 & 0x3F3F_3F3F;
        gaps ^= (gaps >> 4 & 0x0F0F_0F0F) ^ 0xFF00_FF00;
        recent = recent << GROUP | u64::from((gaps >> (recent % 4 * 8)) as u8);
        cuts[index * GROUP / WORD] = recent;
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::generator;
    use crate::simd::{at_every_level, dispatch};

    /// The first of the best paths, comparing choices from the last back.
    fn textbook((start, transition, end): Weights, steps: &[(u8, [i16; STATES])]) -> Vec<usize> {
        let better = |a: (i64, Vec<usize>), b: (i64, Vec<usize>)| if b.0 > a.0 { b } else { a };
        let never = i64::MIN / 1024;
        let mut best =
            [start[BEGIN].into(), never, never, start[SINGLE].into()].map(|score| (score, vec![]));
        for (at, &(entry, emission)) in steps.iter().enumerate() {
            best = std::array::from_fn(|to| {
                let [first, second] = SOURCES.map(|from| from[to]).map(|from| {
                    (best[from].0 + i64::from(transition[from][to]), best[from].1.clone())
                });
                let (score, path) = if at == 0 { best[to].clone() } else { better(first, second) };
                let score = if allows(entry, to) { score + i64::from(emission[to]) } else { never };
                (score, [path, vec![to]].concat())
            });
        }
        let [first, second] = [END, SINGLE]
            .map(|state| (best[state].0 + i64::from(end[state]), best[state].1.clone()));
        better(first, second).1
    }

    #[test]
    fn agrees_with_the_textbook_on_ties_and_extremes() {
        let random = &mut generator(0, 0);
        for trial in 0..600 {
            let values = [[-1, 0, 1], [-70, 9, 40], [i16::MIN, 0, i16::MAX]][trial % 3];
            let len = random.random_range(1..60usize);
            let mut row = || std::array::from_fn(|_| values[random.random_range(0..3)]);
            let weights: Weights = (row(), [row(), row(), row(), row()], row());
            let mut steps: Vec<_> = (0..len).map(|_| (OPENING, row())).collect();
            for step in &mut steps[1..] {
                step.0 = random.random_range(0..6u8).saturating_sub(3);
            }
            let (expected, chain) =
                (textbook(weights, &steps), Steps::new(weights.0, weights.1, weights.2));
            steps.insert(0, (BEYOND, [0; STATES]));
            steps.resize((len + 2).next_multiple_of(GROUP), steps[0]);
            at_every_level(|| {
                let (mut groups, mut cuts) = (Vec::new(), [0; _]);
                dispatch!(simd => {
                    let mut paths = Paths::new(simd, &chain);
                    for group in steps.chunks(GROUP) {
                        for (index, &(entry, emission)) in group.iter().enumerate() {
                            let emission = i32x4::load_array(simd, emission.map(i32::from));
                            paths.step(simd, index, entry * ENTRY_STEP, emission);
                        }
                        groups.push(paths.end_group(simd));
                    }
                });
                trace_back(&groups, &mut cuts);
                let found = (2..len + 2).map(|gap| BETWEEN[(cuts[0] >> gap) as usize % 4]);
                assert_eq!(found.collect::<Vec<_>>(), expected);
            });
        }
    }
}
