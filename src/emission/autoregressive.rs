//! A linear function of the previous observations, plus normal noise.

use super::normal::{Normal, apply_floors, factor, solve_upper};
use super::probabilities::check_values;
use super::{Block, Emission, Estimate, Moments, Spec, Statistics, Update};
use crate::Result;
use crate::error::ensure;
use crate::random::Generator;
use crate::simd::{Tile, dispatch};

/// In each state, `x[t] = intercept + Σ coefficients[lag] · x[t - 1 - lag] + noise`.
///
/// The likelihood is conditional: a step is scored only if it and the steps that it looks back on
/// are all there, so the first few of a sequence carry no evidence. Sampling starts from zeros.
pub struct Autoregressive {
    features: usize,
    order: usize,
    intercepts: Vec<f64>,
    /// By state, lag, predicted feature and earlier feature.
    coefficients: Vec<f64>,
    covariances: Vec<f64>,
    noise: Vec<Normal>,
}

impl Autoregressive {
    /// From each state's intercepts, a matrix of coefficients for each lag, and a noise covariance.
    pub fn new(
        states: usize,
        intercepts: Vec<f64>,
        coefficients: Vec<f64>,
        covariances: Vec<f64>,
    ) -> Result<Self> {
        let features = check_values("intercepts", &intercepts, states, "finite", |_| true)?;
        let per_state = check_values("coefficients", &coefficients, states, "finite", |_| true)?;
        let matrix = check_values("covariances", &covariances, states, "finite", |_| true)?;
        ensure!(
            matrix == features * features && per_state.is_multiple_of(matrix),
            "coefficients and covariances must be {features} by {features} matrices"
        );
        let noise =
            Normal::all(&covariances, features, |state| format!("covariances row {state}"))?;
        Ok(Self {
            features,
            order: per_state / matrix,
            intercepts,
            coefficients,
            covariances,
            noise,
        })
    }

    pub(super) fn from_spec(spec: &mut Spec) -> Result<Self> {
        let (states, intercepts) = spec.take("intercepts")?;
        Self::new(states, intercepts, spec.take("coefficients")?.1, spec.take("covariances")?.1)
    }

    /// How many earlier values a step depends on.
    fn inputs(&self) -> usize {
        self.order * self.features
    }

    /// Where the coefficient of an input, numbered by lag and then feature, is stored.
    #[inline(always)]
    fn index(&self, state: usize, feature: usize, input: usize) -> usize {
        ((state * self.order + input / self.features) * self.features + feature) * self.features
            + input % self.features
    }

    /// The inputs, then the step's own values, with zeros at each step that lacks any of them; and
    /// a series that is one at the other steps.
    fn complete_steps(&self, block: &Block) -> Result<(Tile, Tile)> {
        let count = self.inputs() + self.features;
        let source = |index: usize| {
            block.lagged((index / self.features + 1) % (self.order + 1), index % self.features)
        };
        let (mut values, mut complete) =
            (Tile::new(count, block.steps())?, Tile::new(1, block.steps())?);
        let mask = complete.series_mut(0);
        mask.fill(1.0);
        dispatch!(_simd => {
            for index in 0..count {
                for (mask, value) in mask.iter_mut().zip(source(index)) {
                    *mask = if value.is_finite() { *mask } else { 0.0 };
                }
            }
            for index in 0..count {
                for ((out, &value), &mask) in values.series_mut(index).iter_mut().zip(source(index)).zip(&*mask) {
                    *out = if mask > 0.0 { value } else { 0.0 };
                }
            }
        });
        Ok((values, complete))
    }

