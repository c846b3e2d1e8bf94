//! What the recursions read: one row of scores for each step, made a block at a time.

use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::form::{Form, ZERO_POWER, width_for};
use crate::Result;
use crate::error::ensure;
use crate::memory::{Aligned, cached};
use crate::simd::math::{exp, exp_split, load, or_if_nan, store};
use crate::simd::{Tile, dispatch};

/// A source of per-step scores. Steps are numbered through all sequences, end to end.
pub trait Scores: Sync {
    /// Pushes one row for each of `steps`, which may span several sequences.
    fn fill(&self, steps: Range<usize>, rows: &mut Rows) -> Result<()>;

    /// Roughly the nanoseconds that one step takes, to judge whether threads would pay.
    fn cost(&self) -> usize;

    /// The fewest steps worth asking for in one call, if calls are expensive.
    fn block_hint(&self) -> usize {
        0
    }
}

/// Where [`Scores`] go, in whatever form the recursion needs.
pub struct Rows<'a> {
    pub(super) form: Form,
    pub(super) states: usize,
    /// Has room for seven rows more than will be pushed, since tiles write whole vectors.
    pub(super) values: &'a mut [f64],
    pub(super) offsets: &'a mut [f64],
    pub(super) next: usize,
}

impl Rows<'_> {
    #[inline(always)]
    pub(super) fn fill(mut self, scores: &dyn Scores, steps: Range<usize>) -> Result<()> {
        let end = self.next + steps.len();
        scores.fill(steps, &mut self)?;
        assert!(self.next == end, "scores must push one row a step");
        Ok(())
    }

    /// How many steps a tile should hold to stay in cache.
    pub fn block_steps(&self) -> usize {
        (8192 / width_for(self.states)).clamp(32, 256) & !7
    }

    /// A tile for [`Self::push_tile`]. Its first series, one for each state, are to be filled.
    #[inline]
    pub fn tile(&self, steps: usize) -> Result<Tile> {
        Tile::new(width_for(self.states) * self.form.planes(), steps)
    }

    /// Pushes the log scores in `tile`. Minus infinity forbids a state.
    pub fn push_tile(&mut self, mut tile: Tile) {
        dispatch!(simd => self.convert(simd, &mut tile));
        self.next += tile.steps();
    }

    #[inline(always)]
    fn convert<S: Simd>(&mut self, simd: S, tile: &mut Tile) {
        let (states, width, steps) = (self.states, width_for(self.states), tile.steps());
        let offsets = &mut self.offsets[self.next..];
        let (values, stride) = tile.flat_mut();
        for step in (0..steps).step_by(8) {
            let series = |state: usize| state * stride + step;
            // Taking out each step's best score keeps an outlier from costing any precision.
            let mut best = f64x8::splat(simd, f64::NEG_INFINITY);
            for state in 0..states {
                best = best.max(or_if_nan(load(simd, values, series(state)), f64::NEG_INFINITY));
            }
            best = best.simd_gt(f64::NEG_INFINITY).select(best, f64x8::splat(simd, 0.0));
            store(best, offsets, step);
            for state in 0..states {
                let log = or_if_nan(load(simd, values, series(state)) - best, f64::NEG_INFINITY);
                let value = match self.form {
                    Form::Log => log,
                    Form::Scaled => exp(log),
                    Form::Wide => {
                        let (mantissa, power) = exp_split(log.max(ZERO_POWER));
                        store(power, values, series(width + state));
                        mantissa
                    }
                };
                store(value, values, series(state));
            }
            for padding in states..width {
                for plane in 0..self.form.planes() {
                    store(f64x8::splat(simd, 1.0), values, series(plane * width + padding));
                }
            }
        }
        let stride = width * self.form.planes();
        tile.write_rows(simd, stride, &mut self.values[self.next * stride..]);
    }

    /// Pushes the row of `table` for each of `symbols`.
    #[inline(always)]
    pub fn push_table(&mut self, table: &Table, symbols: &[u32]) -> Result<()> {
        let stride = width_for(self.states) * self.form.planes();
        let (table, rows) = (table.rows(self.form)?, &mut self.values[self.next * stride..]);
        let steps = symbols.iter().zip(&mut self.offsets[self.next..][..symbols.len()]);
        match stride {
            4 => copy_rows::<4>(table, 1, steps, rows),
            8 => copy_rows::<8>(table, 1, steps, rows),
            _ => copy_rows::<8>(table, stride / 8, steps, rows),
        }
        self.next += symbols.len();
        Ok(())
    }
}

