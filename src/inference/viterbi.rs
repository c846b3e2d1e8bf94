//! The best path through each sequence.

use std::ops::Range;

use super::drive::{Edges, Output, Pass, Piece, Window, measure, widen};
use super::edge::Boundary;
use super::form::Form;
use super::kernel::{ABREAST, Abreast, LOCKSTEP, MOST_STEPS, first_best, trace_back};
use super::lattice::{Lattice, Parts, Run};
use super::packing::Direction::Forward;
use super::plan::Plan;
use super::trellis::{Goal, Totals, Trellis};
use crate::error::invalid;
use crate::memory::Scratch;
use crate::{Result, interrupt, parallel};

/// The best state at a run's last step. The `end` weights count only where the sequence ends.
#[inline(always)]
fn last_state(lattice: &Lattice, run: &Run, end: &[f64]) -> usize {
    let row = run.rows().end - 1;
    let ends = matches!(run.until, Some(Boundary::Natural));
    let terms = lattice.predicted(row).iter().zip(lattice.scores(row)).zip(&end[..lattice.stride]);
    first_best(terms.map(|((before, score), end)| before + score + if ends { *end } else { 0.0 }))
}

impl Trellis<'_> {
    /// Writes the best path of each sequence, and returns its log weight. A tie goes to the lowest
    /// state, working from the last step back.
    pub fn viterbi(&self, path: &mut [usize]) -> Result<Totals> {
        self.check_output(path, 1)?;
        let totals = if self.is_small() {
            self.decode_whole(path)
        } else if self.suits_lanes() {
            self.decode_abreast(path)
        } else {
            self.decode_in_pieces(path)
        }?;
        self.require_possible(&totals)?;
        Ok(totals)
    }

    #[inline(always)]
    fn decode_whole(&self, path: &mut [usize]) -> Result<Totals> {
        let (mut lattice, runs, total) = Lattice::sweep_whole(self, Goal::Best)?;
        self.trace(&mut lattice, &runs, path)?;
        Ok([total].into())
    }

    /// Fills `path` with a state for each row of the closed `runs`.
    #[inline(always)]
    fn trace(&self, lattice: &mut Lattice, runs: &[Run], path: &mut [usize]) -> Result<()> {
        let end = self.chain.end_row(Form::Log)?;
        for run in runs {
            path[run.rows().end - 1] = last_state(lattice, run, end);
        }
        let Parts { predicted, scores, .. } = lattice.parts();
        trace_back(self.chain, predicted, scores, runs.iter().map(Run::rows), path)
    }

    /// Whether there are few states, and short sequences enough to keep half the lanes busy.
    fn suits_lanes(&self) -> bool {
        // A family that calls Python wants longer blocks than eight sequences make.
        self.chain.width() == 4
            && self.scores.block_hint() == 0
            && self.longest <= MOST_STEPS
            && self.longest * self.sequences().max(ABREAST) < 2 * self.steps()
    }

    #[inline(never)]
    fn decode_abreast(&self, path: &mut [usize]) -> Result<Totals> {
        let (packed, end) =
            (self.chain.packed(Forward, Form::Log)?.1, self.chain.end_row(Form::Log)?);
        let share = self
            .sequences()
            .div_ceil(self.job_count(self.sequences(), 1, 0))
            .next_multiple_of(ABREAST);
        let jobs = (0..self.sequences())
            .step_by(share)
            .map(|first| &self.bounds[first..=self.sequences().min(first + share)]);
        let paths =
            parallel::split(path, jobs.clone().map(|bounds| bounds[bounds.len() - 1] - bounds[0]));
        let mut totals = vec![0.0; self.sequences()];
        parallel::map(
            jobs.zip(paths).zip(totals.chunks_mut(share)),
            |((bounds, path), totals)| {
                let mut abreast = Abreast::new(&packed.first, &packed.weights, end);
                for (first, totals) in (0..).step_by(ABREAST).zip(totals.chunks_mut(ABREAST)) {
                    let steps = bounds[first]..bounds[first + totals.len()];
                    if steps.is_empty() {
                        continue;
                    }
                    let rows = std::array::from_fn(|lane| {
                        bounds[first + lane.min(totals.len())] - steps.start
                    });
                    let path = &mut path[steps.start - bounds[0]..steps.end - bounds[0]];
                    let mut lattice = self.log_scores(steps)?;
                    let best = abreast.decode(lattice.parts().scores, &rows, path);
                    for ((total, best), &[first, end]) in
                        totals.iter_mut().zip(best).zip(rows.array_windows())
                    {
                        *total = best
                            + lattice.log_scale(first..end)
                            + self.chain.log_scale_of_path(end - first);
                    }
                    if first % (64 * ABREAST) == 0 {
                        interrupt::check()?;
                    }
                }
                Ok(())
            },
        )?;
        Ok(totals.into())
    }

    /// A lattice that holds the log scores of `steps` and nothing else.
    fn log_scores(&self, steps: Range<usize>) -> Result<Lattice> {
        let run = Run { steps, row: 0, from: Boundary::Flat, until: Some(Boundary::Flat) };
        Lattice::scored(self, Form::Log, Forward, &[run])
    }

    #[inline(never)]
    fn decode_in_pieces(&self, path: &mut [usize]) -> Result<Totals> {
        let pass = Pass {
            goal: Goal::Best,
            two_way: true,
            per_step: 1,
            sum_size: &|| 0,
            consume: &|window, (), out| self.decode(window, out),
        };
        let plan = self.plan(Goal::Best)?;
        let outcome = match plan.margin.is_some() || self.longest <= plan.piece {
            true => self.drive_plan(plan, &pass, path)?,
            false => None,
        };
        match outcome {
            Some((_, totals)) => Ok(totals),
            None => {
                let paths = parallel::split(path, self.lengths());
                let plan = self.exact_plan(Goal::Best);
                let edges = self.exact_edges(plan, Goal::Best, false)?;
                parallel::map(paths.enumerate(), |(index, path)| {
                    self.decode_from_the_end(index, plan, &edges, path)
                })
                .map(Totals::from)
            }
        }
    }

    fn decode(&self, window: Window, out: &mut Output<usize>) -> Result<()> {
        let Window { mut lattice, runs, pieces, verdicts } = window;
        let rows = lattice.rows;
        let mut trace = |path: &mut [usize]| self.trace(&mut lattice, runs, path);
        if !pieces.iter().any(Piece::is_cut) {
            // With no margins, the rows are the steps.
            return trace(out.at(&(pieces[0].keep.start..pieces[0].keep.start + rows)));
        }
        let mut room = Scratch::new(rows)?;
        let path = &mut bytemuck::cast_slice_mut(&mut room)[..rows];
        trace(path)?;
        for (run, piece) in runs.iter().zip(pieces) {
            if piece.is_cut() {
                verdicts.push(piece.verdicts(run, |row| vec![path[row] as f64]));
            }
            out.at(&piece.keep).copy_from_slice(&path[run.rows_of(&piece.keep)]);
        }
        Ok(())
    }

    /// For a chain that does not forget: each piece is swept again from its exact edge, and traced
    /// back from the state at which the next one began.
    fn decode_from_the_end(
        &self,
        sequence: usize,
        plan: Plan,
        edges: &Edges,
        out: &mut [usize],
    ) -> Result<f64> {
        let whole = self.sequence(sequence);
        let keeps: Vec<_> = plan.split(whole.clone()).collect();
        let mut total = self.chain.log_scale_of_path(whole.len());
        for keeps in keeps.rchunks(LOCKSTEP) {
            let mut runs = Vec::<Run>::new();
            for keep in keeps {
                runs.push(widen(
                    keep,
                    &whole,
                    runs.last().map_or(0, |run| run.rows().end),
                    None,
                    edges,
                    false,
                ));
            }
            let mut lattice = Lattice::sweep(self, Goal::Best, Forward, &runs)?;
            let mut path = vec![0; lattice.rows];
            for (run, keep) in runs.iter().zip(keeps).rev() {
                let piece = Piece::new(keep.clone(), sequence, &whole);
                total += measure(&lattice, run, &piece).0;
                path[run.rows().end - 1] = if piece.cut[1] {
                    out[keep.end - whole.start]
                } else {
                    last_state(&lattice, run, self.chain.end_row(Form::Log)?)
                };
                let parts = lattice.parts();
                trace_back(
                    self.chain,
                    parts.predicted,
                    parts.scores,
                    std::iter::once(run.rows()),
                    &mut path,
                )?;
                out[keep.start - whole.start..keep.end - whole.start]
                    .copy_from_slice(&path[run.rows_of(keep)]);
            }
            interrupt::check()?;
        }
        Ok(total)
    }

    /// The log weight of one given path through each sequence.
    pub fn path_log_weight(&self, path: &[usize]) -> Result<Totals> {
        self.check_output(path, 1)?;
        let states = self.chain.states();
        if let Some(step) = path.iter().position(|&state| state >= states) {
            return Err(invalid!(
                "state {} at position {step} is not one of the {states} states",
                path[step]
            ));
        }
        let incoming = self.chain.incoming()?;
        let (start, end) = (self.chain.start(), self.chain.end_row(Form::Log)?);
        let mut totals = vec![0.0; self.sequences()];
        let block = self.cached_rows();
        for first in (0..self.steps()).step_by(block) {
            let steps = first..(first + block).min(self.steps());
            let lattice = self.log_scores(steps.clone())?;
            let mut index = self.sequence_at(first);
            for (row, step) in steps.enumerate() {
                while step >= self.bounds[index + 1] {
                    index += 1;
                }
                let (whole, state) = (self.sequence(index), path[step]);
                let arrival = match step == whole.start {
                    true => start[state].ln() + self.chain.log_scale_of_path(whole.len()),
                    false => incoming
                        .position(state, path[step - 1])
                        .map_or(f64::NEG_INFINITY, |at| incoming.values()[at]),
                };
                let departure = if step + 1 == whole.end { end[state] } else { 0.0 };
                totals[index] += arrival
                    + departure
                    + (lattice.scores(row)[state] + lattice.log_scale(row..row + 1));
            }
            interrupt::check()?;
        }
        Ok(totals.into())
    }
}
