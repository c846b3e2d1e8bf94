//! Weighted means and scatter that stay centred, so that a large offset costs no precision.
#![expect(clippy::needless_range_loop, reason = "index loops over register arrays unroll reliably")]

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::memory::zeroed;
use crate::simd::Tile;
use crate::simd::math::{dot, dots, has_many_registers, load, store, sum, vectors, weighted_sums};

/// For each of several groups: a total weight, a mean, and the scatter matrix around that mean.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Moments {
    dimension: usize,
    values: Vec<f64>,
}

/// One group of [`Moments`].
pub(super) struct Group<'a> {
    pub weight: f64,
    pub mean: &'a [f64],
    /// Row by row; only the lower triangle is filled.
    pub scatter: &'a [f64],
}

/// Lighter groups are ignored, since dividing by their weight could overflow.
const NEGLIGIBLE: f64 = 1e-200;

impl Moments {
    /// Empty groups, of vectors with `dimension` values.
    pub fn new(groups: usize, dimension: usize) -> Self {
        Self { dimension, values: zeroed(groups * (1 + dimension + dimension * dimension)) }
    }

    #[inline(always)]
    fn size(&self) -> usize {
        1 + self.dimension + self.dimension * self.dimension
    }

    pub(super) fn values(&self) -> &[f64] {
        &self.values
    }

    pub(super) fn has_shape_of(&self, other: &Self) -> bool {
        (self.dimension, self.values.len()) == (other.dimension, other.values.len())
    }

    pub(super) fn group(&self, index: usize) -> Group<'_> {
        let values = &self.values[index * self.size()..][..self.size()];
        let (mean, scatter) = values[1..].split_at(self.dimension);
        Group { weight: values[0], mean, scatter }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        (0..other.values.len() / self.size())
            .for_each(|index| self.add_group(index, &other.group(index)));
    }

    #[inline(always)]
    fn add_group(&mut self, index: usize, other: &Group) {
        if other.weight < NEGLIGIBLE {
            return;
        }
        let (size, dimension) = (self.size(), other.mean.len());
        let (weight, rest) = self.values[index * size..][..size].split_at_mut(1);
        let (mean, scatter) = rest.split_at_mut(dimension);
        let share = other.weight / (weight[0] + other.weight);
        for row in 0..dimension {
            let apart = weight[0] * share * (other.mean[row] - mean[row]);
            for column in 0..=row {
                let at = row * dimension + column;
                scatter[at] += other.scatter[at] + apart * (other.mean[column] - mean[column]);
            }
        }
        mean.iter_mut().zip(other.mean).for_each(|(mean, other)| *mean += share * (other - *mean));
        weight[0] += other.weight;
    }

    /// Adds weighted series, with no value missing, to as many groups of dimension one from `first`.
    /// Several at a time share the reading of the weights, and hide each other's latency.
    #[inline(always)]
    pub(super) fn add_series<S: Simd, const G: usize>(
        &mut self,
        simd: S,
        first: usize,
        weight: f64,
        weights: &[f64],
        series: [&[f64]; G],
    ) {
        if weight < NEGLIGIBLE {
            return;
        }
        let mut means = dots(simd, weights, series);
        means.iter_mut().for_each(|mean| *mean /= weight);
        let scatters = weighted_sums(
            simd,
            weights,
            series,
            #[inline(always)]
            |g, values, weights, sum| {
                let apart = values - means[g];
                (apart * weights).mul_add(apart, sum)
            },
        );
        for g in 0..G {
            self.add_group(
                first + g,
                &Group { weight, mean: &[means[g]], scatter: &[scatters[g]] },
            );
        }
    }

    /// Adds the weighted vectors `origin + offsets[t]` to a group, and `extra` to its scatter.
    /// `offsets` has no missing value, and is overwritten, as is `extra`.
    #[inline(always)]
    pub(super) fn add_vectors<S: Simd>(
        &mut self,
        simd: S,
        index: usize,
        weights: &[f64],
        origin: &[f64],
        offsets: &mut Tile,
        extra: &mut [f64],
    ) -> Result<()> {
        let (dimension, weight) = (self.dimension, sum(weights));
        if weight < NEGLIGIBLE {
            return Ok(());
        }
        let mut weighted = Tile::new(dimension, offsets.steps())?;
        let mut mean = origin.to_vec();
        for feature in 0..dimension {
            let (series, weighted) = (offsets.series_mut(feature), weighted.series_mut(feature));
            let centre = dot(simd, weights, series) / weight;
            mean[feature] += centre;
            for step in (0..series.len()).step_by(8) {
                let apart = load(simd, series, step) - centre;
                store(apart, series, step);
                store(apart * load(simd, weights, step), weighted, step);
            }
        }
        if has_many_registers::<S>() && dimension > 2 {
            add_products::<S, 4>(simd, &weighted, offsets, dimension, extra);
        } else {
            add_products::<S, 2>(simd, &weighted, offsets, dimension, extra);
        }
        self.add_group(index, &Group { weight, mean: &mean, scatter: extra });
        Ok(())
    }
}

/// Adds the lower triangle of `left` times `right` transposed to `out`, `SIDE` by `SIDE` at a time.
#[inline(always)]
fn add_products<S: Simd, const SIDE: usize>(
    simd: S,
    left: &Tile,
    right: &Tile,
    dimension: usize,
    out: &mut [f64],
) {
    let count = left.padded() / 8;
    for top in (0..dimension).step_by(SIDE) {
        for first in (0..=top).step_by(SIDE) {
            let (mut rows, mut columns) = ([&[][..]; SIDE], [&[][..]; SIDE]);
            for index in 0..SIDE {
                rows[index] = &vectors(left.series((top + index).min(dimension - 1)))[..count];
                columns[index] =
                    &vectors(right.series((first + index).min(dimension - 1)))[..count];
            }
            let mut sums = [[f64x8::splat(simd, 0.0); SIDE]; SIDE];
            for at in 0..count {
                for row in 0..SIDE {
                    let a = f64x8::load_array_ref(simd, &rows[row][at]);
                    for column in 0..SIDE {
                        sums[row][column] = a.mul_add(
                            f64x8::load_array_ref(simd, &columns[column][at]),
                            sums[row][column],
                        );
                    }
                }
            }
            for row in 0..SIDE {
                for column in 0..SIDE {
                    if first + column <= top + row && top + row < dimension {
                        out[(top + row) * dimension + first + column] +=
                            sums[row][column].reduce_sum();
                    }
                }
            }
        }
    }
}
