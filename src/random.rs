//! Seeded random numbers that stay the same across releases, threads and instruction sets.

use std::hint::select_unpredictable;

use rand::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

/// The generator behind every draw.
pub type Generator = Xoshiro256PlusPlus;

/// An independent generator for each `stream` of a seed.
#[inline]
pub fn generator(seed: u64, stream: usize) -> Generator {
    let mixed = SplitMix64::seed_from_u64(seed).next_u64();
    Generator::seed_from_u64(SplitMix64::seed_from_u64(mixed ^ stream as u64).next_u64())
}

/// Draws from any of several rows of probabilities in constant time, by Walker's alias method.
///
/// It takes one random number and no branch, which makes it twice as fast as `rand_distr`'s.
pub(crate) struct Choices {
    /// Each row's first cell, and its number of cells.
    rows: Vec<(usize, usize)>,
    /// That number, if all rows have the same. A walk then need not wait for its row to pick a cell.
    even: Option<usize>,
    cells: Vec<Cell>,
}

/// An equal share of a row, divided between two outcomes.
struct Cell {
    threshold: u64,
    /// The one for under the threshold, in the low half. One read takes both.
    outcomes: u64,
}

impl Choices {
    /// Each row is `(outcome, probability)` pairs. An outcome of probability zero is never drawn.
    pub(crate) fn new(rows: impl Iterator<Item = impl Iterator<Item = (usize, f64)>>) -> Self {
        let mut choices = Self { rows: Vec::new(), even: None, cells: Vec::new() };
        for row in rows {
            let row: Vec<(usize, f64)> = row.filter(|entry| entry.1 > 0.0).collect();
            let scale = row.len() as f64 / row.iter().map(|entry| entry.1).sum::<f64>();
            choices.rows.push((choices.cells.len(), row.len()));
            let shares =
                row.into_iter().map(|(outcome, probability)| (outcome as u64, probability * scale));
            let (mut small, mut large): (Vec<_>, Vec<_>) = shares.partition(|entry| entry.1 < 1.0);
            while let Some((outcome, share)) = small.pop().or_else(|| large.pop()) {
                let donor = if share < 1.0 { large.pop() } else { None };
                let threshold = (share * 2f64.powi(64)) as u64;
                choices.cells.push(Cell {
                    threshold,
                    outcomes: outcome | donor.map_or(outcome, |donor| donor.0) << 32,
                });
                if let Some((donor, left)) = donor.map(|(donor, had)| (donor, had - (1.0 - share)))
                {
                    (if left < 1.0 { &mut small } else { &mut large }).push((donor, left));
                }
            }
        }
        let mut counts = choices.rows.iter().map(|row| row.1);
        choices.even = counts.next().filter(|&first| counts.all(|count| count == first));
        choices
    }

    /// From rows of `width` probabilities.
    pub(crate) fn dense(values: &[f64], width: usize) -> Self {
        Self::new(values.chunks_exact(width).map(|row| row.iter().copied().enumerate()))
    }

    #[inline(always)]
    pub(crate) fn draw(&self, row: usize, random: &mut Generator) -> usize {
        let (first, count) = self.even.map_or_else(|| self.rows[row], |count| (row * count, count));
        let place = u128::from(random.next_u64()) * count as u128;
        let Cell { threshold, outcomes } = self.cells[first + (place >> 64) as usize];
        select_unpredictable((place as u64) < threshold, outcomes as u32 as u64, outcomes >> 32)
            as usize
    }
}
