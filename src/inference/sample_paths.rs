//! Paths drawn from the posterior: forward filtering, then backward sampling.

use rand::RngExt;

use super::form::Form;
use super::trellis::Trellis;
use crate::error::ensure;
use crate::memory::cached;
use crate::random::generator;
use crate::{Result, interrupt, memory, parallel};

/// Under this total, states that underflowed could matter, so a draw falls back on logarithms.
const TRUSTED_TOTAL: f64 = 1e-250;
/// Paths that step together, so that their draws overlap in the processor.
const GROUP: usize = 16;

impl Trellis<'_> {
    /// Fills `out` with paths through the only sequence, one after another.
    pub fn sample_paths(&self, seed: u64, out: &mut [usize]) -> Result<()> {
        ensure!(self.sequences() == 1, "paths are sampled for one sequence at a time");
        let (steps, states) = (self.steps(), self.chain.states());
        if steps == 0 {
            return Ok(());
        }
        ensure!(
            out.len().is_multiple_of(steps),
            "the output does not hold whole paths of {steps} steps"
        );
        let mut filtered = memory::zeros(&[steps, states], "the forward table")?;
        self.filter(&mut filtered)?;
        let logs = std::sync::OnceLock::new();
        let logs = || {
            cached(&logs, || {
                let mut logs = memory::zeros(&[steps, states], "the forward table")?;
                self.forward(&mut logs).map(|()| logs)
            })
        };
        // A column past the last state holds the end weights, so the last step is like any other.
        let end = self.chain.end_row(Form::Scaled)?;
        let incoming = self.chain.transition().transposed();
        let columns = (0..states).map(|state| incoming.row(state).collect()).chain([end[..states]
            .iter()
            .copied()
            .enumerate()
            .collect()]);
        let columns: Vec<Vec<(usize, f64)>> = columns.collect();
        let size = (out.len() / steps / 1024).next_multiple_of(GROUP).max(GROUP) * steps;
        parallel::map(out.chunks_mut(size).enumerate(), |(job, paths)| {
            let mut random = generator(seed, job);
            let mut sums = vec![0.0; states];
            for paths in paths.chunks_mut(GROUP * steps) {
                for step in (0..steps).rev() {
                    let row = step * states..(step + 1) * states;
                    for path in paths.chunks_exact_mut(steps) {
                        let column = &columns[path.get(step + 1).copied().unwrap_or(states)];
                        let (sums, filtered) = (&mut sums[..column.len()], &filtered[row.clone()]);
                        let mut total = running_sums(
                            column.iter().map(|&(state, weight)| filtered[state] * weight),
                            sums,
                        );
                        if total < TRUSTED_TOTAL {
                            let logs = &logs()?[row.clone()];
                            let terms =
                                column.iter().map(|&(state, weight)| logs[state] + weight.ln());
                            let top = terms.clone().fold(f64::NEG_INFINITY, f64::max);
                            total = running_sums(terms.map(|term| (term - top).exp()), sums);
                        }
                        let target = random.random::<f64>() * total;
                        path[step] = column
                            [sums.iter().filter(|&&sum| sum <= target && sum < total).count()]
                        .0;
                    }
                    if step % 4096 == 0 {
                        interrupt::check()?;
                    }
                }
            }
            Ok(())
        })
        .map(drop)
    }
}

#[inline]
fn running_sums(terms: impl Iterator<Item = f64>, sums: &mut [f64]) -> f64 {
    terms.zip(sums).fold(0.0, |total, (term, sum)| {
        *sum = total + term;
        *sum
    })
}
