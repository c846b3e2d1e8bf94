//! One of several symbols.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;

use super::counting::{WHOLE, is_whole};
use super::probabilities::{check_rows, estimate_parameter, free_in_rows};
use super::{Block, Emission, Estimate, Observations, Spec, Statistics, Update};
use crate::Result;
use crate::inference::{Posterior, Table, width_for};
use crate::memory::{cached, zeroed};
use crate::random::{Choices, Generator};
use crate::simd::{Tile, dispatch};

/// Each state emits one of the symbols `0..M`.
pub struct Categorical {
    states: usize,
    table: Table,
    choices: OnceLock<Choices>,
}

/// How many symbols are decoded at a time.
const CHUNK: usize = 256;

impl Categorical {
    /// From one row of symbol probabilities for each of `states`.
    pub fn new(states: usize, probs: Vec<f64>) -> Result<Self> {
        Self::checked(states, probs, false)
    }

    fn checked(states: usize, mut probs: Vec<f64>, normalize: bool) -> Result<Self> {
        check_rows("probs", &mut probs, states, normalize)?;
        Ok(Self::of_shares(states, probs))
    }

    fn of_shares(states: usize, probs: Vec<f64>) -> Self {
        Self { states, table: Table::new(states, probs), choices: OnceLock::new() }
    }

    pub(super) fn from_spec(spec: &mut Spec) -> Result<Self> {
        let (states, probs) = spec.take("probs")?;
        Self::checked(states, probs, spec.normalize()?)
    }

    /// The probabilities, row by row.
    pub fn probs(&self) -> &[f64] {
        self.table.probabilities()
    }

    pub(crate) fn table(&self) -> &Table {
        &self.table
    }

    /// Calls `visit(steps before, symbols)` for each chunk of `steps`. A missing symbol is `M`.
    /// If it is inlined, it has the wide instructions too.
    #[inline(always)]
    pub(crate) fn for_symbols(
        &self,
        data: &Observations,
        feature: usize,
        steps: Range<usize>,
        mut visit: impl FnMut(usize, &[u32]) -> Result<()>,
    ) -> Result<()> {
        let count = self.table.symbols();
        let mut room = [MaybeUninit::uninit(); CHUNK];
        dispatch!(_simd => {
            let mut first = steps.start;
            while first < steps.end {
                let chunk = first..steps.end.min(first + CHUNK);
                data.send_for_later(&chunk);
                let (symbols, valid) = decode(data, feature, first, count, &mut room[..chunk.len()]);
                if !valid {
                    refuse(data, feature, chunk.clone(), count as f64)?;
                }
                visit(first - steps.start, symbols)?;
                first = chunk.end;
            }
            Ok(())
        })
    }

    fn for_symbols_of(
        &self,
        block: &Block,
        visit: impl FnMut(usize, &[u32]) -> Result<()>,
    ) -> Result<()> {
        let steps = block.first..block.first + block.steps();
        self.for_symbols(block.data, block.columns.start, steps, visit)
    }

    /// Like `accumulate`, but straight from the rows of the posterior.
    pub(crate) fn accumulate_rows(
        &self,
        data: &Observations,
        posterior: &Posterior,
        statistics: &mut Statistics,
    ) -> Result<()> {
        let (width, stride) = (width_for(self.states), posterior.stride);
        self.for_symbols(
            data,
            0,
            posterior.steps.clone(),
            #[inline(always)]
            |step, symbols| {
                let (rows, counts) = (&posterior.rows[step * stride..], &mut statistics.sums[..]);
                match width {
                    4 => add_rows::<4>(rows, stride / 4, 1, symbols, counts),
                    8 => add_rows::<8>(rows, stride / 8, 1, symbols, counts),
                    _ => add_rows::<8>(rows, stride / 8, width / 8, symbols, counts),
                }
                Ok(())
            },
        )
    }
}

#[inline(always)]
fn is_symbol(value: f64, count: f64) -> bool {
    is_whole(value) & (value < count)
}

#[cold]
fn refuse(data: &Observations, feature: usize, steps: Range<usize>, count: f64) -> Result<()> {
    data.read(steps, 0, |block| {
        block.columns(feature..feature + 1).require(
            |value| value.is_nan() || is_symbol(value, count),
            || format!("a symbol must be a whole number from 0 to {}", count - 1.0),
        )
    })
}

