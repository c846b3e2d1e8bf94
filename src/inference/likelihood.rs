//! The total weight of each sequence, in memory that does not grow with its length.

use std::ops::Range;

use super::advance::Lane;
use super::drive::Pass;
use super::edge::{Boundary, Edge};
use super::kernel::LOCKSTEP;
use super::lattice::{Lattice, Run};
use super::packing::Direction::{Backward, Forward};
use super::plan::Plan;
use super::short::Wanted;
use super::trellis::{Goal, Totals, Trellis};
use crate::{Result, parallel};

/// A stretch of a sequence, taken in one lane.
struct Span {
    sequence: usize,
    steps: Range<usize>,
    /// The edge that its margin arrived at, and the lane at its end.
    entry: Option<Edge>,
    lane: Lane,
}

impl Trellis<'_> {
    /// The logarithm of each sequence's total weight over all paths: minus infinity if it is
    /// impossible, and zero if it is empty.
    #[inline(always)]
    pub fn log_likelihood(&self) -> Result<Totals> {
        match self.sum_short(Wanted::Total, |_| Ok(()))? {
            Some(total) => Ok([total].into()),
            None => self.planned_likelihood(),
        }
    }

    #[inline(never)]
    fn planned_likelihood(&self) -> Result<Totals> {
        let are_short = self.steps() < 512 * self.sequences() && self.sequences() > 1;
        if self.steps() == 0 || are_short || self.is_small() {
            let pass = Pass::<(), ()> {
                goal: Goal::Sum,
                two_way: false,
                per_step: 0,
                sum_size: &|| 0,
                consume: &|_, _, _| Ok(()),
            };
            return Ok(self.drive(&pass, &mut [])?.1);
        }
        let margin = match self.is_unbalanced() {
            true => self.margin(Goal::Sum, self.longest / 5)?,
            false => Some(0),
        };
        let Some(margin) = margin else {
            let total = |index| self.sequence_from_both_ends(index);
            return Ok(parallel::map(0..self.sequences(), total)?.into());
        };
        let piece = match margin {
            0 => usize::MAX,
            _ => (self.steps() / 64)
                .max(64 * margin)
                .max(8192)
                .min(self.steps().div_ceil(2 * LOCKSTEP))
                .max(margin),
        };
        self.in_spans(Plan { piece, margin: Some(margin) })
    }

    fn in_spans(&self, plan: Plan) -> Result<Totals> {
        let margin = plan.margin.map_or(0, |margin| margin.max(plan.piece.min(self.steps()) / 64));
        let (form, states) = (self.forms(Goal::Sum)[0], self.chain.states());
        let mut spans: Vec<Span> = (0..self.sequences())
            .flat_map(|sequence| {
                let whole = self.sequence(sequence);
                plan.split(whole.clone()).map(move |steps| {
                    let start = steps.start.saturating_sub(margin).max(whole.start);
                    let flat = (start > whole.start).then(|| Edge::new(form, states, |_| 1.0));
                    Span { sequence, entry: None, lane: Lane::new(start..steps.start, flat), steps }
                })
            })
            .collect();
        let mut order: Vec<&mut Span> = spans.iter_mut().collect();
        order.sort_by_key(|span| std::cmp::Reverse(span.steps.len()));
        let size = order.len().div_ceil(self.job_count(order.len(), 1, 0)).max(1);
        let size = if size > LOCKSTEP { size.next_multiple_of(LOCKSTEP) } else { size };
        parallel::map(order.chunks_mut(size), |job| {
            job.chunks_mut(LOCKSTEP).try_for_each(|group| self.run_spans(group))
        })?;

        let mut totals = vec![0.0; self.sequences()];
        for spans in spans.chunk_by(|a, b| a.sequence == b.sequence) {
            let (index, last) = (spans[0].sequence, &spans[spans.len() - 1]);
            let mut total = self.conclude(&self.sequence(index), &last.lane, Boundary::Natural)?;
            let mut fits = true;
            for [before, after] in spans.array_windows() {
                let edges = before.lane.edge.as_ref().zip(after.entry.as_ref());
                let (exit, entry) = edges.expect("both lanes have taken steps");
                fits &= exit.agrees_with(entry);
                total += before.lane.log_scale + exit.log_total() - entry.log_total();
            }
            totals[index] = if fits || total == f64::NEG_INFINITY {
                total
            } else {
                self.sequence_from_both_ends(index)?
            };
        }
        Ok(totals.into())
    }

    /// Takes each span's margin, then its steps, except the last step of a sequence.
    fn run_spans(&self, spans: &mut [&mut Span]) -> Result<()> {
        let mut lanes: Vec<Lane> = spans.iter().map(|span| span.lane.clone()).collect();
        self.advance(Goal::Sum, Forward, &mut lanes, &mut |_, _, _| ())?;
        for (span, lane) in spans.iter_mut().zip(&mut lanes) {
            span.entry = lane.edge.clone();
            lane.steps = span.steps.start..span.steps.end.min(self.sequence(span.sequence).end - 1);
            lane.log_scale = if lane.log_scale == f64::NEG_INFINITY { lane.log_scale } else { 0.0 };
        }
        self.advance(Goal::Sum, Forward, &mut lanes, &mut |_, _, _| ())?;
        for (span, lane) in spans.iter_mut().zip(lanes) {
            span.lane = Lane { steps: lane.steps.end..span.steps.end, ..lane };
        }
        Ok(())
    }

    /// For a chain that does not forget: two recursions that meet in the middle.
    fn sequence_from_both_ends(&self, index: usize) -> Result<f64> {
        let whole = self.sequence(index);
        let middle = whole.start + whole.len() / 2;
        if whole.len() < 2 {
            return self.conclude(&whole, &Lane::new(whole.clone(), None), Boundary::Natural);
        }
        let halves = [(Forward, whole.start..middle), (Backward, middle + 1..whole.end)];
        let run = |(direction, steps)| self.finish(Goal::Sum, direction, Lane::new(steps, None));
        let mut lanes = match self.job_count(2, 1, 0) {
            1 => halves.into_iter().map(run).collect::<Result<Vec<_>>>()?,
            _ => parallel::map(halves, run)?,
        };
        let (back, front) = (lanes.remove(1), lanes.remove(0));
        let front = Lane { steps: middle..middle + 1, ..front };
        Ok(back.log_scale
            + self.conclude(&whole, &front, Boundary::or_natural(back.edge.as_ref()))?)
    }

    /// Takes the few steps that `lane` has left of the sequence `whole`, and totals them.
    fn conclude(&self, whole: &Range<usize>, lane: &Lane, until: Boundary) -> Result<f64> {
        if whole.is_empty() {
            return Ok(0.0);
        }
        let run = [Run {
            steps: lane.steps.clone(),
            row: 0,
            from: Boundary::or_natural(lane.edge.as_ref()),
            until: Some(until),
        }];
        let lattice = Lattice::sweep(self, Goal::Sum, Forward, &run)?;
        Ok(lane.log_scale
            + lattice.log_scale(run[0].rows())
            + self.chain.log_scale_of_path(whole.len()))
    }
}
