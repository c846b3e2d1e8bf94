//! An emission and some observations, as scores for the recursions and as a sink for the posterior.

use std::any::Any;
use std::ops::Range;

use crate::Result;
use crate::emission::{Block, Categorical, Emission, Observations, Statistics};
use crate::error::ensure;
use crate::inference::{Posterior, Rows, Scores};
use crate::simd::{Tile, dispatch};

pub(crate) struct Scoring<'a> {
    emission: &'a dyn Emission,
    /// A plain table of symbols needs no tiles: its rows are copied as they are.
    categorical: Option<&'a Categorical>,
    data: &'a Observations<'a>,
}

impl<'a> Scoring<'a> {
    #[inline(always)]
    pub fn new(emission: &'a dyn Emission, data: &'a Observations<'a>) -> Result<Self> {
        ensure!(
            data.features() == emission.features() || data.steps() == 0,
            "the observations have {} features at each step, from position 0 on, but the emission has {}; several sequences go in a Batch",
            data.features(),
            emission.features()
        );
        Ok(Self { emission, categorical: (emission as &dyn Any).downcast_ref(), data })
    }

    /// Calls `visit(first step, block)` for each block of `steps`.
    #[inline]
    fn for_blocks(
        &self,
        steps: Range<usize>,
        mut visit: impl FnMut(usize, &Block) -> Result<()>,
    ) -> Result<()> {
        let size =
            ((8192 / self.emission.states()).clamp(32, 256) & !31).max(self.emission.block_hint());
        let mut first = steps.start;
        while first < steps.end {
            self.data.read(
                first..steps.end.min(first + size),
                self.emission.look_back(),
                |block| visit(first, block),
            )?;
            first += size;
        }
        Ok(())
    }

    #[inline(never)]
    fn fill_from_tiles(&self, steps: Range<usize>, rows: &mut Rows) -> Result<()> {
        let states = self.emission.states();
        self.for_blocks(steps, |first, block| {
            let mut tile = rows.tile(block.steps())?;
            tile.clear(states);
            self.emission.add_scores(block, &mut tile)?;
            for (state, labels) in self
                .data
                .labels()
                .into_iter()
                .flat_map(|labels| (0..states).map(move |state| (state, labels)))
            {
                for (score, &label) in tile.series_mut(state).iter_mut().zip(&labels[first..]) {
                    *score = if label < 0 || label as usize == state {
                        *score
                    } else {
                        f64::NEG_INFINITY
                    };
                }
            }
            rows.push_tile(tile);
            Ok(())
        })
    }

    /// Adds the steps of `posterior` to `statistics`.
    pub fn accumulate(&self, posterior: &Posterior, statistics: &mut Statistics) -> Result<()> {
        if let Some(categorical) = self.categorical {
            return categorical.accumulate_rows(self.data, posterior, statistics);
        }
        self.for_blocks(posterior.steps.clone(), |first, block| {
            let row = first - posterior.steps.start;
            let mut weights = Tile::new(posterior.stride, block.steps())?;
            dispatch!(simd => weights.read_rows(simd, posterior.stride, &posterior.rows[row * posterior.stride..]));
            self.emission.accumulate(block, &weights, statistics)
        })
    }
}

/// Writes each state's log-density at each step, one row a step.
pub fn log_densities(emission: &dyn Emission, data: &Observations, out: &mut [f64]) -> Result<()> {
    let states = emission.states();
    ensure!(out.len() == data.steps() * states, "the output has the wrong size");
    Scoring::new(emission, data)?.for_blocks(0..data.steps(), |first, block| {
        let mut tile = Tile::zeros(states, block.steps())?;
        emission.add_scores(block, &mut tile)?;
        for (step, row) in
            out[first * states..].chunks_exact_mut(states).take(block.steps()).enumerate()
        {
            // A density that overflowed on the way is as good as zero.
            row.iter_mut()
                .enumerate()
                .for_each(|(state, out)| *out = tile.series(state)[step].max(f64::NEG_INFINITY));
        }
        crate::interrupt::check()
    })
}

impl Scores for Scoring<'_> {
    fn fill(&self, steps: Range<usize>, rows: &mut Rows) -> Result<()> {
        match (self.categorical, self.data.labels()) {
            (Some(categorical), None) => categorical.for_symbols(
                self.data,
                0,
                steps,
                #[inline(always)]
                |_, symbols| rows.push_table(categorical.table(), symbols),
            ),
            _ => self.fill_from_tiles(steps, rows),
        }
    }

    fn cost(&self) -> usize {
        self.emission.cost()
    }

    fn block_hint(&self) -> usize {
        self.emission.block_hint()
    }
}