/// Copies the row of each step's symbol, and clears its offset.
#[inline(always)]
fn copy_rows<'a, const LANES: usize>(
    table: &[f64],
    vectors: usize,
    steps: impl Iterator<Item = (&'a u32, &'a mut f64)>,
    rows: &mut [f64],
) {
    let (table, rows) = (table.as_chunks::<LANES>().0, rows.as_chunks_mut::<LANES>().0);
    for (row, (&symbol, offset)) in rows.chunks_exact_mut(vectors).zip(steps) {
        *offset = 0.0;
        for (index, vector) in row.iter_mut().enumerate() {
            *vector = table[symbol as usize * vectors + index];
        }
    }
}

/// Each state's probability of each symbol, kept as ready rows. One more symbol, past the last,
/// stands for a missing one.
pub struct Table {
    states: usize,
    symbols: usize,
    probabilities: Vec<f64>,
    rows: [OnceLock<Aligned>; 3],
}

impl Table {
    /// From probabilities of at most one: all the symbols of the first state, then the next's.
    pub fn new(states: usize, probabilities: Vec<f64>) -> Self {
        Self {
            states,
            symbols: probabilities.len() / states,
            probabilities,
            rows: Default::default(),
        }
    }

    /// The number of real symbols.
    pub fn symbols(&self) -> usize {
        self.symbols
    }

    /// The probabilities as given.
    pub fn probabilities(&self) -> &[f64] {
        &self.probabilities
    }

    /// One padded row of logarithms for each symbol.
    pub(crate) fn log_rows(&self) -> Result<&[f64]> {
        self.rows(Form::Log)
    }

    #[inline(always)]
    fn rows(&self, form: Form) -> Result<&[f64]> {
        let rows = cached(&self.rows[form as usize], move || {
            let (symbols, stride) = (self.symbols(), width_for(self.states) * form.planes());
            let mut rows = Aligned::zeros((symbols + 1) * stride)?;
            for (symbol, row) in rows.chunks_exact_mut(stride).enumerate() {
                form.encode(
                    row,
                    self.probabilities
                        .chunks(symbols)
                        .map(|state| state.get(symbol).copied().unwrap_or(1.0)),
                );
            }
            Ok(rows)
        })?;
        Ok(rows)
    }
}

/// Log scores that are already computed: one row of `states` values for each step.
pub struct LogScores<'a> {
    values: &'a [f64],
    states: usize,
}

impl<'a> LogScores<'a> {
    /// Minus infinity forbids a state at a step. NaN and plus infinity are refused when read.
    pub fn new(values: &'a [f64], states: usize) -> Self {
        Self { values, states }
    }
}

impl Scores for LogScores<'_> {
    fn fill(&self, steps: Range<usize>, rows: &mut Rows) -> Result<()> {
        let states = self.states;
        ensure!(states == rows.states, "there are scores for {states} states, not {}", rows.states);
        ensure!(
            steps.end * states <= self.values.len(),
            "there are no scores for step {}",
            steps.end - 1
        );
        for block in self.values[steps.start * states..steps.end * states]
            .chunks(rows.block_steps() * states)
        {
            ensure!(
                block.iter().fold(true, |fine, &score| fine & (score < f64::INFINITY)),
                "a log score is NaN or infinite upward"
            );
            let mut tile = rows.tile(block.len() / states)?;
            for state in 0..states {
                for (slot, row) in tile.series_mut(state).iter_mut().zip(block.chunks_exact(states))
                {
                    *slot = row[state];
                }
            }
            rows.push_tile(tile);
        }
        Ok(())
    }

    fn cost(&self) -> usize {
        self.states
    }
}
