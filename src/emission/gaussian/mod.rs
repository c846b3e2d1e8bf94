//! Normal distributions, with diagonal or full covariances.

mod diagonal;
mod estimate;
mod kind;

use std::f64::consts::TAU;

use fearless_simd::prelude::*;
use rand_distr::{Distribution, StandardNormal};

use super::normal::Normal;
use super::probabilities::check_values;
use super::{Assignment, Block, Emission, Estimate, Moments, Spec, Statistics, Update};
use crate::Result;
use crate::error::ensure;
use crate::random::Generator;
use crate::simd::{Tile, dispatch};

pub use kind::Covariance;

#[derive(Clone)]
enum Spread {
    /// For each state and feature, `√(1 / 2σ²)` and the log-density at the mean.
    Diagonal(Vec<(f64, f64)>),
    Full(Vec<Normal>),
}

/// Each state emits a vector from a normal distribution.
#[derive(Clone)]
pub struct Gaussian {
    features: usize,
    kind: Covariance,
    /// How many consecutive states make a group. Tied covariances are shared within each group.
    group: usize,
    means: Vec<f64>,
    covariances: Vec<f64>,
    spread: Spread,
}

impl Gaussian {
    /// From one row of means for each of `states`, and one covariance each in the shape of `kind`.
    pub fn new(
        states: usize,
        means: Vec<f64>,
        covariances: Vec<f64>,
        kind: Covariance,
    ) -> Result<Self> {
        Self::grouped(states, states, means, covariances, kind)
    }

    pub(super) fn grouped(
        states: usize,
        group: usize,
        means: Vec<f64>,
        covariances: Vec<f64>,
        kind: Covariance,
    ) -> Result<Self> {
        let features = check_values("means", &means, states, "finite", |_| true)?;
        let size = check_values("covariances", &covariances, states, "finite", |_| true)?;
        let needed: usize = kind.shape(features).iter().product();
        ensure!(
            size == needed,
            "covariances has {size} values for each state, but {} covariance of {features} features needs {needed}",
            kind.name()
        );
        let name = |state: usize| format!("covariances row {state}");
        let equal = |a: &f64, b: &f64| (a - b).abs() <= 1e-9 * a.abs();
        for (state, own) in covariances.chunks_exact(size).enumerate() {
            let leader = &covariances[(state - state % group) * size..];
            ensure!(
                kind != Covariance::Tied || own.iter().zip(leader).all(|(a, b)| equal(a, b)),
                "{} differs from the others, but they are tied",
                name(state)
            );
            ensure!(
                kind != Covariance::Spherical || own.iter().all(|a| equal(a, &own[0])),
                "{} has unequal variances, but it is spherical",
                name(state)
            );
        }
        let spread = if size == features {
            check_values("covariances", &covariances, states, "positive (definite)", |variance| {
                variance > 1e-305
            })?;
            Spread::Diagonal(
                covariances
                    .iter()
                    .map(|variance| ((0.5 / variance).sqrt(), -0.5 * (TAU.ln() + variance.ln())))
                    .collect(),
            )
        } else {
            Spread::Full(Normal::all(&covariances, features, name)?)
        };
        Ok(Self { features, kind, group, means, covariances, spread })
    }

    pub(super) fn from_spec(spec: &mut Spec) -> Result<Self> {
        let (states, means) = spec.take("means")?;
        Self::new(
            states,
            means,
            spec.take("covariances")?.1,
            spec.option("covariance")?.unwrap_or(Covariance::Full),
        )
    }

    /// The means, row by row.
    pub fn means(&self) -> &[f64] {
        &self.means
    }

    /// The covariances, state by state.
    pub fn covariances(&self) -> &[f64] {
        &self.covariances
    }

    pub(super) fn kind(&self) -> Covariance {
        self.kind
    }

    pub(super) fn with_means(&self, means: Vec<f64>) -> Self {
        Self { means, ..self.clone() }
    }

    /// Unit variances around zero, with as many states and features.
    pub(super) fn standard(&self) -> Result<Self> {
        let count = self.means.len();
        Self::grouped(
            self.states(),
            self.group,
            vec![0.0; count],
            vec![1.0; count],
            Covariance::Diagonal,
        )
    }

    /// A Gaussian of another kind near this diagonal one. What that kind ties takes the first's value.
    pub(super) fn widened(&self, kind: Covariance) -> Result<Self> {
        let size = self.features;
        let variance = |state: usize, feature: usize| match kind {
            Covariance::Tied => self.covariances[(state - state % self.group) * size + feature],
            Covariance::Spherical => self.covariances[state * size],
            _ => self.covariances[state * size + feature],
        };
        let cells =
            (0..self.states()).flat_map(|state| (0..size).map(move |feature| (state, feature)));
        let covariances = match kind {
            Covariance::Diagonal | Covariance::Spherical => {
                cells.map(|(state, feature)| variance(state, feature)).collect()
            }
            _ => cells
                .flat_map(|(state, row)| {
                    (0..size)
                        .map(move |column| if row == column { variance(state, row) } else { 0.0 })
                })
                .collect(),
        };
        Self::grouped(self.states(), self.group, self.means.clone(), covariances, kind)
    }

    #[inline(always)]
    fn mean_of(&self, state: usize) -> &[f64] {
        &self.means[state * self.features..][..self.features]
    }

    #[inline(always)]
    fn subtract_mean(&self, state: usize, block: &Block, offsets: &mut Tile) {
        for (feature, mean) in self.mean_of(state).iter().enumerate() {
            for (offset, value) in
                offsets.series_mut(feature).iter_mut().zip(block.feature(feature))
            {
                *offset = value - mean;
            }
        }
    }

