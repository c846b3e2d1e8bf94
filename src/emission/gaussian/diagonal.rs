//! Scores and moments where the features are independent.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::Gaussian;
use crate::Result;
use crate::emission::{Block, Emission, Moments};
use crate::simd::Tile;
use crate::simd::math::{has_many_registers, or_if_nan, sum};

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
        if has_many_registers::<S>() {
            self.add_groups::<S, 8>(simd, terms, block, scores)
        } else {
            self.add_groups::<S, 4>(simd, terms, block, scores)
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
            let terms = &terms[state * self.features..][..self.features];
            let own = (self.mean_of(state), terms, terms.iter().map(|term| term.1).sum());
            let (groups, rest) = scores.series_mut(state).as_chunks_mut().0.as_chunks_mut::<G>();
            for (index, out) in groups.iter_mut().enumerate() {
                add_diagonal_terms(simd, own, block, G * index, out);
            }
            for (index, out) in (G * groups.len()..).zip(rest) {
                add_diagonal_terms(simd, own, block, index, std::array::from_mut(out));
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
        if has_many_registers::<S>() {
            self.accumulate_groups::<S, 4>(simd, block, weights, moments)
        } else {
            self.accumulate_groups::<S, 2>(simd, block, weights, moments)
        }
    }

    /// Takes `G` features at a time.
    #[inline(always)]
    fn accumulate_groups<S: Simd, const G: usize>(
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
            let together = if block.has_missing() { 0 } else { self.features / G * G };
            for first in (0..together).step_by(G) {
                let series: [_; G] = std::array::from_fn(|index| block.feature(first + index));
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
/// `peaks` is the total of the peaks in its `terms`.
#[inline(always)]
fn add_diagonal_terms<S: Simd, const G: usize>(
    simd: S,
    (means, terms, peaks): (&[f64], &[(f64, f64)], f64),
    block: &Block,
    first: usize,
    out: &mut [[f64; 8]; G],
) {
    let mut sums = [f64x8::splat(simd, 0.0); G];
    for (sum, out) in sums.iter_mut().zip(&*out) {
        *sum = f64x8::load_array_ref(simd, out);
    }
    let features = block.vectors_of_features::<G>(first).zip(means).zip(terms);
    if block.has_missing() {
        for ((values, &mean), &(unit, peak)) in features {
            for (sum, values) in sums.iter_mut().zip(values) {
                let size = (f64x8::load_array_ref(simd, values) - mean) * unit;
                *sum += or_if_nan((-size).mul_add(size, peak), 0.0);
            }
        }
    } else {
        sums.iter_mut().for_each(|sum| *sum += peaks);
        for ((values, &mean), &(unit, _)) in features {
            for (sum, values) in sums.iter_mut().zip(values) {
                let size = (f64x8::load_array_ref(simd, values) - mean) * unit;
                *sum = (-size).mul_add(size, *sum);
            }
        }
    }
    for (sum, out) in sums.iter().zip(out) {
        sum.store_array(out);
    }
}
