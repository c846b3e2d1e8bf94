//! The best path through each sequence.

use super::drive::{Edges, Output, Pass, Piece, Window, measure, widen};
use super::edge::Boundary;
use super::form::Form;
use super::kernel::{LOCKSTEP, first_best, trace_back};
use super::lattice::{Lattice, Parts, Run};
use super::packing::Direction::Forward;
use super::plan::Plan;
use super::trellis::{Goal, Trellis};
use crate::error::invalid;
use crate::memory::Scratch;
use crate::{Result, interrupt, parallel};

/// The best state at a run's last step. The `end` weights count only where the sequence ends.
#[inline]
fn last_state(lattice: &Lattice, run: &Run, end: &[f64]) -> usize {
    let row = run.rows().end - 1;
    let ends = matches!(run.until, Some(Boundary::Natural));
    let terms = lattice.predicted(row)[..lattice.states].iter().zip(lattice.scores(row)).zip(end);
    first_best(terms.map(|((before, score), end)| before + score + if ends { *end } else { 0.0 }))
}

impl Trellis<'_> {
    /// Writes the best path of each sequence, and returns its log weight. A tie goes to the lowest
    /// state, working from the last step back.
    pub fn viterbi(&self, path: &mut [usize]) -> Result<Vec<f64>> {
        self.check_output(path, 1)?;
        let pass = Pass {
            goal: Goal::Best,
            two_way: true,
            per_step: 1,
            sum_size: 0,
            consume: &|window, (), out| self.decode(window, out),
        };
        let outcome = match (!self.is_small()).then(|| self.plan(Goal::Best)).transpose()? {
            None => Some(self.drive::<usize, ()>(&pass, path)?),
            Some(plan) if plan.margin.is_some() || self.longest <= plan.piece => {
                self.drive_plan(plan, &pass, path)?
            }
            Some(_) => None,
        };
        let totals = match outcome {
            Some((_, totals)) => totals,
            None => {
                let paths =
                    parallel::split(path, self.bounds.windows(2).map(|pair| pair[1] - pair[0]));
                let plan = self.exact_plan(Goal::Best);
                let edges = self.exact_edges(plan, Goal::Best, false)?;
                parallel::map(paths.enumerate(), |(index, path)| {
                    self.decode_from_the_end(index, plan, &edges, path)
                })?
            }
        };
        self.require_possible(&totals)?;
        Ok(totals)
    }

    fn decode(&self, window: Window, out: &mut Output<usize>) -> Result<()> {
        let Window { mut lattice, runs, pieces, verdicts } = window;
        let (rows, end) = (lattice.rows, self.chain.end_row(Form::Log)?);
        let mut trace = |path: &mut [usize]| {
            for run in runs {
                path[run.rows().end - 1] = last_state(&lattice, run, end);
            }
            let Parts { predicted, scores, .. } = lattice.parts();
            trace_back(self.chain, predicted, scores, &mut runs.iter().map(Run::rows), path)
        };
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
                    &mut std::iter::once(run.rows()),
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
    pub fn path_log_weight(&self, path: &[usize]) -> Result<Vec<f64>> {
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
            let lattice = Lattice::scored(
                self,
                Form::Log,
                Forward,
                &[Run { steps: steps.clone(), row: 0, from: Boundary::Flat, until: None }],
            )?;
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
        Ok(totals)
    }
}
