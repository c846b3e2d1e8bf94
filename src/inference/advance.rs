//! Runs a recursion block by block, in constant memory, keeping only its current edge.

use std::ops::Range;

use super::edge::{Boundary, Edge};
use super::kernel::LOCKSTEP;
use super::lattice::{Lattice, Run};
use super::packing::Direction;
use super::trellis::{Goal, Trellis};
use crate::{Error, Result, interrupt, parallel};

/// A recursion in progress.
#[derive(Clone)]
pub(super) struct Lane {
    /// The steps still to take: from the front going forward, and otherwise from the back.
    pub steps: Range<usize>,
    /// None at the very start (or end) of a sequence.
    pub edge: Option<Edge>,
    /// The logarithm divided out of `edge`; minus infinity once no path survives.
    pub log_scale: f64,
}

impl Lane {
    pub fn new(steps: Range<usize>, edge: Option<Edge>) -> Self {
        Self { steps, edge, log_scale: 0.0 }
    }
}

/// Sees each block of a lane, before the lane moves past it.
pub(super) type Visit<'a> = &'a mut dyn FnMut(&Lattice, &Run, &Lane);

impl Trellis<'_> {
    /// Takes all the steps of up to [`LOCKSTEP`] lanes.
    pub(super) fn advance(
        &self,
        goal: Goal,
        direction: Direction,
        lanes: &mut [Lane],
        visit: Visit,
    ) -> Result<()> {
        let block = (2048 / self.chain.width()).max(32).max(self.scores.block_hint());
        let forward = direction == Direction::Forward;
        let idle = Run { steps: 0..0, row: 0, from: Boundary::Natural, until: None };
        let mut blocks = 0usize;
        loop {
            let mut runs: [Run; LOCKSTEP] = std::array::from_fn(|_| idle.clone());
            let (mut count, mut row) = (0, usize::from(!forward));
            for lane in lanes.iter().filter(|lane| !lane.steps.is_empty()) {
                let (Range { start, end }, taken) =
                    (lane.steps.clone(), lane.steps.len().min(block));
                let steps = if forward { start..start + taken } else { end - taken..end };
                runs[count] =
                    Run { steps, row, from: Boundary::or_natural(lane.edge.as_ref()), until: None };
                (count, row) = (count + 1, row + taken + 1);
            }
            if count == 0 {
                return Ok(());
            }
            let lattice = Lattice::sweep(self, goal, direction, &runs[..count])?;
            let runs = runs.map(|run| Run {
                steps: run.steps,
                row: run.row,
                from: Boundary::Flat,
                until: None,
            });
            for (lane, run) in lanes.iter_mut().filter(|lane| !lane.steps.is_empty()).zip(&runs) {
                visit(&lattice, run, lane);
                let (beyond, edge) = (
                    run.beyond(direction),
                    lane.edge.get_or_insert_with(|| Edge::empty(lattice.states)),
                );
                lane.log_scale += lattice.log_scale(run.rows())
                    + edge.replace(lattice.form, lattice.predicted(beyond));
                if lattice.offsets(beyond..beyond + 1) == [f64::NEG_INFINITY] {
                    lane.log_scale = f64::NEG_INFINITY;
                }
                lane.steps = if forward {
                    run.steps.end..lane.steps.end
                } else {
                    lane.steps.start..run.steps.start
                };
            }
            blocks += 1;
            if blocks.is_multiple_of(4) {
                interrupt::check()?;
            }
        }
    }

    /// Takes all the steps of one lane.
    pub(super) fn finish(&self, goal: Goal, direction: Direction, mut lane: Lane) -> Result<Lane> {
        self.advance(goal, direction, std::slice::from_mut(&mut lane), &mut |_, _, _| ())?;
        Ok(lane)
    }

    /// Fails, naming the step, if any of the sequences' `totals` is minus infinity.
    #[inline(always)]
    pub(crate) fn require_possible(&self, totals: &[f64]) -> Result<()> {
        let impossible = totals.iter().position(|&total| total == f64::NEG_INFINITY);
        impossible.map_or(Ok(()), |index| self.name_impossible_step(index))
    }

    #[cold]
    fn name_impossible_step(&self, index: usize) -> Result<()> {
        let steps = self.sequence(index);
        let mut fatal = steps.end - 1;
        self.advance(
            Goal::Sum,
            Direction::Forward,
            &mut [Lane::new(steps.clone(), None)],
            &mut |lattice, run, _| {
                let dead = lattice
                    .offsets(run.rows())
                    .iter()
                    .position(|&offset| offset == f64::NEG_INFINITY);
                fatal = dead.map_or(fatal, |at| fatal.min(run.steps.start + at));
            },
        )?;
        Err(Error::Impossible {
            sequence: (self.sequences() > 1).then_some(index),
            step: fatal - steps.start,
        })
    }

    /// Writes log α: the weight of the steps so far, for each state at each step.
    pub fn forward(&self, out: &mut [f64]) -> Result<()> {
        self.write_logs(Goal::EveryState, Direction::Forward, out)
    }

    /// Writes log β: the weight of the steps to come, for each state at each step.
    pub fn backward(&self, out: &mut [f64]) -> Result<()> {
        self.write_logs(Goal::EveryState, Direction::Backward, out)
    }

    /// Writes a recursion's value at every step; going forward, with that step's score.
    pub(super) fn write_logs(
        &self,
        goal: Goal,
        direction: Direction,
        out: &mut [f64],
    ) -> Result<()> {
        let states = self.chain.states();
        self.check_output(out, states)?;
        let sequences = (0..self.sequences()).map(|index| self.sequence(index));
        let jobs = sequences.zip(parallel::split(out, self.lengths().map(|steps| steps * states)));
        parallel::map(jobs, |(steps, out)| {
            let first = steps.start;
            self.advance(
                goal,
                direction,
                &mut [Lane::new(steps.clone(), None)],
                &mut |lattice, run, lane| {
                    let mut scale = lane.log_scale;
                    for taken in 0..run.steps.len() {
                        let at = if direction == Direction::Forward {
                            taken
                        } else {
                            run.steps.len() - 1 - taken
                        };
                        let (row, step) = (run.row + at, run.steps.start + at);
                        let after = scale + lattice.log_scale(row..row + 1);
                        let out = &mut out[(step - first) * states..][..states];
                        if direction == Direction::Forward {
                            let scale = after + self.chain.log_scale(direction, step - first);
                            lattice.form.write_logs(
                                [lattice.predicted(row), lattice.scores(row)],
                                scale,
                                out,
                            );
                        } else {
                            let scale =
                                scale + self.chain.log_scale(direction, steps.end - 1 - step);
                            lattice.form.write_logs([lattice.predicted(row)], scale, out);
                        }
                        scale = after;
                    }
                },
            )
        })
        .map(drop)
    }
}
