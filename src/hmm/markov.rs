//! A Markov chain whose states are seen directly.

use std::sync::{Arc, OnceLock};

use super::stationary::Stationary;
use crate::emission::Observations;
use crate::emission::probabilities::{check_row, estimate_rows};
use crate::error::ensure;
use crate::inference::{Chain, Matrix};
use crate::random::Choices;
use crate::{Result, interrupt};

/// Start and transition probabilities. Cloning shares them.
#[derive(Clone)]
pub struct MarkovChain(pub(super) Arc<Inner>);

pub(super) struct Inner {
    pub chain: Chain,
    /// Of the first state, and of each state's next.
    pub choices: OnceLock<Box<[Choices; 2]>>,
}

impl MarkovChain {
    /// Checks that `start` and each row of `transition` are probabilities that sum to one.
    pub fn new(start: Vec<f64>, transition: Matrix) -> Result<Self> {
        Self::checked(start, transition, false)
    }

    /// Like [`Self::new`], but with `normalize`, rescales each row to sum to one.
    pub fn checked(mut start: Vec<f64>, mut transition: Matrix, normalize: bool) -> Result<Self> {
        let states = transition.size();
        ensure!(
            start.len() == states,
            "start has {} values, but transition has {states} rows",
            start.len()
        );
        let total = check_row(|| "start".into(), start.iter().copied().enumerate(), normalize)?;
        let mut sums = (0..states).map(|row| {
            check_row(|| format!("transition row {row}"), transition.row(row), normalize)
        });
        if normalize {
            let sums = sums.collect::<Result<Vec<_>>>()?;
            start.iter_mut().for_each(|value| *value /= total);
            transition = transition.with_values(
                transition.entries().map(|(row, _, value)| value / sums[row]).collect(),
            );
        } else {
            sums.try_for_each(|sum| sum.map(drop))?;
        }
        Ok(Self::of_shares(start, transition))
    }

    /// From rows that are known to be probabilities.
    pub(crate) fn of_shares(start: Vec<f64>, mut transition: Matrix) -> Self {
        // Storing no zeros gives equal chains the same pattern, so that their counts can be added.
        if transition.values().contains(&0.0) {
            transition = Matrix::from_rows(
                (0..start.len()).map(|row| transition.row(row).filter(|entry| entry.1 > 0.0)),
            );
        }
        Self(Arc::new(Inner { chain: Chain::new(start, transition), choices: OnceLock::new() }))
    }

    /// Counts the starts and moves in sequences of states `0..states`. A missing state breaks a
    /// move, and a state that is never left stays where it is.
    pub fn fit(states: usize, data: &Observations, pseudocount: f64) -> Result<Self> {
        ensure!(
            (0.0..1e100).contains(&pseudocount),
            "pseudocount must be finite and not negative, not {pseudocount}"
        );
        ensure!(states > 0 && data.steps() > 0, "there are no states to fit");
        if pseudocount > 0.0 {
            Matrix::require_room_if_dense(states)?;
        }
        let mut starts = vec![0.0; states];
        let mut moves = vec![rustc_hash::FxHashMap::<usize, f64>::default(); states];
        let mut previous: Option<usize> = None;
        for_states(states, data, |sequence, is_first, state| {
            match (is_first, previous, state) {
                (true, _, Some(state)) => starts[state] += data.weight(sequence),
                (false, Some(from), Some(state)) => {
                    *moves[from].entry(state).or_default() += data.weight(sequence)
                }
                _ => (),
            }
            previous = state;
        })?;
        starts.iter_mut().for_each(|count| *count += pseudocount);
        estimate_rows(&vec![(states as f64).recip(); states], [states], 0.0, &mut starts);
        let rows = moves.into_iter().enumerate().map(|(from, mut row)| {
            (0..states)
                .filter(|_| pseudocount > 0.0)
                .for_each(|to| *row.entry(to).or_default() += pseudocount);
            let mut row: Vec<_> = row.into_iter().filter(|entry| entry.1 > 0.0).collect();
            row.sort_unstable_by_key(|entry| entry.0);
            if row.is_empty() { vec![(from, 1.0)] } else { row }
        });
        Self::checked(starts, Matrix::from_rows(rows), true)
    }

    /// The number of states.
    #[inline]
    pub fn states(&self) -> usize {
        self.0.chain.states()
    }

