//! The cheapest way to cover a stretch with known words, from each end.
//!
//! The textbook recursion takes one position at a time. Here the unknown is what each unit adds to
//! the least cost, which depends only on the few units in the same tangle of overlapping words. So
//! all the lanes are improved at once until they stop changing, which takes a few rounds and is exact.

use fearless_simd::prelude::*;

use super::track::{Lanes, Track, moved_on, vectors};

/// The rounds that nearly every vector needs, which are not worth a test.
const SURE_ROUNDS: usize = 3;

/// One vector in one direction.
#[derive(Clone, Copy)]
struct Sweep<S: Simd, const RIGHTWARDS: bool> {
    /// Of the words of each length that finish at each lane.
    costs: [Lanes<S>; 4],
    /// What each unit adds to the least cost, here and in the previous vector.
    steps: Lanes<S>,
    previous: Lanes<S>,
}

/// The lanes `$n` back along the direction, reaching into the previous vector.
macro_rules! back {
    ($now:expr, $previous:expr, $n:literal) => {
        if RIGHTWARDS { moved_on!($previous, $now, $n) } else { $now.slide::<$n>($previous) }
    };
}

impl<S: Simd, const RIGHTWARDS: bool> Sweep<S, RIGHTWARDS> {
    #[inline(always)]
    fn new(costs: [Lanes<S>; 4], previous: Lanes<S>) -> Self {
        Self { costs, steps: costs[0], previous }
    }

    #[inline(always)]
    fn improve(&mut self) {
        let Self { costs: [one, two, three, four], steps, previous } = *self;
        let (first, second) = (back!(steps, previous, 1), back!(steps, previous, 2));
        let longer = three.min(four - back!(steps, previous, 3)) - (first + second);
        self.steps = one.min(two - first).min(longer);
    }

    /// The running sums of the steps.
    #[inline(always)]
    fn totals(&self, simd: S) -> Lanes<S> {
        let (mut totals, zero) = (self.steps, Lanes::<S>::splat(simd, 0));
        totals += back!(totals, zero, 1);
        totals += back!(totals, zero, 2);
        totals += back!(totals, zero, 4);
        if Lanes::<S>::LEN > 8 {
            totals += back!(totals, zero, 8);
        }
        if Lanes::<S>::LEN > 16 {
            totals += back!(totals, zero, 16);
        }
        totals
    }
}

/// One lane in every lane. Taking it out as a number would break the vector's store into pieces.
#[inline(always)]
fn spread<S: Simd>(simd: S, values: Lanes<S>, lane: usize) -> Lanes<S> {
    values.swizzle_dyn(S::u8s::from_fn(simd, |byte| (2 * lane + byte % 2) as u8))
}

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
    let (zero, lanes) = (Lanes::<S>::splat(simd, 0), Lanes::<S>::LEN);
    let (mut steps, mut carried) = ([zero; 2], [zero; 2]);
    // The two directions take their rounds in turn, so that each hides the other's latency.
    for (at, from_end) in vectors::<S>(len).zip(vectors::<S>(len).rev()) {
        let [one, two, three, four] = costs;
        let ending = [
            one.load(simd, at),
            moved_on!(two.load(simd, at - lanes), two.load(simd, at), 1),
            moved_on!(three.load(simd, at - lanes), three.load(simd, at), 2),
            moved_on!(four.load(simd, at - lanes), four.load(simd, at), 3),
        ];
        let starting = [
            one.load(simd, from_end),
            two.load(simd, from_end),
            three.load(simd, from_end),
            four.load(simd, from_end),
        ];
        let mut left = Sweep::<S, true>::new(ending, steps[0]);
        let mut right = Sweep::<S, false>::new(starting, steps[1]);
        for _ in 0..SURE_ROUNDS {
            left.improve();
            right.improve();
        }
        // Each round settles at least one more lane.
        for _ in 0..lanes {
            steps = [left.steps, right.steps];
            left.improve();
            right.improve();
            if ((left.steps ^ steps[0]) | (right.steps ^ steps[1])).simd_eq(0).all_true() {
                break;
            }
        }
        // They are the same as the last round's, but ready sooner.
        [left.steps, right.steps] = steps;
        let totals = [left.totals(simd) + carried[0], right.totals(simd) + carried[1]];
        before.store(at, totals[0] - left.steps);
        after.store(from_end, totals[1]);
        carried = [spread(simd, totals[0], lanes - 1), spread(simd, totals[1], 0)];
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::lattice::ABSENT;
    use super::super::track::{CAPACITY, FIRST, MAX_UNITS};
    use super::*;
    use crate::simd::{at_every_level, dispatch};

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
            at_every_level(|| {
                dispatch!(simd => least_costs(simd, &costs, len + 1, &mut fast_before, &mut fast_after));
                for gap in 0..=len {
                    assert_eq!(fast_before.0[FIRST + gap].wrapping_sub(fast_before.0[FIRST]), before[gap] as i16);
                    assert_eq!(fast_after.0[FIRST + gap].wrapping_sub(fast_after.0[FIRST + len]), after[gap] as i16);
                }
            });
        }
    }
}
