//! Scores and moments where the features are independent.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::Gaussian;
use crate::Result;
use crate::emission::{Block, Emission, Moments};
use crate::simd::Tile;
use crate::simd::math::{or_if_nan, sum, vectors};

impl Gaussian {
    #[inline(always)]
    pub(super) fn add_diagonal_scores<S: Simd>(
        &self,
        simd: S,
        terms: &[(f64, f64)],
        block: &Block,
        scores: &mut Tile,
    ) {
        // As many sums as stay in registers.
        match S::f64s::LEN {
            8 => self.add_groups::<S, 8>(simd, terms, block, scores),
            _ => self.add_groups::<S, 4>(simd, terms, block, scores),
        }
    }

    #[inline(always)]
    fn add_groups<S: Simd, const G: usize>(
        &self,
        simd: S,
        terms: &[(f64, f64)],
        block: &Block,
        scores: &mut Tile,
    ) {
        for state in 0..self.states() {
            let (means, terms) = (self.mean_of(state), &terms[state * self.features..]);
            let (groups, rest) = scores.series_mut(state).as_chunks_mut().0.as_chunks_mut::<G>();
            for (index, out) in groups.iter_mut().enumerate() {
                add_diagonal_terms(simd, means, terms, block, G * index, out);
            }
            for (index, out) in (G * groups.len()..).zip(rest) {
                add_diagonal_terms(simd, means, terms, block, index, std::array::from_mut(out));
            }
        }
    }

    #[inline(always)]
    pub(super) fn accumulate_diagonal<S: Simd>(
        &self,
        simd: S,
        block: &Block,
        weights: &Tile,
        moments: &mut Moments,
    ) -> Result<()> {
        let (mut known, mut kept) = (Tile::new(1, block.steps())?, Tile::new(1, block.steps())?);
        let (known, kept) = (known.series_mut(0), kept.series_mut(0));
        for state in 0..self.states() {
            let (weights, total) = (weights.series(state), sum(weights.series(state)));
            let together = if block.has_missing() { 0 } else { self.features / 4 * 4 };
            for first in (0..together).step_by(4) {
                let series = [0, 1, 2, 3].map(|index| block.feature(first + index));
                moments.add_series(simd, state * self.features + first, total, weights, series);
            }
            for feature in together..self.features {
                let (values, group) = (block.feature(feature), state * self.features + feature);
                if !block.has_missing() {
                    moments.add_series(simd, group, total, weights, [values]);
                    continue;
                }
                for ((known, kept), (&value, &weight)) in
                    known.iter_mut().zip(&mut *kept).zip(values.iter().zip(weights))
                {
                    (*known, *kept) = if value.is_nan() { (0.0, 0.0) } else { (value, weight) };
                }
                moments.add_series(simd, group, sum(kept), kept, [known]);
            }
        }
        Ok(())
    }
}

/// Adds one state's scores to `G` vectors of steps from the `first` on, summing them in registers.
#[inline(always)]
fn add_diagonal_terms<S: Simd, const G: usize>(
    simd: S,
    means: &[f64],
    terms: &[(f64, f64)],
    block: &Block,
    first: usize,
    out: &mut [[f64; 8]; G],
) {
    let mut sums = [f64x8::splat(simd, 0.0); G];
    for (sum, out) in sums.iter_mut().zip(&*out) {
        *sum = f64x8::load_array_ref(simd, out);
    }
    for (feature, (&mean, &(unit, peak))) in means.iter().zip(terms).enumerate() {
        for (sum, values) in sums.iter_mut().zip(&vectors(block.feature(feature))[first..][..G]) {
            let size = (f64x8::load_array_ref(simd, values) - mean) * unit;
            let score = (-size).mul_add(size, peak);
            *sum += if block.has_missing() { or_if_nan(score, 0.0) } else { score };
        }
    }
    for (sum, out) in sums.iter().zip(out) {
        sum.store_array(out);
    }
}
