//! Counts of several outcomes over a number of trials.

use std::sync::OnceLock;

use rand_distr::{Binomial, Distribution};

use super::counting::{add_log_factorials, add_weighted_logs, read_counts};
use super::probabilities::{check_rows, estimate_parameter, free_in_rows};
use super::{Block, Emission, Estimate, Spec, Statistics, Update};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::memory::cached;
use crate::random::{Choices, Generator};
use crate::simd::math::{add, dot};
use crate::simd::{Tile, dispatch};

/// Each state spreads a step's trials over the features. A complete step's number of trials is its
/// own total; `trials` is needed only to sample, to forecast, and for partly missing steps.
pub struct Multinomial {
    outcomes: usize,
    probs: Vec<f64>,
    logs: Vec<f64>,
    trials: Option<u32>,
    choices: OnceLock<Choices>,
}

/// A step with some counts missing, and how many trials those must share.
struct Gap {
    step: usize,
    missing: Vec<usize>,
    remainder: f64,
}

impl Multinomial {
    /// From one row of outcome probabilities for each of `states`.
    pub fn new(states: usize, probs: Vec<f64>, trials: Option<u32>) -> Result<Self> {
        Self::checked(states, probs, trials, false)
    }

    fn checked(
        states: usize,
        mut probs: Vec<f64>,
        trials: Option<u32>,
        normalize: bool,
    ) -> Result<Self> {
        check_rows("probs", &mut probs, states, normalize)?;
        Ok(Self::of_shares(probs.len() / states, probs, trials))
    }

    fn of_shares(outcomes: usize, probs: Vec<f64>, trials: Option<u32>) -> Self {
        let logs = probs.iter().map(|p| p.ln()).collect();
        Self { outcomes, probs, logs, trials, choices: OnceLock::new() }
    }

    pub(super) fn from_spec(spec: &mut Spec) -> Result<Self> {
        let (states, probs) = spec.take("probs")?;
        Self::checked(states, probs, spec.option("trials")?, spec.normalize()?)
    }

    fn row(&self, state: usize) -> &[f64] {
        &self.probs[state * self.outcomes..][..self.outcomes]
    }

    fn trials_for(&self, purpose: &str) -> Result<u32> {
        self.trials.ok_or_else(|| invalid!("Multinomial needs trials= {purpose}"))
    }

    fn gaps(&self, block: &Block) -> Result<Vec<Gap>> {
        let mut gaps = Vec::new();
        for step in (0..block.steps()).filter(|_| block.has_missing()) {
            let value = |outcome: &usize| block.feature(*outcome)[step];
            let (missing, seen): (Vec<_>, Vec<_>) =
                (0..self.outcomes).partition(|outcome| value(outcome).is_nan());
            if !missing.is_empty() && !seen.is_empty() {
                let trials = self.trials_for(&format!(
                    "for the partly missing counts at {}",
                    block.place(step)
                ))?;
                let remainder = f64::from(trials) - seen.iter().map(value).sum::<f64>();
                ensure!(
                    remainder >= 0.0,
                    "the counts at {} add up to more than the {trials} trials",
                    block.place(step)
                );
                gaps.push(Gap { step, missing, remainder });
            }
        }
        Ok(gaps)
    }

    fn missing_share(&self, state: usize, gap: &Gap) -> f64 {
        gap.missing.iter().map(|&outcome| self.row(state)[outcome]).sum()
    }
}

impl Emission for Multinomial {
    fn states(&self) -> usize {
        self.probs.len() / self.outcomes
    }

    fn features(&self) -> usize {
        self.outcomes
    }

