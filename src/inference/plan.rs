//! Cuts long sequences into pieces that can run side by side.
//!
//! Most chains forget: after some steps, the recursion no longer depends on where it began. So a
//! piece starts that many steps early (its margin) from no knowledge, and is then checked against
//! its neighbour where they meet. A plan depends on the model and the data, never on the threads.

use std::ops::Range;

use super::advance::Lane;
use super::edge::Edge;
use super::kernel::LOCKSTEP;
use super::packing::Direction;
use super::trellis::{Goal, Trellis};
use crate::Result;

/// The nanoseconds of work that repay handing a job to another thread.
const JOB_COST: usize = 25_000;

#[derive(Clone, Copy)]
pub(super) struct Plan {
    /// The longest piece.
    pub piece: usize,
    /// None if the chain does not forget, so that pieces need exact boundaries.
    pub margin: Option<usize>,
}

impl Plan {
    /// How many pieces a sequence has: one, or enough to fill the lanes of two threads evenly.
    #[inline]
    pub fn pieces(&self, steps: usize) -> usize {
        if steps <= self.piece {
            return 1;
        }
        let count = steps.div_ceil(self.piece);
        count.next_multiple_of(if count > LOCKSTEP { 2 * LOCKSTEP } else { LOCKSTEP })
    }

    /// Where piece `index` of a sequence begins; its end, for one past the last.
    pub fn cut(&self, sequence: &Range<usize>, index: usize) -> usize {
        sequence.start
            + (sequence.len() as u128 * index as u128 / self.pieces(sequence.len()) as u128)
                as usize
    }

    /// Where the piece that begins at `step` ends.
    #[inline]
    pub fn cut_after(&self, sequence: &Range<usize>, step: usize) -> usize {
        let count = self.pieces(sequence.len());
        if count == 1 {
            return sequence.end;
        }
        let index =
            ((step - sequence.start) as u128 * count as u128).div_ceil(sequence.len() as u128);
        self.cut(sequence, index as usize + 1)
    }

    /// The pieces of a sequence; none if it is empty.
    pub fn split(self, sequence: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let count = self.pieces(sequence.len()).min(sequence.len());
        (0..count).map(move |index| self.cut(&sequence, index)..self.cut(&sequence, index + 1))
    }
}

