//! A cache-sized stretch of the trellis: its scores, and the rows that a recursion made of them.

use std::ops::Range;

use super::edge::Boundary;
use super::form::Form;
use super::kernel::{EXACT_ABOVE, LOCKSTEP, Sweep};
use super::packing::Direction;
use super::scores::Rows;
use super::trellis::{Goal, Trellis};
use crate::Result;
use crate::memory::Scratch;
use crate::simd::math;

/// Tiles read and write whole vectors of steps, so each buffer has this many rows to spare.
pub(super) const SLACK: usize = 8;

/// Consecutive steps of one sequence, to be swept from a known boundary.
#[derive(Clone)]
pub(super) struct Run<'a> {
    pub steps: Range<usize>,
    /// The lattice row of the first of `steps`.
    pub row: usize,
    pub from: Boundary<'a>,
    /// The weights on the last step. Without them the run is open: it has one more row, beyond
    /// its last step, which receives the prediction for the next.
    pub until: Option<Boundary<'a>>,
}

impl Run<'_> {
    /// The rows of `steps`.
    #[inline]
    pub fn rows(&self) -> Range<usize> {
        self.row..self.row + self.steps.len()
    }

    /// The rows of some of `steps`.
    #[inline]
    pub fn rows_of(&self, steps: &Range<usize>) -> Range<usize> {
        self.row + steps.start - self.steps.start..self.row + steps.end - self.steps.start
    }

    /// The row beyond an open run's last step.
    #[inline]
    pub fn beyond(&self, direction: Direction) -> usize {
        if direction == Direction::Forward { self.rows().end } else { self.row - 1 }
    }

    #[inline]
    fn swept(&self, direction: Direction) -> Range<usize> {
        let (rows, open) = (self.rows(), usize::from(self.until.is_none()));
        if direction == Direction::Forward {
            rows.start..rows.end + open
        } else {
            rows.start - open..rows.end
        }
    }
}

pub(super) struct Lattice {
    pub form: Form,
    pub states: usize,
    /// The `f64` in a row.
    pub stride: usize,
    pub rows: usize,
    /// Scores, predicted rows, the sweep's spare rows, and offsets.
    space: Scratch,
}

/// A lattice's buffers.
pub(super) struct Parts<'a> {
    pub scores: &'a mut [f64],
    pub predicted: &'a mut [f64],
    pub spare: &'a mut [f64],
    pub offsets: &'a mut [f64],
}

impl Lattice {
    /// Scores and sweeps `runs`, whose rows ascend, in the fastest form that is exact for them.
    pub fn sweep(
        trellis: &Trellis,
        goal: Goal,
        direction: Direction,
        runs: &[Run],
    ) -> Result<Self> {
        Self::sweep_in(trellis, goal, direction, runs)
    }

    #[inline(always)]
    fn sweep_in(trellis: &Trellis, goal: Goal, direction: Direction, runs: &[Run]) -> Result<Self> {
        for &form in trellis.forms(goal) {
            let mut lattice = Self::scored(trellis, form, direction, runs)?;
            if lattice.run(trellis, direction, runs)? {
                return Ok(lattice);
            }
        }
        unreachable!("the last form is always exact")
    }

    /// Sweeps the only sequence forward, whole. Returns its run and its log weight too.
    #[inline(always)]
    pub fn sweep_whole(trellis: &Trellis, goal: Goal) -> Result<(Self, [Run<'static>; 1], f64)> {
        let (steps, from, until) = (trellis.steps(), Boundary::Natural, Some(Boundary::Natural));
        let runs = [Run { steps: 0..steps, row: 0, from, until }];
        let lattice = Self::sweep_in(trellis, goal, Direction::Forward, &runs)?;
        let total = lattice.log_scale(0..steps) + trellis.chain.log_scale_of_path(steps);
        Ok((lattice, runs, total))
    }

    /// Scores `runs`, without sweeping them.
    #[inline(always)]
    pub fn scored(
        trellis: &Trellis,
        form: Form,
        direction: Direction,
        runs: &[Run],
    ) -> Result<Self> {
        let rows = runs.last().map_or(0, |run| run.swept(direction).end);
        let (states, stride) = (trellis.chain.states(), trellis.chain.width() * form.planes());
        let space = Scratch::new((rows + SLACK) * (2 * stride + 1) + 2 * LOCKSTEP * stride)?;
        let mut lattice = Self { form, states, stride, rows, space };
        lattice.score(trellis, direction, runs)?;
        Ok(lattice)
    }

    #[inline(always)]
    pub fn parts(&mut self) -> Parts<'_> {
        let size = (self.rows + SLACK) * self.stride;
        let (scores, rest) = self.space.split_at_mut(size);
        let (predicted, rest) = rest.split_at_mut(size);
        let (spare, offsets) = rest.split_at_mut(2 * LOCKSTEP * self.stride);
        Parts { scores, predicted, spare, offsets }
    }

