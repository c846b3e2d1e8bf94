//! The stationary distribution, by the Grassmann-Taksar-Heyman elimination.
//!
//! It never subtracts, so it is accurate for chains that barely mix, and it stays within the band
//! of a banded matrix.

use std::ops::Range;

use crate::error::ensure;
use crate::inference::Matrix;
use crate::{Result, interrupt, memory};

/// A chain's stationary distribution, with the elimination that found it.
pub(crate) struct Stationary {
    pub shares: Vec<f64>,
    /// The states that the chain keeps returning to.
    recurrent: Vec<usize>,
    band: Band,
}

/// A square matrix with nothing further than `reach` from its diagonal.
struct Band {
    size: usize,
    reach: usize,
    values: Vec<f64>,
}

impl Band {
    /// Where an entry is stored. Entries of one row are adjacent.
    fn at(&self, row: usize, column: usize) -> usize {
        row * (2 * self.reach).min(self.size) + column
    }

    /// The lower states that `state` can be linked to.
    fn below(&self, state: usize) -> Range<usize> {
        state.saturating_sub(self.reach)..state
    }

    fn lower_row(&self, state: usize) -> &[f64] {
        &self.values[self.at(state, self.below(state).start)..self.at(state, state)]
    }

    fn outflow(&self, state: usize) -> f64 {
        self.lower_row(state).iter().sum::<f64>().max(1e-280)
    }
}

/// Marks all that `from` reaches, not passing through what is marked already.
fn mark_reachable(matrix: &Matrix, from: usize, marked: &mut [bool]) {
    let mut pending = vec![from];
    marked[from] = true;
    while let Some(state) = pending.pop() {
        pending.extend(
            matrix
                .row(state)
                .filter(|&(to, value)| value > 0.0 && !std::mem::replace(&mut marked[to], true))
                .map(|(to, _)| to),
        );
    }
}

/// The chain's only closed set of states.
fn recurrent_states(matrix: &Matrix) -> Result<Vec<usize>> {
    let (states, reversed) = (matrix.size(), matrix.transposed());
    // The last state from which a backward search finds anything new is recurrent.
    let (mut marked, mut root) = (vec![false; states], 0);
    for state in 0..states {
        if !marked[state] {
            root = state;
            mark_reachable(&reversed, state, &mut marked);
        }
    }
    marked.fill(false);
    mark_reachable(&reversed, root, &mut marked);
    let stranded = marked.iter().position(|reaches| !reaches);
    ensure!(
        stranded.is_none(),
        "the stationary distribution is not unique: states {} and {root} never lead to each other",
        stranded.unwrap_or(0)
    );
    marked.fill(false);
    mark_reachable(matrix, root, &mut marked);
    Ok((0..states).filter(|&state| marked[state]).collect())
}

impl Stationary {
    pub fn of(matrix: &Matrix) -> Result<Self> {
        let recurrent = recurrent_states(matrix)?;
        let (closed, size) = (matrix.select(&recurrent), recurrent.len());
        let reach =
            closed.entries().map(|(row, column, _)| row.abs_diff(column)).fold(1, usize::max);
        let values =
            memory::zeros(&[size, (2 * reach).min(size) + 1], "the stationary distribution")?;
        let mut band = Band { size, reach, values };
        for (row, column, value) in closed.entries() {
            let at = band.at(row, column);
            band.values[at] = value;
        }
        for state in (1..size).rev() {
            let (outflow, onward) = (band.outflow(state), band.lower_row(state).to_vec());
            for from in band.below(state) {
                let (first, inward) =
                    (band.at(from, band.below(state).start), band.at(from, state));
                if band.values[inward] > 0.0 {
                    let through = band.values[inward] / outflow;
                    band.values[inward] = through;
                    band.values[first..inward]
                        .iter_mut()
                        .zip(&onward)
                        .for_each(|(value, onward)| *value += through * onward);
                }
            }
            interrupt::check()?;
        }
        let mut weights = vec![1.0; size];
        for state in 1..size {
            let weight: f64 = band
                .below(state)
                .map(|from| weights[from] * band.values[band.at(from, state)])
                .sum();
            weights[state] = weight;
            if weight > 1e20 {
                weights[..=state].iter_mut().for_each(|earlier| *earlier /= weight);
            }
        }
        let (total, mut shares) = (weights.iter().sum::<f64>(), vec![0.0; matrix.size()]);
        recurrent.iter().zip(weights).for_each(|(&state, weight)| shares[state] = weight / total);
        Ok(Self { shares, recurrent, band })
    }

    /// The `h` for which the derivative of `Σ counts[k] ln shares[k]` by the move from `i` to `j`
    /// is `shares[i] h[j]`, up to a constant for each row. It solves `(I - A) h = counts / shares - Σ counts`.
    pub fn sensitivity(&self, counts: &[f64]) -> Vec<f64> {
        let (band, total) = (&self.band, counts.iter().sum::<f64>());
        let mut values: Vec<f64> = self
            .recurrent
            .iter()
            .map(|&state| counts[state] / self.shares[state].max(1e-280) - total)
            .collect();
        for state in (1..band.size).rev() {
            band.below(state)
                .for_each(|from| values[from] += band.values[band.at(from, state)] * values[state]);
        }
        values[0] = 0.0;
        for state in 1..band.size {
            let onward: f64 = band
                .lower_row(state)
                .iter()
                .zip(&values[band.below(state)])
                .map(|(share, value)| share * value)
                .sum();
            values[state] = (values[state] + onward) / band.outflow(state);
        }
        let mut all = vec![0.0; self.shares.len()];
        self.recurrent.iter().zip(values).for_each(|(&state, value)| all[state] = value);
        all
    }
}