    /// The least-squares coefficients of one state, from the moments of its inputs and values.
    fn regress(
        &self,
        state: usize,
        scatter: &[f64],
        weight: f64,
        update: &Update,
        coefficients: &mut [f64],
    ) {
        let (inputs, size) = (self.inputs(), self.inputs() + self.features);
        let mut lower = scatter.to_vec();
        // An input that adds nothing to the others gets a coefficient near zero.
        factor(&mut lower, size, |row, pivot| {
            pivot
                .max(1e-12 * scatter[row * (size + 1)])
                .max(weight * update.floor(row % self.features))
        });
        for feature in 0..self.features {
            let mut row = lower[(inputs + feature) * size..][..inputs].to_vec();
            solve_upper(&lower, size, &mut row);
            row.iter().enumerate().for_each(|(input, &value)| {
                coefficients[self.index(state, feature, input)] = value
            });
        }
    }
}

impl Emission for Autoregressive {
    fn states(&self) -> usize {
        self.noise.len()
    }

    fn features(&self) -> usize {
        self.features
    }

    fn add_scores(&self, block: &Block, scores: &mut Tile) -> Result<()> {
        let (values, complete) = self.complete_steps(block)?;
        let (mut residuals, mut own) =
            (Tile::new(self.features, block.steps())?, Tile::new(1, block.steps())?);
        dispatch!(simd => for (state, noise) in self.noise.iter().enumerate() {
            for feature in 0..self.features {
                let (residuals, intercept) = (residuals.series_mut(feature), self.intercepts[state * self.features + feature]);
                for (residual, value) in residuals.iter_mut().zip(values.series(self.inputs() + feature)) {
                    *residual = value - intercept;
                }
                for input in 0..self.inputs() {
                    let coefficient = self.coefficients[self.index(state, feature, input)];
                    for (residual, value) in residuals.iter_mut().zip(values.series(input)) {
                        *residual -= coefficient * value;
                    }
                }
            }
            own.series_mut(0).fill(0.0);
            noise.add_scores(simd, &mut residuals, false, own.series_mut(0));
            for ((score, &own), &mask) in scores.series_mut(state).iter_mut().zip(own.series(0)).zip(complete.series(0)) {
                *score += if mask > 0.0 { own } else { 0.0 };
            }
        });
        Ok(())
    }

    fn sample(&self, states: &[usize], random: &mut Generator, out: &mut [f64]) -> Result<()> {
        let mut history = vec![0.0; self.inputs()];
        for (step, (row, &state)) in out.chunks_exact_mut(self.features).zip(states).enumerate() {
            self.mean(state, &history, row)?;
            self.noise[state].add_draw(random, row);
            ensure!(
                row.iter().all(|value| value.is_finite()),
                "the sample overflows at step {step}: the coefficients are explosive"
            );
            history.rotate_right(self.features);
            history[..self.features].copy_from_slice(row);
        }
        Ok(())
    }

    fn statistics(&self) -> Statistics {
        Statistics {
            moments: Moments::new(self.states(), self.inputs() + self.features),
            ..Statistics::default()
        }
    }

    fn accumulate(&self, block: &Block, weights: &Tile, statistics: &mut Statistics) -> Result<()> {
        let (values, complete) = self.complete_steps(block)?;
        let size = self.inputs() + self.features;
        let (mut copy, mut kept) = (Tile::new(size, block.steps())?, Tile::new(1, block.steps())?);
        let (origin, mut extra) = (vec![0.0; size], vec![0.0; size * size]);
        dispatch!(simd => {
            for state in 0..self.states() {
                for ((kept, weight), mask) in kept.series_mut(0).iter_mut().zip(weights.series(state)).zip(complete.series(0)) {
                    *kept = weight * mask;
                }
                copy.flat_mut().0.copy_from_slice(values.flat().0);
                extra.fill(0.0);
                statistics.moments.add_vectors(simd, state, kept.series(0), &origin, &mut copy, &mut extra)?;
            }
            Ok(())
        })
    }