    /// The probability of each first state.
    pub fn start(&self) -> &[f64] {
        self.0.chain.start()
    }

    /// The probability of each move.
    pub fn transition(&self) -> &Matrix {
        self.0.chain.transition()
    }

    /// The state probabilities after `steps` moves.
    pub fn distribution(&self, mut steps: u64) -> Result<Vec<f64>> {
        let (mut matrix, mut shares) = (self.transition().clone(), self.start().to_vec());
        // Squaring costs as much as a move for each state, and fills the matrix in.
        while self.states() <= 2048 && steps > 4 * self.states() as u64 {
            if steps % 2 == 1 {
                shares = next(&matrix, &shares);
            }
            let squared = matrix.to_dense()?;
            let rows = squared
                .chunks(self.states())
                .map(|row| interrupt::check().map(|()| next(&matrix, row)));
            (matrix, steps) = (
                Matrix::dense(self.states(), &rows.collect::<Result<Vec<_>>>()?.concat())?,
                steps / 2,
            );
        }
        for _ in 0..steps {
            shares = next(&matrix, &shares);
            interrupt::check()?;
        }
        Ok(shares)
    }

    /// The distribution that a move leaves unchanged. Fails if there is more than one.
    pub fn stationary(&self) -> Result<Vec<f64>> {
        Ok(Stationary::of(self.transition())?.shares)
    }

    /// The log-probability of each sequence of states. Missing states are marginalised out.
    pub fn log_likelihood(&self, data: &Observations) -> Result<Vec<f64>> {
        let (matrix, mut totals) = (self.transition(), vec![0.0; data.sequences()]);
        // The last state that was seen; or, after a gap, the probabilities of the next one.
        let (mut from, mut spread) = (None, Vec::new());
        // Probabilities multiply until they near underflow, which saves most of the logarithms.
        let (mut product, mut owner) = (1.0f64, 0);
        for_states(self.states(), data, |sequence, is_first, state| {
            if is_first {
                totals[owner] += product.ln();
                (product, owner, from) = (1.0, sequence, None);
                spread.clear();
            }
            let ahead = if spread.is_empty() { self.start() } else { &spread };
            match (from, state) {
                (_, Some(state)) => {
                    let factor = from.map_or_else(|| ahead[state], |from| matrix.get(from, state));
                    if product * factor < 1e-280 {
                        (totals[owner], product) =
                            (totals[owner] + product.ln() + factor.ln(), 1.0);
                    } else {
                        product *= factor;
                    }
                }
                (Some(from), None) => {
                    spread = matrix.propagate(
                        &(0..self.states()).map(|to| matrix.get(from, to)).collect::<Vec<_>>(),
                    )
                }
                (None, None) => spread = matrix.propagate(ahead),
            }
            from = state;
        })?;
        totals.iter_mut().skip(owner).take(1).for_each(|total| *total += product.ln());
        Ok(totals)
    }
}

/// One move, renormalised so that rounding cannot build up over many.
pub(super) fn next(matrix: &Matrix, shares: &[f64]) -> Vec<f64> {
    let mut next = matrix.propagate(shares);
    let total: f64 = next.iter().sum();
    next.iter_mut().for_each(|share| *share /= total);
    next
}

/// Calls `visit(sequence, is_first, state)` for every step.
fn for_states(
    states: usize,
    data: &Observations,
    mut visit: impl FnMut(usize, bool, Option<usize>),
) -> Result<()> {
    ensure!(
        data.features() == 1,
        "a sequence of states has one value a step, not {}",
        data.features()
    );
    let mut sequence = 0;
    for first in (0..data.steps()).step_by(4096) {
        data.read(first..data.steps().min(first + 4096), 0, |block| {
            let is_state = |value: f64| {
                value.is_nan() || (value as u32 as f64 == value && value < states as f64)
            };
            block.require(is_state, || {
                format!("a state must be a whole number from 0 to {}", states - 1)
            })?;
            for (step, &value) in (first..).zip(&block.feature(0)[..block.steps()]) {
                while step >= data.bounds()[sequence + 1] {
                    sequence += 1;
                }
                visit(
                    sequence,
                    step == data.bounds()[sequence],
                    (!value.is_nan()).then_some(value as usize),
                );
            }
            interrupt::check()
        })?;
    }
    Ok(())
}
