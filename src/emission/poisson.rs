//! Independent counts.

use rand_distr::Distribution;

use super::counting::{add_log_factorials, add_weighted_logs, read_counts};
use super::probabilities::check_values;
use super::{Block, Emission, Estimate, Spec, Statistics, Update};
use crate::Result;
use crate::error::invalid;
use crate::random::Generator;
use crate::simd::math::{dot, sum};
use crate::simd::{Tile, dispatch};

/// Each state emits one Poisson count for each feature.
pub struct Poisson {
    features: usize,
    rates: Vec<f64>,
    logs: Vec<f64>,
}

impl Poisson {
    /// From one row of rates for each of `states`.
    pub fn new(states: usize, rates: Vec<f64>) -> Result<Self> {
        let features =
            check_values("rates", &rates, states, "finite and not negative", |rate| rate >= 0.0)?;
        Ok(Self { features, logs: rates.iter().map(|rate| rate.ln()).collect(), rates })
    }

    pub(super) fn from_spec(spec: &mut Spec) -> Result<Self> {
        spec.take("rates").and_then(|(states, rates)| Self::new(states, rates))
    }

    /// The rates, row by row.
    pub fn rates(&self) -> &[f64] {
        &self.rates
    }
}

/// One where a value is missing, and otherwise zero.
#[inline(always)]
fn absence(value: f64) -> f64 {
    if value.is_nan() { 1.0 } else { 0.0 }
}

impl Emission for Poisson {
    fn states(&self) -> usize {
        self.rates.len() / self.features
    }

    fn features(&self) -> usize {
        self.features
    }

    fn add_scores(&self, block: &Block, scores: &mut Tile) -> Result<()> {
        let (counts, mut base) = (read_counts(block, 0)?, Tile::zeros(1, block.steps())?);
        for feature in 0..self.features {
            add_log_factorials(counts.series(feature), -1.0, base.series_mut(0))?;
        }
        dispatch!(simd => for (state, rates) in self.rates.chunks_exact(self.features).enumerate() {
            let (logs, out) = (&self.logs[state * self.features..][..self.features], scores.series_mut(state));
            let constant = if block.has_missing() { 0.0 } else { -rates.iter().sum::<f64>() };
            add_weighted_logs(simd, &counts, logs, base.series(0), constant, out);
            for (feature, rate) in rates.iter().enumerate().filter(|_| block.has_missing()) {
                for (out, &value) in out.iter_mut().zip(block.feature(feature)) {
                    *out -= rate * (1.0 - absence(value));
                }
            }
        });
        Ok(())
    }

    fn sample(&self, states: &[usize], random: &mut Generator, out: &mut [f64]) -> Result<()> {
        let build = |&rate: &f64| {
            (rate > 0.0)
                .then(|| {
                    rand_distr::Poisson::new(rate)
                        .map_err(|error| invalid!("cannot sample at rate {rate}: {error}"))
                })
                .transpose()
        };
        let distributions = self.rates.iter().map(build).collect::<Result<Vec<_>>>()?;
        for (row, &state) in out.chunks_exact_mut(self.features).zip(states) {
            for (out, distribution) in row.iter_mut().zip(&distributions[state * self.features..]) {
                *out =
                    distribution.as_ref().map_or(0.0, |distribution| distribution.sample(random));
            }
        }
        Ok(())
    }

    /// For each rate, the total count and the weight of the steps that were observed.
    fn statistics(&self) -> Statistics {
        Statistics::sums(2 * self.rates.len())
    }

    fn accumulate(&self, block: &Block, weights: &Tile, statistics: &mut Statistics) -> Result<()> {
        let mut counts = read_counts(block, self.features)?;
        dispatch!(simd => {
            for feature in (0..self.features).filter(|_| block.has_missing()) {
                for (seen, &value) in counts.series_mut(self.features + feature).iter_mut().zip(block.feature(feature)) {
                    *seen = 1.0 - absence(value);
                }
            }
            for (state, sums) in statistics.sums.chunks_exact_mut(2 * self.features).enumerate() {
                let weights = weights.series(state);
                let total = sum(weights);
                for (feature, [count, steps]) in sums.as_chunks_mut().0.iter_mut().enumerate() {
                    *count += dot(simd, weights, counts.series(feature));
                    *steps += if block.has_missing() { dot(simd, weights, counts.series(self.features + feature)) } else { total };
                }
            }
        });
        Ok(())
    }

    fn maximize(&self, statistics: &Statistics, update: &Update) -> Result<Estimate> {
        let (extra, extra_weight) =
            (update.options.prior("rates"), update.options.prior("rates_weight"));
        let rates = self.rates.iter().zip(statistics.sums.as_chunks().0).enumerate().map(
            |(at, (&old, &[count, steps]))| {
                let keep = update.options.is_frozen("rates") || steps <= update.least_weight();
                if keep { old } else { (count + extra(at)) / (steps + extra_weight(at)) }
            },
        );
        Ok(Estimate::of(Self::new(self.states(), rates.collect())?, Vec::new()))
    }

    fn free_parameters(&self) -> Vec<(&'static str, usize)> {
        vec![("rates", self.rates.len())]
    }

    fn mean(&self, state: usize, _history: &[f64], out: &mut [f64]) -> Result<()> {
        out.copy_from_slice(&self.rates[state * self.features..][..self.features]);
        Ok(())
    }

    fn spec(&self) -> Result<Spec> {
        Ok(Spec::of("poisson").with_positive("rates", &[self.states(), self.features], &self.rates))
    }
}