    fn maximize(&self, statistics: &Statistics, update: &Update) -> Result<Estimate> {
        let (mut intercepts, mut coefficients, mut covariances) =
            (self.intercepts.clone(), self.coefficients.clone(), self.covariances.clone());
        let (features, inputs, size) =
            (self.features, self.inputs(), self.inputs() + self.features);
        let (frozen, mut collapsed) = (|name| update.options.is_frozen(name), Vec::new());
        for state in 0..self.states() {
            let group = statistics.moments.group(state);
            if group.weight <= update.least_weight() {
                continue;
            }
            let intercepts = &mut intercepts[state * features..][..features];
            if !frozen("coefficients") {
                // With fixed intercepts, the regression goes through them instead of through the means.
                let lever = |at: usize| {
                    if frozen("intercepts") {
                        group.mean[at]
                            - at.checked_sub(inputs).map_or(0.0, |feature| intercepts[feature])
                    } else {
                        0.0
                    }
                };
                let scatter: Vec<f64> = (0..size * size)
                    .map(|at| {
                        group.scatter[at] + group.weight * lever(at / size) * lever(at % size)
                    })
                    .collect();
                self.regress(state, &scatter, group.weight, update, &mut coefficients);
            }
            // A residual is this combination of the inputs and the values, less the intercept.
            let mix = |feature: usize, at: usize| {
                if at < inputs {
                    -coefficients[self.index(state, feature, at)]
                } else {
                    f64::from(at - inputs == feature)
                }
            };
            let levels: Vec<f64> = (0..features)
                .map(|feature| (0..size).map(|at| mix(feature, at) * group.mean[at]).sum())
                .collect();
            if !frozen("intercepts") {
                intercepts.copy_from_slice(&levels);
            }
            if !frozen("covariances") {
                let covariance =
                    &mut covariances[state * features * features..][..features * features];
                for (row, covariance) in covariance.chunks_exact_mut(features).enumerate() {
                    let mixed: Vec<f64> = (0..size)
                        .map(|b| {
                            (0..size)
                                .map(|a| mix(row, a) * group.scatter[a.max(b) * size + a.min(b)])
                                .sum()
                        })
                        .collect();
                    for (column, value) in covariance.iter_mut().enumerate() {
                        let scatter: f64 = (0..size).map(|b| mixed[b] * mix(column, b)).sum();
                        *value = scatter / group.weight
                            + (levels[row] - intercepts[row])
                                * (levels[column] - intercepts[column]);
                    }
                }
                let count = apply_floors(covariance, features, update)
                    .max(usize::from(update.is_too_few(group.weight, size)));
                collapsed.extend(std::iter::repeat_n(state, count));
            }
        }
        Ok(Estimate::of(
            Self::new(self.states(), intercepts, coefficients, covariances)?,
            collapsed,
        ))
    }

    fn free_parameters(&self) -> Vec<(&'static str, usize)> {
        let covariances = self.intercepts.len() * (self.features + 1) / 2;
        vec![
            ("intercepts", self.intercepts.len()),
            ("coefficients", self.coefficients.len()),
            ("covariances", covariances),
        ]
    }

    fn mean(&self, state: usize, history: &[f64], out: &mut [f64]) -> Result<()> {
        for (feature, out) in out.iter_mut().enumerate() {
            let terms = history[..self.inputs()]
                .iter()
                .enumerate()
                .map(|(input, value)| self.coefficients[self.index(state, feature, input)] * value);
            *out = self.intercepts[state * self.features + feature] + terms.sum::<f64>();
        }
        Ok(())
    }

    fn spec(&self) -> Result<Spec> {
        let (states, size) = (self.states(), self.features);
        Ok(Spec::of("autoregressive")
            .with("intercepts", &[states, size], &self.intercepts)
            .with("coefficients", &[states, self.order, size, size], &self.coefficients)
            .with("covariances", &[states, size, size], &self.covariances))
    }

    fn look_back(&self) -> usize {
        self.order
    }

    fn cost(&self) -> usize {
        2 + self.states() + self.coefficients.len() / 12
    }
}
