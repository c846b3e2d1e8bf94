//! A multivariate normal distribution around zero, with a full covariance.
#![expect(clippy::needless_range_loop, reason = "triangular algebra reads best with indices")]

use std::f64::consts::TAU;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use rand_distr::{Distribution, StandardNormal};

use super::Update;
use crate::Result;
use crate::error::ensure;
use crate::random::Generator;
use crate::simd::Tile;
use crate::simd::math::{load, store};

/// Replaces the lower triangle of `matrix` by its Cholesky factor. `pivot(row, variance)` sees each
/// conditional variance, and returns the one to use.
pub(super) fn factor(matrix: &mut [f64], size: usize, mut pivot: impl FnMut(usize, f64) -> f64) {
    for row in 0..size {
        for column in 0..=row {
            let explained: f64 =
                (0..column).map(|k| matrix[row * size + k] * matrix[column * size + k]).sum();
            let rest = matrix[row * size + column] - explained;
            matrix[row * size + column] = if column == row {
                pivot(row, rest).sqrt()
            } else {
                rest / matrix[column * size + column]
            };
        }
    }
}

/// Solves `L x = values` in place, for the leading rows of a factor with rows of `size`.
pub(super) fn solve_lower(factor: &[f64], size: usize, values: &mut [f64]) {
    for row in 0..values.len() {
        let known: f64 = (0..row).map(|k| factor[row * size + k] * values[k]).sum();
        values[row] = (values[row] - known) / factor[row * size + row];
    }
}

/// Solves `Lᵀ x = values` in place, likewise.
pub(super) fn solve_upper(factor: &[f64], size: usize, values: &mut [f64]) {
    for row in (0..values.len()).rev() {
        let known: f64 = (row + 1..values.len()).map(|k| factor[k * size + row] * values[k]).sum();
        values[row] = (values[row] - known) / factor[row * size + row];
    }
}

/// Completes a covariance from its lower triangle, raising its diagonal until each feature keeps its
/// floor of variance given the features before it. Returns how many features collapsed.
pub(super) fn apply_floors(covariance: &mut [f64], size: usize, update: &Update) -> usize {
    let (mut lower, mut collapsed) = (covariance.to_vec(), 0);
    factor(&mut lower, size, |row, variance| {
        // The second bound keeps the matrix positive definite in floating point.
        let floor = update.floor(row).max(1e-12 * covariance[row * size + row]);
        if variance < floor {
            covariance[row * size + row] += floor - variance;
            collapsed += usize::from(update.can_collapse(row));
        }
        variance.max(floor)
    });
    (0..size).for_each(|row| {
        (0..row)
            .for_each(|column| covariance[column * size + row] = covariance[row * size + column])
    });
    collapsed
}

#[derive(Clone)]
pub(super) struct Normal {
    size: usize,
    lower: Vec<f64>,
    /// The inverse of `lower`, which turns a draw into independent standard normals.
    whitening: Vec<f64>,
    precision: Vec<f64>,
    /// The log-density at zero.
    peak: f64,
}

impl Normal {
    /// One for each `size` by `size` matrix of `covariances`, which are finite.
    pub fn all(
        covariances: &[f64],
        size: usize,
        name: impl Fn(usize) -> String,
    ) -> Result<Vec<Self>> {
        let build = |(index, matrix): (usize, &[f64])| {
            let mirrored = |row: usize, column: usize| {
                let scale = (matrix[row * size + row].abs().sqrt())
                    * matrix[column * size + column].abs().sqrt();
                (matrix[row * size + column] - matrix[column * size + row]).abs() <= 1e-6 * scale
            };
            ensure!(
                (0..size).all(|row| (0..row).all(|column| mirrored(row, column))),
                "{} is not symmetric",
                name(index)
            );
            let (mut lower, mut definite) = (matrix.to_vec(), true);
            factor(&mut lower, size, |row, variance| {
                definite &= variance > (1e-15 * matrix[row * size + row]).max(1e-305);
                variance
            });
            ensure!(definite, "{} is not positive definite", name(index));
            Ok(Self::from_factor(lower, size))
        };
        covariances.chunks_exact(size * size).enumerate().map(build).collect()
    }

    fn from_factor(lower: Vec<f64>, size: usize) -> Self {
        let (mut whitening, mut precision) = (vec![0.0; size * size], vec![0.0; size * size]);
        for (column, values) in precision.chunks_exact_mut(size).enumerate() {
            values[column] = 1.0;
            solve_lower(&lower, size, values);
            (0..size).for_each(|row| whitening[row * size + column] = values[row]);
            solve_upper(&lower, size, values);
        }
        let peak = -0.5 * size as f64 * TAU.ln()
            - (0..size).map(|row| lower[row * size + row].ln()).sum::<f64>();
        Self { size, lower, whitening, precision, peak }
    }