    fn add_scores(&self, block: &Block, scores: &mut Tile) -> Result<()> {
        let (counts, gaps) = (read_counts(block, 0)?, self.gaps(block)?);
        let (mut base, mut totals) =
            (Tile::zeros(1, block.steps())?, Tile::zeros(1, block.steps())?);
        let (base, totals) = (base.series_mut(0), totals.series_mut(0));
        for outcome in 0..self.outcomes {
            add_log_factorials(counts.series(outcome), -1.0, base)?;
            add(totals, counts.series(outcome));
        }
        // The missing outcomes act as one, which takes the remaining trials.
        for gap in gaps.iter().filter(|gap| gap.remainder > 0.0) {
            totals[gap.step] += gap.remainder;
            add_log_factorials(&[gap.remainder], -1.0, &mut base[gap.step..])?;
            (0..self.states()).for_each(|state| {
                scores.series_mut(state)[gap.step] +=
                    gap.remainder * self.missing_share(state, gap).ln()
            });
        }
        add_log_factorials(totals, 1.0, base)?;
        dispatch!(simd => for (state, logs) in self.logs.chunks_exact(self.outcomes).enumerate() {
            add_weighted_logs(simd, &counts, logs, base, 0.0, scores.series_mut(state));
        });
        Ok(())
    }

    fn sample(&self, states: &[usize], random: &mut Generator, out: &mut [f64]) -> Result<()> {
        let trials = u64::from(self.trials_for("to sample")?);
        if trials <= 12 * self.outcomes as u64 {
            // Few trials are quicker to draw one by one.
            let choices = cached(&self.choices, || Ok(Choices::dense(&self.probs, self.outcomes)))?;
            out.fill(0.0);
            for (row, &state) in out.chunks_exact_mut(self.outcomes).zip(states) {
                (0..trials).for_each(|_| row[choices.draw(state, random)] += 1.0);
            }
            return Ok(());
        }
        // Each outcome's probability among itself and those after it.
        let mut shares = self.probs.clone();
        for row in shares.chunks_exact_mut(self.outcomes) {
            let mut rest = 0.0;
            for share in row.iter_mut().rev().filter(|share| **share > 0.0) {
                rest += *share;
                *share /= rest;
            }
        }
        for (row, &state) in out.chunks_exact_mut(self.outcomes).zip(states) {
            let mut left = trials;
            for (out, &share) in row.iter_mut().zip(&shares[state * self.outcomes..]) {
                let count = Binomial::new(left, share)
                    .map_err(|error| invalid!("cannot sample: {error}"))?
                    .sample(random);
                (*out, left) = (count as f64, left - count);
            }
        }
        Ok(())
    }

    fn statistics(&self) -> Statistics {
        Statistics::sums(self.probs.len())
    }

    fn accumulate(&self, block: &Block, weights: &Tile, statistics: &mut Statistics) -> Result<()> {
        let (counts, gaps) = (read_counts(block, 0)?, self.gaps(block)?);
        for (state, sums) in statistics.sums.chunks_exact_mut(self.outcomes).enumerate() {
            let weights = weights.series(state);
            dispatch!(simd => for (outcome, sum) in sums.iter_mut().enumerate() {
                *sum += dot(simd, weights, counts.series(outcome));
            });
            for gap in &gaps {
                let trials = weights[gap.step] * gap.remainder;
                let share = self.missing_share(state, gap).max(f64::MIN_POSITIVE);
                gap.missing.iter().for_each(|&outcome| {
                    sums[outcome] += trials * (self.row(state)[outcome] / share)
                });
            }
        }
        Ok(())
    }

    fn maximize(&self, statistics: &Statistics, update: &Update) -> Result<Estimate> {
        let counts = statistics.sums.clone();
        let probs = estimate_parameter("probs", &self.probs, self.outcomes, update, counts);
        Ok(Estimate::of(Self::of_shares(self.outcomes, probs, self.trials), Vec::new()))
    }

    fn free_parameters(&self) -> Vec<(&'static str, usize)> {
        vec![("probs", free_in_rows(&self.probs, self.outcomes))]
    }

    /// Without `trials`, the expected counts of one trial.
    fn mean(&self, state: usize, _history: &[f64], out: &mut [f64]) -> Result<()> {
        out.iter_mut()
            .zip(self.row(state))
            .for_each(|(out, p)| *out = p * f64::from(self.trials.unwrap_or(1)));
        Ok(())
    }

    fn spec(&self) -> Result<Spec> {
        let spec = Spec::of("multinomial").with_positive(
            "probs",
            &[self.states(), self.outcomes],
            &self.probs,
        );
        Ok(match self.trials {
            Some(trials) => spec.with_option("trials", trials),
            None => spec,
        })
    }
}