    #[inline(always)]
    fn score(&mut self, trellis: &Trellis, direction: Direction, runs: &[Run]) -> Result<()> {
        let (form, states, stride) = (self.form, self.states, self.stride);
        let Parts { scores, offsets, .. } = self.parts();
        // Neighbouring sequences are scored in one call, so that short ones fill whole tiles.
        for group in runs.chunk_by(|a, b| a.steps.end == b.steps.start && a.rows().end == b.row) {
            let steps = group[0].steps.start..group[group.len() - 1].steps.end;
            Rows { form, states, values: scores, offsets, next: group[0].row }
                .fill(trellis.scores, steps)?;
        }
        for run in runs.iter().filter(|run| run.until.is_none()) {
            let row = run.beyond(direction);
            form.fill(&mut scores[row * stride..][..stride], 1.0);
            offsets[row] = 0.0;
        }
        Ok(())
    }

    #[inline(always)]
    fn run(&mut self, trellis: &Trellis, direction: Direction, runs: &[Run]) -> Result<bool> {
        let (form, stride) = (self.form, self.stride);
        let (layout, packed) = trellis.chain.packed(direction, form)?;
        let Parts { scores, predicted, spare, offsets } = self.parts();
        for run in runs {
            let first = if direction == Direction::Forward { run.row } else { run.rows().end - 1 };
            run.from.write(
                form,
                &packed.first,
                &packed.flat,
                &mut predicted[first * stride..][..stride],
            );
        }
        let mut sweep = Sweep {
            form,
            direction,
            layout,
            packed,
            scores,
            offsets: Some(offsets),
            predicted,
            spare,
        };
        Ok(sweep.run(runs.iter().map(|run| run.swept(direction)))
            && self.close(trellis, &packed.flat, runs)?)
    }

    /// Weighs each closed run's last step, which leaves its total in that step's offset and makes
    /// a scaled row total one. False if the scaled form cannot be trusted with such a total.
    #[inline(always)]
    fn close(&mut self, trellis: &Trellis, flat: &[f64], runs: &[Run]) -> Result<bool> {
        let (form, stride) = (self.form, self.stride);
        // The padding weighs nothing.
        let width = stride / form.planes();
        if runs.iter().all(|run| run.until.is_none()) {
            return Ok(true);
        }
        let natural = trellis.chain.given_end_row(form)?.unwrap_or(flat);
        let Parts { scores, predicted, spare, offsets } = self.parts();
        for run in runs {
            let Some(until) = run.until else { continue };
            let last = run.rows().end - 1;
            let end = until.row(form, natural, flat, &mut spare[..stride]);
            let end = &end[..stride];
            let (before, scores) =
                (&predicted[last * stride..][..stride], &mut scores[last * stride..][..stride]);
            if form != Form::Scaled {
                offsets[last] += form.log_total([before, scores, end], width);
                continue;
            }
            let total: f64 =
                before.iter().zip(&*scores).zip(end).map(|((a, b), c)| a * b * c).sum();
            if total < EXACT_ABOVE {
                return Ok(false);
            }
            scores.iter_mut().for_each(|score| *score *= total.recip());
            offsets[last] += total.ln();
        }
        Ok(true)
    }

    #[inline(always)]
    pub fn scores(&self, row: usize) -> &[f64] {
        &self.space[row * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn predicted(&self, row: usize) -> &[f64] {
        &self.space[(self.rows + SLACK + row) * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn offsets(&self, rows: Range<usize>) -> &[f64] {
        &self.space[2 * (self.rows + SLACK + LOCKSTEP) * self.stride..][rows]
    }

    /// The logarithm divided out over `rows`; minus infinity if no path crosses them.
    #[inline(always)]
    pub fn log_scale(&self, rows: Range<usize>) -> f64 {
        math::sum(self.offsets(rows))
    }

    /// Writes the state probabilities at `row` given the steps up to it.
    #[inline]
    pub fn write_filtered(&self, row: usize, out: &mut [f64]) {
        let (form, before, scores) = (self.form, self.predicted(row), self.scores(row));
        if form == Form::Scaled {
            out.iter_mut().zip(before.iter().zip(scores)).for_each(|(out, (a, b))| *out = a * b);
            let scale = out.iter().sum::<f64>().recip();
            return out.iter_mut().for_each(|out| *out *= scale);
        }
        let total = form.total([before, scores], self.states);
        for (state, out) in out.iter_mut().enumerate() {
            *out = form.term([before, scores], state).over(total).value();
        }
    }
}
