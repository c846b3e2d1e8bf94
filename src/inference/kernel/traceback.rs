//! Viterbi's way back. The sweep kept only maxima; this finds the one argmax needed at each step.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8};

use super::schedule::{Schedule, Turn, extent};
use crate::Result;
use crate::inference::chain::Chain;
use crate::inference::form::Form;
use crate::inference::matrix::Matrix;
use crate::inference::packing::Direction;
use crate::simd::dispatch;
use crate::simd::math::Vector;

/// Paths this close are tied: the same factors, added in another order, differ by rounding alone.
pub(super) const TIE: f64 = 4e-12;

/// The lowest index whose value ties with the largest.
#[inline(always)]
pub(in crate::inference) fn first_best(
    values: impl DoubleEndedIterator<Item = f64> + ExactSizeIterator + Clone,
) -> usize {
    // Selections instead of branches, which would be unpredictable.
    let best = values
        .clone()
        .fold(f64::NEG_INFINITY, |best, value| if value > best { value } else { best });
    values.enumerate().rfold(0, |first, (index, value)| {
        std::hint::select_unpredictable(value >= best - TIE, index, first)
    })
}

/// Fills `path` over each run of rows, from the state that it already holds at the run's last row.
#[inline(always)]
pub(in crate::inference) fn trace_back(
    chain: &Chain,
    predicted: &[f64],
    scores: &[f64],
    mut runs: impl ExactSizeIterator<Item = Range<usize>>,
    path: &mut [usize],
) -> Result<()> {
    let rows = Rows { predicted, scores, width: chain.width() };
    assert!(path.len() * rows.width <= predicted.len().min(scores.len()));
    if runs.len() == 1 && rows.width == 4 && !chain.is_left_right() {
        let (row, steps) = extent(runs.next().unwrap_or_default(), Direction::Backward, path.len());
        let weights = &*chain.packed(Direction::Backward, Form::Log)?.1.weights;
        dispatch!(simd => walk(simd, &Foreseen::new(simd, rows, weights), [row], steps, path));
        return Ok(());
    }
    trace_on_schedule(chain, rows, &mut runs, path)
}

/// `rows` has a row for each of `path`.
#[inline(never)]
fn trace_on_schedule(
    chain: &Chain,
    rows: Rows,
    runs: &mut dyn Iterator<Item = Range<usize>>,
    path: &mut [usize],
) -> Result<()> {
    let schedule = Schedule::new(runs, Direction::Backward, path.len(), usize::MAX);
    let stays = chain.is_left_right();
    let Some(depth) = chain.layout(Direction::Backward)?.dense_depth else {
        follow((), &Sparse { rows, incoming: chain.incoming()? }, schedule, stays, path);
        return Ok(());
    };
    let weights = &*chain.packed(Direction::Backward, Form::Log)?.1.weights;
    assert_eq!(weights.len(), depth * rows.width);
    match rows.width {
        4 => {
            dispatch!(simd => follow(simd, &Dense::<4> { rows, weights, depth }, schedule, stays, path))
        }
        8 => {
            dispatch!(simd => follow(simd, &Dense::<8> { rows, weights, depth }, schedule, stays, path))
        }
        _ => {
            dispatch!(simd => follow(simd, &Dense::<0> { rows, weights, depth }, schedule, stays, path))
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Rows<'a> {
    predicted: &'a [f64],
    scores: &'a [f64],
    width: usize,
}

impl Rows<'_> {
    /// What is predicted and scored at `row`, and what is predicted at the next.
    ///
    /// # Safety
    /// Both rows exist, and have this width.
    #[inline(always)]
    unsafe fn around(&self, row: usize, width: usize) -> ([&[f64]; 2], &[f64]) {
        let at = row * width;
        // SAFETY: the caller's promise.
        unsafe {
            let (here, next) = self.predicted.get_unchecked(at..at + 2 * width).split_at(width);
            ([here, self.scores.get_unchecked(at..at + width)], next)
        }
    }
}

trait Predecessors<S> {
    /// The lowest state at `row` on a best path to `state` at the next row.
    ///
    /// # Safety
    /// Both rows exist.
    unsafe fn best(&self, simd: S, row: usize, state: usize) -> usize;
}

#[inline(always)]
fn follow<S: Copy>(
    simd: S,
    predecessors: &impl Predecessors<S>,
    schedule: impl Iterator<Item = Turn>,
    stays: bool,
    path: &mut [usize],
) {
    for turn in schedule {
        match turn {
            Turn::Together(rows, steps) => walk(simd, predecessors, rows, steps, path),
            Turn::Alone(row, steps) if stays => linger(simd, predecessors, row - steps..row, path),
            Turn::Alone(row, steps) => walk(simd, predecessors, [row], steps, path),
        }
    }
}

#[inline(always)]
fn walk<S: Copy, const G: usize>(
    simd: S,
    predecessors: &impl Predecessors<S>,
    rows: [usize; G],
    steps: usize,
    path: &mut [usize],
) {
    let mut states = [0; G];
    for g in 0..G {
        states[g] = path[rows[g]];
    }
    for back in 1..steps + 1 {
        for g in 0..G {
            // SAFETY: the schedule stays within the rows of `path`, which `trace_back` has checked.
            unsafe {
                states[g] = predecessors.best(simd, rows[g] - back, states[g]);
                *path.get_unchecked_mut(rows[g] - back) = states[g];
            }
        }
    }
}

/// A walk for a path that rarely moves. Until it does, no step has to wait for the one before.
#[inline(always)]
fn linger<S: Copy>(
    simd: S,
    predecessors: &impl Predecessors<S>,
    rows: Range<usize>,
    path: &mut [usize],
) {
    let mut row = rows.end;
    while row > rows.start {
        let state = path[row];
        while row > rows.start && path[row] == state {
            row -= 1;
            // SAFETY: the schedule stays within the rows of `path`, which `trace_back` has checked.
            path[row] = unsafe { predecessors.best(simd, row, state) };
        }
    }
}

/// `WIDTH` is the rows' width if that is one vector, and otherwise 0.
struct Dense<'a, const WIDTH: usize> {
    rows: Rows<'a>,
    weights: &'a [f64],
    depth: usize,
}

