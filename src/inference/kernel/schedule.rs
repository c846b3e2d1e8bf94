//! Deals runs of rows out to lanes that step together.

use std::ops::Range;

use super::LOCKSTEP;
use crate::inference::packing::Direction;

/// Rows to step from, and how many steps to take.
pub(super) enum Turn {
    Together([usize; LOCKSTEP], usize),
    Alone(usize, usize),
}

/// Covers each run from its first row (or, backward, its last) to its other end. A lane that
/// finishes takes the next run, so ragged runs keep all lanes busy until the last few.
pub(super) struct Schedule<I> {
    runs: I,
    direction: Direction,
    rows: usize,
    longest_turn: usize,
    /// Each busy lane's row, and the steps that it has left.
    lanes: [(usize, usize); LOCKSTEP],
    busy: usize,
}

impl<I: Iterator<Item = Range<usize>>> Schedule<I> {
    /// Every turn stays within `rows` rows; the kernels rely on that.
    #[inline(always)]
    pub fn new(runs: I, direction: Direction, rows: usize, longest_turn: usize) -> Self {
        Self { runs, direction, rows, longest_turn, lanes: [(0, 0); LOCKSTEP], busy: 0 }
    }
}

impl<I: Iterator<Item = Range<usize>>> Iterator for Schedule<I> {
    type Item = Turn;

    #[inline(always)]
    fn next(&mut self) -> Option<Turn> {
        let forward = self.direction == Direction::Forward;
        while self.busy < LOCKSTEP
            && let Some(run) = self.runs.next()
        {
            assert!(run.start < run.end && run.end <= self.rows);
            self.lanes[self.busy] = (if forward { run.start } else { run.end - 1 }, run.len() - 1);
            self.busy += 1;
        }
        let moving = if self.busy == LOCKSTEP { 0 } else { self.busy.checked_sub(1)? }..self.busy;
        let steps = self.lanes[moving.clone()]
            .iter()
            .fold(self.longest_turn, |steps, lane| steps.min(lane.1));
        let turn = match moving.len() {
            LOCKSTEP => Turn::Together(self.lanes.map(|lane| lane.0), steps),
            _ => Turn::Alone(self.lanes[moving.start].0, steps),
        };
        for index in moving.rev() {
            let (row, left) = self.lanes[index];
            self.lanes[index] = (if forward { row + steps } else { row - steps }, left - steps);
            if left == steps {
                self.busy -= 1;
                self.lanes[index] = self.lanes[self.busy];
            }
        }
        Some(turn)
    }
}