impl Trellis<'_> {
    /// The rows of a piece that keep a lattice in the second-level cache.
    pub(super) fn cached_rows(&self) -> usize {
        (8192 / self.chain.width()).max(128).max(self.scores.block_hint())
    }

    /// The most rows that a piece may hold in memory.
    pub(super) fn most_rows(&self) -> usize {
        ((1 << 18) / self.chain.width()).max(512)
    }

    /// Whether the longest sequence, uncut, would leave lanes and threads idle for long enough to matter.
    pub(super) fn is_unbalanced(&self) -> bool {
        self.longest > self.steps() / (2 * LOCKSTEP)
            && self.longest >= 128
            && self.longest * self.step_cost() > 8_000
    }

    /// Whether there is one sequence, not empty, but too short to be worth a plan.
    #[inline(always)]
    pub(super) fn is_small(&self) -> bool {
        self.sequences() == 1
            && ((1..128).contains(&self.longest)
                || ((128..=self.cached_rows()).contains(&self.longest) && !self.is_unbalanced()))
    }

    /// The plan for passes that keep their pieces in memory.
    pub(super) fn plan(&self, goal: Goal) -> Result<Plan> {
        let (longest, most) = (self.longest, self.most_rows());
        let unbalanced = self.is_unbalanced();
        if unbalanced || longest > 4 * self.cached_rows() {
            let cached = self.cached_rows();
            // Idle lanes and threads are worth filling even if margins double the work.
            let limit = (longest / if unbalanced { 5 } else { 16 }).min(most / 4);
            if let Some(margin) = self.margin(goal, limit)? {
                let balanced =
                    if unbalanced { self.steps().div_ceil(2 * LOCKSTEP) } else { usize::MAX };
                let piece = cached.max(24 * margin).min(most).min(balanced).max(margin);
                // Many seams mean more chances of a slow stretch, and a wide margin costs long pieces little.
                return Ok(Plan { piece, margin: Some(margin.max(piece / 64)) });
            }
        }
        Ok(self.exact_plan(goal))
    }

    /// The plan for a chain that does not forget.
    pub(super) fn exact_plan(&self, goal: Goal) -> Plan {
        let longest = self.longest;
        // Finding the boundaries is an extra pass, which pays only by saving memory or filling threads.
        let is_lone = longest > self.steps() / 2 && longest > 2 * LOCKSTEP * self.cached_rows();
        let is_whole = longest <= self.most_rows() && (goal == Goal::Best || !is_lone);
        // Pieces of √T steps balance the memory of one piece against that of all the boundaries.
        let piece = if is_whole { longest } else { (self.cached_rows() / 2).max(longest.isqrt()) };
        Plan { piece, margin: None }
    }

    /// A margin that is probably enough, found by running from several starts until they agree.
    pub(super) fn margin(&self, goal: Goal, limit: usize) -> Result<Option<usize>> {
        let mut sequences = (0..self.sequences()).map(|index| self.sequence(index));
        let longest = sequences.rfind(|steps| steps.len() == self.longest);
        let Some(sequence) = longest.filter(|_| !self.chain.is_left_right()) else {
            return Ok(None);
        };
        let (form, states) = (self.forms(goal)[0], self.chain.states());
        let mut lanes: [Lane; LOCKSTEP] = std::array::from_fn(|lane| {
            let start =
                Edge::new(form, states, |state| if state % LOCKSTEP == lane { 1.0 } else { 1e-3 });
            Lane::new(sequence.start..sequence.start, Some(start))
        });
        // The best paths from different starts merge at a much less predictable time than sums do.
        let safety = if goal == Goal::Best { 3.0 } else { 1.5 };
        let widened = |steps: usize| (steps as f64 * safety) as usize;
        let mut steps = 8;
        while widened(steps) <= limit {
            lanes.iter_mut().for_each(|lane| lane.steps.end = sequence.start + steps);
            self.advance(goal, Direction::Forward, &mut lanes, &mut |_, _, _| ())?;
            if lanes.array_windows().all(|[a, b]| {
                a.edge.as_ref().zip(b.edge.as_ref()).is_some_and(|(a, b)| a.agrees_with(b))
            }) {
                return Ok(Some(widened(steps)));
            }
            steps += steps / 2;
        }
        Ok(None)
    }

    /// How many jobs to make of `pieces` pieces, when each step takes `passes` passes and each job
    /// keeps `sum_size` sums, which cost memory and time to merge.
    pub(super) fn job_count(&self, pieces: usize, passes: usize, sum_size: usize) -> usize {
        let most = ((1 << 22) / sum_size.max(1)).clamp(2, 64);
        let work = self.steps().saturating_mul(self.step_cost() * passes);
        let count = (work / JOB_COST).min(most).min((work / (1 + 40 * sum_size)).max(2));
        let count = count.min(pieces.div_ceil(LOCKSTEP).max(pieces.min(2))).max(1);
        count - count % 2 * usize::from(count > 1)
    }

    /// Ranges of steps that begin and end between pieces, and hold about equal work.
    pub(super) fn jobs(&self, plan: Plan, passes: usize, sum_size: usize) -> Vec<Range<usize>> {
        let pieces = match self.longest <= plan.piece {
            true => self.sequences(),
            false => self.lengths().map(|steps| plan.pieces(steps)).sum(),
        };
        let (steps, count) = (self.steps(), self.job_count(pieces, passes, sum_size));
        let cut = |job: usize| {
            let target = (steps as u128 * job as u128 / count as u128) as usize;
            if job == 0 || target == steps {
                return target;
            }
            let index = self.sequence_at(target);
            let (sequence, group) =
                (self.sequence(index), if pieces > LOCKSTEP { LOCKSTEP } else { 1 });
            let parts = plan.pieces(sequence.len());
            if parts == 1 {
                return self.bounds[index - index % group];
            }
            let groups =
                (target - sequence.start) as f64 / sequence.len() as f64 * (parts / group) as f64;
            plan.cut(&sequence, groups.round() as usize * group)
        };
        let mut cuts: Vec<usize> = (0..=count).map(cut).collect();
        cuts.sort_unstable();
        cuts.array_windows().map(|&[start, end]| start..end).filter(|job| !job.is_empty()).collect()
    }
}