/// Fills `room` with symbols, and tells whether each value was one or was missing.
#[inline(always)]
fn decode<'a>(
    data: &Observations,
    feature: usize,
    first: usize,
    count: usize,
    room: &'a mut [MaybeUninit<u32>],
) -> (&'a [u32], bool) {
    let mut valid = true;
    data.copy_as(
        feature,
        first,
        room,
        #[inline(always)]
        |value, integer| {
            if let Some(integer) = integer {
                valid &= integer < count as u64;
                return MaybeUninit::new(integer.min(count as u64) as u32);
            }
            let count = count as f64;
            let is_known = is_symbol(value, count);
            valid &= is_known | value.is_nan();
            MaybeUninit::new((if is_known { value } else { count } + WHOLE).to_bits() as u32)
        },
    );
    // SAFETY: every slot has just been written.
    (unsafe { room.assume_init_ref() }, valid)
}

/// Adds the first `vectors` of each row of `stride` vectors to the counts of its symbol.
#[inline(always)]
fn add_rows<const LANES: usize>(
    rows: &[f64],
    stride: usize,
    vectors: usize,
    symbols: &[u32],
    counts: &mut [f64],
) {
    let counts = counts.as_chunks_mut::<LANES>().0;
    for (row, &symbol) in rows.as_chunks::<LANES>().0.chunks_exact(stride).zip(symbols) {
        for (index, vector) in row[..vectors].iter().enumerate() {
            let (total, vector) = (&mut counts[symbol as usize * vectors + index], *vector);
            for lane in 0..LANES {
                total[lane] += vector[lane];
            }
        }
    }
}

impl Emission for Categorical {
    fn states(&self) -> usize {
        self.states
    }

    fn features(&self) -> usize {
        1
    }

    fn add_scores(&self, block: &Block, scores: &mut Tile) -> Result<()> {
        let (logs, width) = (self.table.log_rows()?, width_for(self.states));
        self.for_symbols_of(block, |step, symbols| {
            for state in 0..self.states {
                for (score, &symbol) in scores.series_mut(state)[step..].iter_mut().zip(symbols) {
                    *score += logs[symbol as usize * width + state];
                }
            }
            Ok(())
        })
    }

    fn sample(&self, states: &[usize], random: &mut Generator, out: &mut [f64]) -> Result<()> {
        let choices =
            cached(&self.choices, || Ok(Choices::dense(self.probs(), self.table.symbols())))?;
        out.iter_mut()
            .zip(states)
            .for_each(|(out, &state)| *out = choices.draw(state, random) as u32 as f64);
        Ok(())
    }

    /// One padded row of counts for each symbol, and one for the missing.
    fn statistics(&self) -> Statistics {
        Statistics::sums((self.table.symbols() + 1) * width_for(self.states))
    }

    fn accumulate(&self, block: &Block, weights: &Tile, statistics: &mut Statistics) -> Result<()> {
        let width = width_for(self.states);
        self.for_symbols_of(block, |step, symbols| {
            for state in 0..self.states {
                for (weight, &symbol) in weights.series(state)[step..].iter().zip(symbols) {
                    statistics.sums[symbol as usize * width + state] += weight;
                }
            }
            Ok(())
        })
    }

    fn maximize(&self, statistics: &Statistics, update: &Update) -> Result<Estimate> {
        let (symbols, width) = (self.table.symbols(), width_for(self.states));
        let mut counts = zeroed(self.states * symbols);
        for (state, counts) in counts.chunks_exact_mut(symbols).enumerate() {
            let by_symbol = statistics.sums[state..].chunks_exact(width);
            counts.iter_mut().zip(by_symbol).for_each(|(count, row)| *count = row[0]);
        }
        let probs = estimate_parameter("probs", self.probs(), symbols, update, counts);
        Ok(Estimate::of(Self::of_shares(self.states, probs), Vec::new()))
    }

    fn free_parameters(&self) -> Vec<(&'static str, usize)> {
        vec![("probs", free_in_rows(self.probs(), self.table.symbols()))]
    }

    fn mean(&self, state: usize, _history: &[f64], out: &mut [f64]) -> Result<()> {
        let row = &self.probs()[state * self.table.symbols()..][..self.table.symbols()];
        out[0] =
            row.iter().enumerate().map(|(symbol, probability)| symbol as f64 * probability).sum();
        Ok(())
    }

    fn spec(&self) -> Result<Spec> {
        Ok(Spec::of("categorical").with_positive(
            "probs",
            &[self.states, self.table.symbols()],
            self.probs(),
        ))
    }

    fn plain_densities(&self, value: f64, out: &mut [f64]) -> Option<f64> {
        let (symbol, symbols) = (value as usize, self.table.symbols());
        (is_whole(value) && symbol < symbols).then(|| {
            out.iter_mut()
                .enumerate()
                .for_each(|(state, out)| *out = self.probs()[state * symbols + symbol]);
            0.0
        })
    }

    fn is_symbolic(&self, _feature: usize) -> bool {
        true
    }

    fn cost(&self) -> usize {
        1 + self.states / 16
    }
}
