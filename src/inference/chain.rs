//! The hidden chain: start, transition and end weights, packed on demand for the kernels.

use std::sync::OnceLock;

use super::form::{Form, width_for};
use super::matrix::Matrix;
use super::packing::{Direction, Layout};
use crate::Result;
use crate::error::ensure;
use crate::memory::{Aligned, cached};

/// Start, transition and end weights. They need not be probabilities.
pub struct Chain {
    start: Vec<f64>,
    transition: Matrix,
    /// None if they are all one.
    end: Option<Vec<f64>>,
    /// The logarithms divided out of the start weights, the end weights and the transitions.
    log_scales: [f64; 3],
    left_right: bool,
    packed: [[OnceLock<Packed>; 3]; 2],
    incoming: OnceLock<Matrix>,
}

/// The chain in one form, for one direction.
pub(crate) struct Packed {
    pub weights: Aligned,
    /// The row that a whole sequence begins with: the start weights, or going backward the end's.
    pub first: Aligned,
    /// One for each state, and zero in the padding.
    pub flat: Aligned,
}

impl Chain {
    /// From checked probabilities; a sequence may end in any state.
    pub(crate) fn new(start: Vec<f64>, transition: Matrix) -> Self {
        assert_eq!(start.len(), transition.size());
        Self {
            end: None,
            left_right: start.len() > 1 && transition.is_left_right(),
            start,
            transition,
            log_scales: [0.0; 3],
            packed: Default::default(),
            incoming: OnceLock::new(),
        }
    }

    /// From unnormalised log weights, as in a conditional random field. `transition` is dense, row
    /// by row. Minus infinity forbids, and so does a weight over 700 below the largest of its array.
    pub fn from_log_weights(start: &[f64], transition: &[f64], end: &[f64]) -> Result<Self> {
        let states = start.len();
        ensure!(end.len() == states, "end has {} weights for {states} states", end.len());
        // Dividing out enough keeps every row sum at most one, so that no recursion can overflow.
        let shrink = |name: &str, logs: &[f64], extra: f64| -> Result<(Vec<f64>, f64)> {
            let scale = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max) + extra;
            ensure!(
                scale.is_finite() && !logs.iter().any(|log| log.is_nan()),
                "{name} needs a finite log weight, and none that is NaN or infinite upward"
            );
            Ok((logs.iter().map(|log| (log - scale).exp()).collect(), scale))
        };
        let (start, start_scale) = shrink("start", start, 0.0)?;
        let (end, end_scale) = shrink("end", end, 0.0)?;
        let (moves, move_scale) = shrink("transition", transition, (states as f64).ln())?;
        let chain = Self::new(start, Matrix::dense(states, &moves)?);
        Ok(Self { end: Some(end), log_scales: [start_scale, end_scale, move_scale], ..chain })
    }

    /// The number of states.
    #[inline]
    pub fn states(&self) -> usize {
        self.start.len()
    }

    pub(crate) fn start(&self) -> &[f64] {
        &self.start
    }

    pub(crate) fn transition(&self) -> &Matrix {
        &self.transition
    }

    /// Roughly the nanoseconds that one step of one recursion takes.
    pub(crate) fn cost(&self) -> usize {
        2 + self.states() / 2 + self.transition.values().len() / 50
    }

    #[inline]
    pub(super) fn width(&self) -> usize {
        width_for(self.states())
    }

    /// In a left-right chain, states fall behind for good: it forgets nothing and outruns scaling.
    pub(super) fn is_left_right(&self) -> bool {
        self.left_right
    }

    /// What `from_log_weights` divided out of a recursion that has made `moves` moves.
    #[inline]
    pub(super) fn log_scale(&self, direction: Direction, moves: usize) -> f64 {
        self.log_scales[direction as usize] + self.log_scales[2] * moves as f64
    }

    /// What `from_log_weights` divided out of any path of `steps` steps.
    #[inline]
    pub(super) fn log_scale_of_path(&self, steps: usize) -> f64 {
        steps
            .checked_sub(1)
            .map_or(0.0, |moves| self.log_scale(Direction::Forward, moves) + self.log_scales[1])
    }

    /// The matrix, laid out and packed for a recursion in `form`.
    #[inline(always)]
    pub(super) fn packed(&self, direction: Direction, form: Form) -> Result<(&Layout, &Packed)> {
        let layout = self.layout(direction)?;
        let cell = &self.packed[direction as usize][form as usize];
        Ok((layout, cached(cell, move || self.pack(direction, form))?))
    }

    fn pack(&self, direction: Direction, form: Form) -> Result<Packed> {
        let layout = self.layout(direction)?;
        let row = |values: &mut dyn Iterator<Item = f64>| -> Result<Aligned> {
            let mut row = Aligned::zeros(layout.width * form.planes())?;
            form.encode(&mut row, values);
            Ok(row)
        };
        let flat = row(&mut std::iter::repeat_n(1.0, self.states()))?;
        let first =
            if direction == Direction::Forward { Some(&self.start) } else { self.end.as_ref() };
        Ok(Packed {
            weights: layout.pack(self.transition.values(), form)?,
            first: match first {
                Some(first) => row(&mut first.iter().copied())?,
                None => flat.clone(),
            },
            flat,
        })
    }

    #[inline]
    pub(super) fn layout(&self, direction: Direction) -> Result<&Layout> {
        self.transition.layout(direction)
    }

    /// The end weights as a row in `form`, unless they are all one.
    #[inline(always)]
    pub(super) fn given_end_row(&self, form: Form) -> Result<Option<&[f64]>> {
        let row = |_| Ok(&*self.packed(Direction::Backward, form)?.1.first);
        self.end.as_ref().map(row).transpose()
    }

    /// The end weights as a row in `form`.
    #[inline(always)]
    pub(super) fn end_row(&self, form: Form) -> Result<&[f64]> {
        match self.given_end_row(form)? {
            Some(row) => Ok(row),
            None => Ok(&self.packed(Direction::Forward, form)?.1.flat),
        }
    }

    /// For each state, the log weight of each move into it.
    pub(super) fn incoming(&self) -> Result<&Matrix> {
        cached(&self.incoming, || {
            let incoming = self.transition.transposed();
            Ok(incoming.with_values(incoming.values().iter().map(|value| value.ln()).collect()))
        })
    }
}
