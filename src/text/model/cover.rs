//! The cheapest way to cover a stretch with known words, from each end.
//!
//! The textbook recursion takes one position at a time. Here the unknown is what each unit adds to
//! the least cost, which depends only on the few units in the same tangle of overlapping words. So
//! all 32 lanes are improved at once until they stop changing, which takes a few rounds and is exact.

use fearless_simd::i16x32;
use fearless_simd::prelude::*;

use super::track::{LANES, Track, vectors};

/// The rounds that nearly every vector needs, which are not worth a test.
const SURE_ROUNDS: usize = 3;

/// Defines one direction, given how to look `$n` lanes back along it, into the previous vector.
macro_rules! direction {
    ($name:ident, |$now:ident, $previous:ident, $n:ident| $back:expr, $last_lane:expr) => {
        /// From the costs of the words of each length that finish at each lane, and the steps and
        /// totals of the previous vector: those of this one.
        #[inline(always)]
        fn $name<S: Simd>(costs: [i16x32<S>; 4], previous: [i16x32<S>; 2]) -> [i16x32<S>; 2] {
            macro_rules! back {
                ($a:expr, $b:expr, $lanes:literal) => {{
                    const $n: usize = $lanes;
                    let ($now, $previous) = ($a, $b);
                    $back
                }};
            }
            macro_rules! improve {
                ($steps:expr) => {{
                    let four = costs[3] - back!($steps, previous[0], 3);
                    let three = four.min(costs[2]) - back!($steps, previous[0], 2);
                    (three.min(costs[1]) - back!($steps, previous[0], 1)).min(costs[0])
                }};
            }
            let mut steps = costs[0];
            for _ in 0..SURE_ROUNDS {
                steps = improve!(steps);
            }
            // Each round settles at least one more lane.
            for _ in 0..LANES {
                let nearly = improve!(steps);
                steps = improve!(nearly);
                if steps.simd_eq(nearly).all_true() {
                    break;
                }
            }
            let (mut totals, zero) = (steps, steps ^ steps);
            totals += back!(totals, zero, 1);
            totals += back!(totals, zero, 2);
            totals += back!(totals, zero, 4);
            totals += back!(totals, zero, 8);
            totals += back!(totals, zero, 16);
            [steps, totals + previous[1][$last_lane]]
        }
    };
}

direction!(rightwards, |now, previous, N| previous.slide::<{ LANES - N }>(now), LANES - 1);
direction!(leftwards, |now, previous, N| now.slide::<N>(previous), 0);

/// From the costs of the words of one to four units that start at each position, finds the least
/// cost of all the units `before` each gap and of all those `after` it. Both are off by a constant
/// and may wrap round, which does no harm since only differences are used.
#[inline(always)]
pub fn least_costs<S: Simd>(
    simd: S,
    costs: &[Track; 4],
    len: usize,
    before: &mut Track,
    after: &mut Track,
) {
    let zero = i16x32::splat(simd, 0);
    let (mut left, mut right) = ([zero; 2], [zero; 2]);
    for (at, from_end) in vectors(len).zip(vectors(len).rev()) {
        let [one, two, three, four] = costs;
        let ending = [
            one.load(simd, at),
            two.load(simd, at - 1),
            three.load(simd, at - 2),
            four.load(simd, at - 3),
        ];
        left = rightwards(ending, left);
        before.store(at, left[1] - left[0]);
        let at = from_end;
        right = leftwards(
            [one.load(simd, at), two.load(simd, at), three.load(simd, at), four.load(simd, at)],
            right,
        );
        after.store(at, right[1]);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::lattice::ABSENT;
    use super::super::track::{CAPACITY, FIRST, MAX_UNITS};
    use super::*;
    use crate::simd::dispatch;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(0), ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_the_textbook(drawn in prop::collection::vec([1..300i16, 1..300, 1..300, 1..300], 1..MAX_UNITS)) {
            let len = drawn.len();
            let mut costs = [100, ABSENT, ABSENT, ABSENT].map(|cost| Track([cost; CAPACITY]));
            let (mut before, mut after) = (vec![i32::MAX; len + 1], vec![i32::MAX; len + 1]);
            (before[0], after[len]) = (0, 0);
            let words = (0..len).flat_map(|at| (0..4).map(move |extra| (at, extra)));
            let words: Vec<_> = words.filter(|&(at, extra)| at + extra < len && (extra == 0 || drawn[at][extra] < 128)).collect();
            for &(at, extra) in &words {
                costs[extra].0[FIRST + at] = drawn[at][extra];
                before[at + extra + 1] = before[at + extra + 1].min(before[at] + i32::from(drawn[at][extra]));
            }
            for &(at, extra) in words.iter().rev() {
                after[at] = after[at].min(after[at + extra + 1] + i32::from(drawn[at][extra]));
            }
            let (mut fast_before, mut fast_after) = (Track::default(), Track::default());
            dispatch!(simd => least_costs(simd, &costs, len, &mut fast_before, &mut fast_after));
            for gap in 0..=len {
                prop_assert_eq!(fast_before.0[FIRST + gap].wrapping_sub(fast_before.0[FIRST]), before[gap] as i16);
                prop_assert_eq!(fast_after.0[FIRST + gap].wrapping_sub(fast_after.0[FIRST + len]), after[gap] as i16);
            }
        }
    }
}