    #[inline(always)]
    fn accumulate_full<S: Simd>(
        &self,
        simd: S,
        normals: &[Normal],
        block: &Block,
        weights: &Tile,
        moments: &mut Moments,
    ) -> Result<()> {
        let (mut offsets, mut kept) =
            (Tile::new(self.features, block.steps())?, Tile::new(1, block.steps())?);
        let (kept, mut extra) = (kept.series_mut(0), vec![0.0; self.features * self.features]);
        for (state, normal) in normals.iter().enumerate() {
            self.subtract_mean(state, block, &mut offsets);
            kept.copy_from_slice(weights.series(state));
            extra.fill(0.0);
            if block.has_missing() {
                normal.impute(&mut offsets, |step, gap| match gap {
                    Some(gap) => gap.add_covariance(kept[step], self.features, &mut extra),
                    None => kept[step] = 0.0,
                });
            }
            moments.add_vectors(
                simd,
                state,
                kept,
                self.mean_of(state),
                &mut offsets,
                &mut extra,
            )?;
        }
        Ok(())
    }
}

impl Emission for Gaussian {
    fn states(&self) -> usize {
        self.means.len() / self.features
    }

    fn features(&self) -> usize {
        self.features
    }

    fn add_scores(&self, block: &Block, scores: &mut Tile) -> Result<()> {
        match &self.spread {
            Spread::Diagonal(terms) => {
                dispatch!(simd => self.add_diagonal_scores(simd, terms, block, scores))
            }
            Spread::Full(normals) => {
                let mut offsets = Tile::new(self.features, block.steps())?;
                dispatch!(simd => for (state, normal) in normals.iter().enumerate() {
                    self.subtract_mean(state, block, &mut offsets);
                    normal.add_scores(simd, &mut offsets, block.has_missing(), scores.series_mut(state));
                });
            }
        }
        Ok(())
    }

    fn sample(&self, states: &[usize], random: &mut Generator, out: &mut [f64]) -> Result<()> {
        for (row, &state) in out.chunks_exact_mut(self.features).zip(states) {
            match &self.spread {
                Spread::Full(normals) => {
                    row.copy_from_slice(self.mean_of(state));
                    normals[state].add_draw(random, row);
                }
                Spread::Diagonal(_) => {
                    for (at, out) in (state * self.features..).zip(row) {
                        let noise: f64 = StandardNormal.sample(random);
                        *out = self.means[at] + self.covariances[at].sqrt() * noise;
                    }
                }
            }
        }
        Ok(())
    }

    fn statistics(&self) -> Statistics {
        let moments = match self.spread {
            Spread::Diagonal(_) => Moments::new(self.means.len(), 1),
            Spread::Full(_) => Moments::new(self.states(), self.features),
        };
        Statistics { moments, ..Statistics::default() }
    }

    fn accumulate(&self, block: &Block, weights: &Tile, statistics: &mut Statistics) -> Result<()> {
        let moments = &mut statistics.moments;
        match &self.spread {
            Spread::Diagonal(_) => {
                dispatch!(simd => self.accumulate_diagonal(simd, block, weights, moments))
            }
            Spread::Full(normals) => {
                dispatch!(simd => self.accumulate_full(simd, normals, block, weights, moments))
            }
        }
    }

    fn maximize(&self, statistics: &Statistics, update: &Update) -> Result<Estimate> {
        self.estimate(&statistics.moments, update)
            .map(|(gaussian, collapsed)| Estimate::of(gaussian, collapsed))
    }

    fn start(&self, assignment: &Assignment, _random: &mut Generator) -> Result<Estimate> {
        if matches!(self.spread, Spread::Diagonal(_)) || !assignment.has_missing()? {
            return assignment.estimate(self);
        }
        // Filling gaps needs parameters near the data already, and diagonal ones need no filling.
        assignment.estimate(&assignment.refit(&self.standard()?)?.widened(self.kind)?)
    }

    fn free_parameters(&self) -> Vec<(&'static str, usize)> {
        let (states, matrix) = (self.states(), self.features * (self.features + 1) / 2);
        let covariances = match self.kind {
            Covariance::Full => states * matrix,
            Covariance::Diagonal => self.means.len(),
            Covariance::Spherical => states,
            Covariance::Tied => states / self.group * matrix,
        };
        vec![("means", self.means.len()), ("covariances", covariances)]
    }

    fn mean(&self, state: usize, _history: &[f64], out: &mut [f64]) -> Result<()> {
        out.copy_from_slice(self.mean_of(state));
        Ok(())
    }

    fn spec(&self) -> Result<Spec> {
        let shape = [vec![self.states()], self.kind.shape(self.features)].concat();
        let spec = Spec::of("gaussian").with_option("covariance", self.kind.name());
        Ok(spec.with("means", &[self.states(), self.features], &self.means).with(
            "covariances",
            &shape,
            &self.covariances,
        ))
    }

    fn plain_densities(&self, value: f64, out: &mut [f64]) -> Option<f64> {
        let (Spread::Diagonal(terms), 1) = (&self.spread, self.features) else { return None };
        let mut top = f64::NEG_INFINITY;
        for ((out, mean), (unit, peak)) in out.iter_mut().zip(&self.means).zip(terms) {
            *out = peak - ((value - mean) * unit).powi(2);
            top = if *out > top { *out } else { top };
        }
        out.iter_mut().for_each(|out| *out = (*out - top).exp());
        top.is_finite().then_some(top)
    }

    fn cost(&self) -> usize {
        1 + self.states() / 2 + self.means.len() / 10 + self.covariances.len() / 60
    }
}
