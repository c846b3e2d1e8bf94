//! A validated copy of a few steps, as an emission sees it.

use std::ops::Range;

use super::Observations;
use crate::Result;
use crate::error::invalid;
use crate::simd::Tile;
use crate::simd::math::vectors;

/// Some steps of some features. Values are finite, or NaN where missing; each series is padded
/// to whole vectors with copies of a real value.
#[derive(Clone)]
pub struct Block<'a> {
    pub(super) tile: &'a Tile,
    pub(super) data: &'a Observations<'a>,
    pub(super) columns: Range<usize>,
    pub(super) first: usize,
    pub(super) has_missing: bool,
}

impl Block<'_> {
    /// The number of real steps.
    #[inline(always)]
    pub fn steps(&self) -> usize {
        self.tile.steps()
    }

    /// The length of each series, padding included.
    #[inline(always)]
    pub fn padded(&self) -> usize {
        self.tile.padded()
    }

    /// The number of features.
    #[inline(always)]
    pub fn features(&self) -> usize {
        self.columns.len()
    }

    /// False if no value of any feature is missing.
    #[inline(always)]
    pub fn has_missing(&self) -> bool {
        self.has_missing
    }

    /// One feature's values.
    #[inline(always)]
    pub fn feature(&self, feature: usize) -> &[f64] {
        self.lagged(0, feature)
    }

    /// One feature's values `lag` steps earlier; NaN before the start of a sequence.
    #[inline(always)]
    pub fn lagged(&self, lag: usize, feature: usize) -> &[f64] {
        self.tile.series(lag * self.data.features() + self.columns.start + feature)
    }

    /// For each feature, its `G` vectors from the `first` on.
    #[inline(always)]
    pub(super) fn vectors_of_features<const G: usize>(
        &self,
        first: usize,
    ) -> impl Iterator<Item = &[[f64; 8]]> {
        let (values, stride) = self.tile.flat();
        let own = &values[self.columns.start * stride..self.columns.end * stride];
        vectors(own).chunks_exact(stride / 8).map(move |series| &series[first..][..G])
    }

    /// Some of the features.
    pub fn columns(&self, columns: Range<usize>) -> Self {
        Self {
            columns: self.columns.start + columns.start..self.columns.start + columns.end,
            ..self.clone()
        }
    }

    /// Where one of the steps is in the caller's data, in words.
    pub fn place(&self, step: usize) -> String {
        self.data.place(self.first + step)
    }

    /// Fails on the first value that is not `acceptable`, naming it, its place and the `rule`.
    #[cold]
    pub fn require(
        &self,
        acceptable: impl Fn(f64) -> bool,
        rule: impl FnOnce() -> String,
    ) -> Result<()> {
        let mut cells = (0..self.steps())
            .flat_map(|step| (0..self.features()).map(move |feature| (step, feature)));
        let Some((step, feature)) =
            cells.find(|&(step, feature)| !acceptable(self.feature(feature)[step]))
        else {
            return Ok(());
        };
        let column = if self.data.features() > 1 {
            format!(", feature {}", self.columns.start + feature)
        } else {
            String::new()
        };
        Err(invalid!(
            "observation {} at {}{column}: {}",
            self.feature(feature)[step],
            self.place(step),
            rule()
        ))
    }
}
