//! Deals runs of rows out to lanes that step together.

use std::iter::Fuse;
use std::ops::Range;

use super::LOCKSTEP;
use crate::inference::packing::Direction;

/// Rows to step from, and how many steps to take.
pub(super) enum Turn {
    Together([usize; LOCKSTEP], usize),
    Alone(usize, usize),
}

/// A busy lane's row, and the steps that it has left.
type Lane = Option<(usize, usize)>;

/// The row that a run is covered from, and how many steps that takes. It must lie within `rows` rows.
#[inline(always)]
pub(super) fn extent(run: Range<usize>, direction: Direction, rows: usize) -> (usize, usize) {
    assert!(run.start < run.end && run.end <= rows);
    (if direction == Direction::Forward { run.start } else { run.end - 1 }, run.len() - 1)
}

/// Covers each run from its first row (or, backward, its last) to its other end. A lane that
/// finishes takes the next run, so ragged runs keep all lanes busy until the last few.
pub(super) struct Schedule<I> {
    runs: Fuse<I>,
    direction: Direction,
    rows: usize,
    longest_turn: usize,
    lanes: [Lane; LOCKSTEP],
}

impl<I: Iterator<Item = Range<usize>>> Schedule<I> {
    /// Every turn stays within `rows` rows; the kernels rely on that.
    #[inline(always)]
    pub fn new(runs: I, direction: Direction, rows: usize, longest_turn: usize) -> Self {
        Self { runs: runs.fuse(), direction, rows, longest_turn, lanes: [None; LOCKSTEP] }
    }
}

impl<I: Iterator<Item = Range<usize>>> Iterator for Schedule<I> {
    type Item = Turn;

    #[inline(always)]
    fn next(&mut self) -> Option<Turn> {
        let forward = self.direction == Direction::Forward;
        // Whole loops over the lanes unroll, which keeps them in registers.
        for lane in self.lanes.iter_mut().filter(|lane| lane.is_none()) {
            let Some(run) = self.runs.next() else { break };
            *lane = Some(extent(run, self.direction, self.rows));
        }
        let advance = |lane: &mut Lane, steps: usize| {
            let (row, left) = lane.unwrap_or_default();
            *lane = (left > steps)
                .then(|| (if forward { row + steps } else { row - steps }, left - steps));
            row
        };
        let left = |lane: &Lane| Some(lane.as_ref()?.1.min(self.longest_turn));
        if self.lanes.iter().all(Option::is_some)
            && let Some(steps) = self.lanes.iter().filter_map(left).min()
        {
            let mut rows = [0; LOCKSTEP];
            for (row, lane) in rows.iter_mut().zip(&mut self.lanes) {
                *row = advance(lane, steps);
            }
            return Some(Turn::Together(rows, steps));
        }
        for lane in &mut self.lanes {
            if let Some(steps) = left(lane) {
                return Some(Turn::Alone(advance(lane, steps), steps));
            }
        }
        None
    }
}
