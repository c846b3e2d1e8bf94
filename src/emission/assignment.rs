//! Steps assigned to states, from which an emission takes its first parameters.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use super::{Block, Emission, Estimate, Observations, Statistics, Update};
use crate::simd::Tile;
use crate::{Result, interrupt, parallel};

/// A state for each step of some data.
#[derive(Clone)]
pub struct Assignment<'a> {
    pub(crate) data: &'a Observations<'a>,
    /// A negative state leaves the step out.
    pub(crate) states: &'a [i32],
    /// The share of each step's weight that is spread over all the states.
    pub(crate) blur: f64,
    pub(crate) columns: Range<usize>,
    pub(crate) update: Update<'a>,
}

impl Assignment<'_> {
    /// One re-estimate of `emission`, as if the states were known.
    pub fn estimate<E: Emission + ?Sized>(&self, emission: &E) -> Result<Estimate> {
        let (steps, block) = (self.data.steps(), emission.block_hint().max(256));
        let most_jobs = ((1 << 22) / emission.statistics().size().max(1)).clamp(1, 16);
        let size = steps.div_ceil(most_jobs).max(64 * block);
        let parts = parallel::map((0..steps).step_by(size), |start| {
            let (mut statistics, end) = (emission.statistics(), steps.min(start + size));
            for first in (start..end).step_by(block) {
                let steps = first..end.min(first + block);
                let weights = self.weights(emission.states(), steps.clone())?;
                self.data.read(steps, emission.look_back(), |block: &Block| {
                    emission.accumulate(
                        &block.columns(self.columns.clone()),
                        &weights,
                        &mut statistics,
                    )
                })?;
                interrupt::check()?;
            }
            Ok(statistics)
        })?;
        emission.maximize(&Statistics::total(|| emission.statistics(), parts)?, &self.update)
    }

    /// Like [`Self::estimate`], for a family that needs the result as its own type.
    pub fn refit<E: Emission>(&self, emission: &E) -> Result<Arc<E>> {
        let refitted: Arc<dyn Any + Send + Sync> = self.estimate(emission)?.emission;
        Ok(refitted.downcast().expect("a re-estimate is of the same family"))
    }

    fn weights(&self, states: usize, steps: Range<usize>) -> Result<Tile> {
        let mut tile = Tile::zeros(states, steps.len())?;
        let (weights, stride) = tile.flat_mut();
        let mut sequence = self.data.sequence_at(steps.start);
        for (at, step) in steps.enumerate() {
            while step >= self.data.bounds()[sequence + 1] {
                sequence += 1;
            }
            let weight = self.data.weight(sequence);
            if self.blur > 0.0 {
                (0..states).for_each(|state| {
                    weights[state * stride + at] = weight * self.blur / states as f64
                });
            }
            if let Ok(state) = usize::try_from(self.states[step]) {
                weights[state * stride + at] += weight * (1.0 - self.blur);
            }
        }
        Ok(tile)
    }

    /// Whether any value is missing.
    pub fn has_missing(&self) -> Result<bool> {
        self.data.has_missing()
    }

    /// The same assignment, for an emission of some of the features.
    pub fn columns(&self, columns: Range<usize>) -> Self {
        let shifted = self.columns.start + columns.start..self.columns.start + columns.end;
        Self { columns: shifted, update: self.update.columns(columns), ..self.clone() }
    }
}
