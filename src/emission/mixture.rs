//! A mixture of normal distributions in each state.

use std::sync::OnceLock;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::probabilities::{check_rows, estimate_parameter, free_in_rows};
use super::{
    Assignment, Block, Covariance, Emission, Estimate, Gaussian, Spec, Statistics, Update,
};
use crate::Result;
use crate::memory::cached;
use crate::random::{Choices, Generator};
use crate::simd::math::{exp, ln, load, or_if_nan, store, sum};
use crate::simd::{Tile, dispatch};

/// Each state picks one of its components, and that emits a normal vector. Tied covariances are
/// shared among the components of a state.
pub struct GaussianMixture {
    /// The components of each state.
    size: usize,
    weights: Vec<f64>,
    logs: Vec<f64>,
    /// All the components, state by state.
    components: Gaussian,
    choices: OnceLock<Choices>,
}

/// Rounds of fitting the components alone when starting, to pull them apart.
const STARTING_ROUNDS: usize = 4;

impl GaussianMixture {
    /// From one row of component weights for each of `states`, and each component's parameters.
    pub fn new(
        states: usize,
        mut weights: Vec<f64>,
        means: Vec<f64>,
        covariances: Vec<f64>,
        kind: Covariance,
    ) -> Result<Self> {
        check_rows("weights", &mut weights, states, false)?;
        let size = weights.len() / states;
        Ok(Self::of(
            size,
            Gaussian::grouped(weights.len(), size, means, covariances, kind)?,
            weights,
        ))
    }

    fn of(size: usize, components: Gaussian, weights: Vec<f64>) -> Self {
        Self {
            size,
            logs: weights.iter().map(|weight| weight.ln()).collect(),
            weights,
            components,
            choices: OnceLock::new(),
        }
    }

    pub(super) fn from_spec(spec: &mut Spec) -> Result<Self> {
        let (states, mut weights) = spec.take("weights")?;
        check_rows("weights", &mut weights, states, spec.normalize()?)?;
        let kind = spec.option("covariance")?.unwrap_or(Covariance::Full);
        Self::new(states, weights, spec.take("means")?.1, spec.take("covariances")?.1, kind)
    }

    /// Each component's weighted log-density.
    fn component_scores(&self, block: &Block) -> Result<Tile> {
        let mut scores = Tile::new(self.weights.len(), block.steps())?;
        self.logs
            .iter()
            .enumerate()
            .for_each(|(component, &log)| scores.series_mut(component).fill(log));
        self.components.add_scores(block, &mut scores)?;
        Ok(scores)
    }

    /// Replaces eight scores of each of a state's components by `exp(score - top)`, and returns
    /// `top` and their total, which is at least one.
    #[inline(always)]
    fn exponentiate<S: Simd>(
        &self,
        simd: S,
        scores: &mut Tile,
        state: usize,
        step: usize,
    ) -> (f64x8<S>, f64x8<S>) {
        let (scores, stride) = scores.flat_mut();
        let places =
            (state * self.size..(state + 1) * self.size).map(|component| component * stride + step);
        let (mut top, mut total) = (f64x8::splat(simd, f64::NEG_INFINITY), f64x8::splat(simd, 0.0));
        for at in places.clone() {
            top = top.max(or_if_nan(load(simd, scores, at), f64::NEG_INFINITY));
        }
        for at in places {
            let share = exp(or_if_nan(load(simd, scores, at) - top, f64::NEG_INFINITY));
            store(share, scores, at);
            total += share;
        }
        (top, total.max(1.0))
    }
}

impl Emission for GaussianMixture {
    fn states(&self) -> usize {
        self.weights.len() / self.size
    }

    fn features(&self) -> usize {
        self.components.features()
    }

    fn add_scores(&self, block: &Block, scores: &mut Tile) -> Result<()> {
        let mut parts = self.component_scores(block)?;
        dispatch!(simd => for state in 0..self.states() {
            let out = scores.series_mut(state);
            for step in (0..out.len()).step_by(8) {
                let (top, total) = self.exponentiate(simd, &mut parts, state, step);
                store(load(simd, out, step) + (top + ln(total)), out, step);
            }
        });
        Ok(())
    }

