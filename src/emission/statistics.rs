//! What an emission needs to know about the data in order to re-estimate itself.

use serde::{Deserialize, Serialize};

use super::Moments;
use crate::Result;
use crate::error::ensure;
use crate::memory::zeroed;
use crate::simd::dispatch;
use crate::simd::math::add;

/// Sufficient statistics. Those of two parts of the data merge into those of the whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Statistics {
    /// Plain sums. A family that cannot know how many it needs may start with none.
    pub sums: Vec<f64>,
    /// Weighted means and scatter, centred.
    pub moments: Moments,
    /// The statistics of an emission's parts.
    pub parts: Vec<Statistics>,
}

impl Statistics {
    /// `count` sums of zero.
    pub fn sums(count: usize) -> Self {
        Self { sums: zeroed(count), ..Self::default() }
    }

    /// Adds `other`, which must come from an emission of the same shape.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.require_outline_of(other, self.sums.is_empty() || other.sums.is_empty())?;
        if self.sums.is_empty() {
            self.sums.resize(other.sums.len(), 0.0);
        }
        add(&mut self.sums, &other.sums);
        self.moments.merge(&other.moments);
        self.parts.iter_mut().zip(&other.parts).try_for_each(|(part, other)| part.merge(other))
    }

    /// Fails unless the emission whose statistics of no data are `empty` could have made these.
    pub(crate) fn require_shape_of(&self, empty: &Self) -> Result<()> {
        self.require_outline_of(empty, empty.sums.is_empty())?;
        self.parts
            .iter()
            .zip(&empty.parts)
            .try_for_each(|(part, empty)| part.require_shape_of(empty))
    }

    fn require_outline_of(&self, other: &Self, any_sums: bool) -> Result<()> {
        ensure!(
            (any_sums || self.sums.len() == other.sums.len())
                && self.moments.has_shape_of(&other.moments)
                && self.parts.len() == other.parts.len(),
            "these counts come from a model with a different emission"
        );
        Ok(())
    }

    /// `parts` merged in order, or if there are none, the statistics of no data.
    pub(crate) fn total(
        empty: impl FnOnce() -> Self,
        parts: impl IntoIterator<Item = Self>,
    ) -> Result<Self> {
        let mut parts = parts.into_iter();
        let mut total = parts.next().unwrap_or_else(empty);
        parts.try_for_each(|part| total.merge(&part))?;
        total.require_finite()?;
        Ok(total)
    }

    /// How many numbers they hold.
    pub(crate) fn size(&self) -> usize {
        self.sums.len()
            + self.moments.values().len()
            + self.parts.iter().map(Self::size).sum::<usize>()
    }

    pub(crate) fn require_finite(&self) -> Result<()> {
        let mut is_finite = true;
        dispatch!(_simd => for values in [&self.sums, self.moments.values()] {
            values.iter().for_each(|value| is_finite &= value.is_finite());
        });
        ensure!(is_finite, "the observations are too large to fit: their squares overflow");
        self.parts.iter().try_for_each(Self::require_finite)
    }
}
