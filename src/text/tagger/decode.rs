//! Viterbi on the tagger's own 16-bit scores, 32 tags to a vector.

use fearless_simd::i16x32;
use fearless_simd::prelude::*;

use crate::text::learn::chain::ChainWeights;

pub const LANES: usize = 32;

/// The scores of 32 tags.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Lanes(pub [i16; LANES]);

impl Lanes {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> i16x32<S> {
        i16x32::load_array_ref(simd, &self.0)
    }
}

/// A chain's weights, in rows of whole vectors.
pub struct Steps {
    /// How many vectors a row has.
    pub width: usize,
    states: usize,
    start: Vec<Lanes>,
    end: Vec<Lanes>,
    /// A row for each source, and the same with a row for each target.
    from: Vec<Lanes>,
    into: Vec<Lanes>,
    /// The most that each lane may score, which keeps spare lanes out of the running.
    ceiling: Vec<Lanes>,
}

impl Steps {
    pub fn new(chain: &ChainWeights, scale: f32) -> Self {
        let (states, width) = (chain.states(), chain.states().div_ceil(LANES));
        let row = |weight: &dyn Fn(usize) -> f64| {
            let lane = |state: usize| {
                if state < states {
                    (weight(state) * f64::from(scale)).round() as i16
                } else {
                    i16::MIN
                }
            };
            (0..width)
                .map(|vector| Lanes(std::array::from_fn(|at| lane(vector * LANES + at))))
                .collect::<Vec<_>>()
        };
        let step = |from: usize, to: usize| chain.transition[from * states + to];
        Self {
            width,
            states,
            start: row(&|state| chain.start[state]),
            end: row(&|state| chain.end[state]),
            from: (0..states).flat_map(|from| row(&|to| step(from, to))).collect(),
            into: (0..states).flat_map(|to| row(&|from| step(from, to))).collect(),
            ceiling: row(&|_| f64::INFINITY),
        }
    }

    /// The best path, given a row of scores for each step, which it overwrites.
    #[inline(always)]
    pub fn best_path<S: Simd>(&self, simd: S, scores: &mut [Lanes], width: usize) -> Vec<usize> {
        let mut path = vec![0; scores.len() / width];
        let mut leader = 0i16;
        for step in 0..path.len() {
            let (earlier, rest) = scores.split_at_mut(step * width);
            let mut highest = i16x32::splat(simd, i16::MIN);
            for (vector, own) in rest[..width].iter_mut().enumerate() {
                let mut arriving = self.start[vector].load(simd);
                if step > 0 {
                    let previous = &earlier[earlier.len() - width..];
                    // Two running maxima halve the chain of dependent instructions.
                    let mut best = [i16x32::splat(simd, i16::MIN); 2];
                    for from in 0..self.states {
                        let through = self.from[from * width + vector]
                            .load(simd)
                            .saturating_add(previous[from / LANES].0[from % LANES]);
                        best = [best[1], best[0].max(through)];
                    }
                    // Only differences matter, and this keeps them in range.
                    arriving = best[0].max(best[1]).saturating_sub(leader);
                }
                let total =
                    arriving.saturating_add(own.load(simd)).min(self.ceiling[vector].load(simd));
                (*own, highest) = (Lanes(total.to_array()), highest.max(total));
            }
            leader = highest.reduce_max();
        }
        let mut onward = &self.end[..];
        for (state, row) in path.iter_mut().zip(scores.chunks_exact(width)).rev() {
            let mut best = i32::MIN;
            for (vector, (own, onward)) in row.iter().zip(onward).enumerate() {
                let totals = own.load(simd).saturating_add(onward.load(simd));
                let highest = totals.reduce_max();
                if i32::from(highest) > best {
                    let lane = totals.simd_eq(highest).to_bitmask().trailing_zeros() as usize;
                    (best, *state) = (highest.into(), vector * LANES + lane);
                }
            }
            onward = &self.into[*state * width..][..width];
        }
        path
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::inference::{LogScores, Trellis};
    use crate::simd::dispatch;

    #[test]
    fn finds_a_path_as_good_as_the_general_viterbi() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        for states in [1, 2, 17, 32, 33, 70] {
            let (steps, mut chain) = (500, ChainWeights::free(states));
            chain.weights_mut().for_each(|weight| *weight = random.random_range(-40..40).into());
            let scores: Vec<f64> =
                (0..steps * states).map(|_| random.random_range(0..200).into()).collect();
            let (prepared, general) = (chain.prepare().unwrap(), LogScores::new(&scores, states));
            let best = Trellis::new(&prepared, &general, &[0, steps])
                .viterbi(&mut vec![0; steps])
                .unwrap()[0];

            let fast = Steps::new(&chain, 1.0);
            let mut lanes = vec![Lanes([999; LANES]); steps * fast.width];
            for (at, &score) in scores.iter().enumerate() {
                lanes[at / states * fast.width + at % states / LANES].0[at % states % LANES] =
                    score as i16;
            }
            let path = dispatch!(simd => fast.best_path(simd, &mut lanes, fast.width));
            let moves: f64 =
                path.array_windows().map(|[from, to]| chain.transition[from * states + to]).sum();
            let own: f64 =
                path.iter().zip(scores.chunks(states)).map(|(&state, row)| row[state]).sum();
            assert!(
                (chain.start[path[0]] + moves + own + chain.end[path[steps - 1]] - best).abs()
                    < 1e-6
            );
        }
    }
}
