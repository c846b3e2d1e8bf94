//! One inference problem: a chain, its scores, and where the sequences begin.

use std::ops::Range;

use smallvec::SmallVec;

use super::chain::Chain;
use super::form::Form;
use super::scores::Scores;
use crate::Result;
use crate::error::ensure;

/// A number for each sequence. It reads as a slice, and that of one sequence needs no allocation.
pub type Totals = SmallVec<f64, 1>;

/// A chain and the scores of one or many sequences. Every recursion is a method of this.
///
/// Per-step results go into a slice that the caller owns, one row a step, and per-sequence
/// results come back as [`Totals`].
#[derive(Clone, Copy)]
pub struct Trellis<'a> {
    pub(super) chain: &'a Chain,
    pub(super) scores: &'a dyn Scores,
    pub(super) bounds: &'a [usize],
    /// The most steps in any sequence.
    pub(super) longest: usize,
}

/// What a recursion computes, which decides the forms that it may use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// Sums over paths, exact wherever they matter to a probability.
    Sum,
    /// Sums over paths, exact even for states too far behind to matter.
    EveryState,
    /// The best path.
    Best,
}

impl<'a> Trellis<'a> {
    /// Sequence `k` has the steps `bounds[k]..bounds[k + 1]`.
    ///
    /// # Panics
    /// If `bounds` does not rise from zero.
    #[inline(always)]
    pub fn new(chain: &'a Chain, scores: &'a dyn Scores, bounds: &'a [usize]) -> Self {
        if let &[0, longest] = bounds {
            return Self { chain, scores, bounds, longest };
        }
        assert!(bounds.first() == Some(&0) && bounds.is_sorted(), "bounds must rise from zero");
        let longest = bounds.array_windows().map(|[start, end]| end - start).max().unwrap_or(0);
        Self { chain, scores, bounds, longest }
    }

    pub(super) fn steps(&self) -> usize {
        self.bounds[self.sequences()]
    }

    pub(super) fn sequences(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline]
    pub(super) fn sequence(&self, index: usize) -> Range<usize> {
        self.bounds[index]..self.bounds[index + 1]
    }

    /// The number of steps in each sequence.
    pub(super) fn lengths(&self) -> impl Iterator<Item = usize> {
        self.bounds.array_windows().map(|[start, end]| end - start)
    }

    /// The sequence that holds `step`.
    pub(super) fn sequence_at(&self, step: usize) -> usize {
        self.bounds.partition_point(|&bound| bound <= step) - 1
    }

    /// Roughly the nanoseconds of one pass over one step.
    pub(super) fn step_cost(&self) -> usize {
        self.chain.cost() + self.scores.cost()
    }

    /// The forms to try, fastest first. The last always succeeds.
    #[inline]
    pub(super) fn forms(&self, goal: Goal) -> &'static [Form] {
        match goal {
            Goal::Best => &[Form::Log],
            Goal::Sum if !self.chain.is_left_right() => &[Form::Scaled, Form::Wide],
            _ => &[Form::Wide],
        }
    }

    pub(super) fn check_output<T>(&self, out: &[T], per_step: usize) -> Result<()> {
        let steps = self.steps();
        ensure!(
            steps.checked_mul(per_step) == Some(out.len()),
            "the output has {} values, not {per_step} for each of {steps} steps",
            out.len()
        );
        Ok(())
    }
}
