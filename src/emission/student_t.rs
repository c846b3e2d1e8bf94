//! A bell curve with heavy tails.

use std::f64::consts::PI;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use rand::RngExt;
use rand_distr::Distribution;
use special::Gamma;

use super::probabilities::check_values;
use super::{Assignment, Block, Emission, Estimate, Moments, Spec, Statistics, Update};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::random::Generator;
use crate::simd::math::{ln, load, or_if_nan, store};
use crate::simd::{Tile, dispatch};

/// Each state emits one value from a shifted and scaled Student t distribution.
#[derive(Clone)]
pub struct StudentT {
    means: Vec<f64>,
    scales: Vec<f64>,
    dofs: Vec<f64>,
    /// Each state's log-density at its mean.
    peaks: Vec<f64>,
}

/// Fitted degrees of freedom stay in this range. At the top, the curve is a Gaussian in effect.
const FITTED_DOFS: (f64, f64) = (0.1, 1000.0);
/// Beyond this, `ln(1 + z²/ν)` loses too many digits.
const MOST_DOFS: f64 = 1e8;

impl StudentT {
    /// From each state's location, scale and degrees of freedom.
    pub fn new(means: Vec<f64>, scales: Vec<f64>, dofs: Vec<f64>) -> Result<Self> {
        let states = means.len();
        ensure!(
            scales.len() == states && dofs.len() == states,
            "means, scales and dofs have {states}, {} and {} values, but need one each for each state",
            scales.len(),
            dofs.len()
        );
        check_values("means", &means, states, "finite", |_| true)?;
        check_values("scales", &scales, states, "finite and positive", |scale| scale > 1e-300)?;
        check_values("dofs", &dofs, states, "positive and at most 1e8", |dof| {
            dof > 1e-8 && dof <= MOST_DOFS
        })?;
        let peak = |(scale, dof): (&f64, &f64)| {
            libm::lgamma(0.5 * (dof + 1.0))
                - libm::lgamma(0.5 * dof)
                - 0.5 * (dof * PI).ln()
                - scale.ln()
        };
        Ok(Self { peaks: scales.iter().zip(&dofs).map(peak).collect(), means, scales, dofs })
    }

    pub(super) fn from_spec(spec: &mut Spec) -> Result<Self> {
        Self::new(spec.take("means")?.1, spec.take("scales")?.1, spec.take("dofs")?.1)
    }

    /// `1 + z²/ν` and its logarithm, which stays right when the square would overflow.
    #[inline(always)]
    fn spread<S: Simd>(&self, state: usize, values: f64x8<S>) -> (f64x8<S>, f64x8<S>) {
        let unit = (self.scales[state] * self.dofs[state].sqrt()).recip();
        let size = ((values - self.means[state]) * unit).abs().min(1e300);
        let near = size.min(1e100);
        let spread = near.mul_add(near, 1.0);
        if size.simd_gt(1e100).any_true() {
            (spread, ln(spread) + ln((size * 1e-100).max(1.0)) * 2.0)
        } else {
            (spread, ln(spread))
        }
    }
}

/// The root of `ln(ν/2) - ψ(ν/2) = target`, a falling function of ν, within the fitted range.
fn solve_dof(target: f64, old: f64) -> f64 {
    let (mut low, mut high) = (FITTED_DOFS.0.min(old), FITTED_DOFS.1.max(old));
    for _ in 0..48 {
        let middle = (low * high).sqrt();
        if (0.5 * middle).ln() - (0.5 * middle).digamma() > target {
            low = middle
        } else {
            high = middle
        }
    }
    low
}

/// A step of Fisher scoring, since EM moves a large ν very slowly: the factor on the scale, and the
/// new ν. It takes the averages of `u` and of `ln(1 + z²/ν)`. None if the scale is still far off.
fn score_step(dof: f64, precision: f64, log_spread: f64) -> Option<(f64, f64)> {
    let by_scale = dof * (1.0 - precision);
    let by_dof = 0.5
        * ((0.5 * (dof + 1.0)).digamma() - (0.5 * dof).digamma() - log_spread + 1.0 - precision);
    let (scale_information, shared_information) =
        (2.0 * dof / (dof + 3.0), -2.0 / ((dof + 1.0) * (dof + 3.0)));
    // What is left of ν's information once the scale has adapted is close to 1.5 / (ν (ν + 1))².
    let change = (by_dof - shared_information * by_scale / scale_information)
        * (dof * (dof + 1.0)).powi(2)
        / 1.5;
    // The likelihood is nearly quadratic in 1/ν, so the step is taken there.
    let new = (dof / (1.0 - change / dof).clamp(0.5, 2.0)).clamp(FITTED_DOFS.0, FITTED_DOFS.1);
    let log_factor = (by_scale - shared_information * dof * (1.0 - dof / new)) / scale_information;
    (log_factor.abs() < 0.2).then(|| (log_factor.exp(), new))
}

impl Emission for StudentT {
    fn states(&self) -> usize {
        self.means.len()
    }

    fn features(&self) -> usize {
        1
    }

    fn add_scores(&self, block: &Block, scores: &mut Tile) -> Result<()> {
        dispatch!(simd => for state in 0..self.states() {
            let (out, slope) = (scores.series_mut(state), -0.5 * (self.dofs[state] + 1.0));
            for step in (0..out.len()).step_by(8) {
                let values = load(simd, block.feature(0), step);
                let score = self.spread(state, or_if_nan(values, 0.0)).1.mul_add(slope, self.peaks[state]);
                let before = load(simd, out, step);
                store(values.simd_eq(values).select(before + score, before), out, step);
            }
        });
        Ok(())
    }