impl<const WIDTH: usize> Dense<'_, WIDTH> {
    /// # Safety
    /// As for [`Predecessors::best`].
    #[inline(always)]
    unsafe fn search<S: Simd, V: Vector<S>>(&self, simd: S, row: usize, state: usize) -> usize {
        let width = if WIDTH == 0 { self.rows.width } else { WIDTH };
        let state = if WIDTH == 0 { state } else { state % WIDTH };
        // SAFETY: the caller's promise.
        let ([predicted, scores], next) = unsafe { self.rows.around(row, width) };
        let enough = V::splat(simd, next[state] - TIE);
        // Up to 64 states at a time without a branch, which would be unpredictable.
        for first in (0..width).step_by(64) {
            let mut hits = 0;
            for column in (first..width.min(first + 64)).step_by(V::LEN) {
                let lanes = column..column + V::LEN;
                let weight = &self.weights[column * self.depth + state * V::LEN..][..V::LEN];
                let before = V::from_slice(simd, &predicted[lanes.clone()])
                    + V::from_slice(simd, &scores[lanes]);
                hits |= (before + V::from_slice(simd, weight)).simd_ge(enough).to_bitmask()
                    << (column - first);
            }
            if hits != 0 || WIDTH != 0 {
                return first + hits.trailing_zeros() as usize % 64;
            }
        }
        // Only an impossible sequence gets here, and its path is never returned.
        0
    }
}

impl<S: Simd, const WIDTH: usize> Predecessors<S> for Dense<'_, WIDTH> {
    #[inline(always)]
    unsafe fn best(&self, simd: S, row: usize, state: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe {
            if WIDTH == 4 {
                self.search::<S, f64x4<S>>(simd, row, state)
            } else {
                self.search::<S, f64x8<S>>(simd, row, state)
            }
        }
    }
}

/// At four states or fewer, searches for every state's predecessor before it is known which one
/// counts, so that a lone walk waits on next to nothing from step to step.
struct Foreseen<'a, S: Simd> {
    rows: Rows<'a>,
    /// The moves into two states each.
    weights: [f64x8<S>; 2],
}

impl<'a, S: Simd> Foreseen<'a, S> {
    #[inline(always)]
    fn new(simd: S, rows: Rows<'a>, weights: &[f64]) -> Self {
        // Two states have no second half, and no path reads its results.
        let halves = [&weights[..8], &weights[weights.len() - 8..]];
        let weights = [f64x8::from_slice(simd, halves[0]), f64x8::from_slice(simd, halves[1])];
        Self { rows, weights }
    }
}

impl<S: Simd> Predecessors<S> for Foreseen<'_, S> {
    #[inline(always)]
    unsafe fn best(&self, simd: S, row: usize, state: usize) -> usize {
        // SAFETY: the caller's promise.
        let (before, next) = unsafe { self.rows.around(row, 4) };
        let before = f64x4::from_slice(simd, before[0]) + f64x4::from_slice(simd, before[1]);
        let mut hits = 0;
        for half in 0..2 {
            let low = f64x4::splat(simd, next[2 * half]);
            let enough = low.combine(f64x4::splat(simd, next[2 * half + 1])) - TIE;
            let arriving = before.combine(before) + self.weights[half];
            hits |= arriving.simd_ge(enough).to_bitmask() << (8 * half);
        }
        (hits >> (4 * state)).trailing_zeros() as usize % 4
    }
}

struct Sparse<'a> {
    rows: Rows<'a>,
    incoming: &'a Matrix,
}

impl Predecessors<()> for Sparse<'_> {
    #[inline(always)]
    unsafe fn best(&self, (): (), row: usize, state: usize) -> usize {
        let Rows { predicted, scores, width } = self.rows;
        let (at, enough) = (row * width, predicted[(row + 1) * width + state] - TIE);
        let mut moves = self.incoming.row(state);
        moves
            .find(|&(from, weight)| predicted[at + from] + scores[at + from] + weight >= enough)
            .map_or(0, |(from, _)| from)
    }
}