    /// Adds a draw to `out`.
    pub fn add_draw(&self, random: &mut Generator, out: &mut [f64]) {
        for column in 0..self.size {
            let noise: f64 = StandardNormal.sample(random);
            (column..self.size)
                .for_each(|row| out[row] += self.lower[row * self.size + column] * noise);
        }
    }

    /// Adds the log-density of each step of `offsets` to `out`. Missing values are marginalised out.
    #[inline(always)]
    pub fn add_scores<S: Simd>(
        &self,
        simd: S,
        offsets: &mut Tile,
        has_missing: bool,
        out: &mut [f64],
    ) {
        if has_missing {
            // The marginal density is the full one at the conditional mean, over that mean's own density.
            self.impute(offsets, |step, gap| out[step] -= gap.map_or(self.peak, Gap::peak));
        }
        let mut step = 0;
        while step + 32 <= out.len() {
            self.add_vectors::<S, 4>(simd, offsets, step, out);
            step += 32;
        }
        for step in (step..out.len()).step_by(8) {
            self.add_vectors::<S, 1>(simd, offsets, step, out);
        }
    }

    #[inline(always)]
    fn add_vectors<S: Simd, const COUNT: usize>(
        &self,
        simd: S,
        offsets: &Tile,
        step: usize,
        out: &mut [f64],
    ) {
        let (values, stride) = offsets.flat();
        let mut squares = [f64x8::splat(simd, 0.0); COUNT];
        for (row, weights) in self.whitening.chunks_exact(self.size).enumerate() {
            let mut white = [f64x8::splat(simd, 0.0); COUNT];
            let mut at = step;
            for &weight in &weights[..=row] {
                let series = &values[at..at + 8 * COUNT];
                for index in 0..COUNT {
                    white[index] = load(simd, series, 8 * index).mul_add(weight, white[index]);
                }
                at += stride;
            }
            for index in 0..COUNT {
                squares[index] = white[index].mul_add(white[index], squares[index]);
            }
        }
        for index in 0..COUNT {
            let at = step + 8 * index;
            store(load(simd, out, at) + squares[index].mul_add(-0.5, self.peak), out, at);
        }
    }

    /// Replaces each missing value by its mean given the rest of its step, and calls
    /// `visit(step, gap)` for each such step. The gap is `None` if the whole step is missing.
    pub fn impute(&self, offsets: &mut Tile, mut visit: impl FnMut(usize, Option<&Gap>)) {
        let (size, padded) = (self.size, offsets.padded());
        let (values, stride) = offsets.flat_mut();
        let mut incomplete = vec![false; padded];
        for series in values.chunks(stride).take(size) {
            incomplete.iter_mut().zip(series).for_each(|(flag, value)| *flag |= value.is_nan());
        }
        let (mut gap, mut missing, mut means) = (Gap::default(), Vec::new(), Vec::new());
        for step in (0..padded).filter(|&step| incomplete[step]) {
            missing.clear();
            missing.extend((0..size).filter(|feature| values[feature * stride + step].is_nan()));
            missing.iter().for_each(|feature| values[feature * stride + step] = 0.0);
            if missing.len() == size {
                visit(step, None);
                continue;
            }
            if missing != gap.missing {
                gap.missing.clone_from(&missing);
                gap.lower.clear();
                gap.lower.extend(missing.iter().flat_map(|row| {
                    missing.iter().map(move |column| self.precision[row * size + column])
                }));
                factor(&mut gap.lower, missing.len(), |row, pivot| {
                    pivot.max(1e-16 * self.precision[missing[row] * (size + 1)])
                });
            }
            means.clear();
            means.extend(missing.iter().map(|row| {
                -(0..size)
                    .map(|k| self.precision[row * size + k] * values[k * stride + step])
                    .sum::<f64>()
            }));
            gap.solve(&mut means);
            missing
                .iter()
                .zip(&means)
                .for_each(|(feature, &mean)| values[feature * stride + step] = mean);
            visit(step, Some(&gap));
        }
    }
}

/// The missing features of a step, and the factor of their precision given the others.
#[derive(Default)]
pub(super) struct Gap {
    missing: Vec<usize>,
    lower: Vec<f64>,
}

impl Gap {
    fn solve(&self, values: &mut [f64]) {
        solve_lower(&self.lower, self.missing.len(), values);
        solve_upper(&self.lower, self.missing.len(), values);
    }

    fn peak(&self) -> f64 {
        let count = self.missing.len();
        (0..count).map(|row| self.lower[row * (count + 1)].ln()).sum::<f64>()
            - 0.5 * count as f64 * TAU.ln()
    }

    /// Adds `weight` times the conditional covariance of the missing features to `scatter`.
    pub fn add_covariance(&self, weight: f64, size: usize, scatter: &mut [f64]) {
        let mut column = vec![0.0; self.missing.len()];
        for (index, feature) in self.missing.iter().enumerate() {
            column.fill(0.0);
            column[index] = weight;
            self.solve(&mut column);
            self.missing
                .iter()
                .zip(&column)
                .for_each(|(other, value)| scatter[other * size + feature] += value);
        }
    }
}