    fn sample(&self, states: &[usize], random: &mut Generator, out: &mut [f64]) -> Result<()> {
        let choices = cached(&self.choices, || Ok(Choices::dense(&self.weights, self.size)))?;
        let picked: Vec<usize> =
            states.iter().map(|&state| state * self.size + choices.draw(state, random)).collect();
        self.components.sample(&picked, random, out)
    }

    fn statistics(&self) -> Statistics {
        Statistics { sums: vec![0.0; self.weights.len()], ..self.components.statistics() }
    }

    fn accumulate(&self, block: &Block, weights: &Tile, statistics: &mut Statistics) -> Result<()> {
        let mut shares = self.component_scores(block)?;
        dispatch!(simd => for state in 0..self.states() {
            let components = state * self.size..(state + 1) * self.size;
            for step in (0..block.padded()).step_by(8) {
                let scale = load(simd, weights.series(state), step) / self.exponentiate(simd, &mut shares, state, step).1;
                for component in components.clone() {
                    let series = shares.series_mut(component);
                    store(load(simd, series, step) * scale, series, step);
                }
            }
            for component in components {
                statistics.sums[component] += sum(shares.series(component));
            }
        });
        self.components.accumulate(block, &shares, statistics)
    }

    fn maximize(&self, statistics: &Statistics, update: &Update) -> Result<Estimate> {
        let counts = statistics.sums[..self.weights.len()].to_vec();
        let weights = estimate_parameter("weights", &self.weights, self.size, update, counts);
        let (components, collapsed) = self.components.estimate(&statistics.moments, update)?;
        Ok(Estimate::of(
            Self::of(self.size, components, weights),
            collapsed.into_iter().map(|component| component / self.size).collect(),
        ))
    }

    fn start(&self, assignment: &Assignment, random: &mut Generator) -> Result<Estimate> {
        // Equal components all fit their whole state; then each moves to a draw from that fit.
        let even = || vec![(self.size as f64).recip(); self.weights.len()];
        let fit = |components| {
            assignment
                .refit(&Self::of(self.size, components, even()))
                .map(|mixture| mixture.components.clone())
        };
        let whole = fit(fit(self.components.standard()?)?.widened(self.components.kind())?)?;
        let mut means = whole.means().to_vec();
        whole.sample(&(0..self.weights.len()).collect::<Vec<_>>(), random, &mut means)?;
        let mut estimate =
            assignment.estimate(&Self::of(self.size, whole.with_means(means), even()))?;
        for _ in 1..STARTING_ROUNDS {
            estimate = assignment.estimate(&*estimate.emission)?;
        }
        Ok(estimate)
    }

    fn has_latent_variables(&self) -> bool {
        true
    }

    fn free_parameters(&self) -> Vec<(&'static str, usize)> {
        [
            vec![("weights", free_in_rows(&self.weights, self.size))],
            self.components.free_parameters(),
        ]
        .concat()
    }

    fn mean(&self, state: usize, _history: &[f64], out: &mut [f64]) -> Result<()> {
        let means = self.components.means().chunks_exact(out.len());
        out.fill(0.0);
        for (weight, mean) in self.weights.iter().zip(means).skip(state * self.size).take(self.size)
        {
            out.iter_mut().zip(mean).for_each(|(out, mean)| *out += weight * mean);
        }
        Ok(())
    }

    fn spec(&self) -> Result<Spec> {
        let mut spec = Spec { family: "gaussian-mixture".into(), ..self.components.spec()? };
        spec.arrays.values_mut().for_each(|array| {
            array.shape = [&[self.states(), self.size], &array.shape[1..]].concat()
        });
        Ok(spec.with_positive("weights", &[self.states(), self.size], &self.weights))
    }

    fn cost(&self) -> usize {
        self.components.cost() + self.states()
    }
}