    fn sample(&self, states: &[usize], random: &mut Generator, out: &mut [f64]) -> Result<()> {
        let curves = self.dofs.iter().map(|&dof| {
            rand_distr::StudentT::new(dof).map_err(|error| invalid!("cannot sample: {error}"))
        });
        let curves = curves.collect::<Result<Vec<_>>>()?;
        for (out, &state) in out.iter_mut().zip(states) {
            *out = (self.means[state] + self.scales[state] * curves[state].sample(random))
                .clamp(f64::MIN, f64::MAX);
        }
        Ok(())
    }

    /// A t value is a Gaussian one with a random precision `u`. The moments are weighted by its
    /// expectation; the sums are each state's weight and its total of `ln(1 + z²/ν)`.
    fn statistics(&self) -> Statistics {
        Statistics {
            moments: Moments::new(self.states(), 1),
            ..Statistics::sums(2 * self.states())
        }
    }

    fn accumulate(&self, block: &Block, weights: &Tile, statistics: &mut Statistics) -> Result<()> {
        let (mut known, mut precise) = (Tile::new(1, block.steps())?, Tile::new(1, block.steps())?);
        let (known, precise) = (known.series_mut(0), precise.series_mut(0));
        dispatch!(simd => for state in 0..self.states() {
            let zero = f64x8::splat(simd, 0.0);
            let (mut weight, mut logs, mut precision) = (zero, zero, zero);
            for step in (0..known.len()).step_by(8) {
                let values = load(simd, block.feature(0), step);
                let weights = values.simd_eq(values).select(load(simd, weights.series(state), step), zero);
                let values = or_if_nan(values, 0.0);
                let (spread, log) = self.spread(state, values);
                let weighted = weights * (1.0 + self.dofs[state].recip()) / spread;
                (weight, logs, precision) = (weight + weights, weights.mul_add(log, logs), precision + weighted);
                store(values, known, step);
                store(weighted, precise, step);
            }
            statistics.sums[2 * state] += weight.reduce_sum();
            statistics.sums[2 * state + 1] += logs.reduce_sum();
            statistics.moments.add_series(simd, state, precision.reduce_sum(), precise, [known]);
        });
        Ok(())
    }

    fn maximize(&self, statistics: &Statistics, update: &Update) -> Result<Estimate> {
        let (mut new, mut collapsed) = (self.clone(), Vec::new());
        let frozen = |name| update.options.is_frozen(name);
        for (state, sums) in statistics
            .sums
            .as_chunks::<2>()
            .0
            .iter()
            .enumerate()
            .filter(|(_, sums)| sums[0] > update.least_weight())
        {
            let (group, weight, dof) = (statistics.moments.group(state), sums[0], self.dofs[state]);
            if !frozen("means") && group.weight > 0.0 {
                new.means[state] = group.mean[0];
            }
            if !frozen("scales") {
                let variance = (group.scatter[0]
                    + group.weight * (group.mean[0] - new.means[state]).powi(2))
                    / weight;
                if (variance < update.floor(0) && update.can_collapse(0))
                    || update.is_too_few(weight, 1)
                {
                    collapsed.push(state);
                }
                new.scales[state] = variance.max(update.floor(0)).sqrt();
            }
            if !frozen("dofs") {
                let log_precision =
                    (0.5 * (dof + 1.0)).digamma() - (0.5 * dof).ln() - sums[1] / weight;
                new.dofs[state] = solve_dof(group.weight / weight - log_precision - 1.0, dof);
            }
            let is_free = !frozen("scales") && !frozen("dofs") && collapsed.last() != Some(&state);
            if update.is_checked
                && is_free
                && let Some((factor, dof)) =
                    score_step(dof, group.weight / weight, sums[1] / weight)
            {
                (new.scales[state], new.dofs[state]) =
                    ((factor * self.scales[state]).max(update.floor(0).sqrt()), dof);
            }
        }
        Ok(Estimate::of(Self::new(new.means, new.scales, new.dofs)?, collapsed))
    }

    fn start(&self, assignment: &Assignment, random: &mut Generator) -> Result<Estimate> {
        // So wide a curve gives every step the same precision, and so yields plain moments.
        let states = self.states();
        let flat = Self::new(vec![0.0; states], vec![1e140; states], vec![MOST_DOFS; states])?;
        let mut curves = assignment.refit(&flat)?;
        let dofs: Vec<f64> = (0..states).map(|_| random.random_range(3.0..10.0)).collect();
        let heavy =
            |curves: &Self| Self::new(curves.means.clone(), curves.scales.clone(), dofs.clone());
        // An outlier inflates plain moments. Each round with heavy tails takes back some of that.
        for _ in 0..200 {
            let next = assignment.refit(&heavy(&curves)?)?;
            let is_settled =
                next.scales.iter().zip(&curves.scales).all(|(new, old)| *new > 0.8 * old);
            curves = next;
            if is_settled {
                break;
            }
        }
        assignment.estimate(&heavy(&curves)?)
    }

    fn has_latent_variables(&self) -> bool {
        true
    }

    fn free_parameters(&self) -> Vec<(&'static str, usize)> {
        ["means", "scales", "dofs"].map(|name| (name, self.states())).into()
    }

    /// The centre of the curve, which is its mean wherever it has one.
    fn mean(&self, state: usize, _history: &[f64], out: &mut [f64]) -> Result<()> {
        out[0] = self.means[state];
        Ok(())
    }

    fn spec(&self) -> Result<Spec> {
        let shape = [self.states()];
        Ok(Spec::of("student-t")
            .with("means", &shape, &self.means)
            .with_positive("scales", &shape, &self.scales)
            .with_positive("dofs", &shape, &self.dofs))
    }

    fn cost(&self) -> usize {
        1 + self.states()
    }
}
